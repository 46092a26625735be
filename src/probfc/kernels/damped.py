"""A trend whose slope wanders, and drifts back to zero.

The slope is a Matérn-1/2 function with deviation a and lengthscale ℓ, and the trend is its
integral. Over a distance r the trend then moves with variance

    γ(r) = 2 a² ℓ² (r/ℓ − 1 + exp(−r/ℓ)),

which is a line's a² r² while r ≪ ℓ and a random walk's 2 a² ℓ r once r ≫ ℓ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from probfc._checks import Array
from probfc.kernels.kernel import Pullback
from probfc.kernels.pairs import Pairs, dot
from probfc.kernels.parameters import Parameter
from probfc.kernels.starts import Scales
from probfc.kernels.trend import Trend


@dataclass(frozen=True, kw_only=True, repr=False)
class DampedTrend(Trend):
    """offset² + (γ(x − c) + γ(x′ − c) − γ(r)) / 2: a slope that fades over ℓ, on one column.

    Its forecast carries on at the latest slope and then levels off.

    >>> DampedTrend(lengthscale=1e6)([1], [2, 3]).round(3)  # a slope that lasts is a line
    array([[2., 3.]])
    """

    lengthscale: Parameter = None

    learnable = ("amplitude", "offset", "lengthscale")  # type: ignore[assignment]

    def growth(self, u: Array, v: Array) -> Array:
        return self._pinned(lambda s: s + np.expm1(-s), u, v)

    def natural_origin(self, x: Array) -> Array:
        return x.min(axis=0)

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        self.require_one_column(pairs.features)
        K, by_sizes = super().evaluate(pairs)

        def pullback(W: Array) -> list[float]:
            u, v = (x[..., 0] - (self.origin or 0.0) for x in (pairs.a, pairs.b))
            slope = self._pinned(lambda s: 2 * s + (2 + s) * np.expm1(-s), u, v)
            return [*by_sizes(W), self.amplitude**2 * dot(W, slope)]

        return K, pullback

    def guesses(self, scales: Scales) -> dict[str, Any]:
        self.require_one_column(scales.x.shape[1])
        line = self._with(lengthscale=scales.lengthscales()[0].starts[0])
        return Trend.guesses(line, scales) | {"lengthscale": scales.lengthscales()}

    def _pinned(self, f: Callable[[Array], Array], u: Array, v: Array) -> Array:
        """ℓ² (f(|u| / ℓ) + f(|v| / ℓ) − f(|u − v| / ℓ))."""
        ell = self.lengthscale
        return ell**2 * (f(np.abs(u) / ell) + f(np.abs(v) / ell) - f(np.abs(u - v) / ell))
