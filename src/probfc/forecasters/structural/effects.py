"""The size of each regressor's, holiday's and event's effect, in words and in the data's units.

An effect is a weighted sum of the coefficients. The weights are what its cause adds to Φ, on
average over the rows at which it acts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from probfc._checks import Array, as_level
from probfc.forecasters.structural.blocks import whiten
from probfc.forecasters.structural.calendar import MONTH, WEEKDAYS
from probfc.forecasters.structural.candidates import regressor_names, regressors
from probfc.forecasters.structural.closures import Closures
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.learned import Learned, side_by_side
from probfc.forecasters.structural.posterior import BlockPosterior
from probfc.forecasters.structural.terms import Event, Holidays, Interaction, RegressorTerm, Term
from probfc.forecasters.units import RECENT
from probfc.series.result_table import Table

COLUMNS = {"name": str, "kind": str, "size": float, "lower": float, "upper": float}
UNITS = {1 / 24: "hour", 1: "day", 7: "week", 30: "month", 31: "month"}  # by their days


class Effect(NamedTuple):
    """One row of the table."""

    name: str
    kind: str
    weights: Array
    units: float = 1.0  # of a regressor, over which it is averaged
    left_out: float = 0.0  # the variance of an effect that the regression did not take in


class Effects(Table):
    """A table in which NaN is an effect of which the data says nothing."""

    def _text(self, name: str, value: object) -> str:
        return "unknown" if value != value else super()._text(name, value)


def effects(posterior: BlockPosterior, closures: Closures, rows: Rows, alpha: float) -> Table:
    """What each regressor, holiday and recurring event adds to a typical recent value."""
    learned, score = posterior.learned, ndtri(1 - as_level(alpha, "alpha") / 2)
    level, undo, table = np.median(posterior.z[-RECENT:]), learned.scale.undo, {}
    every = (*_regressors(posterior, rows), *_holidays(posterior, rows), *_events(learned, rows))
    for name, kind, weights, units, left_out in every:
        margin = score * np.sqrt(posterior.doubt(weights) + left_out)
        moved = undo(level + weights @ learned.beta + margin * np.array([0, -1, 1]))
        size, lower, upper = (moved - undo(level)) / units
        if kind in ("regressor", "holiday", "interaction") or lower * upper > 0:
            table[name, kind] = size, lower, upper
    for name, kind, share, chance in _closures(closures, rows):
        most = share * undo(level)
        least = most * (chance > 1 - alpha / 2)
        table[name, kind] = most, min(least, most), max(least, most)
    lines = [(*key, *sizes) for key, sizes in table.items()]
    return Effects(
        {key: np.array([r[j] for r in lines], COLUMNS[key]) for j, key in enumerate(COLUMNS)},
        "name",
    )


def _closures(closures: Closures, rows: Rows) -> Iterator[tuple[str, str, float, float]]:
    """What probably shuts the series: its name and kind, the share that it adds, and the chance."""
    for (term, on), chance in sorted(closures.chances.items(), key=lambda each: each[1]):
        if chance <= 0.5:
            continue
        if isinstance(term, RegressorTerm):
            yield term.name, "regressor", (-1 if on else 1) / (term.high - term.low), chance
        elif isinstance(term, Event):
            yield term.name, "event", -1, chance
        elif isinstance(term, Holidays):
            for name in term.names or rows.holidays():
                yield *_day_of(name, term.shift), -1, chance


def _day_of(holiday: str, steps: int) -> tuple[str, str]:
    """The name and kind of the row so many steps after a holiday."""
    return (f"{holiday} {steps:+}", "near holiday") if steps else (holiday, "holiday")


def _regressors(posterior: BlockPosterior, rows: Rows) -> Iterator[Effect]:
    learned, unit = posterior.learned, UNITS.get(rows.inputs.days_a_step, "step")
    offered = [t for t in (*learned.prior, *dict(regressors(rows))) if isinstance(t, RegressorTerm)]
    lines = {t.name: t for t in offered if not t.knots and not t.lag}
    causes = {t: t.cause for t in learned.terms if isinstance(t.cause, RegressorTerm)}
    for name in regressor_names(rows):
        own = {term: cause.lag for term, cause in causes.items() if cause.name == name}
        if (line := lines.get(name)) is None:  # it never varied
            yield Effect(name, "regressor", 0 * learned.beta, np.nan)
            continue
        on = line.columns(rows)[:, 0] > 0
        acting, units = rows[on] if line.is_flag and on.any() else rows, np.ptp(line.usual)
        for lag in sorted({0, *own.values()}):
            terms = [term for term in own if own[term] == lag]
            words = f"{name}, {lag} {unit}{'s' * (lag > 1)} later" if lag else name
            change = units * _change(learned, terms, acting)
            doubt = 0 if terms else _variance_if_added(posterior, line, rows)
            doubt *= (units / (line.high - line.low)) ** 2
            yield Effect(words, "regressor", change.mean(axis=0), units, doubt)
            for when in _circumstances(terms, acting):
                for each, weights in _extremes(learned, change, when):
                    yield Effect(words + each, "interaction", weights, units)


def _circumstances(terms: list[Term], rows: Rows) -> Iterator[Array]:
    """For each thing that these terms' effect may vary with, its state at each row, in words."""
    factors = [term.factor for term in terms if isinstance(term, Interaction)]
    # A flag's product with its own moving average makes its effect grow or wear off.
    if averages := [each for each in factors if isinstance(each, RegressorTerm)]:
        lasted = averages[0].columns(rows)[:, 0]
        first, late = lasted <= 1.2 * lasted.min(), lasted >= np.median(lasted)
        yield np.select([first, late], [", at first", ", once it has lasted"], ", early on")
    if rows.series.dated and any(not isinstance(each, RegressorTerm) for each in factors):
        hour = rows.series.local_time[rows.index].astype("M8[h]").view(np.int64) % 24
        yield np.array([f" on {day}s" for day in WEEKDAYS.split()])[rows.label("weekday")]
        yield np.char.mod(" at %02d:00", hour)


