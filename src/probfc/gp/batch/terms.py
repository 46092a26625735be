"""The covariance of a sum of fixed kernels, for many sets of variances at once.

    K(v) = v₁ K₁ + … + v_J K_J + v_noise I

Only the variances v differ from one set to the next, so each kernel is evaluated once for all.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas

from probfc._checks import Array
from probfc._linalg import inner, product
from probfc._run import require_memory
from probfc.kernels import Kernel
from probfc.kernels.pairs import Pairs

NUGGET = 1e-12  # the least noise, as a share of a value's variance: less would drown in rounding


class Terms:
    """Kernels `on_time`, which see column 0 of x, then `others`, which see all of x, then noise.

    A function of time here moves alike wherever it starts, as a stationary one, a line or a random
    walk does. With d(t) its variance at t, and γ(r) that of its change over a distance r,

        k(s, t) = (d(s) + d(t) − γ(|s − t|)) / 2.

    So tables of d and γ at 0, 1, 2, … give every matrix at whole times. They reach some way
    past the rows `x`; at other times the kernels are evaluated pair by pair.

    >>> from probfc.kernels import Brownian
    >>> x = np.array([[1.0], [2.0]])
    >>> Terms([Brownian()], [], x).training(np.array([[1.0, 0.5]]), x)
    array([[[1.5, 1. ],
            [1. , 2.5]]])
    """

    def __init__(self, on_time: Sequence[Kernel], others: Sequence[Kernel], x: Array) -> None:
        on_time = [kernel.with_defaults() for kernel in on_time]
        self.given = on_time, others
        self.kernels = [k.on(0) for k in on_time] + [k.with_defaults() for k in others]
        last = max(x[-1, 0], 0) if (x[:, 0] % 1 == 0).all() else 0
        # A table with more entries than there are pairs would save nothing.
        t = np.arange(min(last + min(last, 2000), len(x) ** 2) + 50.0)[:, None]
        pairs = Pairs(t[None], np.stack([t, 0 * t]))
        self.d, with_zero = np.stack([kernel.evaluate(pairs)[0] for kernel in on_time], axis=1)
        self.gamma = self.d[:, :1] + self.d - 2 * with_zero

    def reaching(self, x: Array) -> "Terms":
        """These terms, with new tables if the rows `x` have moved on past the old ones."""
        return self if self._tabled(x) else Terms(*self.given, x)

    def between(self, variances: Array, x1: Array, x2: Array) -> Array:
        """The latent covariance for each row of `variances`, shaped (sets, len(x1), len(x2))."""
        shape = (len(variances), len(x1), len(x2))
        require_memory(math.prod(shape), f"{shape[0]} matrices of {shape[1:]}", "ask for fewer")
        if done := self._tabled(x1, x2):
            s, t = x1[:, 0].astype(np.intp), x2[:, 0].astype(np.intp)
            half = variances[:, :done].T / 2
            K = inner(-half, self.gamma).take(np.abs(s[:, None] - t), axis=1)
            d = inner(half, self.d)
            K += d[:, s, None]
            K += d[:, None, t]
        else:
            K = np.zeros(shape)
        pairs = Pairs.matrix(x1, x2)
        for j, kernel in enumerate(self.kernels[done:], start=done):
            values = kernel.evaluate(pairs)[0].ravel()
            for i in np.flatnonzero(variances[:, j]):
                blas.daxpy(values, K[i].reshape(-1), a=variances[i, j])  # K[i] += v Kⱼ, in place
        return K

    def training(self, variances: Array, x: Array) -> Array:
        """The covariance of measurements at x, which includes their noise."""
        K = self.between(variances, x, x)
        diagonals = np.einsum("sii->si", K)  # a view
        diagonals += variances[:, -1:] + NUGGET * diagonals
        return K

    def diagonal(self, variances: Array, x: Array) -> Array:
        """The diagonals of `training`."""
        done, pairs = self._tabled(x), Pairs.diagonal(x)
        each = list(self.d[:, x[:, 0].astype(np.intp)]) if done else []
        each += [kernel.evaluate(pairs)[0] for kernel in self.kernels[done:]]
        return product(variances, np.array([*each, np.ones(len(x))])) * (1 + NUGGET)

    def _tabled(self, *inputs: Array) -> int:
        """How many of the kernels can be read from the tables at these inputs."""
        t = np.concatenate([x[:, 0] for x in inputs])
        return len(self.d) if ((t % 1 == 0) & (t >= 0) & (t < self.d.shape[1])).all() else 0
