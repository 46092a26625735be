"""One task for each of many series, here or on an executor.

Series share nothing, so each gets the result that it would get alone, wherever it runs.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

from probfc._run import map_tasks
from probfc.series.panel import collects
from probfc.series.tables import long_frame

Task = Callable[[Any, Any], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Results(Mapping[Any, Any]):
    """The result of each series that worked, and in `failures` the error of each that did not."""

    results: dict[Any, Any]
    failures: dict[Any, Exception]

    def to_frame(self, **options: Any) -> Any:
        """Every result's `to_frame(**options)` in one pandas frame, under an index level `id`."""
        return long_frame({key: each.to_dict(**options) for key, each in self._some().items()})

    def _some(self) -> dict[Any, Any]:
        if not self.results:
            raise ValueError(f"all {len(self.failures)} series failed; see .failures")
        return self.results

    def __getitem__(self, key: Any) -> Any:
        if key in self.failures:
            raise KeyError(f"series {key!r} failed: {self.failures[key]}")
        return self.results[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} series, {len(self.failures):,} failed)"


def map_series(
    task: Task,
    data: Mapping[Any, Any],
    *,
    exog: Any = None,
    executor: Executor | None = None,
    errors: str = "raise",
    progress: bool = True,
    label: str = "forecast",
) -> Results:
    """`task(series, exog)` for each series in `data`. For an executor, `task` must pickle.

    `exog` is one table for all, or a dict with the keys of `data`. With `errors="collect"` a
    series that fails lands in `.failures`, and the rest go on.

    >>> map_series(lambda y, exog: max(y), {"a": [1, 2], "b": []}, errors="collect")
    Results(1 series, 1 failed)
    """
    attempt = partial(_attempt, task, collects(errors))
    if not data:
        raise ValueError("y is an empty dict; give at least one series")
    own = isinstance(exog, Mapping) and any(key in data for key in exog)
    if own and (absent := [key for key in data if key not in exog]):
        raise ValueError(f"exog has no table for series {absent[0]!r}; give one, or None, for each")
    jobs = [(key, series, exog[key] if own else exog) for key, series in data.items()]
    outcomes = dict(zip(data, map_tasks(attempt, jobs, executor, label, progress)))
    outcomes |= getattr(data, "failures", {})  # those that failed at an earlier stage
    failures = {key: each for key, each in outcomes.items() if isinstance(each, Exception)}
    return Results({key: each for key, each in outcomes.items() if key not in failures}, failures)


def _attempt(task: Task, collect: bool, job: tuple[Any, Any, Any]) -> Any:
    key, series, exog = job
    try:
        return task(series, exog)
    except Exception as error:
        if collect:
            return error
        error.add_note(f"in series {key!r}; with errors='collect' the other series go on")
        raise
