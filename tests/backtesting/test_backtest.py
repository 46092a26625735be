import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import probfc as pf
from probfc.conformal import ACI, PID, DtACI, Rolling, Split
from probfc.forecasters import Fitted, Forecaster

METHODS = [Split, Rolling, ACI, DtACI, PID]
WALK = 50 + np.random.default_rng(0).normal(size=400).cumsum()


@dataclass(frozen=True)
class Spy(Forecaster):
    """Its three steps are the first and last values that it sees, and the last that it learned."""

    def _fit(self, history, exog):
        return FittedSpy(self, history, exog, history.values[-1])


@dataclass(frozen=True)
class FittedSpy(Fitted):
    learned: float

    def _predict(self, future, exog):
        return pf.Point([self.history.values[0], self.history.values[-1], self.learned])

    def _update(self, history, exog):
        return replace(self, history=history)


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(2)])
@pytest.mark.parametrize(
    "options, first, learned",
    [
        ({}, [0] * 4, [10, 12, 14, 16]),
        ({"window": 12, "refit": 3}, [0, 1, 3, 5], [10, 10, 10, 16]),
        ({"refit": None}, [0] * 4, [10] * 4),
    ],
)
def test_what_each_origin_sees(options, first, learned, executor):
    run = pf.backtest(Spy(), range(20), horizon=3, origins=4, step=2, executor=executor, **options)
    np.testing.assert_array_equal(run.forecasts.mean.T, [first, [10, 12, 14, 16], learned])
    np.testing.assert_array_equal(run.y[[0, -1]], [[11, 12, 13], [17, 18, 19]])
    np.testing.assert_array_equal(run.time, run.y)


@pytest.mark.parametrize("kind", [Split, Rolling, ACI])
def test_each_step_gets_its_own_half_width(kind):
    run = pf.backtest(pf.Naive(), range(40), horizon=3, origins=30)
    assert (run.conformalize(kind(window=10, score="absolute")).forecasts.width == [2, 4, 6]).all()
    np.testing.assert_allclose(run.conformalize(kind()).forecasts.width / [2, 4, 6], 1, rtol=1e-11)


@pytest.mark.parametrize("window", [None, 30])
def test_mase_is_scaled_by_each_origins_own_past(window):
    y = WALK[:80].copy()
    y[45] = np.nan
    run = pf.backtest(pf.Naive(), y, horizon=2, origins=9, window=window, season=7)
    pasts = [y[:end][-(window or 0) :] for end in range(70, 79)]
    scales = np.array([np.nanmean(np.abs(past[7:] - past[:-7])) for past in pasts])
    expected = np.abs(run.y - run.forecasts.median) / scales[:, None]
    assert run.summary()["mase"] == pytest.approx(expected.mean())


def test_zero_denominators_show_as_nan_and_are_counted():
    runs = pf.backtest(pf.Naive(), {"dead": np.zeros(30), "alive": WALK[:30]}, horizon=2, origins=5)
    table = runs.summary(by="series")
    assert np.isnan([table["mase"][0], table["wql"][0]]).all()
    assert table["mase_left_out"].tolist() == [1, 0]
    assert runs.summary()["mase"] == pytest.approx(table["mase"][1])


def test_log_forecasts_are_scored_on_the_original_scale():
    run = pf.backtest(pf.Transformed(pf.Naive(), "log"), WALK, horizon=1, origins=20)
    plain = pf.backtest(pf.Naive(), WALK, horizon=1, origins=20)
    assert run.summary()["crps"] == pytest.approx(plain.summary()["crps"], rel=0.2)


def test_regressors_may_be_known_in_advance_or_as_they_stood_at_the_origin():
    x = np.random.default_rng(1).normal(size=60)
    model, options = pf.OnTime(LinearRegression()), {"horizon": 2, "origins": 5, "window": 20}
    known = pf.backtest(model, 3 * x, exog=x, **options)
    np.testing.assert_allclose(known.forecasts.mean, known.y)
    guessed = pf.backtest(model, 3 * x, exog=lambda t: np.r_[x[: t + 1], 1, 2], **options)
    np.testing.assert_allclose(guessed.forecasts.mean, [[3, 6]] * 5)


