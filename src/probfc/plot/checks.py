"""Pictures of calibration: histograms that should be flat, and coverage that should be nominal."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc import scoring
from probfc._checks import Array, Seed
from probfc.distributions.batch import as_distribution, outcomes_for
from probfc.plot._bands import central_alphas
from probfc.plot._style import (
    COLORS,
    GREY,
    INK,
    Axes,
    finish,
    line_style,
    marked_style,
    named,
    new_axes,
)
from probfc.scoring.calibration import independent_counts

SIZE = (5, 3.6)


def pit_histogram(
    y: Any, forecast: Any = None, *, bins: int = 10, by: Any = None, ax: Axes = None
) -> Axes:
    """The PIT histogram and its diagnosis, with the band that a calibrated forecast stays in.

    Pass outcomes and their forecast, which gives the non-randomised histogram for counts; or PIT
    values alone. With labels in `by`, each group gets an outline and a diagnosis.

    >>> pit_histogram(np.linspace(0.3, 0.7, 100)).get_title()
    'too wide'
    """
    y = outcomes_for(forecast, y)
    ends = (y,) if forecast is None else as_distribution(forecast).pit_bounds(y)
    counts = independent_counts(*ends, bins=bins, by=by)
    ax, edges = ax or new_axes(size=SIZE), np.linspace(0, 1, bins + 1)
    if by is None:
        _draw_histogram(ax, counts, edges)
        return finish(ax, "PIT", "density")
    for i, (name, each) in enumerate(named(counts, "").items()):
        label = f"{name}: {scoring.diagnose_histogram(each)}"
        ax.stairs(
            each / each.mean(), edges, baseline=None, linewidth=2, label=label, **line_style(i)
        )
    fewest = min(counts.values(), key=np.sum)
    _draw_flat(ax, fewest, edges, 1, "95% band, smallest group")
    return finish(ax, "PIT", "density")


def rank_histogram(y: ArrayLike, members: Any, *, rng: Seed = 0, ax: Axes = None) -> Axes:
    """The rank histogram of an ensemble (an array or `Samples`), with its band and diagnosis.

    >>> rank_histogram(np.full(50, 9), members=[1, 2, 4]).get_title()
    'too low'
    """
    counts = scoring.rank_histogram(y, getattr(members, "draws", members), rng)
    ax = ax or new_axes(size=SIZE)
    _draw_histogram(ax, counts, np.arange(len(counts) + 1) - 0.5, level=counts.mean())
    ax.locator_params(axis="x", integer=True)
    return finish(ax, "members below the outcome", "cases")


def calibration(y: Any, forecast: Any = None, *, ax: Axes = None) -> Axes:
    """Observed against nominal coverage of the central intervals. Below the diagonal is too narrow.

    Pass outcomes with a forecast or a dict of them by name; or a backtest, or a dict of those.

    >>> import probfc as pf
    >>> calibration([0.1, -1.2, 0.7], pf.Normal(0, 1)).get_xlabel()
    'nominal coverage'
    """
    if forecast is None:
        runs = named(y, "backtest")
        if not all(hasattr(run, "forecasts") for run in runs.values()):
            raise TypeError("forecast is missing; give outcomes and a forecast, or a backtest")
        pairs = {name: (run.y, run.forecasts) for name, run in runs.items()}
    else:
        each = named(forecast, "forecast")
        pairs = {name: (outcomes_for(f, y), as_distribution(f)) for name, f in each.items()}
    ax = ax or new_axes(size=(4.4, 4.2))
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=1, label="calibrated")
    for i, (name, (outcomes, d)) in enumerate(pairs.items()):
        alphas = central_alphas(d, np.array([0.01, 0.05, *np.arange(1, 10) / 10]))
        observed = [scoring.coverage(outcomes, *d.interval(alpha=alpha)) for alpha in alphas]
        ax.plot(1 - alphas, observed, label=name, **marked_style(i))
    return finish(ax, "nominal coverage", "observed coverage")


def _draw_histogram(ax: Axes, counts: Array, edges: Array, level: float = 1) -> None:
    """Bars scaled so that a flat histogram stands at `level`."""
    heights = counts / counts.mean() * level
    ax.bar((edges[:-1] + edges[1:]) / 2, heights, 0.94 * np.diff(edges), color=COLORS[5])
    _draw_flat(ax, counts, edges, level, "95% band if calibrated")
    ax.set_title(ax.get_title() or scoring.diagnose_histogram(counts))


def _draw_flat(ax: Axes, counts: Array, edges: Array, level: float, label: str) -> None:
    band = np.array(scoring.uniform_band(round(counts.sum()), len(counts))) / counts.mean()
    ax.axhspan(*band * level, color=GREY, alpha=0.3, linewidth=0, label=label)
    ax.axhline(level, color=INK, linewidth=1)
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1.2 * ax.dataLim.y1))  # with room for the legend
