"""Learning hyperparameters θ by maximising the marginal likelihood, log p(y | θ) + log p(θ).

The likelihood has several peaks: the same data can be a short lengthscale with little noise, or a
long one with a lot. So the starts that the data suggest are tried first, and the best are climbed.
"""

import itertools
from functools import cached_property

import numpy as np

from probfc._checks import Array
from probfc._optimize.lbfgs import maximize
from probfc._run import with_progress
from probfc.gp.solvers.solver import Data, Solver
from probfc.kernels import Kernel
from probfc.kernels.parameters import Guess

SMALL = 300  # rows up to which it is cheap to climb from several starts
TOLERANCE = 1e-4  # nats: a likelihood ratio this near 1 changes no prediction


class Search:
    """The space of the learned parameters.

    A point holds log(θ / first start) / stride for each. It has no units, and the likelihood
    changes about as fast along every axis, which is what an optimiser needs.
    """

    def __init__(
        self, kernel: Kernel, noise_std: object, data: Data, solver: Solver, progress: bool
    ) -> None:
        self.kernel, self.data, self.solver, self.progress = kernel, data, solver, progress
        self.values = [value for _, value in kernel.parameters()] + [noise_std]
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

    def settle(self, point: Array) -> tuple[Kernel, float | Array]:
        """The kernel and noise_std at a point."""
        values = list(self.values)
        for i, value in zip(self.free, self.parameters(point).tolist()):
            values[i] = value
        return self.kernel.with_values(iter(values)), values[-1]

    def problem(self, point: Array) -> tuple[Kernel, Data]:
        """What the solver is given at a point."""
        kernel, noise_std = self.settle(point)
        if not isinstance(self.values[-1], Guess):
            return kernel, self.data
        return kernel, self.data._replace(noise=np.broadcast_to(noise_std**2, len(self.data.y)))

    def log_prior(self, point: Array) -> Array:
        """Each learned parameter's log prior density, or 0 if it has no prior."""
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
        steps = with_progress(itertools.count(), "learning the kernel", self.progress)
        starts = self.starts()[: 4 if len(self.data.y) <= SMALL else 1]
        # Rounding in the likelihood grows with the rows, and must not keep the search going.
        tolerance = max(TOLERANCE, 1e-7 * len(self.data.y))
        peaks = [
            maximize(self.objective, start, self.bounds, tolerance, lambda: next(steps))
            for start in starts
        ]
        highest = max(value for _, value in peaks)
        return next(point for point, value in peaks if value >= highest - 10 * tolerance)

    def starts(self) -> list[Array]:
        """Points to climb from, the most promising first."""
        options = [self.coordinate(i, guess.starts) for i, guess in enumerate(self.guesses)]
        values: dict[tuple[float, ...], float] = {}

        def height(point: Array) -> float:
            if tuple(point) not in values:
                values[tuple(point)] = self.value(point)
            return values[tuple(point)]

        def best_along(axes: list[int], point: Array) -> list[Array]:
            """The point with the k-th start on each of these axes, for every k."""
            moved = np.tile(point, (max((len(options[i]) for i in axes), default=1), 1))
            for i in axes:
                moved[:, i] = np.resize(options[i], len(moved))
            return sorted(moved, key=height, reverse=True) if len(moved) > 1 else [point]

        periods = [i for i, guess in enumerate(self.guesses) if guess.stride < 1]
        others = [i for i in range(len(options)) if i not in periods and len(options[i]) > 1]
        ranked = best_along([i for i in others if len(options[i]) > 2], np.zeros(len(options)))
        best, rivals = ranked[0], []
        for axis in periods + others[:8]:
            best, *rest = best_along([axis], best)
            rivals += rest[:1] if axis in periods else []
        for point in ranked:
            point[periods] = best[periods]
        return [np.array(point) for point in dict.fromkeys(map(tuple, [best, *rivals, *ranked]))]