def test_irregular_times_are_forecast_where_they_fall():
    time = np.sort(np.random.default_rng(2).uniform(0, 9, 30))
    run = pf.backtest(pf.OnTime(LinearRegression()), pf.Series(2 * time, time), 3, origins=5)
    np.testing.assert_allclose(run.forecasts.mean, 2 * run.time)


def test_a_model_may_change_its_form_along_the_way():
    y = np.random.default_rng(5).poisson(5, 40) * 1.0
    y[[33, 36]] = 2.5, -1  # counts, then positive numbers, then real ones
    run = pf.backtest(pf.StructuralGP(), y, horizon=2, origins=8)
    alone = [pf.StructuralGP().fit(y[:end]).forecast(2) for end in range(31, 39)]
    for ask in (
        lambda d, y: (d.mean, d.std, d.crps(y), d.cdf(y), *d.pit_bounds(y)),
        lambda d, y: d.interval(alpha=0.2),
    ):
        expected = [ask(forecast, outcomes) for forecast, outcomes in zip(alone, run.y)]
        np.testing.assert_allclose(np.stack(ask(run.forecasts, run.y), axis=1), expected)
    assert run.forecasts[3, 1].median == pytest.approx(alone[3].median[1])
    draws = pickle.loads(pickle.dumps(run)).forecasts.sample(2000, rng=0)
    np.testing.assert_allclose(draws.mean(axis=-1), run.forecasts.mean, rtol=0.1)
    live = pf.Conformalized(pf.StructuralGP(), Rolling(alpha=0.3, window=4), 2, origins=6)
    replay = run.conformalize(live.method).forecasts[-1]
    np.testing.assert_allclose(live.fit(y[:38]).forecast(2).interval(), replay.interval())


def test_paths_are_kept_whole():
    run = pf.backtest(pf.Naive(), WALK, horizon=6, origins=3, paths=400)
    assert run.forecasts.draws.shape == (3, 6, 400)
    assert np.corrcoef(run.forecasts.draws[0, -2:])[0, 1] > 0.8


FORECASTERS = [
    pf.Naive(),
    pf.SeasonalNaive(),
    pf.Drift(),
    pf.Climatology(),
    pf.Transformed(pf.Naive(), "log"),
    pf.OnTime(pf.QuantileRegression([0.05, 0.95])),
    pf.OnTime(pf.GP(pf.kernels.Matern32())),
    pf.OnLags(LinearRegression(), 2),
    pf.OnLags(pf.QuantileRegression([0.05, 0.95]), 2, horizon=2),
    pf.EnbPI(LinearRegression(), lags=2, members=3),
    pf.Conformalized(pf.Naive(), ACI(), horizon=2, origins=25),
]


