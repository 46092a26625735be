"""A calendar numbers its times: `at(k)` is the tick of step k, and `locate` is its inverse.

Days, weeks and months follow the wall clock, so local midnight stays midnight when the clocks
change. Shorter steps count real time, so the repeated hour of autumn is two steps.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from probfc._checks import Array
from probfc.series.clock import DAY, Clock

YEAR = 365.25 * DAY
MONTHS = {"year": 12, "quarter": 3, "month": 1}
UNITS = {unit: count * YEAR / 12 for unit, count in MONTHS.items()} | {
    "week": 7 * DAY,
    "day": DAY,
    "hour": DAY // 24,
    "minute": 60_000_000,
    "second": 1_000_000,
    "millisecond": 1000,
    "microsecond": 1,
}


@dataclass(frozen=True, eq=False)
class Calendar:
    """Times on a clock, numbered by whole steps."""

    clock: Clock

    def at(self, k: Array) -> Array:
        """The ticks of steps `k`."""
        raise NotImplementedError

    def near(self, ticks: Array) -> Array:
        """For each tick its own step, or else the one just before or after it."""
        raise NotImplementedError

    def locate(self, ticks: Array) -> Array:
        """Positions in steps: whole numbers on the grid, and fractions in between."""
        k = self.near(ticks)
        start = self.at(k)
        if (start == ticks).all():
            return k.astype(float)
        k = k - (start > ticks)
        start = self.at(k)
        return k + (ticks - start) / (self.at(k + 1) - start)

    def measure(self, ticks: Array, unit: str) -> Array:
        """The time from the first tick to each, in `unit`."""
        return (ticks - ticks[0]) / UNITS[unit]

    @cached_property
    def seasons(self) -> tuple[float, ...]:
        """The day, week and year in steps, as far as they span two steps or more."""
        return tuple(whole(period) for period in self._cycles() if period >= 2)

    def _cycles(self) -> tuple[float, ...]:
        return ()


@dataclass(frozen=True, eq=False)
class Irregular(Calendar):
    """Times that follow no rule, so they are listed."""

    ticks: Array

    def at(self, k: Array) -> Array:
        return self.ticks[k]

    def __str__(self) -> str:
        return "irregular"


@dataclass(frozen=True, eq=False)
class Even(Calendar):
    """Evenly spaced numbers or instants."""

    first: Any
    step: Any

    def at(self, k: Array) -> Array:
        return self.first + k * self.step

    def near(self, ticks: Array) -> Array:
        return np.rint((ticks - self.first) / self.step).astype(np.int64)

    def locate(self, ticks: Array) -> Array:
        position = (ticks - self.first) / self.step
        if self.clock.dated:
            return position
        k = np.rint(position)
        return np.where(np.abs(position - k) < 1e-4, k, position)  # 0.1 + 0.2 is step 3 of 0.1

    def _cycles(self) -> tuple[float, ...]:
        return (DAY / self.step, 7 * DAY / self.step, YEAR / self.step) if self.clock.dated else ()

    def __str__(self) -> str:
        return _spell(self.step, UNITS, skip=MONTHS) if self.clock.dated else f"{self.step:g}"


@dataclass(frozen=True, eq=False)
class OnWall(Calendar):
    """One local time of day, on every `count`-th of some numbered dates, from number `first`."""

    time_of_day: int
    first: int
    count: int

    def date(self, number: Array) -> Array:
        """The dates with these numbers, in days since 1970."""
        return number

    def number(self, days: Array) -> Array:
        """The inverse of `date`."""
        return days

    def at(self, k: Array) -> Array:
        return self.clock.from_wall(self.date(self.first + k * self.count) * DAY + self.time_of_day)

    def near(self, ticks: Array) -> Array:
        return (self.number(self.clock.to_wall(ticks) // DAY) - self.first) // self.count

    def measure(self, ticks: Array, unit: str) -> Array:
        return super().measure(self.clock.to_wall(ticks), unit)


class Days(OnWall):
    """Days or weeks."""

    def _cycles(self) -> tuple[float, ...]:
        return 7 / self.count, 365.25 / self.count

    def __str__(self) -> str:
        return _spell(self.count, {"week": 7, "day": 1})


class BusinessDays(OnWall):
    """Monday to Friday, numbered from Monday 29 December 1969."""

    def date(self, number: Array) -> Array:
        return number // 5 * 7 + number % 5 - 3

    def number(self, days: Array) -> Array:
        return (days + 3) // 7 * 5 + np.minimum((days + 3) % 7, 4)

    def _cycles(self) -> tuple[float, ...]:
        return 5 / self.count, 365.25 * 5 / 7 / self.count

    def __str__(self) -> str:
        return _spell(self.count, {"business day": 1})


@dataclass(frozen=True, eq=False)
class Months(OnWall):
    """One day of the month, or the last in a month too short for it."""

    day: int = 1
    roll: Any = None  # "forward" or "backward" moves a date that falls on a weekend

    def date(self, number: Array) -> Array:
        days = np.minimum(first_day(number) + self.day, first_day(number + 1)) - 1
        if self.roll:
            return np.busday_offset(days.view("datetime64[D]"), 0, self.roll).view(np.int64)
        return days

    def number(self, days: Array) -> Array:
        return month_of(days)

    def measure(self, ticks: Array, unit: str) -> Array:
        if unit not in MONTHS:
            return super().measure(ticks, unit)
        position = self.locate(ticks)  # every month counts as a twelfth of a year
        return (position - position[0]) * self.count / MONTHS[unit]

    def _cycles(self) -> tuple[float, ...]:
        return (12 / self.count,)

    def __str__(self) -> str:
        return _spell(self.count, MONTHS)


def month_of(days: Array) -> Array:
    """Months since 1970, from days since 1970."""
    return days.view("datetime64[D]").astype("datetime64[M]").view(np.int64)


def first_day(months: Array) -> Array:
    """Days since 1970, from months since 1970."""
    return months.view("datetime64[M]").astype("datetime64[D]").view(np.int64)


def whole(number: float) -> float:
    """12 for 12.0, so that a whole period can index an array."""
    return int(number) if number % 1 == 0 else float(number)


def _spell(length: int, units: dict[str, Any], skip: Any = ()) -> str:
    unit = next(name for name, size in units.items() if name not in skip and length % size == 0)
    count = length // units[unit]
    return f"{count} {unit}{'s' * (count > 1)}"
