"""The exact GP, from matrices: Rasmussen and Williams (2006), Algorithm 2.1 and equation 5.9.

K is the covariance of the n measurements y, their noise included. K* is the covariance of those
measurements with the function at m new inputs, and K** is that of the new values among themselves.

    L Lᵀ = K          α = K⁻¹ y          v = L⁻¹ K*
    mean = K*ᵀ α      covariance = K** − vᵀ v
    log p(y) = −½ yᵀα − Σ log Lᵢᵢ − (n/2) log 2π

Nothing here knows about kernels. y may have many columns: independent data sets that share one K,
and so one factorisation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, solve_triangular

from probfc._checks import Array
from probfc._linalg import cho_inverse, column_dots, inner


def condition(K: Array, y: Array, overwrite: bool = False) -> "ExactGP":
    """Condition a GP of mean zero on y, of shape (n,) or (n, columns).

    Only the lower triangle of K is read. With `overwrite`, L may take K's place in memory.

    >>> gp = condition(K=np.array([[1.25]]), y=np.array([1.0]))
    >>> gp.predict(K_star=np.array([[1.0]]), prior_variance=np.array([1.0]))
    (array([0.8]), array([0.2]))
    """
    L = cholesky(K, lower=True, overwrite_a=overwrite, check_finite=False)  # Alg. 2.1, line 2
    return ExactGP(L, y)


@dataclass(frozen=True, eq=False)
class ExactGP:
    """A GP conditioned on y, given the Cholesky factor L of the covariance of y."""

    L: Array
    y: Array

    @cached_property
    def alpha(self) -> Array:
        """α = K⁻¹ y: the weight of each measurement in the mean."""
        return cho_solve((self.L, True), self.y, check_finite=False)  # line 3

    def whiten(self, B: Array) -> Array:
        """L⁻¹ B.

        L⁻¹ y holds the innovations: the error of predicting each y from those before it, divided
        by its standard deviation Lᵢᵢ.
        """
        return solve_triangular(self.L, B, lower=True, check_finite=False)

    def predict(self, K_star: Array, prior_variance: Array) -> tuple[Array, Array]:
        """The mean and variance at the new inputs, from K* (n, m) and the diagonal of K**."""
        mean = inner(K_star, self.alpha)  # line 4
        v = self.whiten(K_star)  # line 5
        variance = prior_variance - column_dots(v, v)  # line 6
        return mean, variance

    def covariance(self, K_star: Array, K_star_star: Array) -> Array:
        """Line 6 for every pair of new inputs (equation 2.24)."""
        v = self.whiten(K_star)
        return K_star_star - inner(v, v)

    @property
    def log_marginal_likelihood(self) -> Array:
        """log p(y), for each column of y."""
        data_fit = np.sum(self.y * self.alpha, axis=0) / 2
        complexity = np.log(self.L.diagonal()).sum()
        return -data_fit - complexity - len(self.L) / 2 * np.log(2 * np.pi)  # line 7

    def covariance_gradient(self) -> Array:
        """W = ∂ log p(y) / ∂K, summed over the columns of y.

        Equation 5.9 is ∂ log p(y) / ∂θ = ½ tr((ααᵀ − K⁻¹) ∂K/∂θ). With W = ½ (ααᵀ − K⁻¹), that is
        the chain rule Σᵢⱼ Wᵢⱼ ∂Kᵢⱼ/∂θ, and one W serves every θ.
        """
        alpha = self.alpha.reshape(len(self.L), -1)
        columns = alpha.shape[1]
        K_inverse = cho_inverse(self.L)
        # (alpha @ alpha.T - columns * K_inverse) / 2, written over K⁻¹ to save two n × n matrices
        return blas.dgemm(
            alpha=1 / 2, a=alpha, b=alpha.T, beta=-columns / 2, c=K_inverse, overwrite_c=True
        )

    def extended(self, K_star: Array, K_star_star: Array, y: Array) -> "ExactGP":
        """The GP after m more measurements y, whose noise is in K**, at O(n²) each.

        The factor of [[K, K*], [K*ᵀ, K**]] is [[L, 0], [vᵀ, C]], where C Cᵀ = K** − vᵀ v.
        """
        v = self.whiten(K_star)
        C = cholesky(K_star_star - inner(v, v), lower=True, check_finite=False)
        n = len(self.L)
        L = np.zeros((n + len(C), n + len(C)), order="F")
        L[:n, :n], L[n:, :n], L[n:, n:] = self.L, v.T, C
        return ExactGP(L, np.concatenate([self.y, y]))
