"""Probabilistic forecasting, written to be read."""

import importlib.util
from typing import Any

_NAMES = {
    "series": "Series panel",
    "distributions": "Distribution Point Normal Mixture Parametric Quantiles Interval Samples "
    "Paths",
    "kernels": "Free",
    "gp": "GP",
    "ensemble": "DeepEnsemble MCDropout SWAG LaplaceMLP QuantileMLP",
    "regression": "QuantileRegression PerQuantile",
    "forecasters": "Forecast Naive SeasonalNaive Drift Climatology OnTime OnLags Transformed EnbPI "
    "forecast",
    "forecasters.structural": "StructuralGP",
    "backtesting": "Backtest backtest compare Conformalized",
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"probfc.{module}"), name)
    if importlib.util.find_spec(f"probfc.{name}") is None:
        raise AttributeError(name)
    return importlib.import_module(f"probfc.{name}")
