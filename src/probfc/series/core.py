"""A series is an array of values and the calendar step at which it starts.

Times are worked out only when asked for, and a slice shares its parent's read-only values, so
handing a model the past at each of thousands of origins costs next to nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal

import numpy as np

from probfc._checks import Array, as_count, as_positive, as_vector, refuse_where
from probfc._run import require_memory
from probfc.series.calendars import UNITS, Calendar, Even, Irregular, whole
from probfc.series.clock import Clock, holds_dates, read_times
from probfc.series.grid import OffGrid, find_grid
from probfc.series.layout import Layout, lay_out
from probfc.series.tables import only_column, split_time, to_frame

Rows = Literal["as given", "indexed", "moved"]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Series:
    """Values in time order, with NaN wherever a step was not observed.

    Parameters
    ----------
    values : list, array, or pandas or polars series
        A pandas index, or the date column of a two-column frame, gives the times.
    time : dates or numbers, optional
        In any order. Left out, the times are the positions 0, 1, 2, ...
    step : str, timedelta or number, optional
        Such as "15 minutes", "business day" or "month". Left out, it is read from the times.
    season : number or tuple of numbers, optional
        Periods in steps; 1 means none. Left out, they are read from the step.

    Examples
    --------
    >>> sales = Series([3, 5, 4], ["2023-10-31", "2023-11-30", "2024-01-31"])
    >>> sales
    Series(4 values, 1 missing, 2023-10-31 to 2024-01-31, step 1 month, season 12)
    >>> sales.values
    array([ 3.,  5., nan,  4.])
    >>> print(sales.future(2).astype("datetime64[D]"))
    ['2024-02-29' '2024-03-31']
    """

    values: Array
    calendar: Calendar
    start: int  # the calendar's step for values[0]
    _seasons: tuple[float, ...] | None  # None leaves them to the calendar
    _rows: Rows  # how the rows relate to the user's own, which decides how `exog` lines up

    def __init__(
        self, values: Any, time: Any = None, *, step: Any = None, season: Any = None
    ) -> None:
        labels = None
        if isinstance(values, Series) and time is None:
            step = step or (values.step if values.dated else None)
            time, season = values.time, values._seasons if season is None else season
        elif time is None:
            values, time, labels = split_time(values, "values")
            values = only_column(values)
        values = as_vector(values, "values", missing=True)
        if time is None and labels is None:
            gap = 1 if step is None else whole(as_positive(step, "step"))
            layout = Layout(Even(Clock(), 0, gap))
        else:
            ticks, clock = read_times(labels if time is None else time)
            if len(ticks) != len(values):
                raise ValueError(f"time has {len(ticks)} rows but values has {len(values)}")
            layout = lay_out(ticks, clock, step)
        vars(self).update(vars(place(values, layout, season, indexed=labels is not None)))

    @staticmethod
    def blank(time: Any, name: str = "time") -> "Series":
        """A series yet to be observed at these times, which stay in the order given."""
        return _blank(*read_times(time, name))

    def _like(self, values: Array, start: int) -> "Series":
        return _assemble(values, self.calendar, start, self._seasons, self._rows)

    @property
    def ticks(self) -> Array:
        """The times as plain numbers: for dates, microseconds since 1970."""
        return self.calendar.at(np.arange(self.start, self.start + len(self)))

    @cached_property
    def time(self) -> Array:
        """The times: numbers, `datetime64`, or `datetime` objects if they have a zone."""
        time = self.calendar.clock.show(self.ticks)
        time.setflags(write=False)
        return time

    @property
    def seasons(self) -> tuple[float, ...]:
        """The periods in steps, shortest first."""
        return self.calendar.seasons if self._seasons is None else self._seasons

    @property
    def season_given(self) -> bool:
        """Whether `season` was given, which tells "no season" from "not said"."""
        return self._seasons is not None

    @property
    def season(self) -> float | tuple[float, ...] | None:
        """The period in steps, a tuple if there are several, or None."""
        return self.seasons[0] if len(self.seasons) == 1 else self.seasons or None

    @property
    def step(self) -> str | None:
        """The step in words, or None if the times are irregular."""
        return str(self.calendar) if self.regular else None

    @property
    def regular(self) -> bool:
        """Whether the times lie on a grid."""
        return not isinstance(self.calendar, Irregular)

    @property
    def moved(self) -> bool:
        """Whether the rows given had to be sorted, or had absent ones filled in between them."""
        return self._rows == "moved"

    @property
    def dated(self) -> bool:
        """Whether the times are dates."""
        return self.calendar.clock.dated

    def on_grid(self, purpose: str) -> "Series":
        """This series on a grid, or a refusal that names the row which stands in the way."""
        if self.regular:
            return self
        if len(self) < 2:
            raise ValueError(f"series has {len(self)} value(s); {purpose} needs at least 2")
        try:  # a slice may have left the stray row behind
            layout = Layout.of(*find_grid(self.ticks, self.calendar.clock))
        except OffGrid as error:
            raise ValueError(
                f"{purpose} needs evenly spaced times, but {error}. Mend that, or use pf.OnTime "
                "and pass the times to forecast"
            ) from None
        return place(self.values, layout, self._seasons)

    def ahead(self, horizon: Any) -> "Series":
        """A series yet to be observed: on the next `horizon` steps, or at the times given."""
        if not isinstance(horizon, int) and (np.ndim(horizon) or holds_dates([horizon])):
            ticks, clock = read_times(horizon if np.ndim(horizon) else [horizon], "horizon")
            return _blank(self.calendar.clock.adopt(ticks, clock, "horizon"), self.calendar.clock)
        steps, past = as_count(horizon, "horizon"), self.on_grid("counting steps ahead")
        require_memory(4 * steps, f"a horizon of {steps:,}", "ask for fewer steps")
        return past._like(np.broadcast_to(np.nan, steps), past.start + len(past))

    def future(self, horizon: int) -> Array:
        """The times of the next `horizon` steps."""
        return self.ahead(horizon).time

    def elapsed(self, unit: str | None = None, since: "Series | None" = None) -> Array:
        """Time since the first row, of this series or of `since`, as floats.

        `unit` is "step" or, for dates, "year" (365.25 days or 12 months), "month", "day", "hour"
        and so on. Times that are numbers keep their own unit when it is left out.

        >>> Series([1, 2, 3], ["2024-01", "2024-04", "2024-07"]).elapsed("year")
        array([0.  , 0.25, 0.5 ])
        """
        since = self if since is None else since
        own = since.calendar.clock.adopt(self.ticks, self.calendar.clock, "the new data")
        ticks = np.concatenate([since[:1].ticks, own])
        if unit == "step":
            position = since.on_grid("unit='step'").calendar.locate(ticks)
            return position[1:] - position[0]
        if self.dated and unit in UNITS:
            return since.calendar.measure(ticks, unit)[1:]
        if not self.dated and unit is None:
            return (ticks[1:] - ticks[0]).astype(float)
        allowed = ["step", *UNITS] if self.dated else ["step", None]
        raise ValueError(
            f"unit is {unit!r}, but a series timed by {self.calendar.clock} needs one of {allowed}"
        )

    def at(self, other: "Series") -> Array:
        """The values at the times of `other`, with NaN at those that this series lacks."""
        ticks = self.calendar.clock.adopt(other.ticks, other.calendar.clock, "the forecast")
        if self.regular:
            row = self.calendar.locate(ticks) - self.start
            held = (row % 1 == 0) & (row >= 0) & (row < len(self))
        else:
            row = np.searchsorted(self.ticks, ticks)
            held = self.ticks.take(row, mode="clip") == ticks
        return np.where(held, self.values.take(row.astype(int), mode="clip"), np.nan)

    def with_values(self, values: Any) -> "Series":
        """Other values at the same times."""
        values = as_vector(values, "values", missing=True)
        if len(values) != len(self):
            raise ValueError(f"values has {len(values)} rows but the series has {len(self)}")
        return self._like(values.copy(), self.start)

    def to_frame(self) -> Any:
        """A pandas frame with the column `value`, indexed by time."""
        time = self.calendar.clock.index(self.ticks)
        return to_frame({"time": time, "value": self.values}, "time")

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[float]:
        return iter(self.values.tolist())

    def __getitem__(self, key: Any) -> Any:
        first = (key.start or key.stop) if isinstance(key, slice) else key
        if isinstance(first, str | date | np.datetime64):
            raise TypeError(
                f"a Series is indexed by position, got {first}; use a mask on its .time"
            )
        if isinstance(key, slice) and key.step is None:
            return self._like(self.values[key], self.start + key.indices(len(self))[0])
        rows = np.arange(len(self))[key] if np.ndim(key) or isinstance(key, slice) else None
        if rows is None:
            return float(self.values[key])
        if (np.diff(rows) == 1).all():
            return self[rows[0] : rows[-1] + 1] if len(rows) else self[:0]
        return Series(self.values[rows], self.time[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        facts = [f"{len(self):,} values"]
        if missing := np.isnan(self.values).sum():
            facts.append(f"{missing:,} missing")
        if len(self):
            facts.append(" to ".join(map(self.calendar.clock.label, self.ticks[[0, -1]])))
        facts.append(f"step {self.step}" if self.regular else "irregular")
        if self.seasons:
            facts.append("season " + " and ".join(f"{round(s, 2):g}" for s in self.seasons))
        return f"Series({', '.join(facts)})"


def as_series(data: Any, season: Any = None) -> Series:
    """`data` itself if it is a Series already, else a new one. A `season` replaces its own."""
    if not isinstance(data, Series):
        return Series(data, season=season)
    if season is None:
        return data
    return _assemble(data.values, data.calendar, data.start, _read_seasons(season), data._rows)


def place(values: Array, layout: Layout, season: Any = None, indexed: bool = False) -> Series:
    """A Series of checked `values`, each copied to its place in `layout`."""
    rows: Rows = "moved" if layout.positions is not None else "indexed" if indexed else "as given"
    return _assemble(layout.place(values), layout.calendar, 0, _read_seasons(season), rows)


def _blank(ticks: Array, clock: Clock) -> Series:
    return place(np.full(len(ticks), np.nan), Layout(Irregular(clock, ticks)))


def _assemble(values: Array, calendar: Calendar, start: int, seasons: Any, rows: Rows) -> Series:
    series = object.__new__(Series)
    values.setflags(write=False)
    vars(series).update(values=values, calendar=calendar, start=start, _seasons=seasons, _rows=rows)
    return series


def _read_seasons(season: Any) -> tuple[float, ...] | None:
    if season is None or np.size(season) == 0:
        return None if season is None else ()
    periods = as_vector(season, "season")
    refuse_where(periods < 1, periods, "season", "a period is at least 1 step")
    return tuple(whole(period) for period in np.unique(periods) if period > 1)
