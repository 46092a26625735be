"""Finding the highest peak of the marginal likelihood, by BFGS from several starts.

The likelihood has several peaks: the same data can be a short lengthscale with little noise, or a
long one with a lot. So the starts that the data suggest are ranked. The best is followed to its
peak, and each of the others only until it joins an earlier path or fails to overtake the best.
"""

import numpy as np

from probfc._checks import Array
from probfc._optimize.bfgs import Iterate, bfgs
from probfc._run import with_progress
from probfc.gp.learning.search import Search
from probfc.kernels.parameters import Role

KEPT = 5  # starts, of each kind
# Beyond so many rows, the likelihood at the starts is enough to choose among them. A sum needs more
# rows, since a start cannot know how its terms share the variance.
MANY_ROWS, MANY_ROWS_FOR_A_SUM = 1000, 3000
NEAR = 0.3  # in the search's units: two peaks seldom have lengthscales within a third
# A start is dropped if so many times its last three steps' gain would leave it so many nats behind.
CATCH_UP, BEHIND = 6, 5.0
PATIENCE = 10  # the steps in which a start must overtake the best, however close it is
WARM_STEP = 0.3
HARMONICS = (1 / 3, 1 / 2, 2, 3)


def highest_peak(search: Search, pilot: Array | None = None) -> Iterate:
    """The highest point that BFGS reaches from the starts, or from a `pilot` estimate and one."""
    tolerance, starts = negligible_gain(search), promising_starts(search)
    if len(search.data.y) > (MANY_ROWS_FOR_A_SUM if search.kernel.summands[1:] else MANY_ROWS):
        starts = starts[:1]
    first, *runners_up = starts if pilot is None else [pilot, starts[0]]
    visited: list[Iterate] = []
    best = ascend(search, first, tolerance, warm=pilot is not None, visited=visited)
    for start in runners_up:
        if not _joins(search, start, [best]):
            best = ascend(search, start, tolerance, best, visited=visited)
    for axis in _axes(search, Role.PERIOD):
        # The strongest wave in a season may be one of its harmonics.
        shifts = np.outer(np.log(HARMONICS), np.arange(len(best.point)) == axis)
        others = np.clip(best.point + shifts, *search.bounds.T)
        heights = [search.value(other) for other in others]
        if max(heights) > best.value + 1:
            best = ascend(search, others[np.argmax(heights)], tolerance)
    return best


def negligible_gain(search: Search) -> float:
    """In nats. A gain this small changes no prediction, and more rows make each step dearer."""
    return float(np.clip(3e-6 * len(search.data.y), 5e-4, 0.02))


def ascend(
    search: Search,
    start: Array,
    tolerance: float,
    best: Iterate | None = None,
    warm: bool = False,
    visited: list[Iterate] | None = None,
) -> Iterate:
    """The peak above `start`, or the `best` so far, as soon as it is clear that that is higher.

    A `warm` start is known to lie near its peak, so its first steps are shorter. `visited` holds
    the points of earlier paths, and gains those of this one.
    """
    visited = [] if visited is None else visited
    units, path = search.units * (WARM_STEP if warm else 1), list[Iterate]()
    steps = bfgs(search.objective, start, search.bounds, units, tolerance)
    for here in with_progress(steps, "learning the kernel", search.progress):
        path.append(here)
        if best is not None and here.value < best.value:
            gain = here.value - path[-4].value if len(path) > 3 else np.inf
            is_behind = here.value + CATCH_UP * gain < best.value - BEHIND
            higher = [seen for seen in visited if seen.value > here.value and len(path) > 1]
            if is_behind or len(path) > PATIENCE or _joins(search, here.point, [best, *higher]):
                break
    visited += path
    return here if best is None or here.value > best.value else best


def _joins(search: Search, point: Array, others: list[Iterate]) -> bool:
    """Whether the point is near one of the others, on the axes along which the starts differ."""
    apart = np.abs(point - [other.point for other in others]) / search.units
    # The lengthscale of a feature that does not matter ends anywhere, so the median one decides.
    lengthscales = np.sort(apart[:, _axes(search, None)])
    median = lengthscales[:, lengthscales.shape[1] // 2 :][:, :1]
    alone = apart[:, _axes(search, Role.PERIOD) + _axes(search, Role.OTHER)]
    return bool((np.hstack([median, alone]) < NEAR).all(axis=1).any())


def promising_starts(search: Search) -> list[Array]:
    """The best starts: all lengthscales move together, and each period on its own."""
    first = np.log([guess.starts[0] for guess in search.guesses])
    # Parameters of no known kind depend on each other's values, so they are gone through twice.
    alone = _axes(search, Role.PERIOD) + 2 * _axes(search, Role.OTHER)
    starts = _best_along(search, [i for i in range(len(first)) if i not in alone], first)
    for axis in alone:
        best, *runners_up = _best_along(search, [axis], starts[0])
        for start in starts:
            start[axis] = best[axis]
        starts += runners_up
    return starts


def _axes(search: Search, role: Role | None) -> list[int]:
    """The axes in this role that have a choice of starts."""
    return [i for i, g in enumerate(search.guesses) if g.role is role and len(g.starts) > 1]


def _best_along(search: Search, axes: list[int], point: Array) -> list[Array]:
    """Among the points with the k-th start on each of these axes, the few highest."""
    count = max((len(search.guesses[i].starts) for i in axes), default=1)
    moved = np.tile(point, (count, 1))
    for i in axes:
        moved[:, i] = np.resize(np.log(search.guesses[i].starts), count)
    ranked = sorted(moved, key=search.value, reverse=True) if count > 1 else list(moved)
    return ranked[:KEPT]
