"""A bank of exponential smoothers, what each would forecast, and how wrong each has lately been.

Holt-Winters forecasts  level + trend + season.  The bank offers many candidates for each of the
three terms, fast and slow, plain and robust, and leaves the choice among them to the network.

Every filter is causal, so one pass over a series gives the candidates at all its origins. A
candidate that the history is too short for is NaN.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc.forecasters.pretrained.smoothing import (
    lag,
    median,
    moving_average,
    moving_median,
    smooth,
)

LEVEL_RATES = (1, 0.55, 0.3, 0.15, 0.07, 0.03, 0.008)
DRIFT_RATES = (0.5, 0.15, 0.03, 0.003)  # of the mean step
LINE_RATES = (0.3, 0.12, 0.04, 0.008)  # of a discounted least-squares line
SEASON_RATES = (1, 0.5, 0.2, 0.05)  # for each cycle
ERROR_RATES = (0.2, 0.04, 0.008)
MEDIAN_WIDTHS = (3, 7, 21, 63)
CYCLES = 7  # over which the median of a phase is taken
MOST_GROWTH = 4  # the factor by which a multiplicative season may have grown


@dataclass(frozen=True, eq=False)
class Origins:
    """Where forecasts start and how far they reach, in a stack of shape (series, time)."""

    seen: Array  # which rows are not blank
    rows: Array  # (series, origins, 1): the last row that each forecast may read
    leads: Array  # (series, origins, leads): how many steps later its targets lie

    def read(self, x: Array, rows: Array | None = None) -> Array:
        """`x`, of shape (..., series, time), at these rows or the origins. Before row 0, NaN."""
        rows = self.rows if rows is None else rows
        series, time = self.seen.shape
        flat = np.arange(series).reshape(-1, *[1] * (rows.ndim - 1)) * time + rows.clip(0)
        return np.where(rows < 0, np.nan, x.reshape(*x.shape[:-2], -1).take(flat, axis=-1))

    def in_phase(self, period: int, later: int = 0) -> Array:
        """The last row up to each origin in the phase of its target, or of a `later` row."""
        return self.rows - -(self.leads + later) % period

    @cached_property
    def recent(self) -> Array:
        """The rows of the latest values, newest first, on a new last axis. Blanks are skipped."""
        rank = self.read(self.seen.cumsum(axis=-1))[..., None] - 1 - np.arange(MEDIAN_WIDTHS[-1])
        rows = self.read(np.argsort(~self.seen, kind="stable"), rank.astype(int))
        return np.where(rank < 0, -1, rows).astype(int)


class Bank(NamedTuple):
    """Lists of arrays, each of shape (some candidates, series, origins, 1 or leads)."""

    levels: list[Array]
    trends: list[Array]  # the change from the origin to the target
    seasons: list[Array]  # the seasonal term at the target
    errors: list[Array]  # groups of mean absolute errors, to be compared with each group's first


def level_and_trend(x: Array, at: Origins) -> Bank:
    """The smoothers that know no season. `x` stacks a series on its seasonally adjusted self."""
    levels = smooth(x, LEVEL_RATES)
    step = x - lag(levels[0], 1)
    drifts = smooth(step, DRIFT_RATES)
    lines, slopes = _lines(x)

    misses = [x - lag(levels[i], 1) for i in (0, 2, 4, 6)]
    misses += [x - lag(levels[i], lead) for i in (0, 3) for lead in (4, 16)]
    misses += [step - lag(drifts[i], 1) for i in (0, 2)] + [x - lag(lines[1] + 4 * slopes[1], 4)]
    misses = np.abs(misses)
    errors = [_merged(each) for each in at.read(smooth(misses, ERROR_RATES))]
    latest, steps, missed = (at.read(each, at.recent) for each in (x, step, misses[1]))
    typical = [median(np.abs(steps[..., :21])), median(missed), np.fmax.reduce(missed, axis=-1)]
    errors.append(np.concatenate([*typical, missed[..., 0]]))

    heights = [at.read(each) for each in (levels, lines, smooth(moving_median(x), [0.1]))]
    heights.append(np.array([median(latest[..., :width]) for width in MEDIAN_WIDTHS]))
    drift, slope, h = at.read(drifts), at.read(slopes), at.leads
    trends = [drift * _damped(h, DRIFT_RATES), slope * _damped(h, LINE_RATES)]
    trends.append(
        np.array([drift[1] * h, slope[2] * h, median(steps[..., :15]) * h / (1 + h / 40)])
    )
    trends.append(_compounded(heights[0][0], np.array([drift[0], slope[1]]), h / (1 + h / 60)))
    return Bank([*map(_merged, heights)], [*map(_merged, trends)], [], errors)


def _lines(x: Array) -> tuple[Array, Array]:
    """The height and slope of lines fitted with discounted weights, as in Brown's method."""
    t = np.where(np.isnan(x), np.nan, np.arange(x.shape[-1]))
    mean_t, mean_x, mean_tt, mean_tx = smooth(np.array([t, x, t * t, t * x]), LINE_RATES).swapaxes(
        0, 1
    )
    slopes = (mean_tx - mean_t * mean_x) / (mean_tt - mean_t**2 + 1e-3)  # one value has no slope
    return mean_x + slopes * (np.arange(x.shape[-1]) - mean_t), slopes


