"""`kernel(x, x)` and its pullback at less cost. Nothing here changes a result.

K is symmetric, so only the tiles on one side of its diagonal are evaluated. On a grid of times,
gaps or not, a stationary kernel has one value for each lag, and is evaluated at the lags alone.
"""

import math
from collections.abc import Iterator

import numpy as np

from probfc._checks import Array
from probfc._linalg.grids import find_grid
from probfc._run import blocks
from probfc.kernels.kernel import BLOCK, Kernel, Pairs, Pullback

KEEP = 300  # rows up to which the tiles' pullbacks are small enough to keep


class Gram:
    """The covariance matrix of the rows x, for a kernel whose parameters are all numbers."""

    def __init__(self, kernel: Kernel, x: Array) -> None:
        self.kernel, self.x, self.terms = kernel, np.asarray(x, float), kernel.summands
        self.at_lags, self.kept = {}, dict[tuple[int, int], Pullback]()
        grid = find_grid(x[:, 0]) if x.shape[1] == 1 else None
        # The table must be much shorter than the matrix to save anything.
        if grid and grid[1].max() < min(len(x) ** 2 // 8, 50 * len(x)):
            step, self.index = grid
            lags = Pairs.lags(step * np.arange(self.index.max() + 1))
            self.at_lags = {i: k.evaluate(lags) for i, k in enumerate(self.terms) if k.stationary}
        self.at_pairs = [i for i in range(len(self.terms)) if i not in self.at_lags]

    def lower(self) -> Array:
        """K in column order, as LAPACK wants it. Only the lower triangle is complete."""
        K = np.zeros((len(self.x), len(self.x)))
        table = np.sum([values for values, _ in self.at_lags.values()], axis=0)
        for tile, (rows, columns, pairs) in enumerate(tiles(self.x)):
            if self.at_lags:
                K[rows, columns] = table.take(self._lags(rows, columns))
            for i in self.at_pairs:
                values, pullback = self.terms[i].evaluate(pairs)
                K[rows, columns] += values
                if len(K) <= KEEP:
                    self.kept[i, tile] = pullback
        return K.T

    def pullback(self, W: Array) -> Array:
        """Σ W ∘ ∂K/∂log θ for a symmetric W."""
        totals = [np.zeros(len(term.parameters())) for term in self.terms]
        by_lag = np.zeros(self.index.max() + 1 if self.at_lags else 0)
        for tile, (rows, columns, pairs) in enumerate(tiles(self.x)):
            weights = W.T[rows, columns]
            weights = weights if rows == columns else 2 * weights  # and its mirror image
            if self.at_lags:
                lags = self._lags(rows, columns)
                by_lag += np.bincount(lags.ravel(), weights.ravel(), len(by_lag))
            for i in self.at_pairs:
                # In a large matrix, evaluating a tile again in cache beats having kept it.
                pullback = self.kept.pop((i, tile), None) or self.terms[i].evaluate(pairs)[1]
                totals[i] += pullback(weights)
        for i, (_, pullback) in self.at_lags.items():
            totals[i] += pullback(by_lag)
        return np.concatenate(totals)

    def __reduce__(self) -> tuple:
        return Gram, (self.kernel, self.x)  # pullbacks do not pickle, and are easily made again

    def _lags(self, rows: slice, columns: slice) -> Array:
        return np.abs(self.index[rows, None] - self.index[columns])


def tiles(x: Array, entries: int = BLOCK) -> Iterator[tuple[slice, slice, Pairs]]:
    """The rows, columns and pairs of each square tile of K that is on or above its diagonal."""
    count = max(round(len(x) / math.sqrt(entries)), 1)
    cuts = list(blocks(len(x), 1, math.ceil(len(x) / count)))
    for i, rows in enumerate(cuts):
        for columns in cuts[i:]:
            yield rows, columns, Pairs.matrix(x[rows], x[columns])


def input_pullback(kernel: Kernel, x1: Array, x2: Array, W: Array) -> Array:
    """The gradient of Σ W ∘ kernel(x1, x2) in x1, a block of rows at a time."""
    gradient = np.empty(x1.shape)
    for rows in blocks(len(x1), len(x2), BLOCK, least=16):
        for j, slope in enumerate(kernel.slopes(Pairs.matrix(x1[rows], x2))):
            gradient[rows, j] = np.einsum("ik,ik->i", W[rows], slope)
    return gradient


def both_input_pullbacks(kernel: Kernel, x1: Array, x2: Array, W: Array) -> tuple[Array, Array]:
    """The gradients of Σ W ∘ kernel(x1, x2) in x1 and in x2."""
    if not kernel.stationary:
        return input_pullback(kernel, x1, x2, W), input_pullback(kernel, x2, x1, W.T)
    terms = np.array([W * slope for slope in kernel.slopes(Pairs.matrix(x1, x2))])
    return terms.sum(axis=2).T, -terms.sum(axis=1).T  # moving x2 is moving x1 the other way
