"""Joint draws from a normal: mean + R z, where R Rᵀ is the covariance and z is standard normal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc._linalg import product, square_root
from probfc._run import require_memory
from probfc.distributions import Normal


@dataclass(frozen=True, eq=False)
class Draws:
    """A sampler that builds the covariance matrix only when it is asked for draws."""

    mean: Array
    latent_covariance: Callable[[], Array]
    noise: Array | float

    def cov(self) -> Array:
        """The covariance matrix, noise included."""
        size = len(self.mean)
        require_memory(5 * size**2, f"the covariance of {size:,} points", "ask for fewer points")
        covariance = self.latent_covariance()
        variance = np.maximum(np.diag(covariance), 0) + self.noise
        np.fill_diagonal(covariance, variance)
        return covariance

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        z = rng.standard_normal((len(self.mean), n))
        return self.mean[:, None] + product(square_root(self.cov()), z)


def joint_normal(
    mean: Array, variance: Array, covariance: Callable[[], Array], noise: Array | float = 0.0
) -> Normal:
    """The function's values, plus independent noise, as a Normal whose draws are joint."""
    # Rounding can leave a variance that should be zero just below it.
    return Normal(mean, np.sqrt(np.maximum(variance, 0) + noise), Draws(mean, covariance, noise))