@pytest.mark.parametrize("forecaster", FORECASTERS, ids=lambda f: type(f).__name__)
@settings(max_examples=3)
@given(st.integers(72, 99), st.sampled_from(METHODS), st.integers(1, 2))
def test_nothing_sees_the_future(forecaster, changed, kind, step):
    other = np.where(np.arange(100) < changed, WALK[:100], 999)
    runs = [
        pf.backtest(forecaster, y, horizon=2, origins=30 // step, step=step, refit=8, season=4)
        for y in (WALK[:100], other)
    ]
    for a, b in runs, [run.conformalize(kind(alpha=0.3, window=5)) for run in runs]:
        blind = a.time[:, 0] <= changed
        for before, after in zip(*(r.forecasts.interval(alpha=r.alpha) for r in (a, b))):
            np.testing.assert_array_equal(before[blind], after[blind])
        np.testing.assert_array_equal(a.scale[blind], b.scale[blind])


@pytest.mark.parametrize("kind", METHODS)
@pytest.mark.parametrize(
    "schedule", [{}, {"step": 2, "refit": 7}, {"step": 3, "window": 40, "refit": None}]
)
def test_live_intervals_equal_the_replay(kind, schedule):
    y, step, method = WALK.copy(), schedule.get("step", 1), kind(alpha=0.2)
    y[[200, 380]] = np.nan
    replay = pf.backtest(pf.Drift(), y, horizon=3, origins=100, **schedule).conformalize(method)
    start = 397 - 30 * step
    origins = 70 - -(-3 // step)  # so that both begin at the same origin
    fitted = pf.Conformalized(pf.Drift(), method, 3, origins, **schedule).fit(y[:start])
    for end in [start, *range(start + 1, 385), 391, 391, 397]:  # on origins, between, and past many
        fitted.update(y)  # a later update must leave this one as it is
        fitted = pickle.loads(pickle.dumps(fitted.update(y[:end])))
        if (397 - end) % step == 0:
            expected = replay.forecasts[-1 - (397 - end) // step].interval()
            np.testing.assert_allclose(fitted.forecast(3).interval(), expected, rtol=1e-12)


def test_a_live_model_takes_regressors_as_they_arrive():
    x = np.random.default_rng(4).normal(size=200)
    y, base = 3 * x + np.diff(WALK[:201]), pf.OnLags(LinearRegression(), 1)
    replay = pf.backtest(base, y, 2, origins=50, refit=20, exog=x).conformalize(ACI())
    fitted = pf.Conformalized(base, ACI(), 2, origins=40, refit=20).fit(y[:190], x[:192])
    live = fitted.update(y[:198], x).forecast(2)
    np.testing.assert_allclose(live.interval(), replay.forecasts[-1].interval())


def test_a_day_ahead_upper_bound_runs_live_through_a_clock_change():
    time = pd.date_range("2023-01-01", "2024-04-10", freq="h", tz="Europe/Berlin", inclusive="left")
    noise = np.random.default_rng(3).normal(size=len(time))
    y = pf.Series(np.sin(np.arange(len(time)) * np.pi / 12) + noise, time)
    method = ACI(alpha=0.01, side="upper")
    model = pf.Conformalized(pf.SeasonalNaive(), method, horizon=24, step=24, refit=None)
    fitted, alarms = model.fit(y[: -24 * 100]), []
    for end in range(len(y) - 24 * 100, len(y), 24):
        fitted = fitted.update(y[end - 24 : end])  # the new rows are enough
        forecast = fitted.forecast(24)
        assert forecast.time[0] == time[end]
        alarms += list(y.values[end : end + 24] > forecast.upper)
    assert np.isfinite(forecast.upper).all() and (forecast.lower == -np.inf).all()
    assert 0.004 < np.mean(alarms) < 0.016


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda fitted: fitted.forecast(4), "horizon=4"),
        (lambda fitted: fitted.update(WALK[:90]), "90"),
        (lambda fitted: fitted.update(pf.Series(WALK)[:90].as_window()), "series so far"),
        (lambda fitted: fitted.model.fit(WALK[:10]), "too short"),
        (lambda _: pf.backtest(pf.Naive(), WALK[:50]), "22 more values"),
        (lambda _: pf.backtest(pf.Naive(), WALK, step=0), "step"),
    ],
)
def test_refusals(call, message):
    fitted = pf.Conformalized(pf.Naive(), ACI(), horizon=3).fit(WALK[:100])
    with pytest.raises(ValueError, match=message):
        call(fitted)


@pytest.mark.parametrize("model", [pf.QuantileRegression([0.5]), LinearRegression(), pf.Naive])
def test_what_is_no_forecaster_is_refused(model):
    with pytest.raises(TypeError, match="forecaster"):
        pf.backtest(model, WALK)


def test_a_backtest_too_large_for_memory_is_refused_at_once():
    with pytest.raises(MemoryError, match="fewer origins"):
        pf.backtest(pf.Naive(), np.arange(10**6), horizon=100, origins=900_000, paths=10**4)


SHOPS = {"a": WALK[:100], "b": WALK[100:220], "short": WALK[:5]}
OPTIONS = {"horizon": 2, "origins": 30}


def assert_same_as_alone(executor):
    runs = pf.backtest(pf.Drift(), SHOPS, executor=executor, errors="collect", **OPTIONS)
    assert list(runs) == ["a", "b"] and list(runs.failures) == ["short"]
    for name, run in runs.items():
        for workers in None, executor:
            alone = pf.backtest(pf.Drift(), SHOPS[name], executor=workers, **OPTIONS)
            np.testing.assert_array_equal(run.forecasts.draws, alone.forecasts.draws)
    options = {"horizon": 2, "origins": 3, "refit": 2, "paths": 20, "errors": "collect"}
    here, there = (pf.backtest(pf.Drift(), SHOPS, executor=e, **options) for e in (None, executor))
    np.testing.assert_array_equal(here["b"].forecasts.draws, there["b"].forecasts.draws)


