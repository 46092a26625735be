"""Any other library's model as a forecaster, through one function that returns its quantiles."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import as_array, as_flag, as_levels, check_fields
from probfc._run import require_memory
from probfc.distributions import Quantiles
from probfc.distributions.quantile_function import LEVELS, QuantileFunction
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.series import Exog, Series

if TYPE_CHECKING:
    import pandas as pd

PERCENTILES = tuple(LEVELS[(LEVELS >= 0.01) & (LEVELS <= 0.99)].tolist())


@dataclass(frozen=True)
class External(Forecaster[Fitted]):
    """A model from another library, to backtest, combine, pool or reconcile as any forecaster.

    Its quantiles become a whole distribution with normal tails. In its paths a shock lasts as long
    as the growth of the spread says, which is exact for exponential smoothing with additive errors.

    Parameters
    ----------
    function : callable
        `function(values, horizon, taus)` returns quantiles of shape `(horizon, len(taus))`.
        `values` is the history as a float array, in which gaps are bridged by straight lines.
    taus : list of float, optional
        The levels to ask for: 23 from 0.01 to 0.99, unless the model knows only others.
    frames : bool
        Call `function(past, future, taus)` instead, on pandas frames indexed by time. `past` has
        the column `value`, with NaN where unobserved, and both have the columns of `exog`.

    Examples
    --------
    >>> def last_year(values, horizon, taus):
    ...     return np.tile(np.quantile(values[-12:], taus), (horizon, 1))
    >>> External(last_year).fit(range(24)).forecast(2).median
    array([17.5, 17.5])
    """

    function: Callable[..., ArrayLike]
    taus: ArrayLike = field(default=PERCENTILES, kw_only=True, repr=False)
    frames: bool = field(default=False, kw_only=True)

    @property
    def takes_exog(self) -> bool:
        """Whether it has a use for regressors, as it has with `frames`."""
        return self.frames

    def __post_init__(self) -> None:
        if not callable(self.function) or isinstance(self.function, type):
            raise TypeError(
                f"function must be a function(values, horizon, taus), got {self.function!r}"
            )
        check_fields(self, frames=as_flag)
        taus = np.unique(as_levels(self.taus, "taus"))
        if len(taus) < 2:
            raise ValueError(f"taus is {self.taus}; a spread needs at least two levels")
        vars(self).update(taus=tuple(taus.tolist()))

    def _fit(self, history: Series, exog: Exog | None) -> "FittedExternal":
        require_observed(history, 1, "External")
        if exog and "value" in (exog.columns or ()):
            raise ValueError("exog has a column 'value', which names the series in past; rename it")
        return FittedExternal(self, history, exog)


@dataclass(frozen=True, eq=False)
class FittedExternal(Fitted[External]):
    """An `External` with its history. The function is called for each forecast."""

    def _update(self, history: Series, exog: Exog | None) -> Self:
        require_observed(history, 1, "External")
        return replace(self, history=history, exog=exog)

    def _predict(self, future: Series, exog: Exog | None) -> QuantileFunction:
        taus, seen = np.array(self.model.taus), np.flatnonzero(~np.isnan(self.history.values))
        # On plain values the function starts from the last observation, not from the last row.
        steps = len(future) + (0 if self.model.frames else len(self.history) - 1 - int(seen[-1]))
        require_memory(6 * len(LEVELS) * steps, f"a horizon of {steps:,}", "ask for fewer steps")
        if self.model.frames:
            past, ahead = _frame(self.history, exog), _frame(future, exog).drop(columns="value")
            result = self.model.function(past, ahead, taus.copy())
        else:
            values = np.interp(np.arange(seen[0], seen[-1] + 1), seen, self.history.values[seen])
            result = self.model.function(values, steps, taus.copy())
        quantiles = as_array(result, "function's result")
        if quantiles.shape != (steps, len(taus)):
            raise ValueError(
                f"function returned shape {quantiles.shape}; it must be (horizon, len(taus)), "
                f"which is {(steps, len(taus))}"
            )
        given = Quantiles(quantiles, taus)
        return QuantileFunction.of(given).following(given)[-len(future) :]


def _frame(series: Series, exog: Exog | None) -> "pd.DataFrame":
    """The series beside its regressors. Text is categorical, in the same categories throughout."""
    import pandas as pd

    frame = series.to_frame()
    for (name, column), levels in zip(exog._as_given(series).items(), exog.levels) if exog else ():
        labels = [label for label in levels if label is not None]
        frame[name] = pd.Categorical(column, labels) if levels else column
    return frame
