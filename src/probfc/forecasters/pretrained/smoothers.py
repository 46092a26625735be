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

LEVEL_RATES = (1, 0.5, 0.25, 0.1, 0.03, 0.008)
DRIFT_RATES = (0.4, 0.07, 0.004)  # of the mean step
LINE_RATES = (0.2, 0.05, 0.01)  # of a discounted least-squares line
SEASON_RATES = (1, 0.45, 0.2, 0.06)  # for each cycle
ERROR_RATES = (0.12, 0.015)
RECENT = 48  # values, over which medians and extremes are taken
CYCLES = 7  # over which the median of a phase is taken
MOST_GROWTH = 4  # the factor by which a multiplicative season may have grown


@dataclass(frozen=True, eq=False)
class Origins:
    """Where forecasts start and how far they reach, in a stack of shape (series, time)."""

    seen: Array  # which rows are not blank
    rows: Array  # (series, origins, 1): the last row that each forecast may read
    leads: Array  # (series, origins, leads): how many steps later its targets lie

    def __call__(self, x: Array, rows: Array | None = None) -> Array:
        """`x`, of shape (..., series, time), at the origins or at these rows. Before row 0, NaN."""
        flat = x.reshape(*x.shape[:-2], -1)
        if rows is None:
            return flat.take(self._starts + self.rows, axis=-1)
        starts = self._starts.reshape(-1, *[1] * (rows.ndim - 1))
        return np.where(rows < 0, np.nan, flat.take(starts + rows, axis=-1, mode="clip"))

    def in_phase(self, period: int, later: int = 0) -> Array:
        """The last row up to each origin in the phase of its target, or of a `later` row."""
        return self.rows - -(self.leads + later) % period

    @cached_property
    def count(self) -> Array:
        """How many values each origin has seen."""
        return self(self.seen.cumsum(axis=-1))

    @cached_property
    def recent(self) -> Array:
        """The rows of the latest values, newest first, on a new last axis. Blanks are skipped."""
        rank = self.count[..., None] - 1 - np.arange(RECENT)
        return np.where(rank < 0, -1, self(np.argsort(~self.seen, stable=True), rank)).astype(int)

    @cached_property
    def _starts(self) -> Array:
        return np.arange(0, self.seen.size, self.seen.shape[1])[:, None, None]


class Bank(NamedTuple):
    """Lists of arrays, each of shape (some candidates, series, origins, 1 or leads)."""

    levels: list[Array]
    trends: list[Array]  # the change from the origin to the target
    seasons: list[Array]  # the seasonal term at the target
    errors: list[Array]  # groups of mean absolute errors, to be compared with each group's first


def level_and_trend(x: Array, at: Origins) -> Bank:
    """The smoothers that know no season. `x` stacks a series on its seasonally adjusted self."""
    levels = smooth(x, LEVEL_RATES)
    steps = x - lag(levels[0], 1)
    drifts = smooth(steps, DRIFT_RATES)
    heights, slopes = _lines(x)

    misses = [x - lag(levels[i], lead) for i, lead in [(0, 1), (2, 1), (4, 1), (0, 5), (3, 16)]]
    misses += [steps - lag(drifts[0], 1), x - lag(heights[1] + 5 * slopes[1], 5)]
    errors = [*at(smooth(np.abs(misses), ERROR_RATES))]
    latest, stepped, missed = at(np.array([x, steps, np.abs(misses[1])]), at.recent)
    typical = median(np.array([missed, np.abs(stepped)]))
    errors.append(np.array([*typical, np.fmax.reduce(missed, axis=-1), missed[..., 0]]))

    robust = np.array([median(latest[..., :width]) for width in (3, 9, RECENT)])
    drift, slope, h = at(drifts), at(slopes), at.leads
    trends = [drift * _damped(h, DRIFT_RATES), slope * _damped(h, LINE_RATES)]
    trends.append(np.array([drift[1], slope[0], median(stepped[..., :15])]) * h / (1 + h / 100))
    trends += [drift[2:] * h, _compounded(levels[0], at)]
    bank = [at(levels), at(heights), robust], trends, [], errors
    return Bank(*([each.reshape(-1, *each.shape[2:]) for each in part] for part in bank))


