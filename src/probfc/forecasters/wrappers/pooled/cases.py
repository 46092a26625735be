"""The cases that a correction learns from: steps of past forecasts, with what then happened.

Those for old series come from a backtest. A new series errs in other ways, so its cases are short
stretches of the old ones, forecast as if nothing had come before them.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from probfc._checks import Array
from probfc.distributions import Distribution, Interval, Point, Quantiles, Samples
from probfc.distributions.quantile_function import FARTHEST, SCORES, QuantileFunction
from probfc.forecasters.hindsight import default_horizon, origins_of, outcomes_at
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.wrappers.pooled.correction import Cases
from probfc.forecasters.wrappers.pooled.features import LEVELS, Context, Pattern, features
from probfc.series import Series, as_exog

STRETCHES = 400  # that stand in for new series
YOUNGEST = 3  # values in a stretch


class PastForecasts(NamedTuple):
    """Forecasts from some origins of one series, and where their outcomes fell."""

    ends: Array  # the length of the history at each origin
    quantiles: Array  # at the features' LEVELS
    below: Array  # P(Y < y)
    at: Array  # P(Y ≤ y)

    @classmethod
    def of(cls, d: Distribution, history: Series, ends: Array) -> "PastForecasts":
        """Read the forecasts d, shaped (origins, horizon)."""
        if isinstance(d, Samples | Quantiles | Interval | Point | QuantileFunction):
            d = as_table(d, history[: ends[0]])  # which has tails, to say how far off an outcome is
        return cls(ends, d._quantile(LEVELS), *d.pit_bounds(outcomes_at(history, ends, d.shape[1])))

    def cases(self, history: Series, context: Context, rng: np.random.Generator) -> Cases:
        """A case for each step that has an outcome."""
        steps = np.arange(1, self.at.shape[1] + 1)
        x, spread = features(history, self.ends, steps, self.quantiles, context)
        u = ndtri(self.below + rng.random(self.at.shape) * (self.at - self.below))
        # An error in u costs the more, the wider the forecast. Later origins count for more too.
        origin = self.ends - len(history)
        weight = spread / spread.mean() * np.exp(-origin / origin[0])[:, None]
        row, step = known = np.nonzero(np.isfinite(x).all(axis=-1) & ~np.isnan(u))
        u = u[known].clip(-FARTHEST, FARTHEST)
        return Cases(x[known], u, weight[known], origin[row], origin[row] + step)


def as_table(d: Distribution, history: Series) -> QuantileFunction:
    """A forecast as a table. A point has no spread to scale, so it is lent that of a step."""
    table, changes = QuantileFunction.of(d, unrounded=True), np.abs(np.diff(history.values))
    if np.ptp(table.values, axis=-1).any() or np.isnan(changes).all():
        return table
    return QuantileFunction(table.values + np.nanmean(changes) * SCORES, table.bounds)


def backtest(model: Any, horizon: int | None, history: Series, exog: Any) -> tuple[Any, Any]:
    """The `PastForecasts` of an old series, and the fit to all of it."""
    ends, horizon = origins_of(history, horizon)
    fitted = model.fit(history, exog)
    forecasts = fitted._backtest(ends, horizon)
    return PastForecasts.of(forecasts, history, ends), fitted


def cases_of_stretches(
    model: Any,
    horizon: int | None,
    old: list[tuple[Series, Any]],
    pattern: Pattern,
    runner: Runner,
    rng: np.random.Generator,
) -> list[Cases]:
    """Cases for new series. Half start where an old series was launched, if that is known."""
    jobs, contexts = {}, {}
    for number in range(STRETCHES):
        history, table = old[number * len(old) // STRETCHES]
        age = round(np.exp(rng.uniform(*np.log([YOUNGEST, max(pattern.youth, YOUNGEST)]))))
        length, offset = age + (horizon or default_horizon(history)), pattern.offset(history)
        # Where a series starts with the panel, its first values show a season and not a launch.
        launched = number % 2 == 1 and not (history.seasons and (offset or 0) <= 0)
        latest = max(len(history) - length, 0)
        start = 0 if launched else int(rng.integers(latest // 2, latest + 1))
        exog = None if table is None else as_exog(table, history)
        jobs[number] = (history[start : start + length], exog, age)
        contexts[number] = Context(horizon, pattern, offset, launched).after(start)
    cases = []
    for number, past in runner.map(partial(_forecast_rest, model), jobs, "new series").items():
        own = past.cases(jobs[number][0], contexts[number], rng)
        series = np.full(len(own.u), number * len(old) // STRETCHES)  # the folds are of series
        cases.append(own._replace(origin=series, outcome=series))
    return cases


def _forecast_rest(model: Any, stretch: Series, exog: Any, age: int) -> PastForecasts:
    forecast = model.fit(stretch[:age], exog).forecast(len(stretch) - age)
    return PastForecasts.of(forecast.distribution.marginals()[None], stretch, np.array([age]))
