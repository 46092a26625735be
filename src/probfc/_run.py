"""Running long or large work: a progress bar, an executor, blocks of rows and a memory guard."""

import contextlib
import importlib.util
import mmap
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE = 2.0  # seconds before a progress bar appears
LIMITING = threading.Lock()  # held by the caller that has limited BLAS's threads


def with_progress(
    items: Iterable[Item], label: str, show: bool = True, total: int | None = None
) -> Iterator[Item]:
    """Yield `items`, with a tqdm bar once they have taken a while, if tqdm is installed."""
    deadline = time.monotonic() + PATIENCE
    remaining = iter(items)
    for done, item in enumerate(remaining, start=1):
        yield item
        if show and time.monotonic() > deadline and importlib.util.find_spec("tqdm"):
            from tqdm import tqdm

            shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
            in_notebook = hasattr(shell, "kernel")
            where = {"file": _NotebookLine(), "position": 0, "ncols": 80} if in_notebook else {}
            yield from tqdm(remaining, desc=label, initial=done, total=total, leave=False, **where)


class _NotebookLine:
    """A file whose latest line is one output of a cell. Unlike a widget, it can be saved."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self.output = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        self.output.update({"text/plain": text.strip()}, raw=True)


def map_tasks(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    executor: Executor | None,
    label: str,
    progress: bool,
) -> list[Result]:
    """`task` applied to each item, in order, here or on an executor or a Dask client."""
    if executor is None:
        results: Iterator[Result] = map(task, items)
    else:
        results = as_executor(executor).map(partial(_on_one_thread, task), items)
    return list(with_progress(results, label, progress, total=len(items)))


def as_executor(executor: Any) -> Executor:
    """An executor, or that of a Dask client, whose own `map` gives futures in place of results."""
    if hasattr(executor, "get_executor"):
        return executor.get_executor()
    if not hasattr(executor, "submit"):
        raise TypeError(
            "executor must be a concurrent.futures.Executor, such as ProcessPoolExecutor(), or a "
            f"Dask client; got {executor!r}"
        )
    return executor


def _on_one_thread(task: Callable[[Item], Result], item: Item) -> Result:
    with one_blas_thread():  # workers already fill the cores
        return task(item)


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread for a while, if threadpoolctl is installed."""
    with contextlib.ExitStack() as stack:
        # The limit is for the whole process, so one caller at a time sets it and restores it.
        if _thread_pools() and LIMITING.acquire(blocking=False):
            stack.callback(LIMITING.release)
            stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield


@cache
def _thread_pools() -> Any:
    if not importlib.util.find_spec("threadpoolctl"):
        return None
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def blocks(rows: int, width: int, floats: int = 2**18, least: int = 1) -> Iterator[slice]:
    """Cut rows of this width into runs of about that many floats, and of `least` rows or more."""
    size = max(floats // width, least)
    return (slice(start, start + size) for start in range(0, rows, size))


def require_memory(floats: float, work: str, alternative: str) -> None:
    """Refuse `work` before it starts if that many float64 values cannot be held at once."""
    size = 8 * int(floats)
    if size > 10**8 and not _fits(size):
        raise MemoryError(
            f"{work} needs about {size / 1e9:,.1f} GB, more than is available; {alternative}"
        )


def _fits(size: int) -> bool:
    # Unix may promise more memory than the machine has, and then kill the process that uses it.
    if os.name == "posix" and size > os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
        return False
    # Reserving pages touches none of them, and fails if the process has a lower limit.
    with contextlib.suppress(OSError, OverflowError), mmap.mmap(-1, size):
        return True
    return False
