"""Series in, `Forecast` out."""

from probfc.forecasters.base import Fitted, Forecaster
from probfc.forecasters.result import Forecast

__all__ = ["Fitted", "Forecast", "Forecaster"]
