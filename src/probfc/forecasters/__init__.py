"""Series in, `Forecast` out. Start with `base.py`, then `baselines.py`."""

from probfc.forecasters.base import Fitted, Forecaster
from probfc.forecasters.baselines import Climatology, Drift, Naive, SeasonalNaive
from probfc.forecasters.enbpi import EnbPI
from probfc.forecasters.on_lags import OnLags
from probfc.forecasters.on_time import OnTime
from probfc.forecasters.one_line import forecast
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural import StructuralGP
from probfc.forecasters.transformed import Transformed

__all__ = [
    "Climatology",
    "Drift",
    "EnbPI",
    "Fitted",
    "Forecast",
    "Forecaster",
    "Naive",
    "OnLags",
    "OnTime",
    "SeasonalNaive",
    "StructuralGP",
    "Transformed",
    "forecast",
]
