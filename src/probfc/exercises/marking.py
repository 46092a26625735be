"""What the checks share: call a student's function, compare, and say what went wrong."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from probfc._checks import Array

Function = Callable[..., Any]
TOLERANCE = 1e-3  # wide enough for quadrature or a little jitter, far too narrow for a mistake


def compare(
    function: Function,
    inputs: dict[str, Any],
    right: Function,
    mistakes: Mapping[str, Function],
    hint: str,
    tolerance: float = TOLERANCE,
) -> None:
    """Raise unless `function` agrees with `right`. Blame the mistake that it matches, if any."""
    got, expected = run(function, inputs, hint), np.asarray(right(*inputs.values()))
    if _same(got, expected, tolerance):
        return
    for description, mistake in mistakes.items():
        if _same(got, np.asarray(mistake(*inputs.values())), tolerance):
            hint = description
            break
    if got.shape != expected.shape:
        fail(hint, inputs, f"expected shape {expected.shape}, got {got.shape}")
    first = tuple(np.argwhere(~np.isclose(got, expected, rtol=tolerance, atol=0))[0].tolist())
    place = f"at {list(first)}, " if first else ""
    fail(hint, inputs, f"{place}expected {expected[first]:.6g}, got {got[first]:.6g}")


def run(function: Function, inputs: dict[str, Any], hint: str) -> Array:
    """The function's result as an array, without axes of length 1."""
    try:
        result = function(*copy.deepcopy(list(inputs.values())))  # it may sort them in place
    except NotImplementedError:
        raise
    except Exception as error:
        message = _message(hint, inputs, f"raised {type(error).__name__}: {error}")
        raise AssertionError(message) from error
    if result is None:
        fail("The function returns nothing. Is its `return` missing?", inputs, "got None")
    try:
        return np.asarray(result, dtype=float).squeeze()
    except (TypeError, ValueError):
        raise AssertionError(
            _message(hint, inputs, f"expected numbers of one shape, got a {type(result).__name__}")
        ) from None


def fail(hint: str, inputs: dict[str, Any], outcome: str) -> None:
    raise AssertionError(_message(hint, inputs, outcome))


def _message(hint: str, inputs: dict[str, Any], outcome: str) -> str:
    shown = ", ".join(f"{name}={_show(value)}" for name, value in inputs.items())
    return f"{hint}\n  input:  {shown}\n  result: {outcome}"


def _show(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    return str(value.tolist()) if value.size < 10 else f"<array of shape {value.shape}>"


def _same(a: Array, b: Array, tolerance: float) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=tolerance, atol=0)
