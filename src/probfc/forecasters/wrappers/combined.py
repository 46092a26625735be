"""The average of several forecasters, taken quantile by quantile:

    Q(τ) = Σ wₖ Qₖ(τ),    wₖ ≥ 0,    Σ wₖ = 1.

Models that miss in different ways partly cancel. An average of quantiles keeps their shape, where
an average of probabilities would be too wide. Weights that are learned minimise the pinball loss
of a backtest. They are drawn towards equal ones, which are hard to beat on little data.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from probfc._checks import Array, as_array, as_count, check_fields, refuse_where
from probfc._optimize.adam import Adam
from probfc.distributions import Distribution, Normal, Point
from probfc.distributions.quantile_function import QuantileFunction, bounds_of
from probfc.forecasters.base import Fitted, Forecaster, Learned, NoExplanation
from probfc.forecasters.hindsight import origins_of, outcomes_at, sample_of
from probfc.forecasters.own import as_forecaster
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.fits import fit_each
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.forecasters.wrappers.base import FittedWrapper, Question, Wrapper, components_of
from probfc.series import Exog, Series
from probfc.series.result_table import Table

Answer = TypeVar("Answer")

TAUS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])  # the levels that are scored
PRIOR_STD = 1.5  # of the logarithm of a weight, and of its change over the horizon
STEPS, RATE = 150, 0.1  # of Adam


@dataclass(frozen=True)
class Combined(Wrapper["FittedCombined"]):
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

    forecasters: Sequence[Forecaster]
    weights: ArrayLike | None = None
    horizon: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.forecasters, list | tuple) or not self.forecasters:
            raise TypeError(f"forecasters must be a list of one or more, got {self.forecasters!r}")
        inner = tuple(as_forecaster(each, "each of forecasters") for each in self.forecasters)
        vars(self).update(forecasters=inner)
        check_fields(self, weights=self._read_weights, horizon=as_count)

    def _read_weights(self, given: ArrayLike, name: str) -> ArrayLike:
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
    def _learned(self) -> bool:
        return self.weights is not None

    @property
    def _inner(self) -> Sequence[Forecaster]:
        return self.forecasters

    def _with_inner(self, inner: Sequence[Forecaster]) -> Self:
        return replace(self, forecasters=inner)

    def _wrap(self, history: Series, exog: Exog | None, members: tuple[Fitted, ...]) -> Fitted:
        return FittedCombined(self, history, exog, members)

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        if self._learned:
            return super()._learn(data, runner)
        equal = replace(self, weights=np.ones(len(self.forecasters)))._learn(data, runner)
        lenient = replace(runner, errors="collect")
        fits = fit_each(*equal, data.only(sample_of(data.histories)), lenient)
        jobs = {key: (fitted,) for key, fitted in fits.items()}
        if not (misses := lenient.map(_misses, jobs, "weights")):
            return equal
        model = replace(cast(Combined, fits.model), weights=_best_weights(list(misses.values())))
        return model, {key: replace(fitted, model=model) for key, fitted in fits.items()}


@dataclass(frozen=True, eq=False)
class FittedCombined(FittedWrapper[Combined]):
    """A fitted `Combined`.

    Parameters
    ----------
    model, history, exog : as in Fitted
        What was fitted, and to what.
    members : tuple of Fitted
        The fits of its forecasters.
    """

    @property
    def weights(self) -> Array:
        """The weights, with a row for each step and a column for each forecaster."""
        return np.atleast_2d(np.asarray(self.model.weights))

    def _weights_at(self, future: Series) -> Array:
        return self.weights[np.minimum(self._steps_to(future), len(self.weights)) - 1]

    def _ask(self, future: Series, exog: Exog | None) -> list[Question]:
        return list(compress(super()._ask(future, exog), self.weights.sum(axis=0)))

    def _combine(
        self, parts: list[Distribution], future: Series, exog: Exog | None
    ) -> Distribution:
        used = np.asarray(self.weights.any(axis=0))
        tables = _lend_spread(np.stack([QuantileFunction.of(p).values for p in parts], axis=-1))
        average = np.vecdot(tables, self._weights_at(future)[:, None, used])
        # Paths follow those of the weightiest forecaster that has any.
        random = [part._joint and not isinstance(part, Point) for part in parts]
        template = parts[np.argmax(self.weights.mean(axis=0)[used] * random)]
        return QuantileFunction(average, bounds_of(parts)).following(template)

    def _one_step_errors(self) -> Array | None:
        return self.members[self.weights[0].argmax()]._one_step_errors()

    def _components(self, future: Series | None, exog: Exog | None) -> dict[str, Forecast]:
        """The weighted sum of the members' components. What the others add is "combination"."""
        weights = self.weights[:1] if future is None else self._weights_at(future)
        each = self._explained(lambda member: components_of(member, future, exog))
        share = np.maximum(weights[:, list(each)].sum(axis=1), 1e-12)
        sums: dict[str, Array] = defaultdict(lambda: np.zeros(1))
        for k, parts in each.items():
            for name, part in parts.items():
                weight = weights[:, k] / (share if name == "trend" else 1)  # the level stays whole
                sums[name] = sums[name] + weight * np.array([part.mean, part.std])
        summed = {name: Forecast(Normal(*both), part._future) for name, both in sums.items()}
        return self._with_rest(summed, "combination", future, exog)

    def effects(self, alpha: float = 0.1) -> Table:
        # Each member's effects times its mean weight: that is what the average is moved by.
        weights, numbers = self.weights.mean(axis=0), ("size", "lower", "upper")
        rows: dict[str, dict[str, Any]] = {}
        tables = self._explained(lambda member: member.effects(alpha=alpha))
        for k, table in tables.items():
            for i, name in enumerate(table["name"]):
                first = {column: table[column][i] for column in table} | dict.fromkeys(numbers, 0)
                row = rows.setdefault(name, first)
                row.update({n: row[n] + weights[k] * table[n][i] for n in numbers})
        return Table({c: np.array([row[c] for row in rows.values()]) for c in table}, table.index)

    def _explained(self, ask: Callable[[Fitted], Answer]) -> dict[int, Answer]:
        """The answer of each member that has one, by its position."""
        answers = {}
        for k in np.flatnonzero(self.weights.any(axis=0)).tolist():
            with suppress(NoExplanation):
                answers[k] = ask(self.members[k])
        if not answers:
            raise NoExplanation(f"nothing in {self.model!r} explains itself; add pf.StructuralGP")
        return answers


def _lend_spread(Q: Array) -> Array:
    """Quantiles (..., levels, forecasters), in which a point forecast has the others' mean spread.

    Taken as certain, it would narrow the average.
    """
    spread = Q - np.median(Q, axis=-2, keepdims=True)
    is_point = ~spread.reshape(-1, Q.shape[-1]).any(axis=0)
    return Q + is_point * spread.sum(axis=-1, keepdims=True) / max(np.sum(~is_point), 1)


def _misses(fitted: FittedCombined) -> tuple[Array, Array, float]:
    """y − Qₖ(τ) in a backtest (cases, levels, forecasters), each case's step, and its worth."""
    history = fitted.history
    ends, horizon = origins_of(history, fitted.model.horizon)
    runs = [member._backtest(ends, horizon) for member in fitted.members]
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
