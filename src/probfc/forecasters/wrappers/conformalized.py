"""Conformal intervals for the forecast that is made today.

Fitting runs a backtest up to the present, and its scores calibrate one conformal state for each
horizon. `update` carries the same backtest on through the new data. So the live intervals are those
that `backtest(...).conformalize(method)` would report for the same origins.
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

import numpy as np

from probfc._checks import Array, as_count, check_fields
from probfc._run import require_memory, with_progress
from probfc.conformal import Method
from probfc.conformal.bands import Band, usual_score
from probfc.conformal.horizons import (
    feedback_delays,
    require_method,
    require_scores,
    scores_needed,
)
from probfc.conformal.online import State, feed
from probfc.distributions import Distribution, Interval
from probfc.forecasters.base import Fitted, Forecaster, Learned
from probfc.forecasters.batches import forecast_many, in_groups
from probfc.forecasters.hindsight import fits_at
from probfc.forecasters.own import as_forecaster
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.wrappers.base import FittedWrapper, Question, Wrapper
from probfc.origins import Schedule, evenly_spaced
from probfc.series import Exog, Series


@dataclass(frozen=True)
class Conformalized(Wrapper["FittedConformalized"]):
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
    window : int, optional
        How many of the latest steps the forecaster sees. Left out, it sees the whole past.
    refit : int or None
        Relearn at every `refit`-th origin. None learns once, at the first, and is much the fastest.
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

    forecaster: Forecaster
    method: Method
    horizon: int = 12
    origins: int | None = None
    step: int = 1
    _: KW_ONLY
    window: int | None = None
    refit: int | None = 1
    progress: bool = field(default=True, repr=False)
    schedule: Schedule = field(init=False, repr=False, compare=False)

    needs_grid = True

    def __post_init__(self) -> None:
        require_method(self.method)
        check_fields(self, forecaster=as_forecaster)
        check_fields(self, horizon=as_count, origins=as_count, step=as_count)
        vars(self).update(schedule=Schedule(self.window, self.refit))

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        """Learn across the rows before the first origin, so that every score is out of sample."""
        if not self.learns_across:
            return self, {}
        early = data.read_by(self).changed(lambda y: self.schedule.past(y, self._ends(y)[0]))
        return replace(self, forecaster=self.forecaster._learn(early, runner)[0]), {}

    def _fit_many(self, histories: Sequence[Series], exogs: Sequence[Exog | None]) -> list[Fitted]:
        ends = list(map(self._ends, histories))
        return in_groups(map(len, ends), self._fit_in_step, histories, exogs, ends)

    def _fit_in_step(
        self, histories: Sequence[Series], exogs: Sequence[Exog | None], ends: Sequence[list[int]]
    ) -> list[Fitted]:
        """Fit series that have equally many origins, and so can pass them together."""
        bases, made = self._walk(histories, exogs, list(zip(*ends)), self.method.score)
        return list(map(self._calibrated, histories, exogs, bases, made))

    def _calibrated(
        self, history: Series, exog: Exog | None, base: Fitted, made: list["Pending"]
    ) -> Fitted:
        states, delays = [], feedback_delays(range(1, self.horizon + 1), self.step)
        for scores, delay in zip(_scores(made, history, exog).T, delays):
            known, warmup = scores[:-delay], self.method.warmup(delay)
            states.append(self.method.start(known[:warmup], delay, warmup=warmup))
            feed(states[-1], known[warmup:])
        waiting = made[-delays[-1] :]
        return FittedConformalized(self, history, exog, (base,), states, waiting, len(made))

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
        histories: Sequence[Series],
        exogs: Sequence[Exog | None],
        origins: Sequence[Sequence[int]],
        score: str | None,
        bases: Sequence[Fitted] = (),
        done: int = 0,
    ) -> tuple[Sequence[Fitted], list[list["Pending"]]]:
        """Each series' fit at the last of these origins, and what it issued at each."""
        made: list[list[Pending]] = [[] for _ in histories]
        walk = fits_at(
            self.forecaster, self.schedule, histories, exogs, origins, [*bases] or None, done
        )
        for bases in with_progress(walk, "calibrate", self.progress, len(origins)):
            issued = []
            for base, own in zip(bases, made):
                first = own[0].score if own else score or usual_score(base.forecast(1).distribution)
                issued.append(Pending(self.method, first, base.history.ahead(self.horizon), base))
            for own, pending in zip(made, _reduced(issued, exogs)):
                own.append(pending)
        return bases, made


