"""Conformal scores, and the intervals that a threshold on them gives.

Every score here measures how far an outcome lies outside a band [low, high], in units of `scale`:

    score(y) = max(low - y, y - high) / scale,

so the outcomes that score at most q are [low - q scale, high + q scale]. The band is a point for
the "absolute" score, a point with the forecast's deviation as scale for "scaled", and the
forecast's own interval for "cqr" (conformalized quantile regression: Romano, Patterson and Candès,
2019), whose threshold is negative when that interval was too wide. One side keeps one term.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, refuse_where
from probfc.conformal.split import TIE
from probfc.distributions import Distribution, Interval, Quantiles

ROUNDING = 1e-14  # of a forecast's mean, relatively


def check_options(score: str | None, side: str) -> None:
    """Refuse an unknown score or side."""
    if score not in (None, "absolute", "scaled", "cqr"):
        raise ValueError(f"score must be 'absolute', 'scaled' or 'cqr', got {score!r}")
    if side not in ("both", "upper", "lower"):
        raise ValueError(f"side must be 'both', 'upper' or 'lower', got {side!r}")


def usual_score(forecasts: Distribution) -> str:
    """The score that suits these forecasts, and so those that the same model makes later."""
    if isinstance(forecasts, Quantiles | Interval):
        return "cqr"
    return "scaled" if _spread(forecasts.std, forecasts.mean).all() else "absolute"


@dataclass(frozen=True, eq=False)
class Band:
    """What a score needs from a batch of forecasts."""

    low: Array
    high: Array
    scale: Array
    alpha: float
    side: str

    @classmethod
    def of(cls, forecasts: Distribution, alpha: float, score: str, side: str) -> Self:
        """The band from which `score` is measured."""
        if score == "cqr":
            low, high = _own_band(forecasts, alpha / 2 if side == "both" else alpha)
            return cls(low, high, np.ones(np.shape(low)), alpha, side)
        if isinstance(forecasts, Interval if score == "absolute" else Interval | Quantiles):
            form = type(forecasts).__name__
            raise ValueError(f"{form} forecasts have no {score} score; use 'cqr'")
        if score == "absolute":
            median = forecasts.median
            return cls(median, median, np.ones(forecasts.shape), alpha, side)
        mean = forecasts.mean
        scale = _spread(forecasts.std, mean)
        slack = np.where(scale == 0, ROUNDING * np.abs(mean), 0)
        return cls(mean - slack, mean + slack, scale, alpha, side)

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, low=self.low[rows], high=self.high[rows], scale=self.scale[rows])

    def scores(self, y: Array) -> Array:
        """The score of each outcome; NaN where it is unobserved."""
        below = -np.inf if self.side == "upper" else self.low - y
        above = -np.inf if self.side == "lower" else y - self.high
        distance = np.maximum(below, above)
        # A forecast with no spread is either right or infinitely wrong, in any units.
        certain = np.where(distance > 0, np.inf, np.maximum(distance, 0))
        return np.divide(distance, self.scale, out=certain, where=self.scale > 0)

    def interval(self, threshold: ArrayLike) -> Interval:
        """The closed interval of the outcomes that score at most `threshold`. It may be empty."""
        threshold = np.asarray(threshold)
        margin = threshold * np.where(np.isinf(threshold), 1, self.scale)
        lower = -np.inf if self.side == "upper" else _widen(self.low, margin, -1)
        upper = np.inf if self.side == "lower" else _widen(self.high, margin, 1)
        return Interval(lower, upper, alpha=self.alpha)


def _spread(std: Array, mean: Array) -> Array:
    """The deviations, with 0 for those that are only rounding error."""
    std = np.asarray(std)
    refuse_where(~np.isfinite(std), std, "the forecasts' std", "use score='cqr'")
    return np.where(std > ROUNDING * np.abs(mean), std, 0)


def _own_band(forecasts: Distribution, tail: float) -> tuple[Array, Array]:
    """The forecasts' quantiles with `tail` beyond each, or the nearest that they have."""
    if isinstance(forecasts, Interval):
        return forecasts.lower, forecasts.upper
    taus = np.array([tail, 1 - tail])
    if isinstance(forecasts, Quantiles):
        taus = taus.clip(forecasts.taus[0], forecasts.taus[-1])
    return forecasts.quantile(taus[0]), forecasts.quantile(taus[1])


def _widen(edge: Array, margin: Array, sign: int) -> Array:
    """`edge` moved outwards by `margin`, so that an outcome which ties with it lies inside."""
    # 0.2 + (0.9 - 0.2) is just under 0.9 in floats. Whole numbers add exactly, and need no help.
    if (whole := margin == np.round(margin)).any():
        whole = whole & (edge == np.round(edge))
        edge = np.where(np.isinf(margin), 0.0, edge)  # an infinite threshold decides alone
    return edge + sign * np.where(whole, margin, margin * (1 + np.copysign(TIE, margin)))
