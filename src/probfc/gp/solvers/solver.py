"""What a solver must do. Means, priors, learning and components are written once, above this.

A solver sees y = f(x) + ε, with f ~ GP(0, kernel) and independent ε ~ N(0, noise).
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from probfc._checks import Array
from probfc.kernels import Kernel

if TYPE_CHECKING:
    from probfc.gp.learning import Search


class Data(NamedTuple):
    """Observed rows: inputs (n, features), targets less the prior mean, and noise variances."""

    x: Array
    y: Array
    noise: Array

    def rows(self, index: slice | Array) -> "Data":
        """Some of the rows."""
        return Data(self.x[index], self.y[index], self.noise[index])


class Solution(ABC):
    """A GP with fixed hyperparameters, conditioned on data.

    Where a method takes `part`, it answers for that summand of the kernel, or for all if None.
    """

    kernel: Kernel
    log_likelihood: float
    jitter: float = 0.0
    diagnostics: dict[str, float] = {}  # how good an approximation is, by the solver's own measure

    @abstractmethod
    def gradient(self) -> Array:
        """∂ log_likelihood / ∂ log θ for each of the kernel's parameters, then for noise_std."""

    @abstractmethod
    def moments(self, x: Array, part: int | None) -> tuple[Array, Array]:
        """The posterior mean and variance of f at each row of x."""

    @abstractmethod
    def covariance(self, x: Array, part: int | None) -> Array:
        """The posterior covariance matrix of f at the rows of x."""

    def precision(self) -> tuple[Array, Array]:
        """K⁻¹y and the diagonal of K⁻¹, noise included in K: what leave-one-out needs."""
        raise ValueError("leave_one_out needs an exact solver; use Cholesky() or Kalman()")

    def extended(self, data: Data, known: int) -> "Solution | None":
        """The solution for `data`, whose first `known` rows are ours, if there is a short cut."""
        return None

    def summand(self, part: int | None) -> Kernel:
        """The kernel that `part` stands for."""
        return self.kernel if part is None else self.kernel.summands[part]


class Solver(ABC):
    """A way to condition a GP on data."""

    likelihood: ClassVar[str] = "exact"  # or "bound", or "estimate"

    @abstractmethod
    def solve(self, kernel: Kernel, data: Data) -> Solution:
        """Condition on data. All of the kernel's parameters are numbers."""

    def prepare(self, kernel: Kernel, x: Array) -> "Solver":
        """Refuse what this solver cannot take, and settle what must not change during learning."""
        return self

    def learn(self, search: "Search") -> Array:
        """The best point of the search. A solver whose gradient is noisy takes its own steps."""
        return search.climb()
