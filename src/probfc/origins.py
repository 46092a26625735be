"""Where a backtest cuts a series, and how a forecaster is stepped from one cut to the next.

o o o o o o . . x x x        o  seen at the origin     .  the gap     x  forecast and scored
"""

import datetime
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np

from probfc._checks import Array, as_count, check_fields
from probfc.distributions import Distribution
from probfc.series import Series, as_exog, as_series
from probfc.series.clock import DAY, TICK, holds_dates, read_times
from probfc.series.core import NEXT_DAY
from probfc.series.kinds import Season, SeriesLike, TableLike

Seen = TypeVar("Seen")  # what is known at an origin: some series, or a panel
Fit = TypeVar("Fit")
# Regressors in a backtest: a table, or a function from the last time seen to the table of then.
Vintages: TypeAlias = TableLike | Callable[..., TableLike] | None


@dataclass(frozen=True, eq=False)
class Splits:
    """Forecast i sees `series[:ends[i]]`, and is scored on `series[starts[i]:stops[i]]`."""

    series: Series
    ends: Array
    starts: Array
    stops: Array
    step: int  # the fewest steps from one origin to the next

    @cached_property
    def rows(self) -> Array:
        """The row of each case. A forecast shorter than the longest repeats its last row."""
        ahead = np.arange((self.stops - self.starts).max())
        return np.minimum(self.starts[:, None] + ahead, self.stops[:, None] - 1)

    def ahead(self, i: int) -> int | Array:
        """What to ask forecast i for: a number of steps, or the times if they are uneven."""
        end, stop = self.ends[i], self.stops[i]
        return int(stop - end) if self.series.regular else self.series.time[end:stop]

    def scored_steps(self, i: int, forecast: Distribution) -> Distribution:
        """Forecast i at its `rows`: without the gap, and without the model behind it."""
        if forecast.shape == self.rows.shape[1:] and self.starts[i] == self.ends[i]:
            return forecast.marginals()
        return forecast._map(lambda array: array[self.rows[i] - self.ends[i]])


