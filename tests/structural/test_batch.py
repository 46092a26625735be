"""The new kernels and the batch algebra, against their definitions and the ordinary GP."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import probfc as pf
from probfc.gp.batch import Batch, Newton, Terms
from probfc.gp.batch.factors import lower_inverse, solve_columns
from probfc.kernels import RBF, Brownian, DampedTrend, Linear, Matern12, Periodic, Seasonal
from probfc.kernels.pairs import Pairs

VARIANCES = np.array([[0.3, 0.02, 1.5, 0.01, 0.7, 0.2], [1.0, 0.1, 0.2, 0.03, 2.0, 0.5]])


def kernels(v):
    a = np.sqrt(v)
    on_time = [
        Brownian(amplitude=a[0], offset=0, origin=0),
        DampedTrend(amplitude=a[1], offset=0, origin=0, lengthscale=4),
        Seasonal(amplitude=a[2], period=5.5, lengthscale=1) * Matern12(amplitude=1, lengthscale=30),
        Linear(amplitude=a[3], offset=0, origin=0),
    ]
    return on_time, [RBF(amplitude=a[4], lengthscale=1).on(1)]


def whole_kernel(v):
    on_time, (other,) = kernels(v)
    return sum((kernel.on(0) for kernel in on_time), other)


def data(times):
    rng = np.random.default_rng(0)
    return np.column_stack([times, rng.normal(size=len(times))]), rng.normal(size=len(times))


TERMS = Terms(*kernels(np.ones(5)), np.arange(8.0)[:, None])
TIMES = {
    "tabled, with gaps": np.delete(np.arange(30.0), [3, 11, 12]),
    "past the table": 3 * np.arange(27.0),
    "irregular": np.arange(27.0) ** 1.1,
}


def test_damped_trend_is_the_integral_of_a_matern_slope():
    def twice_integrated(s, t):
        def inner(u):
            return integrate.quad(lambda v: np.exp(-abs(u - v) / 1.5), 0, t, points=[u])[0]

        return 4 * integrate.quad(inner, 0, s)[0]

    kernel = DampedTrend(amplitude=2, lengthscale=1.5)
    expected = [twice_integrated(2, t) for t in (2, 5)]
    np.testing.assert_allclose(kernel([2], [2, 5])[0], expected, rtol=1e-7)


def test_seasonal_is_periodic_less_its_mean():
    t, shape = np.arange(200) * 7 / 200, {"period": 7, "lengthscale": 0.6, "amplitude": 2}
    periodic = Periodic(**shape)([0.3], t)
    np.testing.assert_allclose(Seasonal(**shape)([0.3], t), periodic - periodic.mean(), atol=1e-12)


@pytest.mark.parametrize("kernel", [DampedTrend(origin=0.5), Seasonal()], ids=repr)
def test_pullback_matches_finite_differences(kernel):
    rng = np.random.default_rng(0)
    x, W, theta = rng.uniform(-2, 5, (6, 1)), rng.normal(size=(6, 6)), np.log([1.3, 0.7, 2.1])

    def evaluate(theta):
        return kernel.with_values(iter(np.exp(theta))).evaluate(Pairs.matrix(x, x))

    numeric = optimize.approx_fprime(theta, lambda theta: np.sum(W * evaluate(theta)[0]))
    np.testing.assert_allclose(evaluate(theta)[1](W), numeric, rtol=1e-5)


def test_an_ordinary_gp_learns_the_new_kernels():
    t = np.arange(80.0)
    y = 0.3 * t + np.sin(2 * np.pi * t / 8) + np.random.default_rng(0).normal(0, 0.05, 80)
    posterior = pf.GP(DampedTrend() + Seasonal(period=8)).fit(t, y)
    np.testing.assert_allclose(posterior.latent([82, 84]).mean, [25.6, 25.2], atol=0.15)


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_each_draw_equals_the_ordinary_gp(times):
    x, y = data(times)
    batch = Batch(TERMS, VARIANCES, x[:15]).extended(x[15:22])
    errors = batch.errors(y[:22])
    means, variances = batch.moments(errors, x[22:])
    season = batch.moments(errors, x[22:], only=np.eye(6)[2])
    for i, (v, covariance) in enumerate(zip(VARIANCES, batch.covariances(x[22:]))):
        posterior = pf.GP(whole_kernel(v), noise_std=v[-1] ** 0.5, mean=0).fit(x[:22], y[:22])
        expected, part = posterior.predict(x[22:]), posterior.components(x[22:])[3]
        np.testing.assert_allclose(means[i], expected.mean, rtol=1e-7)
        np.testing.assert_allclose(variances[i], expected.std**2, rtol=1e-7)
        np.testing.assert_allclose(covariance, expected.cov, rtol=1e-6, atol=1e-9)
        np.testing.assert_allclose(
            [season[0][i], season[1][i]], [part.mean, part.std**2], rtol=1e-7
        )


def test_newton_finds_the_peak_that_a_general_optimiser_does():
    x, y = data(TIMES["tabled, with gaps"])
    centre, spread = np.log(VARIANCES[0]) / 2, np.full(6, 1.5)

    def loss(theta):
        v = np.exp(2 * theta)
        K = whole_kernel(v)(x) + v[-1] * np.eye(len(x))
        K *= y @ np.linalg.solve(K, y) / len(y)
        prior = stats.norm(centre, spread).logpdf(theta).sum()
        return -stats.multivariate_normal(cov=K).logpdf(y) - prior

    newton = Newton(TERMS, x, centre, spread)
    np.testing.assert_allclose(
        -newton.derivatives(y)[0], optimize.approx_fprime(centre, loss), atol=1e-4
    )
    for _ in range(40):
        newton.step(y)
    np.testing.assert_allclose(newton.theta, optimize.minimize(loss, centre).x, atol=5e-3)


@pytest.mark.parametrize("n", [1, 40, 127, 128])
def test_solving_in_strips_is_solving(n):
    K, B = Matern12()(np.arange(n)), np.random.default_rng(0).normal(size=(n, 30))
    L = np.asfortranarray(np.linalg.cholesky(K))
    np.testing.assert_allclose(L @ solve_columns(L, B), B, atol=1e-12)
    np.testing.assert_allclose(lower_inverse(L), np.tril(np.linalg.inv(K)), atol=1e-12)
