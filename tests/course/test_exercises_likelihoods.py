"""Right and wrong solutions to the exercises on counts and outliers."""

from functools import partial

import numpy as np
from scipy import optimize, stats
from scipy.special import expit

from probfc.gp.laplace import find_mode
from probfc.likelihoods import Bernoulli
from tests.course.solutions import accepts, diagnoses


def posterior_variance(K, W):
    return np.diag(K - K @ np.linalg.solve(K + np.diag(1 / W), K))


def by_newton(K, y, steps=20, weight=lambda p: p * (1 - p), variance=posterior_variance):
    f = np.zeros(len(y))
    for _ in range(steps):
        W = weight(expit(f))
        f = K @ np.linalg.solve(K + np.diag(1 / W), f + (y - expit(f)) / W)
    return f, variance(K, W)


def by_optimiser(K, y):
    def loss(f):
        return f @ np.linalg.solve(K, f) / 2 - stats.bernoulli.logpmf(y, expit(f)).sum()

    f = optimize.minimize(loss, np.zeros(len(y)), tol=1e-7).x
    return f, posterior_variance(K, expit(f) * expit(-f))


def by_library(K, y):
    mode = find_mode(K, np.zeros(len(y)), y, Bernoulli())
    return mode.f, posterior_variance(K, mode.W)


def by_densities(K, y, size_std, covers=np.greater_equal):
    columns = [covers(np.arange(len(y)), j) for j in range(len(y))]
    with_step = [
        stats.multivariate_normal(cov=K + size_std**2 * np.outer(s, s)).logpdf(y) for s in columns
    ]
    return np.array(with_step) - stats.multivariate_normal(cov=K).logpdf(y)


def by_formula(K, y, size_std, penalty=1):
    L = np.linalg.cholesky(K)
    w, e = size_std * np.linalg.solve(L, np.tri(len(y))), np.linalg.solve(L, y)
    spread = 1 + np.sum(w**2, axis=0)
    return ((e @ w) ** 2 / spread - penalty * np.log(spread)) / 2


RIGHT = [
    ("logistic_laplace", by_newton),
    ("logistic_laplace", by_optimiser),
    ("logistic_laplace", by_library),
    ("step_evidence", by_densities),
    ("step_evidence", by_formula),
]

WRONG = [
    # The readings are turned round, and K is not.
    ("step_evidence", lambda K, y, size: by_densities(K[::-1, ::-1], y, size), "each j"),
    ("logistic_laplace", partial(by_newton, steps=1), "one Newton step"),
    ("logistic_laplace", partial(by_newton, weight=lambda p: p), "only for counts"),
    ("logistic_laplace", partial(by_newton, variance=lambda K, W: 1 / W), "prior has one too"),
    ("logistic_laplace", lambda K, y: (expit(by_newton(K, y)[0]), by_newton(K, y)[1]), "probab"),
    ("step_evidence", partial(by_densities, covers=np.equal), "spike"),
    ("step_evidence", partial(by_densities, covers=np.greater), "one reading late"),
    ("step_evidence", partial(by_densities, covers=np.less_equal), "up to j"),
    ("step_evidence", partial(by_formula, penalty=0), "determinant"),
    ("step_evidence", lambda K, y, size: by_formula(K, y, size**0.5), "its root"),
    ("step_evidence", lambda *case: np.exp(by_formula(*case)), "their logarithms"),
]

test_right_solutions_pass = accepts(RIGHT)
test_wrong_solutions_are_told_their_error = diagnoses(WRONG)
