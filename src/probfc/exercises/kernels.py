"""The checks of a changepoint kernel, and of the marginal likelihood's gradient."""

from functools import partial

import numpy as np
from scipy.special import expit

from probfc._checks import Array
from probfc.exercises.comparing import Function, compare
from probfc.kernels import RBF, Kernel, Matern12, Matern32


def _changepoint(
    a: Array, b: Array, before: Kernel, after: Kernel, location: float, width: float, slip: str = ""
) -> Array:
    """The matrix of covariances. `slip` names a mistake to make on the way."""
    steepness = {"swapped": -1 / width, "times width": width}.get(slip, 1 / width)
    s, r = expit(steepness * (a[:, None] - location)), expit(steepness * (b - location))
    early, late = {
        "one side": (1 - s, s),
        "other side": (1 - r, r),
        "wrong axis": (1 - s.T, s.T),
        "complement": (1 - s * r, s * r),
    }.get(slip, ((1 - s) * (1 - r), s * r))
    return early * before(a, b) + late * after(a, b)


ONE_SIDE = "This weighs only one of the two inputs, so k(a, b) differs from k(b, a)."
CHANGEPOINT_SLIPS = {
    "swapped": "before and after are swapped: s rises from 0 to 1.",
    "times width": "The distance from the location is divided by the width, not multiplied.",
    "one side": ONE_SIDE,
    "other side": f"{ONE_SIDE} The rows need a weight too.",
    "wrong axis": f"{ONE_SIDE} And the weights of `a` belong on the rows: use [:, None].",
    "complement": "The weight of `before` is not 1 less that of `after`. Expand Cov(f(a), f(b)).",
}


def check_changepoint_kernel(function: Function) -> None:
    slow, fast = RBF(lengthscale=3.0, amplitude=1.5), Matern32(lengthscale=0.7, amplitude=0.8)
    rough = Matern12(lengthscale=2.0, amplitude=2.0)
    names = "a", "b", "before", "after", "location", "width"
    cases = [
        (np.array([0.0, 1.5, 3.0]), np.array([2.5, 0.5, 1.0]), slow, fast, 1.2, 0.5),
        (np.array([-1.0, 4.0]), np.array([0.0, 2.0, 5.0]), rough, slow, 2.5, 2.0),
    ]
    mistakes = {text: partial(_changepoint, slip=slip) for slip, text in CHANGEPOINT_SLIPS.items()}
    hint = "Return Cov(f(a[i]), f(b[j])), with a row for each a and a column for each b."
    square, oblong = (dict(zip(names, case)) for case in cases)
    # The square case goes first, since a weight on the wrong axis only raises on the other.
    compare(function, [square], _changepoint, mistakes, hint)
    compare(function, [oblong], _changepoint, {}, hint, if_it_raises=hint)


def _gradient(
    x: Array, y: Array, lengthscale: float, noise_std: float, slip: str = ""
) -> tuple[float, float]:
    squares = (x[:, None] - x) ** 2 / lengthscale**2
    signal, noise = np.exp(-squares / 2), noise_std**2 * np.eye(len(x))
    K_inverse = np.linalg.inv(signal + noise)
    alpha = K_inverse @ y
    fit = np.outer(alpha, alpha)
    W = {"fit only": fit, "added": fit + K_inverse}.get(slip, fit - K_inverse) / 2
    total = np.trace if slip == "elementwise" else np.sum
    factors = {
        "negative": (-1, -1),
        "no half": (2, 2),
        "no logarithm": (1 / lengthscale, 1 / noise_std),
        "log variance": (1, 1 / 2),
    }.get(slip, (1, 1))
    return factors[0] * total(W * signal * squares), factors[1] * total(W * 2 * noise)


GRADIENT_SLIPS = {
    "fit only": "This is the gradient of the data fit alone. The determinant depends on θ too.",
    "added": "The determinant's term has the wrong sign.",
    "elementwise": "The trace is of a matrix product, `@`, and this has the elementwise `*`.",
    "negative": "This is the gradient of the negative log marginal likelihood.",
    "no half": "Both entries are twice what they should be.",
    "no logarithm": "This is the gradient in the parameters. Return that in their logarithms.",
    "log variance": "The second entry is for log(noise_std ** 2). Return that for log(noise_std).",
}


def check_likelihood_gradient(function: Function) -> None:
    x, y = np.array([0.0, 2.0, 0.7, 3.5, 1.1]), np.array([1.0, 0.5, 2.0, -1.0, 1.2])
    cases = [
        {"x": x, "y": y, "lengthscale": lengthscale, "noise_std": noise_std}
        for lengthscale, noise_std in ((0.6, 0.3), (2.5, 0.7), (1.3, 1.8))
    ]
    mistakes = {text: partial(_gradient, slip=slip) for slip, text in GRADIENT_SLIPS.items()}
    hint = "Return the derivatives of log p(y) in log(lengthscale), and then in log(noise_std)."
    compare(function, cases, _gradient, mistakes, hint)


CHECKS = {
    "changepoint_kernel": check_changepoint_kernel,
    "likelihood_gradient": check_likelihood_gradient,
}
