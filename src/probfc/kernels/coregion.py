"""Several outputs in one GP, by the intrinsic coregionalization model (Bonilla et al., 2008).

A column of x says which output each row belongs to. Times a kernel k on the other columns,

    cov(fᵢ(x), fⱼ(x′)) = Bᵢⱼ k(x, x′),    Bᵢⱼ = aᵢ aⱼ Rᵢⱼ

The correlation R is that of W Wᵀ + I: output i is a few shared factors, weighted by its loadings
Wᵢ, plus a part of its own. Loadings have either sign, but learning moves logarithms. So each is
kept as a positive θ, with W = sinh log θ.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from probfc._checks import Array, as_array, as_count, as_vector, refuse_where
from probfc._run import require_memory
from probfc.kernels.formula import Formula, entries
from probfc.kernels.kernel import Pairs, Pullback
from probfc.kernels.parameters import Parameter, show_given


@dataclass(frozen=True, repr=False)
class Coregion(Formula):
    """aᵢ aⱼ Rᵢⱼ: how outputs i and j move together, on a column that numbers the outputs.

    Multiply it by a kernel on the other columns: `RBF().on(0) * Coregion().on(1)`.

    Parameters
    ----------
    rank : int
        The number of factors that the outputs share. One gives two outputs any correlation.
    amplitude : float, Free, or a sequence with one for each output, optional
        a, the standard deviation of an output. Left out, it is learned for each.
    correlation : array of shape (outputs, outputs), optional
        R. Left out, it is learned, and the fitted kernel holds it as a tuple of rows.
    outputs : sequence of int, optional
        The outputs' numbers, in increasing order. Left out, those in the training inputs.

    References
    ----------
    Bonilla, Chai and Williams (2008), Multi-task Gaussian process prediction.

    Examples
    --------
    >>> Coregion(amplitude=[1, 2], correlation=[[1, -0.5], [-0.5, 1]])([0, 1])
    array([[ 1., -1.],
           [-1.,  4.]])
    """

    rank: int = 1
    amplitude: Parameter = None
    correlation: tuple[tuple[float, ...], ...] | None = None
    outputs: tuple[int, ...] | None = None
    theta: Parameter = field(default=None, init=False)  # row by row, where R is learned

    learnable = vectors = ("amplitude", "theta")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "theta", ())  # until a fit tells how many there are
        object.__setattr__(self, "rank", as_count(self.rank, "rank"))
        if self.correlation is not None:
            object.__setattr__(self, "correlation", _rows(_as_correlation(self.correlation)))
        if self.outputs is not None:
            labels = as_vector(self.outputs, "outputs")
            if not np.array_equal(labels, _labels_in(labels, "outputs")):
                raise ValueError(f"outputs must be in increasing order, got {self.outputs!r}")
            object.__setattr__(self, "outputs", _labels_in(labels, "outputs"))

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        self._require_one_column(pairs.features)
        labels = self._labels()
        if labels is None:  # outside a fit, and nothing says how many outputs there are
            return self._with(outputs=_labels_in(np.append(pairs.a, pairs.b))).evaluate(pairs)
        count = len(labels)
        entry = _positions(pairs.a[..., 0], labels) * count + _positions(pairs.b[..., 0], labels)
        a = np.broadcast_to(self.amplitude, count)
        R = np.array(self.correlation) if self.correlation else np.eye(count)
        B = np.outer(a, a) * R

        def pullback(W: Array) -> list[float]:
            by_B = np.bincount(entry.ravel(), W.ravel(), count**2).reshape(B.shape)
            by_B += by_B.T
            by_amplitude = self._gather("amplitude", (by_B * B).sum(axis=1).tolist())
            return [*by_amplitude, *self._by_theta(by_B * np.outer(a, a), R)]

        return B.take(entry), pullback

    def with_values(self, values: Iterator[Parameter]) -> Self:
        kernel = super().with_values(values)
        if not kernel.theta or not all(isinstance(theta, float) for theta in entries(kernel.theta)):
            return kernel
        W, norm = kernel._loadings()
        R = W @ W.T / (norm * norm.T)
        np.fill_diagonal(R, 1)
        return kernel._with(correlation=_rows(R))

    def _loadings(self) -> tuple[Array, Array]:
        """W, and the column of standard deviations under W Wᵀ + I."""
        W = np.sinh(np.log(self.theta)).reshape(-1, self.rank)
        return W, np.sqrt(1 + np.sum(W**2, axis=1, keepdims=True))

    def _by_theta(self, by_R: Array, R: Array) -> list[float]:
        """The chain rule from R to log θ. `by_R` is the gradient in R plus its transpose."""
        if not self.theta:
            return []
        W, norm = self._loadings()
        by_W = (by_R @ (W / norm) - np.sum(by_R * R, axis=1, keepdims=True) * W / norm) / norm
        return (by_W * np.hypot(1, W)).ravel().tolist()  # sinh′ = √(1 + sinh²)

    def _labels(self) -> tuple[int, ...] | None:
        """The outputs' numbers, if what was given tells how many there are."""
        given = self.outputs, self.amplitude, self.correlation
        counts = {len(value) for value in given if isinstance(value, tuple)}
        if len(counts) > 1:
            raise ValueError(
                f"{self!r} needs one amplitude and one row of correlation for each output; "
                f"the outputs are {self.outputs or 'not yet known'}"
            )
        return self.outputs or (tuple(range(*counts)) if counts else None)

    def _for_inputs(self, x: Array) -> Self:
        self._require_one_column(x.shape[1])
        seen = _labels_in(x[:, 0])
        if self.outputs not in (None, seen):
            raise ValueError(f"outputs is {self.outputs}, but y was observed for outputs {seen}")
        count = 0 if self.correlation else len(seen) * self.rank
        require_memory(3 * count**2, f"rank={self.rank:,} on {len(seen):,} outputs", "lower rank")
        return self._with(outputs=seen, theta=(None,) * count)

    def _output(self, x: Array) -> Array:
        return _positions(x[:, 0], self._labels() or ())

    def __repr__(self) -> str:
        given = {"amplitude": self.amplitude, "correlation": self.correlation}
        options = show_given({"rank": self.rank if self.rank > 1 else None} | given)
        return f"Coregion({', '.join(options)})"


def _labels_in(column: Array, name: str = "Coregion's column") -> tuple[int, ...]:
    """The outputs' numbers that occur, in increasing order."""
    refuse_where(column % 1 != 0, column, name, "it must number the outputs, as 0, 1, 2, ...")
    return tuple(map(int, np.unique(column)))


def _positions(column: Array, labels: tuple[int, ...]) -> Array:
    """Where each entry of the column stands among the labels."""
    index = np.searchsorted(labels, column).clip(max=len(labels) - 1)
    if (unknown := column[np.take(labels, index) != column]).size:
        raise ValueError(f"x asks for output {unknown[0]:g}, but Coregion knows only {labels}")
    return index


def _as_correlation(given: tuple[tuple[float, ...], ...]) -> Array:
    R = as_array(given, "correlation")
    is_symmetric = R.ndim == 2 and R.shape == R.T.shape and np.allclose(R, R.T)
    if not (is_symmetric and np.allclose(R.diagonal(), 1) and np.linalg.eigvalsh(R)[0] > -1e-10):
        raise ValueError(
            "correlation must be a symmetric, positive semidefinite matrix with a diagonal of "
            f"ones, such as [[1, -0.8], [-0.8, 1]]; got {given!r}"
        )
    return R


def _rows(matrix: Array) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))
