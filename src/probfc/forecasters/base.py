"""What every forecaster shares: how `fit`, `update` and `forecast` read their input.

A forecaster is a frozen description with a `_fit`. That returns a `Fitted`, which has a `_predict`
and an `_update`. All three are handed a clean `Series` and an `Exog` or None.

That is enough for a panel too, which goes through three stages:

    _learn           once, across the series. It gives the forecaster that this one has become
    _fit_many        a chunk of series at a time, here or on an executor
    _predict_many    the same

By default nothing is learned, and the last two loop.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Generic, Self, TypeAlias, TypeVar, overload

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution
from probfc.forecasters.batches import forecast_many
from probfc.forecasters.hindsight import refit_at
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.fits import FittedPanel, fit_each, forecast_each
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.series import Exog, Series, as_exog, as_series, merge
from probfc.series.exog import as_new_exog
from probfc.series.kinds import Horizon, Key, PanelLike, Season, SeriesLike, TableLike
from probfc.series.result_table import Table
from probfc.series.tables import is_panel

# What a forecaster has become, and any fits by that one which were made on the way.
Learned: TypeAlias = "tuple[Forecaster, dict[Key, Fitted]]"


Fit = TypeVar("Fit", bound="Fitted", covariant=True)  # the class of a fit to one series


class PanelForecaster(Generic[Fit]):
    """A description of how to forecast a panel. Fitting leaves it unchanged."""

    @property
    def learns_across(self) -> bool:
        """Whether a series' forecast depends on the others in its panel."""
        return False

    @overload
    def fit(
        self,
        series: PanelLike,
        exog: TableLike | None = ...,
        *,
        season: Season = ...,
        executor: Executor | None = ...,
        errors: str = ...,
        progress: bool = ...,
    ) -> FittedPanel: ...
    @overload
    def fit(
        self,
        series: SeriesLike,
        exog: TableLike | None = ...,
        *,
        season: Season = ...,
        progress: bool = ...,
    ) -> Fit: ...
    def fit(
        self,
        series: SeriesLike | PanelLike,
        exog: TableLike | None = None,
        *,
        season: Season = None,
        executor: Executor | None = None,
        errors: str = "raise",
        progress: bool = True,
    ) -> Fitted | FittedPanel:
        """Learn from a series, or from each series of a panel.

        Parameters
        ----------
        series : series, or dict of series
            A `Series`, list, array, or pandas or polars series. `panel` makes a dict from a table.
        exog : table, optional
            Regressors for the history, and for the future as far as they are known. For a dict:
            one table for all, a dict of tables, or a long frame.
        season : number or tuple of numbers, optional
            Periods in steps, in place of those read from the dates.
        executor : Executor or Dask client, optional
            Shares out the series of a dict.
        errors : "raise" or "collect"
            With "collect", the error of a bad series goes to `.failures`, and the rest go on.
        progress : bool
            Whether long work on a dict shows a progress bar.

        Returns
        -------
        Fitted or FittedPanel
            The fit, with `forecast` and `update`. The forecaster itself is unchanged.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Naive().fit([3, 5, 4]).forecast(2).median
        array([4., 4.])
        """
        if is_panel(series):
            data = PanelData.read(series, exog, errors, season)
            return self._fit_panel(data, Runner(executor, errors, progress))
        return for_one_series(self)._fit_each([as_series(series, season)], [exog])[0]

    def _fit_panel(self, data: PanelData, runner: Runner) -> FittedPanel:
        raise NotImplementedError

    def _forecast_panel(self, data: PanelData, horizon: Horizon, runner: Runner) -> Forecasts:
        """`_fit_panel(...).forecast(horizon)`, but no fit is kept, or sent back from a worker."""
        raise NotImplementedError

    def _with_totals(self, data: PanelData) -> PanelData:
        """All the series that will be forecast: those given, and any that are made of them."""
        return data


