"""Samplers: how a model tells a distribution the way its cases move together.

A sampler is a picklable `sampler(n, rng)` that returns joint draws of shape `d.shape + (n,)`.
If it also has a method `cov()`, the distribution has `.cov`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from probfc._checks import Array

Sampler = Callable[[int, np.random.Generator], Array]


@dataclass(frozen=True, eq=False)
class Selected:
    """The sampler of part of a batch: draw the whole, and keep that part."""

    whole: Any
    shape: tuple[int, ...]
    index: tuple[Any, ...]

    @staticmethod
    def of(whole: Sampler, shape: tuple[int, ...], index: tuple[Any, ...]) -> "Selected":
        index = tuple(np.array(part) if np.ndim(part) else part for part in index)
        return (SelectedWithCov if hasattr(whole, "cov") else Selected)(whole, shape, index)

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        return self.whole(n, rng)[(*self.index, slice(None))]


class SelectedWithCov(Selected):
    def cov(self) -> Array:
        kept = np.arange(math.prod(self.shape)).reshape(self.shape)[self.index].ravel()
        return self.whole.cov()[np.ix_(kept, kept)]
