"""Work on each of many series, here or on an executor, where a bad series need not stop the rest.

Series travel in chunks. That spreads the cost of sending a task, and of whatever the series of a
chunk share, such as a table of regressors.
"""

import copy
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar

from probfc._run import map_tasks
from probfc.series.panel import Panel, collects
from probfc.series.tables import long_frame

Result = TypeVar("Result")

TASKS = 32  # enough to keep an executor's workers busy, and few enough to send cheaply
LARGEST_CHUNK = 256  # series, whose results a worker holds and sends at once


@dataclass(frozen=True, eq=False, repr=False)
class Results(Mapping[Any, Result], Generic[Result]):
    """A mapping from each series' key to its result.

    Parameters
    ----------
    results : dict
        The result of each series that worked.
    failures : dict
        The error of each series that did not.

    Examples
    --------
    >>> Results({"a": 2}, failures={"b": ValueError("too short")})
    Results(1 series, 1 failed)
    """

    results: dict[Any, Result]
    failures: dict[Any, Exception]

    def to_frame(self, **options: Any) -> Any:
        """Every result's `to_frame` in one table.

        Parameters
        ----------
        **options
            Passed to each result's `to_frame`.

        Returns
        -------
        pandas.DataFrame
            The results end to end, indexed by id and time.

        Examples
        --------
        >>> import probfc as pf
        >>> forecasts = pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, 1, model=pf.Naive())
        >>> forecasts.to_frame()["median"].tolist()
        [2.0, 8.0]
        """
        if not all(hasattr(each, "to_dict") for each in self.values()):
            raise TypeError("only forecasts and backtests have a frame, and not fits or paths")
        return long_frame({key: each.to_dict(**options) for key, each in self._some().items()})

    def _some(self) -> dict[Any, Any]:
        if not self.results:
            raise ValueError(f"all {len(self.failures)} series failed; see .failures")
        return self.results

    def __getitem__(self, key: Any) -> Result:
        if key in self.failures:
            raise KeyError(f"series {key!r} failed: {self.failures[key]}")
        return self.results[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} series, {len(self.failures):,} failed)"


@dataclass(frozen=True)
class Runner:
    """Where the work on a panel runs, whether an error stops it, and whether it shows a bar."""

    executor: Executor | None = None
    errors: str = "raise"
    progress: bool = True

    def __post_init__(self) -> None:
        collects(self.errors)

    def map(self, task: Callable[..., Any], jobs: Mapping[Any, Any], label: str) -> Results[Any]:
        """`task(*job)` for each job. A job that holds an error fails with it."""
        items = list(jobs.items())
        size = min(len(items) // TASKS + 1, LARGEST_CHUNK) if self.executor else 1
        chunks = [items[start : start + size] for start in range(0, len(items), size)]
        run = partial(_run_chunk, task, collects(self.errors))
        done = map_tasks(run, chunks, self.executor, label, self.progress)
        return sort_out(dict(zip(jobs, chain.from_iterable(done))))


def sort_out(outcomes: Mapping[Any, Any]) -> Results[Any]:
    """The outcomes as results and failures."""
    failures = {key: each for key, each in outcomes.items() if isinstance(each, Exception)}
    return Results({key: each for key, each in outcomes.items() if key not in failures}, failures)


def _run_chunk(task: Callable[..., Any], collect: bool, chunk: list[Any]) -> list[Any]:
    outcomes = []
    for key, job in chunk:
        try:
            for part in job:
                if isinstance(part, Exception):
                    raise part
            outcomes.append(task(*job))
        except Exception as error:
            outcomes.append(failure(error, key, collect))
    return outcomes


def failure(error: Exception, key: Any, collect: bool) -> Exception:
    """Raise `error` with the name of its series, or return it to be collected."""
    if not collect:
        error.add_note(f"in series {key!r}; with errors='collect' the other series go on")
        raise error
    return error.with_traceback(None)  # a traceback would keep the failed fit's arrays in memory


def split_exog(exog: Any, data: Mapping[Any, Any], source: Any = None) -> dict[Any, Any]:
    """Each series' table, from one for all, a dict by key or a long frame; or else an error.

    A long frame has the id and time columns of `data`, or of the panel `source` that it came from.
    """
    tables, source = exog, data if source is None else source
    if exog is not None and isinstance(source, Panel):
        named = copy.copy(source)
        named.update(data)
        tables = named.regressors(exog)
    if tables is exog and not (isinstance(exog, Mapping) and any(key in data for key in exog)):
        return dict.fromkeys(data, exog)
    absent = "exog has no table for series {!r}; give it rows, or None in a dict"
    return {key: tables[key] if key in tables else ValueError(absent.format(key)) for key in data}
