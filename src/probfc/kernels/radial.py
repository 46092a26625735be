"""Kernels that fall with distance: k = a² ρ(s), where s = Σⱼ (xⱼ − x′ⱼ)² / ℓⱼ².

The amplitude a is the function's standard deviation, and the lengthscale ℓ is how far one must
move for it to change. The shape of ρ decides how smooth the function is.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from probfc._checks import Array
from probfc.kernels.formula import Formula
from probfc.kernels.kernel import Pullback
from probfc.kernels.pairs import Pairs, dot
from probfc.kernels.parameters import Guess, Parameter
from probfc.kernels.starts import Scales


@dataclass(frozen=True, kw_only=True, repr=False)
class Radial(Formula):
    """Left out, `lengthscale` is learned for each feature; one number or `Free` is shared."""

    amplitude: Parameter = None
    lengthscale: Parameter = None

    learnable = ("amplitude", "lengthscale")
    vectors = ("lengthscale",)

    @abstractmethod
    def correlation(self, s: Array) -> Array:
        """ρ(s)."""

    @abstractmethod
    def decay(self, s: Array) -> Array | float:
        """−2 d log ρ / ds, with which ∂k/∂log ℓⱼ = k · decay · (xⱼ − x′ⱼ)² / ℓⱼ²."""

    def shape_gradient(self, WK: Array, s: Array) -> list[float]:
        """The pullback for any further parameters of ρ."""
        return []

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        lengthscales = self.per_feature("lengthscale", pairs.features)
        scaled = [square * ell**-2 for square, ell in zip(pairs.squares, lengthscales)]
        s = reduce(np.add, scaled)
        K = self.amplitude**2 * self.correlation(s)

        def pullback(W: Array) -> list[float]:
            WK = W * K
            slope = WK * self.decay(s)
            by_feature = self.gather("lengthscale", [dot(slope, s_j) for s_j in scaled])
            return [2 * WK.sum(), *by_feature, *self.shape_gradient(WK, s)]

        return K, pullback

    def guesses(self, scales: Scales) -> dict[str, Any]:
        return {"amplitude": scales.amplitude(), "lengthscale": scales.lengthscales()}


class RBF(Radial):
    """a² exp(−r² / 2ℓ²): infinitely smooth functions.

    >>> RBF(lengthscale=1.0, amplitude=2.0)([0], [0, 1]).round(3)
    array([[4.   , 2.426]])
    """

    def correlation(self, s: Array) -> Array:
        return np.exp(-0.5 * s)

    def decay(self, s: Array) -> float:
        return 1.0


class Matern12(Radial):
    """a² exp(−r / ℓ): continuous but rough functions, like an AR(1) process.

    >>> Matern12()([0], [1]).round(3)
    array([[0.368]])
    """

    def correlation(self, s: Array) -> Array:
        return np.exp(-np.sqrt(s))

    def decay(self, s: Array) -> Array:
        return 1 / np.sqrt(s + (s == 0))  # where s is 0 the factor after it is too


class Matern32(Radial):
    """a² (1 + u) exp(−u), with u = √3 r / ℓ: functions with one derivative.

    >>> Matern32()([0], [1]).round(3)
    array([[0.483]])
    """

    def correlation(self, s: Array) -> Array:
        u = np.sqrt(3 * s)
        return (1 + u) * np.exp(-u)

    def decay(self, s: Array) -> Array:
        return 3 / (1 + np.sqrt(3 * s))


class Matern52(Radial):
    """a² (1 + u + u²/3) exp(−u), with u = √5 r / ℓ: functions with two derivatives.

    >>> Matern52()([0], [1]).round(3)
    array([[0.524]])
    """

    def correlation(self, s: Array) -> Array:
        u = np.sqrt(5 * s)
        return (1 + u + u**2 / 3) * np.exp(-u)

    def decay(self, s: Array) -> Array:
        u = np.sqrt(5 * s)
        return 5 * (1 + u) / (3 + 3 * u + u**2)


@dataclass(frozen=True, kw_only=True, repr=False)
class RationalQuadratic(Radial):
    """a² (1 + r² / (2 shape ℓ²))^(−shape): a blend of RBFs, which narrows as `shape` grows.

    >>> RationalQuadratic(shape=1.0)([0], [1]).round(3)
    array([[0.667]])
    """

    shape: Parameter = None

    learnable = ("amplitude", "lengthscale", "shape")  # type: ignore[assignment]

    def correlation(self, s: Array) -> Array:
        return np.exp(-self.shape * np.log1p(s / (2 * self.shape)))

    def decay(self, s: Array) -> Array:
        return 1 / (1 + s / (2 * self.shape))

    def shape_gradient(self, WK: Array, s: Array) -> list[float]:
        z = s / (2 * self.shape)
        return [self.shape * dot(WK, z / (1 + z) - np.log1p(z))]

    def guesses(self, scales: Scales) -> dict[str, Any]:
        return super().guesses(scales) | {"shape": Guess((1.0,), 1e-4, 1e5)}
