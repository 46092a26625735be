"""The checks of exponential smoothing, and of the posterior predictive that a network learns."""

from functools import partial

import numpy as np
from scipy import stats
from scipy.special import softmax

from probfc._checks import Array
from probfc.exercises.comparing import Function, compare, compare_edge
from probfc.kernels import Matern32


def _smoothed(y: Array, rate: float, slip: str = "") -> Array:
    """The estimate after each entry. `slip` names a mistake to make on the way."""
    level, count, levels = 0.0, 0, []
    for row, value in enumerate(np.nan_to_num(y) if slip == "zeros" else y, start=1):
        if not np.isnan(value):
            count += 1
            gain = {
                "constant": rate,
                "swapped": max(1 - rate, 1 / count),
                "smaller": min(rate, 1 / count),
                "rows": max(rate, 1 / row),
            }.get(slip, max(rate, 1 / count))
            level += (gain if count > 1 else 1) * (value - level)
        levels.append(level if count else np.nan)
    return np.where(np.isnan(y) & (slip == "blank"), np.nan, levels)


SMOOTHING_SLIPS = {
    "constant": "This uses the rate from the start. The first few gains are larger.",
    "swapped": "The rate is the weight of the new value, and here it is that of the old estimate.",
    "smaller": "The gain is the larger of the rate and 1 / n, and this takes the smaller.",
}
BLANK_SLIPS = {
    "rows": "This counts the blanks too. n is the number of values seen.",
    "zeros": "This reads a blank as the value 0. A blank must leave the estimate as it was.",
    "blank": "The values are right. At a blank, give the last estimate and not nan.",
}


def check_exponential_smoothing(function: Function) -> None:
    y = np.array([4.0, 8, 3, 9, 5, 12, 7])
    cases = [{"y": y, "rate": rate} for rate in (0.3, 0.8, 0.0)]
    mistakes = {text: partial(_smoothed, slip=slip) for slip, text in SMOOTHING_SLIPS.items()}
    compare(function, cases, _smoothed, mistakes, "Return the estimate after each entry of y.")

    mistakes = {text: partial(_smoothed, slip=slip) for slip, text in BLANK_SLIPS.items()}
    for feature, blanks in ("some values are blank", [1, 4, 5]), ("y starts with blanks", [0, 1]):
        case = {"y": np.where(np.isin(range(len(y)), blanks), np.nan, y), "rate": 0.3}
        compare_edge(function, case, _smoothed, mistakes, feature)


def _predictive_cdf(covariances: Array, past: Array, value: float, slip: str = "") -> float:
    K, k, own = covariances[:, :-1, :-1], covariances[:, :-1, -1], covariances[:, -1, -1]
    gain = np.linalg.solve(K, k[..., None])[..., 0]
    mean, variance = gain @ past, own - np.sum(gain * k, axis=1)
    fit = -np.linalg.inv(K) @ past @ past / 2
    evidence = fit - np.linalg.slogdet(K)[1] / 2
    weights = {
        "equal": softmax(0 * evidence),
        "best": evidence == evidence.max(),
        "fit only": softmax(fit),
        "not scaled": np.exp(evidence) / (2 * np.pi) ** (len(past) / 2),
    }.get(slip, softmax(evidence))
    std = {"variance": variance, "prior": np.sqrt(own)}.get(slip, np.sqrt(variance))
    return float(weights @ stats.norm.cdf(value, mean, std))


CDF_SLIPS = {
    "equal": "These are the models' prior weights. The past makes some of them more likely.",
    "best": "This uses the most likely model alone. The others keep some probability.",
    "fit only": "The weights have the data fit alone. The evidence has a determinant too.",
    "not scaled": "The weights must add up to 1.",
    "variance": "The normal CDF takes a standard deviation, and this gives it a variance.",
    "prior": "This uses the prior variance of the next value. The past lowers it.",
}


def check_predictive_cdf(function: Function) -> None:
    cases = []
    for lengthscales, past, value in (
        ([0.7, 2.0, 6.0], [0.3, 1.1, 0.9, 1.6], 1.0),
        ([1.0, 4.0], [-0.8, 0.2], -0.5),
    ):
        t = np.arange(len(past) + 1)
        kernels = np.array([Matern32(amplitude=1.3, lengthscale=each)(t) for each in lengthscales])
        covariances = kernels + 0.1 * np.eye(len(t))
        cases.append({"covariances": covariances, "past": np.array(past), "value": value})
    mistakes = {text: partial(_predictive_cdf, slip=slip) for slip, text in CDF_SLIPS.items()}
    hint = "Return one probability: that the next value is at most `value`, given the past."
    compare(function, cases, _predictive_cdf, mistakes, hint)


CHECKS = {
    "exponential_smoothing": check_exponential_smoothing,
    "predictive_cdf": check_predictive_cdf,
}
