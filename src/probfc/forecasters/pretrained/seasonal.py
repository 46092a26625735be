"""The bank's smoothers for one season.

As in a classical decomposition, the trend is the mean over the last cycle. What is left is smoothed
within each phase, from cycle to cycle, which gives that phase's seasonal term.
"""

import numpy as np

from probfc._checks import Array
from probfc.forecasters.pretrained.cuts import Cuts
from probfc.forecasters.pretrained.smoothers import Bank
from probfc.forecasters.pretrained.smoothing import (
    lag,
    median,
    moving_average,
    moving_median,
    smooth,
)

# The kinds of seasonal term. Four are smoothed at these rates, and the last two start from MEDIUM.
NONE, LAST, FAST, MEDIUM, SLOW, MEDIAN, MULTIPLICATIVE, BLURRED = range(8)
RATES = {LAST: 1, FAST: 0.45, MEDIUM: 0.2, SLOW: 0.06}
MOST_GROWTH = 4  # the factor by which a multiplicative season may have grown
CYCLES = 7  # over which a longer median is taken


def seasonal(y: Array, period: int, shorter: int, at: Cuts) -> tuple[Bank, Array]:
    """The bank of one season, and `y` less that season. `shorter` is a period within it."""
    trend, size = cycle_means(y, period)
    past, ahead = seasonal_terms(y - trend, size, period, shorter, at)
    rows = at.in_phase(period)
    cycles = at(y - trend, rows[..., None] - period * np.arange(CYCLES))
    middle = median(cycles)
    seasons = [np.array([*ahead, middle, cycles[..., 1]])]

    adjusted = y - np.array([0 * past[0], *past])  # NONE is blank on the same rows as the others
    levels = smooth(adjusted, [0.25])[0]
    smoothed = at(levels[[LAST, SLOW, MEDIAN, MULTIPLICATIVE, BLURRED]])
    heights = [at(trend[None]), smoothed, at(adjusted[[LAST, FAST, SLOW, MULTIPLICATIVE]])]

    # Each term's errors, beside a quick level and beside the trend; then those of this phase.
    misses = np.abs([adjusted - lag(levels, 1), adjusted - trend])
    errors = list(at(smooth(misses, [0.5 / max(period, 12)])[0]))
    in_phase = at(smooth(misses[:, MEDIUM], [0.2], period)[0], rows)
    errors.append(np.array([*in_phase, median(np.abs(cycles - middle[..., None]))]))

    wave, back = ahead[-1] - at(past[-1]), at(trend, rows) - at(trend)
    growth = (at(trend) - at(trend, at.rows - period)) * at.leads / (period + at.leads / 4)
    bank = Bank(heights, [np.array([wave, back, growth])], seasons, errors)

    # Until a cycle is whole, its mean would come from rows after the origin.
    unknown = np.where(at.rows < period - 1, np.nan, 0)
    return Bank(*([each + unknown for each in part] for part in bank)), adjusted[MEDIUM]


def cycle_means(y: Array, period: int) -> Array:
    """The mean of y and of |y| over the last cycle, which no season moves."""
    filled = smooth(y, [1], period)[0]  # a blank takes its phase's last value, and so tilts nothing
    means = moving_average(np.array([filled, np.abs(filled)]), period)
    means[..., : period - 1] = means[..., :period][..., -1:]
    return means


def seasonal_terms(
    rest: Array, size: Array, period: int, shorter: int, at: Cuts
) -> tuple[Array, Array]:
    """Each kind from LAST on: as it was foreseen for each row, and as it is now for the target."""
    smoothed = dict(zip(RATES, smooth(rest, list(RATES.values()), period)))
    additive = np.array([*smoothed.values(), moving_median(smoothed[LAST], period)])
    sizes = smooth(size + 0 * rest, [RATES[MEDIUM]], period)[0]  # at which MEDIUM was seen
    # An average over neighbouring phases suits a long, smooth season. It runs half its width late.
    width = max(shorter * max(round(period / shorter / 14), 1) | 1, 3)
    blurred, late = moving_average(smoothed[MEDIUM], width), min(width // 2, period - 1)

    grown = lag(smoothed[MEDIUM], period) * _growth(lag(sizes, period), lag(size, 1))
    past = np.array([*lag(additive, period), grown, lag(blurred, period - late)])
    rows = at.in_phase(period)
    grown = at(smoothed[MEDIUM], rows) * _growth(at(sizes, rows), at(size))
    return past, np.array([*at(additive, rows), grown, at(blurred, at.in_phase(period, late))])


def _growth(then: Array, now: Array) -> Array:
    return np.minimum(now, MOST_GROWTH * then) / np.where(then > 0, then, 1)
