"""From a series and its regressors to the rows x = (time, regressors) that the GP sees."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array, scale_of
from probfc.series import Exog, Series


@dataclass(frozen=True, eq=False)
class Inputs:
    """Time in steps since the first observation, then each regressor centred and scaled.

    At irregular times, a step is the median gap.
    """

    origin: Series
    unit: str | None
    step: float
    names: list[str]
    centres: Array
    scales: Array

    @classmethod
    def of(cls, history: Series, exog: Exog | None) -> Self:
        """The inputs for this training data."""
        seen = np.flatnonzero(~np.isnan(history.values))
        unit = "step" if history.regular else "day" if history.dated else None
        step = 1.0 if history.regular else float(np.median(np.diff(history.elapsed(unit))))
        columns = np.empty((len(seen), 0)) if exog is None else exog.at(history)[seen]
        # A rare holiday has a tiny deviation, so a column of two values is scaled by their gap.
        scales = [np.ptp(c) if len(np.unique(c)) == 2 else scale_of(c) for c in columns.T]
        names = [f"exog {name}" for name in exog and exog.names or range(len(scales))]
        origin = history[seen[0] : seen[0] + 1]
        return cls(origin, unit, step, names, columns.mean(axis=0), np.array(scales))

    def at(self, series: Series, exog: Exog | None) -> Array:
        """One row for each time in `series`."""
        t = series.elapsed(self.unit, since=self.origin)[:, None] / self.step
        return t if exog is None else np.hstack([t, (exog.at(series) - self.centres) / self.scales])

    def observed(self, history: Series, exog: Exog | None) -> tuple[Array, Array]:
        """The rows and values at which `history` was observed."""
        seen = ~np.isnan(history.values)
        return self.at(history, exog)[seen], history.values[seen]


def recent_and_sparse(x: Array, budget: int) -> Array:
    """At most `budget` rows of x: the latest in full, and ever fewer of the older ones.

    A forecast leans on each recent value. Old ones only pin down slow parts, for which a sample
    will do. It is random so that it falls on every phase of every season.

    >>> recent_and_sparse(np.arange(1000.0)[:, None], 9)
    array([  0, ..., 994, 995, 996, 997, 998, 999])
    """
    if (n := len(x)) <= budget:
        return np.arange(n)
    recent = 2 * budget // 3
    older = np.arange(1, n - recent)
    # Keeping the smallest of these keys picks each row with a chance in proportion to 1 / age.
    keys = np.random.default_rng(0).random(len(older))[::-1] * (n - older)
    # An unusual row, such as a holiday, is the only kind that shows its regressor's effect.
    squares = x[older, 1:] ** 2
    keys /= np.max(squares / (squares.mean(axis=0) + 1e-30), axis=1, initial=1)
    kept = older[np.argpartition(keys, budget - recent - 1)[: budget - recent - 1]]
    return np.concatenate([[0], np.sort(kept), np.arange(n - recent, n)])
