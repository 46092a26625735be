"""The GP's equations with every K⁻¹ done by conjugate gradients.

    α = K⁻¹y        mean = k*ᵀα        variance = k(x*, x*) − k*ᵀ K⁻¹ k*

The log determinant and the gradient's trace are the preconditioner's own, which are exact, plus a
correction from random probes b ~ N(0, P), which vanishes as P nears K:

    tr(K⁻¹ ∂K) = γ tr(P⁻¹ ∂K) + E[(K⁻¹b − γ P⁻¹b)ᵀ ∂K P⁻¹b]

That holds for any γ. It is steadiest with γ near 1 for a good P, and near 0 for a poor one.
"""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array, Seed, as_count, as_level, as_seed, at_least, check_fields
from probfc._linalg import column_dots, product
from probfc.gp.solvers.shared.approximate import Approximate, Approximation
from probfc.gp.solvers.shared.implicit import ImplicitMatrix
from probfc.gp.solvers.shared.krylov import KrylovSolve, conjugate_gradients
from probfc.gp.solvers.shared.low_rank import kernel_times
from probfc.gp.solvers.solver import Data
from probfc.kernels import Kernel


@dataclass(frozen=True, kw_only=True, repr=False)
class Iterative(Approximate):
    """The settings of conjugate gradients. `ConjugateGradient` describes them."""

    tolerance: float = 1e-6
    iterations: int = 2000
    rank: int | None = None
    probes: int = 16
    rng: Seed = 0

    likelihood = "estimate"

    def __post_init__(self) -> None:
        check_fields(self, tolerance=as_level, iterations=as_count, rank=as_count)
        check_fields(self, probes=at_least(2), rng=as_seed)  # the same probes at every step


class IterativeSolution(Approximation):
    """The weights α, and the solved probes."""

    fixed: Iterative

    def __init__(self, solver: Iterative, K: ImplicitMatrix, data: Data) -> None:
        self.fixed, self.K, self.kernel, self.jitter = solver, K, K.kernel, K.jitter
        self.floats = K.U.size
        # Where P is K the corrections are zero, and need no probes.
        probes = [] if K.P_is_K else [K.probes(solver.probes, np.random.default_rng(solver.rng))]
        solved = self._solve(np.column_stack([data.y, *probes]))
        self.alpha, self.by_K = np.hsplit(solved.X, [1])
        self.by_P, self.gamma, logs = self.by_K, 1.0, np.zeros(2)
        if probes:
            self.by_P = K.precondition(probes[0])
            sizes, columns = column_dots(probes[0], self.by_P), range(1, 1 + solver.probes)
            logs, misfits = (
                sizes * [solved.quadrature(f, j) for j in columns]
                for f in (np.log, lambda eigenvalue: (eigenvalue - 1) ** 2)
            )
            self.gamma = 1 / (1 + misfits.mean() / len(K.U))

        log_P = np.log(2 * np.pi * K.noise).sum() + K.low_rank.log_determinant
        self.log_likelihood = -0.5 * (np.sum(data.y * self.alpha[:, 0]) + log_P + logs.mean())
        self.diagnostics = {
            "residual": solved.residual,
            "iterations": len(solved.alphas),
            "likelihood error": float(0.5 * logs.std(ddof=1) / len(logs) ** 0.5),
        }

    def gradient(self) -> Array:
        # ∂ log p / ∂θ = −½ Σ (K⁻¹ − ααᵀ) ∘ ∂K/∂θ, and K⁻¹ − ααᵀ ≈ γ (P⁻¹ + left rightᵀ)
        K, gamma = self.K, self.gamma
        correction = (self.by_K - gamma * self.by_P) / self.fixed.probes
        left = np.hstack([correction, -self.alpha]) / gamma
        right = np.hstack([self.by_P, self.alpha])
        V = K.precision @ K.U.T  # Wᵀ P⁻¹ W = Wᵀ Λ⁻¹ W − V Vᵀ
        by_kernel = K.pullback(np.hstack([K.W.T @ left, -V]), np.hstack([K.W.T @ right, V]))
        trace = len(left) - column_dots(K.U.T, V).sum() + column_dots(K.noise * left, right).sum()
        return -0.5 * gamma * np.append(by_kernel, 0.0 if K.jitter else 2 * trace)

    def moments(self, x: Array, part: int | None) -> tuple[Array, Array]:
        K, kernel = self.K, self.kernel.summand(part)
        mean = kernel_times(kernel, x, K.nodes, K.W.T @ self.alpha[:, 0])
        if K.P_is_K:
            return mean, K.low_rank.variance(kernel, x)
        explained = [column_dots(*self._solve_at(kernel, rows)) for rows in self._blocks(x)]
        return mean, kernel.diagonal(x) - np.concatenate(explained)

    def covariance(self, x: Array, part: int | None) -> Array:
        K, kernel = self.K, self.kernel.summand(part)
        if K.P_is_K:
            return K.low_rank.covariance(kernel, x)
        solved = (self._solve_at(kernel, rows)[1] for rows in self._blocks(x))
        explained = np.block(
            [[product(X.T, kernel(K.nodes, rows)) for rows in self._blocks(x)] for X in solved]
        )
        return kernel(x) - (explained + explained.T) / 2

    def _blocks(self, x: Array) -> list[Array]:
        """The queries, in groups whose solves take some tens of megabytes an array."""
        size = max(2**22 // max(self.K.W.shape), 8)
        return np.split(x, range(size, len(x), size))

    def _solve_at(self, kernel: Kernel, x: Array) -> tuple[Array, Array]:
        """k* and K⁻¹k*, at the nodes."""
        k_star = kernel(self.K.nodes, x)
        return k_star, self.K.W.T @ self._solve(self.K.W @ k_star).X

    def _solve(self, B: Array) -> KrylovSolve:
        K, solver = self.K, self.fixed
        return conjugate_gradients(
            K.times_K, K.precondition, B, solver.tolerance, solver.iterations
        )
