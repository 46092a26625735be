"""The fit in the data's own units: its components over time, and the size of each effect."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from probfc._checks import Array, as_level
from probfc.distributions import Normal
from probfc.forecasters.structural.blocks import whiten
from probfc.forecasters.structural.calendar import RECURRENCES
from probfc.forecasters.structural.candidates import regressor_names, regressors
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.learning import Learned
from probfc.forecasters.structural.posterior import Posterior
from probfc.forecasters.structural.terms import Event, Holidays, Interaction, Regressor, Term
from probfc.forecasters.units import RECENT, in_data_units
from probfc.series.result_table import Table


def components(posterior: Posterior, rows: Rows, median: Array | None) -> dict[str, Normal]:
    """Each component at these rows. Given the forecast's `median` of z, they add up to it."""
    learned = posterior.learned
    names = ["trend", *(part.component for part in learned.design.kernels.parts)]
    names += [f"exog {name}" for name in regressor_names(rows)]
    names += ["holidays"] * bool(rows.holidays()) + [term.component for term in learned.terms]
    of_columns = learned.of_each([term.component for term in learned.terms]).astype(str)
    # Seasons and regressors are centred, and the trend takes their means.
    centred = np.char.startswith(of_columns, "season") | np.char.startswith(of_columns, "exog")
    centres = centred * posterior.Phi.mean(axis=0)
    parts, Phi = {}, learned.columns(rows) - centres
    for name in dict.fromkeys(names):
        if name != "noise":
            own = Phi * (of_columns == name) + centres * (name == "trend")
            mean, variance, R = posterior.moments(rows.t, own, name)
            parts[name] = Normal(mean, np.sqrt(variance + posterior.doubt(R)))
    if median is not None:  # possible shocks move the median a little, and the trend takes that up
        others = sum(part.mu for name, part in parts.items() if name != "trend")
        parts["trend"] = Normal(median - others, parts["trend"].sigma)
    return in_data_units(parts, learned.scale.undo)


class Effect(NamedTuple):
    """The weighted sum of the coefficients that one thing adds, and the variance that it lacks."""

    name: str
    kind: str
    weights: Array
    units: float = 1.0  # of a regressor, over which it is averaged
    left_out: float = 0.0


def effects(posterior: Posterior, rows: Rows, alpha: float) -> Table:
    """What each regressor, holiday and recurring event adds to a typical recent value."""
    learned, score = posterior.learned, ndtri(1 - as_level(alpha, "alpha") / 2)
    level, undo = np.median(posterior.z[-RECENT:]), learned.scale.undo
    table = []
    for name, kind, weights, units, left_out in _effects(posterior, rows):
        size, margin = weights @ learned.beta, score * np.sqrt(posterior.doubt(weights) + left_out)
        size, lower, upper = (undo(level + size + np.array([0, -margin, margin])) - undo(level)) / units
        if kind in ("regressor", "holiday") or lower * upper > 0:
            table.append((name, kind, size, lower, upper))
    kinds = {"name": str, "kind": str, "size": float, "lower": float, "upper": float}
    columns = {key: np.array([row[j] for row in table], kinds[key]) for j, key in enumerate(kinds)}
    return Effects(columns, "name")


class Effects(Table):
    """A table in which NaN is an effect of which the data says nothing."""

    def _text(self, name: str, value: object) -> str:
        return "unknown" if value != value else super()._text(name, value)


def _effects(posterior: Posterior, rows: Rows) -> Iterator[Effect]:
    learned, everywhere = posterior.learned, np.ones(len(rows), dtype=bool)
    lines = {t.name: t for t, _ in regressors(rows) if isinstance(t, Regressor) and not t.knots}
    lines |= {t.name: t for t in learned.prior if isinstance(t, Regressor) and t.name not in lines}
    by_lag: dict[tuple[str, int], list[Term]] = {(name, 0): [] for name in regressor_names(rows)}
    by_shift: dict[int, list[Term]] = defaultdict(list, {0: []})
    for term in learned.terms:
        if isinstance(cause := term.cause, Regressor):
            by_lag.setdefault((cause.name, cause.lag), []).append(term)
        elif isinstance(cause, Holidays):
            by_shift[cause.shift].append(term)
    for (name, lag), terms in sorted(by_lag.items(), key=lambda item: item[0][1]):
        if name not in lines:  # it never varied
            yield Effect(name, "regressor", 0 * learned.beta, np.nan)
            continue
        units, words = np.ptp(lines[name].usual), f"{name}, {_steps(rows, lag)} later" if lag else name
        doubt = 0.0 if terms else _variance_if_added(posterior, lines[name], rows)
        effect = Effect(words, "regressor", np.empty(0), units, doubt)
        held = lines[name].columns(rows)[:, 0] > 0 if lines[name].is_flag else everywhere
        held = held if held.any() else everywhere
        yield from _varying(effect, learned, terms, rows, held)
    if rows.inputs.span - 1 in by_shift.keys() - {0}:  # weeks are dated by their last day
        by_shift = {shift - rows.inputs.span + 1: terms for shift, terms in by_shift.items() if terms}
    events = [term for term in learned.terms if isinstance(term.cause, Event)]
    for shift, terms in by_shift.items():
        steps, days = round(shift / rows.inputs.span), terms[0].cause.shift if terms else 0
        for name, held in rows.holidays(days).items():
            words, kind = (f"{name} {steps:+}", "near holiday") if steps else (name, "holiday")
            doubt = 0.0 if terms else _variance_if_added(posterior, Holidays(), rows)
            # A date that recurs may have taken up a holiday's effect.
            own = terms + [each for each in events if not steps and each.component == "events" and each.cycle * rows.inputs.days_a_step > 300]
            yield from _average(Effect(words, kind, np.empty(0), 1.0, doubt), learned, own, rows, held, Holidays(days, (name,)))
    for event in dict.fromkeys(term.cause for term in events):
        effect, held = Effect(event.name, "event", np.empty(0)), event.columns(rows)[:, 0]
        yield from _average(effect, learned, events, rows, held, event)


