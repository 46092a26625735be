"""Rolling-origin evaluation: forecast from many points in the past, and see what happened.

origin 1   o o o o o x x x . .        o  the forecaster sees
origin 2   o o o o o o x x x .        x  it forecasts
origin 3   o o o o o o o x x x
"""

import datetime
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, overload

import numpy as np

from probfc._checks import Seed, as_count, as_seed
from probfc._names import either_name
from probfc._run import map_tasks, with_progress
from probfc.backtesting.lockstep import PanelWalk, backtest_together
from probfc.backtesting.many import Backtests
from probfc.backtesting.run import Backtest
from probfc.backtesting.stacking import require_room
from probfc.distributions import Distribution
from probfc.forecasters.base import Forecaster, for_one_series
from probfc.forecasters.batches import forecast_many, in_groups
from probfc.forecasters.hindsight import fits_at
from probfc.forecasters.own import ForecasterLike, as_panel_forecaster
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.fits import rows_for
from probfc.forecasters.panel.runner import Runner
from probfc.origins import Origins, Schedule, Splits, Vintages
from probfc.series import Series, as_series
from probfc.series.kinds import Horizon, PanelLike, Season, SeriesLike
from probfc.series.tables import is_panel

TASKS = 64  # enough to keep an executor's workers busy, and few enough to send cheaply


@overload
def backtest(forecaster: ForecasterLike, y: PanelLike, *args: Any, **options: Any) -> Backtests: ...
@overload
def backtest(forecaster: ForecasterLike, y: SeriesLike, *args: Any, **options: Any) -> Backtest: ...
@either_name("forecaster", "model")
def backtest(
    forecaster: ForecasterLike,
    y: SeriesLike | PanelLike,
    horizon: int | str = 12,
    origins: Horizon = 60,
    step: int = 1,
    window: int | None = None,
    refit: int | None = 1,
    exog: Vintages = None,
    paths: int = 0,
    executor: Executor | None = None,
    *,
    at: str | datetime.time | None = None,
    gap: int = 0,
    season: Season = None,
    errors: str = "raise",
    progress: bool = True,
    rng: Seed = 0,
) -> Backtest | Backtests:
    """Forecast `y` from many origins in its past, each from the values before it alone.

    Parameters
    ----------
    forecaster : forecaster
        The model to judge, not yet fitted. As in `forecast`, it may be given as `model=`.
    y : series, or dict of series
        The whole history. `panel` makes a dict from a long table.
    horizon : int or "next day"
        How many steps each forecast has. "next day" is every step of the local day after the
        issue, be it 23, 24 or 25 hours long.
    origins : int, or times
        How many forecasts to make, the last of which ends at the last value. Or the times at which
        to issue them: each sees the rows stamped before its time.
    step : int
        The steps from one origin to the next; with `at`, the days. Times in `origins` need none.
    window : int, optional
        How many of the latest steps the forecaster sees. Left out, it sees the whole past.
    refit : int or None
        Relearn at every `refit`-th origin, and `update` in between. None relearns never.
    exog : table or function, optional
        Regressors, all taken as known in advance. For regressors that were themselves forecasts, a
        function from the last time seen to the table as it stood then. With many series it may be
        a dict with the same keys, or a long frame with the panel's id and time columns.
    paths : int
        If above 0, keep that many joint draws of each forecast. They are joint across series too.
    executor : Executor, optional
        Shares out the series, or one series' refits. The result does not depend on it.
    at : str or datetime.time, optional
        The local time of day, such as "12:00", at which each forecast is issued.
    gap : int
        How many steps pass between an origin and the first step that is scored.
    season : number or tuple of numbers, optional
        Periods in steps, in place of those read from the dates.
    errors : {"raise", "collect"}
        With many series, "collect" puts those that fail in `.failures` and goes on.
    progress : bool
        Whether long work shows a progress bar.
    rng : int or Generator
        The seed of the paths.

    Returns
    -------
    Backtest or Backtests
        The forecasts beside their outcomes; for a dict, a mapping of them.

    References
    ----------
    Tashman (2000), "Out-of-sample tests of forecasting accuracy: an analysis and review",
    International Journal of Forecasting 16(4), 437-450.

    Examples
    --------
    >>> import probfc as pf
    >>> run = backtest(pf.Naive(), [1, 3, 2, 5, 4, 6, 8, 7], horizon=2, origins=3)
    >>> run.y
    array([[4., 6.],
           [6., 8.],
           [8., 7.]])
    >>> hourly = pf.datasets.seattle_temperature()
    >>> backtest(pf.SeasonalNaive(), hourly, "next day", origins=30, at="12:00").horizons[[0, -1]]
    array([13, 36])
    """
    model, schedule = as_panel_forecaster(forecaster), Schedule(window, refit)
    cuts = Origins(horizon, origins, step, gap, at, season, in_panel=is_panel(y))
    paths, seed = as_count(paths, "paths", minimum=0), as_seed(rng)
    if not is_panel(y):
        job = Job(for_one_series(model), schedule, paths, seed)
        return job.run(*cuts.read(as_series(y, season), exog), executor, progress)
    runner = Runner(executor, errors, progress)
    # A function's long frame, too, is best read once for all series.
    if paths or model.learns_across or callable(exog):
        return backtest_together(PanelWalk(model, schedule, cuts, y, exog, runner), paths, seed)
    job, data = Job(for_one_series(model), schedule), PanelData.read(y, exog, errors)
    task = partial(job.run_many, cuts)
    done = runner.map_many(task, data.jobs(), "backtest", rows_for(job.model, data))
    return Backtests(done.results, done.failures | data.failures)


