"""Can a backtest be trusted? Six checks, each a test and a sentence.

Correct forecasts have a uniform PIT, cover what they claim at every horizon and at all times, and
leave errors that earlier errors do not predict. Useful ones also beat a rule of thumb. Every test
allows for forecasts that overlap, and for series that move together.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from probfc._checks import Array
from probfc.backtesting.cases import Cases, Groups, select, side_of
from probfc.backtesting.comparison import against, scaled_scores, shared_cases
from probfc.backtesting.many import Backtests
from probfc.backtesting.reports import Reports, blocks, coverage_table
from probfc.backtesting.rolling import Job
from probfc.backtesting.run import Backtest
from probfc.distributions import Interval
from probfc.forecasters import Climatology, Naive, SeasonalNaive
from probfc.origins import Schedule
from probfc.scoring import diagnose_histogram, pit_histogram
from probfc.scoring.significance import design_effect
from probfc.series.result_table import Table

LEVEL = 0.01  # of each check, so that correct forecasts pass them all about 19 times in 20
DOUBTFUL = 0.05  # a p-value between the two neither passes nor fails
FEWEST_BLOCKS = 4  # forecasts free of overlap; with fewer, passing a test means nothing
PERIODS = 4  # into which the run is cut, to see whether its coverage lasts
MOST_LAGS = 30
BASELINES = {"Naive": Naive(), "SeasonalNaive": SeasonalNaive(), "Climatology": Climatology()}
BASELINE_PATHS = 200


class Finding(NamedTuple):
    """Whether a check `passed`, or None if it could not tell; and what it found, as `text`."""

    passed: bool | None
    text: str

    @property
    def mark(self) -> str:
        """The verdict in a word."""
        return {True: "ok", False: "FAULT", None: "unclear"}[self.passed]


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found. It prints as a few sentences.

    Parameters
    ----------
    findings : dict
        From the name of each check to its `passed` (True, False or None) and its `text`.
    evidence : dict
        The numbers behind the checks, which `pf.plot.diagnosis` draws.

    Examples
    --------
    >>> Diagnosis({"coverage": Finding(True, "It holds.")}, evidence={})
    ok       It holds.
    """

    findings: dict[str, Finding]
    evidence: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join(f"{each.mark:<9}{each.text}" for each in self.findings.values())


def diagnose(
    run: Backtest | Backtests,
    baseline: Backtest | Backtests | None = None,
    *,
    alpha: float | None = None,
) -> Diagnosis:
    """Check a backtest's calibration, coverage, errors and skill. `pf.plot.diagnosis` draws it.

    Parameters
    ----------
    run : Backtest or Backtests
        The backtest to check, of one series or many.
    baseline : Backtest or Backtests, optional
        The run to beat. Left out, it is the best of `Naive`, `SeasonalNaive` and `Climatology`
        from the same origins, if `run` came from `backtest`.
    alpha : float, optional
        The intervals' level. Left out, it is `run.alpha`.

    Returns
    -------
    Diagnosis
        A finding for each of "calibration", "coverage", "horizon", "time", "errors" and "skill".

    References
    ----------
    Diebold, Gunther and Tay (1998), "Evaluating density forecasts with applications to financial
    risk management", International Economic Review 39(4), 863-883.

    Examples
    --------
    >>> import probfc as pf
    >>> y = np.random.default_rng(0).normal(size=300)
    >>> diagnose(pf.Backtest(y, pf.Normal(0 * y, 0.5))).findings["calibration"].text
    'The PIT histogram shows forecasts that are too narrow.'
    """
    if not isinstance(run, Reports):
        raise TypeError(f"run must be what pf.backtest returns, got {type(run).__name__}")
    every = run._misses(alpha)
    cases = select(every, ~np.isnan(every["y"]))
    if not len(cases["y"]):
        raise ValueError("run has no observed outcome, so there is nothing to check")
    overall = coverage_table(cases, Groups())
    by_horizon = coverage_table(cases, _groups("horizon", cases["horizon"]))
    by_period = coverage_table(cases, _groups("period", _periods(cases["start"])))
    evidence: dict[str, Any] = {
        "calibration": _pit_counts(run, every),
        "coverage": overall,
        "errors": _autocorrelation(run, every),
        "skill": _skill(run, baseline, alpha),
    }
    findings = {
        "calibration": _judge_calibration(evidence["calibration"]),
        "coverage": _judge_coverage(overall),
        "horizon": _judge_horizon(by_horizon),
        "time": _judge_time(by_period, overall["independence"][0]),
        "errors": _judge_errors(evidence["errors"]),
        "skill": _judge_skill(evidence["skill"]),
    }
    if (free := blocks(cases)) < FEWEST_BLOCKS:
        findings |= {name: Finding(None, f.text) for name, f in findings.items() if f.passed}
        text = f"Only {math.ceil(free)} forecast(s) are free of overlap; use more origins."
        findings["length"] = Finding(None, text)
    return Diagnosis(findings, evidence)


