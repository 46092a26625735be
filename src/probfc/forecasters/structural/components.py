"""The parts that a series is a sum of, over time and in the data's own units."""

import numpy as np

from probfc._checks import Array
from probfc.distributions import Normal
from probfc.forecasters.structural.candidates import regressor_names
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.posterior import BlockPosterior
from probfc.forecasters.units import in_data_units


def components(posterior: BlockPosterior, rows: Rows, median: Array | None) -> dict[str, Normal]:
    """Each component at these rows. Given the forecast's `median` of z, they add up to it."""
    learned = posterior.learned
    names = ["trend", *(part.component for part in learned.design.kernels.parts)]
    names += [f"exog {name}" for name in regressor_names(rows)]
    names += ["holidays"] * bool(rows.holidays())
    names += sorted(term.component for term in learned.terms if term.component != "noise")
    # Seasons and regressors are centred, and the trend takes their means.
    centred = learned.marks(lambda term: term.component.startswith(("season", "exog")))
    centres = centred * posterior.Phi.mean(axis=0)
    parts, Phi = {}, learned.columns(rows) - centres
    for name in dict.fromkeys(names):
        own = Phi * learned.marks(lambda term: term.component == name)  # noqa: B023
        mean, variance, R = posterior.moments(rows.t, own + centres * (name == "trend"), name)
        parts[name] = Normal(mean, np.sqrt(variance + posterior.doubt(R)))
    if median is not None:  # possible shocks move the median a little, and the trend takes that up
        others = sum(part.mu for name, part in parts.items() if name != "trend")
        parts["trend"] = Normal(median - others, parts["trend"].sigma)
    return in_data_units(parts, learned.scale.undo)
