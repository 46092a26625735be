"""How the trained network has done beside the forecaster, at each lead, on the rows held out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.distributions.quantile_function import LEVELS, bounds_of
from probfc.forecasters.base import Fitted
from probfc.forecasters.pretrained.network import PriorFittedNetwork
from probfc.forecasters.pretrained.questions import Question
from probfc.forecasters.pretrained.weighing import losses, quantiles_at
from probfc.forecasters.structural.fitted import FittedStructuralGP
from probfc.forecasters.wrappers.pooled.plan import Plan

SERIES, ORIGINS, MOST_ORIGINS = 60, 120, 40  # in all, in all, and in one series
LEADS = 12  # at the most, and closer together at the start


@dataclass(frozen=True, eq=False)
class Record:
    """About the log ratio of the network's pinball loss to the forecaster's."""

    mean: float = 0.0
    deviations: Sequence[float] | Array = (0.0,)  # from that, at each lead up to the horizon
    origins: float = 0.0  # about how many independent forecasts were scored

    @classmethod
    def of(
        cls,
        network: PriorFittedNetwork,
        fits: Sequence[Fitted],
        wholes: Sequence[Question],
        plan: Plan,
    ) -> Self:
        long = [i for i, fit in enumerate(fits) if len(fit.history) >= 2 * plan.held_out]
        chosen, horizon = long[:: len(long) // SERIES + 1], min(plan.horizon, plan.held_out)
        count = np.clip(ORIGINS // max(len(chosen), 1), 2, MOST_ORIGINS)
        back = np.unique(np.linspace(horizon, plan.held_out, count).astype(int))[::-1]
        leads = np.unique(np.geomspace(1, horizon, LEADS).round().astype(int))
        ends = [len(fits[i].history) - back for i in chosen]
        asked = [
            replace(wholes[i], ends=e, targets=e[:, None] + leads - 1) for i, e in zip(chosen, ends)
        ]
        gaps = []
        for i, question, answer in zip(chosen, asked, network.answer(asked)):
            with suppress(ValueError):  # the series was too short for the forecaster back then
                gaps += list(_loss_gaps(fits[i], question, answer, horizon))
        if len(gaps) < 2:
            return cls()
        origins = len(gaps) * min(plan.witnesses / len(chosen), 1)
        at_leads, errors = np.mean(gaps, axis=0), np.var(gaps, axis=0) / origins
        every = np.interp(np.arange(1, horizon + 1), leads, at_leads)
        # James-Stein: the leads differ by what their sampling errors do not account for.
        kept = max(1 - errors.mean() / (at_leads.var() or 1), 0)
        return cls(every.mean(), kept * (every - every.mean()), origins)

    def deviation_at(self, steps: Array) -> Array:
        """As a column. A step beyond the horizon is like its last."""
        return np.take(self.deviations, steps[:, None] - 1, mode="clip")


def _loss_gaps(fit: Fitted, question: Question, answer: Array, horizon: int) -> Array:
    """The network's loss less the forecaster's, over their mean at that lead: (origins, leads)."""
    rows, past = question.targets, fit._backtest(question.ends, horizon)
    if isinstance(fit, FittedStructuralGP):
        answer = fit._known_effects(None, fit.exog).restore(answer, rows)
    own = with_spread(quantiles_at(past, rows - question.ends[:, None]), answer)
    outcomes = np.where(np.isnan(question.series.values), np.nan, fit.history.values)[rows]
    each, bounds = (rows.size, 1), bounds_of([past])  # every step is scored alone
    networks, owns = (
        losses(q.reshape(*each, -1), outcomes.reshape(each), bounds).reshape(rows.shape)
        for q in (answer, own)
    )
    mean = (networks + owns).mean(axis=0) / 2
    return (networks - owns) / np.where(mean > 0, mean, 1)


def with_spread(own: Array, network: Array) -> Array:
    """A point forecast is lent the network's spread, or it would narrow the average."""
    is_point = not np.ptp(own, axis=-1).any()
    return own + is_point * (network - network[..., len(LEVELS) // 2, None])
