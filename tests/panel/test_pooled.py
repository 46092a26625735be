import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtri
from sklearn.linear_model import LinearRegression

import probfc as pf
from probfc.forecasters.pretrained.network import shipped
from probfc.forecasters.pretrained.questions import Question, stacks_of
from probfc.forecasters.wrappers.pooled.further import FurtherTrained, widened
from probfc.forecasters.wrappers.pooled.plan import Plan, witnesses
from probfc.forecasters.wrappers.pooled.regressors import Regressors
from probfc.series import as_exog

TAUS = [0.1, 0.5, 0.9]


def walk(values, horizon, taus):
    return values[-1] + np.sqrt(np.arange(1, horizon + 1))[:, None] * ndtri(taus)


def walks(drift=0.0, std=1.0, count=60):
    steps = np.random.default_rng(0).normal(drift, std, (count, 100))
    return dict(enumerate(steps.cumsum(axis=1)))


def as_whole(y, exog=None):
    series = pf.Series(y)
    return Question(series, False, None, None, exog and as_exog(exog, series))


@pytest.mark.parametrize("rho", [0, 0.3, 0.9])
def test_series_that_share_shocks_are_fewer_witnesses(rho):
    rng = np.random.default_rng(0)
    errors = rho**0.5 * rng.normal(size=100) + (1 - rho) ** 0.5 * rng.normal(size=(40, 100))
    assert witnesses(errors) == pytest.approx(40 / (1 + 39 * rho**2), rel=0.35)


def test_no_outcome_that_is_held_out_is_trained_on():
    wholes = [as_whole(np.arange(n) % 7.0) for n in (20, 200, 900)]
    plan = Plan(horizon=6, held_out=30, witnesses=3, steps=50)
    earlier, later = plan.questions(wholes, np.random.default_rng(0))
    assert [len(each.series) for each in earlier] == [200, 900]
    for taught, unseen in zip(earlier, later):
        assert taught.targets.max() < len(taught.series) - 30 <= unseen.ends.min()
        assert unseen.targets.max() < len(unseen.series)


def test_the_training_grows_from_none():
    rng = np.random.default_rng(0)
    ys = [rng.normal(size=n) for n in (300, 320, 1000, 5000, 50_000, 200_000)]
    steps = [Plan.of([as_whole(y)], [y], 6).steps for y in ys]
    assert 0 == steps[0] < steps[1] < 20 < steps[2] < steps[3] < steps[4] == steps[5]


def test_new_inputs_start_with_no_effect():
    rng = np.random.default_rng(0)
    whole = as_whole(rng.normal(size=80), {"x": rng.normal(size=90)})
    question = replace(whole, ends=np.array([80]), targets=80 + np.arange(5)[None])
    network = FurtherTrained(shipped().mlp, (), Regressors.of([whole.series], [whole.exog], (), 5))
    ((_, cases),) = stacks_of([question])
    network = replace(network, mlp=widened(network.mlp, network.extended(cases, [question])))
    assert_allclose(network.answer([question]), shipped().answer([question]), atol=1e-4)


def test_a_short_series_gets_the_forecasters_own_forecast():
    rng = np.random.default_rng(0)
    x = rng.normal(size=205)
    y = rng.normal(50 + 3 * x[:200])
    pooled, alone = (pf.forecast(y, 5, exog=x, model=m) for m in (None, pf.StructuralGP()))
    assert_allclose(pooled.quantile(TAUS), alone.quantile(TAUS))


def leading(n=900, lead=2):
    rng = np.random.default_rng(0)
    clicks = pd.Series(rng.normal(size=n + 5), pd.date_range("2020", periods=n + 5))
    y = 100 + 6 * clicks.shift(lead) + rng.normal(size=n + 5)
    return y[lead:n], y[n:], pd.DataFrame({"clicks": clicks, "price": rng.normal(size=n + 5)})


def test_a_past_only_regressor_is_used_and_never_read_past_the_origin():
    y, outcomes, table = leading()
    fitted = pf.Pooled(pf.StructuralGP(), past_only="clicks").fit(y, table)
    forecast = fitted.forecast(5)
    assert forecast.std[:2].max() < 0.65 * forecast.std[2:].min()
    assert np.abs(forecast.median - outcomes)[:2].max() < 5
    changed = table.assign(clicks=table.clicks.where(table.index <= y.index[-1], 99))
    for future in (changed, changed[-5:], table[["price"]][-5:], table[["price"]]):
        assert_array_equal(fitted.forecast(5, future).median, forecast.median)
    unknown = changed.replace(99, np.nan)
    assert_array_equal(
        pf.forecast(y, 5, exog=unknown, past_only=["clicks"]).median, forecast.median
    )
    assert "clicks" not in " ".join(fitted.effects()["name"])


