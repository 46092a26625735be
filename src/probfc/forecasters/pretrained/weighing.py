"""Another forecaster and the network together: their quantiles, averaged by their record.

Both forecast the series' recent past from a dozen origins. With r the mean log ratio of the
network's pinball loss to the forecaster's, shrunk towards 0 where the record is short,

    quantile = w · the forecaster's + (1 − w) · the network's,    w = 1 / (1 + exp(−6 r))

If the average of the two has missed too often, it is widened. The network sees the series less the
effects that the forecaster knows of, which are then put back.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from probfc._checks import Array
from probfc.distributions import Distribution, Support
from probfc.distributions.quantile_function import (
    LEVELS,
    SCORES,
    PathsLike,
    QuantileFunction,
    interpolate,
)
from probfc.forecasters.hindsight import origins_of
from probfc.forecasters.pretrained.network import PriorFittedNetwork
from probfc.forecasters.pretrained.questions import Question
from probfc.series import Exog, Series, as_series

if TYPE_CHECKING:
    from probfc.forecasters.structural import FittedStructuralGP

SHARPNESS = 6
DOUBT = 6  # a record of so many independent forecasts counts by half
FEW = 3  # on a handful of values the network has no record, and takes any rise for a trend
LEADS = 6  # that are scored at each origin
DECILES = slice(6, -6, 2)  # of a table's levels
SLACK = 0.1  # of the better mean loss, added to each origin's, so that no lucky one decides


class Opinion(NamedTuple):
    """What the network says of a series' future, and how it has done beside the forecaster."""

    quantiles: Array  # (steps, LEVELS), with the known effects put back
    log_ratio: float | Array  # one for all steps, or a column with one for each
    stretch: float = 1.0  # by which the average has been too narrow

    @property
    def weight(self) -> float | Array:
        """The forecaster's weight."""
        return expit(SHARPNESS * self.log_ratio)

    def joined_with(
        self, own: Distribution, bounds: Support, calm: Distribution | None = None
    ) -> QuantileFunction:
        """The weighted average with the forecaster's `own` forecast, whose paths it follows.

        If that allows for shocks which were hidden from the network, `calm` is the same without
        them. The network then stands in for a share of the calm one, and the shocks stay whole.
        """
        values = QuantileFunction.of(own, bounds.counts).values
        replaced = values if calm is None else QuantileFunction.of(calm, bounds.counts).values
        # The network knows no atoms, such as a slow seller's zero. They stay, and it has the less
        # say the more of the forecast they are.
        padded = np.pad(values, [(0, 0), (1, 1)], constant_values=np.nan)
        on_atom = (values == padded[:, 2:]) | (values == padded[:, :-2])
        free = ~(on_atom | (values < 0.5) & bounds.counts)
        share = (1 - self.weight) * free * free.mean(axis=1, keepdims=True)
        average = np.sort(values + share * (self.quantiles - replaced))
        average = interpolate(self.stretch * SCORES, SCORES, average)
        bounds = bounds._replace(lower=np.float64(bounds.lower), upper=np.float64(bounds.upper))
        joined = QuantileFunction(average, bounds).following(own)
        joined.sampler = WithCovariance(joined.marginals(), own)
        return joined


class WithCovariance(PathsLike):
    """Those paths, and their covariance if the template knows its own."""

    def cov(self) -> Array:
        """The template's correlation, times these marginals' standard deviations."""
        covariance = self.template.cov  # type: ignore[union-attr]
        factors = self.marginals.std / np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        return covariance * np.outer(factors, factors)


def second_opinions(
    network: PriorFittedNetwork,
    fits: Sequence["FittedStructuralGP"],
    futures: Sequence[Series | None],
    exogs: Sequence[Exog | None],
    tables: Sequence[Exog | None] | None = None,
) -> list[Opinion]:
    """The network's opinion of each fit's future, whose times are whole steps after its history.

    The network is shown the `tables` of regressors, if they are not the `exogs` that the fits take.
    """
    known = [
        fit._known_effects(future, exog, whole=False)
        for fit, future, exog in zip(fits, futures, exogs)
    ]
    questions, records = [], []
    for i, (fit, future) in enumerate(zip(fits, futures)):
        series = as_series(fit.history.with_values(known[i].values), known[i].periods or 1)
        ends, horizon = origins_of(series, None)
        steps = np.arange(0) if future is None else fit._steps_to(future)
        # One pass serves both: the future's rows are folded into rows like the record's.
        ahead = np.resize(len(series) - 1 + steps, (-(-len(steps) // LEADS), LEADS))
        every_end = np.concatenate([ends, np.full(len(ahead), len(series))])
        targets = np.vstack([scored_rows(ends, horizon), ahead])
        questions.append(
            Question(series, known[i].support.counts, every_end, targets, (tables or exogs)[i])
        )
        records.append((ends, horizon, len(steps)))

    opinions = []
    for i, answer in enumerate(network.answer(questions)):
        (ends, horizon, count), question = records[i], questions[i]
        past, ahead = np.split(known[i].restore(answer, question.targets), [len(ends)])
        rows = question.targets[: len(ends)]
        outcomes = np.where(np.isnan(known[i].values), np.nan, fits[i].history.values)
        own = quantiles_at(fits[i]._backtest(ends, horizon), rows - ends[:, None])
        independent = 1 + (ends[-1] - ends[0]) / horizon  # forecasts that overlap say the same
        r, stretch = judged(past, own, outcomes[rows], known[i].support, independent)
        r += (FEW / np.sum(~np.isnan(outcomes))) ** 2
        opinions.append(Opinion(ahead.reshape(-1, len(LEVELS))[:count], r, stretch))
    return opinions


def scored_rows(ends: Array, horizon: int) -> Array:
    """A few rows after each origin, spread over the horizon, and staggered to meet every phase."""
    stagger = np.arange(len(ends))[:, None] / len(ends)
    return ends[:, None] + ((np.arange(LEADS) + stagger) * horizon / LEADS).astype(int)


def quantiles_at(forecasts: Distribution, steps: Array) -> Array:
    """The tables of some steps of each forecast, from a batch of shape (origins, horizon)."""
    chosen = forecasts[np.arange(len(steps))[:, None], steps]
    return QuantileFunction.of(chosen, unrounded=True).values


def losses(quantiles: Array, outcomes: Array, bounds: Support) -> Array:
    """The pinball loss of the deciles at each origin, summed over its observed steps."""
    miss = outcomes[..., None] - quantiles[..., DECILES].clip(bounds.lower, bounds.upper)
    return np.nansum(miss * (LEVELS[DECILES] - (miss < 0)), axis=(1, 2))


def judged(
    network: Array, own: Array, outcomes: Array, bounds: Support, independent: float
) -> tuple[float, float]:
    """The log ratio of their losses, and the stretch that their average needed to cover 80%."""
    trust = independent / (independent + DOUBT)
    theirs, ours = (losses(each, outcomes, bounds) for each in (network, own))
    slack = SLACK * min(theirs.mean(), ours.mean()) + 1e-9 * np.mean(theirs + ours) or 1.0
    log_ratio = np.mean(np.log((theirs + slack) / (ours + slack)))

    deciles = bounds.nearest((network + own)[..., DECILES] / 2)
    missed = (outcomes < deciles[..., 0]) | (outcomes > deciles[..., -1])
    # The forecaster was fitted to these very outcomes, so too few misses are no reason to narrow.
    excess = max(missed.sum() / max(np.sum(~np.isnan(outcomes)), 1) - 0.2, 0)
    return float(trust * log_ratio), float(ndtri(0.9) / ndtri(0.9 - trust**2 * excess / 2))
