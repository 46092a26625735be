"""Stepping a forecaster through time, so that each forecast is made from its own past alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from probfc._checks import Array, as_count
from probfc.forecasters.base import require_forecaster
from probfc.series import Series, as_exog


@dataclass(frozen=True)
class Schedule:
    """What is forecast at each origin, from how much of the past, and how often it is relearned."""

    forecaster: Any
    horizon: int
    step: int
    window: int | None
    refit: int | None

    def __post_init__(self) -> None:
        require_forecaster(self.forecaster, "forecaster")
        for name in ("horizon", "step", "window", "refit"):
            if (value := getattr(self, name)) is not None or name in ("horizon", "step"):
                object.__setattr__(self, name, as_count(value, name))

    def ends(self, last: int, origins: int) -> range:
        """The length of the history at each origin, given that at the last."""
        first = last - (origins - 1) * self.step
        if first < 1:
            raise ValueError(
                f"the series is too short for so many origins, {self.step} step(s) apart, at "
                f"horizon {self.horizon}; give {1 - first} more values, and enough to learn from, "
                "or use fewer origins"
            )
        return range(first, last + 1, self.step)

    def past(self, series: Series, end: int) -> Series:
        """What the forecaster may see at one origin."""
        return series[max(0, end - (self.window or end)) : end]

    def walk(
        self, series: Series, ends: range, exog: Any, fitted: Any = None, done: int = 0
    ) -> Iterator[Any]:
        """The fitted model at each origin. It may resume from `fitted`, after `done` origins."""
        for number, end in enumerate(ends, start=done):
            past = self.past(series, end)
            table = as_exog(exog(series.time[end - 1]), series[:end]) if callable(exog) else exog
            relearn = fitted is None or (self.refit and number % self.refit == 0)
            try:
                fitted = (self.forecaster.fit if relearn else fitted.update)(past, table)
            except ValueError as error:
                error.add_note(f"This was at the origin whose history is {past}.")
                raise
            yield fitted

    def naive_error(self, series: Series, ends: range) -> Array:
        """MASE's divisor at each origin: the seasonal naive error on its past, or NaN if none."""
        stop = np.array(ends)
        start = np.maximum(stop - (self.window or stop), 0)
        season = round(series.seasons[0]) if series.seasons else 1
        season = season if season < stop[0] - start[0] else 1
        change = np.abs(series.values[season:] - series.values[:-season])
        change[change <= 1e-15 * np.abs(series.values[season:])] = 0  # rounding is no change
        # Running sums give every origin's mean at once.
        total, count = (np.r_[0, np.nancumsum(v)] for v in (change, ~np.isnan(change)))
        total, count = total[stop - season] - total[start], count[stop - season] - count[start]
        return np.where(total > 0, total, np.nan) / np.maximum(count, 1)
