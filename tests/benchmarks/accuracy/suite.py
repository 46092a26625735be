"""Fifteen public forecasting tasks"""

import numpy as np
import pandas as pd
from scipy.stats import gmean

import probfc as pf
from probfc import scoring
from tests.benchmarks.harness import markdown_table

DECILES = np.arange(1, 10) / 10
MODELS = {"`Pretrained`": pf.Pretrained(), "`StructuralGP`": pf.StructuralGP(), "default": None}
METHOD = """\
Tasks from the GIFT-Eval and Chronos leaderboards, scored as they are there: the last windows of
each series, by the MASE of the median and the weighted quantile loss (WQL) at τ = 0.1, …, 0.9. The
default is `pf.forecast` on the whole panel, which pools where the panel is large enough. Settings
were chosen on windows that end before these. Chronos-2 is a pretrained model of 120 million
parameters, whose training data includes some of these sets; its figures are the published ones,
or else were measured with its released weights.

Each cell is MASE / WQL, and lower is better. Coverage is that of the 80% interval in percent, for
the first three columns. It is read from randomised PITs, which is fair to counts."""


def read(path):
    table = pd.read_csv(path, dtype={"id": str}).rename(columns={"series": "id", "step": "time"})
    if not pd.api.types.is_numeric_dtype(table["time"]):
        table["time"] = pd.to_datetime(table["time"])
    return dict(iter(table.set_index("time").groupby("id", sort=False)["value"]))


def earlier_cases(data, count, longest):
    """For each task, some (history, outcome, season) that end before its test period."""
    rng, chosen = np.random.default_rng(0), {}
    for task in pd.read_csv(data / "suite/tasks.csv").itertuples():
        series, h = list(read(data / "suite" / f"{task.file}.csv.gz").values()), task.horizon
        cases, season = chosen.setdefault(task.name, []), task.period if task.period > 0 else None
        for j in rng.integers(len(series), size=count):
            y = series[j].iloc[: -task.windows * h].astype(float)
            end = len(y) - h - rng.integers(max((len(y) - h - 24) // 2, 1))
            history, outcome = y.iloc[max(end - longest, 0) : end], y.to_numpy()[end : end + h]
            if history.count() >= 24 and history.iloc[-24:].std() > 0 and (outcome > -np.inf).any():
                cases.append((history, outcome, season))
    return {name: cases for name, cases in chosen.items() if cases}


def cases(series, task, model):
    """For each series and window: its outcomes, deciles, PITs and seasonal naive error."""
    rng, season = np.random.default_rng(0), task.period if task.period > 0 else None
    for held_out in task.horizon * np.arange(task.windows, 0, -1):
        pasts = {key: y.iloc[:-held_out] for key, y in series.items()}
        pasts = {key: past for key, past in pasts.items() if past.count() >= 3}
        forecasts = pf.forecast(pasts, task.horizon, model=model, season=season, progress=False)
        for key, forecast in forecasts.items():
            y = series[key].to_numpy()[len(pasts[key]) :][: task.horizon]
            naive = pasts[key].diff(task.mase_lag).abs().mean()
            yield y, forecast.quantile(DECILES), forecast.pit(y, rng), naive


def measure(series, task, model):
    y, deciles, pit, naive = map(np.array, zip(*cases(series, task, model)))
    scaled = naive > 0  # the leaderboards leave out a constant history
    mase = np.nanmean(np.abs(y - deciles[..., 4])[scaled] / naive[scaled, None])
    central = np.abs(pit[~np.isnan(pit)] - 0.5) <= 0.4
    return mase, scoring.weighted_quantile_loss(y, deciles, DECILES), 100 * central.mean()


def report(data):
    if not data:
        return "This section needs the published data."
    tasks = pd.read_csv(data / "suite/tasks.csv")
    ours = []
    for task in tasks.itertuples():
        series = read(data / "suite" / f"{task.file}.csv.gz")
        ours.append([measure(series, task, model) for model in MODELS.values()])
    ours, anchor = np.array(ours), tasks[["chronos2_mase", "chronos2_loss"]].to_numpy()
    rows = [
        [
            name,
            *(f"{mase:.3f} / {loss:.4f}" for mase, loss, *_ in [*results, theirs]),
            ", ".join(f"{percent:.0f}" for percent in results[:, 2]),
        ]
        for name, results, theirs in zip(tasks["name"], ours, anchor)
    ]
    ratios = [
        f"**{mase:.3f} / {loss:.3f}**" for mase, loss in gmean(ours[..., :2] / anchor[:, None])
    ]
    off = ", ".join(f"{points:.1f}" for points in np.abs(ours[..., 2] - 80).mean(axis=0))
    rows.append(["geometric mean over Chronos-2's", *ratios, "1 / 1", f"off by {off} on average"])
    return f"{METHOD}\n\n{markdown_table(['task', *MODELS, 'Chronos-2', 'coverage'], rows)}"
