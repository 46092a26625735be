"""Many series from one long table."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from probfc._checks import Array, as_vector, column_names
from probfc._run import require_memory
from probfc.series.clock import read_times
from probfc.series.core import Series, place
from probfc.series.exog import blank_rows, read_regressors, read_ticks
from probfc.series.kinds import Key, PanelLike, Season
from probfc.series.layout import Layout, sort_order
from probfc.series.reading import Source
from probfc.series.sharing import lay_out_together
from probfc.series.tables import empty_rows, factorize, require_columns, take


class Panel(dict[Key, Series]):
    """A dict of Series that remembers the table that it was read from. `panel` makes one.

    Attributes
    ----------
    failures : dict
        The error of each series that could not be read.
    id, time, value : column names
        As given to `panel`.
    fill : float or None
        The value of an absent row.

    Examples
    --------
    >>> table = {"shop": list("abab"), "year": [2020, 2020, 2021, 2021], "sold": [1, 2, 3, 4]}
    >>> shops = panel(table, id="shop", time="year", value="sold")
    >>> list(shops), shops.id
    (['a', 'b'], 'shop')
    """

    failures: dict[Key, Exception]
    id: Key | list[Key]
    time: Key
    value: Key
    fill: float | None

    def totals(self, by: Key | Sequence[Key | list[Key]] = ()) -> dict[str, list[Key]]:
        """The series that make up each total, for `Reconciled`.

        Parameters
        ----------
        by : column name, or list of them
            Each of these id columns gives a total for each of its labels. A list within the list
            gives one for each combination of its columns' labels.

        Returns
        -------
        dict
            The keys of the parts under each total's name, with the grand total first.

        Examples
        --------
        >>> table = {"state": list("NNS"), "item": list("aba"), "t": [1] * 3, "sold": [1, 2, 3]}
        >>> parts = panel(table, id=["state", "item"], time="t", value="sold")
        >>> totals = parts.totals(by="state")
        >>> list(totals), totals["state=N"]
        (['total', 'state=N', 'state=S'], [('N', 'a'), ('N', 'b')])
        """
        return totals_by(by, self.id, [*self, *self.failures])

    def regressors(self, frame: Any) -> Any:
        """Split a long table of regressors by this panel's id and time columns.

        Parameters
        ----------
        frame : table
            A row for each series and time, past and future. The panel's value column is left out,
            and text columns have the same categories in every series.

        Returns
        -------
        dict
            The regressors of each series that has rows. Anything without the id columns, such as
            one table for all series, is returned as it is.

        Examples
        --------
        >>> table = {"shop": list("aab"), "t": [1, 2, 1], "sold": [1, 2, 3], "price": [9, 8, 7]}
        >>> shops = panel(table, id="shop", time="t", value="sold")
        >>> shops.regressors(table)["b"].at(shops["b"])
        array([[7.]])
        """
        ids = id_columns(self.id)
        frame = _with_index_as_columns(frame, [*ids, self.time])
        names = column_names(frame) or []
        by_key = isinstance(frame, Mapping) and any(name in self for name in names)
        if by_key or not self or not any(name in names for name in ids):
            return frame
        require_columns(frame, [*ids, self.time, *names], "exog")
        others = [name for name in names if name not in (*ids, self.time, self.value)]
        exog = read_regressors({name: frame[name] for name in others})
        keep = ~empty_rows(frame[self.time], blank_rows(exog))
        ticks = read_ticks(take(frame[self.time], keep), next(iter(self.values())))
        values, tables = exog.values[keep], {}
        for key, rows in group_rows(frame, self.id, keep).items():
            if key in self:
                clock = self[key].calendar.clock
                rows = rows[sort_order(ticks[rows], clock, f"exog of series {key!r}")]
                own = replace(exog, values=values[rows], ticks=ticks[rows])
                tables[key] = own.bridged(self[key])
        return tables


def panel(
    frame: Any,
    *,
    id: Key | list[Key],
    time: Key,
    value: Key,
    step: str | float | timedelta | None = None,
    season: Season = None,
    fill: float | None = None,
    errors: str = "raise",
) -> Panel:
    """A dict of Series from a long table, in the order in which their ids first appear.

    The step and the closed times are read from the whole table. A series keeps its own only if it
    plainly differs, as a monthly one among daily ones does.

    Parameters
    ----------
    frame : pandas, polars or Arrow table, or dict of columns
        One row for each series and time, in any order.
    id : column name, or list of them
        What tells the series apart. With a list, the keys are tuples.
    time : column name
        The dates or numbers.
    value : column name
        The values.
    step : str, timedelta or number, optional
        As for `Series`.
    season : number or tuple of numbers, optional
        As for `Series`.
    fill : float, optional
        The value of an absent row, from each series' first row to the end of the table.
    errors : "raise" or "collect"
        With "collect", a series that repeats a time or has an infinite value goes to `.failures`,
        and from there to the `.failures` of a forecast or backtest of the panel.

    Returns
    -------
    Panel
        A dict of Series, with `totals` and `failures`.

    Examples
    --------
    >>> table = {"shop": list("abab"), "year": [2020, 2020, 2021, 2021], "sold": [1, 2, 3, 4]}
    >>> panel(table, id="shop", time="year", value="sold")["b"].values
    array([2., 4.])
    """
    wanted = [time, value, *id_columns(id)]
    frame = _with_index_as_columns(frame, wanted)
    require_columns(frame, wanted)
    collect, source = collects(errors), replace(Source.of(step, season, fill), step_given=True)
    values = as_vector(frame[value], f"column {value!r}", missing=True, infinite=collect)
    keep = ~empty_rows(frame[time], np.isnan(values))
    ticks, clock = read_times(take(frame[time], keep), f"column {time!r}")
    values, groups = values[keep], group_rows(frame, id, keep)
    layouts = lay_out_together(ticks, clock, list(groups.values()), step, fill is not None)
    steps = sum(layout.length for layout in layouts if isinstance(layout, Layout))
    require_memory(steps, f"a panel of {steps:,} steps", "give a longer step")
    result = Panel()
    vars(result).update(failures={}, id=id, time=time, value=value, fill=source.fill)
    for (key, rows), layout in zip(groups.items(), layouts):
        try:
            if isinstance(layout, ValueError):
                raise layout
            own = as_vector(values[rows], "values", missing=True) if collect else values[rows]
            result[key] = place(own, layout, source)
        except ValueError as error:
            if not collect:
                hint = "With errors='collect' the other series are kept"
                raise ValueError(f"in series {key!r}, {error}. {hint}") from None
            result.failures[key] = error
    return result


def with_absent(new: PanelLike, histories: Mapping[Key, Series]) -> PanelLike:
    """A panel's `new` rows. If they were read with `fill`, so are the series that have no row."""
    if not isinstance(new, Panel) or new.fill is None or not new:
        return new
    last = max((series[-1:] for series in new.values()), key=lambda row: row.ticks[0])
    whole, row = copy.copy(new), last.with_values([new.fill])
    for key, history in histories.items():
        if key not in new and key not in new.failures and history[-1:].ticks < row.ticks:
            whole[key] = row
    return whole


