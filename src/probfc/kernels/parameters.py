"""A hyperparameter is a number (fixed), None (learned), or a `Free` (learned, with guidance)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Flag, auto
from typing import TYPE_CHECKING, Any

import numpy as np

from probfc._checks import as_positive, as_vector

if TYPE_CHECKING:
    from scipy.stats.distributions import rv_frozen

# A float, a Free, None, or a tuple of these with one for each feature. Formulas only ever meet
# floats, which a union could not say.
Parameter = Any


class Role(Flag):
    """What a parameter does. It says where to search, and how sums and products share the work."""

    AMPLITUDE = auto()  # scales the function
    OFFSET = auto()  # scales a level that is added to it
    LENGTHSCALE = auto()  # a distance in x
    PERIOD = auto()
    OTHER = auto()
    SIZE = AMPLITUDE | OFFSET
    DISTANCE = LENGTHSCALE | PERIOD


@dataclass(frozen=True)
class Free:
    """A learned parameter that you steer.

    Parameters
    ----------
    start : float, optional
        Where the search begins. Left out, it comes from the data.
    bounds : (float, float), optional
        The least and the greatest value allowed.
    prior : frozen scipy distribution, optional
        A belief about the parameter, in its own units. Its `logpdf` joins the objective.

    Examples
    --------
    >>> Free(11.0, bounds=(8, 14))
    Free(11, bounds=(8, 14))
    """

    start: float | None = None
    bounds: tuple[float, float] | None = None
    prior: "rv_frozen | None" = None

    def __post_init__(self) -> None:
        if self.start is not None:
            object.__setattr__(self, "start", as_positive(self.start, "start"))
        if self.bounds is not None:
            bounds = tuple(as_vector(self.bounds, "bounds", infinite=True).tolist())
            if len(bounds) != 2 or not 0 <= bounds[0] < bounds[1]:
                raise ValueError(f"bounds must be (low, high) with 0 <= low < high, got {bounds}")
            if self.start is not None and not bounds[0] <= self.start <= bounds[1]:
                raise ValueError(f"start is {self.start:g}, outside its bounds {bounds}")
            object.__setattr__(self, "bounds", bounds)
        if self.prior is not None and not hasattr(self.prior, "logpdf"):
            raise TypeError(
                f"prior must have a logpdf, like scipy.stats.lognorm(0.5), got {self.prior!r}"
            )

    def __repr__(self) -> str:
        start = [] if self.start is None else [show(self.start)]
        options = {"bounds": self.bounds, "prior": self.prior}
        return f"Free({', '.join(start + show_given(options))})"


@dataclass(frozen=True)
class Guess:
    """How to search for one parameter: the starts worth trying, and the limits.

    `stride` is about how far its logarithm can move before the fit changes altogether. The starts
    of a period, or of a parameter of no known kind, are tried on their own, and the k-th starts of
    all the others together. `role` tells these apart; for a lengthscale it is left out.
    """

    starts: tuple[float, ...]
    low: float
    high: float
    stride: float = 1.0
    role: Role | None = None
    prior: "rv_frozen | None" = None
    asked: bool = False  # whether a `Free` asked for it to be learned

    def steered(self, given: Parameter) -> Parameter:
        """What to do with a parameter: keep a number, and search for anything else."""
        if given is None:
            return self
        if not isinstance(given, Free):
            return given
        starts = self.starts if given.start is None else (given.start,)
        low, high = given.bounds or (0, np.inf)
        if given.prior is not None:
            # Just inside the support, where the density and its slope are finite.
            least, greatest = given.prior.support()
            low, high = max(low, least * (1 + 1e-4)), min(high, greatest * (1 - 1e-4))
            starts += (given.prior.median(),) if given.start is None else ()
        if given.start is None and 0 < low < high < np.inf:
            starts += tuple(np.geomspace(low, high, 5)[1:-1])
        starts = tuple(dict.fromkeys(np.clip(starts, low, high).tolist()))
        low = low or min(self.low, min(starts) / 100)
        high = high if high < np.inf else max(self.high, max(starts) * 100)
        return replace(self, starts=starts, low=low, high=high, prior=given.prior, asked=True)


def default_value(value: Parameter, role: Role) -> float:
    """The number that a parameter stands for outside a fit."""
    if isinstance(value, Guess):
        return value.starts[0]
    value = value.start if isinstance(value, Free) else value
    if value is None:
        return 0.0 if role is Role.OFFSET else 1.0
    return value


def show(value: object) -> str:
    """A parameter as it appears in a repr."""
    if isinstance(value, tuple):
        return f"({', '.join(map(show, value))})"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


def show_given(values: Mapping[str, object]) -> list[str]:
    """`name=value` for each value that was not left out."""
    each = {name: value if isinstance(value, tuple) else (value,) for name, value in values.items()}
    given = [name for name in values if any(entry is not None for entry in each[name])]
    return [f"{name}={show(values[name])}" for name in given]
