"""Conformal intervals on real series, and the comparison of runs."""

import numpy as np
import pandas as pd

import probfc as pf
from probfc.conformal import ACI, PID, DtACI, Rolling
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
            wis = runs[model].summary()["wis"][0]
            rows.append([target, model, f"{wis:,.2f}", count, f"{ratio:.2f}"])
    return markdown_table(["target", "model", "WIS, own cases", "shared cases", "relative"], rows)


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
