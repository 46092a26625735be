"""Kalman solver."""

import warnings

import celerite2
import numpy as np
from scipy.optimize import minimize
from statsmodels.tsa.statespace.structural import UnobservedComponents

import probfc as pf
from probfc.kernels import Brownian, Linear, Matern32, Periodic
from tests.benchmarks.harness import Race, close

GP = pf.GP(Matern32(amplitude=1.2, lengthscale=2.0), noise_std=0.3, mean=0.0)


def sample(n, regular):
    rng = np.random.default_rng(n)
    t = np.arange(n) / 10 if regular else np.sort(rng.uniform(0, n / 10, n))
    return t, np.sin(t) + rng.normal(0, 0.3, n)


def celerite(t):
    kernel = celerite2.terms.Matern32Term(sigma=1.2, rho=2.0, eps=1e-4)
    return celerite2.GaussianProcess(kernel, t=t, yerr=0.3)


def likelihood_race(n, regular, target):
    t, y = sample(n, regular)
    return Race(
        f"Matérn-3/2 likelihood, {'regular' if regular else 'irregular'} times",
        f"n = {n:,}",
        lambda: GP.fit(t, y).log_marginal_likelihood,
        {"celerite2": lambda: celerite(t).log_likelihood(y)},
        target,
        close(1e-5),
    )


def prediction_race(n, target):
    t, y = sample(n, regular=False)
    new = np.linspace(0, n / 10, 1000)

    def ours():
        f = GP.fit(t, y).latent(new)
        return f.mean, f.std**2

    peers = {"celerite2": lambda: celerite(t).predict(y, new, return_var=True)}
    return Race(
        "fit, then mean and variance at 1,000 times", f"n = {n:,}", ours, peers, target, close(1e-5)
    )


def matern_race(n, target):
    """celerite2 has no gradient without JAX or PyMC, so its L-BFGS takes differences."""
    t, y = sample(n, regular=False)

    def loss(logs):
        sigma, rho, noise = np.exp(logs)
        kernel = celerite2.terms.Matern32Term(sigma=sigma, rho=rho, eps=1e-4)
        return -celerite2.GaussianProcess(kernel, t=t, yerr=noise).log_likelihood(y - y.mean())

    return Race(
        "whole fit, Matérn-3/2, irregular times",
        f"n = {n:,}",
        lambda: pf.GP(Matern32()).fit(t, y, progress=False).log_marginal_likelihood,
        {"celerite2": lambda: -minimize(loss, np.zeros(3), method="L-BFGS-B").fun},
        target,
        lambda ours, theirs: np.testing.assert_array_less(theirs - 0.05, ours),
    )


def learning_race(n):
    """A random walk with drift, a season of 12 steps and noise. The two forecasts must agree."""
    rng, t = np.random.default_rng(n), np.arange(n)
    season = 2 * np.sin(2 * np.pi * t / 12) + np.cos(4 * np.pi * t / 12)
    y = np.cumsum(rng.normal(0.01, 0.1, n)) + season + rng.normal(0, 0.5, n)
    gp = pf.GP(Linear() + Brownian() + Periodic(period=12, harmonics=5))

    def statsmodels():
        seasons = {
            "freq_seasonal": [{"period": 12, "harmonics": 5}],
            "stochastic_freq_seasonal": [False],
        }
        with warnings.catch_warnings(action="ignore"):
            return UnobservedComponents(y, "lldtrend", **seasons).fit(disp=False).forecast(12)

    return Race(
        "whole fit of trend and season, then 12 steps",
        f"n = {n:,}",
        lambda: gp.fit(t, y, progress=False).predict(n + np.arange(12)).mean,
        {"statsmodels": statsmodels},
        target=2,
        agree=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=0.05),
        seconds=0,
        rounds=1 if n < 50_000 else 0,
    )


def races(data):
    for regular, target in [(False, 1), (True, 2)]:
        yield likelihood_race(10**4, regular, None)
        yield likelihood_race(10**6, regular, target)
    yield from (prediction_race(n, target) for n, target in [(1600, None), (16_000, 20)])
    yield from (matern_race(n, target) for n, target in [(3000, 0.5), (30_000, 2)])
    yield from map(learning_race, (10**4, 10**5))
