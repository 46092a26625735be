"""One regression on lags for a whole panel: a global model.

Each series is divided by its mean size, so that a small shop and a large one show the same
patterns in the same numbers. Their rows are stacked, and one regressor learns from them all.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from probfc.distributions import Distribution
from probfc.distributions.scaled import scaled
from probfc.forecasters.base import Fitted, Forecaster, require_observed
from probfc.forecasters.batches import predict_many
from probfc.forecasters.panel.data import LENIENT, PanelData
from probfc.forecasters.running import find_stoppages
from probfc.forecasters.simple.lags import known_past, training_rows
from probfc.series import Exog, Series
from probfc.series.exog import common_columns

if TYPE_CHECKING:
    from probfc.forecasters.simple.on_lags import FittedOnLags, OnLags


@dataclass(frozen=True, eq=False)
class SharedLags(Forecaster):
    """What `OnLags(shared=True)` becomes on a panel. `trained` holds the regressors."""

    model: OnLags
    trained: FittedOnLags = field(repr=False)
    columns: Exog | None = field(repr=False)  # those of every series' regressors

    takes_exog = True

    @property
    def takes_many(self) -> bool:
        return self.model.horizon is not None

    @classmethod
    def learn(cls, model: OnLags, data: PanelData) -> Self | None:
        """Train on every series that has rows to give. None says that no series has."""
        data = data.read_by(model)
        columns = common_columns(data.exogs.values())

        def checked(history: Series, exog: Exog | None) -> tuple[Series, Exog | None]:
            table = _in_columns(exog, columns)
            training_rows(history, table, model.lags, model.horizon or 1)
            return history.with_values(history.values / _size(history)), table

        training = list(LENIENT.map(checked, data.jobs(), "read").values())
        return cls(model, model._train(training), columns) if training else None

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        require_observed(history, 1, "OnLags")
        known_past(history, self.model.lags)  # too short? Say so at once.
        size, table = _size(history), _in_columns(exog, self.columns)
        inner = self.trained._for(history.with_values(history.values / size), table)
        return FittedSharedLags(self, history, table, inner, size)


@dataclass(frozen=True, eq=False)
class FittedSharedLags(Fitted[SharedLags]):
    """`inner` forecasts the series over its `size`, with the panel's regressors."""

    inner: FittedOnLags = field(repr=False)
    size: float

    def _update(self, history: Series, exog: Exog | None) -> Fitted:
        return self.model._fit(history, exog)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        return self._predict_many([self], [future], [exog])[0]

    @classmethod
    def _predict_many(
        cls, fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
    ) -> list[Distribution]:
        made = predict_many([fit.inner for fit in fits], futures, exogs)
        return [
            scaled(d, np.full(d.shape, fit.size), np.zeros(d.shape), rounded=False)
            for fit, d in zip(fits, made)
        ]


def _size(history: Series) -> float:
    """The mean size while the series ran. Zeros before a launch would make a new one look small."""
    running = history.values[~find_stoppages(history.values).skipped]
    return float(np.nanmean(np.abs(running))) or 1.0


def _in_columns(exog: Exog | None, columns: Exog | None) -> Exog | None:
    if exog is None or columns is None:
        if exog is not columns:
            raise ValueError("with shared=True, either every series has exog or none has")
        return None
    return replace(columns, values=exog._columns_of(columns), ticks=exog.ticks)
