"""A panel as forecasters get it: its series, their regressors, and what could not be read."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from probfc.forecasters.panel.runner import Results, Runner, failure, sort_out
from probfc.series import Exog, Panel, Series, as_series
from probfc.series.kinds import Key, PanelLike, Season, TableLike
from probfc.series.panel import collects
from probfc.series.tables import is_panel

if TYPE_CHECKING:
    from probfc.forecasters.base import Forecaster

LENIENT = Runner(errors="collect", progress=False)


class NoTable(ValueError):
    """`exog` does not list a series."""


@dataclass(frozen=True)
class PanelData:
    """Each series' table is still as it was given, or is the error that it has none."""

    histories: dict[Key, Series]
    exogs: dict[Key, Any]
    failures: dict[Key, Exception] = field(default_factory=dict)
    source: Panel | None = None  # the user's panel, whose column names a long frame of exog shares
    table: TableLike | None = None  # `exog` as it was given, which may serve later series too
    season: Season = None

    @classmethod
    def read(
        cls,
        panel: PanelLike,
        exog: TableLike | None,
        errors: str,
        season: Season = None,
        source: Panel | None = None,
    ) -> Self:
        """Read what a user gave. `source` is an earlier panel that this one continues."""
        if not is_panel(panel):
            raise TypeError("give a dict of series, by key; pf.panel makes one from a table")
        if not panel:
            raise ValueError("y is an empty dict; give at least one series")
        collect, outcomes = collects(errors), dict[Key, Series | Exception]()
        for key, series in panel.items():
            try:
                outcomes[key] = as_series(series, season)
            except (TypeError, ValueError) as error:
                outcomes[key] = failure(error, key, collect)
        read = sort_out(outcomes | (panel.failures if isinstance(panel, Panel | Results) else {}))
        source = panel if isinstance(panel, Panel) else source
        tables = split_exog(exog, read, source)
        return cls(read.results, tables, read.failures, source, exog, season)

    def jobs(self) -> dict[Key, tuple[Series, Any]]:
        """Each series with its table."""
        return {key: (history, self.exogs[key]) for key, history in self.histories.items()}

    def only(self, keys: Iterable[Key]) -> Self:
        """Some of the series."""
        return replace(self, histories={key: self.histories[key] for key in keys}, failures={})

    # These two are for learning, so they leave out a bad series. Its own fit will report it.

    def read_by(self, model: Forecaster) -> Self:
        """The series as `model._fit` would be handed them, each with an `Exog` or None."""

        def read(series: Series, table: TableLike | None) -> tuple[Series, Exog | None]:
            history = model._read(series)
            return history, model._read_exog(table, history)

        done = LENIENT.map(read, self.jobs(), "read")
        histories = {key: history for key, (history, _) in done.items()}
        exogs = {key: table for key, (_, table) in done.items()}
        return replace(self, histories=histories, exogs=exogs)

    def changed(self, change: Callable[[Series], Series]) -> Self:
        """`change` of each series."""
        jobs = {key: (history,) for key, history in self.histories.items()}
        return replace(self, histories=LENIENT.map(change, jobs, "read").results)


def split_exog(
    exog: TableLike | None, histories: Mapping[Key, Series], source: Panel | None
) -> dict[Key, Any]:
    """Each series' table, from one for all, a dict by key or a long frame; or else an error.

    A long frame has the id and time columns of the panel `source`.
    """
    tables: Any = exog
    if exog is not None and source is not None:
        named = copy.copy(source)
        named.update(histories)
        tables = named.regressors(exog)
    if tables is exog and not (isinstance(exog, Mapping) and any(key in histories for key in exog)):
        return dict.fromkeys(histories, exog)
    absent = "exog has no table for series {!r}; give it rows, or None in a dict"
    return {k: tables[k] if k in tables else NoTable(absent.format(k)) for k in histories}
