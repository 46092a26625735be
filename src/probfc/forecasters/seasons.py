"""Which periods a series may have. Allowing for one costs little: its amplitude can fade away."""

from functools import lru_cache

import numpy as np
from scipy.special import betainc

from probfc._checks import Array
from probfc.series import Series

CALENDAR = (1.0, 7.0, 365.25)  # the cycles of irregular dates, in days
WEEKS = (5, 6, 7)  # the days that a week may have open
STEPS_IN_A_DAY = (24, 48, 96, 144, 288)  # a season of this length comes with a week
LONGEST = 400  # the longest period that is searched for
FEWEST_CYCLES, MOST_CYCLES = 5, 20  # that the search needs, and that it looks at
CANDIDATES = 3
STRONG = 0.4  # of the variance
SIGNIFICANCE = 1e-4


def periods_of(history: Series, step: float = 1.0, search: bool = True) -> tuple[float, ...]:
    """Periods in steps: those given, or else the calendar's and one that the values show.

    At irregular dates, a `step` is so many days.
    """
    periods = history.seasons
    if not history.season_given:
        if history.regular and search:
            found = find_period(history.values[-LONGEST * MOST_CYCLES :], periods)
            periods = tuple(sorted(periods + found))
        elif history.dated and not history.regular:
            return tuple(days / step for days in CALENDAR if days >= 3 * step)
    if len(periods) == 1 and periods[0] in STEPS_IN_A_DAY:
        return periods[0], 7 * periods[0]
    return periods


def is_brief(period: float, days_a_step: float) -> bool:
    """Whether a season lasts days and not months. Without dates, its length has to tell."""
    return period * days_a_step < 100 if days_a_step else period in WEEKS + STEPS_IN_A_DAY


def find_period(values: Array, calendar: tuple[float, ...] = ()) -> tuple[float, ...]:
    """A whole period that `values` plainly repeat with, beyond the `calendar`'s, if there is one.

    The variogram proposes a few, and an analysis of variance judges them.

    >>> find_period(np.tile([1.0, 5, 2, 2, 3], 8) + np.arange(40)), find_period(np.arange(40.0))
    ((5,), ())
    """
    seen = np.flatnonzero(~np.isnan(values))
    lags = _new_periods(min((seen[-1] - seen[0] + 1) // FEWEST_CYCLES, LONGEST), calendar)
    if 2 * len(seen) < len(values) or not len(lags):
        return ()
    y = np.interp(np.arange(seen[0], seen[-1] + 1), seen, values[seen] - values[seen[0]])
    y /= np.abs(y).max() or 1.0
    for period in calendar:
        # The averages of a few years would also take most of a shorter cycle away.
        if (FEWEST_CYCLES - 1 if period % 1 else 2) * period <= len(y):
            phase = (np.arange(len(y)) % period).astype(int)
            y -= (np.bincount(phase, y) / np.bincount(phase))[phase]
    # Beside the calendar's seasons, a cycle has to be strong and to be going on still.
    least = STRONG if calendar else 0.0
    proposed = [p for p in _proposed(y, lags, least) if not calendar or _still_repeats(y, p)]
    shares = {p: _repeating_share(y, p) for p in proposed}
    # Twice the period repeats just as well, so the shortest of the near best is the one.
    best = max(shares.values(), default=0)
    return tuple(p for p, share in shares.items() if share > max(0.9 * best, least))[:1]


@lru_cache(maxsize=256)
def _new_periods(longest: int, calendar: tuple[float, ...]) -> Array:
    """The periods up to `longest` that the calendar does not account for."""
    lags = np.arange(2, longest + 1)
    for period in calendar:
        lags = lags[_off_whole(period / lags) * lags > 0.3 + 0.01 * lags]  # not its harmonics
        if period not in WEEKS:  # nor a run of its cycles, though a fortnight is a cycle of its own
            lags = lags[_off_whole(lags / period) * period > 0.6]
    if (month := max(calendar, default=0) / 12) > 4:  # days of the month are events
        lags = lags[_off_whole(lags / month) * month > 1]
    return lags


def _off_whole(ratio: Array) -> Array:
    """The distance from the nearest of 1, 2, 3, …"""
    return np.abs(ratio - np.maximum(np.round(ratio), 1))


def _proposed(y: Array, lags: Array, least: float) -> list[int]:
    """The lags at which y is most like itself, next to shorter lags, and their divisors."""
    n, t = len(y), np.arange(len(y)) - (len(y) - 1) / 2
    y = y - y.mean() - t * (t @ y) / (t @ t)
    products = np.fft.irfft(np.abs(np.fft.rfft(y, 2 * n)) ** 2)[: lags[-1] + 1]
    squares = np.cumsum(np.append(0, y**2))
    k = np.arange(len(products))
    variogram = (squares[n - k] + squares[n] - squares[k] - 2 * products) / (n - k)
    dip = variogram[lags] / (np.maximum.accumulate(variogram)[lags] + 1e-30)
    if dip.min() > min(1 - least, 0.95):
        return []
    best = lags[np.argsort(dip)[:CANDIDATES]]
    # A smooth season dips almost as far a step either side of its period.
    near = (np.abs(lags - best[0]) == 1) & (lags > 8)
    return lags[near | (best[:, None] % lags == 0).any(axis=0)].tolist()


def _still_repeats(y: Array, period: int) -> bool:
    """Whether the latest cycle has a good part of the shape of those before it."""
    cycles = y[-FEWEST_CYCLES * period :].reshape(-1, period)
    cycles = cycles - cycles.mean(axis=1, keepdims=True)
    shape = cycles[:-1].mean(axis=0)
    return cycles[-1] @ shape > shape @ shape / 3


def _repeating_share(y: Array, period: int) -> float:
    """The share of the variance about a moving average that repeats; 0 if it may be chance."""
    cycles = min(len(y) // period - 1, MOST_CYCLES)
    y = y[-(cycles + 1) * period :]
    sums = np.cumsum(y)
    rest = y[(period + 1) // 2 :][: cycles * period] - (sums[period:] - sums[:-period]) / period
    table = (rest - rest.mean()).reshape(cycles, period)
    if table.var() < 1e-18:  # y has unit scale, so this is rounding
        return 0.0
    share = min(table.mean(axis=0).var() / table.var(), 1)
    # Neighbouring steps are alike, so a cycle counts as 4 values at most.
    half = min(period - 1, 4) / 2
    chance = betainc(half * (cycles - 1), half, 1 - share)
    return (cycles * share - 1) / (cycles - 1) if chance < SIGNIFICANCE else 0.0
