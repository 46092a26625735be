"""New rows merged into a history, for a forecaster's `update`."""

from contextlib import suppress
from dataclasses import replace
from datetime import timezone

import numpy as np

from probfc._checks import Array
from probfc.series.clock import HOUR, Clock
from probfc.series.core import Series, place
from probfc.series.grid import OffGrid, refuse_strays
from probfc.series.layout import Layout, lay_out
from probfc.series.opening import OpenTimes
from probfc.series.reading import Source

ROWS_TO_SHOW_A_STEP = 8  # fewer may seem to have another step, as a Friday and a Monday do


def merge(history: Series, new: Series) -> Series:
    """The history with the rows of `new`, whose value wins where both have one.

    A window (`Series.as_window`) replaces the history, and so do values without times.

    Parameters
    ----------
    history : Series
        The rows so far.
    new : Series
        The rows to add.

    Returns
    -------
    Series
        All the rows, on the history's calendar if they fit it.

    Examples
    --------
    >>> merge(Series([1, 2, 3], [2020, 2021, 2022]), Series([30, 50], [2022, 2024])).values
    array([ 1.,  2., 30., nan, 50.])
    """
    if new.calendar is not history.calendar:
        _require_same_step(history, new)
    if new._window or _holds_all_of(history, new):
        return new
    if not new.has_times and new.start == 0 and new.calendar is not history.calendar:
        if len(new) < len(history):
            raise ValueError(
                f"update was given {len(new)} value(s) without times, and the model has seen "
                f"{len(history)}; give the whole series so far, or new rows with their times"
            )
        return new
    (old_ticks, old_values), (ticks, values) = history._given_rows(), new._given_rows()
    ticks = history.calendar.adopt(ticks, new.calendar.clock, "the new data")
    ticks, first = np.unique(np.concatenate([ticks, old_ticks]), return_index=True)
    source = replace(history._source, moved=history.moved or new.moved, absent=None)
    if new.season_given:
        source = replace(source, seasons=new.seasons)
    layout = _continued(history, _clock_of_both(history, new), ticks, source)
    return place(np.concatenate([values, old_values])[first], layout, source)


def on_calendar_of(other: Series, new: Series) -> Series:
    """A series of too few rows to show a step, on the calendar of another if they follow it."""
    alike = other.regular and other.has_times and new.has_times and other.dated == new.dated
    if not alike or len(new) >= ROWS_TO_SHOW_A_STEP or new.calendar.clock != other.calendar.clock:
        return new
    ticks, values = new._given_rows()
    steps = other.calendar.locate(ticks)
    if (steps % 1).any() or (len(steps) > 1 and np.diff(steps).min() > 1):
        return new
    return place(values, Layout.of(other.calendar, steps.astype(np.int64)), new._source)


def _holds_all_of(history: Series, new: Series) -> bool:
    """Whether `new` is a longer slice of the same series, which leaves nothing to merge."""
    covers = new.start <= history.start and new.start + len(new) >= history.start + len(history)
    return covers and new.calendar is history.calendar and new._source is history._source


def _require_same_step(history: Series, new: Series) -> None:
    shown = all(each.regular and each._source.fill is None for each in (history, new))
    shown = shown and (~np.isnan(new.values)).sum() >= ROWS_TO_SHOW_A_STEP
    differs = shown and abs(new.calendar.step / history.calendar.step - 1) > 1e-4
    if differs or new.dated != history.dated:
        raise ValueError(
            f"the model was fitted on {history}, so it cannot go on with {new}; fit anew"
        )


def _clock_of_both(history: Series, new: Series) -> Clock:
    """The history's clock. If it knows only offsets from UTC, new rows may show it to change."""
    old, other = history.calendar.clock, new.calendar.clock
    if old == other or not (isinstance(old.zone, timezone) and isinstance(other.zone, timezone)):
        return old
    before, after = history.ticks, new.ticks[new.ticks > history.ticks[-1]]
    offsets = np.r_[old.to_wall(before) - before, other.to_wall(after) - after]
    is_same_place = np.ptp(offsets) <= HOUR
    return Clock.of_offsets(np.r_[before, after], offsets) if is_same_place else old


def _continued(history: Series, clock: Clock, ticks: Array, source: Source) -> Layout:
    """The rows on the history's calendar if they fit it, and else on one read afresh."""
    calendar, sparse = history.calendar, source.fill is not None
    if history.regular:
        if clock != calendar.clock:
            calendar = replace(calendar, clock=clock)
        if isinstance(calendar, OpenTimes) and (calendar.locate(ticks) % 1).any():
            calendar = calendar.reopened(ticks)
        steps = calendar.locate(ticks)
        if not (steps % 1).any():
            with suppress(OffGrid):
                if not source.step_given:
                    refuse_strays(steps, ticks, calendar, sparse)
                return Layout.of(calendar, steps.astype(np.int64))
    return lay_out(ticks, clock, sparse=sparse)
