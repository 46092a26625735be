"""Series that are not always running: launches, closures, shut hours and stuck values."""

import holidays
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import probfc as pf
from probfc.forecasters.running import REPEATS, STOPPAGE, chance_of_stoppage, find_stoppages

ALONE = pf.StructuralGP(network=False)
both = pytest.mark.parametrize("model", [ALONE, pf.StructuralGP()], ids=["alone", "weighed"])


def sales(rate, step="D", seed=0):
    times = pd.date_range("2019-01-07", periods=len(rate), freq=step)
    return pd.Series(np.random.default_rng(seed).poisson(rate), times)


def test_the_chance_of_a_run_is_beta_binomial():
    by_chance = stats.betabinom.pmf(6, 6, REPEATS + 4, 1 + 30 - 4)
    assert chance_of_stoppage(6, 4, 30) == pytest.approx(STOPPAGE / (STOPPAGE + by_chance))


@given(st.lists(st.sampled_from([0, 0, 1, 7.5, np.nan]), min_size=1, max_size=80))
def test_blanks_are_never_skipped_and_three_values_are_left(values):
    y = np.array(values, float)
    found = find_stoppages(y, (4,))
    chance, _ = found.ahead(len(y) + np.arange(9))
    assert not (found.skipped & np.isnan(y)).any() and ((chance >= 0) & (chance <= 1)).all()
    assert not found.skipped.any() or np.sum(~found.skipped & ~np.isnan(y)) >= 3


@pytest.mark.parametrize("rate", [0.03, 0.3, 1.5])
def test_a_slow_sellers_zeros_are_data(rate):
    histories = np.random.default_rng(0).poisson(rate, (30, 200)).astype(float)
    assert np.mean([find_stoppages(y, (7,)).skipped for y in histories]) < 0.005


@both
@pytest.mark.parametrize("rows", [slice(0, 250), slice(330, 394), slice(100, 130)], ids=str)
@pytest.mark.parametrize("value", [0, 77])
def test_a_stoppage_counts_as_blanks(model, rows, value):
    y = sales(np.resize([60, 60, 70, 70, 90, 140, 120], 400)).astype(float)
    stopped, blank = y.copy(), y.copy()
    stopped.iloc[rows], blank.iloc[rows] = value, np.nan
    got, wanted = (model.fit(each).forecast(7).interval() for each in (stopped, blank))
    np.testing.assert_allclose(got, wanted, atol=2)


@both
def test_a_lockdown_with_a_trickle_leaves_the_forecast_alone(model):
    rate = np.resize([300.0, 300, 350, 350, 450, 700, 600], 420)
    rate[370:413] *= 0.05
    np.testing.assert_allclose(model.fit(sales(rate)).forecast(7).median, rate[:7], rtol=0.1)


@both
def test_shut_hours_are_zero_and_open_ones_are_not(model):
    rate = np.resize(np.r_[np.zeros(10), np.full(8, 40), np.zeros(6)], 24 * 6)
    forecast = model.fit(sales(rate, "h")).forecast(24)
    np.testing.assert_allclose(forecast.median, rate[:24], atol=6)
    np.testing.assert_allclose(forecast.cdf(0), rate[:24] == 0, atol=0.02)


def test_a_closure_that_reaches_the_present_may_end_and_paths_then_stay_open():
    forecast = pf.forecast(sales(np.r_[np.full(200, 80), np.zeros(6)]), 40)
    closed = forecast.paths(2000, rng=0).draws == 0
    np.testing.assert_allclose(closed.mean(axis=1), forecast.cdf(0), atol=0.04)
    assert closed[0].mean() > 0.85 > 0.5 > closed[-1].mean() and (closed[1:] <= closed[:-1]).all()


def test_an_off_season_ends_when_it_did_last_year():
    day = np.arange(1290) % 365
    rate = 60 * ((day > 140) & (day < 280))
    median = pf.forecast(sales(rate[:1200]), 90).median
    assert median[:30].max() == 0 and median[45:].min() > 45


def test_a_flag_knows_when_a_closure_ends():
    is_open = np.arange(310) % 7 != 6
    is_open[280:302] = False
    fitted = pf.StructuralGP().fit(sales(90 * is_open[:300]), {"open": is_open})
    np.testing.assert_allclose(fitted.forecast(10).median, 90 * is_open[300:], atol=6)


def test_a_holiday_that_moves_and_is_always_shut_is_forecast_as_zero():
    times, calendar = pd.date_range("2019-01-07", "2023-04-12"), holidays.DE(language="en_US")
    friday = np.array([calendar.get(day) == "Good Friday" for day in times])
    rate = 200 * (np.convolve(friday, np.ones(4))[: len(times)] == 0)  # up to Easter Monday
    fitted = pf.StructuralGP(holidays=calendar).fit(sales(rate)[:-8])
    np.testing.assert_allclose(fitted.forecast(8).median, rate[-8:], atol=15)
    total = sum(part.mean for part in fitted.components(8).values())
    np.testing.assert_allclose(total, fitted.forecast(8).median, atol=0.51)


def test_dry_spells_are_data_where_the_series_often_dries_up():
    rng = np.random.default_rng(0)
    lengths = rng.geometric(1 / np.tile([30, 5], 150))
    rain = np.repeat(np.tile([0, 1], 150), lengths) * rng.exponential(size=lengths.sum())
    assert find_stoppages(rain).skipped.mean() < 0.1


def shut_on_sundays(days):
    return sales(np.resize([100, 100, 100, 100, 120, 160, 0], days))


def test_a_stray_sale_does_not_open_a_shut_day():
    y = shut_on_sundays(350)
    y.iloc[-8] = 1
    forecast = pf.forecast(y, 14)
    assert forecast.quantile(0.9)[6::7].max() <= 5 and forecast.median[:6].min() > 85


@pytest.mark.parametrize("sundays, stays_open", [(1, False), (8, True)])
def test_a_shut_day_is_the_likelier_to_stay_open_the_longer_it_has_been(sundays, stays_open):
    y = shut_on_sundays(350)
    y.iloc[-1 : -7 * sundays : -7] = 90 + np.arange(sundays)
    forecast = pf.forecast(y, 7)
    assert (forecast.median[6] > 60) == stays_open and 0 < forecast.cdf(0)[6] < 0.9


def test_a_new_holiday_is_probably_shut_where_all_others_have_been():
    y = sales(np.full(360, 100))
    named = {y.index[day]: f"Feast {day}" for day in (20, 75, 140, 190, 260, 310, 352)}
    y[list(named)] = 0
    fitted = pf.StructuralGP(holidays=named).fit(y[:350])
    assert 0.7 < fitted.forecast(3).cdf(0)[2] < 0.95
    assert fitted.effects().to_frame()["size"]["Feast 20"] == pytest.approx(-100, abs=5)


def test_the_effect_of_a_flag_that_opens_the_shop_is_all_its_sales():
    is_open = np.random.default_rng(0).random(200) < 0.85
    table = pf.StructuralGP().fit(sales(90 * is_open), {"open": is_open}).effects()
    assert table["size"] == pytest.approx([90], abs=4)
