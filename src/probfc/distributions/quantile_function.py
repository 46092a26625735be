"""A whole distribution from a table of its quantiles.

The table is joined by straight lines in the normal score z = Φ⁻¹(τ), and the outermost lines run
on. A normal distribution, whose quantile is μ + σz, is then met exactly, and any other is given
normal tails. The result is rounded and clipped to the support.

Corrections and averages of forecasts are simple sums on such tables, whatever the forecasts' forms.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from probfc._checks import Array
from probfc.distributions.base import Distribution, summarize
from probfc.distributions.quantiles import Interval, Quantiles
from probfc.distributions.samples import Samples
from probfc.distributions.support import REAL_LINE, Support
from probfc.scoring.integral import LADDER

TAIL = np.array([0.0001, 0.001, 0.005, 0.01, 0.025])
LEVELS = np.concatenate([TAIL, np.arange(1, 20) / 20, 1 - TAIL[::-1]])
SCORES = ndtri(LEVELS)
FARTHEST = 8.0  # the largest normal score whose level a float can tell from 1


class QuantileFunction(Distribution):
    """The distributions whose quantiles at `LEVELS` are `values`, on the last axis.

    >>> d = QuantileFunction(10 + 2 * SCORES)
    >>> print(d.quantile(0.123).round(4), d.crps(10).round(4))
    7.6798 0.4674
    """

    _arrays = ("values",)
    _inner = 1
    _settings = ("bounds",)
    values: Array

    def __init__(self, values: Array, bounds: Support = REAL_LINE) -> None:
        self._keep(values)
        self.bounds, self._counts = bounds, bounds.counts

    @classmethod
    def of(cls, d: Distribution, unrounded: bool = False) -> "QuantileFunction":
        """Any forecast as a table. Where it knows no tails, it is given them.

        With `unrounded`, each count k is spread over k ± ½, so that the table also shows where
        between two of its levels the quantile jumps.
        """
        if isinstance(d, QuantileFunction):
            return d
        if isinstance(d, Interval):
            d = Quantiles(np.stack(d.interval(), axis=-1), [d.alpha / 2, 1 - d.alpha / 2])
        if isinstance(d, Quantiles):
            values = interpolate(SCORES, ndtri(d.taus), d.values)
        elif isinstance(d, Samples):  # m members say nothing of levels beyond 1/m
            known = np.minimum(LEVELS, 1 - LEVELS) >= min(1 / d.draws.shape[-1], 0.25)
            values = interpolate(SCORES, SCORES[known], d._quantile(LEVELS[known]))
        else:
            values = d._quantile(LEVELS)
            if unrounded and d._counts:
                values = _unrounded(d, values)
        return cls(values, bounds_of([d]))

    def following(self, template: Distribution) -> "QuantileFunction":
        """These steps of a forecast, with paths that rise and fall as the template's do."""
        new = self.marginals()
        new.sampler = PathsLike(self.marginals(), template if template._joint else None)
        if template._stated == REAL_LINE:  # a floor that was only inferred stays unstated
            new._stated = REAL_LINE
        return new

    def at_score(self, z: Array) -> Array:
        """The lines at the normal scores z (..., k), before rounding and clipping."""
        return interpolate(z, SCORES, self.values)

    def log_score(self, y: ArrayLike) -> Array:
        d, y = self._against(y)
        (below, _), (at, slope) = d._score(y, strictly=True), d._score(y)
        side = np.where(below > 0, -1, 1)  # far above the median, 1 - F keeps the digits
        with np.errstate(divide="ignore", invalid="ignore"):
            mass = np.abs(ndtr(side * at) - ndtr(side * below))
            density = at**2 / 2 + np.log(np.sqrt(2 * np.pi) * slope)  # -log(φ(z) dz/dy)
            smooth = (at == below) & np.isfinite(at) & (not self._counts)
            return np.where(np.isnan(y), np.nan, np.where(smooth, density, -np.log(mass)))[()]

    def __repr__(self) -> str:
        return f"QuantileFunction({summarize(self)}, shape={self.shape})"

    def _score(self, y: Array, strictly: bool = False) -> tuple[Array, Array]:
        """The normal score of P(Y ≤ y), or of P(Y < y), and the slope dy/dz of the line there."""
        reaches = np.less if strictly else np.less_equal
        x = (np.ceil(y) - 0.5 if strictly else np.floor(y) + 0.5) if self._counts else y
        passed = reaches(self.values, x[..., None]).sum(axis=-1, keepdims=True)
        k = np.clip(passed - 1, 0, len(SCORES) - 2)
        values = np.broadcast_to(self.values, (*k.shape[:-1], len(SCORES)))
        left, right = (np.take_along_axis(values, k + i, axis=-1)[..., 0] for i in (0, 1))
        slope = (right - left) / np.diff(SCORES)[k[..., 0]]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = SCORES[k[..., 0]] + (x - left) / slope
        z = np.where(slope > 0, z, np.where(passed[..., 0], np.inf, -np.inf))  # a flat end
        z = np.where(reaches(self.bounds.lower, y), z, -np.inf)
        return np.where(reaches(self.bounds.upper, y), np.inf, z), slope

    def _cdf(self, y: Array) -> Array:
        return ndtr(self._score(y)[0])

    def _jump(self, y: Array) -> tuple[Array, Array]:
        return ndtr(self._score(y, strictly=True)[0]), self._cdf(y)

    def _quantile(self, taus: Array) -> Array:
        return self.bounds.nearest(self.at_score(ndtri(taus)))

    def _knots(self) -> Array:
        return self._quantile(np.union1d(LEVELS, LADDER[np.abs(ndtri(LADDER)) > SCORES[-1]]))

    def _support(self) -> Support:
        return self.bounds

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.bounds.nearest(self.at_score(rng.standard_normal((*self.shape, n))))


