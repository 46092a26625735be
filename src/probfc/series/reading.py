"""One series' values and times, taken from whatever the user holds them in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probfc._checks import Array, as_number, as_positive, as_vector, refuse_where
from probfc.series.calendars import Even, whole
from probfc.series.clock import Clock, read_times
from probfc.series.layout import Layout, lay_out
from probfc.series.tables import empty_rows, only_column, split_time, stated_step, take


@dataclass(frozen=True)
class Source:
    """How a series was given. This decides how regressors and new rows line up with it."""

    seasons: tuple[float, ...] | None = None  # None leaves them to the calendar
    fill: float | None = None
    step_given: bool = False
    timed: bool = True  # False if its times are mere positions
    indexed: bool = False  # by the integers of a pandas index
    labels: Array | None = None  # of a sorted or thinned index, which says nothing about time
    moved: bool = False  # rows were sorted, or had absent ones put between them
    absent: Array | None = None  # the calendar's steps that are NaN for want of a row

    @classmethod
    def of(cls, step: Any, season: Any, fill: Any) -> "Source":
        """The user's options, checked."""
        fill = None if fill is None else as_number(fill, "fill")
        return cls(read_seasons(season), fill, step is not None)


def read_rows(values: Any, time: Any, step: Any, source: Source) -> tuple[Array, Layout, Source]:
    """The checked values, where each belongs, and what they show of how they were given."""
    labels = None
    if time is None:
        values, time, labels = split_time(values, "values")
    values = as_vector(only_column(values), "values", missing=True)
    # Other integer labels are left over from sorting or filtering, and say nothing about time.
    if time is None and labels is not None and _rise_evenly(labels):
        source = replace(source, indexed=True, timed=bool(labels[-1] != len(labels) - 1))
        ticks, clock = labels, Clock()
    elif time is None:
        gap = 1 if step is None else whole(as_positive(step, "step"))
        layout = Layout(Even(Clock(), gap, 0), len(values))
        return values, layout, replace(source, timed=False, labels=labels)
    else:
        step = stated_step(time) if step is None else step
        keep = ~empty_rows(time, np.isnan(values))
        ticks, clock = read_times(take(time, keep))
        values, source = values[keep], replace(source, indexed=labels is not None)
    if len(ticks) != len(values):
        raise ValueError(f"time has {len(ticks)} rows but values has {len(values)}")
    return values, lay_out(ticks, clock, step, sparse=source.fill is not None), source


def _rise_evenly(labels: Array) -> bool:
    gaps = np.diff(labels)
    return bool((gaps > 0).all() and (gaps == gaps[:1]).all())


def read_seasons(season: Any) -> tuple[float, ...] | None:
    if season is None or np.size(season) == 0:
        return None if season is None else ()
    periods = as_vector(season, "season")
    refuse_where(periods < 1, periods, "season", "a period is at least 1 step")
    return tuple(whole(period) for period in np.unique(periods) if period > 1)