def _damped(leads: Array, rates: tuple[float, ...]) -> Array:
    """How many steps' worth of a slope to add: one with a short memory is trusted less far."""
    return leads / (1 + leads * np.reshape(rates, (-1, 1, 1, 1, 1)) / 2)


def _compounded(level: Array, slope: Array, steps: Array) -> Array:
    """The change if the slope is a steady share of the level, as in growth or decay."""
    before = np.where(level > np.abs(slope), level - slope, np.nan)
    return level * np.expm1(np.minimum(steps * np.log(level / before), 3))


def seasonal(y: Array, period: int, shorter: int, at: Origins) -> tuple[Bank, Array]:
    """The smoothers of one season, and `y` less that season. `shorter` is a period within it."""
    trend, size = _cycle_means(y, period)
    rest, width = y - trend, max(shorter * max(round(period / shorter / 14), 1) | 1, 3)
    profiles = smooth(rest, SEASON_RATES, period)
    robust = moving_median(profiles[0], period)
    blurred = moving_average(profiles[[0, 2]], width)  # over neighbouring phases; it runs late
    sizes = smooth(size + 0 * y, SEASON_RATES[1:3], period)

    def terms(profiles: Array, robust: Array, blurred: Array, then: Array, now: Array) -> Array:
        growth = np.minimum(now, MOST_GROWTH * then) / np.where(then > 0, then, 1)
        return np.array([*profiles, *profiles[1:3] * growth, robust, blurred[1]])

    # Each seasonal term as it was foreseen a cycle earlier, and as it is now for the target.
    late = min(width // 2, period - 1)
    waves = lag(blurred, period - late)
    past = terms(
        lag(profiles, period), lag(robust, period), waves, lag(sizes, period), lag(size, 1)
    )
    rows, waves_ahead = at.in_phase(period), at.read(blurred, at.in_phase(period, late))
    ahead = [at.read(profiles, rows), at.read(robust, rows), waves_ahead, at.read(sizes, rows)]
    cycles = at.read(rest, rows[..., None] - period * np.arange(CYCLES))
    middle = median(cycles)
    seasons = [terms(*ahead, at.read(size)), np.array([middle, cycles[..., 1]])]

    adjusted = y - np.array([0 * past[0], *past])  # the first has no season, on the same rows
    levels = smooth(adjusted, [0.25])[0]
    misses = np.abs(adjusted - lag(levels, 1))
    errors = [*at.read(smooth(misses, [1 / max(period, 12), 0.25 / max(2 * period, 30)]))]
    errors.append(at.read(smooth(np.abs(adjusted - trend), [1 / max(2 * period, 30)])[0]))
    in_phase = at.read(
        smooth(np.array([misses[3], np.abs(adjusted[3] - trend)]), [0.2], period), rows
    )
    errors.append(np.array([*in_phase[0], median(np.abs(cycles - middle[..., None]))]))

    heights = [at.read(trend[None]), at.read(trend[None], rows), at.read(levels[[1, 4, 6, 7, 8]])]
    heights.append(at.read(adjusted[[1, 2, 4, 5, 8]]))
    last_cycle = at.read(trend) - at.read(trend, at.rows - period)
    trends = [waves_ahead - at.read(waves), (last_cycle * at.leads / (period + at.leads / 4))[None]]

    # Until a cycle is whole, its mean would come from rows after the origin.
    unknown = np.where(at.rows < period - 1, np.nan, 0)
    bank = Bank(*([each + unknown for each in part] for part in (heights, trends, seasons, errors)))
    return bank, adjusted[3]


def _cycle_means(y: Array, period: int) -> Array:
    """The mean of y and of |y| over the last cycle, which no season moves."""
    filled = smooth(y, [1], period)[0]  # a blank takes its phase's last value, and so tilts nothing
    means = moving_average(np.array([filled, np.abs(filled)]), period)
    means[..., : period - 1] = means[..., :period][..., -1:]
    return means


def _merged(x: Array) -> Array:
    """The candidates for the series and for its adjusted self, on one axis."""
    return x.reshape(-1, *x.shape[2:])
