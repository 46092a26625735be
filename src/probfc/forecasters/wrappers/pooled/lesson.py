"""What `Pooled` learns from a panel, and how that is joined to each series' own forecast.

`StructuralGP` knows effects, which the network is spared, and can cheaply forecast its own past.
So each of its series also has a record of its own. Any other forecaster has the panel's alone.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution
from probfc.distributions.quantile_function import LEVELS, QuantileFunction, bounds_of
from probfc.forecasters.base import Fitted
from probfc.forecasters.batches import in_groups, predict_many
from probfc.forecasters.hindsight import default_horizon
from probfc.forecasters.panel.copula import autoregression_errors
from probfc.forecasters.pretrained import weighing
from probfc.forecasters.pretrained.network import Network, shipped
from probfc.forecasters.pretrained.questions import Question
from probfc.forecasters.pretrained.weighing import Opinion
from probfc.forecasters.structural.fitted import FittedStructuralGP
from probfc.forecasters.support import read_support
from probfc.forecasters.wrappers.pooled import further
from probfc.forecasters.wrappers.pooled.plan import MOST_STEPS, Plan
from probfc.series import Exog, Series, as_series

Tables = Sequence[Exog | None]

RECORD_SERIES, RECORD_ORIGINS, MOST_ORIGINS = 60, 120, 30  # in all, in all, and in one series
TRUST = 0.7  # how far the panel's record outweighs a series' own, after the longest training


@dataclass(frozen=True, eq=False)
class Lesson:
    """The trained network, its record beside the forecaster, and a prior for the effects."""

    network: Network
    steps: int = 0
    log_ratio: float = 0.0  # of its loss to the forecaster's, on rows that it has not seen
    prior: dict | None = None

    @classmethod
    def of(
        cls,
        fits: list[Fitted],
        exogs: Tables,
        horizon: int | None,
        past_only: Sequence[Hashable],
        rng: np.random.Generator,
    ) -> tuple[Self, list[Fitted]]:
        """Learn from these fits, which come back with the effects that they have shared."""
        if not fits:
            return cls(shipped()), fits
        lesson = cls(shipped(), prior=FittedStructuralGP._share(fits) if len(fits) > 1 else None)
        fits = list(map(lesson.shared_with, fits))
        horizon = horizon or default_horizon(max((fit.history for fit in fits), key=len))
        wholes = list(map(_as_seen, fits, exogs))
        plan = Plan.of(wholes, list(map(_errors, fits)), horizon)
        network = further.train(wholes, plan, past_only, rng)
        needed = plan.steps or not isinstance(fits[0], FittedStructuralGP)
        r = _record(network, fits, wholes, plan) if needed else 0.0
        return replace(lesson, network=network, steps=plan.steps, log_ratio=r), fits

    def shared_with(self, fit: Fitted) -> Fitted:
        """A fit under the panel's prior for the effects, if it has any use for one."""
        return fit._given(self.prior) if self.prior and isinstance(fit, FittedStructuralGP) else fit

    def forecasts(
        self, fits: Sequence[Fitted], futures: Sequence[Series], exogs: Tables, known: Tables
    ) -> list[Distribution]:
        """The weighted averages. The network reads `exogs`, and the fits the `known` columns."""
        opinions = self.opinions(fits, futures, exogs, known)
        return in_groups(map(type, fits), _joined, fits, futures, known, opinions)

    def opinions(
        self, fits: Sequence[Fitted], futures: Sequence[Series | None], exogs: Tables, known: Tables
    ) -> list[Opinion | None]:
        """The network's opinion of each future, or None where that is off the series' grid."""

        def ask(kinds: Sequence[type | None], *columns: Sequence) -> Sequence[Opinion | None]:
            if kinds[0] is None:
                return [None] * len(kinds)
            return (self._with_records if kinds[0] is FittedStructuralGP else self._plain)(*columns)

        kinds = [type(fit) if fit._on_grid(future) else None for fit, future in zip(fits, futures)]
        return in_groups(kinds, ask, kinds, fits, futures, exogs, known)

    def _with_records(
        self, fits: Sequence[Fitted], futures: Sequence[Series | None], exogs: Tables, known: Tables
    ) -> list[Opinion]:
        trust = TRUST * self.steps / MOST_STEPS
        return [
            own._replace(log_ratio=trust * self.log_ratio + (1 - trust) * own.log_ratio)
            for own in weighing.second_opinions(self.network, fits, futures, known, exogs)
        ]

    def _plain(
        self, fits: Sequence[Fitted], futures: Sequence[Series | None], exogs: Tables, known: Tables
    ) -> list[Opinion]:
        questions = []
        for fit, future, exog in zip(fits, futures, exogs):
            ends, steps = (
                np.array([len(fit.history)]),
                fit._steps_to(future or fit.history.ahead(1)),
            )
            questions.append(
                replace(_as_seen(fit, exog), ends=ends, targets=ends + steps[None] - 1)
            )
        return [Opinion(answer[0], self.log_ratio) for answer in self.network.answer(questions)]


