"""The interval and the scores of each case in a backtest, and their means over groups of cases.

A case is one step of one forecast. Cases are kept as a dict of flat columns, so that those of many
series can be joined end to end. A NaN in a column leaves that case out of that column's mean.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probfc import scoring
from probfc._checks import Array
from probfc.distributions import Distribution, Interval, Point, Quantiles
from probfc.series.result_table import Table

Cases = dict[str, Array]
DECILES = np.arange(1, 10) / 10  # the levels at which WQL is usually reported


def interval_of(forecasts: Distribution, alpha: float, side: str = "both") -> Interval:
    """The central interval, or the single bound, that leaves out `alpha`."""
    side = side_of(forecasts) if side == "both" else side
    if side == "both" or isinstance(forecasts, Interval):
        return Interval(*forecasts.interval(alpha=alpha), alpha, side=side_of(forecasts))
    if side == "upper":
        return Interval(-np.inf, forecasts.quantile(1 - alpha), alpha)
    return Interval(forecasts.quantile(alpha), np.inf, alpha)


def usual_alpha(forecasts: Distribution) -> float:
    """0.1, unless these forecasts were made for another level."""
    if not isinstance(forecasts, Quantiles):
        return forecasts.alpha if isinstance(forecasts, Interval) else 0.1
    tails = forecasts.taus[0], 1 - forecasts.taus[-1]
    alpha = max(0.1, 2 * max(tails)) if side_of(forecasts) == "both" else min(tails)
    return round(float(alpha), 12)


def has_median(forecasts: Distribution) -> bool:
    """Whether these forecasts know their 0.5-quantile."""
    if isinstance(forecasts, Quantiles):
        return forecasts.taus[0] <= 0.5 <= forecasts.taus[-1]
    return not isinstance(forecasts, Interval)


def side_of(forecasts: Distribution) -> str:
    """Whether these forecasts give only "upper" bounds, only "lower" ones, or "both"."""
    if isinstance(forecasts, Quantiles):
        low, high = forecasts.taus[[0, -1]]
        return "upper" if low >= 0.5 else "lower" if high <= 0.5 else "both"
    if not isinstance(forecasts, Interval):
        return "both"
    if forecasts.side != "both":
        return forecasts.side
    no_lower, no_upper = (forecasts.lower == -np.inf).all(), (forecasts.upper == np.inf).all()
    return "both" if no_lower == no_upper else "upper" if no_lower else "lower"


def claimed_miss_rate(forecasts: Distribution, interval: Interval) -> Array:
    """The probability that each forecast itself gives to a miss of its interval.

    It is alpha, unless a whole number at an end has probability of its own, as a count or a floor
    at zero does.
    """
    side, lower, upper = side_of(interval), interval.lower, interval.upper
    if isinstance(forecasts, Quantiles | Interval | Point):
        return np.full(forecasts.shape, interval.alpha)
    tail, rate = interval.alpha / (2 if side == "both" else 1), np.zeros(forecasts.shape)
    if side != "upper":
        rate += np.where(lower % 1 == 0, forecasts.pit_bounds(lower)[0], tail)
    if side != "lower":
        rate += np.where(upper % 1 == 0, 1 - forecasts.cdf(upper), tail)
    return rate


def score_cases(
    y: Array, forecasts: Distribution, alpha: float, scale: Array | None, side: str = "both"
) -> Cases:
    """Every score that applies to these forecasts. `scale` is the divisor of MASE."""
    cases = {"y": y} | _interval_scores(y, interval_of(forecasts, alpha, side))
    if isinstance(forecasts, Quantiles):
        cases["wis"] = cases["wql"] = forecasts.wis(y)
        if scale is not None and has_median(forecasts):
            cases["mase"] = np.abs(y - forecasts.median) / scale
    elif not isinstance(forecasts, Interval):
        deciles = forecasts.quantile(DECILES)
        cases["crps"] = forecasts.crps(y)
        cases["wql"] = scoring.weighted_interval_score(y, deciles, DECILES)
        if scale is not None:
            cases["mase"] = np.abs(y - deciles[..., 4]) / scale
    return {name: column.ravel() for name, column in cases.items()}


def _interval_scores(y: Array, interval: Interval) -> Cases:
    lower, upper, alpha = interval.lower, interval.upper, interval.alpha
    if (side := side_of(interval)) != "both":
        # A single bound has no width, so its distance from the outcome stands in. With the
        # penalty for a miss, that is the bound's pinball loss over alpha, which is proper.
        room = upper - y if side == "upper" else y - lower
        width = np.maximum(room, 0)
        score, empty = width + (1 / alpha - 1) * np.maximum(-room, 0), room == -np.inf
    else:
        width, score, empty = interval.width, interval.interval_score(y), lower > upper
    return {
        "coverage": interval.covers(y),
        "width": np.where(np.isinf(width), np.nan, width),
        "interval_score": np.where(np.isinf(score), np.nan, score),
        "infinite": np.isinf(width),
        "empty": empty,
    }


def join(parts: Sequence[Cases]) -> Cases:
    """The cases of several series, in the columns that all have, and the number of the `series`."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    series = np.arange(len(parts)).repeat([part["y"].size for part in parts])
    joined = {name: np.concatenate([part[name] for part in parts], axis=None) for name in names}
    return joined | {"series": series}


