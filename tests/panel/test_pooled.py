from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtri
from sklearn.linear_model import LinearRegression

import probfc as pf
from probfc.forecasters.wrappers.pooled.correction import FOLDS, ScoreLoss, _folds

TAUS = [0.1, 0.5, 0.9]


def walk(values, horizon, taus):
    return values[-1] + np.sqrt(np.arange(1, horizon + 1))[:, None] * ndtri(taus)


def walks(drift=0.0, std=1.0, count=60):
    steps = np.random.default_rng(0).normal(drift, std, (count, 100))
    return dict(enumerate(steps.cumsum(axis=1)))


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    out, y = rng.normal(size=(FOLDS, 9, 3)), rng.normal(size=(FOLDS, 9, 1 + FOLDS))
    loss, gradient = ScoreLoss()(out, y)
    for k, nudge in enumerate(1e-7 * np.eye(3)):
        assert_allclose((ScoreLoss()(out + nudge, y)[0] - loss) / 1e-7, gradient[..., k], atol=1e-5)


def test_no_network_trains_on_an_origin_or_an_outcome_of_its_fold():
    origin = np.arange(0, 48, 4).repeat(6)
    outcome = origin + np.tile(np.arange(6), 12)
    fold, may_see = _folds(origin, outcome)
    for k in range(FOLDS):
        for column in (origin, outcome):
            assert set(column[may_see[:, k]]).isdisjoint(column[fold == k])


def test_a_shared_bias_and_a_wrong_spread_are_corrected():
    panel = walks(drift=0.7, std=2)
    forecasts = pf.Pooled(pf.External(walk)).fit(panel).forecast(4)
    rise = np.mean([forecasts[i].quantile(TAUS) - y[-1] for i, y in panel.items()], axis=0)
    steps = np.arange(1, 5)
    truth = pf.Normal(0.7 * steps, 2 * np.sqrt(steps)).quantile(TAUS)
    uncorrected = pf.Normal(0, np.sqrt(steps)).quantile(TAUS)
    assert np.abs(rise - truth).mean() < np.abs(uncorrected - truth).mean() / 4
    paths = forecasts[0].paths(4000, rng=0)
    assert_allclose(paths.quantile(TAUS), forecasts[0].quantile(TAUS), atol=0.4)
    assert np.corrcoef(paths.draws)[0, 1] == pytest.approx(0.5**0.5, abs=0.05)


def test_a_true_model_is_left_nearly_alone():
    panel, base = walks(), pf.External(walk)
    pooled, alone = (model.fit(panel).forecast(6) for model in (pf.Pooled(base), base))
    moved = [np.abs(pooled[i].quantile(TAUS) - alone[i].quantile(TAUS)) for i in panel]
    assert np.mean(moved) < 0.1


def test_units_horizon_executor_and_bad_series_change_nothing():
    panel, model = walks(drift=0.7, count=12), pf.Pooled(pf.External(walk))
    expected = pf.forecast(panel, 2, model=model)[3].quantile(TAUS)
    spoiled = {"empty": [np.nan] * 100, "text": ["a"], **panel}
    with ThreadPoolExecutor(2) as pool:
        got = pf.forecast(spoiled, 30, model=model, errors="collect", executor=pool)
    assert set(got.failures) == {"empty", "text"}
    assert_allclose(got[3].quantile(TAUS)[:2], expected, rtol=1e-5)
    model = pf.Pooled(pf.Naive())
    small, large = (
        pf.forecast({i: unit * y for i, y in panel.items()}, 2, model=model)[3].median / unit
        for unit in (2.0**-30, 2.0**30)
    )
    assert_allclose(small, large, rtol=1e-4)


def test_counts_stay_counts():
    rng = np.random.default_rng(0)
    panel = {i: rng.poisson(np.linspace(0.1, 6, 60)) for i in range(20)}
    fitted = pf.Pooled(pf.Climatology()).fit(panel)
    draws = fitted.forecast(3)[0].paths(500, rng=0).draws
    assert fitted.model.strength[0] > 0 and draws.mean() > 4.5  # Climatology alone says 3
    assert_array_equal(draws, np.maximum(draws.round(), 0))


def test_a_point_forecast_gains_a_spread():
    model = pf.Pooled(pf.OnLags(LinearRegression(), 1), horizon=1)
    forecasts = model.fit(walks(std=3, count=20)).forecast(1)
    assert np.mean([each.std for each in forecasts.values()]) == pytest.approx(3, rel=0.25)


def test_a_new_product_borrows_the_season_of_the_old_ones():
    rng, months = np.random.default_rng(0), pd.date_range("2018", periods=66, freq="MS")
    season = 1 + 0.5 * np.sin(np.arange(66) * np.pi / 6)
    sales = rng.uniform(50, 500, (21, 1)) * season * rng.normal(1, 0.05, (21, 66))
    panel = {i: pd.Series(row[:60], months[:60]) for i, row in enumerate(sales[1:])}
    new, outcomes = pd.Series(sales[0, 55:60], months[55:60]), sales[0, 60:]
    alone = pf.forecast(new, 6).crps(outcomes).mean()
    at_once = pf.forecast(panel | {"new": new}, 6)["new"]
    assert at_once.crps(outcomes).mean() < 0.6 * alone


def test_a_new_product_borrows_the_launch_of_the_old_ones():
    rng, ramp = np.random.default_rng(0), 1 - np.exp(-np.arange(1, 61) / 6)
    sales = rng.uniform(50, 500, (31, 1)) * ramp * rng.normal(1, 0.03, (31, 60))
    panel = dict(enumerate(sales[1:])) | {"new": sales[0, :4]}
    pooled, alone = (
        model.fit(panel).forecast(6)["new"].crps(sales[0, 4:10]).mean()
        for model in (pf.Pooled(pf.Naive()), pf.Naive())
    )
    assert pooled < 0.7 * alone


def test_the_default_pools_only_a_large_panel():
    few, many = walks(count=3), walks(count=20)
    for panel, model in [(few, pf.StructuralGP()), (many, pf.Pooled(pf.StructuralGP()))]:
        expected = pf.forecast(panel, 2, model=model)[0].quantile(TAUS)
        assert_array_equal(pf.forecast(panel, 2)[0].quantile(TAUS), expected)
