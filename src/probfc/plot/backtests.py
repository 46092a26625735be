"""Pictures of backtests. Each takes one run, or a dict of runs by name."""

from typing import Any

import numpy as np

from probfc._checks import Array, as_count
from probfc.plot._style import (
    GREY,
    Axes,
    finish,
    line_style,
    mark_times,
    marked_style,
    named,
    new_axes,
    percent,
)


def coverage_over_time(
    runs: Any,
    *,
    alpha: float | None = None,
    window: int | None = None,
    horizon: int | None = None,
    ax: Axes = None,
) -> Axes:
    """Coverage over the last `window` origins, of one step ahead (`horizon`) or of all of them.

    An overall 90% can hide long spells far below it. The window is 100 origins when left out, or a
    quarter of the shortest run if that is less.

    >>> import probfc as pf
    >>> run = pf.backtest(pf.Naive(), pf.datasets.nile(), horizon=2, origins=40)
    >>> coverage_over_time(run).get_ylabel()
    'coverage, last 10 origins'
    """
    runs = _as_runs(runs)
    shortest = min(len(run.y) for run in runs.values())
    window = as_count(min(100, -(-shortest // 4)) if window is None else window, "window")
    if window > shortest:
        raise ValueError(f"window is {window}, but a run has only {shortest} origins")
    ax = ax or new_axes()
    for i, (name, run) in enumerate(runs.items()):
        steps = slice(None) if horizon is None else [_column(run, horizon)]
        covered = run.covered(alpha)[:, steps]
        hits, seen = np.nansum(covered, axis=1), (~np.isnan(covered)).sum(axis=1)
        hits, seen = (np.convolve(each, np.ones(window), "valid") for each in (hits, seen))
        time = run.time[:, steps][window - 1 :, 0]
        ax.plot(time, _share(hits, seen), label=name, **line_style(i))
        mark_times(ax, time)
    _draw_nominal(ax, runs, alpha)
    return finish(ax, "time", f"coverage, last {window} origins")


def coverage_by_horizon(runs: Any, *, alpha: float | None = None, ax: Axes = None) -> Axes:
    """Coverage at each step ahead.

    >>> import probfc as pf
    >>> run = pf.backtest(pf.Naive(), pf.datasets.nile(), horizon=2, origins=40)
    >>> coverage_by_horizon({"naive": run}).get_xlabel()
    'steps ahead'
    """
    runs, ax = _as_runs(runs), ax or new_axes(size=(5, 3.6))
    for i, (name, run) in enumerate(runs.items()):
        covered = run.covered(alpha)
        steps = np.arange(1, covered.shape[1] + 1)
        share = _share(np.nansum(covered, axis=0), (~np.isnan(covered)).sum(axis=0))
        ax.plot(steps, share, label=name, **marked_style(i))
        mark_times(ax, steps)
    _draw_nominal(ax, runs, alpha)
    return finish(ax, "steps ahead", "coverage")


def alpha_t(runs: Any, *, horizon: int = 1, ax: Axes = None) -> Axes:
    """The level at which an adaptive conformal method worked. A miss lowers it.

    >>> import probfc as pf
    >>> run = pf.backtest(pf.Naive(), pf.datasets.nile(), horizon=1, origins=70)
    >>> alpha_t(run.conformalize(pf.conformal.ACI(alpha=0.2, window=20))).get_xlabel()
    'time'
    """
    runs = _as_runs(runs)
    if static := [name for name, run in runs.items() if run.alpha_t is None]:
        raise ValueError(f"{static[0]} has no alpha_t; pass run.conformalize(method)")
    ax = ax or new_axes()
    for i, (name, run) in enumerate(runs.items()):
        step = _column(run, horizon)
        ax.plot(run.time[:, step], run.alpha_t[:, step], label=name, **line_style(i))
        mark_times(ax, run.time[:, step])
    for alpha in {run.alpha for run in runs.values()}:
        ax.axhline(alpha, color=GREY, linewidth=1, zorder=1, label=f"target {alpha:g}")
    return finish(ax, "time", r"working level $\alpha_t$")


def _as_runs(runs: Any) -> dict[str, Any]:
    runs = named(runs, "backtest")
    for run in runs.values():
        if not hasattr(run, "covered"):
            raise TypeError(f"runs must be a Backtest or a dict of them, got {type(run).__name__}")
    return runs


def _column(run: Any, horizon: int) -> int:
    if as_count(horizon, "horizon") > run.y.shape[1]:
        raise ValueError(f"horizon is {horizon}, but the run looks {run.y.shape[1]} step(s) ahead")
    return int(horizon) - 1


def _share(hits: Array, seen: Array) -> Array:
    return hits / np.where(seen > 0, seen, np.nan)


def _draw_nominal(ax: Axes, runs: dict[str, Any], alpha: float | None) -> None:
    for level in {1 - (alpha or run.alpha) for run in runs.values()}:
        ax.axhline(level, color=GREY, linewidth=1, zorder=1, label=f"nominal {percent(level)}")
