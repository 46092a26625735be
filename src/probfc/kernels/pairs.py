"""Sets of input pairs (x, x′). A kernel is one elementwise formula, whatever the set's shape."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self

import numpy as np

from probfc._checks import Array

# Pairs evaluated at a time. Temporaries this small stay in cache, and the allocator reuses them.
BLOCK = 16_000


class Pairs:
    """Two arrays of inputs that broadcast against each other, with features on the last axis."""

    def __init__(self, a: Array, b: Array) -> None:
        self.a, self.b = a, b
        self.shape = np.broadcast(a[..., 0], b[..., 0]).shape
        self.features = a.shape[-1]

    @classmethod
    def matrix(cls, x1: Array, x2: Array) -> Self:
        """Every row of x1 with every row of x2."""
        return cls(x1[:, None, :], x2[None, :, :])

    @classmethod
    def diagonal(cls, x: Array) -> Self:
        """Each row with itself."""
        return cls(x, x)

    @classmethod
    def lags(cls, distances: Array) -> Self:
        """Pairs of times that lie these distances apart: all that a stationary kernel sees."""
        return cls(distances[..., None], np.zeros(1))

    @cached_property
    def squares(self) -> list[Array]:
        """(x − x′)² for each feature."""
        return [np.square(self.a[..., j] - self.b[..., j]) for j in range(self.features)]

    def map(self, function: Callable[[Array], Array]) -> "Pairs":
        """The same pairs, after `function` has turned rows of inputs into rows of features."""
        a, b = (
            function(side.reshape(-1, self.features)).reshape(*side.shape[:-1], -1)
            for side in (self.a, self.b)
        )
        return Pairs(a, b)


def row_blocks(rows: int, columns: int, triangle: bool = False) -> Iterator[slice]:
    """Cut the rows of a matrix, or of its upper triangle, into blocks of about BLOCK entries."""
    start = 0
    while start < rows:
        end = start + max(BLOCK // (columns - start * triangle), 16)
        yield slice(start, end)
        start = end


def dot(W: Array, V: Array) -> float:
    """Σ W ∘ V. Unlike `np.vdot`, einsum leaves numpy's BLAS threads asleep while scipy's work."""
    axes = list(range(W.ndim))
    return float(np.einsum(W, axes, V, axes, []))


def _rounding(times: Array) -> float:
    return 8 * np.spacing(max(times.max(), -times.min()))


def is_even(times: Array) -> bool:
    """Whether sorted times are equally spaced, up to rounding."""
    errors = np.linspace(times[0], times[-1], len(times))
    errors -= times
    return bool(max(errors.max(), -errors.min()) <= _rounding(times[[0, -1]]))


def find_grid(times: Array) -> tuple[float, Array] | None:
    """The step, and each time's whole number of steps from the first, if there is such a grid."""
    gaps = np.diff(times) if (times[1:] >= times[:-1]).all() else np.diff(np.sort(times))
    rounding = _rounding(times)
    smallest = gaps.min(where=gaps > rounding, initial=np.inf)
    if not 1000 * rounding < smallest < np.inf:
        return None
    elapsed = times - times.min()
    step = elapsed.max() / np.rint(gaps / smallest).sum()
    index = np.rint(elapsed / step)
    if np.abs(index * step - elapsed).max() > rounding:
        return None
    return float(step), index.astype(np.intp)
