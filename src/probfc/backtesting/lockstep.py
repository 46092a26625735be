"""The backtest of a panel whose series cannot be taken one at a time.

Some forecasters learn across series, and joint paths need all series at once. So the whole panel
moves through time together. At each cutoff every series is cut after that time, and those that
have an origin there are due to be scored:

               cutoff
    a   o o o o o o | x x x         a is due
    b   o o o o o o | . . . . . .   b has its origins later, so for now it only teaches
    c   o o o                       c has ended
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from probfc._run import with_progress
from probfc.backtesting.many import Backtests
from probfc.backtesting.origins import Origins, Schedule, Splits
from probfc.backtesting.run import Backtest
from probfc.backtesting.stacking import require_room
from probfc.distributions.base import as_distribution
from probfc.forecasters.panel.copula import positions
from probfc.forecasters.panel.fits import PanelData, fit_panel, learns_across
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.reconciled import NotBegun
from probfc.forecasters.panel.runner import Results, Runner, failure, split_exog
from probfc.series import Exog, Series, as_exog
from probfc.series.panel import collects
from probfc.series.tables import has_dates


def backtest_together(
    schedule: Schedule, cuts: Origins, y: Any, exog: Any, paths: int, seed: int, runner: Runner
) -> Backtests:
    """The backtest of each series of `y`, and of each total that the forecaster adds."""
    walk = PanelWalk(schedule, cuts, y, exog, runner)
    splits, made = walk.splits, defaultdict[Any, list[Any]](list)
    failures, cutoffs = walk.data.failures | splits.failures, _cutoffs(splits)
    each = with_progress(sorted(cutoffs), "backtest", runner.progress, len(cutoffs))
    for number, cutoff in enumerate(each):
        due = {key: i for key, i in cutoffs[cutoff].items() if key not in failures}
        if not due:
            continue
        forecasts: Any = walk.forecast(number, cutoff, due)
        if paths and forecasts:
            forecasts = forecasts.paths(paths, np.random.default_rng([seed, number]))
        for key, i in due.items():
            if key in forecasts.failures:
                failures[key] = failure(forecasts.failures[key], key, collects(runner.errors))
                continue
            forecast = as_distribution(forecasts[key])
            if not made:
                require_room(forecast, sum(map(len, cutoffs.values())))
            made[key].append(splits[key].scored_steps(i, forecast))
    runs = {k: Backtest._of(splits[k], made.pop(k), schedule) for k in splits if k not in failures}
    return Backtests(runs, failures)


def _observed(series: Series) -> int:
    return int(np.sum(~np.isnan(series.values)))


def _cutoffs(splits: Mapping[Any, Splits]) -> dict[Any, dict[Any, int]]:
    """For each last time seen: the series that have an origin there, and which of theirs it is."""
    cutoffs: dict[Any, dict[Any, int]] = defaultdict(dict)
    for key, own in splits.items():
        for i, cutoff in enumerate(positions(own.series)[own.ends - 1].tolist()):
            cutoffs[cutoff][key] = i
    return cutoffs


class PanelWalk:
    """A forecaster as it steps through a panel, from one cutoff to the next."""

    def __init__(
        self, schedule: Schedule, cuts: Origins, y: Any, exog: Any, runner: Runner
    ) -> None:
        model, self.schedule, self.executor = schedule.forecaster, schedule, runner.executor
        self.learns_across = learns_across(model)
        self.data = PanelData.read(y, None if callable(exog) else exog, runner.errors, cuts.season)
        panel = Results(self.data.histories, self.data.failures)
        if self.learns_across and len({(s.has_times, s.dated) for s in panel.values()}) > 1:
            raise ValueError("y mixes series with and without dates, so they cannot be lined up")
        outcomes = model.with_totals(panel) if hasattr(model, "with_totals") else panel
        jobs = {key: (series,) for key, series in outcomes.items()}
        self.splits = replace(runner, executor=None).map(cuts.split, jobs, "split")
        self.series = {k: self.splits[k].series if k in self.splits else panel[k] for k in panel}
        self.tables_at = callable(exog) and lru_cache(1)(lambda t: split_exog(exog(t), panel, y))
        self.fitted: Any = None
        self.fits: dict[Any, Any] = {}  # the latest of each series

    def forecast(self, number: int, cutoff: Any, due: dict[Any, int]) -> Forecasts:
        """The forecasts from this cutoff, of the series that are `due` and perhaps of others."""
        (past, tables), fitted = self._seen(cutoff, due), self.fitted
        if not past:
            return Forecasts({}, past.failures, {}, {})
        if fitted is None or (self.learns_across and self.schedule.relearns(number)):
            # A series that is not due may still be too short, and its error must stop nothing.
            runner = Runner(self.executor, "collect", progress=False)
            fitted = fit_panel(self.schedule.forecaster, past, tables, runner)
        else:
            if not self.learns_across:  # each keeps to its own refits: without a fit it gets one
                kept = {k: self.fits[k] for k, i in due.items() if not self.schedule.relearns(i)}
                fitted = replace(fitted, results=kept)
            fitted = fitted.restart(past, tables, executor=self.executor)
        if hasattr(self.schedule.forecaster, "with_totals"):
            fitted = self._spare_totals(fitted, past, tables)
        self.fitted = fitted
        self.fits.update(fitted)
        ahead = {key: self.splits[key].ahead(i) for key, i in due.items()}
        longest = max((steps for steps in ahead.values() if isinstance(steps, int)), default=1)
        return fitted.forecast(dict.fromkeys(fitted, longest) | ahead, executor=self.executor)

    def _spare_totals(self, fitted: Any, past: Results[Series], tables: dict[Any, Any]) -> Any:
        """Count a part that is still too new to fit as not begun, so that its totals go on."""
        short = max(_observed(y) for y in past.values()) / 2
        unfit = [key for key in fitted.failures if key in past and key not in self.fits]
        new = {key: NotBegun(fitted.failures[key]) for key in unfit if _observed(past[key]) < short}
        if not new:
            return fitted
        old = {key: y for key, y in past.items() if key not in new}
        return fitted.restart(Results(old, past.failures | new), tables, executor=self.executor)

    def _seen(self, cutoff: Any, due: dict[Any, int]) -> tuple[Results[Series], dict[Any, Any]]:
        """The series and regressors as they stood at the cutoff."""
        past, tables, absent = {}, {}, dict(self.data.failures)
        for key in self.series if self.learns_across else due:
            end = int(np.searchsorted(positions(self.series[key]), cutoff, "right"))
            try:
                tables[key] = self._table(key, end)
                past[key] = self.schedule.past(self.series[key], end)
            except (TypeError, ValueError) as error:
                absent[key] = error
        return Results(past, absent), tables

    def _table(self, key: Any, end: int) -> Any:
        series = self.series[key]
        if np.isnan(series.values[:end]).all():
            raise NotBegun("the series had not begun by an origin; use later origins")
        tables = self.tables_at(series.time[end - 1]) if self.tables_at else self.data.exogs
        table = tables[key](series.time[end - 1]) if callable(tables[key]) else tables[key]
        if isinstance(table, Exception):
            raise table
        # A table without dates lines up with the series' first row, which a window would hide.
        timed = table is None or isinstance(table, Exog) or has_dates(table)
        return table if timed else as_exog(table, series[:end])
