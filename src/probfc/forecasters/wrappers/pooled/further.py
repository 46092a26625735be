"""Training the pretrained network further, on a user's own series (fine-tuning).

The calendar and the regressors join its inputs, with weights that start at zero, so it starts as
the pretrained network. It learns from earlier origins, and is checked on later ones. Where to stop
is not chosen but averaged: each checkpoint counts by its loss on those.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import softmax

from probfc._checks import Array
from probfc._run import one_blas_thread
from probfc.ensemble.mlp import MLP, count_weights
from probfc.forecasters.pretrained import training
from probfc.forecasters.pretrained.inputs import Features
from probfc.forecasters.pretrained.network import PriorFittedNetwork, shipped
from probfc.forecasters.pretrained.questions import Question, stacks_of
from probfc.forecasters.wrappers.pooled.calendar import calendar_inputs, cycles_of
from probfc.forecasters.wrappers.pooled.imputation import IMPUTATIONS, by_rubins_rule
from probfc.forecasters.wrappers.pooled.plan import Plan
from probfc.forecasters.wrappers.pooled.regressors import Regressors

RATE, NEW_RATE = 2.5e-4, 2e-3  # for the pretrained weights, and for those that start at zero
EVEN = np.ones_like(training.TAUS)  # a user's few tail events get no extra weight
CHECKPOINTS, SHARPNESS = 8, 2.0
TERM_SIZE = 3.0  # which lets a strong effect be learned in few steps
MEMORY = 600  # the rows before an origin over which regressors are smoothed


@dataclass(frozen=True, eq=False)
class FurtherTrained(PriorFittedNetwork):
    """A network that also reads the calendar and the regressors."""

    cycles: tuple[str, ...]
    regressors: Regressors

    def answer(self, questions: Sequence[Question]) -> list[Array]:
        answers = super().answer(questions)
        for i, question in enumerate(questions):
            if self.regressors.lacks_lags(question.exog, question.series[: question.ends.max()]):
                answers[i] = self._over_imputations(question)
        return answers

    def _over_imputations(self, question: Question) -> Array:
        draws = (replace(self.regressors, imputation=i) for i in range(IMPUTATIONS))
        networks = (replace(self, regressors=each) for each in draws)
        answers = [PriorFittedNetwork.answer(network, [question])[0] for network in networks]
        return by_rubins_rule(np.array(answers))

    def extended(self, cases: Features, questions: Sequence[Question]) -> Features:
        x, terms, spread = map(np.concatenate, zip(*map(self._covariates, questions)))
        # An effect is a number of the series' spreads, however calm or wild it is just now.
        ratio = (np.clip(spread, cases.scale / 10, cases.scale * 10) / cases.scale)[:, None]
        x = np.hstack([cases.x, x, np.log(ratio)], dtype=np.float32)
        terms = np.hstack([cases.terms, TERM_SIZE * ratio * terms], dtype=np.float32)
        return cases._replace(x=x, terms=terms)

    def _covariates(self, question: Question) -> tuple[Array, Array, Array]:
        """The new inputs and terms, and the series' spread, for each of a question's cases."""
        series, first = question.series, max(question.ends.min() - MEMORY, 0)
        times = series._like(np.empty(question.targets.max() + 1 - first), series.start + first)
        rows = question.ends[:, None] - 1 - first, question.targets - first
        x, terms = self.regressors.inputs_and_terms(question.exog, times, *rows)
        x = np.hstack([calendar_inputs(self.cycles, times, *rows), x])
        y = series.values[~np.isnan(series.values)][-2 * MEMORY :]
        return x, terms, np.full(len(x), np.abs(y - y.mean()).mean())


@one_blas_thread()
def train(
    wholes: list[Question], plan: Plan, past_only: Sequence[Hashable], rng: np.random.Generator
) -> PriorFittedNetwork:
    """The network after learning from these series."""
    earlier, later = plan.questions(wholes, rng)
    if not earlier:
        return shipped()
    histories, exogs = [each.series for each in wholes], [each.exog for each in wholes]
    regressors = Regressors.of(histories, exogs, past_only, plan.horizon)
    network = FurtherTrained(shipped().mlp, cycles_of(histories), regressors)
    (cases, outcomes), unseen = examples(network, earlier, rng), examples(network, later, rng)
    if not (len(outcomes) and len(unseen[1])):
        return shipped()

    mlp, checkpoints = widened(network.mlp, cases), []
    rates = np.where(mlp.theta == 0, NEW_RATE, RATE).astype(np.float32)
    descent = training.descend(mlp, cases, outcomes, plan.steps, rates, rng, EVEN)
    for _ in range(CHECKPOINTS):
        checkpoints.append(replace(network, mlp=mlp.like(mlp.theta.copy())))
        list(islice(descent, -(-plan.steps // (CHECKPOINTS - 1))))
    shares = softmax(-SHARPNESS * plan.evidence * log_losses(checkpoints, *unseen))
    theta = np.tensordot(shares, [each.mlp.theta for each in checkpoints], 1)
    return replace(network, mlp=mlp.like(theta))


def examples(
    network: PriorFittedNetwork, questions: list[Question], rng: np.random.Generator
) -> tuple[Features, Array]:
    """The cases of questions about the past, and their outcomes."""
    parts, outcomes = [], []
    for chosen, cases in stacks_of(questions):
        asked = [questions[i] for i in chosen]
        y = np.concatenate([each.series.values[each.targets].ravel() for each in asked])
        counts = np.repeat([each.counts for each in asked], asked[0].targets.size)
        kept = training.teachable(cases, y)
        parts.append(network.extended(cases, asked).take(kept))
        outcomes.append(training.scaled_outcomes(cases, y, counts, rng)[kept])
    return Features.join(parts), np.concatenate(outcomes)


def widened(mlp: MLP, cases: Features) -> MLP:
    """The same function, with zero weights from the new inputs and to the new terms."""
    sizes = [cases.x.shape[1], *mlp.sizes[1:-1], mlp.sizes[-1] + cases.terms.shape[1] - 1]
    wide = MLP(np.zeros((1, count_weights(sizes)), np.float32), sizes, mlp.activation)
    for new, old in zip([*wide.W, *wide.b], [*mlp.W, *mlp.b]):
        new[:, : old.shape[1], : old.shape[2]] = old
    return wide


def log_losses(networks: Sequence[PriorFittedNetwork], cases: Features, outcomes: Array) -> Array:
    """The log of each one's typical loss. Averaging square roots keeps one spike from deciding."""
    quantiles = [each.quantiles(cases) for each in networks]
    weights = training.case_weights(np.mean(quantiles, axis=0))
    losses = [training.pinball(q, outcomes, weights, EVEN)[0] for q in quantiles]
    return 2 * np.log(np.sqrt(losses).mean(axis=1, dtype=float))
