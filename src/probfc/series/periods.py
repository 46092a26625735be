"""The days, weeks, months, quarters or years that the steps of a series fall in."""

import numpy as np

from probfc._checks import Array
from probfc.series.core import Series

# The numpy unit of each period, how many of them it holds, and where one starts, from 1970-01-01.
PERIODS = {
    "day": ("D", 1, 0),
    "week": ("D", 7, 4),  # on a Monday
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("M", 12, 0),
}


def whole_periods(series: Series, period: str) -> tuple[Array, Series]:
    """The rows at which the periods that `series` holds in full begin and end, and their dates.

    A step belongs to the period of its time, on the local clock.

    >>> days = np.arange("2024-01-20", "2024-04-01", dtype="datetime64[D]")
    >>> whole_periods(Series(np.ones(len(days)), days), "month")[0]
    array([12, 41, 72])
    """
    if not isinstance(period, str) or period not in PERIODS:
        raise ValueError(f"by must be one of {list(PERIODS)}, got {period!r}")
    if not series.dated:
        raise ValueError(f"by={period!r} needs steps with dates, got {series}")
    series = series.on_grid(f"by={period!r}")
    # The step before and the step after show whether the first and the last period are whole.
    around = series._like(np.full(len(series) + 2, np.nan), series.start - 1)
    unit, size, start = PERIODS[period]
    number = (around.local_time.astype(f"datetime64[{unit}]").view(np.int64) - start) // size
    if np.diff(number).min() > 1:
        raise ValueError(f"by={period!r} is shorter than the step, which is {series.step}")
    edges = np.flatnonzero(np.diff(number))
    if len(edges) < 2:
        raise ValueError(f"no whole {period} lies within {series}; forecast further ahead")
    dates = (number[edges[:-1] + 1] * size + start).view(f"datetime64[{unit}]")
    return edges, Series.blank(dates.astype("datetime64[D]"))
