"""Checks of conformal methods for a series: rolling origins, ACI, and tracking with a delay."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from probfc._checks import Array
from probfc.exercises.comparing import EXACT, Function, compare, compare_edge
from probfc.exercises.conformal import RANK_MISTAKES, threshold

WINDOW = 100
REVERSED = "The update's sign is reversed. A miss must widen the next interval."
SWAPPED = "Hits and misses are swapped. A miss is a score above its threshold."
TIE = "A score equal to its threshold is covered: a miss needs >, not >=."


def _aci(
    scores: Array,
    alpha: float,
    gamma: float,
    past: Callable[[int], slice] = lambda t: slice(t - WINDOW, t),
    read: Function = threshold,
    missed: Function = np.greater,
    step: Function = lambda alpha, level, miss: alpha - miss,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> Array:
    """ACI's thresholds. Each further argument is a place where it can go wrong."""
    level, thresholds = alpha, []
    for t in range(WINDOW, len(scores)):
        thresholds.append(read(scores[past(t)], level))
        level += gamma * step(alpha, level, int(missed(scores[t], thresholds[-1])))
        level = np.clip(level, *limits)
    return np.array(thresholds)


ACI_MISTAKES: dict[str, Function] = {
    REVERSED: partial(_aci, step=lambda alpha, level, miss: miss - alpha),
    SWAPPED: partial(_aci, missed=np.less_equal),
    "The update must aim at the fixed target alpha, and not at alpha_t.": partial(
        _aci, step=lambda alpha, level, miss: level - miss
    ),
    "The level never moves. Read each threshold at alpha_t, not at alpha.": partial(
        _aci, step=lambda alpha, level, miss: 0
    ),
    "The window holds the score that it is about to judge. End it one step earlier.": partial(
        _aci, past=lambda t: slice(t - WINDOW + 1, t + 1)
    ),
    f"The window keeps growing. Use only the last {WINDOW} scores.": partial(_aci, past=slice),
    f"The window never moves. Use the last {WINDOW} scores, not the first.": partial(
        _aci, past=lambda t: slice(WINDOW)
    ),
    **{text: partial(_aci, read=read) for text, read in RANK_MISTAKES.items()},
}
ACI_EDGE_MISTAKES: dict[str, Function] = {
    TIE: partial(_aci, missed=np.greater_equal),
    "The level is clipped. The guarantee needs it to fall below 0 and to rise above 1.": (
        partial(_aci, limits=(0, 1))
    ),
    "The rank is clipped. The guarantee needs thresholds of np.inf and -np.inf.": partial(
        _aci, read=lambda scores, level: np.clip(threshold(scores, level), min(scores), max(scores))
    ),
}


def check_adaptive_conformal(function: Function) -> None:
    def thresholds(*inputs: Any) -> Any:
        result = function(*inputs)
        return getattr(result, "threshold", result)  # the library's own result is right too

    # The odd step sizes keep (n + 1)(1 - alpha_t) away from whole numbers, where rounding decides.
    time = np.arange(WINDOW + 60.0)
    noise = np.random.default_rng(0).exponential(size=len(time))
    usual = {"scores": noise * (1 + time / 200), "alpha": 0.3, "gamma": 0.00731}
    hint = f"Return a threshold for each score after the first {WINDOW}, from the {WINDOW} before."
    compare(thresholds, [usual], _aci, ACI_MISTAKES, hint, EXACT)
    for scores, alpha, gamma, feature, advice in (
        (noise.round(), 0.3, 0.02731, "many scores are tied", ""),
        (time + noise, 0.1, 0.17313, "alpha_t falls below 0", "A rank above n gives np.inf."),
        (
            200 - time + noise,
            0.6,
            0.37313,
            "alpha_t rises above 1",
            "A rank below 1 gives -np.inf.",
        ),
    ):
        case = {"scores": scores, "alpha": alpha, "gamma": gamma}
        compare_edge(thresholds, case, _aci, ACI_EDGE_MISTAKES, feature, advice)


def _tracking(
    scores: Array, alpha: float, eta: float, horizon: int, missed: Function = np.greater
) -> Array:
    q = np.zeros(len(scores))
    for t in range(horizon, len(scores)):
        q[t] = q[t - 1] + eta * (missed(scores[t - horizon], q[t - horizon]) - alpha)
    return q


