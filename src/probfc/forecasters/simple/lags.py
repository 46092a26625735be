"""A series as a regression table: each value beside the ones that came before it.

    row t:   y[t - lag] for each lag, then exog[t]   ->   y[t]

To predict `step` steps ahead, every lag moves a further step - 1 back. Lags of half a day or
more follow the local clock, so across a clock change lag 24 is still the same hour yesterday.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from probfc._checks import Array, as_count, scale_of
from probfc._run import require_memory
from probfc.series import Exog, Series

Lags = tuple[int, ...]

DIVERGED = 1e30  # times the series' scale: absurd, yet long before a prediction would overflow


def as_lags(lags: Any, name: str) -> Lags:
    """Lags in the order given. A single number p stands for 1, 2, ..., p."""
    if np.ndim(lags) == 0:
        count = as_count(lags, name)
        require_memory(count**2, f"a table of {count:,} lags", "list the few lags that matter")
        return tuple(range(1, count + 1))
    listed = tuple(as_count(lag, f"each of {name}") for lag in lags)
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"{name} must list one or more different lags, got {list(listed)}")
    return listed


def lagged_rows(series: Series, rows: Array, lags: Lags, step: int | Array = 1) -> Array:
    """Where each lag of each of `rows` lies, when they are predicted `step` steps ahead.

    >>> lagged_rows(Series([5, 6, 7]), np.array([2, 3]), (1, 2))
    array([[1, 0],
           [2, 1]])
    """
    require_memory(4 * len(rows) * len(lags), "the table of lags", "use fewer lags")
    earlier = series.rows_before(np.array(lags) + step - 1, rows[:, None])
    return np.minimum(earlier, rows[:, None] - step)  # no clock change may reach past the origin


def lag_table(history: Series, lags: Lags, step: int = 1) -> tuple[Array, Array]:
    """The lagged values for each row, and whether those and the row's own were all observed."""
    rows = lagged_rows(history, np.arange(len(history)), lags, step)
    x = history.values.take(rows, mode="clip")
    return x, ~((rows < 0).any(axis=1) | np.isnan(x).any(axis=1) | np.isnan(history.values))


def training_rows(
    history: Series, exog: Exog | None, lags: Lags, step: int = 1
) -> tuple[Array, Array]:
    """The rows (x, y) in which the target and all its lags were observed."""
    (x, complete), y = lag_table(history, lags, step), history.values
    if complete.sum() < 2:
        raise ValueError(
            f"series has {len(y)} values, {np.isnan(y).sum()} of them missing; lags up to "
            f"{max(lags)} at step {step} need at least {max(lags) + step + 1} observed in a row"
        )
    if exog is not None:
        x = np.hstack([x, exog.at(history)])
    return x[complete], y[complete]


def known_past(history: Series, lags: Lags) -> Array:
    """The values up to the last observed one, with gaps bridged by straight lines."""
    seen = np.flatnonzero(~np.isnan(history.values))
    span = seen[-1] + 1 - seen[0] if len(seen) else 0
    if span < max(lags):
        raise ValueError(f"series spans {span} observed steps; the lags need at least {max(lags)}")
    return np.interp(np.arange(seen[-1] + 1), seen, history.values[seen])


def recurse(
    draw: Callable[[Array], Array],
    history: Series,
    future: Series,
    exog: Exog | None,
    lags: Lags,
    members: int,
) -> Array:
    """Paths (steps, members), made by feeding each step's `draw(x)` back in as a lag.

    Values missing from the end of the history are drawn too, so the spread grows from the last
    observation.
    """
    past, reach = known_past(history, lags), max(lags)
    start = max(len(past) - reach, reach)
    sources = lagged_rows(history, np.arange(start, len(history) + len(future)), lags).clip(0)
    first = sources.min()  # the paths need no earlier row
    known = np.concatenate([past[first:start], history.values[start:], future.values])
    require_memory(3 * len(known) * members, "the simulation", "lower members or the horizon")
    paths = known[:, None].repeat(members, axis=1)
    to_draw = paths[start - first :]  # a view, with a row for each of `sources`
    extra = np.empty((len(sources), 0))
    if exog is not None:
        extra = np.vstack([exog.at(history[start:]), exog.at(future)])
    limit = DIVERGED * scale_of(past)
    for t in np.flatnonzero(np.isnan(to_draw[:, 0])):
        lagged = paths[sources[t] - first].T
        to_draw[t] = draw(np.hstack([lagged, np.tile(extra[t], (members, 1))]))
        if not np.abs(to_draw[t]).max() <= limit:
            raise ValueError(
                f"the paths diverge by step {t - len(to_draw) + len(future) + 1}, because the "
                "model amplifies its own output; shorten the horizon, or fit one model per step"
            )
    return paths[-len(future) :]
