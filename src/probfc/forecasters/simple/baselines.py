"""Four rules of thumb that any model must beat, each with a spread learned from the past.

Three of them are one random walk, with a lag m and a slope b:

    y[t] = y[t - m] + b + e[t]

`Naive` has m = 1, `SeasonalNaive` a season, and only `Drift` has a slope. Their paths replay runs
of past errors e (see `bootstrap.py`). `Climatology` says that the future is like any past time.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import Self

import numpy as np

from probfc._checks import Array, as_number, at_least, check_fields
from probfc._run import require_memory
from probfc.distributions import Paths
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.forecasters.simple import bootstrap
from probfc.series import Exog, Series


@dataclass(frozen=True)
class Baseline(Forecaster[Fitted]):
    """A rule that makes `members` paths from the last `window` steps."""

    _: KW_ONLY
    # A new outcome falls in any of 200 gaps between 199 members, so 5% is exactly ten gaps.
    members: int = 199
    window: int = 1000

    def __post_init__(self) -> None:
        check_fields(self, members=at_least(3), window=at_least(2))


@dataclass(frozen=True)
class Naive(Baseline):
    """The last value, from now on.

    Parameters
    ----------
    members : int
        The number of paths.
    window : int
        How many of the latest errors they are made from.

    References
    ----------
    Hyndman and Athanasopoulos (2021), Forecasting: Principles and Practice, 3rd edition, 5.2.

    Examples
    --------
    >>> Naive().fit([3, 5, 4]).forecast(2).median
    array([4., 4.])
    """

    def _fit(self, history: Series, exog: Exog | None) -> "Walk":
        return Walk.of(self, history, lag=1)


@dataclass(frozen=True)
class SeasonalNaive(Baseline):
    """The value one season ago, on the local clock.

    Parameters
    ----------
    season : float, optional
        The period, which is rounded to whole steps. Left out, it is the series' shortest season.
    members : int
        The number of paths.
    window : int
        How many of the latest errors they are made from.

    References
    ----------
    Hyndman and Athanasopoulos (2021), Forecasting: Principles and Practice, 3rd edition, 5.2.

    Examples
    --------
    >>> SeasonalNaive(season=2).fit([1, 9, 2, 8]).forecast(3).median
    array([2., 8., 2.])
    """

    season: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.season is not None and as_number(self.season, "season") < 1:
            raise ValueError(f"season must be at least 1 step, got {self.season}")

    def _fit(self, history: Series, exog: Exog | None) -> "Walk":
        if not (self.season or history.season_given or history.dated):
            raise ValueError(
                "the series has no dates to read a season from; give one in steps, as in "
                "SeasonalNaive(season=12)"
            )
        return Walk.of(self, history, lag=round(self.season or min(history.seasons, default=1)))


@dataclass(frozen=True)
class Drift(Baseline):
    """The line through the first and the last value.

    Parameters
    ----------
    members : int
        The number of paths.
    window : int
        How many of the latest errors they are made from.

    References
    ----------
    Hyndman and Athanasopoulos (2021), Forecasting: Principles and Practice, 3rd edition, 5.2.

    Examples
    --------
    >>> Drift().fit([3, 6, 7]).forecast(2).median
    array([ 9., 11.])
    """

    def _fit(self, history: Series, exog: Exog | None) -> "Walk":
        return Walk.of(self, history, lag=1, drift=True)


@dataclass(frozen=True, eq=False)
class Walk(Fitted[Baseline]):
    """A fitted y[t] = y[t - lag] + slope + error."""

    lag: int
    slope: float | None
    errors: Array = field(repr=False)

    @classmethod
    def of(cls, model: Baseline, history: Series, lag: int, drift: bool = False) -> Self:
        y, needed = history.values, 1 + drift  # a slope uses up one change
        if history.calendar.follows_wall(lag):
            y = _by_wall_clock(_latest(history, model.window + lag))
        changes = bootstrap.recent(lambda part: part[lag:] - part[:-lag], y, model.window, lag)
        if len(changes) < needed:
            require_observed(history, lag + needed, f"{type(model).__name__} at lag {lag}")
            raise ValueError(
                f"series has {len(changes)} pair(s) of observed values {lag} step(s) apart; "
                f"{type(model).__name__} needs at least {needed}"
            )
        if not drift:
            return cls(model, history, None, lag, None, changes)
        first, last = _missing_at_start(y), len(y) - 1 - _missing_at_start(y[::-1])
        slope = float(y[last] - y[first]) / (last - first)
        return cls(model, history, None, lag, slope, changes - slope)

    def _update(self, history: Series, exog: Exog | None) -> Self:
        return self.of(self.model, history, self.lag, self.slope is not None)

    def _predict(self, future: Series, exog: Exog | None) -> Paths:
        _require_room(future, self.model)
        if not self.history.calendar.follows_wall(self.lag):
            return Paths(self._paths(self.history.values, len(future)))
        latest = _latest(self.history, self.model.window + self.lag)
        y = _by_wall_clock(latest)
        steps = np.rint(future.elapsed("local step", since=latest)).astype(int) - len(y)
        steps = np.where(steps < 0, steps % self.lag, steps)  # autumn's repeated hour
        return Paths(self._paths(y, steps.max() + 1)[steps])

    def _paths(self, y: Array, horizon: int) -> Array:
        steps = np.arange(horizon)
        point = steps % self.lag  # of the season
        source, repeated = _last_season(y, self.lag)
        source, centre = source[point], repeated[point]
        if self.slope:
            centre += self.slope * (steps - source)
        misses = bootstrap.walk_errors(
            self.errors, self.lag, source, self.model.members, self.slope is not None
        )
        return centre[:, None] + misses


@dataclass(frozen=True)
class Climatology(Baseline):
    """The distribution of the values seen so far, at every step.

    Parameters
    ----------
    members : int
        The number of paths.
    window : int
        How many of the latest values they are made from.

    Examples
    --------
    >>> Climatology().fit([4, 1, 3, 5, 2]).forecast(2).median
    array([3., 3.])
    """

    def _fit(self, history: Series, exog: Exog | None) -> "Climate":
        values = bootstrap.recent(lambda part: part, history.values, self.window)
        if len(values) < 2:
            require_observed(history, 2, "Climatology")
        return Climate(self, history, None, values)


@dataclass(frozen=True, eq=False)
class Climate(Fitted[Climatology]):
    """A fitted `Climatology`."""

    values: Array = field(repr=False)

    def _update(self, history: Series, exog: Exog | None) -> Fitted:
        return self.model._fit(history, exog)

    def _predict(self, future: Series, exog: Exog | None) -> Paths:
        _require_room(future, self.model)
        return Paths(bootstrap.past_runs(self.values, len(future), self.model.members))


def _latest(history: Series, count: int) -> Series:
    """The end of the history that holds `count` observed values."""
    seen = np.flatnonzero(~np.isnan(history.values))
    return history[seen[-count] :] if len(seen) > count else history


def _by_wall_clock(history: Series) -> Array:
    """The values by the local clock: NaN for a skipped hour, and the later of a repeated one."""
    steps = np.rint(history.elapsed("local step")).astype(int)
    seen = ~np.isnan(history.values) & (steps >= 0)
    values = np.full(steps.max() + 1, np.nan)
    values[steps[seen]] = history.values[seen]
    return values


def _last_season(y: Array, lag: int) -> tuple[Array, Array]:
    """For each point of the season, where it was last observed (counted from the end), and as what.

    A point that never was lies on the line between its neighbours.
    """
    points = np.arange(-lag, 0)
    if not (missing := np.isnan(y[-lag:])).any():
        return points, y[-lag:]
    source = points.copy()
    for i in np.flatnonzero(missing):
        source[i] -= lag * _missing_at_start(y[points[i] :: -lag])
    values = y[source]
    if (never := np.isnan(values)).any():
        values[never] = np.interp(points[never], points[~never], values[~never], period=lag)
    return source, values


def _missing_at_start(y: Array) -> int:
    return int(np.isnan(y).argmin()) if np.isnan(y[0]) else 0


def _require_room(future: Series, model: Baseline) -> None:
    work = f"simulating {model.members} paths of {len(future)} steps"
    require_memory(6 * model.members * len(future), work, "lower members or the horizon")
