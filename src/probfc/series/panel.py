"""Many series from one long table."""

from typing import Any

import numpy as np

from probfc._checks import Array, as_vector
from probfc.series.clock import read_times
from probfc.series.core import Series, place
from probfc.series.layout import Layout, lay_out
from probfc.series.tables import require_columns


class Panel(dict[Any, Series]):
    """A dict of Series, with the error of each that could not be read in `failures`."""

    failures: dict[Any, Exception]


def panel(
    frame: Any,
    *,
    id: Any,
    time: Any,
    value: Any,
    step: Any = None,
    season: Any = None,
    errors: str = "raise",
) -> Panel:
    """A dict of Series from a long table, in the order in which their ids first appear.

    Parameters
    ----------
    frame : pandas or polars frame, or dict of columns
        One row for each series and time, in any order.
    id, time, value : column names
        `id` may be a list of names, and the keys are then tuples.
    step, season : optional
        As for `Series`.
    errors : "raise" or "collect"
        With "collect", a series that repeats a time or has an infinite value goes to `.failures`,
        and from there to the `.failures` of a forecast or backtest of the panel.

    Examples
    --------
    >>> table = {"shop": list("abab"), "year": [2020, 2020, 2021, 2021], "sold": [1, 2, 3, 4]}
    >>> panel(table, id="shop", time="year", value="sold")["b"].values
    array([2., 4.])
    """
    require_columns(frame, [time, value, *id_columns(id)])
    collect = collects(errors)
    values = as_vector(frame[value], f"column {value!r}", missing=True, infinite=collect)
    ticks, clock = read_times(frame[time], f"column {time!r}")
    layouts: dict[bytes, Layout] = {}  # most series share their times, so read each calendar once
    result = Panel()
    result.failures = {}
    for key, rows in group_rows(frame, id).items():
        try:
            if (times := ticks[rows].tobytes()) not in layouts:
                layouts[times] = lay_out(ticks[rows], clock, step)
            own = as_vector(values[rows], "values", missing=True) if collect else values[rows]
        except ValueError as error:
            if not collect:
                hint = "With errors='collect' the other series are kept"
                raise ValueError(f"in series {key!r}, {error}. {hint}") from None
            result.failures[key] = error
        else:
            result[key] = place(own, layouts[times], season)
    return result


def collects(errors: str) -> bool:
    """Whether `errors` asks to go on past a bad series."""
    if errors not in ("raise", "collect"):
        raise ValueError(f"errors must be 'raise' or 'collect', got {errors!r}")
    return errors == "collect"


def id_columns(id: Any) -> list[Any]:
    """The names of the columns that tell series apart."""
    return id if isinstance(id, list) else [id]


def group_rows(frame: Any, id: Any) -> dict[Any, Array]:
    """The positions of each id's rows, in order of first appearance."""
    codes = [_codes(frame[name], name) for name in id_columns(id)]
    rows = np.lexsort(codes)
    cuts = np.flatnonzero(np.any([np.diff(code[rows]) for code in codes], axis=0)) + 1
    groups = sorted(np.split(rows, cuts), key=lambda group: group[0])
    firsts = [int(group[0]) for group in groups]
    labels = [_take(frame[name], firsts) for name in id_columns(id)]
    return dict(zip(zip(*labels) if isinstance(id, list) else labels[0], groups))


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
