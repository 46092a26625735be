from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.sparse import csr_array

import probfc as pf
from probfc.forecasters.panel.reconciled import _close_gaps, _variance

MONTHS = pd.date_range("2020", periods=48, freq="MS")
TOTALS = {"all": ["a", "b", "c"], "ab": ["a", "b"], "bc": ["b", "c"]}


def shops(rates=(0.4, 3, 30)):
    rng = np.random.default_rng(0)
    return {key: pd.Series(rng.poisson(rate, 48), MONTHS, float) for key, rate in zip("abc", rates)}


def assert_adds_up(paths):
    for name, keys in TOTALS.items():
        assert_allclose(paths[name].draws, sum(paths[key].draws for key in keys))


def test_the_projection_is_the_textbooks():
    """S (Sᵀ W⁻¹ S)⁻¹ Sᵀ W⁻¹ ŷ, of Wickramasuriya, Athanasopoulos and Hyndman."""
    A = np.array([[1, 1, 1], [1, 1, 0.0]])
    draws = np.random.default_rng(0).normal(size=(5, 20)) * [[1], [2], [3], [4], [1]]
    draws[3:] = np.take_along_axis(np.sort(draws[3:]), (A @ draws[:3]).argsort().argsort(), 1)
    S, precision = np.vstack([np.eye(3), A]), np.diag(1 / _variance(draws))
    expected = np.linalg.solve(S.T @ precision @ S, S.T @ precision @ draws)
    plain = np.zeros(2, bool), np.ones(2), np.zeros((2, 1))
    _close_gaps(draws[:3, None], draws[3:, None], csr_array(A), *plain)
    assert_allclose(draws[:3], expected)


@pytest.mark.parametrize("base", [pf.StructuralGP(), pf.Naive()], ids=repr)
def test_every_path_adds_up_and_counts_stay_counts(base):
    forecasts = pf.forecast(shops(), 4, model=pf.Reconciled(base, TOTALS))
    assert list(forecasts) == [*"abc", *TOTALS]
    for paths in (forecasts, forecasts.paths(50, rng=0), forecasts.paths(1500)):
        assert_adds_up(paths)
        assert_array_equal(paths["a"].draws, np.maximum(paths["a"].draws.round(), 0))


def test_a_season_that_only_the_total_shows_reaches_it():
    rng, season = np.random.default_rng(0), np.sin(np.arange(60) * np.pi / 6)
    values = 20 + season + rng.normal(0, 4, (40, 60))
    panel = {i: pf.Series(row[:48], season=12) for i, row in enumerate(values)}
    summed = sum(each.mean for each in pf.forecast(panel, 12, model=pf.StructuralGP()).values())
    total = pf.forecast(panel, 12, model=pf.Reconciled(pf.StructuralGP(), {"all": panel}))["all"]
    truth = 40 * (20 + season[48:])
    assert np.abs(total.mean - truth).mean() < np.abs(summed - truth).mean()


def test_a_total_counts_by_the_square_of_its_parts():
    # The sum has the variance 4, and the total 64 / 4², so they meet halfway.
    rng = np.random.default_rng(0)
    parts, total = rng.normal(0, 1, (4, 1, 4000)), rng.normal(100, 8, (1, 1, 4000))
    current = np.ones(1, bool), np.ones(1), np.zeros((1, 1))
    _close_gaps(parts, total, csr_array(np.ones((1, 4))), *current)
    assert_allclose(parts.sum(axis=0).mean(), 50, rtol=0.04)


def test_the_first_step_does_not_depend_on_the_horizon_asked_for():
    fitted = pf.Reconciled(pf.StructuralGP(), TOTALS).fit(shops())
    assert_array_equal(fitted.forecast(1)["all"].draws, fitted.forecast(9)["all"].draws[:1])


def test_parts_that_start_late_or_lag_are_forecast_at_the_same_times():
    panel = shops()
    panel |= {"a": panel["a"][30:], "b": panel["b"][:-1]}
    model = pf.Reconciled(pf.Naive(), TOTALS)
    expected = panel["c"] + panel["b"] + panel["a"].reindex(MONTHS, fill_value=0)
    assert_array_equal(model.with_totals(panel)["all"].values, expected)
    forecasts = model.fit(panel).forecast(2)
    assert_adds_up(forecasts)
    assert_array_equal(forecasts["b"].time, forecasts["c"].time)


