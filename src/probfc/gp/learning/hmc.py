"""Draws of the hyperparameters from p(θ | y) ∝ p(y | θ) p(θ), by Hamiltonian Monte Carlo.

The position q = log θ is given a random momentum p. Hamilton's equations then move both while they
keep the energy H = −log p(q | y) + pᵀp / 2. The leapfrog integrator follows them with a small error
in H, and the Metropolis test corrects for it (Neal, 2011, MCMC using Hamiltonian dynamics).
The mass matrix is the Hessian at the peak, under which the posterior looks like a standard normal.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from probfc._checks import Array
from probfc._optimize.bfgs import bfgs
from probfc._run import with_progress
from probfc.gp.learning.search import Search
from probfc.kernels import Constant

Density = Callable[[Array], tuple[float, Array]]  # a log density and its gradient

VAGUE = 1.5  # the standard deviation of log θ about the data's own scale, if θ has no prior
WARM_UP = 16  # draws that tune the step size, and are thrown away
LEAPFROG_STEPS = 5
FIRST_STEP, LONGEST_STEP = 0.4, 0.5  # in standard deviations of the posterior
ACCEPTANCE = 0.8  # the rate that the warm-up aims at


def hmc(
    density: Density, q: Array, root: Array, bounds: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """An endless chain of draws, from q on. The inverse of the mass matrix is `root` `root`ᵀ."""
    (log_p, gradient), step = density(q), FIRST_STEP
    for iteration in itertools.count():
        p = rng.standard_normal(len(q))
        h = step * rng.uniform(0.5, 1.2)  # a fixed length could bring each path back to its start
        new_q, new_p, new_gradient, acceptance = q, p, gradient, 0.0
        for _ in range(LEAPFROG_STEPS):
            new_p = new_p + h / 2 * new_gradient @ root
            new_q = new_q + h * root @ new_p
            if (new_q < bounds[:, 0]).any() or (new_q > bounds[:, 1]).any():
                break  # the density is zero there
            new_log_p, new_gradient = density(new_q)
            new_p = new_p + h / 2 * new_gradient @ root
        else:
            energy, new_energy = p @ p / 2 - log_p, new_p @ new_p / 2 - new_log_p
            acceptance = np.exp(min(float(energy - new_energy), 0))
        if rng.random() < acceptance:  # the Metropolis test
            q, log_p, gradient = new_q, new_log_p, new_gradient
        if iteration < WARM_UP:
            step = min(step * np.exp(acceptance - ACCEPTANCE), LONGEST_STEP)
        else:
            yield q


def draw(
    search: Search, best: Array, with_level: bool, count: int, rng: np.random.Generator
) -> Iterator[tuple[Array, float]]:
    """Points of the search around the peak near `best`, each with a shift of the prior mean."""
    if with_level:
        # The training mean is an estimate too. A constant term stands for its error.
        error = Constant(amplitude=3 * float(search.data.y.std()))
        search = replace(search, kernel=search.kernel + error)
    points: Iterator[Array] = itertools.repeat(best)
    if search.free:
        density = _log_posterior(search)
        *_, (peak, *_) = bfgs(density, best, search.bounds, search.units, tolerance=1e-2)
        points = hmc(density, peak, _laplace_root(search, density, peak), search.bounds, rng)
    for point in with_progress(itertools.islice(points, count), "sampling", search.progress, count):
        shift = 0.0
        if with_level:
            constant = len(search.kernel.summands) - 1
            mean, variance = search.solve(point).moments(search.data.x[:1], constant)
            shift = rng.normal(mean[0], np.sqrt(max(variance[0], 0)))
        yield point, shift


def _log_posterior(search: Search) -> Density:
    # Where the likelihood is flat, as it is for noise near 0, only a proper prior keeps θ in view.
    has_prior = np.array([guess.prior is not None for guess in search.guesses])
    centre = np.array([np.log(guess.starts).mean() for guess in search.guesses])
    precision = np.where(has_prior, 0, VAGUE**-2)
    jacobian = 1.0 * has_prior  # a given prior is a density in θ, not log θ

    def density(point: Array) -> tuple[float, Array]:
        (value, gradient), away = search.objective(point), point - centre
        value += np.sum(jacobian * point - precision * away**2 / 2)
        return value, gradient + jacobian - precision * away

    return density


def _laplace_root(search: Search, density: Density, peak: Array) -> Array:
    """A square root of the covariance of the Laplace approximation at the peak."""
    steps = 1e-3 * search.units
    changes = [density(peak - h)[1] - density(peak + h)[1] for h in np.diag(steps)]
    hessian = np.array(changes) / (2 * steps[:, None])
    curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    return directions / np.sqrt(np.maximum(curvatures, VAGUE**-2)) @ directions.T
