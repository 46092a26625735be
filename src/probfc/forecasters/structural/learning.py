"""Learning the terms, the scale and the amplitudes, each given the others."""

from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from probfc._checks import Array
from probfc.distributions import Support
from probfc.forecasters.structural import candidates
from probfc.forecasters.structural.amplitudes import Newton
from probfc.forecasters.structural.blocks import Blocks
from probfc.forecasters.structural.design import Design
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.learned import Learned, Prior, side_by_side
from probfc.forecasters.structural.regression import covariance_of, doubted, forward_selection
from probfc.forecasters.structural.robust import SUSPICIOUS, local_std, repeated
from probfc.forecasters.structural.scales import LOG_PRIOR, POWERS, Scale
from probfc.forecasters.structural.terms import Intervention, Term
from probfc.gp.averaging import evidence_weights

SCALE_MEMORY = 300  # rows; the scale has to suit the recent past most
SETTLED, MOST_ROUNDS = 0.04, 3  # a power that moves by less needs no further round
TRICKLE, GROSS = 0.25, 4.0  # a lockdown leaves this share of the level, and is so many errors deep


def learn(
    design: Design, rows: Rows, support: Support, curved: bool, prior: Prior
) -> tuple[Learned, Array]:
    """Go round the unknowns, from the amplitudes' prior. `curved` allows λ < 1.

    With the result come the times of any lockdowns, which were left out.
    """

    def started(rows: Rows) -> Learner:
        scale = Scale.of(rows.values, support, 0.5 if curved else 1.0)
        learner = Learner(Learned(design, support, prior, scale, design.kernels.prior), rows)
        if learner.select(learner.given, first=True):
            learner.select(learner.given)  # large effects hide small ones
        return learner

    learner = started(rows)
    if len(lockdowns := learner.lockdowns()):
        learner = started(rows[~np.isin(rows.t, lockdowns)])
    changed = True
    for turn in range(MOST_ROUNDS):
        moved = curved and learner.weigh_scales(unless_within=0 if changed else SETTLED)
        if not (changed or moved):
            break
        learner.fit_amplitudes()
        # Lags and interactions wait until the GP has had its chance to explain the series.
        changed = learner.select(learner.given, refine=True) and turn == 0
    return learner.learned, lockdowns