def _extremes(learned: Learned, change: Array, when: Array) -> list[tuple[str, Array]]:
    """The states in which an effect is least and greatest, if it clearly differs between them."""
    means = [(each, change[when == each].mean(axis=0)) for each in np.unique(when)]
    means.sort(key=lambda each: each[1] @ learned.beta)
    apart = means[-1][1] - means[0][1]
    clear = apart @ learned.beta > 3 * np.sqrt(abs(apart @ learned.covariance @ apart))
    return [means[0], means[-1]] if clear else []


def _holidays(posterior: BlockPosterior, rows: Rows) -> Iterator[Effect]:
    learned, span = posterior.learned, rows.inputs.span
    own = {t: t.cause.shift for t in learned.terms if isinstance(t.cause, Holidays)}
    on_the_day = span - 1 if span - 1 in own.values() else 0  # weeks may be dated by their last day
    # A date that recurs may have taken up a holiday's effect.
    events = [t for t in learned.terms if t.component == "events"]
    dates = [t for t in events if t.cycle * rows.inputs.days_a_step > 2 * MONTH]
    for shift in sorted({on_the_day, *own.values()}, key=lambda each: abs(each - on_the_day)):
        steps, terms = round((shift - on_the_day) / span), [t for t in own if own[t] == shift]
        for name, held in rows.holidays(shift).items():
            if held.any() or Holidays(shift, (name,)) in learned.prior:
                acting = terms if steps else terms + dates
                weights = _average(learned, Holidays(shift, (name,)), acting, rows)
                doubt = 0 if weights.any() else _variance_if_added(posterior, Holidays(), rows)
                yield Effect(*_day_of(name, steps), weights, 1.0, doubt)


def _events(learned: Learned, rows: Rows) -> Iterator[Effect]:
    own = {term: term.cause for term in learned.terms if isinstance(term.cause, Event)}
    for event in dict.fromkeys(own.values()):
        yield Effect(event.name, "event", _average(learned, event, list(own), rows))


def _change(learned: Learned, terms: list[Term], rows: Rows) -> Array:
    """What these terms' cause adds to each row of Φ."""
    changes = side_by_side([term.change(rows) for term in learned.terms], len(rows))
    return changes * learned.marks(terms.__contains__)


def _average(learned: Learned, cause: Term, terms: list[Term], rows: Rows) -> Array:
    """That on average over the rows at which it acts. If there are none, a panel has told it."""
    if (acts := cause.columns(rows)[:, 0] > 0).any():
        return _change(learned, terms, rows[acts]).mean(axis=0)
    return 1.0 * learned.marks(lambda term: term == cause)


def _variance_if_added(posterior: BlockPosterior, term: Term, rows: Rows) -> float:
    """That of the coefficient of a term that stayed out, whose doubt stays in."""
    block = rows[rows.t.searchsorted(posterior.t).clip(max=len(rows) - 1)]
    w = whiten(posterior.process.L, 1.0 * term.columns(block)[:, 0])
    return posterior.sigma2 / (w @ w) if w.any() else posterior.usual_error**2
