"""A series as a regression table: each value beside the ones that came before it.

    row t:   y[t - lag] for each lag, then exog[t]   ->   y[t]

To predict `step` steps ahead, every lag moves a further step - 1 back.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from probfc._checks import Array, as_count, scale_of
from probfc._run import require_memory
from probfc.series import Exog, Series

Lags = tuple[int, ...]


def as_lags(lags: Any) -> Lags:
    """Lags in the order given. A single number p stands for 1, 2, ..., p."""
    if np.ndim(lags) == 0:
        count = as_count(lags, "lags")
        require_memory(count**2, f"a table of {count:,} lags", "list the few lags that matter")
        return tuple(range(1, count + 1))
    listed = tuple(as_count(lag, "each of lags") for lag in lags)
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"lags must list one or more different lags, got {list(listed)}")
    return listed


def lag_features(values: Array, lags: Lags, step: int = 1) -> Array:
    """The lagged values for each row, with NaN where they would come before the start.

    >>> lag_features(np.array([1.0, 2.0, 3.0]), (1, 2))[1:]
    array([[ 1., nan],
           [ 2.,  1.]])
    """
    require_memory(3 * len(values) * len(lags), "the table of lags", "use fewer lags")
    features = np.full((len(values), len(lags)), np.nan)
    for column, lag in enumerate(lags):
        back = lag + step - 1
        features[back:, column] = values[:-back]
    return features


def training_rows(
    history: Series, exog: Exog | None, lags: Lags, step: int = 1
) -> tuple[Array, Array]:
    """The rows (x, y) in which the target and all its lags were observed."""
    x, y = lag_features(history.values, lags, step), history.values
    complete = ~(np.isnan(x).any(axis=1) | np.isnan(y))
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
    members: int = 1,
) -> Array:
    """Paths (steps, members), made by feeding each step's `draw(x)` back in as a lag.

    Values missing from the end of the history are drawn too, so the spread grows from the last
    observation.
    """
    past, reach = known_past(history, lags), max(lags)
    start = max(len(past) - reach, reach)
    known = np.concatenate([past[start - reach : start], history.values[start:], future.values])
    require_memory(3 * len(known) * members, "the simulation", "lower members or the horizon")
    paths = known[:, None].repeat(members, axis=1)
    extra = np.empty((len(known) - reach, 0))
    if exog is not None:
        extra = np.vstack([exog.at(history[start:]), exog.at(future)])
    limit = 1e30 * scale_of(past)  # long before the next prediction would overflow
    for t in np.flatnonzero(np.isnan(known)):
        lagged = paths[t - np.array(lags)].T
        paths[t] = draw(np.hstack([lagged, extra[[t - reach] * members]]))
        if np.abs(paths[t]).max() > limit:
            raise ValueError(
                f"the paths diverge by step {t - len(known) + len(future) + 1}, because the model "
                "amplifies its own output; shorten the horizon, or fit one model for each step"
            )
    return paths[-len(future) :]