# The evidence


def _groups(name: str, labels: Array) -> Groups:
    return Groups(name, *np.unique(labels, return_inverse=True))


def _periods(start: Array) -> Array:
    times, rank = np.unique(start, return_inverse=True)
    return 1 + rank * PERIODS // len(times)


def _inflation(values: Array, cases: Cases, level: float) -> float:
    """The design effect, raised so that a normal test at `level` allows for its being estimated."""
    effect, freedom = design_effect(values, cases["time"], blocks(cases))
    return effect * (stdtrit(freedom, level / 2) / ndtri(level / 2)) ** 2


def _pit_counts(run: Reports, every: Cases) -> Array | None:
    """The PIT histogram, scaled down to the number of independent cases that it is worth."""
    runs = run._runs()
    if any(isinstance(each.forecasts, Interval) for each in runs):
        return None
    low, high = np.hstack([np.reshape(r.forecasts.pit_bounds(r.y), (2, -1)) for r in runs])
    cases = select(every | {"pit": (low + high) / 2}, ~np.isnan(low))
    pit, counts = cases["pit"], pit_histogram(low, high)
    # Cases share a shift far more than they share a spread, so a wrong spread shows sooner.
    effects = [_inflation(values, cases, LEVEL) for values in (np.abs(pit - 0.5), pit)]
    for_spread, for_all = (counts / np.fmin(e, len(pit)) for e in (effects[0], max(effects)))
    wrong_spread = diagnose_histogram(for_spread, alpha=LEVEL) in ("too narrow", "too wide")
    return for_spread if wrong_spread else for_all


def _errors(run: Backtest) -> Array:
    """How high each outcome fell in its forecast, on a scale that all series share."""
    if not isinstance(run.forecasts, Interval):
        return np.mean(run.forecasts.pit_bounds(run.y), axis=0)
    lower, upper = run.forecasts.interval()
    if side_of(run.forecasts) != "both":
        return run.covered()
    with np.errstate(invalid="ignore"):  # an infinite interval has no middle
        return np.sign(run.y - (lower + upper) / 2)


