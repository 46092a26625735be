"""Learning the terms, the scale and the amplitudes, each given the others."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from probfc._checks import Array
from probfc.distributions import Support
from probfc.forecasters.structural import candidates
from probfc.forecasters.structural.amplitudes import Newton
from probfc.forecasters.structural.blocks import Blocks
from probfc.forecasters.structural.candidates import SUSPICIOUS, robust_std
from probfc.forecasters.structural.design import Design
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.regression import covariance_of, doubted, forward_selection
from probfc.forecasters.structural.scales import LOG_PRIOR, POWERS, Scale
from probfc.forecasters.structural.terms import Intervention, Term, stacked
from probfc.gp.averaging import evidence_weights

ROUNDS = 2
AGAIN=True
STEADY_POWER = 0.1
SCALE_MEMORY = 300  # rows; the scale has to suit the recent past most
NEIGHBOURS = 25  # the errors around a row that give its local standard deviation
CYCLES = 20  # from this many on, each hour or weekday has a standard deviation of its own
TRICKLE = 0.4
GROSS = 4.0  # one-step errors; a temporary change this large is another regime


class Belief(NamedTuple):
    """A normal prior for an effect, relative to the series' level."""

    mean: float
    std: float


Prior = dict[Term, Belief]


@dataclass(frozen=True, eq=False)
class Learned:
    """What fitting learned."""

    design: Design
    support: Support
    scale: Scale
    variances: Array  # a² of each kernel
    prior: Prior
    terms: dict[Term, float]  # with the prior log odds of each
    term: Array  # the number of the term that each coefficient belongs to
    beta: Array
    covariance: Array  # of β

    def columns(self, rows: Rows) -> Array:
        """Φ at these rows."""
        return stacked([term.columns(rows) for term in self.terms], len(rows))[0]

    def of_each(self, values: list) -> Array:
        """Values for the terms, repeated for their coefficients."""
        return np.array(values)[self.term]

    @property
    def coefficients(self) -> dict[Term, Array]:
        """Each term's part of β."""
        return {term: self.beta[self.term == j] for j, term in enumerate(self.terms)}

    @cached_property
    def interventions(self) -> dict[Intervention, float]:
        """The size of each."""
        return {t: beta[0] for t, beta in self.coefficients.items() if isinstance(t, Intervention)}


