"""GPs with likelihoods for outliers, counts and classes, against answers found in other ways."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import kernels as sk

import probfc as pf
from probfc.kernels import RBF, Linear, Matern32, Periodic
from probfc.likelihoods import Bernoulli, Likelihood, NegativeBinomial, Poisson, StudentT

KERNEL = RBF(amplitude=1.3, lengthscale=0.8)
FIXED = {
    "t": StudentT(4, 0.3),
    "poisson": Poisson(),
    "bernoulli": Bernoulli(),
    "nb": NegativeBinomial(0.4),
}
SCIPY = {
    "t": lambda y, f: stats.t.logpdf(y, 4, f, 0.3),
    "poisson": lambda y, f: stats.poisson.logpmf(y, np.exp(f)),
    "nb": lambda y, f: stats.nbinom.logpmf(y, 2.5, 2.5 / (2.5 + np.exp(f))),
    "bernoulli": lambda y, f: stats.bernoulli.logpmf(y, special.expit(f)),
}
each_likelihood = pytest.mark.parametrize("name", FIXED)


def sample(name, n=40, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 5, n))
    return x, FIXED[name].sample(1.5 * np.sin(2 * x), rng).astype(float)


def fixed(name, x, y, kernel=KERNEL):
    return pf.GP(kernel, mean=0, likelihood=FIXED[name]).fit(x, y)


def noisy_sine(n=300):
    rng = np.random.default_rng(1)
    x = np.sort(rng.uniform(0, 5, n))
    return x, np.sin(2 * x) + rng.normal(0, 0.1, n)


@each_likelihood
@settings(max_examples=25, derandomize=True, deadline=None)
@given(f=st.floats(-5, 5), count=st.integers(0, 50))
def test_densities_and_derivatives(name, f, count):
    likelihood, h = FIXED[name], 1e-5
    y, f = np.array([count % 2 if name == "bernoulli" else count], float), np.array([f])
    assert_allclose(likelihood.log_density(y, f), SCIPY[name](y, f), rtol=1e-9)
    up, down = (
        [likelihood.log_density(y, g), *likelihood.derivatives(y, g)] for g in (f + h, f - h)
    )
    differences = (np.array(up) - down)[:3] / (2 * h)
    assert_allclose(likelihood.derivatives(y, f), differences, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "name, y, nats",
    [
        ("t", [0.7], 0.25),
        ("t", [0.7, -0.2], 0.5),
        ("poisson", [12], 0.01),
        ("poisson", [12, 5], 0.03),
        ("nb", [12, 5], 0.06),
        ("bernoulli", [1], 0.02),
        ("bernoulli", [1, 0], 0.04),
    ],
)
def test_one_and_two_points_against_quadrature(name, y, nats):
    x, y = np.arange(len(y)), np.array(y, float)
    prior = stats.multivariate_normal(cov=KERNEL(x))

    def log_joint(f):
        return prior.logpdf(f) + SCIPY[name](y, f).sum(axis=-1)

    axis = np.linspace(-7, 7, 281)
    grid = np.stack(np.meshgrid(*[axis] * len(y)), axis=-1).reshape(-1, len(y))
    mass = np.exp(log_joint(grid)) * 0.05 ** len(y)
    mean = np.average(grid, 0, mass)
    std = np.sqrt(np.average((grid - mean) ** 2, 0, mass))
    posterior = fixed(name, x, y)
    latent = posterior.latent(x)
    assert posterior.log_marginal_likelihood == pytest.approx(np.log(mass.sum()), abs=nats)
    assert (np.abs(latent.mean - mean) < 0.2 * std).all()
    assert_allclose(latent.std, std, rtol=0.35 if name == "t" else 0.05)  # t's peak is narrow

    # The approximation itself is exact: the mode, and the curvature there.
    mode = optimize.minimize(lambda f: -log_joint(f), mean, method="Nelder-Mead", tol=1e-10).x
    steps = 1e-4 * np.eye(len(y))
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    hessian = [
        [sum(s * log_joint(mode + i * a + j * b) for i, j, s in corners) / 4e-8 for a in steps]
        for b in steps
    ]
    covariance = np.linalg.inv(-np.array(hessian))
    evidence = log_joint(mode) + np.log(np.linalg.det(2 * np.pi * covariance)) / 2
    assert_allclose(latent.mean, mode, atol=1e-4)
    assert_allclose(latent.cov, covariance, atol=1e-4)
    assert posterior.log_marginal_likelihood == pytest.approx(evidence, abs=1e-4)


def test_bernoulli_against_scikit_learn():
    x, y = sample("bernoulli", 120)
    new = np.linspace(-1, 6, 20)[:, None]
    kernel = sk.ConstantKernel(1.3**2) * sk.RBF(0.8)
    theirs = GaussianProcessClassifier(kernel, optimizer=None).fit(x[:, None], y)
    value, slope = theirs.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    ours = fixed("bernoulli", x, y)
    assert ours.log_marginal_likelihood == pytest.approx(value, abs=1e-4)
    assert_allclose(ours.gradient(), slope * [2, 1], atol=1e-4)
    assert_allclose(ours.predict(new).mean, theirs.predict_proba(new)[:, 1], atol=1e-3)

    best = GaussianProcessClassifier(kernel).fit(x[:, None], y).log_marginal_likelihood_value_
    assert fixed("bernoulli", x, y, RBF()).log_marginal_likelihood == pytest.approx(best, abs=0.01)


@each_likelihood
def test_gradient_against_differences(name):
    x, y = sample(name)
    if name == "t":
        y[[3, 20]] += 1.5, 999  # both have negative W

    def at(point):
        a, lengthscale, *own = np.exp(point)
        likelihood = type(FIXED[name])(*own)
        kernel = Matern32(amplitude=a, lengthscale=lengthscale)
        return pf.GP(kernel, mean=0.2, likelihood=likelihood).fit(x, y)

    point = np.log([1.3, 0.8, 4, 0.3][: 2 + len(FIXED[name].learnable)])
    differences = [
        (at(point + h).log_marginal_likelihood - at(point - h).log_marginal_likelihood) / 2e-3
        for h in 1e-3 * np.eye(len(point))
    ]
    assert_allclose(at(point).gradient(), differences, rtol=2e-3, atol=5e-3)


def test_student_t_with_many_degrees_of_freedom_is_normal_noise():
    x, y = noisy_sine(50)
    heavy = pf.GP(KERNEL, mean=0, likelihood=StudentT(1e8, 0.1)).fit(x, y)
    normal = pf.GP(KERNEL, 0.1, mean=0).fit(x, y)
    assert heavy.log_marginal_likelihood == pytest.approx(normal.log_marginal_likelihood, abs=1e-3)
    assert_allclose(heavy.predict(x).crps(y), normal.predict(x).crps(y), rtol=1e-4)
    assert_allclose(heavy.leave_one_out().mean, normal.leave_one_out().mean, atol=1e-5)


@pytest.mark.parametrize(
    "rows, values, unit",
    [
        ([150], 999, 1),
        ([150], 1e12, 1e-9),
        (slice(100, 108), 999, 1e9),
        (slice(5), -999, 1),
        (slice(0, 300, 15), 1e4 * np.cos(np.arange(20)), 1),
    ],
    ids=["one", "vast", "clustered", "at the edge", "many"],
)
def test_outliers_do_no_harm(rows, values, unit):
    x, clean = noisy_sine()
    y = clean.copy()
    y[rows] = values
    d = pf.GP(RBF(), likelihood=StudentT()).fit(x, unit * y).predict(x)
    assert np.abs(d.mean / unit - np.sin(2 * x)).mean() < 0.02
    lower, upper = d.interval(alpha=0.1)
    assert 0.88 < np.mean((lower < unit * clean) & (unit * clean < upper)) < 0.99


@pytest.mark.parametrize(("low", "high", "slope"), [(20, 100, 0), (2, 5, 0), (-40, 40, 20)])
def test_a_fifth_of_the_values_may_be_wild(low, high, slope):
    (x, y), rng = noisy_sine(100), np.random.default_rng(0)
    y[rng.choice(100, 20, replace=False)] += rng.uniform(low, high, 20)
    fitted = pf.GP(RBF(), likelihood=StudentT()).fit(x, y + slope * x)
    assert np.abs(fitted.latent(x).mean - slope * x - np.sin(2 * x)).mean() < 0.05
    assert fitted.likelihood.df < 2.5 and fitted.likelihood.scale < 0.15
    assert pf.GP(KERNEL, likelihood=StudentT(df=4)).fit(x, y).likelihood.df == 4


@pytest.mark.parametrize("seed", [0, 2, 5])
@pytest.mark.parametrize(
    ("kernel", "scale"),
    [
        (RBF() + Linear(), None),
        (RBF(amplitude=150, lengthscale=2), 0.1),
        (Matern32(amplitude=150, lengthscale=30), 0.1),
    ],
    ids=["learned", "RBF", "Matern"],
)
def test_wild_values_within_the_range_of_a_steep_trend(kernel, scale, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3, 80)
    f = np.sin(2 * x) + 50 * x
    y, wild = rng.normal(f, 0.1), rng.choice(80, 16, replace=False)
    y[wild] += rng.uniform(20, 100, 16)
    fitted = pf.GP(kernel, likelihood=StudentT(scale=scale)).fit(x, y)
    for posterior in fitted, fitted.condition(x[:-5], y[:-5]):
        assert np.abs(posterior.latent(x).mean - f).mean() < 0.06


@pytest.mark.parametrize(("size", "dispersion"), [(30, 0.33), (10, 1), (1e6, 0.05), (30, 1e-9)])
def test_the_dispersion_of_counts_is_learned(size, dispersion):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    rate, r = size * np.exp(0.7 * np.sin(x)), 1 / dispersion
    fitted = pf.GP(RBF(), likelihood=NegativeBinomial()).fit(x, rng.poisson(rng.gamma(r, rate / r)))
    assert_allclose(fitted.likelihood.dispersion, dispersion, rtol=0.4, atol=0.01)
    assert np.abs(fitted.predict(x).mean / rate - 1).mean() < 0.3


@pytest.mark.parametrize("dispersion", [1e-6, 0.3, 20])
@pytest.mark.parametrize(("mu", "sigma"), [(-3, 0.3), (2, 0), (2, 0.9), (2, 3), (10, 0.1)])
def test_predicted_overdispersed_counts_equal_a_fine_sum(mu, sigma, dispersion):
    z = np.linspace(-9, 9, 8001)[:, None]
    weights = special.softmax(-(z[:, 0] ** 2) / 2)
    given_f = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * np.exp(mu + sigma * z)))
    d = NegativeBinomial(dispersion).predictive(np.array(mu), np.array(sigma))
    taus = np.array([0.05, 0.5, 0.99])
    k = d.quantile(taus)
    assert_allclose(d.cdf(k), weights @ given_f.cdf(k), atol=1e-4)
    assert (d.cdf(k - 1) < taus).all() and (taus <= d.cdf(k)).all()
    assert_allclose(d.log_score(k), -np.log(weights @ given_f.pmf(k)), atol=1e-3)
    assert_allclose(
        d.mean**2 + d.std**2, weights @ (given_f.var() + given_f.mean() ** 2), rtol=1e-2
    )
    assert_allclose(np.mean(d.sample(20_000, rng=0) <= k[1]), d.cdf(k[1]), atol=0.02)


def test_a_tall_smooth_peak_is_no_outlier():
    x = np.linspace(0, 5, 150)
    peak = 100 * np.exp(-50 * (x - 2.5) ** 2)
    y = peak + np.random.default_rng(0).normal(0, 0.1, 150)
    assert np.abs(pf.GP(RBF(), likelihood=StudentT()).fit(x, y).latent(x).mean - peak).max() < 0.5


def test_degrees_of_freedom_are_learned_if_asked():
    rng, x = np.random.default_rng(0), np.linspace(0, 5, 300)
    y = np.sin(2 * x) + 0.1 * rng.standard_t(2, 300)
    learned = pf.GP(RBF(), likelihood=StudentT(df=None)).fit(x, y).likelihood
    assert 1.4 < learned.df < 2.8 and 0.08 < learned.scale < 0.12


def test_separable_classes_get_confident_probabilities():
    x = np.linspace(0, 5, 200)
    d = pf.GP(RBF(), likelihood=Bernoulli()).fit(x, x > 2).predict([1, 3, 4])
    assert_allclose(d.mean, [0, 1, 1], atol=0.06)


def test_many_rows_show_wiggles_that_a_subsample_misses():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 10, 1000)
    y = rng.random(1000) < special.expit(np.sin(x / 2) + np.sin(12 * x))
    assert pf.GP(RBF(), likelihood=Bernoulli()).fit(x, y).kernel.lengthscale < 0.2


def test_a_run_of_zeros_predicts_few_counts():
    x = np.linspace(0, 5, 150)
    y = np.random.default_rng(0).poisson(20 * (x > 3))
    d = pf.GP(RBF(), likelihood=Poisson()).fit(x, y).predict([0.5, 1, 2, 4])
    assert (d.mean[:3] < 0.5).all() and 15 < d.mean[3] < 25


@pytest.mark.parametrize("likelihood, value", [(Poisson(), 0), (Bernoulli(), 0), (Bernoulli(), 1)])
def test_outcomes_that_never_vary(likelihood, value):
    d = pf.GP(RBF(), likelihood=likelihood).fit(range(50), np.full(50, value)).predict([25, 60])
    assert_allclose(d.mean, value, atol=0.03)
    assert np.isfinite(d.log_score(1 - value)).all()


@pytest.mark.parametrize("level", [1e3, 1e8, 1e13])
def test_huge_counts_keep_their_calibration(level):
    rng, x = np.random.default_rng(0), np.linspace(0, 5, 100)
    y, later = rng.poisson(level * np.exp(np.sin(x)), (2, 100))
    d = pf.GP(RBF(), likelihood=Poisson()).fit(x, y).predict(x)
    assert stats.kstest(d.pit(later, rng=0), "uniform").pvalue > 0.001


def test_overdispersed_counts_forecast_their_mean():
    rng = np.random.default_rng(0)
    y = rng.poisson(20 * np.exp(rng.normal(0, 0.8, 200)))
    forecast = pf.OnTime(pf.GP(RBF(), likelihood=Poisson())).fit(y).forecast(20)
    assert forecast.mean[-1] == pytest.approx(y.mean(), rel=0.12)


def over_f(function, mu, sigma, around):
    cuts = np.unique([*(mu + sigma * np.linspace(-12, 12, 7)), *(around + np.arange(-2, 3))])
    pieces = zip(cuts, cuts[1:])
    return sum(
        integrate.quad(lambda f: function(f) * np.exp(-(((f - mu) / sigma) ** 2) / 2), a, b)[0]
        for a, b in pieces
    ) / (sigma * np.sqrt(2 * np.pi))


@pytest.mark.parametrize("mu, sigma", [(0.5, 0.05), (-3, 0.69), (2, 0.4), (1, 1.1), (-4, 6)])
def test_predictive_distributions_against_quadrature(mu, sigma):
    t, counts, classes, _ = (
        each.predictive(np.array([mu]), np.array([sigma]))[0] for each in FIXED.values()
    )
    assert classes.mean == pytest.approx(over_f(special.expit, mu, sigma, 0), rel=1e-6)
    for y in (0, 1, 7, 40):
        exact = over_f(lambda f, y=y: special.stdtr(4, (y - f) / 0.3), mu, sigma, y)
        assert t.cdf(y) == pytest.approx(exact, abs=1e-6)
        exact = over_f(lambda f, y=y: special.pdtr(y, np.exp(f)), mu, sigma, np.log(y + 1))
        assert counts.cdf(y) == pytest.approx(exact, abs=1e-5)
    assert t.log_score(999) == pytest.approx(-SCIPY["t"](999, mu), abs=0.05)
    assert t.std == pytest.approx(np.hypot(sigma, 0.3 * np.sqrt(2)), rel=1e-5)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(mu=st.floats(-6, 3), sigma=st.floats(0, 0.8))
def test_poisson_lognormal_agrees_with_its_own_probabilities(mu, sigma):
    d, k = pf.distributions.PoissonLogNormal(mu, sigma), np.arange(2000)
    p = np.exp(-d.log_score(k))
    F, taus = p.cumsum(), [0.011, 0.51, 0.991]
    assert_allclose(d.cdf(k), F, atol=1e-5)
    assert_allclose([d.mean, d.std**2 + d.mean**2], [p @ k, p @ k**2], rtol=1e-3)
    assert_allclose(d.quantile(taus), np.searchsorted(F, taus))
    assert d.crps(3) == pytest.approx(np.sum((F - (k >= 3)) ** 2), rel=1e-4)
    assert_allclose(d.log_score([-1, 0.5, np.nan]), [np.inf, np.inf, np.nan])


def test_a_certain_rate_is_the_poisson_distribution():
    d = pf.distributions.PoissonLogNormal(np.log([3, 400, 1e9]), 0)
    exact, y = pf.Parametric(stats.poisson([3, 400, 1e9])), [2, 400, 1e9 + 5e4]
    assert_allclose(d.crps(y), exact.crps(y), rtol=1e-4)
    assert_allclose(d.log_score(y), exact.log_score(y), rtol=1e-5)


@each_likelihood
def test_paths_are_joint_and_match_the_marginals(name):
    d = pickle.loads(pickle.dumps(fixed(name, *sample(name)).predict([2, 9, 9.05])))
    draws = d.paths(20_000, rng=0).draws
    assert not d.support.excludes(draws.T).any()
    assert_allclose(np.mean(draws <= 0, axis=1), d.cdf(0), atol=0.015)
    correlation = stats.spearmanr(draws.T).statistic
    assert correlation[1, 2] > 0.2 and abs(correlation[0, 1]) < 0.03


@each_likelihood
def test_components_condition_and_leave_one_out(name):
    (x, y), kernel = sample(name), KERNEL + Linear(amplitude=0.2)
    posterior = fixed(name, x, y, kernel.with_defaults())
    assert_allclose(sum(part.mean for part in posterior.components(x)), posterior.latent(x).mean)
    without = [posterior.condition(x, np.where(x == x[i], np.nan, y)) for i in range(5, 35)]
    refitted = [each.predict(x[[i]]).mean[0] for i, each in enumerate(without, 5)]
    assert np.abs(posterior.leave_one_out().mean[5:35] - refitted).mean() < 0.03
    assert_allclose(without[0].condition(x, y).latent(x).mean, posterior.latent(x).mean)


@each_likelihood
def test_forecasts_and_backtests_find_a_season(name):
    rng, likelihood = np.random.default_rng(0), FIXED[name]
    y = likelihood.sample(2 * np.sin(2 * np.pi * np.arange(120) / 12), rng)
    model = pf.OnTime(pf.GP(Periodic(), likelihood=likelihood))
    assert model.fit(y).regressor.kernel.period == pytest.approx(12, abs=0.2)
    ours, flat = (
        pf.backtest(m, y, horizon=6, origins=6, step=6) for m in (model, pf.Climatology())
    )
    assert ours.summary()["crps"] < 0.85 * flat.summary()["crps"]


@dataclass(frozen=True)
class Gaussian(Likelihood):
    std: float | None = None
    learnable = ("std",)

    def log_density(self, y, f):
        return stats.norm.logpdf(y, f, self.std)

    def derivatives(self, y, f):
        return (y - f) / self.std**2, np.full_like(f, -(self.std**-2)), np.zeros_like(f)

    def sample(self, f, rng):
        return rng.normal(f, self.std)


def test_a_users_normal_likelihood_gives_the_exact_gp():
    x, y = noisy_sine(60)
    ours, exact = (
        pf.GP(RBF(), mean=np.cos, likelihood=each).fit(x, y) for each in (Gaussian(), None)
    )
    assert ours.log_marginal_likelihood == pytest.approx(exact.log_marginal_likelihood, abs=0.01)
    assert ours.likelihood.std == pytest.approx(exact.noise_std, rel=0.01)
    assert_allclose(ours.predict(x).std, exact.predict(x).std, rtol=0.08)


@pytest.mark.parametrize("name, bad", [("poisson", -1), ("poisson", 2.5), ("bernoulli", 2)])
def test_impossible_outcomes_are_refused_with_their_position(name, bad):
    x, y = range(4), [1, np.nan, bad, 0]
    with pytest.raises(ValueError, match=f"y is {bad} at position 2"):
        fixed(name, x, y)
    with pytest.raises(ValueError, match="position 2"):
        fixed(name, [0], [1]).condition(x, y)


@pytest.mark.parametrize("solver", ["Kalman", "Sparse", "Minibatch", "KISS", "ConjugateGradient"])
def test_solvers_that_need_normal_noise_say_so(solver):
    with pytest.raises(ValueError, match=f"{solver}.* cannot take likelihood=Poisson"):
        pf.GP(Matern32(), solver=getattr(pf.gp, solver)(), likelihood=Poisson())


def test_other_refusals():
    with pytest.raises(TypeError, match="likelihood must be one like"):
        pf.GP(RBF(), likelihood=Poisson)
    with pytest.raises(ValueError, match="noise_std is for normal noise"):
        pf.GP(RBF(), 0.1, likelihood=StudentT())
    with pytest.raises(ValueError, match="scale must be positive"):
        StudentT(scale=0)
    with pytest.raises(ValueError, match="needs normal noise"):
        fixed("poisson", [0], [1]).marginalized()
    with pytest.raises((ValueError, MemoryError), match="Laplace approximation on 1,000,000 rows"):
        fixed("poisson", np.arange(10**6), np.ones(10**6))
