"""What a fitted `StructuralGP` does: forecast, show its components, and take in new data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from probfc._checks import Array
from probfc.distributions import Distribution, Normal
from probfc.forecasters.base import Fitted, require_observed
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural.average import Average
from probfc.forecasters.structural.design import Design, is_straight
from probfc.forecasters.structural.inputs import Inputs, recent_and_sparse
from probfc.forecasters.structural.intermittent import demand_normal
from probfc.forecasters.structural.scales import SUPPORTS, Scale, read_support, standardize
from probfc.forecasters.structural.shocks import Shock, remove_shocks
from probfc.gp.batch import Batch
from probfc.series import Exog, Series

SHORT = 250  # a longer series pins its amplitudes down, and the most probable ones will do


@dataclass(frozen=True, eq=False)
class Structure:
    """What fitting learned, and an update keeps."""

    inputs: Inputs
    design: Design
    support: str
    intermittent: bool
    scale: Scale
    variances: Array  # of each part, one row a draw, the most probable first


@dataclass(frozen=True, eq=False, repr=False)
class FittedStructuralGP(Fitted):
    """A `Structure` conditioned on a history. Print it to see what it found."""

    structure: Structure
    average: Average
    rows: Array  # which of the observed values it is conditioned on
    shocks: list[Shock]
    start: float  # g(y) = start + unit × (what the GPs model + the shocks)
    unit: float

    @classmethod
    def conditioned(
        cls,
        model: Any,
        history: Series,
        exog: Exog | None,
        structure: Structure,
        earlier: Self | None = None,
    ) -> Self:
        """Condition on `history`, reusing the factors of an `earlier` fit where they apply."""
        design, (x, y) = structure.design, structure.inputs.observed(history, exog)
        variances = structure.variances if len(y) <= SHORT else structure.variances[:1]
        if earlier and earlier._leads_up_to(x, len(variances)):
            known = earlier.rows[-1] + 1
            rows = np.concatenate([earlier.rows, np.arange(known, len(y))])
            batch = earlier.average.batch.extended(x[known:])
        else:
            rows = recent_and_sparse(x, design.rows_to_forecast)
            batch = Batch(design.terms.reaching(x), variances, x[rows])
        z, start, unit = standardize(structure.scale(y[rows]))
        z, shocks = (z, []) if structure.intermittent else remove_shocks(batch.factors[0], z)
        average = Average.of(batch, z, design.cycle)
        return cls(model, history, exog, structure, average, rows, shocks, start, unit)

    def _leads_up_to(self, x: Array, draws: int) -> bool:
        """Whether `x` only adds rows to ours, and not so many that the old ones need thinning."""
        batch, added = self.average.batch, len(x) - 1 - self.rows[-1]
        room = 1.2 * self.structure.design.rows_to_forecast - len(self.rows)
        fits = 0 <= added <= room and draws == len(batch.variances)
        return fits and np.array_equal(x[self.rows], batch.x)

    def _update(self, history: Series, exog: Exog | None) -> Self:
        require_observed(history, 3, self.model)
        support = read_support(history.values, self.model.support)
        inputs, design = self.structure.inputs, self.structure.design
        bent = design.straight and not is_straight(*inputs.observed(history, exog))
        if bent or SUPPORTS.index(support) < SUPPORTS.index(self.support):
            return self.model._fit(history, exog)  # what was learned cannot hold the new values
        return self.conditioned(self.model, history, exog, self.structure, earlier=self)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        x = self.structure.inputs.at(future, exog)
        mean, std = self.average.moments(x)
        mean, std = self._level(x) + self.unit * mean, self.unit * std
        if self.structure.intermittent:
            past = self.history.values[self._positions[1:]]
            usual = float(np.average(past, weights=self.average.recency))
            mean, std = demand_normal(mean, std, usual)
        bell = self.average.distribution(x, mean, std, tails=not self.structure.intermittent)
        return self.structure.scale.restore(bell, self.support)

    def components(self, horizon: Any = None, exog: Any = None) -> dict[str, Forecast]:
        """The trend, the swings, each season and each regressor's effect, with their bands.

        They cover the history, or else `horizon` as in `forecast`. They are in the data's units
        and add up to the forecast's median, before that is rounded or kept from going below zero.

        >>> import probfc as pf
        >>> fitted = pf.StructuralGP().fit(pf.Series([13, 7] * 10, season=2))
        >>> {name: part.mean.round().tolist() for name, part in fitted.components(2).items()}
        {'trend': [10.0, 10.0], 'swings': [..., ...], 'season 2': [3.0, -3.0]}
        """
        times = self.history if horizon is None else self.history.ahead(horizon)
        x = self.structure.inputs.at(times, self._read_exog(exog, self.history, times))
        parts = {name: self.average.moments(x, only) for name, only in self._masks().items()}
        base = self._level(x) + self.unit * parts["trend"][0]
        total = self._level(x) + self.unit * sum(mean for mean, _ in parts.values())
        # Parts add up in g(y). The slope of g⁻¹ from the trend to the total makes them do so in y.
        slope = self.unit * self.structure.scale.slope(base, total)
        means = {name: slope * mean for name, (mean, _) in parts.items()}
        means["trend"] = self.structure.scale.undo(base)
        return {k: Forecast(Normal(means[k], slope * std), times) for k, (_, std) in parts.items()}

    @property
    def support(self) -> str:
        """The values that forecasts can take: "real", "positive" or "counts"."""
        return self.structure.support

    @property
    def seasons(self) -> tuple[float, ...]:
        """The periods, in steps, that the history was long enough for."""
        return self.structure.design.seasons

    @property
    def outliers(self) -> Array:
        """The times of the values that were set aside."""
        return self.history.time[self._positions[[s.row for s in self.shocks if not s.lasts]]]

    @property
    def level_shifts(self) -> Array:
        """The times at which the level jumped and stayed."""
        return self.history.time[self._positions[[s.row for s in self.shocks if s.lasts]]]

    @property
    def _positions(self) -> Array:
        return np.flatnonzero(~np.isnan(self.history.values))[self.rows]

    def _masks(self) -> dict[str, Array]:
        names = self.structure.design.components
        return {str(name): names == name for name in dict.fromkeys(names[:-1])}

    def _level(self, x: Array) -> Array:
        """What was taken out of g(y) before the GPs saw it: its start and its level shifts."""
        times = self.average.batch.x[:, 0]
        shifts = (s.size * (x[:, 0] >= times[s.row]) for s in self.shocks if s.lasts)
        return self.start + self.unit * sum(shifts, np.zeros(len(x)))

    def __repr__(self) -> str:
        recent = self.history[self._positions[-SHORT:][0] : self._positions[-1] + 1]
        parts = self.components(recent.time[:: len(recent) // 1000 + 1])
        sizes = ", ".join(f"{name} {part.mean.std():.3g}" for name, part in parts.items())
        kind = "intermittent " * self.structure.intermittent + self.support
        lines = [
            f"StructuralGP fitted to {self.history}",
            f"{kind}, modelled as {self.structure.scale.name}, from {len(self.rows):,} values",
            f"deviation of each component over the last {len(recent):,} steps: {sizes}",
        ]
        label, ticks = self.history.calendar.clock.label, self.history.ticks[self._positions]
        for name, lasts in (("outliers", False), ("level shifts", True)):
            if found := [label(ticks[s.row]) for s in self.shocks if s.lasts == lasts]:
                lines.append(f"{name} at {', '.join(found)}")
        return "\n  ".join(lines)
