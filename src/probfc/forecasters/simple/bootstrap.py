"""Futures made of runs of the past: a circular block bootstrap, with blocks as long as the horizon.

Drawing errors one at a time would make the spread grow as √h whatever the data do. A whole run
keeps their dependence, so the spread at step h is what the rule really missed by, h steps ahead:
levelling off where the series returns to its mean, and growing as h where it trends.

    path error = ±(a run of past errors, summed + noise for how few runs there are)

The samples are stratified, not random, so a forecast repeats and its first step does not depend on
the horizon. Randomness enters when `paths(n, rng)` picks among the members.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from probfc._checks import Array

# The noise that allows for a short history. With less of it, intervals cover too little on short
# trending series; with more, too much on stationary ones.
NOISE_VARIANCE = 3.0  # in squared spreads, when the history holds just one run
NOISE_DEGREES_OF_FREEDOM = 4  # Student's t, as for any spread that is estimated from few values


def recent(measure: Callable[[Array], Array], y: Array, window: int, lead: int = 0) -> Array:
    """The last `window` entries of `measure(y)` that are not NaN, reading no more than it must."""
    rows = window + lead
    while True:
        found = measure(y[-rows:])
        found = found[~np.isnan(found)]
        if len(found) >= window or rows >= len(y):
            return found[-window:]
        rows *= 2


def walk_errors(errors: Array, lag: int, source: Array, members: int, drift: bool) -> Array:
    """Errors (steps, members) of a walk in which step i repeats the value at `source[i]` < 0."""
    n, pairs = len(errors), members // 2
    ages = (_stratified_uniforms(pairs) ** 2 * n).astype(int)  # half lie in the latest quarter
    runs = _summed_runs(errors, lag, source, ages)

    # n errors hold only n / h separate runs of h errors, so the next may be unlike all of them.
    # Add noise of variance ∝ spread² h / n. A slope fitted to the errors doubles it, by adding
    # its own error of the same order.
    h = (np.arange(len(source)) - source) / lag * _autocorrelation_time(errors, lag)
    spread = np.abs(runs - runs.mean(axis=1, keepdims=True)).mean(axis=1)
    scale = np.maximum.accumulate(spread) * np.sqrt(NOISE_VARIANCE * (1 + drift) * h / n)
    runs += scale[:, None] * _stratified_student_t(pairs)

    # Antithetic pairs: each run also counts upside down, which centres the forecast on the rule.
    return np.concatenate([runs, -runs, np.zeros((len(source), members % 2))], axis=1)


def _summed_runs(errors: Array, lag: int, source: Array, ages: Array) -> Array:
    """What each step would have missed by, had the forecast been made `ages` errors ago.

    Step i misses by e[i] + e[i − lag] + ..., back to its source. With running totals within each
    point of the season, that sum is total[i] − total[source[i]].
    """
    n, steps = len(errors), np.arange(len(source))
    back = -int(source.min())
    seasons = (back + n + len(steps)) // lag + 1
    # The errors lie on a circle, newest first, entered far enough back to reach every source.
    circle = errors[::-1].take(np.arange(seasons * lag) - back, mode="wrap")
    totals = circle.reshape(seasons, lag).cumsum(axis=0).ravel()
    origins = back + ages
    return totals.take(steps[:, None] + origins) - totals.take(source[:, None] + origins)


def _autocorrelation_time(errors: Array, lag: int) -> float:
    """How many neighbouring errors count as one: 1 if they are independent, and at most `lag`."""
    if lag == 1 or not errors.any():
        return lag
    e = errors / np.abs(errors).max()
    rho = e[1:] @ e[:-1] / (e @ e)
    return min(max((1 + rho) / (1 - rho), 1), lag)  # the sum of rho^|k| over all k


def past_runs(values: Array, steps: int, members: int) -> Array:
    """Paths (steps, members) that rise and fall as runs of `values` did, with their quantiles."""
    n = len(values)
    starts = (_stratified_uniforms(members) * n).astype(int)
    runs = values.take(np.arange(steps)[:, None] + starts, mode="wrap")
    # Member k of m stands for the level k / (m + 1), as value i of n does for i / (n + 1).
    ranks = np.rint(np.arange(1, members + 1) * ((n + 1) / (members + 1)) - 1).astype(int)
    runs[np.arange(steps)[:, None], runs.argsort()] = np.sort(values).take(ranks, mode="clip")
    return runs


@lru_cache(maxsize=8)
def _stratified_uniforms(count: int) -> Array:
    """One point in each of `count` equal parts of [0, 1).

    Points at the middles would be evenly spaced, and could all fall on one phase of a season.
    """
    return (np.arange(count) + _quasi_random(count, (5**0.5 - 1) / 2)) / count


@lru_cache(maxsize=8)
def _stratified_student_t(count: int) -> Array:
    """Evenly spaced quantiles of Student's t, shuffled so as not to follow the age of a run."""
    shuffled = np.argsort(_quasi_random(count, 2**0.5))
    return stdtrit(NOISE_DEGREES_OF_FREEDOM, (shuffled + 0.5) / count)


def _quasi_random(count: int, irrational: float) -> Array:
    """A Weyl sequence, k × irrational mod 1: it fills [0, 1) evenly and never repeats."""
    return np.arange(count) * irrational % 1
