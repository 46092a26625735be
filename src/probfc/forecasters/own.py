"""The door for a user's own forecaster: any object with `fit(series, exog=None)`.

It is adapted here, once, so that all other code can count on the methods of `base.py`.
"""

import inspect
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from probfc.distributions import Distribution
from probfc.forecasters.base import Fitted, Forecaster, PanelForecaster, for_one_series
from probfc.series import Exog, Series


class ForecasterLike(Protocol):
    """Its fit has `forecast(horizon)`, and `update(series, exog)` if it is to be updated."""

    def fit(self, series: Any, exog: Any = None) -> Any: ...


def as_panel_forecaster(model: ForecasterLike, name: str = "forecaster") -> PanelForecaster:
    """Refuse a class in place of an instance, and a regressor in place of a forecaster."""
    if isinstance(model, PanelForecaster) and type(model).fit is PanelForecaster.fit:
        return model
    if isinstance(model, type):
        raise TypeError(f"{name} must be an instance: write {model.__name__}()")
    try:  # a forecaster learns from a series alone, where a regressor needs both x and y
        inspect.signature(model.fit).bind("series")
    except (AttributeError, TypeError):
        raise TypeError(
            f"{name} must be a forecaster, with fit(series, exog=None), got "
            f"{type(model).__name__}; wrap a regressor in pf.OnTime or pf.OnLags"
        ) from None
    return Own(model)


def as_forecaster(model: ForecasterLike, name: str = "forecaster") -> Forecaster:
    """The same, where single series are to be forecast."""
    return for_one_series(as_panel_forecaster(model, name))


@dataclass(frozen=True, repr=False)
class Own(Forecaster):
    """A user's forecaster. Regressors reach it as they were given."""

    model: ForecasterLike

    needs_grid = False

    @property
    def takes_exog(self) -> bool:
        return getattr(self.model, "takes_exog", True)

    def _read_exog(self, exog: Any, history: Series) -> Any:
        return exog

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        read = exog if isinstance(exog, Exog) else None
        return FittedOwn(self, history, read, self.model.fit(history, exog))

    def __repr__(self) -> str:
        return repr(self.model)


@dataclass(frozen=True, eq=False)
class FittedOwn(Fitted[Own]):
    """`fit` is what the user's forecaster returned."""

    fit: Any

    def _read_exog(self, exog: Any, history: Series, future: Series | None = None) -> Any:
        return exog

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        horizon = len(future) if future.regular else future.time
        tables = () if exog is None or exog is self.exog else (exog,)
        return self.fit.forecast(horizon, *tables).distribution

    def _update(self, history: Series, exog: Exog | None) -> Self:
        read = exog if isinstance(exog, Exog) else self.exog
        fit = self.fit.update(history.as_window(), exog)
        return replace(self, history=history, exog=read, fit=fit)
