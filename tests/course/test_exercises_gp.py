"""Right and wrong solutions to the exercises on Gaussian processes."""

from functools import partial

import numpy as np
from scipy import linalg

import probfc as pf
from probfc.exercises.gp import _posterior
from tests.course.solutions import accepts, diagnoses


def gp(x, y, x_new, kernel, noise_std, noise=np.square, prior=None, after=lambda v, s: v):
    factor = linalg.cho_factor(kernel(x, x) + (noise(noise_std) + 1e-8) * np.eye(len(x)))
    k = kernel(x, x_new)
    prior = prior(kernel, x, x_new) if prior else kernel(x_new, x_new)
    variance = np.diag(prior - k.T @ linalg.cho_solve(factor, k))
    return k.T @ linalg.cho_solve(factor, y), after(variance, noise_std)


def gp_by_library(x, y, x_new, kernel, noise_std):
    latent = pf.GP(kernel, noise_std, mean=0).fit(x, y).latent(x_new)
    return latent.mean[:, None], latent.std[:, None] ** 2


def average(x, y, x_new, kernel, noise_std, variance=np.mean):
    latent = pf.GP(kernel, noise_std, mean=0).fit(x, y).latent(x_new)
    return latent.mean.mean(), variance(latent.cov)


def average_by_conditioning(x, y, x_new, kernel, noise_std):
    K, k = kernel(x, x) + noise_std**2 * np.eye(len(x)), kernel(x, x_new).mean(axis=1)
    return k @ np.linalg.solve(K, y), kernel(x_new, x_new).mean() - k @ np.linalg.solve(K, k)


def by_refitting(K, y):
    rows = []
    for i, others in enumerate(~np.eye(len(y), dtype=bool)):
        weights = np.linalg.solve(K[others][:, others], K[others, i])
        rows.append((weights @ y[others], K[i, i] - weights @ K[others, i]))
    return np.transpose(rows)


def by_precision(K, y, mean=np.subtract, variance=np.reciprocal, diagonal=None):
    d = diagonal(K) if diagonal else np.diag(np.linalg.inv(K))
    return mean(y, np.linalg.solve(K, y) / d), variance(d)


RIGHT = [
    ("gp_average", average),
    ("gp_average", average_by_conditioning),
    ("leave_one_out", by_refitting),
    ("leave_one_out", by_precision),
    ("gp_posterior", gp),
    ("gp_posterior", gp_by_library),
    ("gp_posterior", lambda *case: np.array(gp(*case))),
]

WRONG = [
    ("gp_posterior", lambda x, *rest: _posterior(np.sort(x), *rest), "Return"),  # but not y
    ("gp_average", partial(average, variance=lambda C: np.trace(C) / C.size), "independent"),
    ("gp_average", partial(average, variance=lambda C: np.diag(C).mean()), "average of the var"),
    ("gp_average", partial(average, variance=lambda C: C.sum() / len(C)), "more than m"),
    ("gp_average", partial(average, variance=lambda C: C.mean() ** 0.5), "standard deviation"),
    ("leave_one_out", partial(by_precision, mean=np.add), "sign"),
    ("leave_one_out", partial(by_precision, mean=lambda y, e: e), "errors of the predictions"),
    ("leave_one_out", partial(by_precision, variance=lambda d: d), "precisions"),
    ("leave_one_out", partial(by_precision, diagonal=lambda K: 1 / np.diag(K)), "inverse of the"),
    ("gp_posterior", partial(gp, noise=lambda s: 0), "noise is left out"),
    ("gp_posterior", partial(gp, noise=lambda s: s), "noise's variance"),
    ("gp_posterior", partial(gp, after=lambda v, s: v + s**2), "new measurement"),
    ("gp_posterior", partial(gp, after=lambda v, s: v**0.5), "standard deviation"),
    ("gp_posterior", partial(gp, after=lambda v, s: np.diag(v)), "one entry for each"),
    ("gp_posterior", partial(gp, prior=lambda k, x, new: 1), "not always 1"),
    ("gp_posterior", partial(gp, prior=lambda k, x, new: k(x, x)[0, 0]), "at the first x"),
    ("gp_posterior", partial(gp, prior=lambda k, x, new: k(new, new)[0, 0]), "first one only"),
]

test_right_solutions_pass = accepts(RIGHT)
test_wrong_solutions_are_told_their_error = diagnoses(WRONG)
