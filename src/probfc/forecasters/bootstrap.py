"""Futures made of runs of the past: a circular block bootstrap, with blocks as long as the horizon.

Drawing errors one at a time would make the spread grow as √h whatever the data do. A whole run
keeps their dependence, so the spread at step h is what the rule really missed by, h steps ahead:
levelling off where the series returns to its mean, and growing as h where it trends.

Nothing is random. Runs start at fixed, scattered places that do not depend on the horizon.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from probfc._checks import Array

DOUBT = 3.0  # a compromise: less covers too little on short trends, more too much on noise


def recent(measure: Callable[[Array], Array], y: Array, window: int, lead: int = 0) -> Array:
    """The last `window` entries of `measure(y)` that are not NaN, reading no more than it must."""
    rows = window + lead
    while True:
        found = measure(y[-rows:])
        found = found[found == found]
        if len(found) >= window or rows >= len(y):
            return found[-window:]
        rows *= 2


def walk_errors(errors: Array, lag: int, source: Array, members: int, drift: bool) -> Array:
    """Errors (steps, members) of a walk in which step i repeats the value at `source[i]` < 0.

    That forecast misses by the sum of the one-season `errors` from its source to its step.
    With `drift`, a slope was fitted to those errors, which makes them look too small.
    """
    n, steps = len(errors), np.arange(len(source))
    place, noise = _scatter(members // 2)
    # Go round the errors newest first, from far enough `back` to reach every source.
    back = -int(source.min())
    length = ((back + n + len(steps)) // lag + 1) * lag
    circle = np.concatenate([errors[::-1]] * (length // n + 2))[-back % n :][:length]
    # Running totals within each point of the season turn every such sum into one difference.
    totals = circle.reshape(-1, lag).cumsum(axis=0).ravel()
    origins = back + (place**2 * n).astype(int)  # squaring puts half in the latest quarter
    runs = totals[steps[:, None] + origins] - totals[source[:, None] + origins]

    # n errors hold only n / h separate runs of h steps, so the next may be unlike all of them.
    # Noise whose share of the variance grows as h / n allows for that.
    spread = np.abs(runs - runs.mean(axis=1, keepdims=True)).mean(axis=1)
    h = (steps - source) / lag * _memory(errors, lag)
    doubt = np.maximum.accumulate(spread) * np.sqrt(DOUBT * (1 + drift) * h / n)
    runs += doubt[:, None] * noise
    # Each run also counts upside down, which centres the forecast on the rule.
    return np.concatenate([runs, -runs, np.zeros((len(steps), members % 2))], axis=1)


def _memory(errors: Array, lag: int) -> float:
    """How many neighbouring errors count as one: 1 if they are independent, and at most `lag`."""
    if lag == 1 or not errors.any():
        return lag
    e = errors / np.abs(errors).max()
    rho = e[1:] @ e[:-1] / (e @ e)
    return min(max((1 + rho) / (1 - rho), 1), lag)  # the sum of rho^|k| over all k


def past_runs(values: Array, steps: int, members: int) -> Array:
    """Paths (steps, members) that rise and fall as runs of `values` did, with their quantiles."""
    n = len(values)
    starts = (_scatter(members)[0] * n).astype(int)
    runs = values.take(np.arange(steps)[:, None] + starts, mode="wrap")
    # Member k of m stands for the level k / (m + 1), as value i of n does for i / (n + 1).
    ranks = np.rint(np.arange(1, members + 1) * ((n + 1) / (members + 1)) - 1).astype(int)
    runs[np.arange(steps)[:, None], runs.argsort()] = np.sort(values).take(ranks, mode="clip")
    return runs


@lru_cache(maxsize=8)
def _scatter(count: int) -> tuple[Array, Array]:
    """`count` places in [0, 1) that fall in step with no season, and a heavy-tailed draw each."""
    k = np.arange(count)
    place = (k + k * (5**0.5 - 1) / 2 % 1) / count
    return place, stdtrit(4, (np.argsort(k * 2**0.5 % 1) + 0.5) / count)
