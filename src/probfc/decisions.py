"""From a forecast to an action: how much to order, how much is at risk, and when to raise an alarm.

Order q against an unknown demand Y. Each unit short costs `underage`, and each unit left over
costs `overage`. One more unit saves underage with probability 1 - F(q) and wastes overage with
probability F(q), so the best order is the quantile at which the two balance:

    F(q) = underage / (underage + overage).

Each function also takes the forecasts of a panel, and then gives a dict with an answer for each
series. Any other argument may then be a mapping too, with a value for each series.
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_array, as_level, as_positive, refuse_where
from probfc._names import either_name
from probfc.distributions import Distribution, Interval
from probfc.distributions.base import ForecastLike, as_distribution
from probfc.distributions.batch import outcomes_for, outcomes_for_each, own_entry
from probfc.scoring._cases import as_outcomes, as_side, paired

__all__ = [
    "alarm",
    "critical_ratio",
    "exceedance",
    "expected_cost",
    "expected_shortfall",
    "newsvendor",
    "p_value",
    "value_at_risk",
]

Forecasts = ForecastLike | Mapping[Any, ForecastLike]
Decision = TypeVar("Decision", bound=Callable[..., Any])


def _for_each_series(decide: Decision) -> Decision:
    """Let a decision about one forecast take a mapping of them."""
    signature = inspect.signature(decide)
    which = "forecast" if "forecast" in signature.parameters else "distribution"
    place = list(signature.parameters).index(which)

    @functools.wraps(decide)
    def wrapped(*args: Any, **options: Any) -> Any:
        if not isinstance(args[place] if place < len(args) else options.get(which), Mapping):
            return decide(*args, **options)
        given = signature.bind(*args, **options).arguments
        if "y" in given:
            given["y"] = outcomes_for_each(given[which], given["y"])
        return {
            key: decide(**{name: own_entry(value, key, name) for name, value in given.items()})
            for key in given[which]
        }

    other = "distribution" if which == "forecast" else "forecast"
    return either_name(which, other)(cast(Decision, wrapped))


def critical_ratio(*, underage: float, overage: float) -> float:
    """The quantile level at which to order.

    Parameters
    ----------
    underage : float
        The cost of each unit short.
    overage : float
        The cost of each unit left over.

    Returns
    -------
    float
        underage / (underage + overage).

    Examples
    --------
    >>> critical_ratio(underage=9, overage=1)
    0.9
    """
    underage, overage = as_positive(underage, "underage"), as_positive(overage, "overage")
    return underage / (underage + overage)


@_for_each_series
def newsvendor(distribution: Forecasts, *, underage: float, overage: float) -> Array:
    """The order with the lowest expected cost, for each case of a Distribution or Forecast.

    For one order that must last several steps, pass their total: `forecast.paths(n).sum()`.

    Parameters
    ----------
    distribution : Distribution, Forecast or mapping
        The forecast, or one for each series of a panel.
    underage : float
        The cost of each unit short.
    overage : float
        The cost of each unit left over.

    Returns
    -------
    array, or dict for a panel
        The order for each case, within a support that `with_support` has stated.

    References
    ----------
    Arrow, Harris and Marschak (1951), "Optimal inventory policy".

    Examples
    --------
    >>> import probfc as pf
    >>> print(newsvendor(pf.Normal(100, 20), underage=9, overage=1).round(1))
    125.6
    """
    tau = critical_ratio(underage=underage, overage=overage)
    d = as_distribution(distribution, "distribution")
    return d._stated.nearest(d.quantile(tau)) if d._stated else d.quantile(tau)


@_for_each_series
def expected_cost(
    distribution: Forecasts, order: ArrayLike | None = None, *, underage: float, overage: float
) -> Array:
    """The expected cost of each `order`, or of the best one if that is left out.

    Parameters
    ----------
    distribution : Distribution, Forecast or mapping
        The forecast, or one for each series of a panel.
    order : array, optional
        The amounts ordered.
    underage : float
        The cost of each unit short.
    overage : float
        The cost of each unit left over.

    Returns
    -------
    array, or dict for a panel
        The cost for each case.

    Examples
    --------
    >>> import probfc as pf
    >>> expected_cost(pf.Samples([2, 4, 6, 8]), [4, 6, 8], underage=2, overage=1)
    array([3.5, 2.5, 3. ])
    """
    d = as_distribution(distribution, "distribution")
    underage, overage = as_positive(underage, "underage"), as_positive(overage, "overage")
    if order is None:
        order = newsvendor(d, underage=underage, overage=overage)
    short, left_over = _expected_gaps(d, as_array(order, "order"))
    return underage * short + overage * left_over


@_for_each_series
def exceedance(distribution: Forecasts, level: ArrayLike) -> Array:
    """The probability of a value strictly above `level`, such as demand above the stock.

    For "at any step", pass the peak: `forecast.paths(n).max()`.

    Parameters
    ----------
    distribution : Distribution, Forecast or mapping
        The forecast, or one for each series of a panel.
    level : array
        The value to exceed.

    Returns
    -------
    array, or dict for a panel
        The probability for each case.

    Examples
    --------
    >>> import probfc as pf
    >>> exceedance(pf.Samples([1, 2, 4, 7]), [2, 7])
    array([0.5, 0. ])
    """
    return 1 - as_distribution(distribution, "distribution").cdf(as_array(level, "level"))


@_for_each_series
def value_at_risk(
    distribution: Forecasts, alpha: float = 0.05, *, side: Literal["lower", "upper"] = "lower"
) -> Array:
    """The level beyond which the worst `alpha` of the outcomes lie.

    It keeps the forecast's sign: -0.03 for a return means a loss of 3%.

    Parameters
    ----------
    distribution : Distribution, Forecast or mapping
        The forecast, or one for each series of a panel.
    alpha : float
        The share of outcomes that count as the worst.
    side : str
        "lower" if low values are bad, as for returns, or "upper", as for losses.

    Returns
    -------
    array, or dict for a panel
        The quantile for each case.

    Examples
    --------
    >>> import probfc as pf
    >>> print(value_at_risk(pf.Normal(0, 1), alpha=0.05).round(4))
    -1.6449
    """
    if side not in ("lower", "upper"):
        raise ValueError(f"side must be 'lower' or 'upper', got {side!r}")
    alpha = as_level(alpha, "alpha")
    tau = alpha if side == "lower" else 1 - alpha
    return as_distribution(distribution, "distribution").quantile(tau)


@_for_each_series
def expected_shortfall(
    distribution: Forecasts, alpha: float = 0.05, *, side: Literal["lower", "upper"] = "lower"
) -> Array:
    """The mean of the worst `alpha` of the outcomes, also called conditional value-at-risk.

    With q the value-at-risk, it is q - E[max(q - Y, 0)] / alpha on the lower side. That form also
    holds where the distribution has an atom at q.

    Parameters
    ----------
    distribution : Distribution, Forecast or mapping
        The forecast, or one for each series of a panel.
    alpha : float
        The share of outcomes that count as the worst.
    side : str
        "lower" if low values are bad, as for returns, or "upper", as for losses.

    Returns
    -------
    array, or dict for a panel
        The mean beyond the value-at-risk, in the forecast's sign.

    References
    ----------
    Acerbi and Tasche (2002), "On the coherence of expected shortfall".

    Examples
    --------
    >>> import probfc as pf
    >>> print(expected_shortfall(pf.Normal(0, 1), alpha=0.05).round(4))
    -2.0627
    """
    q = value_at_risk(distribution, alpha, side=side)
    above, below = _expected_gaps(as_distribution(distribution), q)
    beyond = np.maximum(above, 0) if side == "upper" else -below  # q may lie past a capped tail
    return q + beyond / as_level(alpha, "alpha")


def _expected_gaps(d: Distribution, q: Array) -> tuple[Array, Array]:
    """E[max(Y - q, 0)] and E[max(q - Y, 0)], which add up to E|Y - q| and differ by E[Y] - q."""
    q, mean = paired(order=np.asarray(q), distribution=np.asarray(d.mean))
    refuse_where(np.isinf(mean), mean, "the forecast's mean", "its tail is too heavy to average")
    excess = mean - q
    distance = d.mean_distance(q).reshape(excess.shape)
    return (distance + excess) / 2, (distance - excess) / 2


@_for_each_series
def alarm(
    y: ArrayLike,
    forecast: Forecasts,
    *,
    alpha: float | None = None,
    side: Literal["both", "upper", "lower"] = "both",
) -> Array:
    """True where `y` is outside the range that should hold 1 - alpha of the outcomes.

    Parameters
    ----------
    y : array or series
        The outcomes. A missing one raises no alarm, nor does a panel's series that has none yet.
    forecast : Distribution, Forecast or mapping
        The forecast, or one for each series of a panel.
    alpha : float, optional
        The rate of false alarms. Left out, 0.1, or an `Interval`'s own.
    side : str
        With "upper" or "lower", only that side counts, and takes all of `alpha`. An `Interval`
        keeps the end that it has.

    Returns
    -------
    array of bool, or dict for a panel
        Whether each outcome raises an alarm.

    Examples
    --------
    >>> import probfc as pf
    >>> alarm([0.5, 3.1, -3.1, np.nan], pf.Normal(0, 1), alpha=0.01)
    array([False,  True,  True, False])
    """
    d, y = as_distribution(forecast), outcomes_for(forecast, y)
    alpha = as_level(getattr(d, "alpha", 0.1) if alpha is None else alpha, "alpha")
    if as_side(side) == "both" or isinstance(d, Interval):
        lower, upper = d.interval(alpha=alpha)
    else:
        lower = upper = d.quantile(1 - alpha if side == "upper" else alpha)
    y, lower, upper = paired(y=as_outcomes(y), forecast=lower, upper=upper)
    return ((y < lower) & (side != "upper")) | ((y > upper) & (side != "lower"))


@_for_each_series
def p_value(
    y: ArrayLike, forecast: Forecasts, *, side: Literal["both", "upper", "lower"] = "both"
) -> Array:
    """The chance of an outcome at least as extreme as `y`, by which to rank surprises.

    It is 2 min(P(Y ≤ y), P(Y ≥ y)), and at most 1. Unlike the PIT it draws nothing, so a zero is no
    surprise where zeros are common.

    Parameters
    ----------
    y : array or series
        The outcomes. A missing one gives NaN, as does a panel's series that has none yet.
    forecast : Distribution, Forecast or mapping
        The forecast, or one for each series of a panel.
    side : str
        With "upper" it is P(Y ≥ y), and with "lower" P(Y ≤ y).

    Returns
    -------
    array, or dict for a panel
        The probability for each outcome. The smaller, the more surprising.

    Examples
    --------
    >>> import probfc as pf
    >>> p_value([0, 1.96, -3], pf.Normal(0, 1)).round(3)
    array([1.   , 0.05 , 0.003])
    """
    below, at_most = as_distribution(forecast).pit_bounds(outcomes_for(forecast, y))
    both = np.minimum(2 * np.minimum(at_most, 1 - below), 1)
    return {"lower": at_most, "upper": 1 - below, "both": both}[as_side(side)]
