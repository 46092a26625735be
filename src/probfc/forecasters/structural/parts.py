"""The parts that a series may be a sum of.

Each part is a kernel whose lengthscales are fixed, in proportion to the series' own cycle. Only its
amplitude is learned, so a part that the data does not call for fades away, and a lengthscale is in
effect chosen by the amplitudes of parts that differ in nothing else. Each amplitude has a broad
log-normal prior. Only their ratios matter, since the overall scale is read from the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from probfc._checks import Array
from probfc.gp.terms import Terms
from probfc.kernels import (
    RBF,
    Brownian,
    Constant,
    DampedTrend,
    Kernel,
    Linear,
    Matern12,
    Matern32,
    Periodic,
    Seasonal,
)

LONGEST_CYCLE = 52  # steps; a longer season says little about how fast the trend moves


class Part(NamedTuple):
    """A kernel, the component that it belongs to, and the prior of its amplitude."""

    component: str
    kernel: Kernel
    amplitude: float  # the prior's median
    spread: float = 1.35  # the prior's deviation, in log amplitude


@dataclass(frozen=True, eq=False)
class Design:
    """The parts for one series. Its arrays have an entry for each, and a last one for the noise."""

    seasons: tuple[float, ...]
    cycle: (
        float  # the steps in which the trend's pace is measured: a year of months, a day of hours
    )
    terms: Terms
    components: Array
    centre: Array
    spread: Array

    @classmethod
    def of(cls, x: Array, straight: bool, periods: Sequence[float], names: Sequence[str]) -> Self:
        """The design for these rows, which may have these periods and have these regressors."""
        span = x[-1, 0]
        seasons = tuple(period for period in periods if 1.25 * period <= span)
        cycle = max(1, min(periods[0], LONGEST_CYCLE, span / 2)) if periods else 1
        on_time, others = trend_parts(cycle, span), regressor_parts(x, names)
        for i, period in enumerate(seasons):
            on_time += longer_season_parts(period, seasons[0]) if i else first_season_parts(period)
        # A shorter step averages less of the noise away.
        noise = ("noise", None, 0.4 * cycle**0.45, 1.3)
        components, _, medians, spreads = zip(*on_time, *others, noise)
        centre = np.log(medians)
        if straight:  # no prior would expect that of real data, but it is no accident
            centre[2:] -= 8  # all but the level and the line
        reach = min(span + min(span, 2000) + 50, len(x) ** 2) if (x[:, 0] % 1 == 0).all() else 0
        terms = Terms([p.kernel for p in on_time], [p.kernel for p in others], int(reach))
        return cls(seasons, cycle, terms, np.array(components), centre, np.array(spreads))

    @property
    def rows_to_learn(self) -> int:
        """How many rows tell the amplitudes: three cycles of each season, within bounds."""
        return int(max([504] + [min(3 * p, 1100) for p in self.seasons if p < 3000]))

    @property
    def rows_to_forecast(self) -> int:
        """How many rows a forecast is conditioned on. This takes only one factorisation."""
        return 3 * self.rows_to_learn


def trend_parts(cycle: float, span: float) -> list[Part]:
    """Where the level goes, and the swings around it that die out."""
    parts = [
        Part("trend", Constant(), 1000, spread=0.01),  # so large that any level will do
        Part("trend", Linear(), 0.7 / cycle, spread=1.0),
        Part("trend", Brownian(), 0.8 / cycle**0.5),
        Part("trend", DampedTrend(lengthscale=0.6 * cycle), 0.7 / cycle),
        Part("trend", DampedTrend(lengthscale=5 * cycle), 0.2 / cycle),
        Part("swings", Matern12(lengthscale=cycle / 2), 0.8),
    ]
    slower = [cycles * cycle for cycles in (4, 32) if 4 * cycles * cycle < span]
    parts += [Part("swings", Matern12(lengthscale=length), 0.5) for length in slower]
    if cycle > 12:
        parts.append(Part("swings", Matern32(lengthscale=cycle / 6), 0.5))
    return parts


def first_season_parts(period: float) -> list[Part]:
    """The shortest season: it grows smoothly, its detail drifts, and its outline wobbles."""
    name, growth = f"season {period:.5g}", Matern32(lengthscale=100 * period)
    outline, detail = Seasonal(period=period, lengthscale=0.8), _detail(period)
    parts = [
        Part(name, (detail if period <= 12 else outline) * growth, 1.5),
        Part(name, detail * Matern12(lengthscale=100 * period), 1.2),
        Part(name, outline * Matern12(lengthscale=1.5 * period), 0.3),
    ]
    if period > 40:  # there is room for a shape between the outline and the detail
        parts.append(Part(name, Seasonal(period=period, lengthscale=0.25) * growth, 1.0))
    return parts


def longer_season_parts(period: float, first: float) -> list[Part]:
    """A further season: an outline and its detail that stay, and changes to the outline."""
    name = f"season {period:.5g}"
    outline: Kernel = Seasonal(period=period, lengthscale=0.5)
    if period % first == 0:  # a Sunday differs from a Monday in its shape, not only in its level
        day = Periodic(period=period, lengthscale=0.5)
        outline += day * Seasonal(period=first, lengthscale=0.5)
    return [
        Part(name, outline, 1.0),
        Part(name, _detail(period), 0.3),
        Part(name, outline * Matern12(lengthscale=10 * period), 0.4),
    ]


def _detail(period: float) -> Kernel:
    """A season that can tell single steps apart, or single days in a year of shorter steps."""
    return Seasonal(period=period, lengthscale=np.clip(6 / period, 6 / 365, 0.5))


def regressor_parts(x: Array, names: Sequence[str]) -> list[Part]:
    """A straight effect for each regressor, and a curved one if it takes several values."""
    parts = []
    for j, name in enumerate(names, start=1):
        parts.append(Part(name, Linear().on(j), 1.0))
        if len(np.unique(x[:, j])) > 2:
            parts.append(Part(name, RBF(lengthscale=1.5).on(j), 0.5))
    return parts
