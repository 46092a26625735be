"""Any regressor as a forecaster: y = f(elapsed time, exog).

A forecast is then a prediction at later times. No grid is needed, so the times may be irregular.
Time is read from the local clock, so a daily period keeps its phase when the clocks change.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.regression import fit_regressor
from probfc.series import Exog, Series
from probfc.series.kinds import Horizon


@dataclass(frozen=True)
class OnTime(Forecaster["FittedOnTime"]):
    """Regress on the time since the first row, followed by the columns of `exog`.

    Parameters
    ----------
    regressor : one of probfc's, or a scikit-learn estimator
        What learns the value from the time. It may predict any form of distribution.
    unit : str, optional
        What the regressor sees as 1, and so what a kernel's period and lengthscale mean: "year",
        "day", "step" and so on. Dates need it. Times that are numbers keep their own unit.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> OnTime(LinearRegression()).fit([1, 3, 5]).forecast(2).mean.round(6)
    array([7., 9.])
    """

    regressor: Any
    unit: str | None = None

    needs_grid = False
    takes_exog = True

    def _fit(self, history: Series, exog: Exog | None) -> "FittedOnTime":
        require_observed(history, 2, "OnTime")
        if history.moved and np.size(getattr(self.regressor, "noise_std", 0)) > 1:
            raise ValueError(
                "noise_std has one value for each row, but the series was sorted or had absent "
                "rows filled in; fit the GP itself, on elapsed times in the order of noise_std"
            )
        x = _features(history, exog, self.unit, history)
        regressor = fit_regressor(self.regressor, x, history.values)
        return FittedOnTime(self, history, exog, regressor, history)


@dataclass(frozen=True, eq=False)
class FittedOnTime(Fitted[OnTime]):
    """A fitted `OnTime`.

    Parameters
    ----------
    model, history, exog : as in Fitted
        What was fitted, and to what.
    regressor : fitted regressor
        Such as a GP's posterior.
    since : Series
        Time zero stays at this series' first row.
    """

    regressor: Any
    since: Series = field(repr=False)

    def features(self, horizon: Horizon | None = None) -> Array:
        """The regressor's inputs.

        Parameters
        ----------
        horizon : int, or times, optional
            For which steps or times. Left out, for the history.

        Returns
        -------
        array of shape (n, columns)
            The elapsed time, then the columns of `exog`.

        Examples
        --------
        >>> from sklearn.linear_model import LinearRegression
        >>> OnTime(LinearRegression()).fit([1, 3, 5]).features(1)
        array([[3.]])
        """
        series = self.history if horizon is None else self.history.ahead(horizon)
        return _features(series, self.exog, self.model.unit, self.since)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        return self.regressor.predict(_features(future, exog, self.model.unit, self.since))

    def _update(self, history: Series, exog: Exog | None) -> Self:
        moved = replace(self, history=history, exog=exog)
        if not hasattr(self.regressor, "condition"):
            return moved
        return replace(moved, regressor=self.regressor.condition(moved.features(), history.values))


def _features(series: Series, exog: Exog | None, unit: str | None, since: Series) -> Array:
    time = series.elapsed(unit and f"local {unit}", since)[:, None]
    return time if exog is None else np.hstack([time, exog.at(series)])
