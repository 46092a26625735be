"""How wide a forecast should be, from how the GP's past errors compared with what it claimed.

    variance = the GP's × a ratio for the lead and the phase × today's volatility

The tails are those of a normal whose scale is itself uncertain.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural.posterior import Posterior
from probfc.gp.averaging import evidence_weights

# Points and weights that stand in for a standard normal variable.
NODES, MASSES = np.polynomial.hermite_e.hermegauss(5)
MASSES = MASSES / MASSES.sum()
TRUST = 10  # the model's own spread counts as this many independent errors
MEMORY = 10.0  # of the moving average of squared errors, in steps
SHARES = np.array([0.0, 0.3, 0.6, 0.9])  # of the variance that follows that average
DEGREES = 6  # of the Student's t that judges each share, so that no one error decides
PERSISTENCE = 30.0  # the steps over which volatility fades
LARGEST = 25.0  # the most that one shock adds to that average, in variances
MARGIN = 1.03  # on the standard deviation, for a future unlike the past
SHORT = 2.5
CYCLES = 8  # from this many on, each hour or weekday has a spread of its own


@dataclass(frozen=True, eq=False)
class Spread:
    """Factors on the variance that the GP claims."""

    ratios: Array  # (leads, phases)
    excess: float  # how far today's variance lies above the usual
    factors: Array  # on the standard deviation, with the chances MASSES: they make the tails

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        """From the errors at the rows that follow each other."""
        design, sigma = posterior.learned.design, np.sqrt(posterior.sigma2)
        recent = slice(-design.block, None)
        e, L = posterior.errors[recent] / sigma, posterior.process.L[recent, recent]
        period = min(design.kernels.seasons, default=1)
        phases = int(period) if period % 1 == 0 and len(e) >= CYCLES * period else 1
        phase = (posterior.t[recent] % phases).astype(int)
        leads = int(min(len(e) / 3, max(30, 4 * design.kernels.cycle)))
        ratios = variance_ratios(L, e, phase, phases, leads)
        squares = (e**2 / ratios[0, phase])[1:]
        shocks = (posterior.shocks[recent] / sigma / L.diagonal())[1:] ** 2
        excess, volatility = _volatility(squares + np.minimum(shocks, LARGEST))
        factors = scale_mixture(squares / volatility, design.recency(len(e))[1:])
        return cls(ratios, excess, factors * (MARGIN + SHORT / len(e)))

    def by_lead_and_phase(self, t: Array, origin: Array) -> Array:
        """The factor for times t, when the last value seen was at `origin`."""
        leads, phases = self.ratios.shape
        lead = np.clip(t - origin - 1, 0, leads - 1)
        return self.ratios[lead.astype(int), (t % phases).astype(int)]

    def variance_factor(self, t: Array, origin: Array) -> Array:
        """The same times that of today's volatility, which fades with the lead."""
        fading = np.exp(-np.maximum(t - origin - 1, 0) / PERSISTENCE)
        return self.by_lead_and_phase(t, origin) * (1 + fading * self.excess)


def variance_ratios(L: Array, e: Array, phase: Array, phases: int, leads: int) -> Array:
    """Squared errors over claimed variances at each lead and phase, next to those of one step."""
    # The first two values went into finding the level and the slope.
    t = np.arange(leads + 1, len(e))
    j = t[:, None] - np.arange(leads)
    missed = L[t[:, None], j]
    ratios = np.cumsum(missed * e[j], axis=1) ** 2 / np.cumsum(missed**2, axis=1) + 1e-30
    observed = ratios.mean(axis=0)
    independent = len(t) / np.arange(1, leads + 1)  # errors less than h apart overlap
    growth = observed / max(observed[0], np.mean(e[2:] ** 2) / 2)
    growth = np.minimum(growth, np.arange(1, leads + 1))  # as if all h errors moved as one
    by_lead = (independent * growth + TRUST) / (independent + TRUST)
    if phases == 1:
        return by_lead[:, None]
    # Absolute errors are steadier than squares. A phase keeps the share of its difference from
    # the others that chance does not explain: the James-Stein estimate.
    member = phase[t] == np.arange(phases)[:, None]
    counts, sizes = np.maximum(member.sum(axis=1), 1)[:, None], np.sqrt(ratios)
    sizes /= sizes.mean(axis=0)
    apart = member @ (sizes - 1) / counts
    chance = sizes.var(axis=0) / counts.mean()
    by_phase = (1 + apart * np.maximum(1 - chance / (np.mean(apart**2, axis=0) + 1e-30), 0)) ** 2
    by_phase = np.maximum(by_phase, 0.01)
    return (by_lead * by_phase / by_phase.mean(axis=0)).T


def _volatility(squares: Array) -> tuple[float, Array]:
    """Today's excess, and the variance that each error was expected to have, next to the usual.

    As in GARCH, variance = (1 − share) × the usual + share × a moving average of squared errors.
    Each share is weighted by its likelihood.
    """
    squares = squares / (squares.mean() + 1e-12)
    growth = np.exp(np.arange(len(squares) + 1) / MEMORY)
    average = (1 + np.cumsum(np.append(0, squares) * growth) * (1 - np.exp(-1 / MEMORY))) / growth
    past = 1 + SHARES[:, None] * (average[:-1] - 1)
    log_t = -np.log(past) / 2 - (DEGREES + 1) / 2 * np.log1p(squares / (past * (DEGREES - 2)))
    weights = evidence_weights(log_t.sum(axis=1) - 2 * SHARES)
    return weights @ SHARES * (average[-1] - 1), weights @ past


def scale_mixture(squares: Array, weights: Array) -> Array:
    """Factors, with the chances MASSES, by which the next errors' scale may differ from σ.

    σ comes from few errors, and it varies in ways that are not foreseen. Both fatten the tails.
    """
    # For normal errors E|e| = σ √(2/π). If log σ has variance s², it is exp(−s²/2) of that.
    ratio = weights @ np.sqrt(squares) / np.sqrt(weights.sum() * (weights @ squares) + 1e-30)
    varying = -2 * np.log(min(max(ratio * np.sqrt(np.pi / 2), 0.8), 1))
    # From m errors, log σ is on average too low by 1/2m, and has that variance too.
    sampling = 0.5 / weights.sum()
    # Taking s² off keeps the variance that it adds from being counted twice.
    return np.exp(sampling - varying + np.sqrt(sampling + varying) * NODES)
