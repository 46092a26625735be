"""A forecaster fitted to a panel.

Every forecaster takes a panel in two stages. First it may learn something across the series, as
`Pooled` does. What it has become then fits each series apart, so that stage can run anywhere.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from probfc._checks import Array, as_count
from probfc._run import require_memory
from probfc.forecasters.batches import forecast_many
from probfc.forecasters.panel import copula
from probfc.forecasters.panel.data import NoTable, PanelData, split_exog
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.runner import Results, Runner, sort_out
from probfc.forecasters.result import Forecast
from probfc.series import Series, merge
from probfc.series.kinds import Horizon, Key, PanelLike, TableLike
from probfc.series.merging import on_calendar_of
from probfc.series.panel import with_absent

if TYPE_CHECKING:
    from probfc.forecasters.base import Fitted, Forecaster

FLOATS_A_STEP = 20  # that a forecast holds, at the least

Made = tuple[Forecast, Array | None]  # a forecast, and the latest one-step errors of its fit


@dataclass(frozen=True, eq=False, repr=False)
class FittedPanel(Results["Fitted"]):
    """A mapping from each series' key to its fitted forecaster.

    Parameters
    ----------
    results : dict
        The fit of each series that worked.
    failures : dict
        The error of each series that did not.
    model : forecaster
        What fitted each series, with whatever was learned across them.
    data : PanelData
        The series and their regressors.
    runner : Runner
        The `errors` and `progress` given to `fit`, which later calls keep to.

    Examples
    --------
    >>> import probfc as pf
    >>> fitted = pf.Naive().fit({"a": [1, 3, 2], "b": [7, 9, 8]})
    >>> fitted["a"].history.values
    array([1., 3., 2.])
    """

    model: Forecaster
    data: PanelData
    runner: Runner

    def forecast(
        self,
        horizon: Horizon | Mapping[Any, Horizon],
        exog: TableLike | None = None,
        *,
        executor: Executor | None = None,
    ) -> Forecasts:
        """Forecast each series from its own last row.

        Parameters
        ----------
        horizon : int, times, or dict
            How many steps to forecast, or at which times: for all series, or by key.
        exog : table, dict of tables, or long frame, optional
            Regressors in place of those given before, or beyond them. It need list only the
            series that change.
        executor : Executor or Dask client, optional
            Shares out the series.

        Returns
        -------
        Forecasts
            A mapping of forecasts, with `paths`, `to_frame` and `failures`.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Naive().fit({"a": [1, 3, 2], "b": [7, 9, 8]}).forecast(2)
        Forecasts(2 series, 0 failed)
        """
        tables, ahead = self._split(exog, self), _horizons(horizon, self)
        jobs = {key: (fitted, ahead[key], tables[key]) for key, fitted in self.items()}
        runner, rows = replace(self.runner, executor=executor), rows_for(self.model, self.data)
        done = runner.map_many(_forecast, jobs, "forecast", rows)
        return _gather(done, self.data, self.failures)

    def update(
        self, panel: PanelLike, exog: TableLike | None = None, *, executor: Executor | None = None
    ) -> Self:
        """Take in new rows, and keep what was learned.

        Parameters
        ----------
        panel : dict of series
            The new rows of some or all series, each read as by a single fit's `update`. A new
            key is fitted, and one that had failed is tried again with all of its rows.
        exog : table, dict of tables, or long frame, optional
            Regressors for the new rows, if those given before stop short of them.
        executor : Executor or Dask client, optional
            Shares out the series.

        Returns
        -------
        FittedPanel
            A new fit. Series that `panel` lacks stay as they were, unless it was read with `fill`.

        Examples
        --------
        >>> import probfc as pf
        >>> fitted = pf.Naive().fit({"a": [1, 3, 2], "b": [7, 9, 8]})
        >>> fitted.update({"a": [1, 3, 2, 5], "new": [4, 6]})
        FittedPanel(3 series, 0 failed)
        """
        rows = with_absent(panel, self._parts())
        return self._advance(self._read(rows, exog), executor, keep=True)

    def restart(
        self, panel: PanelLike, exog: TableLike | None = None, *, executor: Executor | None = None
    ) -> Self:
        """See another panel in place of this one, and keep what was learned, as a backtest does.

        Parameters
        ----------
        panel : dict of series
            All that the forecaster may now see.
        exog : table, dict of tables, or long frame, optional
            Regressors, if those given before do not cover it.
        executor : Executor or Dask client, optional
            Shares out the series.

        Returns
        -------
        FittedPanel
            A new fit, of the series in `panel` alone.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Naive().fit({"a": [1, 3, 2], "b": [7, 9, 8]}).restart({"a": [2, 5]})
        FittedPanel(1 series, 0 failed)
        """
        return self._advance(as_windows(self._read(panel, exog)), executor, keep=False)

    def _read(self, panel: PanelLike, exog: TableLike | None) -> PanelData:
        """New rows, read as those of the fit were. A series that `exog` omits keeps its table."""
        old = self.data
        new = PanelData.read(panel, exog, self.runner.errors, old.season, old.source)
        other = max(old.histories.values(), key=len, default=None)
        unseen = {k: y for k, y in new.histories.items() if k not in old.histories}
        if other is not None:
            unseen = {key: on_calendar_of(other, y) for key, y in unseen.items()}
        earlier = split_exog(old.table, old.histories | unseen, old.source) if unseen else {}
        tables = dict(new.exogs)
        for key, own in new.exogs.items():
            if exog is None or isinstance(own, NoTable):
                kept = earlier[key] if key in unseen else None
                tables[key] = own if isinstance(kept, NoTable) else kept
        table = old.table if exog is None else exog
        return replace(new, histories=new.histories | unseen, exogs=tables, table=table)

    def _advance(self, new: PanelData, executor: Executor | None, keep: bool) -> Self:
        runner, old = replace(self.runner, executor=executor), self.data
        known = {k: (self[k], *job) for k, job in new.jobs().items() if k in self}
        fresh = {k: self._whole(k, *job) for k, job in new.jobs().items() if k not in self}
        updated = runner.map(_update, known, "update")

        histories = (old.histories if keep else {}) | {k: job[0] for k, job in fresh.items()}
        histories |= {k: fit.history for k, fit in updated.items()}
        exogs = old.exogs | {key: table for key, table in new.exogs.items() if table is not None}
        tables = {k: updated[k].exog if k in updated else exogs.get(k) for k in histories}
        data = replace(new, histories=histories, exogs=tables, failures={})
        fitted = fit_each(self.model, {}, data.only(fresh), runner)

        outcomes: dict[Key, Any] = {**self, **self.failures} if keep else dict(new.histories)
        for part in (updated, updated.failures, fitted, fitted.failures, new.failures):
            outcomes.update(part)
        done = sort_out(outcomes)
        return replace(self, results=done.results, failures=done.failures, data=data)

    def _parts(self) -> dict[Key, Series]:
        """The histories of the user's own series."""
        return self.data.histories

    def _whole(self, key: Key, rows: Series, table: Any) -> tuple[Series, Any]:
        """All that is known of a series that has no fit, such as one that was too short."""
        if key in self.data.histories:
            rows = merge(self.data.histories[key], rows)
        return rows, self.data.exogs.get(key) if table is None else table

    def _split(self, exog: TableLike | None, keys: Collection[Key]) -> dict[Key, TableLike | None]:
        """The table for each of `keys`, or None where `exog` leaves the fit's own in place."""
        tables = split_exog(exog, self.data.histories, self.data.source)
        listed = {key: table for key, table in tables.items() if not isinstance(table, NoTable)}
        by_key = exog if isinstance(exog, Mapping) and any(key in exog for key in tables) else ()
        strays = [key for key in by_key if key not in tables and key not in self.failures]
        if strays and any(key not in listed for key in keys):  # then it may be a misspelling
            raise ValueError(f"exog has a table for {strays[0]!r}, which is not in the panel")
        if tables and not listed:
            raise ValueError("exog has rows for none of the panel's series; check its id column")
        return {key: listed.get(key) for key in keys}


