"""StructuralGP on series whose right forecast is known."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import probfc as pf
from probfc.examples import forecast as example
from probfc.forecasters.seasons import find_period


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


def fit(values, season=None, exog=None, support=None, network=True):
    return pf.StructuralGP(support, network=network).fit(pf.Series(values, season=season), exog)


MONTHLY = 50 + 0.2 * np.arange(96) + 5 * wave(96, 12) + noise(96)


@pytest.mark.parametrize("value", [0.1, -3, 7000])
def test_a_constant_stays(value):
    forecast = fit([value] * 30, season=12).forecast(4)
    np.testing.assert_allclose(forecast.paths(5, rng=0).draws, value, atol=1e-9)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_units_do_not_matter(factor):
    plain, scaled = (fit(MONTHLY * f, 12, support="positive").forecast(6) for f in (1, factor))
    np.testing.assert_allclose(scaled.interval(), factor * np.array(plain.interval()), rtol=1e-6)


@pytest.mark.parametrize("periods", [(12,), (52.18,), (24, 168), (7, 365.25)], ids=str)
def test_seasons_are_continued_across_gaps(periods):
    n = int(3.5 * periods[-1]) + 30
    truth = sum(wave(n + 20, period) for period in periods)
    y = truth[:n] + 0.1 * noise(n)
    y[np.random.default_rng(1).random(n) < 0.1] = np.nan
    assert np.abs(fit(y, periods).forecast(20).median - truth[n:]).max() < 0.35


def test_a_season_that_grows_with_the_level_is_modelled_on_a_root():
    truth = (10 + np.arange(108) / 8 + 2 * wave(108, 12)) ** 2
    fitted = fit(truth[:96] * np.exp(0.005 * noise(96)), 12)
    assert "Box-Cox power 0.50" in repr(fitted)
    np.testing.assert_allclose(fitted.forecast(12).median, truth[96:], rtol=0.02)


def test_a_season_is_dropped_if_too_long_and_found_if_not_given():
    assert fit(MONTHLY[:10], 12).seasons == fit(MONTHLY, 1).seasons == ()
    assert fit(MONTHLY).seasons == (12,)
    assert fit(noise(300), 24).seasons == (24, 168)


def test_chance_is_seldom_taken_for_a_season():
    series = [f(noise(150, seed)) for seed in range(50) for f in (np.asarray, np.cumsum)]
    assert sum(bool(find_period(y)) for y in series) <= 2


def test_a_long_history_still_gives_its_yearly_cycle():
    n = 100_000
    truth = wave(n + 2200, 24) + 3 * wave(n + 2200, 8766)
    fitted = fit(truth[:n] + 0.3 * noise(n), (24, 168, 8766))
    assert np.abs(fitted.forecast(2200).median - truth[n:]).max() < 1  # the cycle falls by 3


def test_irregular_dates_have_the_calendars_cycles():
    days = np.sort(np.random.default_rng(0).uniform(0, 1500, 200))
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.r_[days, 1550, 1700], "D").round("s")
    y = np.sin(2 * np.pi * days / 365.25) + 0.05 * noise(200)
    forecast = pf.forecast(pd.Series(y, dates[:-2]), dates[-2:])
    expected = np.sin(2 * np.pi * np.array([1550, 1700]) / 365.25)
    np.testing.assert_allclose(forecast.median, expected, atol=0.15)


def test_missing_values_at_the_end_count_as_steps():
    later = fit(np.r_[MONTHLY, [np.nan] * 5], 12).forecast(3)
    np.testing.assert_allclose(later.interval(), fit(MONTHLY, 12).forecast(8)[5:].interval())


def test_regressors_may_be_rare_curved_or_useless():
    n, rng = 300, np.random.default_rng(0)
    exog = pd.DataFrame({"holiday": np.arange(n + 9) % 38 == 0, "temp": rng.uniform(0, 30, n + 9)})
    exog["junk"], exog["constant"] = noise(n + 9, 5), 4.0
    truth = (100 - 30 * exog.holiday + (exog.temp - 15) ** 2 / 10).to_numpy()
    fitted = fit(truth[:n] + noise(n), exog=exog)
    np.testing.assert_allclose(fitted.forecast(9).median, truth[n:], atol=1.5)
    parts = fitted.components(9)
    assert np.ptp(parts["exog holiday"].mean) == pytest.approx(30, abs=2)
    assert np.ptp(parts["exog junk"].mean) < 0.5 and not len(fitted.outliers)


@pytest.mark.parametrize("growth", [0, 0.02])
def test_components_add_up_to_the_median(growth):
    fitted = fit(MONTHLY * np.exp(growth * np.arange(96)), 12)
    total = sum(part.mean for part in fitted.components(12).values())
    np.testing.assert_allclose(total, fitted.forecast(12).median, rtol=1e-7)


def test_components_recover_the_parts_within_their_bands():
    parts = fit(MONTHLY, 12).components()
    for name, truth in {"trend": 50 + 0.2 * np.arange(96), "season 12": 5 * wave(96, 12)}.items():
        lower, upper = parts[name].interval(alpha=0.05)
        assert np.mean((lower < truth) & (truth < upper)) > 0.8 and (upper - lower).mean() < 4


@pytest.mark.parametrize("rate", [0.1, 1, 20])
def test_counts_score_nearly_as_well_as_their_true_distribution(rate):
    rng, truth = np.random.default_rng(0), pf.Parametric(stats.poisson(rate))
    forecasts = [fit(rng.poisson(rate, 100), 12).forecast(1) for _ in range(20)]
    k = np.arange(60)
    ours = np.mean([forecast[0].crps(k) for forecast in forecasts], axis=0)
    chances = stats.poisson(rate).pmf(k)
    assert chances @ ours < 1.08 * chances @ truth.crps(k)
    assert np.mean([forecast.mean for forecast in forecasts]) == pytest.approx(
        rate, rel=0.2, abs=0.04
    )
    draws = forecasts[0].paths(200, rng=0).draws
    assert (draws % 1 == 0).all() and draws.min() >= 0


def test_lumpy_demand_keeps_its_chance_of_zero_and_its_mean():
    rng = np.random.default_rng(0)
    forecast = fit((rng.random(500) < 0.25) * rng.gamma(2, 4, 500), 1).forecast(3)
    np.testing.assert_allclose(forecast.cdf(0), 0.75, atol=0.08)
    np.testing.assert_allclose(forecast.mean, 2, rtol=0.3)


def test_a_shop_that_closes_on_sundays_sells_nothing_then():
    y = np.random.default_rng(0).poisson(np.tile([0, 20, 20, 20, 20, 30, 40], 30))
    forecast = fit(y, 7).forecast(7)
    assert forecast[0].cdf(0) > 0.75 and abs(forecast.median[6] - 40) <= 4


@pytest.mark.parametrize("n", [60, 300])
@pytest.mark.parametrize("memory", [0, 1], ids=["white noise", "random walk"])
def test_intervals_hold(n, memory):
    coverages = []
    for seed in range(25):
        y = np.cumsum(noise(n, seed)) if memory else noise(n, seed)
        truth = pf.Normal(memory * y[-1], np.arange(1, 7) ** (memory / 2))
        lower, upper = fit(y, 12, support="real").forecast(6).interval(alpha=0.2)
        coverages.append(truth.cdf(upper) - truth.cdf(lower))
    assert np.mean(coverages) == pytest.approx(0.8, abs=0.045)


def test_paths_match_the_marginals_and_move_together():
    forecast = fit(np.cumsum(noise(400)), 1, support="real").forecast(4)
    draws = forecast.paths(40_000, rng=0).draws
    lower, upper = forecast.interval(alpha=0.1)
    inside = (lower[:, None] < draws) & (draws < upper[:, None])
    np.testing.assert_allclose(inside.mean(axis=1), 0.9, atol=0.01)
    np.testing.assert_allclose(np.cov(draws), forecast.cov, rtol=0.05)
    assert np.corrcoef(draws)[0, 3] == pytest.approx(0.5, abs=0.1)  # a random walk's √(1/4)


def test_update_widens_a_support_that_was_only_read_from_the_data():
    assert fit([3, 1, 4, 1, 5]).update([3, 1, 4, 1, 5, -2.5]).support == "real"
    with pytest.raises(ValueError, match="-2.5 at position 5; support='counts'"):
        fit([3, 1, 4, 1, 5], support="counts").update([3, 1, 4, 1, 5, -2.5])


VALUES = st.one_of(st.integers(0, 3), st.floats(-1e6, 1e6), st.just(np.nan))


@settings(max_examples=100, deadline=None)
@given(st.lists(VALUES, max_size=40), st.sampled_from([None, 2, 4, 7.5]), st.booleans())
def test_any_series_gets_a_finite_forecast_within_its_support(values, season, positive):
    y = np.array([*values, 0, 1, 1], dtype=float)
    fitted = fit(np.abs(y) if positive else y, season)
    forecast = fitted.forecast(5)
    results = np.c_[forecast.quantile([0.01, 0.5, 0.99]), forecast.paths(3, rng=0).draws]
    assert np.isfinite(results).all() and "nan" not in repr(fitted)
    assert fitted.support == "real" or results.min() >= 0


def test_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example.main()
    rows = capsys.readouterr().out.split("90% intervals")[1].splitlines()[1:3]
    ours, naive = (float(row.split()[-3]) for row in rows)
    assert ours < naive and (tmp_path / "forecast.png").exists()


def test_a_holiday_seen_twice_is_no_outlier():
    holiday = np.isin(np.arange(405), [100, 300, 402])
    forecast = fit(100 - 80 * holiday[:400] + noise(400), 7, holiday).forecast(5)
    np.testing.assert_allclose(forecast.median, 100 - 80 * holiday[400:], atol=3)


@pytest.mark.parametrize("periods", [(12,), (52,), (7, 365)], ids=str)
def test_a_yearly_peak_is_no_outlier(periods):
    n = 3 * periods[-1]
    truth = 100 + 60 * (np.arange(n + 5) % periods[-1] == 3)
    forecast = fit(truth[:n] + noise(n), periods).forecast(5)
    np.testing.assert_allclose(forecast.median, truth[n:], atol=12)


def test_a_holiday_long_ago_still_changes_the_shape_of_the_day():
    n = 24 * 400
    holiday = np.isin(np.arange(n + 24) // 24, [20, 110, 200, 290, 400])
    truth = 10 + 4 * wave(n + 24, 24) * ~holiday
    forecast = fit(truth[:n] + 0.2 * noise(n), 24, holiday).forecast(24)
    np.testing.assert_allclose(forecast.median, 10, atol=0.7)


def test_little_over_a_year_of_days_shows_the_yearly_cycle():
    weather = pf.datasets.seattle_weather()
    forecast = pf.forecast(weather[:470], 180)
    assert np.abs(forecast.median - weather.values[470:650]).mean() < 4  # a flat forecast gives 8


@pytest.mark.parametrize("n", [10, 600])
@pytest.mark.parametrize("season", [None, 4])
def test_an_exact_line_crosses_zero_unless_that_is_a_stated_floor(n, season):
    line = 0.7 * (n + 2.5 - np.arange(n + 6))
    np.testing.assert_allclose(fit(line[:n], season).forecast(6).median, line[n:], atol=0.01)
    floored = fit(line[:n], season, support="positive").forecast(6)
    np.testing.assert_allclose(floored.median, line[n:].clip(0), atol=0.01)


@pytest.mark.parametrize("support", [(None, 80), (40, 80), (-5, 80)], ids=str)
def test_stated_bounds_hold_for_quantiles_and_paths(support):
    forecast = fit(60 + 0.45 * np.arange(40) + 0.3 * noise(40), support=support).forecast(20)
    assert forecast.median[-1] == forecast.paths(200, rng=0).draws.max() == 80
    assert forecast.median[0] == pytest.approx(78, abs=0.5) and (forecast.support.upper == 80).all()


@pytest.mark.parametrize("rate", [0.08, -0.05])
def test_steady_growth_or_decay_is_followed(rate):
    truth = 7.3 * np.exp(rate * np.arange(75))
    forecast = fit(truth[:60] * np.exp(0.03 * noise(60))).forecast(15)
    np.testing.assert_allclose(forecast.median, truth[60:], rtol=0.15)
    assert forecast.quantile(0.01).min() > 0


@pytest.mark.parametrize("step", ["D", "h"])
def test_the_gp_alone_follows_a_smooth_curve_at_short_steps(step):
    curve = (20 + np.arange(110.0)) ** 2 * (1 + 0.001 * noise(110))
    y = pd.Series(curve, pd.date_range("2023", periods=110, freq=step))
    median = pf.forecast(y[:100], 10, model=pf.StructuralGP(network=False)).median
    np.testing.assert_allclose(median, curve[100:], rtol=0.05)


def test_the_gp_alone_finds_the_momentum_of_employment():
    jobs = pf.datasets.us_employment("nonfarm")[:108]
    rise = pf.forecast(jobs, 3, model=pf.StructuralGP(network=False)).median[-1] - jobs.values[-1]
    assert rise > 0.6 * (jobs.values[-1] - jobs.values[-4])


def test_a_year_of_weeks_is_not_found_again_as_a_whole_period():
    weeks = pd.date_range("2005", periods=700, freq="W")
    y = pd.Series(50 + 9 * wave(700, 365.25 / 7) + noise(700), weeks)
    assert len(pf.StructuralGP().fit(y).seasons) == 1


def test_the_mean_of_steady_skewed_values_stays_near_theirs():
    series = [np.random.default_rng(seed).gamma(0.8, 10, 70) for seed in range(9)]
    assert np.median([fit(y).forecast(50)[-1].mean / y.mean() for y in series]) < 1.7


def test_the_forecast_moves_smoothly_as_a_value_turns_into_an_outlier():
    bumps = np.arange(96) == 88
    uppers = [
        fit(MONTHLY + size * bumps, 12).forecast(3).quantile(0.9) for size in np.arange(0, 9, 0.1)
    ]
    assert np.abs(np.diff(uppers, axis=0)).max() < 0.25


def test_the_spread_follows_volatility_and_returns_to_the_usual():
    spells = np.where(np.arange(1000) % 100 < 30, 4, 1)
    fits = (fit((spells * noise(1000))[:end], 1, network=False) for end in (895, 925))
    calm, wild = (each.forecast(200).std for each in fits)
    assert calm[0] < 1.6 and wild[0] > 2.5 and 1.5 < calm[-1] < 3.5 and wild[-1] < wild[0]


def test_the_spread_follows_the_hour():
    stds = np.where(np.arange(24) < 12, 1, 4)
    forecast = fit(np.tile(stds, 60) * noise(1440), 24, network=False).forecast(24)
    np.testing.assert_allclose(forecast.std.reshape(2, 12).mean(axis=1), [1, 4], atol=0.6)


@pytest.mark.parametrize("period", [10, 14, 23])
def test_a_dated_series_may_have_a_cycle_of_its_own(period):
    days = pd.date_range("2023", periods=330)
    truth = 50 + 9 * wave(330, period) + 6 * (days.day_of_week > 4)
    fitted = pf.StructuralGP().fit(pd.Series(truth + noise(330), days)[:300])
    assert fitted.seasons == (7, period)
    np.testing.assert_allclose(fitted.forecast(30).median, truth[300:], atol=2)


def test_the_daily_shape_follows_the_clock_through_its_autumn_change():
    hours = pd.date_range("2023-10-01", "2023-11-06 23:00", freq="h", tz="America/Chicago")
    truth = 10 + 30 * np.isin(hours.hour, [7, 8, 17])
    forecast = pf.forecast(pd.Series(truth + noise(len(hours)), hours)[:-60], 60)
    np.testing.assert_allclose(forecast.median, truth[-60:], atol=2)


def test_effects_have_the_true_size_within_a_narrow_interval():
    rng = np.random.default_rng(1)
    exog = {"price": rng.uniform(4, 6, 300), "offer": rng.random(300) < 0.1, "junk": noise(300)}
    effects = fit(rng.normal(90 - 7 * exog["price"] + 12 * exog["offer"]), exog=exog).effects(0.01)
    assert effects["name"].tolist() == list(exog)
    assert ((effects["lower"] < [-7, 12, 0]) & (effects["upper"] > [-7, 12, 0])).all()
    assert (effects["upper"] - effects["lower"]).max() < 1.5


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_regressors_effect_levels_off_far_outside_its_range_in_any_unit(unit):
    x = np.append(np.random.default_rng(0).uniform(0, 1, 80), [1.5, 2, 1e4])
    y = -20 + 10 * x[:80] + 0.1 * noise(80)
    np.testing.assert_allclose(fit(y, exog=x * unit).forecast(3).median, [-5, 0, 0], atol=1)


def test_a_load_responds_to_heat_that_builds_up():
    n = 24 * 60
    heat = 20 + 8 * wave(n + 24, 24) + 6 * np.sin(np.arange(n + 24) / 17) + noise(n + 24)
    truth = 100 + 4 * np.maximum(pd.Series(heat).ewm(span=8).mean().to_numpy() - 18, 0)
    forecast = fit(truth[:n] + noise(n, 1), 24, heat).forecast(24)
    assert np.ptp(truth[n:]) > 10 and np.abs(forecast.median - truth[n:]).mean() < 1.2


def test_paths_of_a_long_horizon_keep_their_spread_and_their_memory():
    forecast = fit(np.cumsum(noise(400)), 1, support="real").forecast(1300)
    draws = forecast.paths(3000, rng=0).draws[[300, 500, 1299]]
    np.testing.assert_allclose(draws.std(axis=1), forecast[[300, 500, 1299]].std, rtol=0.08)
    whole = forecast.cov[np.ix_([300, 500, 1299], [300, 500, 1299])]
    np.testing.assert_allclose(np.cov(draws), whole, rtol=0.15)


@pytest.mark.parametrize("n", [96, 900])
def test_update_in_steps_or_at_once_is_close_to_a_new_fit(n):
    series = pf.Series(50 + 5 * wave(n, 12) + noise(n) + 0.3 * noise(n, 1).cumsum(), season=12)
    fitted = pf.StructuralGP().fit(series[:-20])
    stepwise, at_once = fitted.update(series[:-9]).update(series), fitted.update(series)
    np.testing.assert_allclose(
        stepwise.forecast(6).interval(), at_once.forecast(6).interval(), 1e-3
    )
    anew = pf.StructuralGP().fit(series).forecast(6)
    np.testing.assert_allclose(at_once.forecast(6).interval(), anew.interval(), atol=0.5)


def test_update_finds_a_new_outlier_and_a_new_level():
    y = 50 + noise(820) + 20 * (np.arange(820) >= 810)
    y[803] = 0.5
    updated = fit(y[:800], 7).update(pf.Series(y, season=7))
    assert (updated.outliers[-1], updated.level_shifts.tolist()) == (803, [810])
    np.testing.assert_allclose(updated.forecast(3).median, 70, atol=1)


@pytest.mark.parametrize("n", [10, 300])
def test_update_learns_anew_once_a_constant_starts_to_move(n):
    y = np.r_[np.full(n, 5.5), 5.5 + np.cumsum(noise(40) ** 2)]
    np.testing.assert_array_equal(
        fit(y[:n]).update(y).forecast(2).median, fit(y).forecast(2).median
    )


def test_update_learns_a_regressor_that_starts_to_vary():
    offer = np.isin(np.arange(331), [305, 312, 320, 330])
    y = 50 + 15 * offer[:330] + noise(330)
    assert fit(y[:300], exog=offer).update(y).forecast(1).median == pytest.approx(65, abs=2)


@pytest.mark.parametrize("n", [96, 700])
def test_the_free_backtest_is_close_to_refitting(n):
    series = pf.Series(50 + 5 * wave(n, 12) + noise(n) + 0.3 * noise(n, 1).cumsum(), season=12)
    ends = np.array([n - 30, n - 6])
    alone = pf.StructuralGP(network=False)
    cheap = alone.fit(series)._backtest(ends, 6).quantile([0.1, 0.9])
    refits = [alone.fit(series[:end]).forecast(6).quantile([0.1, 0.9]) for end in ends]
    np.testing.assert_allclose(cheap, refits, atol=0.6)


def test_the_network_is_a_component_and_has_a_weight_unless_the_times_are_irregular():
    fitted, alone = fit(MONTHLY, 12), fit(MONTHLY, 12, network=False)
    moved = fitted.forecast(6).median - alone.forecast(6).median
    np.testing.assert_allclose(fitted.components(6)["network"].mean, moved, atol=1e-6)
    assert not fitted.components()["network"].mean.any() and "on the network" in repr(fitted)
    irregular = pf.StructuralGP().fit(pf.Series(MONTHLY, np.cumsum(np.exp(noise(96)))))
    assert "network" not in repr(irregular) + repr(alone)


def test_a_series_has_the_same_forecast_alone_and_in_a_panel():
    panel = {n: pf.Series(MONTHLY[:n], season=12) for n in (5, 40, 96)}
    together = pf.forecast(panel, 6, model=pf.StructuralGP())
    for n, y in panel.items():
        np.testing.assert_allclose(together[n].interval(), pf.forecast(y, 6).interval(), rtol=1e-4)


def test_one_dated_count_has_a_forecast():
    y = pd.Series([4], pd.date_range("2024-03-01", periods=1))
    assert pf.forecast(y, 3).mean == pytest.approx(4, abs=0.5)


def test_refusals_name_the_cause():
    with pytest.raises(ValueError, match="2 observed .* at least 3"):
        pf.forecast([1.5, np.nan, 2], 1)
    with pytest.raises(ValueError, match="support must be one of"):
        pf.StructuralGP("integer")
    with pytest.raises(ValueError, match="low bound below its high one"):
        pf.StructuralGP((100, 0))
    with pytest.raises(ValueError, match=r"120.* support=\(0, 100\) does not allow"):
        fit([50, 120, 70], support=(0, 100))
    with pytest.raises(MemoryError, match="of 100,000,0"):
        fit([1.5, 3, 2]).forecast(10**8)


@pytest.mark.parametrize("n, most", [(96, 40_000), (3000, 200_000)])
def test_a_fit_and_its_forecast_pickle_without_the_factors(n, most):
    fitted = fit(50 + 5 * wave(n, 12) + noise(n), 12)
    stored = pickle.dumps([fitted, fitted.forecast(6)])
    assert len(stored) < most
    again, forecast = pickle.loads(stored)
    draws = fitted.forecast(6).paths(5, rng=0).draws
    np.testing.assert_array_equal(forecast.paths(5, rng=0).draws, draws)
    np.testing.assert_array_equal(again.forecast(6).paths(5, rng=0).draws, draws)


def test_a_few_equal_counts_have_about_poissons_spread():
    assert 0.8 < fit([900] * 3).forecast(1).std / 30 < 2


def test_a_first_wild_spell_widens_the_forecast():
    widths = [fit(np.r_[noise(500, s), 5 * noise(16, s + 9)], 1).forecast(1).std for s in range(5)]
    assert np.median(widths) > 3


@pytest.mark.parametrize("n", [130, 220])
def test_a_daily_total_that_has_levelled_off_does_not_take_off_again(n):
    t = np.arange(n + 30)
    daily = 3e4 / n * np.exp(-(((t - 0.4 * n) / (0.17 * n)) ** 2)) + 0.1
    total = np.random.default_rng(n).poisson(daily).cumsum()
    assert fit(total[:n], 7).forecast(30).median[-1] == pytest.approx(total[-1], rel=0.04)


def test_a_forecast_keeps_no_factor_alive():
    panel = {seed: 50 + noise(100, seed) for seed in range(20)}
    pf.forecast(panel[0], 6)  # the table that all share
    tracemalloc.start()
    forecasts = pf.forecast(panel, 6, model=pf.StructuralGP())
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < len(forecasts) * 100 * 100 * 8 / 2


def test_a_straight_line_of_days_goes_on_for_months():
    truth = 100 + 0.5 * np.arange(490)
    y = pd.Series(np.random.default_rng(0).normal(truth, 5), pd.date_range("2022", periods=490))
    assert pf.forecast(y[:400], 90).median[-7:].mean() - truth[399] == pytest.approx(43.5, rel=0.2)
