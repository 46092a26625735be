"""Forecast z = g(y), and read the result on the scale of y.

A logarithm turns growth into a line and a growing season into a steady one, and its inverse keeps
the forecast positive. Quantiles and paths pass straight through the inverse. The mean does not:
if log y is N(μ, σ²), y has the mean exp(μ + σ²/2). So the whole distribution is mapped back.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from probfc._checks import refuse_where
from probfc.distributions import Distribution, warp
from probfc.forecasters.base import Fitted, Forecaster, require_forecaster
from probfc.series import Exog, Series

# The map, the name of its inverse, and the values that it takes.
TRANSFORMS = {
    "log": (np.log, "exp", "values above 0 (for zeros, use 'log1p' or 'sqrt')"),
    "log1p": (np.log1p, "expm1", "values above -1"),
    "sqrt": (np.sqrt, "square", "no negative values"),
}


@dataclass(frozen=True)
class Transformed(Forecaster):
    """Any `forecaster`, fitted to the "log", "log1p" or "sqrt" of the series.

    >>> from probfc.forecasters import Drift
    >>> Transformed(Drift(), "log").fit([1, 2, 4, 8]).forecast(2).median.round(6)
    array([16., 32.])
    """

    forecaster: Any
    transform: str

    needs_grid = False  # both are for the inner forecaster to say
    takes_exog = True

    def __post_init__(self) -> None:
        require_forecaster(self.forecaster, "forecaster")
        if self.transform not in list(TRANSFORMS):
            raise ValueError(f"transform is {self.transform!r}; choose one of {list(TRANSFORMS)}")

    def _fit(self, history: Series, exog: Exog | None) -> "FittedTransformed":
        inner = self.forecaster.fit(self._apply(history), exog)
        return FittedTransformed(self, history, exog, inner)

    def _apply(self, history: Series) -> Series:
        forward, _, domain = TRANSFORMS[self.transform]
        with np.errstate(divide="ignore", invalid="ignore"):
            z = forward(history.values)
        outside = ~np.isfinite(z) & ~np.isnan(history.values)
        refuse_where(outside, history.values, "series", f"{self.transform!r} takes {domain}")
        return history.with_values(z)


@dataclass(frozen=True, eq=False)
class FittedTransformed(Fitted):
    """A fitted `Transformed`. `inner` is the fit on the transformed scale."""

    inner: Any

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        forecast = self.inner.forecast(len(future) if future.regular else future.time, exog)
        return warp(forecast.distribution, TRANSFORMS[self.model.transform][1])

    def _update(self, history: Series, exog: Exog | None) -> Self:
        inner = self.inner.update(self.model._apply(history), exog)
        return replace(self, history=history, exog=exog, inner=inner)