class Learner:
    """The present guess at each unknown, for the values y at these rows. Each method improves one."""

    def __init__(
        self, design: Design, rows: Rows, support: Support, scale: Scale, variances: Array, prior: Prior
    ) -> None:
        self.design, self.support, self.scale, self.prior = design, support, scale, prior
        self.everything = y = rows.values
        self.used, self.edges = design.blocks(rows.t)
        self.rows, self.y = rows[self.used], y[self.used]
        self.order = np.unique(self.used, return_index=True)[1]  # by time, and each row once
        self.z, self.covariance, self.precisions = scale.apply(self.y), np.empty((0, 0)), np.empty(0)
        self.terms: dict[Term, float] = {}
        self.columns: dict[Term, Array] = {}
        self.term, self.beta, self.Phi = np.arange(0), np.empty(0), np.empty((len(self.y), 0))
        self._use(variances)

    @classmethod
    def resumed(cls, learned: Learned, rows: Rows) -> Self:
        """Starting from what was learned, perhaps from other rows."""
        new = cls(learned.design, rows, learned.support, learned.scale, learned.variances, learned.prior)
        new.terms, new.beta, new.Phi = learned.terms, learned.beta, learned.columns(new.rows)
        return new

    @cached_property
    def level(self) -> float:
        """The mean of the recent values, to which shared effects are relative."""
        return float(self.y[-self.design.block :].mean() or self.y.mean())

    def _use(self, variances: Array) -> None:
        self.variances = variances
        self.blocks = Blocks.of(self.design.kernels, variances, self.rows.t, self.edges)

    @property
    def learned(self) -> Learned:
        """The result so far."""
        found = self.terms, self.term, self.beta, self.covariance
        return Learned(self.design, self.support, self.scale, self.variances, self.prior, *found)

    @cached_property
    def given(self) -> dict[Term, float]:
        """The candidates that come from the regressors and holidays."""
        holidays = candidates.holidays(self.rows, self.working_day)
        return dict([*candidates.regressors(self.rows), *holidays])

    @cached_property
    def working_day(self) -> Term | None:
        """The series' own working week."""
        return candidates.working_day(self.design, self.rows, self.z)

    @cached_property
    def newton(self) -> Newton:
        """The search for the amplitudes, which goes on from where it last stopped."""
        return Newton(self.design.kernels, self.rows.t[self.order], self.design.window)

    @property
    def errors(self) -> Array:
        """The innovations of what the regression leaves."""
        return self.blocks.whiten(self.z - self.Phi @ self.beta)

    def select(self, stage: str) -> bool:
        """Choose the terms anew, from those that are in and those that the errors point to."""
        design, rows, e = self.design, self.rows, self.errors
        self.std = std = self.error_std(e)
        if stage == "first" and not self.terms and np.abs(e / std).max() > SUSPICIOUS:
            # Gross values spoil the next errors too, but only one change each.
            changes = np.diff(self.z, prepend=self.z[0]) / self.blocks.one_step_std
            self.std = std = np.minimum(std, self.error_std(changes))
        alpha = self.blocks.scores(e / std**2)
        offered = self.terms | dict(candidates.interventions(design, rows, e / std, alpha, std))
        if stage != "update":
            offered |= self.given | dict(candidates.events(rows, alpha))
        if stage == "all":
            offered |= dict(candidates.long_seasons(design, rows))
            offered |= dict(candidates.lags(design, rows, self.given, alpha))
            offered |= dict(candidates.refinements(design, self.terms, self.given, self.working_day))
        before, offered = self.terms, offered | dict.fromkeys(self.prior, candidates.REFINEMENT)
        if offered:
            self._choose(offered | self.terms)
        return self.terms.keys() != before.keys()

    def _choose(self, offered: dict[Term, float]) -> None:
        """Forward selection among the terms offered, and the regression on those chosen."""
        self.columns = {t: self.columns[t] if t in self.columns else t.columns(self.rows) for t in offered}
        columns, odds = list(self.columns.values()), np.array(list(offered.values()))
        term = np.repeat(np.arange(len(odds)), [each.shape[1] for each in columns])
        gram = self.blocks.gram([*columns, self.z[:, None]], self.std)
        mean, known = np.transpose([self._belief(each) for each in offered])
        gram, Q = gram[:-1, :-1], gram[-1, :-1] - gram[:-1, :-1] @ mean[term]
        # An interaction waits for its main effect, unless it is as likely as one.
        place = {each: j for j, each in enumerate(offered)}
        parent = [place.get(t.cause, -1) if t.cause != t and offered[t] < 0 else -1 for t in offered]
        v = forward_selection(gram, Q, term, odds, np.array(parent), known, max(len(self.y) // 5, 1))
        for checked in (False, True):
            kept = v[term] > 0
            self.terms = {each: offered[each] for each, chosen in zip(offered, v) if chosen}
            self.Phi, self.term = stacked([self.columns[each] for each in self.terms], len(self.y))
            self.covariance = covariance_of(gram[kept][:, kept], v[term[kept]])
            self.beta, self.precisions = mean[term[kept]] + self.covariance @ Q[kept], gram.diagonal()[kept]
            chances = np.ones(1) if checked else self._repeated()
            if (chances == 1).all():
                break
            v[v > 0] = doubted(v[v > 0], chances, np.bincount(self.term, self.precisions) / np.bincount(self.term))

    def _belief(self, term: Term) -> tuple[float, float]:
        """The prior mean and variance of a term's coefficient on the present scale, if it has any."""
        if term not in self.prior:
            return 0.0, 0.0
        mean, slope = self.scale.from_relative(self.prior[term].mean, self.level, term.is_flag)
        return mean, (slope * self.prior[term].std) ** 2

    def _repeated(self) -> Array:
        """For each term from 0 to 1: how far its evidence is more than one occasion's."""
        chances, terms = np.ones(len(self.terms)), list(self.terms)
        if claimed := [j for j, term in enumerate(terms) if term.cycle and term not in self.prior]:
            each = [self.columns[terms[j]] @ self.beta[self.term == j] for j in claimed]
            left = self.z - self.Phi @ self.beta
            e, *effects = (self.blocks.whiten(np.array([left, *each]).T) / self.std[:, None]).T[:, self.order]
            for j, effect in zip(claimed, effects):
                exposure = np.sum(self.columns[terms[j]] ** 2, axis=1)[self.order]
                chances[j] = repeated(self.rows.t[self.order], terms[j].cycle, effect * (e + effect), exposure)
        return chances

    def _solve(self, Z: Array) -> Array:
        """The mean of β for each column of Z."""
        if not self.terms:
            return np.empty((0, Z.shape[1]))
        mean = np.array([self._belief(term)[0] for term in self.terms])[self.term, None]
        alpha = self.blocks.scores(self.blocks.whiten(Z - self.Phi @ mean) / self.std[:, None] ** 2)
        return mean + self.covariance @ (self.Phi.T @ alpha)

    def error_std(self, e: Array) -> Array:
        """A robust standard deviation of each error: the largest of overall, nearby and by hour."""
        size, half = np.abs(e), NEIGHBOURS // 2
        # Where a value mostly repeats, as a slow seller's zero does, a jump is no outlier.
        moved = size[1:][self.y[1:] != self.y[:-1]]
        # With few errors the estimate is itself uncertain, as in Student's t.
        overall = (1 + 5 / len(moved)) * robust_std(moved) if len(moved) else 0.0
        rounding = self.scale.rounding(self.y, self.support.counts) / self.blocks.one_step_std
        std = np.maximum(rounding + 1e-12 * size.max() + 1e-100, overall)
        if len(e) >= NEIGHBOURS:
            around = np.sort(sliding_window_view(size, NEIGHBOURS))[:, half] / 0.674  # Φ⁻¹(0.75)
            std = np.maximum(std, (1 + 5 / NEIGHBOURS) * around.take(np.arange(len(e)) - half, mode="clip"))
        period = min(self.design.seasons, default=np.inf)
        if len(e) >= CYCLES * period:
            phase, by_phase = self.rows.label("phase", period), std
            for _ in range(3):  # a winsorised mean, each time capped by the last estimate
                sums = np.bincount(phase, np.minimum(size, SUSPICIOUS * by_phase))
                by_phase = sums[phase] / np.bincount(phase)[phase] * np.sqrt(np.pi / 2)
            std = np.maximum(std, by_phase)
        return std

    def weigh_scales(self, unless_within: float) -> bool:
        """Take the posterior mean of the power λ. All powers share L, so it costs one solve."""
        scale_with = partial(Scale.of, self.everything, self.support)
        scales, y = scale_with(POWERS), self.y[:, None]
        # A row says less about the scale as it ages, or as an outlier's own column explains it.
        outliers = np.array([term.component == "noise" for term in self.terms], dtype=bool)[self.term]
        shares = np.minimum(self.precisions * self.covariance.diagonal(), 1)[outliers]
        weights = 1 - np.minimum(self.Phi[:, outliers] @ shares, 1 - 1e-9)
        weights *= np.exp((self.used - len(self.everything)) / SCALE_MEMORY)
        weights[self.edges[:-1]] = 0  # these only tell the level
        Z = scales.apply(y)
        errors = self.blocks.whiten(Z - self.Phi @ self._solve(Z))
        evidence = weights @ scales.log_slope(y) + LOG_PRIOR
        evidence -= weights.sum() / 2 * np.log(weights @ errors**2 / weights.sum() + 1e-30)
        chances = evidence_weights(evidence)
        if abs(chances @ scales.power - self.scale.power) < unless_within:
            return False
        self.scale = scale_with(chances @ scales.power, floorless=chances[0])
        self.z = self.scale.apply(self.y)
        self.beta = self._solve(self.z[:, None])[:, 0]
        return True

    def fit_amplitudes(self) -> None:
        """Those of what the regression leaves."""
        self._use(self.newton.maximize((self.z - self.Phi @ self.beta)[self.order]))

    def other_regimes(self) -> Array:
        """The rows at which the series sank to a trickle and came back, as in a lockdown."""
        own = np.array([isinstance(term, Intervention) for term in self.terms], dtype=bool)
        if not own.any():
            return self.used[:0]
        path, y = (self.Phi @ (self.beta * own[self.term]))[self.order], self.y[self.order]
        depth = np.minimum(np.maximum.accumulate(path), path[-1]) - path
        sunk = depth > GROSS * np.median(self.std * self.blocks.one_step_std)
        sunk &= y < TRICKLE * self.scale.undo(self.z[self.order] + depth)
        sunk &= np.convolve(sunk, np.ones(3))[1:-1] > 1  # a lone outlier keeps its column
        return self.used[self.order][sunk & (sunk.mean() < 1 / 3)]


def repeated(t: Array, cycle: float, evidence: Array, exposure: Array) -> float:
    """From 0 to 1: the evidence outside the best half cycle, next to the rows that lie there.

    What was seen once is no season.
    """
    ends, sums = t.searchsorted(t + cycle / 2), np.append(0, np.cumsum(evidence))
    first = np.argmax(sums[ends] - sums[:-1])
    best = slice(first, ends[first])
    outside, expected = (1 - each[best].sum() / (each.sum() + 1e-300) for each in (evidence, exposure))
    return float(np.clip(3 * outside / max(expected, 0.25) - 0.5, 0, 1))


def learn(
    design: Design, rows: Rows, support: Support, curved: bool, prior: Prior
) -> tuple[Learned, Array]:
    """Go round the unknowns, from the amplitudes' prior. `curved` allows λ < 1.

    With the result come the times of the rows that were left out, as from another regime.
    """

    def started(rows: Rows) -> Learner:
        scale = Scale.of(rows.values, support, 0.5 if curved else 1.0)
        learner = Learner(design, rows, support, scale, design.kernels.prior, prior)
        if learner.select("first") and AGAIN:
            learner.select("first")  # large effects hide small ones
        return learner

    learner = started(rows)
    if len(other := learner.other_regimes()):
        learner = started(rows[np.delete(np.arange(len(rows)), other)])
    changed = True
    for _ in range(ROUNDS):
        moved = curved and learner.weigh_scales(unless_within=0 if changed else STEADY_POWER)
        if changed or moved:
            learner.fit_amplitudes()
            changed = learner.select("all")
    return learner.learned, rows.t[other]


def carry_on(learned: Learned, rows: Rows) -> Learned:
    """The same scale and amplitudes for other rows, with the interventions that these reveal."""
    learner = Learner.resumed(learned, rows)
    learner.select("update")
    return learner.learned