def _lines(x: Array) -> tuple[Array, Array]:
    """The height and slope of lines fitted with discounted weights, as in Brown's method."""
    now = np.arange(x.shape[-1])
    t = now + 0 * x  # blank where x is
    means = smooth(np.array([t, x, t * t, t * x]), LINE_RATES)
    mean_t, mean_x, mean_tt, mean_tx = means.swapaxes(0, 1)
    slopes = (mean_tx - mean_t * mean_x) / (mean_tt - mean_t**2 + 1e-3)  # one value has no slope
    return mean_x + slopes * (now - mean_t), slopes


def _damped(leads: Array, rates: tuple[float, ...]) -> Array:
    """How many steps' worth of a slope to add: one with a short memory is trusted less far."""
    return leads / (1 + leads * np.reshape(rates, (-1, 1, 1, 1, 1)) / 2)


def _compounded(last: Array, at: Origins) -> Array:
    """The change if the series goes on growing or shrinking by its usual percentage."""
    logs = np.log(np.where(last > 0, last, np.nan))
    growth = at(smooth(logs - lag(logs, 1), DRIFT_RATES[:2]))
    return at(last) * np.expm1(np.minimum(growth * at.leads / (1 + at.leads / 100), 3))


def seasonal(y: Array, period: int, shorter: int, at: Origins) -> tuple[Bank, Array]:
    """The smoothers of one season, and `y` less that season. `shorter` is a period within it."""
    trend, size = _cycle_means(y, period)
    profiles = smooth(y - trend, SEASON_RATES, period)
    profiles = np.array([*profiles, moving_median(profiles[0], period)])
    sizes = smooth(size + 0 * y, SEASON_RATES[2:3], period)[0]  # that the third profile was seen at
    # An average over neighbouring phases suits a long, smooth season. It runs half its width late.
    width = max(shorter * max(round(period / shorter / 14), 1) | 1, 3)
    blurred, late = moving_average(profiles[2], width), min(width // 2, period - 1)

    # Each seasonal term as it was foreseen for each row, and as it is now for the target.
    rows = at.in_phase(period)
    past = _terms(
        lag(profiles, period), lag(blurred, period - late), lag(sizes, period), lag(size, 1)
    )
    ahead = _terms(
        at(profiles, rows), at(blurred, at.in_phase(period, late)), at(sizes, rows), at(size)
    )
    cycles = at(y - trend, rows[..., None] - period * np.arange(CYCLES))
    middle = median(cycles)

    adjusted = y - np.array([0 * past[0], *past])  # the first has no season, on the same rows
    levels = smooth(adjusted, [0.25])[0]
    near, far = np.abs(adjusted - lag(levels, 1)), np.abs(adjusted - trend)
    errors = [*at(smooth(np.array([near, far]), [0.5 / max(period, 12)])[0])]
    in_phase = at(smooth(np.array([near[3], far[3]]), [0.2], period)[0], rows)
    errors.append(np.array([*in_phase, median(np.abs(cycles - middle[..., None]))]))

    heights = [at(trend[None]), at(levels[[1, 4, 5, 6, 7]]), at(adjusted[[1, 2, 4, 6]])]
    last_cycle = at(trend) - at(trend, at.rows - period)
    changes = [ahead[-1] - at(past[-1]), at(trend, rows) - at(trend)]
    trends = [np.array([*changes, last_cycle * at.leads / (period + at.leads / 4)])]

    # Until a cycle is whole, its mean would come from rows after the origin.
    unknown = np.where(at.rows < period - 1, np.nan, 0)
    bank = heights, trends, [np.array([*ahead, middle, cycles[..., 1]])], errors
    return Bank(*([each + unknown for each in part] for part in bank)), adjusted[3]


def _terms(profiles: Array, blurred: Array, size_then: Array, size_now: Array) -> Array:
    """The additive seasonal terms, a multiplicative one that grows with the series, and a blur."""
    growth = np.minimum(size_now, MOST_GROWTH * size_then) / np.where(size_then > 0, size_then, 1)
    return np.array([*profiles, profiles[2] * growth, blurred])


def _cycle_means(y: Array, period: int) -> Array:
    """The mean of y and of |y| over the last cycle, which no season moves."""
    filled = smooth(y, [1], period)[0]  # a blank takes its phase's last value, and so tilts nothing
    means = moving_average(np.array([filled, np.abs(filled)]), period)
    means[..., : period - 1] = means[..., :period][..., -1:]
    return means
