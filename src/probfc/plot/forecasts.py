"""Pictures of a forecast: its bands, some of its futures, and its parts."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Seed, as_generator, as_vector
from probfc.distributions import Distribution, Paths
from probfc.distributions.base import ForecastLike, as_distribution
from probfc.distributions.batch import own_entry
from probfc.forecasters import Forecast
from probfc.forecasters.structural.holidays import HolidayMap, holidays_around
from probfc.plot._bands import draw_bands
from probfc.plot._style import COLORS, GREY, INK, Axes, finish, mark_times, new_axes, place, plain
from probfc.series import Series, as_series
from probfc.series.kinds import PanelLike, SeriesLike

MOST_SERIES = 12  # of a panel that one figure shows

Drawn = ForecastLike | Mapping[Any, ForecastLike]
Data = SeriesLike | PanelLike | None  # or a pair (x, y)


def fan(
    forecast: Drawn,
    history: Data = None,
    *,
    outcomes: Data = None,
    x: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    label: str | None = None,
    color: str = COLORS[0],
    ax: Axes = None,
) -> Axes:
    """The median and nested central intervals.

    Parameters
    ----------
    forecast : Forecast, Distribution or mapping
        What to draw. A panel's forecasts get axes of their own, for the first 12 series.
    history : series, pair (x, y) or mapping, optional
        A series is drawn as a line; a pair, such as a regressor's training data, as dots.
    outcomes : series, pair (x, y) or mapping, optional
        What happened. Of a whole series, only the forecast's part is shown. Values without times of
        their own line up with the forecast's steps.
    x : numbers or dates, optional
        Where each case belongs. Left out: the forecast's times, or the steps after `history`.
    alpha : float or list of float, optional
        One band for each. Left out: 50%, 80% and 95%, or those that the forecast has.
    label : str, optional
        A name, to tell apart several forecasts on the same axes.
    color : str
        The colour of the forecast.
    ax : Axes, optional
        Where to draw, or one for each series of a panel. Left out, a new figure.

    Returns
    -------
    Axes
        The axes drawn on, or an array of them for a panel.

    Examples
    --------
    >>> import probfc as pf
    >>> fan(pf.Normal([4, 5], [1, 2]), history=[1, 2, 3]).get_xlabel()
    'time'
    """
    if isinstance(forecast, Mapping):
        options = {"x": x, "alpha": alpha, "label": label, "color": color}
        return _each_series(fan, forecast, ax, history=history, outcomes=outcomes, **options)
    d, time, past, labels = _lay_out(forecast, history, x)
    ax = ax or new_axes()
    _draw_data(ax, past, outcomes, time, in_time=labels[0] == "time")
    draw_bands(ax, d, time, alpha, color, "" if label is None else plain(label) + " ")
    return finish(ax, *labels)


def paths(
    forecast: Drawn,
    history: Data = None,
    *,
    n: int = 20,
    outcomes: Data = None,
    x: ArrayLike | None = None,
    rng: Seed = 0,
    color: str = COLORS[0],
    ax: Axes = None,
) -> Axes:
    """Some whole futures, each as a line.

    Parameters
    ----------
    forecast : Forecast, Distribution or mapping
        What to draw. A panel's forecasts get axes of their own, for the first 12 series.
    history : series, pair (x, y) or mapping, optional
        A series is drawn as a line; a pair, such as a regressor's training data, as dots.
    n : int
        How many to draw.
    outcomes : series, pair (x, y) or mapping, optional
        What happened. Of a whole series, only the forecast's part is shown. Values without times of
        their own line up with the forecast's steps.
    x : numbers or dates, optional
        Where each case belongs. Left out: the forecast's times, or the steps after `history`.
    rng : int or Generator, optional
        The source of randomness.
    color : str
        The colour of the forecast.
    ax : Axes, optional
        Where to draw, or one for each series of a panel. Left out, a new figure.

    Returns
    -------
    Axes
        The axes drawn on, or an array of them for a panel.

    Examples
    --------
    >>> import probfc as pf
    >>> len(paths(pf.Paths([[1, 2, 0], [3, 0, 1]]), n=3).lines)
    3
    """
    if isinstance(forecast, Mapping):
        options = {"n": n, "x": x, "rng": as_generator(rng), "color": color}
        return _each_series(paths, forecast, ax, history=history, outcomes=outcomes, **options)
    d, time, past, labels = _lay_out(forecast, history, x)
    draws, order = d.paths(n, rng).draws, np.argsort(time)
    ax = ax or new_axes()
    _draw_data(ax, past, outcomes, time, in_time=labels[0] == "time")
    style = {"color": color, "alpha": min(0.9, 2 / n**0.5), "marker": "." * (len(d) == 1)}
    lines = ax.plot(place(ax, time[order]), draws[order], linewidth=0.9, **style)
    lines[0].set_label("possible paths")
    mark_times(ax, time)
    return finish(ax, *labels)


def components(
    parts: Mapping[Any, ForecastLike] | Sequence[ForecastLike],
    *,
    x: ArrayLike | None = None,
    alpha: ArrayLike = 0.05,
    holidays: HolidayMap | None = None,
    ax: Axes = None,
) -> Axes:
    """The summands of a model, one above the other and each on its own scale.

    Parameters
    ----------
    parts : list or dict
        Distributions or Forecasts, by name if in a dict.
    x : numbers or dates, optional
        Where each case belongs. Left out: the forecast's times, or its steps.
    alpha : float or list of float
        One band for each.
    holidays : mapping from date to name, optional
        Each is named at its latest date, on the part "holidays" or else on the first.
    ax : Axes or list of Axes, optional
        One for each part, or a single one, which is then cut into strips.

    Returns
    -------
    Axes or array of Axes
        The axes drawn on.

    Examples
    --------
    >>> import probfc as pf
    >>> parts = {"trend": pf.Normal([1, 2, 3], 0.2), "season": pf.Normal([1, -1, 1], 0.1)}
    >>> [ax.get_ylabel() for ax in components(parts)]
    ['trend', 'season']
    """
    if not isinstance(parts, Mapping):
        parts = {f"part {i}": part for i, part in enumerate(parts, start=1)}
    count = len(parts)
    if count == 0:
        raise ValueError("parts is empty; give at least one component")
    ax = new_axes(count, (8, 0.6 + 1.5 * count)) if ax is None else ax
    strips = list(np.ravel(ax))
    if np.ndim(ax) == 0 and count > 1:
        ax.set_axis_off()
        strips = [ax.inset_axes((0, 1 - (i + 1) / count, 1, 0.88 / count)) for i in range(count)]
    if len(strips) != count:
        raise ValueError(f"ax has {len(strips)} axes for {count} parts; give one, or one for each")
    for strip, (name, part) in zip(strips, parts.items()):
        d, time, _, (xlabel, _) = _lay_out(part, None, x)
        draw_bands(strip, d, time, alpha, COLORS[0], "")
        if holidays is not None and name == ("holidays" if "holidays" in parts else [*parts][0]):
            _name_holidays(strip, holidays, time)
        # Parts that stand side by side need their own x labels; in a column the last one does.
        above = strip is not strips[-1] and strip.get_position().y0 > strips[-1].get_position().y0
        strip.tick_params(labelbottom=not above)
        strip.xaxis.get_offset_text().set_visible(not above)
        finish(strip, "" if above else xlabel, plain(name), legend=False)
    return ax


def _name_holidays(ax: Axes, holidays: HolidayMap, time: Array) -> None:
    day = Series.blank(time).local_time.astype("datetime64[D]").view(np.int64)
    order = np.argsort(day, kind="stable")
    latest = {n: d for d, n in zip(*holidays_around(holidays, day)) if day.min() <= d <= day.max()}
    names: dict[int, list[str]] = {}
    for name, date in latest.items():
        names.setdefault(order[day[order].searchsorted(date)], []).append(plain(name))
    style = {"rotation": 90, "ha": "right", "va": "top", "fontsize": "x-small", "clip_on": True}
    for row, own in names.items():
        at = place(ax, time)[row]
        ax.axvline(at, color=GREY, linewidth=0.6)
        ax.text(at, 0.98, "\n".join(own), transform=ax.get_xaxis_transform(), **style)


def _each_series(
    draw: Callable[..., Axes], forecasts: Mapping[Any, ForecastLike], ax: Axes, **given: object
) -> Axes:
    """The first series of a panel, each on axes of its own."""
    if not forecasts:
        raise ValueError("there is nothing to draw: forecast holds no series")
    keys = list(forecasts)[:MOST_SERIES] if ax is None else list(forecasts)
    if ax is None:
        import matplotlib.pyplot as plt

        columns = math.ceil(len(keys) / 4)
        rows = math.ceil(len(keys) / columns)
        figure = plt.figure(figsize=(4 + 3 * columns, 0.6 + 2.2 * rows), layout="constrained")
        ax = np.array([figure.add_subplot(rows, columns, i + 1) for i in range(len(keys))])
        if len(keys) < len(forecasts):
            figure.suptitle(f"the first {len(keys)} of {len(forecasts):,} series")
    if np.size(ax) != len(keys):
        raise ValueError(f"ax has {np.size(ax)} axes for {len(keys)} series; give one for each")
    for each, key in zip(np.ravel(ax), keys):
        own = {name: own_entry(value, key, name) for name, value in given.items()}
        draw(forecasts[key], **own, ax=each).set_title(plain(key))
    for each in np.ravel(ax)[:-1]:  # one legend serves all
        each.get_legend().remove()
    return ax


def _lay_out(
    forecast: Drawn, history: Data, x: ArrayLike | None
) -> tuple[Distribution, Array, Any, tuple[str, str]]:
    """The distribution, the place of each case, the history, and the labels of the axes."""
    d = as_distribution(forecast)
    d = d[None] if not d.shape else d
    if len(d.shape) != 1:
        raise ValueError(f"forecast has shape {d.shape}; pick one row to draw, as in forecast[0]")
    ylabel = _name(history, "value")
    past: Any = history if history is None or _is_pair(history) else _as_series(history, "history")
    if x is not None:
        time = Series.blank(x, "x").time
        xlabel = _name(x, "time" if time.dtype.kind in "MO" else "x")
    elif isinstance(forecast, Forecast | Paths) and forecast.time is not None:
        time, xlabel = forecast.time, "time"
        # A bare array, such as y[-50:], has no times of its own: it leads up to the forecast.
        if (
            isinstance(history, list | np.ndarray)
            and time.dtype.kind == "i"
            and len(past) < time[0]
        ):
            step = max(1, time[1] - time[0]) if len(time) > 1 else 1
            past = Series(past.values, time[0] + step * np.arange(-len(past), 0))
    elif isinstance(past, Series):
        time, xlabel = past.future(len(d)), "time"
    else:
        time, xlabel = np.arange(1, len(d) + 1), "step"
    if len(time) != len(d):
        raise ValueError(f"x has {len(time)} entries but the forecast has {len(d)}")
    return d, time, past, (xlabel, ylabel)


def _as_series(data: Data, name: str) -> Series:
    """`as_series`, whose refusal names our argument and not only its own."""
    try:
        return as_series(data)
    except (ValueError, TypeError) as error:
        raise type(error)(f"{name} cannot be drawn: {error}") from None


def _name(column: object, default: str) -> str:
    name = getattr(column, "name", None)
    return plain(name) if isinstance(name, str) and name else default


def _is_pair(data: Any) -> bool:
    return isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) > 0


def _draw_data(ax: Axes, past: Any, outcomes: Data, time: Array, in_time: bool) -> None:
    dots = {"linestyle": "none", "markersize": 3, "zorder": 3}
    if isinstance(past, Series):
        times, values = _placed(ax, past.time, past.values, time, "history")
        ax.plot(times, values, color=INK, linewidth=0.9, label="history")
        # A line leaves out a value that has no neighbour.
        gap = np.pad(np.isnan(values), 1, constant_values=True)
        if (alone := gap[:-2] & gap[2:] & ~gap[1:-1]).any():
            ax.plot(times[alone], values[alone], color=INK, marker=".", **dots)
    elif past is not None:
        points = _placed(ax, *_pair(past, "history"), time, "history")
        ax.plot(*points, color=INK, marker="o", label="data", **dots)
    if outcomes is not None:
        points = _placed(ax, *_outcomes(outcomes, time, in_time), time, "outcomes")
        ax.plot(*points, color=COLORS[1], marker="D", label="outcomes", **dots)


def _pair(data: Any, name: str) -> tuple[Array, Array]:
    return Series.blank(data[0], name).time, as_vector(data[1], name, missing=True)


def _outcomes(data: Any, time: Array, in_time: bool) -> tuple[Array, Array]:
    """The places and values of the outcomes that belong to a forecast at `time`."""
    if _is_pair(data):
        return _pair(data, "outcomes")
    series = _as_series(data, "outcomes")
    at, values = series.time, series.values
    if not series.dated:
        # Bare values are the forecast's steps, unless they are too many: then, the whole series.
        own_times = series.has_times or (time.dtype.kind == "i" and at[0] != 0)
        numbered = own_times and time.dtype.kind in "if" and np.isin(at, time).any()
        whole = in_time and time.dtype.kind == "i" and len(at) > max(len(time), time.min())
        if not (numbered or whole):
            return time[: len(values)], values
    elif time.dtype.kind not in "MO":
        return at, values
    from matplotlib.dates import date2num

    number: Any = date2num if series.dated else np.asarray
    within = (number(time).min() <= number(at)) & (number(at) <= number(time).max())
    if not within.any():
        raise ValueError(f"outcomes is {series}, which has none of the forecast's times")
    return at[within], values[within]


def _placed(ax: Axes, at: Array, values: Array, time: Array, name: str) -> tuple[Array, Array]:
    """Observations as they are drawn, with a forecast at `time`."""
    if len(at) != len(values):
        raise ValueError(f"{name} has {len(values)} values for {len(at)} places")
    if (at.dtype.kind in "MO") != (time.dtype.kind in "MO"):
        raise ValueError(f"{name} and the forecast must both have dates, or both have none")
    return place(ax, at), values
