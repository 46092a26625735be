"""Checks of the split conformal threshold and of adaptive conformal inference."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from probfc._checks import Array
from probfc.conformal import adaptive_conformal, split_conformal
from probfc.conformal.split import threshold_at
from probfc.exercises.marking import Function, compare

EXACT = 1e-9  # a threshold is one of the scores, and its neighbour may be very near
WINDOW = 100
RANK = "the k-th smallest score, with k = ceil((n + 1) * (1 - alpha))"
QUANTILE = f"np.quantile interpolates between scores and ignores the n + 1. Take {RANK}."


def _shifted(scores: Array, alpha: float, ranks: int) -> float:
    return threshold_at(np.sort(scores), alpha - ranks / (len(scores) + 1))


def _quantile(scores: Array, alpha: float) -> float:
    return float(np.quantile(scores, np.clip(1 - alpha, 0, 1)))


SPLIT_MISTAKES: dict[str, Function] = {
    QUANTILE: _quantile,
    f"np.quantile interpolates between scores, even at a corrected level. Take {RANK}.": (
        lambda s, alpha: _quantile(s, 1 - math.ceil((len(s) + 1) * (1 - alpha)) / len(s))
    ),
    "The rank is one too high. The k-th smallest is at index k - 1, and np.quantile at k / n with "
    "method='higher' goes one past it.": partial(_shifted, ranks=1),
    "The rank is one too low. Round (n + 1) * (1 - alpha) up, with n + 1 and not n: the new score "
    "takes a rank too.": partial(_shifted, ranks=-1),
    "alpha is read as the coverage. It is the share of misses, so the rank uses 1 - alpha.": (
        lambda s, alpha: split_conformal(s, 1 - alpha)
    ),
    "The scores are not sorted.": threshold_at,
}


def check_split_conformal(function: Function) -> None:
    rng = np.random.default_rng(0)
    for n, alpha in (30, 0.1), (12, 0.25), (15, 0.25), (200, 0.05), (7, 0.125):
        inputs = {"cal_scores": rng.exponential(size=n).round(4), "alpha": alpha}
        compare(function, inputs, split_conformal, SPLIT_MISTAKES, f"Return {RANK}.", EXACT)
    for scores, alpha, hint in (
        ([2, 1, 1, 3, 1, 1, 2, 1], 0.3, "Tied scores each keep a rank of their own."),
        ([-2, -5, 1, -3, -4, -1], 0.4, "Scores can be negative, as in CQR. Keep their signs."),
        ([0.4, 1.1, 0.7], 0.1, "When k exceeds n, no score is large enough: return np.inf."),
    ):
        inputs = {"cal_scores": np.array(scores, float), "alpha": alpha}
        compare(function, inputs, split_conformal, {}, hint, EXACT)


def _aci(
    scores: Array,
    alpha: float,
    gamma: float,
    past: Callable[[int], slice] = lambda t: slice(t - WINDOW, t),
    read: Function = threshold_at,
    step: Function = lambda alpha, level, miss: alpha - miss,
) -> Array:
    """ACI's thresholds. Each further argument is a place where it can go wrong."""
    level, thresholds = alpha, []
    for t in range(WINDOW, len(scores)):
        thresholds.append(read(np.sort(scores[past(t)]), level))
        level += gamma * step(alpha, level, int(scores[t] > thresholds[-1]))
    return np.array(thresholds)


ACI_MISTAKES: dict[str, Function] = {
    "The update's sign is reversed. A miss must lower alpha_t, which widens the next interval: "
    "add gamma * (alpha - miss).": partial(_aci, step=lambda alpha, level, miss: miss - alpha),
    "Hits and misses are swapped. miss is 1 when the score is above the threshold.": partial(
        _aci, step=lambda alpha, level, miss: alpha - (1 - miss)
    ),
    "The update must aim at the fixed target: gamma * (alpha - miss), not alpha_t - miss.": partial(
        _aci, step=lambda alpha, level, miss: level - miss
    ),
    "The level never moves. Read each threshold at alpha_t, not at alpha.": partial(
        _aci, step=lambda alpha, level, miss: 0
    ),
    QUANTILE: partial(_aci, read=_quantile),
    "The rank is one too high. The k-th smallest is at index k - 1.": partial(
        _aci, read=partial(_shifted, ranks=1)
    ),
    "The window holds the score that it is about to judge. End it one step earlier.": partial(
        _aci, past=lambda t: slice(t - WINDOW + 1, t + 1)
    ),
    f"The window keeps growing. Use only the last {WINDOW} scores.": partial(_aci, past=slice),
    f"The window never moves. Use the last {WINDOW} scores, not the first.": partial(
        _aci, past=lambda t: slice(WINDOW)
    ),
}


def check_adaptive_conformal(function: Function) -> None:
    def thresholds(*inputs: Any) -> Any:
        result = function(*inputs)
        return getattr(result, "threshold", result)  # the library's own result is right too

    def right(scores: Array, alpha: float, gamma: float) -> Array:
        return adaptive_conformal(scores, alpha, gamma, window=WINDOW).threshold

    rng, time = np.random.default_rng(0), np.arange(WINDOW + 60.0)
    noise = rng.exponential(size=len(time))
    usual = f"Return a threshold for each score after the first {WINDOW}, from the {WINDOW} before."
    tie = "A score equal to its threshold is covered: a miss needs >, not >=."
    low = (
        "The level or the rank is clipped. Let alpha_t fall below 0; when k exceeds n, the "
        "threshold is np.inf. The guarantee depends on this."
    )
    high = (
        "The level or the rank is clipped. Let alpha_t rise above 1; when k is below 1, the "
        "threshold is -np.inf, which always misses."
    )
    # The first two keep alpha_t well inside (0, 1), so failing only a later one points to an edge.
    # The odd step sizes keep (n + 1)(1 - alpha_t) away from whole numbers, where rounding decides.
    for scores, alpha, gamma, hint in (
        (noise * (1 + time / 200), 0.3, 0.00731, usual),
        (noise.round(), 0.3, 0.02731, tie),
        (time + noise, 0.1, 0.17313, low),
        (200 - time + noise, 0.6, 0.37313, high),
    ):
        inputs = {"scores": scores, "alpha": alpha, "gamma": gamma}
        compare(thresholds, inputs, right, ACI_MISTAKES if hint == usual else {}, hint, EXACT)
