"""A hierarchical prior from a panel: what the other series say of an effect that is new to one.

Series i has an estimate bᵢ of an effect, relative to its level, with the variance sᵢ². The true
effects are taken to be N(μ, τ²). Empirical Bayes finds τ² from how far the estimates differ by
more than chance, and μ as their mean with the weights 1 / (sᵢ² + τ²) (DerSimonian and Laird, 1986).
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural.calendar import YEAR
from probfc.forecasters.structural.candidates import regressor_names
from probfc.forecasters.structural.closures import Closures, sells
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.learned import Belief, Learned, Prior
from probfc.forecasters.structural.learning import Learner
from probfc.forecasters.structural.regression import covariance_of
from probfc.forecasters.structural.terms import DatedSeason, Event, Holidays, RegressorTerm, Term

COMMON = 0.2  # the share of the series that must have found an event, a lag or a holiday's eve
FEWEST = 3  # series, to tell μ and τ
FLAT = 100.0  # a prior variance that leaves an estimate to the data
LEAST_SPREAD = 0.2  # τ is at least this share of μ
EXCEPTIONS = 0.2  # the series that are counted as open before any is seen
OCCASIONS = 4  # a series that has seen an effect this often has no need of others


def shared_prior(members: Sequence[tuple[Learned, Rows]]) -> Prior:
    """The belief in each effect that these series have in common. Only levels above 0 compare."""
    members = [each for each in members if _has_level(each[1])]
    kinds = [(rows.inputs.span, *regressor_names(rows)) for _, rows in members]
    commonest = max(kinds, key=kinds.count, default=None)
    members = [each for each, kind in zip(members, kinds) if kind == commonest]
    terms = list(dict.fromkeys(_common_terms(members))) if len(members) >= FEWEST else []
    estimates = [_estimates(*member, terms) for member in members] if terms else []
    prior = Prior()
    for term in terms:
        if len(own := [each[term] for each in estimates if term in each]) >= FEWEST:
            mean, between, doubt = random_effects(*np.stack(own, axis=1))
            mean *= np.maximum(1 - 2 * doubt / (mean**2 + 1e-300), 0)  # chance is not shared
            if isinstance(term, DatedSeason) and mean.any():  # its shape is fixed, its size is not
                prior[replace(term, shape=tuple(mean))] = Belief(1.0, LEAST_SPREAD)
            elif mean.any():
                std = np.hypot(np.sqrt(between + doubt), LEAST_SPREAD * mean)
                prior[term] = Belief(mean[0], std[0])
    return prior


def with_closures(prior: Prior, members: Sequence[tuple[Closures, Rows]]) -> Prior:
    """The prior, and the share of the series that are shut on a holiday, a date or a flag."""
    found = Counter(sign for closures, _ in members for sign in closures.chances)
    for (term, on), count in found.items():
        if count >= FEWEST:
            total = sum(closures.chances.get((term, on), 0) for closures, _ in members)
            selling = sum(_applies(term, rows) and sells((term, on), rows) for _, rows in members)
            chance = total / (count + selling + EXCEPTIONS)
            belief = prior.get(term, Belief())._replace(shut=(chance * (not on), chance * on))
            prior = prior | {term: belief}
    return prior


def random_effects(b: Array, s2: Array) -> tuple[Array, Array, Array]:
    """μ, τ² and the variance of μ, for each column of the estimates b with the variances s²."""
    w = 1 / s2
    excess = np.sum(w * (b - np.average(b, axis=0, weights=w)) ** 2, axis=0) - (len(b) - 1)
    total = w.sum(axis=0)
    between = np.maximum(excess, 0) / (total - np.sum(w**2, axis=0) / total + 1e-300)
    w = 1 / (s2 + between)
    return np.average(b, axis=0, weights=w), between, 1 / w.sum(axis=0)


def needed_by(prior: Prior, rows: Rows) -> Prior:
    """The beliefs that apply to a series, and that its own rows do not yet outweigh."""
    if not _has_level(rows):
        return {}
    own = {_in_units_of(rows, t): belief for t, belief in prior.items() if _applies(t, rows)}
    return {term: belief for term, belief in own.items() if _occasions(term, rows) < OCCASIONS}


def _applies(term: Term, rows: Rows) -> bool:
    if isinstance(term, RegressorTerm):
        named = regressor_names(rows)[term.column : term.column + 1] == [term.name]
        return named and (not term.relative or _values(rows, term.column).min() > 0)
    return rows.series.dated


def _values(rows: Rows, column: int) -> Array:
    return rows.regressors()[rows.index, column]


def _in_units_of(rows: Rows, term: Term) -> Term:
    if isinstance(term, RegressorTerm) and term.relative:
        return term.times(float(np.median(_values(rows, term.column))))
    return term


def _shared_line(name: str, column: int, each: list[Array]) -> list[RegressorTerm]:
    """One line for these series' values of a regressor, if it ever varies.

    Prices differ more between products than within one, and what they share is an elasticity. So
    such a regressor is counted in multiples of each series' own usual value.
    """
    x, usual = np.concatenate(each), np.repeat(list(map(np.median, each)), list(map(len, each)))
    relative = bool(x.min() > 0 and usual.std() > (x - usual).std())
    lines = RegressorTerm.of(name, column, x / usual if relative else x)
    return [replace(line, relative=relative) for line in lines[:1]]


def _has_level(rows: Rows) -> bool:
    return bool(rows.values.min() >= 0 and rows.values.any())


def _occasions(term: Term, rows: Rows) -> float:
    if isinstance(term, DatedSeason):
        return 2 * np.ptp(rows.day) / term.days
    return np.count_nonzero(np.diff(term.columns(rows)[:, 0])) / 2


def _common_terms(members: Sequence[tuple[Learned, Rows]]) -> Iterator[Term]:
    """Terms whose columns mean the same in every series."""
    (learned, rows), found = members[0], Counter[object]()
    for each, _ in members:
        found.update({t.lag if isinstance(t, RegressorTerm) else t for t in each.terms})
    common = [key for key, count in found.items() if count >= max(COMMON * len(members), FEWEST)]
    for j, name in enumerate(regressor_names(rows)):
        for line in _shared_line(name, j, [_values(each, j) for _, each in members]):
            yield from (replace(line, lag=lag) for lag in [0, *common] if isinstance(lag, int))
    if rows.series.dated:
        shifts = {0} | {term.shift for term in common if isinstance(term, Holidays)}
        names = dict.fromkeys(name for _, each in members for name in each.holidays())
        yield from (Holidays(shift, (name,)) for shift in sorted(shifts) for name in names)
        yield from (t for t in common if isinstance(t, Event) and t.component == "events")
        for period in learned.design.periods if rows.inputs.days_a_step >= 1 else ():
            for days in (7, YEAR):
                if abs(period * rows.inputs.days_a_step / days - 1) < 0.05:
                    yield DatedSeason(days, period)


def _estimates(learned: Learned, rows: Rows, terms: list[Term]) -> dict[Term, Array]:
    """Each term's relative effect under a flat prior, and its variance, if the rows show it."""
    own = {t: _in_units_of(rows, t) for t in terms}
    terms = [
        t for t in own if _occasions(own[t], rows) >= (2 if isinstance(t, DatedSeason) else 0.5)
    ]
    if not terms:
        return {}
    learner = Learner(learned, rows)
    fitted = [*(own[term] for term in terms), *learned.interventions]
    columns = [term.columns(learner.rows) for term in fitted]
    edges = np.cumsum([0, *(each.shape[1] for each in columns)])
    sizes = list(learned.interventions.values())
    variances = np.append(np.full(edges[len(terms)], FLAT), np.square(sizes))
    std = learner.error_std(learner.blocks.whiten(learner.residuals))
    gram = learner.blocks.gram([*columns, learner.z[:, None]], std)
    covariance = covariance_of(gram[:-1, :-1], variances + 1e-300)
    beta, std = covariance @ gram[-1, :-1], np.sqrt(covariance.diagonal())
    estimates = {}
    for term, first, end in zip(terms, edges, edges[1:]):
        b, slope = learned.scale.to_relative(beta[first:end], learner.level, term.is_flag)
        estimates[term] = np.array([b, (slope * std[first:end]) ** 2 + 1e-12])
    return estimates
