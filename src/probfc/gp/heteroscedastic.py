"""Noise that varies with x: y = f(x) + σ(x) ε, where log σ is a second GP (Goldberg et al., 1998).

Each of the two is easy once the other is known, so they take turns, as in Kersting et al. (2007):

1. Given σ, f is an exact GP. Let eᵢ be its standardised error when yᵢ is left out.
2. If σ is right, eᵢ ~ N(0, 1), so rᵢ = σᵢ eᵢ ~ N(0, σᵢ²). Unlike a plain residual, rᵢ does not
   shrink where f follows the noise. So g = log σ is a GP with the likelihood r ~ N(0, exp 2g).
3. Its Laplace approximation g ~ N(μ, s²) gives the next σ² = E exp 2g = exp(2μ + 2s²).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array
from probfc.gp.latent import LatentPosterior, fit_latent
from probfc.gp.posterior import Posterior
from probfc.kernels import Kernel
from probfc.likelihoods import Likelihood

ROUNDS = 8  # at most
SETTLED = 0.1  # the root mean square change in log σ at which the turns end
FLOOR = 1e-4  # of r, over its root mean square: a run of exact zeros would take log σ to −∞
LARGEST = 150  # of log σ, so that σ² stays finite however far a trend is followed


def fit_heteroscedastic(
    fit: Callable[["VaryingNoise | None"], Posterior], kernel: Kernel, progress: bool
) -> Posterior:
    """Learn σ(x) under `kernel`. `fit` learns f given a noise, or given None a constant one."""
    f = fit(None)
    for _ in range(ROUNDS):
        sigma = np.sqrt(f._data.noise)
        alpha, precision = f._solution.precision()
        r = sigma * alpha / np.sqrt(precision)  # by Rasmussen and Williams' equation 5.12
        r = np.hypot(r, FLOOR * (np.sqrt(np.mean(r**2)) or sigma))
        noise = VaryingNoise(fit_latent(kernel, LogNoise(), None, f._data.x, r, progress))
        f = fit(noise)
        if np.mean(np.log(f._data.noise / sigma**2) ** 2) < (2 * SETTLED) ** 2:
            break
    return f


@dataclass(frozen=True)
class VaryingNoise:
    """The learned σ(x). `log_std` is the GP of its logarithm, with its `kernel` and `latent`."""

    log_std: LatentPosterior

    def __call__(self, x: ArrayLike) -> Array:
        g = self.log_std.latent(x)
        return np.exp(np.clip(g.mean + g.std**2, -LARGEST, LARGEST))

    def __repr__(self) -> str:
        return f"exp of a GP with {self.log_std.kernel!r}"


class LogNoise(Likelihood):
    """y ~ N(0, exp 2f): an error, given the logarithm of its standard deviation."""

    def log_density(self, y: Array, f: Array) -> Array:
        return -f - _squared_score(y, f) / 2 - np.log(2 * np.pi) / 2

    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        z2 = _squared_score(y, f)
        return z2 - 1, -2 * z2, 4 * z2

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        return rng.normal(0, np.exp(f))

    def rough_latent(self, y: Array) -> Array:
        return np.log(y) + (np.log(2) + np.euler_gamma) / 2  # which is −E log |ε|

    def level(self, y: Array) -> float:
        return float(self.rough_latent(y).mean())


def _squared_score(y: Array, f: Array) -> Array:
    """(y / exp f)², which stays finite at a wild trial of f."""
    return np.exp(2 * np.minimum(np.log(y) - f, LARGEST))
