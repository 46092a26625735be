"""Reading the calendar from the times themselves.

The commonest gap suggests a few calendars, and the first that holds every row wins. Going by the
commonest gap, not the smallest, keeps one misplaced row from turning days into a grid of minutes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from probfc._checks import Array, as_positive
from probfc._run import require_memory
from probfc.series import calendars
from probfc.series.calendars import BusinessDays, Calendar, Days, Even, Months, OnWall
from probfc.series.clock import DAY, TICK, Clock

Step = tuple[Any, str]  # a count of "tick", "business day" or "month"


class OffGrid(ValueError):
    """The times fit no calendar; the message names the row to blame."""


def find_grid(ticks: Array, clock: Clock, step: Any = None) -> tuple[Calendar, Array]:
    """The calendar that holds these rising times, and the step of each, counted from 0."""
    if step is None and len(ticks) == 1:
        raise OffGrid("one time alone shows no step; give step=")
    misses = []
    for calendar in _candidates(ticks, clock, None if step is None else _read_step(step, clock)):
        position = calendar.locate(ticks)
        off = (position % 1 != 0) | (np.diff(position, prepend=-np.inf) == 0)
        if not off.any():
            if step is None:
                _refuse_strays(position, ticks, calendar)
            require_memory(position[-1], f"a grid of step {calendar}", "give a longer step")
            return calendar, position.astype(np.int64)
        misses.append((off.sum(), off.argmax(), str(calendar)))
    _, row, spelled = min(misses, key=lambda miss: miss[0])
    raise OffGrid(f"the row at {clock.label(ticks[row])} is off the grid of step {spelled}")


def _refuse_strays(position: Array, ticks: Array, calendar: Calendar) -> None:
    """A grid that would be nine tenths empty, or stretched to reach one row, is no grid."""
    gaps = np.diff(position)
    widest = gaps.argmax()
    gap, others = gaps[widest], np.delete(gaps, widest)
    at_an_end = len(others) and widest in (0, len(others))
    lone = at_an_end and gap > 10 * others.max() and gap > min(others.sum(), 100)
    if gap > 40 and not calendar.clock.dated and _look_like_dates(ticks):
        raise OffGrid(f"times such as {ticks[0]} look like dates written as numbers; convert them")
    if lone or position[-1] > 10 * len(position):
        row = widest + (2 * widest >= len(gaps))  # the side of the gap with fewer rows
        raise OffGrid(
            f"the row at {calendar.clock.label(ticks[row])} is {gap:,.0f} steps of {calendar} "
            "from its neighbour (give step= if the gap is real)"
        )


def _look_like_dates(ticks: Array) -> bool:
    """202412 is followed by 202501, and the 88 numbers between are not missing months."""
    return ticks.dtype.kind == "i" and ticks[0] > 100_000 and (ticks % 100 <= 53).all().item()


def _candidates(ticks: Array, clock: Clock, step: Step | None) -> Iterator[Calendar]:
    count, unit = step or (_usual_gap(ticks), "tick")
    if clock.dated and (unit != "tick" or count % DAY == 0 or (not step and count > DAY / 2)):
        days, time_of_day = np.divmod(clock.to_wall(ticks), DAY)
        usual = clock, _commonest(time_of_day), 0, 1
        if unit == "month" or (not step and count > 27 * DAY):
            for day, roll in _days_of_month(days):
                yield _anchor(Months(*usual, day, roll), days, count if step else None)
        if unit == "business day" or (not step and _skips_weekends(days)):
            yield _anchor(BusinessDays(*usual), days, count if step else 1)
        if unit == "tick":
            yield _anchor(Days(*usual), days, count // DAY if step else None)
    if unit == "tick":
        exact = ticks.dtype.kind == "i" and count % 1 == 0
        phase = _commonest((ticks - ticks[0]) % count) if exact else 0
        yield Even(clock, ticks[0].item() + phase, count)


def _anchor(calendar: OnWall, days: Array, count: int | None) -> OnWall:
    """The calendar with the spacing and phase that most rows share, starting at the first."""
    numbers = calendar.number(days)
    count = count or max(_commonest(np.diff(numbers)), 1)
    phase = _commonest((numbers - numbers[0]) % count)
    return replace(calendar, first=int(numbers[0]) + phase, count=count)


def _days_of_month(days: Array) -> Iterator[tuple[int, str | None]]:
    months = calendars.month_of(days)
    inside = days + 1 < calendars.first_day(months + 1)
    if inside.any():
        yield _commonest((days + 1 - calendars.first_day(months))[inside]), None
    yield from [(31, None), (31, "backward"), (1, "forward")]


def _skips_weekends(days: Array) -> bool:
    week, weekday = np.divmod(days + 3, 7)
    return weekday.max() < 5 and week[-1] - week[0] >= 2 and _commonest(np.diff(days)) in (1, 3)


def _usual_gap(ticks: Array) -> Any:
    gaps = np.diff(ticks)
    if ticks.dtype.kind == "i":
        return _commonest(gaps)
    # Floats differ in their last digits, so average all the gaps that are about the middle one.
    middle = np.sort(gaps)[(len(gaps) - 1) // 2]
    return float(gaps[np.abs(gaps - middle) < 1e-4 * middle].mean())


def _commonest(values: Array) -> int:
    """The most frequent value; of several, the smallest."""
    if (values == values[0]).all():
        return int(values[0])
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _read_step(step: Any, clock: Clock) -> Step:
    if not clock.dated:
        return calendars.whole(as_positive(step, "step")), "tick"
    if isinstance(step, np.timedelta64) and np.datetime_data(step.dtype)[0] in "YM":
        step = f"{step.astype('timedelta64[M]').astype(int)} months"
    if isinstance(step, np.timedelta64):
        step = step.astype("timedelta64[us]").item()
    if isinstance(step, timedelta) and step >= TICK:
        return step // TICK, "tick"
    match = re.fullmatch(r"([1-9]\d*)? *([a-z ]+?)s?", str(step))
    count, unit = (int(match[1] or 1), match[2]) if match else (0, "")
    if unit in calendars.MONTHS:
        return count * calendars.MONTHS[unit], "month"
    if unit in calendars.UNITS:
        return count * calendars.UNITS[unit], "tick"
    if unit == "business day":
        return count, unit
    raise ValueError(
        f"step is {step!r}; give a timedelta, or text such as '15 minutes', 'hour', "
        "'business day', '2 weeks' or 'month'"
    )