def test_a_process_pool_changes_nothing():
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert_same_as_alone(pool)


def test_a_dask_cluster_changes_nothing():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert_same_as_alone(client.get_executor())


def test_many_series_are_pooled_conformalized_and_compared():
    shops = {name: SHOPS[name] for name in "ab"}
    runs = pf.backtest(pf.Naive(), shops, horizon=2, origins=40)
    each = [run.summary(by="horizon")["crps"] for run in runs.values()]
    np.testing.assert_allclose(runs.summary(by="horizon")["crps"], np.mean(each, axis=0))
    assert runs.summary(by=lambda t: t >= 100)["count"].tolist() == [121, 39]
    repaired = runs.conformalize(ACI())
    np.testing.assert_array_equal(repaired["b"].threshold, runs["b"].conformalize(ACI()).threshold)
    assert len(repaired.to_frame()) == repaired.summary()["count"]
    table = pf.compare({"naive": runs, "mean": pf.backtest(pf.Climatology(), shops, 2, 40)})
    assert table["relative"][1] > 1.5


@pytest.mark.parametrize("kind", METHODS)
@pytest.mark.parametrize("origins", [22, 30, 120])
def test_live_intervals_equal_the_replay_of_a_run_too_short_to_warm_up(kind, origins):
    y = WALK[: origins + 50].copy()
    y[[52, 53]] = np.nan
    replay = pf.backtest(pf.Naive(), y, horizon=3, origins=origins).conformalize(kind())
    fitted = pf.Conformalized(pf.Naive(), kind(), 3, origins=9).fit(y[:59])
    for row in range(-len(replay) + 1, 0):
        live = fitted.update(y[: len(y) - 2 + row]).forecast(3)
        np.testing.assert_allclose(live.interval(), replay.forecasts[row].interval())


def test_a_live_model_needs_no_regressors_beyond_what_it_is_asked():
    x = np.random.default_rng(4).normal(size=200)
    y, base = 3 * x + np.diff(WALK[:201]), pf.OnLags(LinearRegression(), 1)
    replay = pf.backtest(base, y, 3, origins=50, refit=20, exog=x).conformalize(ACI())
    fitted = pf.Conformalized(base, ACI(), 3, origins=38, refit=20).fit(y[:188], x[:188])
    for end in (189, 190, 197):
        fitted = fitted.update(y[:end], x[:end])
    live = fitted.forecast(2, exog=x[197:199])
    np.testing.assert_allclose(live.interval(), replay.forecasts[-1, :2].interval())


@pytest.mark.parametrize("window", [None, 30])
def test_a_live_model_takes_only_the_new_rows_and_pickles_small(window):
    y = pd.Series(WALK, pd.date_range("2023", periods=400))
    base = pf.OnTime(pf.GP(pf.kernels.RBF(lengthscale=30.0, amplitude=5.0), 1.0), unit="day")
    model = pf.Conformalized(base, ACI(alpha=0.2), 3, origins=15, refit=None, window=window)
    whole = fitted = model.fit(y[:390])
    for start in range(390, 400, 2):
        fitted = pickle.loads(pickle.dumps(fitted.update(y[start : start + 2])))
    np.testing.assert_allclose(
        fitted.forecast(3).interval(), whole.update(y).forecast(3).interval()
    )
    assert len(fitted.inner.history) == (window or 400)
    assert len(pickle.dumps(fitted)) < len(pickle.dumps(fitted.inner)) + 10_000


def test_live_bounds_keep_to_the_support_until_it_is_refuted():
    from scipy import stats

    class Counts(Spy):
        def _fit(self, history, exog):
            return FittedCounts(self, history, exog, 0)

    class FittedCounts(FittedSpy):
        def _predict(self, future, exog):
            return pf.Parametric(stats.poisson(np.full(len(future), 0.5)))

    y = np.random.default_rng(0).poisson(0.5, 300)
    fitted = pf.Conformalized(Counts(), ACI(), horizon=1).fit(y)
    lower, upper = fitted.forecast(1).interval()
    assert lower == 0 and upper % 1 == 0
    assert fitted.update(np.r_[y, -1]).forecast(1).lower < 0