def as_windows(data: PanelData) -> PanelData:
    """The same series, marked to replace a history and not to be merged into it."""
    return replace(data, histories={k: each.as_window() for k, each in data.histories.items()})


def fit_each(
    model: Forecaster, known: Mapping[Key, Fitted], data: PanelData, runner: Runner
) -> FittedPanel:
    """Fit each series whose fit is not `known`, by a `model` that has done its learning."""
    jobs = {key: job for key, job in data.jobs().items() if key not in known}
    done = runner.map_many(model._fit_each, jobs, "fit", rows_for(model, data))
    fits = {k: known.get(k) or done[k] for k in data.histories if k not in done.failures}
    failures = done.failures | data.failures
    return FittedPanel(fits, failures, model, data, replace(runner, executor=None))


def forecast_each(
    model: Forecaster,
    known: Mapping[Key, Fitted],
    data: PanelData,
    horizon: Horizon | Mapping[Any, Horizon],
    runner: Runner,
) -> Forecasts:
    """`fit_each(...).forecast(horizon)`, but no fit is kept, or sent back from a worker."""
    ahead = _horizons(horizon, data.histories)
    jobs = {key: (known.get(key), *job, ahead[key]) for key, job in data.jobs().items()}
    task = partial(_fit_and_forecast, model)
    done = runner.map_many(task, jobs, "forecast", rows_for(model, data))
    return _gather(done, data, data.failures)


