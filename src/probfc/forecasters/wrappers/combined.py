"""The average of several forecasters, taken quantile by quantile:

    Q(τ) = Σ wₖ Qₖ(τ),    wₖ ≥ 0,    Σ wₖ = 1.

Models that miss in different ways partly cancel. An average of quantiles keeps their shape, where
an average of probabilities would be too wide. Weights that are learned minimise the pinball loss
of a backtest. They are drawn towards equal ones, which are hard to beat on little data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from probfc._checks import Array, as_array, as_count, check_fields, refuse_where
from probfc._optimize.adam import Adam
from probfc.distributions import Point
from probfc.distributions.quantile_function import QuantileFunction, bounds_of
from probfc.forecasters.base import Fitted, Forecaster, require_forecaster
from probfc.forecasters.hindsight import backtest_of, origins_of, outcomes_at, sample_of
from probfc.forecasters.panel.fits import learn, learns_across, one_step_errors
from probfc.forecasters.panel.runner import Runner
from probfc.series import Exog, Series

TAUS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])  # the levels that are scored
PRIOR_STD = 1.5  # of the logarithm of a weight, and of its change over the horizon
STEPS, RATE = 150, 0.1  # of Adam


@dataclass(frozen=True)
class Combined(Forecaster):
    """A weighted average of the forecasters' quantile functions.

    Parameters
    ----------
    forecasters : list of forecasters
        Any forecasters. Those with no use for `exog` are not given it.
    weights : list of float, optional
        One for each forecaster, or a row of them for each step; they are scaled to add up to 1.
        Left out, they are learned on a backtest, and the series of a panel share them.
    horizon : int, optional
        Weights are learned for each step up to this, and later steps keep the last. Left out, it
        comes from the season.

    References
    ----------
    Lichtendahl, Grushka-Cockayne and Winkler (2013). Is it better to average probabilities or
    quantiles? Management Science 59.

    Examples
    --------
    >>> import probfc as pf
    >>> Combined([pf.Naive(), pf.Drift()], weights=[1, 1]).fit([3, 6, 7]).forecast(2).median
    array([8., 9.])
    """

    forecasters: Sequence[Any]
    weights: Any = None
    horizon: int | None = None

    needs_grid = False  # for the forecasters to say
    takes_exog = True

    def __post_init__(self) -> None:
        if not isinstance(self.forecasters, list | tuple) or not self.forecasters:
            raise TypeError(f"forecasters must be a list of one or more, got {self.forecasters!r}")
        for forecaster in self.forecasters:
            require_forecaster(forecaster, "each of forecasters")
        vars(self).update(forecasters=tuple(self.forecasters))
        check_fields(self, weights=self._read_weights, horizon=as_count)

    def _read_weights(self, given: Any, name: str) -> tuple[Any, ...]:
        weights, count = as_array(given, name), len(self.forecasters)
        if weights.ndim not in (1, 2) or weights.shape[-1] != count:
            raise ValueError(
                f"weights has shape {weights.shape}, but there are {count} forecasters"
            )
        refuse_where(weights < 0, weights, "weights", "none may be negative")
        if not (total := weights.sum(axis=-1, keepdims=True)).all():
            raise ValueError("weights are all 0; at least one must be positive")
        scaled = (weights / total).tolist()
        return tuple(scaled if weights.ndim == 1 else map(tuple, scaled))

    @property
    def learns_across(self) -> bool:
        """Whether a series' forecast depends on the others in its panel."""
        return self.weights is None or any(map(learns_across, self.forecasters))

    def _learn(self, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner) -> Self:
        members = [
            learn(each, histories, exogs if _takes_exog(each) else dict.fromkeys(exogs), runner)
            for each in self.forecasters
        ]
        if self.weights is not None:
            return replace(self, forecasters=members)
        equal = replace(self, forecasters=members, weights=np.ones(len(members)))
        jobs = {key: (history, exogs[key]) for key, history in sample_of(histories).items()}
        misses = replace(runner, errors="collect").map(partial(_misses, equal), jobs, "weights")
        return replace(equal, weights=_best_weights(list(misses.values()))) if misses else equal

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        if exog is not None and not _takes_exog(self):
            raise ValueError(f"{self!r} has no use for exog; leave it out, or add pf.StructuralGP")
        if self.weights is None:
            return self._learn({0: history}, {0: exog}, Runner(progress=False))._fit(history, exog)
        pairs = zip(self.forecasters, self._tables(exog))
        return FittedCombined(self, history, exog, tuple(each.fit(history, x) for each, x in pairs))

    def _tables(self, exog: Any) -> list[Any]:
        return [exog if _takes_exog(each) else None for each in self.forecasters]


