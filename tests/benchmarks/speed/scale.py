"""GPs on large data, at a tenth of the size and at the full size."""

from functools import partial

import numpy as np

import probfc as pf
from probfc.gp import KISS, ConjugateGradient, Kalman, Minibatch, Sparse
from probfc.kernels import RBF, Matern32, Matern52
from tests.benchmarks.harness import Race

NOISE_STD, QUERIES = 0.2, 100


def signal(x):
    return np.sin(x).prod(axis=1) + 0.3 * np.cos(2.3 * x[:, 0])


def fit_and_predict(gp, x, y):
    """Fit, predict, and check that the answer is the signal and the noise that made the data."""
    posterior = gp.fit(x, y, progress=False)
    if gp.noise_std:
        posterior.gradient()
    np.testing.assert_allclose(posterior.noise_std, NOISE_STD, rtol=0.03)
    latent = posterior.latent(x[:QUERIES])
    assert np.sqrt(np.mean((latent.mean - signal(x[:QUERIES])) ** 2)) < NOISE_STD / 4
    return latent


def races(data):
    learn, once = "learning and predictions", "one likelihood, gradient and predictions"
    fixed = RBF(lengthscale=1.0, amplitude=1.0)
    jobs = [
        (learn, pf.GP(Matern32(), solver=Kalman()), 10**6, 1, 100),
        (learn, pf.GP(RBF(), solver=Minibatch()), 10**6, 2, 6),
        (learn, pf.GP(RBF(), solver=Sparse()), 10**5, 2, 6),
        (learn, pf.GP(Matern52(), solver=KISS()), 10**5, 1, 30),
        (learn, pf.GP(RBF(), solver=KISS()), 10**5, 2, 6),
        (once, pf.GP(fixed, NOISE_STD, solver=ConjugateGradient()), 30_000, 2, 6),
    ]
    rng = np.random.default_rng(3)
    for job, gp, rows, columns, span in jobs:
        for n in (rows // 10, rows):
            x = rng.uniform(0, span, (n, columns))
            y = signal(x) + rng.normal(0, NOISE_STD, n)
            name = f"`{type(gp.solver).__name__}`: {job}"
            size = f"{n:,} × {columns}, {type(gp.kernel).__name__}"
            yield Race(name, size, partial(fit_and_predict, gp, x, y), rounds=0, seconds=0)
