"""Outliers and level shifts: jumps that are far too large for the model to have made.

A shock of size δ adds δ s to the series, where s is one spike or one step. That adds δ w to the
one-step errors e, with w = L⁻¹ s, so least squares gives its size and its significance:

    δ = wᵀe / wᵀw,    t = wᵀe / (σ |w|).
"""

from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc._linalg import solve_lower
from probfc.gp.batch.factors import solve_columns

THRESHOLD = 5.0  # the |t| from which a jump is a shock
SUSPECTS = 12  # how many of the largest errors are examined


class Shock(NamedTuple):
    """A jump at one row, which either lasts or does not."""

    row: int
    lasts: bool
    size: float


def remove_shocks(L: Array, z: Array) -> tuple[Array, list[Shock]]:
    """`z` without its shocks, and those shocks. L is the Cholesky factor of its covariance."""
    n, e = len(z), solve_lower(L, z)
    largest = np.argsort(-np.abs(e))[:SUSPECTS]
    suspects = largest[e[largest] ** 2 > (THRESHOLD / 2) ** 2 * np.mean(e**2)]
    if not len(suspects):
        return z, []
    # The first two values have no forecast to miss, so a spike there shows only in later errors.
    spikes, steps = np.union1d(suspects, [0, 1]), suspects[(suspects > 1) & (suspects < n - 1)]
    rows, index = np.concatenate([spikes, steps]), np.arange(n)[:, None]
    S = np.hstack([index == spikes, index >= steps]).astype(float)
    # At the last row a spike may be the start of a step, so it must be twice as large to go.
    thresholds = THRESHOLD * np.where(rows == n - 1, 2, 1)
    sizes = _significant_sizes(solve_columns(L, S), e, thresholds)
    found = np.flatnonzero(sizes).tolist()
    shocks = [Shock(int(rows[k]), k >= len(spikes), float(sizes[k])) for k in found]
    return z - np.einsum("nk,k->n", S, sizes), sorted(shocks)


def _significant_sizes(W: Array, e: Array, thresholds: Array) -> Array:
    """δ for each column of W, or 0. The shock that explains the most goes first."""
    norms, sizes = np.einsum("nk,nk->k", W, W), np.zeros(W.shape[1])
    while True:
        delta = np.einsum("nk,n->k", W, e) / norms
        explained = delta**2 * norms
        chance = thresholds**2 * np.maximum(e @ e - explained, 0) / (len(e) - 2)
        excess = np.where(sizes == 0, explained - chance, 0)
        if excess[k := excess.argmax()] <= 0:
            return sizes
        # A shock at the threshold stays and a huge one goes, so nothing hangs on a near tie.
        sizes[k] = delta[k] * excess[k] / explained[k]
        e = e - sizes[k] * W[:, k]
