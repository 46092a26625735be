"""What is fixed before any learning: the seasons, the kernels, and which rows to use."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.seasons import is_brief
from probfc.forecasters.structural.inputs import Inputs
from probfc.forecasters.structural.kernels import LONGEST_TABLE, SHORT_TABLE, Kernels

SEEN = 1.05  # a season is used once the history spans this many of its cycles
LONGEST_CYCLE = 52  # steps; a longer season says little about how fast the trend moves
LONGEST_KERNEL, LONGEST_NESTED = 120, 340  # a longer period is left to Fourier features
CYCLES = 2.25  # of each of the GP's seasons, in a window
SMALLEST_WINDOW, LARGEST_WINDOW = 136, 700
LONGEST_OUTLIER = 8  # steps, or else a cycle
MOST_ROWS = 18_000
REACH = 4  # cycles of the longest season, over which older rows are sampled
SAMPLE = 0.5  # windows' worth of older rows that a forecast is conditioned on


@dataclass(frozen=True, eq=False)
class Design:
    """The model for one series, short of all that is learned from its values."""

    inputs: Inputs
    kernels: Kernels
    periods: tuple[float, ...]  # all that the series may have
    seasons: tuple[float, ...]  # those that its history is long enough for

    @classmethod
    def of(cls, inputs: Inputs, periods: tuple[float, ...], t: Array) -> Self:
        """The design for values at the times t."""
        seasons = tuple(period for period in periods if SEEN * period <= t[-1] - t[0])
        short = [p for p in seasons if p <= (LONGEST_KERNEL if p % seasons[0] else LONGEST_NESTED)]
        cycle = min(periods[0], LONGEST_CYCLE) if periods else 1
        brief = bool(periods) and is_brief(periods[0], inputs.days_a_step)
        return cls(inputs, Kernels(tuple(short), cycle, brief), periods, seasons)

    @property
    def window(self) -> int:
        """How many rows in a row tell the amplitudes, and make one of the older blocks."""
        wanted = CYCLES * max(self.kernels.seasons, default=0) + SMALLEST_WINDOW / 2
        return int(min(max(wanted, SMALLEST_WINDOW), LARGEST_WINDOW))

    @property
    def block(self) -> int:
        """How many of the latest rows a forecast is conditioned on."""
        return 2 * self.window

    @property
    def longest_outlier(self) -> float:
        """In steps. A change that goes on for longer is part of how the series moves."""
        return max(LONGEST_OUTLIER, self.kernels.cycle)

    def blocks(self, t: Array) -> tuple[Array, list[int]]:
        """The rows to learn from, for ten cycles within bounds, and the edges of their blocks.

        The last block is the one that forecasts. It leans on each recent value, while old ones only
        pin down slow parts. So it starts with a sample of all the older rows.
        """
        recent, sampled = len(t) - self.block, int(SAMPLE * self.window)
        if recent <= sampled:
            return np.arange(len(t)), [0, len(t)]
        longest = max(self.periods, default=0)
        wanted = min(10 * longest, MOST_ROWS)
        older = np.arange(recent)[-self.block * max(int(wanted / self.block) - 1, 3) :]
        furthest = min(max(REACH * longest, SHORT_TABLE), LONGEST_TABLE) * 0.9  # to fit one table
        reach = np.flatnonzero(t[:recent] >= t[-1] - furthest)
        # Keeping the smallest of these keys picks each row with a chance in proportion to 1 / √age.
        keys = np.random.default_rng(0).random(len(reach))[::-1] * np.sqrt(len(t) - reach)
        sample = np.sort(reach[np.argsort(keys)[:sampled]])
        rows = np.concatenate([older, sample, np.arange(recent, len(t))])
        return rows, [0, *range(len(older), 0, -self.window)[::-1], len(rows)]

    def recency(self, n: int) -> Array:
        """Weights exp(−age / memory) for n errors, but 0 for the first, which finds the level."""
        cycle = self.kernels.cycle
        memory = max(6 * cycle**0.5, min(n / 4, max(60, 5 * cycle)))
        return np.append(0, np.exp(np.arange(2 - n, 1) / memory))
