"""The stochastic variational GP (SVGP) of Hensman, Fusi and Lawrence (2013): a step costs a batch.

The sparse GP's bound (ELBO) is a sum over rows, so a random batch estimates it. Each step moves q,
the variational distribution of the inducing values, along its natural gradient. For normal noise
that is a running average of its natural parameters,

    Φ ← (1 − ρ) Φ + ρ (n / b) Φ_batch        c ← (1 − ρ) c + ρ (n / b) c_batch

Here n counts the rows seen so far and ρ = b / n, so q never claims more data than it has had. Adam
moves the hyperparameters, and a last pass over all rows conditions as `Sparse` does.
"""

import math
from dataclasses import dataclass

import numpy as np

from probfc._checks import Array, Seed, as_count, as_generator, as_seed, check_fields
from probfc._linalg import product, solve_lower
from probfc.gp.solvers.shared.bound import bound_gradient, prior_factor, sum_rows
from probfc.gp.solvers.shared.low_rank import LowRank
from probfc.gp.solvers.solver import Data
from probfc.gp.solvers.sparse import Sparse
from probfc.kernels import Kernel

FEWEST_STEPS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Minibatch(Sparse):
    """Inducing points that learn from a batch at a time, for millions of rows.

    Parameters
    ----------
    inducing : int or array, optional
        The most inducing points to place, or the points themselves, as for `Sparse`.
    batch : int
        Rows in each step.
    steps : int, optional
        Left out, enough to see every row, and at least 200; or BFGS, if one batch holds them all.
    rng : int or Generator
        Shuffles the rows.

    References
    ----------
    Hensman, Fusi and Lawrence (2013), Gaussian processes for big data.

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
        check_fields(self, batch=as_count, steps=as_count, rng=as_seed)

    def _batches(self, n: int) -> list[Array]:
        """The rows of each step: one random order, round and round, so that all count alike."""
        epoch = np.array_split(as_generator(self.rng).permutation(n), math.ceil(n / self.batch))
        return [epoch[i % len(epoch)] for i in range(self.steps or max(FEWEST_STEPS, len(epoch)))]


class NaturalGradient:
    """The natural parameters of q at the inducing points z, as batches of the n rows come in."""

    def __init__(self, z: Array, n: int) -> None:
        self.z, self.n, self.seen = z, n, 0
        self.Phi, self.c = np.zeros((len(z), len(z))), np.zeros(len(z))
        self.L, self.noise = np.eye(len(z)), 1.0

    def step(self, kernel: Kernel, data: Data, rows: Array) -> Array:
        """Update q from these rows, and return their estimate of ∂ bound / ∂ log θ."""
        batch, noise = data.rows(rows), data.noise[0]
        L, _ = prior_factor(kernel, self.z)
        sums = sum_rows(kernel, self.z, L, batch)
        # What earlier rows said about f(z) = L v stands, but L and the noise have moved.
        T = solve_lower(self.L, L)
        kept = min(self.seen, self.n - len(batch.y))
        share = kept / max(self.seen, 1) * self.noise / noise
        self.Phi = share * product(T.T, product(self.Phi, T)) + sums.Phi
        self.c = share * product(T.T, self.c) + sums.c
        self.seen, self.L, self.noise = kept + len(batch.y), L, noise

        q = LowRank(self.z, L, self.Phi)
        weight = self.seen / len(batch.y)
        return bound_gradient(kernel, q, q.times_S(self.c), batch, sums, weight)[0]
