"""What is settled before any learning: the parts, their priors, and how many rows to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural import parts
from probfc.gp.batch import Terms

SEEN = 1.05  # a season is used once the history spans this many of its cycles
LONGEST_CYCLE = 52  # steps; a longer season says little about how fast the trend moves
FEWEST_ROWS, MOST_ROWS = 420, 913  # to learn from: 2.5 weeks of hours, 2.5 years of days


@dataclass(frozen=True, eq=False)
class Design:
    """The parts for one series. Its arrays have an entry for each, and a last one for the noise."""

    seasons: tuple[float, ...]
    cycle: float  # steps; the trend's pace is set per year of months, or per day of hours
    straight: bool  # whether the series is an exact line
    terms: Terms
    components: Array
    centre: Array  # the prior's mean and deviation of each log amplitude
    spread: Array

    @classmethod
    def of(cls, x: Array, y: Array, periods: Sequence[float], names: Sequence[str]) -> Self:
        """The design for a series that may have these periods, and has these regressors."""
        span, straight = x[-1, 0], is_straight(x, y)
        seasons = tuple(period for period in periods if SEEN * period <= span)
        cycle = max(1, min(periods[0], LONGEST_CYCLE, span / 2)) if periods else 1
        on_time = parts.trend(cycle, span) + parts.seasons(seasons)
        others = parts.regressors(x, names, seasons)
        components, _, medians, spreads = zip(*on_time, *others, parts.noise(cycle))
        centre = np.log(medians)
        if straight:  # these priors would call that a fluke, so all but level and line are muted
            centre[2:] -= 8
        terms = Terms([part.kernel for part in on_time], [part.kernel for part in others], x)
        return cls(seasons, cycle, straight, terms, np.array(components), centre, np.array(spreads))

    @property
    def rows_to_learn(self) -> int:
        """How many rows tell the amplitudes: 2.5 cycles of each season, within bounds."""
        # More rows would not help a season so long that they could only ever be a sample of it.
        wanted = [min(2.5 * period, MOST_ROWS) for period in self.seasons if period < 3 * MOST_ROWS]
        return int(max([FEWEST_ROWS, *wanted]))

    @property
    def rows_to_forecast(self) -> int:
        """How many rows a forecast is conditioned on: more, as that takes one factorisation."""
        return 4 * self.rows_to_learn


def is_straight(x: Array, y: Array) -> bool:
    """Whether `y` is constant or a line in time, but for rounding."""
    line = np.interp(x[:, 0], x[[0, -1], 0], y[[0, -1]])
    return bool(np.abs(y - line).max() <= 1e-6 * np.ptp(y) + 1e-14 * np.abs(y).max())
