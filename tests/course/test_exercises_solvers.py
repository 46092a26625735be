"""Right and wrong solutions to the exercises on GPs at scale."""

from functools import partial

import numpy as np
from scipy import linalg, stats

import probfc as pf
from tests.course.solutions import accepts, diagnoses


def by_matrix(t, y, amplitude, lengthscale, noise_std):
    t, y = t[~np.isnan(y)], y[~np.isnan(y)]
    K = amplitude**2 * np.exp(-np.abs(t[:, None] - t) / lengthscale) + noise_std**2 * np.eye(len(t))
    return stats.multivariate_normal(cov=K).logpdf(y)


def by_library(t, y, amplitude, lengthscale, noise_std):
    kernel = pf.kernels.Matern12(amplitude=amplitude, lengthscale=lengthscale)
    return pf.GP(kernel, noise_std, mean=0).fit(t, y).log_marginal_likelihood


def by_filter(t, y, amplitude, lengthscale, noise_std, noise=1, skip=False):
    m, P, total = 0, amplitude**2, 0
    for i, reading in enumerate(y):
        if skip and np.isnan(reading):
            continue
        phi = np.exp((t[i - 1] - t[i]) / lengthscale) if i else 0
        m, P = phi * m, phi**2 * (P - amplitude**2) + amplitude**2
        total += stats.norm.logpdf(reading, m, np.sqrt(P + noise * noise_std**2))
        gain = P / (P + noise_std**2)
        m, P = m + gain * (reading - m), (1 - gain) * P
    return total


def by_conditioning(K, count):
    chosen = [np.diag(K).argmax()]
    while len(chosen) < count:
        explained = K[:, chosen] @ np.linalg.solve(K[np.ix_(chosen, chosen)], K[chosen])
        chosen.append(np.diag(K - explained).argmax())
    return chosen


def by_columns(K, count):
    left, chosen = np.diag(K), []
    for _ in range(count):
        chosen.append(j := left.argmax())
        left = left - K[j] ** 2 / K[j, j]
    return chosen


def by_total_variance(K, count):
    chosen = []
    for _ in range(count):
        chosen.append(j := np.argmax(np.sum(K**2, axis=0) / (np.diag(K) + 1e-9)))
        K = K - np.outer(K[j], K[j]) / K[j, j]
    return chosen


RIGHT = [
    ("kalman_likelihood", by_matrix),
    ("kalman_likelihood", by_library),
    ("kalman_likelihood", lambda t, y, *rest: by_filter(t[y == y], y[y == y], *rest)),
    ("greedy_inducing", by_conditioning),
    ("greedy_inducing", lambda K, count: linalg.lapack.dpstrf(K)[1][:count] - 1),
]

WRONG = [
    ("kalman_likelihood", by_filter, "no update"),
    ("kalman_likelihood", partial(by_filter, skip=True), "Time passes"),
    ("kalman_likelihood", partial(by_filter, noise=0), "that of the noise"),
    ("kalman_likelihood", lambda t, *rest: by_matrix(np.arange(len(t)), *rest), "one unit apart"),
    ("kalman_likelihood", lambda *case: -by_matrix(*case), "negative"),
    ("kalman_likelihood", lambda t, y, *rest: by_matrix(t, np.nan_to_num(y), *rest), "are NaN"),
    ("kalman_likelihood", lambda t, y, *r: by_matrix(t, np.where(y, y, np.nan), *r), "log p"),
    ("kalman_likelihood", lambda t, y, *r: by_matrix(t, y, *r) + 0 * y[-1], "no update"),
    ("greedy_inducing", by_total_variance, "positions in K"),
    ("greedy_inducing", lambda K, count: np.argsort(np.diag(K))[::-1][:count], "prior variances"),
    ("greedy_inducing", lambda K, count: sorted(by_conditioning(K, count)), "in the order"),
    ("greedy_inducing", by_columns, "overlap"),
]

test_right_solutions_pass = accepts(RIGHT)
test_wrong_solutions_are_told_their_error = diagnoses(WRONG)
