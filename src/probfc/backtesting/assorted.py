"""One batch from forecasts whose form changes along the way.

A model that reads its scale from the data may forecast counts at one origin and real numbers at
the next. Those of each form are stacked apart, and every question goes to the stack with the case.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array
from probfc._run import require_memory
from probfc.distributions import Distribution, Interval, Quantiles
from probfc.distributions.batch import _form


def gather(forecasts: Iterable[Distribution], origins: int) -> Distribution:
    """That many forecasts of shape (horizon,) as one batch of shape (origins, horizon).

    Each is copied to its row as it comes. Stacking them at the end would hold them all twice.
    """
    stacks: list[Distribution] = []
    forms: dict[str, int] = {}
    filled: Counter[int] = Counter()
    group, row = np.empty((2, origins, 1), int)
    for origin, forecast in enumerate(forecasts):
        number = forms.setdefault(repr(_form(forecast)), len(forms))
        if number == len(stacks):
            if stacks and any(isinstance(d, Quantiles | Interval) for d in (stacks[0], forecast)):
                raise ValueError(f"the forecasts' forms have no score in common: {list(forms)}")
            stacks.append(forecast._map(partial(_empty_rows, origins - origin)))
        group[origin], row[origin] = number, filled[number]
        stacks[number]._map(partial(_fill_row, filled[number]), forecast)
        filled[number] += 1
    if len(stacks) == 1:
        return stacks[0]
    stacks = [each[: filled[number]] for number, each in enumerate(stacks)]
    return Assorted(stacks, *np.broadcast_arrays(group, row, np.arange(len(forecast))))


def _empty_rows(count: int, like: Array) -> Array:
    return np.empty((count, *like.shape), like.dtype)


def _fill_row(row: int, rows: Array, values: Array) -> Array:
    rows[row] = values
    return rows


def require_room(forecast: Distribution, origins: int) -> None:
    """Refuse, at the first forecast, a run that could not keep and score all of them."""
    size = sum(getattr(array, "size", 0) for array in vars(forecast).values())
    work = f"keeping {origins:,} of these forecasts"
    require_memory(2 * origins * size, work, "use fewer origins, steps or paths")


class Assorted(Distribution):
    """The batch whose cases are `stacks[group][row, column]`."""

    _arrays = ("group", "row", "column")

    def __init__(self, stacks: list[Distribution], group: Array, row: Array, column: Array) -> None:
        self.stacks, self.group, self.row, self.column = stacks, group, row, column

    @property
    def mean(self) -> Array:
        return self._ask(lambda d, _: d.mean)

    @property
    def std(self) -> Array:
        return self._ask(lambda d, _: d.std)

    def crps(self, y: ArrayLike) -> Array:
        batch, y = self._against(y)
        return batch._ask(lambda d, y: d.crps(y), y)

    def log_score(self, y: ArrayLike) -> Array:
        batch, y = self._against(y)
        return batch._ask(lambda d, y: d.log_score(y), y)

    def _quantile(self, taus: Array) -> Array:
        return self._ask(lambda d, _: d.quantile(taus), inner=taus.shape)

    def _cdf(self, y: Array) -> Array:
        return self._ask(lambda d, y: d.cdf(y), y)

    def _jump(self, y: Array) -> tuple[Array, Array]:
        return self._ask(lambda d, y: d.pit_bounds(y)[0], y), self._cdf(y)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._ask(lambda d, _: d.marginals().sample(n, rng), inner=(n,))

    def _ask(
        self, question: Callable[..., Array], y: Any = 0, inner: tuple[int, ...] = ()
    ) -> Array:
        group, row, column, y = np.broadcast_arrays(self.group, self.row, self.column, y)
        answer = np.empty(group.shape + inner)
        for number in np.unique(group):
            own = group == number
            answer[own] = question(self.stacks[number][row[own], column[own]], y[own])
        return answer[()]
