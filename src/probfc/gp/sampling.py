"""Draws of the hyperparameters from p(θ | y) ∝ p(y | θ) p(θ), by Hamiltonian Monte Carlo.

A puck slides over −log p(θ | y) with a random push, and where it stops is the next draw. The
curvature at the peak sets the axes, so that the surface looks like a round bowl.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from probfc._checks import Array
from probfc._optimize.lbfgs import maximize
from probfc._run import with_progress
from probfc.gp.learning import Search
from probfc.kernels import Constant

Density = Callable[[Array], tuple[float, Array]]  # a log density and its gradient

VAGUE = 1.5  # the deviation of log θ about the data's own scale, for a parameter without a prior
WARM_UP = 16  # moves that tune the step, and are thrown away
LEAPS = 5


def draw(
    search: Search, best: Array, with_level: bool, count: int, rng: np.random.Generator
) -> Iterator[tuple[Array, float]]:
    """Points of the search around the peak near `best`, each with a shift of the prior mean."""
    if with_level:
        # The training mean is an estimate too. A constant term stands for its error.
        error = Constant(amplitude=3 * float(search.data.y.std()))
        search = replace(search, kernel=search.kernel + error)
    points = _points(search, best, rng) if search.free else itertools.repeat(best)
    for point in with_progress(itertools.islice(points, count), "sampling", search.progress, count):
        shift = 0.0
        if with_level:
            solution = search.solver.solve(*search.problem(point))
            mean, variance = solution.moments(search.data.x[:1], len(search.kernel.summands) - 1)
            shift = rng.normal(mean[0], np.sqrt(max(variance[0], 0)))
        yield point, shift


def _points(search: Search, best: Array, rng: np.random.Generator) -> Iterator[Array]:
    density = _log_posterior(search)
    peak, _ = maximize(density, best, search.bounds, tolerance=1e-2)
    moves = _slide(density, peak, _axes(density, peak), search.bounds, rng)
    return itertools.islice(moves, WARM_UP, None)


def _log_posterior(search: Search) -> Density:
    # Where the likelihood is flat, as it is for noise near 0, only a proper prior keeps θ in view.
    has_prior = np.array([guess.prior is not None for guess in search.guesses])
    centre = np.array([search.coordinate(i, g.starts).mean() for i, g in enumerate(search.guesses)])
    precision = np.where(has_prior, 0, (search.stride / VAGUE) ** 2)
    jacobian = np.where(has_prior, search.stride, 0)  # a given prior is a density in θ, not log θ

    def density(point: Array) -> tuple[float, Array]:
        (value, gradient), away = search.objective(point), point - centre
        value += np.sum(jacobian * point - precision * away**2 / 2)
        return value, gradient + jacobian - precision * away

    return density


def _axes(density: Density, peak: Array) -> Array:
    """Columns one standard deviation long, under the Laplace approximation at the peak."""
    nudges = 1e-3 * np.eye(len(peak))
    hessian = np.array([density(peak - h)[1] - density(peak + h)[1] for h in nudges]) / 2e-3
    curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    return directions / np.sqrt(np.maximum(curvatures, VAGUE**-2)) @ directions.T


def _slide(
    density: Density, point: Array, axes: Array, bounds: Array, rng: np.random.Generator
) -> Iterator[Array]:
    (height, slope), step, moves = density(point), 0.4, 0
    while True:
        push = rng.standard_normal(len(point))
        h, end, end_slope, speed, chance = step * rng.uniform(0.5, 1.2), point, slope, push, 0.0
        for _ in range(LEAPS):
            speed = speed + h / 2 * end_slope @ axes
            end = end + h * axes @ speed
            if (end < bounds[:, 0]).any() or (end > bounds[:, 1]).any():
                break
            end_height, end_slope = density(end)
            speed = speed + h / 2 * end_slope @ axes
        else:
            # Exact sliding would keep height − speed²/2; accepting by its change undoes the error.
            chance = np.exp(min(float(end_height - height + (push @ push - speed @ speed) / 2), 0))
        if rng.random() < chance:
            point, height, slope = end, end_height, end_slope
        if (moves := moves + 1) <= WARM_UP:
            step = min(step * np.exp(chance - 0.8), 0.5)
        yield point
