"""Regressors: one table for the history and the future, looked up by time.

A table without times of its own takes them from the series that it comes with, row by row. From
then on every table has times, so any window or forecast of that series finds its own rows.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from probfc._checks import Array, as_array, column_names
from probfc.series.calendars import YEAR
from probfc.series.categories import Levels, indicated, read_column, recode
from probfc.series.clock import holds_dates, read_times
from probfc.series.core import Series
from probfc.series.layout import sort_order
from probfc.series.spellings import are_years
from probfc.series.tables import empty_rows, split_time, take


@dataclass(frozen=True, eq=False)
class Exog:
    """Rows of regressors in time order. Rows past the last tick serve later times in turn.

    Parameters
    ----------
    values : array of shape (rows, columns)
        The regressors. A categorical column holds codes.
    ticks : array
        The rising times of the first rows, as `Series.ticks` counts them.
    columns : tuple or None
        The names of the columns.
    levels : tuple of tuples
        For each column, the labels that its codes stand for; none if it holds numbers.

    Examples
    --------
    >>> as_exog({"sky": ["sun", "rain", "sun"]}, Series([5, 6, 7])).names
    ('sky=rain',)
    """

    values: Array
    ticks: Array
    columns: tuple[Any, ...] | None
    levels: tuple[Levels, ...]

    @property
    def names(self) -> tuple[Any, ...] | None:
        """The names of the columns of `at`, such as "price" and "weather=rain", or None."""
        if not any(self.levels):
            return self.columns
        names = []
        for column, levels in enumerate(self.levels):
            name = self._name(column)
            names += [f"{name}={levels[code]}" for code in indicated(levels)] or [name]
        return tuple(names)

    def at(self, series: Series) -> Array:
        """The rows for the times of `series`, with categories as indicators. None may be absent.

        Parameters
        ----------
        series : Series
            Whose times to look up.

        Returns
        -------
        array of shape (len(series), features)
            The regressors, as a model sees them.

        Examples
        --------
        >>> y = Series([5, 6])
        >>> as_exog([10, 20], y).at(y[1:])
        array([[20.]])
        """
        rows = self._look_up(series)
        if np.isnan(rows).any():
            row, column = np.argwhere(np.isnan(rows))[0]
            absent = "it must cover the history and every time to forecast"
            blank = "that row is blank, so fill it in, as with 0 for a promotion that does not run"
            raise ValueError(
                f"exog has no value for {series.calendar.clock.label(series.ticks[row])} in column "
                f"{self._name(column)!r}; {blank if series.ticks[row] in self.ticks else absent}"
            )
        if not any(self.levels):
            return rows
        columns = zip(rows.T[:, :, None], self.levels)
        return np.hstack([x == indicated(levels) if levels else x for x, levels in columns]) * 1.0

    def covers(self, series: Series) -> bool:
        """Whether every time of `series` has a whole row.

        Parameters
        ----------
        series : Series
            Whose times to look up.

        Returns
        -------
        bool
            True if `at` would succeed.

        Examples
        --------
        >>> y = Series([5, 6])
        >>> as_exog([10, 20], y).covers(y.ahead(1))
        False
        """
        return not np.isnan(self._look_up(series)).any()

    def through(self, series: Series) -> "Exog":
        """This table for a history that has grown to `series`: its next rows take the new times.

        Parameters
        ----------
        series : Series
            The longer history.

        Returns
        -------
        Exog
            The same rows, with more of them tied to a time.

        Examples
        --------
        >>> y = Series([5, 6, 7], [0.0, 0.4, 1.7])
        >>> as_exog([10, 20, 30], y[:2]).through(y).ticks
        array([0. , 0.4, 1.7])
        """
        table = self
        if spare := len(self.values) - len(self.ticks):
            later = series.ticks[series.ticks > self.ticks[-1]]
            table = replace(self, ticks=np.concatenate([self.ticks, later[:spare]]))
        return table.bridged(series)

    def bridged(self, series: Series) -> "Exog":
        """Where the series is unobserved, a table may be too: its last row stands in.

        No such row is fitted or scored. It only lets a model step across the gap.

        Parameters
        ----------
        series : Series
            The history.

        Returns
        -------
        Exog
            The table with rows for the gaps.

        Examples
        --------
        >>> y = Series([5, 6])
        >>> gappy = Series([5, 6, np.nan])
        >>> as_exog([10, 20], y).bridged(gappy).at(gappy)[-1]
        array([20.])
        """
        if not (unobserved := np.isnan(series.values)).any():
            return self
        rows = self._look_up(series)
        absent = np.isnan(rows).any(axis=1)
        if absent.all() or not (gaps := absent & unobserved).any():
            return self
        last = np.maximum.accumulate(np.where(absent, absent.argmin(), np.arange(len(rows))))
        timed, untimed = np.split(self.values, [len(self.ticks)])
        stand_ins = np.vstack([rows[last[gaps]], untimed])
        newer = replace(self, values=stand_ins, ticks=series.ticks[gaps])
        return newer.over(replace(self, values=timed))

    def over(self, older: "Exog") -> "Exog":
        """This table, with an older one's rows for the times that it lacks.

        Parameters
        ----------
        older : Exog
            The table that a model was fitted on.

        Returns
        -------
        Exog
            The rows of both, in the columns and categories of `older`.

        Examples
        --------
        >>> y = Series([5, 6])
        >>> as_exog([30], y[1:]).over(as_exog([10, 20], y)).at(y).ravel()
        array([10., 30.])
        """
        timed, untimed = np.split(self._columns_of(older), [len(self.ticks)])
        ticks, first = np.unique(np.concatenate([self.ticks, older.ticks]), return_index=True)
        values = np.vstack([np.vstack([timed, older.values])[first], untimed])
        return replace(older, values=values, ticks=ticks)

    def _columns_of(self, fitted: "Exog") -> Array:
        """The values in the columns, and with the categories, that a model was fitted on."""
        if self.columns and fitted.columns:
            if absent := [name for name in fitted.columns if name not in self.columns]:
                raise ValueError(f"exog lacks the columns {absent}, which the model was fitted on")
            order = [self.columns.index(name) for name in fitted.columns]
        elif len(order := list(range(len(self.levels)))) != len(fitted.levels):
            raise ValueError(
                f"exog has {len(order)} column(s) but the model was fitted on {len(fitted.levels)}"
            )
        columns = [
            recode(self.values[:, i], self.levels[i], levels, f"exog[{self._name(i)!r}]")
            for i, levels in zip(order, fitted.levels)
        ]
        return np.column_stack(columns)

    def _as_given(self, series: Series) -> dict[Any, Array]:
        """The columns at the times of `series`, with categories by their labels."""
        self.at(series)  # which refuses an absent row
        names = self.columns or [f"x{i}" for i in range(len(self.levels))]
        return {
            name: np.array(levels, object)[column.astype(int)] if levels else column
            for name, column, levels in zip(names, self._look_up(series).T, self.levels)
        }

    def _look_up(self, series: Series) -> Array:
        ticks = series.ticks
        row = np.searchsorted(self.ticks, ticks).clip(max=len(self.ticks) - 1)
        found, later = self.ticks[row] == ticks, ticks > self.ticks[-1]
        row[later] = len(self.ticks) + np.arange(later.sum())
        found |= later & (row < len(self.values))
        return np.where(found[:, None], self.values.take(row, axis=0, mode="clip"), np.nan)

    def _name(self, column: int) -> Any:
        return self.columns[column] if self.columns else int(column)


def as_exog(table: Any, series: Series, future: Series | None = None) -> Exog:
    """Read a table of regressors against the series that it goes with.

    Parameters
    ----------
    table : array, dict of columns, or pandas, polars or Arrow table
        The regressors, with or without times.
    series : Series
        The history.
    future : Series, optional
        The times to forecast. The table may then hold just their rows.

    Returns
    -------
    Exog
        The rows, tied to their times.

    Examples
    --------
    >>> y = Series([5, 6, 7])
    >>> as_exog([10, 20, 30, 40], y).at(y.ahead(1))
    array([[40.]])
    """
    if isinstance(table, Exog):
        return table
    if isinstance(table, Series):
        table, time, labels = table.values, table.time if table.has_times else None, None
    else:
        table, time, labels = split_time(table, "exog")
    exog = read_regressors(table)
    if future is not None and len(exog.values) != len(future):
        future = None
    if labels is not None:
        time = labels if _are_times(labels, time is not None, series, future) else None
        _require_same_rows(labels, series._source.labels)
    if time is None and future is None:
        return replace(exog, ticks=_ticks_by_position(exog, series)).bridged(series)
    keep = ~empty_rows(time, blank_rows(exog))
    ticks = future.ticks if future and time is None else read_ticks(take(time, keep), series)
    order = sort_order(ticks, series.calendar.clock, "exog")
    return replace(exog, values=exog.values[keep][order], ticks=ticks[order]).bridged(series)


def as_new_exog(table: Any, fitted: Exog, history: Series, new: Series) -> Exog:
    """Read the `table` that came with the `new` rows of `history`, over the `fitted` one.

    Without times it starts at the new rows, unless it repeats the fitted table from its start.
    """
    first = history.calendar.adopt(new[:1].ticks, new.calendar.clock, "the new data")
    older = history[: int(history.ticks.searchsorted(first[0]))]
    rows = history[len(older) :]
    if len(older) and not history.moved:
        with suppress(ValueError):
            whole = as_exog(table, history).over(fitted)
            if np.array_equal(whole._look_up(older), fitted._look_up(older)):
                return whole
    return as_exog(table, rows._given_as(new)).over(fitted).through(history)


def common_columns(tables: Iterable[Exog | None]) -> Exog | None:
    """A table of no rows, in the columns that most of these have, and with all their categories."""
    kinds: dict[object, list[Exog | None]] = defaultdict(list)
    for table in tables:
        kinds[table and (frozenset(table.columns or ()), len(table.levels))].append(table)
    first, *others = max(kinds.values(), key=len, default=[None])
    if first is None:
        return None
    levels = [dict.fromkeys(own) for own in first.levels]
    for table in filter(None, others):
        by_name = dict(zip(table.columns or count(), table.levels))
        for name, known in zip(first.columns or count(), levels):
            known.update(dict.fromkeys(by_name[name] if known else ()))
    return Exog(first.values[:0], first.ticks[:0], first.columns, tuple(map(tuple, levels)))


def read_regressors(table: Any) -> Exog:
    """The columns of a table that holds only regressors. Its rows have no ticks yet."""
    names, no_ticks = column_names(table), np.empty(0, np.int64)
    if names == [] or (names is None and np.ndim(table) == 1 and holds_dates(table)):
        raise ValueError(
            "exog holds dates but no regressor; for holidays, give a row for every day of the "
            "history and the future, with a column such as days.isin(holidays)"
        )
    if names is None and np.ndim(table) != 1:
        values = as_array(table, "exog", missing=True)
        if values.ndim != 2:
            raise ValueError(f"exog must have shape (n,) or (n, columns), got {values.shape}")
        return Exog(values.copy(), no_ticks, None, ((),) * values.shape[1])
    named = {"exog": table} if names is None else {f"exog[{n!r}]": table[n] for n in names}
    columns, levels = zip(*(read_column(column, name) for name, column in named.items()))
    if len(lengths := {len(column) for column in columns}) != 1:
        raise ValueError(f"exog needs columns of one length, got lengths {sorted(lengths)}")
    return Exog(np.column_stack(columns), no_ticks, tuple(names) if names else None, levels)


def blank_rows(exog: Exog) -> Array:
    """Which rows have nothing in any column."""
    blank_codes = [0 if levels[:1] == (None,) else np.nan for levels in exog.levels]
    return (np.isnan(exog.values) | (exog.values == blank_codes)).all(axis=1)


def read_ticks(time: Any, series: Series) -> Array:
    """The times of regressors, as ticks on the series' clock. Years may go with yearly dates."""
    calendar = series.calendar
    ticks, clock = read_times(time, "exog's time", like=calendar.clock)
    if series.dated and not clock.dated and calendar.step == YEAR and are_years(ticks):
        return calendar.at(series.start + ticks.astype(int) - _years(series[:1].local_time))
    if clock.dated and not series.dated and series.has_times and are_years(series.ticks):
        years = _years(clock.to_wall(ticks).view("datetime64[us]"))
        if len(np.unique(years)) == len(np.unique(ticks)):
            return years
    if clock.dated != series.dated:
        raise ValueError(
            f"exog is timed by {clock}, but the series by {calendar.clock}; give both the same "
            "times, or pass exog as an array to match its rows by position"
        )
    return calendar.adopt(ticks, clock, "exog")


