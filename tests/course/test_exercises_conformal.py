"""Right and wrong solutions to the exercises on conformal prediction."""

import math
from collections import deque
from functools import partial

import numpy as np

import probfc as pf
from tests.course.solutions import accepts, diagnoses


def split(scores, alpha, extra=1, index=-1, rounding=math.ceil):
    scores.sort()
    k = rounding((len(scores) + extra) * (1 - alpha))
    return scores[k + index] if k <= len(scores) else math.inf


def split_by_quantile(scores, alpha, method="inverted_cdf"):
    level = math.ceil((len(scores) + 1) * (1 - alpha)) / len(scores)
    return np.quantile(scores, level, method=method) if level <= 1 else np.inf


def unbounded(scores, alpha):
    return np.sort(scores)[math.ceil((len(scores) + 1) * (1 - alpha)) - 1]


def jackknife(predictions, scores, alpha, read=split):
    return [-read(scores - predictions, alpha), read(predictions + scores, alpha)]


def interpolated(scores, alpha):
    return np.quantile(scores, 1 - alpha)


def grouped(scores, groups, new, alpha, read=split, unseen=np.inf):
    table = {group: read(scores[groups == group], alpha) for group in set(groups)}
    return [table.get(group, unseen) for group in new]


def weighted(scores, weights, alpha, own=1, last=np.inf):
    enough = (1 - alpha) * (sum(weights) + own)
    return min((s for s in scores if weights[scores <= s].sum() >= enough), default=last)


def weighted_by_quantile(scores, weights, alpha):
    scores, weights = np.r_[scores, np.inf], np.r_[weights, 1]
    return np.quantile(scores, 1 - alpha, weights=weights, method="inverted_cdf")


def ranked(window, level, **options):
    return -math.inf if level >= 1 else split(list(window), level, **options)


def aci(scores, alpha, gamma, sign=1, limits=(-9, 9), read=ranked, ahead=0, miss=np.greater):
    level, thresholds = alpha, []
    for t in range(100, len(scores)):
        thresholds.append(read(scores[t - 100 + ahead : t + ahead], level))
        level = np.clip(level + sign * gamma * (alpha - miss(scores[t], thresholds[-1])), *limits)
    return thresholds


def tracking(scores, alpha, eta, horizon, judge=lambda issued, latest: issued):
    q, waiting, thresholds = 0, deque(), []
    for score in scores:
        if len(waiting) == horizon:
            old, issued = waiting.popleft()
            q += eta * ((old > judge(issued, q)) - alpha)
        thresholds.append(q)
        waiting.append((score, q))
    return thresholds


def tracking_by_count(scores, alpha, eta, horizon):
    """The updates, added up: eta times the excess of misses among the scores that have arrived."""
    q = np.zeros(len(scores))
    for arrived in range(1, len(scores) - horizon + 1):
        misses = np.sum(scores[:arrived] > q[:arrived])
        q[arrived + horizon - 1] = eta * (misses - alpha * arrived)
    return q


def origin_errors(y, predict, first, horizon, seen=0, stop=1):
    origins = range(first, len(y) - horizon + stop)
    return [y[n : n + horizon] - predict(y[: n + seen], horizon) for n in origins]


def origin_errors_by_windows(y, predict, first, horizon):
    outcomes = np.lib.stride_tricks.sliding_window_view(y[first:], horizon)
    return outcomes - [predict(y[: first + i], horizon) for i in range(len(outcomes))]


RIGHT = [
    ("jackknife_plus", jackknife),
    ("split_conformal", split),
    ("split_conformal", split_by_quantile),
    ("split_conformal", pf.conformal.split_conformal),
    ("group_conformal", grouped),
    ("group_conformal", lambda s, g, new, alpha: [split(s[g == each], alpha) for each in new]),
    ("weighted_conformal", weighted),
    ("weighted_conformal", weighted_by_quantile),
    ("adaptive_conformal", aci),
    ("adaptive_conformal", pf.conformal.adaptive_conformal),
    ("delayed_tracking", tracking),
    ("delayed_tracking", tracking_by_count),
    ("origin_errors", origin_errors),
    ("origin_errors", origin_errors_by_windows),
]