def _with_index_as_columns(frame: Any, wanted: Sequence[Key]) -> Any:
    """A pandas frame may keep its ids and times in its index."""
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        return frame
    levels = [name for name in frame.index.names if name in wanted and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def collects(errors: str) -> bool:
    """Whether `errors` asks to go on past a bad series."""
    if errors not in ("raise", "collect"):
        raise ValueError(f"errors must be 'raise' or 'collect', got {errors!r}")
    return errors == "collect"


def id_columns(id: Key | list[Key]) -> list[Key]:
    """The names of the columns that tell series apart."""
    return id if isinstance(id, list) else [id]


def totals_by(
    by: Key | Sequence[Key | list[Key]], id: Key | list[Key], keys: list[Key]
) -> dict[str, list[Key]]:
    """All keys under "total", and those that share the labels of each grouping in `by`."""
    ids, totals = id_columns(id), {"total": keys}
    for grouping in by if isinstance(by, list | tuple) else [by]:
        columns = list(grouping) if isinstance(grouping, list | tuple) else [grouping]
        if not columns or any(column not in ids for column in columns):
            raise ValueError(f"by holds {grouping!r}, but the panel's id columns are {ids}")
        groups: dict[str, list[Key]] = {}
        for key in keys:
            labels = dict(zip(ids, key if isinstance(key, tuple) and ids is id else [key]))
            name = ", ".join(f"{column}={labels[column]}" for column in columns)
            groups.setdefault(name, []).append(key)
        totals |= groups
    return totals


def group_rows(frame: Any, id: Key | list[Key], keep: Array | None = None) -> dict[Key, Array]:
    """The positions of each id's rows, among those to `keep`, in order of first appearance."""
    codes, labels = zip(*(_ids(frame[name], name, keep) for name in id_columns(id)))
    rows = np.lexsort(codes)
    changes = np.any([np.diff(code[rows], prepend=-1) for code in codes], axis=0)
    starts = np.flatnonzero(changes)
    ends, order = np.r_[starts[1:], len(rows)], np.argsort(rows[starts])
    firsts = rows[starts[order]]
    keys = [[names[i] for i in code[firsts].tolist()] for code, names in zip(codes, labels)]
    groups = (rows[a:b] for a, b in zip(starts[order].tolist(), ends[order].tolist()))
    return dict(zip(zip(*keys) if isinstance(id, list) else keys[0], groups))


def _ids(column: Any, name: Key, keep: Array | None) -> tuple[Array, list[Key]]:
    codes, labels = factorize(column if keep is None else take(column, keep))
    if codes.min() < 0:
        raise ValueError(f"column {name!r} is missing at position {codes.argmin()}; give it an id")
    return codes, labels