def encode(labels: Iterable[Any]) -> tuple[Array, Array]:
    """The distinct labels, sorted if they can be, and the position of each label among them."""
    labels = list(labels)
    distinct = list(dict.fromkeys(labels))
    with suppress(TypeError):
        distinct = sorted(distinct)
    position = {label: i for i, label in enumerate(distinct)}
    plain = len(set(map(type, distinct))) == 1 and np.isscalar(distinct[0])
    array = np.array(distinct) if plain else np.fromiter(distinct, object)
    return array, np.array([position[label] for label in labels])


def select(cases: Cases, which: Array) -> Cases:
    """Some of the cases, by a mask or by their positions."""
    return {name: column[which] for name, column in cases.items()}


@dataclass(frozen=True)
class Groups:
    """The rows of a table: their `labels` under `name`, and the `row` of each case."""

    name: str | None = None  # None puts all cases in one row
    labels: Any = (None,)
    row: Any = 0

    def observed(self, cases: Cases) -> tuple["Groups", Cases]:
        """These groups and cases, without the cases that have no outcome."""
        seen = ~np.isnan(cases["y"])
        return replace(self, row=np.broadcast_to(self.row, seen.shape)[seen]), select(cases, seen)

    def mean(self, values: Array, weights: Array | int = 1) -> Array:
        """In each row, the sum of the values that are not NaN over the sum of their weights."""
        known = ~np.isnan(values)
        top = np.bincount(self.row, np.where(known, values, 0), len(self.labels))
        bottom = np.bincount(self.row, known * weights, len(self.labels))
        return top / np.where(bottom > 0, bottom, np.nan)

    def split(self, cases: Cases) -> list[Cases | None]:
        """The cases of each row, or None where it has none."""
        members = np.split(np.argsort(self.row, kind="stable"), self.counts().cumsum()[:-1])
        return [select(cases, own) if len(own) else None for own in members]

    def counts(self) -> Array:
        """The number of cases in each row."""
        return np.bincount(self.row, minlength=len(self.labels))

    def table(self, columns: dict[str, Array]) -> Table:
        """These columns, after the labels and counts."""
        labels = {self.name: self.labels} if self.name else {}
        return Table(labels | {"count": self.counts()} | columns, self.name)


def mean_scores(cases: Cases, groups: Groups) -> Table:
    """The mean of each score over the observed cases of each group."""
    groups, cases = groups.observed(cases)
    table: dict[str, Array] = {}
    for name in ("coverage", "width", "interval_score", "crps", "wis", "mase", "wql"):
        if name in cases:
            table[name] = groups.mean(cases[name], np.abs(cases["y"]) if name == "wql" else 1)
    if "crps" not in cases and "wis" not in cases:
        table["infinite"] = groups.mean(cases["infinite"])
    if cases["empty"].any():
        table["empty"] = groups.mean(cases["empty"])
    if "mase" in cases and (unscaled := np.isnan(cases["mase"])).any():
        row, _ = np.unique([groups.row[unscaled], cases["series"][unscaled]], axis=1)
        table["mase_left_out"] = np.bincount(row, minlength=len(groups.labels))
    return groups.table(table)
