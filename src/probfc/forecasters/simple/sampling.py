"""What `bootstrap.py` adds to the plain method: even samples, and noise for a short history.

n errors hold only n / h separate runs of h errors, so the next run may be unlike all of them. The
smoothed bootstrap adds noise to each run, here of a variance in proportion to spread² × h / n. It
vanishes on a long history. It is Student's t, as for any spread that is estimated from few values.
"""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from probfc._checks import Array

# With less noise, intervals cover too little on short trending series; with more, too much on
# stationary ones.
VARIANCE = 3.0  # in squared spreads, when the history holds just one run
DEGREES_OF_FREEDOM = 4


def small_sample_noise(runs: Array, errors: Array, lag: int, source: Array, drift: bool) -> Array:
    """Noise for the summed `runs` (steps, members) of a walk's `errors`."""
    equal = np.full(runs.shape[1], 1 / runs.shape[1])  # a product with it is a quick mean
    spread = np.vecdot(np.abs(runs - np.vecdot(runs, equal)[:, None]), equal)
    h = (np.arange(len(source)) - source) / lag * _autocorrelation_time(errors, lag)
    variance = VARIANCE * h / len(errors) * (1 + drift)  # a fitted slope errs by as much again
    scale = np.maximum.accumulate(spread) * np.sqrt(variance)
    return scale[:, None] * _shuffled_student_t(runs.shape[1])


def _autocorrelation_time(errors: Array, lag: int) -> float:
    """How many neighbouring errors count as one: 1 if they are independent, and at most `lag`."""
    if lag == 1 or not errors.any():
        return lag
    e = errors / np.abs(errors).max()
    rho = e[1:] @ e[:-1] / (e @ e)
    return min(max((1 + rho) / (1 - rho), 1), lag)  # the sum of rho^|k| over all k


@lru_cache(maxsize=8)
def stratified_uniforms(count: int) -> Array:
    """A random point in each of `count` equal parts of [0, 1).

    Points at the middles would be evenly spaced, and could all fall on one phase of a season.
    """
    return (np.arange(count) + np.random.default_rng(0).random(count)) / count


@lru_cache(maxsize=8)
def _shuffled_student_t(count: int) -> Array:
    """Evenly spaced quantiles of Student's t, in an order that does not follow a run's age."""
    return stdtrit(DEGREES_OF_FREEDOM, (np.random.default_rng(0).permutation(count) + 0.5) / count)
