"""A second model, for demand that is intermittent, lumpy, or has only just begun.

No bell curve describes a handful of sales. As in Croston's method, exponential smoothing follows
how often something is sold apart from how much. With a discount δ a step,

    the mean μ = b · Σ δᵃᵍᵉ y / Σ δᵃᵍᵉ b,    the chance of a sale p = Σ δᵃᵍᵉ [y > 0] / Σ δᵃᵍᵉ,

and the variance is φμ, plus the uncertainty that so few sales leave about μ. The profile b is the
GP's forecast, to a power between 0 (ignore it) and 1 (follow it). Bayesian model averaging weighs
the powers and discounts by its one-step forecasts, and this whole model against the GP.

Teunter, Syntetos and Babai (2011), Intermittent demand: linking forecasting to inventory
obsolescence.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from probfc._checks import Array
from probfc.distributions import Blend, Distribution, Support
from probfc.distributions.quantile_function import QuantileFunction
from probfc.forecasters.structural.hurdle import Hurdle, RandomSales

POWERS, DISCOUNTS = np.linspace(0, 1, 3), 1 - 0.2 / 2 ** np.arange(6)
PROFILE_PENALTY = 6.0  # in log odds: fitted to a few sales, a profile is mostly noise
PRIOR_SALES = 0.3  # seen before any data, so that a run of zeros never rules a sale out
PRIOR_DISPERSION = 0.35  # beyond Poisson's, as a share of the average sale
PRIOR_VALUES = 8  # how many values the guesses at φ and p are worth
DRIFT = 0.05  # the relative variance of μ, however many sales there were
LEAST_PROFILE = 0.05  # of the average value
YOUNG_LOG_ODDS = 7.0  # a few equal counts are no proof of a constant
HEADROOM = 2.0  # demand has no ceiling, so one that is stated must lie this far above the values
SURPRISE = 1e-4  # the least probability that one value can get, so that none decides alone


@dataclass(frozen=True, eq=False)
class Demand:
    """What a history says about demand."""

    levels: Array  # μ / b for each power, times that power's weight
    latest: RandomSales
    one_step: Hurdle  # the forecasts of all values but the first

    @classmethod
    def of(cls, y: Array, profile: Array) -> Self:
        """Smooth the values y, and learn the rest from the one-step forecasts."""
        counts, sale = not (y % 1).any(), y[y > 0].mean() if y.any() else 1.0
        b, seen = profile ** POWERS[:, None], np.arange(1, len(y) + 1)
        exposure = _discounted_sums(b)  # (powers, discounts, steps)
        level = _discounted_sums(y) / exposure + PRIOR_SALES * (1 if counts else sale) / seen
        means = level[..., :-1] * b[:, None, 1:]
        # The first forecasts are mostly the prior's, so their errors count for less.
        trust = seen[:-1] / (seen[:-1] + 1)
        guess = counts + sale * (PRIOR_DISPERSION if counts else 1)
        squares = np.sum((trust * (y[1:] - means[0, -1])) ** 2) / sale + PRIOR_VALUES * guess
        dispersion = max(squares / (trust @ means[0, -1] / sale + PRIOR_VALUES), counts)
        quasi_likelihood = (y[1:] * np.log(means) - means) @ trust / dispersion
        weights = softmax(quasi_likelihood - PROFILE_PENALTY * POWERS[:, None])
        mean, steps = weights.sum(axis=0) @ level[0], weights.sum(axis=0) @ exposure[0]
        uncertainty = dispersion / (mean * np.minimum(2 * steps - 1, seen)) + DRIFT
        # A negative binomial has P(0) = exp(−μ log φ / (φ − 1)), which is the guess at 1 − p.
        size = (dispersion - 1 + 1e-9) / np.log(dispersion + 1e-9) if counts else sale
        prior, sold = PRIOR_VALUES if counts else 1, y > 0
        chances = _discounted_sums(1.0 * sold) - prior * np.expm1(-mean / size)
        chances = np.clip(chances / (exposure[0] + prior), PRIOR_SALES / (seen + 1), 1 - 1e-12)
        likelihoods = np.where(sold[1:], chances[:, :-1], 1 - chances[:, :-1])
        chance = softmax(np.log(likelihoods).sum(axis=1)) @ chances
        occasions = -np.log1p(-chance) / mean
        past = np.einsum("pd,pdt->t", weights, means)
        one_step = RandomSales(past, occasions[:-1], uncertainty[:-1], dispersion, counts)
        latest = RandomSales(mean[-1], occasions[-1], uncertainty[-1], dispersion, counts)
        return cls(np.sum(weights * level[..., -1], axis=1), latest, one_step.marginals())

    def forecast(self, profile: Array) -> Hurdle:
        """Demand at steps where the profile has these values."""
        sales = replace(self.latest, mean=self.levels @ profile ** POWERS[:, None])
        forecast = sales.marginals()
        forecast.sampler = sales
        return forecast


def _discounted_sums(values: Array) -> Array:
    """Σ δᵃᵍᵉ values after each step, for each δ on a new next-to-last axis."""
    decay = DISCOUNTS[:, None] ** np.arange(values.shape[-1])
    return decay * np.cumsum(values[..., None, :] / decay, axis=-1)


@dataclass(frozen=True, eq=False)
class Intermittent:
    """This model of a history, and its posterior probability beside the GP's."""

    demand: Demand
    usual: float
    weight: float

    @classmethod
    def of(
        cls, values: Array, one_step: Callable[[int], Distribution], support: Support
    ) -> Self | None:
        """None if it is improbable. `one_step(k)` is the GP's forecasts of the last k values."""
        y = np.maximum(values, 0)  # a return is no sale
        few = np.interp(np.count_nonzero(y), [8, 24], [1, 0])
        small = np.interp(y.mean(), [50, 300], [1, 0])
        young = few * small * (values == np.round(y)).all()
        sparse = np.interp(np.mean(values == 0) - 4 * np.mean(values < 0), [0.02, 0.1], [0, 1])
        unbounded = support.upper >= HEADROOM * y.max() and abs(support.lower) in (0, np.inf)
        if not ((young or sparse) and unbounded):
            return None
        past, usual = one_step(len(y) - 1), y.mean() or 1.0
        demand = Demand.of(y, np.append(1, _profile(past, usual)))
        cell = 1 if demand.latest.counts else usual / 1000
        ours, theirs = (_log_likelihood(d, values[1:], cell) for d in (demand.one_step, past))
        weight = max(young, sparse) * expit(YOUNG_LOG_ODDS * young + ours - theirs)
        return cls(demand, usual, weight) if weight > SURPRISE else None

    def mixed_with(self, forecast: Distribution) -> Distribution:
        """The Bayesian model average with the GP's forecast."""
        own = self.demand.forecast(_profile(forecast, self.usual))
        if self.weight > 1 - SURPRISE:
            return own
        return Blend([own, forecast], [self.weight, 1 - self.weight])

    def averaged_with(self, quantiles: Array, ages: Array) -> Array:
        """Roughly that, for the GP's tables (origins, leads, levels) from so many values ago."""
        one_step = self.demand.one_step
        own = QuantileFunction.of(one_step[np.maximum(len(one_step) - ages, 0)], unrounded=True)
        return self.weight * own.values[:, None] + (1 - self.weight) * quantiles


def _profile(forecast: Distribution, usual: float) -> Array:
    """Roughly the forecast's mean, as a multiple of the usual value."""
    return np.maximum(forecast.quantile([0.1, 0.5, 0.9]), 0).mean(axis=-1) / usual + LEAST_PROFILE


def _log_likelihood(one_step: Distribution, y: Array, cell: float) -> float:
    """From the probability of a small cell around each value, which atoms and densities share."""
    probability = one_step.cdf(y + cell / 2) - one_step.cdf(y - cell / 2)
    return np.log(probability + SURPRISE * cell / (cell + np.abs(y))).sum()
