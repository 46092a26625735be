"""How wide a forecast should be, from how the GP's past errors compared with what it claimed.

    variance = the GP's × a ratio for the hour or weekday × today's volatility

The tails are those of a normal whose scale is itself uncertain.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural.posterior import BlockPosterior
from probfc.gp.averaging import evidence_weights

# Points and weights that stand in for a standard normal variable.
NODES, MASSES = np.polynomial.hermite_e.hermegauss(5)
MASSES = MASSES / MASSES.sum()
MEMORY = 10.0  # of the moving average of squared errors, in steps
SHARES = np.array([0.0, 0.3, 0.6, 0.9])  # of the variance that follows that average
DEGREES = 6  # of the Student's t that judges each share, so that no one error decides
PERSISTENCE = 30.0  # the steps over which volatility fades
LARGEST = 25.0  # the most that one shock adds to that average, in variances
MARGIN = 1.05  # on the standard deviation, for a future unlike the past
FEW = 2.0  # and this over the number of errors, to which the amplitudes were fitted
CYCLES = 8  # from this many on, each hour or weekday has a spread of its own


@dataclass(frozen=True, eq=False)
class Spread:
    """Factors on the variance that the GP claims."""

    ratios: Array  # for each phase of the shortest season
    excess: float  # how far today's variance lies above the usual
    factors: Array  # on the standard deviation, with the chances MASSES: they make the tails

    @classmethod
    def of(cls, posterior: BlockPosterior) -> Self:
        """From the errors at the rows that follow each other."""
        design, sigma = posterior.learned.design, np.sqrt(posterior.sigma2)
        recent = slice(-design.block, None)
        e, t = posterior.errors[recent][1:] / sigma, posterior.t[recent][1:]
        period = min(design.kernels.seasons, default=1)
        phases = int(period) if period % 1 == 0 and len(e) >= CYCLES * period else 1
        phase = (t % phases).astype(int)
        ratios = variance_ratios(e, phase, phases)
        squares, shocks = e**2 / ratios[phase], (posterior.one_step_errors[recent][1:] - e) ** 2
        excess, volatility = _volatility(squares + np.minimum(shocks, LARGEST))
        factors = scale_mixture(squares / volatility, design.recency(len(e) + 1)[1:])
        return cls(ratios, excess, factors * (MARGIN + FEW / len(e)))

    def at_phase(self, t: Array) -> Array:
        """The ratio at the times t."""
        return self.ratios[(t % len(self.ratios)).astype(int)]

    def variance_factor(self, t: Array, origin: Array) -> Array:
        """The same times that of the volatility at the `origin`, which fades with the lead."""
        fading = np.exp(-np.maximum(t - origin - 1, 0) / PERSISTENCE)
        return self.at_phase(t) * (1 + fading * self.excess)


def variance_ratios(e: Array, phase: Array, phases: int) -> Array:
    """Each phase's variance over the average. Absolute errors are steadier than squares.

    A phase keeps the share of its difference that chance does not explain (James and Stein).
    """
    sizes = np.abs(e) / (np.abs(e).mean() + 1e-300)
    counts = np.maximum(np.bincount(phase, minlength=phases), 1)
    apart = np.bincount(phase, sizes - 1, phases) / counts
    kept = max(1 - sizes.var() / counts.mean() / (np.mean(apart**2) + 1e-30), 0)
    ratios = np.maximum(1 + kept * apart, 0.1) ** 2
    return ratios / ratios.mean()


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
