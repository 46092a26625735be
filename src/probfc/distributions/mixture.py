"""Mixtures of normals: what an ensemble, or an average over hyperparameters, predicts.

    F(y) = Σ w_k Φ((y - μ_k) / σ_k)

The variance is the mean of the components' variances plus the variance of their means. Quantiles
have no closed form, and are not those of a normal with that variance: they solve F(x) = τ.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from probfc import scoring
from probfc._checks import Array
from probfc._run import blocks
from probfc.distributions.base import Distribution
from probfc.distributions.joint import Sampler
from probfc.scoring._blocks import BLOCK
from probfc.scoring._cases import as_components
from probfc.scoring.closed_forms import mean_absolute_normal, standardized


class Mixture(Distribution):
    """Mixtures of normals, with components on the last axis and equal `weights` by default.

    >>> d = Mixture(mu=[-2, 2], sigma=1)
    >>> print(round(d.std**2, 6), d.quantile(0.95).round(6))
    5.0 3.281552
    """

    _arrays = ("mu", "sigma", "weights")
    _inner = 1
    mu: Array
    sigma: Array
    weights: Array

    def __init__(
        self,
        mu: ArrayLike,
        sigma: ArrayLike,
        weights: ArrayLike | None = None,
        sampler: Sampler | None = None,
    ) -> None:
        self._keep(*as_components(mu, sigma, weights))
        self.sampler = sampler

    @property
    def mean(self) -> Array:
        return np.vecdot(self.weights, self.mu)

    @property
    def std(self) -> Array:
        between = self.mu - self.mean[..., None]
        return np.sqrt(np.vecdot(self.weights, self.sigma**2 + between**2))

    def crps(self, y: ArrayLike) -> Array:
        return scoring.crps_mixture(y, mu=self.mu, sigma=self.sigma, weights=self.weights)

    def log_score(self, y: ArrayLike) -> Array:
        return scoring.log_score_mixture(y, mu=self.mu, sigma=self.sigma, weights=self.weights)

    def padded(self, components: int) -> "Mixture":
        """The same distributions with that many components. The added ones have no weight."""
        index = np.arange(components)
        if components == self.mu.shape[-1]:
            return self
        wider = self._map(lambda array: array.take(index, axis=-1, mode="wrap"))
        wider.weights[..., self.mu.shape[-1] :] = 0
        return wider

    def _distance(self, y: Array) -> Array:
        return np.vecdot(self.weights, mean_absolute_normal(self.mu - y[..., None], self.sigma))

    def _cdf(self, y: Array) -> Array:
        each = ndtr(standardized(y[..., None], self.mu, self.sigma))
        return np.minimum(np.vecdot(self.weights, each), 1)

    def _jump(self, y: Array) -> tuple[Array, Array]:
        at = self._cdf(y)
        atoms = np.vecdot(self.weights, (self.sigma == 0) & (y[..., None] == self.mu))
        return np.maximum(at - atoms, 0), at

    def _quantile(self, taus: Array) -> Array:
        k = self.mu.shape[-1]
        mu, sigma, weights = (a.reshape(-1, k) for a in (self.mu, self.sigma, self.weights))
        case, tau = np.arange(len(mu)).repeat(len(taus)), np.tile(taus, len(mu))
        result = np.empty(len(tau))
        for block in blocks(len(tau), k, BLOCK):
            rows = case[block]
            result[block] = _invert(mu[rows], sigma[rows], weights[rows], tau[block])
        return result.reshape(*self.shape, len(taus))

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        u = rng.random((*self.shape, n))
        chosen = np.zeros(u.shape, dtype=int)
        for edge in np.moveaxis(self.weights.cumsum(axis=-1), -1, 0)[:-1]:
            chosen += u >= edge[..., None]
        mu, sigma = (np.take_along_axis(a, chosen, axis=-1) for a in (self.mu, self.sigma))
        return mu + sigma * rng.standard_normal(u.shape)


def _invert(mu: Array, sigma: Array, weights: Array, tau: Array) -> Array:
    """Solve F(x) = tau in each row by Newton's method, halving a bracket where that fails."""
    # The mixture's quantile lies between those of its components.
    target = ndtri(tau)
    own = mu + sigma * target[:, None]
    low, high, x = np.nextafter(own.min(axis=1), -np.inf), own.max(axis=1), np.vecdot(weights, own)
    # Above the median we add up 1 - F, which keeps the digits that F loses near 1.
    side = np.where(tau > 0.5, -1.0, 1.0)
    result, rows, last = np.empty_like(x), np.arange(len(x)), np.full(len(x), np.inf)
    while len(rows):
        s, w = sigma[rows], weights[rows]
        z = standardized(x[:, None], mu[rows], s)
        tail = np.vecdot(w, ndtr(side[rows, None] * z))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            # Newton works on Φ⁻¹(F(x)), which is a straight line for one normal.
            probit = side[rows] * ndtri(np.minimum(tail, 1))
            slope = np.vecdot(w, np.exp((probit[:, None] ** 2 - z**2) / 2) / s)
            error = probit - target[rows]
            step = error / slope
        reached = error >= -1e-14
        low, high = np.where(reached, low, x), np.where(reached, x, high)
        middle = low + (high - low) / 2
        solved = (np.abs(error) < 1e-8) & (np.abs(step) <= 1e-6 * (high - low + s.max(axis=1)))
        done = solved | ~((low < middle) & (middle < high))
        result[rows] = np.where(solved, x - step, high)
        trusted = (low < x - step) & (x - step < high) & (np.abs(step) < last / 2)
        new = np.where(trusted, x - step, middle)
        rows, low, high, last, x = (a[~done] for a in (rows, low, high, np.abs(new - x), new))
    return result
