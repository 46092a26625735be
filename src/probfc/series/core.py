"""A series is an array of values and the calendar step at which it starts.

Times are worked out only when asked for, and a slice shares its parent's read-only values, so
handing a model the past at each of thousands of origins costs next to nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import (
    Array,
    as_array,
    as_count,
    as_vector,
    refuse_where,
)
from probfc._run import require_memory
from probfc.series.calendars import UNITS, Calendar, Irregular
from probfc.series.clock import DAY, Clock, holds_dates, read_times
from probfc.series.grid import OffGrid, find_grid
from probfc.series.layout import Layout, lay_out
from probfc.series.opening import OpenTimes
from probfc.series.reading import Source, read_rows, read_seasons
from probfc.series.tables import split_time, to_frame

if TYPE_CHECKING:
    import pandas as pd

NEXT_DAY = "next day"
TIMES = (str, date, np.datetime64)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Series:
    """Values in time order, with NaN wherever a step was not observed.

    Parameters
    ----------
    values : list, array, dict, or pandas, polars or Arrow column
        A pandas index, a dict's keys, or the time column of a two-column table gives the times.
    time : dates or numbers, optional
        In any order. Left out, the times are the positions 0, 1, 2, ...
    step : str, timedelta or number, optional
        Such as "15 minutes", "business day" or "month". Left out, it is read from the times, and
        hours or days that never have a row over several weeks are not steps.
    season : number or tuple of numbers, optional
        Periods in steps; 1 means none. Left out, they are read from the step.
    fill : float, optional
        The value of an absent row, such as 0 for a day without a sale. Left out, it is unobserved.

    Examples
    --------
    >>> sales = Series([3, 5, 4], ["2023-10-31", "2023-11-30", "2024-01-31"])
    >>> sales
    Series(4 values, 1 missing, 2023-10-31 to 2024-01-31, step 1 month, season 12)
    >>> sales.values
    array([ 3.,  5., nan,  4.])
    >>> print(sales.future(2).astype("datetime64[D]"))
    ['2024-02-29' '2024-03-31']
    >>> Series([2, 1, 1], ["2024-03-01", "2024-03-03", "2024-03-06"], fill=0).values
    array([2., 0., 1., 0., 0., 1.])
    """

    values: Array
    calendar: Calendar
    start: int  # the calendar's step for values[0]
    _source: Source
    _window: bool = False

    def __init__(
        self,
        values: Any,
        time: Any = None,
        *,
        step: str | float | timedelta | None = None,
        season: float | Sequence[float] | None = None,
        fill: float | None = None,
    ) -> None:
        if isinstance(values, Series) and time is None:
            if step is None and fill is None:
                vars(self).update(vars(as_series(values, season)))
                return
            season = values._source.seasons if season is None else season
            clock, (ticks, values) = values.calendar.clock, values._given_rows()
            time = clock.show(ticks)
        vars(self).update(
            vars(place(*read_rows(values, time, step, Source.of(step, season, fill))))
        )

    @staticmethod
    def blank(time: Any, name: str = "time") -> "Series":
        """A series yet to be observed.

        Parameters
        ----------
        time : dates or numbers
            Its times, which stay in the order given.
        name : str
            What to call them in an error message.

        Returns
        -------
        Series
            NaN at each time.

        Examples
        --------
        >>> Series.blank([2026, 2025]).time
        array([2026, 2025])
        """
        return _blank(*read_times(time, name))

    def _like(self, values: Array, start: int) -> "Series":
        return _assemble(values, self.calendar, start, self._source)

    def _steps(self, rows: Array) -> "Series":
        """Some rows of a future, in any order. A run of them stays on its grid."""
        if len(rows) and (np.diff(rows) == 1).all():
            return self[rows[0] : rows[-1] + 1]
        return _blank(self.ticks[rows], self.calendar.clock)

    def _span(self) -> str:
        return " to ".join(map(self.calendar.clock.label, self.ticks[[0, -1]]))

    def _given_as(self, new: "Series") -> "Series":
        """This end of a history, marked as moved unless its rows are just those given as `new`."""
        source = replace(new._source, moved=new.moved or len(new) != len(self))
        return _assemble(self.values, self.calendar, self.start, source)

    def _given_rows(self) -> tuple[Array, Array]:
        """The ticks and values without the absent rows. The two ends always count."""
        given = np.ones(len(self), bool)
        if self._source.absent is not None:
            rows = self._source.absent - self.start
            given[rows[(rows > 0) & (rows < len(self) - 1)]] = False
        given |= ~np.isnan(self.values)  # `with_values` may have filled some
        return self.ticks[given], self.values[given]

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
    def local_time(self) -> Array:
        """What the local clock reads at each time, as `datetime64` without a zone."""
        if not self.dated:
            raise ValueError("the series is timed by numbers, so it has no local time; give dates")
        return self.calendar.clock.to_wall(self.ticks).view("datetime64[us]")

    @property
    def seasons(self) -> tuple[float, ...]:
        """The periods in steps, shortest first."""
        return self.calendar.seasons if self._source.seasons is None else self._source.seasons

    @property
    def season_given(self) -> bool:
        """Whether `season` was given, which tells "no season" from "not said"."""
        return self._source.seasons is not None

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
        return self._source.moved

    @property
    def has_times(self) -> bool:
        """Whether the series came with times of its own, and not just in order."""
        return self._source.timed

    @property
    def dated(self) -> bool:
        """Whether the times are dates."""
        return self.calendar.clock.dated

    def on_grid(self, purpose: str) -> "Series":
        """This series on a grid, or a refusal that names the row which stands in the way.

        Parameters
        ----------
        purpose : str
            What needs the grid, for the error message.

        Returns
        -------
        Series
            The same rows, with a step.

        Examples
        --------
        >>> Series([9, 1, 2, 3], [0.3, 1, 2, 3])[1:].on_grid("a lag").step
        '1'
        """
        if self.regular:
            return self
        if len(self) < 2:
            raise ValueError(f"series has {len(self)} value(s); {purpose} needs at least 2")
        try:  # a slice may have left the stray row behind
            layout = Layout.of(*find_grid(self.ticks, self.calendar.clock))
        except OffGrid as error:
            raise ValueError(
                f"{purpose} needs evenly spaced times, but {error}. Mend that; or, if an absent "
                "row means none, use pf.Series(..., fill=0); or use pf.OnTime and pass the times "
                "to forecast"
            ) from None
        return place(self.values, layout, self._source)

    def as_window(self) -> "Series":
        """This series as all that a forecaster may see: `update` keeps no older rows beside it.

        Returns
        -------
        Series
            The same rows, marked. Slices of it are not.

        Examples
        --------
        >>> import probfc as pf
        >>> y = Series([1, 2, 3, 4, 5])
        >>> pf.Naive().fit(y[:4]).update(y[2:].as_window()).history.values
        array([3., 4., 5.])
        """
        window = self._like(self.values, self.start)
        vars(window)["_window"] = True
        return window

    def closed_as_of(self, end: int) -> "Series":
        """This series with the closed times that its first `end` steps show, for a backtest.

        Later rows at those times are left out, as no forecast made by then could have been of them.

        Parameters
        ----------
        end : int
            The length of the history at the first origin.

        Returns
        -------
        Series
            The same data on the calendar of `self[:end]`.

        Examples
        --------
        >>> days = np.arange("2024-01-01", "2024-02-05", dtype="datetime64[D]")
        >>> days = days[np.is_busday(days) | (days == days[-1])]  # one Sunday, at the very end
        >>> Series(np.ones(len(days)), days).closed_as_of(28).step
        '1 business day'
        """
        old, source, end = self.calendar, self._source, as_count(end, "end")
        if source.step_given or not (isinstance(old, OpenTimes) or source.absent is not None):
            return self
        new = lay_out(self[:end]._given_rows()[0], old.clock).calendar
        same_mask = np.array_equal(getattr(new, "mask", True), getattr(old, "mask", True))
        if same_mask or new.step != old.step:
            return self
        ticks, values = self._given_rows()
        steps = new.locate(ticks)
        is_open = steps % 1 == 0
        return place(values[is_open], Layout.of(new, steps[is_open].astype(int)), source)

    def ahead(self, horizon: Any) -> "Series":
        """The future of this series, yet to be observed.

        Parameters
        ----------
        horizon : int, times, or "next day"
            How many steps, or which times. "next day" is the local day after the last row's.

        Returns
        -------
        Series
            NaN at each of those times.

        Examples
        --------
        >>> Series([5, 6], [2020, 2021]).ahead(2)
        Series(2 values, 2 missing, 2022 to 2023, step 1)
        """
        if isinstance(horizon, str) and horizon == NEXT_DAY:
            return self._next_day()
        if not isinstance(horizon, int) and (np.ndim(horizon) or holds_dates([horizon])):
            clock = self.calendar.clock
            times = read_times(horizon if np.ndim(horizon) else [horizon], "horizon", like=clock)
            return _blank(clock.adopt(*times, "horizon"), clock)
        steps, past = as_count(horizon, "horizon"), self.on_grid("counting steps ahead")
        require_memory(4 * steps, f"a horizon of {steps:,}", "ask for fewer steps")
        return past._like(np.full(steps, np.nan), past.start + len(past))

    def _next_day(self) -> "Series":
        """Every step of the first open day after the last row's, be it 23, 24 or 25 hours long."""
        if not self.dated:
            raise ValueError(f"horizon={NEXT_DAY!r} needs a series with dates, got {self}")
        clock, ticks = self.calendar.clock, self[-1:].ticks
        while len(days := np.unique(clock.to_wall(ticks) // DAY)) < 3:  # until the second has ended
            ticks = np.r_[ticks[0], self.ahead(2 * len(ticks)).ticks]
        return _blank(ticks[clock.to_wall(ticks) // DAY == days[1]], clock)

    def future(self, horizon: int) -> Array:
        """The times of the next steps.

        Parameters
        ----------
        horizon : int
            How many steps.

        Returns
        -------
        array of shape (horizon,)
            Times of the same kind as `time`.

        Examples
        --------
        >>> Series([5, 6], [2020, 2021]).future(2)
        array([2022, 2023])
        """
        return self.ahead(horizon).time

    def elapsed(self, unit: str | None = None, since: "Series | None" = None) -> Array:
        """The time from the first row to each.

        Parameters
        ----------
        unit : str, optional
            "step" or, for dates, "year" (365.25 days or 12 months), "month", "day", "hour" and so
            on. With "local " before it, time is counted as the local clock does, skipping an hour
            in spring and repeating one in autumn. Numbers keep their own unit when it is left out.
        since : Series, optional
            Count from this series' first row instead.

        Returns
        -------
        array of shape (n,)
            The elapsed times, as floats.

        Examples
        --------
        >>> Series([1, 2, 3], ["2024-01", "2024-04", "2024-07"]).elapsed("year")
        array([0.  , 0.25, 0.5 ])
        """
        since = self if since is None else since
        calendar, plain_unit = since.calendar, str(unit).removeprefix("local ")
        local = plain_unit != str(unit)
        on_one_grid = calendar is self.calendar and self.regular
        if plain_unit == "step" and on_one_grid and not (local and calendar.clock.zone):
            return self.start - since.start + np.arange(len(self), dtype=float)
        own = calendar.clock.adopt(self.ticks, self.calendar.clock, "the new data")
        ticks = np.concatenate([since[:1].ticks, own])
        if plain_unit == "step":
            grid = since.on_grid("unit='step'").calendar
            position = grid.locate_on_wall(ticks) if local else grid.locate(ticks)
            return position[1:] - position[0]
        if self.dated and plain_unit in UNITS:
            if local and (not since.regular or calendar.step < DAY):
                ticks = calendar.clock.to_wall(ticks)
                return (ticks[1:] - ticks[0]) / UNITS[plain_unit]
            return calendar.measure(ticks, plain_unit)[1:]
        if not self.dated and unit is None:
            return (ticks[1:] - ticks[0]).astype(float)
        allowed = ["step", *UNITS] if self.dated else ["step", None]
        raise ValueError(
            f"unit is {unit and plain_unit!r}, but a series timed by {self.calendar.clock} needs "
            f"one of {allowed}"
        )

    def rows_before(self, lag: ArrayLike, rows: ArrayLike | None = None) -> Array:
        """The row that lies `lag` steps before each row.

        A lag of half a day or more follows the local clock, so 24 hours before 08:00 is 08:00.

        Parameters
        ----------
        lag : int, or array of int
            How many steps back. An array is broadcast against `rows`.
        rows : array of int, optional
            Which rows, of the series or past its end. Left out, all of its own.

        Returns
        -------
        array of int
            Positions in the series, which are negative before its start.

        Examples
        --------
        >>> Series([5, 6, 7]).rows_before(2)
        array([-2, -1,  0])
        """
        rows = np.arange(len(self)) if rows is None else np.asarray(rows)
        lag = as_array(lag, "lag")
        refuse_where((lag < 0) | (lag % 1 != 0), lag, "lag", "it must count whole steps back")
        earlier = rows - lag.astype(int)
        follows_wall = self.regular and self.calendar.follows_wall(lag)
        if not (np.count_nonzero(follows_wall) and earlier.size):
            return earlier
        first = earlier.min()
        steps = self.start + np.arange(first, rows.max() + 1)
        # How many steps the local clock has gained on real time, at each row.
        gained = self.calendar.locate_on_wall(self.calendar.at(steps)) - steps
        correction = np.rint(gained[rows - first] - gained[earlier - first]).astype(int)
        return earlier + follows_wall * correction

    def at(self, other: "Series") -> Array:
        """The values at the times of another series.

        Parameters
        ----------
        other : Series
            Whose times to look up.

        Returns
        -------
        array of shape (len(other),)
            The values, with NaN at the times that this series lacks.

        Examples
        --------
        >>> Series([5, 6], [2020, 2021]).at(Series([0, 0], [2021, 2022]))
        array([ 6., nan])
        """
        ticks = self.calendar.clock.adopt(other.ticks, other.calendar.clock, "the forecast")
        if self.regular:
            row = self.calendar.locate(ticks) - self.start
            held = (row % 1 == 0) & (row >= 0) & (row < len(self))
        else:
            row = np.searchsorted(self.ticks, ticks)
            held = self.ticks.take(row, mode="clip") == ticks
        return np.where(held, self.values.take(row.astype(int), mode="clip"), np.nan)

    def with_values(self, values: ArrayLike) -> "Series":
        """Other values at the same times.

        Parameters
        ----------
        values : array of shape (n,)
            One for each step, with NaN where unobserved.

        Returns
        -------
        Series
            A new series, with this one's times and seasons.

        Examples
        --------
        >>> y = Series([1, 100], [2020, 2021])
        >>> y.with_values(np.log10(y)).values
        array([0., 2.])
        """
        values = as_vector(values, "values", missing=True)
        if len(values) != len(self):
            raise ValueError(f"values has {len(values)} rows but the series has {len(self)}")
        return self._like(values.copy(), self.start)

    def to_frame(self) -> "pd.DataFrame":
        """The series as a table.

        Returns
        -------
        pandas.DataFrame
            The column `value`, indexed by time.

        Examples
        --------
        >>> Series([5, 6], [2020, 2021]).to_frame()["value"].to_dict()
        {2020: 5.0, 2021: 6.0}
        """
        time = self.calendar.clock.index(self.ticks)
        return to_frame({"time": time, "value": self.values}, "time")

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[float]:
        return iter(self.values.tolist())

    @overload
    def __getitem__(self, key: int) -> float: ...
    @overload
    def __getitem__(self, key: slice | Array | list[int]) -> "Series": ...
    def __getitem__(self, key: Any) -> "float | Series":
        first = (key.start or key.stop) if isinstance(key, slice) else key
        if isinstance(first, TIMES):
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
            facts.append(self._span())
        facts.append(f"step {self.step}" if self.regular else "irregular")
        if isinstance(self.calendar, OpenTimes) and self.step != "1 business day":
            facts.append(f"open {self.calendar.mask.sum()} of {self.calendar.mask.size} a week")
        if self.seasons:
            facts.append("season " + " and ".join(f"{round(s, 2):g}" for s in self.seasons))
        return f"Series({', '.join(facts)})"


def as_series(data: Any, season: float | Sequence[float] | None = None) -> Series:
    """Any series as a `Series`.

    Parameters
    ----------
    data : Series, list, array, or pandas or polars series
        The values, with any times that they have.
    season : number or tuple of numbers, optional
        Periods in steps, in place of its own.

    Returns
    -------
    Series
        `data` itself if it needs no change.

    Examples
    --------
    >>> as_series([1, 9, 2, 8], season=2)
    Series(4 values, 0 to 3, step 1, season 2)
    """
    if not isinstance(data, Series):
        return Series(data, season=season)
    if season is None:
        return data
    source = replace(data._source, seasons=read_seasons(season))
    return _assemble(data.values, data.calendar, data.start, source)


def carries_times(data: Any) -> bool:
    """Whether a series, in any form, has times of its own."""
    return data.has_times if isinstance(data, Series) else split_time(data, "y")[1] is not None


def place(values: Array, layout: Layout, source: Source) -> Series:
    """A Series of checked `values`, each copied to its place in `layout`."""
    if layout.positions is not None or source.absent is not None:
        source = replace(source, moved=True, absent=layout.absent if source.fill is None else None)
    return _assemble(layout.place(values, source.fill), layout.calendar, layout.start, source)


def _blank(ticks: Array, clock: Clock) -> Series:
    return _assemble(np.full(len(ticks), np.nan), Irregular(clock, None, ticks), 0, Source())


def _assemble(values: Array, calendar: Calendar, start: int, source: Source) -> Series:
    series = object.__new__(Series)
    values.setflags(write=False)
    vars(series).update(values=values, calendar=calendar, start=start, _source=source)
    return series
