"""Futures made of runs of the past: a circular block bootstrap, with blocks as long as the horizon.

Drawing errors one at a time would make the spread grow as √h whatever the data do. A whole run
keeps their dependence, so the spread at step h is what the rule really missed by, h steps ahead:
levelling off where the series returns to its mean, and growing as h where it trends.

    path error = ±(a run of past errors, summed + noise for how few runs there are)

Three standard refinements make 199 paths enough. The runs are a stratified sample, each is used
with both signs (antithetic pairs), and the noise makes it a smoothed bootstrap. The seed is fixed,
so a forecast repeats. Randomness enters when `paths(n, rng)` picks among the members.
"""

from collections.abc import Callable

import numpy as np

from probfc._checks import Array
from probfc.forecasters.simple.sampling import small_sample_noise, stratified_uniforms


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
    u = stratified_uniforms(members // 2)
    ages = (u**2 * len(errors)).astype(int)  # recent errors say more: half are the latest quarter's
    runs = _summed_runs(errors, lag, source, ages)
    runs += small_sample_noise(runs, errors, lag, source, drift)
    # Each run also counts upside down, which centres the forecast on the rule.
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


def past_runs(values: Array, steps: int, members: int) -> Array:
    """Paths (steps, members) that rise and fall as runs of `values` did, with their quantiles."""
    n = len(values)
    starts = (stratified_uniforms(members) * n).astype(int)
    runs = values.take(np.arange(steps)[:, None] + starts, mode="wrap")
    # Member k of m stands for the level k / (m + 1), as value i of n does for i / (n + 1).
    ranks = np.rint(np.arange(1, members + 1) * ((n + 1) / (members + 1)) - 1).astype(int)
    runs[np.arange(steps)[:, None], runs.argsort()] = np.sort(values).take(ranks, mode="clip")
    return runs
