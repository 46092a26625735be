"""Forecasts that give only part of a distribution: some quantiles, or one interval.

Neither says anything about the tails, so neither has a mean, a CRPS or draws. Their proper scores
are the weighted interval score and the interval score.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc import scoring
from probfc._checks import Array, as_array, as_level, refuse_where
from probfc._names import not_a_coverage
from probfc.distributions.base import Distribution, as_distribution
from probfc.scoring._cases import as_bounds, as_side, as_taus, paired

SAME_LEVEL = 1e-9  # levels this close differ by rounding alone, as 0.1 + 0.2 and 0.3 do


class Partial(Distribution):
    """A form with no tails."""

    @property
    def mean(self) -> Array:
        self._refuse("mean or std")

    def _integrate(self, integrand: Any, y: ArrayLike) -> Array:
        self._refuse("CRPS or expected cost")


def as_whole(forecast: Any, name: str) -> Distribution:
    """A Distribution whose CDF is known everywhere."""
    d = as_distribution(forecast, name)
    if isinstance(d, Partial):
        raise TypeError(f"{name} must be a whole distribution, but {type(d).__name__} has no tails")
    return d


class Quantiles(Partial):
    """Quantile `values` at the levels `taus`, on the last axis; linear between the levels.

    Crossed quantiles are sorted, which never raises their summed pinball loss.

    Parameters
    ----------
    values : array of shape (..., levels)
        The quantiles of each case.
    taus : array of shape (levels,)
        The quantile levels, between 0 and 1.

    References
    ----------
    Chernozhukov, Fernández-Val and Galichon (2010), "Quantile and probability curves without
    crossing".

    Examples
    --------
    >>> d = Quantiles([12, 10, 8], taus=[0.1, 0.5, 0.9])
    >>> print(d.values, d.crossed, d.wis(13).round(4))
    [ 8. 10. 12.] 1 1.9333
    """

    _arrays = ("values", "_crossed")
    _inner = 1
    _settings = ("taus",)
    _instead = "it knows no tails, so use median, interval, quantile, pit or the score wis(y)"
    values: Array

    def __init__(self, values: ArrayLike, taus: ArrayLike) -> None:
        values = as_array(values, "values")
        taus = as_taus(taus, values, "values")
        order = np.argsort(taus)
        self.taus, self.values = taus[order], values.take(order, axis=-1)
        repeated = np.diff(self.taus) <= SAME_LEVEL
        if repeated.any():
            raise ValueError(f"taus holds {self.taus[1:][repeated][0]:g} twice; give each once")
        self._crossed = (self.values[..., 1:] < self.values[..., :-1]).any(axis=-1, keepdims=True)
        if self._crossed.any():
            self.values.sort()
        self.values.flags.writeable = self.taus.flags.writeable = False

    @property
    def crossed(self) -> int:
        """How many cases came with quantiles out of order."""
        return int(self._crossed.sum())

    def wis(self, y: ArrayLike, taus: ArrayLike | None = None) -> Array:
        if taus is None:
            return scoring.weighted_interval_score(y, self.values, self.taus)
        return super().wis(y, taus)

    def _quantile(self, taus: Array) -> Array:
        nearest = self.taus[np.abs(taus[:, None] - self.taus).argmin(axis=1)]
        taus = np.where(np.abs(taus - nearest) <= SAME_LEVEL, nearest, taus)
        if (outside := (taus < self.taus[0]) | (taus > self.taus[-1])).any():
            raise ValueError(
                f"tau={taus[outside][0]:g} is in a tail that these Quantiles do not describe; "
                f"ask for levels from {self.taus[0]:g} to {self.taus[-1]:g}"
            )
        place = np.interp(taus, self.taus, np.arange(len(self.taus)))
        low, high = (self.values[..., end(place).astype(int)] for end in (np.floor, np.ceil))
        return low + place % 1 * (high - low)

    def _cdf(self, y: Array) -> Array:
        y, values = np.broadcast_arrays(y[..., None], self.values)
        outside = (y[..., 0] < values[..., 0]) | (y[..., 0] > values[..., -1])
        rule = "that is beyond the outermost quantiles, where only pit_bounds(y) is known"
        refuse_where(outside, y[..., 0], "y", rule)
        left = np.maximum((values <= y).sum(axis=-1, keepdims=True) - 1, 0)
        right = np.minimum(left + 1, len(self.taus) - 1)
        low, high = (np.take_along_axis(values, end, axis=-1) for end in (left, right))
        share = (y[..., :1] - low) / np.where(high > low, high - low, np.inf)
        return (self.taus[left] + share * (self.taus[right] - self.taus[left]))[..., 0]

    def _jump(self, y: Array) -> tuple[Array, Array]:
        # F(y) is known only to lie between the levels of the quantiles on either side of y.
        levels, y = np.concatenate([[0], self.taus, [1]]), y[..., None]
        return levels[(self.values < y).sum(axis=-1)], levels[(self.values <= y).sum(axis=-1) + 1]


class Interval(Partial):
    """Closed intervals that each hold the outcome with probability 1 - alpha.

    An end may be infinite. If `lower` > `upper` the interval is empty: a miss, of width 0.

    Parameters
    ----------
    lower : array
        The lower ends, which may be -inf.
    upper : array
        The upper ends, which may be inf.
    alpha : float
        The share of outcomes that may fall outside.
    side : str
        "both", or "upper" or "lower" if only that end is a forecast, and takes all of `alpha`.

    Examples
    --------
    >>> d = Interval(lower=[4, 6], upper=[8, 4], alpha=0.2)
    >>> d.width, d.covers(5)
    (array([4., 0.]), array([1., 0.]))
    """

    _arrays = ("lower", "upper")
    _settings = ("alpha", "side")
    _instead = "it knows only its ends, so use interval(), covers(y) or interval_score(y)"
    lower: Array
    upper: Array

    def __init__(
        self, lower: ArrayLike, upper: ArrayLike, alpha: float = 0.1, *, side: str = "both"
    ) -> None:
        self._keep(*paired(**as_bounds(lower, upper)))
        self.alpha, self.side = as_level(alpha, "alpha"), as_side(side)

    @property
    def width(self) -> Array:
        """The length of each interval."""
        return scoring.interval_width(self.lower, self.upper)

    @not_a_coverage
    def interval(self, alpha: float | None = None) -> tuple[Array, Array]:
        """The ends. They are known at the interval's own `alpha` only.

        Parameters
        ----------
        alpha : float, optional
            If given, it must be the interval's own.

        Returns
        -------
        tuple of array
            The lower and the upper ends.

        Examples
        --------
        >>> Interval([4], [8]).interval()
        (array([4.]), array([8.]))
        """
        if alpha is not None and abs(as_level(alpha, "alpha") - self.alpha) > SAME_LEVEL:
            raise ValueError(
                f"alpha is {alpha:g}, but this Interval was made for alpha={self.alpha:g}; "
                "ask for that, or make another"
            )
        return self.lower[()], self.upper[()]

    def covers(self, y: ArrayLike) -> Array:
        """1 where the outcome is inside, 0 where it is not, and NaN where it is missing.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.

        Returns
        -------
        array
            1, 0 or NaN for each case.

        Examples
        --------
        >>> Interval(4, 8).covers([5, 9, np.nan])
        array([ 1.,  0., nan])
        """
        d, y = self._against(y)
        lower, upper = d.interval()
        return np.where(np.isnan(y), np.nan, (lower <= y) & (y <= upper))[()]

    def interval_score(self, y: ArrayLike) -> Array:
        """The width, plus 2 / alpha times the distance of a miss.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.

        Returns
        -------
        array
            The score of each case. Lower is better.

        References
        ----------
        Gneiting and Raftery (2007), "Strictly proper scoring rules, prediction, and estimation".

        Examples
        --------
        >>> Interval(4, 8, alpha=0.2).interval_score([5, 9])
        array([ 4., 14.])
        """
        return scoring.interval_score(y, self.lower, self.upper, alpha=self.alpha)
