"""A forecaster fitted to a panel.

Every forecaster takes a panel in two stages. First it may learn something across the series, as
`Pooled` does. What it has become then fits each series apart, so that stage can run anywhere.
"""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from probfc._checks import Array, as_count
from probfc._run import require_memory
from probfc.forecasters.panel import copula
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.runner import Results, Runner, failure, sort_out, split_exog
from probfc.forecasters.result import Forecast
from probfc.series import Series, as_series, merge
from probfc.series.panel import collects, with_absent

FLOATS_A_STEP = 20  # that a forecast holds, at the least


@dataclass(frozen=True)
class PanelData:
    """The series of a panel, their regressors, and the error of each that could not be read."""

    histories: dict[Any, Series]
    exogs: dict[Any, Any]
    failures: dict[Any, Exception]
    source: Any  # the user's panel, whose column names a long frame of regressors shares

    @classmethod
    def read(
        cls,
        panel: Mapping[Any, Any],
        exog: Any,
        errors: str,
        season: Any = None,
        source: Any = None,
    ) -> Self:
        """Read what a user gave. `source` is an earlier panel that this one continues."""
        if not panel:
            raise ValueError("y is an empty dict; give at least one series")
        collect, outcomes = collects(errors), dict[Any, Any]()
        for key, series in panel.items():
            try:
                outcomes[key] = as_series(series, season)
            except (TypeError, ValueError) as error:
                outcomes[key] = failure(error, key, collect)
        read = sort_out(outcomes | getattr(panel, "failures", {}))
        source = panel if hasattr(panel, "regressors") or source is None else source
        return cls(read.results, split_exog(exog, read, source), read.failures, source)

    def jobs(self) -> dict[Any, tuple[Any, ...]]:
        """Each series with its table."""
        return {key: (history, self.exogs[key]) for key, history in self.histories.items()}


@dataclass(frozen=True, eq=False, repr=False)
class FittedPanel(Results[Any]):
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

    model: Any
    data: PanelData
    runner: Runner

    def forecast(
        self, horizon: Any, exog: Any = None, *, executor: Executor | None = None
    ) -> Forecasts:
        """Forecast each series from its own last row.

        Parameters
        ----------
        horizon : int, times, or dict
            How many steps to forecast, or at which times: for all series, or by key.
        exog : table, dict of tables, or long frame, optional
            Regressors, if those given to `fit` stop short of the horizon.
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
        done = replace(self.runner, executor=executor).map(_forecast, jobs, "forecast")
        return _gather(done, self.data.histories, self.failures)

    def update(
        self, panel: Mapping[Any, Any], exog: Any = None, *, executor: Executor | None = None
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
        new = PanelData.read(rows, exog, self.runner.errors, source=self.data.source)
        return self._advance(new, executor, keep=True)

    def restart(
        self, panel: Mapping[Any, Any], exog: Any = None, *, executor: Executor | None = None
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
        new = PanelData.read(panel, exog, self.runner.errors, source=self.data.source)
        return self._advance(as_windows(new), executor, keep=False)

    def _advance(self, new: PanelData, executor: Executor | None, keep: bool) -> Self:
        runner, old = replace(self.runner, executor=executor), self.data
        known = {k: (self[k], *job) for k, job in new.jobs().items() if k in self}
        fresh = {k: self._whole(k, *job) for k, job in new.jobs().items() if k not in self}
        updated = runner.map(_update, known, "update")

        histories = (old.histories if keep else {}) | {k: job[0] for k, job in fresh.items()}
        histories |= {k: getattr(fit, "history", new.histories[k]) for k, fit in updated.items()}
        exogs = old.exogs | {key: table for key, table in new.exogs.items() if table is not None}
        tables = {key: getattr(updated.get(key), "exog", exogs.get(key)) for key in histories}
        # A forecaster that has learned keeps to that, but may have more to learn for new series.
        model = learn(self.model, histories, tables, runner) if fresh else self.model
        fitted = runner.map(partial(_fit, model), fresh, "fit")

        outcomes = {**self, **self.failures} if keep else dict.fromkeys(new.histories)
        for part in (updated, updated.failures, fitted, fitted.failures, new.failures):
            outcomes.update(part)
        done, data = sort_out(outcomes), PanelData(histories, tables, {}, new.source)
        return replace(self, results=done.results, failures=done.failures, model=model, data=data)

    def _parts(self) -> dict[Any, Series]:
        """The histories of the user's own series."""
        return self.data.histories

    def _whole(self, key: Any, rows: Series, table: Any) -> tuple[Series, Any]:
        """All that is known of a series that has no fit, such as one that was too short."""
        if key in self.data.histories:
            rows = merge(self.data.histories[key], rows)
        return rows, self.data.exogs.get(key) if table is None else table

    def _split(self, exog: Any, keys: Mapping[Any, Any]) -> dict[Any, Any]:
        return split_exog(exog, {key: self.data.histories[key] for key in keys}, self.data.source)


