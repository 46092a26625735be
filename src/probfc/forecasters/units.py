"""Explanations that were found on a transformed scale, stated in the data's own units."""

from collections.abc import Callable

import numpy as np

from probfc._checks import Array
from probfc.distributions import Normal

RECENT = 100  # values; effects are stated at the level of these


def in_data_units(parts: dict[str, Normal], undo: Callable[[Array], Array]) -> dict[str, Normal]:
    """Parts that add up to z, as parts that add up to y = undo(z).

    Each is scaled by the slope of `undo` from the trend to the total.
    """
    base = parts["trend"].mu
    others = sum(part.mu for part in parts.values()) - base
    least = 1e-8 * np.maximum(np.abs(base), 1)
    step = np.where(np.abs(others) > least, others, least)
    slope = (undo(base + step) - undo(base)) / step
    scaled = {name: Normal(slope * part.mu, slope * part.sigma) for name, part in parts.items()}
    return scaled | {"trend": Normal(undo(base), scaled["trend"].sigma)}