def _as_seen(fit: Fitted, exog: Exog | None) -> Question:
    """A whole series as the network sees it, with no origins yet."""
    series, nowhere = fit.history, np.empty(0, int)
    if not isinstance(fit, FittedStructuralGP):
        return Question(series, read_support(series.values, None).counts, nowhere, nowhere, exog)
    known = fit._known_effects(None, fit.exog)
    series = as_series(series.with_values(known.values), known.periods or 1)
    return Question(series, known.support.counts, nowhere, nowhere, exog)


def _errors(fit: Fitted) -> Array:
    errors = fit._one_step_errors()
    return autoregression_errors(fit.history) if errors is None else errors


def _record(network: Network, fits: list[Fitted], wholes: list[Question], plan: Plan) -> float:
    """The mean log ratio of the network's loss to the forecaster's, on the rows held out."""
    long = [i for i, fit in enumerate(fits) if len(fit.history) >= 2 * plan.held_out]
    chosen = long[:: len(long) // RECORD_SERIES + 1]
    horizon, ratios = min(plan.horizon, plan.held_out), []
    count = np.clip(RECORD_ORIGINS // max(len(chosen), 1), 2, MOST_ORIGINS)
    back = np.unique(np.linspace(horizon, plan.held_out, count).astype(int))[::-1]
    ends = {i: len(fits[i].history) - back for i in chosen}
    asked = [
        replace(wholes[i], ends=e, targets=weighing.scored_rows(e, horizon))
        for i, e in ends.items()
    ]
    for i, question, answer in zip(chosen, asked, network.answer(asked)):
        fit, rows = fits[i], question.targets
        try:
            past = fit._backtest(question.ends, horizon)
        except ValueError:  # too short for the forecaster at those origins
            continue
        if isinstance(fit, FittedStructuralGP):
            answer = fit._known_effects(None, fit.exog).restore(answer, rows)
        own = _with_spread(weighing.quantiles_at(past, rows - question.ends[:, None]), answer)
        outcomes, bounds = (
            fit.history.values[rows] + 0 * question.series.values[rows],
            bounds_of([past]),
        )
        ratios.append(
            weighing.log_ratio(*(weighing.losses(q, outcomes, bounds) for q in (answer, own)))
        )
    return float(np.mean(ratios)) if ratios else 0.0


def _joined(
    fits: Sequence[Fitted],
    futures: Sequence[Series],
    exogs: Tables,
    opinions: Sequence[Opinion | None],
) -> list[Distribution]:
    """The weighted averages, for fits of one class."""
    if isinstance(fits[0], FittedStructuralGP):
        return list(map(FittedStructuralGP._joined, fits, futures, exogs, opinions))
    forecasts = predict_many(fits, futures, exogs)
    for i, (own, opinion) in enumerate(zip(forecasts, opinions)):
        if opinion:
            values = _with_spread(
                QuantileFunction.of(own, unrounded=True).values, opinion.quantiles
            )
            average = opinion.weight * values + (1 - opinion.weight) * opinion.quantiles
            forecasts[i] = QuantileFunction(average, bounds_of([own])).following(own)
    return forecasts


def _with_spread(own: Array, network: Array) -> Array:
    """A point forecast is lent the network's spread, or it would narrow the average."""
    is_point = not np.ptp(own, axis=-1).any()
    return own + is_point * (network - network[..., len(LEVELS) // 2, None])
