"""Where input enters: it becomes float64 arrays, or is refused with its name and the cause.

Nothing here copies without need or writes to its argument. An object that keeps an array copies it.
"""

import datetime
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | None


def as_array(
    values: ArrayLike, name: str, *, missing: bool = False, infinite: bool = False
) -> Array:
    """A float64 array. Masked and null entries count as NaN, which needs `missing`."""
    array = as_floats(values, name)
    if array.size == 0:
        raise ValueError(f"{name} is empty (shape {array.shape}); give at least one value")
    if not np.isfinite(array).all():
        if not missing:
            refuse_where(np.isnan(array), array, name, "only outcomes may be missing")
        if not infinite:
            refuse_where(np.isinf(array), array, name, "it must be finite")
    return array


def as_floats(values: Any, name: str) -> Array:
    """A float64 array of whatever numbers `values` holds, NaN and infinity included."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal length; give a rectangular array") from error
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    if array.dtype.kind in "fiub":
        return array.astype(np.float64, copy=False)
    return np.array([_as_float(entry, name) for entry in array.flat]).reshape(array.shape)


def _as_float(entry: Any, name: str) -> float:
    if entry is None or type(entry).__name__ == "NAType":  # pandas' null, without importing pandas
        return np.nan
    dates = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
    if isinstance(entry, dates) or type(entry).__name__ == "Period":
        raise TypeError(
            f"{name} holds dates or durations ({entry}), not numbers; wrap the model in "
            "pf.OnTime, or turn dates into numbers with Series.elapsed(unit)"
        )
    if isinstance(entry, str | bytes):
        raise TypeError(f"{name} holds text ({str(entry)!r}); convert it to numbers first")
    if isinstance(entry, complex | np.complexfloating) or not hasattr(entry, "__float__"):
        raise TypeError(f"{name} must hold real numbers, got {type(entry).__name__}")
    return float(entry)


def refuse_where(bad: Array, array: Array, name: str, rule: str) -> None:
    """Raise on the first entry of `array` that is marked `bad`."""
    if bad.any():
        index = tuple(int(i) for i in np.unravel_index(np.argmax(bad), bad.shape))
        place = f" at position {index[0] if len(index) == 1 else index}" if index else ""
        value = "NaN" if np.isnan(array[index]) else f"{array[index]:g}"
        raise ValueError(f"{name} is {value}{place}; {rule}")


def as_vector(
    values: ArrayLike, name: str, *, missing: bool = False, infinite: bool = False
) -> Array:
    """An array of shape (n,). A single number or a single column is read as one."""
    array = as_array(values, name, missing=missing, infinite=infinite)
    if array.ndim > 1 and array.shape[1:] != (1,):
        raise ValueError(f"{name} must be one column of values, got shape {array.shape}")
    return array.reshape(-1)


def as_number(value: Any, name: str) -> float:
    """One finite number."""
    array = as_array(value, name)
    if array.ndim:
        raise ValueError(f"{name} must be one number, got shape {array.shape}")
    return float(array)


def as_positive(value: Any, name: str, *, or_zero: bool = False) -> float:
    """One finite number above zero."""
    number = as_number(value, name)
    if number < 0 or (number == 0 and not or_zero):
        raise ValueError(f"{name} must be {'zero or ' * or_zero}positive, got {number:g}")
    return number


def as_nonnegative(value: Any, name: str) -> float:
    """One finite number, zero or above."""
    return as_positive(value, name, or_zero=True)


def as_count(value: Any, name: str, minimum: int = 1) -> int:
    """A whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise TypeError(f"{name} must be a whole number, got {value!r}")
    count = int(value)  # type: ignore[call-overload]
    if count < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {count}")
    return count


