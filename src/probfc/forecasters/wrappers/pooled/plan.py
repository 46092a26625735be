"""How long the network trains further, and on which rows.

    o o o o o o o o o o o o | . . . .        o  trained on     .  held out, in every series

The training grows with the number of independent rows. Series that share their shocks have fewer
of those than they seem to: thirty copies of one random walk are one witness.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.hindsight import default_horizon
from probfc.forecasters.pretrained.questions import Question
from probfc.forecasters.pretrained.smoothing import median
from probfc.forecasters.pretrained.training import BATCH
from probfc.series import Series

FEWEST_ROWS, PLENTY, MOST_STEPS = 300, 12_000, 400  # over those rows the steps grow from none
HELD_OUT, MOST_HORIZONS = 0.2, 40  # a share of a typical history, and at most so many horizons
MOST_ROWS, MOST_CASES, HELD_OUT_CASES = 150_000, 30_000, 4000  # which bound the time
HORIZONS, FARTHER = 20, 7  # in a history, and the most usual horizons in the one that is learned
LEADS = 3  # at each origin
COMPARED = 100  # the latest errors, by which series are found to share their shocks


@dataclass(frozen=True)
class Plan:
    """The training for one panel."""

    horizon: int
    held_out: int  # the last rows of each series
    witnesses: float
    steps: int

    @classmethod
    def of(cls, wholes: Sequence[Question], errors: Sequence[Array], horizon: int) -> Self:
        """The plan for these series, given their one-step errors."""
        lengths = [np.sum(~np.isnan(each.series.values)) for each in wholes]
        typical, independent = np.median(lengths), witnesses(errors)
        held_out = np.clip(HELD_OUT * typical, min(horizon, typical / 3), MOST_HORIZONS * horizon)
        plenty = np.clip((np.mean(lengths) * independent - FEWEST_ROWS) / PLENTY, 0, 1)
        return cls(horizon, max(int(held_out), 1), independent, int(MOST_STEPS * plenty**0.5))

    @property
    def evidence(self) -> float:
        """About how many independent outcomes are held out. Forecasts overlap, so not every row."""
        return self.witnesses * self.held_out / self.horizon**0.5

    def questions(
        self, wholes: Sequence[Question], rng: np.random.Generator
    ) -> tuple[list[Question], list[Question]]:
        """Forecasts from random origins: of the earlier rows, and of those held out."""
        spans = []
        for whole in wholes[:: sum(len(each.series) for each in wholes) // MOST_ROWS + 1]:
            first = int(np.isnan(whole.series.values).argmin())
            cut = len(whole.series) - self.held_out
            if self.steps and first + 1 < cut:
                spans.append((whole, max(first + 1, cut - MOST_ROWS), cut))
        each = LEADS * max(len(spans), 1)
        earlier = min(MOST_CASES, self.steps * BATCH // 2) // each + 1
        later = min(HELD_OUT_CASES // each + 1, 2 * self.held_out)
        return (
            [self._random(whole, first, cut, earlier, rng) for whole, first, cut in spans],
            [self._random(whole, cut, cut + self.held_out, later, rng) for whole, _, cut in spans],
        )

    def _random(
        self, whole: Question, start: int, stop: int, origins: int, rng: np.random.Generator
    ) -> Question:
        ends = rng.integers(start, stop, origins)
        near = rng.random((origins, LEADS)) ** 1.5  # the first steps have the most to learn from
        leads = near * np.minimum(self.horizon, stop - ends)[:, None]
        return replace(whole, ends=ends, targets=ends[:, None] + leads.astype(int))


def horizon_for(histories: Sequence[Series]) -> int:
    """The usual horizon for the season, or more where the series are long enough to teach it."""
    usual, typical = default_horizon(max(histories, key=len)), np.median(list(map(len, histories)))
    return int(np.clip(typical / HORIZONS, usual, FARTHER * usual))


def witnesses(errors: Sequence[Array]) -> float:
    """How many independent series N are worth: N / (1 + (N − 1) ρ²), if ρ is their correlation."""
    signs = np.zeros((len(errors), COMPARED))
    for row, own in zip(signs, errors):
        own = own[-COMPARED:]
        row[COMPARED - len(own) :] = np.nan_to_num(np.sign(own - median(own)))
    both = np.abs(signs) @ np.abs(signs).T
    squared = ((signs @ signs.T) ** 2 - both) / np.maximum(both * (both - 1), 1)  # less its bias
    np.fill_diagonal(squared, 0)
    pairs = max(len(errors) * (len(errors) - 1), 1)
    # Normal errors whose signs have the correlation s have the correlation sin(π s / 2).
    rho = np.sin(np.pi / 2 * np.sqrt(max(squared.sum(), 0) / pairs))
    return len(errors) / (1 + (len(errors) - 1) * rho**2)
