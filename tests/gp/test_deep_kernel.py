"""The deep kernel: its gradient against differences and autograd, and whole fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import probfc as pf
from probfc.gp.deep_kernel import DeepKernelGP, likelihood_gradient, random_network
from probfc.gp.learning.search import Search
from probfc.gp.solvers.solver import Data
from probfc.kernels import RBF, Linear, Matern52
from probfc.kernels.scales import Scales
from probfc.kernels.starts import with_guesses


def step(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n, 2))
    return x, (x[:, 0] > x[:, 1]) + 0.02 * rng.normal(size=n)


def wave(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3, n)
    return x, np.sin(2 * x) + 0.1 * rng.normal(size=n)


def problem(kernel, solver, n=30, features=1):
    """A small network, the search over the kernel's parameters and the noise, and a point in it."""
    (x, y), rng = step(n), np.random.default_rng(1)
    net = random_network((2, 4, features), rng)
    scales = Scales(net(x)[0], y, 1.0)
    search = Search(
        with_guesses(kernel._for_inputs(scales.x), scales),
        (scales.noise(),),
        Data(x, y, np.zeros(n)),
        solver,
    )
    return net, search, rng.uniform(-1, 0, len(search.free))


def by_definition(net, search, point):
    """The log marginal likelihood, or Titsias' bound on 16 inducing rows, from dense matrices."""
    kernel, (noise_std,) = search.at(point)
    K = Q = kernel(net(search.data.x)[0])
    if isinstance(search.solver, pf.gp.Sparse):
        Q = K[:, :16] @ np.linalg.solve(K[:16, :16], K[:16])
    normal = stats.multivariate_normal(cov=Q + noise_std**2 * np.eye(len(K)))
    return normal.logpdf(search.data.y) - np.trace(K - Q) / (2 * noise_std**2)


@pytest.mark.parametrize(
    ("kernel", "solver"),
    [
        (RBF(), pf.gp.Cholesky()),
        (Matern52() + Linear(), pf.gp.Cholesky()),
        (pf.kernels.Matern32(lengthscale=0.05), pf.gp.Sparse()),
    ],
    ids=["exact", "exact, a sum", "sparse"],
)
def test_the_gradient_equals_finite_differences_of_the_definition(kernel, solver):
    net, search, point = problem(kernel, solver)
    size = net.theta.size

    def value(both):
        return by_definition(net.like(both[None, :size]), search, both[size:])

    both = np.append(net.theta, point)
    expected = [(value(both + h) - value(both - h)) / 2e-6 for h in 1e-6 * np.eye(len(both))]
    found = np.append(*likelihood_gradient(net, search, point))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4 * np.abs(expected).max())


def test_the_gradient_equals_autograd():
    torch = pytest.importorskip("torch")
    net, search, point = problem(RBF(), pf.gp.Cholesky(), features=2)
    w, log_theta = (torch.tensor(a, requires_grad=True) for a in (net.theta[0], point))
    first, second = w[:12].reshape(3, 4), w[12:].reshape(5, 2)
    hidden = torch.relu(torch.tensor(search.data.x) @ first[:-1] + first[-1])
    z = (hidden @ second[:-1] + second[-1]) / log_theta[1:3].exp()
    K = torch.exp(2 * log_theta[0] - (z[:, None] - z).square().sum(-1) / 2)
    K = K + torch.exp(2 * log_theta[3]) * torch.eye(30, dtype=float)
    normal = torch.distributions.MultivariateNormal(torch.zeros(30, dtype=float), K)
    normal.log_prob(torch.tensor(search.data.y)).backward()
    found = np.append(*likelihood_gradient(net, search, point))
    np.testing.assert_allclose(found, np.append(w.grad, log_theta.grad), atol=1e-7)


@pytest.mark.parametrize(("n", "solver"), [(200, "Cholesky"), (500, "Sparse")])
def test_a_diagonal_step_is_far_sharper_than_under_rbf(n, solver):
    (x, y), (new, truth) = step(n), step(2000, seed=1)
    fitted = DeepKernelGP().fit(x, y)
    d, plain = fitted.predict(new), pf.GP(RBF()).fit(x, y).predict(new)
    assert type(fitted.posterior.solver).__name__ == solver
    assert d.crps(truth).mean() < 0.6 * plain.crps(truth).mean()
    assert pf.scoring.coverage(truth, *d.interval(alpha=0.1)) > 0.8  # 40 rows size the noise


def test_intervals_hold_where_the_network_could_memorise_its_rows():
    covered = []
    for seed in range(12):  # 24 rows size the noise, so one fit says little
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(1120, 10))
        y = x[:, 0] + rng.normal(size=1120)
        d = DeepKernelGP().fit(x[:120], y[:120]).predict(x[120:])
        covered.append(pf.scoring.coverage(y[120:], *d.interval(alpha=0.1)))
    assert 0.85 < np.mean(covered) < 0.96


