import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import probfc as pf
from probfc.forecasters.many import map_series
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
            yield client.get_executor()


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
    general = map_series(lambda y, _: pf.forecast(y, 2, model=pf.Naive()), data)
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
