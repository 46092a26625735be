"""The table of kernels, and their covariance K = Σ aⱼ² Kⱼ.

Each kernel's lengthscales are fixed, in proportion to the series' season. Only its amplitude aⱼ is
learned, so a kernel that the data does not call for fades away: automatic relevance determination.

The series' level is unknown, so the GP is put on its changes since the first row, z(t) − z(t₀).
Their covariance needs only the variogram γ(r), half the variance of a change over the distance r:

    K(s, t) = γ(s − t₀) + γ(t − t₀) − γ(s − t).

That holds for stationary kernels, lines and random walks alike. So one table of each γⱼ at
0, 1, 2, … gives every matrix at whole times.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc._linalg import diagonal, product
from probfc.kernels import (
    Brownian,
    DampedTrend,
    Kernel,
    Linear,
    Matern12,
    Matern32,
    Periodic,
    Seasonal,
)

SHORT_TABLE, LONGEST_TABLE = 2**12, 2**18  # distances
NUGGET = 1e-12  # the least noise, as a share of a value's variance: less would drown in rounding
BRIEF = 0.07  # how far a level moves in a day or a week, next to a year


class Part(NamedTuple):
    """A row of the table: a kernel, the component that it belongs to, and its prior amplitude."""

    component: str
    kernel: Kernel
    amplitude: float


def trend(cycle: float, brief: bool) -> list[Part]:
    """A local linear trend whose slope is damped, and the swings around it that die out."""
    slope = (BRIEF if brief else 1) / cycle
    lasting = max((30 if brief else 5) * cycle, 20)  # steps; growth goes on for many days or weeks
    return [
        Part("trend", Linear(), 0.7 * slope),
        Part("trend", Brownian(), 1.3 / cycle**0.5),
        Part("trend", DampedTrend(lengthscale=cycle), 0.5 * slope),
        Part("trend", DampedTrend(lengthscale=lasting), 0.4 * slope / cycle**0.25),
        Part("swings", Matern12(lengthscale=cycle / 2), 0.7),
        Part("swings", Matern32(lengthscale=cycle / 6), 0.35 * (cycle > 12)),
    ]


def first_season(period: float) -> list[Part]:
    """The shortest season: it grows smoothly, its detail drifts, and its outline wobbles."""
    name, growth = season_name(period), Matern32(lengthscale=100 * period)
    outline, detail = Seasonal(period=period, lengthscale=0.8), _detail(period)
    return [
        Part(name, (detail if period <= 12 else outline) * growth, 1),
        Part(name, detail * Matern12(lengthscale=100 * period), 1),
        Part(name, outline * Matern12(lengthscale=1.5 * period), 0.2),
        Part(name, Seasonal(period=period, lengthscale=0.25) * growth, 1 * (period > 40)),
    ]


def longer_season(period: float, first: float) -> list[Part]:
    """A further season: an outline and its detail that stay, and changes to the outline."""
    name = season_name(period)
    outline: Kernel = Seasonal(period=period, lengthscale=0.5)
    if period % first == 0:  # in a week of hours, a Sunday differs from a Monday in its shape too
        day = Periodic(period=period, lengthscale=0.5)
        outline += day * Seasonal(period=first, lengthscale=0.5)
    return [
        Part(name, outline, 1),
        Part(name, _detail(period), 0.35),
        Part(name, outline * Matern12(lengthscale=10 * period), 0.35),
    ]


def _detail(period: float) -> Kernel:
    """A season that can tell single steps apart."""
    return Seasonal(period=period, lengthscale=min(6 / period, 0.5))


def season_name(period: float) -> str:
    """The name of a season's component."""
    return f"season {period:.5g}"


@dataclass(frozen=True)
class Kernels:
    """The table for these `seasons`. `cycle` sets the trend's pace: a year of months, say.

    An array of `variances` has the a² of each part, and then that of the noise.
    """

    seasons: tuple[float, ...]
    cycle: float
    brief: bool = False  # whether that cycle is a day or a week, and not a year

    @property
    def parts(self) -> list[Part]:
        """The rows of the table."""
        return _parts(self)

    @property
    def prior(self) -> Array:
        """The most probable variances before any data. A short step averages less noise away."""
        return np.square([*(part.amplitude for part in self.parts), self.cycle**0.45 / 2])

    def variogram(self, variances: Array, s: Array, t: Array) -> Array:
        """Σ aⱼ² γⱼ(s − t) without the noise. Several rows of `variances` give a matrix each."""
        r, weights = s[:, None] - t, variances[..., :-1].T
        longest = max(s.max() - t.min(), t.max() - s.min())
        if r.dtype.kind == "i" and longest < LONGEST_TABLE:
            size = max(1 << int(longest).bit_length(), SHORT_TABLE)
            table = (_short_table if size == SHORT_TABLE else _long_table)(self, size)
            gamma = product(table[: longest + 1], weights).T
            # Negative distances count from the end, where the table is mirrored.
            return np.concatenate([gamma, gamma[..., :0:-1]], axis=-1).take(r, axis=-1)
        distinct, position = np.unique(np.abs(r), return_inverse=True)
        return product(_variograms(self, distinct), weights).T.take(position, axis=-1)

    def covariance(self, variances: Array, t: Array) -> Array:
        """K of the measured changes since t[0]."""
        return of_changes(self.variogram(-variances, t, t), variances[-1])


def of_changes(K: Array, noise: float) -> Array:
    """Turn the matrix −γ(s − t) into the covariance of the measured changes since the first row.

    Each change has its own noise and the first row's. The first is 0, whatever its variance.
    """
    since = -K[0]
    K += (since + noise)[:, None]
    K += since
    K[0] = K[:, 0] = 0
    diagonal(K)[:] += noise + NUGGET * diagonal(K)
    return K


@lru_cache(maxsize=64)
def _parts(kernels: Kernels) -> list[Part]:
    parts = trend(kernels.cycle, kernels.brief)
    for period in kernels.seasons:
        first = kernels.seasons[0]
        parts += first_season(period) if period == first else longer_season(period, first)
    return [part for part in parts if part.amplitude]


def _variograms(kernels: Kernels, r: Array) -> Array:
    """γⱼ(r) = (k(0, 0) + k(r, r)) / 2 − k(r, 0), with a column for each part."""
    r, columns = np.append(0.0, r), []
    for _, kernel, _ in kernels.parts:
        variance = kernel.diagonal(r)
        columns.append((variance[0] + variance) / 2 - kernel(r, [0.0])[:, 0])
    return np.column_stack(columns)[1:]


def _table(kernels: Kernels, size: int) -> Array:
    return _variograms(kernels, np.arange(size))


# A panel shares its tables. A long one takes up to 30 MB, so only the latest is kept.
_short_table, _long_table = lru_cache(maxsize=16)(_table), lru_cache(maxsize=1)(_table)
