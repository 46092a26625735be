"""Five public tasks with steps under a day"""

import numpy as np
import pandas as pd
from scipy.stats import gmean

import probfc as pf
from tests.benchmarks.harness import markdown_table

DECILES = np.arange(1, 10) / 10
METHOD = """\
Tasks from fev-bench, with `pf.forecast`'s default, fitted anew for each of the last 20 windows. The
loss is the quantile loss at τ = 0.1, …, 0.9 in units of the seasonal naive error, averaged over
series and windows; Chronos-2's is the published one. The first three tasks have regressors and the
others many rows, so the default is `Pooled(StructuralGP())`. Settings were chosen on windows that
end before these. Coverage is that of the 80% interval, in percent."""


def scores(data, task):
    """The scaled loss and the coverage of each series in each window."""
    table = pd.read_csv(data / f"hours/{task.file}.csv.gz", parse_dates=["time"], index_col="time")
    series, rng = dict(iter(table.groupby("id"))), np.random.default_rng(0)
    known = task.known.split() if isinstance(task.known, str) else None
    exog = known and {key: rows[known] for key, rows in series.items()}
    for held_out in task.horizon * np.arange(task.windows, 0, -1):
        pasts = {key: rows["value"].iloc[:-held_out] for key, rows in series.items()}
        forecasts = pf.forecast(pasts, task.horizon, exog=exog, progress=False)
        for key, forecast in forecasts.items():
            y = series[key]["value"].to_numpy()[-held_out:][: task.horizon]
            naive = pasts[key].diff(task.mase_lag).abs().mean()
            central = np.abs(forecast.pit(y, rng) - 0.5)[~np.isnan(y)] <= 0.4
            yield np.nanmean(forecast.wis(y, DECILES)) / naive, 100 * central.mean()


def report(data):
    if not data:
        return "This section needs the published data."
    rows, ratios = [], []
    for task in pd.read_csv(data / "hours/tasks.csv").itertuples():
        loss, covered = np.mean(list(scores(data, task)), axis=0)
        ratios.append(loss / task.chronos2_loss)
        figures = f"{loss:.3f}", f"{task.chronos2_loss:.3f}", f"{ratios[-1]:.2f}", f"{covered:.0f}"
        rows.append([task.name, *figures])
        print(*rows[-1], flush=True)
    rows.append(["geometric mean", "", "", f"**{gmean(ratios):.2f}**", ""])
    return f"{METHOD}\n\n{markdown_table(['task', 'loss', 'Chronos-2', 'ratio', 'coverage'], rows)}"
