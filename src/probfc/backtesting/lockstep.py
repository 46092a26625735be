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
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probfc._run import with_progress
from probfc.backtesting.many import Backtests
from probfc.backtesting.run import Backtest
from probfc.backtesting.stacking import require_room
from probfc.distributions import Distribution
from probfc.distributions.base import as_distribution
from probfc.forecasters.base import Fitted, PanelForecaster
from probfc.forecasters.panel.copula import positions
from probfc.forecasters.panel.data import PanelData, split_exog
from probfc.forecasters.panel.fits import FittedPanel, as_windows
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.reconciled import NotBegun
from probfc.forecasters.panel.runner import Runner, failure
from probfc.origins import Origins, Schedule, Vintages
from probfc.series import Exog, Series, as_exog
from probfc.series.kinds import Key, PanelLike, TableLike
from probfc.series.panel import collects
from probfc.series.tables import has_dates


class Cutoff(NamedTuple):
    """The panel as it stood at one time."""

    seen: PanelData
    due: dict[Key, int]  # the series that have an origin there, and which of theirs it is


class PanelWalk:
    """A forecaster as it steps through a panel, from one cutoff to the next."""

    def __init__(
        self,
        model: PanelForecaster,
        schedule: Schedule,
        cuts: Origins,
        y: PanelLike,
        exog: Vintages,
        runner: Runner,
    ) -> None:
        self.model, self.schedule, self.runner = model, schedule, runner
        self.data = PanelData.read(y, None if callable(exog) else exog, runner.errors, cuts.season)
        self.table_at, panel = exog if callable(exog) else None, self.data.histories
        if model.learns_across and len({(s.has_times, s.dated) for s in panel.values()}) > 1:
            raise ValueError("y mixes series with and without dates, so they cannot be lined up")
        jobs = {key: (series,) for key, series in model._with_totals(self.data).histories.items()}
        self.splits = replace(runner, executor=None).map(cuts.split, jobs, "split")
        self.series = {k: self.splits[k].series if k in self.splits else panel[k] for k in panel}
        self.has_totals = len(jobs) > len(panel)
        self.cutoffs: dict[float, dict[Key, int]] = defaultdict(dict)
        for key, own in self.splits.items():
            for i, cutoff in enumerate(positions(own.series)[own.ends - 1].tolist()):
                self.cutoffs[cutoff][key] = i
        self.fits: dict[Key, Fitted] = {}  # the latest of each series

    def forecasts(self) -> Iterator[tuple[dict[Key, int], Forecasts]]:
        """At each cutoff: the series that are due, and the forecasts of those and maybe others."""
        times = sorted(self.cutoffs)
        # Series that learn apart keep to their own refits, which `_update` sees to.
        schedule = self.schedule if self.model.learns_across else Schedule()
        walk = schedule.walk(map(self._cutoff, times), self._fit, self._update)
        for time, fitted in zip(times, walk):
            self.fits.update(fitted)
            ahead = {key: self.splits[key].ahead(i) for key, i in self.cutoffs[time].items()}
            longest = max((steps for steps in ahead.values() if isinstance(steps, int)), default=1)
            horizons = dict.fromkeys(fitted, longest) | ahead
            yield self.cutoffs[time], fitted.forecast(horizons, executor=self.runner.executor)

    def _fit(self, cutoff: Cutoff) -> FittedPanel:
        # A series that is not due may still be too short, and its error must stop nothing.
        runner = Runner(self.runner.executor, "collect", progress=False)
        return self._spare_totals(self.model._fit_panel(cutoff.seen, runner), cutoff.seen)

    def _update(self, fitted: FittedPanel, cutoff: Cutoff) -> FittedPanel:
        if not self.model.learns_across:  # a series without a fit gets a new one
            kept = [
                k for k, i in cutoff.due.items() if k in self.fits and not self.schedule.relearns(i)
            ]
            fitted = replace(fitted, results={key: self.fits[key] for key in kept})
        elif not fitted:  # no series had begun, so nothing has been learned yet
            return self._fit(cutoff)
        return self._spare_totals(self._restart(fitted, cutoff.seen), cutoff.seen)

    def _restart(self, fitted: FittedPanel, seen: PanelData) -> FittedPanel:
        return fitted._advance(as_windows(seen), self.runner.executor, keep=False)

    def _spare_totals(self, fitted: FittedPanel, seen: PanelData) -> FittedPanel:
        """Count a part that is still too new to fit as not begun, so that its totals go on."""
        unfit = [key for key in fitted.failures if key in seen.histories and key not in self.fits]
        if not (self.has_totals and unfit):
            return fitted
        observed = {key: np.sum(~np.isnan(y.values)) for key, y in seen.histories.items()}
        short = max(observed.values()) / 2
        new = {key: NotBegun(fitted.failures[key]) for key in unfit if observed[key] < short}
        old = seen.only(key for key in seen.histories if key not in new)
        return self._restart(fitted, replace(old, failures=seen.failures | new))

    def _cutoff(self, time: float) -> Cutoff:
        due, seen = self.cutoffs[time], PanelData({}, {}, dict(self.data.failures))
        vintages: dict[object, dict[Key, TableLike]] = {}  # a function's tables, read once for all
        for key in self.series if self.model.learns_across else due:
            series, tables = self.series[key], self.data.exogs
            end = int(np.searchsorted(positions(series), time, "right"))
            try:
                if np.isnan(series.values[:end]).all():
                    raise NotBegun("the series had not begun by an origin; use later origins")
                if self.table_at:
                    if (last := series.time[end - 1]) not in vintages:
                        vintages[last] = split_exog(
                            self.table_at(last), self.series, self.data.source
                        )
                    tables = vintages[last]
                seen.exogs[key] = _table_at(tables[key], series, end)
                seen.histories[key] = self.schedule.past(series, end)
            except (TypeError, ValueError) as error:
                seen.failures[key] = error
        return Cutoff(seen, due)


def _table_at(table: Vintages | Exception, series: Series, end: int) -> TableLike | None:
    table = table(series.time[end - 1]) if callable(table) else table
    if isinstance(table, Exception):
        raise table
    # A table without dates lines up with the series' first row, which a window would hide.
    timed = table is None or isinstance(table, Exog) or has_dates(table)
    return table if timed else as_exog(table, series[:end])


def backtest_together(walk: PanelWalk, paths: int, seed: int) -> Backtests:
    """The backtest of each series, and of each total that the forecaster adds."""
    splits, runner, made = walk.splits, walk.runner, defaultdict[Key, list[Distribution]](list)
    failures = walk.data.failures | splits.failures
    each = with_progress(walk.forecasts(), "backtest", runner.progress, len(walk.cutoffs))
    for number, (due, forecasts) in enumerate(each):
        rng = np.random.default_rng([seed, number])
        results = forecasts.paths(paths, rng) if paths and forecasts else forecasts
        for key, i in due.items():
            if key in results.failures and key not in failures:
                failures[key] = failure(results.failures[key], key, collects(runner.errors))
            if key not in failures:
                forecast = as_distribution(results[key])
                if not made:
                    require_room(forecast, sum(map(len, walk.cutoffs.values())))
                made[key].append(splits[key].scored_steps(i, forecast))
    done = [key for key in splits if key not in failures]
    return Backtests(
        {k: Backtest._of(splits[k], made.pop(k), walk.schedule) for k in done}, failures
    )
