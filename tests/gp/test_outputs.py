"""Several outputs with `Coregion`, against GPyTorch, least squares and the truth."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import probfc as pf
from probfc.kernels import RBF, Coregion, Periodic

KERNEL = RBF().on(0) * Coregion().on(1)
R = np.array([[1, -0.6, 0.3], [-0.6, 1, 0.1], [0.3, 0.1, 1]])
SIZES = np.array([1.0, 2.0, 0.5])
FIXED = RBF(amplitude=1, lengthscale=0.7).on(0) * Coregion(amplitude=SIZES, correlation=R).on(1)
GAP = np.column_stack([np.linspace(6, 9, 30), np.ones(30)])


def mirrored(seed=0):
    """The second output is −2 times the first, and is seen over the first half alone."""
    rng = np.random.default_rng(seed)
    t, output = rng.uniform(0, 10, 120), np.arange(120) % 2
    t[output == 1] /= 2
    return np.column_stack([t, output]), (1 - 3 * output) * np.sin(2 * t) + rng.normal(0, 0.1, 120)


def three(n=45):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(0, 8, n), np.arange(n) % 3])
    return x, pf.GP(FIXED).prior(x).sample(1, rng)[:, 0] + rng.normal(0, 0.2, n)


def test_the_matrix_equals_gpytorch():
    gpytorch, torch = pytest.importorskip("gpytorch"), pytest.importorskip("torch")
    x, _ = three()
    B = np.outer(SIZES, SIZES) * R
    smooth, index = (
        gpytorch.kernels.RBFKernel().double(),
        gpytorch.kernels.IndexKernel(3, 3).double(),
    )
    smooth.lengthscale, index.var = 0.7, torch.full((3,), 0.1).double()
    index.covar_factor.data = torch.tensor(np.linalg.cholesky(B - 0.1 * np.eye(3)))
    theirs = smooth(torch.tensor(x[:, :1])).mul(index(torch.tensor(x[:, 1:]).long()))
    assert_allclose(FIXED(x), theirs.to_dense().detach().numpy(), atol=1e-6)


def test_the_levels_are_those_of_generalised_least_squares():
    x, y = three()
    y = y + np.array([100, -5, 0])[x[:, 1].astype(int)]
    H = np.eye(3)[x[:, 1].astype(int)]
    weighted = np.linalg.solve(FIXED(x) + 0.04 * np.eye(len(y)), H)
    levels = np.linalg.solve(H.T @ weighted, weighted.T @ y)
    far = pf.GP(FIXED, 0.2).fit(x, y).latent([[99, 0], [99, 1], [99, 2]])
    assert_allclose(far.mean, levels, atol=0.05)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000), rank=st.integers(1, 3))
def test_any_loadings_give_a_covariance_and_its_gradient(seed, rank):
    rng, (x, y) = np.random.default_rng(seed), three(15)
    kernel = Coregion(rank)._for_inputs(x[:, 1:]).on(1) * RBF().on(0)
    theta = np.exp(rng.normal(size=len(kernel.parameters())))

    def height(nudge):
        K = kernel.with_values(iter(theta * np.exp(nudge)))(x)
        assert np.linalg.eigvalsh(K)[0] > -1e-10
        return y @ K @ y

    pairs = pf.kernels.kernel.Pairs.matrix(x, x)
    gradient = kernel.with_values(iter(theta)).evaluate(pairs)[1](np.outer(y, y))
    differences = [(height(h) - height(-h)) / 2e-6 for h in 1e-6 * np.eye(len(theta))]
    assert_allclose(gradient, differences, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("unit", "level"), [(1, 0), (1e3, 1e5), (1e-4, 7)])
def test_one_output_fills_the_gap_in_another_in_any_units(unit, level):
    x, y = mirrored()
    fitted = pf.GP(KERNEL).fit(x, np.where(x[:, 1], level + unit * y, y))
    assert fitted.kernel.correlation[0][1] < -0.98
    assert (
        np.abs((fitted.predict(GAP).mean - level) / unit + 2 * np.sin(2 * GAP[:, 0])).mean() < 0.15
    )
    assert_allclose(fitted.noise_std.values, [0.1, 0.1 * unit], rtol=0.3)
    assert "correlation=((1, -" in repr(fitted)


def test_the_correlated_pair_need_not_come_first():
    rng = np.random.default_rng(0)
    t, output = rng.uniform(0, 10, 120), np.arange(120) % 3
    y = np.choose(output, [np.cos(3.1 * t), np.sin(2 * t), -np.sin(2 * t)])
    fitted = pf.GP(KERNEL).fit(np.column_stack([t, 10 * output + 1]), y + rng.normal(0, 0.1, 120))
    assert_allclose(fitted.kernel.correlation, [[1, 0, 0], [0, 1, -1], [0, -1, 1]], atol=0.35)


def test_a_period_is_found_in_outputs_whose_waves_cancel():
    t, output = np.repeat(np.arange(40.0), 2), np.arange(80) % 2
    y = (1 - 2 * output) * np.sin(2 * np.pi * t / 7.3) + np.random.default_rng(0).normal(0, 0.1, 80)
    fitted = pf.GP(Periodic().on(0) * Coregion().on(1)).fit(np.column_stack([t, output]), y)
    assert_allclose(fitted.kernel.period, 7.3, rtol=0.01)


@pytest.mark.parametrize(("unit", "wild"), [(100, 0), (1e-4, 0), (100, 24)])
def test_student_t_has_a_scale_for_each_output(unit, wild):
    x, y = mirrored()
    y[:wild] += np.random.default_rng(0).uniform(20, 100, wild)
    y, units = np.where(x[:, 1], unit, 1) * y, np.array([1, unit])
    fitted = pf.GP(KERNEL, likelihood=pf.likelihoods.StudentT()).fit(x, y)
    assert_allclose(fitted.likelihood.scales / units, 0.1, rtol=0.35)
    assert np.abs(fitted.predict(GAP).mean / unit + 2 * np.sin(2 * GAP[:, 0])).mean() < 0.15
    d = pickle.loads(pickle.dumps(fitted)).condition(x[1:], y[1:]).predict([[2, 0], [2, 1]])
    quartiles = d.quantile([0.25, 0.75]), np.quantile(d.sample(2000, rng=0), [0.25, 0.75], 1).T
    spread = np.diff(quartiles)[..., 0] / units
    assert ((spread > 0.11) & (spread < 0.25)).all()  # the noise's own is 0.135, and t's is wider


def test_student_t_shares_a_scale_if_asked():
    shared = pf.likelihoods.StudentT(scale=pf.Free())
    assert_allclose(pf.GP(KERNEL, likelihood=shared).fit(*mirrored()).likelihood.scale, 0.1, 0.3)


def test_counts_solvers_pickles_and_rebuilding():
    x, y = mirrored()
    fitted = pickle.loads(pickle.dumps(pf.GP(KERNEL).fit(x, y)))
    mean = fitted.predict(GAP).mean
    assert_allclose(fitted.condition(x, y).predict(GAP).mean, mean)
    assert_allclose(fitted.marginalized(4).predict(x).mean, fitted.predict(x).mean, atol=0.1)
    assert_allclose(replace(fitted.kernel[1][0])([0, 1]), fitted.kernel[1][0]([0, 1]))
    for solver in pf.gp.Sparse(), pf.gp.ConjugateGradient():
        again = pf.GP(fitted.kernel, fitted.noise_std, solver=solver).fit(x, y)
        assert_allclose(again.predict(GAP).mean, mean, atol=0.01)
    counts = np.random.default_rng(0).poisson(np.exp(2 + x[:, 1] + y / 2))
    rates = pf.GP(KERNEL, likelihood=pf.likelihoods.Poisson()).fit(x, counts)
    assert rates.kernel.correlation[0][1] < -0.8
    assert_allclose(rates.latent([[99, 0], [99, 1]]).mean, [2, 3], atol=0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: pf.GP(KERNEL, solver=pf.gp.Sparse()).fit(x, y), "noise for each output"),
        (lambda x, y: pf.GP(KERNEL, solver=pf.gp.KISS()).fit(x, y), "KISS needs"),
        (lambda x, y: pf.GP(KERNEL, solver=pf.gp.Kalman()).fit(x, y), "one column"),
        (lambda x, y: pf.GP(KERNEL).fit(x[:, ::-1], y), "must number the outputs"),
        (lambda x, y: pf.GP(RBF() * Coregion()).fit(x, y), r"\.on\(column\)"),
        (lambda x, y: pf.GP(KERNEL).fit(x[:5], y[:5]), "only 2 observed"),
        (lambda x, y: pf.GP(FIXED, 0.1).fit(x, y), "for each output"),
        (lambda x, y: pf.GP(KERNEL).fit(x, y).predict([[1, 2]]), "asks for output 2"),
        (lambda x, y: Coregion(correlation=[[1, 2], [2, 1]]), "positive semidefinite"),
        (lambda x, y: Coregion(outputs=[2, 1]), "increasing order"),
        (lambda x, y: Coregion(rank=0), "at least 1"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(*mirrored())
