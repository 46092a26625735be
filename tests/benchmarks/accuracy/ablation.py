"""What each part of the automatic forecaster is worth"""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from scipy.stats import gmean

import probfc as pf
from probfc import scoring
from probfc.forecasters.pretrained import weighing
from probfc.forecasters.running import Stoppages
from probfc.forecasters.structural import candidates, closures, gp, learning, spread
from tests.benchmarks.accuracy.suite import DECILES, earlier_cases
from tests.benchmarks.harness import markdown_table

METHOD = """\
Each row is `StructuralGP` without one part, on {} histories from the public tasks that end before
their test periods. The loss is the quantile loss of the deciles, as a geometric mean over each
task's series and then over the tasks. Deciles of series as they are do not see far tails or faults,
so the last column names what else a part is kept for."""


def returning(owner, name, result):
    return patch.object(owner, name, lambda *arguments, **options: result(*arguments))


def nothing(*_):
    return []


def no_stoppage(values, *_):
    return Stoppages(np.zeros(len(values), dtype=bool))


def their_prior(newton, _):
    return np.exp(2 * newton.centre)


def removals():
    """Each part, a patch that takes it out, and what else it is for."""
    return {
        "the network": (nullcontext(), "worst cases"),
        "learning the amplitudes": (returning(learning.Newton, "maximize", their_prior), ""),
        "Box-Cox powers but ½": (returning(learning.Learner, "weigh_scales", nothing), "growth"),
        "stoppages": (returning(closures, "find_stoppages", no_stoppage), "launches, closures"),
        "lockdowns": (returning(learning.Learner, "lockdowns", nothing), "a trickle"),
        "interventions": (returning(candidates, "interventions", nothing), "gross outliers"),
        "recurring events": (returning(candidates, "events", nothing), ""),
        "long seasons": (returning(candidates, "long_seasons", nothing), "long horizons"),
        "once is no season": (returning(learning, "repeated", lambda *_: 1.0), "last year's fault"),
        "shocks": (returning(gp, "shocks_at", nothing), "spikes, a jump at the last value"),
        "volatility": (patch.object(spread, "SHARES", 0 * spread.SHARES), "value at risk"),
        "a spread for each phase": (patch.object(spread, "CYCLES", np.inf), "coverage by hour"),
        "widening by the record": (patch.object(weighing, "ndtri", lambda _: 1.0), "coverage"),
        "intermittent demand": (returning(gp.Intermittent, "of", nothing), "lumpy and new sales"),
    }


def loss(model, history, outcome, season):
    seen = ~np.isnan(outcome)
    deciles = pf.forecast(history, len(outcome), model=model, season=season).quantile(DECILES)
    slack = 0.02 * history.diff().abs().mean()  # a perfect forecast must not decide a mean
    return scoring.pinball(outcome[seen, None], deciles[seen], DECILES).mean() + slack


def report(data, count=12):
    if not data:
        return "This section needs the published data."
    tasks = earlier_cases(data, count, 1500)

    def by_task(model):
        return np.array([gmean([loss(model, *case) for case in each]) for each in tasks.values()])

    whole, rows = by_task(pf.StructuralGP()), []
    for name, (removal, purpose) in removals().items():
        with removal:
            ratios = by_task(pf.StructuralGP(network=name != "the network")) / whole
        worst = f"{list(tasks)[ratios.argmax()]} {ratios.max() - 1:+.0%}"
        rows.append([name, f"{gmean(ratios) - 1:+.1%}", worst, purpose])
    table = markdown_table(["without", "loss", "the task that loses most", "also for"], rows)
    return f"{METHOD.format(sum(map(len, tasks.values())))}\n\n{table}"
