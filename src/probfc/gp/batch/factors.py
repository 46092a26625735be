"""Cholesky algebra for work that is done thousands of times on small matrices.

OpenBLAS shares even a tiny solve among its threads. When the cores are busy, as in a process pool,
each hand-over then waits milliseconds for work that takes microseconds. It keeps a solve of under
1,024 entries on one thread, so small problems are solved in strips of that size.
"""

import numpy as np
from scipy.linalg import blas

from probfc._checks import Array
from probfc._linalg import cholesky, inverse_from_cholesky, solve_lower, with_jitter

SMALL = 128  # from this size on the factorisation itself is threaded


def factor(K: Array, size: float = 0.0) -> Array:
    """The Cholesky factor of a symmetric K, with jitter relative to `size` or to K if need be."""

    def attempt(jitter: float) -> Array:
        return cholesky((K + jitter * np.eye(len(K)) if jitter else K.copy()).T)

    return with_jitter(attempt, lambda: size or K.max())[0]


def solve_columns(L: Array, B: Array, transposed: bool = False) -> Array:
    """L⁻¹ B, or L⁻ᵀ B, for a matrix B."""
    if len(L) >= SMALL:
        return solve_lower(L, B, transposed)
    X, width = np.array(B, order="F"), 1023 // len(L)
    for start in range(0, X.shape[1], width):
        strip = X[:, start : start + width]
        blas.dtrsm(1.0, L, strip, lower=True, trans_a=transposed, overwrite_b=True)
    return X


def lower_inverse(L: Array) -> Array:
    """The lower triangle of (L Lᵀ)⁻¹."""
    if len(L) >= SMALL:
        return inverse_from_cholesky(L)
    return np.tril(solve_columns(L, solve_columns(L, np.eye(len(L))), transposed=True))
