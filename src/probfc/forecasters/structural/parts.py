"""The parts that a series may be a sum of.

Each part is a kernel whose lengthscales are fixed, in proportion to the series' own cycle. Only its
amplitude is learned, so a part that the data does not call for fades away, and a lengthscale is in
effect chosen by the amplitudes of parts that differ in nothing else. Each amplitude has a broad
log-normal prior. Only their ratios matter, since the overall scale is read from the data.

The numbers here were chosen on held-out windows of many series. Halving or doubling one of the
amplitudes moves the average score by about 1% or less.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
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


class Part(NamedTuple):
    """A kernel, the component that it belongs to, and the prior of its amplitude."""

    component: str
    kernel: Kernel
    amplitude: float  # the prior's median
    spread: float = 1.35  # the prior's deviation, in log amplitude


def trend(cycle: float, span: float) -> list[Part]:
    """Where the level goes, and the swings around it that die out."""
    slope = (0.2 if cycle in (5, 7) else 1) / cycle  # a week of days is no year of months
    parts = [
        Part("trend", Constant(), 1000, spread=0.01),  # so large that any level will do
        Part("trend", Linear(), 0.7 * slope, spread=1.0),
        Part("trend", Brownian(), 0.8 / cycle**0.5),
        Part("trend", DampedTrend(lengthscale=0.6 * cycle), 0.7 * slope),
        Part("trend", DampedTrend(lengthscale=5 * cycle), 0.1 * slope),
        Part("swings", Matern12(lengthscale=cycle / 2), 0.8),
    ]
    slower = [cycles * cycle for cycles in (4, 32) if 4 * cycles * cycle < span]
    parts += [Part("swings", Matern12(lengthscale=length), 0.5) for length in slower]
    if cycle > 12:
        parts.append(Part("swings", Matern32(lengthscale=cycle / 6), 0.5))
    return parts


def seasons(periods: Sequence[float]) -> list[Part]:
    """The parts of each season, from the shortest."""
    longer = [part for period in periods[1:] for part in _longer_season(period, periods[0])]
    return _first_season(periods[0]) + longer if periods else []


def _first_season(period: float) -> list[Part]:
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


def _longer_season(period: float, first: float) -> list[Part]:
    """A further season: an outline and its detail that stay, and changes to the outline."""
    name = f"season {period:.5g}"
    outline: Kernel
    if period % first:  # a year of days, whose outline is often the largest part of all
        outline, size = Seasonal(period=period, lengthscale=0.8), 3.0
    else:  # a week of hours, in which a Sunday differs from a Monday in its level and its shape
        day = Periodic(period=period, lengthscale=0.5)
        shape = day * Seasonal(period=first, lengthscale=0.5)
        outline, size = Seasonal(period=period, lengthscale=0.5) + shape, 1.0
    return [
        Part(name, outline, size),
        Part(name, _detail(period), 0.3),
        Part(name, outline * Matern12(lengthscale=10 * period), 0.4),
    ]


def _detail(period: float) -> Kernel:
    """A season that can tell single steps apart, or single days in a year of shorter steps."""
    return Seasonal(period=period, lengthscale=np.clip(6 / period, 6 / 365, 0.5))


def regressors(x: Array, names: Sequence[str], periods: Sequence[float]) -> list[Part]:
    """A straight effect for each regressor, and one that depends on its value or on the season."""
    parts = []
    for j, name in enumerate(names, start=1):
        parts.append(Part(name, Linear().on(j), 1.0))
        if len(np.unique(x[:, j])) > 2:
            parts.append(Part(name, RBF(lengthscale=1.5).on(j), 0.5))
        elif periods:  # a holiday takes away the rush hour, and does nothing to a Sunday
            shape = Seasonal(period=periods[0], lengthscale=0.5)
            parts.append(Part(name, Linear().on(j) * shape.on(0), 0.5))
    return parts


def noise(cycle: float) -> tuple[str, None, float, float]:
    """The noise needs no kernel. A shorter step averages less of it away."""
    return "noise", None, 0.4 * cycle**0.45, 1.3
