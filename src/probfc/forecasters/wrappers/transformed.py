"""Forecast z = g(y), and read the result on the scale of y.

A logarithm turns growth into a line and a growing season into a steady one, and its inverse keeps
the forecast positive. Quantiles and paths pass straight through the inverse. The mean does not:
if log y is N(μ, σ²), y has the mean exp(μ + σ²/2). So the whole distribution is mapped back.

Differencing, zₜ = yₜ − yₜ₋₁, is undone by a running sum. Quantiles do not add up, so that takes
whole paths of the increments.
"""

from dataclasses import dataclass, replace

import numpy as np

from probfc._checks import Array, check_fields, refuse_where
from probfc.distributions import Distribution, Normal, Paths, Point, warp
from probfc.distributions.warped import WARPS
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.forecasters.own import as_forecaster
from probfc.forecasters.result import Forecast
from probfc.forecasters.units import RECENT, in_data_units
from probfc.forecasters.wrappers.base import FittedWrapper, Question, Wrapper, components_of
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
class Transformed(Wrapper[FittedWrapper]):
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

    forecaster: Forecaster
    transform: str

    def __post_init__(self) -> None:
        check_fields(self, forecaster=as_forecaster)
        if self.transform not in TRANSFORMS:
            raise ValueError(f"transform is {self.transform!r}; choose one of {TRANSFORMS}")

    @property
    def needs_grid(self) -> bool:
        """Whether the times must be regular, as they must for increments."""
        return self.transform == "diff"

    def _wrap(self, history: Series, exog: Exog | None, members: tuple[Fitted, ...]) -> Fitted:
        return FittedTransformed(self, history, exog, members)

    def _prepare(self, history: Series) -> Series:
        if self.transform == "diff":
            require_observed(history, 2, self)
            # The sum must start from a known value, so the increments end at the last one.
            known = history[: _last_observed(history) + 1]
            return known.with_values(np.diff(known.values, prepend=np.nan))
        forward, _, domain = MAPS[self.transform]
        with np.errstate(divide="ignore", invalid="ignore"):
            z = forward(history.values)
        outside = ~np.isfinite(z) & ~np.isnan(history.values)
        refuse_where(outside, history.values, "series", f"{self.transform!r} takes {domain}")
        return history.with_values(z)


@dataclass(frozen=True, eq=False)
class FittedTransformed(FittedWrapper[Transformed]):
    """A fitted `Transformed`. `inner` is the fit on the transformed scale."""

    def _ask(self, future: Series, exog: Exog | None) -> list[Question]:
        return [(self.inner, self._inner_future(future), exog)]

    def _inner_future(self, future: Series) -> Series:
        """Increments are needed from the last observed value on."""
        missing = len(self.history) - len(self.inner.history)
        return self.inner.history.ahead(missing + len(future)) if missing else future

    def _combine(
        self, parts: list[Distribution], future: Series, exog: Exog | None
    ) -> Distribution:
        if self.model.transform != "diff":
            return warp(parts[0], MAPS[self.model.transform][1])
        start, increments = self.history.values[_last_observed(self.history)], parts[0]
        if isinstance(increments, Point):
            return Point(start + increments.median.cumsum()[-len(future) :])
        # A fixed seed makes the forecast repeat. Its own `paths` takes the members in a new order.
        return Paths(start + increments.paths(MEMBERS, rng=0).cumsum().draws[-len(future) :])

    def _components(self, future: Series | None, exog: Exog | None) -> dict[str, Forecast]:
        if self.model.transform == "diff":
            return self._summed_components(future, exog)
        parts = components_of(self.inner, future, exog)
        on_scale = {name: Normal(part.mean, part.std) for name, part in parts.items()}
        undone = in_data_units(on_scale, self._undo)
        return {name: Forecast(undone[name], part._future) for name, part in parts.items()}

    def _summed_components(self, future: Series | None, exog: Exog | None) -> dict[str, Forecast]:
        """The running sums of the increments' components. The trend carries the level."""
        if future is None:
            times, total, asked = self.inner.history, self.history.at(self.inner.history), None
            total = np.interp(times.ticks, times.ticks[~np.isnan(total)], total[~np.isnan(total)])
            rows = np.arange(len(times))
        else:
            steps = self._steps_to(future)
            every = self.history.ahead(steps.max())
            times, total = future, self._predict(every, exog).median[steps - 1]
            asked = self._inner_future(every)
            rows = steps - 1 + len(asked) - len(every)
        parts = components_of(self.inner, asked, exog)
        # A component's error lasts from step to step, so its standard deviations add up too.
        sums = {n: Normal(p.mean.cumsum(), p.std.cumsum())[rows] for n, p in parts.items()}
        others = sum(part.mu for name, part in sums.items() if name != "trend")
        sums["trend"] = Normal(total - others, sums["trend"].sigma)
        return {name: Forecast(part, times) for name, part in sums.items()}

    def effects(self, alpha: float = 0.1) -> Table:
        """The inner effects at a typical recent value. For "diff" they act on an increment."""
        table = self.inner.effects(alpha=alpha)
        if self.model.transform == "diff":
            return table
        z = self.inner.history.values
        level = np.median(z[~np.isnan(z)][-RECENT:])
        undone = {c: self._undo(level + table[c]) - self._undo(level) for c in EFFECT_COLUMNS}
        return replace(table, columns={**table.columns, **undone})

    def _undo(self, z: Array) -> Array:
        return WARPS[MAPS[self.model.transform][1]].forward(z)

    def _one_step_errors(self) -> Array | None:
        if (errors := self.inner._one_step_errors()) is None:
            return None
        return np.append(errors, np.full(len(self.history) - len(self.inner.history), np.nan))


def _last_observed(history: Series) -> int:
    return int(np.flatnonzero(~np.isnan(history.values))[-1])