def test_it_is_the_exact_gp_on_its_features():
    (x, y), new = wave(40), np.array([0.5, 0.6, 4.0])
    fitted = pickle.loads(pickle.dumps(DeepKernelGP(Matern52(amplitude=2.0), prior=0).fit(x, y)))
    kernel, noise = fitted.posterior.kernel, fitted.posterior.noise_std**2
    z, z_new = fitted.features(x), fitted.features(new)
    weights = np.linalg.solve(kernel(z) + noise * np.eye(40), kernel(z, z_new)).T
    cov = kernel(z_new) - weights @ kernel(z, z_new)
    np.testing.assert_allclose(kernel.diagonal(z), 2**2 * y.var())
    np.testing.assert_allclose(fitted.latent(new).mean, y.mean() + weights @ (y - y.mean()), 1e-5)
    np.testing.assert_allclose(fitted.latent(new).cov, cov, atol=1e-9)
    np.testing.assert_allclose(fitted.predict(new).std ** 2, np.diag(cov) + noise)


def test_the_prior_widens_a_gap_and_adds_its_covariance():
    x, gap = np.r_[-1:-0.3:15j, 0.3:1:15j], np.linspace(-0.28, 0.28, 30)
    y = 1 / (1 + 16 * x**2) + np.random.default_rng(0).normal(0, 0.01, 30)
    fitted, bare = (pickle.loads(pickle.dumps(DeepKernelGP(prior=p).fit(x, y))) for p in (3, 0))
    band = fitted.latent(gap)
    assert band.std[15] > 2 * bare.latent(gap).std[15]
    assert band.std[15] > 5 * fitted.latent(x).std.mean()
    np.testing.assert_allclose(band.mean, bare.latent(gap).mean)
    draws = fitted.prior.draws(fitted.units.read(gap), 20_000, np.random.default_rng(0))
    expected = bare.latent(gap).cov + np.cov(draws * y.std())
    np.testing.assert_allclose(band.cov, expected, atol=0.03 * expected.max())


def test_a_wild_target_does_not_spoil_the_fit():
    (x, y), new = wave(100), np.linspace(0.1, 2.9, 50)
    y[3] = 999
    assert np.abs(DeepKernelGP().fit(x, y).predict(new).mean - np.sin(2 * new)).mean() < 0.08


def test_units_and_containers_change_nothing():
    x, y = wave(30)
    expected = DeepKernelGP().fit(x, y).predict([1.0]).quantile([0.1, 0.9])
    frame = pd.DataFrame({"time": 1.7e9 + 1e7 * np.append(x, 0)})
    fitted = DeepKernelGP().fit(frame, pd.Series([*(1e-9 * y), None], dtype="Float64"))
    found = fitted.predict(pd.DataFrame({"time": [1.71e9]})).quantile([0.1, 0.9])
    np.testing.assert_allclose(1e9 * found, expected, rtol=1e-6)


@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_constant_target_is_predicted_as_that_constant(value):
    d = DeepKernelGP().fit(np.arange(30), [value] * 30).predict([3.5, 40])
    np.testing.assert_allclose(d.quantile([0.05, 0.95]), value, atol=1e-5)


@pytest.mark.parametrize("solver", [None, pf.gp.Sparse()])
def test_three_rows_at_one_input_stay_finite(solver):
    fitted = DeepKernelGP(solver=solver).fit([2, 2, 2], [1.0, 2.0, 4.0])
    lower, upper = fitted.predict([2, 1e50]).interval(alpha=0.1)
    assert np.isfinite([lower, upper]).all() and lower[0] < 2 < upper[0]


def test_it_forecasts_from_lags():
    y = 10 + 3 * np.sin(np.arange(120) / 2) + 0.2 * np.random.default_rng(0).normal(size=120)
    run = pf.backtest(pf.OnLags(DeepKernelGP(), lags=4), y, horizon=1, origins=30, refit=30)
    table = run.summary(alpha=0.1)
    assert table["coverage"][0] > 0.75 and table["width"][0] < 2.5


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: DeepKernelGP(kernel="rbf"), TypeError, "kernel"),
        (lambda: DeepKernelGP(solver=pf.gp.Kalman()), TypeError, "solver.*Cholesky.*Kalman"),
        (lambda: DeepKernelGP(solver=pf.gp.Sparse([0, 1])), ValueError, "solver.*inducing"),
        (lambda: DeepKernelGP(features=0), ValueError, "features"),
        (lambda: DeepKernelGP(hidden=(8, 0)), ValueError, "hidden"),
        (lambda: DeepKernelGP().fit([1], [1]), ValueError, "at least 3"),
        (lambda: DeepKernelGP(hidden=[10**6] * 2).fit(*wave(9)), MemoryError, "GB"),
        (lambda: DeepKernelGP(solver=pf.gp.Cholesky()).fit(*wave(300_000)), MemoryError, "GB"),
    ],
)
def test_refusals_name_the_cause(make, error, message):
    with pytest.raises(error, match=message):
        make()
