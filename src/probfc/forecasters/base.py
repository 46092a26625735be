"""What every forecaster shares: how `fit`, `update` and `forecast` read their input.

A forecaster is a frozen description with a `_fit`. That returns a `Fitted`, which has a `_predict`
and an `_update`. All three are handed a clean `Series` and an `Exog` or None.
"""

import inspect
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution
from probfc.forecasters.hindsight import refit_at
from probfc.forecasters.panel.fits import fit_panel, learns_across
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.series import Exog, Series, as_exog, as_series, merge
from probfc.series.exog import as_new_exog


class Forecaster:
    """A description of how to forecast a series. Fitting leaves it unchanged."""

    needs_grid: ClassVar[bool] = True
    takes_exog: ClassVar[bool] = False

    @property
    def learns_across(self) -> bool:
        """Whether a series' forecast depends on the others in its panel, as a wrapped one's may."""
        return learns_across(getattr(self, "forecaster", None))

    def fit(
        self,
        series: Any,
        exog: Any = None,
        *,
        executor: Executor | None = None,
        errors: str = "raise",
        progress: bool = True,
    ) -> Any:
        """Learn from a series, or from each series of a panel.

        Parameters
        ----------
        series : series, or dict of series
            A `Series`, list, array, or pandas or polars series. `panel` makes a dict from a table.
        exog : table, optional
            Regressors for the history, and for the future as far as they are known. For a dict:
            one table for all, a dict of tables, or a long frame.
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
        if isinstance(series, Mapping):
            return fit_panel(self, series, exog, Runner(executor, errors, progress))
        history = self._read(series)
        if exog is not None and not self.takes_exog:
            raise ValueError(f"{self!r} has no use for exog; leave it out, or use pf.OnLags")
        return self._fit(history, None if exog is None else as_exog(exog, history))

    def _read(self, series: Any) -> Series:
        history = as_series(series)
        return history.on_grid(type(self).__name__) if self.needs_grid else history

    def _fit(self, history: Series, exog: Exog | None) -> "Fitted":
        raise NotImplementedError

    def _learn(self, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner) -> Any:
        """The forecaster of single series that this one becomes by learning across a panel."""
        return self


@dataclass(frozen=True, eq=False)
class Fitted:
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

    model: Any
    history: Series
    exog: Exog | None = field(repr=False)

    def forecast(self, horizon: Any, exog: Any = None) -> Forecast:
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
        future = self.history.ahead(horizon)
        table = self._read_exog(exog, self.history, future)
        if future.regular or not self.model.needs_grid:
            return Forecast(self._predict(future, table), future)
        steps = future.elapsed("step", since=self.history[-1:])
        if (off := (steps < 1) | (steps % 1 != 0)).any():
            raise ValueError(
                f"{type(self.model).__name__} forecasts whole steps after the history, and "
                f"{future.time[off.argmax()]} is not one; pf.OnTime forecasts at any time"
            )
        every_step = self._predict(self.history.ahead(steps.max()), table)
        return Forecast(every_step[steps.astype(int) - 1], future)

    def update(self, series: Any, exog: Any = None) -> Self:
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
        # As a window, the history is not merged a second time by a forecaster inside this one.
        history = self.model._read(merge(self.history, new)).as_window()
        if exog is None or self.exog is None or isinstance(exog, Exog):
            table = self._read_exog(exog, history)
        else:
            table = as_new_exog(exog, self.exog, history, new)
        if _steps_differ(history, self.history):
            return self.model._fit(history, table)
        return self._update(history, table)

    def _read_exog(self, exog: Any, history: Series, future: Series | None = None) -> Exog | None:
        if exog is None or exog is self.exog:
            return self.exog and self.exog.through(history)
        if self.exog is None:
            raise ValueError("exog was given, but the model was fitted without it; pass it to fit")
        return as_exog(exog, history, future).over(self.exog)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        raise NotImplementedError

    def _update(self, history: Series, exog: Exog | None) -> Self:
        raise NotImplementedError

    def _backtest(self, ends: Array, horizon: int) -> Distribution:
        """The forecasts (origins, horizon) from each `history[:end]`, for learning from errors."""
        return refit_at(self.model, self.history, self.exog, ends, horizon)

    def _one_step_errors(self) -> Array | None:
        """The errors on the history, in any unit, if they are at hand. Joint paths use them."""
        return None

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


def require_forecaster(model: Any, name: str) -> None:
    """Refuse a class in place of an instance, and a regressor in place of a forecaster."""
    if isinstance(model, type):
        raise TypeError(f"{name} must be an instance: write {model.__name__}()")
    try:  # a forecaster learns from a series alone, where a regressor needs both x and y
        inspect.signature(model.fit).bind("series")
    except (AttributeError, TypeError):
        raise TypeError(
            f"{name} must be a forecaster, with fit(series, exog=None), got "
            f"{type(model).__name__}; wrap a regressor in pf.OnTime or pf.OnLags"
        ) from None


def require_observed(history: Series, minimum: int, model: object) -> None:
    """Refuse a history with fewer than `minimum` observed values."""
    if (count := np.count_nonzero(~np.isnan(history.values))) < minimum:
        raise ValueError(f"series has {count} observed value(s); {model} needs at least {minimum}")
