"""What the checks share: call a student's function, compare, and say what went wrong.

No message gives the solution away. A mistake is named only when it reproduces the student's
results on every case, since one matching number may be a coincidence.
"""

import copy
import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from probfc._checks import Array

Function = Callable[..., Any]
Formula = Callable[[Any, Any, Any], Any]  # of three arguments
Inputs = dict[str, Any]

TOLERANCE = 1e-3  # wide enough for quadrature or a little jitter, far too narrow for a mistake
EXACT = 1e-9  # for a result that is one of the inputs, whose neighbour may be very near
NEAR_ZERO = 1e-3  # entries below this share of the largest are held to an absolute tolerance
LONGEST_SHOWN = 12


class WrongAnswer(AssertionError):
    """A failed check. Its message says all, so a notebook shows it without a traceback."""

    def _render_traceback_(self) -> list[str]:  # IPython's hook
        return [f"Not right yet. {self}"]


def compare(
    function: Function,
    cases: Sequence[Inputs],
    right: Function,
    mistakes: Mapping[str, Function],
    hint: str,
    tolerance: float = TOLERANCE,
    if_it_raises: str = "",
) -> None:
    """Raise `WrongAnswer` unless `function` agrees with `right` on every case.

    Parameters
    ----------
    function : callable
        The student's solution.
    cases : sequence of dict
        Each holds the arguments of one call, by name and in order.
    right : callable
        The reference. It returns an array, or a tuple of arrays whose shapes may differ.
    mistakes : mapping
        From what to tell the student, to a function that makes that mistake.
    hint : str
        What to say of an unknown mistake. It must not give the solution, or guess at a cause.
    tolerance : float
        The relative error allowed.
    if_it_raises : str
        What to say, beside the student's own line, if the function stops with an error.
    """
    results = [call(function, inputs, if_it_raises) for inputs in cases]

    def differences(reference: Function) -> list[tuple[Inputs, str]]:
        found = [
            (inputs, _difference(result, reference(*_fresh(inputs)), tolerance))
            for inputs, result in zip(cases, results)
        ]
        return [(inputs, difference) for inputs, difference in found if difference]

    if wrong := differences(right):
        with np.errstate(all="ignore"):  # a mistake may well divide by zero
            matches = (text for text, mistake in mistakes.items() if not differences(mistake))
            fail(next(matches, hint), *wrong[0])


def compare_edge(
    function: Function,
    case: Inputs,
    right: Function,
    mistakes: Mapping[str, Function],
    feature: str,
    advice: str = "",
) -> None:
    """`compare` on a case with an awkward `feature`, after the usual ones have passed.

    A function that forgets such a case often stops on it, so an error gets the hint too.
    """
    hint = f"The usual cases are right. In this one, {feature}. {advice}".strip()
    compare(function, [case], right, mistakes, hint, EXACT, if_it_raises=hint)


def call(function: Function, inputs: Inputs, advice: str = "") -> Any:
    """Call a student's function. If it raises, point to the student's own line."""
    try:
        result = function(*_fresh(inputs))
    except NotImplementedError:
        raise
    except Exception as error:
        diagnosis = f"{advice}\n{_explain(error, function, inputs)}"
        fail(diagnosis.strip(), inputs, f"{type(error).__name__}: {error}")
    if result is None:
        diagnosis = f"{advice}\nThe function returns nothing. Is its `return` missing?"
        fail(diagnosis.strip(), inputs, "got None")
    return result


def run(function: Function, inputs: Inputs) -> Array:
    """Call a student's function, and read its result as one array without axes of length 1."""
    result = call(function, inputs)
    numbers = _numbers(result)
    if numbers is None:
        fail("The result must be numbers, in one array.", inputs, f"got a {type(result).__name__}")
    return numbers


def fail(diagnosis: str, inputs: Inputs, outcome: str) -> NoReturn:
    """Raise `WrongAnswer`, with the input on which the function went wrong."""
    shown = ", ".join(f"{name}={_show(value)}" for name, value in inputs.items())
    raise WrongAnswer(f"{diagnosis}\n  input:  {shown}\n  result: {outcome}") from None


def _fresh(inputs: Inputs) -> list[Any]:
    return copy.deepcopy(list(inputs.values()))  # a function may sort its arguments in place


def _explain(error: Exception, function: Function, inputs: Inputs) -> str:
    """Where the error arose: the last line run in the file, or the cell, that `function` is in."""
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if Path(frame.filename).parent != Path(__file__).parent]
    if not frames and isinstance(error, TypeError) and inspect.isfunction(function):
        return f"The function must take the arguments ({', '.join(inputs)})."
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    text = "The function stopped with an error"
    text += f" in line {own[-1].lineno}:\n    {own[-1].line}" if own else "."
    if "truth value of an array" in str(error):
        text += "\n`if`, `max` and `min` take single numbers. On arrays use np.where or np.maximum."
    return text


def _difference(result: Any, expected: Any, tolerance: float) -> str | None:
    """The first way in which `result` is not `expected`, in words."""
    if not isinstance(expected, tuple):
        return _array_difference(result, np.asarray(expected, dtype=float).squeeze(), tolerance)
    parts = list(result) if np.iterable(result) else [result]
    if len(parts) != len(expected):
        return f"expected {len(expected)} results, got {len(parts)}"
    for number, (part, expected_part) in enumerate(zip(parts, expected), start=1):
        if difference := _difference(part, expected_part, tolerance):
            return f"in result {number} of {len(expected)}, {difference}"
    return None


def _array_difference(result: Any, expected: Array, tolerance: float) -> str | None:
    got = _numbers(result)
    if got is None:
        return f"expected numbers of one shape, got a {type(result).__name__}"
    if got.shape != expected.shape:
        return f"expected shape {expected.shape}, got {got.shape}"
    largest = np.max(np.abs(expected), where=np.isfinite(expected), initial=0)
    close = np.isclose(got, expected, tolerance, tolerance * NEAR_ZERO * largest, equal_nan=True)
    if close.all():
        return None
    first = tuple(np.argwhere(~close)[0].tolist())
    place = f"at {list(first)}, " if first else ""
    return f"{place}expected {expected[first]:.6g}, got {got[first]:.6g}"


def _numbers(result: Any) -> Array | None:
    try:
        return np.asarray(result, dtype=float).squeeze()
    except (TypeError, ValueError):
        return None


def _show(value: Any) -> str:
    if inspect.isfunction(value):
        return f"<function {value.__name__.lstrip('_')}>"
    if not isinstance(value, np.ndarray):
        return repr(value)
    return str(value.tolist()) if value.size <= LONGEST_SHOWN else f"<array of shape {value.shape}>"
