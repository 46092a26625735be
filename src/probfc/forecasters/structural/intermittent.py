"""Demand that is often zero, at no set times.

No bell curve describes it, but a GP still forecasts its mean and variance well. The forecast is
then max(0, N(μ, σ²)) with those two moments. That normal lies lower than the mean and is wider, so
its clipped part becomes the chance of a zero, and what is left the size of a sale.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from probfc._checks import Array


def is_intermittent(values: Array, seasons: Sequence[float]) -> bool:
    """Whether zeros are common, and neither come in long runs nor keep to a season.

    >>> is_intermittent(np.array([0, 0, 3, 0, 1, 0, 0, 0, 2]), seasons=[])
    True
    >>> is_intermittent(np.tile([0, 9, 8], 5), seasons=[3])  # closed every third day
    False
    """
    zero, sale = values == 0, values > 0
    lags = [1, *(round(period) for period in seasons)]
    surprises = min(np.sum(zero[lag:] & sale[:-lag] | sale[lag:] & zero[:-lag]) for lag in lags)
    # Zeros at random would make at least twice this many.
    return bool(9 * zero.sum() >= sale.sum() and surprises > min(zero.sum(), sale.sum()) / 2)


def demand_normal(mean: Array, std: Array, usual: float) -> tuple[Array, Array]:
    """The μ and σ for a GP's forecast of demand whose recent average is `usual`."""
    # A sale is never quite ruled out, and as with Poisson counts the variance follows the mean.
    mean = np.maximum(mean, std / 50)
    return before_clipping(mean, std * np.sqrt(mean / np.maximum(usual, mean / 4)))


def before_clipping(mean: Array, std: Array) -> tuple[Array, Array]:
    """The μ and σ for which max(0, N(μ, σ²)) has this mean and deviation.

    >>> np.round(before_clipping(np.array([1.0, 50]), np.array([2.0, 2])), 1)
    array([[-2.1, 50. ],
           [ 4.6,  2. ]])
    """
    # The moments of max(0, N(a, 1)). Their ratio rises with a, so a table inverts it.
    a = np.linspace(-4, 6, 501)
    density = np.exp(-(a**2) / 2) / np.sqrt(2 * np.pi)
    first, second = a * ndtr(a) + density, (1 + a**2) * ndtr(a) + a * density
    deviation = np.sqrt(second - first**2)
    sigma = std / np.interp(mean / std, first / deviation, deviation)
    return mean - sigma * np.interp(mean / std, first / deviation, first - a), sigma
