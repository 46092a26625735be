"""Conformal prediction, quantile regression and backtests."""

import copy
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from crepes import WrapRegressor
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor, TimeSeriesRegressor
from mapie.subsample import BlockBootstrap
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.model_selection import PredefinedSplit
from statsforecast import StatsForecast
from statsforecast.models import Naive

import probfc as pf
from probfc.conformal import ACI, PID, DtACI, Rolling, Split
from tests.benchmarks.harness import Race, close

RNG = np.random.default_rng(7)


def rows(n, features):
    x = RNG.normal(size=(n, features))
    return x, x @ RNG.normal(size=features) + (1 + np.abs(x[:, 0])) * RNG.standard_t(4, n)


def quantile_regression(n, features, target):
    x, y = rows(n, features)
    peers = {"statsmodels": lambda: sm.QuantReg(y, sm.add_constant(x)).fit(0.9).params[1:]}
    if n < 1000:
        peers["scikit-learn"] = lambda: QuantileRegressor(quantile=0.9, alpha=0).fit(x, y).coef_
    ours = lambda: pf.QuantileRegression([0.9]).fit(x, y).slopes[:, 0]  # noqa: E731
    return Race(
        "`QuantileRegression.fit`", f"{n:,} × {features + 1}", ours, peers, target, close(1e-2)
    )


def per_quantile(n):
    (x, y), taus = rows(n, 5), [0.1, 0.9]

    def make(tau):
        return HistGradientBoostingRegressor(loss="quantile", quantile=tau, max_iter=10)

    def by_hand():
        return np.sort(np.column_stack([make(tau).fit(x, y).predict(x) for tau in taus]))

    return Race(
        "`PerQuantile`, fit and predict",
        f"{n:,} rows",
        lambda: pf.PerQuantile(make, taus).fit(x, y).predict(x).values,
        {"the same models by hand": by_hand},
    )


def split(n):
    x, y = rows(n, 5)
    line = LinearRegression().fit(*rows(100, 5))
    scores, level = np.abs(y), pf.conformal.conformal_rank(n, 0.1) / n

    def mapie():
        model = SplitConformalRegressor(line, confidence_level=0.9, prefit=True)
        return model.conformalize(x, y).predict_interval(x)[1][..., 0].T

    yield Race(
        "`split_conformal`",
        f"{n:,} scores",
        lambda: pf.conformal.split_conformal(scores, 0.1),
        {"numpy.quantile": lambda: np.quantile(scores, level, method="inverted_cdf")},
    )
    yield Race(
        "`calibrate` and predict",
        f"{n:,} rows",
        lambda: pf.conformal.calibrate(line, x, y).predict(x).interval(),
        {"MAPIE": mapie},
        agree=close(2e-2),
    )


def variants(n, target):
    (x, y), (new, _) = rows(n, 5), rows(n, 5)
    line, size, alpha = LinearRegression().fit(x, y), f"{n:,} rows", 1 / 8
    folds = PredefinedSplit(pf.conformal.cross_calibrate(LinearRegression(), x, y).fold)

    def group(x):
        return (x[:, 0] > 0) + 2 * (x[:, 1] > 0)

    def split(**options):
        return pf.conformal.calibrate(line, x, y, alpha, **options).predict(new).interval()

    def crepes(**options):
        model = WrapRegressor(line).calibrate(x, y, **options)
        return model.predict_int(new, confidence=1 - alpha).T

    def cv_plus():
        return pf.conformal.cross_calibrate(LinearRegression(), x, y, alpha).predict(new).interval()

    def mapie():
        model = CrossConformalRegressor(LinearRegression(), 1 - alpha, cv=folds)
        return model.fit_conformalize(x, y).predict_interval(new)[1][..., 0].T

    mondrian = {"crepes": partial(crepes, mc=group)}
    yield Race(
        "Mondrian `calibrate` and predict", size, partial(split, group=group), mondrian, target
    )
    # Neither peer has weights, so this stands beside the same job without them.
    weighted = partial(split, weight=lambda x: np.exp(x[:, 0]))
    unweighted = {"crepes, with no weights": crepes}
    yield Race("weighted `calibrate` and predict", size, weighted, unweighted, agree=None)
    yield Race("`cross_calibrate` and predict", size, cv_plus, {"MAPIE": mapie}, target, rounds=0)


def aci(steps, window):
    x, y = rows(window + steps, 1)
    line = LinearRegression().fit(x[:window], y[:window])
    start = TimeSeriesRegressor(line, method="aci", cv="prefit").fit(x[:window], y[:window])

    def ours():
        scores = np.abs(y - line.predict(x))
        return pf.conformal.adaptive_conformal(scores, 0.1, 0.005, window=window).alpha_t[-1]

    def mapie():
        model = copy.deepcopy(start)
        for t in range(window, len(y)):  # the job is an interval, and then an update, at each step
            model.predict(x[[t]], confidence_level=0.9, allow_infinite_bounds=True)
            model.adapt_conformal_inference(x[[t]], y[[t]], 0.005, confidence_level=0.9)
        return model.current_alpha[0.1]

    def agree(ours, theirs):  # MAPIE keeps its first window, so the levels are only near
        assert abs(ours - theirs) < 0.06

    size = f"{steps:,} steps, window {window:,}"
    return Race("`adaptive_conformal`", size, ours, {"MAPIE": mapie}, 200, agree, rounds=2)


