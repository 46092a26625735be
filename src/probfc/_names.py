"""Two habits that users bring from other libraries: one is welcome, and one is a silent mistake."""

from collections.abc import Callable
from functools import wraps
from numbers import Real
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def either_name(name: str, other: str) -> Callable[[Function], Function]:
    """Let a function's argument `name` be given as `other` too."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def renamed(*args: Any, **options: Any) -> Any:
            given = {name: options.pop(other)} if other in options else {}
            return function(*args, **options, **given)

        return cast(Function, renamed)

    return decorate


def not_a_coverage(method: Function) -> Function:
    """Refuse `interval(0.9)`, which scipy reads as 90% and `alpha` would make 10%."""

    @wraps(method)
    def checked(self: object, *args: Any, **options: Any) -> Any:
        if args and isinstance(args[0], Real) and 0.5 < (level := float(args[0])) < 1:
            raise ValueError(
                f"alpha is the share left outside, so for {level:.0%} coverage give {1 - level:g}; "
                f"if you do mean {level:g}, write alpha={level:g}"
            )
        return method(self, *args, **options)

    return cast(Function, checked)
