"""Kernels with a formula of their own: how they keep their parameters, and the shortest kind."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_array, as_number, as_positive
from probfc._linalg import dot
from probfc.kernels.kernel import STEP, Kernel, Pairs, Pullback
from probfc.kernels.parameters import Free, Parameter, Role, show_given


@dataclass(frozen=True, repr=False)
class Formula(Kernel):
    """A kernel whose parameters are its fields. A subclass lists them and writes `evaluate`."""

    learnable: ClassVar[tuple[str, ...]] = ()  # in the pullback's order
    vectors: ClassVar[tuple[str, ...]] = ()  # those that may have several entries
    # A parameter with another name, or one that a subclass leaves out of this, is `Role.OTHER`.
    role_of: ClassVar[dict[str, Role]] = {
        "amplitude": Role.AMPLITUDE,
        "offset": Role.OFFSET,
        "lengthscale": Role.LENGTHSCALE,
        "period": Role.PERIOD,
    }

    def __post_init__(self) -> None:
        for name in self.learnable:
            given = getattr(self, name)
            value = _as_parameter(given, name, or_zero=self._role(name) in Role.SIZE)
            if isinstance(value, tuple) and name not in self.vectors:
                raise ValueError(f"{type(self).__name__} takes one {name}, got {given!r}")
            object.__setattr__(self, name, value)

    def parameters(self) -> list[tuple[str, Parameter]]:
        return [
            (f"{type(self).__name__}.{name}", entry)
            for name in self.learnable
            for entry in entries(getattr(self, name))
        ]

    def roles(self) -> list[Role]:
        return [self._role(name) for name in self.learnable for _ in entries(getattr(self, name))]

    def with_values(self, values: Iterator[Parameter]) -> Self:
        changes = {
            name: one_or_each([next(values) for _ in entries(getattr(self, name))])
            for name in self.learnable
        }
        return self._with(**changes)

    def _role(self, name: str) -> Role:
        return self.role_of.get(name, Role.OTHER)

    def _per_feature(self, name: str, features: int) -> tuple[Parameter, ...]:
        """A parameter's value for each feature."""
        value = getattr(self, name)
        if isinstance(value, tuple) and len(value) != features:
            raise ValueError(f"{name} has {len(value)} entries but x has {features} column(s)")
        return value if isinstance(value, tuple) else (value,) * features

    def _gather(self, name: str, gradients: list[float]) -> list[float]:
        """Gradients by feature as the gradient of a parameter: a shared one gets their sum."""
        return gradients if isinstance(getattr(self, name), tuple) else [sum(gradients)]

    def _require_one_column(self, features: int) -> None:
        """Refuse inputs on which the formula would not be a covariance."""
        if features != 1:
            raise ValueError(
                f"{type(self).__name__} works on one column but x has {features}; "
                "choose it with .on(column)"
            )

    def _with(self, **changes: object) -> Self:
        # Unlike dataclasses.replace, this skips the checks: it runs at every step of learning.
        kernel = object.__new__(type(self))
        vars(kernel).update(vars(self), **changes)
        return kernel

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return f"{type(self).__name__}({', '.join(show_given(values))})"


class Custom(Formula):
    """A kernel from its formula alone. Its gradient comes from central differences.

    Parameters
    ----------
    function : function
        `function(a, b, **parameters)` gets two arrays of shape (pairs, features), and returns
        k(a[i], b[i]) for each i. It must be a covariance: symmetric and positive semidefinite.
    **parameters : float, None or Free
        A number is fixed. None, a `Free`, and an argument of `function` that is left out and has
        no default are learned, as positive numbers. Those called `amplitude`, `offset`,
        `lengthscale` and `period` are searched for as in the other kernels.

    Examples
    --------
    >>> quadratic = Custom(lambda a, b, amplitude: amplitude**2 * (1 + a * b) ** 2, amplitude=2)
    >>> quadratic([1], [0, 1, 2])
    array([[ 4., 16., 36.]])
    """

    function: Callable[..., ArrayLike]

    def __init__(self, function: Callable[..., ArrayLike], **parameters: Parameter) -> None:
        if not callable(function):
            raise TypeError(f"function must be like lambda a, b: a * b, got {function!r}")
        signature = inspect.signature(function)
        signature.bind_partial("a", "b", **parameters)  # refuses what the function does not take
        for name, argument in list(signature.parameters.items())[2:]:
            if argument.default is argument.empty and argument.kind is not argument.VAR_KEYWORD:
                parameters.setdefault(name, None)
        for name, value in parameters.items():
            if hasattr(self, name):
                raise ValueError(f"every kernel has a {name!r}; give the parameter another name")
            vars(self)[name] = value if isinstance(value, Free | None) else as_number(value, name)
        vars(self).update(function=function, learnable=tuple(parameters))

    def evaluate(self, pairs: Pairs) -> tuple[Array, Pullback]:
        a, b = (x.reshape(-1, pairs.features) for x in np.broadcast_arrays(pairs.a, pairs.b))
        values = {name: getattr(self, name) for name in self.learnable}
        # A few pairs first, so that a function that builds a whole matrix is refused at no cost.
        # They outnumber the features, so that a sum along the wrong axis shows too.
        few = np.linspace(0, len(a) - 1, pairs.features + 4).astype(int)
        forth, back = self._at(a[few], b[few], values), self._at(b[few], a[few], values)
        if np.abs(forth - back).max() > 1e-6 * np.abs(forth).max():
            raise ValueError(f"{self!r} is no covariance: k(a, b) differs from k(b, a)")

        def slope(name: str) -> Array:
            up, down = (values | {name: values[name] * np.exp(h)} for h in (STEP, -STEP))
            return (self._at(a, b, up) - self._at(a, b, down)) / (2 * STEP)

        K = self._at(a, b, values).reshape(pairs.shape)
        return K, lambda W: [dot(W.ravel(), slope(name)) for name in values]

    def _at(self, a: Array, b: Array, values: dict[str, float]) -> Array:
        K = as_array(self.function(a.copy(), b.copy(), **values), "the kernel's function")
        if K.shape not in ((len(a),), (len(a), 1)):
            raise ValueError(
                f"function must give one value for each row of a and b, which have shape "
                f"{a.shape}, but gave shape {K.shape}; sum over the features alone, as in "
                "(a * b).sum(axis=1) or np.linalg.norm(a - b, axis=1)"
            )
        return K.ravel()

    __eq__, __hash__ = object.__eq__, object.__hash__  # functions cannot be compared

    def __repr__(self) -> str:
        given = show_given({name: getattr(self, name) for name in self.learnable})
        return f"Custom({', '.join([getattr(self.function, '__name__', 'function'), *given])})"


def one_or_each(values: list[Parameter]) -> Parameter:
    """A parameter from its entries: a tuple, unless there is only one."""
    return tuple(values) if len(values) != 1 else values[0]


def entries(value: Parameter) -> tuple[Parameter, ...]:
    """The scalars of a parameter."""
    return value if isinstance(value, tuple) else (value,)


def _as_parameter(value: Parameter, name: str, or_zero: bool) -> Parameter:
    if value is None or isinstance(value, Free):
        return value
    if np.ndim(value) == 1 and len(value):
        return one_or_each([_as_parameter(entry, name, or_zero) for entry in value])
    return as_positive(value, name, or_zero=or_zero)
