"""Kernels made of other kernels: sums, products, and a kernel on chosen features.

For the gradient, a sum passes the weights W on to its parts, and a product passes W ∘ K_other.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from inspect import ismethod

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_features
from probfc.kernels.kernel import Kernel, Pairs, Pullback
from probfc.kernels.parameters import Parameter, Role


@dataclass(frozen=True, repr=False)
class Composite(Kernel):
    """A kernel made of `parts`. A parameter that only one part has is also its own attribute."""

    parts: tuple[Kernel, ...]

    @property
    def stationary(self) -> bool:
        return all(part.stationary for part in self.parts)

    def parameters(self) -> list[tuple[str, Parameter]]:
        return [named for part in self.parts for named in part.parameters()]

    def roles(self) -> list[Role]:
        return [role for part in self.parts for role in part.roles()]

    def with_values(self, values: Iterator[Parameter]) -> Kernel:
        return replace(self, parts=tuple(part.with_values(values) for part in self.parts))

    def _for_inputs(self, x: Array) -> Kernel:
        return replace(self, parts=tuple(part._for_inputs(x) for part in self.parts))

    def _output(self, x: Array) -> Array:
        # Where several parts number outputs, they are taken to number the same ones.
        return np.max([part._output(x) for part in self.parts], axis=0)

    def __getitem__(self, index: int) -> Kernel:
        return self.parts[index]

    def __getattr__(self, name: str) -> Parameter:
        parts = () if name.startswith("_") else self.parts
        owners = [k for k in parts if hasattr(k, name) and not ismethod(getattr(k, name))]
        if len(owners) != 1:
            raise AttributeError(f"{len(owners)} parts have {name!r}; pick one with kernel[i]")
        return getattr(owners[0], name)


class Sum(Composite):
    """The covariance of a sum of independent functions."""

    @property
    def summands(self) -> tuple[Kernel, ...]:
        return self.parts

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        Ks, pullbacks = zip(*(part.evaluate(pairs) for part in self.parts))
        return reduce(np.add, Ks), lambda W: [g for pullback in pullbacks for g in pullback(W)]

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


class Product(Composite):
    """The covariance of a product of independent functions, such as a season that changes."""

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        Ks, pullbacks = zip(*(part.evaluate(pairs) for part in self.parts))

        def pullback(W: Array) -> list[float]:
            weights = (reduce(np.multiply, Ks[:i] + Ks[i + 1 :], W) for i in range(len(Ks)))
            return [g for own, W_i in zip(pullbacks, weights) for g in own(W_i)]

        return reduce(np.multiply, Ks), pullback

    def __repr__(self) -> str:
        return " * ".join(f"({k!r})" if isinstance(k, Sum) else repr(k) for k in self.parts)


@dataclass(frozen=True, repr=False)
class On(Composite):
    """k(φ(x), φ(x′)), where φ picks columns or is a given feature map."""

    columns: tuple[int, ...] | Callable[[Array], ArrayLike]

    @property
    def stationary(self) -> bool:
        return self.parts[0].stationary and not callable(self.columns)

    def features(self, x: Array) -> Array:
        """φ(x)."""
        if callable(self.columns):
            return as_features(self.columns(x), "the feature map's result")
        if max(self.columns) >= x.shape[1]:
            raise ValueError(f"{self!r} needs column {max(self.columns)}, but x has {x.shape[1]}")
        return x[:, self.columns]

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        a, b = (
            self.features(side.reshape(-1, pairs.features)).reshape(*side.shape[:-1], -1)
            for side in (pairs.a, pairs.b)
        )
        return self.parts[0].evaluate(Pairs(a, b))

    def _for_inputs(self, x: Array) -> Kernel:
        return super()._for_inputs(self.features(x))

    def _output(self, x: Array) -> Array:
        return super()._output(self.features(x))

    def __repr__(self) -> str:
        inner = f"({self[0]!r})" if isinstance(self[0], Sum | Product) else repr(self[0])
        if callable(self.columns):
            return f"{inner}.on({getattr(self.columns, '__name__', self.columns)})"
        return f"{inner}.on({list(self.columns)})"
