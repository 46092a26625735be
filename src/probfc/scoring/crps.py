"""The continuous ranked probability score.

The CRPS of a forecast F at the outcome y can be written in three equal ways:

    ∫ (F(x) - 1{x ≥ y})² dx            the integral form, in `integral.py`
    2 ∫ pinball(y, F⁻¹(τ), τ) dτ       the quantile form, `weighted_interval_score`
    E|X - y| - ½ E|X - X'|             the kernel form, for independent draws X and X' from F

The score has the units of y, and for a point forecast it is the absolute error. For an ensemble,
the kernel form is a mean over members less a mean over pairs of them.
"""

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array
from probfc.scoring._blocks import by_row, minus_outcome
from probfc.scoring._cases import as_rows


def crps_ensemble(y: ArrayLike, members: ArrayLike, *, fair: bool = False) -> Array:
    """CRPS of the members on the last axis.

    The plain score judges the members as the forecast. The `fair` one is unbiased for the
    distribution that they were drawn from, so it does not favour large ensembles.

    >>> print(crps_ensemble(3, [1, 2, 4, 7]))
    0.75
    """
    y, members = as_rows(y, members, "members")
    m = members.shape[-1]
    # The i-th smallest member is above i - 1 others and below m - i, so the sum of
    # |x_i - x_j| over pairs i < j is a weighted sum of the sorted members.
    spread_weights = (2 * np.arange(1, m + 1) - m - 1) / count_pairs(m, fair)
    ones = np.ones(m)

    def score(y: Array, members: Array) -> Array:
        errors = minus_outcome(members, y)
        errors.sort()
        half_spread = errors @ spread_weights
        return np.abs(errors, out=errors) @ ones / m - half_spread

    return by_row(score, y, members, "members")


def count_pairs(m: int, fair: bool) -> int:
    """The ordered pairs among m members. The fair score pairs no member with itself."""
    if fair and m < 2:
        raise ValueError("fair=True needs at least two members, got 1")
    return m * (m - 1) if fair else m * m
