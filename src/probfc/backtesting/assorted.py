"""One batch from forecasts whose form changes along the way.

A model that reads its scale from the data may forecast counts at one origin and real numbers at
the next. Those of each form are stacked apart, and every question goes to the stack with the case.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array
from probfc.distributions import Distribution, Interval, Quantiles, stack
from probfc.distributions.batch import _form


def gather(forecasts: Iterable[Distribution]) -> Distribution:
    """Forecasts of shape (horizon,) as one batch of shape (origins, horizon)."""
    parts = list(forecasts)
    origins: dict[str, list[int]] = {}
    for origin, part in enumerate(parts):
        origins.setdefault(repr(_form(part)), []).append(origin)
    if len(origins) == 1 or any(isinstance(part, Quantiles | Interval) for part in parts):
        return stack(parts)  # which refuses forms that have no score in common
    group, row = np.empty((2, len(parts), 1), int)
    for number, own in enumerate(origins.values()):
        group[own], row[own, 0] = number, np.arange(len(own))
    stacks = [stack(parts[origin] for origin in own) for own in origins.values()]
    return Assorted(stacks, *np.broadcast_arrays(group, row, np.arange(len(parts[0]))))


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
