"""Forecasts beside what happened: a row for each origin, a column for each step ahead."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Seed, as_array, as_count, as_levels
from probfc.backtesting.cases import Groups, encode, has_median, interval_of, usual_alpha
from probfc.backtesting.reports import Grouping, Reports
from probfc.backtesting.stacking import stack_forecasts
from probfc.conformal import Method
from probfc.conformal.bands import Band, usual_score
from probfc.conformal.horizons import feedback_delays, replay_horizons, require_method
from probfc.distributions import Distribution, Paths, Point, stack
from probfc.distributions.base import ForecastLike, as_distribution
from probfc.forecasters import Forecast
from probfc.origins import Schedule, Splits
from probfc.series import Series, as_series
from probfc.series.clock import Clock, read_times
from probfc.series.core import carries_times
from probfc.series.kinds import SeriesLike
from probfc.series.tables import column_names, split_time, to_frame

if TYPE_CHECKING:
    import pandas as pd

BY_ORIGIN = ("y", "forecasts", "ticks", "scale", "threshold", "alpha_t", "_lengths")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Backtest(Reports):
    """Forecasts and their outcomes, from `pf.backtest` or made elsewhere.

    Parameters
    ----------
    y : array of shape (origins, horizon), or series
        The outcomes, oldest origin first, with NaN where unobserved. A vector is one step ahead of
        each origin. Beside a list of forecasts, a series with times is matched to them by time.
    forecasts : Distribution, list or array
        A Distribution of that shape, a list with one for each origin, or an array of points.
    time : array, optional
        The time of each outcome, or one time for each origin. Left out, they are y's own
        dates, or else positions.
    step : int
        The number of steps from one origin to the next.

    Attributes
    ----------
    gap : int
        The number of steps between an origin and the first column.
    threshold, alpha_t : array of shape (origins, horizon), or None
        After `conformalize`, those in force for each forecast.

    Examples
    --------
    >>> import probfc as pf
    >>> run = Backtest([[1, 2], [2, 9]], pf.Interval([[0, 0], [1, 1]], [[3, 4], [4, 5]], alpha=0.2))
    >>> run.summary(by="horizon")
    horizon  count  coverage  width  interval_score  infinite
          1      2     1.000  3.000           3.000     0.000
          2      2     0.500  4.000           24.00     0.000
    """

    y: Array
    forecasts: Distribution
    step: int
    ticks: Array  # the times as numbers, which `clock` reads
    clock: Clock
    gap: int = 0
    scale: Array | None = None  # the divisor of MASE at each origin, if the history is known
    threshold: Array | None = None
    alpha_t: Array | None = None
    _splits: Splits | None = None  # where the series was cut, so that a baseline can follow
    _lengths: Array | None = None  # the columns that each origin fills; the rest repeat its last

    def __init__(
        self,
        y: SeriesLike,
        forecasts: ForecastLike | Sequence[ForecastLike] | ArrayLike,
        time: ArrayLike | None = None,
        step: int = 1,
    ) -> None:
        if time is None and _can_be_matched(forecasts, y):
            vars(self).update(vars(self._of_issued(as_series(y), forecasts)))
            return
        if time is None:
            y, time = (y, y.time) if isinstance(y, Series) else split_time(y, "y")[:2]
        outcomes, step = as_array(y, "y", missing=True).copy(), as_count(step, "step")
        forecasts = _read_forecasts(forecasts)
        outcomes = outcomes[:, None] if outcomes.ndim == 1 else outcomes
        forecasts = forecasts[:, None] if len(forecasts.shape) == 1 else forecasts
        if outcomes.ndim != 2 or outcomes.shape != forecasts.shape:
            raise ValueError(
                f"y has shape {outcomes.shape} and forecasts {forecasts.shape}; both must be "
                "(origins, horizon)"
            )
        outcomes.setflags(write=False)
        origins, horizon = outcomes.shape
        if time is None:
            ticks, clock = step * np.arange(origins)[:, None] + np.arange(horizon), Clock()
        else:
            ticks, clock = read_times(time if np.ndim(time) == 1 else np.ravel(time))
            ticks = _per_case(ticks.reshape(np.shape(time)), outcomes.shape, "time")
        vars(self).update(y=outcomes, forecasts=forecasts, step=step, ticks=ticks, clock=clock)

    @classmethod
    def _of(cls, splits: Splits, each: Iterable[Distribution], schedule: Schedule) -> Self:
        """The run of these forecasts, one from each origin of `splits`."""
        forecasts = stack_forecasts(each, len(splits.ends))
        series, rows, lengths = splits.series, splits.rows, splits.stops - splits.starts
        y = np.where(np.arange(rows.shape[1]) < lengths[:, None], series.values[rows], np.nan)
        y.setflags(write=False)
        return object.__new__(cls)._with(
            y=y,
            forecasts=forecasts,
            step=splits.step,
            ticks=series.ticks[rows],
            clock=series.calendar.clock,
            gap=int((splits.starts - splits.ends).max()),
            scale=schedule.naive_error(series, splits.ends)[:, None],
            _splits=splits,
            _lengths=lengths[:, None],
        )

    @classmethod
    def _of_issued(cls, series: Series, issued: Sequence[Forecast]) -> Self:
        """The run of forecasts that were made one after another, of any forms and lengths."""
        lengths = np.array([[len(each)] for each in issued])
        columns = np.arange(lengths.max())
        rows = np.minimum(columns, lengths - 1)  # a shorter forecast repeats its last step
        ticks = np.array([each._future.ticks[own] for each, own in zip(issued, rows)])
        y = np.array([series.at(each._future)[own] for each, own in zip(issued, rows)])
        if np.isnan(y).all() or (np.diff(ticks[:, 0]) <= 0).any():
            raise ValueError(
                f"forecasts must be oldest first, and of times in y, which is {series}"
            )
        step = min((len(np.unique(a[a < b[0]])) for a, b in pairwise(ticks)), default=1)
        forecasts = [each.distribution[own] for each, own in zip(issued, rows)]
        run = cls(np.where(columns < lengths, y, np.nan), forecasts, step=step)
        return run._with(ticks=ticks, clock=issued[0]._future.calendar.clock, _lengths=lengths)

    @property
    def time(self) -> Array:
        """The time of each outcome, shaped (origins, horizon)."""
        ticks, which = np.unique(self.ticks, return_inverse=True)
        return self.clock.show(ticks)[which.reshape(self.y.shape)]

    @property
    def horizons(self) -> Array:
        """How many steps ahead of its origin each column is."""
        return self.gap + 1 + np.arange(self.y.shape[1])

    @property
    def alpha(self) -> float:
        """The level used when none is given: 0.1, or the nearest that the forecasts know."""
        return usual_alpha(self.forecasts)

    def covered(self, alpha: float | None = None) -> Array:
        """Whether each outcome fell in its interval.

        Parameters
        ----------
        alpha : float, optional
            The intervals' level. Left out, it is `self.alpha`.

        Returns
        -------
        array of shape (origins, horizon)
            1 for a hit, 0 for a miss, and NaN where the outcome is unobserved.

        Examples
        --------
        >>> import probfc as pf
        >>> Backtest([[0, 5]], pf.Normal([[0, 0]], 1)).covered()
        array([[1., 0.]])
        """
        return interval_of(self.forecasts, self._level(alpha)).covers(self.y)

    def pit(self, rng: Seed = 0) -> Array:
        """The probability integral transform: where each outcome fell in its forecast.

        Parameters
        ----------
        rng : int or Generator, optional
            Draws the value where the CDF jumps, as it does for counts.

        Returns
        -------
        array of shape (origins, horizon)
            Uniform on (0, 1) if the forecasts are calibrated.

        Examples
        --------
        >>> import probfc as pf
        >>> Backtest([[0, 1]], pf.Normal([[0, 0]], 1)).pit().round(2)
        array([[0.5 , 0.84]])
        """
        return self.forecasts.pit(self.y, rng=rng)

    def total(self) -> "Backtest":
        """The backtest of each forecast's total over its horizon, such as demand in a lead time.

        Quantiles do not add up, so this needs whole paths: run `backtest` with `paths=`.

        Returns
        -------
        Backtest
            One case for each origin, timed by its last step. A step that was not observed is left
            out of both the outcome and the forecast.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.backtest(pf.Naive(), [1, 3, 2, 5, 4, 6], horizon=2, origins=2, paths=100).total().y
        array([[ 9.],
               [10.]])
        """
        if not isinstance(self.forecasts, Paths | Point):
            raise ValueError("a total needs whole paths; run pf.backtest(..., paths=1000)")
        seen = ~np.isnan(self.y)
        counted = seen | ~seen.any(axis=1, keepdims=True)  # with no outcome, the total is NaN

        def add_up(values: Array) -> Array:
            return np.einsum("oh,oh...->o...", counted, values)[:, None]

        return self._with(
            y=np.sum(self.y, axis=1, where=counted, keepdims=True),
            forecasts=self.forecasts._map(add_up),
            ticks=self.ticks[:, -1:],
            gap=self.gap + self.y.shape[1] - 1,
            scale=None if self.scale is None else self.scale * counted.sum(axis=1, keepdims=True),
            _lengths=None,
        )

    def conformalize(self, method: Method) -> "Backtest":
        """The intervals that `method` would have issued, each from the scores known by then.

        Parameters
        ----------
        method : conformal method
            Such as ``pf.conformal.ACI(alpha=0.1)``. Each horizon gets a state of its own.

        Returns
        -------
        Backtest
            Of intervals. Nothing is refitted. The first origins only calibrate, and are left out.

        Examples
        --------
        >>> import probfc as pf
        >>> run = Backtest([1, -2, 3, -1, 2], [0] * 5)
        >>> run.conformalize(pf.conformal.Rolling(alpha=0.25, window=3)).threshold.ravel()
        array([3., 3.])
        """
        require_method(method)
        score = method.score or usual_score(self.forecasts[0])
        band = Band.of(self.forecasts, method.alpha, score, method.side)
        scores = band.scores(self.y)
        if self._lengths is not None:  # a day's 25th hour is rare, so it learns from each last hour
            column = np.minimum(np.arange(self.y.shape[1]), self._lengths - 1)
            scores = np.take_along_axis(scores, column, axis=1)
        threshold, alpha_t = replay_horizons(method, scores, self._delays)
        # Bounds keep to the support until an outcome outside it becomes known.
        origin, column = np.nonzero(band.support.excludes(self.y))
        refuted = np.min(origin + np.take(self._delays, column), initial=len(self))
        band = band.unclipped(np.arange(len(self))[:, None] >= refuted)
        kept = slice(-len(threshold), None)
        intervals = band[kept].interval(threshold)
        return self[kept]._with(forecasts=intervals, threshold=threshold, alpha_t=alpha_t)

    def to_frame(self, alpha: float | None = None, taus: ArrayLike | None = None) -> "pd.DataFrame":
        """The cases as a pandas frame.

        Parameters
        ----------
        alpha : float, optional
            The intervals' level. Left out, it is `self.alpha`.
        taus : array, optional
            Levels that each add a column of quantiles.

        Returns
        -------
        pandas.DataFrame
            The columns of `to_dict`, indexed by time.

        Examples
        --------
        >>> Backtest([1, 2, 3], [1, 1, 1]).to_frame().shape
        (3, 5)
        """
        return to_frame(self.to_dict(alpha, taus), "time")

    def to_dict(
        self, alpha: float | None = None, taus: ArrayLike | None = None
    ) -> dict[str, Array]:
        """The cases as plain columns.

        Parameters
        ----------
        alpha : float, optional
            The intervals' level. Left out, it is `self.alpha`.
        taus : array, optional
            Levels that each add a column of quantiles.

        Returns
        -------
        dict of arrays
            The time, horizon, outcome, interval and median of each observed case.

        Examples
        --------
        >>> list(Backtest([1, 2, 3], [1, 1, 1]).to_dict())
        ['time', 'horizon', 'y', 'lower', 'upper', 'median']
        """
        columns = {
            "time": self.time,
            "horizon": np.tile(self.horizons, (len(self), 1)),
            "y": self.y,
        }
        interval = interval_of(self.forecasts, self._level(alpha))
        columns["lower"], columns["upper"] = interval.interval()
        if has_median(self.forecasts):
            columns["median"] = self.forecasts.median
        for tau in () if taus is None else as_levels(taus, "taus").flat:
            columns[f"q{tau:g}"] = self.forecasts.quantile(tau)
        seen = ~np.isnan(self.y)
        return {name: column[seen] for name, column in columns.items()}

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, origins: slice) -> Self:
        if not isinstance(origins, slice) or (origins.step or 1) < 1 or not len(self.y[origins]):
            raise IndexError(f"choose among the {len(self)} origins with a slice, got {origins}")
        rows = {n: getattr(self, n)[origins] for n in BY_ORIGIN if getattr(self, n) is not None}
        return self._with(step=self.step * (origins.step or 1), **rows)

    def __repr__(self) -> str:
        first, last = map(self.clock.label, self.ticks[[0, -1], [0, -1]])
        return (
            f"Backtest({len(self):,} origins, horizon {self.horizons[-1]}, step {self.step}, "
            f"{type(self.forecasts).__name__} forecasts of {first} to {last})"
        )

    @property
    def _delays(self) -> list[int]:
        return feedback_delays(self.horizons.tolist(), self.step)

    def _runs(self) -> list["Backtest"]:
        return [self]

    def _groups(self, by: Grouping) -> Groups:
        if by is None:
            return Groups()
        if isinstance(by, str):
            if by != "horizon":
                raise ValueError(f"by must be 'horizon', a function or labels, got {by!r}")
            return Groups(by, self.horizons, np.tile(np.arange(self.y.shape[1]), len(self)))
        if callable(by):
            ticks, which = np.unique(self.ticks.ravel(), return_inverse=True)
            labels, row = encode(map(by, self.clock.show(ticks).tolist()))
            return Groups("group", labels, row[which])
        given = _per_case(np.asarray(by), self.y.shape, "by")
        return Groups("group", *np.unique(given.ravel(), return_inverse=True))

    def _with(self, **changes: object) -> Self:
        run = copy.copy(self)
        vars(run).update(changes)
        return run


def _can_be_matched(forecasts: Any, y: SeriesLike) -> TypeGuard[Sequence[Forecast]]:
    """Whether `y` is one series with times, and `forecasts` a list that knows its own."""
    listed = isinstance(forecasts, list | tuple) and {*map(type, forecasts)} == {Forecast}
    if not (listed and carries_times(y) and all(each._future.has_times for each in forecasts)):
        return False
    return isinstance(y, Series) or len(column_names(split_time(y, "y")[0]) or ()) <= 1


def _read_forecasts(forecasts: Any) -> Distribution:
    if isinstance(forecasts, Forecast):  # one origin
        return stack([forecasts.distribution])
    if isinstance(forecasts, Distribution):
        return forecasts.marginals()
    if isinstance(forecasts, list | tuple) and any(hasattr(f, "crps") for f in forecasts[:1]):
        parts = [as_distribution(each) for each in forecasts]
        if len(shapes := {part.shape for part in parts}) > 1:
            raise ValueError(f"forecasts have the shapes {sorted(shapes)}; they must share one")
        return stack_forecasts(parts, len(parts)) if parts[0].shape else stack(parts)
    return Point(as_array(forecasts, "forecasts"))


def _per_case(values: Array, shape: tuple[int, ...], name: str) -> Array:
    if values.shape not in (shape, shape[:1], (shape[0], 1)):
        raise ValueError(
            f"{name} has shape {values.shape}; give one entry for each origin {shape[:1]} or for "
            f"each case {shape}"
        )
    return np.broadcast_to(values.reshape(shape[0], -1), shape)