@dataclass(frozen=True, eq=False)
class Pending:
    """The forecast of `future` from one origin, kept until its outcomes have been scored.

    It is reduced to its `Band` at once, unless `exog` stops short of the horizon. Then the
    forecaster as it stood is kept, and asked for each step as that step's regressors arrive.
    """

    method: Method
    score: str
    future: Series
    source: Band | Fitted

    def band_of(self, forecast: Distribution) -> Band:
        """The band that the method widens."""
        return Band.of(forecast, self.method.alpha, self.score, self.method.side)

    def scores(self, history: Series, exog: Exog | None) -> Array:
        """The score of each step, or NaN where `history` does not hold its outcome."""
        y = history.at(self.future)
        if isinstance(self.source, Band):
            return self.source.scores(y)
        if steps := int(np.flatnonzero(~np.isnan(y)).max(initial=-1)) + 1:
            y[:steps] = self.band_of(self.source.forecast(steps, exog).distribution).scores(
                y[:steps]
            )
        return y


def _reduced(made: Sequence[Pending], exogs: Sequence[Exog | None]) -> list[Pending]:
    """The same, with a band for the fit wherever the regressors let it forecast every step."""
    jobs = {
        i: (each.source, len(each.future), exog)
        for i, (each, exog) in enumerate(zip(made, exogs))
        if isinstance(each.source, Fitted) and (exog is None or exog.covers(each.future))
    }
    made = list(made)
    for i, forecast in zip(jobs, forecast_many(*zip(*jobs.values())) if jobs else ()):
        made[i] = replace(made[i], source=made[i].band_of(forecast.distribution))
    return made


def _extremes(y: Array) -> Array:
    """The values that a support is likeliest to exclude: the lowest, highest and least whole."""
    return y[[np.nanargmin(y), np.nanargmax(y), np.nanargmax(y - np.floor(y))]]


def _scores(made: list[Pending], history: Series, exog: Exog | None) -> Array:
    return np.array([each.scores(history, exog) for each in made])


@dataclass(frozen=True, eq=False)
class FittedConformalized(FittedWrapper[Conformalized]):
    """A fitted `Conformalized`.

    Parameters
    ----------
    model, history, exog : as in Fitted
        What was fitted, and to what.
    members : tuple of Fitted
        The fit of its forecaster, which is also `inner`.
    states : list
        The conformal state of each horizon.
    pending : list
        The forecasts whose outcomes are still to come.
    origins : int
        How many origins have passed.
    """

    states: list[State]
    pending: list[Pending] = field(repr=False)
    origins: int

    def _ask(self, future: Series, exog: Exog | None) -> list[Question]:
        if (steps := len(future)) > len(self.states):
            raise ValueError(
                f"horizon is {steps}, but only {len(self.states)} step(s) were calibrated; "
                f"use Conformalized(..., horizon={steps})"
            )
        return super()._ask(future, exog)

    def _combine(self, parts: list[Distribution], future: Series, exog: Exog | None) -> Interval:
        band = self.pending[-1].band_of(parts[0])
        # Bounds keep to the support unless a value outside it has been seen.
        band = band.unclipped(band.support.excludes(_extremes(self.history.values)[:, None]).any())
        return band.interval([state.threshold for state in self.states[: len(future)]])

    def _update(self, history: Series, exog: Exog | None) -> Self:
        model, step, latest = self.model, self.model.step, self.pending[-1]
        last = latest.future[:1].elapsed("step", since=history)[0]  # the history's length then
        if last < 1 or last % 1 or history[-1:].ticks < self.history[-1:].ticks:
            raise ValueError(
                f"update needs the series so far with its new values after it; the model has seen "
                f"{self.history} and was given {history}"
            )
        ends = range(int(last) + step, len(history) + 1, step)
        (base,), (fresh,) = model._walk(
            [history], [exog], [[end] for end in ends], latest.score, self.members, self.origins
        )
        waiting = len(self.pending)
        made = _reduced(self.pending, [exog] * waiting) + fresh
        states = [state.copy() for state in self.states]
        for state, scores in zip(states, _scores(made, history, exog).T):
            feed(state, scores[waiting - state.delay : -state.delay])
        if len(history) not in ends:
            # Between origins the forecaster sees the newest values, and the thresholds wait.
            base = base.update(model.schedule.past(history, len(history)).as_window(), exog)
        origins = self.origins + len(ends)
        return type(self)(model, history, exog, (base,), states, made[-waiting:], origins)

    def _one_step_errors(self) -> Array | None:
        return None  # intervals have no paths
