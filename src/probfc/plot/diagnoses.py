"""One figure that shows whether a backtest can be trusted."""

from typing import Any

import numpy as np

from probfc.backtesting import Backtest, Backtests
from probfc.backtesting.diagnosis import diagnose
from probfc.plot._style import COLORS, GREY, INK, Axes, finish, mark_times, marked_style, plain
from probfc.plot.backtests import coverage_by_horizon, coverage_over_time
from probfc.plot.checks import draw_histogram
from probfc.series.result_table import Table

LAYOUT = [["text"] * 3, ["calibration", "horizon", "errors"], ["time", "time", "skill"]]
VERDICT_COLORS = {True: COLORS[0], False: COLORS[1], None: "#666666"}


def diagnosis(
    run: Backtest | Backtests,
    baseline: Backtest | Backtests | None = None,
    *,
    alpha: float | None = None,
) -> dict[str, Axes]:
    """A backtest's calibration, coverage, errors and skill, under the sentences of `pf.diagnose`.

    Parameters
    ----------
    run : Backtest or Backtests
        The backtest to check, of one series or many.
    baseline : Backtest or Backtests, optional
        The run to beat. Left out, it is the best of `Naive`, `SeasonalNaive` and `Climatology`.
    alpha : float, optional
        The intervals' level. Left out, it is `run.alpha`.

    Returns
    -------
    dict of matplotlib Axes
        The panels of a new figure: "text", "calibration", "horizon", "errors", "time" and "skill".

    Examples
    --------
    >>> import probfc as pf
    >>> run = pf.backtest(pf.Drift(), pf.datasets.nile(), horizon=2, origins=40)
    >>> diagnosis(run)["errors"].get_ylabel()
    'autocorrelation of errors'
    """
    import matplotlib.pyplot as plt

    found = diagnose(run, baseline, alpha=alpha)
    size = {"figsize": (10, 7.5), "height_ratios": (2, 3, 3)}
    _, axes = plt.subplot_mosaic(LAYOUT, layout="constrained", **size)  # type: ignore[call-overload]
    for i, finding in enumerate(found.findings.values()):
        height, color = 0.95 - i / len(found.findings), VERDICT_COLORS[finding.passed]
        axes["text"].text(0, height, finding.mark, color=color, weight="bold", va="top")
        axes["text"].text(0.08, height, plain(finding.text), color=INK, va="top")
    axes["text"].set_axis_off()
    claimed, level = found.evidence["coverage"]["claimed"][0], alpha or run.alpha
    for name, plot in {"horizon": coverage_by_horizon, "time": coverage_over_time}.items():
        if claimed > 1 - 0.9 * level:  # as it is for counts
            axes[name].axhline(claimed, color=GREY, linestyle="--", label=f"claimed {claimed:.0%}")
        plot(run, alpha=alpha, ax=axes[name])
        axes[name].set_ylim(min(axes[name].get_ylim()[0], 1 - 2.5 * level), 1 + level / 10)
    for name, draw in {"calibration": _pit, "errors": _errors, "skill": _skill}.items():
        if found.evidence[name] is None:
            axes[name].text(0.5, 0.5, f"{name}: nothing to show", color=GREY, ha="center")
            axes[name].set_axis_off()
        else:
            draw(axes[name], found.evidence[name])
    return axes


def _pit(ax: Axes, counts: Any) -> None:
    draw_histogram(ax, counts, np.linspace(0, 1, len(counts) + 1))
    finish(ax, "PIT", "density").set_title("")  # the sentences give the verdict


def _errors(ax: Axes, table: Table) -> None:
    lag, band = table["lag"], table["band"]
    ax.bar(lag, 2 * band, 1, bottom=-band, color=GREY, alpha=0.3, linewidth=0, label="noise")
    ax.bar(lag, table["correlation"], 0.6, color=COLORS[0])
    ax.axhline(0, color=INK, linewidth=1)
    ax.set_ylim(np.clip(ax.get_ylim(), -1, 1))
    mark_times(ax, lag)
    finish(ax, "origins apart", "autocorrelation of errors")


def _skill(ax: Axes, found: dict[str, Any]) -> None:
    table, ends = found["by_horizon"], np.array([found["skill_lower"], found["skill_upper"]])
    if np.isfinite(ends).all():
        ax.axhspan(*ends, color=GREY, alpha=0.3, linewidth=0, label="overall, 95% interval")
    ax.plot(table["horizon"], table["skill"], **marked_style(0))
    ax.axhline(0, color=INK, linewidth=1)
    mark_times(ax, table["horizon"])
    finish(ax, "steps ahead", f"skill against {found['name']}")
