"""The forecast of z: the GP's bell, with heavier tails and with shocks. Marginals and paths.

z = mean + factor × std × (correlated normal steps) + the shocks that strike
"""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc._linalg import jittered_cholesky, product, solve_lower
from probfc._run import blocks, require_memory
from probfc.distributions import Mixture
from probfc.forecasters.structural.posterior import Process
from probfc.forecasters.structural.shocks import Shock
from probfc.forecasters.structural.spread import MASSES

STRIDE = 400  # the steps of a path that are drawn at once


@dataclass(frozen=True, eq=False)
class Predictive:
    """The forecast at the times t. Calling it draws whole futures."""

    process: Process
    t: Array
    loadings: Array  # whose product with themselves is R A⁻¹ Rᵀ / σ²
    mean: Array
    std: Array
    factors: Array
    shocks: list[Shock]

    def mixture(self) -> Mixture:
        """The distribution at each step, as a mixture of normals. Two shocks seldom coincide."""
        mean, std = self.mean[:, None], self.std[:, None]
        mu, sigma, weights = mean + 0 * MASSES, std * self.factors, MASSES + 0 * mean
        for shock in self.shocks:
            chance = shock.chance[:, None]
            mu = np.hstack([mu, mean + shock.mean[:, None]])
            sigma = np.hstack([sigma, np.hypot(std, shock.std)])
            weights = np.hstack([weights * (1 - chance), chance])
        return Mixture(mu, sigma, weights, sampler=self)

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        steps = self._normal_steps(n, rng) * rng.choice(self.factors, n, p=MASSES)
        paths = self.mean[:, None] + self.std[:, None] * steps
        for chance, mean, std, lasts in self.shocks:
            shape = (n,) if lasts else paths.shape
            struck = rng.random(shape) < chance[:, None]
            paths += struck * (mean[:, None] + rng.normal(0, std, shape))
        return paths

    def cov(self) -> Array:
        """The covariance between the steps."""
        require_memory(5 * len(self.t) ** 2, "this covariance", "ask for fewer steps")
        std = self.std * np.sqrt(MASSES @ self.factors**2)
        total = self._correlation(np.arange(len(std))) * np.outer(std, std)
        for chance, mean, spread, lasts in self.shocks:
            shared = np.minimum.outer(chance, chance) * (spread**2 + np.outer(mean, mean))
            shared -= np.outer(chance * mean, chance * mean)
            total += shared if lasts else np.diag(shared.diagonal())
        return total

    def _correlation(self, steps: Array) -> Array:
        loadings = self.loadings[steps]
        covariance = self.process.covariance(self.t[steps]) + loadings @ loadings.T
        std = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        return covariance / std / std[:, None]

    def _normal_steps(self, n: int, rng: np.random.Generator) -> Array:
        """Standard normal steps with the GP's correlation, at a cost linear in the horizon.

        Each stretch is drawn given the one before it and a sample of those further back: the
        approximation of Vecchia (1988).
        """
        steps = np.empty((len(self.t), n))
        for stretch in blocks(len(steps), 1, STRIDE):
            new, near = np.arange(len(steps))[stretch], max(stretch.start - STRIDE // 2, 0)
            far = np.random.default_rng(0).permutation(near)[: STRIDE // 2]
            given = np.concatenate([np.sort(far), np.arange(near, stretch.start)])
            L, k = jittered_cholesky(self._correlation(np.append(given, new))), len(given)
            steps[new] = product(L[k:, k:], rng.standard_normal((len(new), n)))
            if k:
                steps[new] += product(L[k:, :k], solve_lower(L[:k, :k], steps[given]))
        return steps
