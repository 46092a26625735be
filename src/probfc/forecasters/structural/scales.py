"""The scale on which the parts add up, and the way back to the values that the data can take.

Swings often grow with the level. They are then steadier in a root of y, so a series that is never
negative is modelled as y, y^½ or y^¼, whichever makes it the most likely. The last is much like a
logarithm, but it takes zeros, and a wide forecast does not explode on the way back.
"""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array, refuse_where, scale_of
from probfc.distributions import Distribution, warp

SUPPORTS = ("real", "positive", "counts")  # from the widest to the narrowest


@dataclass(frozen=True)
class Scale:
    """z = g(y), where g takes the square root `roots` times."""

    name: str
    roots: int
    log_prior: float

    def __call__(self, y: Array) -> Array:
        return y ** (0.5**self.roots)

    def log_weight(self, y: Array) -> float:
        """The prior, and the Σ log g′(y) that turns a density of z into one of y."""
        if not self.roots:
            return self.log_prior
        # A root's slope is infinite at 0, so a zero counts as half the smallest other value.
        y, power = np.maximum(y, y.min(where=y > 0, initial=y.max()) / 2), 0.5**self.roots
        return self.log_prior + np.sum(np.log(power) + (power - 1) * np.log(y))

    def undo(self, z: Array) -> Array:
        """g⁻¹(z)."""
        return np.maximum(z, 0) ** 2**self.roots if self.roots else z

    def slope(self, a: Array, b: Array) -> Array:
        """The slope of the chord of g⁻¹ from a to b."""
        b = np.where(np.abs(b - a) > 1e-8 * np.abs(a), b, a + 1e-8 * (np.abs(a) + (a == 0)))
        return (self.undo(b) - self.undo(a)) / (b - a)

    def restore(self, d: Distribution, support: str) -> Distribution:
        """The distribution of y, from that of z."""
        for _ in range(self.roots):
            d = warp(d, "square")
        if support == "counts":
            return warp(d, "round")
        return warp(d, "clip") if support == "positive" and not self.roots else d


SCALES = (Scale("y", 0, log_prior=-2), Scale("y^½", 1, log_prior=0), Scale("y^¼", 2, log_prior=-4))


def standardize(z: Array) -> tuple[Array, float, float]:
    """`z` as it starts from 0 in units of its deviation, with that start and that unit."""
    start, unit = float(np.median(z[:5])), scale_of(z)
    return (z - start) / unit, start, unit


def read_support(values: Array, given: str | None) -> str:
    """The narrowest support that holds `values`, or the one given, which must hold them."""
    negative, fraction = values < 0, values % 1 > 0
    if given in ("positive", "counts"):
        bad = negative | fraction if given == "counts" else negative
        refuse_where(bad, values, "series", f"support={given!r} does not allow that")
    # From 2⁵³ on every float is whole, which says nothing about the data.
    whole = not (fraction | (values >= 2**53)).any()
    return given or ("real" if negative.any() else "counts" if whole else "positive")
