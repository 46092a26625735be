"""A fitted network method: its members' predictions, in the units of the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array
from probfc.distributions import Mixture
from probfc.ensemble.members import Members
from probfc.ensemble.network import Network, Units
from probfc.ensemble.training import TrainingCurve


@dataclass(frozen=True, eq=False, repr=False)
class FittedNetwork:
    """What `DeepEnsemble`, `MCDropout`, `SWAG` and `LaplaceMLP` return from `fit`.

    Attributes
    ----------
    model : the description that was fitted.
    training_curve : the loss at each step, the held-out loss, and the step that was kept.

    Examples
    --------
    >>> from probfc.ensemble import DeepEnsemble
    >>> x = np.linspace(0, 3, 40)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> fitted = DeepEnsemble(steps=100).fit(x, y)
    >>> epistemic, aleatoric = fitted.variances([1.5, 6.0])
    >>> epistemic > aleatoric  # noise dominates among the data, and ignorance beyond them
    array([False,  True])
    >>> fitted.latent([1.5, 6.0]).paths(100, rng=0).draws.shape
    (2, 100)
    """

    model: Network
    units: Units
    members: Members
    training_curve: TrainingCurve

    def predict(self, x: ArrayLike) -> Mixture:
        """The distribution of a new measurement at each row of `x`, noise included."""
        return self._mixture(x, self.members.calibration.widths, self.members.calibration.weights)

    def latent(self, x: ArrayLike) -> Mixture:
        """The distribution of the function at each row of `x`, without the noise."""
        return self._mixture(x, widths=(0.0,), weights=(1.0,))

    def variances(self, x: ArrayLike) -> tuple[Array, Array]:
        """The epistemic and aleatoric parts of the variance of `predict(x)`, in that order.

        More data would shrink the first, which is the variance of `latent(x)`. The second is noise.
        """
        x = self.units.read(x)
        (mu, sigma), v = self.members.moments(x), self.members.variance(x)
        fix, unit = self.members.calibration, self.units.y_scale**2
        noise = np.mean(sigma**2, axis=1) * np.dot(fix.weights, np.square(fix.widths))
        return unit * (mu.var(axis=1) + v), unit * noise

    def features(self, x: ArrayLike) -> Array:
        """The first member's last hidden layer. `kernel.on(fitted.features)` is a deep kernel."""
        net = self.members.net
        return net.like(net.theta[:1]).forward(self.units.read(x))[-2][0]

    def _mixture(self, x: ArrayLike, widths: tuple, weights: tuple) -> Mixture:
        """One component for each member and each width of the noise."""
        x, scale = self.units.read(x), self.units.y_scale
        (mu, sigma), v = self.members.moments(x), self.members.variance(x)
        mu, count = self.units.y_mean + scale * mu, mu.shape[1]
        deviation = np.sqrt(v[:, None] + np.hstack([width * sigma for width in widths]) ** 2)
        return Mixture(
            np.tile(mu, len(widths)),
            scale * deviation,
            np.repeat(weights, count) / count,
            sampler=_Sampler(self.members, x, mu, sigma, widths, weights, scale),
        )

    def __repr__(self) -> str:
        fix = self.members.calibration
        return (
            f"Fitted{type(self.model).__name__}(members={len(self.members.net.theta)}, "
            f"widths={self.members.net.sizes}, steps={self.training_curve.steps}, "
            f"noise_power={fix.gamma:g})"
        )


@dataclass(frozen=True, eq=False)
class _Sampler:
    """Joint draws. A path keeps one whole function, and draws fresh noise at each row."""

    members: Members
    x: Array
    mu: Array  # in the data's units, where `sigma` is in standard ones
    sigma: Array
    widths: tuple
    weights: tuple
    scale: float

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        member, shape = rng.integers(self.mu.shape[1], size=n), (len(self.x), n)
        epsilon = rng.choice(self.widths, shape, p=self.weights) * rng.standard_normal(shape)
        deviation = self.sigma[:, member] * epsilon
        for factor, part in self.members.linear():
            deviation += factor * part.draws(self.x, n, rng)
        return self.mu[:, member] + self.scale * deviation
