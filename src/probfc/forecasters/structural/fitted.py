"""What a fitted `StructuralGP` does: forecast, explain itself, and take in new data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from probfc._checks import Array
from probfc._run import one_blas_thread, require_memory
from probfc.distributions import Distribution, Mixture, Normal
from probfc.forecasters.base import Fitted
from probfc.forecasters.hindsight import tabulate
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural import explanation, hindcast
from probfc.forecasters.structural.demand import with_demand
from probfc.forecasters.structural.events import Labels
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.jumps import Jumps
from probfc.forecasters.structural.learned import Learned
from probfc.forecasters.structural.posterior import SeriesPosterior
from probfc.forecasters.structural.predictive import Predictive
from probfc.forecasters.structural.spread import MASSES, Spread
from probfc.forecasters.support import NAMED, read_support, stated_support
from probfc.series import Exog, Series
from probfc.series.result_table import Table

FLOATS_A_STEP = 500  # what a forecast and its quantiles need at their peak
MISFIT = 9.0  # an update that multiplies σ² by this much shows that what was learned is wrong
FEW_COUNTS = 10  # over about this many, the spread may fall below Poisson's
CHEAP = 250  # values
SHOWN = 100  # the latest values, which the printed summary describes
LISTED = 6  # the most shocks or events of a sort that it names


@dataclass(frozen=True, eq=False, repr=False)
class FittedStructuralGP(Fitted):
    """A `StructuralGP` that has seen a history. Print it to see what it found."""

    posterior: SeriesPosterior
    spread: Spread
    jumps: Jumps
    one_step: Normal  # the forecast of each z from those before it
    positions: Array  # the rows of the history that it is conditioned on

    @classmethod
    def conditioned(
        cls, model: Any, history: Series, exog: Exog | None, learned: Learned, rows: Rows
    ) -> Self:
        """Condition what was `learned` on `history`, whose observed values are at `rows`."""
        kept = learned.kept(rows)
        positions = np.flatnonzero(~np.isnan(history.values))[kept]
        z = learned.scale.apply(history.values[positions])
        posterior, fit = SeriesPosterior.of(learned, rows[kept], z)
        one, fit = posterior.under_mean_draw() if len(posterior.weights) > 1 else (posterior, fit)
        one_step, shocks = hindcast.one_step(one, fit)
        spread, jumps = Spread.of(one, fit, shocks), Jumps.of(posterior, rows)
        return cls(model, history, exog, posterior, spread, jumps, one_step, positions)

    @property
    def _learned(self) -> Learned:
        return self.posterior.learned

    @one_blas_thread()
    def _update(self, history: Series, exog: Exog | None) -> Any:
        # A short series has learned nothing but weights, which each new value changes.
        if len(self._learned.variances) == 1:
            seen = ~np.isnan(history.values)
            rows = self._learned.design.inputs.at(history, exog)[seen]
            support = read_support(history.values, self.model.support)
            if learned := self._learned.updated(rows, history.values[seen], support):
                new = self.conditioned(self.model, history, exog, learned, rows)
                if new.posterior.sigma2[0] < MISFIT * self.posterior.sigma2[0]:
                    return new
        return self.model._fit(history, exog)

    @one_blas_thread()
    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        steps = len(future)
        floats = steps * (FLOATS_A_STEP + 3 * self.posterior.Phi.shape[1])
        require_memory(floats, f"a horizon of {steps:,}", "ask for fewer steps")
        rows = self._learned.design.inputs.at(future, exog)
        forecast = self._restore(self._predictive(rows).mixture())
        return self._with_demand(forecast, rows.t, len(self.positions))

    def _with_demand(self, forecast: Distribution, t: Array, end: int) -> Distribution:
        """A forecast for times t from the rows before `end`, mixed with their reading as demand."""
        stated = stated_support(self.model.support)
        if stated and (stated.lower, stated.upper) != (0, np.inf):
            return forecast
        values = self.history.values[self.positions[:end]]
        ahead = t - self.posterior.rows.t[end - 1]
        return with_demand(
            values, ahead, forecast, lambda k: self._restore(self.one_step[end - k : end])
        )

    def _predictive(self, rows: Rows) -> Predictive:
        mean, std = self.posterior.moments(rows.t, self._learned.columns(rows))
        std *= np.sqrt(self.spread.variance_factor(rows.t, self.posterior.rows.t[-1]))
        if self._learned.support.counts:  # a few alike are no proof that they cannot vary
            scale, last = self._learned.scale, self.history.values[self.positions[-1]]
            poisson = np.sqrt(last) * np.exp(scale.log_slope(last))
            std = np.maximum(std, poisson * np.exp(-((len(self.positions) / FEW_COUNTS) ** 2)))
        return Predictive(self.posterior, rows, mean, std, self.spread.factors, self.jumps)

    def _restore(self, of_z: Distribution) -> Distribution:
        return self._learned.scale.restore(of_z, self._learned.support)

    def _one_step_errors(self) -> Array:
        errors = np.full(len(self.history), np.nan)
        errors[self.positions] = (self.posterior.z - self.one_step.mu) / self.one_step.sigma
        errors[self.positions[:2]] = np.nan  # these went into finding the level and the slope
        return errors

    @one_blas_thread()
    def _backtest(self, ends: Array, horizon: int) -> Distribution:
        origins, t = self.positions.searchsorted(ends), self.posterior.rows.t
        at_hand = origins[0] >= 3 and t[origins[0] - 1] >= self._learned.unbroken
        # Which reading of a short run of sales wins changes with each, and a refit is cheap.
        has_zeros = (self.history.values == 0).any()
        if not at_hand or origins[-1] == len(t) or (has_zeros and len(t) <= CHEAP):
            return super()._backtest(ends, horizon)
        # A step without a value has no outcome to judge, so the next one's forecast stands in.
        targets = self.positions[:-1].searchsorted(ends[:, None] + np.arange(horizon))
        mean, std = hindcast.from_origins(self.posterior, origins, targets)
        std *= np.sqrt(self.spread.by_lead_and_phase(t[targets], t[origins - 1, None]))
        made = self._restore(Mixture(mean[..., None], std[..., None] * self.spread.factors, MASSES))
        return (
            tabulate(list(map(self._with_demand, made, t[targets], origins))) if has_zeros else made
        )

    def components(self, horizon: Any = None, exog: Any = None) -> dict[str, Forecast]:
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
            "holidays" and "events".

        Examples
        --------
        >>> import probfc as pf
        >>> fitted = pf.StructuralGP("real").fit(pf.Series([13, 7] * 10, season=2))
        >>> fitted.components(2)["season 2"].mean.round(1)
        array([ 3., -3.])
        """
        times = self.history if horizon is None else self.history.ahead(horizon)
        rows = self._learned.design.inputs.at(times, self._read_exog(exog, self.history, times))
        median = None if horizon is None else self._predictive(rows).mixture().median
        parts = explanation.components(self.posterior, rows, median)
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

        Examples
        --------
        >>> import probfc as pf
        >>> offer = np.arange(100) % 9 == 0
        >>> sold = np.random.default_rng(0).normal(50 + 20 * offer, 0.5)
        >>> pf.StructuralGP().fit(sold, {"offer": offer}).effects()["size"].round()
        array([20.])
        """
        return explanation.effects(self.posterior, self.jumps, alpha)

    @property
    def support(self) -> Any:
        """The values that forecasts can take: as stated, or "real", "positive" or "counts"."""
        names = (name for name, support in NAMED.items() if support == self._learned.support)
        return self.model.support or next(names)

    @property
    def seasons(self) -> tuple[float, ...]:
        """The periods, in steps, that the history was long enough for."""
        return self._learned.design.features.seasons

    @property
    def outliers(self) -> Array:
        """The times of the values that were set aside."""
        return self.history.time[self._shocks()["outliers"]]

    @property
    def level_shifts(self) -> Array:
        """The times at which the level jumped and stayed."""
        return self.history.time[self._shocks()["level shifts"]]

    def _shocks(self) -> dict[str, Array]:
        """The history's rows at which one-off events are more likely than not."""
        events = [e for e, variance in self._learned.events.items() if variance > 1 > e.recurs]
        lasts = np.array([e.lasts and not self.jumps.unlikely(e) for e in events], dtype=bool)
        S = Labels(self._learned.design.inputs.at(self.history, None)).columns(events)
        S[np.isnan(self.history.values)] = 0
        outliers = np.flatnonzero(S[:, ~lasts].any(axis=1))
        return {"outliers": outliers, "level shifts": np.unique(S[:, lasts].argmax(axis=0))}

    def __repr__(self) -> str:
        rows, effects = self.posterior.rows[-SHOWN:], self.effects()
        parts = explanation.components(self.posterior, rows, None)
        sizes = ", ".join(f"{name} {part.mean.std():.3g}" for name, part in parts.items())
        lines = [
            f"StructuralGP fitted to {self.history}",
            f"support {self.support}, Box-Cox power {self._learned.scale.power:.2f}",
            f"standard deviation over the last {len(rows)} values: {sizes}",
        ]
        label, ticks = self.history.calendar.clock.label, self.history.ticks
        found = {f"{sort} at": map(label, ticks[at]) for sort, at in self._shocks().items()}
        found["events on"] = effects["name"][effects["kind"] == "event"][::-1]
        for heading, each in found.items():
            if names := list(each):
                more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
                lines.append(f"{heading} {', '.join(names[-LISTED:])}{more}")
        return "\n  ".join(lines)
