"""Forecasts made elsewhere, read from a long table such as a hub or statsforecast gives."""

import re
from functools import cache
from typing import Any

import numpy as np

from probfc._checks import Array, as_levels, as_vector, column_names, refuse_where
from probfc._run import require_memory
from probfc.backtesting.many import Backtests
from probfc.backtesting.run import Backtest
from probfc.distributions import Point, Quantiles
from probfc.series import Series
from probfc.series.clock import read_times
from probfc.series.kinds import Key
from probfc.series.panel import group_rows, id_columns
from probfc.series.tables import require_columns

CROSS_VALIDATION = ["unique_id", "ds", "cutoff", "y"]  # statsforecast's columns, beside its models'
BOUND = re.compile(r"(.+)-(lo|hi)-([\d.]+)")  # such as AutoETS-lo-90


def from_frame(
    frame: Any,
    *,
    time: Key = "ds",
    observed: Key = "y",
    predicted: Any = None,
    tau: Any = None,
    horizon: Key = None,
    id: Any = None,
) -> Backtest | Backtests | dict[Key, Backtest | Backtests]:
    """Read forecasts made elsewhere from a long table, to score and compare them.

    The table of statsforecast's `cross_validation` needs no other argument. A forecast that the
    table lacks becomes an unobserved case, which is never scored. If the times are not evenly
    spaced, each is one step after the one before.

    Parameters
    ----------
    frame : pandas or polars frame, or dict of columns
        A row for each forecast and level, in any order. The other arguments name its columns.
    time : column name
        The time of the outcome.
    observed : column name
        The outcome.
    predicted : column name, optional
        One model's forecast. Beside columns such as "AutoETS-lo-90" and "AutoETS-hi-90", it is the
        median of those quantiles. Left out, every model of a statsforecast table is read.
    tau : column name, optional
        The quantile level. Left out, the forecasts are points, or have their bounds beside them.
    horizon : column name, optional
        The steps ahead, counted from 1. Left out, they are counted from the column "cutoff", the
        last time seen. Without that, every forecast is of the next step.
    id : column name or list of them, optional
        The series; a list gives tuples as keys. In a statsforecast table it is "unique_id".

    Returns
    -------
    Backtest, Backtests or dict
        `Backtests` if `id` tells series apart. Without `predicted`, a dict from each model's name
        to its result, which `compare` takes.

    Examples
    --------
    >>> hub = {"week": [1, 1, 2, 2], "q": [0.1, 0.9] * 2, "value": [3, 8, 4, 7], "y": [5, 5, 9, 9]}
    >>> run = from_frame(hub, time="week", observed="y", predicted="value", tau="q")
    >>> run.summary(alpha=0.2)["coverage"]
    array([0.5])
    """
    names = column_names(frame) or []
    if id is None and set(CROSS_VALIDATION) <= set(names):
        id = "unique_id"
    given = [name for name in (predicted, tau, horizon, *id_columns(id)) if name is not None]
    require_columns(frame, [time, observed, *given])
    y = as_vector(frame[observed], f"column {observed!r}", missing=True)
    series = {None: np.arange(len(y))} if id is None else group_rows(frame, id)
    places = _places(frame, time, horizon, series)

    def read(model: Key) -> Backtest | Backtests:
        levels, values = _quantiles(frame, model, tau)
        runs = {
            key: _lay_out(*places[key], levels[rows], values[rows], y[rows])
            for key, rows in series.items()
        }
        return runs[None] if id is None else Backtests(runs, {})

    if predicted is not None:
        return read(predicted)
    if "cutoff" not in names:
        raise ValueError(f"predicted is missing; name the forecasts' column among {names}")
    others = [name for name in names if name not in (time, observed, "cutoff", *given)]
    return {name: read(name) for name in others if not BOUND.fullmatch(str(name))}


