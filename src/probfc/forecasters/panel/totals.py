"""The history of a total, added up from parts that start and end at different times.

A part that starts late adds a step to the sum, which a forecaster would take for growth. But only
today's parts are forecast. So the total that it sees is chain-linked, as a price index is: before
each launch it is multiplied by (old + new parts) / (old parts), measured after the launch.
"""

from collections import defaultdict

import numpy as np

from probfc._checks import Array
from probfc.forecasters.running import find_stoppages
from probfc.series import Series
from probfc.series.kinds import Key

MOST_LINKED = 2.0  # a past that would need a larger factor says too little of today's total
RECENT = 30  # the rows that mostly set a total's level


def common_grid(histories: dict[Key, Series]) -> tuple[Series, dict[Key, int]]:
    """A blank series that spans them all, and the row of it at which each starts."""
    longest = max(histories.values(), key=len).on_grid("Reconciled")
    starts = {}
    for key, history in histories.items():
        if not history.has_times and not longest.has_times:
            starts[key] = len(longest) - len(history)
            continue
        rows = history.elapsed("step", since=longest) if history.dated == longest.dated else None
        if rows is None or not np.array_equal(rows, round(rows[0]) + np.arange(len(rows))):
            raise ValueError(
                f"Reconciled needs series on one grid of times, but {key!r} is {history} and "
                f"another is {longest}"
            )
        starts[key] = round(rows[0])
    first, end = min(starts.values()), max(starts[k] + len(y) for k, y in histories.items())
    grid = longest._like(np.full(end - first, np.nan), longest.start + first)
    return grid, {key: start - first for key, start in starts.items()}


def run_on(history: Series, steps: int) -> Series:
    """A history with so many unobserved steps after it."""
    if not steps:
        return history
    return history._like(np.pad(history.values, (0, steps), constant_values=np.nan), history.start)


def add_up(parts: list[Series], grid: Series) -> Series:
    """The sum of series that end with `grid`, from the first value of any."""
    total, first = np.zeros(len(grid)), len(grid) - 1
    for part in parts:
        values = part.values[np.argmax(~np.isnan(part.values)) :]
        total[-len(values) :] += values
        first = min(first, len(grid) - len(values))
    return grid.with_values(total)[first:]


def launch_of(part: Series) -> int:
    """How many rows before its end a part began: after any blanks, or zeros that are no data."""
    first = int(np.argmax(~np.isnan(part.values)))
    if part.values[first] == 0:
        moved = int(np.argmax(np.abs(part.values) > 0))
        first = moved if find_stoppages(part.values).skipped[first] else first
    return len(part) - first


def lately_stopped(part: Series) -> float:
    """The share of its latest rows in which a part that had been launched was out of stock."""
    since = part.values[-launch_of(part) :]
    first, last, held = find_stoppages(since, part.seasons).runs.T
    lengths = last + 1 - np.maximum(first, len(since) - RECENT)
    return lengths.clip(0) @ (held == 0) / RECENT


def like_for_like(total: Series, parts: list[Series], launches: list[int]) -> Series:
    """The `total` as if all its parts had always been there, as far back as that can be said."""
    cohorts: dict[int, Array] = defaultdict(lambda: np.zeros(len(total)))
    for part, age in zip(parts, launches):
        cohorts[age][-age:] += part.values[-age:]
    factor, (oldest, *ages) = np.ones(len(total)), sorted(cohorts, reverse=True)
    old, factor[:-oldest] = cohorts[oldest], np.nan
    for age in ages:
        both = old + cohorts[age]
        # A first row is often chosen for being a sale, so it counts only if there is no other.
        since = np.flatnonzero(~np.isnan(both[-age:])) - age
        since = since[len(since) > 1 :]
        factor[:-age] *= both[since].sum() / (old[since].sum() or np.nan)
        old = both
    unlike = np.flatnonzero(~((factor >= 1 / MOST_LINKED) & (factor <= MOST_LINKED)))
    linked = total.values * factor
    is_whole = not np.nansum(total.values % 1)
    return total.with_values(linked.round() if is_whole else linked)[unlike.max(initial=-1) + 1 :]
