"""The GP under a likelihood that is not normal: `gp/laplace.py`, given its matrices."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc._linalg import diagonal, with_jitter
from probfc._run import require_memory
from probfc.gp._observations import PriorMean
from probfc.gp.laplace import LaplaceGP, find_mode, graduated_start, regression
from probfc.gp.solvers.cholesky import CholeskySolution
from probfc.gp.solvers.solver import Data, Solver
from probfc.kernels import Kernel
from probfc.kernels._gram import Gram
from probfc.likelihoods import Likelihood, StudentT

ROUNDING = 1e-15  # the relative error of an entry of K


@dataclass(frozen=True)
class Laplace(Solver):
    """The Laplace approximation as a solver. Its data hold the outcomes as they are."""

    observation_model: Likelihood
    mean: PriorMean

    likelihood = "estimate"

    def prepare(self, kernel: Kernel, x: Array) -> Self:
        what = f"the Laplace approximation on {len(x):,} rows"
        require_memory(7 * len(x) ** 2, what, "fit on fewer rows")
        return self

    def solve(self, kernel: Kernel, data: Data, near: LaplaceGP | None = None) -> "LaplaceSolution":
        """Find the mode, from that of `near`: the same data under a similar kernel, if any."""
        gram, m = Gram(kernel, data.x), self.mean(data.x)
        likelihood = self.observation_model._for_outputs(kernel._output(data.x))
        variance = kernel.diagonal(data.x).max()
        # Rounding leaves K with eigenvalues just below zero, along which Ψ would rise for ever.
        nugget = ROUNDING * np.sqrt(len(m)) * variance

        def attempt(jitter: float) -> LaplaceGP:
            K = gram.lower()
            diagonal(K)[:] += nugget + jitter
            start = regression(K, near.W, near.gp.y).alpha if near else None
            if isinstance(likelihood, StudentT):
                start = graduated_start(K, data.y - m, likelihood, start)
            return find_mode(K, m, data.y, likelihood, start)

        q, jitter = with_jitter(attempt, lambda: variance)
        return LaplaceSolution(q, gram, data, jitter, nugget + jitter)

    def __repr__(self) -> str:
        return "the Laplace approximation"


class LaplaceSolution(CholeskySolution):
    """The exact GP on the pseudo-observations, with the marginal likelihood of the real ones.

    `nugget` is all the variance that was added to the diagonal of K, jitter included.
    """

    def __init__(self, q: LaplaceGP, gram: Gram, data: Data, jitter: float, nugget: float) -> None:
        super().__init__(q.gp, gram, Data(data.x, q.gp.y, 1 / q.W), jitter)
        self.q, self.nugget, self.log_likelihood = q, nugget, q.log_marginal_likelihood

    def gradient(self) -> Array:
        by_K, by_likelihood = self.q.gradients()
        return np.append(self.gram.pullback(by_K), by_likelihood)
