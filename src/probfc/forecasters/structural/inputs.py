"""From a series and its regressors to the rows that the model sees: a time, a date and numbers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural.calendar import MONTH, RECURRENCES, Dates
from probfc.forecasters.structural.holidays import HolidayMap, holidays_around
from probfc.series import Exog, Series

LONGEST_STEP = 27  # days; with steps of a month or more, the yearly season is all the calendar has


@dataclass(frozen=True, eq=False)
class Inputs:
    """How times become `Rows`. At irregular times, a step is the median gap."""

    origin: Series
    unit: str | None
    step: float
    days_a_step: float  # 0 without dates
    holidays: HolidayMap | None

    @classmethod
    def of(cls, history: Series, holidays: HolidayMap | None = None) -> Self:
        """The inputs for this training data."""
        first = int(np.isnan(history.values).argmin())
        unit = "local step" if history.regular else "local day" if history.dated else None
        step = 1.0 if history.regular else float(np.median(np.diff(history.elapsed(unit))))
        days = np.median(np.diff(history[-9:].ticks)) / 86_400e6 if history.dated else 0
        days = round(days) if days > 0.9 else days  # a clock change makes some days shorter
        return cls(history[first : first + 1], unit, step, days, holidays)

    @property
    def span(self) -> int:
        """How many dates a row stands for."""
        return max(round(self.days_a_step), 1)

    def at(self, series: Series, exog: Exog | None) -> "Rows":
        """One row for each time in `series`."""
        t = series.elapsed(self.unit, since=self.origin) / self.step
        t = t if (t % 1).any() else t.astype(np.int64)
        dates = series.local_time.astype("M8[D]") if series.dated else np.zeros(len(t), "M8[D]")
        return Rows(self, series, exog, np.arange(len(t)), t, dates.view(np.int64))


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a series, with all that is known about them in advance."""

    inputs: Inputs
    series: Series
    exog: Exog | None
    index: Array  # their places in the series
    t: Array  # steps since the first observation, on the local clock; integers where possible
    day: Array  # local dates, in days since 1970; 0 if there are none
    _tables: dict[tuple[int, float], Array] = field(default_factory=dict)
    _labels: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: Array | slice) -> "Rows":
        return replace(self, index=self.index[rows], t=self.t[rows], day=self.day[rows], _labels={})

    @property
    def values(self) -> Array:
        """The series at these rows."""
        return self.series.values[self.index]

    def regressors(self, lag: int = 0, memory: float = 0) -> Array:
        """The regressors of the whole series, `lag` rows earlier or as a moving average."""
        if self.exog is None:
            return np.empty((len(self.series), 0))
        if (lag, memory) not in self._tables:
            now = self.exog.values
            earlier = (np.arange(len(now)) - lag).clip(0)
            then = _moving_average(now, memory) if memory else now[earlier]
            table = replace(self.exog, values=np.where(np.isnan(then + now), now, then))
            self._tables[lag, memory] = table.at(self.series)
        return self._tables[lag, memory]

    def label(self, kind: str, period: float = 0) -> Array:
        """Each row's label of one of the `RECURRENCES`, or else its phase in the period."""
        if kind not in RECURRENCES:
            return (self.t % period).astype(int)
        if kind not in self._labels:
            dates, position = self._dates
            self._labels[kind] = RECURRENCES[kind].label(dates)[position]
        return self._labels[kind]

    def holidays(self, shift: int = 0) -> dict[str, Array]:
        """For each name, whether each row holds that holiday, if it came `shift` days later."""
        first, end = self.day, self.day + self.inputs.span
        if self.inputs.span > LONGEST_STEP:  # whole months, which may be dated by their last day
            months, (dates, position) = round(self.inputs.span / MONTH), self._dates
            month = dates.date.astype("M8[M]") - (months - 1) * (dates.to_month_end == 0)
            first, end = (
                m.astype("M8[D]").view(np.int64)[position] for m in (month, month + months)
            )
        return {
            name: days.searchsorted(first - shift) < days.searchsorted(end - shift)
            for name, days in self._holidays.items()
        }

    @cached_property
    def _holidays(self) -> dict[str, Array]:
        if self.inputs.holidays is None:
            return {}
        days, names = holidays_around(self.inputs.holidays, self.day)
        return {str(name): days[names == name] for name in dict.fromkeys(names)}

    @cached_property
    def _dates(self) -> tuple[Dates, Array]:
        days, position = np.unique(self.day, return_inverse=True)
        return Dates(days), position


def _moving_average(values: Array, memory: float) -> Array:
    """Each column's exponentially weighted mean, up to and including each row."""
    weights, known = np.exp(-np.arange(4 * memory) / memory), ~np.isnan(values)

    def weighted_sums(columns: Array) -> Array:
        return np.transpose([np.convolve(column, weights)[: len(column)] for column in columns.T])

    return weighted_sums(np.where(known, values, 0)) / np.maximum(weighted_sums(known), 1e-30)
