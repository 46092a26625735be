"""Kernels that fall with distance: k = a² ρ(s), where s = Σⱼ (xⱼ − x′ⱼ)² / ℓⱼ².

The amplitude a is the function's standard deviation, and the lengthscale ℓ is how far one must
move for it to change. The shape of ρ decides how smooth the function is. Learning an ℓⱼ for each
feature is automatic relevance determination (ARD): a feature that does not matter gets a long one.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from probfc._checks import Array
from probfc._linalg import dot
from probfc.kernels.formula import Formula
from probfc.kernels.kernel import STEP, Pairs, Pullback, of_lags
from probfc.kernels.parameters import Parameter


@dataclass(frozen=True, kw_only=True, repr=False)
class Radial(Formula):
    """a² ρ(s). A subclass gives ρ as `correlation`, and for speed its `decay`."""

    amplitude: Parameter = None
    lengthscale: Parameter = None

    learnable = ("amplitude", "lengthscale")
    vectors = ("lengthscale",)

    @abstractmethod
    def correlation(self, s: Array) -> Array:
        """The kernel's shape.

        Parameters
        ----------
        s : array
            Squared distances, in lengthscales.

        Returns
        -------
        array
            ρ(s), which is 1 at 0.
        """

    def decay(self, s: Array) -> Array | float:
        """How fast the correlation falls. Unless a subclass knows, it is a central difference.

        Parameters
        ----------
        s : array
            Squared distances, in lengthscales.

        Returns
        -------
        array or float
            −2 d log ρ / ds, with which ∂k/∂log ℓⱼ = k · decay · (xⱼ − x′ⱼ)² / ℓⱼ².
        """
        fall = self.correlation(s * (1 - STEP)) - self.correlation(s * (1 + STEP))
        run = STEP * s * self.correlation(s)
        return np.divide(fall, run, out=np.zeros_like(s), where=run != 0)

    @of_lags
    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        by_feature = self._scaled_squares(pairs)
        s = reduce(np.add, by_feature)
        K = self.amplitude**2 * self.correlation(s)

        def pullback(W: Array) -> list[float]:
            WK = W * K
            slope = WK * self._own("decay")(s)
            by_amplitude = 2 * WK.sum()  # ∂K/∂log a = 2K
            by_lengthscale = self._gather("lengthscale", [dot(slope, s_j) for s_j in by_feature])
            return [by_amplitude, *by_lengthscale, *self._own("_by_shape")(W, WK, s)]

        return K, pullback

    def slopes(self, pairs: Pairs) -> list[Array]:
        if type(self).evaluate is not Radial.evaluate:
            return super().slopes(pairs)
        # ∂k/∂xⱼ = −k · decay · (xⱼ − x′ⱼ) / ℓⱼ²
        s = reduce(np.add, self._scaled_squares(pairs))
        fall = self.amplitude**2 * self._own("decay")(s) * self.correlation(s)
        lengthscales = enumerate(self._per_feature("lengthscale", pairs.features))
        return [fall * (pairs.b[..., j] - pairs.a[..., j]) * ell**-2 for j, ell in lengthscales]

    def _own(self, derivative: str) -> Callable[..., Array]:
        """The method for this ρ. One that was written for a parent's ρ gives way to differences."""
        writer = next(c for c in type(self).__mro__ if {"correlation", derivative} & vars(c).keys())
        return partial(getattr(writer if derivative in vars(writer) else Radial, derivative), self)

    def _scaled_squares(self, pairs: Pairs) -> list[Array]:
        lengthscales = self._per_feature("lengthscale", pairs.features)
        return [square * ell**-2 for square, ell in zip(pairs.squares, lengthscales)]

    def _by_shape(self, W: Array, WK: Array, s: Array) -> list[float]:
        """The pullback for any further parameters of ρ, by central differences."""
        gradients = []
        for name in (name for name in self.learnable if name not in Radial.learnable):
            moved = (self._with(**{name: getattr(self, name) * np.exp(h)}) for h in (STEP, -STEP))
            up, down = (kernel.correlation(s) for kernel in moved)
            gradients.append(self.amplitude**2 * dot(W, up - down) / (2 * STEP))
        return gradients


class RBF(Radial):
    """a² exp(−r² / 2ℓ²), the squared exponential kernel: infinitely smooth functions.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, the standard deviation of the function. Left out, it is learned.
    lengthscale : float, Free, or a sequence of them, optional
        ℓ, for all features or for each. Left out, one is learned for each (ARD).

    Examples
    --------
    >>> RBF(lengthscale=1.0, amplitude=2.0)([0], [0, 1]).round(3)
    array([[4.   , 2.426]])
    """

    def correlation(self, s: Array) -> Array:
        return np.exp(-0.5 * s)

    def decay(self, s: Array) -> float:
        return 1.0


class Matern12(Radial):
    """a² exp(−r / ℓ): continuous but rough functions, the Ornstein-Uhlenbeck or AR(1) process.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, the standard deviation of the function. Left out, it is learned.
    lengthscale : float, Free, or a sequence of them, optional
        ℓ, for all features or for each. Left out, one is learned for each (ARD).

    Examples
    --------
    >>> Matern12()([0], [1]).round(3)
    array([[0.368]])
    """

    def correlation(self, s: Array) -> Array:
        return np.exp(-np.sqrt(s))

    def decay(self, s: Array) -> Array:
        return 1 / np.sqrt(s + (s == 0))  # where s is 0 the factor after it is too


class Matern32(Radial):
    """a² (1 + u) exp(−u), with u = √3 r / ℓ: functions with one derivative.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, the standard deviation of the function. Left out, it is learned.
    lengthscale : float, Free, or a sequence of them, optional
        ℓ, for all features or for each. Left out, one is learned for each (ARD).

    Examples
    --------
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

    Parameters
    ----------
    amplitude : float or Free, optional
        a, the standard deviation of the function. Left out, it is learned.
    lengthscale : float, Free, or a sequence of them, optional
        ℓ, for all features or for each. Left out, one is learned for each (ARD).

    Examples
    --------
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
    """a² (1 + r² / (2 shape ℓ²))^(−shape): a scale mixture of RBFs.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, the standard deviation of the function. Left out, it is learned.
    lengthscale : float, Free, or a sequence of them, optional
        ℓ, for all features or for each. Left out, one is learned for each (ARD).
    shape : float or Free, optional
        The greater it is, the closer the kernel is to one RBF. Left out, it is learned.

    Examples
    --------
    >>> RationalQuadratic(shape=1.0)([0], [1]).round(3)
    array([[0.667]])
    """

    shape: Parameter = None

    learnable = ("amplitude", "lengthscale", "shape")  # type: ignore[assignment]

    def correlation(self, s: Array) -> Array:
        return np.exp(-self.shape * np.log1p(s / (2 * self.shape)))

    def decay(self, s: Array) -> Array:
        return 1 / (1 + s / (2 * self.shape))

    def _by_shape(self, W: Array, WK: Array, s: Array) -> list[float]:
        z = s / (2 * self.shape)
        return [self.shape * dot(WK, z / (1 + z) - np.log1p(z))]
