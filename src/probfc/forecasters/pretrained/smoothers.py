"""A bank of exponential smoothers, what each would forecast, and how wrong each has lately been.

Holt-Winters forecasts  level + trend + season.  The bank offers many candidates for each of the
three terms, fast and slow, plain and robust, and leaves the choice among them to the network. The
levels and trends are here, and the seasons in `seasonal.py`.

Every filter is causal, so one pass over a series gives the candidates at all its origins. A
candidate that the history is too short for is NaN.
"""

from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc.forecasters.pretrained.cuts import RECENT, Cuts
from probfc.forecasters.pretrained.smoothing import lag, median, smooth

LEVEL_RATES = (1, 0.5, 0.25, 0.1, 0.03, 0.008)  # the first is the last value
DRIFT_RATES = (0.4, 0.07, 0.004)  # of the mean step
LINE_RATES = (0.2, 0.05, 0.01)  # of a discounted least-squares line
FAST, MEDIUM, SLOW = range(3)  # among those drifts or lines
ERROR_RATES = (0.12, 0.015)
SCORED = ((1, 1), (0.25, 1), (0.03, 1), (1, 5), (0.1, 16))  # a level's rate, and a lead


class Bank(NamedTuple):
    """Lists of arrays, each of shape (some candidates, series, origins, 1 or leads)."""

    levels: list[Array]
    trends: list[Array]  # the change from the origin to the target
    seasons: list[Array]  # the seasonal term at the target
    errors: list[Array]  # groups of mean absolute errors, to be compared with each group's first


def level_and_trend(x: Array, at: Cuts) -> Bank:
    """The smoothers that know no season. `x` stacks a series on its seasonally adjusted self."""
    levels = smooth(x, LEVEL_RATES)
    steps = x - lag(levels[0], 1)
    drifts = smooth(steps, DRIFT_RATES)
    heights, slopes = lines(x)

    misses = [x - lag(levels[LEVEL_RATES.index(rate)], lead) for rate, lead in SCORED]
    misses.append(steps - lag(drifts[FAST], 1))
    misses.append(x - lag(heights[MEDIUM] + 5 * slopes[MEDIUM], 5))
    errors = list(at(smooth(np.abs(misses), ERROR_RATES)))

    # Medians of the latest values stand firm where an outlier has thrown the means.
    latest, stepped, missed = at(np.array([x, steps, np.abs(misses[1])]), at.recent)
    medians = np.array([median(latest[..., :width]) for width in (3, 9, RECENT)])
    typical, worst = median(np.array([missed, np.abs(stepped)])), np.fmax.reduce(missed, axis=-1)
    errors.append(np.array([*typical, worst, missed[..., 0]]))

    trends = damped_trends(at(drifts), at(slopes), median(stepped[..., :15]), at.leads)
    bank = Bank(
        [at(levels), at(heights), medians], [*trends, compounded(levels[0], at)], [], errors
    )
    return Bank(*([each.reshape(-1, *each.shape[2:]) for each in part] for part in bank))


def lines(x: Array) -> tuple[Array, Array]:
    """The height and slope of lines fitted with discounted weights, as in Brown's method."""
    now = np.arange(x.shape[-1])
    t = now + 0 * x  # blank where x is
    means = smooth(np.array([t, x, t * t, t * x]), LINE_RATES)
    mean_t, mean_x, mean_tt, mean_tx = means.swapaxes(0, 1)
    slopes = (mean_tx - mean_t * mean_x) / (mean_tt - mean_t**2 + 1e-3)  # one value has no slope
    return mean_x + slopes * (now - mean_t), slopes


def damped_trends(drifts: Array, slopes: Array, median_step: Array, h: Array) -> list[Array]:
    """Slopes carried `h` steps on. Most are trusted for about as long as they remember."""

    def damped(rates: tuple[float, ...]) -> Array:
        return h / (1 + h * np.reshape(rates, (-1, 1, 1, 1, 1)) / 2)

    bold = np.array([drifts[MEDIUM], slopes[FAST], median_step]) * h / (1 + h / 100)
    return [drifts * damped(DRIFT_RATES), slopes * damped(LINE_RATES), bold, drifts[SLOW:] * h]


def compounded(last: Array, at: Cuts) -> Array:
    """The change if the series goes on growing or shrinking by its usual percentage."""
    logs = np.log(np.where(last > 0, last, np.nan))
    growth = at(smooth(logs - lag(logs, 1), DRIFT_RATES[:SLOW]))
    return at(last) * np.expm1(np.minimum(growth * at.leads / (1 + at.leads / 100), 3))