@dataclass(frozen=True, eq=False)
class FittedCombined(Fitted):
    """A fitted `Combined`. `members` are the fits of its forecasters."""

    members: tuple[Any, ...]

    @property
    def weights(self) -> Array:
        """The weights, with a row for each step and a column for each forecaster."""
        return np.atleast_2d(self.model.weights)

    def _predict(self, future: Series, exog: Exog | None) -> QuantileFunction:
        horizon = len(future) if future.regular else future.time
        used = np.asarray(self.weights.any(axis=0))
        parts = [
            member.forecast(horizon, table).distribution
            for member, table, wanted in zip(self.members, self.model._tables(exog), used)
            if wanted
        ]
        rows = np.minimum(self._steps_to(future), len(self.weights)) - 1
        tables = _lend_spread(np.stack([QuantileFunction.of(p).values for p in parts], axis=-1))
        average = np.vecdot(tables, self.weights[rows][:, None, used])
        # Paths follow those of the weightiest forecaster that has any.
        random = [part._joint and not isinstance(part, Point) for part in parts]
        template = parts[np.argmax(self.weights.mean(axis=0)[used] * random)]
        return QuantileFunction(average, bounds_of(parts)).following(template)

    def _update(self, history: Series, exog: Exog | None) -> Self:
        pairs = zip(self.members, self.model._tables(exog))
        members = tuple(member.update(history, table) for member, table in pairs)
        return replace(self, history=history, exog=exog, members=members)

    def _one_step_errors(self) -> Array | None:
        return one_step_errors(self.members[self.weights[0].argmax()])


def _takes_exog(forecaster: Any) -> bool:
    if isinstance(forecaster, Combined):
        return any(map(_takes_exog, forecaster.forecasters))
    if hasattr(forecaster, "forecaster"):  # a wrapper leaves it to the forecaster inside
        return _takes_exog(forecaster.forecaster)
    return getattr(forecaster, "takes_exog", True)


def _lend_spread(Q: Array) -> Array:
    """Quantiles (..., levels, forecasters), in which a point forecast has the others' mean spread.

    Taken as certain, it would narrow the average.
    """
    spread = Q - np.median(Q, axis=-2, keepdims=True)
    is_point = ~spread.reshape(-1, Q.shape[-1]).any(axis=0)
    return Q + is_point * spread.sum(axis=-1, keepdims=True) / max(np.sum(~is_point), 1)


def _misses(model: Combined, history: Series, exog: Any) -> tuple[Array, Array, float]:
    """y − Qₖ(τ) in a backtest (cases, levels, forecasters), each case's step, and its worth."""
    ends, horizon = origins_of(history, model.horizon)
    pairs = zip(model.forecasters, model._tables(exog))
    runs = [backtest_of(each, history, x, ends, horizon)[0] for each, x in pairs]
    quantiles = _lend_spread(np.stack([run._quantile(TAUS) for run in runs], axis=-1))
    y = outcomes_at(history, ends, horizon)
    origin, step = np.nonzero(~np.isnan(y))
    misses = y[origin, step, None, None] - quantiles[origin, step]
    # In units of the best forecaster's miss, every series counts alike.
    if not (unit := np.abs(misses).mean(axis=(0, 1)).min()) > 0:
        unit = np.abs(misses).mean() or 1.0
    outcomes = len(np.unique(ends[origin] + step))  # cases that share one tell little more
    return misses / unit, step, outcomes / len(step)


def _best_weights(backtests: list[tuple[Array, Array, float]]) -> Array:
    """The weights at each step: softmax(a + b × step), for the most probable a and b."""
    misses = np.concatenate([own for own, _, _ in backtests])
    step = np.concatenate([own for _, own, _ in backtests])
    worth = np.concatenate([np.full(len(own), each) for _, own, each in backtests])
    design = np.column_stack([np.ones(step.max() + 1), np.linspace(-0.5, 0.5, step.max() + 1)])
    theta = np.zeros((2, misses.shape[-1]))
    adam = Adam(theta)
    for rate in np.linspace(RATE, 0, STEPS):
        w = softmax(design @ theta, axis=1)[step]
        miss = np.vecdot(misses, w[:, None])  # as the weights add up to 1
        slope = (TAUS - (miss < 0)) * (2 * worth[:, None] / len(TAUS))  # of twice the pinball loss
        by_weight = np.einsum("nl,nlk->nk", slope, misses)
        by_logit = w * (by_weight - np.vecdot(by_weight, w)[:, None])
        adam.step(design[step].T @ by_logit + theta / PRIOR_STD**2, rate)
    return softmax(design @ theta, axis=1)