class Forecaster(PanelForecaster[Fit]):
    """A description of how to forecast a series, and so each series of a panel."""

    @property
    def needs_grid(self) -> bool:
        """Whether the times must be evenly spaced."""
        return True

    @property
    def takes_exog(self) -> bool:
        """Whether it has a use for regressors."""
        return False

    @property
    def takes_many(self) -> bool:
        """Whether it gains by many series at once. If not, only one fit is in memory at a time."""
        return False

    # What a forecaster supplies. Only `_fit` is required.

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        raise NotImplementedError

    def _fit_many(self, histories: Sequence[Series], exogs: Sequence[Exog | None]) -> list[Fitted]:
        """`_fit` of each. If it raises, it is called on fewer, until the bad series is found."""
        return list(map(self._fit, histories, exogs))

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        """Learn across the series. What it becomes fits each apart, and any that come later."""
        return self, {}

    # What they share.

    def _read(self, series: Series) -> Series:
        history = series[:] if series._window else series  # a slice is no window
        return history.on_grid(type(self).__name__) if self.needs_grid else history

    def _read_exog(self, exog: TableLike | None, history: Series) -> Exog | None:
        if exog is not None and not self.takes_exog:
            raise ValueError(f"{self!r} has no use for exog; leave it out, or use pf.StructuralGP")
        return None if exog is None else as_exog(exog, history)

    def _fit_each(
        self, series: Sequence[Series], exogs: Sequence[TableLike | None]
    ) -> list[Fitted]:
        """`_fit_many` of series and tables that are still to be read."""
        histories = list(map(self._read, series))
        return self._fit_many(histories, list(map(self._read_exog, exogs, histories)))

    def _fit_as_panel(self, history: Series, exog: Exog | None) -> Fitted:
        """The `_fit` of a forecaster that has yet to learn: one series is a panel of one."""
        learned, fits = self._learn(PanelData({0: history}, {0: exog}), Runner(progress=False))
        return fits[0] if fits else learned._fit(history, exog)

    def _fit_panel(self, data: PanelData, runner: Runner) -> FittedPanel:
        return fit_each(*self._learn(data, runner), data, runner)

    def _forecast_panel(self, data: PanelData, horizon: Horizon, runner: Runner) -> Forecasts:
        return forecast_each(*self._learn(data, runner), data, horizon, runner)


Model = TypeVar("Model", bound=Forecaster)


