"""Several backtests side by side: on the same cases, by a score that all of them have."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from probfc._checks import Array, as_level
from probfc.backtesting.cases import Cases, Groups, join, mean_scores, score_cases, select, side_of
from probfc.backtesting.many import Backtests
from probfc.backtesting.reports import blocks, places, shared_times
from probfc.backtesting.run import Backtest
from probfc.distributions import Interval, Quantiles
from probfc.scoring.significance import diebold_mariano, ratio_interval
from probfc.series.kinds import Key
from probfc.series.result_table import Table


def compare(
    runs: Mapping[Any, Backtest | Backtests], baseline: Key = None, *, alpha: float | None = None
) -> Table:
    """A row for each run, scored on the cases that all of them have.

    The score is the CRPS if all have one; else the WIS, at the levels that all `Quantiles` have;
    else the interval score. A case in which any interval is infinite counts in the coverage but in
    no interval score, so read `infinite` beside it.

    Parameters
    ----------
    runs : dict
        From a name to a `Backtest`, or to a mapping of them for many series. Cases are matched by
        series, time and horizon.
    baseline : key of runs, optional
        The name of the run to compare with. Left out, it is the first.
    alpha : float, optional
        The intervals' level. Left out, it is that of any run of intervals, or else 0.1. Beside a
        run of one-sided bounds, the others give the same bound.

    Returns
    -------
    Table
        The columns of `Backtest.summary`; `relative`, a run's mean score over the baseline's; and
        `p_value`, the chance of so large a difference if the two were equally good. `left_out`
        counts the cases that a run has and another lacks.

        With many series the test is on scores scaled as MASE is, so that size decides nothing.
        `skill` is the share of the baseline's scaled score that a run saves, with a 95% interval
        from `skill_lower` to `skill_upper`. `win_rate` is the share of series where it is better.

    References
    ----------
    Diebold and Mariano (1995), "Comparing predictive accuracy", Journal of Business and Economic
    Statistics 13(3), 253-263.

    Examples
    --------
    >>> y = np.random.default_rng(0).normal(size=200)
    >>> table = compare({"zero": Backtest(y, 0 * y), "one": Backtest(y, 0 * y + 1)})
    >>> table["relative"].round(2), bool(table["p_value"][1] < 0.01)
    (array([1.  , 1.44]), True)
    """
    score, parts = shared_cases(runs, alpha)
    baseline = next(iter(runs)) if baseline is None else baseline
    if baseline not in runs:
        raise ValueError(f"baseline is {baseline!r}; choose one of {list(runs)}")
    base, cases = list(runs).index(baseline), join(parts)
    groups = Groups("model", np.fromiter(runs, object), cases["series"])
    table = dict(mean_scores(cases, groups).columns)
    table["relative"] = table[score] / (table[score][base] or np.nan)

    many = np.ptp(parts[base]["series"]) > 0
    found = [
        {} if part is parts[base] else against(part, parts[base], score, many) for part in parts
    ]
    across_series = ["win_rate", "skill", "skill_lower", "skill_upper"] if many else []
    for name in [*across_series, "p_value"]:
        table[name] = np.array([each.get(name, np.nan) for each in found])
    series = _as_series_by_run(runs)
    own = [sum(np.count_nonzero(~np.isnan(run.y)) for run in each.values()) for each in series]
    if (left_out := own - table["count"]).any():
        table["left_out"] = left_out
    return Table(table, "model")


def against(cases: Cases, baseline: Cases, score: str, skill: bool) -> dict[str, float]:
    """One run's p-value against another on the same cases; with `skill`, that and its win rate."""
    a, b = scaled_scores(cases, baseline, score)
    scored = ~np.isnan(a)
    a, b, time, series = a[scored], b[scored], cases["time"][scored], cases["series"][scored]
    # The run with the longer step knows best how far apart the shared origins are.
    free = max(blocks(cases), blocks(baseline))
    test = {"p_value": diebold_mariano(a - b, time, free)}
    if not skill:
        return test
    lowest, highest = ratio_interval(a, b, time, free)
    gains = np.bincount(series, b - a)[np.unique(series)]
    return test | {
        "win_rate": np.mean(1 + np.sign(gains)) / 2 if len(gains) else np.nan,  # a tie is half
        "skill": 1 - a.sum() / (b.sum() or np.nan),
        "skill_lower": 1 - highest,
        "skill_upper": 1 - lowest,
    }


def scaled_scores(cases: Cases, baseline: Cases, score: str) -> tuple[Array, Array]:
    """Both runs' scores, without the units that set one series apart from another."""
    a, b, series = cases[score], baseline[score], cases["series"]
    if np.ptp(series) == 0:
        return a, b
    # MASE's divisor is known before the outcome, so the scaled score is still proper. Where no run
    # has one, the series' mean score under the two stands in.
    mean_score = Groups("series", range(series.max() + 1), series).mean((a + b) / 2)[series]
    scale = np.fmax(cases["scale"], baseline["scale"])
    scale = np.where(np.isnan(scale), np.where(mean_score > 0, mean_score, 1), scale)
    return a / scale, b / scale


