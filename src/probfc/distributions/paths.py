"""Simulated futures: samples in which a member is one whole path.

Only then can we ask about a total or a peak: quantiles of the steps do not add up to a quantile of
their sum.
"""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from probfc import scoring
from probfc._checks import Array, as_array
from probfc.distributions.base import Distribution
from probfc.distributions.samples import Samples
from probfc.scoring._cases import paired_shapes
from probfc.series import Series
from probfc.series.periods import whole_periods


class Paths(Samples):
    """Samples shaped (..., steps, members), where each member is one whole future.

    They add, subtract and multiply member by member, with other paths or with numbers. A
    forecast's paths carry its times, and two whose times differ are refused.

    Parameters
    ----------
    draws : array of shape (..., steps, members)
        The futures.

    Examples
    --------
    >>> paths = Paths([[1, 2, 0], [3, 0, 1]])  # two steps, three futures
    >>> paths.sum().draws
    array([4., 2., 1.])
    >>> paths.cumsum().first_passage(2).draws
    array([ 2.,  1., inf])
    """

    _joint = True
    _future: Series | None = None  # the times of the steps
    __array_ufunc__ = None  # so that an array on the left leaves the arithmetic to us

    def __init__(self, draws: ArrayLike) -> None:
        super().__init__(draws)
        if not self.shape:
            raise ValueError(
                f"draws must have shape (..., steps, members), got {self.draws.shape}; "
                "for a single step use pf.Samples"
            )

    @property
    def time(self) -> Array | None:
        """The time of each step, if they came from a forecast."""
        return None if self._future is None else self._future.time

    def cumsum(self) -> "Paths":
        """The running total of each path.

        Returns
        -------
        Paths
            The totals up to each step.

        Examples
        --------
        >>> Paths([[1, 2, 0], [3, 0, 1]]).cumsum().draws
        array([[1., 2., 0.],
               [4., 2., 1.]])
        """
        return Paths(self.draws.cumsum(axis=-2))._at(self._future)

    def sum(self, by: str | None = None) -> Samples:
        """The total of each path, or its total in each period.

        Parameters
        ----------
        by : {"day", "week", "month", "quarter", "year"}, optional
            A step counts in the period of its local time, and weeks start on Monday. A period
            that the paths cover only in part is left out.

        Returns
        -------
        Samples or Paths
            One member for each path. With `by`, `Paths` timed by the first day of each period.

        Examples
        --------
        >>> Paths([[1, 2, 0], [3, 0, 1]]).sum().draws
        array([4., 2., 1.])
        """
        if by is None:
            return Samples(self.draws.sum(axis=-2))
        if self._future is None:
            raise ValueError(f"by={by!r} needs the steps' times; take the paths from a forecast")
        edges, periods = whole_periods(self._future, by)
        return Paths(np.add.reduceat(self.draws[: edges[-1]], edges[:-1]))._at(periods)

    def max(self) -> Samples:
        """The peak of each path.

        Returns
        -------
        Samples
            One member for each path.

        Examples
        --------
        >>> Paths([[1, 2, 0], [3, 0, 1]]).max().draws
        array([3., 2., 1.])
        """
        return Samples(self.draws.max(axis=-2))

    def min(self) -> Samples:
        """The trough of each path.

        Returns
        -------
        Samples
            One member for each path.

        Examples
        --------
        >>> Paths([[1, 2, 0], [3, 0, 1]]).min().draws
        array([1., 0., 0.])
        """
        return Samples(self.draws.min(axis=-2))

    def map(self, f: Callable[[Array], float]) -> Samples:
        """`f` of each path: it takes the steps of one future and returns one number.

        Parameters
        ----------
        f : callable
            A function from one path to one number.

        Returns
        -------
        Samples
            One member for each path.

        Examples
        --------
        >>> Paths([[1, 2, 0], [3, 0, 1]]).map(lambda path: path[1] - path[0]).draws
        array([ 2., -2.,  1.])
        """
        futures = np.moveaxis(self.draws, -2, -1).copy()
        results = [f(path) for path in futures.reshape(-1, self.shape[-1])]
        values = as_array(results, "f(path)", infinite=True)
        if values.ndim != 1:
            raise ValueError(f"f must return one number for a path, got shape {values.shape[1:]}")
        return _unbounded(values.reshape(futures.shape[:-1]))

    def first_passage(self, level: ArrayLike) -> Samples:
        """The first step, counted from 1, at which each path is at or above `level`; else inf.

        Parameters
        ----------
        level : float or array
            The level to reach, which may differ by step.

        Returns
        -------
        Samples
            One member for each path.

        Examples
        --------
        >>> Paths([[1, 2, 0], [3, 0, 1]]).first_passage(2).draws
        array([ 2.,  1., inf])
        """
        level = as_array(level, "level")
        shape, _ = paired_shapes(level=level.shape, paths=self.shape)
        reached = self.draws >= level.reshape(*shape, 1)
        return _unbounded(np.where(reached.any(axis=-2), reached.argmax(axis=-2) + 1, np.inf))

    def energy_score(self, y: ArrayLike, *, fair: bool = False) -> Array:
        """The energy score of the paths at the outcomes `y` (..., steps).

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
        Gneiting and Raftery (2007), "Strictly proper scoring rules, prediction, and estimation".

        Examples
        --------
        >>> print(Paths([[1, 2, 0], [3, 0, 1]]).energy_score([1, 1]).round(3))
        0.623
        """
        return scoring.energy_score(y, self.draws, fair=fair)

    def __getitem__(self, index: Any) -> Self:
        part = super().__getitem__(index)
        # If the last axis no longer runs over different steps, it must not be summed as a path.
        step = np.broadcast_to(np.arange(self.shape[-1]), self.shape)[index]
        if not step.ndim or (step.size and np.bincount(step[(0,) * (step.ndim - 1)]).max() > 1):
            part.__class__ = Samples  # type: ignore[assignment]
        elif self._future is not None and step.ndim == 1:
            part._future = self._future._steps(step)
        return part

    def __add__(self, other: "Paths | ArrayLike") -> "Paths":
        return self._with(np.add, other)

    def __sub__(self, other: "Paths | ArrayLike") -> "Paths":
        return self._with(np.subtract, other)

    def __rsub__(self, other: ArrayLike) -> "Paths":
        return self * -1 + other

    def __mul__(self, other: "Paths | ArrayLike") -> "Paths":
        return self._with(np.multiply, other)

    def __truediv__(self, other: "Paths | ArrayLike") -> "Paths":
        with np.errstate(divide="ignore", invalid="ignore"):  # the result is refused
            return self._with(np.divide, other)

    __radd__, __rmul__ = __add__, __mul__

    def _with(self, operation: np.ufunc, other: "Paths | ArrayLike") -> "Paths":
        """These paths and other ones, or a number for all steps or for each."""
        if not isinstance(other, Paths):
            numbers = for_each_step(other, self.shape)[..., None]
            return Paths(operation(self.draws, numbers))._at(self._future)
        _require_same_times(self._future, other._future)
        if self.draws.shape != other.draws.shape:
            raise ValueError(
                f"the paths have shapes {self.draws.shape} and {other.draws.shape}; they must "
                "have the same steps and members"
            )
        return Paths(operation(self.draws, other.draws))._at(self._future or other._future)

    def _at(self, future: Series | None) -> Self:
        timed = copy.copy(self)
        timed._future = future
        return timed

    def _map(self, change: Callable[..., Array], *others: Self) -> Self:
        new = super()._map(change, *others)
        new._future = None  # the steps may have moved
        return new

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        # Whole rounds without replacement: asking for as many paths as there are gives each once.
        m = self.draws.shape[-1]
        rounds, rest = divmod(n, m)
        chosen = np.concatenate([np.tile(np.arange(m), rounds), rng.choice(m, rest, replace=False)])
        return self.draws[..., rng.permutation(chosen)]


