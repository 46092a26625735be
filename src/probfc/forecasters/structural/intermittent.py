"""A second reading of a series: demand that is sparse, lumpy, or has only just begun.

No bell curve describes a handful of sales. Here they arrive at random at a rate λ, so that

    E[y] = λ,    Var[y] = φλ,    P(y = 0) = exp(−λ / s),

with a dispersion φ and a size s of one sale. For Poisson counts both are 1. The rate is a level
times a profile b, which is the GP's forecast to a power between 0 (ignore it) and 1 (follow it).
The level has a gamma distribution, in which old values are discounted by δ a step:

    level = (prior + Σ δᵃᵍᵉ y) / Σ δᵃᵍᵉ b,    its variance = φ level / Σ δᵃᵍᵉ b.

That is exponential smoothing, with the uncertainty that so few sales leave. Each pair of a power
and a δ is weighted by its one-step forecasts, and so is this whole reading against the GP's.

Harvey and Fernandes (1989), Time series models for count or qualitative observations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from probfc._checks import Array
from probfc.distributions import Blend, Distribution
from probfc.distributions.quantile_function import QuantileFunction
from probfc.forecasters.structural.hurdle import Hurdle, RandomSales, chance_of_a_sale

RECENT = 400  # values; older ones are discounted to nearly nothing
POWERS = np.array([0, 0.5, 1])
DISCOUNTS = np.array([0.7, 0.82, 0.9, 0.95, 0.98, 0.995])
MIDDLE, SLOW = 3, 4  # places in DISCOUNTS
# A profile has to prove itself: fitted to a few sales, it is mostly noise.
LOG_PRIOR = np.log([2, 2.5, 3, 2, 1.5, 1.5]) - 6 * POWERS[:, None]
PRIOR_SALES = 0.35  # seen before any data, so that a run of zeros never rules a sale out
PRIOR_DISPERSION = 0.35  # beyond Poisson's, as a share of the average sale
PRIOR_VALUES = 8  # how many values that guess is worth
TEMPERING = 0.8  # sales are not quite independent, so their likelihood is trusted a little less
LEAST_UNCERTAINTY = 0.03  # the level's relative variance, however many sales there were
DRIFT = 0.15  # the share of exponential smoothing's drift that lasts
LEAST_PROFILE = 0.05  # of the average value
YOUNG_LOG_ODDS = 7.0  # a few equal counts are no proof of a constant
HEADROOM = 2.0  # demand has no ceiling, so one that is stated must lie this far above the values
SURPRISE = 1e-4  # the least probability that one value can get, so that none decides alone


@dataclass(frozen=True, eq=False)
class Intermittent:
    """This reading of a history, and its posterior probability beside the GP's."""

    demand: "Demand"
    usual: float
    weight: float

    @classmethod
    def of(cls, values: Array, one_step: Callable[[int], Distribution], upper: float) -> Self | None:
        """None if it is improbable. `one_step(k)` is the GP's forecasts of the last k values."""
        values = values[-RECENT:]
        young = _young(values)
        plausible = max(young, _ramp(np.mean(values == 0) - 4 * np.mean(values < 0), 0.02, 0.1))
        if plausible == 0 or upper < HEADROOM * values.max():
            return None
        y = np.maximum(values, 0)  # a return is no sale
        past, usual = one_step(len(y) - 1), y.mean() or 1.0
        demand = Demand.of(y, np.append(1, _profile(past, usual)))
        cell = 1 if demand.counts else usual / 1000
        evidence = _log_likelihood(demand.one_step, values[1:], cell)
        evidence -= _log_likelihood(past, values[1:], cell)
        weight = plausible * expit(YOUNG_LOG_ODDS * young + evidence)
        return cls(demand, usual, weight) if weight > SURPRISE else None

    def mixed_with(self, forecast: Distribution, ahead: Array) -> Distribution:
        """The Bayesian model average with the GP's forecast, these numbers of steps ahead."""
        own = self.demand.forecast(ahead, _profile(forecast, self.usual))
        if self.weight > 1 - SURPRISE:
            return own
        return Blend([own, forecast], [self.weight, 1 - self.weight])

    def averaged_with(self, quantiles: Array, ages: Array) -> Array:
        """Roughly that, for the GP's tables (origins, leads, levels) from so many values ago."""
        one_step = self.demand.one_step
        own = QuantileFunction.of(one_step[np.maximum(len(one_step) - ages, 0)], unrounded=True)
        return self.weight * own.values[:, None] + (1 - self.weight) * quantiles


def is_counts(values: Array) -> bool:
    """Whether the values are whole numbers, and none is negative."""
    return bool(((values >= 0) & (values % 1 == 0)).all())


def _young(values: Array) -> float:
    """From 1 for a few small sales, however long ago, to 0 for many or for large numbers."""
    short = 1 - _ramp(int(np.count_nonzero(values)), 8, 24)
    return short and short * is_counts(values) * (1 - _ramp(values.mean(), 50, 300))


def _ramp(x: float, start: float, end: float) -> float:
    return min(max((x - start) / (end - start), 0.0), 1.0)


def _profile(forecast: Distribution, usual: float) -> Array:
    """Roughly the forecast's mean, as a multiple of the usual value."""
    quantiles = np.maximum(forecast.quantile([0.1, 0.5, 0.9]), 0)
    return quantiles @ [0.3, 0.4, 0.3] / usual + LEAST_PROFILE  # Swanson's rule


