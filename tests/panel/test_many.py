import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import probfc as pf
from probfc.forecasters import Fitted, Forecaster
from probfc.kernels import RBF

DATA = {
    "nile": pf.datasets.nile()[:40],
    "bad": [1.0],
    ("jobs", 1): pf.datasets.us_employment()[:40],
}
MODEL = pf.OnLags(pf.GP(RBF()), 2, members=50)


@pytest.fixture(params=["here", "processes", "dask"])
def executor(request):
    if request.param == "here":
        yield None
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        # Without a dashboard the scheduler still serves a few pages, so pin those to loopback too.
        pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": pages}
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
            Client(cluster) as client,
        ):
            yield client


def test_each_series_gets_what_it_would_alone(executor):
    forecasts = pf.forecast(DATA, 3, model=MODEL, executor=executor, errors="collect")
    assert list(forecasts) == ["nile", ("jobs", 1)] and "bad" not in forecasts
    assert isinstance(forecasts.failures["bad"], ValueError)
    for key, forecast in forecasts.items():
        alone = pf.forecast(DATA[key], 3, model=MODEL)
        assert_allclose(forecast.draws, alone.draws, rtol=1e-9)
        assert_array_equal(forecast.time, alone.time)
    with pytest.raises(ValueError, match="in series 'bad'"):
        pf.forecast(DATA, 3, model=MODEL, executor=executor)


@pytest.mark.parametrize(
    "time",
    [None, pd.date_range("2024", periods=3), pd.date_range("2024", periods=3, tz="Asia/Tokyo")],
)
def test_the_frame_stacks_each_series_frame(time):
    data = {"b": pf.Series([1, 3, 2], time), "a": pf.datasets.nile()}
    forecasts = pf.forecast(data, 2, model=pf.Naive())
    general = pf.forecasters.Results(dict(forecasts), {})
    for frame in (forecasts.to_frame(alpha=0.2), general.to_frame(alpha=0.2)):
        assert frame.index.names == ["id", "time"]
        assert list(frame.index) == [
            (key, t) for key in data for t in forecasts[key].to_frame().index
        ]
        assert_array_equal(frame["upper"][:2], forecasts["b"].interval(alpha=0.2)[1])


def test_exog_is_shared_or_each_series_own():
    x, model = np.array([0, 1, 0, 0, 1, 1.0]), pf.OnTime(LinearRegression())
    data = {"a": 2 * x[:5], "b": 3 * x[:5]}
    for exog in (x, {"promotion": x}, {"a": x, "b": -x}):
        assert_allclose(pf.forecast(data, 1, model=model, exog=exog).to_frame()["mean"], [2, 3])
    with pytest.raises(ValueError, match="no table for series 'b'"):
        pf.forecast(data, 1, model=model, exog={"a": x})


def test_refusals():
    with pytest.raises(ValueError, match="errors must be"):
        pf.forecast(DATA, 1, errors="ignore")
    with pytest.raises(ValueError, match="empty dict"):
        pf.forecast({}, 1)
    with pytest.raises(ValueError, match="all 1 series failed"):
        pf.forecast({"a": []}, 1, errors="collect").to_frame()


@pytest.mark.parametrize("day, sold, cause", [(2, 1, "twice"), (3, np.inf, "finite")])
def test_a_series_that_panel_cannot_read_is_collected_with_the_other_failures(day, sold, cause):
    table = {"shop": list("aaabbb"), "day": [1, 2, 3, 1, 2, day], "sold": [1, 2, 4, 1, 2, sold]}
    shops = pf.panel(table, id="shop", time="day", value="sold", errors="collect")
    for done in pf.forecast(shops, 1, model=pf.Naive()), pf.backtest(pf.Naive(), shops, 1, 1):
        assert list(done) == ["a"] and cause in str(done.failures["b"])


THREADS = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from probfc.forecasters.panel.runner import Runner

def threads(*_):
    return max(pool["num_threads"] for pool in threadpool_info())

before = threads()
for workers in (1, 4):
    with ThreadPoolExecutor(workers) as pool:
        seen = Runner(pool).map(threads, dict.fromkeys(range(8), (0,)), "threads").values()
    assert (max if workers == 1 else min)(seen) == 1 and threads() == before
