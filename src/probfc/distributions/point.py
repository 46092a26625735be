"""A point forecast, as the distribution that puts all its probability on one value."""

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_array
from probfc.distributions.base import Distribution


class Point(Distribution):
    """A forecast with no spread. Its CRPS is the absolute error.

    >>> print(Point(5).crps(7))
    2.0
    """

    _arrays = ("value",)
    _instead = "use crps, or give it a spread with pf.conformal"
    _joint = True
    value: Array

    def __init__(self, value: ArrayLike) -> None:
        self._keep(as_array(value, "value"))

    @property
    def mean(self) -> Array:
        return self.value[()]

    @property
    def std(self) -> Array:
        return np.zeros(self.shape)[()]

    def crps(self, y: ArrayLike) -> Array:
        return self.mean_distance(y)

    def _distance(self, y: Array) -> Array:
        return np.abs(y - self.value)

    def _quantile(self, taus: Array) -> Array:
        return self.value[..., None].repeat(len(taus), axis=-1)

    def _cdf(self, y: Array) -> Array:
        return 1.0 * (self.value <= y)

    def _jump(self, y: Array) -> tuple[Array, Array]:
        return 1.0 * (self.value < y), self._cdf(y)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.value[..., None].repeat(n, axis=-1)
