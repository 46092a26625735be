"""Probabilistic forecasting, written to be read.

>>> import probfc as pf
>>> lower, upper = pf.forecast(pf.datasets.co2(), horizon=52).interval(alpha=0.1)
>>> lower.shape
(52,)
"""

from probfc import (
    backtesting,
    conformal,
    datasets,
    decisions,
    distributions,
    ensemble,
    exercises,
    forecasters,
    gp,
    interactive,
    kernels,
    likelihoods,
    plot,
    regression,
    scoring,
    series,
)
from probfc.backtesting import Backtest, backtest, compare, diagnose
from probfc.distributions import (
    Distribution,
    Interval,
    Mixture,
    Normal,
    Parametric,
    Paths,
    Point,
    Quantiles,
    Samples,
    StudentT,
)
from probfc.ensemble import SWAG, DeepEnsemble, LaplaceMLP, MCDropout, QuantileMLP
from probfc.forecasters import (
    Climatology,
    Combined,
    Conformalized,
    Drift,
    EnbPI,
    External,
    Forecast,
    Naive,
    OnLags,
    OnTime,
    Pooled,
    Pretrained,
    Reconciled,
    SeasonalNaive,
    StructuralGP,
    Transformed,
    forecast,
)
from probfc.gp import GP, DeepKernelGP
from probfc.kernels import Free
from probfc.regression import PerQuantile, QuantileRegression
from probfc.series import Series, panel

__version__ = "0.3.0"

__all__ = [
    "Backtest",
    "Climatology",
    "Combined",
    "Conformalized",
    "DeepEnsemble",
    "DeepKernelGP",
    "Distribution",
    "Drift",
    "EnbPI",
    "External",
    "Forecast",
    "Free",
    "GP",
    "Interval",
    "LaplaceMLP",
    "MCDropout",
    "Mixture",
    "Naive",
    "Normal",
    "OnLags",
    "OnTime",
    "Parametric",
    "Paths",
    "PerQuantile",
    "Point",
    "Pooled",
    "Pretrained",
    "QuantileMLP",
    "QuantileRegression",
    "Quantiles",
    "Reconciled",
    "SWAG",
    "Samples",
    "SeasonalNaive",
    "Series",
    "StructuralGP",
    "StudentT",
    "Transformed",
    "backtest",
    "backtesting",
    "compare",
    "conformal",
    "datasets",
    "decisions",
    "diagnose",
    "distributions",
    "ensemble",
    "exercises",
    "forecast",
    "forecasters",
    "gp",
    "interactive",
    "kernels",
    "likelihoods",
    "panel",
    "plot",
    "regression",
    "scoring",
    "series",
]
