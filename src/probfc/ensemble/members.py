"""Members: a stack of networks, each of them one whole function with its own noise.

    y | x ~ (1/M) Σₘ [ μₘ(x) + N(0, v(x)) + σₘ(x) ε ]

The variance v belongs to the random prior and the Laplace approximation. Those are linear in
Gaussian weights, so they are averaged over exactly, and drawn only for paths.
"""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc.ensemble.heads import Gaussian
from probfc.ensemble.linear import LinearPosterior, in_blocks
from probfc.ensemble.mlp import MLP
from probfc.ensemble.noise import Calibration, calibrate


@dataclass(frozen=True)
class Members:
    """Networks, the linear parts that add to them, and their calibration, in standard units."""

    net: MLP
    head: Gaussian
    linear: tuple[LinearPosterior, ...] = ()
    calibration: Calibration = Calibration()

    def moments(self, x: Array) -> tuple[Array, Array, Array]:
        """μ and σ, shaped (rows, members), and v, shaped (rows,)."""
        width = len(self.net.theta) * max(self.net.sizes)
        out = np.concatenate(list(in_blocks(self.net, x, width)), axis=1)
        mu, s = self.head.moments(out.swapaxes(0, 1))
        v = sum((part.variance(x) for part in self.linear), np.zeros(len(x)))
        fix, centre = self.calibration, mu.mean(axis=1, keepdims=True)
        return centre + fix.a * (mu - centre), fix.c * s**fix.gamma, fix.a**2 * v


def calibrate_on_folds(folds: list[Members], x: Array, y: Array) -> Calibration:
    """The corrections that make each fold's members right about `x[k]`, `y[k]`, their fold."""
    moments = [members.moments(rows) for members, rows in zip(folds, x)]
    mu, s, v = map(np.concatenate, zip(*moments))
    # Were the truth one more member, this is its expected squared distance from the mean of m.
    m = mu.shape[1]
    disagreement = mu.var(axis=1) * (m + 1) / max(m - 1, 1)
    return calibrate(y.ravel() - mu.mean(axis=1), root_mean_square(s), disagreement + v)


def root_mean_square(values: Array) -> Array:
    """Over the last axis."""
    return np.sqrt(np.mean(values**2, axis=-1))
