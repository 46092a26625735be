"""The exact GP with fixed hyperparameters, against closed forms and other libraries."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import probfc as pf
from probfc.examples.gap import observations
from probfc.gp import Cholesky, Kalman
from probfc.kernels import RBF, Linear, Matern32, Periodic

UNIT = {"amplitude": 1.0, "lengthscale": 1.0}
T, Y = np.arange(4.0), np.array([1.0, 2.0, 0.0, -1.0])
T_NEW = np.linspace(-0.2, 3.6, 200)
exact = pytest.mark.parametrize("solver", [Cholesky(), Kalman()], ids=repr)


@pytest.fixture
def gap():
    return pf.GP(RBF(lengthscale=0.35, amplitude=1.0), 0.05, mean=0.0).fit(*observations())


def test_gap_example(gap):
    f = gap.latent(T_NEW)
    assert_allclose(f.mean[:3], [-0.954888, -0.898296, -0.832516], atol=1e-6)
    assert_allclose(f.std[[99, 42]] ** 2, [0.476982, 0.00136735], rtol=1e-5)
    assert_allclose(gap.log_marginal_likelihood, -8.311065, atol=1e-6)
    assert_allclose(gap.predict(T_NEW).std ** 2, f.std**2 + 0.05**2)
    assert gap.jitter == 0


def test_equals_scikit_learn(gap):
    t, y = observations()
    kernel = sk.ConstantKernel() * sk.RBF(0.35) + sk.WhiteKernel(0.05**2)
    peer = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(t[:, None], y)
    mean, cov = peer.predict(T_NEW[:, None], return_cov=True)
    assert_allclose(gap.predict(T_NEW).mean, mean, atol=1e-10)
    assert_allclose(gap.predict(T_NEW).cov, cov, atol=1e-10)
    value, gradient = peer.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    assert_allclose(gap.log_marginal_likelihood, value)
    assert_allclose(gap.gradient(), gradient * [2, 1, 2])  # theirs are in the variances


def test_equals_gpytorch(gap):
    gpytorch = pytest.importorskip("gpytorch")
    import torch

    class Model(gpytorch.models.ExactGP):
        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(0 * x[:, 0], self.kernel(x))

    t, y = map(torch.tensor, observations())
    model = Model(t, y, gpytorch.likelihoods.GaussianLikelihood())
    model.kernel = gpytorch.kernels.RBFKernel()
    model.double()
    model.kernel.lengthscale, model.likelihood.noise = torch.tensor([0.35, 0.05**2], dtype=t.dtype)
    value = model.likelihood(model(t)).log_prob(y).item()
    f = model.eval()(torch.tensor(T_NEW))
    assert_allclose(gap.log_marginal_likelihood, value)
    assert_allclose(gap.latent(T_NEW).mean, f.mean.detach().numpy(), atol=1e-8)
    assert_allclose(gap.latent(T_NEW).std, f.stddev.detach().numpy(), atol=1e-8)


def test_one_point_and_a_missing_target():
    one = pf.GP(RBF(**UNIT), 0.5, mean=0.0).fit([0], [1])
    assert_allclose([one.latent(0).mean, one.latent(0).std], [[0.8], [0.447214]], atol=1e-6)
    assert_allclose(one.predict(0).std, 0.670820, atol=1e-6)
    f = pf.GP(RBF(**UNIT), 0.1**0.5, mean=0.0).fit(T, [1, None, 0, -1]).latent([1])
    assert_allclose([f.mean, f.std**2], [[0.698471], [0.367395]], atol=1e-6)


@exact
def test_repeated_and_shuffled_inputs(solver):
    twice = pf.GP(Matern32(**UNIT), 0.5**0.5, 0.0, solver).fit([0, 0], [1, 3])
    assert_allclose([twice.latent(0).mean, twice.latent(0).std ** 2], [[1.6], [0.2]])
    assert_allclose(twice.log_marginal_likelihood, -5.549449, atol=1e-6)
    order = [2, 0, 3, 1]
    shuffled = pf.GP(Matern32(**UNIT), 0.1**0.5, 0.0, solver).fit(T[order], Y[order])
    assert_allclose(shuffled.latent([2.5, 0.5, 4]).mean, [-0.58494, 1.524356, -0.459208], atol=1e-6)
    K, k = Matern32(**UNIT)(T) + 0.1 * np.eye(4), Matern32(**UNIT)(T, [1.5])[:, 0]
    f = shuffled.latent([1.5, 100])  # the far query gets the prior, and leaves the near one alone
    assert_allclose(f.mean, [k @ np.linalg.solve(K, Y), 0], atol=1e-12)
    assert_allclose(f.std**2, [1 - k @ np.linalg.solve(K, k), 1])


@exact
def test_likelihood_with_a_mean_function_and_noise_for_each_row(solver):
    noise, kernel = np.array([0.1, 0.5, 0.2, 1.0]), Matern32(**UNIT)
    posterior = pf.GP(kernel, noise, lambda t: 2 - t, solver).fit(T, Y)
    expected = scipy.stats.multivariate_normal(2 - T, kernel(T) + np.diag(noise**2)).logpdf(Y)
    assert_allclose(posterior.log_marginal_likelihood, expected)
    assert_allclose(posterior.predict([50], noise_std=0.75).interval(alpha=0.3173105)[1], -46.75)
    with pytest.raises(ValueError, match="pass noise_std="):
        posterior.predict([1])


def test_noise_of_an_unobserved_row_may_be_missing():
    fit = pf.GP(RBF(**UNIT), [0.1, np.nan, 0.2, 0.3]).fit(T, [1, np.nan, 0, -1])
    clean = pf.GP(RBF(**UNIT), [0.1, 0.2, 0.3]).fit(T[[0, 2, 3]], Y[[0, 2, 3]])
    assert fit.log_marginal_likelihood == clean.log_marginal_likelihood


@exact
def test_linear_is_bayesian_linear_regression(solver):
    X, X_new = np.vander(T - 1.5, 2), np.vander(T_NEW - 1.5, 2)
    cov = np.linalg.inv(X.T @ X / 0.3**2 + np.diag([1 / 2**2, 1 / 5**2]))
    f = pf.GP(Linear(amplitude=2, offset=5), 0.3, 0.0, solver).fit(T, Y).latent(T_NEW)
    assert_allclose(f.mean, X_new @ cov @ X.T @ Y / 0.3**2)
    assert_allclose(f.cov, X_new @ cov @ X_new.T, atol=1e-12)


@exact
def test_components_leave_one_out_and_condition(solver):
    rng = np.random.default_rng(0)
    t, y = rng.uniform(0, 3, 30), rng.normal(size=30)
    t[-4:] += 3
    kernel = Matern32(**UNIT) + Periodic(period=1, harmonics=3, **UNIT)
    gp = pf.GP(kernel, 0.3, 0.7, solver)
    posterior = gp.fit(t, y)
    parts = posterior.components(T_NEW)
    assert_allclose(parts[0].mean + parts[1].mean + 0.7, posterior.latent(T_NEW).mean)

    refits = [gp.fit(np.delete(t, i), np.delete(y, i)).predict(t[i]) for i in range(30)]
    assert_allclose(posterior.leave_one_out().mean, [d.mean[0] for d in refits])
    assert_allclose(posterior.leave_one_out().std, [d.std[0] for d in refits])

    for old in (slice(26), slice(10), slice(5, None)):  # later rows, earlier ones, no prefix
        grown = gp.fit(t[old], y[old]).condition(t, y)
        assert_allclose(grown.log_marginal_likelihood, posterior.log_marginal_likelihood)
        assert_allclose(grown.predict([6.5, 7]).mean, posterior.predict([6.5, 7]).mean)
        assert_allclose(grown.predict([6.5, 7]).cov, posterior.predict([6.5, 7]).cov)


def test_draws_are_joint(gap):
    gp, t = pf.GP(gap.kernel), [1.5, 1.6, 3.3]
    for d in (gp.prior(t), gap.latent(t), gap.predict(t)):
        draws = pickle.loads(pickle.dumps(d)).paths(40_000, rng=0).draws
        assert_allclose(np.cov(draws), d.cov, atol=0.02)
        assert_allclose(draws.mean(axis=1), d.mean, atol=0.02)
    assert_allclose(gp.prior(t).cov, gp.kernel(t))


def test_calibrated_on_its_own_prior():
    rng, gp = np.random.default_rng(0), pf.GP(Matern32(**UNIT), 0.3, mean=0.0)
    t = np.linspace(0, 6, 13)
    ys = scipy.stats.multivariate_normal(0 * t, gp.kernel(t) + 0.09 * np.eye(13)).rvs(800, rng)
    pit = [gp.fit(t[1:], y[1:]).predict(t[0]).cdf(y[0])[0] for y in ys]
    assert scipy.stats.kstest(pit, "uniform").pvalue > 0.01


@exact
def test_no_noise_interpolates_with_little_jitter(solver):
    t = np.repeat(np.linspace(0, 1, 150), 2)
    posterior = pf.GP(Matern32(**UNIT), 0.0, solver=solver).fit(t, np.sin(3 * t))
    assert 0 < posterior.jitter < 1e-11
    assert_allclose(posterior.latent(t).mean, np.sin(3 * t), atol=1e-6)
    assert posterior.latent(t).std.max() < 1e-5


def test_columns_are_matched_by_name_and_inputs_are_not_kept():
    x = pd.DataFrame({"a": T, "b": T**2})
    y = Y.copy()
    posterior = pf.GP(RBF(amplitude=1, lengthscale=(1, 5)), 0.1).fit(x, y)
    before = posterior.latent(x).mean
    y[:] = 0
    assert_allclose(posterior.latent(x[["b", "a"]]).mean, before)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (pd.date_range("2020", periods=4), Y, {}, "OnTime.*Series.elapsed"),
        ([0, np.nan, 2, 3], Y, {}, "x is NaN at position 1"),
        (T, [0, np.inf, 2, 3], {}, "y is inf at position 1"),
        (T, Y[:3], {}, "4 rows but y has 3"),
        (T, [np.nan] * 4, {}, "0 observed"),
        (T, Y, {"noise_std": -1}, "noise_std must be zero or positive, got -1"),
        (T, Y, {"noise_std": [1, 2]}, "2 values but x has 4"),
        (T, Y, {"solver": Kalman()}, "RBF.*Cholesky"),
        (T, Y, {"solver": "kalman"}, "solver must be"),
    ],
)
def test_refusals_name_the_cause(x, y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pf.GP(RBF(), **options).fit(x, y)


def test_too_large_is_refused_at_once():
    t = np.arange(1e6)
    with pytest.raises(MemoryError, match=r"1,000,000 rows needs about .* GB.*Sparse"):
        pf.GP(RBF()).fit(t, t)


def test_a_pickled_prediction_does_not_carry_the_posterior():
    x = np.linspace(0, 5, 400)
    d = pf.GP(RBF(amplitude=1, lengthscale=1), 0.1).fit(x, np.sin(x)).predict([5.5, 6])
    assert len(pickle.dumps(d)) < 5000
    assert_allclose(pickle.loads(pickle.dumps(d)).sample(3, rng=0), d.sample(3, rng=0))
