"""Series in, `Forecast` out. Start with `base.py`, then `simple/baselines.py`."""

from probfc.forecasters.base import Fitted, Forecaster, PanelForecaster
from probfc.forecasters.one_line import forecast
from probfc.forecasters.panel.fits import FittedPanel
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.paths import JointPaths
from probfc.forecasters.panel.reconciled import Reconciled
from probfc.forecasters.panel.runner import Results
from probfc.forecasters.pretrained import FittedPretrained, Pretrained
from probfc.forecasters.result import Forecast
from probfc.forecasters.simple.baselines import Climatology, Drift, Naive, SeasonalNaive
from probfc.forecasters.simple.enbpi import EnbPI
from probfc.forecasters.simple.external import External
from probfc.forecasters.simple.on_lags import OnLags
from probfc.forecasters.simple.on_time import FittedOnTime, OnTime
from probfc.forecasters.structural import StructuralGP
from probfc.forecasters.wrappers.base import FittedWrapper
from probfc.forecasters.wrappers.combined import Combined, FittedCombined
from probfc.forecasters.wrappers.conformalized import Conformalized, FittedConformalized
from probfc.forecasters.wrappers.pooled import FittedPooled, Pooled
from probfc.forecasters.wrappers.transformed import Transformed

__all__ = [
    "Climatology",
    "Combined",
    "Conformalized",
    "Drift",
    "EnbPI",
    "External",
    "Fitted",
    "FittedCombined",
    "FittedConformalized",
    "FittedOnTime",
    "FittedPanel",
    "FittedPooled",
    "FittedPretrained",
    "FittedWrapper",
    "Forecast",
    "Forecaster",
    "Forecasts",
    "JointPaths",
    "Naive",
    "OnLags",
    "OnTime",
    "PanelForecaster",
    "Pooled",
    "Pretrained",
    "Reconciled",
    "Results",
    "SeasonalNaive",
    "StructuralGP",
    "Transformed",
    "forecast",
]
