"""The scale on which the parts add up, and the way back to the values that the data can take.

Swings often grow with the level, and growth often compounds. Both are steadier after the Box-Cox
transform z = (u^λ − 1) / λ, which is u − 1 at λ = 1 and log u at λ = 0. Here u is the distance from
the floor, in units of a typical value. Outside the range that the data vouches for, the transform
carries on along its tangent: a wide forecast then cannot explode, and a floor that the data never
showed is not certain.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import boxcox, inv_boxcox

from probfc._checks import Array, scale_of
from probfc.distributions import Distribution, Support, warp
from probfc.distributions.compound import Monotone

POWERS = np.array([1, 0.5, 0.25, 0])  # the values of λ that are weighed
LOG_PRIOR = np.array([-1.5, 0, -2.5, -4])
HALF_A_COUNT = 0.4  # about the error of rounding to a whole number, and of a difference of two
LEAST_FACTOR = 0.05  # that an effect is taken to leave of the level
CEILING = 6.0  # the transform is curved up to this multiple of the largest value seen


class Scale(NamedTuple):
    """z = g(y). Each field is a number, or an array that broadcasts against y."""

    power: Any  # λ
    origin: Any  # u = (y − origin) / unit
    unit: Any
    low: Any  # g is curved for u between these, and straight outside
    high: Any

    @classmethod
    def of(cls, y: Array, support: Support, power: Any = 1.0, floorless: float = 0.0) -> Self:
        """The scale with this power for the values y. `floorless` is the chance of no floor."""
        floor = support.lower if np.isfinite(support.lower) else 0.0
        above = y[y > floor] - floor
        if y.min() < floor or not len(above):
            unit = scale_of(y)
            return cls(1 + 0 * power, np.median(y) - unit, unit, 1.0, 1.0)
        # A logarithm cannot take a value on the floor, so the origin then lies a little lower.
        shift = above.min() / 2 if len(above) < len(y) else 0.0
        unit = np.partition(above, len(above) // 2)[len(above) // 2] + shift
        least = shift if np.isfinite(support.lower) else max(shift, floorless * y.min())
        low, high = max(least / unit, 1e-12), CEILING * (above.max() + shift) / unit
        return cls(power, floor - shift, unit, low, high)

    def apply(self, y: Array | float) -> Array:
        """g(y)."""
        u = (y - self.origin) / self.unit
        inside = np.clip(u, self.low, self.high)
        return boxcox(inside, self.power) + (u - inside) * inside ** (self.power - 1)

    def log_slope(self, y: Array) -> Array:
        """log g′(y), the Jacobian that turns a density of z into one of y."""
        inside = np.clip((y - self.origin) / self.unit, self.low, self.high)
        return (self.power - 1) * np.log(inside) - np.log(self.unit)

    def rounding(self, y: Array, counts: bool) -> Array:
        """The standard deviation that z = g(y) owes to the precision of y."""
        typical = np.sort(np.abs(y - y[-1]))[len(y) // 2]  # a difference, unmoved by outliers
        floats = 1e-6 * typical + 1e-13 * (np.abs(y) + self.unit)
        return np.exp(self.log_slope(y)) * (HALF_A_COUNT if counts else floats)

    def undo(self, z: Array) -> Array:
        """g⁻¹(z)."""
        inside = np.clip(z, boxcox(self.low, self.power), boxcox(self.high, self.power))
        u = np.maximum(inv_boxcox(inside, self.power), self.low)
        return self.origin + self.unit * (u + (z - inside) * u ** (1 - self.power))

    def to_relative(self, effect: Array, level: float, exactly: bool) -> tuple[Array, Array]:
        """An effect on z as the log of a factor on y, or its tangent; and the slope of that."""
        y = np.maximum(self.undo(self.apply(level) + effect * exactly), LEAST_FACTOR * level)
        slope = np.exp(-self.log_slope(y)) / y
        return np.log(y / level) if exactly else slope * effect, slope

    def from_relative(self, effect: float, level: float, exactly: bool) -> tuple[Array, Array]:
        """The way back."""
        y = level * np.exp(effect * exactly)
        slope = np.exp(self.log_slope(y)) * y
        return self.apply(y) - self.apply(level) if exactly else slope * effect, slope

    def restore(self, d: Distribution, support: Support) -> Distribution:
        """The distribution of y, from that of z."""
        restored = InverseBoxCox(d, self, support)
        return warp(restored, "round") if support.counts else restored


class InverseBoxCox(Monotone):
    """g⁻¹(Z) for Z from `base`, held within the support. Each case has its own g and bounds."""

    _arrays = ("parameters",)
    parameters: Array

    def __init__(self, base: Distribution, scale: Scale, support: Support) -> None:
        self.parts = (base,)
        self.parameters = np.broadcast_to([*scale, support.lower, support.upper], (*base.shape, 7))

    @property
    def cov(self) -> Array:
        power, _, unit, _, _, lower, upper = self.parameters.reshape(-1, 7).T
        if (power < 1).any() or np.isfinite([lower, upper]).any():  # g⁻¹ is no straight line
            return super().cov
        return self.base.cov * np.outer(unit, unit)

    @property
    def _scale(self) -> Scale:
        return Scale(*(self.parameters[..., j] for j in range(5)))

    def _support(self) -> Support:
        return Support(*self._range())

    def _range(self) -> tuple[Array, Array]:
        return self.parameters[..., 5], self.parameters[..., 6]

    def _forward(self, z: Array) -> Array:
        *scale, lower, upper = (self.parameters[..., j, None] for j in range(7))
        return np.clip(Scale(*scale).undo(z), lower, upper)

    def _inverse(self, y: Array) -> Array:
        return self._scale.apply(y)

    def _log_slope(self, y: Array) -> Array:
        return self._scale.log_slope(y)
