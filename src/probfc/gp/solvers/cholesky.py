"""The exact GP for any kernel, in O(n³) time and O(n²) memory: `exact.py`, given its matrices."""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc._linalg import cho_inverse, diagonal, with_jitter
from probfc._run import blocks, require_memory
from probfc.gp.exact import ExactGP, condition
from probfc.gp.solvers.solver import Data, Solution, Solver
from probfc.kernels import Kernel
from probfc.kernels._gram import Gram, input_pullback


@dataclass(frozen=True)
class Cholesky(Solver):
    """The textbook solver. It is exact for every kernel, up to some ten thousand points.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, Algorithm 2.1.

    Examples
    --------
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

    def solve(self, kernel: Kernel, data: Data) -> "CholeskySolution":
        gram = Gram(kernel, data.x)

        def attempt(jitter: float) -> ExactGP:
            K = gram.lower()
            diagonal(K)[:] += data.noise + jitter
            return condition(K, data.y, overwrite=True)

        gp, jitter = with_jitter(attempt, lambda: kernel.diagonal(data.x).max())
        return CholeskySolution(gp, gram, data, jitter)


class CholeskySolution(Solution):
    """An exact GP, and the kernel that makes its matrices."""

    def __init__(self, gp: ExactGP, gram: Gram, data: Data, jitter: float) -> None:
        self.gp, self.gram, self.kernel = gp, gram, gram.kernel
        self.data, self.jitter = data, jitter
        self.log_likelihood, self.floats = float(gp.log_marginal_likelihood), gp.L.size

    def moments(self, x: Array, part: int | None) -> tuple[Array, Array]:
        kernel, answers = self.kernel.summand(part), []
        for rows in blocks(len(x), len(self.data.x), least=1024):  # so that K* stays small
            K_star = kernel(x[rows], self.data.x).T
            answers.append(self.gp.predict(K_star, kernel.diagonal(x[rows])))
        mean, variance = np.hstack(answers)
        return mean, variance

    def covariance(self, x: Array, part: int | None) -> Array:
        kernel = self.kernel.summand(part)
        return self.gp.covariance(kernel(x, self.data.x).T, kernel(x))

    def gradient(self) -> Array:
        by_kernel, by_row = self.pullback(self.gp.covariance_gradient())
        return np.append(by_kernel, by_row.sum())

    def gradient_with_inputs(self) -> tuple[Array, Array]:
        """`gradient`, and the gradient in x, whose rows each move a row and a column of K."""
        W, x = self.gp.covariance_gradient(), self.data.x
        by_kernel, by_row = self.pullback(W)
        return np.append(by_kernel, by_row.sum()), 2 * input_pullback(self.kernel, x, x, W.T)

    def pullback(self, W: Array) -> tuple[Array, Array]:
        """Σ W ∘ ∂K/∂log θ, for the kernel's parameters and for each row's noise_std."""
        return self.gram.pullback(W), diagonal(W) * 2 * self.data.noise  # ∂σ²/∂log σ = 2σ²

    def precision(self) -> tuple[Array, Array]:
        return self.gp.alpha, cho_inverse(self.gp.L).diagonal()

    def extended(self, data: Data, known: int) -> Solution | None:
        x, y, noise = data.rows(slice(known, None))
        K_new = self.kernel(x) + np.diag(noise + self.jitter)
        try:
            gp = self.gp.extended(self.kernel(x, self.data.x).T, K_new, y)
        except np.linalg.LinAlgError:
            return None  # the new rows need more jitter, so all rows must be factored again
        return CholeskySolution(gp, Gram(self.kernel, data.x), data, self.jitter)
