"""The course's exercises: `check` runs your function, and names the likely error in a wrong one.

A check compares your results with the library's. When they differ, it runs the usual mistakes on
the same input, and tells you which of them gives what you got.
"""

from collections.abc import Callable
from typing import Any

from probfc.exercises import boosting, conformal, gp, scores

__all__ = ["NAMES", "check"]

_CHECKS: dict[str, Callable[[Callable[..., Any]], None]] = {
    "pinball": scores.check_pinball,
    "crps_gaussian": scores.check_crps_gaussian,
    "gp_posterior": gp.check_gp_posterior,
    "quantile_boosting": boosting.check_quantile_boosting,
    "split_conformal": conformal.check_split_conformal,
    "adaptive_conformal": conformal.check_adaptive_conformal,
}
NAMES = tuple(_CHECKS)


def check(name: str, function: Callable[..., Any]) -> None:
    """Run `function` on several inputs, and raise `AssertionError` if it is wrong.

    A stub that raises `NotImplementedError` is reported as not written yet, so that a notebook
    runs past it.

    Parameters
    ----------
    name : str
        The exercise, which says what `function` takes and returns.

        - ``pinball(y, q, tau)``: the loss of each case.
        - ``crps_gaussian(mu, sigma, y)``: the CRPS of one normal forecast.
        - ``gp_posterior(x, y, x_new, kernel, noise_std)``: the function's mean and variance at
          `x_new`, under a prior mean of 0. ``kernel(a, b)`` gives a matrix.
        - ``quantile_boosting(x_train, y_train, x_test)``: a column for each of the 0.1, 0.5 and
          0.9 quantiles.
        - ``split_conformal(cal_scores, alpha)``: the threshold.
        - ``adaptive_conformal(scores, alpha, gamma)``: a threshold for each score after the
          first 100, from the 100 before it.
    function : callable
        Your solution. It is given its arguments by position.

    Examples
    --------
    >>> import numpy as np
    >>> check("pinball", lambda y, q, tau: np.maximum(tau * (y - q), (tau - 1) * (y - q)))
    pinball: correct.
    >>> check("pinball", lambda y, q, tau: np.maximum(tau * (q - y), (tau - 1) * (q - y)))
    Traceback (most recent call last):
    AssertionError: tau and 1 - tau are swapped...
    """
    if name not in NAMES:
        raise ValueError(f"name is {name!r}; choose one of {list(NAMES)}")
    if not callable(function):
        raise TypeError(
            f"function is a {type(function).__name__}; pass the function itself, without calling it"
        )
    try:
        _CHECKS[name](function)
    except NotImplementedError:
        print(f"{name}: not written yet. Fill in the function, then run this check again.")
    except AssertionError as error:
        raise error.with_traceback(None) from error.__cause__  # our frames would bury the message
    else:
        print(f"{name}: correct.")
