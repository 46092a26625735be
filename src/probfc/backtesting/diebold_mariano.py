"""Is one forecaster really better than another? The test of Diebold and Mariano (1995).

Score both on the same cases, and ask whether the mean difference d is zero:

    t = mean(d) / standard error of mean(d).

Forecasts that overlap share their errors, so the usual standard error is far too small. Here it
comes from the slowest few cosine waves in d, which that dependence does not reach across (Lazarus,
Lewis, Stock and Watson, 2018). Each wave is one estimate of the long-run variance, and t follows
Student's distribution with as many degrees of freedom as there are waves.
"""

import math

import numpy as np
from scipy.special import stdtr

from probfc._checks import Array


def diebold_mariano(d: Array, time: Array, blocks: float) -> float:
    """The two-sided p-value for a mean of 0, or NaN if there is nothing to test.

    `blocks` is how many of the forecasts are free of overlap with each other.
    """
    times, which = np.unique(time, return_inverse=True)
    T = len(times)
    if T < 2 or not d.any():
        return math.nan
    # Cases with the same time, at any horizon or in any series, move together: add them up.
    deviation = np.bincount(which, d - d.mean())
    waves = max(1, int(min(0.4 * T ** (2 / 3), blocks / 2)))
    angle = np.pi * (np.arange(T) + 0.5) / T
    variance = 2 * np.mean([(np.cos(j * angle) @ deviation) ** 2 for j in range(1, waves + 1)])
    return 2 * float(stdtr(waves, -abs(d.sum()) / math.sqrt(variance))) if variance else 0.0
