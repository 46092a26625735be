"""The checks of a GP's posterior: at each input, of an average, and with one reading left out."""

from functools import partial

import numpy as np

from probfc._checks import Array
from probfc.exercises.comparing import Function, Inputs, compare
from probfc.kernels import RBF, Kernel, Linear, Matern32


def _posterior(
    x: Array, y: Array, x_new: Array, kernel: Kernel, noise_std: float, slip: str = ""
) -> tuple[Array, Array]:
    """The mean and the variance. `slip` names a mistake to make on the way."""
    noise = {"no noise": 0, "noise not squared": noise_std}.get(slip, noise_std**2)
    L = np.linalg.cholesky(kernel(x, x) + noise * np.eye(len(x)))
    L = L.T if slip == "upper factor" else L
    z, v = np.linalg.solve(L, y), np.linalg.solve(L, kernel(x, x_new))
    mean = kernel(x_new, x) @ z if slip == "one solve" else v.T @ z
    prior, explained = np.diag(kernel(x_new, x_new)), np.sum(v**2, axis=0)
    variance = {
        "predictive": prior - explained + noise,
        "standard deviation": np.sqrt(np.abs(prior - explained)),
        "added": prior + explained,
        "unit prior": 1 - explained,
        "prior at x": kernel(x, x)[0, 0] - explained,
        "one prior": prior[0] - explained,
        "covariance": kernel(x_new, x_new) - v.T @ v,
    }.get(slip, prior - explained)
    return mean, variance


VARYING_PRIOR = "The prior variance may differ from input to input. Read it at each x_new."
SLIPS = {
    "no noise": "The noise is left out. It belongs on the diagonal of K.",
    "noise not squared": "The diagonal of K needs the noise's variance, and noise_std is its root.",
    "upper factor": "L must be lower triangular. scipy.linalg.cholesky needs lower=True.",
    "one solve": "K⁻¹y takes two solves: one with L, and then one with L.T.",
    "predictive": "This is the variance of a new measurement. Return the function's: add no noise.",
    "standard deviation": "This is the standard deviation. Return the variance.",
    "added": "Data lower the variance, and here they raise it. Look at the sign.",
    "unit prior": "The prior variance is not always 1. Read it from the kernel at x_new.",
    "prior at x": f"{VARYING_PRIOR} This reads it at the first x.",
    "one prior": f"{VARYING_PRIOR} This reads it at the first one only.",
    "covariance": "This is the whole covariance matrix. Return one entry for each x_new.",
}


def _cases() -> list[Inputs]:
    x, y = np.array([2.0, 0.0, 3.5, 1.0]), np.array([0.5, 1.0, -1.0, 2.0])  # not sorted
    # Not stationary: its prior variance grows with the distance from 0.
    growing = RBF(lengthscale=1.0, amplitude=1.0) + Linear(amplitude=0.8, offset=0.5, origin=0.0)
    return [
        {"x": x[:n], "y": y[:n], "x_new": np.array(x_new), "kernel": kernel, "noise_std": noise_std}
        for n, x_new, kernel, noise_std in (
            (4, [0.4, 1.7, 4.0], RBF(lengthscale=0.8, amplitude=1.5), 0.3),
            (4, [2.5, -0.5, 0.5, 4.5], Matern32(lengthscale=1.5, amplitude=0.7), 0.5),
            (3, [0.0, 1.0, 1.5, 3.0, 5.0], RBF(lengthscale=1.0, amplitude=3.0), 0.2),
            (4, [0.5, 2.5, 6.0], growing, 0.4),
        )
    ]


def check_gp_posterior(function: Function) -> None:
    mistakes = {text: partial(_posterior, slip=slip) for slip, text in SLIPS.items()}
    hint = "Return (mean, variance) of the function, each with one entry for each x_new."
    compare(function, _cases(), _posterior, mistakes, hint)


def _average(
    x: Array, y: Array, x_new: Array, kernel: Kernel, noise_std: float, slip: str = ""
) -> tuple[float, float]:
    mean, covariance = _posterior(x, y, x_new, kernel, noise_std, slip="covariance")
    m, variance = len(x_new), covariance.mean()
    variance = {
        "independent": np.trace(covariance) / m**2,
        "mean variance": np.trace(covariance) / m,
        "divided once": variance * m,
        "predictive": variance + noise_std**2 / m,
        "standard deviation": np.sqrt(variance),
    }.get(slip, variance)
    return mean.mean(), variance


AVERAGE_SLIPS = {
    "independent": "This takes the values as independent. The posterior correlates them.",
    "mean variance": "This is the average of the variances, not the variance of the average.",
    "divided once": "Dividing a variable by m divides its variance by more than m.",
    "predictive": "This is the average of new measurements. Return the function's: add no noise.",
    "standard deviation": SLIPS["standard deviation"],
}


def check_gp_average(function: Function) -> None:
    mistakes = {text: partial(_average, slip=slip) for slip, text in AVERAGE_SLIPS.items()}
    hint = "Return two numbers: the mean and the variance of the function's average over x_new."
    compare(function, _cases(), _average, mistakes, hint)


def _leave_one_out(K: Array, y: Array, slip: str = "") -> tuple[Array, Array]:
    precision = np.linalg.inv(K)
    variance = 1 / np.diag(precision)
    error = variance * (precision @ y)
    return {
        "error": (error, variance),
        "sign": (y + error, variance),
        "precision": (y - error, 1 / variance),
        "standard deviation": (y - error, np.sqrt(variance)),
        "diagonal of K": (y - np.diag(K) * (precision @ y), np.diag(K)),
    }.get(slip, (y - error, variance))


LEFT_OUT_SLIPS = {
    "error": "These are the errors of the predictions. Return the predictions.",
    "sign": "The errors are right in size. Look at their sign.",
    "precision": "These are precisions. A variance is the reciprocal of one.",
    "standard deviation": SLIPS["standard deviation"],
    "diagonal of K": "The diagonal of the inverse is not the inverse of the diagonal.",
}


def check_leave_one_out(function: Function) -> None:
    cases = [
        {
            "K": case["kernel"](case["x"]) + case["noise_std"] ** 2 * np.eye(len(case["y"])),
            "y": case["y"],
        }
        for case in _cases()
    ]
    mistakes = {text: partial(_leave_one_out, slip=slip) for slip, text in LEFT_OUT_SLIPS.items()}
    hint = "Return (mean, variance) of each reading, given the others. K already holds the noise."
    compare(function, cases, _leave_one_out, mistakes, hint)


CHECKS = {
    "gp_posterior": check_gp_posterior,
    "gp_average": check_gp_average,
    "leave_one_out": check_leave_one_out,
}
