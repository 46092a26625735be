"""What every forecaster shares: how `fit`, `update` and `forecast` read their input.

A forecaster is a frozen description with a `_fit`. That returns a `Fitted`, which has a `_predict`
and an `_update`. All three are handed a clean `Series` and an `Exog` or None.
"""

import inspect
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from probfc.distributions import Distribution
from probfc.forecasters.result import Forecast
from probfc.series import Exog, Series, as_exog, as_series


class Forecaster:
    """A description of how to forecast a series. Fitting leaves it unchanged."""

    needs_grid: ClassVar[bool] = True
    takes_exog: ClassVar[bool] = False

    def fit(self, series: Any, exog: Any = None) -> Any:
        """Learn from `series`, and from the rows of `exog` that go with it."""
        history = self._read(series)
        if exog is not None and not self.takes_exog:
            raise ValueError(f"{self!r} has no use for exog; leave it out, or use pf.OnLags")
        return self._fit(history, None if exog is None else as_exog(exog, history))

    def _read(self, series: Any) -> Series:
        history = as_series(series)
        return history.on_grid(type(self).__name__) if self.needs_grid else history

    def _fit(self, history: Series, exog: Exog | None) -> "Fitted":
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Fitted:
    """A forecaster that has seen `history`."""

    model: Any
    history: Series
    exog: Exog | None = field(repr=False)

    def forecast(self, horizon: Any, exog: Any = None) -> Forecast:
        """Forecast the next `horizon` steps, or at the times in `horizon`.

        `exog` is needed only if the table given to `fit` stops short of those times.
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
        """See a longer or later `series` in place of the history, and keep what was learned."""
        history = self.model._read(series)
        if history.calendar is not self.history.calendar:
            _require_same_step(history, self.history)
        return self._update(history, self._read_exog(exog, history))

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


def _require_same_step(new: Series, old: Series) -> None:
    if new.dated != old.dated or (new.regular and old.regular and new.step != old.step):
        raise ValueError(f"the model was fitted on {old}, so it cannot go on with {new}; fit anew")


def require_forecaster(model: Any, name: str) -> None:
    """Refuse a class in place of an instance, and a regressor in place of a forecaster."""
    if isinstance(model, type):
        raise TypeError(f"{name} must be an instance: write {model.__name__}()")
    if not hasattr(model, "fit") or "y" in list(inspect.signature(model.fit).parameters)[1:2]:
        raise TypeError(
            f"{name} must be a forecaster, got {type(model).__name__}; wrap a regressor in "
            "pf.OnTime or pf.OnLags"
        )


def require_observed(history: Series, minimum: int, model: object) -> None:
    """Refuse a history with fewer than `minimum` observed values."""
    if (count := np.count_nonzero(~np.isnan(history.values))) < minimum:
        raise ValueError(f"series has {count} observed value(s); {model} needs at least {minimum}")
