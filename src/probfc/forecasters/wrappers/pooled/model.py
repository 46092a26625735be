"""A forecaster corrected by what its errors share across the series of a panel.

One series is too short to show that a forecaster tends to overshoot its trends, or is too sure of
itself after a jump. A panel's backtest shows it. A network learns the correction from such cases.
A new series has a second network, which learns from short stretches of the old ones.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from probfc._checks import Seed, as_count, as_generator, as_seed
from probfc.distributions import Distribution, Point
from probfc.distributions.quantile_function import SCORES, QuantileFunction
from probfc.forecasters.base import Fitted, Learned
from probfc.forecasters.hindsight import sample_of
from probfc.forecasters.own import as_forecaster
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.forecasters.wrappers.base import FittedWrapper, Wrapper
from probfc.forecasters.wrappers.pooled.cases import as_table, backtest, cases_of_stretches
from probfc.forecasters.wrappers.pooled.correction import Correction
from probfc.forecasters.wrappers.pooled.features import LEVELS, Context, Pattern, features
from probfc.series import Exog, Series

FEWEST_OLD = 5  # series, for a new one to borrow from


@dataclass(frozen=True)
class Pooled(Wrapper):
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

    _learned = False

    def __post_init__(self) -> None:
        vars(self).update(forecaster=as_forecaster(self.forecaster))
        horizon = None if self.horizon is None else as_count(self.horizon, "horizon")
        vars(self).update(horizon=horizon, rng=as_seed(self.rng))

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        histories, exogs = data.histories, data.exogs
        learned = Corrected(self.forecaster._learn(data, runner)[0], self.horizon, self.rng)
        jobs = {key: (history, exogs[key]) for key, history in sample_of(histories).items()}
        # A bad series teaches nothing here. Its error is reported when it comes to be fitted.
        task = partial(backtest, learned.forecaster, self.horizon)
        backtests = replace(runner, errors="collect").map(task, jobs, "backtest")
        if not backtests:
            return learned, {}
        pattern, rng = Pattern.of([histories[key] for key in backtests]), as_generator(self.rng)
        cases = []
        for key, (past, _) in backtests.items():
            context = Context(self.horizon, pattern, pattern.offset(histories[key]))
            cases.append(past.cases(histories[key], context, rng))
        learned = replace(learned, pattern=pattern, old=Correction.learn(cases, rng))
        sound = {key: y for key, y in histories.items() if key not in backtests.failures}
        learned = learned._learn_new(sound, exogs, runner)
        fits = {key: fit for key, (_, fit) in backtests.items()}
        return learned, {k: learned._wrap(f.history, f.exog, (f,)) for k, f in fits.items()}


@dataclass(frozen=True, eq=False)
class Corrected(Wrapper):
    """What `Pooled` becomes on a panel: a forecaster, and corrections for old and new series."""

    forecaster: Any
    horizon: int | None
    rng: Seed
    pattern: Pattern | None = field(default=None, repr=False)
    old: Correction | None = field(default=None, repr=False)
    new: Correction | None = field(default=None, repr=False)

    @property
    def strength(self) -> tuple[float, float]:
        """How much of the old series' shift and scale is used, each from 0 to 1."""
        return self.old.strength if self.old else (0.0, 0.0)

    def _learn_new(
        self, histories: dict[Any, Series], exogs: dict[Any, Any], runner: Runner
    ) -> Self:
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

    def _wrap(self, history: Series, exog: Exog | None, members: tuple[Fitted, ...]) -> Fitted:
        offset = self.pattern.offset(history) if self.pattern else None
        return FittedPooled(self, history, exog, members, offset)


@dataclass(frozen=True, eq=False)
class FittedPooled(FittedWrapper[Corrected]):
    """A fitted `Pooled`. `inner` is the fit that it corrects."""

    _offset: int | None = field(repr=False)  # the pattern's row at the history's first

    def _components(self, future: Series | None, exog: Exog | None) -> dict[str, Forecast]:
        return self._with_rest(super()._components(future, exog), "pooled", future, exog)

    def _combine(
        self, parts: list[Distribution], future: Series, exog: Exog | None
    ) -> Distribution:
        model, base = self.model, parts[0]
        is_new = bool(model.pattern and model.pattern.finds_new(self.history))
        correction = model.new if is_new else model.old
        if correction is None or model.pattern is None or not self.history.regular:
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
        if self.model.pattern and offset is not None and history.has_times:
            offset = self.model.pattern.offset(history)
        elif offset is not None:  # it was aligned by its end, which has now moved
            offset += history.start - self.history.start
        return replace(super()._update(history, exog), _offset=offset)
