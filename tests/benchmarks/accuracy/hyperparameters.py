"""Averaging over a GP's hyperparameters."""

import numpy as np

import probfc as pf
from probfc.kernels import Matern52
from tests.benchmarks.harness import markdown_table

SERIES = 150


def scores(n, rng):
    t = np.sort(rng.uniform(0, 10, n + 3))
    kernel = Matern52(amplitude=1, lengthscale=np.exp(rng.uniform(0, 1.5)))
    y = pf.GP(kernel).prior(t).sample(1, rng)[:, 0] + rng.normal(0, rng.uniform(0.1, 0.6), n + 3)
    posterior = pf.GP(Matern52()).fit(t[:n], y[:n])
    forecasts = posterior.predict(t[n:]), posterior.marginalized().predict(t[n:])
    return [[abs(d.cdf(y[n:]) - 0.5) < 0.45, d.crps(y[n:])] for d in forecasts]


def report(data):
    rng, rows = np.random.default_rng(1), []
    for n in (8, 15, 40):
        means = np.mean([scores(n, rng) for _ in range(SERIES)], axis=(0, 3))
        rows.append([n, *(f"{covered:.1%} / {crps:.3f}" for covered, crps in means)])
    return (
        f"{SERIES} series of each length are drawn from Matérn-5/2 GPs with random lengthscales "
        "and noise. All three parameters are learned, and the next three points are forecast. Each "
        "cell is the coverage of the 90% interval / the mean CRPS.\n\n"
    ) + markdown_table(["points", "`fit`", "`fit(...).marginalized()`"], rows)
