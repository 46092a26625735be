"""Kernels for levels and trends. Unlike the others, these do not forget the data far from it.

`origin` is where a trend is pinned. Left out, it is frozen at fit from the training inputs, and
`offset` is the uncertainty of the level there.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array, as_vector
from probfc._linalg import dot
from probfc.kernels.formula import Formula, one_or_each
from probfc.kernels.kernel import Pairs, Pullback, of_lags
from probfc.kernels.parameters import Parameter


@dataclass(frozen=True, kw_only=True, repr=False)
class Constant(Formula):
    """a²: one unknown level.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, the standard deviation of the level. Left out, it is learned.

    Examples
    --------
    >>> Constant(amplitude=3.0)([0], [5, 50])
    array([[9., 9.]])
    """

    amplitude: Parameter = None

    learnable = ("amplitude",)

    @of_lags
    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        variance = self.amplitude**2
        return np.full(pairs.shape, variance), lambda W: [2 * variance * W.sum()]


@dataclass(frozen=True, kw_only=True, repr=False)
class Trend(Formula):
    """offset² + Σⱼ aⱼ² g(xⱼ − cⱼ, x′ⱼ − cⱼ), with c the origin. A subclass gives g."""

    amplitude: Parameter = None
    offset: Parameter = None
    origin: Parameter = None

    learnable = ("amplitude", "offset")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.origin is not None:
            origin = as_vector(self.origin, "origin").tolist()
            object.__setattr__(self, "origin", one_or_each(origin))

    @abstractmethod
    def _growth(self, u: Array, v: Array) -> Array:
        """g(u, v)."""

    def _natural_origin(self, x: Array) -> Array:
        """The origin for these training inputs."""
        return x.min(axis=0)

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        if not self.vectors:
            self._require_one_column(pairs.features)
        amplitudes = self._per_feature("amplitude", pairs.features)
        origins = [c or 0.0 for c in self._per_feature("origin", pairs.features)]
        terms = [
            a**2 * self._growth(pairs.a[..., j] - c, pairs.b[..., j] - c)
            for j, (a, c) in enumerate(zip(amplitudes, origins))
        ]

        def pullback(W: Array) -> list[float]:
            by_feature = self._gather("amplitude", [2 * dot(W, term) for term in terms])
            return [*by_feature, 2 * self.offset**2 * W.sum()]

        return sum(terms, self.offset**2), pullback

    def _for_inputs(self, x: Array) -> Self:
        natural = one_or_each(self._natural_origin(x).tolist())
        return self._with(origin=natural) if self.origin is None else self


class Linear(Trend):
    """offset² + a² (x − c)(x′ − c): a straight line, which is Bayesian linear regression.

    Parameters
    ----------
    amplitude : float, Free, or a sequence of them, optional
        a, the standard deviation of the slope. Left out, it is learned for each feature.
    offset : float or Free, optional
        The standard deviation of the level at the origin. Left out, it is learned.
    origin : float or sequence of float, optional
        c. Left out, it is the mean training input.

    Examples
    --------
    >>> Linear(amplitude=2.0, offset=1.0)([1], [0, 3])
    array([[ 1., 13.]])
    """

    vectors = ("amplitude",)

    def _growth(self, u: Array, v: Array) -> Array:
        return u * v

    def _natural_origin(self, x: Array) -> Array:
        return x[0] + (x - x[0]).mean(axis=0)  # exactly x[0] for a constant column


class Brownian(Trend):
    """`offset² + a² (|x − c| + |x′ − c| − r) / 2`: a random walk from c, on one column.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, by whose square the variance grows for each unit of x. Left out, it is learned.
    offset : float or Free, optional
        The standard deviation of the level at the origin. Left out, it is learned.
    origin : float, optional
        c. Left out, it is the first training input.

    Examples
    --------
    >>> Brownian()([2], [1, 2, 5])
    array([[1., 2., 2.]])
    """

    def _growth(self, u: Array, v: Array) -> Array:
        return 0.5 * (np.abs(u) + np.abs(v) - np.abs(u - v))


@dataclass(frozen=True, kw_only=True, repr=False)
class DampedTrend(Trend):
    """offset² + (γ(x − c) + γ(x′ − c) − γ(r)) / 2: a slope that fades over ℓ, on one column.

    The slope is a Matérn-1/2 function, and the trend is its integral. Over a distance r the trend
    moves with variance γ(r) = 2 a² ℓ² (r/ℓ − 1 + exp(−r/ℓ)). That is a line's a² r² while r ≪ ℓ,
    and a random walk's 2 a² ℓ r once r ≫ ℓ: a forecast keeps the latest slope, then levels off.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, the standard deviation of the slope. Left out, it is learned.
    offset : float or Free, optional
        The standard deviation of the level at the origin. Left out, it is learned.
    origin : float, optional
        c. Left out, it is the first training input.
    lengthscale : float or Free, optional
        ℓ, how long a slope lasts. Left out, it is learned.

    Examples
    --------
    >>> DampedTrend(lengthscale=1e6)([1], [2, 3]).round(3)  # a slope that lasts is a line
    array([[2., 3.]])
    """

    lengthscale: Parameter = None

    learnable = ("amplitude", "offset", "lengthscale")  # type: ignore[assignment]

    def _growth(self, u: Array, v: Array) -> Array:
        return self._pinned(lambda s: s + np.expm1(-s), u, v)

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        K, by_sizes = super().evaluate(pairs)

        def pullback(W: Array) -> list[float]:
            u, v = (x[..., 0] - (self.origin or 0.0) for x in (pairs.a, pairs.b))
            slope = self._pinned(lambda s: 2 * s + (2 + s) * np.expm1(-s), u, v)
            return [*by_sizes(W), self.amplitude**2 * dot(W, slope)]

        return K, pullback

    def _pinned(self, f: Callable[[Array], Array], u: Array, v: Array) -> Array:
        """ℓ² (f(|u| / ℓ) + f(|v| / ℓ) − f(|u − v| / ℓ))."""
        ell = self.lengthscale
        return ell**2 * (f(np.abs(u) / ell) + f(np.abs(v) / ell) - f(np.abs(u - v) / ell))
