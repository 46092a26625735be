"""The stochastic variational GP of Hensman, Fusi and Lawrence (2013): a step costs one batch.

The sparse GP's bound is a sum over rows, so a random batch estimates it. Each step moves the belief
about the inducing values along its natural gradient, which for normal noise is a running average,

    Φ ← (1 − ρ) Φ + ρ (n / b) Φ_batch        c ← (1 − ρ) c + ρ (n / b) c_batch

and moves the hyperparameters by Adam. Here n counts the rows seen so far and ρ = b / n, so the
belief never claims more data than it has had. A last pass over all rows conditions as `Sparse`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from probfc._checks import Array, Seed, as_count, as_generator, as_seed
from probfc._linalg import product, solve_lower
from probfc._optimize.adam import Adam
from probfc._run import with_progress
from probfc.gp.solvers.shared.bound import bound_gradient, prior_factor, sum_rows
from probfc.gp.solvers.shared.low_rank import LowRank
from probfc.gp.solvers.sparse import Sparse

if TYPE_CHECKING:
    from probfc.gp.learning import Search

RATE = 0.05  # Adam's first step, in the logarithm of a parameter; it falls to zero


@dataclass(frozen=True, eq=False, repr=False)
class Minibatch(Sparse):
    """Inducing points that learn from a batch at a time, for millions of rows.

    Parameters
    ----------
    inducing : int or array, optional
        As for `Sparse`.
    batch : int
        Rows in each step.
    steps : int, optional
        Left out, enough to see every row, and at least 200; or L-BFGS, if one batch holds them all.
    rng : int or Generator
        Shuffles the rows.

    Examples
    --------
    >>> import probfc as pf
    >>> x = np.linspace(0, 10, 20_000)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, len(x))
    >>> round(pf.GP(pf.kernels.RBF(), solver=Minibatch()).fit(x, y).noise_std, 2)
    0.3
    """

    batch: int = 1024
    steps: int | None = None
    rng: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "batch", as_count(self.batch, "batch"))
        if self.steps is not None:
            object.__setattr__(self, "steps", as_count(self.steps, "steps"))
        object.__setattr__(self, "rng", as_seed(self.rng))

    def climb(self, search: "Search", start: Array, tolerance: float) -> Array:
        """The peak near `start`, by a set number of natural-gradient and Adam steps."""
        z, n = cast(Sparse, search.solver).inducing, len(search.data.y)
        if n <= self.batch and not self.steps:  # one batch holds all rows, so nothing is random
            return super().climb(search, start, tolerance)
        steps = self.steps or max(200, math.ceil(n / self.batch))
        point, batches = start.copy(), self._batches(n)
        adam, seen = Adam(point), 0
        Phi, c = np.zeros((len(z), len(z))), np.zeros(len(z))
        old_L, old_noise = np.eye(len(z)), search.problem(point)[1].noise[0]
        for step in with_progress(range(steps), "learning the kernel", search.progress, steps):
            kernel, data = search.problem(point)
            batch = data.rows(next(batches))
            L, _ = prior_factor(kernel, z)
            sums = sum_rows(kernel, z, L, batch)
            # What earlier rows said about f(z) = L v stands, but L and the noise have moved.
            T = solve_lower(old_L, L)
            kept = min(seen, n - len(batch.y))
            share = kept / max(seen, 1) * old_noise / data.noise[0]
            Phi = share * product(T.T, product(Phi, T)) + sums.Phi
            c = share * np.einsum("ij,i->j", T, c) + sums.c
            seen, old_L, old_noise = kept + len(batch.y), L, data.noise[0]

            belief, weight = LowRank(z, L, Phi), seen / len(batch.y)
            gradient = bound_gradient(kernel, belief, belief.times_S(c), batch, sums, weight)
            adam.step(-search.slope(point, gradient), RATE * (1 - step / steps) ** 2)
            np.clip(point, *search.bounds.T, out=point)
        return point

    def _batches(self, n: int) -> Iterator[Array]:
        """The rows in one random order, round and round, so that all count alike in the average."""
        batches = np.array_split(as_generator(self.rng).permutation(n), math.ceil(n / self.batch))
        while True:
            yield from batches
