"""What every kernel can do.

A likelihood's gradient has the form Σ W ∘ ∂K/∂θ for some matrix W. So a kernel never builds
∂K/∂θ: along with K it returns a pullback, W ↦ Σ W ∘ ∂K/∂log θ, one number for each parameter.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_count, as_features
from probfc._run import require_memory
from probfc.kernels.pairs import Pairs, row_blocks
from probfc.kernels.parameters import Free, Guess, Parameter
from probfc.kernels.starts import Scales

Pullback = Callable[[Array], list[float]]


class Kernel(ABC):
    """A covariance function. Call it for its matrix; combine it with `+`, `*` and `on`.

    >>> from probfc.kernels import RBF
    >>> RBF(lengthscale=2.0)([0, 2], [0, 2, 4]).round(3)
    array([[1.   , 0.607, 0.135],
           [0.607, 1.   , 0.607]])
    """

    @property
    @abstractmethod
    def stationary(self) -> bool:
        """Whether the kernel depends on x − x′ alone."""

    @abstractmethod
    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        """The kernel at each pair, and its pullback. All parameters must be numbers."""

    @abstractmethod
    def parameters(self) -> list[tuple[str, Parameter]]:
        """The name and value of each scalar parameter, in the pullback's order."""

    @abstractmethod
    def with_values(self, values: Iterator[Parameter]) -> "Kernel":
        """A copy that takes its parameters from `values`, in that order."""

    @abstractmethod
    def with_guesses(self, scales: Scales) -> "Kernel":
        """A copy for this training data: origins frozen, a `Guess` for each learned parameter."""

    @property
    def summands(self) -> tuple["Kernel", ...]:
        """The terms that this kernel is the sum of."""
        return (self,)

    def with_defaults(self) -> "Kernel":
        """A copy with a number for each parameter: its start, or else 1 (0 for an offset)."""
        return self.with_values(_default(name, value) for name, value in self.parameters())

    def __call__(self, x1: ArrayLike, x2: ArrayLike | None = None) -> Array:
        """The covariance of each row of x1 with each row of x2 (of x1, if x2 is left out)."""
        a = as_features(x1, "x1")
        b = a if x2 is None else as_features(x2, "x2")
        if a.shape[1] != b.shape[1]:
            raise ValueError(f"x1 has {a.shape[1]} column(s) but x2 has {b.shape[1]}")
        require_memory(len(a) * len(b), f"a {len(a):,} × {len(b):,} matrix", "give fewer rows")
        kernel, K = self.with_defaults(), np.empty((len(a), len(b)))
        for rows in row_blocks(*K.shape):
            K[rows] = kernel.evaluate(Pairs.matrix(a[rows], b))[0]
        return K

    def diagonal(self, x: ArrayLike) -> Array:
        """The variance at each row of x."""
        return self.with_defaults().evaluate(Pairs.diagonal(as_features(x)))[0]

    def on(self, columns: int | Sequence[int] | Callable[[Array], ArrayLike]) -> "Kernel":
        """This kernel on some columns of x, or on the features that a function makes of x."""
        from probfc.kernels.algebra import On

        if callable(columns):
            return On((self,), columns)
        chosen = np.atleast_1d(columns).tolist()
        return On((self,), tuple(as_count(column, "columns", minimum=0) for column in chosen))

    def __add__(self, other: "Kernel") -> "Kernel":
        from probfc.kernels.algebra import Sum

        return Sum(self.summands + _as_kernel(other).summands)

    def __mul__(self, other: "Kernel") -> "Kernel":
        from probfc.kernels.algebra import Product

        sides = (self, _as_kernel(other))
        return Product(sum((k.parts if isinstance(k, Product) else (k,) for k in sides), ()))

    __radd__, __rmul__ = __add__, __mul__  # reached only by a number, which they refuse


def _default(name: str, value: Parameter) -> float:
    if isinstance(value, Guess):
        return value.starts[0]
    value = value.start if isinstance(value, Free) else value
    return float(not name.endswith("offset")) if value is None else value


def _as_kernel(other: Any) -> Kernel:
    if not isinstance(other, Kernel):
        raise TypeError(
            f"a kernel combines only with another kernel, got {other!r}; "
            "scale it with amplitude=, or add a Constant()"
        )
    return other
