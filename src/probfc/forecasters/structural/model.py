"""A series as a Gaussian process plus a regression, with nothing for the user to choose.

    g(y) = trend + swings + seasons + noise + regressors + holidays + events

Fitting learns the scale g, how large each part is, and which events there were. Forecasting is
ordinary GP prediction, averaged over what the data leaves uncertain.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probfc._run import one_blas_thread
from probfc.distributions import Distribution
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.forecasters.structural.demand import with_demand
from probfc.forecasters.structural.design import Design
from probfc.forecasters.structural.fitted import FittedStructuralGP
from probfc.forecasters.structural.holidays import read_holidays
from probfc.forecasters.structural.learning import learn
from probfc.forecasters.support import read_support, stated_support
from probfc.series import Exog, Series

FEWEST = 3  # values that the GP needs: a level, a slope and an error


@dataclass(frozen=True)
class StructuralGP(Forecaster):
    """The automatic forecaster behind `pf.forecast`. It needs three values, or one count.

    Parameters
    ----------
    support : "real", "positive", "counts" or (low, high), optional
        The values that the series can take. "positive" includes zero, and either bound may be None.
        Left out, whole numbers are taken for counts and repeated zeros for a floor.
    holidays : mapping from date to name, optional
        Such as `holidays.US()` from the holidays package, or a dict that covers the past and the
        future. Each name gets an effect of its own, on the day and on the three days either side.

    References
    ----------
    Harvey (1989), Forecasting, Structural Time Series Models and the Kalman Filter.

    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, sections 2.7 and 5.4.

    Examples
    --------
    >>> falling = [50.5, 40.5, 30.5, 20.5, 10.5]
    >>> StructuralGP().fit(falling).forecast(3).median.round(1)
    array([  0.5,  -9.5, -19.5])
    >>> StructuralGP(support=(0, 100)).fit(falling).forecast(3).median.round(1)
    array([0.5, 0. , 0. ])
    """

    support: str | tuple[float | None, float | None] | None = None
    holidays: Mapping[Any, Any] | None = field(default=None, repr=False, hash=False)

    needs_grid = False
    takes_exog = True

    def __post_init__(self) -> None:
        stated_support(self.support)
        if self.holidays is not None:
            read_holidays(self.holidays)

    @one_blas_thread()  # the matrices are small, so threads would only wait for each other
    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        if self.holidays is not None and not history.dated:
            raise ValueError(f"holidays need a series with dates, got {history}")
        support = read_support(history.values, self.support)
        y = history.values[~np.isnan(history.values)]
        if 0 < len(y) < FEWEST and support.counts and history.regular:
            return FittedFewCounts(self, history, exog)
        require_observed(history, FEWEST, self)
        design, rows = Design.of(history, exog, self.holidays)
        learned = learn(design, rows, y, support, curved=self.support != "real")
        return FittedStructuralGP.conditioned(self, history, exog, learned, rows)


@dataclass(frozen=True, eq=False)
class FittedFewCounts(Fitted):
    """One or two counts: too few for a GP, but enough to be read as demand."""

    def _update(self, history: Series, exog: Exog | None) -> Any:
        return self.model._fit(history, exog)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        seen = np.flatnonzero(~np.isnan(self.history.values))
        ahead = future.elapsed("step", since=self.history[seen[-1] : seen[-1] + 1])
        return with_demand(self.history.values[seen], ahead, None, None)  # type: ignore[arg-type]
