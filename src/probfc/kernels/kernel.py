"""What every kernel can do. A kernel is one formula k(x, x′), evaluated on sets of input pairs.

By the chain rule, a likelihood's gradient is Σᵢⱼ Wᵢⱼ ∂Kᵢⱼ/∂θ, where W is its gradient in K. So a
kernel never builds the matrices ∂K/∂θ. As in backpropagation, along with K it returns a pullback:
the function W ↦ Σ W ∘ ∂K/∂log θ, which gives one number for each parameter.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_count, as_features
from probfc._run import blocks, require_memory
from probfc.kernels.parameters import Parameter, Role, default_value

Pullback = Callable[[Array], list[float]]
Evaluate = TypeVar("Evaluate", bound=Callable[..., tuple[Array, Pullback]])

# Pairs evaluated at a time. Temporaries this small stay in cache, and the allocator reuses them.
BLOCK = 16_000
STEP = 1e-5  # of a central difference, relative to what it changes


class Pairs:
    """Two arrays of inputs that broadcast against each other, with features on the last axis."""

    def __init__(self, a: Array, b: Array) -> None:
        self.a, self.b = a, b
        self.shape = np.broadcast(a[..., 0], b[..., 0]).shape
        self.features = a.shape[-1]

    @classmethod
    def matrix(cls, x1: Array, x2: Array) -> Self:
        """Every row of x1 with every row of x2."""
        return cls(x1[:, None, :], x2[None, :, :])

    @classmethod
    def diagonal(cls, x: Array) -> Self:
        """Each row with itself."""
        return cls(x, x)

    @classmethod
    def lags(cls, distances: Array) -> Self:
        """Pairs of times that lie these distances apart: all that a stationary kernel sees."""
        return cls(distances[..., None], np.zeros(1))

    @cached_property
    def squares(self) -> list[Array]:
        """(x − x′)² for each feature."""
        return [np.square(self.a[..., j] - self.b[..., j]) for j in range(self.features)]


def of_lags(evaluate: Evaluate) -> Evaluate:
    """Mark a formula that depends on x − x′ alone. A subclass's new formula has no such mark."""
    vars(evaluate)["is_of_lags"] = True
    return evaluate


