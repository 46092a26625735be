"""The checks of the Kalman filter's likelihood, and of a greedy choice of inducing points."""

from functools import partial

import numpy as np

from probfc._checks import Array
from probfc.exercises.comparing import EXACT, Function, compare
from probfc.kernels import RBF, Linear


def _likelihood(
    t: Array, y: Array, amplitude: float, lengthscale: float, noise_std: float, slip: str = ""
) -> float:
    """log p(y) by the filter. `slip` names a mistake to make on the way."""
    steps = np.ones(len(t)) if slip == "even steps" else np.diff(t, prepend=t[0])
    m, P, total = 0.0, amplitude**2, 0.0
    for phi, reading in zip(np.exp(-steps / lengthscale), y):
        if np.isnan(reading) and slip == "time stands still":
            continue
        m, P = phi * m, phi**2 * P + amplitude**2 * (1 - phi**2)
        if np.isnan(reading) and slip != "not skipped":
            continue
        innovation, S = reading - m, P + noise_std**2
        gain = P / S
        variance = P if slip == "no noise" else S
        m, P = m + gain * innovation, (1 - gain) * P
        if slip == "after the update":
            innovation, variance = reading - m, P + noise_std**2
        constant = 1 if slip == "no constant" else 2 * np.pi
        total -= (innovation**2 / variance + np.log(constant * variance)) / 2
    return -total if slip == "negative" else total


LIKELIHOOD_SLIPS = {
    "even steps": "The times are not one unit apart. Each step has a φ of its own.",
    "no noise": "An innovation's variance is that of the state plus that of the noise.",
    "after the update": "Score each reading before the update, while the filter has not seen it.",
    "no constant": "The normal density's constant is left out.",
    "negative": "This is the negative log likelihood.",
}
MISSING_SLIPS = {
    "not skipped": "A missing reading has no update, and adds nothing to the likelihood.",
    "time stands still": "Time passes at a missing reading too, so the filter must still predict.",
}


def check_kalman_likelihood(function: Function) -> None:
    t = np.array([3.0, 3.5, 5.5, 6.0, 9.0, 9.2, 10.0, 11.5])
    y = np.array([1.0, 2.0, 0.5, -1.0, 0.0, 1.4, 0.7, -0.3])  # a 0 is a reading like any other
    missing = np.where(np.isin(np.arange(8), [0, 2, 3, 7]), np.nan, y)  # first, twice, and last
    for readings, slips, hint in (
        (y, LIKELIHOOD_SLIPS, "Return log p(y), one number. The filter starts from the prior."),
        (missing, MISSING_SLIPS, "It is right on complete data. Here some readings are NaN."),
    ):
        cases = [
            {"t": t, "y": readings, "amplitude": a, "lengthscale": ell, "noise_std": noise_std}
            for a, ell, noise_std in ((1.5, 2.0, 0.4), (0.7, 5.0, 1.3))
        ]
        mistakes = {text: partial(_likelihood, slip=slip) for slip, text in slips.items()}
        compare(function, cases, _likelihood, mistakes, hint)


def _greedy(K: Array, count: int, slip: str = "") -> Array:
    left, chosen = K, np.zeros(count, int)
    for step in range(count):
        chosen[step] = j = np.argmax(np.diag(left))
        source = K if slip == "not conditioned" else left
        left = left - np.outer(source[j], source[j]) / (
            1 if slip == "not divided" else source[j, j]
        )
    by_prior = np.argsort(-np.diag(K))[:count]
    return {"prior": by_prior, "sorted": np.sort(chosen)}.get(slip, chosen)


GREEDY_SLIPS = {
    "prior": "These have the largest prior variances. Each choice lowers its neighbours' variance.",
    "sorted": "These are the right points. Return them in the order in which they were chosen.",
    "not conditioned": "The chosen points overlap in what they explain. Condition on all at once.",
    "not divided": "Conditioning on a value divides by its variance, which is not always 1.",
}


def check_greedy_inducing(function: Function) -> None:
    x = np.array([2.1, 0.3, 4.4, 1.2, 6.0, 3.0, 5.7, 0.9, 3.6, 5.0])
    line = Linear(amplitude=0.3, offset=0.5, origin=0.0)  # so that no two variances tie
    cases = [
        {"K": (RBF(lengthscale=lengthscale, amplitude=amplitude) + line)(x), "count": count}
        for lengthscale, amplitude, count in ((1.5, 2.0, 5), (0.8, 0.6, 6))
    ]
    mistakes = {text: partial(_greedy, slip=slip) for slip, text in GREEDY_SLIPS.items()}
    hint = "Return `count` positions in K, counted from 0, in the order in which they were chosen."
    compare(function, cases, _greedy, mistakes, hint, EXACT)


CHECKS = {"kalman_likelihood": check_kalman_likelihood, "greedy_inducing": check_greedy_inducing}
