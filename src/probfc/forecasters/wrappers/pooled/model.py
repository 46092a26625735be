"""A forecaster corrected by what its errors share across the series of a panel.

One series is too short to show that a forecaster tends to overshoot its trends, or is too sure of
itself after a jump. A panel's backtest shows it. A network learns the correction from such cases.
A new series has a second network, which learns from short stretches of the old ones.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from probfc._checks import Array, Seed, as_count, as_generator, as_seed
from probfc.distributions import Distribution, Point
from probfc.distributions.quantile_function import SCORES, QuantileFunction
from probfc.forecasters.base import Fitted, Forecaster, require_forecaster
from probfc.forecasters.hindsight import sample_of
from probfc.forecasters.panel.fits import learn, one_step_errors
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.wrappers.pooled.cases import as_table, backtest, cases_of_stretches
from probfc.forecasters.wrappers.pooled.correction import Correction
from probfc.forecasters.wrappers.pooled.features import LEVELS, Context, Pattern, features
from probfc.series import Exog, Series

FEWEST_OLD = 5  # series, for a new one to borrow from


@dataclass(frozen=True)
class Pooled(Forecaster):
    """Any forecaster, corrected by a small network that learns from its errors across a panel.

    The correction moves and stretches each step's distribution, so paths, events and regressors
    survive. Its strength, which may be zero, is chosen on origins that the network has not seen.
    A new series borrows the season and the early course of the old ones.

    Parameters
    ----------
    forecaster : forecaster
        The one to correct. Most are fitted anew at a dozen origins of each series.
    horizon : int, optional
        Corrections are learned for each step up to this, and later steps are corrected as the
        last is. Left out, it comes from the season.
    rng : int or Generator
        The seed of the training.

    Examples
    --------
    >>> import probfc as pf
    >>> noise = np.random.default_rng(0).normal(size=(30, 60))
    >>> rising = {i: np.cumsum(1 + row) for i, row in enumerate(noise)}
    >>> forecast = Pooled(pf.Naive()).fit(rising).forecast(6)[0]
    >>> print(forecast.median[-1] > rising[0][-1] + 3)  # Naive alone stays at the last value
    True
    """

    forecaster: Any
    horizon: int | None = None
    _: KW_ONLY
    rng: Seed = 0

    needs_grid = False  # both are for the inner forecaster to say
    takes_exog = True
    learns_across = True

    def __post_init__(self) -> None:
        require_forecaster(self.forecaster, "forecaster")
        horizon = None if self.horizon is None else as_count(self.horizon, "horizon")
        vars(self).update(horizon=horizon, rng=as_seed(self.rng))

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        return self._learn({0: history}, {0: exog}, Runner(progress=False))._fit(history, exog)

    def _learn(self, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner) -> Any:
        learned = Corrected(
            learn(self.forecaster, histories, exogs, runner), self.horizon, self.rng
        )
        jobs = {key: (history, exogs[key]) for key, history in sample_of(histories).items()}
        # A bad series teaches nothing here. Its error is reported when it comes to be fitted.
        task = partial(backtest, learned.forecaster, self.horizon)
        backtests = replace(runner, errors="collect").map(task, jobs, "backtest")
        if not backtests:
            return learned
        pattern, rng = Pattern.of([histories[key] for key in backtests]), as_generator(self.rng)
        cases = []
        for key, (past, fitted) in backtests.items():
            context = Context(self.horizon, pattern, pattern.offset(histories[key]))
            cases.append(past.cases(histories[key], context, rng))
            if runner.executor is None:
                learned._fits[id(histories[key])] = (histories[key], fitted)
        learned = replace(learned, pattern=pattern, old=Correction.learn(cases, rng))
        sound = {key: y for key, y in histories.items() if key not in backtests.failures}
        return learned._learn(sound, exogs, runner)


@dataclass(frozen=True, eq=False)
class Corrected(Forecaster):
    """What `Pooled` becomes on a panel: a forecaster, and corrections for old and new series."""

    forecaster: Any
    horizon: int | None
    rng: Seed
    pattern: Pattern | None = field(default=None, repr=False)
    old: Correction | None = field(default=None, repr=False)
    new: Correction | None = field(default=None, repr=False)
    # The backtest's fits, by the id of their history, each kept until it is asked for once.
    _fits: dict[int, Any] = field(default_factory=dict, repr=False)

    needs_grid = False
    takes_exog = True
    learns_across = True

    @property
    def strength(self) -> tuple[float, float]:
        """How much of the old series' shift and scale is used, each from 0 to 1."""
        return self.old.strength if self.old else (0.0, 0.0)

    def _learn(self, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner) -> Self:
        """Learn the correction for new series, if there are any. An update may bring some."""
        if self.pattern is None:
            return self
        grown = {key: y for key, y in histories.items() if not self.pattern.finds_new(y)}
        old = [(history, exogs.get(key)) for key, history in sample_of(grown).items()]
        if len(grown) == len(histories) or len(old) < FEWEST_OLD:
            return self
        pattern, rng = Pattern.of([history for history, _ in old]), as_generator(self.rng)
        lenient = replace(runner, errors="collect")
        cases = cases_of_stretches(self.forecaster, self.horizon, old, pattern, lenient, rng)
        return replace(self, pattern=pattern, new=Correction.learn(cases, rng))

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        seen, inner = self._fits.pop(id(history), (None, None))
        if seen is not history:
            inner = self.forecaster.fit(history, exog)
        offset = self.pattern.offset(history) if self.pattern else None
        return FittedPooled(self, history, exog, inner, offset)


@dataclass(frozen=True, eq=False)
class FittedPooled(Fitted):
    """A fitted `Pooled`. `inner` is the fit that it corrects."""

    inner: Any
    _offset: int | None = field(repr=False)  # the pattern's row at the history's first

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        model, horizon = self.model, len(future) if future.regular else future.time
        base = self.inner.forecast(horizon, exog).distribution
        is_new = bool(model.pattern and model.pattern.finds_new(self.history))
        correction = model.new if is_new else model.old
        if correction is None or not self.history.regular:
            has_paths = base._joint and not isinstance(base, Point)
            return base if has_paths else as_table(base, self.history).following(base)
        table, first = as_table(base, self.history), int(np.isnan(self.history.values).argmin())
        past, quantiles = self.history[first:], table._quantile(LEVELS)[None]
        context = Context(model.horizon, model.pattern, self._offset, is_new).after(first)
        x, _ = features(past, np.array([len(past)]), self._steps_to(future), quantiles, context)
        values = table.at_score(correction(x[0], SCORES))
        return QuantileFunction(values, table.bounds).following(base)

    def _update(self, history: Series, exog: Exog | None) -> Self:
        offset = self._offset
        if offset is not None and history.has_times:
            offset = self.model.pattern.offset(history)
        elif offset is not None:  # it was aligned by its end, which has now moved
            offset += history.start - self.history.start
        inner = self.inner.update(history, exog)
        return replace(self, history=history, exog=exog, inner=inner, _offset=offset)

    def _one_step_errors(self) -> Array | None:
        return one_step_errors(self.inner)