WRONG = [
    ("split_conformal", interpolated, "np.quantile interpolates"),
    ("split_conformal", partial(split_by_quantile, method="linear"), "corrected level"),
    ("split_conformal", partial(split_by_quantile, method="higher"), "one too high"),
    ("split_conformal", partial(split, index=0), "one too high"),
    ("split_conformal", partial(split, extra=0), r"Count n \+ 1"),
    ("split_conformal", partial(split, rounding=round), "nearest whole number"),
    ("split_conformal", partial(split, rounding=int), "rounded down"),
    ("split_conformal", partial(split, rounding=lambda k: int(k) + 1), "whole number already"),
    ("split_conformal", lambda s, alpha: split(s, 1 - alpha), "read as the coverage"),
    ("split_conformal", lambda s, alpha: min(split(s, alpha), s.max()), "return np.inf"),
    ("split_conformal", lambda s, alpha: split(np.abs(s), alpha), "Keep their signs"),
    ("split_conformal", lambda s, alpha: split(np.unique(s), alpha), "Tied scores"),
    ("split_conformal", lambda s, a: q if (q := split(s, a)) < max(s) else np.inf, "k equals n"),
    ("group_conformal", partial(grouped, read=interpolated), "np.quantile interpolates"),
    ("group_conformal", partial(grouped, read=partial(split, rounding=round)), "nearest"),
    ("group_conformal", partial(grouped, unseen=0), "has no scores"),
    ("group_conformal", lambda s, g, new, a: [split(s, a)] * len(new), "share one threshold"),
    ("split_conformal", unbounded, "(?s)very few scores. When k exceeds n.*IndexError"),
    ("group_conformal", partial(grouped, read=unbounded), "(?s)When k exceeds n.*IndexError"),
    ("weighted_conformal", lambda s, w, a: weighted(s, w, a - 1e-12), "use >=, not >"),
    ("jackknife_plus", partial(jackknife, read=interpolated), "np.quantile interpolates"),
    ("jackknife_plus", partial(jackknife, read=unbounded), "(?s)k exceeds n.*IndexError"),
    ("jackknife_plus", lambda mu, s, a: jackknife(mu.mean(), s, a), "its own interval"),
    ("jackknife_plus", lambda mu, s, a: jackknife(mu, s, a / 2), "all of alpha"),
    ("weighted_conformal", partial(weighted, own=0), "missing from the total"),
    ("weighted_conformal", partial(weighted, last=3), "do not reach"),
    ("weighted_conformal", lambda s, w, alpha: weighted(np.sort(s), w, alpha), "did not move"),
    ("weighted_conformal", lambda s, w, alpha: split(s, alpha), "not used"),
    ("adaptive_conformal", partial(aci, sign=-1), "sign is reversed"),
    ("adaptive_conformal", partial(aci, sign=0), "never moves"),
    ("adaptive_conformal", partial(aci, limits=(0, 1)), "level is clipped"),
    ("adaptive_conformal", partial(aci, limits=(0.001, 0.999)), "below 0"),
    ("adaptive_conformal", partial(aci, limits=(-9, 1)), "above 1"),
    ("adaptive_conformal", partial(aci, read=interpolated), "np.quantile"),
    ("adaptive_conformal", partial(aci, read=partial(ranked, rounding=round)), "nearest"),
    ("adaptive_conformal", partial(aci, ahead=1), "about to judge"),
    ("adaptive_conformal", partial(aci, miss=np.greater_equal), "equal to its threshold"),
    ("delayed_tracking", partial(tracking, judge=lambda issued, latest: latest), "latest"),
    ("delayed_tracking", lambda s, alpha, eta, h: tracking(s, alpha, eta, 1), "not arrived"),
    ("delayed_tracking", lambda s, alpha, eta, h: tracking(s, alpha, eta, h + 1), "one step late"),
    ("delayed_tracking", lambda s, alpha, eta, h: tracking(s, alpha, -eta, h), "reversed"),
    ("origin_errors", partial(origin_errors, seen=1), "value that it is to forecast"),
    ("origin_errors", partial(origin_errors, stop=0), "last origin"),
    ("origin_errors", lambda *case: np.abs(origin_errors(*case)), "Keep their signs"),
]

test_right_solutions_pass = accepts(RIGHT)
test_wrong_solutions_are_told_their_error = diagnoses(WRONG)
