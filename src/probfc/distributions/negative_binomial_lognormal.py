"""Overdispersed counts whose rate is uncertain: Y ~ NB(mean exp f, shape r), with f ~ N(μ, σ²).

    P(Y = k | f) = Γ(k + r) / (Γ(r) k!) pᵏ (1 − p)ʳ,    logit p = f − log r

As in `poisson_lognormal.py`, each integral over f is a trapezoid rule that follows the integrand.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import (
    betainc,
    betaln,
    expit,
    gammainccinv,
    log_expit,
    logsumexp,
    ndtr,
    ndtri,
    softmax,
)

from probfc._checks import Array, as_array, refuse_where
from probfc.distributions.base import Distribution
from probfc.distributions.inversion import invert_cdf
from probfc.distributions.poisson_lognormal import PoissonLogNormal, poisson_draws
from probfc.distributions.support import COUNTS, Support
from probfc.scoring._cases import as_spread, paired

BISECTIONS = 60


class NegativeBinomialLogNormal(Distribution):
    """Negative binomial counts whose log mean is normal: what a GP with that likelihood predicts.

    Parameters
    ----------
    mu : array
        The means of the log rate.
    sigma : array
        Its standard deviations.
    dispersion : array
        1 / r. Given the rate, a count's variance is rate + dispersion rate².

    Examples
    --------
    >>> d = NegativeBinomialLogNormal(mu=np.log(10), sigma=0.0, dispersion=0.5)
    >>> print(d.mean.round(2), (d.std**2).round(2), d.quantile([0.05, 0.5, 0.95]))
    10.0 60.0 [ 1.  8. 25.]
    """

    _arrays = ("mu", "sigma", "dispersion")
    _counts = True
    mu: Array
    sigma: Array
    dispersion: Array

    def __init__(self, mu: ArrayLike, sigma: ArrayLike, dispersion: ArrayLike) -> None:
        spread = as_array(dispersion, "dispersion")
        refuse_where(spread <= 0, spread, "dispersion", "it must be positive")
        mu, sigma = as_array(mu, "mu"), as_spread(sigma, "sigma")
        self._keep(*paired(mu=mu, sigma=sigma, dispersion=spread))

    @property
    def mean(self) -> Array:
        return PoissonLogNormal(self.mu, self.sigma).mean

    @property
    def std(self) -> Array:
        # The gamma adds dispersion E[rate²] to the Poisson's variance.
        rate_rms = PoissonLogNormal(self.mu, np.sqrt(2) * self.sigma).mean
        poisson = PoissonLogNormal(self.mu, self.sigma).std
        return np.hypot(poisson, np.sqrt(self.dispersion) * rate_rms)

    def log_score(self, y: ArrayLike) -> Array:
        d, y = self._against(y)
        impossible = d.support.excludes(y)
        k = np.where(impossible, 0, y)[..., None]
        mu, r = d.mu[..., None], 1 / d.dispersion[..., None]
        variance = np.maximum(d.sigma[..., None] ** 2, 1e-18)
        # The integrand peaks where (f − μ) / σ² = k − (k + r) p: between μ and about log k.
        low, high = -variance * r, np.maximum(np.log1p(k) - mu, 0)
        for _ in range(BISECTIONS):
            peak = (low + high) / 2
            p = expit(mu + peak - np.log(r))
            rises = k * (1 - p) - r * p > peak / variance
            low, high = np.where(rises, peak, low), np.where(rises, high, peak)
        width, t = (1 / variance + (k + r) * p * (1 - p)) ** -0.5, np.linspace(-4, 4, 321)
        offset, cell = peak + width * np.sinh(t), width * np.cosh(t) * (t[1] - t[0])  # f − μ
        log_normal = -(offset**2 / variance + np.log(2 * np.pi * variance)) / 2
        terms = log_negative_binomial(k, mu + offset, r) + log_normal + np.log(cell)
        return np.where(impossible, np.inf, -logsumexp(terms, axis=-1))[()]

    def _cdf(self, y: Array) -> Array:
        # F(k) = P(p < B) for B ~ Beta(k + 1, r). We integrate over the narrower of the two logits.
        a, r = np.floor(y).clip(0, 1e300) + 1, 1 / self.dispersion
        a, r, mu, sigma = np.broadcast_arrays(a, r, self.mu - np.log(r), self.sigma)
        F, narrow = np.empty(a.shape), sigma < np.sqrt(np.minimum(1 / a + 1 / r, 1))
        for cases, integral in ((narrow, _over_the_rate), (~narrow, _over_the_beta)):
            F[cases] = integral(*(values[cases, None] for values in (a, r, mu, sigma)))
        return np.where(y < 0, 0, np.minimum(F, 1))

    def _quantile(self, taus: Array) -> Array:
        # A bracket: the rate and the gamma each leave a third of the upper tail outside.
        d, tail = self[..., None], (1 - taus) / 3
        gamma = np.maximum(gammainccinv(1 / d.dispersion, tail) * d.dispersion, 1)
        rate = gamma * PoissonLogNormal(d.mu - d.sigma * ndtri(tail), 0).mean
        high = rate + 8 * np.sqrt(rate) + 30
        return invert_cdf(d._cdf, taus, np.full(high.shape, -1.0), high, counts=True)

    def _support(self) -> Support:
        return COUNTS

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        f = self.mu[..., None] + self.sigma[..., None] * rng.standard_normal((*self.shape, n))
        return negative_binomial_draws(f, 1 / self.dispersion[..., None], rng)


def log_negative_binomial(k: Array, f: Array, r: Array | float) -> Array:
    """log NB(k; mean exp f, shape r)."""
    logit = f - np.log(r)
    return k * log_expit(logit) + r * log_expit(-logit) - np.log(k + r) - betaln(k + 1, r)


def negative_binomial_draws(f: Array, r: Array | float, rng: np.random.Generator) -> Array:
    """A count for each log mean: a Poisson one, whose rate is multiplied by a gamma of mean 1."""
    with np.errstate(divide="ignore"):  # a gamma of tiny shape may be exactly 0
        return poisson_draws(f + np.log(rng.gamma(r, 1 / r, f.shape)), rng)


def _over_the_rate(a: Array, r: Array, mu: Array, sigma: Array) -> Array:
    """E P(B > p), over a grid of logit p."""
    z = np.linspace(-7.2, 7.2, 33)
    return np.vecdot(betainc(r, a, expit(-mu - sigma * z)), softmax(-(z**2) / 2))


def _over_the_beta(a: Array, r: Array, mu: Array, sigma: Array) -> Array:
    """E P(p < B), over a grid of logit B. Its right tail is the longer, the smaller r is."""
    reach = np.arcsinh(10 / np.minimum(r, 1))
    t = -2.8 + (2.8 + reach) * np.linspace(0, 1, 97)
    logit = np.log(a / r) + 3 * np.sinh(t) * np.sqrt(np.minimum(1 / a + 1 / r, 1))
    weights = softmax(a * log_expit(logit) + r * log_expit(-logit) + np.log(np.cosh(t)), axis=-1)
    return np.vecdot(ndtr((logit - mu) / sigma), weights)
