"""The sparse GP (SGPR) of Titsias (2009): m inducing points stand in for n rows, in O(n m²).

With Q = k(x, z) k(z, z)⁻¹ k(z, x), the covariance that the inducing points z explain,

    log p(y) ≥ log N(y | 0, Q + σ² I) − tr(K − Q) / 2σ²

The points are rows of the data, each picked where the ones before it leave the most variance
(Burt, Rasmussen and van der Wilk, 2020), which lowers that trace about as fast as can be.
"""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array, as_count, as_features, check_fields
from probfc._linalg import solve_lower
from probfc._run import require_memory
from probfc.gp.solvers.shared.approximate import (
    Approximate,
    Approximation,
    good_enough,
    require_noise,
    too_coarse,
)
from probfc.gp.solvers.shared.bound import bound_gradient, prior_factor, sum_rows
from probfc.gp.solvers.shared.low_rank import ROUNDING, LowRank, kernel_times
from probfc.gp.solvers.shared.pivots import pivoted_cholesky, stratified_sample
from probfc.gp.solvers.solver import Data, Solver
from probfc.kernels import Kernel

COUNTS = [128, 256, 512, 1024, 2048]  # the numbers of inducing points to try, if none is given


@dataclass(frozen=True, eq=False, repr=False)
class Sparse(Approximate):
    """Inducing points, for any kernel and many rows of a function with few wiggles.

    Parameters
    ----------
    inducing : int or array, optional
        The most inducing points to place, or the points themselves. Left out, it doubles from
        128 until the answer is close to the exact one, and the fit is refused if 2,048 are too few.

    References
    ----------
    Titsias (2009), Variational learning of inducing variables in sparse Gaussian processes.

    Examples
    --------
    >>> import probfc as pf
    >>> x = np.linspace(0, 10, 20_000)
    >>> gp = pf.GP(pf.kernels.RBF(lengthscale=1, amplitude=1), 0.1, solver=Sparse())
    >>> gp.fit(x, np.sin(x)).latent([np.pi / 2]).mean.round(3)
    array([1.])
    """

    inducing: int | Array | None = None

    likelihood = "bound"

    def __post_init__(self) -> None:
        if np.iterable(self.inducing):
            check_fields(self, inducing=lambda points, name: as_features(points, name).copy())
        else:
            check_fields(self, inducing=as_count)

    def prepare(self, kernel: Kernel, x: Array) -> Solver:
        z = self.inducing
        if isinstance(z, np.ndarray) and z.shape[1] != x.shape[1]:
            raise ValueError(f"inducing has {z.shape[1]} column(s) but x has {x.shape[1]}")
        m = len(z) if isinstance(z, np.ndarray) else min(z or COUNTS[-1], len(x))
        require_memory(14 * m**2, f"a GP with {m:,} inducing points", "use fewer, or KISS()")
        return self

    def _pilot(self) -> Solver:
        # A few given points cannot follow whatever wiggles an exact GP would find.
        few = isinstance(self.inducing, np.ndarray) and len(self.inducing) <= COUNTS[0]
        return self if few else super()._pilot()

    def solve(self, kernel: Kernel, data: Data) -> "SparseSolution":
        require_noise(self, data)
        if isinstance(self.inducing, np.ndarray):
            return SparseSolution(self, kernel, data)
        # A number that was given gets a second try, for rows that the first did not look at.
        counts = [self.inducing] * 2 if self.inducing else COUNTS
        order = np.lexsort(data.x.T[::-1])  # so that the order of the rows decides nothing
        z, need = data.x[order[[0, -1]]], np.ones(len(order))
        for count in counts:
            z = place(kernel, data, np.concatenate([z, data.x[sample(order, need, count)]]), count)
            solution = SparseSolution(Sparse(z), kernel, data)
            if good_enough(solution.excess, count, COUNTS[-1]):
                return solution
            need = solution.missed
        if self.inducing:
            return solution
        raise too_coarse(f"{count:,} inducing points", kernel, solution.excess, "inducing=")


def sample(order: Array, need: Array, count: int) -> Array:
    """Candidates for `count` points: rows spread along `order`, more where `need` is greater."""
    size = max(2048, 2 * count)
    return (
        order if len(order) <= size else order[stratified_sample(need[order] + need.mean(), size)]
    )


def place(kernel: Kernel, data: Data, candidates: Array, count: int) -> Array:
    """Up to `count` of the candidates: fewer, if more would add nothing."""
    precision = np.full(len(candidates), np.sum(1 / data.noise) / len(candidates))
    return candidates[pivoted_cholesky(kernel, candidates, precision, count)[0]]


class SparseSolution(Approximation):
    """The best variational distribution q of the function at the inducing points z."""

    def __init__(self, solver: Sparse, kernel: Kernel, data: Data) -> None:
        self.fixed, self.kernel, self.data, z = solver, kernel, data, np.asarray(solver.inducing)
        L, self.jitter = prior_factor(kernel, z)
        self.sums = Phi, c, remainder = sum_rows(kernel, z, L, data)
        self.q = LowRank(z, L, Phi)
        self.floats = 3 * L.size
        self.mu = self.q.times_S(c)
        # Woodbury's identity turns the n × n matrix Q + σ² I into the m × m matrix I + Φ.
        squares = np.sum(data.y**2 / data.noise) - np.sum(c * self.mu)
        log_determinant = np.log(2 * np.pi * data.noise).sum() + self.q.log_determinant
        self.log_likelihood = -0.5 * (squares + log_determinant + remainder.sum())

        rounding = 10 * (ROUNDING * kernel.diagonal(data.x) + self.jitter) / data.noise
        self.missed = np.maximum(remainder - rounding, 0)
        # tr(S Φ) = Σ aᵀS a / σ² is the posterior variance at the data, in the same units.
        self.excess = float(self.missed.sum() / (np.trace(self.q.times_S(Phi)) or 1.0))
        self.diagnostics = {"inducing points": len(z), "excess": self.excess}

    def gradient(self) -> Array:
        return bound_gradient(self.kernel, self.q, self.mu, self.data, self.sums)[0]

    def gradient_with_inputs(self) -> tuple[Array, Array, Array]:
        """`gradient`, the gradient in x, and that in the inducing points."""
        return bound_gradient(self.kernel, self.q, self.mu, self.data, self.sums, inputs=True)

    def moments(self, x: Array, part: int | None) -> tuple[Array, Array]:
        kernel, q = self.kernel.summand(part), self.q
        weights = solve_lower(q.L, self.mu, transposed=True)
        return kernel_times(kernel, x, q.z, weights), q.variance(kernel, x)

    def covariance(self, x: Array, part: int | None) -> Array:
        return self.q.covariance(self.kernel.summand(part), x)
