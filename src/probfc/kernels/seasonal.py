"""A periodic function that averages to zero over each period.

`Periodic` is a cosine series whose first term w₀ is a constant, so it also explains the level.
Without that term a season and a trend can be told apart.
"""

from dataclasses import dataclass
from typing import Any

from probfc._checks import Array
from probfc.kernels.formula import Formula
from probfc.kernels.kernel import Pullback
from probfc.kernels.pairs import Pairs
from probfc.kernels.parameters import Parameter
from probfc.kernels.periodic import Periodic
from probfc.kernels.starts import Scales


@dataclass(frozen=True, kw_only=True, repr=False)
class Seasonal(Formula):
    """`Periodic` less its mean over a period, w₀ = a² exp(−1/ℓ²) I₀(1/ℓ²).

    >>> Seasonal(period=12.0)([0], [0, 3, 6]).round(3)
    array([[ 0.534, -0.098, -0.33 ]])
    """

    amplitude: Parameter = None
    lengthscale: Parameter = None
    period: Parameter = None

    learnable = Periodic.learnable

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        periodic = Periodic(**vars(self))
        K, whole = periodic.evaluate(pairs)
        (w0,), (dw0,) = periodic.cosine_weights(harmonics=0)
        return K - w0, lambda W: [g - dw * W.sum() for g, dw in zip(whole(W), (2 * w0, dw0, 0))]

    def guesses(self, scales: Scales) -> dict[str, Any]:
        return Periodic(**vars(self)).guesses(scales)
