import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import probfc as pf
from probfc.decisions import (
    alarm,
    critical_ratio,
    exceedance,
    expected_cost,
    expected_shortfall,
    newsvendor,
    value_at_risk,
)
from probfc.distributions import warp
from probfc.examples import newsvendor as example


@pytest.mark.parametrize("underage, overage, tau", [(9, 1, 0.9), (0.6, 0.2, 0.75)])
def test_the_order_is_the_best_by_brute_force(underage, overage, tau):
    costs, k = {"underage": underage, "overage": overage}, np.arange(60)
    assert critical_ratio(**costs) == pytest.approx(tau)
    short = k - k[:, None]
    slow = np.where(short > 0, underage * short, -overage * short) @ stats.poisson.pmf(k, 12)
    demand = pf.Parametric(stats.poisson(12))
    assert newsvendor(demand, **costs) == slow.argmin()
    assert_allclose(expected_cost(demand, k, **costs), slow)
    assert expected_cost(demand, **costs) == pytest.approx(slow.min())


def test_the_cost_of_normal_demand_has_its_closed_form():
    forecast = pf.Forecast(pf.Normal([100, 50], [20, 5]), [1, 2])
    expected = 10 * stats.norm.pdf(stats.norm.ppf(0.9)) * np.array([20, 5])
    order = newsvendor(forecast, underage=9, overage=1)
    assert_allclose(expected_cost(forecast, order[:, None], underage=9, overage=1), expected)
    assert_allclose(exceedance(forecast, order), 0.1)


def test_alarms():
    y, d = [-1.7, -1.5, 1.5, 1.7, np.nan], pf.Normal(0, 1)
    assert_array_equal(alarm(y, d, alpha=0.1), [1, 0, 0, 1, 0])
    assert_array_equal(alarm(y, d, alpha=0.1, side="upper"), [0, 0, 1, 1, 0])
    assert_array_equal(alarm(y, d, alpha=0.1, side="lower"), [1, 1, 0, 0, 0])
    assert_array_equal(alarm(y, pf.Interval(-np.inf, 1.5, alpha=0.01)), [0, 0, 0, 1, 0])
    assert_array_equal(alarm(y, pf.Interval(2, -2)), [1, 1, 1, 1, 0])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: newsvendor(pf.Normal(0, 1), underage=-1, overage=1), "underage must be positive"),
        (lambda: newsvendor([1, 2], underage=1, overage=1), "pf.Samples"),
        (lambda: alarm(1, pf.Normal(0, 1), side="up"), "side"),
        (lambda: alarm(1, pf.Interval(0, 1), alpha=0.01), "alpha=0.1"),
        (lambda: exceedance(pf.Normal(0, 1), np.nan), "level is NaN"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example.main()
    rows = [line[24:].split() for line in capsys.readouterr().out.splitlines()[4:6]]
    (order, _, cost), (added, _, added_cost) = rows
    assert 165 < float(order) < float(added) and float(cost) < float(added_cost)
    assert (tmp_path / "newsvendor.png").exists()


def test_alarms_match_outcomes_by_date():
    days = ["2025-01-01", "2025-01-02", "2025-01-03"]
    forecast = pf.Forecast(pf.Normal([0, 10, 20], 1), days)
    newest_first = pf.Series([20, 10], [days[2], days[0]])
    assert pf.decisions.alarm(newest_first, forecast).tolist() == [True, False, False]


def t_shortfall(alpha, df=4):
    q = stats.t.ppf(alpha, df)
    return -stats.t.pdf(q, df) * (df + q**2) / (df - 1) / alpha


@pytest.mark.parametrize("alpha", [0.001, 0.01, 0.05, 0.5])
def test_risk_measures_have_their_closed_forms(alpha):
    z, t = stats.norm.ppf(alpha), stats.t.ppf(alpha, 4)
    normal = -stats.norm.pdf(z) / alpha
    log_normal = warp(pf.Normal(0, 1), "exp")
    for d, side, level, shortfall in [
        (pf.Normal(1, 2), "lower", 1 + 2 * z, 1 + 2 * normal),
        (pf.Mixture([1, 1], 2), "upper", 1 - 2 * z, 1 - 2 * normal),
        (pf.StudentT(4, 1, 2), "lower", 1 + 2 * t, 1 + 2 * t_shortfall(alpha)),
        (pf.Parametric(stats.t(4)), "upper", -t, -t_shortfall(alpha)),
        (pf.Parametric(stats.expon()), "upper", -np.log(alpha), 1 - np.log(alpha)),
        (log_normal, "lower", np.exp(z), np.exp(0.5) * stats.norm.cdf(z - 1) / alpha),
    ]:
        assert value_at_risk(d, alpha, side=side) == pytest.approx(level)
        assert expected_shortfall(d, alpha, side=side) == pytest.approx(shortfall, rel=1e-4)


def test_the_shortfall_takes_part_of_an_atom():
    d = pf.Samples([[-10, -2, 0, 4], [1, 1, 1, 1]])
    assert_allclose(expected_shortfall(d, 0.3), [(-10 * 0.25 - 2 * 0.05) / 0.3, 1])
    assert_allclose(expected_shortfall(d, 0.5, side="upper"), [2, 1])


def test_a_panel_gets_a_decision_for_each_series():
    forecasts = {"a": pf.Samples([1, 2, 3, 4]), "b": pf.Samples([10, 20, 30, 40])}
    orders = newsvendor(forecasts, underage={"b": 3, "a": 1}, overage=1)
    assert orders == {"a": 2, "b": 30}
    assert exceedance(forecasts, orders) == {"a": 0.5, "b": 0.25}
    assert alarm({"b": 20, "a": 20}, forecasts) == {"a": True, "b": False}
    with pytest.raises(ValueError, match="level has no entry for series 'b'"):
        exceedance(forecasts, {"a": 1})
    with pytest.raises(TypeError, match="pf.panel"):
        alarm([20, 20], forecasts)


def test_an_order_keeps_to_a_stated_support():
    demand = pf.Normal([1, 20], 5).with_support(0, counts=True)
    assert_array_equal(newsvendor(demand, underage=1, overage=9), [0, 14])  # μ - 6.41


@pytest.mark.parametrize("alpha", [0.05, 1e-3])
def test_the_shortfall_of_a_log_normal_is_right_on_both_sides(alpha):
    d, z = pf.distributions.warp(pf.Normal(0, 2), "exp"), stats.norm.ppf(alpha)
    lower, upper = np.exp(2) * stats.norm.cdf([z - 2, z + 2]) / alpha
    assert expected_shortfall(d, alpha) == pytest.approx(lower, rel=1e-6)
    assert expected_shortfall(d, alpha, side="upper") == pytest.approx(upper, rel=1e-6)


def test_the_shortfall_is_never_short_of_the_value_at_risk():
    d = pf.distributions.warp(pf.StudentT(5, 0, 0.2), "exp")
    assert expected_shortfall(d, 1e-5, side="upper") >= value_at_risk(d, 1e-5, side="upper")


def test_p_values_of_counts_are_scipys_tails():
    counts, y = stats.poisson(0.3), np.array([0, 1, 4, np.nan])
    forecast = pf.Parametric(counts)
    upper = pf.decisions.p_value(y, forecast, side="upper")
    np.testing.assert_allclose(upper, counts.sf(y - 1))
    np.testing.assert_allclose(pf.decisions.p_value(y, forecast, side="lower"), counts.cdf(y))
    np.testing.assert_allclose(pf.decisions.p_value(y, forecast), [1, *2 * upper[1:]])