@dataclass(frozen=True, eq=False)
class Origins:
    """The arguments of `backtest` that say when forecasts are issued, and what each is for."""

    horizon: Any  # a count, or NEXT_DAY
    origins: Any  # a count, or times
    step: int
    gap: int
    at: str | datetime.time | None
    season: Season
    in_panel: bool  # then a series is spared the dates that lie outside it

    def __post_init__(self) -> None:
        vars(self).update(step=as_count(self.step, "step"), gap=as_count(self.gap, "gap", 0))
        if not self.dated:
            vars(self).update(origins=as_count(self.origins, "origins"))
        if not (isinstance(self.horizon, str) and self.horizon == NEXT_DAY):
            vars(self).update(horizon=as_count(self.horizon, "horizon"))
        elif self.gap or not (self.dated or self.at is not None):
            raise ValueError(
                f"horizon={NEXT_DAY!r} sets its own gap, and needs at= or dated origins"
            )

    @cached_property
    def dated(self) -> bool:
        """Whether the origins were given by their times."""
        return bool(np.ndim(self.origins)) or holds_dates([self.origins])

    def read(self, y: SeriesLike, exog: Vintages) -> tuple[Splits, Vintages]:
        """Where the series `y` is cut, and its regressors tied to its times."""
        series = as_series(y, self.season)
        exog = exog if exog is None or callable(exog) else as_exog(exog, series)
        return self.split(series), exog

    def split(self, series: Series) -> Splits:
        """The origins in `series`, whose closed times are read from before the first of them."""
        cut = self._by_time if self.dated or self.at is not None else self._by_count
        splits = cut(series)
        known = series.closed_as_of(splits.ends[0])
        return splits if known is series else cut(known)

    def _by_count(self, series: Series) -> Splits:
        ends = evenly_spaced(len(series) - self.gap - self.horizon, self.origins, self.step)
        return Splits(series, ends, ends + self.gap, ends + self.gap + self.horizon, self.step)

    def _by_time(self, series: Series) -> Splits:
        issued = self._issue_times(series)
        ends = np.searchsorted(series.ticks, issued)  # the rows stamped before the issue
        if self.horizon == NEXT_DAY:
            starts, stops = _next_day(series, issued)
        else:
            starts, stops = ends + self.gap, ends + self.gap + self.horizon
        fits = (ends > 0) & (stops <= len(series))
        if not fits.any() or (self.dated and not self.in_panel and not fits.all()):
            raise ValueError(
                f"the origin {series.calendar.clock.label(issued[fits.argmin()])} needs values "
                f"before it and a whole horizon after it, but y is {series}"
            )
        # Origins with no row between them, as over a weekend, are one origin.
        kept = np.flatnonzero(fits)[np.unique(ends[fits], return_index=True)[1]]
        if not self.dated:
            kept = kept[evenly_spaced(len(kept), self.origins, self.step, "days") - 1]
        step = np.diff(ends[kept]).min(initial=len(series))
        return Splits(series, ends[kept], starts[kept], stops[kept], int(step))

    def _issue_times(self, series: Series) -> Array:
        clock = series.calendar.clock
        if not series.dated and (self.at is not None or self.horizon == NEXT_DAY):
            raise ValueError(f"at= and horizon={NEXT_DAY!r} need a series with dates, got {series}")
        ticks = series.ticks
        if self.dated:
            times = self.origins if np.ndim(self.origins) else [self.origins]
            ticks = clock.adopt(*read_times(times, "origins"), "origins")
        if self.at is None:
            return np.unique(ticks)
        return clock.from_wall(np.unique(clock.to_wall(ticks) // DAY) * DAY + _time_of_day(self.at))


def evenly_spaced(last: int, origins: int, step: int, unit: str = "values") -> Array:
    """The length of the history at each of these origins, given that at the last."""
    first = last - (origins - 1) * step
    if first < 1:
        raise ValueError(
            f"the series is too short for so many origins, {step} apart, and their horizon; give "
            f"{1 - first} more {unit}, and enough to learn from, or use fewer origins, or dates"
        )
    return np.arange(first, last + 1, step)


def _time_of_day(at: str | datetime.time) -> int:
    try:
        time = datetime.time.fromisoformat(at) if isinstance(at, str) else at
        return (datetime.datetime.combine(datetime.date.min, time) - datetime.datetime.min) // TICK
    except (TypeError, ValueError):
        raise ValueError(f"at must be a local time of day such as '12:00', got {at!r}") from None


def _next_day(series: Series, issued: Array) -> tuple[Array, Array]:
    """Where the first local day with rows after each issue starts and stops."""
    clock = series.calendar.clock
    # One step beyond the series shows whether its last day is whole.
    day = clock.to_wall(np.r_[series.ticks, series.ahead(1).ticks]) // DAY
    starts = np.searchsorted(day, clock.to_wall(issued) // DAY, "right")
    return starts, np.searchsorted(day, day.take(starts, mode="clip"), "right")


@dataclass(frozen=True)
class Schedule:
    """How much of the past a forecaster sees at each origin, and how often it is relearned."""

    window: int | None = None
    refit: int | None = None

    def __post_init__(self) -> None:
        check_fields(self, window=as_count, refit=as_count)

    def past(self, series: Series, end: int) -> Series:
        """What the forecaster may see at one origin."""
        return series[max(0, end - (self.window or end)) : end]

    def relearns(self, number: int) -> bool:
        """Whether to fit anew at this origin, counted from 0, and not merely update."""
        return number % self.refit == 0 if self.refit else number == 0

    def walk(
        self,
        origins: Iterable[Seen],
        fit: Callable[[Seen], Fit],
        update: Callable[[Fit, Seen], Fit],
        fitted: Fit | None = None,
        done: int = 0,
    ) -> Iterator[Fit]:
        """The fit at each origin. It may resume from `fitted`, after `done` origins."""
        for number, seen in enumerate(origins, start=done):
            fitted = fit(seen) if fitted is None or self.relearns(number) else update(fitted, seen)
            yield fitted

    def naive_error(self, series: Series, ends: Array) -> Array:
        """MASE's divisor at each origin: the seasonal naive error on its past, or NaN if none."""
        start = np.maximum(ends - (self.window or ends), 0)
        season = round(series.seasons[0]) if series.seasons else 1
        season = season if season < ends[0] - start[0] else 1
        earlier = series.values.take(series.rows_before(season)[season:], mode="clip")
        change = np.abs(series.values[season:] - earlier)
        change[change <= 1e-15 * np.abs(series.values[season:])] = 0  # rounding is no change
        # Running sums give every origin's mean at once.
        sums = np.zeros((2, len(change) + 1))
        sums[:, 1:] = np.cumsum([np.fmax(change, 0), ~np.isnan(change)], axis=1)
        total, count = sums[:, ends - season] - sums[:, start]
        return np.where(total > 0, total, np.nan) / np.maximum(count, 1)


def regressors_at(exog: Vintages, series: Series, end: int) -> TableLike | None:
    """The regressors as they stood at one origin. `exog` is a table, or a function giving it."""
    return as_exog(exog(series.time[end - 1]), series[:end]) if callable(exog) else exog
