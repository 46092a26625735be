"""Rolling-origin evaluation: forecast from many points in the past, and see what happened.

origin 1   o o o o o x x x . .        o  the forecaster sees
origin 2   o o o o o o x x x .        x  it forecasts
origin 3   o o o o o o o x x x
"""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from probfc._checks import as_count
from probfc._run import map_tasks, with_progress
from probfc.backtesting.assorted import gather, require_room
from probfc.backtesting.many import Backtests
from probfc.backtesting.origins import Schedule
from probfc.backtesting.run import Backtest
from probfc.distributions import Distribution
from probfc.forecasters.many import map_series
from probfc.series import Series, as_exog, as_series

TASKS = 64  # enough to keep an executor's workers busy, and few enough to send cheaply


def backtest(
    forecaster: Any,
    y: Any,
    horizon: int = 12,
    origins: int = 60,
    step: int = 1,
    window: int | None = None,
    refit: int | None = 1,
    exog: Any = None,
    paths: int = 0,
    executor: Executor | None = None,
    *,
    season: Any = None,
    errors: str = "raise",
    progress: bool = True,
    rng: int = 0,
) -> Any:
    """Forecast `y` from each of its last origins. The last forecast ends at the last value.

    Parameters
    ----------
    y
        A series, which gives a `Backtest`, or a dict of them, which gives `Backtests`.
    horizon, origins, step
        How many steps each forecast has, how many forecasts there are, and the steps between them.
    window
        How many of the latest steps the forecaster sees. Left out, it sees the whole past.
    refit
        Relearn at every `refit`-th origin, and `update` in between. None relearns never.
    exog
        A table of regressors, all taken as known in advance. For regressors that were themselves
        forecasts, a function from the origin (the last time seen) to the table as it stood then.
        With many series it may be a dict with the same keys.
    paths, rng
        If `paths` is above 0, keep that many joint draws of each forecast, made with this seed.
    executor
        Shares out the series, or one series' refits. The result does not depend on it.
    errors
        With many series, "collect" puts those that fail in `.failures` and goes on.

    Examples
    --------
    >>> import probfc as pf
    >>> run = backtest(pf.Naive(), [1, 3, 2, 5, 4, 6, 8, 7], horizon=2, origins=3)
    >>> run.y
    array([[4., 6.],
           [6., 8.],
           [8., 7.]])
    >>> run.summary(by="horizon")["count"]
    array([3, 3])
    """
    job = Job(
        Schedule(forecaster, horizon, step, window, refit),
        as_count(origins, "origins"),
        as_count(paths, "paths", minimum=0),
        as_count(rng, "rng", minimum=0),
        season,
    )
    if not isinstance(y, Mapping):
        return job.run(y, exog, executor, progress)
    done = map_series(
        job.run, y, exog=exog, executor=executor, errors=errors, progress=progress, label="backtest"
    )
    return Backtests(done.results, done.failures)


@dataclass(frozen=True)
class Job:
    """A backtest without its data, to be run here or sent to another process."""

    schedule: Schedule
    origins: int
    paths: int
    seed: int
    season: Any

    def run(
        self, y: Any, exog: Any, executor: Executor | None = None, progress: bool = False
    ) -> Backtest:
        """The backtest of one series."""
        series = as_series(y, self.season)
        ends = self.schedule.ends(len(series) - self.schedule.horizon, self.origins)
        exog = exog if exog is None or callable(exog) else as_exog(exog, series)
        if executor is None:
            each = with_progress(
                self.forecasts(series, exog, ends), "backtest", progress, len(ends)
            )
        else:
            # A task starts with a refit, so it needs nothing from the task before it.
            refit = self.schedule.refit or len(ends)
            size = refit * math.ceil(len(ends) / refit / TASKS)
            parts = [ends[start : start + size] for start in range(0, len(ends), size)]
            task = partial(self.listed, series, exog)
            each = chain.from_iterable(map_tasks(task, parts, executor, "backtest", progress))
        run = Backtest.of(series, ends, gather(each, len(ends)))
        return run._with(scale=self.schedule.naive_error(series, ends)[:, None])

    def forecasts(self, series: Series, exog: Any, ends: range) -> Iterator[Distribution]:
        """Each origin's forecast, reduced to arrays so that no fit is kept."""
        horizon = self.schedule.horizon
        for end, fitted in zip(ends, self.schedule.walk(series, ends, exog)):
            ahead = horizon if series.regular else series.time[end : end + horizon]
            forecast = fitted.forecast(ahead).distribution
            if self.paths:
                forecast = forecast.paths(self.paths, np.random.default_rng([self.seed, end]))
            if end == ends[0]:
                require_room(forecast, self.origins)
            yield forecast.marginals()

    def listed(self, series: Series, exog: Any, ends: range) -> list[Distribution]:
        """`forecasts` as a list, which a worker can send back."""
        return list(self.forecasts(series, exog, ends))
