"""Checks of conformal thresholds: plain, for each group and weighted; and the jackknife+."""

import math
from functools import partial
from typing import Literal

import numpy as np

from probfc._checks import Array
from probfc.exercises.comparing import EXACT, Function, Inputs, compare, compare_edge


def threshold(
    scores: Array, alpha: float, rounding: Function = math.ceil, extra: int = 1, shift: int = 0
) -> float:
    """The conformal threshold, at any level. The further arguments are ways to get k wrong."""
    k = rounding((len(scores) + extra) * (1 - alpha)) + shift
    if k < 1:
        return -math.inf
    return float(np.sort(scores)[k - 1]) if k <= len(scores) else math.inf


def _quantile(scores: Array, alpha: float) -> float:
    return float(np.quantile(scores, np.clip(1 - alpha, 0, 1)))


def _corrected_quantile(
    scores: Array, alpha: float, method: Literal["linear", "higher"] = "linear"
) -> float:
    level = math.ceil((len(scores) + 1) * (1 - alpha)) / len(scores)
    return float(np.quantile(scores, np.clip(level, 0, 1), method=method))


RANK_MISTAKES: dict[str, Function] = {
    "np.quantile interpolates between scores and ignores the n + 1. Take a rank.": _quantile,
    "np.quantile interpolates between scores, even at a corrected level.": _corrected_quantile,
    "The rank is one too high. The k-th smallest is at index k - 1.": partial(threshold, shift=1),
    "The rank is one too high: np.quantile at k / n with method='higher' goes one past it.": (
        partial(_corrected_quantile, method="higher")
    ),
    "The rank is rounded down, or is one too low. It must be rounded up.": (
        partial(threshold, rounding=math.floor)
    ),
    "The rank is one too low. The smallest score has rank 1.": partial(threshold, shift=-1),
    "The rank is rounded to the nearest whole number. It must be rounded up.": (
        partial(threshold, rounding=round)
    ),
    "The rank is sometimes one too low. Count n + 1 scores: the new one takes a rank too.": (
        partial(threshold, extra=0)
    ),
    "alpha is read as the coverage. It is the share of misses.": (
        lambda scores, alpha: threshold(scores, 1 - alpha)
    ),
}
SPLIT_MISTAKES: dict[str, Function] = {
    "The scores are not sorted.": lambda s, alpha: s[math.ceil((len(s) + 1) * (1 - alpha)) - 1],
    **RANK_MISTAKES,
}
TOO_FEW = "When k exceeds n, no score is large enough, not even the largest: return np.inf."
EDGE_MISTAKES: dict[str, Function] = {
    "Tied scores each keep a rank of their own.": lambda s, alpha: threshold(np.unique(s), alpha),
    "Scores can be negative, as in CQR. Keep their signs.": lambda s, a: threshold(np.abs(s), a),
    "A rank that is a whole number already must stay as it is. Round up, and add nothing.": (
        partial(threshold, rounding=lambda k: math.floor(k) + 1)
    ),
}


def check_split_conformal(function: Function) -> None:
    rng = np.random.default_rng(0)
    sizes = (12, 0.25), (30, 0.1), (21, 0.2), (200, 0.05), (45, 0.15), (11, 0.4), (16, 0.3)
    cases = [{"cal_scores": rng.exponential(size=n).round(6), "alpha": a} for n, a in sizes]
    hint = "Return one of the scores. Which rank must it have, for this n and alpha?"
    compare(function, cases, threshold, SPLIT_MISTAKES, hint, EXACT)
    for scores, alpha, feature in (
        ([5, 2, 7, 1, 4, 6, 3], 0.25, "(n + 1)(1 - alpha) is a whole number"),
        ([5, 2, 7, 1, 4, 6, 3], 0.15, "k equals n"),
        ([2, 1, 1, 3, 1, 1, 2, 1], 0.3, "some scores are tied"),
        ([-2, -5, 1, -3, -4, -1], 0.4, "some scores are negative"),
    ):
        case = {"cal_scores": np.array(scores, float), "alpha": alpha}
        compare_edge(function, case, threshold, EDGE_MISTAKES, feature)
    few = {"cal_scores": np.array([0.4, 1.1, 0.7]), "alpha": 0.1}
    compare_edge(function, few, threshold, {}, "there are very few scores", TOO_FEW)


def _by_group(
    scores: Array, groups: Array, new_groups: Array, alpha: float, read: Function = threshold
) -> Array:
    return np.array([read(scores[groups == group], alpha) for group in new_groups])


def check_group_conformal(function: Function) -> None:
    rng = np.random.default_rng(0)
    cases = []
    for n, alpha in (90, 0.21), (200, 0.11), (61, 0.33):
        groups = rng.choice([0, 1, 4], n, p=[0.5, 0.3, 0.2])
        scores = (1 + groups) * rng.exponential(size=n)
        new = np.array([4, 0, 0, 1, 4])
        cases.append({"scores": scores, "groups": groups, "new_groups": new, "alpha": alpha})
    mistakes: dict[str, Function] = {
        "All groups share one threshold. Each needs its own, from its own scores.": (
            lambda scores, groups, new, alpha: np.full(len(new), threshold(scores, alpha))
        ),
        "This is a threshold for each group. Return one for each entry of new_groups.": (
            lambda scores, groups, new, alpha: _by_group(scores, groups, np.unique(groups), alpha)
        ),
    }
    mistakes |= {text: partial(_by_group, read=read) for text, read in RANK_MISTAKES.items()}
    hint = "Return a threshold for each entry of new_groups. What is n, within one group?"
    compare(function, cases, _by_group, mistakes, hint, EXACT)

    scores = np.array([2.0, -5, 9, -1, 2, -3, 8, 4, 6])
    groups = np.array([0, 0, 1, 0, 0, 0, 1, 0, 0])
    edges = {text: partial(_by_group, read=read) for text, read in EDGE_MISTAKES.items()}
    for label, alpha, feature, advice in (
        (1, 0.25, "a group has few scores", TOO_FEW),
        (2, 0.25, "a group has no scores", TOO_FEW),
        (0, 0.125, "k equals n", ""),
        (0, 0.25, "(n + 1)(1 - alpha) is a whole number", ""),
        (0, 0.6, "some scores are tied, and some are negative", ""),
    ):
        case = {"scores": scores, "groups": groups, "new_groups": np.r_[label], "alpha": alpha}
        compare_edge(function, case, _by_group, edges, feature, advice)


