import pickle
import pydoc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import probfc as pf

HOURS = pd.date_range("2024-10-27", periods=6, freq="h", tz="Europe/Berlin")
FORECAST = pf.Forecast(pf.Normal([1, 2, 3, 4], 1), HOURS[1:5])
Y = pd.Series([0.0, 1, 2, 3, 4, 5], HOURS)


@pytest.mark.parametrize(
    "y",
    [
        Y.drop(HOURS[2]),
        Y.drop(HOURS[[2, 5]])[::-1],
        Y.drop(HOURS[2]).tz_convert("UTC"),
        pf.Series(Y.drop(HOURS[2])),
        pl.from_pandas(Y.drop(HOURS[2]).rename("y").reset_index()),
        [1, np.nan, 3, 4],
    ],
)
def test_dated_outcomes_are_scored_at_their_own_times(y):
    expected = FORECAST.distribution.crps([1, np.nan, 3, 4])
    np.testing.assert_array_equal(FORECAST.crps(y), expected)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: FORECAST.crps(Y.shift(9, freq="h")), "none of the times"),
        (lambda: FORECAST.sum(), r"paths\(n\).sum"),
        (lambda: pf.Series(Y)["2024-10-27":], "by position"),
        (lambda: pf.forecast(Y.to_frame("a").assign(b=1), 1), r"\['a', 'b'\].*pf.panel"),
        (lambda: pf.forecast(Y, 1, exog=["2024-12-25"]), "isin"),
        (lambda: pf.OnTime(pf.GP(pf.kernels.RBF(), [1, 2] * 3), "hour").fit(Y[::-1]), "sorted"),
    ],
)
def test_first_attempts_are_told_what_to_do(call, message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        call()


@pytest.mark.parametrize("name", ["cdf", "crps", "log_score", "mean_distance", "pit_bounds", "pit"])
def test_every_question_about_outcomes_goes_by_date(name):
    expected = getattr(FORECAST.distribution, name)([1, 2, 3, 4])
    np.testing.assert_array_equal(getattr(FORECAST, name)(Y[::-1]), expected)


def test_help_shows_what_a_forecast_answers():
    page = pydoc.plain(pydoc.render_doc(pf.Forecast))
    assert all(f"{name}(self" in page for name in ("interval", "quantile", "paths", "crps"))


@pytest.mark.parametrize("times", [np.arange(1990, 2020), np.arange(30) / 4])
def test_outcomes_by_year_or_number_are_scored_at_their_own_times(times):
    y = pd.Series(np.arange(30.0) ** 2, times)
    forecast = pf.Naive().fit(y.iloc[:25]).forecast(3)
    expected = forecast.crps(y.to_numpy()[25:28])
    for given in (y, y.iloc[25:28][::-1], pf.Series(y)):
        np.testing.assert_array_equal(forecast.crps(given), expected)


@pytest.mark.parametrize(
    "form",
    [pf.Point([1]), pf.StudentT(3, [1], 1), pf.Mixture([[1, 2]], 1), pf.Paths([[1, 2]])]
    + [pf.Quantiles([[1, 2]], [0.1, 0.9]), pf.Interval([1], [2])],
)
def test_a_forecast_answers_all_that_its_form_does(form):
    assert not [name for name in dir(form) if name[0] != "_" and not hasattr(pf.Forecast, name)]


@pytest.mark.parametrize(
    "model",
    [pf.StructuralGP(), pf.Pretrained(), pf.Combined([pf.StructuralGP(), pf.Naive()], [2, 1])],
    ids=repr,
)
def test_a_pickled_forecast_is_small_and_draws_the_same_paths(model):
    forecast = model.fit(daily(np.random.default_rng(0).poisson(50, 1400))).forecast(14)
    kept = pickle.dumps(forecast)
    assert len(kept) < 60_000
    assert_array_equal(pickle.loads(kept).paths(9, 0).draws, forecast.paths(9, 0).draws)


def daily(values, start="2024-01-01", **options):
    return pd.Series(values, pd.date_range(start, periods=len(values), **options), float)


def test_a_scaled_normal_is_the_normal_of_the_closed_form():
    a, y = np.array([1.1, 2, 0.5, 1]), [7, 8, 5, 30]
    got, expected = a * FORECAST + 5, pf.Normal(a * [1, 2, 3, 4] + 5, a)
    for name in ("cdf", "crps", "log_score"):
        assert_allclose(getattr(got, name)(y), getattr(expected, name)(y), rtol=1e-4)
    assert_allclose([got.mean, got.std], [expected.mean, expected.std])
    assert_allclose(((got - 5) / a).quantile(0.9), FORECAST.quantile(0.9))
    assert_array_equal(pickle.loads(pickle.dumps(got))[1:].time, FORECAST.time[1:])


@pytest.mark.parametrize("a, b", [(1.1, 5), (0.5, 0), (0.3, 0.4), (2.5, -1), (0, 3)])
def test_scaled_counts_are_rounded_once(a, b):
    got = pf.Forecast(pf.Parametric(stats.poisson([6])), [1]) * a + b
    k = np.arange(60)
    values, mass = np.rint(a * k + b), stats.poisson(6).pmf(k)
    for y in np.arange(-2, 20, 0.5):
        assert got.cdf([y]) == pytest.approx(mass[values <= y].sum(), abs=1e-12)
    assert got.mean == pytest.approx(values @ mass, rel=1e-5)
    assert got.quantile(0.9) == np.rint(a * stats.poisson(6).ppf(0.9) + b)


@pytest.mark.parametrize("model", [pf.Naive(), pf.StructuralGP()], ids=repr)
def test_a_scaled_forecast_keeps_its_paths(model):
    forecast = model.fit(daily(np.random.default_rng(0).normal(100, 5, 60))).forecast(3)
    closed = daily([1, 1.1, 0, 1.2], "2024-02-29")  # matched by date
    got, expected = (forecast * closed).paths(50, rng=0), forecast.paths(50, rng=0) * [1.1, 0, 1.2]
    assert_allclose(got.draws, expected.draws)
    assert_array_equal(got.time, forecast.time)


def test_a_scaled_interval_keeps_its_infinite_end():
    got = pf.Forecast(pf.Interval(-np.inf, [3, 4]), [1, 2]) * 2 + 1
    assert (got.upper.tolist(), got.lower.max(), got.alpha) == ([7, 9], -np.inf, 0.1)


@pytest.mark.parametrize(
    "freq, steps, by, rule",
    [
        ("D", 100, "month", "MS"),
        ("B", 100, "month", "MS"),
        ("D", 30, "week", "W-MON"),
        ("h", 2400, "day", "D"),  # across a clock change
        ("ME", 30, "quarter", "QS"),
        ("MS", 40, "year", "YS"),
    ],
)
def test_totals_by_period_are_those_of_pandas(freq, steps, by, rule):
    y = daily(np.random.default_rng(0).normal(size=34), freq=freq, tz="Europe/Berlin")
    forecast = pf.Naive().fit(y).forecast(steps)
    paths = forecast.paths(5, rng=0)
    frame = pd.DataFrame(paths.draws, forecast.to_frame().index)
    expected = frame.resample(rule, closed="left", label="left").sum()[1:-1]
    got = paths.sum(by=by)
    assert_allclose(got.draws, expected)
    assert_array_equal(got.time, expected.index.tz_localize(None))


def test_a_period_that_just_fits_is_kept():
    paths = pf.Naive().fit(daily(range(31))).forecast(60).paths(3)
    assert len(paths.sum(by="month")) == 2 and len(paths[1:].sum(by="month")) == 1
    assert_allclose(paths.sum(by="month").sum().draws, paths.sum().draws)


def test_paths_add_only_at_the_same_times():
    y = {"a": daily([1, 3, 2, 5]), "b": daily([2, 1, 4, 3]), "late": daily([5, 7, 6])}
    forecasts = pf.forecast(y, 3, model=pf.Naive())
    paths = forecasts.paths(20, rng=0)
    assert forecasts.late == ["late"] and "1 late: 'late'" in repr(forecasts)
    assert_array_equal(sum([paths["a"], paths["b"]]).draws, paths["a"].draws + paths["b"].draws)
    assert_array_equal((paths["a"][:2] - paths["late"][1:]).time, forecasts["a"].time[:2])
    with pytest.raises(ValueError, match="2024-01-05 to .* 2024-01-04 to"):
        paths["a"] + paths["late"]


def test_a_late_series_does_not_stop_the_alarms():
    y = {"a": daily([1, 3, 2, 5]), "late": daily([5, 7, 6]), "absent": daily([5, 7, 6, 6])}
    forecasts = pf.forecast(y, 1, model=pf.Naive())
    today = {key: daily([900], "2024-01-05") for key in ("a", "late")}
    alarms = pf.decisions.alarm(today, forecasts)
    assert [key for key in y if alarms[key].any()] == ["a"]
    assert np.isnan(forecasts.pit(today)["late"]).all()
    with pytest.raises(ValueError, match="no outcome"):
        pf.decisions.alarm({"a": daily([1], "2030")}, forecasts)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda f: f + f, "quantiles do not add up"),
        (lambda f: f * -1, "must not be negative"),
        (lambda f: f * [1, 2], "each of 3 steps"),
        (lambda f: f.paths(5) + f.paths(6), "same steps and members"),
        (lambda f: f.paths(5).sum(by="month"), "no whole month"),
        (lambda f: f.paths(5).sum(by="M"), "by must be one of"),
        (lambda f: pf.Paths(f.draws).sum(by="day"), "needs the steps' times"),
        (lambda f: f.interval(0.9), "for 90% coverage give 0.1"),
    ],
)
def test_arithmetic_that_would_mislead_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(pf.Naive().fit(daily([1.5, 3, 2])).forecast(3))