def _log_likelihood(one_step: Distribution, y: Array, cell: float) -> float:
    """From the probability of a small cell around each value, which atoms and densities share."""
    probability = one_step.cdf(y + cell / 2) - one_step.cdf(y - cell / 2)
    return np.log(probability + SURPRISE * cell / (cell + np.abs(y))).sum()


@dataclass(frozen=True, eq=False)
class Demand:
    """What a history says about demand. Its arrays have one row a power and one column a δ."""

    counts: bool
    size: float  # s
    dispersion: float  # φ
    weights: Array
    level: Array
    exposure: Array  # Σ δᵃᵍᵉ b
    one_step: Hurdle  # the forecasts of all values but the first

    @classmethod
    def of(cls, y: Array, profile: Array) -> Self:
        """Filter the level through `y`, and learn the rest from its one-step forecasts."""
        counts, later = is_counts(y), y[1:]
        sale = y[y > 0].mean() if y.any() else 1.0
        steady = _steadied(y, sale)
        b = profile ** POWERS[:, None]
        exposure = _discounted_sums(b)
        level = (PRIOR_SALES * sale + _discounted_sums(steady)) / exposure
        rates = level[..., :-1] * b[:, None, 1:]
        # The rate's own variance, as a share of the noise's φλ. It is large for the first values.
        share = 1 / exposure[0, MIDDLE, :-1]
        guess = 1 + PRIOR_DISPERSION * sale if counts else sale
        rate = rates[0, MIDDLE]
        for _ in range(2):  # the noise and the weights each need the other
            noise = max(_pearson(steady[1:], rate, share, guess, sale), counts)
            quasi_likelihood = np.sum((steady[1:] * np.log(rates) - rates) / (1 + share), axis=-1)
            weights = softmax(TEMPERING * quasi_likelihood / noise + LOG_PRIOR)
            rate = np.einsum("pd,pdt->t", weights, rates)
        dispersion = max(_pearson(later, rate, share, guess, sale), counts)
        uncertainty = dispersion * share / rate
        size = _size_of_a_sale(later > 0, rate, uncertainty, dispersion, counts)
        p = chance_of_a_sale(rate / size, uncertainty)
        one_step = Hurdle.matching(p, rate, dispersion * rate * (1 + share), counts)
        return cls(counts, size, dispersion, weights, level[..., -1], exposure[..., -1], one_step)

    def forecast(self, ahead: Array, profile: Array) -> Hurdle:
        """Demand at these numbers of steps ahead, where the profile has these values."""
        rate = np.einsum("pd,pd,pt->t", self.weights, self.level, profile ** POWERS[:, None])
        # Without a profile the level is in the data's units, so its variance is taken there.
        w, levels = self.weights.sum(axis=0), self.level[0]
        level = w @ levels
        variance = w @ (self.dispersion * levels / self.exposure[0] + (levels - level) ** 2)
        # Each step, smoothing moves the level by 1 − δ times an error of variance φλ.
        drift = DRIFT * (w @ (1 - DISCOUNTS) ** 2) * self.dispersion / level
        uncertainty = variance / level**2 + LEAST_UNCERTAINTY
        drifted = drift * np.maximum(ahead - 1, 0)
        sales = RandomSales(rate, uncertainty, drifted, self.size, self.dispersion, self.counts)
        return sales.distribution()


def _discounted_sums(values: Array) -> Array:
    """Σ δᵃᵍᵉ values after each step, for each δ on a new next-to-last axis."""
    decay = DISCOUNTS[:, None] ** np.arange(values.shape[-1])
    return decay * np.cumsum(values[..., None, :] / decay, axis=-1)


def _steadied(y: Array, sale: float) -> Array:
    """Each sale moved towards the average `sale`, the more so the rarer sales have been of late.

    The size of a rare sale says little about the rate, and one large order would swamp it.
    """
    sales, steps = _discounted_sums(np.array([y > 0, np.ones(len(y))]))[:, SLOW]
    steady = (y > 0) * (y / sale) ** (sales / steps)
    return steady * y.sum() / (steady.sum() or 1)


def _pearson(y: Array, rate: Array, share: Array, guess: float, sale: float) -> float:
    """φ as squared errors over rates, with a few values' worth of a guess added to both."""
    w = 1 / (1 + share)
    squares = np.sum(w**2 * (y - rate) ** 2) / sale + PRIOR_VALUES * guess
    return squares / (np.sum(w * rate) / sale + PRIOR_VALUES)


def _size_of_a_sale(
    sold: Array, rate: Array, uncertainty: Array, dispersion: float, counts: bool
) -> float:
    """s, from which steps had a sale. Its prior is centred on what the dispersion implies."""
    # A negative binomial has P(0) = exp(−λ log φ / (φ − 1)), and so s = (φ − 1) / log φ.
    excess = dispersion - 1 + 1e-9
    centre = excess / np.log1p(excess) if counts else dispersion / 2
    z = np.linspace(-6, 6, 25)
    sizes = centre * np.exp(z / 2)
    p = chance_of_a_sale(rate / sizes[:, None], uncertainty).clip(SURPRISE, 1 - SURPRISE)
    posterior = softmax(np.log(np.where(sold, p, 1 - p)).sum(axis=1) - z**2 / 2)
    return np.exp(posterior @ np.log(sizes))