def _years(dates: Array) -> Array:
    return dates.astype("datetime64[Y]").view(np.int64) + 1970


def _are_times(labels: Array, spell_times: bool, series: Series, future: Series | None) -> bool:
    """Whether an integer index means times, or only numbers the rows."""
    counts_up = (np.diff(labels) == 1).all()
    if series.dated:
        # Row numbers can run through the years too, but hardly through the series' own.
        if not (spell_times and counts_up and are_years(labels)) or series.calendar.step == YEAR:
            return spell_times
        return bool(np.isin(_years(series.local_time[[0, -1]]), labels).any())
    if counts_up and labels[0] == 0:  # the default index
        return series._source.indexed and future is None and series.ticks[0] in labels
    if not (series.has_times or series._source.indexed):
        return spell_times and future is None
    wanted = series if future is None else future
    return spell_times or bool(np.isin(labels, wanted.ticks).any())


def _require_same_rows(labels: Array, own: Array | None) -> None:
    """Refuse a table whose index holds the series' `own` row numbers, but in other places."""
    if (
        own is not None
        and np.isin(own, labels).all()
        and not np.array_equal(labels[: len(own)], own)
    ):
        raise ValueError(
            "the series was sorted or had rows removed, and exog's index shows that it was not; "
            "give exog the same rows, as with exog.loc[y.index], or pass exog.to_numpy() to match "
            "them by position"
        )


def _ticks_by_position(exog: Exog, series: Series) -> Array:
    count = len(exog.values)
    if series.moved:
        raise ValueError(
            "exog has no times, and its rows cannot be matched by position because the series "
            "was sorted or had absent rows filled in; give exog a date column or an index of times"
        )
    if count < len(series):
        raise ValueError(
            f"exog has {count} rows but the series has {len(series)}; it must cover the history, "
            "then the steps to forecast"
        )
    for name, column in zip(exog.columns or (), exog.values[: len(series)].T):
        carries_years = series.dated and str(name).lower() == "year" and are_years(column)
        if carries_years and (column != _years(series.local_time)).any():
            raise ValueError(
                f"exog's column {name!r} does not follow the series' dates, so its rows cannot be "
                "matched by position; give exog a date column"
            )
    if not series.regular:
        return series.ticks
    return series.calendar.at(series.start + np.arange(count))
