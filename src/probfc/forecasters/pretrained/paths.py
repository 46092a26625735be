"""Paths for the network's quantiles: a Gaussian copula, fitted to its own past errors.

In a linear model the error h steps ahead is Σ ψⱼ εₕ₋ⱼ over j < h. Here a part of each shock lasts,
a part fades, and the rest is gone by the next step:

    ψ₀ = 1,    ψⱼ = lasting + fading · φʲ

Each path draws its three numbers from their posterior on a grid, so a history too short to show
how its errors move together gives paths of every kind.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from probfc._checks import Array
from probfc.distributions.quantile_function import QuantileFunction, normal_scores
from probfc.forecasters.pretrained.network import PriorFittedNetwork
from probfc.forecasters.pretrained.questions import Question
from probfc.series import Series

LASTING = (0.0, 0.01, 0.03, 0.08, 0.2, 0.5, 1.0, 2.5)
FADING = (-0.6, 0.15, 0.4, 0.9)
GRID = np.array([*product(LASTING, [0], [0]), *product(LASTING, FADING, (0.5, 0.8, 0.95))])
GRID = GRID[GRID[:, 0] + GRID[:, 1] >= 0]
LOG_PRIOR = np.where(GRID[:, 1] == 0, np.log(8), 0)  # as much for the simple ones as for the rest
ORIGINS, REACH = 200, 40  # how many past forecasts are read, and how far ahead


@dataclass(frozen=True, eq=False)
class OwnErrors:
    """The sampler of a forecast. It reads the past errors only when paths are asked for."""

    marginals: QuantileFunction
    network: PriorFittedNetwork
    series: Series

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        horizon, chosen = len(self.marginals), rng.choice(len(GRID), n, p=self._posterior(rng))
        psi, size = responses(horizon), 2 * horizon
        shocks = np.fft.rfft(rng.standard_normal((n, horizon)), size)
        errors = np.fft.irfft(np.fft.rfft(psi, size)[chosen] * shocks)[:, :horizon]
        z = errors / np.sqrt(np.cumsum(psi**2, axis=1))[chosen]
        return self.marginals.bounds.nearest(self.marginals.at_score(z.T))

    def _posterior(self, rng: np.random.Generator) -> Array:
        """The probability of each row of `GRID`."""
        y, bounds = self.series.values, self.marginals.bounds
        reach = int(np.clip(len(y) // 5, 2, REACH))
        ends = np.arange(np.isnan(y).argmin() + 3, len(y) - reach + 1)[-5 * ORIGINS :]
        if not len(ends):
            return softmax(LOG_PRIOR)
        span, ends = len(ends), ends[:: len(ends) // ORIGINS + 1]
        targets = ends[:, None] + np.arange(reach)
        (table,) = self.network.answer([Question(self.series, bounds.counts, ends, targets)])
        z = np.nan_to_num(normal_scores(QuantileFunction(table, bounds), y[targets], rng))
        # Forecasts that overlap repeat one another, so about one in `reach` is a new witness.
        return softmax(LOG_PRIOR + span / reach * log_likelihoods(z.clip(-3, 3)))


def responses(steps: int) -> Array:
    """ψ for each row of `GRID`."""
    lasting, fading, phi = GRID.T[..., None]
    return np.where(np.arange(steps) == 0, 1, lasting + fading * phi ** np.arange(steps))


def log_likelihoods(z: Array) -> Array:
    """The mean log density of the normal scores `z` (origins, leads), for each row of `GRID`."""
    lags = np.subtract.outer(*[np.arange(z.shape[1])] * 2)
    L = np.where(lags >= 0, responses(z.shape[1])[:, lags], 0)
    L /= np.linalg.norm(L, axis=2, keepdims=True)  # the Cholesky factor of a correlation matrix
    shocks = np.linalg.solve(L, z.T / (np.sqrt(np.mean(z**2)) or 1))
    return -np.log(np.einsum("gii->gi", L)).sum(axis=1) - np.sum(shocks**2, axis=1).mean(axis=1) / 2
