"""Many series from one long table."""

from typing import Any

import numpy as np

from probfc._checks import Array, as_vector
from probfc.series.clock import read_times
from probfc.series.core import Series, place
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
    if len(lengths := {len(frame[name]) for name in [*ids, time, value]}) > 1:
        raise ValueError(f"frame needs columns of one length, got lengths {sorted(lengths)}")

    layouts: dict[bytes, Layout] = {}  # most series share their times, so read each calendar once
    result = {}
    for labels, rows in _groups(frame, ids):
        key, times = labels if isinstance(id, list) else labels[0], ticks[rows]
        if (shared := times.tobytes()) not in layouts:
            try:
                layouts[shared] = lay_out(times, clock, step)
            except ValueError as error:
                raise ValueError(f"in series {key!r}, {error}") from None
        result[key] = place(values[rows], layouts[shared], season)
    return result


def _groups(frame: Any, ids: list[Any]) -> list[tuple[tuple[Any, ...], Array]]:
    """Each distinct id with the positions of its rows, in order of first appearance."""
    codes = [_codes(frame[name], name) for name in ids]
    rows = np.lexsort(codes)
    cuts = np.flatnonzero(np.any([np.diff(code[rows]) for code in codes], axis=0)) + 1
    groups = sorted(np.split(rows, cuts), key=lambda group: group[0])
    firsts = [int(group[0]) for group in groups]
    return list(zip(zip(*(_take(frame[name], firsts) for name in ids)), groups))


def _codes(column: Any, name: Any) -> Array:
    """A whole number for each distinct label. Frames do this far faster than numpy does on text."""
    if hasattr(column, "factorize"):  # pandas
        codes = column.factorize()[0]
    elif hasattr(column, "rle"):  # polars: a run of equal labels needs ranking only once
        runs = column.rle().struct
        ranks = runs.field("value").rank("dense").cast(int).fill_null(-1)
        codes = ranks.to_numpy().repeat(runs.field("len").to_numpy())
    else:
        seen: dict[Any, int] = {None: -1}
        codes = np.array([seen.setdefault(key, len(seen)) if key == key else -1 for key in column])
    if codes.min() < 0:
        raise ValueError(f"column {name!r} is missing at position {codes.argmin()}; give it an id")
    return codes


def _take(column: Any, rows: list[int]) -> list[Any]:
    if hasattr(column, "to_list"):
        return getattr(column, "iloc", column)[rows].to_list()
    return np.asarray(column, dtype=object)[rows].tolist()
