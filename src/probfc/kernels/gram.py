"""The matrix K of a training set, and its pullback. A large one needs no memory beyond K's own.

K is symmetric, so only its lower triangle is filled, a block at a time. On a grid, gaps or not, a
stationary kernel has one value for each lag, and is evaluated there alone.
"""

from collections.abc import Iterator

import numpy as np

from probfc._checks import Array
from probfc._linalg import diagonal
from probfc.kernels.kernel import Kernel, Pullback
from probfc.kernels.pairs import Pairs, find_grid, row_blocks

KEEP = 300  # rows up to which the pullbacks of `lower` are small enough to keep


class Gram:
    """`kernel(x, x)` for a kernel whose parameters are all numbers."""

    def __init__(self, kernel: Kernel, x: Array) -> None:
        self.kernel, self.x, self.summands = kernel, x, kernel.summands
        self.at_lags, self.kept = {}, dict[tuple[int, int], Pullback]()
        grid = find_grid(x[:, 0]) if x.shape[1] == 1 else None
        if grid and grid[1].max() < min(len(x) ** 2 // 8, 50 * len(x)):
            step, self.index = grid
            lags = Pairs.lags(step * np.arange(self.index.max() + 1))
            self.at_lags = {
                i: k.evaluate(lags) for i, k in enumerate(self.summands) if k.stationary
            }
        self.at_pairs = [i for i in range(len(self.summands)) if i not in self.at_lags]

    def lower(self) -> Array:
        """K in column order, as LAPACK wants it. Only the lower triangle is complete."""
        K = np.zeros((len(self.x), len(self.x)), order="F")
        by_lag = np.sum([values for values, _ in self.at_lags.values()], axis=0)
        for block, pairs in self._blocks():
            if self.at_lags:
                K.T[block] = by_lag.take(self._lags(block))
            for i in self.at_pairs:
                values, pullback = self.summands[i].evaluate(pairs)
                K.T[block] += values
                if len(K) <= KEEP:
                    self.kept[i, block[0].start] = pullback
        return K

    def pullback(self, W: Array) -> Array:
        """Σ W ∘ ∂K/∂log θ for a symmetric W, given as its lower triangle with zeros above."""
        # Each entry below the diagonal stands for two. So: halve the diagonal, double the total.
        diagonal(W)[:] /= 2
        totals = [np.zeros(len(k.parameters())) for k in self.summands]
        by_lag = np.zeros(self.index.max() + 1 if self.at_lags else 0)
        for block, pairs in self._blocks():
            weights = np.ascontiguousarray(W.T[block])
            if self.at_lags:
                by_lag += np.bincount(self._lags(block).ravel(), weights.ravel(), len(by_lag))
            for i in self.at_pairs:
                # In a large matrix, evaluating a block again in cache beats having kept it.
                kept = self.kept.pop((i, block[0].start), None)
                totals[i] += (kept or self.summands[i].evaluate(pairs)[1])(weights)
        for i, (_, pullback) in self.at_lags.items():
            totals[i] += pullback(by_lag)
        return 2 * np.concatenate(totals)

    def __reduce__(self) -> tuple:
        return Gram, (self.kernel, self.x)  # pullbacks do not pickle, and are easily made again

    def _blocks(self) -> Iterator[tuple[tuple[slice, slice], Pairs]]:
        """Blocks of Kᵀ that cover its upper triangle."""
        for rows in row_blocks(len(self.x), len(self.x), triangle=True):
            columns = slice(rows.start, None)
            yield (rows, columns), Pairs.matrix(self.x[rows], self.x[columns])

    def _lags(self, block: tuple[slice, slice]) -> Array:
        rows, columns = block
        return np.abs(self.index[rows, None] - self.index[columns])
