"""The energy score: the kernel form of the CRPS, with distances between whole paths.

    ES = E‖X - y‖ - ½ E‖X - X'‖

Unlike a sum of CRPS over the steps, it depends on how the steps move together.
"""

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_array
from probfc.scoring._cases import as_rows, in_blocks
from probfc.scoring.crps import count_pairs

TILE = 128  # members compared with the others at a time, so that all pairs are never held at once


def energy_score(y: ArrayLike, paths: ArrayLike, *, fair: bool = False) -> Array:
    """Energy score of `paths` (..., steps, members) at the outcomes `y` (..., steps).

    A path with a missing step scores NaN. `fair` is as in `crps_ensemble`.

    >>> print(energy_score([3, 0], [[0, 3, 6], [0, 4, 0]]).round(4))  # 14 / 9
    1.5556
    """
    paths = as_array(paths, "paths")
    if paths.ndim < 2:
        raise ValueError(f"paths must have shape (..., steps, members), got {paths.shape}")
    y, paths = as_rows(y, paths, "paths")
    pairs = count_pairs(paths.shape[-1], fair)

    def score(y: Array, paths: Array) -> Array:
        errors = paths - y[..., None]
        distance = np.sqrt(np.einsum("nsm,nsm->nm", errors, errors)).mean(axis=1)
        return distance - _sum_of_distances(paths) / pairs

    return in_blocks(score, y.shape[:-1], y, paths)


def _sum_of_distances(paths: Array) -> Array:
    """The sum of ‖x_i - x_j‖ over pairs i < j, for each of n cases (n, steps, members)."""
    from scipy.spatial.distance import pdist

    return np.array([pdist(case.T).sum() for case in paths])
