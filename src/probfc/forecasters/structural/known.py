"""The effects that the GP knows of and a network cannot: taken out for it, and then put back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.distributions import Support
from probfc.forecasters.pretrained.questions import CYCLES, MEMORY
from probfc.forecasters.structural.gp import ConditionedGP
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.kernels import season_name
from probfc.forecasters.structural.scales import Scale
from probfc.forecasters.structural.terms import Intervention

FRESH = 8  # steps; whether a younger level shift lasts is left to the GP
GROSS = 5.0  # one-step errors; an outlier this large is hidden from the network


@dataclass(frozen=True, eq=False)
class KnownEffects:
    """Those of regressors, holidays, recurring events and long seasons."""

    values: Array  # the history without them, and blank where it says nothing of the rest
    effects: Array  # on the scale, at each row of the history's grid and of its continuation
    scale: Scale
    support: Support
    periods: tuple[float, ...]

    @classmethod
    def of(
        cls, gp: ConditionedGP, past: Rows, future: Rows | None, steps: Array, whole: bool
    ) -> Self:
        """For the `past`, and for a `future` that lies so many `steps` after its last row.

        Unless it is wanted `whole`, the past is blank beyond the memory of the network's smoothers.
        """
        learned, y = gp.learned, np.full(len(past), np.nan)
        # The network would take a long season at its word, so that must have been seen to repeat.
        span, periods = gp.t[-1] - gp.t[0], learned.design.periods
        earned = {term.component for term in learned.terms}
        longer = (p for p in periods[1:] if span > 2 * p or season_name(p) in earned)
        periods = (*periods[:1], *longer)
        remembered = 2 * MEMORY + (CYCLES + 1) * int(max(periods[:2], default=0))
        counted = gp.index if whole else gp.index[-remembered:]
        y[counted] = past.series.values[counted]
        effects, outliers = np.zeros(len(past) + steps.max(initial=0)), np.zeros(len(past))
        latest = past[counted[0] :]
        for term, beta in learned.coefficients.items():
            if isinstance(term, Intervention) and not term.lasts:
                if term.last - term.first < learned.design.longest_outlier:
                    outliers[latest.index] += term.columns(latest) @ beta
            elif not isinstance(term, Intervention) or term.first > gp.t[-1] - FRESH:
                effects[latest.index] += term.columns(latest) @ beta
                if future is not None:
                    effects[len(past) - 1 + steps] += term.columns(future) @ beta
        y[np.abs(outliers) > GROSS * gp.posterior.usual_error] = np.nan
        removed = effects[: len(past)] + outliers
        y = np.where(removed, learned.scale.undo(learned.scale.apply(y) - removed), y)
        return cls(y, effects, learned.scale, learned.support, periods)

    def restore(self, quantiles: Array, rows: Array) -> Array:
        """Put the effects at these rows back on quantiles, which have one axis more."""
        if self.support.lower == -np.inf:  # the nearer to a logarithm, the surer a floor at zero
            quantiles = np.maximum(quantiles, self.scale.power * quantiles.clip(max=0))
        if not self.effects.any():
            return quantiles
        return self.scale.undo(self.scale.apply(quantiles) + self.effects[rows, None])
