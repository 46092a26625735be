"""Causal filters along the last axis of an array, which skip blanks (NaN).

Exponential smoothing moves its estimate a share of the way to each new value:

    sₜ = sₜ₋₁ + gₜ (xₜ − sₜ₋₁),    gₜ = max(rate, 1 / values seen so far),  or 0 at a blank

So it starts as a running mean, and needs no initial value. Written as sₜ − (1 − gₜ) sₜ₋₁ = gₜ xₜ it
is a bidiagonal system, and one forward substitution smooths any number of series at any rates.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import dtbsv

from probfc._checks import Array


def smooth(x: Array, rates: Sequence[float], period: int = 1) -> Array:
    """`x` smoothed at each rate, on a new first axis; with a `period`, within each phase of it.

    >>> smooth(np.array([np.nan, 2, 4, np.nan, 7]), [0.5])
    array([[nan,  2.,  3.,  3.,  5.]])
    """
    if period > 1:
        return _in_time_order(smooth(_by_phase(x, period), rates))[..., : x.shape[-1]]
    seen = ~np.isnan(x)
    count = seen.cumsum(axis=-1, dtype=np.int32)
    gain = np.maximum(np.reshape(rates, (-1,) + (1,) * x.ndim), 1 / np.maximum(count, 1)) * seen
    gain[..., 0] = 1  # each row forgets the one that lies before it in memory
    band = np.empty((gain.size, 2))  # the system's two diagonals; BLAS knows that the second is 1
    np.subtract(gain.ravel(), 1, out=band[:, 0])
    gain *= np.where(seen, x, 0)
    s = dtbsv(1, band.T, gain.ravel(), trans=True, diag=True, overwrite_x=True).reshape(gain.shape)
    np.copyto(s, np.nan, where=count == 0)
    return s


def lag(x: Array, steps: int) -> Array:
    """What `x` was that many steps earlier, and blank before its start."""
    lagged = np.full_like(x, np.nan)
    lagged[..., steps:] = x[..., : max(x.shape[-1] - steps, 0)]
    return lagged


def moving_average(x: Array, width: int) -> Array:
    """The mean of the values among the last `width` steps."""
    seen = ~np.isnan(x)
    sums = np.stack([np.where(seen, x, 0), seen]).cumsum(axis=-1)
    sums[..., width:] -= sums[..., :-width].copy()
    return sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


def moving_median(x: Array, period: int = 1) -> Array:
    """The middle one of `x` now, a period ago and two periods ago. One outlier cannot move it."""
    a, b = lag(x, period), lag(x, 2 * period)
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), x))


def median(x: Array) -> Array:
    """The median of the values on the last axis, at a fraction of the cost of `np.nanmedian`."""
    ordered, count = np.sort(x), np.sum(~np.isnan(x), axis=-1, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1)


def _by_phase(x: Array, period: int) -> Array:
    """From (..., time) to (..., phase, cycle)."""
    rest = np.full((*x.shape[:-1], -x.shape[-1] % period), np.nan)
    return np.concatenate([x, rest], axis=-1).reshape(*x.shape[:-1], -1, period).mT.copy()


def _in_time_order(x: Array) -> Array:
    return x.mT.reshape(*x.shape[:-2], -1)