def enbpi(n):
    y = RNG.normal(size=n)
    x = np.lib.stride_tricks.sliding_window_view(y, 6)

    def mapie():
        bags = BlockBootstrap(n_resamplings=20, length=int(n**0.5), random_state=0)
        model = TimeSeriesRegressor(LinearRegression(), cv=bags).fit(x[:-1], y[6:])
        return model.predict(x[-1:], ensemble=True, confidence_level=0.9)[1][0]

    return Race(
        "`EnbPI`, fit and forecast",
        f"{n:,} values",
        lambda: pf.EnbPI(LinearRegression(), 6, window=n).fit(y).forecast(1).interval(),
        {"MAPIE": mapie},
        agree=close(0.3),
    )


def backtest(series, origins, horizon):
    walks = RNG.normal(size=(series, origins + 100)).cumsum(axis=1)
    ids, time = np.indices(walks.shape).reshape(2, -1)
    frame = pd.DataFrame({"unique_id": ids, "ds": time, "y": walks.ravel()})

    def ours():
        panel = pf.panel(frame, id="unique_id", time="ds", value="y")
        runs = pf.backtest(pf.Naive(), panel, horizon, origins, progress=False)
        return np.ravel([run.y for run in runs.values()])

    def statsforecast():
        model = StatsForecast([Naive()], freq=1)
        return model.cross_validation(horizon, frame, n_windows=origins, level=[90])["y"]

    size = f"{series:,} series, {origins:,} origins × {horizon}"
    peers = {"statsforecast (normal intervals, no paths)": statsforecast}
    return Race("`backtest` of `Naive`", size, ours, peers, rounds=1)


def reading_a_run(origins):
    y = RNG.normal(size=(origins, 12))
    run, other = (pf.Backtest(y, pf.Normal(0 * y, sigma)) for sigma in (1, 2))
    size, errors = f"{origins:,} origins × 12", pd.DataFrame(np.abs(y))
    rolling = {"pandas rolling quantile (no feedback)": errors.rolling(100).quantile}
    rolling = {name: partial(call, 0.9) for name, call in rolling.items()}
    for kind in Split, Rolling, ACI, DtACI, PID:
        ours = partial(run.conformalize, kind())
        yield Race(f"`conformalize`, {kind.__name__}", size, ours, rolling, agree=None)

    def by_hand():
        frame = run.to_frame().assign(crps=run.forecasts.crps(y).ravel())
        frame["coverage"] = frame["y"].between(frame["lower"], frame["upper"])
        return frame.groupby("horizon").mean()["coverage"]

    ours = lambda: run.summary(by="horizon")["coverage"]  # noqa: E731
    yield Race("`summary`", size, ours, {"pandas groupby, fewer scores": by_hand})
    both = {"both summaries": lambda: (run.summary(), other.summary())}
    yield Race("`compare`", size, lambda: pf.compare({1: run, 2: other}), both, agree=None)

    origin, ahead, level = np.indices((origins, 12, 5)).reshape(3, -1)
    table = {"t": origin + ahead, "h": ahead + 1, "q": (level + 1) / 6, "f": level, "y": 0 * level}
    frame, columns = pd.DataFrame(table), {"time": "t", "horizon": "h", "tau": "q"}
    yield Race(
        "`from_frame`",
        f"{len(frame):,} rows",
        lambda: pf.backtesting.from_frame(frame, observed="y", predicted="f", **columns),
        {"pandas pivot": lambda: frame.pivot(index=["t", "h"], columns="q", values="f")},
        agree=None,
    )


def live(origins):
    y = pf.Series(RNG.normal(size=2 * origins).cumsum())
    model = pf.Conformalized(pf.Naive(), ACI(), horizon=24, origins=origins, progress=False)
    fitted, size = model.fit(y[:-1]), f"{origins:,} origins × 24"
    replay = {"the replay": lambda: pf.backtest(pf.Naive(), y, 24, origins).conformalize(ACI())}
    yield Race("`Conformalized.fit`", size, lambda: model.fit(y), replay, agree=None)
    ours = lambda: fitted.update(y).forecast(24)  # noqa: E731
    yield Race("`Conformalized`, update and forecast", size, ours, replay, agree=None)


def races(data):
    yield from (quantile_regression(200, 3, None), quantile_regression(10_000, 10, 3))
    yield from (per_quantile(300), per_quantile(10_000))
    yield from (*split(200), *split(200_000))
    yield from (*variants(200, None), *variants(10_000, 2))
    yield from (aci(500, 100), aci(2000, 1000))
    yield from (enbpi(300), enbpi(10_000))
    yield from (backtest(1, 100, 12), backtest(1, 10_000, 12), backtest(1000, 5, 12))
    yield from (*reading_a_run(200), *reading_a_run(5000))
    yield from (*live(100), *live(1000))
