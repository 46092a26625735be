"""GPs for classes, counts, outliers, several outputs and noise that varies.

Each job learns all hyperparameters and predicts 500 new rows. scikit-learn's classifier uses the
same approximation, from one start; its probabilities must agree with ours. It has no GP for counts
or outliers. GPyTorch learns two outputs under L-BFGS, with a level and a noise for each; our
predictions must be as close to the truth. No peer learns noise that varies.
"""

import gpytorch
import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import kernels as sk

import probfc as pf
from probfc.kernels import RBF, Coregion, Free
from probfc.likelihoods import Bernoulli, NegativeBinomial, Poisson, StudentT
from tests.benchmarks.harness import Race, close

NEW = np.random.default_rng(0).uniform(0, 8, (500, 2))


def sample(likelihood, n):
    rng = np.random.default_rng(n)
    x = rng.uniform(0, 8, (n, 2))
    return x, likelihood.sample(2.5 * np.sin(x[:, 0]) * np.cos(0.8 * x[:, 1]), rng)


def classes(n, target):
    x, y = sample(Bernoulli(), n)
    ours = pf.GP(RBF(lengthscale=Free()), mean=0, likelihood=Bernoulli())
    theirs = GaussianProcessClassifier(sk.ConstantKernel() * sk.RBF())
    return Race(
        "whole fit, Bernoulli likelihood",
        f"{n:,} rows",
        lambda: ours.fit(x, y, progress=False).predict(NEW).mean,
        {"scikit-learn": lambda: theirs.fit(x, y).predict_proba(NEW)[:, 1]},
        target,
        close(0.02),
        rounds=1,
    )


def alone(job, truth, likelihood, n, outliers=0):
    x, y = sample(truth, n)
    y[:outliers] = 999
    gp = pf.GP(RBF(), likelihood=likelihood)
    return Race(
        job, f"{n:,} rows", lambda: gp.fit(x, y, progress=False).predict(NEW).interval(), rounds=1
    )


def varying_noise(n):
    rng = np.random.default_rng(n)
    x = rng.uniform(0, 8, (n, 2))
    y, gp = rng.normal(np.sin(x[:, 0]), 0.05 * np.exp(0.3 * x[:, 1])), pf.GP(RBF(), noise_std=RBF())
    return Race(
        "whole fit, noise that varies",
        f"{n:,} rows",
        lambda: gp.fit(x, y, progress=False).predict(NEW).interval(),
        rounds=0,
    )


def gpytorch_outputs(x, y, new):
    torch.manual_seed(0)
    kernels = gpytorch.kernels
    kernel = kernels.RBFKernel(active_dims=[0]) * kernels.IndexKernel(2, rank=1, active_dims=[1])
    x, y, new, own = (
        *map(torch.tensor, (x, y, new)),
        torch.zeros(4, dtype=float, requires_grad=True),
    )
    parameters, output = [*kernel.double().parameters(), own], x[:, 1].long()

    def covariance():
        return kernel(x).to_dense() + torch.diag(own[2 + output].exp() + 1e-6)

    def loss(values):
        torch.nn.utils.vector_to_parameters(torch.tensor(values), parameters)
        with gpytorch.settings.fast_computations(False, False, False):
            value = -gpytorch.distributions.MultivariateNormal(own[output], covariance()).log_prob(
                y
            )
        gradient = torch.nn.utils.parameters_to_vector(torch.autograd.grad(value, parameters))
        return value.item(), gradient.numpy()

    start = torch.nn.utils.parameters_to_vector(parameters).detach().numpy()
    loss(minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x)
    with torch.no_grad():
        alpha = torch.linalg.solve(covariance(), y - own[output])
        return (own[new[:, 1].long()] + kernel(new, x).to_dense() @ alpha).numpy()


def two_outputs(n):
    rng = np.random.default_rng(n)
    x = np.column_stack([rng.uniform(0, 8, n), np.arange(n) % 2])
    new = np.column_stack([NEW[:, 0], np.arange(len(NEW)) % 2])

    def truth(x):
        return (1 - 3 * x[:, 1]) * np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] * np.cos(x[:, 0])

    def as_close(ours, theirs):
        assert np.abs(ours - truth(new)).mean() < 1.1 * np.abs(theirs - truth(new)).mean()

    y, gp = rng.normal(truth(x), 0.2), pf.GP(RBF().on(0) * Coregion().on(1))
    return Race(
        "whole fit, two outputs with `Coregion`",
        f"{n:,} rows",
        lambda: gp.fit(x, y, progress=False).predict(new).mean,
        {"GPyTorch": lambda: gpytorch_outputs(x, y, new)},
        agree=as_close,
        rounds=1,
    )


def races(data):
    for n, target in [(100, None), (1000, 3)]:
        yield classes(n, target)
        yield alone("whole fit, Poisson likelihood", Poisson(), Poisson(), n)
        job = "whole fit, Student-t likelihood, 1% outliers"
        yield alone(job, StudentT(4, 0.2), StudentT(), n, n // 100)
        job = "whole fit, negative binomial likelihood"
        yield alone(job, NegativeBinomial(0.3), NegativeBinomial(), n)
        yield varying_noise(n)
        yield two_outputs(n)
