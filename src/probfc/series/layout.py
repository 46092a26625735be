"""Rows as users hold them, in any order and with some absent, put in their places on a calendar."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probfc._checks import Array
from probfc.series.calendars import Calendar, Irregular
from probfc.series.clock import Clock
from probfc.series.grid import OffGrid, find_grid


@dataclass(frozen=True)
class Layout:
    """Where each row, in the order given, belongs on a calendar."""

    calendar: Calendar
    positions: Array | None = None  # None if every row is in its place already

    @classmethod
    def of(cls, calendar: Calendar, positions: Array) -> "Layout":
        return cls(calendar, None if (positions == np.arange(len(positions))).all() else positions)

    def place(self, values: Array) -> Array:
        """A new array of `values` in calendar order, with NaN for the absent rows."""
        if self.positions is None:
            return values.copy()
        placed = np.full(self.positions.max() + 1, np.nan)
        placed[self.positions] = values
        return placed


def lay_out(ticks: Array, clock: Clock, step: Any = None) -> Layout:
    """The layout of rows with these times, in any order."""
    order = sort_order(ticks, clock, "time")
    try:
        calendar, k = find_grid(ticks[order], clock, step)
    except OffGrid:
        if step is not None:
            raise
        calendar, k = Irregular(clock, ticks[order]), np.arange(len(ticks))
    positions = np.empty_like(k)
    positions[order] = k
    return Layout.of(calendar, positions)


def sort_order(ticks: Array, clock: Clock, name: str) -> Array:
    """The order that sorts the times, which must all differ."""
    order = np.argsort(ticks, kind="stable")
    if (repeated := np.diff(ticks[order]) == 0).any():
        first, second = order[repeated.argmax() :][:2]
        raise ValueError(
            f"{name} has {clock.label(ticks[first])} twice, at positions {first} and {second}; "
            "keep one row for each time, or split several series with pf.panel"
        )
    return order
