"""One forecast from a batch of GPs, by how well each has forecast the recent past.

Each draw's one-step errors e are weighted by recency, w = exp(−age / memory). They give the draw
its overall scale and its weight in the average:

    σ² = Σ w e² / Σ w,    log weight = −Σ w log(σ Lₜₜ).

The forecast has the mean and covariance of that average. Its own scale is uncertain, because it
comes from few errors and because calm and wild spells alternate, and that fattens its tails.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from probfc._checks import Array
from probfc._linalg import inner
from probfc._run import require_memory
from probfc.distributions import Mixture
from probfc.gp.batch import Batch, factor

# Five points and weights that stand in for a standard normal variable.
NODES, MASSES = np.polynomial.hermite_e.hermegauss(5)
MASSES = MASSES / MASSES.sum()
MARGIN = 1.05  # errors on the data that a model was fitted to are a little smaller than new ones


@dataclass(frozen=True, eq=False)
class Average:
    """A batch of GPs conditioned on one series, with a weight and a scale σ² for each."""

    batch: Batch
    errors: Array
    weights: Array
    squares: Array
    recency: Array  # the weight of each error in σ²
    stretch: Array  # five values, with the chances MASSES, for the factor on a forecast's scale

    @classmethod
    def of(cls, batch: Batch, z: Array, cycle: float, bell: bool) -> Self:
        """Condition `batch` on `z`."""
        errors = batch.errors(z)
        # The first error is that of guessing the level, which no model can do.
        e, deviations = errors[:, 1:], np.array([L.diagonal()[1:] for L in batch.factors])
        memory = max(6 * cycle**0.5, min(len(z) / 3, max(60, 5 * cycle)))
        w = np.exp(-np.arange(len(z) - 1)[::-1] / memory)
        count, recency = w.sum(), w / w.sum()
        squares = e**2 @ recency + 1e-30  # z has unit scale, so this is below rounding
        weights = softmax(-count * (np.log(squares) / 2 + np.log(deviations) @ recency))
        # For normal errors E|e| / σ is √(2/π). If log σ varies by s², it is exp(−s²/2) of that.
        ratio = weights @ (np.abs(e) @ recency / np.sqrt(squares)) * np.sqrt(np.pi / 2)
        spells = -2 * np.log(np.clip(ratio, 0.8, 1))
        # The first factor is uncertain, and the second keeps the spells from adding variance.
        stretch = np.exp(np.sqrt(spells + 0.5 / count) * NODES) * np.exp(-spells) * MARGIN
        return cls(batch, errors, weights, squares, recency, stretch if bell else stretch**0)

    def moments(self, x: Array, only: Array | float = 1.0) -> tuple[Array, Array, Array]:
        """The mean and deviation at x, and how far each draw's mean lies from that mean."""
        means, variances = self.batch.moments(self.errors, x, only)
        mean = self.weights @ means
        variance = self.weights @ (self.squares[:, None] * variances + (means - mean) ** 2)
        return mean, np.sqrt(variance), means - mean

    def distribution(self, x: Array, mu: Array, sigma: Array, apart: Array) -> Mixture:
        """The distribution with this centre and scale whose steps move together as the GPs' do."""
        light = replace(self, batch=replace(self.batch))  # a forecast should not hold the factors
        sampler = JointDraws(light, x, apart, mu, sigma)
        return Mixture(mu[:, None], sigma[:, None] * self.stretch, MASSES, sampler)


@dataclass(frozen=True, eq=False)
class JointDraws:
    """Whole futures: correlated normal steps, and one stretch of the scale for each future."""

    average: Average
    x: Array
    apart: Array
    mu: Array
    sigma: Array

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        normal = inner(factor(self._correlation()).T, rng.standard_normal((len(self.x), n)))
        stretch = rng.choice(self.average.stretch, n, p=MASSES)
        return self.mu[:, None] + self.sigma[:, None] * stretch * normal

    def cov(self) -> Array:
        """The covariance between the steps."""
        return (
            self._correlation()
            * np.outer(self.sigma, self.sigma)
            * (MASSES @ self.average.stretch**2)
        )

    def _correlation(self) -> Array:
        steps, average = len(self.x), self.average
        require_memory(5 * steps**2, f"linking {steps:,} steps", "forecast fewer, or use quantiles")
        total = inner(self.apart, average.weights[:, None] * self.apart)
        covariances = replace(average.batch).covariances(self.x)
        for size, covariance in zip(average.weights * average.squares, covariances):
            total += size * covariance
        deviations = np.sqrt(total.diagonal())
        return total / deviations / deviations[:, None]