def test_a_past_only_feed_that_runs_late_gives_the_spread_of_not_knowing_it():
    y, _, table = leading()
    fitted = pf.Pooled(pf.StructuralGP(), past_only="clicks").fit(y[:-2], table)
    late = table.assign(clicks=table.clicks.where(table.index < y.index[-2]))
    assert_allclose(fitted.update(y[-2:], late).forecast(2).std, np.hypot(6, 1), rtol=0.25)


def test_a_past_only_name_must_be_a_column():
    y, _, table = leading(60)
    for exog in (table, None):
        with pytest.raises(ValueError, match="past_only is .'click'., but exog has"):
            pf.forecast(y, 2, exog=exog, past_only=["click"])
    with pytest.raises(ValueError, match=r"write pf.Pooled\(model, past_only"):
        pf.forecast(y, 2, exog=table, past_only=["clicks"], model=pf.Naive())


def test_regressors_and_static_features_reach_a_forecaster_that_takes_none():
    """An offer lifts one kind of shop and not the other, and a new shop has never had one."""
    rng, panel, exog = np.random.default_rng(0), {}, {}
    for i in range(42):
        offer = np.r_[rng.random(200) < 0.2 * (i < 40), 1, 0]
        exog[i] = {"offer": offer, "kind": ["town", "mall"][i % 2 : i % 2 + 1] * 202}
        panel[i] = rng.normal(100 + 12 * offer * (i % 2), 4)[:200]
    forecasts = pf.forecast(panel, 2, exog=exog, model=pf.Pooled(pf.Climatology()))
    town, mall = (np.mean([-np.diff(forecasts[i].median) for i in range(k, 40, 2)]) for k in (0, 1))
    assert abs(town) < 2 and 8 < mall < 14


def test_the_components_add_up_and_a_new_series_needs_no_learning():
    panel = {i: 100 + y for i, y in walks(drift=0.3, count=21).items()}
    fitted = pf.Pooled(pf.StructuralGP()).fit({i: panel[i] for i in range(20)})
    later = pickle.loads(pickle.dumps(fitted)).update({20: panel[20]})
    assert_array_equal(
        later[20].model.lesson.network.mlp.theta, fitted.model.lesson.network.mlp.theta
    )
    parts = later[20].components(4)
    assert_allclose(sum(part.mean for part in parts.values()), later[20].forecast(4).median)
    assert parts["network"].mean.any() and not later[20].components()["network"].mean.any()
    assert f"weight {later[20].weight:.2f}" in repr(later[20])


def test_a_shared_bias_and_a_wrong_spread_are_corrected():
    panel = walks(drift=0.7, std=2)
    forecasts = pf.Pooled(pf.External(walk)).fit(panel).forecast(4)
    rise = np.mean([forecasts[i].quantile(TAUS) - y[-1] for i, y in panel.items()], axis=0)
    steps = np.arange(1, 5)
    truth = pf.Normal(0.7 * steps, 2 * np.sqrt(steps)).quantile(TAUS)
    uncorrected = pf.Normal(0, np.sqrt(steps)).quantile(TAUS)
    assert np.abs(rise - truth).mean() < np.abs(uncorrected - truth).mean() / 3
    paths = forecasts[0].paths(4000, rng=0)
    assert_allclose(paths.quantile(TAUS), forecasts[0].quantile(TAUS), atol=0.4)
    assert np.corrcoef(paths.draws)[0, 1] == pytest.approx(0.5**0.5, abs=0.05)


def test_a_true_model_is_left_nearly_alone():
    panel, base = walks(), pf.External(walk)
    pooled, alone = (model.fit(panel).forecast(6) for model in (pf.Pooled(base), base))
    moved = [np.abs(pooled[i].quantile(TAUS) - alone[i].quantile(TAUS)) for i in panel]
    assert np.mean(moved) < 0.2  # where the quantiles lie 2.6 to 6.3 apart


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
    assert fitted[0].weight < 0.3 and draws.mean() > 4.5  # Climatology alone says 3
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
    later = pf.Pooled(pf.StructuralGP()).fit(panel).update({"new": new}).forecast(6)["new"]
    assert later.crps(outcomes).mean() < 0.6 * alone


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
