"""Pictures of backtests. Each takes one run, or a dict of runs by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from probfc._checks import as_count
from probfc.backtesting.cases import select
from probfc.backtesting.reports import Reports
from probfc.plot._style import (
    GREY,
    Axes,
    finish,
    is_panel,
    line_style,
    mark_times,
    marked_style,
    named,
    new_axes,
    percent,
    place,
)

LONGEST_WINDOW = 100  # origins

Runs = Reports | Mapping[Any, Reports]  # a backtest, a panel's, or several by name


def coverage_over_time(
    runs: Runs,
    *,
    alpha: float | None = None,
    window: int | None = None,
    horizon: int | None = None,
    ax: Axes = None,
) -> Axes:
    """Rolling coverage. An overall 90% can hide long periods far below it.

    Parameters
    ----------
    runs : Backtest, Backtests, or dict of them
        Each gets a line. The series of a panel are pooled.
    alpha : float, optional
        The intervals' level. Left out, it is each run's own.
    window : int, optional
        How many origins to average. Left out, a quarter of the shortest run, up to 100.
    horizon : int, optional
        One step ahead to show. Left out, all are pooled.
    ax : matplotlib Axes, optional
        Where to draw. Left out, on a new figure.

    Returns
    -------
    matplotlib Axes
        Those that were drawn on.

    Examples
    --------
    >>> import probfc as pf
    >>> run = pf.backtest(pf.Naive(), pf.datasets.nile(), horizon=2, origins=40)
    >>> coverage_over_time(run).get_ylabel()
    'coverage, last 10 origins'
    """
    runs = _as_runs(runs)
    tallies = {name: _hits_by_origin(run, alpha, horizon) for name, run in runs.items()}
    shortest = min(len(time) for time, _, _ in tallies.values())
    usual = min(LONGEST_WINDOW, -(-shortest // 4))
    window = as_count(usual if window is None else window, "window")
    if window > shortest:
        raise ValueError(f"window is {window}, but a run has only {shortest} origins")
    ax = ax or new_axes()
    for i, (name, (time, *counts)) in enumerate(tallies.items()):
        hits, seen = (np.convolve(each, np.ones(window), "valid") for each in counts)
        share = hits / np.where(seen > 0, seen, np.nan)
        ax.plot(place(ax, time[window - 1 :]), share, label=name, **line_style(i))
        mark_times(ax, time)
    _draw_nominal(ax, runs, alpha)
    return finish(ax, "time", f"coverage, last {window} origins")


def coverage_by_horizon(runs: Runs, *, alpha: float | None = None, ax: Axes = None) -> Axes:
    """Coverage at each step ahead.

    Parameters
    ----------
    runs : Backtest, Backtests, or dict of them
        Each gets a line. The series of a panel are pooled.
    alpha : float, optional
        The intervals' level. Left out, it is each run's own.
    ax : matplotlib Axes, optional
        Where to draw. Left out, on a new figure.

    Returns
    -------
    matplotlib Axes
        Those that were drawn on.

    Examples
    --------
    >>> import probfc as pf
    >>> run = pf.backtest(pf.Naive(), pf.datasets.nile(), horizon=2, origins=40)
    >>> coverage_by_horizon({"naive": run}).get_xlabel()
    'steps ahead'
    """
    runs, ax = _as_runs(runs), ax or new_axes(size=(5, 3.6))
    for i, (name, run) in enumerate(runs.items()):
        level, steps = run._level(alpha), run._groups("horizon")
        covered = np.concatenate([each.covered(level).ravel() for each in run._runs()])
        ax.plot(steps.labels, steps.mean(covered), label=name, **marked_style(i))
        mark_times(ax, steps.labels)
    _draw_nominal(ax, runs, alpha)
    return finish(ax, "steps ahead", "coverage")


def alpha_t(runs: Any, *, horizon: int | None = None, ax: Axes = None) -> Axes:
    """The level at which an adaptive conformal method worked. A miss lowers it.

    Parameters
    ----------
    runs : Backtest, or dict of them
        Results of `conformalize`. Each gets a line.
    horizon : int, optional
        The step ahead to show. Left out, the nearest.
    ax : matplotlib Axes, optional
        Where to draw. Left out, on a new figure.

    Returns
    -------
    matplotlib Axes
        Those that were drawn on.

    Examples
    --------
    >>> import probfc as pf
    >>> run = pf.backtest(pf.Naive(), pf.datasets.nile(), horizon=1, origins=70)
    >>> alpha_t(run.conformalize(pf.conformal.ACI(alpha=0.2, window=20))).get_xlabel()
    'time'
    """
    runs = _as_runs(dict(runs) if is_panel(runs) else runs)
    if static := [name for name, run in runs.items() if getattr(run, "alpha_t", None) is None]:
        raise ValueError(f"{static[0]} has no alpha_t; pass run.conformalize(method)")
    ax = ax or new_axes()
    for i, (name, run) in enumerate(runs.items()):
        column = _horizon(run, horizon) - run.horizons[0]
        time = run.time[:, column]
        ax.plot(place(ax, time), run.alpha_t[:, column], label=name, **line_style(i))
        mark_times(ax, time)
    for alpha in {run.alpha for run in runs.values()}:
        ax.axhline(alpha, color=GREY, linewidth=1, zorder=1, label=f"target {alpha:g}")
    return finish(ax, "time", r"working level $\alpha_t$")


def _as_runs(runs: Any) -> dict[str, Any]:
    runs = {"backtest": runs} if is_panel(runs) else named(runs, "backtest")
    for run in runs.values():
        if not isinstance(run, Reports):
            raise TypeError(f"runs must be a Backtest or a dict of them, got {type(run).__name__}")
    return runs


def _horizon(run: Reports, horizon: int | None) -> int:
    steps = run._groups("horizon").labels
    if horizon is not None and as_count(horizon, "horizon") not in steps:
        raise ValueError(f"horizon is {horizon}, but the run has steps {steps[0]} to {steps[-1]}")
    return int(horizon or steps[0])


def _hits_by_origin(run: Reports, alpha: float | None, horizon: int | None) -> tuple[Any, ...]:
    """For each origin: the time of its first case shown, its hits, and its observed cases."""
    cases = run._misses(alpha)
    if horizon is not None:
        cases = select(cases, cases["horizon"] == _horizon(run, horizon))
    # A panel's series may have different origins, which only their times can line up.
    origin = cases["start" if is_panel(run) else "origin"]
    _, first, row = np.unique(origin, return_index=True, return_inverse=True)
    time = run._runs()[0].clock.show(cases["time"][first])
    return time, np.bincount(row, cases["miss"] == 0), np.bincount(row, cases["miss"] >= 0)


def _draw_nominal(ax: Axes, runs: dict[str, Reports], alpha: float | None) -> None:
    for level in {1 - (alpha or run.alpha) for run in runs.values()}:
        ax.axhline(level, color=GREY, linewidth=1, zorder=1, label=f"nominal {percent(level)}")
