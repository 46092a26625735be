"""Regressors as inputs to the network, and as terms that its median may add a multiple of.

The smoothers already carry what a regressor did in the past. So what matters is how far it will
lie from what they expect of it, and each term is such a difference.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.pretrained.inputs import as_table
from probfc.forecasters.pretrained.questions import two_periods
from probfc.forecasters.pretrained.smoothing import smooth
from probfc.forecasters.wrappers.pooled.imputation import imputed
from probfc.series import Exog, Series

RATES = (0.4, 0.1, 0.01)
MOST_MOVING, MOST_STATIC = 10, 40  # columns; a table with more gives those that look the best
MOST_LAGS = 28
FARTHEST = 5  # standard deviations; the network has learned nothing of what lies beyond


class Column(NamedTuple):
    """A column of numbers, or the indicator of one label in a column of categories."""

    name: Hashable
    label: Hashable = ...


def names_of(exog: Exog) -> Sequence[Hashable]:
    """The columns' names, or else their positions."""
    return exog.columns or range(len(exog.levels))


def columns_at(exog: Exog | None, times: Series) -> dict[Column, Array]:
    """Every column at these times, with NaN where the table has no value."""
    if exog is None:
        return {}
    columns: dict[Column, Array] = {}
    for name, levels, x in zip(names_of(exog), exog.levels, exog._look_up(times).T):
        indicators = {Column(name, label): (x == i) + 0 * x for i, label in enumerate(levels)}
        columns |= indicators or {Column(name): x}
    return columns


@dataclass(frozen=True, eq=False)
class Regressors:
    """The columns that a network reads, with their mean and spread over the panel."""

    known: list[Column]  # in advance
    past: list[Column]  # only up to each origin
    static: list[Column]  # constant within each series
    mean: Array
    spread: Array
    lags: int  # of the past-only columns
    imputation: int | None = None  # which draw fills their blanks, if any does

    @classmethod
    def of(
        cls,
        histories: Sequence[Series],
        exogs: Sequence[Exog | None],
        past_only: Sequence[Hashable],
        horizon: int,
    ) -> Self:
        """Sort the columns by what the histories show of them. One that never varies is dropped."""
        tables = list(map(columns_at, exogs, histories))
        moments, moving, static = {}, {}, {}
        for column in dict.fromkeys(column for table in tables for column in table):
            xs = [_own(table, column, len(y)) for table, y in zip(tables, histories)]
            values = (every := np.concatenate(xs))[~np.isnan(every)]
            if not len(values) or not np.ptp(values):
                continue
            moments[column] = values.mean(), values.std()
            if any(np.fmax.reduce(x) > np.fmin.reduce(x) for x in xs):
                moving[column] = np.inf if column.name in past_only else _relevance(xs, histories)
            else:
                static[column] = np.mean(values != np.median(values))
        best = sorted(moving, key=lambda column: -moving[column])[:MOST_MOVING]
        known, past = (
            [c for c in moving if c in best and (c.name in past_only) == p] for p in (0, 1)
        )
        fixed = sorted(static, key=lambda column: -static[column])[:MOST_STATIC]
        mean, spread = np.reshape([moments[c] for c in known + past + fixed], (-1, 2)).T
        return cls(known, past, fixed, mean, spread, min(2 * horizon, MOST_LAGS))

    def lacks_lags(self, exog: Exog | None, history: Series) -> bool:
        """Whether a past-only column is blank at a lag that a forecast from this history reads."""
        table = columns_at(exog, history[-self.lags :]) if self.past else {}
        return any(np.isnan(_own(table, column, 1)).any() for column in self.past)

    def inputs_and_terms(
        self, exog: Exog | None, times: Series, origins: Array, targets: Array
    ) -> tuple[Array, Array]:
        """Both with a row for each case. `origins` and `targets` are rows of `times`."""
        if not len(self.mean):
            return np.zeros((targets.size, 0)), np.zeros((targets.size, 0))
        table = columns_at(exog, times)
        x = np.array([_own(table, c, len(times)) for c in self.known + self.past + self.static])
        z = ((x - self.mean[:, None]) / self.spread[:, None]).clip(-FARTHEST, FARTHEST)
        known, past, static = np.split(z, np.cumsum([len(self.known), len(self.past)]))
        origins = origins + 0 * targets
        inputs = [static[:, origins]]
        terms: list[Array] = []
        if len(known):
            _add_known(inputs, terms, known, two_periods(times), origins, targets)
        if self.imputation is not None:
            past = imputed(past[:, : origins.max() + 1], self.imputation)
        if len(past):
            _add_past(inputs, terms, past, self.lags, origins, targets)
        return as_table(inputs, targets.shape), as_table(terms, targets.shape)


def _add_known(
    inputs: list[Array], terms: list[Array], z: Array, periods: tuple[int, int], o: Array, t: Array
) -> None:
    """A regressor at the target, smoothed and lagged, and against what its past would suggest."""
    fast, medium, slow = smooth(z, RATES)
    now, before = z[:, t], z[:, t - 1]
    changes = [now - fast[:, o], now - slow[:, o], before - now]
    changes += [fast[:, t] - fast[:, o], medium[:, t] - medium[:, o]]
    for period in periods:
        rows = np.maximum(o - (o - t) % (period or 1), 0)  # the last in the target's phase
        changes.append(now - z[:, rows])
    profile = smooth(z - medium, [0.25], min(periods[0] or 1, z.shape[1]))[0]
    changes.append(now - medium[:, o] - profile[:, np.maximum(o - (o - t) % (periods[0] or 1), 0)])
    terms += changes
    inputs += [now, fast[:, t], medium[:, t], changes[0], changes[5], changes[-1]]


def _add_past(
    inputs: list[Array], terms: list[Array], z: Array, lags: int, o: Array, t: Array
) -> None:
    """A regressor some steps before the target, where that is not after the origin, and lately."""
    fast, medium, slow = smooth(z, RATES)[:, :, o]
    for rows in t - np.arange(1, lags + 1)[:, None, None]:
        terms.append(np.where((rows >= 0) & (rows <= o), z[:, rows.clip(0, o)] - slow, 0))
        inputs.append(1.0 * (rows <= o)[None])  # a forecast is sharper while that lag is known
    lately = [z[:, o] - slow, fast - slow, medium - slow]
    terms += lately
    inputs += lately


def _own(table: dict[Column, Array], column: Column, rows: int) -> Array:
    """A series' values of a column. A label that it never has is 0, and a number is unknown."""
    return table[column] if column in table else np.full(rows, np.nan if column.label is ... else 0)


def _relevance(xs: Sequence[Array], histories: Sequence[Series]) -> float:
    """How far the changes in a column go with those in the series, in standard errors."""
    total = 0.0
    for x, y in zip(xs, histories):
        lag = min(two_periods(y)[0] or 1, len(y) // 2)
        dx, dy = (np.nan_to_num(each[lag:] - each[:-lag]) for each in (x, y.values))
        if dx.any() and dy.any():
            total += len(dx) * (dx @ dy / np.linalg.norm(dx) / np.linalg.norm(dy)) ** 2 - 1
    return total