def _autocorrelation(run: Reports, every: Cases) -> Table | None:
    """That of the nearest step's errors, at each lag beyond the overlap, with a band for noise."""
    error = np.concatenate([_errors(each).ravel() for each in run._runs()])
    cases = select(every | {"error": error}, every["horizon"] == every["horizon"].min())
    error, first = cases["error"], cases["delay"].max()
    lags = np.arange(first, min(first + MOST_LAGS, 1 + np.ptp(cases["origin"]) // 3))
    if not len(lags) or len(np.unique(error[~np.isnan(error)])) < 2:
        return None
    error = (error - np.nanmean(error)) / np.nanstd(error)
    found = np.array([_correlation_at(lag, error, cases, LEVEL / len(lags)) for lag in lags])
    return Table({"lag": lags, "correlation": found[:, 0], "band": found[:, 1]}, "lag")


def _correlation_at(lag: int, error: Array, cases: Cases, level: float) -> tuple[float, float]:
    """The mean product of standardised errors `lag` origins apart, and what noise could make it."""
    product = error[lag:] * error[:-lag]
    paired = np.flatnonzero((cases["series"][lag:] == cases["series"][:-lag]) & ~np.isnan(product))
    if not len(paired):
        return 0.0, math.nan
    product = product[paired]
    variance = _inflation(product, select(cases, paired), level) * np.mean(product**2) / len(paired)
    return product.mean(), -ndtri(level / 2) * math.sqrt(variance)


def _skill(
    run: Backtest | Backtests, baseline: Backtest | Backtests | None, alpha: float | None
) -> dict[str, Any] | None:
    """The skill against the baseline that is hardest to beat: overall, and at each horizon."""
    found: list[dict[str, Any]] = []
    for name, other in _baselines(run) if baseline is None else [("the baseline", baseline)]:
        score, (own, base) = shared_cases({"run": run, "baseline": other}, alpha)
        a, b = scaled_scores(own, base, score)
        steps = _groups("horizon", own["horizon"])
        by_horizon = steps.table({"skill": 1 - steps.mean(a, weights=np.nan_to_num(b))})
        overall = against(own, base, score, skill=True)
        found.append(overall | {"name": name, "score": score, "by_horizon": by_horizon})
    # A skill of exactly 0 is that of a rule of thumb against itself.
    found = [each for each in found if abs(each["skill"]) > 0]
    return min(found, key=lambda each: each["skill"], default=None)


def _baselines(run: Any) -> list[tuple[str, Any]]:
    """Each rule of thumb, backtested from the same origins on the series that allow it."""
    runs, made = run if isinstance(run, Backtests) else {None: run}, []
    for name, model in BASELINES.items():
        others = {}
        for key, each in runs.items():
            if (splits := each._splits) is not None:
                summed = splits.rows.shape[1] > each.y.shape[1]
                with suppress(ValueError):  # it is too short, or has no season
                    other = Job(model, Schedule(refit=1), BASELINE_PATHS * summed).run(splits, None)
                    others[key] = other.total() if summed else other
        if 2 * len(others) > len(runs):
            made.append((name, others))
    return made


# The sentences


def _judge_calibration(counts: Array | None) -> Finding:
    if counts is None:
        return Finding(None, "Intervals alone have no PIT, so only their coverage is checked.")
    verdict = diagnose_histogram(counts, alpha=LEVEL)
    if verdict == "calibrated":
        return Finding(True, "The PIT histogram shows no fault beyond its noise.")
    return Finding(False, f"The PIT histogram shows forecasts that are {verdict}.")


def _judge_coverage(table: Table) -> Finding:
    coverage, claimed, p = table["coverage"][0], table["claimed"][0], table["kupiec"][0]
    text = f"Intervals that claim {claimed:.1%} covered {coverage:.1%} (Kupiec {_p(p)})."
    if not p < LEVEL and 1 - coverage > 2 * (1 - claimed):
        return Finding(None, f"{text} That is far off, but may be chance.")
    return Finding(_passes(p), text)


def _judge_horizon(table: Table) -> Finding:
    if len(table) == 1:
        return Finding(True, f"The only horizon is step {table['horizon'][0]}.")
    passed, worst = _worst_row(table)
    text = f"By horizon, coverage runs from {_span(table)}"
    ending = f", and is most clearly off at step {table['horizon'][worst]}."
    return Finding(passed, text + (ending if passed is False else "."))


def _judge_time(table: Table, p: float) -> Finding:
    steady, worst = _worst_row(table)
    text = f"Over {len(table)} periods it runs from {_span(table)}"
    text += f", and is clearly off in period {worst + 1}." if steady is False else "."
    runs = {False: "come in runs", None: "may come in runs", True: "show no runs"}[_passes(p)]
    passed = steady if p >= DOUBTFUL or steady is False else _passes(p)
    return Finding(passed, f"{text} Misses {runs} (Christoffersen {_p(p)}).")


def _judge_errors(table: Table | None) -> Finding:
    if table is None or not (table["band"] < 1).any():
        return Finding(None, "There are too few errors, or too alike, to see whether they repeat.")
    size = np.where(np.abs(table["correlation"]) > table["band"], np.abs(table["correlation"]), 0)
    if not size.any():
        return Finding(True, f"No errors repeat clearly, up to {table['lag'][-1]} origins apart.")
    # A season shows at all its multiples, so name the first lag that is nearly the strongest.
    row = np.argmax(size > 0.9 * size.max())
    lag, correlation = table["lag"][row], table["correlation"][row]
    verb = "repeat" if correlation > 0 else "reverse"
    text = f"Errors {verb}: those {lag} origin(s) apart have a correlation of {correlation:.2f}."
    return Finding(False, text)


def _judge_skill(found: dict[str, Any] | None) -> Finding:
    if found is None:
        return Finding(None, "There is no other baseline to beat; pass one as baseline=.")
    skill, p = found["skill"], found["p_value"]
    score = "interval score" if found["score"] == "interval_score" else found["score"].upper()
    change = f"{abs(skill):.1%} {'lower' if skill > 0 else 'higher'}"
    text = f"The {score} is {change} than that of {found['name']} (Diebold-Mariano {_p(p)})."
    return Finding(bool(skill > 0) if p < DOUBTFUL else None, text)


def _worst_row(table: Table) -> tuple[bool | None, int]:
    """Whether every row covers what it claims, by Bonferroni's rule; and the worst row."""
    worst = int(np.nan_to_num(table["kupiec"], nan=2).argmin())
    return _passes(table["kupiec"][worst] * len(table)), worst


def _passes(p: float) -> bool | None:
    return False if p < LEVEL else True if p >= DOUBTFUL else None


def _span(table: Table) -> str:
    usual = table["count"] >= np.median(table["count"]) / 2  # unlike a day's 25th hour
    return f"{table['coverage'][usual].min():.1%} to {table['coverage'][usual].max():.1%}"


def _p(p: float) -> str:
    return "test not possible" if math.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
