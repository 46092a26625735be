"""Learning the scale and the amplitudes, and admitting that a short series leaves them in doubt."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import ndtri

from probfc._checks import Array
from probfc._linalg import solve_lower
from probfc.forecasters.structural.scales import Scale, standardize
from probfc.forecasters.structural.shocks import remove_shocks
from probfc.gp.batch import Newton

MOST_STEPS = 25
ENOUGH = 1.0  # a step that promises less log probability than this is the last
MATTERS = 0.75  # learning goes on without the shocks if less of the misfit than this is left
DRAWS = 64
WIDTH = 1.25  # of the cloud of draws, in the prior's deviations


def best_scale(newton: Newton, y: Array, scales: Sequence[Scale], robust: bool) -> Scale:
    """Take `newton` to its peak, and return the scale that suits `y` there."""
    # The parts get the first chance to explain a jump: one that comes each Christmas is no shock.
    scale = _climb(newton, y, scales, without_shocks=False)
    z = standardize(scale(y))[0]
    if robust and _misfit(newton, remove_shocks(newton.L, z)[0]) < MATTERS * _misfit(newton, z):
        return _climb(newton, y, scales, without_shocks=True)
    return scale


def _climb(newton: Newton, y: Array, scales: Sequence[Scale], without_shocks: bool) -> Scale:
    """Step until little is gained, each time on the scale that is then the most likely."""
    n, candidates = len(y), [standardize(scale(y)) for scale in scales]
    weights = [s.log_weight(y[1:]) - (n - 1) * np.log(c[2]) for s, c in zip(scales, candidates)]
    for _ in range(MOST_STEPS):
        zs = [remove_shocks(newton.L, z)[0] if without_shocks else z for z, _, _ in candidates]
        # All scales share L, so their likelihoods differ only in the size of the errors.
        squares = [_misfit(newton, z) for z in zs]
        best = int(np.argmax(weights - (n - 1) / 2 * np.log(squares)))
        if newton.step(zs[best]) < ENOUGH:
            break
    return scales[best]


def _misfit(newton: Newton, z: Array) -> float:
    """The sum of squared one-step errors, kept above zero."""
    return np.sum(solve_lower(newton.L, z) ** 2) + 1e-30


def draws_around(newton: Newton) -> Array:
    """Log amplitudes, one row a draw: the peak itself, then a cloud between it and the prior.

    The peak of a short series is overconfident, and the future seldom quite repeats the past.
    """
    middle = (newton.centre + newton.theta) / 2
    return np.vstack([newton.theta, middle + WIDTH * newton.spread * _cloud(len(middle))])


@cache
def _cloud(dimensions: int) -> Array:
    """Standard normal points, evenly spread along each axis and in mirrored pairs."""
    sizes = ndtri(0.5 + (np.arange(DRAWS // 2) + 0.5) / DRAWS)
    rng = np.random.default_rng(0)
    half = [rng.permutation(sizes) * rng.choice([-1, 1], len(sizes)) for _ in range(dimensions)]
    return np.vstack([np.transpose(half), -np.transpose(half)])
