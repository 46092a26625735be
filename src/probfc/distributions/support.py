"""The values that an outcome can take: a range, and whether only its whole numbers count.

A support is what is known for certain, as that sales are counts or that a share is at most 100.
Conformal intervals are cut down to it, which costs them no coverage.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_array


class Support(NamedTuple):
    """The values that a forecast allows. Each field is one value, or one for each case.

    Parameters
    ----------
    lower : float or array
        The smallest value.
    upper : float or array
        The largest value.
    counts : bool or array
        Whether only whole numbers are allowed.

    Examples
    --------
    >>> Support(lower=0, counts=True).excludes([-1, 0.5, 2])
    array([ True,  True, False])
    """

    lower: Any = -math.inf
    upper: Any = math.inf
    counts: Any = False

    def excludes(self, y: ArrayLike) -> Array:
        """Whether each outcome is impossible.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved, and is not excluded.

        Returns
        -------
        array of bool
            True where `y` is outside the support.

        Examples
        --------
        >>> Support(0, 100).excludes([50, 101, np.nan])
        array([False,  True, False])
        """
        y = as_array(y, "y", missing=True, infinite=True)
        return (self.nearest(y) != y) & ~np.isnan(y)

    def nearest(self, x: ArrayLike) -> Array:
        """The allowed value that is closest to each `x`.

        Parameters
        ----------
        x : array
            Any values.

        Returns
        -------
        array
            `x`, rounded if need be, and moved inside the bounds.

        Examples
        --------
        >>> Support(lower=0, counts=True).nearest([-3, 1.8])
        array([0., 2.])
        """
        x = as_array(x, "x", missing=True, infinite=True)
        return np.minimum(np.maximum(np.where(self.counts, np.rint(x), x), self.lower), self.upper)


REAL_LINE = Support()
COUNTS = Support(lower=0.0, counts=True)


def support_shown_by(values: Array) -> Support:
    """Counts, if these values hold nothing else; otherwise all numbers."""
    return REAL_LINE if COUNTS.excludes(values).any() else COUNTS
