"""What `Pooled` learns from a panel, and how that is joined to each series' own forecast.

`StructuralGP` knows effects, which the network is spared, and can cheaply forecast its own past.
So each of its series also has a record of its own. Any other forecaster has the panel's alone.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution
from probfc.distributions.quantile_function import QuantileFunction, bounds_of
from probfc.forecasters.base import Fitted
from probfc.forecasters.batches import in_groups, predict_many
from probfc.forecasters.hindsight import ORIGINS
from probfc.forecasters.panel.copula import autoregression_errors
from probfc.forecasters.pretrained.network import PriorFittedNetwork, shipped
from probfc.forecasters.pretrained.questions import Question
from probfc.forecasters.pretrained.weighing import Opinion, second_opinions
from probfc.forecasters.structural.fitted import FittedStructuralGP
from probfc.forecasters.structural.learned import Prior
from probfc.forecasters.support import read_support
from probfc.forecasters.wrappers.pooled import further
from probfc.forecasters.wrappers.pooled.plan import MOST_STEPS, Plan, horizon_for
from probfc.forecasters.wrappers.pooled.record import Record, with_spread
from probfc.series import Exog, Series, as_series

Futures = Sequence[Series | None]  # None asks for the weight alone
Tables = Sequence[Exog | None]

TRUST = 0.7  # how far the panel's record outweighs a series' own, after the longest training


@dataclass(frozen=True, eq=False)
class Lesson:
    """The trained network, its record beside the forecaster, and a prior for the effects."""

    network: PriorFittedNetwork
    steps: int = 0
    record: Record = Record()
    prior: Prior | None = None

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
        horizon = horizon or horizon_for([fit.history for fit in fits])
        wholes = list(map(_as_seen, fits, exogs))
        plan = Plan.of(wholes, list(map(_errors, fits)), horizon)
        network = further.train(wholes, plan, past_only, rng)
        needed = plan.steps or not isinstance(fits[0], FittedStructuralGP)
        record = Record.of(network, fits, wholes, plan) if needed else Record()
        return replace(lesson, network=network, steps=plan.steps, record=record), fits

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
        self, fits: Sequence[Fitted], futures: Futures, exogs: Tables, known: Tables
    ) -> list[Opinion | None]:
        """The network's opinion of each future, or None where that is off the series' grid."""
        asks = [
            (self._with_own_records if isinstance(fit, FittedStructuralGP) else self._plain)
            if fit._on_grid(future)
            else _silent
            for fit, future in zip(fits, futures)
        ]
        return in_groups(
            asks, lambda asks, *jobs: asks[0](*jobs), asks, fits, futures, exogs, known
        )

    def _with_own_records(
        self, fits: Sequence[Fitted], futures: Futures, exogs: Tables, known: Tables
    ) -> list[Opinion]:
        trust = TRUST * self.steps / MOST_STEPS
        opinions = second_opinions(self.network, cast(list, fits), futures, known, exogs)
        for i, own in enumerate(opinions):
            r = trust * self.record.mean + (1 - trust) * own.log_ratio
            opinions[i] = own._replace(log_ratio=r + self._by_lead(fits[i], futures[i]))
        return opinions

    def _plain(
        self, fits: Sequence[Fitted], futures: Futures, exogs: Tables, _: Tables
    ) -> list[Opinion]:
        questions = []
        for fit, future, exog in zip(fits, futures, exogs):
            ends = np.array([len(fit.history)])
            targets = ends - 1 + fit._steps_to(future or fit.history.ahead(1))[None]
            questions.append(replace(_as_seen(fit, exog), ends=ends, targets=targets))
        # The weights were made for one series' record. A longer one counts for more.
        sureness = max(self.record.origins / ORIGINS, 1) ** 0.5
        return [
            Opinion(answer[0], sureness * (self.record.mean + self._by_lead(fit, future)))
            for fit, future, answer in zip(fits, futures, self.network.answer(questions))
        ]

    def _by_lead(self, fit: Fitted, future: Series | None) -> Array | float:
        return 0.0 if future is None else self.record.deviation_at(fit._steps_to(future))


def _silent(fits: Sequence[Fitted], *_: object) -> list[None]:
    return [None] * len(fits)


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


def _joined(
    fits: Sequence[Fitted],
    futures: Sequence[Series],
    exogs: Tables,
    opinions: Sequence[Opinion | None],
) -> list[Distribution]:
    """The weighted averages, for fits of one class."""
    if isinstance(fits[0], FittedStructuralGP):
        return list(map(type(fits[0])._joined, cast(list, fits), futures, exogs, opinions))
    forecasts = predict_many(fits, futures, exogs)
    for i, (own, opinion) in enumerate(zip(forecasts, opinions)):
        if opinion:
            values = with_spread(QuantileFunction.of(own, unrounded=True).values, opinion.quantiles)
            average = opinion.weight * values + (1 - opinion.weight) * opinion.quantiles
            forecasts[i] = QuantileFunction(average, bounds_of([own])).following(own)
    return forecasts
