"""Baselines, and regressors as forecasters"""

import numpy as np
from sklearn.linear_model import LinearRegression
from statsforecast import StatsForecast, models
from statsmodels.tsa.ar_model import AutoReg

import probfc as pf
from tests.benchmarks.harness import Race, close
from tests.benchmarks.speed.series import long_table

H = 12


def baselines(n):
    y = 1000 + np.random.default_rng(n).normal(size=n).cumsum()
    series, size = pf.Series(y), f"n = {n:,}"
    pairs = [
        (pf.Naive(), models.Naive(), close()),
        (pf.SeasonalNaive(12), models.SeasonalNaive(12), close()),
        (pf.Drift(), models.RandomWalkWithDrift(), close()),
        (pf.Climatology(), models.HistoricAverage(), None),  # a window against the whole history
    ]
    for ours, peer, agree in pairs:
        yield Race(
            f"{type(ours).__name__}, fit and 199 paths",
            size,
            lambda ours=ours: ours.fit(series).forecast(H).mean,
            {
                "statsforecast, normal interval": lambda peer=peer: peer.forecast(y, H, level=[90])[
                    "mean"
                ]
            },
            agree=agree,
        )
    fitted, logged = pf.Naive().fit(series[:-1]), pf.Transformed(pf.Naive(), "log")
    yield Race(
        "update",
        size,
        lambda: fitted.update(series),
        {"a new fit": lambda: pf.Naive().fit(series)},
        agree=None,
    )
    yield Race(
        "Transformed",
        size,
        lambda: logged.fit(series).forecast(H).median,
        {
            "statsforecast on logs": lambda: np.exp(
                models.Naive().forecast(np.log(y), H, level=[90])["mean"]
            )
        },
    )


def regressions(n):
    y = np.sin(np.arange(n) / 2) + np.random.default_rng(n).normal(size=n)
    size, line, t = f"n = {n:,}", LinearRegression(), np.arange(n + H)[:, None]

    def direct_by_hand():
        x = np.lib.stride_tricks.sliding_window_view(y, 24)
        return [line.fit(x[:-h], y[23 + h :]).predict(x[-1:])[0] for h in range(1, H + 1)]

    jobs = [
        (
            "OnTime",
            pf.OnTime(line),
            "scikit-learn by hand",
            lambda: line.fit(t[:n], y).predict(t[n:]),
        ),
        ("OnLags, direct", pf.OnLags(line, 24, H), "scikit-learn by hand", direct_by_hand),
        (
            "OnLags, recursive",
            pf.OnLags(line, 24),
            "statsmodels",
            lambda: AutoReg(y, 24).fit().forecast(H),
        ),
    ]
    for job, model, name, peer in jobs:
        yield Race(job, size, lambda model=model: model.fit(y).forecast(H).mean, {name: peer})


def many(count):
    table, model = long_table(count, 365), pf.SeasonalNaive()

    def ours():
        data = pf.panel(table, id="id", time="day", value="sold")
        return pf.forecast(data, H, model=model).to_frame()["median"].sort_index()

    def theirs():
        peer = StatsForecast([models.SeasonalNaive(7)], freq="D")
        names = {"id_col": "id", "time_col": "day", "target_col": "sold"}
        return peer.forecast(H, table, level=[90], **names)["SeasonalNaive"]

    yield Race(
        "forecast, long frame to frame", f"{count:,} series", ours, {"statsforecast": theirs}
    )


def races(data):
    for small_and_large in (baselines, regressions):
        yield from small_and_large(200)
        yield from small_and_large(20_000)
    yield from many(10)
    yield from many(3000)
