"""What the interventions of the past say about those to come.

Outliers and level shifts will come again, at the rate and with the sizes seen so far. A recent jump
may last or not. A peak in the only December so far is no season, but it may return.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural.posterior import BlockPosterior

SHIFTS = 0.4  # how many level shifts a series is expected to have for each outlier
PATIENCE = 100  # steps; a series that has kept its level for longer is ever less likely to leave it
LEAST_GAIN = 0.25  # and until then, this share of a surprise may last
TYPO = 20.0  # one-step errors; beyond this size, a lone value is ever more likely to be mistyped
RETURNS = 0.3  # the chance that a series' only outlier returns in the next cycle
LIKELIEST, NEGLIGIBLE = 0.3, 1e-3  # the chances of a new shock at one step


class Shock(NamedTuple):
    """With some chance at each step, the forecast is moved by a normal amount."""

    chance: Array
    mean: Array
    std: float = 0.0
    lasts: bool = True  # whether one draw decides for all steps


def shocks_at(posterior: BlockPosterior, past: Array, t: Array) -> list[Shock]:
    """The shocks that may strike at the times t, after a history with the times `past`."""
    if not posterior.learned.interventions:
        return []
    return [s for s in _shocks(posterior, past, t) if s.chance.max() > NEGLIGIBLE]


def _shocks(posterior: BlockPosterior, past: Array, t: Array) -> Iterator[Shock]:
    found, each = posterior.learned.interventions, np.ones(len(t))
    first, last = np.array([i.first for i in found]), np.array([i.last for i in found])
    sizes, shifted = np.array(list(found.values())), last == np.inf
    rows = past.searchsorted(last, "right") - past.searchsorted(first)
    # An intervention that was in doubt has a small size, and counts as part of one.
    L = posterior.process.L
    sure = sizes**2 / (sizes**2 + posterior.usual_error**2)
    outliers, shifts = sure * ~shifted, sure * shifted
    for sign in (1, -1):
        rate, mean, std = _like(sizes, outliers / len(past), sign * sizes > 0)
        yield Shock(np.minimum(rate, LIKELIEST) * each, mean * each, std, lasts=False)
    rate, mean, std = _like(sizes, shifts / len(past), shifted)
    yield Shock(np.clip(rate * (t - past[-1]), 0, LIKELIEST), 0 * each, np.hypot(mean, std))
    # Of the jumps that got as old as a level shift is, some share ended there.
    least = LEAST_GAIN * min(PATIENCE / len(past), 1) ** 0.5
    gain = np.clip(L[-1, -2] / L[-2, -2], least, 1)  # Kalman's: how much of a surprise lasts
    jumps: dict[int, float] = {}
    for age, size in sorted(zip(rows[shifted].clip(1), sizes[shifted]), reverse=True):
        jumps[age] = jumps.get(age, 0) + size + jumps.pop(age + 1, 0)  # two in a row are one jump
    for age, size in jumps.items():
        ended = outliers @ (rows >= max(age, 2)) / age + (1 + outliers.sum()) / age**3
        lasted = (shifts @ (rows > age + 1) + SHIFTS) * gain ** min(2 / age, 1)
        lasted /= max(abs(size) / (TYPO * posterior.usual_error), 1) ** (1 / age**2)
        yield Shock(ended / (ended + lasted) * each, -size * each)
    year = max(posterior.learned.design.periods, default=0)
    once = ~shifted & (past[-1] - year < first) & (first < past[0] + year)
    a_year_ago = np.round(t - year)[:, None]
    returning = ((first <= a_year_ago) & (a_year_ago <= last)) @ (once * sizes)
    yield Shock(RETURNS / max(outliers.sum(), 1) * (returning != 0), returning)


def _like(sizes: Array, rates: Array, among: Array) -> tuple[float, float, float]:
    """The rate, mean and spread of some shocks. The largest of all may be a typing error."""
    second = np.sort(np.append(0, np.abs(sizes) * (rates > 0)))[-2]
    sizes, rates = sizes.clip(-2 * second, 2 * second), rates * among * (second > 0)
    total = rates.sum() + 1e-300
    mean = rates @ sizes / total
    return total, mean, np.sqrt(rates @ (sizes - mean) ** 2 / total)
