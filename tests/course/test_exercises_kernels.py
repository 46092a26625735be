"""Right and wrong solutions to the exercises on kernels."""

from functools import partial

import numpy as np
from scipy import optimize, stats

from tests.course.solutions import accepts, diagnoses


def changepoint(a, b, before, after, location, width, weights=None):
    s, r = ((1 + np.tanh((times - location) / width / 2)) / 2 for times in (a, b))
    early, late = weights(s, r) if weights else (np.outer(1 - s, 1 - r), np.outer(s, r))
    return early * before(a, b) + late * after(a, b)


def changepoint_by_entries(a, b, before, after, location, width):
    def entry(t, u):
        s, r = stats.logistic.cdf([t, u], location, width)
        return (1 - s) * (1 - r) * before([t], [u]).item() + s * r * after([t], [u]).item()

    return [[entry(t, u) for u in b] for t in a]


def by_differences(x, y, lengthscale, noise_std, forth=np.log, back=np.exp, sign=1):
    def log_likelihood(point):
        ell, noise = back(point)
        K = np.exp(-(np.subtract.outer(x, x) ** 2) / (2 * ell**2)) + noise**2 * np.eye(len(x))
        return sign * stats.multivariate_normal(cov=K).logpdf(y)

    return optimize.approx_fprime(forth([lengthscale, noise_std]), log_likelihood, 1e-6)


def by_traces(x, y, lengthscale, noise_std, times=np.matmul, half=0.5, inverse=-1, twice=2):
    squares = np.subtract.outer(x, x) ** 2 / lengthscale**2
    signal, noise = np.exp(-squares / 2), noise_std**2 * np.eye(len(x))
    alpha = np.linalg.solve(signal + noise, y)
    W = np.outer(alpha, alpha) + inverse * np.linalg.inv(signal + noise)
    return [half * np.trace(times(W, slope)) for slope in (signal * squares, twice * noise)]


def weighted(weights):
    return partial(changepoint, weights=weights)


RIGHT = [
    ("changepoint_kernel", changepoint),
    ("changepoint_kernel", changepoint_by_entries),
    ("likelihood_gradient", by_differences),
    ("likelihood_gradient", by_traces),
]

WRONG = [
    ("changepoint_kernel", lambda a, b, k, j, *s: changepoint(a, b, j, k, *s), "swapped"),
    ("changepoint_kernel", lambda *case: changepoint(*case[:-1], 1 / case[-1]), "divided by"),
    ("changepoint_kernel", weighted(lambda s, r: (1 - s[:, None], s[:, None])), "only one"),
    ("changepoint_kernel", weighted(lambda s, r: (1 - r, r)), "rows need"),
    ("changepoint_kernel", weighted(lambda s, r: (1 - s, s)), "belong on the rows"),
    ("changepoint_kernel", weighted(lambda s, r: ((1 - s) * (1 - r), s * r)), "a row for each a"),
    ("changepoint_kernel", weighted(lambda s, r: (1 - np.outer(s, r), np.outer(s, r))), "Expand"),
    ("changepoint_kernel", lambda *case: changepoint(*case).T, "a row for each a"),
    ("likelihood_gradient", partial(by_differences, sign=-1), "negative"),
    ("likelihood_gradient", partial(by_differences, forth=np.array, back=np.array), "logarithms"),
    ("likelihood_gradient", partial(by_traces, times=np.multiply), "matrix product"),
    ("likelihood_gradient", partial(by_traces, half=1), "twice"),
    ("likelihood_gradient", partial(by_traces, inverse=0), "data fit alone"),
    ("likelihood_gradient", partial(by_traces, inverse=1), "wrong sign"),
    ("likelihood_gradient", partial(by_traces, twice=1), "second entry"),
]

test_right_solutions_pass = accepts(RIGHT)
test_wrong_solutions_are_told_their_error = diagnoses(WRONG)
