"""What the network sees of one step of one forecast: how it stands beside the series' past.

Most features are the distance from the forecast's median to a simple baseline's, such as the last
value or the value a season ago, in units of the forecast's spread. So none depends on the units of
the data, and series of any size teach the same network.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from probfc._checks import Array, scale_of
from probfc.forecasters.hindsight import default_horizon
from probfc.series import Series

LEVELS = np.array([0.1, 0.5, 0.9])  # of the quantiles that describe a forecast
WIDTH = 2.563  # between the outer two, in standard deviations of a normal
SEASONS = 4  # the number of past seasons that are averaged
LARGEST_SHARE = 5.0  # of its own mean, with which a value enters the panel's pattern


def seasonal_lags(history: Series) -> tuple[int, int]:
    """The shortest season, and the longest in whole numbers of it: 7 and 364 for days."""
    short = round(min(history.seasons, default=1))
    return short, short * round(max(history.seasons, default=1) / short)


@dataclass(frozen=True, eq=False)
class Pattern:
    """What the series of a panel do together: at each time, the mean of value ÷ own mean.

    It tells a series that is too new to show a season what the others did a season ago.
    """

    series: Series

    @classmethod
    def of(cls, histories: list[Series]) -> Self:
        """The pattern of the series that are never negative, at the times of the longest."""
        longest = cls(max(histories, key=len))
        total, count = np.zeros((2, len(longest.series)))
        for history in histories:
            offset, y = longest.offset(history), history.values
            if offset is not None and np.nanmin(y) >= 0 < np.nanmax(y):
                rows = offset + np.arange(len(y))
                kept = (rows >= 0) & (rows < len(total)) & ~np.isnan(y)
                total[rows[kept]] += np.minimum(y[kept] / np.nanmean(y), LARGEST_SHARE)
                count[rows[kept]] += 1
        mean = total / np.where(count, count, np.nan) if count.any() else total
        return cls(longest.series.with_values(_bridged(mean)))

    @property
    def youth(self) -> float:
        """The length below which a series is new: two seasons, or half the longest series."""
        shown = [period for period in self.series.seasons if period < len(self.series)]
        return min(2 * max([6, *shown]), len(self.series) / 2)

    def finds_new(self, history: Series) -> bool:
        """Whether a series is new, counting from its first value."""
        return len(history) - int(np.isnan(history.values).argmin()) < self.youth

    def offset(self, history: Series) -> int | None:
        """The pattern's row at the history's first, or None if they are of different steps."""
        own = self.series
        if (history.step, history.seasons, history.dated) != (own.step, own.seasons, own.dated):
            return None
        if not history.has_times:
            return len(own) - len(history)
        return round(float(own.calendar.locate(history[:1].ticks)[0])) - own.start

    def growth(self, ends: Array, steps: Array, width: Array, lag: int) -> Array:
        """In past seasons, its value at each step ÷ its mean over `width` rows before each end."""
        g = self.series.values
        sums, ends, width = np.cumsum(np.r_[0, g]), ends[:, None, None], width[:, None, None]
        targets = ends + steps[:, None] - 1
        # Only what was known at the origin is used, and the pattern stops when it was learned.
        back = lag * ((targets - np.minimum(ends, len(g))) // lag + 1 + np.arange(SEASONS))
        known = ends - back - width >= 0
        before = sums.take(ends - back, mode="clip") - sums.take(ends - back - width, mode="clip")
        after, before = g.take(targets - back, mode="clip"), before / width
        after, before = (np.sum(each * known, axis=-1) for each in (after, before))
        return after / np.where(before > 0, before, np.nan)


class Context(NamedTuple):
    """What the features need to know beside the series itself."""

    horizon: int | None  # later steps are told as this one
    pattern: Pattern
    offset: int | None  # the pattern's row at the series' first
    launched: bool = False  # whether that row is a product's first, and not just the data's

    def after(self, rows: int) -> "Context":
        """The context of the series without its first so many rows."""
        return self if self.offset is None else self._replace(offset=self.offset + rows)


def features(
    history: Series, ends: Array, steps: Array, quantiles: Array, context: Context
) -> tuple[Array, Array]:
    """The features (origins, steps, features) of forecasts from `history[:end]`, and their unit.

    `quantiles` (origins, steps, 3) are at `LEVELS`.
    """
    horizon, pattern, offset, launched = context
    y, (short, long) = _bridged(history.values), seasonal_lags(history)
    cycle = int(np.clip(short, 4, 24))
    low, median, high = np.moveaxis(quantiles, -1, 0)

    def past(lags: Array) -> Array:
        """The values so many steps before each origin; 1 is the last one seen."""
        return y[np.maximum(ends.reshape(-1, *[1] * lags.ndim) - lags, 0)]

    recent = past(np.arange(1, SEASONS * cycle + 1))
    seen = np.arange(recent.shape[1]) < ends[:, None]
    means = np.cumsum(recent * seen, axis=1) / np.cumsum(seen, axis=1)  # of the last 1, 2, ...
    changes = np.cumsum(np.abs(np.diff(recent)), axis=1) / np.cumsum(seen[:, :-1], axis=1)
    tiny = 1e-9 * scale_of(recent)
    spread = np.maximum((high - low) / WIDTH, changes[:, -1:] / 10 + tiny)
    ahead = np.minimum(steps, horizon or default_horizon(history))

    baselines = [means[:, [k - 1]] for k in (1, 3, cycle, SEASONS * cycle)]
    baselines += [recent[:, :1] + ahead * (recent[:, :1] - recent[:, [k]]) / k for k in (3, cycle)]
    for lag in (short, long):
        before = -steps % lag + 1  # how long ago each step's point in the season last came
        same = past(before[:, None] + lag * np.arange(SEASONS))
        level = past(np.arange(1, cycle + 1) + lag).mean(axis=1, keepdims=True)
        usable = ends[:, None] >= lag + cycle
        baselines.append(np.where(usable, same[..., 0] + means[:, [cycle - 1]] - level, median))
        baselines.append(np.where(ends[:, None] >= SEASONS * lag, same.mean(axis=-1), median))
        analogue = np.full(median.shape, np.nan)
        if offset is not None:
            growth = pattern.growth(offset + ends, steps, np.minimum(ends, cycle), lag)
            analogue = means[:, [cycle - 1]] * growth
        baselines.append(np.where(np.isnan(analogue), median, analogue))
    distances = [np.arcsinh((baseline - median) / spread) for baseline in baselines]
    shape: list[Array] = [
        np.log(ahead),
        np.log(np.minimum(ends, pattern.youth))[:, None],
        np.array(launched),
        (high + low - 2 * median) / spread,
        np.arcsinh(median / spread),
        np.mean(recent == 0, axis=1, keepdims=True),
        *(np.log(changes[:, [k]] / spread + 0.05) for k in (2, cycle - 1, -1)),
    ]
    return np.stack(np.broadcast_arrays(*distances, *shape), axis=-1, dtype=np.float32), spread


def _bridged(y: Array) -> Array:
    """`y` with each gap filled by the value before it, so that no later one shows through."""
    seen = ~np.isnan(y)
    return y[np.maximum.accumulate(np.where(seen, np.arange(len(y)), seen.argmax()))]
