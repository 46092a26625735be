"""Matrix products for the approximate solvers, in pieces of bounded size and on one thread pool."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas

from probfc._checks import Array
from probfc.kernels import Kernel


def product(A: Array, B: Array) -> Array:
    """A B by scipy's BLAS, whose threads numpy's `@` would fight. Neither matrix is copied."""
    # BLAS wants columns in order, and a matrix with rows in order is the transpose of such a one.
    a, b = (M if M.flags.f_contiguous else M.T for M in (A, B))
    return blas.dgemm(1.0, b, a, trans_a=b is B, trans_b=a is A).T


def column_dots(A: Array, B: Array) -> Array:
    """The dot product of each column of A with the same column of B."""
    return np.einsum("ij,ij->j", A, B)


def kernel_times(kernel: Kernel, x: Array, z: Array, weights: Array) -> Array:
    """kernel(x, z) times a vector, a few rows at a time."""
    blocks = (kernel(x[rows], z) for rows in chunks(len(x), len(z)))
    return np.concatenate([np.einsum("ij,j->i", block, weights) for block in blocks])


def chunks(count: int, width: int, least: int = 16) -> Iterator[slice]:
    """Cut `count` rows of this width into pieces of about 2 MB, and of `least` rows or more."""
    size = max(2**18 // width, least)
    return (slice(start, start + size) for start in range(0, count, size))