def _weighted(scores: Array, weights: Array, alpha: float, slip: str = "") -> float:
    """The 1 - alpha quantile of the weighted scores, and of a new one at inf with weight 1."""
    order = np.argsort(scores)
    total = weights.sum() + (0 if slip == "no new score" else 1)
    cdf = np.cumsum(weights if slip == "unsorted weights" else weights[order]) / total
    level = alpha if slip == "coverage" else 1 - alpha
    index = np.searchsorted(cdf, level, "right" if slip == "exceeded" else "left")
    return float(np.append(scores[order], np.inf)[index - (slip == "below")])


WEIGHTED_SLIPS = {
    "no new score": "The new score's weight of 1 is missing from the total.",
    "unsorted weights": "The scores are sorted, but their weights did not move with them.",
    "coverage": "alpha is read as the coverage. It is the share of misses.",
    "below": "This is one score too low. The summed weight must reach 1 - alpha.",
}


def check_weighted_conformal(function: Function) -> None:
    rng = np.random.default_rng(0)
    cases = [
        {"scores": rng.normal(size=n).round(4), "weights": rng.random(n).round(3), "alpha": alpha}
        for n, alpha in ((12, 0.31), (40, 0.21), (100, 0.11), (25, 0.27), (300, 0.06))
    ]
    mistakes: dict[str, Function] = {
        text: partial(_weighted, slip=slip) for slip, text in WEIGHTED_SLIPS.items()
    }
    mistakes["The weights are not used."] = lambda scores, weights, alpha: threshold(scores, alpha)
    hint = "Return one of the scores. With all weights 1, it must be the plain threshold."
    compare(function, cases, _weighted, mistakes, hint, EXACT)

    # These numbers are exact in binary, so rounding cannot decide.
    strict = {"Reaching 1 - alpha is enough: use >=, not >.": partial(_weighted, slip="exceeded")}
    for scores, weights, alpha, feature, advice in (
        ([3, 1, 4, 2], [1, 0.5, 0.75, 0.75], 0.4375, "the weights reach 1 - alpha exactly", ""),
        ([3, 1, 2], [1, 1, 1], 0.25, "only all the weights together reach 1 - alpha", ""),
        ([3, 1, 2], [0.5, 4, 1], 0.4, "one weight alone reaches 1 - alpha", ""),
        ([2, 1, 2, 3], [1, 0.25, 1, 1], 0.5, "some scores are tied", ""),
        ([3, 1, 2], [0.5, 0.25, 1], 0.2, "the weights do not reach 1 - alpha", "Return np.inf."),
    ):
        case = {"scores": np.array(scores, float), "weights": np.array(weights, float)}
        compare_edge(function, case | {"alpha": alpha}, _weighted, strict, feature, advice)


def _jackknife_plus(
    predictions: Array, scores: Array, alpha: float, read: Function = threshold
) -> tuple[float, float]:
    return -read(scores - predictions, alpha), read(scores + predictions, alpha)


JACKKNIFE_MISTAKES: dict[str, Function] = {
    "This is one threshold around the mean prediction. Each row proposes its own interval.": (
        lambda mu, s, alpha: _jackknife_plus(np.full(len(s), mu.mean()), s, alpha)
    ),
    "The lower bound is the k-th largest of the lower ends, not the k-th smallest.": (
        lambda mu, s, alpha: (threshold(mu - s, alpha), threshold(mu + s, alpha))
    ),
    "Each bound takes all of alpha here, since the scores are absolute errors.": (
        lambda mu, s, alpha: _jackknife_plus(mu, s, alpha / 2)
    ),
    **{text: partial(_jackknife_plus, read=read) for text, read in RANK_MISTAKES.items()},
}


def check_jackknife_plus(function: Function) -> None:
    rng = np.random.default_rng(0)

    def case(n: int, alpha: float) -> Inputs:
        predictions, scores = rng.normal(5, 0.5, n).round(4), rng.exponential(size=n).round(4)
        return {"predictions": predictions, "scores": scores, "alpha": alpha}

    cases = [case(12, 0.25), case(30, 0.1), case(21, 0.2), case(45, 0.15), case(11, 0.4)]
    hint = "Return (lower, upper). Each is one end of one row's proposal."
    compare(function, cases, _jackknife_plus, JACKKNIFE_MISTAKES, hint, EXACT)
    for n, alpha, feature, advice in (
        (7, 0.25, "(n + 1)(1 - alpha) is a whole number", ""),
        (7, 0.15, "k equals n", ""),
        (3, 0.1, "k exceeds n", "No proposal is wide enough: return (-np.inf, np.inf)."),
    ):
        compare_edge(function, case(n, alpha), _jackknife_plus, {}, feature, advice)


CHECKS = {
    "split_conformal": check_split_conformal,
    "group_conformal": check_group_conformal,
    "weighted_conformal": check_weighted_conformal,
    "jackknife_plus": check_jackknife_plus,
}
