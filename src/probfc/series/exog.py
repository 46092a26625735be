"""Regressors: one table for the history and the future, looked up by time.

A table without times of its own takes them from the series that it comes with, row by row. From
then on every table has times, so any window or forecast of that series finds its own rows.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probfc._checks import Array, as_array, as_vector
from probfc.series.clock import holds_dates, read_times
from probfc.series.core import Series
from probfc.series.layout import sort_order
from probfc.series.tables import column_names, split_time


@dataclass(frozen=True, eq=False)
class Exog:
    """Rows of regressors in time order. Rows past the last tick serve later times in turn."""

    values: Array
    ticks: Array
    names: tuple[Any, ...] | None

    def at(self, series: Series) -> Array:
        """The rows for the times of `series`, shaped (len(series), columns). None may be absent."""
        rows = self._look_up(series)
        if np.isnan(rows).any():
            row, column = np.argwhere(np.isnan(rows))[0]
            raise ValueError(
                f"exog has no value for {series.calendar.clock.label(series.ticks[row])} in column "
                f"{self.names[column] if self.names else int(column)!r}; it must cover the "
                "history and every step to forecast"
            )
        return rows

    def covers(self, series: Series) -> bool:
        """Whether every time of `series` has a whole row."""
        return not np.isnan(self._look_up(series)).any()

    def _look_up(self, series: Series) -> Array:
        ticks = series.ticks
        row = np.searchsorted(self.ticks, ticks).clip(max=len(self.ticks) - 1)
        found, later = self.ticks[row] == ticks, ticks > self.ticks[-1]
        row[later] = len(self.ticks) + np.arange(later.sum())
        found |= later & (row < len(self.values))
        return np.where(found[:, None], self.values.take(row, axis=0, mode="clip"), np.nan)

    def through(self, series: Series) -> "Exog":
        """This table with its next rows tied to the times that `series` has reached since."""
        if not (spare := len(self.values) - len(self.ticks)):
            return self
        later = series.ticks[series.ticks > self.ticks[-1]]
        return replace(self, ticks=np.concatenate([self.ticks, later[:spare]]))

    def _like(self, fitted: "Exog") -> "Exog":
        """This table with the columns of the one that a model was fitted on, in their order."""
        if self.names and fitted.names and self.names != fitted.names:
            if absent := [name for name in fitted.names if name not in self.names]:
                raise ValueError(f"exog lacks the columns {absent}, which the model was fitted on")
            columns = [self.names.index(name) for name in fitted.names]
            return Exog(self.values[:, columns], self.ticks, fitted.names)
        if self.values.shape[1] != fitted.values.shape[1]:
            raise ValueError(
                f"exog has {self.values.shape[1]} column(s) but the model was fitted on "
                f"{fitted.values.shape[1]}"
            )
        return replace(self, names=fitted.names)

    def over(self, older: "Exog") -> "Exog":
        """This table, with an older one's rows for the times that it lacks."""
        new = self._like(older)
        ticks, first = np.unique(np.concatenate([new.ticks, older.ticks]), return_index=True)
        timed, untimed = np.split(new.values, [len(new.ticks)])
        return Exog(np.vstack([np.vstack([timed, older.values])[first], untimed]), ticks, new.names)


def as_exog(table: Any, series: Series, future: Series | None = None) -> Exog:
    """Read `table` against `series`. Given a `future`, it may also hold just that future's rows.

    >>> y = Series([5, 6, 7])
    >>> as_exog([10, 20, 30, 40], y).at(y.ahead(1))
    array([[40.]])
    """
    if isinstance(table, Exog):
        return table
    values, names, time, labels = _read_table(table)
    if future is not None and len(values) != len(future):
        future = None
    if labels is not None and _are_times(labels, series, future):
        time = labels
    clock = series.calendar.clock
    if time is not None and holds_dates(time) == series.dated:
        ticks = _snap(clock.adopt(*read_times(time, "exog's time"), "exog"), series)
    elif future is not None:
        ticks = future.ticks
    else:
        return _bridge(Exog(values, _ticks_by_position(len(values), series), names), series)
    order = sort_order(ticks, clock, "exog")
    return _bridge(Exog(values[order], ticks[order], names), series)


def _are_times(labels: Array, series: Series, future: Series | None) -> bool:
    """Whether an integer index means the series' times, or only numbers the rows."""
    if series.dated or (labels[0] == 0 and series._rows != "indexed"):
        return False
    return series.ticks[0] in labels if future is None else np.array_equal(labels, future.ticks)


def _read_table(table: Any) -> tuple[Array, tuple[Any, ...] | None, Any, Array | None]:
    if isinstance(table, Series):
        undated = not table.dated and table.ticks[0] == 0
        return table.values[:, None], None, None if undated else table.time, None
    table, time, labels = split_time(table, "exog")
    names = column_names(table)
    if names == [] or (names is None and np.ndim(table) == 1 and holds_dates(table)):
        raise ValueError(
            "exog holds dates but no regressor; for holidays, give a row for every day of the "
            "history and the future, with a column such as days.isin(holidays)"
        )
    if names is None:
        values = as_array(table, "exog", missing=True)
        if values.ndim not in (1, 2):
            raise ValueError(f"exog must have shape (n,) or (n, columns), got {values.shape}")
        return values.reshape(len(values), -1).copy(), None, time, labels
    columns = [as_vector(table[name], f"exog[{name!r}]", missing=True) for name in names]
    if len(lengths := {len(column) for column in columns}) != 1:
        raise ValueError(f"exog needs columns of one length, got lengths {sorted(lengths)}")
    return np.column_stack(columns), tuple(names), time, labels


def _snap(ticks: Array, series: Series) -> Array:
    """Float times that differ from the series' grid by rounding alone, moved onto it."""
    if series.dated or not series.regular:
        return ticks
    position = series.calendar.locate(ticks)
    return np.where(position % 1 == 0, series.calendar.at(position.astype(int)), ticks)


def _ticks_by_position(count: int, series: Series) -> Array:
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
    if not series.regular:
        return series.ticks
    return series.calendar.at(series.start + np.arange(count))


def _bridge(exog: Exog, series: Series) -> Exog:
    """Where the series is unobserved, a table may be too: its last row stands in.

    No such row is fitted or scored. It only lets a model step across the gap.
    """
    rows = exog._look_up(series)
    absent = np.isnan(rows).any(axis=1)
    gaps = absent & np.isnan(series.values)
    if absent.all() or not gaps.any():
        return exog
    last = np.maximum.accumulate(np.where(absent, absent.argmin(), np.arange(len(rows))))
    timed, untimed = np.split(exog.values, [len(exog.ticks)])
    stand_ins = Exog(np.vstack([rows[last[gaps]], untimed]), series.ticks[gaps], exog.names)
    return stand_ins.over(Exog(timed, exog.ticks, exog.names))
