"""Learning under a likelihood that is not normal, by the Laplace approximation's log q(y).

Three things are added to the usual search. Values far from the rest may be outliers or a real peak,
so it starts from both readings. Each evaluation costs several factorisations, so the starts are
compared on a subsample. And it keeps to amplitudes at which the approximation holds.
"""

from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from probfc._checks import Array
from probfc.gp._observations import typical_size
from probfc.gp.learning.large import ROWS, pilot_estimate
from probfc.gp.learning.optimize import ascend
from probfc.gp.learning.outputs import unknown_levels
from probfc.gp.learning.search import Search
from probfc.gp.solvers.laplace import Laplace, LaplaceSolution
from probfc.gp.solvers.solver import Data
from probfc.kernels import Kernel
from probfc.kernels.parameters import Guess, Role
from probfc.kernels.scales import Scales
from probfc.kernels.starts import with_guesses

FINER = (5, 25)  # by which lengthscales are divided, in search of a higher peak
HALVINGS = 20  # of the amplitudes, at most
MARGIN, MARGIN_PER_ROW = 2.0, 0.01  # in nats
TOLERANCE = 0.05  # in nats, of a search that starts near its peak


@dataclass(frozen=True, eq=False)
class LaplaceSearch(Search):
    """A search whose `noise` holds the likelihood's parameters.

    Newton's method starts from the best solution so far, which is usually near the next.
    """

    solver: Laplace
    _best: list[LaplaceSolution] = field(default_factory=list, init=False)  # so far, if any

    def solve(self, point: Array) -> LaplaceSolution:
        kernel, values = self.at(point)
        likelihood = self.solver.observation_model._with_values(values)
        solver = replace(self.solver, observation_model=likelihood)
        solution = solver.solve(kernel, self.data, self._best[0].q if self._best else None)
        if solution.q.log_concave:  # otherwise the start might choose among several modes
            self._best[:] = [max([*self._best, solution], key=attrgetter("log_likelihood"))]
        return solution

    def axes(self, role: Role) -> Array:
        """Whether each axis is one of the kernel's in this role."""
        roles = [*self.kernel.roles(), *[Role.OTHER] * len(self.noise)]
        return np.array([roles[i] in role for i in self.free])

    @property
    def margin(self) -> float:
        """The difference in nats up to which two fits count as about equally good."""
        return MARGIN + MARGIN_PER_ROW * len(self.data.y)


def learn_latent(kernel: Kernel, solver: Laplace, data: Data, progress: bool) -> LaplaceSolution:
    """The solution at the best values for all that the kernel and the likelihood leave out."""
    readings = solver.observation_model._readings(data.y)
    searches = [_search_from(rough, kernel, solver, data, progress) for rough in readings]
    if not searches[0].free:
        return searches[0].solve(np.empty(0))
    pilots = {search: pilot_estimate(search) for search in searches}  # on a few hundred rows
    if len(searches) > 1:
        searches.sort(key=lambda search: -search.value(pilots[search]))
    search, point = searches[0], pilots[searches[0]]
    if len(data.y) > ROWS:
        point = on_all_rows(search, point)
    solution = search.solve(where_it_holds(search, point))
    revised = solver.observation_model._revised(data.y, solution.q.m + solution.q.f)
    if revised is solver.observation_model:
        return solution
    return learn_latent(kernel, replace(solver, observation_model=revised), data, progress)


def _search_from(
    rough: Array, kernel: Kernel, solver: Laplace, data: Data, progress: bool
) -> LaplaceSearch:
    """The search whose starts come from these rough values of the latent function."""
    likelihood, residuals = solver.observation_model, rough - solver.mean(data.x)
    size = typical_size(residuals, rough)
    scales = Scales(data.x, residuals, size, output=kernel._output(data.x))
    own = map(Guess.steered, likelihood.guesses(scales), likelihood._parameters().values())
    kernel = with_guesses(kernel, scales)
    if solver.mean.is_by_output:
        kernel += unknown_levels(kernel, scales)
    return LaplaceSearch(kernel, tuple(own), data, solver, progress)


def on_all_rows(search: LaplaceSearch, point: Array) -> Array:
    """The peak above a subsample's estimate, or a higher one at shorter lengthscales."""
    point, height, *_ = best = ascend(search, point, TOLERANCE, warm=True)
    for factor in FINER:  # all the rows may show wiggles that a few do not
        finer = np.clip(point - search.axes(Role.LENGTHSCALE) * np.log(factor), *search.bounds.T)
        if search.value(finer) > height - search.margin:
            best = ascend(search, finer, TOLERANCE, best)
    return best.point


def where_it_holds(search: LaplaceSearch, point: Array) -> Array:
    """The peak, or if the approximation fails there, the best point with smaller amplitudes.

    Separable classes and runs of zeros say only that f lies beyond some value. The posterior has
    a cliff there, which a normal spills over, the more so the larger the amplitude. log q(y) does
    not see that, but the lower bound does. So we halve the amplitudes while the bound may rise.
    """
    is_size, best, best_bound = search.axes(Role.SIZE), point, -np.inf
    for _ in range(HALVINGS if is_size.any() else 0):
        q = search.solve(point).q
        if (bound := q.lower_bound()) > best_bound + search.margin:
            best, best_bound = point, bound
        if q.log_marginal_likelihood < best_bound + search.margin:
            break  # it only falls from here on, and the bound lies below it
        point = np.maximum(point - is_size * np.log(2), search.bounds[:, 0])
        highs = np.exp(np.where(is_size, point, search.bounds[:, 1]))
        kernel, own = search.filled([replace(g, high=h) for g, h in zip(search.guesses, highs)])
        point = ascend(replace(search, kernel=kernel, noise=own), point, TOLERANCE).point
    return best