class Kernel(ABC):
    """A covariance function. Call it for its matrix; combine it with `+`, `*` and `on`.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapter 4.

    Examples
    --------
    >>> from probfc.kernels import RBF
    >>> RBF(lengthscale=2.0)([0, 2], [0, 2, 4]).round(3)
    array([[1.   , 0.607, 0.135],
           [0.607, 1.   , 0.607]])
    """

    @property
    def stationary(self) -> bool:
        """Whether the kernel depends on x − x′ alone, which allows short cuts."""
        return getattr(self.evaluate, "is_of_lags", False)

    @abstractmethod
    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        """The kernel's formula. All of its parameters must be numbers.

        Parameters
        ----------
        pairs : Pairs
            The inputs x and x′, as `pairs.a` and `pairs.b`.

        Returns
        -------
        K : array
            k(x, x′) for each pair.
        pullback : function
            Turns weights W of K's shape into Σ W ∘ ∂K/∂log θ, for each parameter θ.
        """

    @abstractmethod
    def parameters(self) -> list[tuple[str, Parameter]]:
        """The scalar parameters, in the pullback's order.

        Returns
        -------
        list of (str, value)
            The name of each, such as "RBF.lengthscale", and its value.
        """

    def roles(self) -> list[Role]:
        """What each parameter does, which decides how it is learned.

        Returns
        -------
        list of Role
            In the order of `parameters`.
        """
        return [Role.OTHER for _ in self.parameters()]

    @abstractmethod
    def with_values(self, values: Iterator[Parameter]) -> "Kernel":
        """Replace the parameters.

        Parameters
        ----------
        values : iterator
            The new values, in the order of `parameters`.

        Returns
        -------
        Kernel
            A copy that holds them.
        """

    def with_defaults(self) -> "Kernel":
        """Fill in the parameters that were left out.

        Returns
        -------
        Kernel
            A copy with a number for each: its start, or else 1 (0 for an offset).
        """
        values = [value for _, value in self.parameters()]
        if all(isinstance(value, float) for value in values):
            return self
        return self.with_values(map(default_value, values, self.roles()))

    @property
    def summands(self) -> tuple["Kernel", ...]:
        """The terms that this kernel is the sum of."""
        return (self,)

    def summand(self, part: int | None) -> "Kernel":
        """One term of the sum.

        Parameters
        ----------
        part : int or None
            Its position, or None for all of them.

        Returns
        -------
        Kernel
            That term, or this kernel.
        """
        return self if part is None else self.summands[part]

    def __call__(self, x1: ArrayLike, x2: ArrayLike | None = None) -> Array:
        """The covariance matrix.

        Parameters
        ----------
        x1 : array of shape (n,) or (n, features)
            The inputs of its rows.
        x2 : array of shape (m,) or (m, features), optional
            The inputs of its columns. Left out, they are x1.

        Returns
        -------
        array of shape (n, m)
            k at every pair.
        """
        a = as_features(x1, "x1")
        b = a if x2 is None else as_features(x2, "x2")
        if a.shape[1] != b.shape[1]:
            raise ValueError(f"x1 has {a.shape[1]} column(s) but x2 has {b.shape[1]}")
        require_memory(len(a) * len(b), f"a {len(a):,} × {len(b):,} matrix", "give fewer rows")
        kernel, K = self.with_defaults(), np.empty((len(a), len(b)))
        for rows in blocks(len(a), len(b), BLOCK, least=16):
            K[rows] = kernel.evaluate(Pairs.matrix(a[rows], b))[0]
        return K

    def diagonal(self, x: ArrayLike) -> Array:
        """The prior variance, without the rest of the matrix.

        Parameters
        ----------
        x : array of shape (n,) or (n, features)
            The inputs.

        Returns
        -------
        array of shape (n,)
            k(x, x) for each row.
        """
        return self.with_defaults().evaluate(Pairs.diagonal(as_features(x)))[0]

    def slopes(self, pairs: Pairs) -> list[Array]:
        """How the kernel changes with its first input, by central differences.

        Parameters
        ----------
        pairs : Pairs
            The inputs x and x′.

        Returns
        -------
        list of arrays
            ∂k(x, x′)/∂xⱼ at each pair, for each feature j.
        """
        steps = STEP * np.array([np.sqrt(square.mean()) or 1.0 for square in pairs.squares])
        slopes = []
        for step, move in zip(steps, np.diag(steps)):
            up, down = (self.evaluate(Pairs(pairs.a + h, pairs.b))[0] for h in (move, -move))
            slopes.append((up - down) / (2 * step))
        return slopes

    def on(self, columns: int | Sequence[int] | Callable[[Array], ArrayLike]) -> "Kernel":
        """This kernel on some columns of x, or on the features that a function makes of x.

        Parameters
        ----------
        columns : int, sequence of int, or function
            The columns' positions, or a map from (n, features) to n rows of new features.

        Returns
        -------
        Kernel
            k(φ(x), φ(x′)), where φ picks the columns or is the function.

        Examples
        --------
        >>> from probfc.kernels import Linear
        >>> Linear().on(1)([[5, 2]], [[7, 3]])
        array([[6.]])
        """
        from probfc.kernels.algebra import On

        if callable(columns):
            return On((self,), columns)
        chosen = np.atleast_1d(columns).tolist()
        return On((self,), tuple(as_count(column, "columns", minimum=0) for column in chosen))

    def _for_inputs(self, x: Array) -> "Kernel":
        """The kernel with whatever it takes from the training inputs, such as an origin."""
        return self

    def _output(self, x: Array) -> Array:
        """Which output each row is of, counted from 0. Only `Coregion` knows of more than one."""
        return np.zeros(len(x), np.intp)

    def __add__(self, other: "Kernel") -> "Kernel":
        from probfc.kernels.algebra import Sum

        return Sum(self.summands + _as_kernel(other).summands)

    def __mul__(self, other: "Kernel") -> "Kernel":
        from probfc.kernels.algebra import Product

        sides = (self, _as_kernel(other))
        return Product(sum((k.parts if isinstance(k, Product) else (k,) for k in sides), ()))

    __radd__, __rmul__ = __add__, __mul__  # reached only by a number, which they refuse


def _as_kernel(other: object) -> Kernel:
    if not isinstance(other, Kernel):
        raise TypeError(
            f"a kernel combines only with another kernel, got {other!r}; "
            "scale it with amplitude=, or add a Constant()"
        )
    return other
