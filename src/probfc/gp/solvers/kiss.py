"""Structured kernel interpolation (SKI, or KISS-GP): O(n + m log m) for each iteration.

Each row is read off the m nodes of a regular grid, so that K ≈ W G Wᵀ + σ² I with a sparse W. A
stationary kernel's G is Toeplitz: a product with it is a convolution, which an FFT does. In two or
three columns G is Toeplitz along each, and the Kronecker product of their FFTs does the same.

Only the data are interpolated. A query meets the nodes through the kernel itself, so it may lie
anywhere, also far outside the grid.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from probfc._checks import Array, as_count
from probfc._run import blocks, require_memory
from probfc.gp.solvers.shared.approximate import good_enough, require_noise, too_coarse
from probfc.gp.solvers.shared.grid import InterpolationGrid, posterior_variance
from probfc.gp.solvers.shared.implicit import ImplicitMatrix
from probfc.gp.solvers.shared.iterative import Iterative, IterativeSolution
from probfc.gp.solvers.solver import Data, Solver
from probfc.kernels import Kernel
from probfc.kernels.kernel import Pairs, Pullback

FEWEST, MOST = 1024, 2**17  # nodes, when their number is left out


@dataclass(frozen=True, repr=False)
class KISS(Iterative):
    """A grid, for a stationary kernel on many rows of one, two or three columns.

    Parameters
    ----------
    grid : int or tuple of int, optional
        The number of nodes in all, or along each column. Left out, it grows from 1,024 until the
        answer is close to the exact one, and the fit is refused if 131,072 are too few.
    tolerance : float
        The relative residual at which a solve is done.
    iterations : int
        The most that a solve may take. One that needs more raises an error with its residual.
    rank : int, optional
        The most pivots for the preconditioner. Left out, 64 to 1,024, by the rows and nodes.
    probes : int
        Random vectors for the log determinant and the gradient.
    rng : int or Generator
        Draws the probes.

    References
    ----------
    Wilson and Nickisch (2015), Kernel interpolation for scalable structured Gaussian processes.

    Examples
    --------
    >>> import probfc as pf
    >>> x = np.linspace(0, 10, 20_000)
    >>> gp = pf.GP(pf.kernels.RBF(lengthscale=1, amplitude=1), 0.1, mean=0, solver=KISS())
    >>> gp.fit(x, np.sin(x)).latent([np.pi / 2, 100]).mean.round(3)
    array([1., 0.])
    """

    grid: int | tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.iterable(self.grid):
            object.__setattr__(self, "grid", tuple(as_count(m, "grid", 4) for m in self.grid))
        elif self.grid is not None:
            object.__setattr__(self, "grid", as_count(self.grid, "grid", 4))

    def prepare(self, kernel: Kernel, x: Array) -> Solver:
        n, columns = x.shape
        others = "use Sparse() or ConjugateGradient()"
        if not kernel.stationary:
            raise ValueError(
                f"KISS needs a kernel that depends on x − x′ alone, got {kernel!r}; {others}"
            )
        if columns > 3:
            raise ValueError(f"KISS takes up to three columns but x has {columns}; {others}")
        if isinstance(self.grid, tuple) and len(self.grid) != columns:
            raise ValueError(f"grid has {len(self.grid)} entries but x has {columns} column(s)")
        m = math.prod(np.atleast_1d(self.grid or MOST).tolist())
        if m < 4**columns:
            raise ValueError(f"grid is {m}, but {columns} columns need {4**columns} nodes or more")
        for_rows = n * (6 * 4**columns + 10 * self.probes)
        for_nodes = m * 12 * 2**columns + min(m, n * 4**columns) * (
            5 * self._rank(m, x) + 7**columns
        )
        work = f"KISS on {n:,} rows and {m:,} nodes"
        require_memory(for_rows + for_nodes, work, "lower grid=, or use Sparse() or Minibatch()")
        return self

    def solve(self, kernel: Kernel, data: Data) -> IterativeSolution:
        require_noise(self, data)
        grid, excess = self._choose_grid(kernel, data)
        K = Toeplitz(kernel, grid, data, self._rank(math.prod(grid.shape), data.x))
        solution = IterativeSolution(replace(self, grid=grid.shape), K, data)
        solution.excess = excess
        solution.diagnostics |= {"nodes": math.prod(grid.shape), "excess": excess}
        return solution

    def _choose_grid(self, kernel: Kernel, data: Data) -> tuple[InterpolationGrid, float]:
        """The grid and its excess. It is refined along whichever column it serves worst."""
        low, span = data.x.min(axis=0), np.ptp(data.x, axis=0)
        variance, shape, most = posterior_variance(kernel, data), [4] * len(low), MOST
        if isinstance(self.grid, tuple):
            shape, most = list(self.grid), math.prod(self.grid)
        elif self.grid:
            most = self.grid
        while True:
            grid, size = InterpolationGrid(low, span, tuple(shape)), math.prod(shape)
            errors = grid.errors(kernel)
            excess, worst = float(errors.sum() / variance), int(np.argmax(errors))
            if not self.grid and size >= FEWEST and good_enough(excess, size, MOST):
                break
            # Doubling keeps the FFTs fast. In several columns the nodes are too dear for that.
            finer = 2 * shape[worst] if len(shape) == 1 else math.ceil(1.3 * shape[worst])
            finer = min(finer, most * shape[worst] // size)
            if finer == shape[worst]:
                break
            shape[worst] = finer
        if self.grid or good_enough(excess, MOST, MOST):
            return grid, excess
        raise too_coarse(f"{size:,} grid nodes", kernel, excess, "grid=", "Sparse(), ")

    def _rank(self, nodes: int, x: Array) -> int:
        # The more entries W has, the dearer an iteration, and the more a preconditioner may cost.
        entries = np.clip(32 * len(x) * 4 ** x.shape[1], 2**21, 2**24)
        return min(self.rank or int(np.clip(entries // nodes, 64, 1024)), nodes)


class Toeplitz(ImplicitMatrix):
    """The kernel on a grid, known by its value at each lag."""

    def __init__(self, kernel: Kernel, grid: InterpolationGrid, data: Data, rank: int) -> None:
        from scipy.fft import next_fast_len, rfftn

        used, W = grid.interpolation(data.x)
        super().__init__(kernel, grid.nodes(used), W, data.noise, rank)
        # Circulant embedding: on a ring twice as long as the grid, no lag meets another.
        self.ring = [next_fast_len(2 * size - 1, real=True) for size in grid.shape]
        self.place: tuple[Array, ...] = np.unravel_index(used, grid.shape)
        self.lags = [h * np.fft.fftfreq(size, 1 / size) for h, size in zip(grid.step, self.ring)]
        self.spectrum = rfftn(self._at_lags()[0]).real

    def times_G(self, V: Array) -> Array:
        from scipy.fft import irfftn

        parts = (self._transform(V[:, some]) for some in self._groups(V))
        convolved = (irfftn(self.spectrum * part, self.ring) for part in parts)
        return np.hstack([np.moveaxis(values, 0, -1)[self.place] for values in convolved])

    def pullback(self, A: Array, B: Array) -> Array:
        from scipy.fft import irfftn

        # Entries of M at the same lag meet the same kernel value, so only their sum matters.
        # For A Bᵀ those sums are a correlation, which is again an FFT.
        products = (
            (self._transform(A[:, some]) * self._transform(B[:, some]).conj()).sum(axis=0)
            for some in self._groups(A)
        )
        by_lag, entries = irfftn(sum(products), self.ring), self.precision.tocoo()
        np.add.at(by_lag, tuple(i[entries.row] - i[entries.col] for i in self.place), entries.data)
        return np.array(self._at_lags()[1](by_lag))

    def _at_lags(self) -> tuple[Array, Pullback]:
        lags = np.stack(np.meshgrid(*self.lags, indexing="ij"), axis=-1)
        return self.kernel.evaluate(Pairs(lags, np.zeros(len(self.ring))))

    def _groups(self, V: Array) -> list[slice]:
        return list(blocks(V.shape[1], math.prod(self.ring)))

    def _transform(self, V: Array) -> Array:
        """The FFT of each column of V, laid out on the ring."""
        from scipy.fft import rfftn

        values = np.zeros((V.shape[1], *self.ring))
        np.moveaxis(values, 0, -1)[self.place] = V
        return rfftn(values, self.ring)
