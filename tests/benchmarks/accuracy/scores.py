"""Scores: the European COVID-19 Forecast Hub."""

import pandas as pd

import probfc as pf
from tests.benchmarks.harness import markdown_table

# The mean weighted interval scores that the R package scoringutils gives for these forecasts.
PUBLISHED = {"Cases": 17943.82, "Deaths": 41.42}
KEYS = ["target_type", "model", "location", "forecast_date", "horizon", "observed"]
METHOD = """\
Weekly forecasts of cases and deaths in four countries, each given as 23 quantiles, from the
European COVID-19 Forecast Hub and its contributing teams. The extract is `example_quantile` in the
R package scoringutils. Each row is `pf.Quantiles(values, taus).wis(y).mean()`; nothing is fitted.
The reference is the hub ensemble's published mean score."""


def report(data):
    if data is None:
        return "Left out: the weighted interval scores need `covid_hub_quantiles.csv` in `--data`."
    frame = pd.read_csv(data / "covid_hub_quantiles.csv")
    wide = frame.pivot(index=KEYS, columns="quantile_level", values="predicted")
    rows = []
    for (target, model), group in wide.groupby(["target_type", "model"]):
        forecast, y = pf.Quantiles(group, group.columns), group.index.get_level_values("observed")
        wis, coverage = forecast.wis(y).mean(), pf.scoring.coverage(y, *forecast.interval())
        reference = f"{PUBLISHED[target]:,.2f}" if model == "EuroCOVIDhub-ensemble" else ""
        assert reference in ("", f"{wis:,.2f}"), (target, wis)
        rows.append([target.lower(), model, len(y), f"{wis:,.2f}", reference, f"{coverage:.1%}"])
    header = ["target", "model", "forecasts", "mean WIS", "reference", "90% coverage"]
    return f"{METHOD}\n\n{markdown_table(header, rows)}"