def _quantiles(frame: Any, model: Key, tau: Any) -> tuple[Array, Array]:
    """The levels and values in each row, shaped (rows, quantiles). A point has the level 0."""
    columns = {0.0: model}
    if tau is None:
        matches = (BOUND.fullmatch(str(name)) for name in column_names(frame) or [])
        for bound in (match for match in matches if match and match[1] == model):
            columns.pop(0.0, None)
            sign = 1 if bound[2] == "hi" else -1
            columns |= {0.5: model, 0.5 + sign * float(bound[3]) / 200: bound[0]}
    values = np.column_stack([as_vector(frame[n], f"column {n!r}") for n in columns.values()])
    levels = list(columns) if tau is None else as_levels(frame[tau], f"column {tau!r}")[:, None]
    return np.broadcast_to(np.round(levels, 9), values.shape), values


def _places(
    frame: Any, time: Key, horizon: Key, series: dict[Any, Array]
) -> dict[Key, tuple[Series, Array, Array]]:
    """For each series: a grid of times, and the position on it and steps ahead of each row."""
    ticks, clock = read_times(frame[time], f"column {time!r}")

    @cache  # most series share their times
    def grid_of(times: tuple[Any, ...]) -> Series:
        return Series(np.zeros(len(times)), clock.show(np.array(times)))

    def locate(times: Array) -> tuple[Series, Array]:
        distinct, which = np.unique(times, return_inverse=True)
        grid = grid_of(tuple(distinct.tolist()))
        return grid, np.flatnonzero(grid.values == 0)[which]

    places = {}
    if horizon is None and "cutoff" in (column_names(frame) or []):
        cutoff = clock.adopt(*read_times(frame["cutoff"], "column 'cutoff'"), "column 'cutoff'")
        refuse_where(ticks <= cutoff, ticks, f"column {time!r}", "it must come after its cutoff")
        for key, rows in series.items():
            grid, both = locate(np.r_[ticks[rows], cutoff[rows]])
            position, origin = np.split(both, 2)
            places[key] = grid, position, position - origin
        return places
    ahead = as_vector(np.ones(len(ticks)) if horizon is None else frame[horizon], "horizon")
    refuse_where((ahead < 1) | (ahead % 1 != 0), ahead, "horizon", "count whole steps from 1")
    grid, position = locate(ticks)
    return {key: (grid, position[rows], ahead[rows].astype(int)) for key, rows in series.items()}


def _lay_out(
    grid: Series, position: Array, ahead: Array, level: Array, value: Array, observed: Array
) -> Backtest:
    """The rows of one series, on a grid of origins, horizons and levels."""
    column = ahead - 1
    end = position - column  # where on the grid the forecast's first step lies
    step = int(np.gcd.reduce(end - end.min())) or 1
    row, ends = (end - end.min()) // step, np.arange(end.min(), end.max() + 1, step)
    taus, place = np.unique(level, return_inverse=True)
    shape = (len(ends), int(column.max()) + 1, len(taus))
    require_memory(4 * np.prod(shape, dtype=float), "this grid of forecasts", "check the horizons")
    y, values, given = np.full(shape[:2], np.nan), np.zeros(shape), np.zeros(shape, int)
    cell = row[:, None], column[:, None], place.reshape(level.shape)
    y[row, column], values[cell] = observed, value
    np.add.at(given, cell, 1)
    mixed, differs = np.zeros(y.shape, bool), np.abs(y[row, column] - observed) > 0
    mixed[row[differs], column[differs]] = True

    cells = (ends[:, None] + np.arange(shape[1])).ravel()
    # A calendar also dates the empty cells beyond the table's own times; a list of times cannot.
    ticks = grid.calendar.at(cells if grid.regular else cells.clip(0, len(grid) - 1))
    forecasts = Quantiles(values, taus) if taus[0] else Point(values[..., 0])
    run = Backtest(y, forecasts, step=step)
    run = run._with(ticks=ticks.reshape(y.shape), clock=grid.calendar.clock)
    _refuse(run, (given > 1).any(-1), "is given twice; keep one model, and name the series in id")
    _refuse(run, given.any(-1) & ~given.all(-1), "lacks a level; keep those that all have")
    _refuse(run, mixed, "has more than one outcome; name the series in id")
    return run


def _refuse(run: Backtest, bad: Any, problem: str) -> None:
    if bad.any():
        when, ahead = run.clock.label(run.ticks[bad][0]), np.argwhere(bad)[0, 1] + 1
        raise ValueError(f"the forecast of {when} at horizon {ahead} {problem}")
