"""The exact GP, by a Cholesky factor: O(n³) time and O(n²) memory, for any kernel.

This is Algorithm 2.1 and equation 5.9 of Rasmussen and Williams, Gaussian Processes for Machine
Learning (2006). With K the covariance of the observations, noise included, and k* their covariance
with a new point:

    L Lᵀ = K        α = K⁻¹ y        v = L⁻¹ k*
    mean = k*ᵀ α    variance = k(x*, x*) − vᵀ v
    log p(y) = −½ yᵀα − Σ log Lᵢᵢ − (n/2) log 2π
"""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc._linalg import (
    cholesky,
    column_dots,
    diagonal,
    grown,
    inner,
    inverse_from_cholesky,
    solve_lower,
    subtract_outer,
    with_jitter,
)
from probfc._run import blocks, require_memory
from probfc.gp.solvers.solver import Data, Solution, Solver
from probfc.kernels import Kernel
from probfc.kernels.gram import Gram


@dataclass(frozen=True)
class Cholesky(Solver):
    """The textbook solver. It is exact for every kernel, up to some ten thousand points.

    >>> import probfc as pf
    >>> gp = pf.GP(pf.kernels.RBF(lengthscale=1, amplitude=1), 0.5, mean=0, solver=Cholesky())
    >>> gp.fit([0], [1]).latent([0]).mean.round(3)
    array([0.8])
    """

    def prepare(self, kernel: Kernel, x: Array) -> Solver:
        require_memory(
            2.5 * len(x) ** 2,
            f"an exact GP on {len(x):,} rows",
            "pass solver=pf.gp.Sparse(), Minibatch(), ConjugateGradient() or, with up to three "
            "columns, KISS(); on one column, Kalman() is exact for kernels such as Matern52",
        )
        return self

    def solve(self, kernel: Kernel, data: Data) -> Solution:
        gram = Gram(kernel, data.x)

        def factor(jitter: float) -> Array:
            K = gram.lower()
            diagonal(K)[:] += data.noise + jitter
            return cholesky(K)

        L, jitter = with_jitter(factor, lambda: kernel.diagonal(data.x).max())
        return CholeskySolution(gram, data, L, jitter)


class CholeskySolution(Solution):
    """The factor L and the weights α."""

    def __init__(self, gram: Gram, data: Data, L: Array, jitter: float) -> None:
        self.kernel, self.gram, self.data, self.L, self.jitter = gram.kernel, gram, data, L, jitter
        z = solve_lower(L, data.y)
        self.alpha = solve_lower(L, z, transposed=True)
        # yᵀα = zᵀz
        self.log_likelihood = -np.sum(z**2 / 2 + np.log(diagonal(L)) + np.log(2 * np.pi) / 2)

    def gradient(self) -> Array:
        # ∂ log p / ∂θ = ½ tr((ααᵀ − K⁻¹) ∂K/∂θ) = −½ Σ W ∘ ∂K/∂θ, with W = K⁻¹ − ααᵀ
        W = subtract_outer(inverse_from_cholesky(self.L), self.alpha)
        by_noise = np.sum(diagonal(W) * 2 * self.data.noise)
        return -0.5 * np.append(self.gram.pullback(W), by_noise)

    def moments(self, x: Array, part: int | None) -> tuple[Array, Array]:
        kernel = self.summand(part)
        means, variances = [], []
        for rows in blocks(len(x), len(self.L), least=1024):  # so that k* stays small
            k_star = kernel(x[rows], self.data.x).T
            v = solve_lower(self.L, k_star)
            means.append(np.einsum("i,ij->j", self.alpha, k_star))
            variances.append(kernel.diagonal(x[rows]) - column_dots(v, v))
        return np.concatenate(means), np.concatenate(variances)

    def covariance(self, x: Array, part: int | None) -> Array:
        kernel = self.summand(part)
        v = solve_lower(self.L, kernel(x, self.data.x).T)
        return kernel(x) - inner(v, v)

    def precision(self) -> tuple[Array, Array]:
        return self.alpha, np.diag(inverse_from_cholesky(self.L))

    def extended(self, data: Data, known: int) -> Solution | None:
        # The old factor stays. It grows by the factor C of the new rows' predictive covariance.
        new = data.rows(slice(known, None))
        v = solve_lower(self.L, self.kernel(new.x, self.data.x).T)
        try:
            C = cholesky(self.kernel(new.x) + np.diag(new.noise + self.jitter) - inner(v, v))
        except np.linalg.LinAlgError:
            return None  # the new rows need more jitter, so all rows must be factored again
        return CholeskySolution(Gram(self.kernel, data.x), data, grown(self.L, v, C), self.jitter)
