"""Many series"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.ensemble import HistGradientBoostingRegressor

import probfc as pf
from tests.benchmarks.harness import Race

DECILES = np.arange(1, 10) / 10


def sales(count, n=72):
    """Monthly series with a season, a wandering level, and noise of which they share a part."""
    rng = np.random.default_rng(count)
    time = np.datetime64("2015-01") + np.arange(n).astype("timedelta64[M]")
    cycle = rng.uniform(0, 0.3, (count, 1)) * np.sin(2 * np.pi * np.arange(n) / 12)
    level = rng.normal(0, 0.2 / n**0.5, (count, n)).cumsum(axis=1)
    noise = rng.normal(0, 0.03, n) + rng.normal(0, 0.06, (count, n))
    values = rng.uniform(50, 5000, (count, 1)) * np.exp(cycle + level + noise)
    table = {"id": np.arange(count).repeat(n), "time": np.tile(time, count), "y": values.ravel()}
    return pf.panel(table, id="id", time="time", value="y")


def deciles(panel, model, executor=None):
    forecasts = pf.forecast(panel, 12, model=model, executor=executor, progress=False)
    return np.array([each.quantile(DECILES) for each in forecasts.values()])


def random_walk(values, horizon, taus):
    spread = np.diff(values).std() * np.sqrt(np.arange(1, horizon + 1))
    return values[-1] + spread[:, None] * ndtri(taus)


def on_top(count):
    """What each wrapper costs beside the forecasts that it starts from."""
    panel, gp, size = sales(count), pf.StructuralGP(), f"{count:,} monthly series"
    totals = {f"group {k}": list(panel)[k::10] for k in range(10)} | {"all": list(panel)}
    jobs = {
        "Reconciled, with 11 totals": partial(deciles, panel, pf.Reconciled(gp, totals)),
        "Combined, with weights learned": partial(deciles, panel, pf.Combined([gp, pf.Naive()])),
        "External, around a random walk": partial(deciles, panel, pf.External(random_walk)),
        "External, on frames": partial(deciles, panel, pf.External(walk_on_frames, frames=True)),
        "1,000 joint paths": partial(pf.forecast(panel, 12, model=gp).paths, 1000, 0),
    }
    apart = {"StructuralGP's forecasts": partial(deciles, panel, gp)}
    for job, call in jobs.items():
        yield Race(job, size, call, apart, agree=None, seconds=0, rounds=1)


def shared_trees(count):
    """Boosted trees on a panel, beside the same stacking and scaling written by hand."""
    panel, trees = sales(count), HistGradientBoostingRegressor(max_iter=20, early_stopping=False)
    model = pf.OnLags(trees, 12, horizon=3, shared=True)

    def ours():
        return np.array([each.mean for each in pf.forecast(panel, 3, model=model).values()])

    def by_hand():
        y = np.array([series.values for series in panel.values()])
        z = y / (size := y.mean(axis=1, keepdims=True))
        x = np.lib.stride_tricks.sliding_window_view(z, 12, axis=1)[..., ::-1]
        tables = [(x[:, :-h].reshape(-1, 12), z[:, 11 + h :].ravel()) for h in (1, 2, 3)]
        return size * np.column_stack([trees.fit(*table).predict(x[:, -1]) for table in tables])

    size, peers = f"{count:,} monthly series", {"scikit-learn by hand": by_hand}
    return Race("OnLags, shared boosted trees", size, ours, peers, seconds=0, rounds=1)


def walk_on_frames(past, future, taus):
    return random_walk(past["value"].to_numpy(), len(future), taus)


def planning(days):
    """Raise a forecast by a tenth and total it by month, beside pandas on the same draws."""
    history = pd.Series(100 + np.sin(np.arange(365)), pd.date_range("2023", periods=365))
    forecast = pf.Naive().fit(history).forecast(days)

    def with_pandas():
        draws = 1.1 * forecast.sample(1000, rng=0) + 5
        return pd.DataFrame(draws, forecast.time).resample("MS").sum().to_numpy()

    def ours():
        return (forecast * 1.1 + 5).paths(1000, rng=0).sum(by="month").draws

    return Race("scale 1,000 paths, total by month", f"{days} days", ours, {"pandas": with_pandas})


def races(data):
    gp = pf.StructuralGP()
    yield from on_top(30)
    yield from on_top(600)
    yield from map(shared_trees, (30, 1000))
    yield from map(planning, (60, 731))
    panel = sales(3000)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        alone = {"without the pool": partial(deciles, panel, gp)}
        ours = partial(deciles, panel, gp, pool)
        yield Race("a pool of two processes", "3,000 monthly series", ours, alone, 1.5, rounds=1)
