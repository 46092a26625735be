"""The shipped network as a forecaster, against distributions that are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import probfc as pf
from probfc.forecasters.pretrained import paths
from probfc.forecasters.pretrained.prior import STEPS, simulate

MODEL, TAUS = pf.Pretrained(), np.arange(1, 20) / 20
N, H = 200, 8


def deciles(y, horizon=H, model=MODEL, **options):
    return pf.forecast(y, horizon, model=model, **options).quantile(TAUS)


def noise(rng):
    return rng.normal(50, 3, (150, N + H)), stats.norm.ppf(TAUS, 50, 3)


def walks(rng):
    y = 100 + rng.normal(size=(150, N + H)).cumsum(axis=1)
    return y, y[:, N - 1, None, None] + np.sqrt(np.arange(1, H + 1))[:, None] * stats.norm.ppf(TAUS)


def counts(rate):
    return lambda rng: (rng.poisson(rate, (150, N + H)), stats.poisson.ppf(TAUS, rate))


@pytest.mark.parametrize("kind", [noise, walks, counts(0.05), counts(0.4), counts(4), counts(60)])
def test_the_loss_is_within_a_tenth_of_the_true_distributions(kind):
    y, truth = kind(np.random.default_rng(0))
    forecasts = pf.forecast(dict(enumerate(y[:, :N])), H, model=MODEL)
    ours = np.array([each.quantile(TAUS) for each in forecasts.values()])
    misses = y[:, N:, None] - ours, y[:, N:, None] - truth
    own, best = (np.mean(miss * (TAUS - (miss < 0))) for miss in misses)
    assert own < 1.1 * best


@pytest.mark.parametrize("level", [0, 1e3, 1e6])
def test_the_spread_of_noise_does_not_depend_on_its_distance_from_zero(level):
    y = np.random.default_rng(0).normal(level, 1, (30, 60))
    forecasts = pf.forecast(dict(enumerate(y)), H, model=MODEL, season=12).values()
    widths = [np.diff(each.quantile([0.1, 0.9])) for each in forecasts]
    assert np.mean(widths) == pytest.approx(2 * stats.norm.ppf(0.9), rel=0.2)


@given(st.integers(0, 10**6), st.sampled_from(["months", "days", "weeks"]))
def test_a_series_gets_the_same_forecast_alone_and_in_other_units(seed, step):
    rng, model = np.random.default_rng(seed), pf.Pretrained("real")
    freq = {"months": "MS", "days": "D", "weeks": "W"}[step]
    panel = {}
    for n in rng.choice(np.arange(20, 420), 3, replace=False):
        y = simulate(STEPS[step], n, rng)[0] + rng.normal(0, 1e-3, n)
        panel[n] = pd.Series(y, pd.date_range("2001", periods=n, freq=freq)).fillna({0: 1})
        panel[n].iloc[:3] = rng.normal(size=3)
    together = pf.forecast(panel, H, model=model)
    for key, y in panel.items():
        alone = deciles(y, model=model)
        assert_allclose(together[key].quantile(TAUS), alone, atol=1e-6 * np.ptp(alone))
    for unit in (1e-150, 1e9, 1e150):
        assert_allclose(deciles(y * unit, model=model) / unit, alone, atol=1e-4 * np.ptp(alone))


def test_it_works_from_one_count_or_three_values():
    one = pf.forecast([30], 3, model=MODEL)
    assert (np.abs(one.median - 30) < 8).all() and (one.quantile(0.9) > 35).all()
    assert_allclose(pf.forecast([10.2, 9.9, 10.1], 3, model=MODEL).median, 10, atol=0.3)
    with pytest.raises(ValueError, match="has 2 .* at least 3"):
        MODEL.fit([1.5, 2.5])


def test_counts_floors_and_stated_bounds_hold_in_the_paths():
    rng = np.random.default_rng(0)
    sold = pf.forecast(rng.poisson(1, 80), H, model=MODEL).paths(500, rng=0).draws
    assert_array_equal(sold, sold.round().clip(0))
    rain = pf.forecast(rng.normal(size=200).clip(0), H, model=MODEL)
    assert rain.paths(500, rng=0).draws.min() == 0 and abs(rain.cdf(0).mean() - 0.5) < 0.12
    share = np.linspace(60, 99, 40) + rng.uniform(-0.5, 0.5, 40)
    bounded = pf.forecast(share, H, model=pf.Pretrained((0, 100)))
    assert bounded.paths(500, rng=0).draws.max() == 100


def test_blanks_and_a_late_launch_are_skipped():
    rng = np.random.default_rng(0)
    level = 50 + 20 * np.sin(np.arange(312) * np.pi / 6)
    y = rng.normal(level, 1)[:300]
    holed = np.where(rng.random(300) < 0.3, np.nan, y)
    holed[200:250] = holed[-2:] = np.nan
    assert_allclose(pf.forecast(holed, 12, model=MODEL, season=12).median, level[300:], atol=2.5)
    assert_allclose(
        deciles(np.r_[np.zeros(96), y[:60]], season=12), deciles(y[:60], season=12), rtol=0.02
    )


def test_a_period_is_found_without_dates():
    y = np.tile([5.0, 40, 12, 9, 30], 14) + np.random.default_rng(0).normal(size=70)
    assert_allclose(pf.forecast(y, 5, model=MODEL).median, [5, 40, 12, 9, 30], atol=2)


@pytest.mark.parametrize("last", ["2024-03-30", "2024-04-02", "2024-10-26", "2024-10-29"])
def test_the_peak_keeps_its_hour_when_the_clocks_change(last):
    t = pd.date_range(end=last, periods=24 * 30, freq="h", tz="Europe/Berlin")
    y = pd.Series(np.random.default_rng(0).normal(20 + 50 * (t.hour == 8), 1), t)
    got = pf.forecast(y, 72, model=MODEL).to_frame()["median"]
    assert_allclose(got, 20 + 50 * (got.index.hour == 8), atol=6)


def test_a_year_of_weeks_keeps_its_place_over_decades():
    t = pd.date_range("1990", "2020-06", freq="W")
    peak = 50 * np.exp(-(((t.day_of_year - 250) / 12) ** 2))
    y = pd.Series(np.random.default_rng(0).normal(100 + peak, 3), t)
    assert abs(pf.forecast(y, 26, model=MODEL).to_frame()["median"].idxmax().day_of_year - 250) < 8


@pytest.mark.parametrize(
    ("phi", "low", "high"), [(0, -0.1, 0.2), (0.6, 0.45, 0.75), (1, 0.88, 0.99)]
)
def test_steps_move_together_as_the_series_own_do(phi, low, high):
    y, rng = np.zeros(600), np.random.default_rng(0)
    for t in range(1, 600):
        y[t] = phi * y[t - 1] + rng.normal()
    forecast = pf.forecast(y + 100, 12, model=MODEL)
    draws = forecast.paths(4000, rng=0)
    assert low < stats.spearmanr(draws.draws[-2], draws.draws[-1]).statistic < high
    assert_allclose(draws.quantile([0.2, 0.8]), forecast.quantile([0.2, 0.8]), atol=0.3)


def test_the_copulas_likelihood_is_the_multivariate_normals():
    z = np.random.default_rng(0).normal(size=(30, 4))
    z /= np.sqrt(np.mean(z**2))
    expected = []
    for psi in paths.responses(4):
        L = np.array([[psi[i - j] * (j <= i) for j in range(4)] for i in range(4)])
        std = np.linalg.norm(L, axis=1)
        expected.append(
            stats.multivariate_normal(cov=L @ L.T / np.outer(std, std)).logpdf(z).mean()
        )
    assert_allclose(paths.log_likelihoods(z) - 2 * np.log(2 * np.pi), expected)


def test_a_far_horizon_widens_and_stays_sane():
    y = 100 + np.random.default_rng(0).normal(size=300).cumsum()
    lower, median, upper = (
        pf.forecast(y, 20_000, model=MODEL).quantile([0.1, 0.5, 0.9])[[0, 100, -1]].T
    )
    assert (np.diff(upper - lower) > 0).all() and (np.abs(median - y[-1]) < upper - lower).all()


def test_an_update_is_a_fresh_fit_and_the_weights_do_not_travel():
    y = pf.datasets.el_nino()
    updated = MODEL.fit(y[:500]).update(y[500:])
    assert_array_equal(updated.forecast(H).quantile(TAUS), deciles(y))
    assert len(pickle.dumps((updated, updated.forecast(H)))) < 40_000
    with pytest.raises(ValueError, match="no use for exog"):
        MODEL.fit(y, y.values)
