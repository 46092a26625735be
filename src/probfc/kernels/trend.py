"""Kernels for levels and trends. Unlike the others, these do not forget the data far from it.

`origin` is where a trend is pinned. Left out, it is frozen at fit from the training inputs, and
`offset` is the uncertainty of the level there.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from probfc._checks import Array, as_vector
from probfc.kernels.formula import Formula
from probfc.kernels.kernel import Pullback
from probfc.kernels.pairs import Pairs, dot
from probfc.kernels.parameters import Parameter
from probfc.kernels.starts import Scales


@dataclass(frozen=True, kw_only=True, repr=False)
class Constant(Formula):
    """a²: one unknown level.

    >>> Constant(amplitude=3.0)([0], [5, 50])
    array([[9., 9.]])
    """

    amplitude: Parameter = None

    learnable = ("amplitude",)

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        variance = self.amplitude**2
        return np.full(pairs.shape, variance), lambda W: [2 * variance * W.sum()]

    def guesses(self, scales: Scales) -> dict[str, Any]:
        return {"amplitude": scales.amplitude()}


@dataclass(frozen=True, kw_only=True, repr=False)
class Trend(Formula):
    """offset² + Σⱼ aⱼ² g(xⱼ − cⱼ, x′ⱼ − cⱼ), with c the origin. A subclass gives g."""

    amplitude: Parameter = None
    offset: Parameter = None
    origin: Any = None

    learnable = ("amplitude", "offset")
    stationary = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.origin is not None:
            object.__setattr__(self, "origin", _one_or_each(as_vector(self.origin, "origin")))

    def growth(self, u: Array, v: Array) -> Array:
        """g(u, v)."""
        raise NotImplementedError

    def natural_origin(self, x: Array) -> Array:
        """The origin for these training inputs."""
        raise NotImplementedError

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        amplitudes = self.per_feature("amplitude", pairs.features)
        origins = [c or 0.0 for c in self.per_feature("origin", pairs.features)]
        terms = [
            a**2 * self.growth(pairs.a[..., j] - c, pairs.b[..., j] - c)
            for j, (a, c) in enumerate(zip(amplitudes, origins))
        ]

        def pullback(W: Array) -> list[float]:
            by_feature = self.gather("amplitude", [2 * dot(W, term) for term in terms])
            return [*by_feature, 2 * self.offset**2 * W.sum()]

        return sum(terms, self.offset**2), pullback

    def with_guesses(self, scales: Scales) -> Self:
        origin = _one_or_each(self.natural_origin(scales.x)) if self.origin is None else self.origin
        return super(Trend, self._with(origin=origin)).with_guesses(scales)

    def guesses(self, scales: Scales) -> dict[str, Any]:
        u = scales.x - self.per_feature("origin", scales.x.shape[1])
        # The amplitude at which each feature's term is as large as the data.
        typical = np.sqrt(self.growth(u, u).mean(axis=0))
        amplitudes = tuple(scales.amplitude(per=size or 1.0) for size in typical.tolist())
        return {"amplitude": amplitudes, "offset": scales.amplitude()}


class Linear(Trend):
    """offset² + a² (x − c)(x′ − c): a straight line whose slope has deviation a.

    This is Bayesian linear regression. Left out, `amplitude` is learned for each feature.

    >>> Linear(amplitude=2.0, offset=1.0)([1], [0, 3])
    array([[ 1., 13.]])
    """

    vectors = ("amplitude",)

    def growth(self, u: Array, v: Array) -> Array:
        return u * v

    def natural_origin(self, x: Array) -> Array:
        return x[0] + (x - x[0]).mean(axis=0)  # exactly x[0] for a constant column


class Brownian(Trend):
    """`offset² + a² (|x − c| + |x′ − c| − r) / 2`: a random walk from c, on one column.

    Its variance grows by a² for each unit of x.

    >>> Brownian()([2], [1, 2, 5])
    array([[1., 2., 2.]])
    """

    def growth(self, u: Array, v: Array) -> Array:
        return 0.5 * (np.abs(u) + np.abs(v) - np.abs(u - v))

    def natural_origin(self, x: Array) -> Array:
        return x.min(axis=0)

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        self.require_one_column(pairs.features)
        return super().evaluate(pairs)


def _one_or_each(values: Array) -> Any:
    return tuple(values.tolist()) if len(values) > 1 else values.item()