def test_an_update_adds_the_totals_up_again():
    panel, model = shops(), pf.Reconciled(pf.Naive(), TOTALS)
    fitted = model.fit({key: y[:40] for key, y in panel.items()})
    for key, y in panel.items():
        fitted = fitted.update({key: y[40:]})
    assert_array_equal(fitted.forecast(2)["all"].draws, model.fit(panel).forecast(2)["all"].draws)


def test_a_bad_part_fails_only_the_totals_that_hold_it():
    panel, model = shops(), pf.Reconciled(pf.Naive(), TOTALS)
    panel["a"] = panel["a"][-1:]
    forecasts = pf.forecast(panel, 2, model=model, errors="collect")
    assert list(forecasts) == ["b", "c", "bc"] and list(forecasts.failures) == ["a", "all", "ab"]
    with pytest.raises(ValueError, match="in series 'a'"):
        model.fit(panel)


def test_a_promotion_survives():
    rng = np.random.default_rng(0)
    offers = {key: np.r_[rng.random(60) < 0.2, 0, 1].astype(float) for key in "abc"}
    panel = {key: rng.normal(50 + 100 * x[:60], 3) for key, x in offers.items()}
    got = pf.forecast(panel, 2, model=pf.Reconciled(pf.StructuralGP(), TOTALS), exog=offers)
    assert_allclose(got["all"].median, [150, 450], rtol=0.05)


@pytest.mark.parametrize(
    "totals, cause",
    [
        ({"all": ["a", "z"]}, "names 'z'"),
        ({"a": ["b", "c"]}, "both a total and a series"),
        ({"all": ["a", "a"]}, "each key once"),
        ({"all": "ab"}, "list of keys"),
    ],
)
def test_bad_totals_are_refused(totals, cause):
    with pytest.raises(ValueError, match=cause):
        pf.Reconciled(pf.Naive(), totals).fit(shops())


def test_series_on_different_grids_are_refused():
    panel = shops() | {"c": pd.Series(range(48), pd.date_range("2020", periods=48))}
    with pytest.raises(ValueError, match="one grid"):
        pf.Reconciled(pf.Naive(), TOTALS).fit(panel)


def normal_noise(values, horizon, taus):
    return np.tile(stats.norm.ppf(taus, values.mean(), values.std()), (horizon, 1))


def test_a_total_keeps_the_spread_that_it_and_its_parts_agree_on():
    # Independent parts of variance 1 have a total of variance 16. This forecaster shows no errors
    # that would tie the total's draws to theirs, as when a total has no regressors.
    y = np.random.default_rng(0).normal(50, 1, (16, 2000))
    model = pf.Reconciled(pf.External(normal_noise), {"all": range(16)})
    fitted = model.fit(dict(enumerate(y)))
    base = replace(fitted.base.forecast(1), past_errors=dict.fromkeys(fitted, np.zeros(9)))
    assert model._reconcile(base, fitted.data, "raise")["all"].std == pytest.approx(4, rel=0.1)


def test_many_parts_near_zero_do_not_inflate_their_total():
    y = np.random.default_rng(0).poisson(0.05, (60, 60))
    model = pf.Reconciled(pf.StructuralGP(), {"all": range(60)})
    got = pf.forecast(dict(enumerate(y)), 3, model=model)
    assert got["all"].mean.mean() == pytest.approx(60 * 0.05, rel=0.25)


def test_an_update_that_cannot_be_merged_is_reported():
    model, y = pf.Reconciled(pf.Naive(), {"all": ["a", "b"]}), {"a": [1, 3, 2], "b": [4, 6, 5]}
    with pytest.raises(ValueError, match="update was given 1 value"):
        model.fit(y).update({"a": [7]})
    fitted = model.fit(y, errors="collect").update({"a": [7]})
    assert set(fitted.failures) == {"a", "all"}
    fitted = fitted.update({"a": [1, 3, 2, 7], "b": [4, 6, 5, 1]})
    assert_array_equal(fitted["all"].history.values, [5, 9, 7, 8])


