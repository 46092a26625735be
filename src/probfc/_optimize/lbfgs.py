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
    # The first step of a bounded search is the gradient itself, so scale that to length 1.
    scale = max(float(np.linalg.norm(first[1])), 1.0)
    values = [first[0]]

    def loss(point: Array) -> tuple[float, Array]:
        value, gradient = first if np.array_equal(point, start) else function(point)
        return -value / scale, -gradient / scale

    def stop_when_flat(intermediate_result: Any) -> None:
        on_step()
        values.append(-intermediate_result.fun * scale)
        if len(values) > 3 and values[-1] - values[-4] < tolerance:
            raise StopIteration

    options = {"ftol": 0, "gtol": tolerance / scale, "maxiter": steps, "maxcor": 30, "maxls": 10}
    result = minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=stop_when_flat,
        options=options,
    )
    return result.x, values[-1]
