"""The checks of the Laplace approximation for two classes, and of the evidence for a step."""

from functools import partial

import numpy as np
from scipy.special import expit

from probfc._checks import Array
from probfc.exercises.comparing import Function, compare
from probfc.kernels import Matern12, Matern32

NEWTON_STEPS = 30


def _laplace(K: Array, y: Array, slip: str = "") -> tuple[Array, Array]:
    """The mode and the variances. `slip` names a mistake to make on the way."""
    f = np.zeros(len(y))
    for _ in range(1 if slip == "one step" else NEWTON_STEPS):
        p = expit(f)
        W = p if slip == "Poisson's W" else p * (1 - p)
        covariance = np.linalg.inv(np.linalg.inv(K) + np.diag(W))
        f = covariance @ (W * f + y - p)
    variance = np.diag(covariance)
    return {
        "probability": (expit(f), variance),
        "no prior": (f, 1 / W),
        "diagonal first": (f, 1 / (np.diag(np.linalg.inv(K)) + W)),
        "standard deviation": (f, np.sqrt(variance)),
        "covariance": (f, covariance),
    }.get(slip, (f, variance))


LAPLACE_SLIPS = {
    "one step": "This is one Newton step from zero. Repeat until f stops moving.",
    "Poisson's W": "The mode is right. But W equals the mean only for counts: differentiate again.",
    "probability": "These are probabilities. Return the mode of f itself.",
    "no prior": "This variance has the likelihood's curvature alone. The prior has one too.",
    "diagonal first": "The diagonal of the inverse is not the inverse of the diagonal.",
    "standard deviation": "This is the standard deviation. Return the variance.",
    "covariance": "This is the whole covariance matrix. Return its diagonal.",
}


def check_logistic_laplace(function: Function) -> None:
    x = np.array([0.0, 0.6, 1.5, 2.0, 3.5, 4.0])
    cases = [
        {"K": Matern32(lengthscale=1.5, amplitude=2.0)(x), "y": np.array([1.0, 1, 1, 0, 0, 1])},
        {"K": Matern12(lengthscale=3.0, amplitude=1.4)(x[1:]), "y": np.array([0.0, 0, 0, 1, 0])},
    ]
    mistakes = {text: partial(_laplace, slip=slip) for slip, text in LAPLACE_SLIPS.items()}
    hint = "Return the mode of f and the variance there, each with an entry for each outcome."
    compare(function, cases, _laplace, mistakes, hint)


def _evidence(K: Array, y: Array, size_std: float, slip: str = "") -> Array:
    ones = np.ones(K.shape)
    steps = {"spike": np.eye(len(y)), "late": np.triu(ones, 1), "reversed": np.tril(ones)}
    columns = steps.get(slip, np.triu(ones))  # row j is the step that starts at j
    weighted = columns @ np.linalg.inv(K)
    Q, S = weighted @ y, np.vecdot(weighted, columns)
    v = size_std if slip == "not squared" else size_std**2
    fit, complexity = v * Q**2 / (1 + v * S) / 2, np.log1p(v * S) / 2
    return {
        "no complexity": fit,
        "no logarithm": np.exp(fit - complexity),
        "negative": complexity - fit,
    }.get(slip, fit - complexity)


EVIDENCE_SLIPS = {
    "spike": "This is the evidence for a spike at j. A step lasts until the end.",
    "late": "The step starts one reading late. Reading j is the first that it raises.",
    "reversed": "This raises the readings up to j. A step raises those from j on.",
    "not squared": "The prior's variance is needed, and size_std is its root.",
    "no complexity": "The determinant is left out, so no step could ever count against itself.",
    "no logarithm": "These are Bayes factors. Return their logarithms.",
    "negative": "This is the evidence against a step. Return that in its favour.",
}


def check_step_evidence(function: Function) -> None:
    # The times are uneven, so that K differs from its mirror image.
    t, y = np.array([0, 0.3, 2, 3, 5.5, 6.5]), np.array([0.2, -0.4, 0.1, 2.3, 1.8, 2.6])
    cases = [
        {"K": Matern12(lengthscale=2.0, amplitude=a)(t) + 0.3 * np.eye(6), "y": y, "size_std": size}
        for a, size in ((0.5, 2.0), (1.2, 0.7))
    ]
    mistakes = {text: partial(_evidence, slip=slip) for slip, text in EVIDENCE_SLIPS.items()}
    hint = "Return a log Bayes factor for each j from 0 to n - 1. K already holds the noise."
    compare(function, cases, _evidence, mistakes, hint)


CHECKS = {"logistic_laplace": check_logistic_laplace, "step_evidence": check_step_evidence}