def test_a_total_that_cannot_foresee_its_parts_promotions_leaves_them_alone():
    rng = np.random.default_rng(0)
    promos = {key: np.r_[rng.random(120) < 0.1, True] for key in "abc"}
    y = {key: 50 + 30 * own[:-1] + rng.normal(0, 10, 120) for key, own in promos.items()}
    alone = pf.forecast(y, 1, model=pf.StructuralGP(), exog=promos)
    got = pf.forecast(y, 1, model=pf.Reconciled(pf.StructuralGP(), {"all": y}), exog=promos)
    assert_allclose(got["all"].mean, sum(each.mean for each in alone.values()), rtol=0.01)


@pytest.mark.parametrize("before", [np.nan, 0, None])
def test_the_steps_that_new_parts_add_are_not_taken_for_growth(before):
    rng = np.random.default_rng(1)
    parts = {age: pd.Series(rng.normal(40, 2, age), MONTHS[-age:]) for age in range(6, 49, 6)}
    if before is not None:
        parts = {key: y.reindex(MONTHS, fill_value=before) for key, y in parts.items()}
    fitted = pf.Reconciled(pf.Drift(), {"all": list(parts)}).fit(parts)
    assert_allclose(fitted["all"].history.values, 320, rtol=0.08)
    if before != 0:  # from zeros, Drift draws a slope of its own
        assert_allclose(fitted.forecast(6)["all"].median, 320, rtol=0.06)


def test_a_total_whose_past_is_one_small_part_is_left_to_its_parts():
    season = np.tile([1.0, 3], 24) + np.random.default_rng(0).normal(0, 0.1, 48)
    parts = {"small": pd.Series(season, MONTHS), "new": pd.Series([99.5, 101, 100], MONTHS[-3:])}
    fitted = pf.Reconciled(pf.StructuralGP(), {"all": list(parts)}).fit(parts)
    assert len(fitted["all"].history) == 3
    assert_allclose(fitted.forecast(2)["small"].median, [1, 3], atol=0.3)


def poisson(values, horizon, taus):
    return np.tile(stats.poisson.ppf(taus, max(values.mean(), 0.01)), (horizon, 1))


def test_floors_and_rounding_do_not_blur_a_total():
    y = np.random.default_rng(0).poisson(0.05, (150, 200))
    got = pf.forecast(
        dict(enumerate(y)), 2, model=pf.Reconciled(pf.External(poisson), {"all": range(150)})
    )
    assert_allclose(got["all"].interval(0.1), np.tile([[3], [12]], 2), atol=1)


def test_a_what_if_for_one_part_reaches_the_total():
    rng = np.random.default_rng(0)
    offer = pd.DataFrame({"offer": np.r_[rng.random(47) < 0.3, 0]}, MONTHS)
    y = {key: (50 + 30 * offer.offer + rng.normal(0, 1, 48))[:47] for key in "abc"}
    fitted = pf.Reconciled(pf.StructuralGP(), {"all": list(y)}).fit(y, offer)
    got = fitted.forecast(1, {"b": offer[47:] + 1})
    assert_allclose([got[key].mean[0] for key in ("a", "b", "all")], [50, 80, 180], rtol=0.05)


@pytest.mark.parametrize("out", [slice(-20, -2), slice(-40, -8)], ids=str)
def test_a_stock_out_that_is_over_lowers_neither_the_total_nor_the_other_parts(out):
    rng, days = np.random.default_rng(0), pd.date_range("2022", periods=300)
    y = {key: pd.Series(rng.poisson(100, 300), days) for key in "abc"}
    y["a"].iloc[out] = 0
    got = pf.Reconciled(pf.StructuralGP(), {"all": list(y)}).fit(y).forecast(14)
    assert_allclose([each.mean.mean() for each in got.values()], [100, 100, 100, 300], rtol=0.04)