@dataclass(frozen=True, eq=False)
class Fitted(Generic[Model]):
    """A forecaster that has seen a history. A forecaster's `fit` makes one.

    Parameters
    ----------
    model : Forecaster
        The description that was fitted.
    history : Series
        All that it has seen.
    exog : Exog or None
        The regressors that it was given.
    """

    model: Model
    history: Series
    exog: Exog | None = field(repr=False)

    def forecast(self, horizon: Horizon, exog: TableLike | None = None) -> Forecast:
        """Forecast the next steps, or at given times.

        Parameters
        ----------
        horizon : int, times, or "next day"
            How many steps to forecast, or at which times; or all of tomorrow by the local clock.
        exog : table, optional
            The future's regressors. Needed only if the table given to `fit` stops short of them.

        Returns
        -------
        Forecast
            A distribution for each time.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Drift().fit(pf.Series([3, 6, 7], [2021, 2022, 2023])).forecast([2025]).median
        array([11.])
        """
        return forecast_many([self], [horizon], [exog])[0]

    def update(self, series: SeriesLike, exog: TableLike | None = None) -> Fitted:
        """See new values, and keep what was learned.

        Parameters
        ----------
        series : Series, list, array, or pandas or polars series
            The new rows, or the whole series so far. Rows with times merge into the history, and
            the newer value wins. Values without times replace it, and must be at least as many.
        exog : table, optional
            Regressors for those rows, and for the future as far as they are known.

        Returns
        -------
        Fitted
            A new object. If the rows change the calendar, as by opening on a Sunday for the first
            time, the model is fitted afresh.

        Examples
        --------
        >>> import probfc as pf
        >>> fitted = pf.Naive().fit(pf.Series([3, 5], [2021, 2022]))
        >>> fitted.update(pf.Series([4], [2023])).history.values
        array([3., 5., 4.])
        """
        new = as_series(series)
        history = self.model._read(merge(self.history, new))
        if exog is None or self.exog is None or isinstance(exog, Exog):
            table = self._read_exog(exog, history)
        else:
            table = as_new_exog(exog, self.exog, history, new)
        if _steps_differ(history, self.history):
            return self.model._fit(history, table)
        return self._update(history, table)

    def components(
        self, horizon: Horizon | None = None, exog: TableLike | None = None
    ) -> dict[str, Forecast]:
        """The parts that the series is a sum of, if the forecaster or one inside it has any.

        Parameters
        ----------
        horizon : int or times, optional
            As in `forecast`. Left out, the components cover the history.
        exog : table, optional
            Regressors for those times, if the table given to `fit` stops short of them.

        Returns
        -------
        dict of Forecast
            In the data's units. Over a horizon they add up to the forecast's median, before that
            is rounded or held within bounds.
        """
        raise NoExplanation(f"{self.model!r} has no components; use pf.StructuralGP")

    def effects(self, alpha: float = 0.1) -> Table:
        """What each regressor, holiday and recurring event adds, if the forecaster can say.

        Parameters
        ----------
        alpha : float
            Each interval holds the effect with probability 1 − alpha.

        Returns
        -------
        Table
            The columns `name`, `kind`, `size`, `lower` and `upper`, in the data's units.
        """
        raise NoExplanation(f"{self.model!r} has no effects; use pf.StructuralGP")

    def _read_exog(
        self, exog: TableLike | None, history: Series, future: Series | None = None
    ) -> Exog | None:
        if exog is None or exog is self.exog:
            return self.exog and self.exog.through(history)
        if self.exog is None:
            raise ValueError("exog was given, but the model was fitted without it; pass it to fit")
        return as_exog(exog, history, future).over(self.exog)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        raise NotImplementedError

    @classmethod
    def _predict_many(
        cls, fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
    ) -> list[Distribution]:
        """`_predict` of each fit of this class. Their models and horizons may differ."""
        return [fit._predict(future, exog) for fit, future, exog in zip(fits, futures, exogs)]

    def _update(self, history: Series, exog: Exog | None) -> Fitted:
        raise NotImplementedError

    def _backtest(self, ends: Array, horizon: int) -> Distribution:
        """The forecasts (origins, horizon) from each `history[:end]`, for learning from errors."""
        return refit_at(self.model, self.history, self.exog, ends, horizon)

    def _one_step_errors(self) -> Array | None:
        """The errors on the history, in any unit, if they are at hand. Joint paths use them."""
        return None

    def _on_grid(self, future: Series | None) -> bool:
        """Whether the history is on a grid and the future goes on along it, as a network needs."""
        if not self.history.regular or future is None or future.regular:
            return self.history.regular
        steps = future.elapsed("step", since=self.history[-1:])
        return bool(((steps >= 1) & (steps % 1 == 0)).all())

    def _steps_to(self, future: Series) -> Array:
        """How many whole steps after the history each future time comes, and at least 1."""
        if future.regular or not self.history.regular:
            return np.arange(1, len(future) + 1)
        return np.rint(future.elapsed("step", since=self.history[-1:])).clip(1).astype(int)


def _steps_differ(new: Series, old: Series) -> bool:
    """Whether periods and lags that were counted in the old steps would now be wrong."""
    if new.calendar is old.calendar or not (new.regular and old.regular):
        return False
    return (new.step, new.calendar.seasons) != (old.step, old.calendar.seasons)


class NoExplanation(TypeError):
    """A forecaster was asked for components or effects, and has none."""


def for_one_series(model: PanelForecaster) -> Forecaster:
    """Refuse a forecaster that makes sense only for a whole panel."""
    if not isinstance(model, Forecaster):
        name = type(model).__name__
        raise TypeError(
            f"{name} needs a dict of series, and cannot stand inside another forecaster; "
            f"write {name}(Pooled(...), ...), with it outermost"
        )
    return model


def require_observed(history: Series, minimum: int, model: object) -> None:
    """Refuse a history with fewer than `minimum` observed values."""
    if (count := np.count_nonzero(~np.isnan(history.values))) < minimum:
        raise ValueError(f"series has {count} observed value(s); {model} needs at least {minimum}")
