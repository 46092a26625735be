"""The distribution of demand: whether anything is sold, and if so how much.

    Y = 0 with probability 1 − p, and otherwise a size with mean m and variance v.

A size that is a count is 1 plus a negative binomial. Any other size is gamma. Given p, and the
mean μ and variance σ² of Y itself, the size must have

    m = μ / p,    v = (σ² + μ²) / p − m².

`RandomSales` finds those three for sales at an uncertain rate, and simulates them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaln, gammainc, gammaincinv, gammaln, xlogy

from probfc._checks import Array
from probfc.distributions import Distribution, Support

TINY = 1e-6  # keeps a size that never varies, or a Poisson size, inside its family


class Hurdle(Distribution):
    """Zero, or with probability `p` a size: a gamma, or 1 plus a Poisson count of that gamma.

    Examples
    --------
    >>> d = Hurdle.matching(p=0.25, mean=0.5, variance=1.25, counts=True)
    >>> print(d.cdf(0), d.quantile([0.7, 0.8, 0.99]))
    0.75 [0. 1. 5.]
    """

    _arrays = ("p", "form", "scale")
    _settings = ("_counts",)
    p: Array
    form: Array  # the gamma's shape parameter
    scale: Array

    def __init__(self, p: Array, form: Array, scale: Array, counts: bool) -> None:
        self._keep(p, form, scale)
        self._counts = counts

    @classmethod
    def matching(cls, p: ArrayLike, mean: ArrayLike, variance: ArrayLike, counts: bool) -> Self:
        """The distribution with this chance of a sale, mean and variance, or the nearest one."""
        mean = np.asarray(mean)
        p = np.minimum(p, mean / (1 + TINY)) if counts else np.asarray(p)  # a count is 1 or more
        m = mean / p
        v = (variance + mean**2) / p - m**2
        if counts:  # a Poisson count of a gamma has the gamma's variance plus its mean
            m, v = m - 1, v - (m - 1)
        scale = np.maximum(v / m, TINY * (1 if counts else m))
        return cls(p, m / scale, scale, counts)

    @property
    def mean(self) -> Array:
        return self.p * (self._counts + self.form * self.scale)

    @property
    def std(self) -> Array:
        v = self.form * self.scale * (self.scale + self._counts)
        return np.sqrt(self.p * v + (1 - self.p) / self.p * self.mean**2)

    def log_score(self, y: ArrayLike) -> Array:
        d, y = self._against(y)
        x, k, theta = np.where(y > 0, y, 1.0), d.form, d.scale
        if self._counts:
            size = -np.log(x - 1 + k) - betaln(k, x) + xlogy(x - 1, theta)
            size -= (x - 1 + k) * np.log1p(theta)
        else:
            size = xlogy(k - 1, x / theta) - x / theta - gammaln(k) - np.log(theta)
        with np.errstate(divide="ignore"):
            score = -np.where(y > 0, np.log(d.p) + size, np.log1p(-d.p))
        impossible = (y < 0) | (self._counts & (y % 1 > 0))
        return np.where(np.isnan(y), np.nan, np.where(impossible, np.inf, score))[()]

    def _support(self) -> Support:
        return Support(lower=0, counts=self._counts)

    def _cdf(self, y: Array) -> Array:
        if self._counts:
            whole = np.clip(np.floor(y), 1, 1e15)
            size = betainc(self.form, whole, 1 / (1 + self.scale)) * (y >= 1)
        else:
            size = gammainc(self.form, np.maximum(y, 0) / self.scale)
        return (1 - self.p * (1 - size)) * (y >= 0)

    def _jump(self, y: Array) -> tuple[Array, Array]:
        below, at = super()._jump(y)
        return below * (y > 0), at

    def _quantile(self, taus: Array) -> Array:
        d = self._map(lambda array: array[..., None])
        if not self._counts:
            return d.scale * gammaincinv(d.form, np.maximum(1 - (1 - taus) / d.p, 0))
        # Bisection on whole numbers, below the bound that Cantelli's inequality gives.
        high = np.ceil(d.mean + d.std * np.sqrt(taus / (1 - taus)))
        low = np.full_like(high, -1)
        for _ in range(int(np.log2(high.max() + 1)) + 1):
            middle = (low + high + 1) // 2
            reached = d._cdf(middle) >= taus
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return high

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        d = self._map(lambda array: array[..., None])
        size: Array = rng.gamma(d.form, d.scale, (*self.shape, n))
        if self._counts:
            size = 1.0 + rng.poisson(size)
        return size * (rng.random(size.shape) < d.p)


@dataclass(frozen=True, eq=False)
class RandomSales:
    """Sales that come at random, times a factor that all steps share: a gamma of mean 1."""

    mean: Array
    occasions: Array  # for each unit of the mean, so that P(no sale) = exp(−occasions × mean)
    uncertainty: Array  # the factor's variance
    dispersion: float
    counts: bool

    def marginals(self) -> Hurdle:
        """Each step's distribution, with its chance of a sale averaged over the factor."""
        p = -np.expm1(-np.log1p(self.occasions * self.mean * self.uncertainty) / self.uncertainty)
        variance = self.dispersion * self.mean + self.uncertainty * self.mean**2
        return Hurdle.matching(p, self.mean, variance, self.counts)

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        mean = self.mean[:, None] * rng.gamma(1 / self.uncertainty, self.uncertainty, n).clip(TINY)
        p = -np.expm1(-self.occasions * mean)
        return Hurdle.matching(p, mean, self.dispersion * mean, self.counts).sample(1, rng)[..., 0]
