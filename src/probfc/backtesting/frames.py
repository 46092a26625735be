"""Forecasts made elsewhere, read from a long table such as a forecast hub publishes."""

from typing import Any

import numpy as np

from probfc._checks import Array, as_levels, as_vector, refuse_where
from probfc._run import require_memory
from probfc.backtesting.many import Backtests
from probfc.backtesting.run import Backtest
from probfc.distributions import Point, Quantiles
from probfc.series import Series
from probfc.series.clock import read_times
from probfc.series.panel import group_rows, id_columns
from probfc.series.tables import require_columns


def from_frame(
    frame: Any,
    *,
    time: Any,
    observed: Any,
    predicted: Any,
    tau: Any = None,
    horizon: Any = None,
    id: Any = None,
) -> Any:
    """One model's forecasts as a `Backtest`, or as `Backtests` if `id` tells series apart.

    A forecast that the table lacks becomes an unobserved case, which is never scored. If the
    times are not evenly spaced, each is one step after the one before.

    Parameters
    ----------
    frame : pandas or polars frame, or dict of columns
        A row for each forecast and level, in any order. The other arguments name its columns.
    time, observed, predicted
        The time of the outcome, the outcome, and the forecast of it.
    tau
        The quantile level. Left out, the forecasts are points.
    horizon
        The steps ahead, counted from 1. Left out, every forecast is of the next step.
    id
        The series; a list of names gives tuples as keys.

    Examples
    --------
    >>> hub = {"week": [1, 1, 2, 2], "q": [0.1, 0.9] * 2, "value": [3, 8, 4, 7], "y": [5, 5, 9, 9]}
    >>> run = from_frame(hub, time="week", observed="y", predicted="value", tau="q")
    >>> run.summary(alpha=0.2)["coverage"]
    array([0.5])
    """
    optional = [name for name in (tau, horizon, *id_columns(id)) if name is not None]
    require_columns(frame, [time, observed, predicted, *optional])
    y = as_vector(frame[observed], f"column {observed!r}", missing=True)
    value = as_vector(frame[predicted], f"column {predicted!r}")
    level = np.zeros(len(y)) if tau is None else as_levels(frame[tau], f"column {tau!r}").round(9)
    ahead = np.ones(len(y)) if horizon is None else as_vector(frame[horizon], f"column {horizon!r}")
    refuse_where((ahead < 1) | (ahead % 1 != 0), ahead, "horizon", "count whole steps from 1")
    ticks, clock = read_times(frame[time], f"column {time!r}")
    ticks, which = np.unique(ticks, return_inverse=True)
    grid = Series(np.zeros(len(ticks)), clock.show(ticks))
    columns = np.flatnonzero(grid.values == 0)[which], ahead.astype(int) - 1, level, value, y
    if id is None:
        return _lay_out(grid, *columns)
    runs = {
        key: _lay_out(grid, *(column[rows] for column in columns))
        for key, rows in group_rows(frame, id).items()
    }
    return Backtests(runs, {})


def _lay_out(
    grid: Series, position: Array, column: Array, level: Array, value: Array, observed: Array
) -> Backtest:
    """The rows of one series, on a grid of origins, horizons and levels."""
    end = position - column  # where on the grid the forecast's first step lies
    step = int(np.gcd.reduce(end - end.min())) or 1
    row, ends = (end - end.min()) // step, np.arange(end.min(), end.max() + 1, step)
    taus, place = np.unique(level, return_inverse=True)
    shape = (len(ends), int(column.max()) + 1, len(taus))
    require_memory(4 * np.prod(shape, dtype=float), "this grid of forecasts", "check the horizons")
    y, values, given = np.full(shape[:2], np.nan), np.zeros(shape), np.zeros(shape, int)
    y[row, column], values[row, column, place] = observed, value
    np.add.at(given, (row, column, place), 1)
    mixed = np.zeros(y.shape, bool)
    np.logical_or.at(mixed, (row, column), np.abs(y[row, column] - observed) > 0)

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
