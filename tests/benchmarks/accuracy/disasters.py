"""Disasters"""

import numpy as np
import pandas as pd
from scipy.stats import gmean

import probfc as pf
from probfc import scoring
from tests.benchmarks.accuracy.suite import DECILES, earlier_cases
from tests.benchmarks.harness import markdown_table

DISASTER, LONGEST = 4, 1500
MODELS = {"`StructuralGP`": pf.StructuralGP(), "the GP alone": pf.StructuralGP(network=False)}
METHOD = f"""\
An average hides the one forecast in a hundred that a person can see is wrong. A disaster is a
quantile loss over {DISASTER} times its reference's. Histories of up to {LONGEST:,} values come from
the public tasks, before their test periods. Each is forecast as it is, against the seasonal naive
forecast, and with two of six faults put in, against the same model with those rows left blank.
Settings were chosen on cases like these. Each cell is the disasters / the worst ratio / the
geometric mean of the ratios."""


def faults(y, season, rng):
    """For each kind of fault, its rows and their values."""
    n, floor = len(y), min(np.nanmin(y), 0)
    launch = n - max(int(rng.uniform(0.05, 0.5) * n), 2 * season + 6)
    length = max(int(rng.uniform(0.02, 0.12) * n), 2)
    ends = n - rng.integers(3, season + 6), rng.integers(length + 1, n - season - 3)
    lately, earlier = (slice(max(end - length, 1), end) for end in ends)
    filled = pd.Series(y).bfill().ffill().to_numpy()
    return {
        "zeros before a launch": (slice(launch), floor),
        "a back-filled start": (slice(launch), filled[launch]),
        "a closure that just ended": (lately, floor),
        "a trickle that just ended": (lately, floor + (y[lately] - floor) * rng.uniform(0.01, 0.1)),
        "a stuck value": (earlier, filled[earlier.start]),
        "an earlier closure": (earlier, floor),
    }


def ratios(model, history, outcome, season, rng):
    """Each trial's kind, and its loss over its reference's."""
    y, seen = history.to_numpy(), ~np.isnan(outcome)
    lag = min(round(season or min(pf.Series(history).seasons, default=1)), len(y) // 4)
    slack = 0.1 * np.nanmean(np.abs(np.diff(y)))  # so that a lucky reference makes no disaster

    def loss(model, given):
        deciles = pf.forecast(given, len(outcome), model=model, season=season).quantile(DECILES)
        return scoring.pinball(outcome[seen, None], deciles[seen], DECILES).mean() + slack

    yield "as it is", loss(model, history) / loss(pf.SeasonalNaive(lag), history.interpolate())
    each = list(faults(y, lag, rng).items())
    for kind, (rows, values) in (each[j] for j in rng.permutation(len(each))[:2]):
        spoiled, blank = history.copy(), history.copy()
        spoiled.iloc[rows], blank.iloc[rows] = values, np.nan
        yield kind, loss(model, spoiled) / loss(model, blank.loc[blank.first_valid_index() :])


def trials(model, cases, seed=0):
    rng = np.random.default_rng(seed)
    rows = [row for case in cases for row in ratios(model, *case, rng)]
    return pd.DataFrame(rows, columns=["kind", "ratio"])


def report(data, count=12):
    if not data:
        return "This section needs the published data."
    cases = [case for each in earlier_cases(data, count, LONGEST).values() for case in each]
    columns = []
    for model in MODELS.values():
        table = trials(model, cases)
        kinds = pd.concat([table, table.assign(kind="all")]).groupby("kind", sort=False)["ratio"]
        cells = [f"{(r > DISASTER).sum()} / {r.max():.1f} / {gmean(r):.2f}" for _, r in kinds]
        columns.append(cells)
    rows = [[kind, str(len(r)), *cells] for (kind, r), *cells in zip(kinds, *columns)]
    return f"{METHOD}\n\n{markdown_table(['history', 'cases', *MODELS], rows)}"
