"""Maximise a smooth function within bounds, by BFGS (Nocedal and Wright, 2006, chapter 6).

Newton's step is s = B⁻¹ g, for the gradient g and minus the Hessian B. BFGS learns B from the fall
y of the gradient over each step:

    B ← B − B s sᵀ B / sᵀB s + y yᵀ / sᵀy

Every step stays in a trust region. scipy's L-BFGS-B has none: it leaps along any axis that is
nearly flat, and lands on a plateau or where rounding spoils the function.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from probfc._checks import Array

Function = Callable[[Array], tuple[float, Array]]  # gives a value and its gradient

RADIUS = 2.0  # of the trust region, along each axis
MOST_STEPS, MOST_TRIALS = 500, 8  # of a search, and of one line search
STILL_STEEP = 0.9  # the share of its slope with which a step counts as too short (Wolfe)
LEAST_SCALING = 0.7  # of B, in one step


class Iterate(NamedTuple):
    """A point that the search has reached, and the function's value and gradient there."""

    point: Array
    value: float
    gradient: Array
    B: Array | None = None  # as learned on the way here


def bfgs(
    function: Function,
    start: Array,
    bounds: Array,
    units: Array,
    tolerance: float,
    B: Array | None = None,
) -> Iterator[Iterate]:
    """The start, and then higher and higher points, up to within `tolerance` of a peak.

    `units` are steps along each axis that change the function about alike. They give the first B,
    unless a like problem has.
    """
    here = Iterate(start, *function(start))
    yield here
    if here.value == -np.inf:
        return
    B = _first_curvature(here.gradient, units) if B is None else B
    values = [-np.inf, -np.inf, here.value]
    for _ in range(MOST_STEPS):
        g = here.gradient
        free = np.where(g > 0, here.point < bounds[:, 1], here.point > bounds[:, 0])
        step = _newton_step(B, g, free)
        # B may be wrong, so the gain that it promises is believed once the last steps bear it out.
        promised, gained = g @ step / 2, values[-1] - values[-3]
        if promised < tolerance / 100 or max(promised, gained) < tolerance:
            return
        there = _line_search(function, here, step, bounds)
        if there is here:
            return  # nothing is left to gain but rounding
        B = _updated(B, there.point - here.point, g - there.gradient)
        here = there._replace(B=B)
        values.append(here.value)
        yield here


def _first_curvature(g: Array, units: Array) -> Array:
    """A steep axis is usually a sharply curved one too. The first step is at most one unit long."""
    curvature = 1 + np.abs(g * units)
    curvature *= max(np.linalg.norm(g * units / curvature), 1.0)
    return np.diag(curvature / units**2)


def _newton_step(B: Array, g: Array, free: Array) -> Array:
    """(B + λI)⁻¹ g on the `free` axes, with a λ ≥ 0 just large enough to keep it in the region."""
    step, B, damping = np.zeros(len(g)), B[free][:, free], 0.0
    while True:
        step[free] = np.linalg.solve(B + damping * np.eye(len(B)), g[free])
        if not np.abs(step).max() > RADIUS:
            return step
        damping = 2 * damping or np.abs(g[free]).max() / 1000


def _line_search(function: Function, here: Iterate, step: Array, bounds: Array) -> Iterate:
    """A higher point in the direction of `step`, or `here` if none is found."""
    best, length, longest = here, 1.0, RADIUS / np.abs(step).max()
    for _ in range(MOST_TRIALS):
        point = np.clip(here.point + length * step, *bounds.T)
        trial, s = Iterate(point, *function(point)), point - here.point
        if trial.value > best.value:
            best = trial
            if length == longest or trial.gradient @ s <= STILL_STEEP * here.gradient @ s:
                break
            length = min(4 * length, longest)
        elif best is here:  # too far: go back to the top of the parabola through both points
            rise = length * float(here.gradient @ step)
            length *= max(rise / (2 * (rise + here.value - trial.value)), 0.1)
        else:
            break
    return best


def _updated(B: Array, s: Array, y: Array) -> Array:
    """The BFGS update, after a step s over which the gradient fell by y."""
    Bs = B @ s
    if s @ y < 1e-3 * s @ Bs:  # the function is not concave here, so B only softens (Powell)
        y = Bs + (y - Bs) * 0.8 * (s @ Bs) / (s @ (Bs - y))
    # The update is slow to correct too much curvature, so the rest of B shrinks too (self-scaling).
    size = np.clip(s @ y / (s @ Bs), LEAST_SCALING, 1.0)
    return size * (B - np.outer(Bs, Bs) / (s @ Bs)) + np.outer(y, y) / (s @ y)
