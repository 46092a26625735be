"""Members: a stack of networks, each of them one whole function with its own noise.

    y | x ~ (1/M) Σₘ [ μₘ(x) + N(0, v(x)) + σₘ(x) ε ]

The variance v belongs to the random prior and the Laplace approximation. Those are linear in
Gaussian weights, so they are averaged over exactly, and drawn only for paths.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc._run import require_memory
from probfc.ensemble.heads import Gaussian
from probfc.ensemble.linear import LinearPosterior, for_each_block
from probfc.ensemble.mlp import MLP
from probfc.ensemble.noise import Calibration, calibrate


@dataclass(frozen=True)
class Members:
    """Networks, the linear parts that add to them, and their calibration, in standard units."""

    net: MLP
    head: Gaussian
    level: float = 1.0  # the learned noise is taken relative to this
    curvature: LinearPosterior | None = None
    prior: LinearPosterior | None = None
    calibration: Calibration = Calibration()

    def moments(self, x: Array) -> tuple[Array, Array]:
        """μ and σ, each shaped (rows, members)."""
        count = len(self.net.theta)
        work = f"predicting {len(x):,} rows with {count:,} members"
        require_memory(16 * len(x) * count, work, "predict fewer rows at a time")
        width = count * max(self.net.sizes)
        out = np.concatenate(list(for_each_block(self.net, x, width)), axis=1)
        mu, s = self.head.moments(out.swapaxes(0, 1))
        fix, centre = self.calibration, mu.mean(axis=1, keepdims=True)
        return centre + fix.a * (mu - centre), fix.c * (s / self.level) ** fix.gamma

    def leveled(self, x: Array) -> Self:
        """With noise of typical size 1 over `x`, so that a factor found on one fold fits all."""
        return replace(self, level=float(np.exp(np.log(self.moments(x)[1]).mean())))

    def linear(self) -> list[tuple[float, LinearPosterior]]:
        """The linear parts that there are, each with its factor."""
        parts = (self.calibration.a, self.curvature), (self.calibration.b, self.prior)
        return [(factor, part) for factor, part in parts if part]

    def variance(self, x: Array) -> Array:
        """v, shaped (rows,)."""
        return sum((k**2 * part.variance(x) for k, part in self.linear()), np.zeros(len(x)))


def calibrate_on_folds(folds: list[Members], x: Array, y: Array) -> Calibration:
    """The corrections that make each fold's members right about their own `x[k]` and `y[k]`."""
    return calibrate(*map(np.concatenate, zip(*map(_held_out, folds, x, y))))


def _held_out(members: Members, x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
    """The errors, the learned noise, the method's own variance and the prior's."""
    mu, s = members.moments(x)
    parts = members.curvature, members.prior
    curvature, prior = (part.variance(x) if part else np.zeros(len(x)) for part in parts)
    # Were the truth one more member, this is its expected squared distance from the mean of m.
    m = mu.shape[1]
    disagreement = mu.var(axis=1) * (m + 1) / max(m - 1, 1)
    return y - mu.mean(axis=1), root_mean_square(s), disagreement + curvature, prior


def root_mean_square(values: Array) -> Array:
    """Over the last axis."""
    return np.sqrt(np.mean(values**2, axis=-1))
