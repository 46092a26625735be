"""What learning maximises: the log marginal likelihood plus any prior, log p(y | θ) + log p(θ).

A point of the search holds log θ for each parameter that is learned. Logarithms keep the
parameters positive, and turn a change of units into a mere shift.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probfc._checks import Array
from probfc._linalg import NotPositiveDefinite
from probfc.gp._observations import Noise
from probfc.gp.solvers.solver import Data, Solution, Solver
from probfc.kernels.kernel import STEP, Kernel
from probfc.kernels.parameters import Guess, Parameter


@dataclass(frozen=True, eq=False)
class Search:
    """A GP with a `Guess` in place of each parameter that is learned, and its data.

    `noise` holds the parameters of p(y | f), in the order in which the solver's gradient ends with
    them. For normal noise it is `(noise_std,)`. Another likelihood overrides `solve`.
    """

    kernel: Kernel
    noise: tuple[Parameter, ...]
    data: Data
    solver: Solver
    progress: bool = False

    @cached_property
    def values(self) -> list[Parameter]:
        """All parameters, learned or not: the kernel's, then the noise's."""
        return [value for _, value in self.kernel.parameters()] + list(self.noise)

    @cached_property
    def free(self) -> list[int]:
        """The positions of those that are learned."""
        return [i for i, value in enumerate(self.values) if isinstance(value, Guess)]

    @cached_property
    def guesses(self) -> list[Guess]:
        """The guess for each axis."""
        return [self.values[i] for i in self.free]

    @cached_property
    def bounds(self) -> Array:
        """The (low, high) of each axis."""
        return np.log([(guess.low, guess.high) for guess in self.guesses])

    @cached_property
    def units(self) -> Array:
        """Steps along each axis that change the fit about alike, which an optimiser needs."""
        return np.array([guess.stride for guess in self.guesses])

    def filled(self, learned: list) -> tuple[Kernel, tuple[Parameter, ...]]:
        """The kernel and the noise's parameters, with these values for the learned ones."""
        changes = dict(zip(self.free, learned))
        values = (changes.get(i, value) for i, value in enumerate(self.values))
        return self.kernel.with_values(values), tuple(values)

    def at(self, point: Array) -> tuple[Kernel, tuple[Parameter, ...]]:
        """The kernel and the noise's parameters at a point."""
        return self.filled(np.exp(point).tolist())

    def noise_std(self, point: Array) -> Noise:
        """The normal noise at a point."""
        return self.at(point)[1][0]

    def problem(self, point: Array) -> tuple[Kernel, Data]:
        """What a solver is given at a point, when the noise is normal."""
        kernel, (noise_std,) = self.at(point)
        if isinstance(self.noise[0], Guess):
            return kernel, self.data._replace(noise=np.broadcast_to(noise_std**2, len(self.data.y)))
        return kernel, self.data

    def solve(self, point: Array) -> Solution:
        """The GP at a point, conditioned on the data."""
        return self.solver.solve(*self.problem(point))

    def log_prior(self, point: Array) -> Array:
        """Each learned parameter's log prior density, or 0 if it has no prior."""
        pairs = zip(self.guesses, np.exp(point).tolist())
        return np.array([g.prior.logpdf(value) if g.prior else 0.0 for g, value in pairs])

    def value(self, point: Array) -> float:
        """The objective, which is −∞ where a user's formula stops being a covariance."""
        try:
            return self.solve(point).log_likelihood + self.log_prior(point).sum()
        except NotPositiveDefinite:
            return -np.inf

    def objective(self, point: Array) -> tuple[float, Array]:
        """The objective and its gradient."""
        try:
            solution = self.solve(point)
        except NotPositiveDefinite:
            return -np.inf, np.zeros(len(point))
        slope = self.slope(point, self.gradient(solution))  # first: it may find the value too
        return solution.log_likelihood + self.log_prior(point).sum(), slope

    def gradient(self, solution: Solution) -> Array:
        """The solver's gradient in all of `values`."""
        return solution.gradient()

    def slope(self, point: Array, gradient: Array) -> Array:
        """A solver's gradient along our axes, with the priors' added."""
        if not any(guess.prior for guess in self.guesses):
            return gradient[self.free]
        # A prior is any function of one number, so a difference serves for its slope.
        by_prior = (self.log_prior(point + STEP) - self.log_prior(point - STEP)) / (2 * STEP)
        return gradient[self.free] + by_prior
