"""Whitening a series, e = L⁻¹ z, at any length.

With K = L Lᵀ and the rows in time order, e holds the innovations: the error of forecasting each
value from those before it, divided by its standard deviation Lₜₜ.

A factor costs n³, so a long history is cut into blocks that are taken as independent. L depends
only on the amplitudes and on the times since a block's start, so blocks without gaps share one.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc._linalg import jittered_cholesky, solve_lower
from probfc.forecasters.structural.kernels import Kernels


def factor(kernels: Kernels, variances: Array, t: Array) -> Array:
    """L at the times t. A forecast mostly needs the one that its fit has just made."""
    return _latest_factor(kernels, variances.tobytes(), (t - t[0]).tobytes(), t.dtype.str)


@lru_cache(maxsize=1)
def _latest_factor(kernels: Kernels, variances: bytes, t: bytes, dtype: str) -> Array:
    K = kernels.covariance(np.frombuffer(variances), np.frombuffer(t, dtype))
    return jittered_cholesky(K.T)


def whiten(L: Array, B: Array) -> Array:
    """L⁻¹ times the changes in B since its first row."""
    return solve_lower(L, B - B[0])


def balanced(weights: Array) -> Array:
    """Weights on those changes, turned in place into weights on the rows, which sum to zero."""
    weights[0] = -weights[1:].sum(axis=0)
    return weights


@dataclass(frozen=True, eq=False)
class Blocks:
    """A block-diagonal covariance: the `rows` of each block, and its factor."""

    rows: list[slice]
    factors: list[Array]

    @classmethod
    def of(cls, kernels: Kernels, variances: Array, t: Array, edges: list[int]) -> Self:
        """The blocks between these edges, of the rows at times t."""
        rows, factors = [slice(*pair) for pair in pairwise(edges)], {}
        patterns = [(t[block] - t[block.start]).tobytes() for block in rows]
        for pattern, block in dict(zip(patterns, rows)).items():
            factors[pattern] = factor(kernels, variances, t[block])
        return cls(rows, [factors[pattern] for pattern in patterns])

    def whiten(self, B: Array) -> Array:
        """L⁻¹ B."""
        return np.concatenate([whiten(L, B[block]) for block, L in zip(self.rows, self.factors)])

    def scores(self, e: Array) -> Array:
        """α = L⁻ᵀ e, so that any column s has sᵀα = (L⁻¹ s)ᵀ e without being whitened."""
        each = (
            solve_lower(L, e[block], transposed=True) for block, L in zip(self.rows, self.factors)
        )
        return np.concatenate(list(map(balanced, each)))

    def gram(self, columns: list[Array], std: Array) -> Array:
        """XᵀX, where X is these matrices side by side, whitened and divided by each row's `std`."""
        size = sum(each.shape[1] for each in columns)
        gram = np.zeros((size, size))
        for block, L in zip(self.rows, self.factors):
            B = np.concatenate([each[block].T for each in columns], dtype=float)
            # Most interventions lie in one block alone.
            varies = np.flatnonzero((B[:, :1] != B).any(axis=1))
            if len(varies):
                X = whiten(L, B[varies].T) / std[block, None]
                gram[varies[:, None], varies] += X.T @ X
        return gram

    @property
    def one_step_std(self) -> Array:
        """Lₜₜ."""
        return np.concatenate([L.diagonal() for L in self.factors])