def _average(effect: Effect, learned: Learned, terms: list[Term], rows: Rows, held: Array, own: Term) -> Iterator[Effect]:
    """The average effect of these terms where it is `held`. If nowhere, a panel may have told it."""
    if held.any():
        yield next(_varying(effect, learned, terms, rows, held))
    elif own in learned.prior:
        yield effect._replace(weights=1.0 * learned.of_each([term == own for term in learned.terms]))


def _varying(effect: Effect, learned: Learned, terms: list[Term], rows: Rows, held: Array) -> Iterator[Effect]:
    """The average effect of these terms where it is `held`, then when it is least and greatest."""
    rows, change = rows[held], np.zeros((held.sum(), len(learned.beta)))
    for j, term in enumerate(learned.terms):
        if term in terms:
            change[:, learned.term == j] = term.change(rows) * effect.units
    yield effect._replace(weights=change.mean(axis=0))
    factors = [term.factor for term in terms if isinstance(term, Interaction)]
    for factor in factors:
        if isinstance(factor, Regressor):  # of its own moving average, which starts from nothing
            fresh = change[factor.columns(rows)[:, 0].argmin()], change[factor.columns(rows)[:, 0].argmax()]
            for words, weights in zip(("at first", "once it has lasted"), fresh):
                yield effect._replace(name=f"{effect.name}, {words}", kind="interaction", weights=weights)
            break
    if any(not isinstance(factor, Regressor) for factor in factors):
        for words in _times_in_words(learned, rows):
            means = {each: change[words == each].mean(axis=0) for each in np.unique(words)}
            order = sorted(means, key=lambda each: means[each] @ learned.beta)
            apart = means[order[-1]] - means[order[0]]
            if (apart @ learned.beta) ** 2 > 4 * apart @ learned.covariance @ apart:
                for each in order[0], order[-1]:
                    yield effect._replace(name=f"{effect.name} {each}", kind="interaction", weights=means[each])


def _times_in_words(learned: Learned, rows: Rows) -> Iterator[Array]:
    """Each row's weekday and time of day, or else its phase."""
    if not rows.series.dated:
        period = learned.design.seasons[0]
        yield np.char.mod(f"at step %d of every {period:.5g}", rows.label("phase", period))
        return
    yield np.array([f"on {RECURRENCES['weekday'].name(k)}s" for k in range(7)])[rows.label("weekday")]
    hour = rows.series.local_time[rows.index].astype("M8[h]").view(np.int64) % 24
    yield np.array([f"at {k:02}:00" for k in range(24)])[hour]


def _steps(rows: Rows, count: int) -> str:
    """A number of steps in words, such as "2 weeks"."""
    unit = {1 / 24: "hour", 1: "day", 7: "week", 30: "month", 31: "month"}.get(rows.inputs.days_a_step, "step")
    return f"{count} {unit}{'s' * (count > 1)}"


def _variance_if_added(posterior: Posterior, term: Term, rows: Rows) -> float:
    """That of the effect of a term that stayed out, whose doubt stays in."""
    block = rows[np.isin(rows.t, posterior.t)]
    w = whiten(posterior.process.L, 1.0 * term.columns(block[: len(posterior.t)])[:, 0])
    reach = np.ptp(term.usual) / (term.high - term.low) if isinstance(term, Regressor) else 1.0
    return reach**2 * posterior.sigma2 / (w @ w) if w.any() else np.nan
