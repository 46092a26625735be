"""A small table of named columns, shown as text or HTML, that needs no pandas."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from probfc._checks import Array
from probfc.series.tables import to_frame

if TYPE_CHECKING:
    import pandas as pd

SHOWN = 60  # a longer table shows only its first and last rows
SHARES = (  # columns without units, shown to three decimals
    *("coverage", "claimed", "infinite", "empty", "target", "service", "fill_rate"),
    *("relative", "win_rate", "skill", "skill_lower", "skill_upper"),
    *("p_value", "kupiec", "independence", "christoffersen"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table of results. `table["coverage"]` is an array with one entry a row.

    Parameters
    ----------
    columns : mapping from str to array
        The columns, all of one length.
    index : str, optional
        The name of the column that labels the rows.

    Examples
    --------
    >>> Table({"horizon": np.array([1, 2]), "coverage": np.array([0.9, 0.8512])}, "horizon")
    horizon  coverage
          1     0.900
          2     0.851
    """

    columns: Mapping[str, Array]
    index: str | None = None

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(f"the table has no column {name!r}; it has {list(self.columns)}")
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self[next(iter(self))])

    def to_frame(self) -> "pd.DataFrame":
        """The table as a pandas frame.

        Returns
        -------
        pandas.DataFrame
            The same columns, indexed by the labels.

        Examples
        --------
        >>> Table({"count": np.array([3, 4])}).to_frame().shape
        (2, 1)
        """
        return to_frame(self.columns, self.index)

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        def line(row: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in row) + "</tr>"

        header, *rows = self._cells()
        head, body = line(header, "th"), "".join(line(row, "td") for row in rows)
        # These classes stop a notebook from reading the text between two $ as maths.
        style = 'class="tex2jax_ignore mathjax_ignore"'
        return f"<table {style}><thead>{head}</thead><tbody>{body}</tbody></table>"

    def _cells(self) -> list[list[str]]:
        shown = np.arange(len(self)) if len(self) <= SHOWN else np.r_[:10, -10:0]
        rows = [[self._text(name, self[name][row]) for name in self] for row in shown]
        if len(self) > SHOWN:
            rows.insert(10, ["..."] * len(self.columns))
        return [list(self), *rows]

    def _text(self, name: str, value: object) -> str:
        if name == self.index or not isinstance(value, float):
            return str(value)
        if name in SHARES:  # NaN is a test that was not made, as of the baseline against itself
            return "-" if np.isnan(value) else f"{value:.3f}"
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:#.4g}"
