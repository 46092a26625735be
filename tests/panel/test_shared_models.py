"""Other libraries' models on a panel, and wrappers that explain themselves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import probfc as pf

DAYS = pd.date_range("2024", periods=123, tz="Europe/Berlin")


def test_shared_lags_are_least_squares_on_the_stacked_and_scaled_rows():
    rng = np.random.default_rng(0)
    y = {i: 10.0**i * rng.uniform(1, 2, 20 + i) for i in range(4)}
    z = [own / own.mean() for own in y.values()]
    got = pf.forecast(y, 2, model=pf.OnLags(LinearRegression(), 1, horizon=2, shared=True))
    for h in (1, 2):
        line = np.polyfit(np.hstack([a[:-h] for a in z]), np.hstack([a[h:] for a in z]), 1)
        expected = [np.polyval(line, a[-1]) * y[i].mean() for i, a in enumerate(z)]
        assert_allclose([each.mean[h - 1] for each in got.values()], expected)


@pytest.mark.parametrize("horizon", [None, 3])
def test_a_first_promotion_gets_the_effect_that_the_others_showed(horizon):
    rng, y, exog = np.random.default_rng(0), {}, {}
    for i in range(8):
        on = (rng.random(123) < (0.6 if i == 3 else 0.2)) if i else np.arange(123) == 121
        y[i] = pd.Series((i + 1) * rng.normal(50 + 5 * on, 0.3), DAYS)[:120]
        # Each table has its own commonest category, and some their own order of columns.
        table = pd.DataFrame({"offer": np.where(on, "gift", "none"), "price": 1.0}, DAYS)
        exog[i] = table[["price", "offer"]] if i % 3 else table
    model = pf.OnLags(LinearRegression(), 2, horizon, shared=True)
    got = pf.forecast(
        y | {"bad": y[1]}, 3, model=model, exog=exog | {"bad": None}, errors="collect"
    )
    assert np.diff(got[0].median) == pytest.approx([5, -5], abs=1.5)
    assert "every series has exog" in str(got.failures["bad"])


def test_under_a_shared_point_model_each_series_keeps_its_own_spread():
    rng = np.random.default_rng(0)
    y = {std: rng.normal(100, std, 600) for std in (1, 10)}
    got = pf.forecast(y, 1, model=pf.OnLags(LinearRegression(), 1, shared=True))
    assert_allclose([got[1].std, got[10].std], [[1], [10]], rtol=0.2)


def test_frames_hold_the_times_and_regressors_and_no_outcome():
    y = pd.Series([1.0, np.nan, 3, np.nan], DAYS[:4])
    table = pd.DataFrame({"price": np.arange(6.0), "sky": ["sun", "rain"] * 3}, DAYS[:6])
    seen = []

    def function(past, future, taus):
        seen.extend([past, future])
        return future[["price"]].to_numpy() + taus

    got = pf.forecast(y, 2, model=pf.External(function, frames=True), exog=table)
    past, future = seen
    assert (list(past), list(future)) == (["value", "price", "sky"], ["price", "sky"])
    assert_array_equal(past["value"], y)
    assert list(future.index) == list(DAYS[4:6]) and list(future["sky"]) == ["sun", "rain"]
    assert past["sky"].dtype == future["sky"].dtype == "category"
    assert_allclose(got.median, [4.5, 5.5])


GP = pf.StructuralGP()
WRAPPERS = {
    "combined": (pf.Combined([pf.Climatology(), GP], weights=[1, 3]), 0.75),
    "nested": (pf.Transformed(pf.Combined([GP, GP], weights=[1, 1]), "log"), 1),
    "conformalized": (pf.Conformalized(GP, pf.conformal.ACI(), 3, origins=12, refit=None), 1),
}


@pytest.mark.parametrize("model, share", WRAPPERS.values(), ids=WRAPPERS)
def test_wrappers_explain_the_number_that_they_give(model, share):
    rng = np.random.default_rng(0)
    offer = np.r_[rng.random(120) < 0.15, 0, 1, 0]
    fitted = model.fit(pd.Series(rng.normal(100 + 20 * offer, 1), DAYS)[:120], {"offer": offer})
    parts, (lower, upper) = fitted.components(3), fitted.forecast(3).interval()
    conformal = isinstance(model, pf.Conformalized)
    median = (lower + upper) / 2 if conformal else fitted.forecast(3).median
    assert_allclose(
        sum(part.mean for part in parts.values()), median, rtol=0.01 if conformal else 1e-4
    )
    assert np.ptp(parts["exog offer"].mean) == pytest.approx(20 * share, rel=0.1)
    assert fitted.effects().to_frame()["size"]["offer"] == pytest.approx(20 * share, rel=0.1)
    assert {len(part) for part in fitted.components().values()} == {120}


def test_the_components_of_a_running_total_add_up_to_it():
    total = np.random.default_rng(0).normal(5 + np.tile([2, -2], 30), 0.1).cumsum()
    fitted = pf.Transformed(GP, "diff").fit(np.r_[total[:-1], np.nan], season=2)
    for horizon, expected in ((4, fitted.forecast(4).median), (None, total[:-1])):
        parts = fitted.components(horizon)
        assert_allclose(sum(part.mean for part in parts.values()), expected)
        assert np.abs(np.diff(parts["season 2"].mean)).mean() == pytest.approx(2, rel=0.1)


def test_a_forecaster_without_components_says_so():
    with pytest.raises(TypeError, match="StructuralGP"):
        pf.Combined([pf.Naive()]).fit([1, 3, 2]).components(1)


def test_zeros_before_a_launch_do_not_count_towards_a_series_size():
    rng, offer = np.random.default_rng(0), {"offer": np.arange(123) % 11 == 10}
    y = {k: rng.normal(k * (1 + offer["offer"][:120]), 1) for k in range(50, 250, 10)}
    y[50][:100] = 0
    model = pf.OnLags(LinearRegression(), 1, horizon=3, shared=True)
    assert_allclose(pf.forecast(y, 3, model=model, exog=offer)[50].mean, [100, 50, 50], rtol=0.1)
