"""What the network is asked of a series, and how many such questions become a few array calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc.forecasters.pretrained.inputs import Features, cases_of
from probfc.forecasters.seasons import periods_of
from probfc.series import Exog, Series

MEMORY, CYCLES = 1200, 6  # the steps, or else the cycles, beyond which no smoother remembers
LONGEST_PERIOD = 10_080  # a week of minutes
STACK = 6000  # values and cases in one call, whose arrays then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Question:
    """Forecasts of the rows `targets[i]`, each made from `series[:ends[i]]`."""

    series: Series
    counts: bool
    ends: Array  # (origins,)
    targets: Array  # (origins, leads); rows past the end of the series are its future
    exog: Exog | None = None


class Stretch(NamedTuple):
    """A question as the smoothers take it."""

    y: Array
    counts: bool
    periods: tuple[int, int]
    rows: Array
    leads: Array


def two_periods(series: Series) -> tuple[int, int]:
    """The two shortest seasons in whole steps, or 0. A year of days is 364, to keep the weekday."""
    short, long, *_ = [*(p for p in periods_of(series, search=False) if p <= LONGEST_PERIOD), 0, 0]
    in_step = round(short) * round(long / short) if short else 0
    return round(short), in_step if abs(in_step - long) < long / 100 else round(long)


def stretch_of(question: Question) -> Stretch:
    """The values that matter, laid out by the local clock. Each origin is its last observed row."""
    series, periods = question.series, two_periods(question.series)
    seen = np.flatnonzero(~np.isnan(series.values))
    last = seen[(seen.searchsorted(question.ends) - 1).clip(0)]
    first = seen[seen.searchsorted(last.min() - max(MEMORY, CYCLES * max(periods)))]
    y, rows, targets = series.values[first : last.max() + 1], last - first, question.targets - first
    if (place := _places(series, first, targets.max() + 1, len(y) - 1, periods[0])) is not None:
        values, seen, y = y, ~np.isnan(y), np.full(place[len(y) - 1] + 1, np.nan)
        y[place[: len(values)][seen]] = values[seen]
        rows, targets = place[rows], place[targets]
    return Stretch(y, question.counts, periods, rows, np.maximum(targets - rows[:, None], 1))


def _places(series: Series, first: int, count: int, last: int, period: int) -> Array | None:
    """Where the rows from `first` lie on a grid whose cycles are all one `period` long.

    The hour that spring skips becomes a blank. The hour that autumn repeats is seen once, and so is
    the week by which years of 52 weeks have fallen behind. None means that no row moves.
    """
    if series.calendar.follows_wall(period):
        ticks = series.calendar.at(series.start + first + np.arange(count))
        place = series.calendar.locate_on_wall(ticks)
    elif period and series.seasons[0] != period:
        place = (np.arange(count) - last) * period / series.seasons[0]
    else:
        return None
    place = np.maximum.accumulate(np.rint(place - place[last])).astype(int)
    return place - place[0]


def stacks_of(questions: Sequence[Question]) -> Iterator[tuple[list[int], Features]]:
    """Which questions, and their cases. Series with like seasons and lengths go together."""
    stretches, alike = [stretch_of(question) for question in questions], defaultdict(list)
    for i in sorted(range(len(stretches)), key=lambda i: -len(stretches[i].y)):
        alike[stretches[i].periods, stretches[i].leads.shape].append(i)
    for waiting in alike.values():
        while waiting:
            longest = stretches[waiting[0]]
            count = STACK // (len(longest.y) + longest.leads.size) + 1
            chosen, waiting = waiting[:count], waiting[count:]
            yield chosen, _cases([stretches[i] for i in chosen])


def _cases(stretches: list[Stretch]) -> Features:
    ys, counts, periods, rows, leads = zip(*stretches)
    stack = np.full((len(ys), len(ys[0])), np.nan)  # blanks after a series' end change nothing
    for row, y in zip(stack, ys):
        row[: len(y)] = y
    return cases_of(stack, np.array(counts), periods[0], np.array(rows), np.array(leads))