def for_each_step(numbers: ArrayLike, shape: tuple[int, ...]) -> Array:
    """What a forecast is multiplied by, or has added: one number, or one for each step."""
    if isinstance(numbers, Distribution) or hasattr(numbers, "distribution"):
        raise TypeError(
            "quantiles do not add up, so two forecasts are joined by their paths; draw them "
            "together with pf.forecast({...}).paths(n), then write paths['a'] + paths['b']"
        )
    array = as_array(numbers, "the factor or amount")
    if array.shape not in ((), shape, shape[-1:]):
        raise ValueError(
            f"give one number, or one for each of {shape[-1]} steps; got {array.shape}"
        )
    return np.broadcast_to(array, shape)


def _require_same_times(one: Series | None, other: Series | None) -> None:
    # Series without times are aligned at their ends, so their futures agree.
    if one is None or other is None or not (one.has_times and other.has_times):
        return
    if one.dated != other.dated or not np.array_equal(one.ticks, other.ticks):
        raise ValueError(
            f"one set of paths is for {one._span()} and the other for {other._span()}; give "
            "horizon= the same times for both, or slice them to the times that they share"
        )


def _unbounded(draws: Array) -> Samples:
    """Samples that may be infinite, as the time of something that never happens is."""
    samples = object.__new__(Samples)
    samples._keep(draws)
    return samples
