"""The little that probfc needs to know about pandas, polars and Arrow tables."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from probfc._checks import Array, column_names
from probfc.series.clock import holds_dates, read_times
from probfc.series.grid import look_like_weeks
from probfc.series.spellings import MONTH, are_years, dates_from_numbers, fiscal_years

TIME_WORDS = re.compile("^(year|yr|date|time|month|period|ds)$|[_ ](year|date)$", re.IGNORECASE)
PART_OF_A_TIME = re.compile(rf"\d|{MONTH}", re.IGNORECASE)
LEAST_TIMESTAMP = 10**8  # no table has so many rows, so a larger label is a time
ENOUGH_ROWS = 5  # to tell times from other whole numbers, without the help of a column's name
ROWS_THAT_SHOW_ANY_STEP = 16  # business days take the longest: two weekends, and a margin
UNIT_OF_FREQUENCY = {
    "s": "second",
    "min": "minute",
    "h": "hour",
    "D": "day",
    "B": "business day",
    "W": "week",
    **dict.fromkeys(["M", "MS", "ME"], "month"),
    **dict.fromkeys(["Q", "QS", "QE"], "quarter"),
    **dict.fromkeys(["Y", "YS", "YE"], "year"),
}


def split_time(table: Any, name: str) -> tuple[Any, Any, Array | None]:
    """A table without its times, those times if it has any, and its index if that is integers.

    Dates come first, in the index or a column; then whole numbers that spell years or dates.
    """
    if _maps_times_to_values(table):
        return list(table.values()), list(table), None
    index = table.index if hasattr(table, "iloc") else None
    if index is not None and index.nlevels > 1:
        raise ValueError(f"{name} has a MultiIndex; use pf.panel for several series")
    if index is not None and holds_dates(index):
        return table, index, None
    names = column_names(table) or []
    columns = {key: table[key] for key in names if hasattr(table[key], "__len__")}
    timed = [key for key, column in columns.items() if holds_dates(column)]
    timed = timed or [key for key in columns if _spells_times(columns[key], key, len(names) == 1)]
    if timed:
        return _without(table, timed[0]), table[timed[0]], None
    return (table, None, None) if index is None else (table, *_read_index(index, name))


def is_panel(data: object) -> TypeGuard[Mapping[Any, Any]]:
    """Whether `data` is a dict of many series, and not one series in the form of a dict.

    >>> is_panel({"north": [3, 5], "south": [4, 4]}), is_panel({"2024-01": 3, "2024-02": 5})
    (True, False)
    >>> is_panel({"month": ["2024-01", "2024-02"], "sold": [3, 5]})
    False
    """
    if not isinstance(data, Mapping) or _maps_times_to_values(data):
        return False
    return not any(_is_time_column(*column) for column in islice(data.items(), ENOUGH_ROWS))


def _maps_times_to_values(data: object) -> bool:
    if not isinstance(data, Mapping) or not data:
        return False
    if any(hasattr(value, "__len__") and not isinstance(value, str) for value in data.values()):
        return False
    first = next(iter(data))
    return isinstance(first, Real) or holds_dates([first])


def _is_time_column(name: object, column: Any) -> bool:
    if column_names(column) is None and not isinstance(column, str):
        with suppress(TypeError, ValueError):  # a bad series is refused later, under its own key
            named = TIME_WORDS.search(str(name))
            return holds_dates(column) or bool(named and _spells_times(column, name, alone=False))
    return False


def stated_step(time: Any) -> str | None:
    """The step that a pandas index states, if it has too few rows to be sure of showing it."""
    frequency = getattr(time, "freq", None)
    if frequency is None or len(time) >= ROWS_THAT_SHOW_ANY_STEP:
        return None
    unit = UNIT_OF_FREQUENCY.get(frequency.name.partition("-")[0])
    return unit and f"{abs(frequency.n)} {unit}"


def _without(table: Any, dropped: Any) -> Any:
    rest = [key for key in column_names(table) or [] if key != dropped]
    if isinstance(table, Mapping):
        return {key: table[key] for key in rest}
    return table[rest] if hasattr(table, "iloc") else table.select(rest)


def _spells_times(column: Any, name: Any, alone: bool) -> bool:
    """Whether a column of numbers holds years, yyyymm or yyyymmdd, and not a quantity."""
    numbers = np.asarray(column)
    numbers = numbers[~np.isnan(numbers)] if numbers.dtype.kind in "iuf" else np.empty(0)
    if not len(numbers) or not _are_years_or_dates(numbers):
        return False
    gaps = np.diff(np.sort(numbers))
    # Prices can lie between 1500 and 2200 too, but they do not take each value in turn.
    plainly = len(numbers) >= ENOUGH_ROWS and (not are_years(numbers) or np.median(gaps) == 1)
    return bool(gaps.all() and (TIME_WORDS.search(str(name)) or (plainly and not alone)))


def _are_years_or_dates(numbers: Array) -> bool:
    if are_years(numbers) or fiscal_years(numbers) is not None:
        return True
    return dates_from_numbers(numbers) is not None


def _read_index(index: Any, name: str) -> tuple[Any, Array | None]:
    """A pandas index that is not dates, as times and as integer labels, where it is either."""
    labels = np.asarray(index.infer_objects() if index.dtype == object else index)
    if labels.dtype.kind in "fm":
        return index, None
    if labels.dtype.kind in "iu" and len(labels):
        # An index named "month" may run 11, 12, 1, 2, which sorting would spoil.
        in_order = index.is_monotonic_increasing or index.is_monotonic_decreasing
        named = in_order and TIME_WORDS.search(str(index.name))
        large = labels.min() >= LEAST_TIMESTAMP or look_like_weeks(labels)
        return labels if named or large or _are_years_or_dates(labels) else None, labels.astype(int)
    if unread := next(filter(PART_OF_A_TIME.search, map(str, labels)), None):
        raise ValueError(
            f"the index of {name} holds {unread!r}, which cannot be read as a time; convert it "
            "to dates, or pass .to_numpy() to take the rows in the order given"
        )
    return None, None


def has_dates(table: Any) -> bool:
    """Whether a table has dates, as its index or in a column."""
    time = split_time(table, "y")[1]
    return time is not None and (holds_dates(time) or read_times(time)[1].dated)


def empty_rows(time: Any, no_value: Array) -> Array:
    """Which rows have neither a value nor a time, as at the foot of a spreadsheet."""
    empty = np.zeros_like(no_value)
    if no_value.any() and np.shape(time) == no_value.shape:
        times = np.asarray(take(time, no_value))
        empty[no_value] = list(map(is_blank, times)) if times.dtype.kind in "OU" else times != times
    return empty


def is_blank(entry: Any) -> bool:
    """Whether a cell is empty, in any library's spelling."""
    if isinstance(entry, str):
        return not entry.strip()
    return entry is None or type(entry).__name__ == "NAType" or entry != entry


