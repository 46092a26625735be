"""Many series from one long table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from probfc._checks import Array, as_vector
from probfc.series.clock import read_times
from probfc.series.core import Series
from probfc.series.grid import Layout, lay_out
from probfc.series.tables import column_names


def panel(
    frame: Any, *, id: Any, time: Any, value: Any, step: Any = None, season: Any = None
) -> dict[Any, Series]:
    """A dict of Series from a long table, in the order in which their ids first appear.

    Parameters
    ----------
    frame : pandas or polars frame, or dict of columns
        One row for each series and time, in any order.
    id, time, value : column names
        `id` may be a list of names, and the keys are then tuples.
    step, season : optional
        As for `Series`.

    Examples
    --------
    >>> table = {"shop": list("abab"), "year": [2020, 2020, 2021, 2021], "sold": [1, 2, 3, 4]}
    >>> panel(table, id="shop", time="year", value="sold")["b"].values
    array([2., 4.])
    """
    ids, names = id if isinstance(id, list) else [id], column_names(frame)
    if names is None:
        raise TypeError(
            f"frame must be a data frame or dict of columns, got {type(frame).__name__}"
        )
    if absent := [name for name in [*ids, time, value] if name not in names]:
        raise ValueError(f"frame lacks the columns {absent}; it has {names}")
    values = as_vector(frame[value], f"column {value!r}", missing=True)
    ticks, clock = read_times(frame[time], f"column {time!r}")
    columns = [np.asarray(frame[name]) for name in ids]
    if len(lengths := {len(column) for column in [values, ticks, *columns]}) > 1:
        raise ValueError(f"frame needs columns of one length, got lengths {sorted(lengths)}")

    layouts: dict[bytes, Layout] = {}  # most series share their times, so read each calendar once
    result = {}
    for labels, rows in _groups(columns, ids):
        key, times = labels if isinstance(id, list) else labels[0], ticks[rows]
        if (shared := times.tobytes()) not in layouts:
            try:
                layouts[shared] = lay_out(times, clock, step)
            except ValueError as error:
                raise ValueError(f"in series {key!r}, {error}") from None
        result[key] = object.__new__(Series)._place(values[rows], layouts[shared], season)
    return result


def _groups(columns: list[Array], names: list[Any]) -> Iterator[tuple[tuple[Any, ...], Array]]:
    """Each distinct row of `columns`, with the positions at which it stands."""
    for name, column in zip(names, columns):
        if any(label is None or (label == label) is not True for label in set(column.tolist())):
            raise ValueError(f"column {name!r} has a missing id; every row needs one")
    codes: dict[tuple[Any, ...], int] = {}
    labels = zip(*(column.tolist() for column in columns))
    code = np.array([codes.setdefault(label, len(codes)) for label in labels])
    rows = np.argsort(code, kind="stable")
    return zip(codes, np.split(rows, np.cumsum(np.bincount(code))[:-1]))
