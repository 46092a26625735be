"""Mondrian conformal prediction (Vovk, 2013), for coverage within each of a few groups.

The scores of one group are exchangeable among themselves. So the rank rule holds in each group,
applied to its own scores alone. A group with too few of them, or none, has an infinite threshold.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array
from probfc.series.tables import factorize

FEW = 256


def rows_by_group(labels: ArrayLike, rows: int) -> dict[Hashable, Array]:
    """The positions of each group's rows, from what `group(x)` gave.

    >>> rows_by_group(["b", "a", "b"], 3)
    {'b': array([0, 2]), 'a': array([1])}
    """
    if np.shape(labels) not in ((rows,), (rows, 1)):
        raise ValueError(f"group(x) has shape {np.shape(labels)}; give one label for each row of x")
    codes, names = _numbered(labels if np.ndim(labels) == 1 else np.ravel(labels))
    if codes.min() < 0:
        raise ValueError(f"group(x) is missing at position {codes.argmin()}; give it a label")
    order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")  # by radix
    ends = np.bincount(codes).cumsum().tolist()
    return {name: order[a:b] for name, a, b in zip(names, [0, *ends], ends) if a < b}


def _numbered(labels: ArrayLike) -> tuple[Array, Sequence[Hashable]]:
    """A number for each row, -1 where it has no label, and the labels that they stand for."""
    is_whole = isinstance(labels, np.ndarray) and labels.dtype.kind in "biu"
    if is_whole and 0 <= np.min(labels) <= np.max(labels) < FEW:  # these number themselves
        codes = np.asarray(labels)
        return codes.astype(int), np.arange(int(codes.max()) + 1).astype(codes.dtype).tolist()
    return factorize(labels)