def take(column: Any, keep: Array) -> Any:
    """The entries of a column at which `keep` is true."""
    if keep.all():
        return column
    if hasattr(column, "filter") and not hasattr(column, "iloc"):  # polars and Arrow
        return column.filter(keep)
    return column[keep] if hasattr(column, "dtype") else [x for x, k in zip(column, keep) if k]


def factorize(column: Any) -> tuple[Array, list[Any]]:
    """A number for each row, -1 where it is empty, and the labels that the numbers stand for.

    Frames do this far faster than Python does on text.
    """
    if hasattr(column, "factorize"):  # pandas
        codes, labels = column.factorize()
        return codes, labels.to_list()
    if hasattr(column, "rle"):  # polars: a run of equal labels needs looking up only once
        runs = column.rle().struct
        codes, labels = factorize(runs.field("value").to_list())
        return codes.repeat(runs.field("len").to_numpy()), labels
    entries = column if isinstance(column, list) else np.asarray(column, dtype=object).tolist()
    labels = [label for label in dict.fromkeys(entries) if label == "" or not is_blank(label)]
    code_of = {label: code for code, label in enumerate(labels)}
    return np.array([code_of.get(entry, -1) for entry in entries]), labels


def only_column(table: Any) -> Any:
    """The one column of values in a table, or anything else as it is."""
    names = column_names(table)
    if names is not None and len(names) != 1:
        raise ValueError(
            f"values must be one column beside the dates, got the columns {names}; choose one, "
            "or split a long table of many series with pf.panel"
        )
    return table if names is None else table[names[0]]


def require_columns(frame: Any, wanted: list[Any], name: str = "frame") -> None:
    """Refuse anything but a table that has these columns, all of one length."""
    if (names := column_names(frame)) is None:
        raise TypeError(f"{name} must be a data frame or a dict, got {type(frame).__name__}")
    if absent := [column for column in wanted if column not in names]:
        raise ValueError(f"{name} lacks the columns {absent}; it has {names}")
    if len(lengths := {len(frame[column]) for column in wanted}) > 1:
        raise ValueError(f"{name} needs columns of one length, got lengths {sorted(lengths)}")


def to_frame(columns: Mapping[Any, Any], index: Any = None) -> Any:
    """A pandas frame of these columns, with the one named `index` as its index.

    >>> to_frame({"year": [1871, 1872], "value": [3, 5]}, "year").index.tolist()
    [1871, 1872]
    """
    import pandas as pd

    rest = {name: column for name, column in columns.items() if name != index}
    labels = None if index is None else pd.Index(columns[index], name=index, tupleize_cols=False)
    return pd.DataFrame(rest, labels)


def long_frame(tables: Mapping[Any, Mapping[str, Array]]) -> Any:
    """The columns that all `tables` have, end to end, in a pandas frame indexed by id and time."""
    import pandas as pd

    parts = list(tables.values())
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    # Joining arrays is far quicker than making thousands of small frames.
    frame = to_frame({name: _join([part[name] for part in parts]) for name in shared}, "time")
    ids = pd.Index(list(tables), name="id", tupleize_cols=False)
    return frame.set_index([ids.repeat([len(part["time"]) for part in parts]), frame.index])


def _join(parts: list[Array]) -> Array:
    mixed = len({part.dtype for part in parts}) > 1  # numpy cannot join dates to numbers
    return np.concatenate([part.astype(object) for part in parts] if mixed else parts)
