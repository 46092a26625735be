"""The exact F and Q of a Matérn kernel, which is white noise passed through d equal filters."""

import math
from functools import cache

import numpy as np

from probfc._checks import Array


@cache
def matern_constants(d: int) -> tuple[Array, Array, Array, float]:
    """For (d/du + 1)ᵈ f = white noise of density q: the drift A, the Nᵏ, the Cₘ, and q.

    N = A + I has Nᵈ = 0, so F = exp(A u) = Σₖ Nᵏ uᵏ e⁻ᵘ / k!. With g its last column,
    Q = q ∫ g gᵀ du = Σₘ Cₘ γ(m + 1, 2u), where γ is the regularised incomplete gamma function.
    """
    A = np.eye(d, k=1)
    A[-1] -= [math.comb(d, k) for k in range(d)]
    powers = np.array([np.linalg.matrix_power(A + np.eye(d), k) for k in range(d)])
    C = np.zeros((2 * d - 1, d, d))
    for i, j in np.ndindex(d, d):
        weight = math.comb(i + j, i) / 2 ** (i + j + 1)
        C[i + j] += weight * np.outer(powers[i, :, -1], powers[j, :, -1])
    q = 1 / C[:, 0, 0].sum()  # gives f variance 1
    return A, powers, q * C, q


def poisson_terms(x: Array, count: int) -> Array:
    """xᵏ e⁻ˣ / k! for k = 0, …, count − 1."""
    terms = np.empty((count, len(x)))
    terms[0] = np.exp(-x)
    for k in range(1, count):
        terms[k] = terms[k - 1] * x * (1 / k)
    return terms


def incomplete_gammas(x: Array, count: int) -> Array:
    """γ(m, x) for m = 1, …, count: the Poisson terms from m on. scipy's is ten times slower."""
    gammas = poisson_terms(x, count + 1)
    # One less the first terms cancels for a small x, and there the rest fall off quickly.
    series, small = np.ones_like(x), np.minimum(x, 0.25)
    for k in range(count + 10, count, -1):
        series = 1 + series * small * (1 / k)
    gammas[-1] = np.where(x < 0.25, gammas[-1] * series, 1 - gammas[:-1].sum(axis=0))
    for m in range(count - 1, 0, -1):
        gammas[m] += gammas[m + 1]
    return gammas[1:]
