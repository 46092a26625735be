"""Forecasts given by their values: a single point, or an ensemble.

Each of the m members has probability 1/m, so F(y) is the share at or below y, and the τ-quantile
is the ⌈τm⌉-th smallest.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from probfc import scoring
from probfc._checks import Array, as_array
from probfc._run import blocks
from probfc.distributions.base import Distribution
from probfc.distributions.support import Support
from probfc.scoring._blocks import BLOCK, in_blocks
from probfc.scoring._cases import as_rows
from probfc.scoring.quantile import quantile_rank


class Point(Distribution):
    """A forecast with no spread. Its CRPS is the absolute error.

    Parameters
    ----------
    value : array
        The forecast of each case.

    Examples
    --------
    >>> print(Point(5).crps(7))
    2.0
    """

    _arrays = ("value",)
    _instead = "use crps, or give it a spread with pf.conformal"
    _joint = True
    value: Array

    def __init__(self, value: ArrayLike) -> None:
        self._keep(as_array(value, "value"))

    @property
    def mean(self) -> Array:
        return self.value[()]

    @property
    def std(self) -> Array:
        return np.zeros(self.shape)[()]

    def crps(self, y: ArrayLike) -> Array:
        return self.mean_distance(y)

    def _distance(self, y: Array) -> Array:
        return np.abs(y - self.value)

    def _quantile(self, taus: Array) -> Array:
        return self.value[..., None].repeat(len(taus), axis=-1)

    def _cdf(self, y: Array) -> Array:
        return 1.0 * (self.value <= y)

    def _jump(self, y: Array) -> tuple[Array, Array]:
        return 1.0 * (self.value < y), self._cdf(y)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.value[..., None].repeat(n, axis=-1)


class Samples(Distribution):
    """Equally likely `draws`, with members on the last axis.

    Parameters
    ----------
    draws : array of shape (..., members)
        The members of each case.

    Examples
    --------
    >>> d = Samples([1, 2, 4, 7])
    >>> print(d.quantile(0.75), d.cdf(3), d.crps(3))
    4.0 0.5 0.75
    """

    _arrays = ("draws",)
    _inner = 1
    _instead = "use crps"
    draws: Array

    def __init__(self, draws: ArrayLike) -> None:
        draws = as_array(draws, "draws")
        if draws.ndim == 0:
            raise ValueError("draws is one number, with no axis of members; use pf.Point")
        self._keep(draws)

    @property
    def mean(self) -> Array:
        return self.draws.mean(axis=-1)

    @property
    def std(self) -> Array:
        with np.errstate(invalid="ignore"):
            std = in_blocks(lambda draws: draws.std(axis=1), self.shape, self.draws)
        return np.where(np.isnan(std), np.inf, std)[()]  # a passage that never comes gives NaN

    def crps(self, y: ArrayLike, *, fair: bool = False) -> Array:
        """The CRPS of the members; `fair` is as in `scoring.crps_ensemble`.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.
        fair : bool
            Whether to estimate the score of the distribution that the members were drawn from.

        Returns
        -------
        array
            The score of each case. Lower is better.

        References
        ----------
        Ferro (2014), "Fair scores for ensemble forecasts".

        Examples
        --------
        >>> Samples([1, 2, 4, 7]).crps([3], fair=True).round(3)
        array([0.333])
        """
        return scoring.crps_ensemble(y, self.draws, fair=fair)

    def _quantile(self, taus: Array) -> Array:
        m = self.draws.shape[-1]
        places = [max(quantile_rank(m, tau), 1) - 1 for tau in taus.tolist()]
        rows = self.draws.reshape(-1, m)
        result = np.empty((len(rows), len(taus)))
        for block in blocks(len(rows), m, BLOCK):
            result[block] = np.sort(rows[block])[:, places]
        return result.reshape(*self.shape, len(taus))

    def _distance(self, y: Array) -> Array:
        y, draws = as_rows(y, self.draws, "draws")
        return in_blocks(lambda y, x: np.abs(x - y[:, None]).mean(axis=1), y.shape, y, draws)

    def _cdf(self, y: Array) -> Array:
        return self._share(y, np.less_equal)

    def _jump(self, y: Array) -> tuple[Array, Array]:
        return self._share(y, np.less), self._cdf(y)

    def _support(self) -> Support:
        # Members say nothing of a bound, unless they are all counts.
        counts = self.draws[..., 0] == np.round(self.draws[..., 0])
        if counts.any():
            counts = (self.draws == np.abs(np.round(self.draws))).all(axis=-1)
        return Support(np.where(counts, 0, -np.inf), np.inf, counts)

    def _share(self, y: Array, compare: np.ufunc) -> Array:
        if self.draws.ndim == 1:  # one case at many y needs no table of all pairs
            side: Literal["left", "right"] = "left" if compare is np.less else "right"
            return np.sort(self.draws).searchsorted(y, side) / len(self.draws)
        return compare(self.draws, y[..., None]).mean(axis=-1)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        chosen = rng.integers(self.draws.shape[-1], size=(*self.shape, n))
        return np.take_along_axis(self.draws, chosen, axis=-1)
