"""Kernels for functions that repeat, exactly or roughly."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebval
from scipy.special import ive

from probfc._checks import Array, as_count
from probfc._linalg import dot, product
from probfc._run import require_memory
from probfc.kernels.formula import Formula
from probfc.kernels.kernel import BLOCK, Pairs, Pullback, of_lags
from probfc.kernels.parameters import Parameter, Role


class Phase:
    """The angle φ = π (x − x′) / period of each pair.

    Its sine and cosine follow from those of x and x′ alone: 2n slow calls in place of n².
    """

    def __init__(self, pairs: Pairs, period: float) -> None:
        centre = pairs.b.flat[0]  # keeps the angles small when x is far from 0
        self.a, self.b = (np.pi / period * (x[..., 0] - centre) for x in (pairs.a, pairs.b))
        self.sin_a, self.cos_a = np.sin(self.a), np.cos(self.a)
        self.sin_b, self.cos_b = np.sin(self.b), np.cos(self.b)

    def dot(self, W: Array) -> float:
        """Σ W ∘ φ."""
        return dot(W, self.a - self.b)

    def sin(self) -> Array:
        return _sum_of_products([self.sin_a, -self.cos_a], [self.cos_b, self.sin_b])

    def cos(self) -> Array:
        return _sum_of_products([self.cos_a, self.sin_a], [self.cos_b, self.sin_b])


def _sum_of_products(u: list[Array], v: list[Array]) -> Array:
    """u₀ v₀ + u₁ v₁. For columns u and rows v that is one matrix product, which is much faster."""
    if u[0].shape[1:] == v[0].shape[:-1] == (1,):
        return product(np.concatenate(u, axis=1), np.concatenate(v))
    return u[0] * v[0] + u[1] * v[1]


@dataclass(frozen=True, kw_only=True, repr=False)
class Periodic(Formula):
    """a² exp(−2 sin²(πr / period) / ℓ²): functions that repeat exactly, on one column.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, which scales the function. Left out, it is learned.
    lengthscale : float or Free, optional
        ℓ, which has no unit: a small one allows a spiky season. Left out, it is learned.
    period : float or Free, optional
        In the units of x. Left out, it is learned from the peaks of the periodogram.
    harmonics : int, optional
        Cuts the formula's cosine series after this many terms, which the Kalman solver needs.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, equation 4.31.

    Examples
    --------
    >>> Periodic(period=7.0)([0], [3.5, 7, 14]).round(3)
    array([[0.135, 1.   , 1.   ]])
    """

    amplitude: Parameter = None
    lengthscale: Parameter = None
    period: Parameter = None
    harmonics: int | None = None

    learnable = ("amplitude", "lengthscale", "period")
    role_of = {"amplitude": Role.AMPLITUDE, "period": Role.PERIOD}  # this ℓ is no distance

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.harmonics is not None:
            object.__setattr__(self, "harmonics", as_count(self.harmonics, "harmonics"))
            require_memory(self.harmonics**2, f"harmonics={self.harmonics:,}", "leave it out")

    @of_lags
    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        self._require_one_column(pairs.features)
        phase = Phase(pairs, self.period)
        return self._whole(phase) if self.harmonics is None else self._cut(phase, self.harmonics)

    def _whole(self, phase: Phase) -> tuple[Array, Pullback]:
        sin, z = phase.sin(), self.lengthscale**-2
        K = self.amplitude**2 * np.exp(-2 * z * sin**2)

        def pullback(W: Array) -> list[float]:
            WK = W * K
            slope = WK * sin
            return [2 * WK.sum(), 4 * z * dot(slope, sin), 4 * z * phase.dot(slope * phase.cos())]

        return K, pullback

    def _cut(self, phase: Phase, harmonics: int) -> tuple[Array, Pullback]:
        sin, (w, dw) = phase.sin(), cosine_weights(self, harmonics)
        # cos(j · 2φ) is the j-th Chebyshev polynomial of c = cos 2φ.
        c = 1 - 2 * sin**2
        K = chebval(c, w)

        def pullback(W: Array) -> list[float]:
            by_period = chebval(c, chebder(w)) * sin * phase.cos()
            return [2 * dot(W, K), dot(W, chebval(c, dw)), 4 * phase.dot(W * by_period)]

        return K, pullback


def cosine_weights(kernel: Periodic, harmonics: int) -> tuple[Array, Array]:
    """The wⱼ of the Fourier series k = Σⱼ wⱼ cos(2πj r / period), and their slopes in log ℓ.

    wⱼ = 2a² e^(−z) Iⱼ(z) with z = 1/ℓ² and I the modified Bessel function; w₀ is half that.
    """
    j, z = np.arange(harmonics + 1), kernel.lengthscale**-2
    size = kernel.amplitude**2 * np.where(j == 0, 1, 2)
    return size * ive(j, z), size * z * (2 * ive(j, z) - ive(j - 1, z) - ive(j + 1, z))


class Seasonal(Periodic):
    """`Periodic` less its mean over a period, w₀ = a² exp(−1/ℓ²) I₀(1/ℓ²).

    That constant lets `Periodic` explain the level too. Without it, a season and a trend can be
    told apart.

    Parameters
    ----------
    amplitude : float or Free, optional
        a, which scales the function. Left out, it is learned.
    lengthscale : float or Free, optional
        ℓ, which has no unit: a small one allows a spiky season. Left out, it is learned.
    period : float or Free, optional
        In the units of x. Left out, it is learned from the peaks of the periodogram.
    harmonics : int, optional
        Cuts the formula's cosine series after this many terms, which smooths the season.

    Examples
    --------
    >>> Seasonal(period=12.0)([0], [0, 3, 6]).round(3)
    array([[ 0.534, -0.098, -0.33 ]])
    """

    @of_lags
    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        K, whole = super().evaluate(pairs)
        (w0,), (dw0,) = cosine_weights(self, harmonics=0)
        return K - w0, lambda W: [g - dw * W.sum() for g, dw in zip(whole(W), (2 * w0, dw0, 0))]


@dataclass(frozen=True, kw_only=True, repr=False)
class SpectralMixture(Formula):
    """Σ a² exp(−r² / 2ℓ²) cos(2πr / period) over components.

    Each component is a wave that loses its phase over ℓ. With enough of them, any stationary
    kernel on one column is approached.

    Parameters
    ----------
    components : int
        The number of waves.
    amplitude : float, Free, or a sequence with one for each component, optional
        a, the standard deviation of a wave. Left out, it is learned.
    lengthscale : float, Free, or a sequence with one for each component, optional
        ℓ, how long a wave keeps its phase. Left out, it is learned.
    period : float, Free, or a sequence with one for each component, optional
        Left out, it is learned from the peaks of the periodogram.

    References
    ----------
    Wilson and Adams (2013), Gaussian process kernels for pattern discovery and extrapolation.

    Examples
    --------
    >>> SpectralMixture(components=2, period=(2.0, 4.0), lengthscale=1e6)([0], [0, 2, 4]).round(3)
    array([[2., 0., 2.]])
    """

    components: int = 3
    amplitude: Parameter = None
    lengthscale: Parameter = None
    period: Parameter = None

    learnable = vectors = ("amplitude", "lengthscale", "period")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "components", as_count(self.components, "components"))
        require_memory(self.components * 4 * BLOCK, f"components={self.components:,}", "use fewer")
        for name in self.learnable:
            value = getattr(self, name)
            if isinstance(value, tuple) and len(value) != self.components:
                raise ValueError(
                    f"{name} has {len(value)} entries for {self.components} components"
                )
            if not isinstance(value, tuple) and self.components > 1:
                object.__setattr__(self, name, (value,) * self.components)

    @of_lags
    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        self._require_one_column(pairs.features)
        waves = []
        for a, ell, period in zip(*(self._per_feature(n, self.components) for n in self.learnable)):
            s, phase = pairs.squares[0] / ell**2, Phase(pairs, period / 2)
            envelope = a**2 * np.exp(-0.5 * s)
            waves.append((envelope * phase.cos(), s, envelope, phase))

        def pullback(W: Array) -> list[float]:
            rows = [
                (2 * dot(W, K), dot(W * K, s), phase.dot(W * envelope * phase.sin()))
                for K, s, envelope, phase in waves
            ]
            return np.transpose(rows).ravel().tolist()

        return np.sum([wave[0] for wave in waves], axis=0), pullback
