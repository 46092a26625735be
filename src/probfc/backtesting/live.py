"""Conformal intervals for the forecast that is made today.

Fitting runs a backtest up to the present, and its scores calibrate one conformal state for each
horizon. `update` carries the same backtest on through the new data. So the live intervals are those
that `backtest(...).conformalize(method)` would report for the same origins.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from probfc._checks import Array, as_count, check_fields
from probfc._run import require_memory, with_progress
from probfc.backtesting.origins import Schedule, evenly_spaced
from probfc.backtesting.thresholds import (
    feedback_delays,
    require_method,
    require_scores,
    scores_needed,
)
from probfc.conformal import Method
from probfc.conformal.bands import Band, usual_score
from probfc.conformal.online import State, feed
from probfc.distributions import Interval
from probfc.forecasters import Fitted, Forecaster
from probfc.forecasters.panel.fits import learn
from probfc.forecasters.panel.runner import Runner
from probfc.series import Exog, Series, as_exog


@dataclass(frozen=True)
class Conformalized(Forecaster):
    """Any forecaster, with intervals calibrated on its own past errors by a conformal `method`.

    The guarantee is the method's, for each horizon apart.

    Parameters
    ----------
    forecaster : forecaster
        The model whose forecasts are calibrated.
    method : conformal method
        Such as ``pf.conformal.ACI(alpha=0.1)``.
    horizon : int
        The most steps that can be forecast.
    origins : int, optional
        How many past forecasts to score when fitting. Left out, 100, or more if `method` waits
        for more, as far as the last half of the history allows.
    step : int
        The steps from one origin to the next. The origins go on through `update`.
    refit : int or None
        Relearn at every `refit`-th origin. None learns once, at the first, and is much the fastest.
    window : int, optional
        How many of the latest steps the forecaster sees. Left out, it sees the whole past.
    progress : bool
        Whether long work shows a progress bar.

    References
    ----------
    Wang and Hyndman (2024), "Online conformal inference for multi-step time series forecasting".

    Examples
    --------
    >>> import probfc as pf
    >>> model = Conformalized(pf.Naive(), pf.conformal.ACI(alpha=0.1), horizon=2)
    >>> fitted = model.fit(range(200)).update(range(201))
    >>> fitted.forecast(2).interval()
    (array([199., 198.]), array([201., 202.]))
    """

    forecaster: Any
    method: Method
    horizon: int = 12
    origins: int | None = None
    step: int = 1
    refit: int | None = 1
    window: int | None = None
    progress: bool = field(default=True, repr=False)
    schedule: Schedule = field(init=False, repr=False, compare=False)

    takes_exog: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_method(self.method)
        check_fields(self, horizon=as_count, origins=as_count, step=as_count)
        vars(self).update(schedule=Schedule(self.forecaster, self.window, self.refit))

    def _learn(self, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner) -> Self:
        """Learn across the rows before the first origin, so that every score is out of sample."""
        if not self.learns_across:
            return self
        early, tables = {}, {}
        for key, history in histories.items():
            with suppress(TypeError, ValueError):  # the series' own fit will report it
                tables[key] = None if exogs[key] is None else as_exog(exogs[key], history)
                early[key] = self.schedule.past(history, self._ends(history)[0])
        return replace(self, forecaster=learn(self.forecaster, early, tables, runner))

    def _fit(self, history: Series, exog: Exog | None) -> "FittedConformalized":
        method, ends = self.method, self._ends(history)
        base, made = self._walk(history, ends, exog, method.score)
        states, delays = [], feedback_delays(range(1, self.horizon + 1), self.step)
        for scores, delay in zip(_scores(made, history, exog).T, delays):
            known, warmup = scores[:-delay], method.warmup(delay)
            states.append(method.start(known[:warmup], delay, warmup=warmup))
            feed(states[-1], known[warmup:])
        return FittedConformalized(
            self, history, exog, base, states, made[-delays[-1] :], len(ends)
        )

    def _ends(self, history: Series) -> list[int]:
        """The length of the history at each origin: those to be scored, then those that wait."""
        waiting = math.ceil(self.horizon / self.step)
        origins = self.origins or self._usual_origins(len(history), waiting)
        require_scores(self.method, origins)
        work = f"calibrating {self.horizon:,} steps on {origins:,} origins"
        require_memory(12 * (origins + waiting) * self.horizon, work, "use fewer of either")
        return evenly_spaced(len(history), origins + waiting, self.step).tolist()

    def _usual_origins(self, length: int, delay: int) -> int:
        step, needed = self.step, scores_needed(self.method)
        if length <= (needed + delay - 1) * step:
            raise ValueError(
                f"the series is too short: {self.method} needs the scores of {needed} origins, "
                f"{step} step(s) apart, and it has {length} values; give more history, or lower "
                "step or raise alpha"
            )
        return min(max(100, self.method.warmup(delay)), max(length // (2 * step), needed))

    def _walk(
        self,
        history: Series,
        ends: Sequence[int],
        exog: Exog | None,
        score: str | None,
        base: Any = None,
        done: int = 0,
    ) -> tuple[Any, list["Pending"]]:
        """The forecaster as fitted at the last of these origins, and what it issued at each."""
        made = []
        fits = self.schedule.walk(history, ends, exog, base, done)
        for end, base in zip(ends, with_progress(fits, "calibrate", self.progress, len(ends))):
            future = history[:end].ahead(self.horizon)
            score = score or usual_score(base.forecast(len(future)).distribution)
            made.append(Pending(self.method, score, future, base).reduced(exog))
        return base, made


@dataclass(frozen=True, eq=False)
class Pending:
    """The forecast of `future` from one origin, kept until its outcomes have been scored.

    It is reduced to its `band` at once, unless `exog` stops short of the horizon. Then `base`, the
    forecaster as it stood, is kept, and asked for each step as that step's regressors arrive.
    """

    method: Method
    score: str
    future: Series
    base: Any
    band: Band | None = None

    def reduced(self, exog: Exog | None) -> Self:
        """The same without `base`, if `exog` lets it forecast every step."""
        if self.band or (exog and not exog.covers(self.future)):
            return self
        return replace(self, base=None, band=self.ask(self.base, len(self.future), exog))

    def ask(self, base: Any, steps: int, exog: Exog | None) -> Band:
        """The band of `base`'s next `steps`."""
        forecast = base.forecast(steps, exog).distribution
        return Band.of(forecast, self.method.alpha, self.score, self.method.side)

    def scores(self, history: Series, exog: Exog | None) -> Array:
        """The score of each step, or NaN where `history` does not hold its outcome."""
        y = history.at(self.future)
        if self.band:
            return self.band.scores(y)
        if steps := int(np.flatnonzero(~np.isnan(y)).max(initial=-1)) + 1:
            y[:steps] = self.ask(self.base, steps, exog).scores(y[:steps])
        return y