def as_flag(value: object, name: str) -> bool:
    """True or False, and nothing that merely counts as one."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def at_least(minimum: int) -> Callable[[Any, str], int]:
    """`as_count` with another minimum."""
    return partial(as_count, minimum=minimum)


def as_levels(values: ArrayLike, name: str) -> Array:
    """Probabilities strictly between 0 and 1, such as `tau`, in the shape given."""
    levels = as_array(values, name)
    if np.asarray(values).dtype == np.float32:
        # float32(0.1) widens to 0.10000000149; its printed form is the decimal that was meant.
        levels = np.asarray(values).astype(str).astype(np.float64)
    rule = "it must lie strictly between 0 and 1 (write 0.1, not 10)"
    refuse_where((levels <= 0) | (levels >= 1), levels, name, rule)
    return levels


def as_level(value: Any, name: str) -> float:
    """One probability strictly between 0 and 1, such as `alpha`."""
    return as_number(as_levels(value, name), name)


def as_generator(rng: Seed, name: str = "rng") -> np.random.Generator:
    """A random generator from a seed, another generator or None."""
    if rng is None or isinstance(rng, np.random.Generator):
        return np.random.default_rng(rng)
    return np.random.default_rng(as_count(rng, name, minimum=0))


def as_seed(rng: Seed, name: str = "rng") -> int:
    """A seed for a model to keep in place of `rng`, so that its fits repeat, in any process."""
    generator = as_generator(rng, name)
    return int(rng if isinstance(rng, int | np.integer) else generator.integers(2**63))


def check_fields(model: object, **checks: Callable[[Any, str], Any]) -> None:
    """Replace each named field of a frozen dataclass by `check(value, name)`.

    A field whose default is None may stay None.
    """
    for name, check in checks.items():
        value, is_optional = getattr(model, name), getattr(type(model), name, 0) is None
        if not (value is None and is_optional):
            object.__setattr__(model, name, check(value, name))


def scale_of(values: Array) -> float:
    """A positive scale for `values`: their standard deviation, or their size if constant."""
    size = float(np.abs(values).max())
    if size == 0:
        return 1.0
    std = size * float(np.std(values / size))
    # Thirty copies of 0.1 have a computed std of 1e-17, which is rounding, not spread.
    return std if std > 1e-14 * size else size


def column_names(table: Any) -> list[Any] | None:
    """The names of a frame's or a dict's columns; None for anything else."""
    if isinstance(table, Mapping):
        return list(table)
    names = table.column_names if hasattr(table, "num_rows") else getattr(table, "columns", None)
    return None if names is None else list(names)


@dataclass(frozen=True)
class Columns:
    """The feature columns that a model was fitted on, against which later inputs are read."""

    count: int
    names: tuple[Any, ...] = ()

    @classmethod
    def of(cls, x: Any) -> Self:
        """The columns of a training input."""
        return cls(as_features(x).shape[1], tuple(column_names(x) or ()))

    def select(self, table: Any) -> Any:
        """These columns of a pandas, polars or Arrow table, in their order."""
        wanted, present = list(self.names), column_names(table) or []
        if absent := [name for name in wanted if name not in present]:
            raise ValueError(f"x lacks the columns {absent}, which the model was fitted on")
        return table[wanted] if hasattr(table, "iloc") else table.select(wanted)

    def read(self, x: Any) -> Array:
        """`x` as an (n, count) array. A table's columns are matched by name, in any order."""
        if self.names and hasattr(x, "columns") and column_names(x) != list(self.names):
            x = self.select(x)
        features = as_features(x)
        if features.shape[1] != self.count:
            raise ValueError(
                f"x has {features.shape[1]} column(s) but the model was fitted on {self.count}; "
                f"give an array of shape (n, {self.count})"
            )
        return features


def as_features(x: ArrayLike, name: str = "x") -> Array:
    """An array of shape (n, features). A vector is n rows of one feature."""
    array = as_array(x, name)
    if array.ndim > 2:
        raise ValueError(f"{name} must have shape (n,) or (n, features), got {array.shape}")
    return array if array.ndim == 2 else array.reshape(-1, 1)


def as_training(x: ArrayLike, y: ArrayLike, minimum: int = 1) -> tuple[Array, Array]:
    """Copies of the rows of `x` (n, features) and `y` (n,) at which `y` was observed."""
    features, targets = as_features(x), as_vector(y, "y", missing=True)
    if len(features) != len(targets):
        raise ValueError(f"x has {len(features)} rows but y has {len(targets)}; they must match")
    seen = ~np.isnan(targets)
    if seen.sum() < minimum:
        raise ValueError(f"y has {seen.sum()} observed value(s); at least {minimum} are needed")
    return features.compress(seen, axis=0), targets[seen]
