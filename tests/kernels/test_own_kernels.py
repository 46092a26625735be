"""A kernel that a user writes gets no short cut that it has not asked for."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import probfc as pf
from probfc.kernels import RBF, Custom, Free, Linear, Matern32, Periodic, RationalQuadratic
from probfc.kernels.formula import Formula
from probfc.kernels.parameters import Guess
from probfc.kernels.radial import Radial
from probfc.kernels.starts import guesses


@dataclass(frozen=True, kw_only=True, repr=False)
class Cubic(Formula):
    size: object = None
    learnable = ("size",)

    def evaluate(self, pairs):
        K = self.size**2 * (1 + pairs.a[..., 0] * pairs.b[..., 0]) ** 3
        return K, lambda W: [2 * np.sum(W * K)]


class Tilted(Matern32):
    def evaluate(self, pairs):
        K, pullback = super().evaluate(pairs)
        tilt = pairs.a[..., 0] * pairs.b[..., 0]
        return K * tilt, lambda W: pullback(W * tilt)


class Cauchy(Radial):
    def correlation(self, s):
        return 1 / (1 + s)


class Reshaped(Matern32):
    correlation = Cauchy.correlation


class Powered(RationalQuadratic):
    def correlation(self, s):
        return (1 + s) ** -self.shape


def gibbs(a, b, amplitude, growth):
    u, v = 1 + growth * a[:, 0] ** 2, 1 + growth * b[:, 0] ** 2
    total = u**2 + v**2
    return amplitude**2 * np.sqrt(2 * u * v / total) * np.exp(-((a - b)[:, 0] ** 2) / total)


SIZE = {"amplitude": 1.3, "lengthscale": 0.8}
OWN = [
    Cubic(size=0.5),
    Cubic(size=0.5) * RBF(**SIZE) + Matern32(**SIZE),
    Tilted(**SIZE),
    Tilted(**SIZE).on(0) + Matern32(**SIZE),
    Cauchy(**SIZE),
    Reshaped(**SIZE),
    Powered(shape=0.7, **SIZE),
    Custom(gibbs, amplitude=1.2, growth=0.3),
    Custom(lambda a, b, c: (1 + (a - c) * (b - c)) ** 2, c=-0.5),
]


@pytest.mark.parametrize("n", [40, 520])  # a lag table, and the Kalman filter, would apply
@pytest.mark.parametrize("kernel", OWN, ids=repr)
def test_on_an_even_grid_it_equals_the_dense_formulas(kernel, n):
    x, new = np.linspace(0, 3, n), np.array([1.0, 3.5])
    y = x**2 + np.random.default_rng(0).normal(0, 0.3, n)
    posterior = pf.GP(kernel, 0.3, mean=0).fit(x, y)
    inverse = np.linalg.inv(kernel(x) + 0.09 * np.eye(n))
    assert_allclose(posterior.latent(new).mean, kernel(new, x) @ inverse @ y, rtol=1e-6)
    theta = np.array([value for _, value in kernel.parameters()])
    W = (np.outer(inverse @ y, inverse @ y) - inverse) / 2
    for slope, h in zip(posterior.gradient(), 1e-4 * np.eye(len(theta))):
        up, down = (kernel.with_values(iter(theta * np.exp(move)))(x) for move in (h, -h))
        assert_allclose(slope, np.sum(W * (up - down)) / 2e-4, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("solver", [pf.gp.Kalman(), pf.gp.KISS()], ids=repr)
@pytest.mark.parametrize("kernel", [OWN[0], OWN[2], OWN[-1]], ids=repr)
def test_a_solver_that_needs_more_refuses(kernel, solver):
    with pytest.raises(ValueError, match="state-space|x − x′ alone"):
        pf.GP(kernel, 0.1, solver=solver).fit([0, 1], [0, 1])


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e4, 1e-3), (1e-3, 1e5)])
@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b, amplitude, lengthscale: amplitude**2 * np.exp(-(((a - b) / lengthscale) ** 2)),
        lambda a, b, variance, gamma: variance * np.exp(-gamma * (a - b) ** 2),
        lambda a, b, ell, s: s**2 * np.exp(-(((a - b) / ell) ** 2).sum(axis=-1)),
    ],
)
def test_a_formula_learns_what_the_built_in_kernel_does(formula, x_unit, y_unit):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 20, 50)
    x, y = x_unit * x, y_unit * (np.sin(x) + rng.normal(0, 0.2, 50))
    ours, built_in = (pf.GP(kernel).fit(x, y) for kernel in (Custom(formula), RBF()))
    assert_allclose(ours.log_marginal_likelihood, built_in.log_marginal_likelihood, atol=0.01)


def test_a_kernel_of_your_own_may_have_starts_of_its_own():
    class Started(Cubic):
        pass

    guesses.register(Started, lambda kernel, scales: {"size": Guess((3.0,), 3.0, 3.0)})
    assert_allclose(pf.GP(Started(), 0.1).fit([0, 1, 2], [0, 1, 5]).kernel.size, 3)


def test_a_period_is_found_and_values_are_attributes():
    def cosine(a, b, amplitude, period, floor=0.0):
        return floor + amplitude**2 * np.cos(2 * np.pi * (a - b) / period)

    rng = np.random.default_rng(0)
    t = rng.uniform(0, 50, 80)
    y = t / 10 + np.sin(2 * np.pi * t / 3.7) + rng.normal(0, 0.2, 80)
    assert_allclose(pf.GP(Custom(cosine) + Linear()).fit(t, y).kernel.period, 3.7, rtol=0.01)
    product = pf.GP(Periodic(period=3.7) * Custom(cosine, period=500)).fit(t, y).kernel
    assert product[1].amplitude == 1
    assert repr(Custom(cosine, period=Free(2))) == "Custom(cosine, period=Free(2))"


def test_learning_stays_where_the_formula_is_a_covariance():
    def powered(a, b, power):  # only up to a power of 2
        return np.exp(-(np.abs(a - b) ** power))

    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 60)
    y = np.sin(x) + rng.normal(0, 0.05, 60)
    posterior = pf.GP(Custom(powered, power=Free(1))).fit(x, y)
    assert 1.9 < posterior.kernel.power < 2.1
    assert_allclose(posterior.latent(x).mean, np.sin(x), atol=0.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Custom("a * b"), "function must be"),
        (lambda: Custom(lambda a, b: a * b, scale=2), "scale"),
        (lambda: Custom(lambda a, b, on: a * b), "another name"),
        (lambda: Custom(lambda a, b, c: a * b, c="2"), "c holds text"),
        (lambda: Custom(lambda a, b: a @ b.T)(np.arange(200)), "one value for each row"),
        (lambda: Custom(lambda a, b: a * b)(np.eye(2)), "one value for each row"),
        (lambda: Custom(lambda a, b: np.linalg.norm(a - b))([1.0]), "one value for each row"),
        (lambda: Custom(lambda a, b: (a * b).sum(axis=0))(np.eye(2)[:1], np.eye(2)), "one value"),
        (lambda: Custom(lambda a, b: a * b**2)([1, 2, 3]), "no covariance"),
        (lambda: Custom(lambda a, b: a * np.nan)([1, 2]), "function is NaN"),
        (lambda: pf.GP(Custom(lambda a, b: abs(a - b)), 0.1).fit([1, 2], [0, 1]), "not positive"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