@dataclass(frozen=True)
class Job:
    """A backtest without its data, to be run here or sent to another process."""

    model: Forecaster
    schedule: Schedule
    paths: int = 0
    seed: int = 0

    def run(
        self,
        splits: Splits,
        exog: Vintages,
        executor: Executor | None = None,
        progress: bool = False,
    ) -> Backtest:
        """The backtest of one series."""
        every = range(len(splits.ends))
        if executor is None:
            each = self.forecasts([splits], [exog], every)
            each = with_progress(each, "backtest", progress, len(every))
        else:
            # A task starts with a refit, so it needs nothing from the task before it.
            refit = self.schedule.refit or len(every)
            size = refit * math.ceil(len(every) / refit / TASKS)
            parts = [every[start : start + size] for start in every[::size]]
            task = partial(self.listed, [splits], [exog])
            each = chain.from_iterable(map_tasks(task, parts, executor, "backtest", progress))
        return Backtest._of(splits, chain.from_iterable(each), self.schedule)

    def run_many(
        self, cuts: Origins, series: Sequence[Series], exogs: Sequence[Vintages]
    ) -> list[Backtest]:
        """The backtests of some series. Those with equally many origins pass them together."""

        def in_step(splits: Sequence[Splits], tables: Sequence[Vintages]) -> Iterator[Backtest]:
            made = zip(*self.forecasts(splits, tables, range(len(splits[0].ends))))
            return (Backtest._of(own, each, self.schedule) for own, each in zip(splits, made))

        splits, tables = zip(*map(cuts.read, series, exogs))
        return in_groups((len(own.ends) for own in splits), in_step, splits, tables)

    def forecasts(
        self, splits: Sequence[Splits], exogs: Sequence[Vintages], origins: range
    ) -> Iterator[list[Distribution]]:
        """Each series' forecast from each origin, reduced to arrays so that no fit is kept."""
        ends = zip(*(own.ends[origins].tolist() for own in splits))
        walk = fits_at(self.model, self.schedule, [own.series for own in splits], exogs, ends)
        for i, fits in zip(origins, walk):
            forecasts = forecast_many(fits, [own.ahead(i) for own in splits], [None] * len(fits))
            made = [forecast.distribution for forecast in forecasts]
            if self.paths:
                rng = np.random.default_rng([self.seed, splits[0].ends[i]])
                made = [each.paths(self.paths, rng) for each in made]
            if i == origins[0]:
                require_room(made[0], len(splits[0].ends) * len(splits))
            yield [own.scored_steps(i, each) for own, each in zip(splits, made)]

    def listed(
        self, splits: Sequence[Splits], exogs: Sequence[Vintages], origins: range
    ) -> list[list[Distribution]]:
        """`forecasts` as a list, which a worker can send back."""
        return list(self.forecasts(splits, exogs, origins))
