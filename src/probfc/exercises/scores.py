"""Checks of the pinball loss and the CRPS of a normal forecast."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probfc.exercises.marking import Function, compare
from probfc.scoring import crps_gaussian, pinball

Formula = Callable[[Any, Any, Any], Any]

PINBALL_MISTAKES: dict[str, Formula] = {
    "tau and 1 - tau are swapped. An outcome above q costs tau a unit, so take u = y - q.": (
        lambda y, q, tau: pinball(y, q, 1 - tau)
    ),
    "This is twice the loss. The factor 2 belongs to the CRPS and the WIS.": (
        lambda y, q, tau: 2 * pinball(y, q, tau)
    ),
    "This is the mean loss. Return the loss of each case.": lambda *case: pinball(*case).mean(),
    "This is the total loss. Return the loss of each case.": lambda *case: pinball(*case).sum(),
    "The loss is never negative. Take the larger of tau * u and (tau - 1) * u.": (
        lambda y, q, tau: -pinball(y, q, 1 - tau)
    ),
    "An outcome below q must cost too: (1 - tau) * (q - y), which is positive.": (
        lambda y, q, tau: np.sign(y - q) * pinball(y, q, tau)
    ),
    "This is the absolute error. Weight it by tau above q, and by 1 - tau below.": (
        lambda y, q, tau: np.abs(y - q)
    ),
}


def check_pinball(function: Function) -> None:
    hint = (
        "With u = y - q, the loss is the larger of tau * u and (tau - 1) * u. On arrays, use "
        "np.maximum or np.where in place of max or if."
    )
    y = np.array([2.0, 4.0, 5.0, 7.0, 12.0])
    for q, tau in (5.0, 0.7), (np.array([3.5, -1, 5, 9, 0.5]), 0.1), (-2.5, 0.5), (20.0, 0.95):
        compare(function, {"y": y, "q": q, "tau": tau}, pinball, PINBALL_MISTAKES, hint)


def _crps(mu: float, sigma: float, y: float) -> float:
    return float(crps_gaussian(y, mu=mu, sigma=sigma))


CRPS_MISTAKES: dict[str, Formula] = {
    "The variance is used where the deviation sigma belongs.": (
        lambda mu, sigma, y: _crps(mu, sigma**2, y)
    ),
    "The variance is used in z. Divide y - mu by sigma, not by sigma**2.": (
        lambda mu, sigma, y: sigma * _crps(0, 1, (y - mu) / sigma**2)
    ),
    "The variance is used as the factor in front. Multiply by sigma, not by sigma**2.": (
        lambda mu, sigma, y: sigma * _crps(mu, sigma, y)
    ),
    "sigma is treated as a variance. It is the deviation already, so take no square root.": (
        lambda mu, sigma, y: _crps(mu, sigma**0.5, y)
    ),
    "The factor sigma in front is missing. The CRPS has the units of y.": (
        lambda mu, sigma, y: _crps(mu, sigma, y) / sigma
    ),
    "This is E|X - y| alone. Subtract half of E|X - X'|, which is sigma / sqrt(pi).": (
        lambda mu, sigma, y: _crps(mu, sigma, y) + sigma / np.sqrt(np.pi)
    ),
    "The sign is reversed. The CRPS is a loss, and is never negative.": lambda *case: -_crps(*case),
    "The arguments are in another order. This exercise takes (mu, sigma, y).": (
        lambda y, mu, sigma: _crps(mu, sigma, y)
    ),
}


def check_crps_gaussian(function: Function) -> None:
    hint = (
        "With z = (y - mu) / sigma, the CRPS is "
        "sigma * (z * (2 * cdf(z) - 1) + 2 * pdf(z) - 1 / sqrt(pi))."
    )
    # The first case is all positive, so that it has a score in any order.
    for mu, sigma, y in (0.3, 1.5, 2.0), (10.0, 2.0, 10.0), (-1.0, 0.4, -2.5), (50.0, 12.0, 41.0):
        compare(function, {"mu": mu, "sigma": sigma, "y": y}, _crps, CRPS_MISTAKES, hint)
