"""What must hold for every forecaster."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import probfc as pf
from probfc.forecasters import Forecaster
from probfc.kernels import RBF

TAUS = [0.1, 0.5, 0.9]


def recent_values(values, horizon, taus):
    return np.tile(np.quantile(values[-12:], taus), (horizon, 1))


def recent_rows(past, future, taus):
    return recent_values(past.dropna().sum(axis=1), len(future), taus)


MODELS = {
    "naive": pf.Naive(),
    "seasonal": pf.SeasonalNaive(4),
    "drift": pf.Drift(),
    "climatology": pf.Climatology(),
    "line on time": pf.OnTime(LinearRegression(), "step"),
    "GP on time": pf.OnTime(pf.GP(RBF()), "step"),
    "GP on lags": pf.OnLags(pf.GP(RBF()), 2, members=99),
    "quantiles on lags": pf.OnLags(pf.QuantileRegression(TAUS), [1, 4], horizon=6),
    "structural": pf.StructuralGP(),
    "pretrained": pf.Pretrained(),
    "shared lags": pf.OnLags(pf.QuantileRegression(TAUS), [1, 4], horizon=6, shared=True),
    "enbpi": pf.EnbPI(LinearRegression(), 2, alpha=0.2, members=5),
    "external": pf.External(recent_values),
    "external on frames": pf.External(recent_rows, frames=True),
    "root": pf.Transformed(pf.Drift(), "sqrt"),
    "combined": pf.Combined([pf.Naive(), pf.Climatology()], horizon=6),
    "pooled": pf.Pooled(pf.Naive(), horizon=6),
    "conformalized": pf.Conformalized(pf.Naive(), pf.conformal.ACI(alpha=0.2), 6, origins=8),
}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
Y = 20 + np.sin(np.arange(40) / 2) + np.random.default_rng(0).normal(size=40) / 3
MONTHS = pd.date_range("2020-01-31", periods=46, freq="ME")


def quantiles(model, y, horizon=3):
    return ends(model.fit(y).forecast(horizon))


def ends(forecast):
    """The 80% interval, which every form has."""
    return np.stack(forecast.interval(0.2), axis=-1)


def test_every_forecaster_is_listed():
    exported = [getattr(pf, name) for name in pf.__all__]
    kinds = {c for c in exported if isinstance(c, type) and issubclass(c, Forecaster)}
    assert kinds == set(map(type, MODELS.values()))


@every_model
@pytest.mark.parametrize("panel", [False, True])
@settings(max_examples=2)
@given(origin=st.integers(27, 35), shock=st.floats(1, 1e6))
def test_no_forecaster_sees_the_future(model, panel, origin, shock):
    """The backtest is given the whole series, with all its values after the origin changed."""
    x, later = np.cos(np.arange(40.0)), np.arange(40) - origin

    def forecasts(change):
        y = pf.Series(Y + change * (later >= 0))
        exog = x + change * (later >= 3) if model.takes_exog else None
        data = {"a": y, "b": y.with_values(2 * y.values)} if panel else y
        run = pf.backtest(model, data, 3, [25, origin, origin + 2], refit=None, exog=exog)
        return ends((run["a"] if panel else run).forecasts)

    same, changed = forecasts(0), forecasts(shock)
    assert_array_equal(same[:2], changed[:2])
    assert not np.array_equal(same[2], changed[2]) or isinstance(model, pf.OnTime | pf.Climatology)


@every_model
def test_a_panel_gives_each_series_what_it_would_get_alone(model):
    panel = {"long": Y, "bad": [np.nan], "short": 3 * Y[8:]}
    fitted = model.fit(panel, errors="collect")
    at_once = pf.forecast(panel, 3, model=model, errors="collect")
    assert list(at_once) == ["long", "short"] and list(at_once.failures) == ["bad"]
    for key, forecast in at_once.items():
        assert_allclose(ends(fitted.forecast(3)[key]), ends(forecast), rtol=1e-5)
        assert_allclose(quantiles(fitted.model, panel[key]), ends(forecast), rtol=1e-5)


@every_model
def test_an_update_takes_a_new_series_and_learns_nothing_again(model):
    fitted = model.fit({"a": Y, "b": Y[::-1]})
    later = fitted.update({"new": 2 * Y[5:]})
    assert later.model is fitted.model and later["a"] is fitted["a"]
    assert_allclose(ends(later.forecast(3)["new"]), quantiles(fitted.model, 2 * Y[5:]), rtol=1e-5)


@every_model
def test_a_history_is_a_series_like_any_other(model):
    y = pd.Series(Y, MONTHS[:40])
    fitted = model.fit(pf.Series(y[10:39]).as_window())
    for history in (fitted.history, fitted.update(y[39:]).history):
        assert len(pf.Naive().fit(y[:10]).update(history).history) == 10 + len(history)


@every_model
def test_the_first_step_does_not_depend_on_the_horizon(model):
    # StructuralGP subtracts its level's huge prior variance, which costs a few digits.
    rtol = 1e-7 if isinstance(model, pf.StructuralGP) else 1e-10
    for y in (Y, np.where(np.arange(40) == 38, np.nan, Y)):
        assert_allclose(quantiles(model, y, 1)[0], quantiles(model, y, 6)[0], rtol=rtol)


@every_model
@pytest.mark.parametrize("unit", [1e9, 1e-9])
def test_units(model, unit):
    assert_allclose(quantiles(model, Y * unit) / unit, quantiles(model, Y), rtol=1e-4)


@every_model
@pytest.mark.parametrize("constant", [0.1, 0.0])
def test_constant_data(model, constant):
    result = quantiles(model, [constant] * 30)
    assert np.isfinite(result).all()
    assert_allclose(result, constant, atol=0.01)


@pytest.mark.parametrize("name", [k for k in MODELS if not isinstance(MODELS[k], pf.External)])
def test_one_point_is_too_short(name):
    model = MODELS[name]  # for `External`, that is for the function to say
    for y in ([1.5], pd.Series([1.5], MONTHS[:1])):
        with pytest.raises(ValueError, match=r"has 1 .*at least \d|too short"):
            model.fit(y)


@every_model
def test_dates_gaps_and_order(model):
    holed = np.where(np.isin(np.arange(40), [5, 39]), np.nan, Y)
    table = pd.Series(holed, MONTHS[:40]).drop(MONTHS[5])[::-1]
    fitted = pickle.loads(pickle.dumps(model.fit(table)))
    forecast = pickle.loads(pickle.dumps(fitted.forecast(3)))
    assert_allclose(ends(forecast), quantiles(model, pf.Series(holed, MONTHS[:40])))
    assert_array_equal(forecast.to_frame().index, MONTHS[40:43])
    assert_allclose(ends(fitted.forecast(MONTHS[[42, 40]])), ends(forecast)[[2, 0]])


@pytest.mark.parametrize("horizon", [None, 3])
def test_networks_work_on_lags_and_on_time(horizon):
    network = pf.DeepEnsemble(members=3, hidden=(8,), steps=100)
    for model in (pf.OnLags(network, 2, horizon), pf.OnTime(network)):
        forecast = model.fit(Y[:30]).update(Y).forecast(3)
        assert (abs(forecast.median - 20) < 4).all() and (forecast.std > 0.1).all()


@pytest.mark.parametrize(
    ("horizon", "message"),
    [
        (0, "at least 1"),
        (1.5, "whole number"),
        (None, "whole number"),
        (10**13, "GB"),
        (["2023-05-15"], "2023-05-15.* is not one"),
        (["2020-02-29"], "is not one"),
        ([41], "timed by numbers"),
    ],
)
def test_bad_horizons(horizon, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        pf.Naive().fit(pd.Series(Y, MONTHS[:40])).forecast(horizon)


def test_one_line_uses_the_structural_model_from_three_points_on():
    y = pd.Series([3.1, 4.2, 3.9], MONTHS[:3])
    assert_array_equal(ends(pf.forecast(y, 3)), quantiles(pf.StructuralGP(), y))


def test_unusable_input_is_not_ignored():
    with pytest.raises(ValueError, match="no use for exog"):
        pf.Naive().fit(Y, exog=Y)
    with pytest.raises(ValueError, match="fit anew"):
        pf.Naive().fit(pf.datasets.el_nino()).update(pf.datasets.co2())


@pytest.mark.parametrize(
    ("distribution", "row"),
    [
        (pf.Normal([0], 1), {"mean": 0, "median": 0, "lower": -1.644854, "upper": 1.644854}),
        (pf.Interval([1], [2], alpha=0.3), {"lower": 1, "upper": 2}),
        (pf.Quantiles([[1, 2, 3]], TAUS), {"median": 2, "q0.1": 1, "q0.5": 2, "q0.9": 3}),
        (pf.Point([4]), {"mean": 4, "median": 4}),
    ],
)
def test_a_frame_shows_what_the_form_knows(distribution, row):
    assert pf.Forecast(distribution, [2025]).to_frame().loc[2025].to_dict() == pytest.approx(row)


def test_a_forecast_slices_and_checks():
    forecast = pf.Forecast(pf.Interval([1, 2], [3, 4]), [7, 8])
    assert (forecast[1:].time, forecast[1].upper) == ([8], 4)
    with pytest.raises(ValueError, match="alpha is 0.5"):
        forecast.to_frame(alpha=0.5)
    with pytest.raises(ValueError, match="time has 1 entries"):
        pf.Forecast(forecast.distribution, [7])
