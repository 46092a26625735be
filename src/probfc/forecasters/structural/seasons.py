"""Which periods a series may have. Allowing for one costs little: its amplitude can fade away."""

import numpy as np
from scipy.special import betainc

from probfc._checks import Array, scale_of
from probfc.series import Series

CALENDAR = (1.0, 7.0, 365.25)  # the cycles of irregular dates, in days
STEPS_IN_A_DAY = (24, 48, 96, 144, 288)  # a season of this length comes with a week
LONGEST = 400  # the longest period that is searched for
CYCLES = 20  # how many of the latest cycles the search looks at


def seasons_of(history: Series, step: float) -> tuple[float, ...]:
    """Periods in steps: those of the series, else of the calendar, else one seen in the values."""
    periods = history.seasons
    if not (periods or history.season_given):
        if history.regular:
            periods = find_period(history.values[-LONGEST * CYCLES :])
        elif history.dated:
            return tuple(days / step for days in CALENDAR if days >= 3 * step)
    if len(periods) == 1 and periods[0] in STEPS_IN_A_DAY:
        return periods[0], 7 * periods[0]
    return periods


def find_period(values: Array) -> tuple[float, ...]:
    """The whole period that `values` plainly repeat with, if there is one.

    >>> find_period(np.tile([1.0, 5, 2, 2, 3], 8) + np.arange(40)), find_period(np.arange(40.0))
    ((5,), ())
    """
    seen = np.flatnonzero(~np.isnan(values))
    if 2 * len(seen) < len(values):
        return ()
    y = np.interp(np.arange(seen[0], seen[-1] + 1), seen, values[seen] - values[seen[0]])
    y /= scale_of(y)
    shares = {p: _repeating_share(y, p) for p in range(2, min(len(y) // 5, LONGEST) + 1)}
    # Twice the period repeats just as well, so the shortest of the near best is the one.
    best = max(shares.values(), default=0)
    return tuple(p for p, share in shares.items() if share > 0.9 * best)[:1]


def _repeating_share(y: Array, period: int) -> float:
    """The share of the variance about a moving average that repeats; 0 if it may be chance."""
    cycles = min(len(y) // period - 1, CYCLES)
    y = y[-(cycles + 1) * period :]
    sums = np.cumsum(y)
    rest = y[(period + 1) // 2 :][: cycles * period] - (sums[period:] - sums[:-period]) / period
    table = (rest - rest.mean()).reshape(cycles, period)
    if table.var() < 1e-18:  # y has unit scale, so this is rounding
        return 0.0
    share = min(table.mean(axis=0).var() / table.var(), 1)
    # An analysis of variance. Neighbouring steps are alike, so a cycle counts as 4 values at most.
    half = min(period - 1, 4) / 2
    chance = betainc(half * (cycles - 1), half, 1 - share)
    return (cycles * share - 1) / (cycles - 1) if chance < 1e-4 else 0.0