def _unrounded(d: Distribution, counts: Array) -> Array:
    """Each of the `counts` at `LEVELS`, moved by up to ½ to show where in its jump it lies."""
    below, at = (np.moveaxis(p, 0, -1) for p in d._jump(np.moveaxis(counts, -1, 0)))
    spread = counts + ((LEVELS - below) / (at - below + 1e-300)).clip(0.01, 0.99) - 0.5
    # A line from the flat top of a slow seller's zero would reach ½ too soon, and invent sales.
    # So the zero and the one share a line in z, which passes ½ just where the zero ends.
    end, next_end = (ndtri(d.cdf(k).clip(1e-9, 1 - 1e-9))[..., None] for k in (0, 1))
    line = 0.5 - (end - SCORES) / (next_end - end + 1e-9)
    return np.where(counts <= 1, np.minimum(spread, line.clip(0.51 * counts)), spread)


def interpolate(z: Array, scores: Array, values: Array) -> Array:
    """The lines through the points (scores, values), at z. Each case may have its own z."""
    if len(scores) == 1:
        return values.repeat(z.shape[-1], axis=-1)
    k = np.clip(scores.searchsorted(z) - 1, 0, len(scores) - 2)
    if z.ndim == 1:
        left, right = values[..., k], values[..., k + 1]
    else:
        left, right = (np.take_along_axis(values, k + i, axis=-1) for i in (0, 1))
    return left + (right - left) * ((z - scores[k]) / (scores[k + 1] - scores[k]))


def bounds_of(distributions: Sequence[Distribution]) -> Support:
    """One support that holds all that these distributions can draw, stated or not."""
    lowers, uppers, counts = [], [], []
    for d in distributions:
        stated, own = d.support, d._support()
        lowers.append(np.min(np.maximum(stated.lower, own.lower)))
        uppers.append(np.max(np.minimum(stated.upper, own.upper)))
        counts.append(np.all(stated.counts | own.counts))
    return Support(float(min(lowers)), float(max(uppers)), all(counts))


def unrounded_median(d: Distribution) -> Array:
    """The median, before a table rounds it or holds it within bounds."""
    return d.at_score(np.zeros(1))[..., 0] if isinstance(d, QuantileFunction) else d.median


def normal_scores(d: Distribution, y: Array, rng: np.random.Generator) -> Array:
    """Φ⁻¹ of the PIT of each y: standard normal, if y comes from `d`."""
    return ndtri(d.pit(y, rng)).clip(-FARTHEST, FARTHEST)


@dataclass(frozen=True, eq=False)
class PathsLike:
    """Paths with the given marginals, each at the levels that a path of the template reaches."""

    marginals: QuantileFunction
    template: Distribution | None

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        if self.template is None:
            z = self._lasting_shocks(n, rng)
        else:
            z = normal_scores(self.template, self.template.sample(n, rng).T, rng).T
        return self.marginals.bounds.nearest(self.marginals.at_score(z))

    def _lasting_shocks(self, n: int, rng: np.random.Generator) -> Array:
        """Normal scores whose dependence is read from the growth of the spread.

        In a linear model the error h steps ahead is Σ ψⱼ εₕ₋ⱼ over j < h, with the variance Σ ψⱼ².
        So each ψⱼ² is a rise in the variance: none for noise, and the same for a random walk.
        """
        from scipy.optimize import isotonic_regression

        spread = np.diff(self.marginals.at_score(np.array([-1.0, 1.0])))[:, 0]
        relative = spread / spread.max() if spread.any() else np.ones(len(spread))
        variance = isotonic_regression(relative**2).x + 1e-12
        psi = np.sqrt(np.diff(variance, prepend=0))
        shocks, size = rng.standard_normal((len(psi), n)), 2 * len(psi)
        sums = np.fft.irfft(np.fft.rfft(psi, size)[:, None] * np.fft.rfft(shocks, size, 0), axis=0)
        return sums[: len(psi)] / np.sqrt(variance)[:, None]
