"""The rows at which a series was not running, which say nothing of its noise, trend or scale.

Before a launch, in a closure, or while a sensor is stuck, a series repeats one value. So does a
slow seller, whose zeros are data. One question tells them apart: how probable is this run of equal
values, given how the series moves elsewhere? If s of m other rows repeat a value, then k more
repeats have the beta-binomial probability

    B(a + s + k, 1 + m − s) / B(a + s, 1 + m − s).

A run that is less probable than a stoppage is taken for one. The question is asked from row to row,
and also from cycle to cycle, where it finds the hours, weekdays or months that are shut.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaln

from probfc._checks import Array
from probfc.distributions import Blend, Distribution, Normal, Point, warp

STOPPAGE = 2e-4  # the prior probability that a given run is one
REPEATS = 0.1  # a, the repeats that are counted before any is seen
NEIGHBOURS = 30  # the rows on each side of a run that show how the series moves
PATIENCE = 0.5  # a run of some age lasts h more steps with the probability (1 + h / age)^−PATIENCE
LASTING = 0.4  # a shut phase that has been open for a cycles stays so with the odds LASTING · a³
QUIET = 0.1  # of the usual sale; a phase that sells less than this is slow, and its zeros are data
CYCLES = 12  # ahead, after which a phase's chance of being shut stays as it is
FEWEST = 3  # the values that must be left to forecast from


@dataclass(frozen=True, eq=False)
class Stoppages:
    """When a series was not running, and when it will not be. `find_stoppages` makes one."""

    skipped: Array  # whether each row is one to leave out
    last: float = 0.0  # the step of the last value
    shut: dict[int, Array] = field(default_factory=dict)  # by period: chances (cycle ahead, phase)
    runs: Array = field(default_factory=lambda: np.empty((0, 3)))  # first step, last step, value
    year: float = np.inf  # the season, if any, with which whole runs may return

    def ahead(self, steps: Array) -> tuple[Array, Array]:
        """The chance that the series is not running at these later steps, and its value if so."""
        shut, value = np.zeros(steps.shape), 0.0
        for period, chances in self.shut.items():
            cycle = np.clip((steps - self.last - 1) // period, 0, CYCLES - 1).astype(int)
            shut = np.maximum(shut, chances[cycle, steps.astype(int) % period])
        if not len(self.runs):
            return shut, np.zeros(steps.shape)
        years = np.ceil((steps - self.last) / self.year).clip(1)
        a_year_ago, two_years_ago = (
            self._within(steps - k * self.year) for k in (years, years + 1)
        )
        stopped = 1.0 * (a_year_ago & two_years_ago)
        first, last, held = self.runs[-1]
        if last == self.last:
            # It is the off season if last year had a run of its own at this time.
            seasonal = last - self.year < first and self._within(np.array(last - self.year))
            stopped, value = (1.0 * a_year_ago if seasonal else self._survival(steps - last)), held
        return np.maximum(shut, stopped), np.where(shut > stopped, 0.0, value)

    def _within(self, steps: Array) -> Array:
        """Whether each step lay in a run that followed the launch, or was an off season too."""
        first, last, _ = self.runs[self.runs[:, 1] - self.runs[:, 0] < self.year].T
        return ((first - 0.5 < steps[..., None]) & (steps[..., None] < last + 0.5)).any(axis=-1)

    def _survival(self, lead: Array) -> Array:
        """Of the runs that reached the present one's age, and the prior's, the share that go on."""
        *earlier, age = self.runs[:, 1] - self.runs[:, 0] + 1
        as_old = np.array([length for length in earlier if length >= age])
        went_on = np.sum(as_old >= age + lead[..., None], axis=-1)
        return (went_on + (1 + lead / age) ** -PATIENCE) / (len(as_old) + 1)


def find_stoppages(
    values: Array, seasons: tuple[float, ...] = (), steps: Array | None = None
) -> Stoppages:
    """The stoppages among `values`, which may have NaN for blanks.

    `steps` are the rows' times, on the local clock if that changes. They default to 0, 1, 2, …

    >>> found = find_stoppages(np.array([0.0] * 6 + [52, 47, 55, 49, 51, 46, 53, 50]))
    >>> print(found.skipped.sum(), found.ahead(np.array([14]))[0])
    6 [0.]
    """
    seen, skipped = np.flatnonzero(~np.isnan(values)), np.zeros(len(values), dtype=bool)
    y = values[seen]
    if y.all() and not (y[1:] == y[:-1]).any():
        return Stoppages(skipped)
    t = seen if steps is None else steps[seen]
    running, shut = np.ones(len(y), dtype=bool), {}
    # A week of hours repeats to the step. A year of days or weeks does not.
    exact = [int(p) for p in seasons if p % 1 == 0 and p <= 8 * seasons[0]]
    for period in exact if not y.all() and t.dtype.kind == "i" else []:
        closed, chances = _shut_phases(y[running], t[running], period)
        running[running], shut[period] = ~closed, chances
    open_rows = np.flatnonzero(running)
    first, last = (open_rows[each] for each in _stopped_runs(y[running]))
    for start, end in zip(first, last):
        running[start : end + 1] = False
    if running.sum() < FEWEST:
        return Stoppages(skipped)
    skipped[seen] = ~running
    year = max((p for p in seasons if p not in exact), default=np.inf)
    runs = np.column_stack([t[first], t[last], y[first]])
    return Stoppages(skipped, t[open_rows[-1]], shut, runs, year)


def with_stoppages(forecast: Distribution, found: Stoppages, steps: Array) -> Distribution:
    """The `forecast` of a running series at these steps, with the chance that it is not running."""
    return mix_in(forecast, *found.ahead(steps))


def mix_in(forecast: Distribution, chance: Array, value: Array) -> Distribution:
    """Exactly `value` with this chance, and otherwise the forecast."""
    if not chance.any():
        return forecast
    lower, upper, counts = forecast.support
    atom = Normal(value, 0, sampler=Point(value).sample)
    stopped = warp(atom, "round") if np.all(counts) else atom
    stopped = stopped.with_support(np.min(lower), np.max(upper), counts=bool(np.all(counts)))
    return Blend([stopped, forecast], np.stack([chance, 1 - chance], axis=-1))


def chance_of_stoppage(
    repeats: Array | int, elsewhere: Array | float, among: Array | float
) -> Array:
    """The posterior for runs with so many repeats, if `elsewhere` of `among` other rows repeat."""
    a, b = REPEATS + elsewhere, 1 + among - elsewhere
    return STOPPAGE / (STOPPAGE + np.exp(betaln(a + repeats, b) - betaln(a, b)))


def _runs(values: Array) -> tuple[Array, Array]:
    """The first position of each run of equal values, and its length."""
    edges = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
    return edges[:-1], edges[1:] - edges[:-1]


def _stopped_runs(y: Array) -> tuple[Array, Array]:
    """The first and last position of each run that is a stoppage."""
    first, length = _runs(y)
    # Any value may be held, as other values are. A zero has to be reached first.
    held = y[first] != 0
    rows_alike, runs_alike = (np.bincount(held, each)[1 * held] for each in (length, None))
    first, length, held, rows_alike, runs_alike = (
        each[length > 2] for each in (first, length, held, rows_alike, runs_alike)
    )
    last = first + length - 1
    nearby, among = _repeats_nearby(y, first, last)
    # Where the value is an ordinary one, as a dry hour is, the other runs show how long it lasts.
    ordinary, other_rows = nearby / np.maximum(among, 1), rows_alike - length
    anywhere = nearby + ordinary * (other_rows - (runs_alike - 1)), among + ordinary * other_rows
    chances = (chance_of_stoppage(length - held, *each) for each in ((nearby, among), anywhere))
    stopped = np.minimum(*chances) > 0.5
    return first[stopped], last[stopped]


def _repeats_nearby(y: Array, first: Array, last: Array) -> tuple[Array, Array]:
    """How many of the rows around each run are like its own, and how many rows there are."""
    # The rows that touch a run differ from it by definition, so they are no evidence.
    away = np.arange(2, NEIGHBOURS + 2)
    rows = np.hstack([first[:, None] - away, last[:, None] + away])
    exists, near = (rows >= 0) & (rows < len(y)), y.take(rows, mode="clip")
    distance = np.abs(near - y[first, None])
    # A count that is near the run's value might easily have been that value.
    alike = np.exp(-distance) if not (y % 1).any() else distance == 0
    ties = (y[first, None] != 0) & (near == y.take(np.maximum(rows, 1) - 1, mode="clip"))
    return np.sum(np.maximum(alike, ties) * exists, axis=1), exists.sum(axis=1)


def _shut_phases(y: Array, t: Array, period: int) -> tuple[Array, Array]:
    """Which rows are in a run of zeros from cycle to cycle, and each phase's chances of more."""
    zero, closed, chances = y == 0, np.zeros(len(t), dtype=bool), np.zeros((CYCLES, period))
    # Zeros that fill a whole cycle say nothing of any one phase.
    first, length = _runs(zero)
    whole = zero[first] & (t[first + length - 1] - t[first] + 1 >= period)
    rows = np.flatnonzero(~whole.repeat(length))
    if not zero[rows].any():
        return closed, chances
    rows = rows[np.argsort(t[rows] % period, kind="stable")]
    phase = t[rows] % period
    first, length = _runs(2 * phase + zero[rows])
    phase, zeros = phase[first], zero[rows[first]]
    latest = np.append(phase[1:] != phase[:-1], True)
    always = latest & np.append(True, latest[:-1])
    chance = 1.0 * (zeros & always)
    for _ in range(3):  # the zeros of one shut phase must not excuse those of another
        rest = chance < 0.5
        elsewhere = length[rest & zeros].sum()
        # Each phase that is not always shut has a sale by definition.
        among = max(length[rest].sum() - np.sum(latest & ~(zeros & always)), elsewhere)
        # Phases that were shut from the start are a timetable, of which each vouches for the rest.
        vouched = np.where(always, min(np.sum(zeros & always), 2), 1)
        chance = zeros * (length > 1) * chance_of_stoppage(length * vouched, elsewhere, among)
    shut = (chance > 0.5) & ~_quiet(y, t % period, period)[phase]
    closed[rows] = shut.repeat(length)
    lasts = np.where(always, 1.0, (1 + 1 / length) ** -PATIENCE)
    chances[:, phase[latest]] = (chance * lasts * shut)[latest]
    opened = np.append(False, (shut & ~latest)[:-1])
    for each in phase[opened & latest]:
        chances[:, each] = _shut_again(length[opened & (phase == each)])
    return closed, chances


def _quiet(y: Array, phase: Array, period: int) -> Array:
    """Whether each phase has had sales, but only ones that might as well have been zero."""
    sizes = np.abs(y[y != 0])
    total, sales = (np.bincount(phase[y != 0], each, period) for each in (sizes, None))
    return total * len(sizes) < QUIET * sales * sizes.sum()


def _shut_again(openings: Array) -> Array:
    """The chance in each cycle ahead that the last of these openings, in cycles, has ended."""
    age = openings[-1]
    as_old = openings[:-1][openings[:-1] >= age]
    ended = np.sum(as_old <= age + np.arange(CYCLES)[:, None], axis=1)
    return (ended + 1 / (1 + LASTING * age**3)) / (len(as_old) + 1)