def rows_for(model: Forecaster, data: PanelData) -> dict[Key, int] | None:
    """The length of each series, by which the runner forms chunks if the model wants them."""
    return {key: len(y) for key, y in data.histories.items()} if model.takes_many else None


def _horizons(
    horizon: Horizon | Mapping[Any, Horizon], keys: Collection[Key]
) -> Mapping[Key, Horizon]:
    if isinstance(horizon, int):
        floats = FLOATS_A_STEP * as_count(horizon, "horizon") * len(keys)
        require_memory(floats, f"a horizon of {horizon:,} for each series", "ask for fewer steps")
    if not isinstance(horizon, Mapping):
        return dict.fromkeys(keys, horizon)
    if absent := [key for key in keys if key not in horizon]:
        raise ValueError(f"horizon has no entry for series {absent[0]!r}; give one for each")
    return horizon


def _update(fitted: Fitted, rows: Series, exog: TableLike | None) -> Fitted:
    return fitted.update(rows, exog)


def _fit_and_forecast(
    model: Forecaster,
    known: Sequence[Fitted | None],
    series: Sequence[Series],
    exogs: Sequence[TableLike | None],
    horizons: Sequence[Horizon],
) -> list[Made]:
    unfit = [(y, exog) for fit, y, exog in zip(known, series, exogs) if fit is None]
    fresh = iter(model._fit_each(*zip(*unfit)) if unfit else ())
    return _forecast([fit or next(fresh) for fit in known], horizons, [None] * len(known))


def _forecast(
    fits: Sequence[Fitted], horizons: Sequence[Horizon], exogs: Sequence[TableLike | None]
) -> list[Made]:
    forecasts, errors = forecast_many(fits, horizons, exogs), (f._one_step_errors() for f in fits)
    return list(zip(forecasts, (e if e is None else e[-copula.MEMORY :].copy() for e in errors)))


def _gather(done: Results[Made], data: PanelData, failures: dict[Key, Exception]) -> Forecasts:
    forecasts = {key: forecast for key, (forecast, _) in done.items()}
    errors = {key: errors for key, (_, errors) in done.items()}
    id = None if data.source is None else data.source.id
    return Forecasts(forecasts, done.failures | failures, data.histories, errors, id)
