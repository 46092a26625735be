"""A forecaster weighed against the network, after that has learned from the user's own series.

1. The forecaster fits a sample of the series, and shares among them what it can of their effects.
2. The network trains further on those series, less the effects that the forecaster knows.
3. Both forecast the latest rows, which the network has not seen, and are weighed by that record.
"""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

from probfc._checks import Seed, as_count, as_generator, as_seed, check_fields
from probfc.distributions import Distribution
from probfc.forecasters.base import Fitted, Forecaster, Learned
from probfc.forecasters.batches import in_groups
from probfc.forecasters.hindsight import sample_of
from probfc.forecasters.own import as_forecaster
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.fits import fit_each
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural import StructuralGP
from probfc.forecasters.wrappers.base import FittedWrapper, Wrapper
from probfc.forecasters.wrappers.pooled.lesson import Lesson
from probfc.forecasters.wrappers.pooled.past_only import as_names, with_blanks, without
from probfc.series import Exog, Series, as_exog
from probfc.series.kinds import TableLike


@dataclass(frozen=True)
class Pooled(Wrapper["FittedPooled"]):
    """Any forecaster, averaged with the pretrained network after that has learned from your data.

    The network trains further on a panel, or on one long series, and also reads the calendar and
    the regressors. The training grows with the data, from none on a few hundred rows. In
    `StructuralGP` it takes the pretrained network's place, and the series share their effects.

    Parameters
    ----------
    forecaster : forecaster
        The one to average with. Most are fitted anew at a few origins, to judge their weight.
    horizon : int, optional
        How far ahead the network learns to forecast. Left out, it comes from the season and
        the length of the series.
    past_only : list of names
        Regressors whose future is unknown. The network reads them up to each origin, and the
        forecaster not at all. Columns without names go by their positions.
    rng : int or Generator
        The seed of the training.

    Examples
    --------
    >>> import numpy as np
    >>> import probfc as pf
    >>> noise = np.random.default_rng(0).normal(size=(30, 60))
    >>> rising = {i: np.cumsum(1 + row) for i, row in enumerate(noise)}
    >>> forecast = Pooled(pf.Naive()).fit(rising).forecast(6)[0]
    >>> print(forecast.median[-1] > rising[0][-1] + 3)  # Naive alone stays at the last value
    True
    """

    forecaster: Forecaster
    horizon: int | None = None
    _: KW_ONLY
    past_only: Sequence[Hashable] = ()
    rng: Seed = 0

    def __post_init__(self) -> None:
        check_fields(self, forecaster=as_forecaster, horizon=as_count)
        vars(self).update(past_only=as_names(self.past_only), rng=as_seed(self.rng))

    @property
    def takes_exog(self) -> bool:
        return True

    @property
    def takes_many(self) -> bool:
        return True

    @property
    def _learned(self) -> bool:
        return False

    def _inner_exog(self, exog: Exog | None) -> Exog | None:
        known = without(exog, self.past_only)
        return known if self.forecaster.takes_exog else None

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        inner, data = self.forecaster, data.read_by(self)
        if isinstance(inner, StructuralGP):
            inner = replace(inner, network=False)
        # A bad series teaches nothing here. Its error is reported when it comes to be fitted.
        lenient = replace(runner, errors="collect")
        tables = lenient.map(self._inner_exog, {k: (x,) for k, x in data.exogs.items()}, "read")
        seen = replace(data, exogs=tables.results).only(tables)
        sample = fit_each(
            *inner._learn(seen, runner), seen.only(sample_of(seen.histories)), lenient
        )
        exogs, rng = [data.exogs[key] for key in sample], as_generator(self.rng)
        lesson, fits = Lesson.of(list(sample.values()), exogs, self.horizon, self.past_only, rng)
        model = Taught(sample.model, self.horizon, past_only=self.past_only, lesson=lesson)
        return model, {
            k: model._wrap(*data.only([k]).jobs()[k], (fit,)) for k, fit in zip(sample, fits)
        }


@dataclass(frozen=True, eq=False)
class Taught(Pooled):
    """What `Pooled` becomes. It fits any series, old or new, without learning again."""

    lesson: Lesson = field(kw_only=True, repr=False)

    @property
    def _learned(self) -> bool:
        return True

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        return self, {}

    def _fit_many(self, histories: Sequence[Series], exogs: Sequence[Exog | None]) -> list[Fitted]:
        fits = self.forecaster._fit_each(histories, list(map(self._inner_exog, exogs)))
        return list(map(self._wrap, histories, exogs, zip(map(self.lesson.shared_with, fits))))

    def _wrap(self, history: Series, exog: Exog | None, members: tuple[Fitted, ...]) -> Fitted:
        return FittedPooled(self, history, exog, members)


@dataclass(frozen=True, eq=False, repr=False)
class FittedPooled(FittedWrapper[Taught]):
    """A fitted `Pooled`. Print it to see the weights; `inner` is the forecaster's own fit.

    Parameters
    ----------
    model, history, exog, members : as in FittedWrapper
        What was fitted, to what, and the fit inside it.
    """

    @property
    def weight(self) -> float:
        """The forecaster's weight, about which each lead's varies. The network has the rest."""
        (opinion,) = self.model.lesson.opinions(
            [self.inner], [None], [self.exog], [self.inner.exog]
        )
        return 1.0 if opinion is None else float(opinion.weight)

    def _read_exog(
        self, exog: TableLike | None, history: Series, future: Series | None = None
    ) -> Exog | None:
        if self.model.past_only and self.exog and exog is not None:
            exog = with_blanks(as_exog(exog, history, future), self.exog, self.model.past_only)
        return super()._read_exog(exog, history, future)

    @classmethod
    def _predict_many(
        cls, fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
    ) -> list[Distribution]:
        def taught_alike(
            fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
        ) -> list[Distribution]:
            model, inner = fits[0].model, [fit.inner for fit in fits]
            return model.lesson.forecasts(inner, futures, exogs, [*map(model._inner_exog, exogs)])

        return in_groups((fit.model.lesson for fit in fits), taught_alike, fits, futures, exogs)

    def _update(self, history: Series, exog: Exog | None) -> Self:
        return replace(super()._update(history, self.model._inner_exog(exog)), exog=exog)

    def _components(self, future: Series | None, exog: Exog | None) -> dict[str, Forecast]:
        parts = super()._components(future, self.model._inner_exog(exog))
        return self._with_rest(parts, "network", future, exog)

    def __repr__(self) -> str:
        weight, steps = self.weight, self.model.lesson.steps
        return (
            f"Pooled: weight {weight:.2f} on the forecaster, and {1 - weight:.2f} on the network, "
            f"after {steps} further steps of training\n{self.inner!r}"
        )