def shared_cases(
    runs: Mapping[Any, Backtest | Backtests], alpha: float | None
) -> tuple[str, list[Cases]]:
    """The name of the score that all runs have, and the cases of each that all have observed."""
    series = _as_series_by_run(runs)
    keys = [key for key in series[0] if all(key in each for each in series)]
    matches = [_match([each[key] for each in series]) for key in keys]
    if not any(len(match[0]) for match in matches):
        raise ValueError("the runs have no observed case in common; compare them in pairs")
    everyone = [each[key] for each in series for key in keys]
    score, taus = _common_score(everyone)
    usual, side = _common_interval(everyone)
    alpha = usual if alpha is None else as_level(alpha, "alpha")
    parts = []
    for each, rows in zip(series, zip(*matches)):
        own = [each[key] for key in keys]
        cases = [_cases(*pair, alpha, side, taus) for pair in zip(own, shared_times(own))]
        parts.append(join(list(map(select, cases, rows))))
    unscored = np.isnan([part[score] for part in parts]).any(axis=0)
    return score, [part | {score: np.where(unscored, np.nan, part[score])} for part in parts]


def _as_series_by_run(runs: Mapping[Any, Backtest | Backtests]) -> Sequence[Mapping[Any, Backtest]]:
    if not isinstance(runs, Mapping) or not runs:
        raise TypeError(f"runs must be a dict from names to backtests, got {runs!r}")
    series = [run if isinstance(run, Mapping) else {None: run} for run in runs.values()]
    for name, each in zip(runs, series):
        if not all(isinstance(run, Backtest) for run in each.values()):
            raise TypeError(f"runs[{name!r}] must be a Backtest or a mapping of them")
    return series


def _match(runs: list[Backtest]) -> list[Array]:
    """Where, in each run of one series, the cases stand that all of them observed."""
    same_layout = len({(run.y.shape, run.gap) for run in runs}) == 1
    if same_layout and _agree([run.y.ravel() for run in runs]):
        return [np.flatnonzero(~np.isnan(sum(run.y for run in runs)))] * len(runs)
    _, time = np.unique(np.concatenate([run.ticks.ravel() for run in runs]), return_inverse=True)
    place = np.full((len(runs), time.max() + 1, max(run.horizons[-1] for run in runs)), -1)
    for run, own, when in zip(runs, place, np.split(time, np.cumsum([r.y.size for r in runs]))):
        seen = np.flatnonzero(~np.isnan(run.y))
        own[when[seen], run.gap + seen % run.y.shape[1]] = seen
        if (own >= 0).sum() < len(seen):
            raise ValueError(
                "a run has two cases with the same time and horizon, so they cannot be matched; "
                "split it into series, as pf.backtesting.from_frame does"
            )
    matched = list(place[:, (place >= 0).all(axis=0)])
    if not _agree([run.y.ravel()[rows] for run, rows in zip(runs, matched)]):
        raise ValueError(
            "the runs have different outcomes at the same times; compare backtests of the same "
            "series, and give `time` to those made elsewhere"
        )
    return matched


def _agree(outcomes: list[Array]) -> bool:
    high, low = np.fmax.reduce(outcomes), np.fmin.reduce(outcomes)
    return bool(np.isclose(high, low, rtol=1e-6, atol=0, equal_nan=True).all())


def _common_score(runs: list[Backtest]) -> tuple[str, Array | None]:
    """The best score that every run has, and its quantile levels if it needs them."""
    if any(isinstance(run.forecasts, Interval) for run in runs):
        return "interval_score", None
    levels = [set(r.forecasts.taus.round(9)) for r in runs if isinstance(r.forecasts, Quantiles)]
    if not levels:
        return "crps", None
    shared = sorted(set.intersection(*levels))
    return ("wis", np.array(shared)) if shared else ("interval_score", None)


def _common_interval(runs: list[Backtest]) -> tuple[float, str]:
    """A level and side that every run can give. Runs that have no choice decide."""
    bound = [r for r in runs if isinstance(r.forecasts, Interval) or side_of(r.forecasts) != "both"]
    sides = {side_of(run.forecasts) for run in bound} or {"both"}
    if len(sides) > 1:
        raise ValueError(f"the runs bound different sides {sorted(sides)}; compare like with like")
    return max(run.alpha for run in bound or runs), sides.pop()


def _cases(run: Backtest, time: Array, alpha: float, side: str, taus: Array | None) -> Cases:
    cases = score_cases(run.y, run.forecasts, alpha, run.scale, side) | places(run, time)
    cases["scale"] = np.broadcast_to(np.nan if run.scale is None else run.scale, time.shape).ravel()
    if taus is not None:  # in place of the run's own levels, which others may not share
        cases["wis"] = cases["wql"] = run.forecasts.wis(run.y, taus).ravel()
    elif isinstance(run.forecasts, Quantiles):
        del cases["wis"], cases["wql"]
    return cases
