"""What all online methods share: a window of nonconformity scores, and late feedback.

At each origin a method issues a threshold. The score of that forecast arrives `delay` origins
later, and is judged against the threshold issued for it, not against the newest one. Methods
differ only in how they turn the window and their record of misses into the next threshold.
"""

import copy
import math
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_count, as_level, check_fields
from probfc._run import require_memory
from probfc.conformal.bands import check_options
from probfc.conformal.split import TIE, as_score, observed, threshold_at


@dataclass(frozen=True)
class Method:
    """The settings that every conformal method takes.

    Parameters
    ----------
    alpha : float
        The share of outcomes that may fall outside.
    window : int, optional
        How many of the latest scores calibrate the threshold. Given, it is also how many a backtest
        waits for. Left out, it grows as `alpha` shrinks and as the delay lengthens, and intervals
        begin before it is full.
    side : str
        "both", or "upper" or "lower" for a single bound that takes all of `alpha`.
    score : str, optional
        The nonconformity score: "absolute", "scaled" or "cqr". Left out, it follows the form of the
        forecast.
    """

    alpha: float = 0.1
    _: KW_ONLY
    window: int | None = None
    side: str = "both"
    score: str | None = None

    def __post_init__(self) -> None:
        check_fields(self, alpha=as_level, window=as_count)
        check_options(self.score, self.side)

    def start(self, scores: ArrayLike, delay: int = 1, *, warmup: int = 0) -> "State":
        """A running state, calibrated on the `scores` known so far, oldest first.

        Until it has seen `warmup` scores, it is split conformal on all of them and adapts nothing.

        Parameters
        ----------
        scores : array of shape (n,)
            Nonconformity scores, such as absolute errors. NaN is unobserved.
        delay : int
            How many origins pass before a forecast's score is known.
        warmup : int
            How many scores to see before adapting.

        Returns
        -------
        State
            Read its `threshold`, and `update` it with each new score.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.conformal.ACI(alpha=0.1).start(range(1, 20)).threshold
        18.0
        """
        known = observed(scores)
        state = self.new_state(known, as_count(delay, "delay"))
        state.wait = as_count(warmup, "warmup", minimum=0) - len(known)
        state.update(math.nan)  # no score has arrived, so this only issues the first threshold
        return state

    def new_state(self, scores: Array, delay: int) -> "State":
        """The kind of state that runs this method.

        Parameters
        ----------
        scores : array of shape (n,)
            Nonconformity scores, such as absolute errors. NaN is unobserved.
        delay : int
            How many origins pass before a forecast's score is known.

        Returns
        -------
        State
            One that has issued no threshold yet.
        """
        raise NotImplementedError

    def window_size(self, delay: int) -> int:
        """How many scores to keep: enough to hold twenty misses.

        Parameters
        ----------
        delay : int
            How many origins pass before a forecast's score is known.

        Returns
        -------
        int
            The size of the window.

        Examples
        --------
        >>> Method(alpha=0.1).window_size(delay=1)
        200
        """
        # Forecasts that overlap miss together, so a longer delay needs a longer window.
        return self.window or round((20 + 2 * (delay - 1)) / self.alpha)

    def warmup(self, delay: int) -> int:
        """How many scores to see before adapting: enough to hold two misses.

        Parameters
        ----------
        delay : int
            How many origins pass before a forecast's score is known.

        Returns
        -------
        int
            The number of scores.

        Examples
        --------
        >>> Method(alpha=0.1).warmup(delay=1)
        20
        """
        return self.window or round((2 + 0.2 * (delay - 1)) / self.alpha)


class Window:
    """The latest `size` scores: `recent` has them oldest first, and `ordered` smallest first."""

    def __init__(self, scores: Sequence[float], size: int) -> None:
        self.size = size
        self.recent = deque(scores[-size:])
        self.ordered = sorted(self.recent)

    def add(self, score: float) -> None:
        """Take in a score, and drop the oldest if the window is full."""
        self.recent.append(score)
        insort(self.ordered, score)
        if len(self.recent) > self.size:
            del self.ordered[bisect_left(self.ordered, self.recent.popleft())]

    def __copy__(self) -> "Window":
        return Window(list(self.recent), self.size)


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

    def __init__(self, method: Method, scores: Array, delay: int) -> None:
        require_memory(delay, f"a delay of {delay:,}", "give the delay in origins")
        self.delay, self.window = delay, Window(scores.tolist(), method.window_size(delay))
        self.alpha = self.alpha_t = method.alpha
        self.judged = self.misses = 0
        self.wait = 0  # how many more scores the warm-up needs, before the method adapts
        self.threshold = math.nan
        # Thresholds whose scores are still to come. None marks a forecast that is not judged.
        self.pending: deque[float | None] = deque([None] * delay)

    def next_threshold(self) -> float:
        """The threshold to issue now. Unless a method says otherwise, the window's at alpha_t."""
        return threshold_at(self.window.ordered, self.alpha_t)

    def learn(self, score: float, miss: bool) -> None:
        """Adapt to a judged score."""

    def update(self, score: float) -> bool:
        """Move on one origin, given the score of the forecast made `delay` origins before.

        A NaN score is unobserved, and teaches nothing.

        Parameters
        ----------
        score : float
            The nonconformity score.

        Returns
        -------
        bool
            Whether it was a miss.
        """
        score = as_score(score)
        issued, miss = self.pending.popleft(), False
        if not math.isnan(score):
            self.wait -= 1
            self.window.add(score)
            if issued is not None:
                miss = score > issued and not math.isclose(score, issued, rel_tol=TIE)
                self.judged += 1
                self.misses += miss
                self.learn(score, miss)
        if self.wait > 0:
            self.threshold = threshold_at(self.window.ordered, self.alpha)
            self.pending.append(None)
        else:
            self.threshold = self.next_threshold()
            self.pending.append(self.threshold)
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


def replay(method: Method, scores: Array, first: int, delay: int, warmup: int = 0) -> Replay:
    """Start on the `first` scores and run on. Entry i is for `scores[first + delay - 1 + i]`."""
    record = feed(method.start(scores[:first], delay, warmup=warmup), scores[first:])
    # The first delay - 1 scores had no threshold, and the last delay - 1 thresholds have no score.
    count = len(scores) - first - delay + 1
    return Replay(record.threshold[:count], record.miss[delay - 1 :], record.alpha_t[:count])
