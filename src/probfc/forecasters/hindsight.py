"""Forecasts from earlier origins, which wrappers and backtests set against what then happened."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution
from probfc.distributions.quantile_function import QuantileFunction, bounds_of
from probfc.forecasters.batches import forecast_many
from probfc.origins import Schedule, Vintages, regressors_at
from probfc.series import Exog, Series
from probfc.series.kinds import Key

if TYPE_CHECKING:
    from probfc.forecasters.base import Fitted, Forecaster


ORIGINS = 12  # in each series
SPAN = 450  # the most steps that the origins reach back, since old errors say less of new ones
SHORTEST = 8  # a series of fewer values has no origin worth learning from
MOST_SERIES = 400  # a larger panel teaches little more, so a sample of it will do


def default_horizon(history: Series) -> int:
    """How far ahead to learn: 8 quarters, 12 months, 13 weeks, 14 days, 24 hours, or else 6."""
    season = min(history.seasons, default=3)
    return round(2 * season if season < 12 else season if season <= 48 else season / 4)


def long_enough(history: Series) -> bool:
    """Whether a series can be backtested."""
    return history.regular and int(np.sum(~np.isnan(history.values))) >= SHORTEST


def sample_of(histories: dict[Key, Series]) -> dict[Key, Series]:
    """The series to learn from: those that are long enough, thinned evenly if there are many."""
    keys = [key for key, history in histories.items() if long_enough(history)]
    chosen = np.linspace(0, len(keys) - 1, min(len(keys), MOST_SERIES)).astype(int)
    return {keys[i]: histories[keys[i]] for i in chosen}


def origins_of(history: Series, horizon: int | None) -> tuple[Array, int]:
    """The length of the history at each origin, and a horizon that fits after the last.

    The origins lie in the later half of the series, about a horizon apart where there is room.
    """
    observed = np.flatnonzero(~np.isnan(history.values))
    half, end = observed[len(observed) // 2], observed[-1] + 1
    horizon = min(horizon or default_horizon(history), max(2 * (end - half) // 3, 1))
    first = max(half, end - min((ORIGINS + 1) * horizon, max(SPAN, 2 * horizon)))
    return np.unique(np.linspace(first, end - horizon, ORIGINS).round().astype(int)), int(horizon)


def outcomes_at(history: Series, ends: Array, horizon: int) -> Array:
    """The values that followed each origin, shaped (origins, horizon)."""
    return history.values[ends[:, None] + np.arange(horizon)]


def fits_at(
    model: Forecaster,
    schedule: Schedule,
    series: Sequence[Series],
    exogs: Sequence[Vintages],
    origins: Iterable[Sequence[int]],
    fits: list[Fitted] | None = None,
    done: int = 0,
) -> Iterator[list[Fitted]]:
    """The fits of these series at each origin, which gives the length of each one's history."""

    def step(fits: list[Fitted] | None, ends: Sequence[int]) -> list[Fitted]:
        pasts = list(map(schedule.past, series, ends))
        tables = list(map(regressors_at, exogs, series, ends))
        try:
            if fits is None:
                return model._fit_each(pasts, tables)
            return [fit.update(past.as_window(), x) for fit, past, x in zip(fits, pasts, tables)]
        except ValueError as error:
            error.add_note(f"This was at the origin whose history is {pasts[0]}.")
            raise

    return schedule.walk(origins, partial(step, None), step, fits, done)


def refit_at(
    model: Forecaster, history: Series, exog: Exog | None, ends: Array, horizon: int
) -> QuantileFunction:
    """The forecasts (origins, horizon) of a model that is fitted anew at each origin."""
    # Each origin is as good as another series, so a model that takes many gets them at once.
    width = len(ends) if model.takes_many else 1
    origins, forecasts = ends.reshape(-1, width).tolist(), []
    for fits in fits_at(model, Schedule(refit=1), [history] * width, [exog] * width, origins):
        forecasts += forecast_many(fits, [horizon] * width, [None] * width)
    return tabulate([forecast.distribution for forecast in forecasts])


def tabulate(forecasts: list[Distribution]) -> QuantileFunction:
    """Forecasts of any forms as one batch, with a row for each."""
    tables = [QuantileFunction.of(each, unrounded=True) for each in forecasts]
    return QuantileFunction(np.array([table.values for table in tables]), bounds_of(tables))
