"""A GP seen through its values at a few points z: what all the approximate solvers build on.

Write f(z) = L v, with L Lᵀ = k(z, z), so that v is standard normal. Then f(x) is aᵀv, with
a = L⁻¹ k(z, x), plus a remainder of variance k(x, x) − aᵀa. Data that saw only aᵀv would be a
linear regression on v:

    Φ = Σ a aᵀ / σ²        cov(v | y) = S = (I + Φ)⁻¹        var f(x) = k(x, x) − aᵀa + aᵀS a
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from probfc._checks import Array
from probfc._linalg import cholesky, inner, solve_lower, with_jitter
from probfc.kernels import Kernel

ROUNDING = 1e-14  # a share of a variance that subtraction cannot tell from zero
# Adding this share of a variance to every covariance changes no result. It keeps their products
# from underflowing, which makes a processor many times slower.
LIFT = 1e-60
POOL = 128
NEGLIGIBLE = 1e-6  # nats: a remainder, summed over rows in units of noise, that changes nothing


class LowRank:
    """The points z, the factor L, and the factor C of I + Φ."""

    def __init__(self, z: Array, L: Array, Phi: Array) -> None:
        self.z, self.L, self.Phi = z, L, Phi
        identity = np.eye(len(z))
        self.C, _ = with_jitter(lambda jitter: cholesky(Phi + (1 + jitter) * identity), Phi.max)
        self.log_determinant = 2 * np.log(np.diag(self.C)).sum()

    def times_S(self, B: Array) -> Array:
        """(I + Φ)⁻¹ B."""
        return solve_lower(self.C, solve_lower(self.C, B), transposed=True)

    def variance(self, kernel: Kernel, x: Array) -> Array:
        """The posterior variance at each row of x."""
        variance = kernel.diagonal(x).copy()
        for rows in chunks(len(x), len(self.z)):
            a, b = self._factors(kernel, x[rows])
            variance[rows] += column_dots(b, b) - column_dots(a, a)
        return variance

    def covariance(self, kernel: Kernel, x: Array) -> Array:
        """The posterior covariance matrix at the rows of x."""
        a, b = self._factors(kernel, x)
        return kernel(x) - inner(a, a) + inner(b, b)

    def _factors(self, kernel: Kernel, x: Array) -> tuple[Array, Array]:
        a = whiten(self.L, kernel(x, self.z))
        return a, solve_lower(self.C, a)


def whiten(L: Array, K: Array) -> Array:
    """The columns a = L⁻¹ k(z, x), given K = k(x, z), which is overwritten."""
    K += LIFT * L[0, 0] ** 2
    return lapack.dtrtrs(L, K.T, lower=True, overwrite_b=True)[0]


def pivoted_cholesky(
    kernel: Kernel, x: Array, precision: Array, rank: int
) -> tuple[Array, Array, float]:
    """Pick up to `rank` rows of x, each where the ones before it leave the most variance.

    Returns their indices, the matrix F with FᵀF ≈ kernel(x, x) whose columns are each row's a, and
    the variance left, summed with weights `precision`. It stops early once that is negligible.
    """
    left = kernel.diagonal(x).copy()
    floor, lift = ROUNDING * left, LIFT * left.max()
    F, pivots = np.empty((min(rank, len(x)), len(x))), np.zeros(0, int)
    while True:
        # Several pivots at a time, chosen within a pool, let matrix products do the work.
        done, pool = F[: len(pivots)], _pool(np.maximum(left - floor, 0))
        known = done.take(pool, axis=1)
        unexplained = kernel(x[pool]) + lift - product(known.T, known)
        np.fill_diagonal(unexplained, left[pool])
        picked, L = _greedy(unexplained, len(F) - len(done))
        new = whiten(L, kernel(x, x[pool[picked]]) + lift - product(done.T, known[:, picked]))
        # No correlation exceeds 1, but rounding over a tiny pivot can make it seem to.
        limit = np.sqrt(left + floor)
        F[len(done) : len(done) + len(new)] = np.clip(new, -limit, limit, out=new)
        left = np.maximum(left - column_dots(new, new), 0)
        pivots = np.append(pivots, pool[picked])
        remainder = float(np.einsum("i,i", np.maximum(left - floor, 0), precision))
        if remainder <= NEGLIGIBLE or len(pivots) == len(F):
            return pivots, F[: len(pivots)], remainder


def spread(weights: Array, count: int) -> Array:
    """Up to `count` indices from all along `weights`, each as likely as its weight."""
    shares = (np.arange(count) + np.random.default_rng(0).random(count)) / count
    total = np.cumsum(weights)
    return np.unique(np.searchsorted(total, shares * total[-1]))


def _pool(left: Array) -> Array:
    """Rows with much variance left, the one with the most among them."""
    first_of_the_worst = np.argmax(left >= 0.999 * left.max())
    return np.union1d(spread((left / (left.max() or 1.0)) ** 2, POOL), [first_of_the_worst])


def _greedy(A: Array, most: int) -> tuple[Array, Array]:
    """A's first pivots and their factor. It stops while they are large, which keeps it stable."""
    # Among rows that are level the first wins, so that rounding, and so units, decide nothing.
    tilt = np.linspace(1 + 1e-4, 1, len(A))
    L, order, count, _ = lapack.dpstrf(A * np.outer(tilt, tilt), tol=A.max() / 4, lower=True)
    picked = order[: np.clip(count, 1, most)] - 1
    return picked, np.tril(L[: len(picked), : len(picked)]) / tilt[picked, None]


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
