"""What all figures share: colours, axes, and labels that stay text."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from probfc._checks import Array

Axes = Any  # matplotlib is imported only when a figure is drawn

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in dash too.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv"
INK, GREY = "#222222", "#999999"


def line_style(i: int) -> dict[str, object]:
    """The colour and dash of the i-th line."""
    return {"color": COLORS[i % len(COLORS)], "linestyle": DASHES[i % len(DASHES)]}


def marked_style(i: int) -> dict[str, object]:
    """The same, with a marker at each point."""
    return line_style(i) | {"marker": MARKERS[i % len(MARKERS)], "markersize": 4}


def new_axes(rows: int = 1, size: tuple[float, float] = (8, 3.6)) -> Axes:
    """The axes of a new figure."""
    import matplotlib.pyplot as plt

    return plt.subplots(rows, figsize=size, sharex=True, layout="constrained")[1]


def plain(text: object) -> str:
    """A user's text, such that matplotlib neither reads it as maths nor hides it from a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def named(things: Any, default: str) -> dict[str, Any]:
    """A dict of labelled things, from such a dict or from one thing."""
    if not isinstance(things, Mapping):
        return {default: things}
    if not things:
        raise ValueError("there is nothing to draw: the dict is empty")
    return {plain(name): thing for name, thing in things.items()}


def is_panel(results: object) -> bool:
    """Whether these are the results of a panel's series, and not a dict of models by name."""
    return isinstance(results, Mapping) and hasattr(results, "failures")


def finish(ax: Axes, xlabel: str, ylabel: str, legend: bool = True) -> Axes:
    """Label the axes, keeping labels that they have, and add the legend."""
    ax.set(xlabel=ax.get_xlabel() or xlabel, ylabel=ax.get_ylabel() or ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    handles, labels = ax.get_legend_handles_labels()
    if legend and labels:
        once = dict(zip(labels, handles))
        ax.legend(once.values(), once.keys(), fontsize="small", framealpha=0.8, edgecolor="none")
    return ax


def place(ax: Axes, time: Array) -> Array:
    """Where these times lie on the x-axis. On axes that pandas drew, it counts periods."""
    if time.dtype.kind not in "MO" or not (freq := _pandas_frequency(ax)):
        return time
    import pandas as pd

    stamps = pd.DatetimeIndex(time).tz_localize(None)  # pandas goes by the local clock
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about business days
        periods = stamps.to_period(freq)
        if periods.nunique() == stamps.nunique():
            return periods.asi8
        start, end = periods.start_time, periods.end_time  # these times are finer than the axis
    return periods.asi8 + np.asarray((stamps - start) / (end - start))


def _pandas_frequency(ax: Axes) -> Any:
    sharing = ax.get_shared_x_axes().get_siblings(ax)
    return next((each.freq for each in sharing if getattr(each, "freq", None)), None)


def mark_times(ax: Axes, time: Array) -> None:
    """Tick dates briefly and on their own zone's clock, and whole numbers at whole numbers."""
    from matplotlib import dates, ticker

    if _pandas_frequency(ax):  # pandas has its own ticks, but has fixed the limits
        ax.autoscale(axis="x")
    elif time.dtype.kind in "MO":
        zone = getattr(time[0], "tzinfo", None)
        locator = dates.AutoDateLocator(zone, minticks=3, maxticks=8)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
    elif np.issubdtype(time.dtype, np.integer):
        ax.xaxis.set_major_locator(
            ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
