"""A forecast raised by a share or by an amount: Y = a Z + b, with a ≥ 0.

Counts stay counts: Y is then rounded to the nearest whole number.
"""

import numpy as np

from probfc._checks import Array
from probfc.distributions.base import Distribution
from probfc.distributions.compound import Monotone
from probfc.distributions.quantiles import Interval, Quantiles
from probfc.distributions.samples import Point, Samples
from probfc.distributions.support import Support


def scaled(d: Distribution, a: Array, b: Array, rounded: bool = True) -> Distribution:
    """a Z + b for Z from `d`, in the simplest form that holds it. a and b have the shape of `d`."""
    if isinstance(d, Scaled):  # so that a chain of changes is rounded once
        return Scaled(d.base, a * d.a[..., 0], a * d.b[..., 0] + b, d._counts)
    if not isinstance(d, Point | Samples | Quantiles | Interval):
        return Scaled(d, a, b, rounded and d._counts)
    counts, own = rounded and bool(np.all(d.support.counts)), (..., *[None] * d._inner)
    new = d._map(lambda z: z if z.dtype == bool else _line(a[own], b[own], z, counts))
    if d._stated:
        lower, upper = (_line(a, b, bound, counts) for bound in d._stated[:2])
        new._stated = Support(float(lower.min()), float(upper.max()), counts)
    return new


def _line(a: Array, b: Array, z: Array, counts: bool) -> Array:
    y = a * np.where(a > 0, z, 0) + b  # 0 × ∞ is 0 here
    return np.rint(y) if counts else y


class Scaled(Monotone):
    """a Z + b, for Z from `base`. Made by `scaled`."""

    _arrays = ("a", "b")
    _settings = ("_counts",)
    a: Array
    b: Array

    def __init__(self, base: Distribution, a: Array, b: Array, counts: bool) -> None:
        self.parts, self._counts = (base,), counts
        self._keep(a[..., None], b[..., None])

    @property
    def mean(self) -> Array:
        return super().mean if self._counts else self._at(self.base.mean)

    @property
    def std(self) -> Array:
        return super().std if self._counts else self.a[..., 0] * self.base.std

    def _at(self, z: Array) -> Array:
        return _line(self.a[..., 0], self.b[..., 0], z, self._counts)

    def _forward(self, z: Array) -> Array:
        return _line(self.a, self.b, z, self._counts)

    def _range(self) -> tuple[Array, Array]:
        return self._at(np.array(-np.inf)), self._at(np.array(np.inf))

    def _inverse(self, y: Array) -> Array:
        a, b = np.where(self.a > 0, self.a, 1)[..., 0], self.b[..., 0]
        if not self._counts:
            return (y - b) / a
        z = np.rint((np.floor(y) + 0.5 - b) / a)  # the count nearest to where rounding goes up
        return z - (self._at(z) > y)

    def _log_slope(self, y: Array) -> Array:
        return -np.log(np.where(self.a > 0, self.a, 1)[..., 0])

    def _support(self) -> Support:
        support = self.base.support
        return Support(self._at(support.lower), self._at(support.upper), self._counts)
