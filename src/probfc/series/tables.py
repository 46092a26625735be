"""The little that probfc needs to know about pandas and polars tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from probfc._checks import Array
from probfc.series.clock import holds_dates


def column_names(table: Any) -> list[Any] | None:
    """The names of a frame's or a dict's columns; None for anything else."""
    names = table if isinstance(table, Mapping) else getattr(table, "columns", None)
    return None if names is None else list(names)


def split_time(table: Any, name: str) -> tuple[Any, Any, Array | None]:
    """A table without its times, those times if it has any, and else its integer labels.

    Integer labels count only if they rise evenly. Any others are left over from sorting or
    filtering, and say nothing about time.
    """
    index = table.index if hasattr(table, "iloc") else None
    if index is not None and index.nlevels > 1:
        raise ValueError(f"{name} has a MultiIndex; use pf.panel for several series")
    if index is not None and holds_dates(index):
        return table, index, None
    names = column_names(table) or []
    if dated := [key for key in names if np.ndim(table[key]) and holds_dates(table[key])]:
        rest = [key for key in names if key != dated[0]]
        values = {key: table[key] for key in rest} if isinstance(table, Mapping) else table[rest]
        return values, table[dated[0]], None
    if index is None or index.dtype.kind not in "iufm" or index.hasnans:
        return table, None, None
    if index.dtype.kind in "fm":
        return table, index, None
    gaps = np.diff(labels := index.to_numpy(np.int64))
    return table, None, labels if len(gaps) and gaps[0] > 0 and (gaps == gaps[0]).all() else None


def has_dates(table: Any) -> bool:
    """Whether a table has dates, as its index or in a column."""
    time = split_time(table, "y")[1]
    return time is not None and holds_dates(time)


def only_column(table: Any) -> Any:
    """The one column of values in a table, or anything else as it is."""
    names = column_names(table)
    if names is not None and len(names) != 1:
        raise ValueError(
            f"values must be one column beside the dates, got the columns {names}; choose one, "
            "or split a long table of many series with pf.panel"
        )
    return table if names is None else table[names[0]]


def require_columns(frame: Any, wanted: list[Any]) -> None:
    """Refuse anything but a table that has these columns, all of one length."""
    if (names := column_names(frame)) is None:
        raise TypeError(
            f"frame must be a data frame or dict of columns, got {type(frame).__name__}"
        )
    if absent := [name for name in wanted if name not in names]:
        raise ValueError(f"frame lacks the columns {absent}; it has {names}")
    if len(lengths := {len(frame[name]) for name in wanted}) > 1:
        raise ValueError(f"frame needs columns of one length, got lengths {sorted(lengths)}")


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
