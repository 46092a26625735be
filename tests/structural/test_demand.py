"""The reading of a series as sparse demand, against scipy's distributions and by simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import probfc as pf
from probfc.forecasters.structural.hurdle import Hurdle, RandomSales
from probfc.forecasters.structural.intermittent import DISCOUNTS, Demand, _discounted_sums

TAUS = np.array([0.05, 0.5, 0.8, 0.95, 0.999])


def alone(values, horizon):
    return Demand.of(np.array(values, float), np.ones(len(values))).forecast(np.ones(horizon))


def test_a_count_is_one_plus_a_negative_binomial():
    d, size, y = Hurdle(0.3, 2.0, 1.5, counts=True), stats.nbinom(2, 0.4, loc=1), np.arange(30)
    pmf = 0.7 * (y == 0) + 0.3 * size.pmf(y)
    np.testing.assert_allclose(d.cdf(y), pmf.cumsum())
    np.testing.assert_allclose(d.log_score(y), -np.log(pmf))
    np.testing.assert_array_equal(d.quantile(TAUS), pmf.cumsum().searchsorted(TAUS))
    assert d.crps(2) == pytest.approx(np.sum((pmf.cumsum() - (y >= 2)) ** 2))
    assert d.log_score([-1, 0.5]).tolist() == [np.inf, np.inf]


def test_any_other_size_is_a_gamma():
    d, size, y = Hurdle(0.3, 2.0, 1.5, counts=False), stats.gamma(2, scale=1.5), np.r_[0.1, 2, 9]
    np.testing.assert_allclose(d.cdf(y), 0.7 + 0.3 * size.cdf(y))
    np.testing.assert_allclose(d.log_score(y), -np.log(0.3 * size.pdf(y)))
    np.testing.assert_allclose(d.quantile([0.5, 0.85]), [0, size.median()])
    np.testing.assert_allclose(d.pit_bounds(0), [0, 0.7])
    assert d.std == pytest.approx(np.sqrt(0.3 * size.moment(2) - (0.3 * size.mean()) ** 2))


@pytest.mark.parametrize("counts", [True, False])
def test_paths_have_the_stated_marginals_and_covariance(counts):
    rate = np.array([0.5, 2.0, 1.0])
    sales = RandomSales(rate, 0.5, 0.3, dispersion=4.0, counts=counts)
    d, draws = sales.marginals(), sales(200_000, np.random.default_rng(0))
    np.testing.assert_allclose((draws == 0).mean(axis=1), d.cdf(0), atol=0.005)
    covariance = np.outer(rate, rate) * 0.3
    np.testing.assert_allclose(np.cov(draws), covariance + np.diag(4 * rate), atol=0.03, rtol=0.04)
    np.testing.assert_allclose([draws.mean(axis=1), draws.std(axis=1)], [d.mean, d.std], rtol=0.02)


def test_the_level_is_the_discounted_recursion():
    y = 3.0 * (np.random.default_rng(0).random(400) < 0.4)
    sums = 0
    for value in y:
        sums = DISCOUNTS * sums + value
    np.testing.assert_allclose(_discounted_sums(y)[:, -1], sums)


@given(st.lists(st.integers(0, 10**6) | st.just(0), min_size=1, max_size=40))
def test_any_counts_give_whole_ordered_quantiles_and_at_least_poisson_spread(values):
    d = alone(values, 3)
    quantiles = d.quantile(TAUS)
    assert (quantiles % 1 == 0).all() and (np.diff(quantiles) >= 0).all()
    assert (d.std**2 >= 0.99 * d.mean).all() and (d.cdf(0) < 1).all()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_amounts_do_not_depend_on_their_unit(unit):
    rng = np.random.default_rng(0)
    y = rng.lognormal(size=90) * (rng.random(90) < 0.3)
    np.testing.assert_allclose(alone(y * unit, 5).quantile(TAUS), unit * alone(y, 5).quantile(TAUS))


def test_a_far_better_bell_curve_keeps_its_forecast():
    open_days = np.resize([100.0, 100, 0], 61)
    y = np.round(open_days * np.random.default_rng(0).normal(1, 0.02, 61))
    forecast = pf.forecast(y, 2, season=3)
    assert forecast.std[0] < 4 and forecast.cdf(0)[1] > 0.95


def test_one_huge_order_does_not_change_the_chance_of_a_sale():
    rng = np.random.default_rng(0)
    y = rng.lognormal(size=400) * (rng.random(400) < 0.25)
    y[-2] = 60
    assert pf.forecast(y, 10).cdf(0) == pytest.approx(0.75, abs=0.08)


def test_offers_lift_sparse_sales():
    rng = np.random.default_rng(0)
    offer = rng.random(307) < 0.2
    offer[-7:] = [1, 0, 0, 1, 0, 0, 0]
    rate = np.where(offer, 4, 0.4)
    forecast = pf.forecast(rng.poisson(rate[:300]), 7, exog=offer)
    np.testing.assert_allclose(forecast.mean, rate[300:], rtol=0.4)


@pytest.mark.parametrize("rate", [0.3, 2, 20])
def test_a_first_order_serves_poisson_demand_without_waste(rate):
    rng = np.random.default_rng(0)
    histories = rng.poisson(rate, (60, 4))
    totals = [pf.forecast(y, 10).paths(500, rng).sum() for y in histories]
    orders = np.array([total.quantile(0.95) for total in totals])
    assert stats.poisson.cdf(orders, 10 * rate).mean() > 0.9
    # The order of one who knew that demand is Poisson at a fixed rate, under Jeffreys' prior.
    knowing = stats.nbinom.ppf(0.95, histories.sum(axis=1) + 0.5, 4 / 14)
    assert 1 < orders.mean() / knowing.mean() < 1.6


def test_years_without_a_sale_do_not_rule_one_out():
    year = pf.forecast([0] * 30, 12).paths(2000, rng=0).sum()
    assert year.median == 0 and year.quantile(0.95) >= 1


@pytest.mark.parametrize("seed", range(6))
def test_rare_sales_in_money_are_no_outliers(seed):
    rng = np.random.default_rng(seed)
    revenue = (rng.random(110) < 0.07) * rng.lognormal(3, 0.7, 110)
    assert pf.forecast(revenue, 7).cdf(0).mean() == pytest.approx(0.93, abs=0.17)
