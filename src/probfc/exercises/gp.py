"""The check of a GP's posterior mean and variance."""

from functools import partial

import numpy as np

from probfc._checks import Array
from probfc.exercises.marking import Function, compare
from probfc.kernels import RBF, Kernel, Matern32


def _posterior(
    x: Array, y: Array, x_new: Array, kernel: Kernel, noise_std: float, slip: str = ""
) -> Array:
    """The mean and the variance, as two rows. `slip` names a mistake to make on the way."""
    noise = {"no noise": 0, "noise not squared": noise_std}.get(slip, noise_std**2)
    L = np.linalg.cholesky(kernel(x, x) + noise * np.eye(len(x)))
    L = L.T if slip == "upper factor" else L
    z, v = np.linalg.solve(L, y), np.linalg.solve(L, kernel(x, x_new))
    mean = kernel(x_new, x) @ z if slip == "one solve" else v.T @ z
    prior, explained = kernel.diagonal(x_new), np.sum(v**2, axis=0)
    variance = {
        "predictive": prior - explained + noise,
        "deviation": np.sqrt(np.abs(prior - explained)),
        "added": prior + explained,
        "unit prior": 1 - explained,
    }.get(slip, prior - explained)
    return np.array([mean, variance])


SLIPS = {
    "no noise": "The noise is left out. Add noise_std**2 to the diagonal of K before factoring it.",
    "noise not squared": "The diagonal of K needs the noise's variance, noise_std**2.",
    "upper factor": "L must be lower triangular. scipy.linalg.cholesky needs lower=True.",
    "one solve": "K⁻¹y takes two solves: one with L, and then one with L.T.",
    "predictive": "This is the variance of a new measurement. Return the function's: add no noise.",
    "deviation": "This is the standard deviation. Return the variance.",
    "added": "Data lower the variance. Subtract the sum of v**2 from the prior variance.",
    "unit prior": "The prior variance is not always 1. Read it from the kernel at x_new.",
}


def check_gp_posterior(function: Function) -> None:
    hint = (
        "Return (mean, variance), each with one entry for each x_new. With L L.T = K + noise and "
        "v = solve(L, kernel(x, x_new)), the variance is the diagonal of "
        "kernel(x_new, x_new) - v.T @ v."
    )
    mistakes = {text: partial(_posterior, slip=slip) for slip, text in SLIPS.items()}
    x, y = np.array([0.0, 1.0, 2.0, 3.5]), np.array([1.0, 2.0, 0.5, -1.0])
    for x_new, kernel, noise_std in (
        ([0.4, 1.7, 4.0], RBF(lengthscale=0.8, amplitude=1.5), 0.3),
        ([2.5, -0.5, 0.5, 4.5], Matern32(lengthscale=1.5, amplitude=0.7), 0.5),
        ([0.0, 1.0, 1.5, 3.0, 5.0], RBF(lengthscale=1.0, amplitude=3.0), 0.2),
    ):
        inputs = {"x": x, "y": y, "x_new": np.array(x_new), "kernel": kernel}
        compare(function, inputs | {"noise_std": noise_std}, _posterior, mistakes, hint)
