"""The network as a forecaster. It has nothing to learn from a series, and only reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution, Support
from probfc.distributions.quantile_function import QuantileFunction
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.forecasters.pretrained.network import PriorFittedNetwork, answers, load, shipped
from probfc.forecasters.pretrained.paths import OwnErrors
from probfc.forecasters.pretrained.questions import Question
from probfc.forecasters.running import Stoppages, find_stoppages, with_stoppages
from probfc.forecasters.seasons import periods_of
from probfc.forecasters.support import SupportLike, read_support, stated_support
from probfc.series import Exog, Series, as_series


@dataclass(frozen=True)
class Pretrained(Forecaster["FittedPretrained"]):
    """A small network that was trained on simulated series. It needs three values, or one count.

    Parameters
    ----------
    support : "real", "positive", "counts", (low, high) or Support, optional
        The values that the series can take. "positive" includes zero, and either bound may be None.
        Left out, whole numbers are taken for counts and repeated zeros for a floor.
    weights : path, optional
        A file from `python -m probfc.pretrain`, in place of the shipped weights. It belongs to the
        version of the library that made it.

    References
    ----------
    Müller, Hollmann, Pineda Arango, Grabocka and Hutter (2022), "Transformers can do Bayesian
    inference".

    Examples
    --------
    >>> import probfc as pf
    >>> Pretrained().fit(pf.datasets.el_nino()).forecast(12).quantile([0.1, 0.9]).shape
    (12, 2)
    """

    support: SupportLike = None
    weights: str | PathLike[str] | None = None
    _network: PriorFittedNetwork = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        stated_support(self.support)
        if not isinstance(self.weights, str | PathLike | None):
            raise TypeError(f"weights must be the path of a file, got {self.weights!r}")
        vars(self)["_network"] = shipped() if self.weights is None else load(Path(self.weights))

    @property
    def takes_many(self) -> bool:
        return True

    def _fit(self, history: Series, exog: Exog | None) -> "FittedPretrained":
        support = read_support(history.values, self.support)
        require_observed(history, 1 if support.counts else 3, self)
        periods = periods_of(history, search=not history.dated)  # dates say what to expect
        stoppages = find_stoppages(history.values, periods, _local_steps(history, history))
        values = np.where(stoppages.skipped, np.nan, history.values)
        running = as_series(history.with_values(values), periods or 1)
        return FittedPretrained(self, history, exog, support, stoppages, running)


@dataclass(frozen=True, eq=False)
class FittedPretrained(Fitted[Pretrained]):
    """A `Pretrained` that has read a history.

    Parameters
    ----------
    model : Pretrained
        The description that was fitted.
    history : Series
        All that it has seen.
    exog : None
        It takes no regressors.
    support : Support
        The values that its forecasts allow.
    stoppages : Stoppages
        When the series was not running.
    running : Series
        The history with those rows blank, which is what the network sees.

    Examples
    --------
    >>> Pretrained().fit([0] * 20 + [52, 47, 55, 49]).running[18:].values
    array([nan, nan, 52., 47., 55., 49.])
    """

    support: Support = field(repr=False)
    stoppages: Stoppages = field(repr=False)
    running: Series = field(repr=False)

    def _update(self, history: Series, exog: Exog | None) -> Fitted:
        return self.model._fit(history, exog)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        return self._predict_many([self], [future], [exog])[0]

    @classmethod
    def _predict_many(
        cls, fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
    ) -> list[Distribution]:
        networks = [fit.model._network for fit in fits]
        asked = [fit._question(len(future)) for fit, future in zip(fits, futures)]
        return list(map(cls._forecast, fits, futures, answers(networks, asked)))

    def _forecast(self, future: Series, answer: Array) -> Distribution:
        table = QuantileFunction(answer[0], self.support)
        table.sampler = OwnErrors(table.marginals(), self.model._network, self.running)
        return with_stoppages(table, self.stoppages, _local_steps(future, self.history))

    def _question(self, horizon: int) -> Question:
        ends = np.array([len(self.history)])
        return Question(self.running, self.support.counts, ends, ends[:, None] + np.arange(horizon))


def _local_steps(series: Series, history: Series) -> Array:
    return np.rint(series.elapsed("local step", since=history)).astype(int)
