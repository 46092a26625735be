"""Conformal thresholds for multi-step forecasts, with one state for each horizon.

Errors grow with the horizon, so each is calibrated on its own scores. With origins `step` apart,
the score of an h-step forecast is known ceil(h / step) origins after it was made.
"""

import math

import numpy as np

from probfc._checks import Array
from probfc.conformal import Method
from probfc.conformal.online import Replay, replay
from probfc.conformal.split import fewest_scores


def delays(horizon: int, step: int) -> list[int]:
    """How many origins pass before the score of each step ahead is known."""
    return [math.ceil(h / step) for h in range(1, horizon + 1)]


def require_method(method: Method) -> None:
    """Refuse anything but a conformal method."""
    if not isinstance(method, Method):
        raise TypeError(f"method must be like pf.conformal.ACI(alpha=0.1), got {method!r}")


def scores_needed(method: Method) -> int:
    """The fewest scores that `method` can start on."""
    return method.window or fewest_scores(method.alpha)


def choose_warmup(method: Method, delay: int, available: int, spare: int) -> int:
    """How many of the `available` scores to start on: as the method asks, or else `spare`."""
    if method.warmup(delay) <= available:
        return method.warmup(delay)
    needed = scores_needed(method)
    if needed > available:
        raise ValueError(
            f"{method} needs {needed} scores before its first interval, but the origins give "
            f"{max(available, 0)}; use {needed - available} more origins or, better, many more"
        )
    return max(needed, spare)


def replay_horizons(method: Method, scores: Array, step: int) -> tuple[Array, Array]:
    """The threshold and alpha_t at each of the last origins, from when every horizon has one."""
    origins, horizon = scores.shape
    replays: list[Replay] = []
    # The longest delay goes first, so that a refusal asks for origins enough for all.
    for column, delay in reversed(list(zip(scores.T, delays(horizon, step)))):
        available = origins - delay
        warmup = choose_warmup(method, delay, available, spare=available // 2)
        replays.insert(0, replay(method, column, warmup, delay))
    count = min(len(each.threshold) for each in replays)
    return (
        np.column_stack([each.threshold[-count:] for each in replays]),
        np.column_stack([each.alpha_t[-count:] for each in replays]),
    )
