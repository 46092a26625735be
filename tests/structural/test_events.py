"""Outliers, level shifts, days that recur and holidays, on series whose truth is known."""

import holidays
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import probfc as pf
from probfc.forecasters.structural.calendar import RECURRENCES, Dates


def noisy(truth, times, spread=0.04, seed=0):
    return pd.Series(truth * np.random.default_rng(seed).normal(1, spread, len(times)), times)


def seasonal(n=108):
    """Months with a smooth season and noise of standard deviation 1."""
    truth = 60 + 0.1 * np.arange(n) + 9 * np.cos(np.arange(n) * np.pi / 6)
    values = np.random.default_rng(3).normal(truth)
    return pd.Series(values, pd.date_range("2012", periods=n, freq="MS"))


def quartiles(y, horizon=12):
    return pf.forecast(y, horizon).quantile([0.25, 0.5, 0.75])


@settings(max_examples=40, deadline=None)
@given(st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2200").date()))
def test_calendar_fields_agree_with_pandas(date):
    stamp, dates = pd.Timestamp(date), Dates(np.array([date], "M8[D]").view(np.int64))
    assert RECURRENCES["date"].name(dates.of_year[0]) == f"{stamp.day} {stamp.month_name()}"
    assert (dates.weekday, dates.to_month_end) == (
        stamp.day_of_week,
        stamp.days_in_month - stamp.day,
    )
    assert (dates.business_day(from_end=True) == 0) == pd.offsets.BMonthEnd().is_on_offset(stamp)
    assert (dates.business_day(from_end=False) == 0) == pd.offsets.BMonthBegin().is_on_offset(stamp)


CUSTOMS = {
    "14 February": ("D", 1150, 30, lambda t: (t.month == 2) & (t.day == 14)),
    "1 August to 21 August": ("D", 1340, 45, lambda t: (t.month == 8) & (t.day < 22)),
    "day 15 of the month": ("D", 400, 40, lambda t: t.day == 15),
    "day 1 from month end": ("D", 400, 40, lambda t: t.is_month_end),
    "business day 1 of the month": ("B", 400, 40, lambda t: t.isin(t + pd.offsets.BMonthBegin(0))),
    "second Tuesday of the month": (
        "D",
        400,
        40,
        lambda t: (t.day_of_week == 1) & ((t.day - 1) // 7 == 1),
    ),
    "last Monday of May": (
        "D",
        1990,
        30,
        lambda t: (t.day_of_week == 0) & (t.month == 5) & (t.day > 24),
    ),
    "24 November to 30 November": ("W", 574, 20, lambda t: (t.month == 11) & (t.day > 23)),
    "day 1 of the month": ("h", 24 * 154, 96, lambda t: t.day == 1),
    "December": ("MS", 60, 12, lambda t: t.month == 12),
}


@pytest.mark.parametrize("factor", [0.3, 2.5])
@pytest.mark.parametrize("name", CUSTOMS)
def test_what_recurs_is_forecast_and_named(name, factor):
    step, n, horizon, applies = CUSTOMS[name]
    times = pd.date_range("2016", periods=n, freq=step)
    truth = np.where(applies(times), 100 * factor, 100)
    assert np.ptp(truth[-horizon:]) > 0
    fitted = pf.StructuralGP().fit(noisy(truth, times)[:-horizon])
    np.testing.assert_allclose(fitted.forecast(horizon).median, truth[-horizon:], rtol=0.1)
    effects = fitted.effects().to_frame()
    assert effects["size"][name] == pytest.approx(100 * (factor - 1), rel=0.1)


@pytest.mark.parametrize("step, n", [("D", 800), ("W", 250), ("MS", 100)])
def test_noise_has_next_to_no_events(step, n):
    times = pd.date_range("2000", periods=n, freq=step)
    fits = [pf.StructuralGP().fit(noisy(100, times, seed=seed)) for seed in range(5)]
    assert sum(len(f.effects()) + len(f.outliers) + len(f.level_shifts) for f in fits) <= 2


def test_two_faults_on_one_date_in_five_years_are_no_custom():
    y = noisy(100, pd.date_range("2018", "2023-05-01"))
    y[["2019-05-09", "2021-05-09"]] = 400
    fitted = pf.StructuralGP().fit(y)
    assert np.isin(y.index[y > 300], fitted.outliers).all()
    assert fitted.forecast(["2023-05-09"]).median < 110


@pytest.mark.parametrize(
    "rows, value",
    [([0], 5e3), ([1], 5e3), ([100], 1e9), ([7, 40, 41, 90], -99), (range(60, 66), 0)],
    ids=str,
)
def test_bad_values_are_listed_and_do_no_harm(rows, value):
    y = seasonal()
    y.iloc[list(rows)] = value
    fitted = pf.StructuralGP().fit(y)
    np.testing.assert_array_equal(fitted.outliers, y.index[list(rows)])
    assert "outliers at" in repr(fitted)
    np.testing.assert_allclose(quartiles(y), quartiles(seasonal()), atol=1)


def test_one_typing_error_leaves_the_mean_alone():
    y = seasonal()
    y.iloc[50] = 6e4
    np.testing.assert_allclose(pf.forecast(y, 3).mean, pf.forecast(seasonal(), 3).mean, atol=0.5)


@pytest.mark.parametrize("row", [30, 100])
def test_a_level_shift_is_followed(row):
    fitted = pf.StructuralGP().fit(seasonal() + 40 * (np.arange(108) >= row))
    np.testing.assert_array_equal(fitted.level_shifts, seasonal().index[[row]])
    np.testing.assert_allclose(fitted.forecast(12).median - 40, quartiles(seasonal())[:, 1], atol=2)


def test_a_jump_is_trusted_more_the_longer_it_lasts():
    def chance_that_it_stays(rows):
        y = seasonal() + 40 * (np.arange(108) >= 108 - rows)
        return 1 - pf.forecast(y, 1).cdf(100)[0]

    chances = [chance_that_it_stays(rows) for rows in (1, 2, 4, 8)]
    assert 0.05 < chances[0] < 0.5 and chances == sorted(chances) and chances[-1] > 0.98


def test_a_peak_in_the_only_july_so_far_may_return_in_paths_too():
    times = pd.date_range("2021-09", periods=22, freq="MS")
    forecast = pf.forecast(noisy(np.where(times.month == 7, 500, 100), times), 2)
    returns = 1 - forecast.cdf(300)
    assert 0.1 < returns[0] < 0.7 and returns[1] < 0.01
    draws = forecast.paths(4000, rng=0).draws
    np.testing.assert_allclose((draws > 300).mean(axis=1), returns, atol=0.05)


def test_frequent_spikes_stay_in_the_tails_and_out_of_the_middle():
    rng = np.random.default_rng(5)
    spikes = rng.random(700) < 0.05
    forecast = pf.forecast(rng.normal(20, 1, 700) + 30 * spikes, 5)
    np.testing.assert_allclose(1 - forecast.cdf(35), spikes.mean(), rtol=0.2)
    assert (np.diff(forecast.quantile([0.25, 0.75])) < 1.8).all()
    assert (forecast.paths(4000, rng=0).draws > 35).mean() == pytest.approx(spikes.mean(), abs=0.01)


def test_a_day_that_is_now_closed_stays_closed():
    times = pd.date_range("2022-01-03", periods=504)
    closed = (times.day_of_week == 0) & (np.arange(504) > 504 - 29)
    forecast = pf.forecast(pd.Series(np.random.default_rng(0).poisson(80 * ~closed), times), 7)
    assert forecast.median[0] < 8 and forecast.median[1:].min() > 70


@pytest.mark.parametrize("n", [90, 400])
def test_a_total_that_seldom_moves_has_a_sane_forecast(n):
    total = np.cumsum(np.isin(np.arange(n), [20, 31, 32, 60]))
    low, high = pf.forecast(pd.Series(total, pd.date_range("2020", periods=n)), 30).interval()
    assert low.min() >= 0 and (low <= 4).all() and (high >= 4).all() and high.max() < 12


def test_holidays_from_the_package_have_their_own_effects_and_eves():
    times, calendar = pd.date_range("2019", "2023-04-15"), holidays.DE(language="en_US")
    names = np.array([calendar.get(day, "") for day in times])
    truth = 100 - 60 * (names == "Good Friday") - 25 * (names == "Easter Monday")
    truth += 50 * np.roll(names == "Good Friday", -1)
    model = pf.StructuralGP(holidays=holidays.DE(language="en_US"))
    fitted = model.fit(noisy(truth, times)[:-20])
    np.testing.assert_allclose(fitted.forecast(20).median, truth[-20:], atol=7)
    sizes = fitted.effects().to_frame()["size"]
    wanted = {"Good Friday": -60, "Good Friday -1": 50, "Easter Monday": -25, "Ascension Day": 0}
    np.testing.assert_allclose(sizes[list(wanted)], list(wanted.values()), atol=6)
    assert "holidays" in fitted.components(3)


def test_a_holiday_that_moves_between_months():
    easters = [
        day
        for day, name in holidays.DE(years=range(2010, 2025), language="en_US").items()
        if "Easter" in name
    ]
    times = pd.date_range("2010", "2024-04", freq="MS")
    truth = 100 + 40 * times.isin([pd.Timestamp(day.replace(day=1)) for day in easters])
    forecast = pf.forecast(noisy(truth, times)[:-3], 3, holidays=dict.fromkeys(easters, "Easter"))
    np.testing.assert_allclose(forecast.median, truth[-3:], atol=6)


def test_a_holiday_never_seen_is_like_the_others():
    times = pd.date_range("2022", periods=305)
    named = {times[row]: f"feast {row}" for row in (20, 75, 130, 200, 260, 302)}
    truth = np.where(times.isin(named), 40, 100)
    forecast = pf.forecast(noisy(truth, times)[:300], 5, holidays=named)
    np.testing.assert_allclose(forecast.median, truth[300:], atol=10)


def test_bad_holidays_are_refused_with_the_cause():
    with pytest.raises(TypeError, match="dict.fromkeys"):
        pf.StructuralGP(holidays=["2024-12-25"])
    with pytest.raises(ValueError, match="the key 'Christmas'"):
        pf.StructuralGP(holidays={"Christmas": "2024-12-25"})
    with pytest.raises(ValueError, match="need a series with dates"):
        pf.forecast([1.5, 2, 3], 1, holidays={"2024-12-25": "Christmas"})


def test_an_event_in_hourly_data_may_change_the_shape_of_its_day():
    times = pd.date_range("2023-01-01", "2023-07-01 23:00", freq="h")
    truth = np.where(times.day == 1, 30, 100 + 50 * np.sin(times.hour * np.pi / 12))
    y = pd.Series(np.random.default_rng(0).normal(truth, 3), times)
    np.testing.assert_allclose(pf.forecast(y[:-48], 48).median, truth[-48:], atol=8)


def test_wild_values_of_both_signs_leave_the_spread_alone():
    y = seasonal(40)
    y.iloc[[9, 22]] = 3e7, -4e5
    np.testing.assert_allclose(quartiles(y, 4), quartiles(seasonal(40), 4), atol=0.7)


def test_a_noisy_weekday_is_not_a_run_of_outliers():
    stds = np.where(np.arange(630) % 7 == 2, 12, 1)
    y = pd.Series(np.random.default_rng(0).normal(50, stds), pd.date_range("2022", periods=630))
    lower, upper = pf.forecast(y, 7, model=pf.StructuralGP(network=False)).interval(alpha=0.32)
    np.testing.assert_allclose((upper - lower) / 2, stds[:7], rtol=0.3, atol=0.6)


def test_two_large_returns_in_a_row_are_no_new_level():
    returns = np.r_[np.random.default_rng(1).normal(0, 2, 600), -14, -27]
    low, median = pf.forecast(returns, 1).quantile([0.01, 0.5])[0]
    assert low < -8 and abs(median) < 3


def test_the_forecast_mostly_moves_smoothly_as_a_value_becomes_an_outlier():
    def largest_jump(seed):
        y = 10 * np.exp(np.random.default_rng(seed).normal(0, 0.2, 40).cumsum())
        dipped = (y * np.where(y == y[20], dip, 1) for dip in np.linspace(0.2, 0.6, 81))
        return np.abs(
            np.diff(np.log([pf.forecast(x, 12).quantile(0.95)[-1] for x in dipped]))
        ).max()

    jumps = [largest_jump(seed) for seed in range(5)]
    assert np.median(jumps) < 0.04 and max(jumps) < 0.25


def test_the_lull_between_two_promotions_is_no_lockdown():
    t = np.arange(600)
    rate = np.where((t % 200 > 185) | (t > 589), 60, 3)
    fitted = pf.StructuralGP().fit(
        pd.Series(np.random.default_rng(0).poisson(rate), pd.date_range("2021", periods=600))
    )
    assert len(fitted.outliers) < 50 and fitted.forecast(30).quantile(0.9).max() < 200


def test_a_long_change_that_ended_is_two_level_shifts():
    fitted = pf.StructuralGP().fit(seasonal() + 30 * np.isin(np.arange(108), range(40, 70)))
    np.testing.assert_array_equal(fitted.level_shifts, seasonal().index[[40, 70]])
    assert not len(fitted.outliers)


def test_a_shift_that_took_two_steps_long_ago_stays():
    t = np.arange(400)
    y = np.random.default_rng(2).normal(50 + 20 * (t >= 250) + 20 * (t >= 251), 1)
    np.testing.assert_allclose(pf.forecast(y, 1).interval(alpha=0.1), [[88.4], [91.6]], atol=1)


def test_a_last_value_that_is_a_hundred_times_too_large_is_probably_mistyped():
    y = noisy(100, pd.date_range("2022", periods=300), spread=0.1)
    y.iloc[-1] *= 100
    forecast = pf.forecast(y, 5)
    assert (forecast.cdf(150) > 0.9).all() and forecast.mean.max() < 400
