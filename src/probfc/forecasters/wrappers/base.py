"""What every wrapper shares: it hands a series to other forecasters, and reworks their answers.

    series ── _prepare ──> the inner forecasters ── _wrap ──> a fit, which holds their fits
    future ──── _ask ────> those fits ─────────── _combine ─> a distribution

Many series pass through together, so an inner forecaster still takes them in one array call.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Self, TypeVar

from probfc._checks import Array
from probfc.distributions import Distribution, Normal
from probfc.distributions.quantile_function import unrounded_median
from probfc.forecasters.base import Fit, Fitted, Forecaster, Learned
from probfc.forecasters.batches import predict_many
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.series import Exog, Series
from probfc.series.kinds import Horizon, TableLike
from probfc.series.result_table import Table

Question = tuple[Fitted, Series, Exog | None]  # a fit, a future and its regressors


class Wrapper(Forecaster[Fit]):
    """A dataclass with a `forecaster` inside. One with several overrides the two `_inner`s."""

    forecaster: Forecaster

    @property
    def needs_grid(self) -> bool:
        return False  # that is for the inner forecasters to say

    @property
    def takes_exog(self) -> bool:
        return any(each.takes_exog for each in self._inner)

    @property
    def takes_many(self) -> bool:
        return any(each.takes_many for each in self._inner)

    @property
    def learns_across(self) -> bool:
        return not self._learned or any(each.learns_across for each in self._inner)

    @property
    def _learned(self) -> bool:
        """False for a wrapper that has something of its own to learn, in `_learn`."""
        return True

    @property
    def _inner(self) -> Sequence[Forecaster]:
        return (self.forecaster,)

    def _with_inner(self, inner: Sequence[Forecaster]) -> Self:
        return replace(self, forecaster=inner[0])  # type: ignore[type-var]

    def _prepare(self, history: Series) -> Series:
        """What the inner forecasters see of a history."""
        return history

    def _wrap(self, history: Series, exog: Exog | None, members: tuple[Fitted, ...]) -> Fitted:
        """This wrapper's fit, from those of the inner forecasters."""
        raise NotImplementedError

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        return self._fit_many([history], [exog])[0]

    def _fit_many(self, histories: Sequence[Series], exogs: Sequence[Exog | None]) -> list[Fitted]:
        if not self._learned:
            return list(map(self._fit_as_panel, histories, exogs))
        seen, none = list(map(self._prepare, histories)), [None] * len(exogs)
        fits = [each._fit_each(seen, exogs if each.takes_exog else none) for each in self._inner]
        return list(map(self._wrap, histories, exogs, zip(*fits)))

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        """Let the inner forecasters learn, and wrap the fits that they made on the way."""
        if not any(each.learns_across for each in self._inner):
            return self, {}
        data = data.read_by(self)
        seen = data.changed(self._prepare)
        blind = replace(seen, exogs=dict.fromkeys(seen.exogs))
        inner, fits = zip(*(e._learn(seen if e.takes_exog else blind, runner) for e in self._inner))
        learned = self._with_inner(inner)
        return learned, {
            key: learned._wrap(*job, tuple(own[key] for own in fits))
            for key, job in data.jobs().items()
            if all(key in own for own in fits)
        }


Model = TypeVar("Model", bound=Wrapper)


@dataclass(frozen=True, eq=False)
class FittedWrapper(Fitted[Model]):
    """A fitted wrapper, such as `Transformed`.

    Parameters
    ----------
    model, history, exog : as in Fitted
        What was fitted, and to what.
    members : tuple of Fitted
        The fits of the forecasters inside it.
    """

    members: tuple[Fitted, ...]

    @property
    def inner(self) -> Fitted:
        """The fit of the forecaster inside, or of the first."""
        return self.members[0]

    def _ask(self, future: Series, exog: Exog | None) -> list[Question]:
        """The forecasts that `_combine` needs."""
        return [(member, future, exog_for(member, exog)) for member in self.members]

    def _combine(
        self, parts: list[Distribution], future: Series, exog: Exog | None
    ) -> Distribution:
        """This wrapper's forecast, from the answers to `_ask`."""
        raise NotImplementedError

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        return self._predict_many([self], [future], [exog])[0]

    @classmethod
    def _predict_many(
        cls, fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
    ) -> list[Distribution]:
        jobs = list(zip(fits, futures, exogs))
        asked = [fit._ask(future, exog) for fit, future, exog in jobs]
        answers = iter(predict_many(*zip(*chain.from_iterable(asked))))
        return [
            fit._combine(list(islice(answers, len(own))), future, exog)
            for (fit, future, exog), own in zip(jobs, asked)
        ]

    def _update(self, history: Series, exog: Exog | None) -> Self:
        seen = self.model._prepare(history).as_window()
        members = tuple(member.update(seen, exog_for(member, exog)) for member in self.members)
        return replace(self, history=history, exog=exog, members=members)

    def _one_step_errors(self) -> Array | None:
        return self.inner._one_step_errors()

    def _components(self, future: Series | None, exog: Exog | None) -> dict[str, Forecast]:
        return components_of(self.inner, future, exog)

    def effects(self, alpha: float = 0.1) -> Table:
        return self.inner.effects(alpha=alpha)

    def _with_rest(
        self, parts: dict[str, Forecast], name: str, future: Series | None, exog: Exog | None
    ) -> dict[str, Forecast]:
        """`parts`, of which `name` takes up what they lack of this fit's median over a future."""
        times = self.history if future is None else future
        others = sum(part.mean for own, part in parts.items() if own != name)
        rest = (
            0 * others if future is None else unrounded_median(self._predict(future, exog)) - others
        )
        return parts | {name: Forecast(Normal(rest, 0), times)}

    def components(
        self, horizon: Horizon | None = None, exog: TableLike | None = None
    ) -> dict[str, Forecast]:
        future = None if horizon is None else self.history.ahead(horizon)
        return self._components(future, self._read_exog(exog, self.history, future))


def exog_for(member: Fitted, exog: Exog | None) -> Exog | None:
    """The regressors, if this fit has a use for them."""
    return exog if member.model.takes_exog else None


def components_of(member: Fitted, future: Series | None, exog: Exog | None) -> dict[str, Forecast]:
    """An inner fit's components over a future, or else over its history."""
    horizon = None if future is None else len(future) if future.regular else future.time
    return member.components(horizon, exog_for(member, exog))
