"""Forecast z = g(y), and read the result on the scale of y.

A logarithm turns growth into a line and a growing season into a steady one, and its inverse keeps
the forecast positive. Quantiles and paths pass straight through the inverse. The mean does not:
if log y is N(μ, σ²), y has the mean exp(μ + σ²/2). So the whole distribution is mapped back.

Differencing, zₜ = yₜ − yₜ₋₁, is undone by a running sum. Quantiles do not add up, so that takes
whole paths of the increments.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from probfc._checks import Array, refuse_where
from probfc.distributions import Distribution, Paths, Point, warp
from probfc.distributions.warped import WARPS
from probfc.forecasters.base import Fitted, Forecaster, require_forecaster, require_observed
from probfc.forecasters.panel.fits import one_step_errors
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural.explanation import RECENT, in_data_units
from probfc.series import Exog, Series
from probfc.series.result_table import Table

# The map, the name of its inverse, and the values that it takes.
MAPS = {
    "log": (np.log, "exp", "values above 0 (for zeros, use 'log1p' or 'sqrt')"),
    "log1p": (np.log1p, "expm1", "values above -1"),
    "sqrt": (np.sqrt, "square", "no negative values"),
}
TRANSFORMS = [*MAPS, "diff"]
EFFECT_COLUMNS = ("size", "lower", "upper")
MEMBERS = 4000  # paths of the increments


@dataclass(frozen=True)
class Transformed(Forecaster):
    """Any forecaster, fitted to a transform of the series, and read on the series' own scale.

    Parameters
    ----------
    forecaster : Forecaster
        The model of the transformed series. For "diff" it must give paths, or points.
    transform : "log", "log1p", "sqrt" or "diff"
        "log" and "sqrt" are the Box-Cox transforms with powers 0 and ½. "diff" forecasts the
        increments and adds them up, as suits a running total.

    References
    ----------
    Box and Cox (1964), An analysis of transformations.

    Examples
    --------
    >>> from probfc.forecasters import Drift
    >>> Transformed(Drift(), "log").fit([1, 2, 4, 8]).forecast(2).median.round(6)
    array([16., 32.])
    >>> Transformed(Drift(), "diff").fit([1, 4, 9, 16]).forecast(2).median.round(6)
    array([25., 36.])
    """

    forecaster: Any
    transform: str

    takes_exog = True  # that is for the inner forecaster to say

    def __post_init__(self) -> None:
        require_forecaster(self.forecaster, "forecaster")
        if self.transform not in TRANSFORMS:
            raise ValueError(f"transform is {self.transform!r}; choose one of {TRANSFORMS}")

    @property
    def needs_grid(self) -> bool:  # type: ignore[override]
        """Whether the times must be regular, as they must for increments."""
        return self.transform == "diff"

    def _learn(self, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner) -> Any:
        if not self.learns_across:
            return self
        transformed = {}
        for key, history in histories.items():
            with suppress(ValueError):  # the series' own fit will report it
                transformed[key] = self._apply(history)
        return replace(self, forecaster=self.forecaster._learn(transformed, exogs, runner))

    def _fit(self, history: Series, exog: Exog | None) -> "FittedTransformed":
        inner = self.forecaster.fit(self._apply(history), exog)
        return FittedTransformed(self, history, exog, inner)

    def _apply(self, history: Series) -> Series:
        if self.transform == "diff":
            require_observed(history, 2, self)
            # The sum must start from a known value, so the increments end at the last one.
            known = history[: _last_observed(history) + 1]
            return known.with_values(np.diff(known.values, prepend=np.nan)).as_window()
        forward, _, domain = MAPS[self.transform]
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
        if self.model.transform == "diff":
            return self._add_up(len(future), exog)
        forecast = self.inner.forecast(len(future) if future.regular else future.time, exog)
        return warp(forecast.distribution, MAPS[self.model.transform][1])

    def _add_up(self, horizon: int, exog: Exog | None) -> Distribution:
        last = _last_observed(self.history)
        start, missing = self.history.values[last], len(self.history) - 1 - last
        increments = self.inner.forecast(missing + horizon, exog).distribution
        if isinstance(increments, Point):
            return Point(start + increments.median.cumsum()[missing:])
        # A fixed seed makes the forecast repeat. Its own `paths` takes the members in a new order.
        return Paths(start + increments.paths(MEMBERS, rng=0).cumsum().draws[missing:])

    def _update(self, history: Series, exog: Exog | None) -> Self:
        inner = self.inner.update(self.model._apply(history), exog)
        return replace(self, history=history, exog=exog, inner=inner)

    def components(self, horizon: Any = None, exog: Any = None) -> dict[str, Forecast]:
        """The inner forecaster's components, in the data's units.

        Parameters
        ----------
        horizon : int or times, optional
            As in `forecast`. Left out, the components cover the history.
        exog : table, optional
            The future's regressors, if the table given to `fit` stops short of them.

        Returns
        -------
        dict of Forecast
            They add up to the forecast's median. For "diff" they are those of the increments.
        """
        parts = self.inner.components(horizon, exog)
        if self.model.transform == "diff":
            return parts
        undone = in_data_units(
            {name: part.distribution for name, part in parts.items()}, self._undo
        )
        return {name: Forecast(undone[name], part.time) for name, part in parts.items()}

    def effects(self, alpha: float = 0.1) -> Table:
        """The inner forecaster's effects, in the data's units at a typical recent value.

        Parameters
        ----------
        alpha : float
            The chance that an effect lies outside its interval.

        Returns
        -------
        Table
            The size and interval of each effect. For "diff" they are effects on an increment.
        """
        table = self.inner.effects(alpha)
        if self.model.transform == "diff":
            return table
        z = self.inner.history.values
        level = np.median(z[~np.isnan(z)][-RECENT:])
        undone = {c: self._undo(level + table[c]) - self._undo(level) for c in EFFECT_COLUMNS}
        return replace(table, columns={**table.columns, **undone})

    def _undo(self, z: Array) -> Array:
        return WARPS[MAPS[self.model.transform][1]].forward(z)

    def _one_step_errors(self) -> Array | None:
        if (errors := one_step_errors(self.inner)) is None:
            return None
        return np.append(errors, np.full(len(self.history) - len(self.inner.history), np.nan))


def _last_observed(history: Series) -> int:
    return int(np.flatnonzero(~np.isnan(history.values))[-1])
