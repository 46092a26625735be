"""Work on each of many series, here or on an executor, where a bad series need not stop the rest.

Series travel in chunks. That spreads the cost of sending a task, and lets a model take them in one
array call. If such a call fails, each half of the chunk is tried, until the bad series is found.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from numpy.typing import ArrayLike

from probfc._run import map_tasks
from probfc.series.kinds import Key
from probfc.series.panel import collects
from probfc.series.tables import long_frame

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")
Job = tuple[Any, ...]  # the arguments of a task, for one series
Chunk = list[tuple[Key, Job]]

TASKS = 32  # enough to keep an executor's workers busy, and few enough to send cheaply
LARGEST_CHUNK = 256  # series, whose results a worker holds and sends at once
MOST_ROWS = 2**16  # in the series of one array call, whose fits are all in memory together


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

    results: dict[Key, Result]
    failures: dict[Key, Exception]

    def to_frame(self, alpha: float | None = None, taus: ArrayLike | None = None) -> "pd.DataFrame":
        """Every result's `to_frame` in one table.

        Parameters
        ----------
        alpha : float, optional
            The share outside the interval. Left out, 0.1, or an `Interval`'s own.
        taus : array, optional
            Levels that each add a column of quantiles.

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
        return long_frame({key: each.to_dict(alpha, taus) for key, each in self._framed().items()})

    def _framed(self) -> Mapping[Key, Any]:
        if not all(hasattr(each, "to_dict") for each in self.values()):
            raise TypeError("only forecasts, paths and backtests have a frame, by id and time")
        return self._some()

    def _some(self) -> dict[Key, Result]:
        if not self.results:
            first = "".join(f"; {key!r}: {error}" for key, error in [*self.failures.items()][:1])
            raise ValueError(f"all {len(self.failures)} series failed, see .failures{first}")
        return self.results

    def __getitem__(self, key: Key) -> Result:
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

    def map(
        self, task: Callable[..., Result], jobs: Mapping[Any, Job], label: str
    ) -> Results[Result]:
        """`task(*job)` for each job. A job that holds an error fails with it."""
        return self.map_many(partial(_one_by_one, task), jobs, label, None)

    def map_many(
        self,
        task: Callable[..., Sequence[Result]],
        jobs: Mapping[Any, Job],
        label: str,
        rows: Mapping[Key, int] | None,
    ) -> Results[Result]:
        """The same for a task that takes a list for each argument, and returns a list.

        Given the `rows` of each series it gets many jobs at a time, and otherwise one.
        """
        shared_out = min(len(jobs) // TASKS + 1, LARGEST_CHUNK)
        alone = 1 if rows is None else LARGEST_CHUNK
        chunks = _chunks(jobs, rows, shared_out if self.executor else alone)
        run = partial(_run_chunk, task, collects(self.errors), rows is not None)
        done = map_tasks(run, chunks, self.executor, label, self.progress)
        outcomes = dict(chain.from_iterable(done))
        return sort_out({key: outcomes[key] for key in jobs})


def sort_out(outcomes: Mapping[Key, Result | Exception]) -> Results[Result]:
    """The outcomes as results and failures."""
    results = {key: each for key, each in outcomes.items() if not isinstance(each, Exception)}
    failures = {key: each for key, each in outcomes.items() if isinstance(each, Exception)}
    return Results(results, failures)


def _chunks(jobs: Mapping[Any, Job], rows: Mapping[Key, int] | None, size: int) -> list[Chunk]:
    """Runs of up to `size` jobs. Series of like length go together, so that few need padding."""
    length = dict.fromkeys(jobs, 0) if rows is None else rows
    chunks: list[Chunk] = []
    for key in sorted(jobs, key=length.__getitem__):
        if not chunks or len(chunks[-1]) == size or len(chunks[-1]) * length[key] > MOST_ROWS:
            chunks.append([])
        chunks[-1].append((key, jobs[key]))
    return chunks


def _run_chunk(
    task: Callable[..., Sequence[Result]], collect: bool, together: bool, chunk: Chunk
) -> list[tuple[Key, Result | Exception]]:
    if together or len(chunk) == 1:
        try:
            keys, jobs = zip(*chunk)
            for part in chain.from_iterable(jobs):
                if isinstance(part, Exception):
                    raise part
            return list(zip(keys, task(*zip(*jobs))))
        except Exception as error:
            if len(chunk) == 1:
                return [(keys[0], failure(error, keys[0], collect))]
    halves = chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]
    return [each for half in halves for each in _run_chunk(task, collect, together, half)]


def _one_by_one(task: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
    return list(map(task, *columns))


def failure(error: Exception, key: Key, collect: bool) -> Exception:
    """Raise `error` with the name of its series, or return it to be collected."""
    if not collect:
        error.add_note(f"in series {key!r}; with errors='collect' the other series go on")
        raise error
    return error.with_traceback(None)  # a traceback would keep the failed fit's arrays in memory
