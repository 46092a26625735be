"""A forecast is a distribution with a time for each of its steps."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Seed, as_array, as_levels, refuse_where
from probfc.distributions import Distribution, Interval, Paths, Point
from probfc.distributions.base import summarize
from probfc.distributions.batch import NoOutcomes
from probfc.distributions.paths import for_each_step
from probfc.distributions.quantiles import Partial
from probfc.distributions.scaled import scaled
from probfc.series import Series, as_series
from probfc.series.core import carries_times
from probfc.series.kinds import SeriesLike
from probfc.series.tables import to_frame

if TYPE_CHECKING:
    import pandas as pd

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

UNKNOWN = (TypeError, ValueError)  # how a form refuses a question, or a level, that it lacks


def _attribute(name: str, meaning: str) -> Any:
    """The distribution's attribute of this name."""
    return property(attrgetter(f"distribution.{name}"), doc=meaning)


def _method(
    method: Callable[Concatenate[Any, Arguments], Answer],
) -> Callable[Concatenate[Forecast, Arguments], Answer]:
    """The distribution's method of this name. Outcomes `y` are first matched to the steps."""
    name, takes_y = method.__name__, method.__code__.co_varnames[1:2] == ("y",)

    @wraps(method)
    def ask(self: Forecast, *args: Any, **options: Any) -> Answer:
        if not hasattr(self.distribution, name):
            instead = f"use paths(n).{name}" if hasattr(Paths, name) else "use interval or crps"
            raise AttributeError(
                f"this {type(self.distribution).__name__} has no {name}; {instead}"
            )
        if takes_y and args:
            args = (self.outcomes(args[0]), *args[1:])
        elif "y" in options:
            options["y"] = self.outcomes(options["y"])
        d = self.distribution
        return getattr(d._at(self._future) if isinstance(d, Paths) else d, name)(*args, **options)

    return ask


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Forecast:
    """A distribution of shape (horizon,) and its times.

    It also answers what only its form can, such as an `Interval`'s `covers(y)`. Outcomes that have
    dates or years are matched to the steps by them.

    `forecast * 1.1 + 5` is a forecast too, with the same times, and with paths to match. Either
    number may be given for each step. Counts are rounded to the nearest.

    Parameters
    ----------
    distribution : Distribution of shape (horizon,)
        The forecast of each step.
    time : array of shape (horizon,)
        The time of each step.

    Examples
    --------
    >>> from probfc.distributions import Normal
    >>> forecast = Forecast(Normal([10, 12], [1, 2]), time=[2025, 2026])
    >>> forecast.mean, forecast.time
    (array([10., 12.]), array([2025, 2026]))
    """

    distribution: Distribution
    _future: Series

    def __init__(self, distribution: Distribution, time: Series | ArrayLike) -> None:
        future = time if isinstance(time, Series) else Series.blank(time)
        if distribution.shape != (len(future),):
            raise ValueError(
                f"distribution has shape {distribution.shape} but time has {len(future)} entries"
            )
        vars(self).update(distribution=distribution, _future=future)

    @property
    def time(self) -> Array:
        """The time of each step."""
        return self._future.time

    # What any form is asked.
    mean = _attribute("mean", "The expected value of each step.")
    median = _attribute("median", "The 0.5-quantile of each step.")
    std = _attribute("std", "The standard deviation of each step.")
    cov = _attribute("cov", "The covariance between the steps, if the model knows it.")
    support = _attribute("support", "The values that an outcome can take.")
    shape = _attribute("shape", "The shape of the distribution, which is (horizon,).")
    sampler = _attribute("sampler", "What draws joint futures, if the model knows how.")
    quantile = _method(Distribution.quantile)
    interval = _method(Distribution.interval)
    sample = _method(Distribution.sample)
    marginals = _method(Distribution.marginals)
    with_support = _method(Distribution.with_support)
    cdf = _method(Distribution.cdf)
    pit = _method(Distribution.pit)
    pit_bounds = _method(Distribution.pit_bounds)
    crps = _method(Distribution.crps)
    log_score = _method(Distribution.log_score)
    mean_distance = _method(Distribution.mean_distance)
    wis = _method(Distribution.wis)

    # What only some forms know.
    mu = _attribute("mu", "The centre of a `Normal` or `StudentT`, or those of a `Mixture`.")
    sigma = _attribute("sigma", "The scale of a `Normal` or `StudentT`, or those of a `Mixture`.")
    df = _attribute("df", "The degrees of freedom of a `StudentT`.")
    weights = _attribute("weights", "The weights of a `Mixture` or a `Blend`.")
    value = _attribute("value", "The value of a `Point`.")
    values = _attribute("values", "The values of `Quantiles`.")
    taus = _attribute("taus", "The levels of `Quantiles`.")
    crossed = _attribute("crossed", "How many steps of `Quantiles` had to be sorted.")
    lower = _attribute("lower", "The lower ends of an `Interval`.")
    upper = _attribute("upper", "The upper ends of an `Interval`.")
    width = _attribute("width", "The widths of an `Interval`.")
    alpha = _attribute("alpha", "The share of outcomes that an `Interval` leaves out.")
    side = _attribute("side", "Which ends an `Interval` has.")
    draws = _attribute("draws", "The members of `Samples` or `Paths`.")
    covers = _method(Interval.covers)
    interval_score = _method(Interval.interval_score)
    sum = _method(Paths.sum)
    cumsum = _method(Paths.cumsum)
    max = _method(Paths.max)
    min = _method(Paths.min)
    map = _method(Paths.map)
    first_passage = _method(Paths.first_passage)
    energy_score = _method(Paths.energy_score)

    def paths(self, n: int, rng: Seed = None) -> Paths:
        """Whole futures, for questions about totals, peaks and first passages.

        Parameters
        ----------
        n : int
            How many to draw.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        Paths
            Futures whose steps move together as the model says. They carry these times.

        Examples
        --------
        >>> import probfc as pf
        >>> forecast = pf.Naive().fit(pf.datasets.nile()).forecast(3)
        >>> forecast.paths(100, rng=0).sum().draws.shape
        (100,)
        """
        return self.distribution.paths(n, rng)._at(self._future)

    def outcomes(self, y: SeriesLike) -> Array:
        """`y` step by step: if both have times, its values at these times, NaN where it has none.

        The scores call this, so `y` may be the whole series, lack rows, or be in any order.

        Parameters
        ----------
        y : array or series
            What happened.

        Returns
        -------
        array
            A value for each step, or `y` itself if either has no times.

        Examples
        --------
        >>> from probfc.distributions import Normal
        >>> forecast = Forecast(Normal([10, 12], 1), ["2025-01-01", "2025-01-02"])
        >>> forecast.outcomes(Series([11, 9], ["2025-01-02", "2024-12-31"]))
        array([nan, 11.])
        """
        series = as_series(y) if carries_times(y) and self._future.has_times else None
        if series is None or series.dated != self._future.dated:
            return as_array(y, "y", missing=True)
        if np.isnan(series.with_values(np.zeros(len(series))).at(self._future)).all():
            raise NoOutcomes(f"y is {series}, which has none of the times of {self}")
        return series.at(self._future)

    def __mul__(self, factor: SeriesLike) -> Forecast:
        a = self._for_each_step(factor)
        refuse_where(a < 0, a, "the factor", "it must not be negative; use paths(n) for that")
        return Forecast(scaled(self.distribution, a, 0 * a), self._future)

    def __add__(self, amount: SeriesLike) -> Forecast:
        b = self._for_each_step(amount)
        return Forecast(scaled(self.distribution, np.ones_like(b), b), self._future)

    def __sub__(self, amount: SeriesLike) -> Forecast:
        return self + -self._for_each_step(amount)

    def __truediv__(self, divisor: SeriesLike) -> Forecast:
        c = self._for_each_step(divisor)
        refuse_where(c <= 0, c, "the divisor", "it must be positive")
        return self * (1 / c)

    __rmul__, __radd__ = __mul__, __add__
    __array_ufunc__ = None  # so that an array on the left leaves the arithmetic to us

    def _for_each_step(self, numbers: SeriesLike) -> Array:
        is_series = not isinstance(numbers, Forecast | Distribution) and np.ndim(numbers)
        return for_each_step(self.outcomes(numbers) if is_series else numbers, (len(self),))

    def __len__(self) -> int:
        return len(self._future)

    @overload
    def __getitem__(self, key: int) -> Distribution: ...
    @overload
    def __getitem__(self, key: slice | Array | list[int]) -> Forecast: ...
    def __getitem__(self, key: int | slice | Array | list[int]) -> Forecast | Distribution:
        """Some steps as a Forecast, or one step as a Distribution."""
        part = self.distribution[key]
        return (
            Forecast(part, self._future._steps(np.arange(len(self))[key])) if part.shape else part
        )

    def to_frame(self, alpha: float | None = None, taus: ArrayLike | None = None) -> pd.DataFrame:
        """A pandas frame indexed by time, with the columns of `to_dict`.

        Parameters
        ----------
        alpha : float, optional
            The share outside the interval. Left out, 0.1, or an `Interval`'s own.
        taus : array, optional
            Levels that each add a column of quantiles. `Quantiles` show their own.

        Returns
        -------
        DataFrame
            A row for each step.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Forecast(pf.Normal([10], [1]), [2025]).to_frame().round(2)
              mean  median  lower  upper
        time
        2025  10.0    10.0   8.36  11.64
        """
        return to_frame(self.to_dict(alpha=alpha, taus=taus), "time")

    def to_dict(
        self, alpha: float | None = None, taus: ArrayLike | None = None
    ) -> dict[str, Array]:
        """The time, mean, median, interval and quantiles, as far as the form has them.

        Parameters
        ----------
        alpha : float, optional
            The share outside the interval. Left out, 0.1, or an `Interval`'s own.
        taus : array, optional
            Levels that each add a column of quantiles. `Quantiles` show their own.

        Returns
        -------
        dict of array
            The columns, by name.

        Examples
        --------
        >>> from probfc.distributions import Normal
        >>> list(Forecast(Normal([10], [1]), [2025]).to_dict(taus=[0.99]))
        ['time', 'mean', 'median', 'lower', 'upper', 'q0.99']
        """
        columns = {"time": self.time}
        for name in ("mean", "median"):
            with suppress(*UNKNOWN):
                columns[name] = getattr(self, name)
        if isinstance(self.distribution, Point):  # a width of 0 would pass for certainty
            return columns
        # A level that was asked for must be given; the default is left out if the form lacks it.
        with suppress(*UNKNOWN if alpha is None else ()):
            level = getattr(self, "alpha", 0.1) if alpha is None else alpha
            columns["lower"], columns["upper"] = self.interval(alpha=level)
        taus = getattr(self, "taus", ()) if taus is None else taus
        for tau in as_levels(taus, "taus").flat if np.size(taus) else ():
            columns[f"q{tau:g}"] = self.quantile(tau)
        return columns

    def __repr__(self) -> str:
        d = self.distribution
        shown = repr(d) if isinstance(d, Point | Partial) else summarize(d)
        return f"Forecast({len(self)} steps, {self._future._span()}, {shown})"
