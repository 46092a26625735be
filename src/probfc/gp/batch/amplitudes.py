"""Learning the amplitudes of K = σ² Σ aⱼ² Kⱼ by Newton's method, in a handful of steps.

The overall scale σ² is set to its best value, the mean squared one-step error. With α = K⁻¹ y and
uⱼ = aⱼ² Kⱼ α, the log likelihood has, in θⱼ = log aⱼ, the gradient and curvature

    gⱼ = αᵀ uⱼ − aⱼ² tr(K⁻¹ Kⱼ),    Hᵢⱼ = 2 uᵢᵀ K⁻¹ uⱼ.

H is the "average information" of Gilmour, Thompson and Cullis (1995): it needs no product of two
matrices, and is never indefinite.
"""

import numpy as np
from scipy.linalg import blas

from probfc._checks import Array
from probfc._linalg import diagonal, inner, solve_lower
from probfc.gp.batch.factors import factor, lower_inverse, solve_columns
from probfc.gp.batch.terms import Terms

REACH = 6.0  # how far θ may go from the prior's centre; further on, K is singular in floats


class Newton:
    """The climb to the most probable θ under independent normal priors, from their `centre`.

    The caller takes the steps, so it may revise y between them with the help of `L`.
    """

    def __init__(self, terms: Terms, x: Array, centre: Array, spread: Array) -> None:
        self.centre, self.spread, self.n = centre, spread, len(x)
        self.stack = terms.training(np.eye(len(centre)), x)
        self._flat = self.stack.reshape(len(centre), -1).T
        self._move_to(centre)

    def step(self, y: Array) -> float:
        """Take one step, and return the gain in log probability that it promised."""
        gradient, curvature = self.derivatives(y)
        gradient -= (self.theta - self.centre) / self.spread**2
        # Adding |g| to the diagonal keeps steps near 1 or below while the peak is far away.
        step = np.linalg.solve(curvature + np.diag(self.spread**-2 + np.abs(gradient)), gradient)
        before = self.theta
        self._move_to(np.clip(before + step, self.centre - REACH, self.centre + REACH))
        return float(gradient @ (self.theta - before)) / 2

    def derivatives(self, y: Array) -> tuple[Array, Array]:
        """g and H at the current θ."""
        v, e = np.exp(2 * self.theta), solve_lower(self.L, y)
        if not e.any():  # y is constant, and says nothing about the amplitudes
            return 0 * v, np.diag(0 * v)
        e *= np.sqrt(self.n) / blas.dnrm2(e)  # in units of σ
        alpha = solve_lower(self.L, e, transposed=True)
        U = np.transpose([blas.dsymv(size, K.T, alpha) for size, K in zip(v, self.stack)])
        # The lower triangle of K⁻¹ stands for both, so its diagonal is halved and the sum doubled.
        inverse = lower_inverse(self.L)
        diagonal(inverse)[:] /= 2
        traces = 2 * v * blas.dgemv(1, self._flat, inverse.ravel("K"), trans=1)
        W, fits = solve_columns(self.L, U), np.einsum("n,nj->j", alpha, U)
        # A change that σ can undo has no curvature, which the outer product takes away.
        return fits - traces, 2 * (inner(W, W) - np.outer(fits, fits) / self.n)

    def _move_to(self, theta: Array) -> None:
        self.theta = theta
        self.L = factor(blas.dgemv(1, self._flat, np.exp(2 * theta)).reshape(self.n, self.n))