def _tracking_latest(scores: Array, alpha: float, eta: float, horizon: int) -> Array:
    q = np.zeros(len(scores))
    for t in range(horizon, len(scores)):
        q[t] = q[t - 1] + eta * ((scores[t - horizon] > q[t - 1]) - alpha)
    return q


TRACKING_MISTAKES: dict[str, Function] = {
    "The horizon is not used, so each threshold sees scores that have not arrived.": (
        lambda scores, alpha, eta, horizon: _tracking(scores, alpha, eta, 1)
    ),
    "The feedback comes one step late. With horizon=1, scores[0] moves q[1].": (
        lambda scores, alpha, eta, horizon: _tracking(scores, alpha, eta, horizon + 1)
    ),
    "The feedback comes one step early. With horizon=1, scores[0] moves q[1], not q[0].": (
        lambda scores, alpha, eta, horizon: _tracking(scores, alpha, eta, horizon - 1)
    ),
    "A late score is judged by the latest threshold. Use the one that was issued for it.": (
        _tracking_latest
    ),
    REVERSED: lambda scores, alpha, eta, horizon: _tracking(scores, alpha, -eta, horizon),
    SWAPPED: partial(_tracking, missed=np.less_equal),
}


def check_delayed_tracking(function: Function) -> None:
    rng = np.random.default_rng(0)
    cases = [
        {"scores": rng.exponential(size=n).round(3), "alpha": alpha, "eta": eta, "horizon": horizon}
        for n, alpha, eta, horizon in ((12, 0.2, 0.7311, 2), (80, 0.1, 0.3137, 5))
    ]
    hint = "Return a threshold for each score. The first `horizon` of them are 0."
    compare(function, cases, _tracking, TRACKING_MISTAKES, hint)
    compare(function, [cases[0] | {"horizon": 1}], _tracking, {}, hint)
    tied = {"scores": np.array([0.0, 2, 0.5, 1, 0.25, 3]), "alpha": 0.25, "eta": 1.0, "horizon": 1}
    strict = {TIE: partial(_tracking, missed=np.greater_equal)}
    compare_edge(function, tied, _tracking, strict, "a score equals its threshold")


def _origin_errors(y: Array, predict: Function, first: int, horizon: int, slip: str = "") -> Array:
    rows = []
    for n in range(first, len(y) - horizon + (slip != "last origin")):
        history = {"leak": y[: n + 1], "window": y[n - first : n], "all": y}.get(slip, y[:n])
        rows.append(y[n : n + horizon] - predict(history, horizon))
    return np.array(rows)


def _halfway_to_the_mean(history: Array, horizon: int) -> Array:
    mean = np.mean(history)
    return mean + (history[-1] - mean) * 0.5 ** np.arange(1, horizon + 1)


ORIGIN_MISTAKES: dict[str, Function] = {
    "The history holds the first value that it is to forecast.": (
        partial(_origin_errors, slip="leak")
    ),
    "The forecaster sees the whole series, the future too.": partial(_origin_errors, slip="all"),
    "The history loses its oldest values. It must grow.": partial(_origin_errors, slip="window"),
    "The last origin is missing: its outcomes end with the last value of y.": (
        partial(_origin_errors, slip="last origin")
    ),
    "The sign is reversed. An error is the outcome less its forecast.": (
        lambda *case: -_origin_errors(*case)
    ),
    "These are absolute errors. Keep their signs.": lambda *case: np.abs(_origin_errors(*case)),
    "Rows and columns are swapped. Give each origin a row.": lambda *case: _origin_errors(*case).T,
}


def check_origin_errors(function: Function) -> None:
    rng = np.random.default_rng(0)
    cases = [
        {"y": rng.normal(size=n).round(1), "predict": _halfway_to_the_mean}
        | {"first": first, "horizon": horizon}
        for n, first, horizon in ((9, 4, 2), (40, 10, 7))
    ]
    hint = "Return a row for each origin, and a column for each step. The first uses y[:first]."
    compare(function, cases, _origin_errors, ORIGIN_MISTAKES, hint)


CHECKS = {
    "origin_errors": check_origin_errors,
    "adaptive_conformal": check_adaptive_conformal,
    "delayed_tracking": check_delayed_tracking,
}
