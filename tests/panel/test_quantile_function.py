import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import probfc as pf
from probfc.distributions import Support, warp
from probfc.distributions.quantile_function import LEVELS, QuantileFunction

NORMAL = pf.Normal([0, 10], [1, 3])


@pytest.mark.parametrize(
    "given",
    [
        NORMAL,
        pf.Quantiles(NORMAL.quantile([0.2, 0.5, 0.7]), [0.2, 0.5, 0.7]),
        pf.Interval(*NORMAL.interval(alpha=0.2), alpha=0.2),
    ],
)
def test_a_normal_is_met_exactly(given):
    d, y = QuantileFunction.of(given), np.array([-4.5, 11])
    for name in ("cdf", "log_score", "crps"):
        assert_allclose(getattr(d, name)(y), getattr(NORMAL, name)(y), rtol=1e-6)
    assert_allclose(d.quantile([1e-7, 0.123]), NORMAL.quantile([1e-7, 0.123]))
    assert_allclose([d.mean, d.std], [NORMAL.mean, NORMAL.std], atol=1e-6)


def test_counts_keep_their_probabilities():
    poisson, k = stats.poisson(0.7), np.arange(6.0)
    d = QuantileFunction.of(pf.Parametric(poisson), unrounded=True)
    assert_allclose(d.cdf(k), poisson.cdf(k), atol=0.01)
    assert_allclose(np.exp(-d.log_score(np.arange(30.0))).sum(), 1)
    assert d.cdf(-1) == 0 and d.log_score(0.5) == np.inf
    assert_allclose(d.mean, 0.7, atol=0.02)


def test_a_floor_keeps_its_mass():
    d = QuantileFunction.of(warp(pf.Normal(0, 1), "clip"))
    assert_allclose(d.pit_bounds(0), [0, 0.5], atol=1e-9)
    assert_allclose(d.log_score([0, 1]), [np.log(2), -stats.norm.logpdf(1)])


@given(st.integers(0, 999), st.booleans(), st.sampled_from([-np.inf, 2]), st.floats(0.001, 0.999))
def test_the_cdf_brackets_the_level_of_each_quantile(seed, counts, lower, tau):
    steps = np.random.default_rng(seed).choice([0, 0.4, 3], len(LEVELS))
    d = QuantileFunction(steps.cumsum(), Support(lower, 25, counts))
    x = d.quantile(tau)
    assert d.cdf(x - 1e-9) - 1e-6 <= tau <= d.cdf(x + 1e-9) + 1e-6
    assert_array_equal(d.bounds.excludes(d.sample(50, seed)), False)


def test_a_table_invents_no_sales_for_a_slow_seller():
    rates = np.array([0.003, 0.015, 0.04, 0.08, 0.3])
    table = QuantileFunction.of(pf.Parametric(stats.poisson(rates)), unrounded=True)
    np.testing.assert_allclose(1 - table.cdf(0), -np.expm1(-rates), rtol=0.1)
