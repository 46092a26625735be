"""A covariance that is never stored, and a low-rank stand-in for it that is cheap to invert.

The observations have covariance K = W G Wᵀ + Λ. G is the kernel at some nodes, W reads each row's
value off the nodes, and Λ is the noise. A pivoted Cholesky factor, G ≈ FᵀF, gives the
preconditioner P = W FᵀF Wᵀ + Λ, and Woodbury's identity its inverse:

    P⁻¹ = Λ⁻¹ − Λ⁻¹ W UᵀU Wᵀ Λ⁻¹,  with U = C⁻¹F and C Cᵀ = I + F Wᵀ Λ⁻¹ W Fᵀ
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from probfc._checks import Array
from probfc._linalg import product, solve_lower
from probfc.gp.solvers.shared.low_rank import ROUNDING, LowRank
from probfc.gp.solvers.shared.pivots import NEGLIGIBLE, pivoted_cholesky
from probfc.kernels import Kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ImplicitMatrix(ABC):
    """K and P as things to multiply by. W is a sparse matrix; a subclass knows how to use G."""

    def __init__(
        self, kernel: Kernel, nodes: Array, W: "csr_array", noise: Array, rank: int
    ) -> None:
        # K's largest eigenvalue can be its trace, and noise far below that is lost to rounding.
        least = 10 * ROUNDING * len(noise) * kernel.diagonal(nodes).mean()
        self.jitter = float(max(least - noise.min(), 0))
        noise = noise + self.jitter
        self.kernel, self.nodes, self.W, self.noise = kernel, nodes, W, noise[:, None]
        pivots, F, remainder = pivoted_cholesky(kernel, nodes, abs(W).T @ (1 / noise), rank)
        self.precision = (W.T @ W.multiply(1 / self.noise)).tocsr()  # Wᵀ Λ⁻¹ W
        self.low_rank = LowRank(nodes[pivots], F[:, pivots].T, product(F, self.precision @ F.T))
        self.U = solve_lower(self.low_rank.C, F)
        self.P_is_K = remainder <= NEGLIGIBLE

    @abstractmethod
    def times_G(self, V: Array) -> Array:
        """G V."""

    @abstractmethod
    def pullback(self, A: Array, B: Array) -> Array:
        """Σ M ∘ ∂G/∂log θ, for M = Wᵀ Λ⁻¹ W + A Bᵀ."""

    def times_K(self, V: Array) -> Array:
        """K V."""
        return self.W @ self.times_G(self.W.T @ V) + self.noise * V

    def precondition(self, V: Array) -> Array:
        """P⁻¹ V."""
        at_pivots = product(self.U, self.W.T @ (V / self.noise))
        return (V - self.W @ product(self.U.T, at_pivots)) / self.noise

    def probes(self, count: int, rng: np.random.Generator) -> Array:
        """Columns with covariance P. Random signs give steadier traces than normal draws."""
        own, shared = (
            rng.integers(0, 2, (rows, count), np.int8) * 2.0 - 1
            for rows in (len(self.noise), len(self.U))
        )
        signal = product(self.U.T, product(self.low_rank.C.T, shared))  # Fᵀ = UᵀCᵀ
        return self.W @ signal + np.sqrt(self.noise) * own
