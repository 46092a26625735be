"""Conformal thresholds for multi-step forecasts, with one state for each horizon.

Errors grow with the horizon, so each is calibrated on its own scores. With origins `step` apart,
the score of an h-step forecast is known ceil(h / step) origins after it was made.
"""

import math
from collections.abc import Iterable

import numpy as np

from probfc._checks import Array
from probfc.conformal.online import Method, replay
from probfc.conformal.split import fewest_scores


def feedback_delays(horizons: Iterable[int], step: int) -> list[int]:
    """How many origins pass before the score of each of these steps ahead is known."""
    return [math.ceil(h / step) for h in horizons]


def require_method(method: Method) -> None:
    """Refuse anything but a conformal method."""
    if not isinstance(method, Method):
        raise TypeError(f"method must be like pf.conformal.ACI(alpha=0.1), got {method!r}")


def scores_needed(method: Method) -> int:
    """The fewest scores that `method` can start on."""
    return method.window or fewest_scores(method.alpha)


def require_scores(method: Method, available: int) -> None:
    """Refuse to start `method` on too few scores."""
    if (needed := scores_needed(method)) > available:
        raise ValueError(
            f"{method} needs {needed} scores before its first interval, but the origins give "
            f"{max(available, 0)}; use {needed - available} more origins or, better, many more"
        )


def replay_horizons(method: Method, scores: Array, delays: list[int]) -> tuple[Array, Array]:
    """The threshold and alpha_t at each of the last origins, from when every horizon has one."""
    require_scores(method, len(scores) - delays[-1])
    replays = [
        replay(
            method, column, _calibration_size(method, column, delay), delay, method.warmup(delay)
        )
        for column, delay in zip(scores.T, delays)
    ]
    count = min(len(each.threshold) for each in replays)
    return (
        np.column_stack([each.threshold[-count:] for each in replays]),
        np.column_stack([each.alpha_t[-count:] for each in replays]),
    )


def _calibration_size(method: Method, scores: Array, delay: int) -> int:
    """How many origins only calibrate: the warm-up, or half of a run that is too short for it.

    This decides which thresholds are shown, and changes none of them.
    """
    seen = np.cumsum(~np.isnan(scores[:-delay]))
    warm, enough = np.searchsorted(seen, [method.warmup(delay), scores_needed(method)]) + 1
    if warm <= len(seen):
        return int(warm)
    return int(max(len(seen) // 2, enough if enough <= len(seen) else 1))
