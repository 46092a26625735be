"""Right and wrong solutions to the exercises on pretrained networks."""

from functools import partial

import numpy as np
from scipy import integrate, stats

from probfc.forecasters.pretrained.smoothing import smooth
from tests.course.solutions import accepts, diagnoses


def by_loop(y, rate, gain=lambda rate, n, row: max(rate, 1 / n)):
    levels = np.full(len(y), np.nan)
    for n, row in enumerate(np.flatnonzero(~np.isnan(y)), start=1):
        g = gain(rate, n, row)
        levels[row:] = y[row] if n == 1 else g * y[row] + (1 - g) * levels[row]
    return levels


def with_gain(gain):
    return partial(by_loop, gain=gain)


def by_quadrature(covariances, past, value):
    def joint(y):
        return sum(stats.multivariate_normal(cov=K).pdf([*past, y]) for K in covariances)

    grids = np.linspace(-10, value, 201), np.linspace(-10, 10, 201)
    below, total = (integrate.simpson(list(map(joint, y)), x=y) for y in grids)
    return below / total


def by_precisions(
    covariances, past, value, weigh=lambda p, K: p / p.sum(), std=lambda v, K: v**0.5
):
    last, K = np.linalg.inv(covariances)[:, -1], covariances
    densities = np.array([stats.multivariate_normal(cov=each[:-1, :-1]).pdf(past) for each in K])
    mean, variance = -last[:, :-1] @ past / last[:, -1], 1 / last[:, -1]
    return weigh(densities, K) @ stats.norm.cdf(value, mean, std(variance, K))


def without_determinant(densities, K):
    fits = densities * np.linalg.det(K[:, :-1, :-1]) ** 0.5
    return fits / fits.sum()


RIGHT = [
    ("exponential_smoothing", by_loop),
    ("exponential_smoothing", lambda y, rate: smooth(y, [rate])[0]),
    ("predictive_cdf", by_quadrature),
    ("predictive_cdf", by_precisions),
]

WRONG = [
    ("exponential_smoothing", with_gain(lambda rate, n, row: rate), "from the start"),
    ("exponential_smoothing", with_gain(lambda rate, n, row: min(rate, 1 / n)), "the smaller"),
    ("exponential_smoothing", with_gain(lambda rate, n, row: max(rate, 1 / (row + 1))), "counts"),
    ("exponential_smoothing", lambda y, rate: by_loop(y, 1 - rate), "old estimate"),
    ("exponential_smoothing", lambda y, rate: by_loop(np.nan_to_num(y), rate), "the value 0"),
    ("exponential_smoothing", lambda y, rate: by_loop(y, rate) + 0 * y, "last estimate"),
    ("exponential_smoothing", lambda y, rate: by_loop(y[~np.isnan(y)], rate), "are blank"),
    ("exponential_smoothing", lambda y, rate: np.nan_to_num(by_loop(y, rate)), "starts with"),
    ("exponential_smoothing", lambda y, rate: by_loop(y, rate)[-1], "after each entry"),
    ("predictive_cdf", partial(by_precisions, weigh=lambda p, K: p**0 / len(p)), "prior weights"),
    ("predictive_cdf", partial(by_precisions, weigh=lambda p, K: p == p.max()), "model alone"),
    ("predictive_cdf", partial(by_precisions, weigh=without_determinant), "determinant"),
    ("predictive_cdf", partial(by_precisions, weigh=lambda p, K: p), "add up to 1"),
    ("predictive_cdf", partial(by_precisions, std=lambda v, K: v), "standard deviation"),
    ("predictive_cdf", partial(by_precisions, std=lambda v, K: K[:, -1, -1] ** 0.5), "lowers it"),
    ("predictive_cdf", lambda *case: 1 - by_precisions(*case), "at most"),
]

test_right_solutions_pass = accepts(RIGHT)
test_wrong_solutions_are_told_their_error = diagnoses(WRONG)
