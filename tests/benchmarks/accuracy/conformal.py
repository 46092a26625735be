"""Conformal intervals on real series, and the comparison of runs."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import probfc as pf
from probfc.conformal import ACI, PID, DtACI, Rolling
from probfc.conformal.online import replay
from tests.benchmarks.harness import markdown_table

METHODS = [Rolling, ACI, DtACI, PID]
HORIZONS = [1, 7, 14]
ORIGINS = 3000
FIRST = 200  # values that the forecaster sees before the first origin


def real_series(data):
    series = {
        "CO₂, weekly": pf.datasets.co2(),
        "Seattle maximum, daily": pf.datasets.seattle_weather("temp_max"),
        "Seattle minimum, daily": pf.datasets.seattle_weather("temp_min"),
        "Seattle rain, daily": pf.datasets.seattle_weather("precipitation"),
        "Seattle wind, daily": pf.datasets.seattle_weather("wind"),
        "Seattle temperature, hourly": pf.datasets.seattle_temperature(),
    }
    if data:
        bikes, brent = (
            pd.read_csv(data / f"{name}.csv") for name in ("bike_hourly", "brent_daily")
        )
        hours = pd.to_datetime(bikes["date"]) + pd.to_timedelta(bikes["hour"], unit="h")
        series["Bike rentals, hourly"] = pf.Series(bikes["count"], hours)
        series["Brent, daily"] = pf.Series(brent["price"], brent["date"])
    return series


def repaired(run, **options):
    """Coverage, share infinite and width over Rolling's, shaped (method, figure, horizon)."""
    tables = [run.conformalize(kind(**options)).summary(by="horizon") for kind in METHODS]
    return np.array(
        [[t["coverage"], t["infinite"], t["width"] / tables[0]["width"]] for t in tables]
    )


def coverage_rows(series):
    for name, y in series.items():
        for model in pf.Naive(), pf.SeasonalNaive():
            run = pf.backtest(model, y, 14, min(ORIGINS, len(y) - FIRST - 14), progress=False)
            figures = repaired(run)[..., np.array(HORIZONS) - 1]
            coverage, infinite, width = figures[1:].transpose(1, 0, 2)
            met = (np.abs(coverage - 0.9) <= 0.02) & (infinite < 0.02) & (width <= 1.25)
            yield [
                name,
                type(model).__name__,
                *(" / ".join(f"{100 * c:.1f}" for c in each[0]) for each in figures),
                f"{100 * infinite.max():.1f}",
                f"{width.max():.2f}",
                f"{met.sum()} of {met.size}",
            ]


def unseen_series(data):
    """Series on which no default was chosen, each with its kind."""
    rng, n = np.random.default_rng(2027), 3400
    for _ in range(3):
        shocks, variance, garch = rng.normal(size=n), 1.0, []
        for shock in shocks:
            garch.append(shock * variance**0.5)
            variance = 0.01 + 0.1 * garch[-1] ** 2 + 0.89 * variance
        regime = rng.lognormal(0, 0.6, n)[(rng.random(n) < 0.004).cumsum()]
        rate = np.exp(1 + np.sin(np.arange(n) / 100) + lfilter([0.1], [1, -0.95], shocks))
        yield "simulated: GARCH walk", np.cumsum(garch)
        yield "simulated: AR(1) with regimes", lfilter([1], [1, -0.9], regime * shocks)
        yield "simulated: counts", rng.poisson(rate)
    if data:
        bikes = pd.read_csv(data / "bike_hourly.csv")
        for column in "temp", "hum", "windspeed":
            for year in 2011, 2012:
                yield "Washington weather, hourly", bikes[column][bikes["year"] == year][-n:].values


def unseen_rows(data):
    horizons, figures = np.array([1, 7, 14, 48, 168]), {}
    for kind, y in unseen_series(data):
        ahead = np.lib.stride_tricks.sliding_window_view(y[FIRST:], horizons[-1] + 1)
        # Each horizon is a run of its own, so that a short one is not cut to the longest's warm-up.
        for h in horizons:
            scores = np.abs(ahead[:, h] - ahead[:, 0]).astype(float)
            runs = [replay(m(), scores, m().warmup(h), h).threshold for m in METHODS]
            widths = [q[np.isfinite(q)].mean() for q in runs]
            cells = [
                [
                    np.mean(scores[-len(q) :] <= q * (1 + 1e-9)) - 0.9,
                    np.isinf(q).mean(),
                    w / widths[0],
                ]
                for q, w in zip(runs, widths)
            ]
            figures.setdefault((kind, "1, 7, 14" if h <= 14 else "48, 168"), []).append(cells[1:])
    for (kind, ahead), cells in figures.items():
        off, infinite, width = np.abs(cells).transpose(2, 0, 1)
        met = (off <= 0.02) & (infinite < 0.02) & (width <= 1.25)
        worst = f"{100 * off.max():.1f}", f"{100 * infinite.max():.1f}", f"{width.max():.2f}"
        yield [kind, ahead, *worst, f"{met.sum()} of {met.size}"]


