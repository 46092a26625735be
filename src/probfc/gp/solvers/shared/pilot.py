"""A first estimate of the hyperparameters, from an exact GP on a few hundred rows.

An approximation that is too coarse for the data's wiggles calls them noise, and then looks good
enough for the smooth function that it has learned. An exact GP on rows chosen at every spacing
sees the wiggles. So it says how fine the approximation must be, and saves it most of its climb.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from probfc._checks import Array
from probfc.gp.solvers.solver import Solver

if TYPE_CHECKING:
    from probfc.gp.learning import Search

ROWS = 500
CLUSTERS, NEIGHBOURS = 8, 32


def pilot_estimate(search: "Search", solver: Solver) -> Array:
    """The best point of the search, as a few of the rows see it."""
    pilot = replace(search, solver=solver)
    if len(search.data.y) > ROWS:
        pilot.data = search.data.rows(rows_at_every_spacing(search.data.x))
        # A term too faint for these rows must not be switched off before the others have a say.
        pilot.guesses = [replace(g, prior=g.prior or Near(g.starts[0])) for g in search.guesses]
    return pilot.climb()


def rows_at_every_spacing(x: Array) -> Array:
    """Random rows, and around some of them the 1st, 2nd, 4th, 8th, … nearest."""
    rows = np.random.default_rng(0).choice(len(x), ROWS - CLUSTERS * NEIGHBOURS, replace=False)
    ranks = np.geomspace(1, len(x) / CLUSTERS, NEIGHBOURS).astype(int) + np.arange(NEIGHBOURS)
    span = np.ptp(x, axis=0)
    scaled = (x - x[0]) / np.where(span > 0, span, 1)
    distances = (np.square(scaled - scaled[i]).sum(axis=1) for i in rows[:CLUSTERS])
    return np.unique(np.concatenate([rows, *(_at_ranks(d, ranks) for d in distances)]))


def _at_ranks(values: Array, ranks: Array) -> Array:
    """`np.argsort(values)[ranks]`, without sorting what lies beyond the last rank."""
    near = np.flatnonzero(values <= np.partition(values, ranks[-1])[ranks[-1]])
    return near[np.argsort(values[near])[ranks]]


@dataclass(frozen=True)
class Near:
    """A vague belief that a parameter is within a factor of twenty or so of `centre`."""

    centre: float

    def logpdf(self, value: float) -> float:
        return -0.5 * (np.log(value / self.centre) / 3) ** 2