def as_windows(data: PanelData) -> PanelData:
    """The same series, marked to replace a history and not to be merged into it."""
    return replace(data, histories={k: each.as_window() for k, each in data.histories.items()})


def fit_panel(model: Any, panel: Mapping[Any, Any], exog: Any, runner: Runner) -> FittedPanel:
    """Fit any forecaster to a panel, even one of the user's that knows only single series."""
    data = PanelData.read(panel, exog, runner.errors)
    if hasattr(model, "_fit_panel"):
        return model._fit_panel(data, runner)
    return fit_each(model, data, runner)


def fit_each(model: Any, data: PanelData, runner: Runner) -> FittedPanel:
    """Learn across the series, and then fit each."""
    learned = learn(model, data.histories, data.exogs, runner)
    done = runner.map(partial(_fit, learned), data.jobs(), "fit")
    failures = done.failures | data.failures
    return FittedPanel(done.results, failures, learned, data, replace(runner, executor=None))


def forecast_each(model: Any, data: PanelData, horizon: Any, runner: Runner) -> Forecasts:
    """`fit_each(...).forecast(horizon)`, but no fit is kept, or sent back from a worker."""
    ahead = _horizons(horizon, data.histories)
    learned = learn(model, data.histories, data.exogs, runner)
    jobs = {key: (*job, ahead[key]) for key, job in data.jobs().items()}
    done = runner.map(partial(_fit_and_forecast, learned), jobs, "forecast")
    return _gather(done, data.histories, data.failures)


def learns_across(model: Any) -> bool:
    """Whether the forecast of one series depends on the others in its panel."""
    return getattr(model, "learns_across", False)


def learn(model: Any, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner) -> Any:
    """The forecaster that `model` becomes by learning across these series."""
    return model._learn(histories, exogs, runner) if hasattr(model, "_learn") else model


def one_step_errors(fitted: Any) -> Array | None:
    """A fit's own errors on its history, if it keeps any."""
    return fitted._one_step_errors() if hasattr(fitted, "_one_step_errors") else None


def _horizons(horizon: Any, keys: Mapping[Any, Any]) -> Mapping[Any, Any]:
    if isinstance(horizon, int):
        floats = FLOATS_A_STEP * as_count(horizon, "horizon") * len(keys)
        require_memory(floats, f"a horizon of {horizon:,} for each series", "ask for fewer steps")
    if not isinstance(horizon, Mapping):
        return dict.fromkeys(keys, horizon)
    if absent := [key for key in keys if key not in horizon]:
        raise ValueError(f"horizon has no entry for series {absent[0]!r}; give one for each")
    return horizon


def _fit(model: Any, series: Series, exog: Any) -> Any:
    return model.fit(series, exog)


def _fit_and_forecast(model: Any, series: Series, exog: Any, horizon: Any) -> Any:
    return _forecast(model.fit(series, exog), horizon)


def _update(fitted: Any, rows: Series, exog: Any) -> Any:
    return fitted.update(rows, exog)


def _forecast(fitted: Any, horizon: Any, exog: Any = None) -> tuple[Forecast, Array | None]:
    forecast = fitted.forecast(horizon) if exog is None else fitted.forecast(horizon, exog)
    errors = one_step_errors(fitted)
    return forecast, None if errors is None else errors[-copula.MEMORY :].copy()


def _gather(done: Results[Any], histories: dict[Any, Series], failures: Any) -> Forecasts:
    forecasts = {key: forecast for key, (forecast, _) in done.items()}
    errors = {key: errors for key, (_, errors) in done.items()}
    return Forecasts(forecasts, done.failures | failures, histories, errors)
