"""Which interval a batch of forecasts is judged by: its level, and its sides."""

import numpy as np

from probfc.distributions import Distribution, Interval, Quantiles


def interval_of(forecasts: Distribution, alpha: float, side: str = "both") -> Interval:
    """The central interval, or the single bound, that leaves out `alpha`."""
    side = side_of(forecasts) if side == "both" else side
    if side == "both" or isinstance(forecasts, Interval):
        return Interval(*forecasts.interval(alpha=alpha), alpha)
    if side == "upper":
        return Interval(-np.inf, forecasts.quantile(1 - alpha), alpha)
    return Interval(forecasts.quantile(alpha), np.inf, alpha)


def usual_alpha(forecasts: Distribution) -> float:
    """0.1, unless these forecasts were made for another level."""
    if not isinstance(forecasts, Quantiles):
        return forecasts.alpha if isinstance(forecasts, Interval) else 0.1
    tails = forecasts.taus[0], 1 - forecasts.taus[-1]
    alpha = max(0.1, 2 * max(tails)) if side_of(forecasts) == "both" else min(tails)
    return round(float(alpha), 12)


def has_median(forecasts: Distribution) -> bool:
    """Whether these forecasts know their 0.5-quantile."""
    if isinstance(forecasts, Quantiles):
        return forecasts.taus[0] <= 0.5 <= forecasts.taus[-1]
    return not isinstance(forecasts, Interval)


def side_of(forecasts: Distribution) -> str:
    """Whether these forecasts give only "upper" bounds, only "lower" ones, or "both"."""
    if isinstance(forecasts, Quantiles):
        low, high = forecasts.taus[[0, -1]]
        return "upper" if low >= 0.5 else "lower" if high <= 0.5 else "both"
    if not isinstance(forecasts, Interval):
        return "both"
    no_lower, no_upper = (forecasts.lower == -np.inf).all(), (forecasts.upper == np.inf).all()
    return "both" if no_lower == no_upper else "upper" if no_lower else "lower"
