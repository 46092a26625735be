"""What all online methods share: a window of scores, late feedback, and the loop that feeds them.

At each origin a method issues a threshold. The score of that forecast arrives `delay` origins
later, and is judged against the threshold issued for it, not against the newest one. Methods
differ only in how they turn the window and their record of misses into the next threshold.
"""

import copy
import math
from bisect import bisect_left, insort
from collections import deque
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_count, as_floats, as_level
from probfc.conformal.bands import check_options
from probfc.conformal.split import TIE, observed


@dataclass(frozen=True, kw_only=True)
class Method:
    """The settings that every conformal method takes.

    Parameters
    ----------
    alpha
        The share of outcomes that may fall outside the interval.
    window
        How many of the latest scores calibrate the threshold. Given, it is also how many a
        backtest waits for. Left out, it grows as `alpha` shrinks and as the delay lengthens, and
        intervals begin before it is full.
    side
        "both", or "upper" or "lower" for a single bound that takes all of `alpha`.
    score
        "absolute", "scaled" or "cqr". Left out, it follows the form of the forecast.
    """

    alpha: float = 0.1
    window: int | None = None
    side: str = "both"
    score: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", as_level(self.alpha, "alpha"))
        if self.window is not None:
            object.__setattr__(self, "window", as_count(self.window, "window"))
        check_options(self.score, self.side)

    def start(self, scores: ArrayLike, delay: int = 1) -> "State":
        """A running state, calibrated on the `scores` known so far, oldest first."""
        raise NotImplementedError

    def window_size(self, delay: int) -> int:
        """How many scores to keep: enough to hold ten misses."""
        # Forecasts that overlap miss together, so a delay makes each miss count for less.
        return self.window or max(round((10 + 0.3 * (delay - 1)) / self.alpha), 2 * delay)

    def warmup(self, delay: int) -> int:
        """How many scores to wait for before the first threshold: enough to hold two misses."""
        return self.window or round((2 + 0.2 * (delay - 1)) / self.alpha)


class State:
    """A method as it runs: read `threshold`, then `update` with the score that arrives.

    Attributes
    ----------
    threshold
        The largest score covered by the interval issued now.
    alpha_t
        The level at which the window is read. Only ACI and DtACI move it.
    judged, misses
        How many scores have been compared with their thresholds, and how many exceeded them.
    """

    def __init__(self, method: Method, scores: ArrayLike, delay: int) -> None:
        self.delay = as_count(delay, "delay")
        self.alpha = self.alpha_t = method.alpha
        self.size = method.window_size(self.delay)
        self.recent = deque(observed(scores)[-self.size :].tolist())  # the window, oldest first
        self.ordered = sorted(self.recent)  # the same scores, so that a rank is one look-up
        self.judged = self.misses = 0
        self.threshold = math.nan
        # Thresholds whose scores are still to come. Forecasts made before the start had none.
        self.pending: deque[Any] = deque([None] * (self.delay - 1))

    def next_threshold(self) -> float:
        """The method itself: the threshold to issue, given the window and the misses so far."""
        raise NotImplementedError

    def learn(self, score: float, miss: bool, memo: Any) -> None:
        """Adapt to a judged score. `memo` is what was noted when its threshold was issued."""

    def memo(self) -> Any:
        """What `learn` will need to know about the present."""

    def issue(self) -> Self:
        """Set the threshold of this origin, and queue it to be judged."""
        self.threshold = self.next_threshold()
        self.pending.append((self.threshold, self.memo()))
        return self

    def update(self, score: float) -> bool:
        """Move on one origin, given the score of the forecast made `delay` origins before.

        Returns whether it was a miss. A NaN score is unobserved, and teaches nothing.
        """
        if not isinstance(score, float):
            if np.size(score) != 1:
                raise ValueError(f"score must be one number, got shape {np.shape(score)}")
            score = as_floats(score, "score").item()
        issued, miss = self.pending.popleft(), False
        if not math.isnan(score):
            self.recent.append(score)
            insort(self.ordered, score)
            if len(self.recent) > self.size:
                del self.ordered[bisect_left(self.ordered, self.recent.popleft())]
            if issued is not None:
                threshold, memo = issued
                miss = score > threshold and not math.isclose(score, threshold, rel_tol=TIE)
                self.judged += 1
                self.misses += miss
                self.learn(score, miss, memo)
        self.issue()
        return miss

    def copy(self) -> Self:
        """A state that goes on from here and leaves this one as it is."""
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(threshold={self.threshold:.4g}, alpha_t={self.alpha_t:.4g}, "
            f"misses={self.misses} of {self.judged})"
        )


@dataclass(frozen=True, eq=False)
class Replay:
    """Before each score arrived, the `threshold` and `alpha_t` in force; and if it was a `miss`."""

    threshold: Array
    miss: Array
    alpha_t: Array


def feed(state: State, scores: Array) -> Replay:
    """Update `state` with each score in turn. This one loop serves backtests and live forecasts."""
    threshold, miss, alpha_t = [], [], []
    for score in scores.tolist():
        threshold.append(state.threshold)
        alpha_t.append(state.alpha_t)
        miss.append(state.update(score))
    return Replay(np.array(threshold), np.array(miss, dtype=bool), np.array(alpha_t))


def replay(method: Method, scores: Array, warmup: int, delay: int) -> Replay:
    """Calibrate on `warmup` scores and run on. Entry i is for `scores[warmup + delay - 1 + i]`."""
    record = feed(method.start(scores[:warmup], delay), scores[warmup:])
    # The first delay - 1 scores had no threshold, and the last delay - 1 thresholds have no score.
    count = len(scores) - warmup - delay + 1
    return Replay(record.threshold[:count], record.miss[delay - 1 :], record.alpha_t[:count])
