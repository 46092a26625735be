"""Heads: what a network's outputs mean, and the loss that trains them.

With the error r = y − μ, the losses of one row are

squared error    r² / 2
Gaussian         r² / 2s + s / 2,         with the noise s = softplus(second output)
pinball          max(τu, (τ − 1)u),       with u = y − q, averaged over the levels τ

The Gaussian loss is least at the true mean and deviation, as the log likelihood r² / 2s² + log s
is. Its gradient is the likelihood's times s (the β-NLL of Seitzer et al., 2022, at β = ½), which
stops a network from writing off as noise whatever it has not learned yet.
"""

from typing import Protocol

import numpy as np
from scipy.special import ndtri

from probfc._checks import Array
from probfc.ensemble.noise import fit_noise_shape

LEAST_NOISE = 1e-4  # in deviations of y; float32 training gets no closer than this


class Head(Protocol):
    """Outputs are on the last axis of `out`; `y` has the shape of the other axes."""

    outputs: int

    def loss(self, out: Array, y: Array) -> tuple[Array, Array]:
        """Each row's loss, and its gradient with respect to `out`."""

    def held_out_loss(self, out: Array, y: Array) -> float:
        """How well rows that were not trained on are predicted. Lower is better."""


class Gaussian:
    """Two outputs: the mean, and a noise deviation that may change with x."""

    outputs = 2

    def moments(self, out: Array) -> tuple[Array, Array]:
        """The mean and the noise deviation."""
        return out[..., 0], softplus(out[..., 1])[0] + LEAST_NOISE

    def loss(self, out: Array, y: Array) -> tuple[Array, Array]:
        s, slope = softplus(out[..., 1])
        s += LEAST_NOISE
        z = (y - out[..., 0]) / s
        gradient = np.empty_like(out)
        gradient[..., 0] = -z
        gradient[..., 1] = (1 - z * z) / 2 * slope
        return (1 + z * z) / 2 * s, gradient

    def held_out_loss(self, out: Array, y: Array) -> float:
        mu, s = self.moments(out)
        return fit_noise_shape(y - mu, s)[1]


class SquaredError(Gaussian):
    """One output, the mean. The noise is the same everywhere."""

    outputs = 1

    def moments(self, out: Array) -> tuple[Array, Array]:
        return out[..., 0], np.ones_like(out[..., 0])

    def loss(self, out: Array, y: Array) -> tuple[Array, Array]:
        r = y - out[..., 0]
        return r * r / 2, -r[..., None]


class Pinball:
    """One output a level: the lowest quantile, then positive steps up from it, so none cross."""

    def __init__(self, taus: Array) -> None:
        self.outputs, self.taus = len(taus), taus.astype(np.float32)
        # Scaled so that outputs of zero give the quantiles of a standard normal.
        z = ndtri(taus)
        self.lowest, self.gaps = float(z[0]), (np.diff(z) / np.log(2)).astype(np.float32)

    def quantiles(self, out: Array) -> Array:
        """The quantiles, in rising order."""
        steps = [self.lowest + out[..., :1], self.gaps * softplus(out[..., 1:])[0]]
        return np.concatenate(steps, axis=-1).cumsum(axis=-1)

    def loss(self, out: Array, y: Array) -> tuple[Array, Array]:
        u = y[..., None] - self.quantiles(out)
        tilt = (self.taus - (u < 0)) / self.outputs
        # A step lifts its own quantile and every one above it.
        gradient = -tilt[..., ::-1].cumsum(axis=-1)[..., ::-1]
        gradient[..., 1:] *= self.gaps * softplus(out[..., 1:])[1]
        return np.vecdot(tilt, u), gradient

    def held_out_loss(self, out: Array, y: Array) -> float:
        return float(self.loss(out, y)[0].mean())


def softplus(z: Array) -> tuple[Array, Array]:
    """log(1 + eᶻ), in a form that cannot overflow, and its derivative."""
    value = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
    return value, np.exp(z - value)
