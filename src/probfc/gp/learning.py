"""Learning hyperparameters θ by maximising the marginal likelihood, log p(y | θ) + log p(θ).

The likelihood has several peaks: the same data can be a short lengthscale with little noise, or a
long one with a lot. So the starts that the data suggest are tried first, and the best are climbed.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np

from probfc._checks import Array
from probfc._optimize.lbfgs import maximize
from probfc._run import with_progress
from probfc.gp.solvers.solver import Data, Solver
from probfc.kernels import Kernel
from probfc.kernels.parameters import Guess

LARGE = 3000  # beyond these rows, the likelihood at the starts is enough to choose among them
TRIAL = 8  # steps from each start


@dataclass(eq=False)
class Search:
    """The space of the learned parameters.

    A point holds log(θ / first start) / stride for each. It has no units, and the likelihood
    changes about as fast along every axis, which is what an optimiser needs.
    """

    kernel: Kernel  # with a Guess for each learned parameter
    noise_std: Guess | float | Array
    data: Data
    solver: Solver
    progress: bool

    def __post_init__(self) -> None:
        self.values = [value for _, value in self.kernel.parameters()] + [self.noise_std]
        self.free = [i for i, value in enumerate(self.values) if isinstance(value, Guess)]
        self.guesses = [self.values[i] for i in self.free]
        self.first = np.array([guess.starts[0] for guess in self.guesses])
        self.stride = np.array([guess.stride for guess in self.guesses])

    def parameters(self, point: Array) -> Array:
        """The values of the learned parameters at a point."""
        return self.first * np.exp(point * self.stride)

    def coordinate(self, axis: int, values: tuple[float, ...]) -> Array:
        """Where these values of one parameter lie on its axis."""
        return np.log(np.divide(values, self.first[axis])) / self.stride[axis]

    @cached_property
    def bounds(self) -> Array:
        """The (low, high) of each axis."""
        return np.array([self.coordinate(i, (g.low, g.high)) for i, g in enumerate(self.guesses)])

    def settle(self, point: Array) -> tuple[Kernel, float | Array, Data]:
        """The kernel, the noise_std, and the data with that noise, at a point."""
        values = list(self.values)
        for i, value in zip(self.free, self.parameters(point).tolist()):
            values[i] = value
        data, noise_std = self.data, values[-1]
        if isinstance(self.noise_std, Guess):
            data = data._replace(noise=np.broadcast_to(noise_std**2, len(data.y)))
        return self.kernel.with_values(iter(values)), noise_std, data

    def problem(self, point: Array) -> tuple[Kernel, Data]:
        """What the solver is given at a point."""
        kernel, _, data = self.settle(point)
        return kernel, data

    def log_prior(self, point: Array) -> Array:
        """Each learned parameter's log prior density, or 0 if it has no prior."""
        if not any(guess.prior for guess in self.guesses):
            return np.zeros(len(point))
        pairs = zip(self.guesses, self.parameters(point))
        return np.array([g.prior.logpdf(value) if g.prior else 0.0 for g, value in pairs])

    def value(self, point: Array) -> float:
        """The objective alone."""
        return self.solver.solve(*self.problem(point)).log_likelihood + self.log_prior(point).sum()

    def objective(self, point: Array) -> tuple[float, Array]:
        """The objective and its gradient."""
        solution = self.solver.solve(*self.problem(point))
        slope = self.slope(point, solution.gradient())  # first: it may find the value on its way
        return solution.log_likelihood + self.log_prior(point).sum(), slope

    def slope(self, point: Array, gradient: Array) -> Array:
        """A solver's gradient as one along our axes, with the priors' added."""
        # A prior is any function of one number, so a difference serves for its slope.
        by_prior = (self.log_prior(point + 1e-5) - self.log_prior(point - 1e-5)) / 2e-5
        return gradient[self.free] * self.stride + by_prior

    def learn(self) -> Array:
        """The point that the solver finds best."""
        return self.solver.learn(self) if self.free else np.zeros(0)

    def climb(self) -> Array:
        """The highest point that L-BFGS reaches from the starts."""
        ticks = with_progress(itertools.count(), "learning the kernel", self.progress)
        # In nats. A gain this small changes no prediction, and more rows make each step dearer.
        tolerance = float(np.clip(1e-6 * len(self.data.y), 1e-4, 0.02))

        def ascend(start: Array, steps: int = 500) -> tuple[Array, float]:
            return maximize(self.objective, start, self.bounds, tolerance, steps, ticks.__next__)

        starts = self.starts()
        if len(starts) > 1:  # a few steps from each show which is on the highest hill
            starts = [max((ascend(start, TRIAL) for start in starts), key=itemgetter(1))[0]]
        point, height = ascend(starts[0])
        for axis in self.periods:
            # The strongest wave in a season may be one of its harmonics.
            shifts = np.log([1 / 3, 1 / 2, 2, 3])[:, None] * (np.arange(len(point)) == axis)
            others = np.clip(point + shifts / self.stride, *self.bounds.T)
            heights = [self.value(other) for other in others]
            if max(heights) > height + 1:
                point, height = ascend(others[np.argmax(heights)])
        return point

    @property
    def periods(self) -> list[int]:
        """The axes of the periods that were given no start."""
        return [i for i, g in enumerate(self.guesses) if g.stride < 1 and len(g.starts) > 1]

    def starts(self) -> list[Array]:
        """The most promising points: all lengthscales move together, and each period on its own."""
        scales = [i for i in range(len(self.free)) if i not in self.periods]
        starts = self._best_along(scales, np.zeros(len(self.free)))
        for axis in self.periods:
            best, *rivals = self._best_along([axis], starts[0])
            for start in starts:
                start[axis] = best[axis]
            starts += rivals
        return starts

    def _best_along(self, axes: list[int], point: Array) -> list[Array]:
        """Among the points with the k-th start on each of these axes, the few highest."""
        moved = np.tile(point, (max((len(self.guesses[i].starts) for i in axes), default=1), 1))
        for i in axes:
            moved[:, i] = np.resize(self.coordinate(i, self.guesses[i].starts), len(moved))
        ranked = sorted(moved, key=self.value, reverse=True) if len(moved) > 1 else list(moved)
        return ranked[: 4 if len(self.data.y) <= LARGE else 1]
