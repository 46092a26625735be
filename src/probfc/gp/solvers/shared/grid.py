"""A regular grid over the data, and cubic interpolation from it: f(x) ≈ W f(nodes).

In one column, a row's weights are those of the cubic through its four nearest nodes. In several,
they are the Kronecker product of each column's weights.
"""

from typing import TYPE_CHECKING

import numpy as np

from probfc._checks import Array
from probfc._linalg import cho_inverse, jittered_cholesky
from probfc.gp.solvers.shared.low_rank import ROUNDING
from probfc.gp.solvers.solver import Data
from probfc.kernels import Kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

STENCIL = np.arange(-1, 3)  # the nodes that serve a point between node 0 and node 1


class InterpolationGrid:
    """`shape` nodes along each column, reaching one step beyond the data at both ends."""

    def __init__(self, low: Array, span: Array, shape: tuple[int, ...]) -> None:
        self.low, self.shape = low, shape
        self.step = span / np.subtract(shape, 3)

    def interpolation(self, x: Array) -> tuple[Array, "csr_array"]:
        """The flat indices of the nodes that some row uses, and the sparse W from those to x."""
        from scipy.sparse import csr_array

        index, weights = np.zeros((len(x), 1), np.intp), np.ones((len(x), 1))
        for column, low, step, size in zip(x.T, self.low, self.step, self.shape):
            position = 1 + (column - low) / (step or 1.0)
            cell = np.minimum(position.astype(np.intp), size - 3)
            near, own = cell[:, None] + STENCIL, cubic_weights(position - cell)
            index = (index[:, :, None] * size + near[:, None, :]).reshape(len(x), -1)
            weights = (weights[:, :, None] * own[:, None, :]).reshape(len(x), -1)
        used = np.bincount(index.ravel()) > 0
        starts = np.arange(0, index.size + 1, index.shape[1])
        W = csr_array((weights.ravel(), (np.cumsum(used) - 1)[index.ravel()], starts))
        return np.flatnonzero(used), W

    def nodes(self, flat: Array) -> Array:
        """Where the nodes with these flat indices lie."""
        return self.low + self.step * (np.transpose(np.unravel_index(flat, self.shape)) - 1)

    def errors(self, kernel: Kernel) -> Array:
        """For each column, the variance of f(x) − W f(nodes) that its step causes."""
        t = np.sqrt([0.02, 0.13, 0.41, 0.79])  # places in a cell that no period divides evenly
        contrast = np.hstack([cubic_weights(t), -np.eye(len(t))])
        Ks = np.array([kernel(np.outer(np.append(STENCIL, t), h)) for h in np.diag(self.step)])
        variances = np.einsum("ti,cij,tj->c", contrast, Ks, contrast) / len(t)
        return np.maximum(variances - ROUNDING * Ks.max(), 0)


def cubic_weights(t: Array) -> Array:
    """Lagrange's weights on nodes −1, 0, 1 and 2, for points t between 0 and 1."""
    outer, inner = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    return np.column_stack([outer * (2 - t), inner * (t - 1), -inner * t, outer * (t + 1)])


def posterior_variance(kernel: Kernel, data: Data) -> float:
    """About how uncertain f will be at the data, judged by a few rows that stand for them all."""
    order = np.lexsort(data.x.T[::-1])
    count = min(len(order), 256)
    rows = order[np.random.default_rng(0).choice(len(order), count, replace=False)]
    noise = count / np.sum(1 / data.noise)
    L = jittered_cholesky(kernel(data.x[rows]) / noise + np.eye(count))
    # In units of the noise, the posterior covariance at the rows is I − (I + K)⁻¹.
    return noise * max(1 - np.diag(cho_inverse(L)).mean(), ROUNDING)