class Learner:
    """What has been `learned` so far from these rows. Each method improves one part of it."""

    def __init__(self, learned: Learned, rows: Rows) -> None:
        self.learned, self.design, self.whole = learned, learned.design, rows
        self.used, self.edges = self.design.blocks(rows.t)
        self.order = np.unique(self.used, return_index=True)[1]  # by time, and each row once
        self.rows, self.columns = rows[self.used], dict[Term, Array]()
        self.y, self.z = self.rows.values, learned.scale.apply(self.rows.values)
        self.Phi, self.shares = learned.columns(self.rows), 0 * learned.beta
        self.blocks = Blocks.of(self.design.kernels, learned.variances, self.rows.t, self.edges)

    @property
    def residuals(self) -> Array:
        """z − Φβ."""
        return self.z - self.Phi @ self.learned.beta

    @cached_property
    def level(self) -> float:
        """The mean of the recent values, to which shared effects are relative."""
        return float(self.y[-self.design.block :].mean() or self.y.mean())

    @cached_property
    def given(self) -> dict[Term, float]:
        """The candidates that come from the regressors, holidays and long seasons."""
        sorts = candidates.holidays, candidates.long_seasons
        return dict(candidates.regressors(self.rows)) | {
            term: odds for sort in sorts for term, odds in sort(self.design, self.rows)
        }

    @cached_property
    def newton(self) -> Newton:
        """The search for the amplitudes, which goes on from where it last stopped."""
        return Newton(self.design.kernels, self.rows.t[self.order], self.design.window)

    def error_std(self, e: Array) -> Array:
        """σₜ, which is at least what the precision of the values implies."""
        rounding = self.learned.scale.rounding(self.y, self.learned.support.counts)
        std = local_std(e, self.rows, min(self.design.kernels.seasons, default=1))
        return np.maximum(std, rounding / np.median(self.blocks.one_step_std) + 1e-100)

    def select(
        self, given: dict[Term, float] | None, first: bool = False, refine: bool = False
    ) -> bool:
        """Choose the terms anew, and say if they changed. Without `given`, add no events."""
        design, rows, before = self.design, self.rows, self.learned.terms
        e = self.blocks.whiten(self.residuals)
        self.std = self.error_std(e)
        if first and np.abs(e / self.std).max() > SUSPICIOUS:
            # Gross values spoil the next errors too, but only one change each.
            changes = np.diff(self.z, prepend=self.z[0]) / self.blocks.one_step_std
            self.std = np.minimum(self.std, self.error_std(changes))
        alpha = self.blocks.scores(e / self.std**2)
        offered = dict(candidates.interventions(design, rows, e / self.std, alpha, self.std))
        if given is not None:
            offered |= given | dict(candidates.events(rows, alpha))
        if refine:
            offered.update(candidates.lags(design, rows, self.given, alpha))
            offered.update(candidates.refinements(design, rows, before, self.given))
        if offered := offered | before | dict.fromkeys(self.learned.prior, candidates.REFINEMENT):
            self._choose(offered)
        return self.learned.terms.keys() != before.keys()

    def _choose(self, offered: dict[Term, float]) -> None:
        """Forward selection among the terms offered, and the regression on those chosen."""
        kept = self.columns
        self.columns = {t: kept[t] if t in kept else t.columns(self.rows) for t in offered}
        term = np.repeat(np.arange(len(offered)), [c.shape[1] for c in self.columns.values()])
        mean, known = np.transpose([self._belief(each) for each in offered])
        gram = self.blocks.gram([*self.columns.values(), self.z[:, None]], self.std)
        gram, Q = gram[:-1, :-1], gram[-1, :-1] - gram[:-1, :-1] @ mean[term]

        def regress(v: Array) -> None:
            own, terms = v[term] > 0, dict(compress(offered.items(), v))
            covariance = covariance_of(gram[own][:, own], v[term[own]])
            number, beta = np.cumsum(v > 0)[term[own]] - 1, mean[term[own]] + covariance @ Q[own]
            self.learned = replace(
                self.learned, terms=terms, term=number, beta=beta, covariance=covariance
            )
            self.shares = 1 - covariance.diagonal() / v[term[own]]  # that the data determines

        v = forward_selection(gram, Q, term, offered, known, max(len(self.y) // 5, 1))
        regress(v)
        if (chances := self._repeated()).min(initial=1) < 1:
            sizes = np.bincount(term, gram.diagonal()) / np.bincount(term)
            v[v > 0] = doubted(v[v > 0], chances, sizes[v > 0])
            regress(v)
        self.Phi = side_by_side([self.columns[each] for each in self.learned.terms], len(self.y))

    def _belief(self, term: Term) -> tuple[float, float]:
        """A coefficient's prior mean and variance on the present scale, if a panel gave it any."""
        if (belief := self.learned.prior.get(term)) is None:
            return 0.0, 0.0
        mean, slope = self.learned.scale.from_relative(belief.mean, self.level, term.is_flag)
        return float(mean), float(slope * belief.std) ** 2

    def _repeated(self) -> Array:
        """For each term from 0 to 1: how far its evidence is more than one occasion's."""
        effects = {t: self.columns[t] @ beta for t, beta in self.learned.coefficients.items()}
        chances, order = dict.fromkeys(effects, 1.0), np.argsort(self.rows.t)
        if claimed := [term for term in effects if term.cycle and term not in self.learned.prior]:
            stack = np.array([self.z - sum(effects.values()), *map(effects.get, claimed)])
            e, *whitened = (self.blocks.whiten(stack.T) / self.std[:, None])[order].T
            for term, own in zip(claimed, whitened):
                exposure = np.square(self.columns[term]).sum(axis=1)[order]
                chances[term] = repeated(self.rows.t[order], term.cycle, own * (e + own), exposure)
        return np.array(list(chances.values()))

    def _coefficients_for(self, Z: Array) -> Array:
        """The mean of β for each column of Z."""
        learned = self.learned
        mean = np.array([self._belief(term)[0] for term in learned.terms])[learned.term, None]
        alpha = self.blocks.scores(self.blocks.whiten(Z - self.Phi @ mean) / self.std[:, None] ** 2)
        return mean + learned.covariance @ (self.Phi.T @ alpha)

    def weigh_scales(self, unless_within: float) -> bool:
        """Take the posterior mean of the power λ, and say if it moved. All powers share L."""
        learned, y = self.learned, self.y[:, None]
        scales = Scale.of(self.whole.values, learned.support, POWERS)
        # A row says less about the scale as it ages, or as an outlier's own column explains it.
        explained = self.Phi @ (self.shares * learned.marks(lambda t: t.component == "noise"))
        weights = (1 - explained).clip(1e-9) * np.exp((self.used - len(self.whole)) / SCALE_MEMORY)
        weights[self.edges[:-1]] = 0  # these only tell the level
        Z = scales.apply(y)
        squares = weights @ self.blocks.whiten(Z - self.Phi @ self._coefficients_for(Z)) ** 2
        evidence = weights @ scales.log_slope(y) - weights.sum() / 2 * np.log(squares + 1e-30)
        chances = evidence_weights(evidence + LOG_PRIOR)
        if abs(chances @ scales.power - learned.scale.power) < unless_within:
            return False
        scale = Scale.of(self.whole.values, learned.support, chances @ scales.power, chances[0])
        self.learned, self.z = replace(learned, scale=scale), scale.apply(self.y)
        self.learned = replace(self.learned, beta=self._coefficients_for(self.z[:, None])[:, 0])
        return True

    def fit_amplitudes(self) -> None:
        """Those of what the regression leaves."""
        variances = self.newton.maximize(self.residuals[self.order])
        self.learned = replace(self.learned, variances=variances)
        self.blocks = Blocks.of(self.design.kernels, variances, self.rows.t, self.edges)

    def lockdowns(self) -> Array:
        """The times at which the series sank to a trickle, from which it came back."""
        learned, order = self.learned, self.order
        if not learned.interventions:
            return np.empty(0)
        path = self.Phi @ (learned.beta * learned.marks(lambda t: isinstance(t, Intervention)))
        depth = np.minimum(np.maximum.accumulate(path[order]), path[-1]) - path[order]
        sunk = depth > GROSS * np.median(self.std * self.blocks.one_step_std)
        y, t, lockdowns = self.y[order] - min(self.y.min(), 0), self.rows.t[order], [np.empty(0)]
        for first, end in np.flatnonzero(np.diff(sunk, prepend=False, append=False)).reshape(-1, 2):
            if not (first and 2 < end - first < len(y) / 3):  # an outlier keeps its column
                continue
            # The lull between two promotions is deep too, but is no lower than what lies around.
            sides = y[max(2 * first - end, 0) : first], y[end : 2 * end - first]
            if y[first:end].mean() < TRICKLE * min(map(np.median, sides)):
                lockdowns.append(t[first:end])
        return np.concatenate(lockdowns)
