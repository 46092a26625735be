"""From a forecast to an action: how much to order, and when to raise an alarm.

Order q against an unknown demand Y. Each unit short costs `underage`, and each unit left over
costs `overage`. One more unit saves underage with probability 1 - F(q) and wastes overage with
probability F(q), so the best order is the quantile at which the two balance:

    F(q) = underage / (underage + overage).
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_array, as_level, as_positive
from probfc.distributions import Interval
from probfc.distributions.batch import as_distribution, outcomes_for
from probfc.scoring._cases import as_outcomes, paired

__all__ = ["alarm", "critical_ratio", "exceedance", "expected_cost", "newsvendor"]


def critical_ratio(*, underage: float, overage: float) -> float:
    """The quantile level at which to order.

    >>> critical_ratio(underage=9, overage=1)
    0.9
    """
    underage, overage = as_positive(underage, "underage"), as_positive(overage, "overage")
    return underage / (underage + overage)


def newsvendor(distribution: Any, *, underage: float, overage: float) -> Array:
    """The order with the lowest expected cost, for each case of a Distribution or Forecast.

    For one order that must last several steps, pass their total: `forecast.paths(n).sum()`.

    >>> import probfc as pf
    >>> print(newsvendor(pf.Normal(100, 20), underage=9, overage=1).round(1))
    125.6
    """
    tau = critical_ratio(underage=underage, overage=overage)
    return as_distribution(distribution, "distribution").quantile(tau)


def expected_cost(
    distribution: Any, order: ArrayLike | None = None, *, underage: float, overage: float
) -> Array:
    """The expected cost of each `order`, or of the best one if that is left out.

    >>> import probfc as pf
    >>> expected_cost(pf.Samples([2, 4, 6, 8]), [4, 6, 8], underage=2, overage=1)
    array([3.5, 2.5, 3. ])
    """
    d = as_distribution(distribution, "distribution")
    underage, overage = as_positive(underage, "underage"), as_positive(overage, "overage")
    if order is None:
        order = newsvendor(d, underage=underage, overage=overage)
    order, mean = paired(order=as_array(order, "order"), distribution=np.asarray(d.mean))
    # The units short and the units left over add up to |Y - q| and differ by Y - q.
    distance = d.mean_distance(order).reshape(np.broadcast(order, mean).shape)
    short, left_over = (distance + (mean - order)) / 2, (distance - (mean - order)) / 2
    return underage * short + overage * left_over


def exceedance(distribution: Any, level: ArrayLike) -> Array:
    """The probability of a value strictly above `level`, such as demand above the stock.

    For "at any step", pass the peak: `forecast.paths(n).max()`.

    >>> import probfc as pf
    >>> exceedance(pf.Samples([1, 2, 4, 7]), [2, 7])
    array([0.5, 0. ])
    """
    return 1 - as_distribution(distribution, "distribution").cdf(as_array(level, "level"))


def alarm(
    y: ArrayLike,
    forecast: Any,
    *,
    alpha: float | None = None,
    side: Literal["both", "upper", "lower"] = "both",
) -> Array:
    """True where `y` is outside the range that should hold 1 - alpha of the outcomes.

    `alpha`, the rate of false alarms, is 0.1 when left out, or an `Interval`'s own. With
    `side="upper"` only high values count, and all of alpha goes to them; an `Interval` keeps the
    end that it has. A missing outcome raises no alarm.

    >>> import probfc as pf
    >>> alarm([0.5, 3.1, -3.1, np.nan], pf.Normal(0, 1), alpha=0.01)
    array([False,  True,  True, False])
    """
    d, y = as_distribution(forecast), outcomes_for(forecast, y)
    if side not in ("both", "upper", "lower"):
        raise ValueError(f"side must be 'both', 'upper' or 'lower', got {side!r}")
    alpha = as_level(getattr(d, "alpha", 0.1) if alpha is None else alpha, "alpha")
    if side == "both" or isinstance(d, Interval):
        lower, upper = d.interval(alpha=alpha)
    else:
        lower = upper = d.quantile(1 - alpha if side == "upper" else alpha)
    y, lower, upper = paired(y=as_outcomes(y), forecast=lower, upper=upper)
    return ((y < lower) & (side != "upper")) | ((y > upper) & (side != "lower"))
