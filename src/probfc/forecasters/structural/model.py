"""A series as a Gaussian process plus a regression, with nothing for the user to choose.

    g(y) = trend + swings + seasons + noise + regressors + holidays + events

Fitting learns the scale g, how large each part is, and which events there were. Forecasting is
ordinary GP prediction, averaged over what the data leaves uncertain.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from probfc.distributions import Distribution
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.forecasters.structural.fitted import FittedStructuralGP
from probfc.forecasters.structural.gp import ConditionedGP
from probfc.forecasters.structural.holidays import HolidayMap, read_holidays
from probfc.forecasters.structural.intermittent import Demand
from probfc.forecasters.structural.learned import Prior
from probfc.forecasters.support import SupportLike, read_support, stated_support
from probfc.series import Exog, Series

FEWEST = 3  # values that the GP needs: a level, a slope and an error


@dataclass(frozen=True)
class StructuralGP(Forecaster[FittedStructuralGP]):
    """The automatic forecaster behind `pf.forecast`. It needs three values, or one count.

    Parameters
    ----------
    support : "real", "positive", "counts", (low, high) or Support, optional
        The values that the series can take. "positive" includes zero, and either bound may be None.
        Left out, whole numbers are taken for counts and repeated zeros for a floor.
    holidays : mapping from date to name, optional
        Such as `holidays.US()` from the holidays package, or a dict that covers the past and the
        future. Each name gets an effect of its own, on the day and on the three days either side.
        A date may have a list of names.
    network : bool, default True
        Whether to average the GP with `Pretrained`, by their recent errors on the series. At
        irregular times the GP stands alone.

    References
    ----------
    Harvey (1989), Forecasting, Structural Time Series Models and the Kalman Filter.

    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, sections 2.7 and 5.4.

    Examples
    --------
    >>> falling = np.arange(10, 0, -1) * 10 + 0.5
    >>> StructuralGP().fit(falling).forecast(3).median.round(1)
    array([  0.5,  -9.5, -19.5])
    >>> StructuralGP(support=(0, 200)).fit(falling).forecast(3).median.round(1)
    array([0.5, 0. , 0. ])
    """

    support: SupportLike = None
    holidays: HolidayMap | None = field(default=None, repr=False, hash=False)
    network: bool = True

    needs_grid = False
    takes_exog = True
    takes_many = True

    def __post_init__(self) -> None:
        stated_support(self.support)
        if self.holidays is not None:
            read_holidays(self.holidays)
        if not isinstance(self.network, bool | np.bool_):
            raise TypeError(f"network must be True or False, got {self.network!r}")

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        return self._fit_under({}, history, exog)

    def _fit_under(self, prior: Prior, history: Series, exog: Exog | None) -> Fitted:
        if self.holidays is not None and not history.dated:
            raise ValueError(f"holidays need a series with dates, got {history}")
        few = 0 < np.sum(~np.isnan(history.values)) < FEWEST
        if few and read_support(history.values, self.support).counts:
            return FittedFewCounts(self, history, exog, prior)
        require_observed(history, FEWEST, self)
        gp = ConditionedGP.of(history, exog, self.support, self.holidays, prior)
        return FittedStructuralGP(self, history, exog, gp, prior)


@dataclass(frozen=True, eq=False)
class FittedFewCounts(Fitted[StructuralGP]):
    """One or two counts: too few for a GP, but enough to be read as intermittent demand."""

    _prior: Prior = field(repr=False)

    def _given(self, prior: Prior) -> Fitted:
        return replace(self, _prior=prior)

    def _update(self, history: Series, exog: Exog | None) -> Fitted:
        return self.model._fit_under(self._prior, history, exog)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        y = self.history.values[~np.isnan(self.history.values)]
        return Demand.of(y, np.ones(len(y))).forecast(np.ones(len(future)))
