"""Learning on many rows, where an approximate solver's points or grid must suit the kernel.

An approximation that is too coarse for the data's wiggles calls them noise, and then looks good
enough for the smooth function that it has learned. So a pilot estimate comes first, from an exact
GP on a few hundred rows at every spacing. It sees the wiggles, and saves most of the later steps.
On many rows the Cholesky solver starts from one too, as its steps cost O(n³), and the Kalman
solver from some stretches of a long series.
"""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from probfc._checks import Array
from probfc._linalg.grids import is_even
from probfc._optimize.adam import Adam
from probfc._optimize.bfgs import bfgs
from probfc._run import one_blas_thread, with_progress
from probfc.gp.learning.optimize import ascend, highest_peak, negligible_gain
from probfc.gp.learning.search import Search
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.minibatch import Minibatch, NaturalGradient
from probfc.gp.solvers.shared.approximate import Approximate
from probfc.gp.solvers.sparse import Sparse
from probfc.kernels.algebra import Composite
from probfc.kernels.periodic import Periodic

ROWS = 500  # of the pilot
PILOT_PAYS = 750  # the rows beyond which it saves the Cholesky solver time
CLUSTERS, NEIGHBOURS = 8, 32
LONG, STRETCHES, STRETCH = 10_000, 16, 100  # a series of so many rows has a pilot of so many
CLEAR = 15.0  # nats of that pilot's likelihood, which chance does not explain
ROUNDS = 5
RATE = 0.05  # Adam's first step, in the logarithm of a parameter; it falls to zero


def learn(search: Search) -> Array:
    """The best point of the search, by the method that suits its solver."""
    solver, n = search.solver, len(search.data.y)
    if not search.free:
        return np.empty(0)
    if isinstance(solver, Cholesky) and n > PILOT_PAYS:
        return highest_peak(search, pilot_estimate(search)).point
    if not isinstance(solver, Approximate):
        with one_blas_thread():  # the matrices are small, so threads would only wait for each other
            return from_stretches(search) if _is_long(search) else highest_peak(search).point
    point, tolerance = pilot_estimate(replace(search, solver=solver._pilot())), min(1e-6 * n, 0.05)
    # The objective is smooth only while the points or the grid stay put. So maximise it with them
    # fixed, and place them anew if they no longer suit the kernel that was found.
    for _ in range(ROUNDS):
        before = solver.solve(*search.problem(point))
        fixed = replace(search, solver=before.fixed)
        if isinstance(solver, Minibatch) and (solver.steps or n > solver.batch):
            point = stochastic_ascent(fixed, point, solver)
        else:  # the last digits of an estimate are not worth finding
            error = before.diagnostics.get("likelihood error", 0.0)
            point = ascend(fixed, point, tolerance + error / 4).point
        if before.fixed is solver:
            break
        if before.fixed.solve(*search.problem(point)).excess <= 2 * before.excess + 1e-3:
            break
    return point


def stochastic_ascent(search: Search, start: Array, solver: Minibatch) -> Array:
    """The peak near `start`, by a set number of Adam steps on a batch each."""
    n, point = len(search.data.y), start.copy()
    batches, adam = solver._batches(n), Adam(point)
    svgp = NaturalGradient(np.asarray(cast(Sparse, search.solver).inducing), n)
    rate = RATE * np.array([guess.stride for guess in search.guesses])
    for step, rows in enumerate(with_progress(batches, "learning the kernel", search.progress)):
        gradient = search.slope(point, svgp.step(*search.problem(point), rows))
        adam.step(-gradient, rate * (1 - step / len(batches)) ** 2)
        np.clip(point, *search.bounds.T, out=point)
    return point


def pilot_estimate(search: Search) -> Array:
    """The best point of the search, as a few of the rows see it."""
    if len(search.data.y) > ROWS:
        search = _on_rows(search, rows_at_every_spacing(search.data.x))
    return highest_peak(search).point


def from_stretches(search: Search) -> Array:
    """The peak of a long series, from that of a few stretches of it, if they can stand for it.

    The log likelihood is about a sum over stretches, so theirs has its curvature too, in
    proportion. With that, the first step on all rows is nearly Newton's.
    """
    n, order = len(search.data.y), np.argsort(search.data.x[:, 0])
    firsts = np.linspace(0, n - STRETCH, STRETCHES).astype(int)
    few = _on_rows(search, order[firsts[:, None] + np.arange(STRETCH)].ravel())
    pilot, y = highest_peak(few), few.data.y
    as_noise = -len(y) / 2 * np.log(2 * np.pi * np.e * (np.mean(y**2) or 1.0))
    if pilot.B is not None and pilot.value > as_noise + CLEAR:
        ratio, tolerance = n / len(y), negligible_gain(search)
        B = ratio * pilot.B
        steps = bfgs(search.objective, pilot.point, search.bounds, search.units, tolerance, B)
        path = list(with_progress(steps, "learning the kernel", search.progress))
        if path[-1].value - path[0].value < ratio * CLEAR:  # else the rest is unlike them
            return path[-1].point
    return highest_peak(search).point


def _is_long(search: Search) -> bool:
    """Whether stretches save time, and can stand for the series: no slow term or period hides."""
    x, is_simple = search.data.x, not isinstance(search.kernel, Composite | Periodic)
    return len(x) > LONG and is_simple and x.shape[1] == 1 and not is_even(x[:, 0])


def _on_rows(search: Search, rows: Array) -> Search:
    # A term too faint for these rows must not be switched off before the others have a say.
    held = [replace(g, prior=g.prior or VaguePrior(g.starts[0])) for g in search.guesses]
    kernel, noise = search.filled(held)
    return replace(search, kernel=kernel, noise=noise, data=search.data.rows(rows))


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
class VaguePrior:
    """A vague belief that a parameter is within a factor of twenty or so of `centre`."""

    centre: float

    def logpdf(self, value: float) -> float:
        return -0.5 * (np.log(value / self.centre) / 3) ** 2
