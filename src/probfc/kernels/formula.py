"""The bookkeeping that kernels with a formula of their own share."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from probfc.kernels.kernel import Kernel
from probfc.kernels.parameters import Guess, Parameter, as_parameter, entries, show_given
from probfc.kernels.starts import Scales


@dataclass(frozen=True, repr=False)
class Formula(Kernel):
    """A kernel whose parameters are its fields. A subclass writes `evaluate` and `guesses`."""

    learnable: ClassVar[tuple[str, ...]]  # in the pullback's order
    vectors: ClassVar[tuple[str, ...]] = ()  # those that may have several entries
    stationary: ClassVar[bool] = True

    @abstractmethod
    def guesses(self, scales: Scales) -> dict[str, Any]:
        """A `Guess` for each learnable parameter, or a tuple of them for a vector."""

    def __post_init__(self) -> None:
        for name in self.learnable:
            given = getattr(self, name)
            value = as_parameter(given, name, or_zero=name in ("amplitude", "offset"))
            if isinstance(value, tuple) and name not in self.vectors:
                raise ValueError(f"{type(self).__name__} takes one {name}, got {given!r}")
            object.__setattr__(self, name, value)

    def parameters(self) -> list[tuple[str, Parameter]]:
        return [
            (f"{type(self).__name__}.{name}", entry)
            for name in self.learnable
            for entry in entries(getattr(self, name))
        ]

    def with_values(self, values: Iterator[Parameter]) -> Self:
        changes = {
            name: _from_entries([next(values) for _ in entries(getattr(self, name))])
            for name in self.learnable
        }
        return self._with(**changes)

    def with_guesses(self, scales: Scales) -> Self:
        if all(isinstance(value, float) for _, value in self.parameters()):
            return self
        changes = {}
        for name, guess in self.guesses(scales).items():
            guesses, given = entries(guess), getattr(self, name)
            if given is None:
                changes[name] = _from_entries(guesses)
            elif isinstance(given, tuple):
                given = self.per_feature(name, len(guesses))
                changes[name] = tuple(map(Guess.steered, guesses, given))
            else:  # one value that all features share
                changes[name] = max(guesses, key=lambda g: g.high).steered(given)
        return self._with(**changes)

    def per_feature(self, name: str, features: int) -> tuple[Parameter, ...]:
        """A parameter's value for each feature."""
        value = getattr(self, name)
        if isinstance(value, tuple) and len(value) != features:
            raise ValueError(f"{name} has {len(value)} entries but x has {features} column(s)")
        return value if isinstance(value, tuple) else (value,) * features

    def gather(self, name: str, gradients: list[float]) -> list[float]:
        """Gradients by feature as the gradient of a parameter: a shared one gets their sum."""
        return gradients if isinstance(getattr(self, name), tuple) else [sum(gradients)]

    def require_one_column(self, features: int) -> None:
        """Refuse inputs on which the formula would not be a covariance."""
        if features != 1:
            raise ValueError(
                f"{type(self).__name__} works on one column but x has {features}; "
                "choose it with .on(column)"
            )

    def _with(self, **changes: Any) -> Self:
        # Unlike dataclasses.replace, this skips the checks: it runs at every step of learning.
        kernel = object.__new__(type(self))
        vars(kernel).update(vars(self), **changes)
        return kernel

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return f"{type(self).__name__}({', '.join(show_given(values))})"


def _from_entries(values: Any) -> Parameter:
    return tuple(values) if len(values) > 1 else values[0]