def bound_rows(series):
    for name, y in series.items():
        for step in (1, 24) if "hourly" in name else ():
            origins = min(2 * ORIGINS, (len(y) - FIRST) // step)
            run = pf.backtest(pf.SeasonalNaive(), y, 24, origins, step, progress=False)
            figures = 100 * repaired(run, alpha=0.01, side="upper").mean(axis=-1)
            yield [name, step, origins, *(f"{c:.2f} ({i:.1f})" for c, i, _ in figures)]


def rejections(origins, horizon, ratio, trials=1000):
    """How often `compare` finds a difference between two forecasters of a random walk."""
    rng, y = np.random.default_rng(0), np.zeros((origins, horizon))

    def run(size):
        walk = size * rng.normal(size=origins + horizon).cumsum()
        windows = np.lib.stride_tricks.sliding_window_view(walk, horizon + 1)
        return pf.Backtest(y, windows[:, 1:] - windows[:, :1])

    p = [pf.compare({"a": run(1), "b": run(ratio)})["p_value"][1] for _ in range(trials)]
    return f"{100 * np.mean(np.array(p) < 0.05):.1f}"


def hub_table(data):
    frame = pd.read_csv(data / "covid_hub_quantiles.csv")
    columns = {"time": "target_end_date", "horizon": "horizon", "tau": "quantile_level"}
    rows = []
    for target, forecasts in frame.groupby("target_type"):
        runs = {
            model: pf.backtesting.from_frame(
                own, observed="observed", predicted="predicted", id="location", **columns
            )
            for model, own in forecasts.groupby("model")
        }
        table = pf.compare(runs, baseline="EuroCOVIDhub-baseline")
        for model, count, ratio in zip(table["model"], table["count"], table["relative"]):
            rows.append([target, model, count, f"{ratio:.2f}"])
    return markdown_table(["target", "model", "shared cases", "relative WIS"], rows)


def report(data):
    series, names = real_series(data), [kind.__name__ for kind in METHODS]
    sizes = [(20, 6), (60, 1), (60, 12), (60, 30), (500, 12)]
    parts = [
        f"Coverage in % at a nominal 90, at horizons 1 / 7 / 14, with default settings, over each "
        f"series' last {ORIGINS:,} origins or all that it has. The target for ACI, DtACI and PID "
        "is coverage within 2 points, under 2% of intervals infinite, and a mean finite width of "
        "at most 1.25 times Rolling's. The defaults were chosen on simulations and on naive errors "
        "of these series, so this is no independent check.",
        markdown_table(
            ["series", "forecaster", *names, "most infinite, %", "widest", "targets met"],
            list(coverage_rows(series)),
        ),
        "The same target on series that played no part in choosing the defaults: the worst figure "
        "of ACI, DtACI and PID on the absolute errors of a last-value forecast, over about 3,000 "
        "origins. At horizon 168 that is under twenty forecasts that do not overlap, too few for "
        "coverage to settle.",
        markdown_table(
            ["series", "horizons", "points off", "most infinite, %", "widest", "targets met"],
            list(unseen_rows(data)),
        ),
        "A one-sided 99% bound on seasonal naive forecasts of the next 24 hours: coverage in %, "
        "with the share of infinite bounds in brackets.",
        markdown_table(["series", "step", "origins", *names], list(bound_rows(series))),
        "How often `compare` gives p < 0.05, in % of 1,000 trials with independent random-walk "
        "errors. Equally good runs should give about 5.",
        markdown_table(
            ["origins", "horizon", "equally good", "errors 1.5 times as large"],
            [[*size, rejections(*size, 1), rejections(*size, 1.5)] for size in sizes],
        ),
    ]
    if not data:
        return "\n\n".join([*parts, "The bike, Brent and COVID-19 data need `--data`: left out."])
    hub = "The European COVID-19 Forecast Hub, read by `from_frame` and scored by `compare`."
    return "\n\n".join([*parts, hub, hub_table(data)])