def _extremes(y: Array) -> Array:
    """The values that a support is likeliest to exclude: the lowest, highest and least whole."""
    return y[[np.nanargmin(y), np.nanargmax(y), np.nanargmax(y - np.floor(y))]]


def _scores(made: list[Pending], history: Series, exog: Exog | None) -> Array:
    return np.array([each.scores(history, exog) for each in made])


@dataclass(frozen=True, eq=False)
class FittedConformalized(Fitted):
    """`base` is the fitted forecaster, and `states` has the conformal state of each horizon."""

    base: Any = field(repr=False)
    states: list[State]
    pending: list[Pending] = field(repr=False)  # forecasts with outcomes still to come
    origins: int  # how many have passed

    def _predict(self, future: Series, exog: Exog | None) -> Interval:
        steps = len(future)
        if steps > len(self.states):
            raise ValueError(
                f"horizon is {steps}, but only {len(self.states)} step(s) were calibrated; "
                f"use Conformalized(..., horizon={steps})"
            )
        band = self.pending[-1].ask(self.base, steps, exog)
        # Bounds keep to the support unless a value outside it has been seen.
        band = band.unclipped(band.support.excludes(_extremes(self.history.values)[:, None]).any())
        return band.interval([state.threshold for state in self.states[:steps]])

    def _update(self, history: Series, exog: Exog | None) -> Self:
        model, step, latest = self.model, self.model.step, self.pending[-1]
        last = latest.future[:1].elapsed("step", since=history)[0]  # the history's length then
        if last < 1 or last % 1 or history[-1:].ticks < self.history[-1:].ticks:
            raise ValueError(
                f"update needs the series so far with its new values after it; the model has seen "
                f"{self.history} and was given {history}"
            )
        ends = range(int(last) + step, len(history) + 1, step)
        base, fresh = model._walk(history, ends, exog, latest.score, self.base, self.origins)
        waiting, made = len(self.pending), [each.reduced(exog) for each in self.pending] + fresh
        states = [state.copy() for state in self.states]
        for state, scores in zip(states, _scores(made, history, exog).T):
            feed(state, scores[waiting - state.delay : -state.delay])
        if len(history) not in ends:
            # Between origins the forecaster sees the newest values, and the thresholds wait.
            base = base.update(model.schedule.past(history, len(history)), exog)
        origins = self.origins + len(ends)
        return type(self)(model, history, exog, base, states, made[-waiting:], origins)