"""


def test_tasks_get_one_blas_thread_and_leave_the_limit_as_it_was():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", THREADS], env=environment, check=True)


def test_work_is_sent_in_chunks():
    class Counting(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *args, **options):
            self.tasks += 1
            return super().submit(*args, **options)

    with Counting(2) as pool:
        forecasts = pf.forecast(
            {i: [1, 2, i] for i in range(400)}, 1, model=pf.Naive(), executor=pool
        )
    assert [each.median[0] for each in forecasts.values()] == list(range(400))
    assert pool.tasks <= 32


def months(values, start="2020-01"):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq="MS"), float)


FORECASTERS = [
    pf.Naive(),
    pf.StructuralGP(),
    pf.OnLags(LinearRegression(), 2),
    pf.Transformed(pf.Drift(), "log"),
    pf.Combined([pf.Naive(), pf.Drift()], weights=[1, 2]),
]


@pytest.mark.parametrize("model", FORECASTERS, ids=lambda model: type(model).__name__)
def test_fit_update_and_forecast_treat_each_series_as_they_would_alone(model):
    rng = np.random.default_rng(0)
    whole = {key: months(rng.uniform(5, 9, 30)) for key in "abc"}
    fitted = model.fit({key: y[:24] for key, y in whole.items()})
    updated = fitted.update({"a": whole["a"][24:], "b": whole["b"]})
    for key, seen in {"a": 30, "b": 30, "c": 24}.items():
        alone = model.fit(whole[key][:24]).update(whole[key][:seen]).forecast(3)
        assert_allclose(updated.forecast(3)[key].quantile(0.8), alone.quantile(0.8), rtol=1e-6)
        assert_array_equal(updated.forecast(3)[key].time, alone.time)
    assert len(fitted["a"].history) == 24


def test_a_series_that_was_too_short_joins_once_it_has_enough_rows():
    young = months([4.5, 5.5, 6.5], "2020-03")
    fitted = pf.Drift().fit({"old": months([1, 3, 2]), "young": young[:1]}, errors="collect")
    assert list(fitted.failures) == ["young"] and list(fitted.forecast(1).failures) == ["young"]
    later = fitted.update({"young": young[1:], "new": young})
    assert not later.failures
    for key in ("young", "new"):
        assert_allclose(later.forecast(1)[key].median, [7.5])


def test_a_forecaster_of_the_users_own_takes_a_panel():
    class Own:
        def fit(self, series, exog=None):
            return pf.Naive().fit(series)

    assert pf.forecast({"a": [1, 3, 2]}, 1, model=Own())["a"].median == [2]


def test_regressors_in_a_long_frame_serve_fit_update_and_forecast():
    days = pd.date_range("2024", periods=24)
    table = pd.DataFrame({"shop": np.repeat(["a", "b"], 24), "day": np.tile(days, 2)})
    table["offer"] = np.random.default_rng(0).choice(["none", "half price", "gift"], len(table))
    table["sold"] = table.offer.map({"none": 5, "half price": 9, "gift": 7}) * np.repeat([1, 2], 24)
    past, new, future = (table[table.day.isin(part)] for part in np.split(days, [20, 22]))
    read = partial(pf.panel, id="shop", time="day", value="sold")
    fitted = pf.OnTime(LinearRegression(), "day").fit(read(past), past).update(read(new), new)
    got = fitted.forecast(2, future.drop(columns="sold")).to_frame()["mean"]
    assert_allclose(got, future.sold, atol=1e-8)


def test_a_series_that_ended_long_ago_is_pointed_out():
    panel = {"a": months(range(40)), "late": months(range(39)), "gone": months(range(20))}
    forecasts = pf.forecast(panel, 6, model=pf.Naive())
    assert forecasts.ended == ["gone"] and "'gone'" in repr(forecasts)
    undated = {key: y.to_numpy() for key, y in panel.items()}
    assert repr(pf.forecast(undated, 6, model=pf.Naive())) == "Forecasts(3 series, 0 failed)"


def test_options_of_the_default_model():
    falling = [50, 40, 30, 20]
    assert pf.forecast(falling, 3, support="real").median[-1] < 0
    assert pf.forecast({"a": falling}, 3, support="real")["a"].median[-1] < 0
    with pytest.raises(ValueError, match="support is for the default model"):
        pf.forecast(falling, 3, model=pf.Naive(), support="real")


@pytest.mark.parametrize("model", [pf.Naive(), pf.Reconciled(pf.Naive(), {"all": ["a", "b"]})])
@pytest.mark.parametrize("days", [1, 2])
def test_with_fill_a_series_without_a_new_row_sold_nothing(model, days):
    dates = pd.date_range("2024-01-01", periods=10)
    sold = {"a": [1, 0, 2, 0, 1, 3, 0, 0, 0, 2], "b": [5, 4, 6, 5, 7, 4, 6, 5, 3, 0]}
    table = pd.DataFrame(sold, dates).melt(ignore_index=False).reset_index().query("value > 0")

    def read(times):
        rows = table[table["index"].isin(times)]
        return pf.panel(rows, id="variable", time="index", value="value", fill=0)

    fitted = model.fit(read(dates[:6]))
    for start in range(6, 10, days):
        fitted = fitted.update(read(dates[start : start + days]))
        assert len({len(each.history) for each in fitted.values()}) == 1
    for key, values in (sold | {"all": np.add(*sold.values())}).items():
        if key in fitted:
            assert_array_equal(fitted[key].history.values, values)


@dataclass(frozen=True)
class Counting(Forecaster):
    """The last value. It notes how many series each call takes."""

    calls: list = field(default_factory=list)
    takes_many = True

    def _fit_many(self, histories, exogs):
        self.calls.append(("fit", len(histories)))
        if min(map(len, histories)) < 2:
            raise ValueError("too short")
        return [FittedCounting(self, history, None) for history in histories]


class FittedCounting(Fitted):
    @classmethod
    def _predict_many(cls, fits, futures, exogs):
        fits[0].model.calls.append(("predict", len(fits)))
        return [pf.Point([f.history.values[-1]] * len(at)) for f, at in zip(fits, futures)]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: pf.Transformed(model, "log"),
        lambda model: pf.Combined([pf.Naive(), model], weights=[1, 1]),
        lambda model: pf.Reconciled(model, {"all": range(39)}),
        lambda model: pf.Conformalized(model, pf.conformal.ACI(alpha=0.5, score="absolute"), 2, 3),
    ],
)
@pytest.mark.parametrize(
    "run",
    [
        lambda model, y: pf.forecast(y, 2, model=model),
        lambda model, y: model.fit(y).forecast(2),
        lambda model, y: pf.backtest(model, y, 2, origins=2),
    ],
)
def test_a_panel_reaches_the_model_in_one_call(wrap, run):
    model = Counting()
    run(wrap(model), {i: np.arange(1.5, 20 + i % 7) for i in range(39)})
    assert {stage for stage, _ in model.calls} == {"fit", "predict"}
    assert min(size for _, size in model.calls) >= 39


def test_a_bad_series_is_found_in_its_chunk():
    y = {i: [i] * (1 if i in (7, 300) else 2 + i % 5) for i in range(600)}
    model = Counting()
    forecasts = pf.forecast(y, 1, model=model, errors="collect")
    assert list(forecasts.failures) == [7, 300] and len(model.calls) < 40
    assert [each.median[0] for each in forecasts.values()] == [i for i in y if i not in (7, 300)]
    with pytest.raises(ValueError, match="in series 7"):
        pf.forecast(y, 1, model=model)


def test_what_was_fitted_for_learning_is_not_fitted_again():
    class Hindsight(FittedCounting):
        def _backtest(self, ends, horizon):
            return pf.Point(self.history.values[ends - 1, None].repeat(horizon, axis=1))

    class Cheap(Counting):
        def _fit_many(self, histories, exogs):
            return [Hindsight(self, f.history, None) for f in super()._fit_many(histories, exogs)]

    model, y = Cheap(), dict(enumerate(np.random.default_rng(0).uniform(1, 2, (5, 30))))
    pf.forecast(y, 2, model=pf.Transformed(pf.Combined([model, pf.Naive()]), "log"))
    assert model.calls == [("fit", 5), ("predict", 5)]


def offers():
    days = pd.date_range("2024", periods=22)
    table = pd.DataFrame({"shop": np.repeat(list("abc"), 22), "day": np.tile(days, 3)})
    table["offer"] = np.tile([0, 1] * 10 + [0, 0], 3)
    table["sold"] = 5 + 4 * table.offer
    past = pf.panel(table[table.day < days[20]], id="shop", time="day", value="sold")
    return table, past, table[(table.day >= days[20]) & (table.shop == "b")].assign(offer=1)


@pytest.mark.parametrize("as_dict", [False, True])
def test_a_what_if_lists_only_the_series_that_change(as_dict):
    table, past, change = offers()
    fitted = pf.OnTime(LinearRegression(), "day").fit(past, table)
    got = fitted.forecast(2, {"b": change[["day", "offer"]]} if as_dict else change)
    assert_allclose(got.to_frame()["mean"], [5, 5, 9, 9, 5, 5])
    with pytest.raises(ValueError, match="'B', which is not|none of the panel"):
        fitted.forecast(2, {"a": None, "B": change} if as_dict else change.assign(shop="B"))


def test_a_new_series_finds_its_regressors_and_season_where_fit_was_given_them():
    table, past, _ = offers()
    new = {"c": past.pop("c")}
    fitted = pf.OnTime(LinearRegression(), "day").fit(past, table, season=2).update(new)
    assert_allclose(fitted.forecast(2)["c"].mean, 5)
    assert fitted["c"].history.season == 2


def test_a_new_series_of_one_row_takes_the_panels_step():
    fitted = pf.StructuralGP().fit({"old": months([4, 6, 5, 7])})
    got = fitted.update({"new": months([3], "2020-04")}).forecast(2)
    assert_array_equal(got["new"].time, got["old"].time)


def test_a_users_own_forecaster_goes_through_wrappers_and_backtests():
    class Own:
        def fit(self, series, exog=None):
            self.last = series.values[-1]
            return type("Fit", (Own,), {"last": self.last})()

        def update(self, series, exog=None):
            return self.fit(series)

        def forecast(self, horizon):
            return pf.Forecast(pf.Normal([self.last] * horizon, 1), range(horizon))

    y = {"a": np.arange(1.0, 21), "b": np.arange(5.0, 25)}
    fitted = pf.Combined([pf.Transformed(Own(), "log")]).fit(y).update({"a": np.arange(1.0, 22)})
    assert_allclose(fitted.forecast(1).to_frame()["median"], [21, 24])
    runs = pf.backtest(Own(), y, 1, origins=3, refit=None)
    assert_allclose(runs["b"].forecasts.mean, runs["b"].y - 1)
