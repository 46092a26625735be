"""One forecast from a batch of GPs, by how well each has forecast the recent past.

Each draw's one-step errors e are weighted by recency, w = exp(−age / memory). They give the draw
its overall scale, and its likelihood gives its weight in the average:

    σ² = Σ w e² / Σ w,    log weight = −Σ w log(σ Lₜₜ).

The forecast has the mean and covariance of that average, with the spread and tails that
`calibration.py` finds.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from probfc._checks import Array
from probfc._linalg import inner, product
from probfc._run import require_memory
from probfc.distributions import Mixture
from probfc.forecasters.structural.calibration import MASSES, scale_factors, widening_by_lead
from probfc.gp.batch import Batch
from probfc.gp.batch.factors import factor

MARGIN = 1.05  # stands in for doubt about the amplitudes where there is only one draw
FEW = 200  # steps


@dataclass(frozen=True, eq=False)
class Average:
    """A batch of GPs conditioned on one series, with a weight and a σ² for each."""

    batch: Batch
    errors: Array
    weights: Array
    squares: Array
    recency: Array  # w, for all errors but the first
    widening: Array  # by steps ahead
    factors: Array  # on the scale, which give the tails

    @classmethod
    def of(cls, batch: Batch, z: Array, cycle: float) -> Self:
        """Condition `batch` on `z`, which has unit scale."""
        errors, n = batch.errors(z), len(z)
        # The first error is that of guessing the level, which no model can do.
        e, deviations = errors[:, 1:], np.array([L.diagonal()[1:] for L in batch.factors])
        # A quarter of the history: at least a few errors a cycle, and at most a few cycles.
        memory = max(6 * cycle**0.5, min(n / 4, max(60, 5 * cycle)))
        w = np.exp(-np.arange(n - 1)[::-1] / memory)
        squares = np.average(e**2, axis=1, weights=w) + 1e-30
        weights = softmax(-np.sum(w * np.log(np.sqrt(squares)[:, None] * deviations), axis=1))
        best, leads = weights.argmax(), int(min(n / 3, max(30, 4 * cycle)))
        widening = widening_by_lead(batch.factors[best], errors[best], leads)
        factors = scale_factors(np.einsum("s,sn->n", weights / np.sqrt(squares), np.abs(e)), w)
        factors *= MARGIN if len(weights) == 1 else 1
        return cls(batch, errors, weights, squares, w, widening, factors)

    def moments(self, x: Array, only: Array | float = 1.0) -> tuple[Array, Array]:
        """The mean and deviation at x of the terms marked in `only`."""
        means, variances = self.batch.moments(self.errors, x, only)
        mean = self.weights @ means
        variance = self.weights @ (self.squares[:, None] * variances + (means - mean) ** 2)
        ahead, leads = x[:, 0] - self.batch.x[-1, 0], 1 + np.arange(len(self.widening))
        return mean, np.sqrt(variance) * np.interp(ahead, leads, self.widening)

    def distribution(self, x: Array, mu: Array, sigma: Array, tails: bool) -> Mixture:
        """The distribution with this centre and scale whose steps move together as the GPs' do."""
        factors = self.factors if tails else np.ones(len(MASSES))
        sampler = JointDraws(self.light(), x, mu, sigma, factors)
        if len(self.weights) == 1 and len(x) <= FEW:  # cheap now, but later L must be made again
            vars(sampler)["correlation"] = self.correlation(x)
        return Mixture(mu[:, None], sigma[:, None] * factors, MASSES, sampler)

    def light(self) -> Self:
        """A copy without the Cholesky factors, which are too large for every forecast to hold."""
        return replace(self, batch=replace(self.batch))

    def correlation(self, x: Array) -> Array:
        """The correlation between new measurements at x."""
        require_memory(5 * len(x) ** 2, f"linking {len(x):,} steps", "ask for fewer, or quantiles")
        means = self.batch.moments(self.errors, x)[0]
        apart = means - self.weights @ means
        total = inner(apart, self.weights[:, None] * apart)
        for size, covariance in zip(self.weights * self.squares, self.batch.covariances(x)):
            total += size * covariance
        deviations = np.sqrt(total.diagonal())
        return total / deviations / deviations[:, None]


@dataclass(frozen=True, eq=False)
class JointDraws:
    """Whole futures: correlated normal steps, and one factor on the scale for each future."""

    average: Average
    x: Array
    mu: Array
    sigma: Array
    factors: Array

    @cached_property
    def correlation(self) -> Array:
        """The correlation between the steps."""
        return self.average.light().correlation(self.x)

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        L = factor(self.correlation)
        steps = product(L, rng.standard_normal((len(L), n))) * rng.choice(self.factors, n, p=MASSES)
        return self.mu[:, None] + self.sigma[:, None] * steps

    def cov(self) -> Array:
        """The covariance between the steps."""
        std = self.sigma * np.sqrt(MASSES @ self.factors**2)
        return self.correlation * np.outer(std, std)
