"""Maximise a smooth function within bounds, by scipy's L-BFGS-B."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probfc._checks import Array


def maximize(
    function: Callable[[Array], tuple[float, Array]],
    start: Array,
    bounds: Array,
    tolerance: float,
    steps: int = 500,
    on_step: Callable[[], Any] = lambda: None,
) -> tuple[Array, float]:
    """The best point and value found. `function` gives a value and its gradient.

    The search ends when three steps together gain less than `tolerance`.
    """
    from scipy.optimize import minimize

    first = function(start)
    values = [first[0]]
    # A steep axis is usually a sharply curved one too, so it gets shorter steps.
    unit = np.sqrt((1 + np.abs(first[1]).min()) / (1 + np.abs(first[1])))
    # The first step of a bounded search is the gradient itself, so keep that to length 1.
    scale = max(float(np.linalg.norm(first[1] * unit**2)), 1.0)

    def loss(move: Array) -> tuple[float, Array]:
        value, gradient = function(start + move * unit) if move.any() else first
        return -value / scale, -gradient * unit / scale

    def stop_when_flat(intermediate_result: Any) -> None:
        on_step()
        values.append(-intermediate_result.fun * scale)
        if len(values) > 3 and values[-1] - values[-4] < tolerance:
            raise StopIteration

    flat = tolerance * unit.min() / scale
    result = minimize(
        loss,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        bounds=(bounds - start[:, None]) / unit[:, None],
        callback=stop_when_flat,
        options={"ftol": 0, "gtol": flat, "maxiter": steps, "maxcor": 30, "maxls": 10},
    )
    return start + result.x * unit, values[-1]
