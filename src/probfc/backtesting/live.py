"""Conformal intervals for the forecast that is made today.

Fitting runs a backtest up to the present, and its scores calibrate one conformal state for each
horizon. `update` carries the same backtest on through the new data. So the live intervals are those
that `backtest(...).conformalize(method)` would report for the same origins.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from probfc._checks import Array, as_count
from probfc._run import with_progress
from probfc.backtesting.assorted import gather
from probfc.backtesting.origins import Schedule, require_room
from probfc.backtesting.thresholds import choose_warmup, delays, require_method, scores_needed
from probfc.conformal import Method
from probfc.conformal.bands import Band
from probfc.conformal.online import State, feed
from probfc.distributions import Distribution, Interval
from probfc.forecasters import Fitted, Forecaster
from probfc.series import Exog, Series


@dataclass(frozen=True)
class Conformalized(Forecaster):
    """Any forecaster, with intervals calibrated on its own past errors by a conformal `method`.

    The guarantee is the method's, for each horizon apart. `exog` must reach `horizon` steps past
    the history, both in `fit` and in `update`.

    Parameters
    ----------
    horizon
        The most steps that can be forecast.
    origins
        How many past forecasts to score when fitting. Left out, 100, or more if `method` waits
        for more, as far as the last half of the history allows.
    step, window, refit
        As in `backtest`, and they go on through `update`. `refit=None` learns once, at the first
        origin, and is much the fastest.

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
        if self.origins is not None:
            object.__setattr__(self, "origins", as_count(self.origins, "origins"))
        schedule = Schedule(self.forecaster, self.horizon, self.step, self.window, self.refit)
        object.__setattr__(self, "schedule", schedule)

    def _fit(self, history: Series, exog: Exog | None) -> "FittedConformalized":
        schedule, method = self.schedule, self.method
        lags = delays(schedule.horizon, schedule.step)
        room = max(len(history) // (2 * schedule.step), scores_needed(method))
        origins = self.origins or min(max(100, method.warmup(lags[-1])), room)
        choose_warmup(method, lags[-1], origins, spare=origins)  # refuse before the work, not after
        ends = schedule.ends(len(history), origins + lags[-1])
        base, forecasts = self.walk(history, ends, exog)
        states = []
        for column, delay in zip(self.scores(history, ends, forecasts).T, lags):
            known = column[:-delay]
            warmup = choose_warmup(method, delay, len(known), spare=len(known))
            states.append(method.start(known[:warmup], delay))
            feed(states[-1], known[warmup:])
        pending = forecasts[-lags[-1] :]
        return FittedConformalized(self, history, exog, base, states, pending, len(ends), 0)

    def walk(
        self, history: Series, ends: range, exog: Exog | None, base: Any = None, done: int = 0
    ) -> tuple[Any, list[Distribution]]:
        """The forecaster as fitted at the last of these origins, and its forecast at each."""
        forecasts: list[Distribution] = []
        steps = self.schedule.walk(history, ends, exog, base, done)
        for fitted, forecast in with_progress(steps, "calibrate", self.progress, len(ends)):
            if not forecasts:
                require_room(forecast, len(ends))
            base = fitted
            forecasts.append(forecast.marginals())
        return base, forecasts

    def scores(self, history: Series, ends: range, forecasts: list[Distribution]) -> Array:
        """The score of each forecast, or NaN where `history` does not hold its outcome."""
        rows = np.array(ends)[:, None] + np.arange(self.schedule.horizon)
        held = (rows >= 0) & (rows < len(history))
        y = np.where(held, history.values.take(rows, mode="clip"), np.nan)
        return self.band(gather(forecasts)).scores(y)

    def band(self, forecasts: Distribution) -> Band:
        """The band from which the method measures scores."""
        return Band.of(forecasts, self.method.alpha, self.method.score, self.method.side)


@dataclass(frozen=True, eq=False)
class FittedConformalized(Fitted):
    """`base` is the fitted forecaster, and `states` has the conformal state of each horizon."""

    base: Any
    states: list[State]
    pending: list[Distribution] = field(repr=False)  # forecasts with outcomes still to come
    origins: int  # how many have passed
    elapsed: int = field(repr=False)  # steps since the last of them

    def _predict(self, future: Series, exog: Exog | None) -> Interval:
        steps = len(future)
        if steps > len(self.states):
            raise ValueError(
                f"horizon is {steps}, but only {len(self.states)} step(s) were calibrated; "
                f"use Conformalized(..., horizon={steps})"
            )
        forecast = self.base.forecast(len(self.states), exog).distribution[:steps]
        return self.model.band(forecast).interval([s.threshold for s in self.states[:steps]])

    def _update(self, history: Series, exog: Exog | None) -> Self:
        model, step = self.model, self.model.schedule.step
        new = history[-1:].elapsed("step", since=self.history[-1:])[0]
        last = len(history) - int(new) - self.elapsed  # the history's length at the last origin
        if new < 0 or new % 1 or last < 1:
            raise ValueError(
                f"update needs the series so far with its new values after it; the model has seen "
                f"{self.history} and was given {history}"
            )
        ends = range(last + step, len(history) + 1, step)
        base, fresh = model.walk(history, ends, exog, self.base, self.origins)
        waiting, forecasts = len(self.pending), self.pending + fresh
        scored = range(last - (waiting - 1) * step, len(history) + 1, step)
        states = [state.copy() for state in self.states]
        for state, column in zip(states, model.scores(history, scored, forecasts).T):
            feed(state, column[waiting - state.delay : -state.delay])
        if len(history) not in ends:
            # Between origins the forecaster sees the newest values, and the thresholds wait.
            base = base.update(model.schedule.past(history, len(history)), exog)
        origins, elapsed = self.origins + len(ends), len(history) - scored[-1]
        return type(self)(
            model, history, exog, base, states, forecasts[-waiting:], origins, elapsed
        )
