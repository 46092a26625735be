"""What a fitted `StructuralGP` does: forecast, explain itself, and take in new data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from probfc._checks import Array
from probfc._run import one_blas_thread
from probfc.distributions import Distribution, Normal
from probfc.distributions.quantile_function import QuantileFunction, unrounded_median
from probfc.forecasters.base import Fitted
from probfc.forecasters.pretrained.network import shipped
from probfc.forecasters.pretrained.weighing import Opinion, second_opinions
from probfc.forecasters.result import Forecast
from probfc.forecasters.running import mix_in
from probfc.forecasters.structural.components import components
from probfc.forecasters.structural.effects import effects
from probfc.forecasters.structural.gp import ConditionedGP
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.known import KnownEffects
from probfc.forecasters.structural.learned import Prior
from probfc.forecasters.structural.sharing import needed_by, shared_prior, with_closures
from probfc.forecasters.support import NAMED, SupportLike
from probfc.series import Exog, Series
from probfc.series.kinds import Horizon, TableLike
from probfc.series.result_table import Table

if TYPE_CHECKING:
    from probfc.forecasters.structural.model import StructuralGP  # noqa: F401

MEMBERS = 40  # of a panel, that are enough to tell what it shares
SHOWN = 100  # the latest values, which the printed summary describes
LISTED = 6  # the most interventions or events of a sort that it names


@dataclass(frozen=True, eq=False, repr=False)
class FittedStructuralGP(Fitted["StructuralGP"]):
    """A `StructuralGP` that has seen a history. Print it to see what it found."""

    _gp: ConditionedGP
    _prior: Prior  # from the other series of a panel

    @classmethod
    @one_blas_thread()
    def _share(cls, fits: Sequence[Fitted]) -> Prior:
        """The prior that these fits give for their regressors, holidays, events and seasons."""
        members = [fit for fit in fits if isinstance(fit, cls)]
        members = members[:: max(len(members) // MEMBERS, 1)]
        prior = shared_prior([(fit._gp.learned, fit._rows()) for fit in members])
        return with_closures(prior, [(fit._gp.closures, fit._rows()) for fit in members])

    def _given(self, prior: Prior) -> Fitted:
        """The fit under a panel's prior. It is made anew only if it has any need of that."""
        if prior and needed_by(prior, self._rows()):
            return self.model._fit_under(prior, self.history, self.exog)
        return replace(self, _prior=prior)

    def _rows(self) -> Rows:
        """The rows of the history that count."""
        return self._gp.rows(self.history, self.exog)[self._gp.index]

    def _update(self, history: Series, exog: Exog | None) -> Fitted:
        if gp := self._gp.updated(history, exog, self.model.support):
            return replace(self, history=history, exog=exog, _gp=gp)
        return self.model._fit_under(self._prior, history, exog)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        return self._predict_many([self], [future], [exog])[0]

    @classmethod
    @one_blas_thread()
    def _predict_many(
        cls, fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
    ) -> list[Distribution]:
        return list(map(cls._joined, fits, futures, exogs, _opinions(fits, futures, exogs)))

    def _joined(self, future: Series, exog: Exog | None, opinion: Opinion | None) -> Distribution:
        """The whole forecast, given a network's opinion or none."""
        closed = self._gp.closures.ahead(self._gp.rows(future, exog))
        return mix_in(self._running(future, exog, opinion), *closed)

    def _running(self, future: Series, exog: Exog | None, opinion: Opinion | None) -> Distribution:
        """The forecast if the series runs. The network has seen no shocks, so they are added."""
        predictive = self._gp.predictive(self._gp.rows(future, exog))
        own = self._gp.restore(predictive)
        if opinion is None:
            return own
        calm = self._gp.restore(replace(predictive, shocks=[])) if predictive.shocks else None
        return opinion.joined_with(own, self._gp.learned.support, calm)

    def _known_effects(
        self, future: Series | None, exog: Exog | None, whole: bool = True
    ) -> KnownEffects:
        past = self._gp.rows(self.history, exog or self.exog)
        if future is None or not len(future):
            return KnownEffects.of(self._gp, past, None, np.arange(0), whole)
        return KnownEffects.of(
            self._gp, past, self._gp.rows(future, exog), self._steps_to(future), whole
        )

    def _one_step_errors(self) -> Array:
        return self._gp.one_step_errors(len(self.history))

    def _backtest(self, ends: Array, horizon: int) -> Distribution:
        """That of the GP alone. Rows at which the series was not running are given as they were."""
        table = self._gp.backtest(self.history, self.exog, ends, horizon)
        rows = np.minimum(ends[:, None] + np.arange(horizon), len(self.history) - 1)[..., None]
        values = np.where(self._gp.closures.skipped[rows], self.history.values[rows], table.values)
        return QuantileFunction(values, table.bounds)

    @one_blas_thread()
    def components(
        self, horizon: Horizon | None = None, exog: TableLike | None = None
    ) -> dict[str, Forecast]:
        """The parts that the series is a sum of, in its own units and with their bands.

        The trend carries the level, and seasons and regressors are centred on zero. Over a horizon
        they add up to the forecast's median, before that is rounded or held within bounds.

        Parameters
        ----------
        horizon : int or times, optional
            As in `forecast`. Left out, the components cover the history.
        exog : table, optional
            Regressors for those times, if the table given to `fit` stops short of them.

        Returns
        -------
        dict of Forecast
            "trend", "swings", and as far as the model has them each "season 12", "exog price",
            "holidays" and "events". "network" is how far the network moves the median, and is zero
            over the history. "closures" is what is lost while the series is not running.

        Examples
        --------
        >>> import probfc as pf
        >>> fitted = pf.StructuralGP("real").fit(pf.Series([13, 7] * 10, season=2))
        >>> fitted.components(2)["season 2"].mean.round(1)
        array([ 3., -3.])
        """
        gp, times = self._gp, self.history if horizon is None else self.history.ahead(horizon)
        table = self._read_exog(exog, self.history, times)
        rows = gp.rows(times, table)
        median = None if horizon is None else gp.predictive(rows).mixture().median
        parts = components(gp.posterior, rows, median)
        running = given = own = sum(part.mu for part in parts.values())
        if horizon is None:
            given = np.where(gp.closures.skipped, self.history.values, own)
        else:
            opinion, closed = _opinions([self], [times], [table])[0], gp.closures.ahead(rows)
            forecast = self._running(times, table, opinion)
            running = unrounded_median(forecast) if opinion else own
            given = np.where(closed[0] > 0, mix_in(forecast, *closed).median, running)
        if self.model.network and self.history.regular:
            parts["network"] = Normal(running - own, 0)
        if (given != running).any():
            parts["closures"] = Normal(given - running, 0)
        return {name: Forecast(part, times) for name, part in parts.items()}

    def effects(self, alpha: float = 0.1) -> Table:
        """How much each regressor, holiday and recurring event adds to a typical recent value.

        Parameters
        ----------
        alpha : float, default 0.1
            Each interval holds the effect with probability 1 − alpha.

        Returns
        -------
        Table
            The columns `name`, `kind`, `size`, `lower` and `upper`, in the data's units. A
            regressor's size is for one unit more of it, on average over its usual range. Events
            and the days around a holiday ("Easter -1") are listed only where the effect is clear.
            So is a regressor that acts later ("promo, 1 week later"), or differently at some times
            ("temp at 15:00"). An effect of which the data says nothing is NaN, printed "unknown".

        Examples
        --------
        >>> import probfc as pf
        >>> offer = np.arange(100) % 9 == 0
        >>> sold = np.random.default_rng(0).normal(50 + 20 * offer, 0.5)
        >>> pf.StructuralGP().fit(sold, {"offer": offer}).effects()["size"].round()
        array([20.])
        """
        return effects(self._gp.posterior, self._gp.closures, self._rows(), alpha)

    @property
    def support(self) -> SupportLike:
        """The values that forecasts can take: as stated, or "real", "positive" or "counts"."""
        names = (name for name, support in NAMED.items() if support == self._gp.learned.support)
        return self.model.support or next(names)

    @property
    def weight(self) -> float:
        """The GP's weight in the average, from its record. The network has the rest."""
        (opinion,) = _opinions([self], [None], [self.exog])
        return 1.0 if opinion is None else float(opinion.weight)

    @property
    def seasons(self) -> tuple[float, ...]:
        """The periods, in steps, that the history was long enough for."""
        return self._gp.learned.design.seasons

    @property
    def outliers(self) -> Array:
        """The times of the values that were set aside, those of a closure or a stuck value too."""
        return self.history.time[self._interventions()["outliers"]]

    @property
    def level_shifts(self) -> Array:
        """The times at which the level jumped and stayed."""
        return self.history.time[self._interventions()["level shifts"]]

    def _interventions(self) -> dict[str, Array]:
        """The history's rows at which one-off events are more likely than not."""
        gp, t = self._gp, self._gp.rows(self.history, None).t
        found = [
            each
            for each, size in gp.learned.interventions.items()
            if abs(size) > 3 * gp.posterior.usual_error
        ]
        longest = gp.learned.design.longest_outlier
        spans = np.reshape([(each.first, each.last) for each in found], (-1, 2))
        short = spans[:, 1] - spans[:, 0] < longest
        aside = np.isin(t, gp.lockdowns)
        for first, last, *_ in [*spans[short], *gp.closures.stoppages.runs]:
            aside |= (first <= t) & (t <= last)
        # A long change that ended is two shifts.
        shifts = np.union1d(
            t.searchsorted(spans[~short, 0]), t.searchsorted(spans[~short, 1], "right")
        )
        return {
            "outliers": np.flatnonzero(aside & ~np.isnan(self.history.values)),
            "level shifts": shifts[(shifts > 0) & (shifts < len(t))],
        }

    def __repr__(self) -> str:
        gp, table = self._gp, self.effects()
        rows = self._rows()[-SHOWN:]
        parts = components(gp.posterior, rows, None)
        sizes = ", ".join(f"{name} {part.mean.std():.3g}" for name, part in parts.items())
        lines = [
            f"StructuralGP fitted to {self.history}",
            f"support {self.support}, Box-Cox power {gp.learned.scale.power:.2f}",
            f"standard deviation over the last {len(rows)} values: {sizes}",
        ]
        if self.model.network and self.history.regular:
            weight = self.weight
            lines.append(f"weight {weight:.2f} on the GP, and {1 - weight:.2f} on the network")
        label, ticks = self.history.calendar.clock.label, self.history.ticks
        found = {f"{sort} at": map(label, ticks[at]) for sort, at in self._interventions().items()}
        found["events on"] = table["name"][table["kind"] == "event"][::-1]
        for heading, each in found.items():
            if names := list(each):
                more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
                lines.append(f"{heading} {', '.join(names[-LISTED:])}{more}")
        return "\n  ".join(lines)


def _opinions(
    fits: Sequence[FittedStructuralGP],
    futures: Sequence[Series | None],
    exogs: Sequence[Exog | None],
) -> list[Opinion | None]:
    """The network's opinion of each future, where it is asked for. It takes them all at once."""
    asked = [i for i, fit in enumerate(fits) if fit.model.network and fit._on_grid(futures[i])]
    if not asked:
        return [None] * len(fits)
    own = [fits[i] for i in asked], [futures[i] for i in asked], [exogs[i] for i in asked]
    opinions = dict(zip(asked, second_opinions(shipped(), *own)))
    return [opinions.get(i) for i in range(len(fits))]
