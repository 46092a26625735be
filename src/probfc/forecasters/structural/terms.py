"""The terms of the regression. Each is one or a few columns of Φ, which share a prior variance."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural.calendar import RECURRENCES
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.kernels import season_name

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.98)  # the quantiles of a regressor at which its effect may bend
FENCE = 3.0  # a value further out than so many ranges of the middle 96% may be mistyped
SHARED_HARMONICS = 8  # of a season that a panel shares


class Term:
    """Something that may move the series, and whose size is unknown."""

    cycle: float = 0.0  # the steps after which it returns, if it is claimed to

    @property
    def is_flag(self) -> bool:
        """Whether it is either on or off."""
        return isinstance(self, Event | Holidays)

    @property
    def component(self) -> str:
        """The component that it belongs to."""
        raise NotImplementedError

    @property
    def cause(self) -> "Term":
        """The term whose effect this one is, or modifies."""
        return self

    @property
    def parent(self) -> "Term":
        """The simpler term that goes first, if there is one."""
        return self.cause

    def columns(self, rows: Rows) -> Array:
        """Its columns at these rows."""
        raise NotImplementedError

    def change(self, rows: Rows) -> Array:
        """What the columns gain from its cause: from a holiday, or one unit more of a regressor."""
        return self.columns(rows)


@dataclass(frozen=True)
class Intervention(Term):
    """The rows from one time to another: an outlier, a temporary change, or a level shift."""

    first: float
    last: float

    @property
    def lasts(self) -> bool:
        """Whether it is a level shift."""
        return self.last == np.inf

    @property
    def component(self) -> str:
        return "trend" if self.lasts else "noise"

    def columns(self, rows: Rows) -> Array:
        return ((self.first <= rows.t) & (rows.t <= self.last))[:, None]


@dataclass(frozen=True)
class Event(Term):
    """The rows whose label runs from `first` to `last`: a date each year, say, or a phase."""

    kind: str  # one of `RECURRENCES`, or "phase"
    first: int
    last: int
    cycle: float = 0.0

    @property
    def component(self) -> str:
        searched = self.kind in RECURRENCES and RECURRENCES[self.kind].longest
        return "events" if searched else season_name(self.cycle)

    @property
    def name(self) -> str:
        """The event in words."""
        phase = f"step {{}} of every {self.cycle:.5g}".format
        name = RECURRENCES[self.kind].name if self.kind in RECURRENCES else phase
        return " to ".join(dict.fromkeys([name(self.first), name(self.last)]))

    def columns(self, rows: Rows) -> Array:
        label = rows.label(self.kind, self.cycle)[:, None]
        after, before = label >= self.first, label <= self.last
        return after & before if self.first <= self.last else after | before


@dataclass(frozen=True)
class Harmonics(Term):
    """Fourier features of a season: a cosine and a sine for each harmonic in a band."""

    first: int
    last: int
    cycle: float = 0.0

    @property
    def component(self) -> str:
        return season_name(self.cycle)

    def columns(self, rows: Rows) -> Array:
        return fourier(rows.t, self.cycle, self.first, min(self.last, self.cycle // 2))


def fourier(t: Array, period: float, first: int, last: float) -> Array:
    """A cosine and a sine for each harmonic from `first` to `last`."""
    angles = 2 * np.pi / period * np.arange(first, max(last, first) + 1)[:, None] * t
    return np.vstack([np.cos(angles), np.sin(angles)]).T


@dataclass(frozen=True)
class DatedSeason(Term):
    """Fourier features by the date, which series can share; or with a `shape`, one sum of them."""

    days: float
    period: float  # in steps
    shape: tuple[float, ...] = ()

    @property
    def component(self) -> str:
        return season_name(self.period)

    def columns(self, rows: Rows) -> Array:
        features = fourier(rows.day, self.days, 1, min(self.period // 2, SHARED_HARMONICS))
        return features @ np.array(self.shape)[:, None] if self.shape else features


@dataclass(frozen=True)
class Holidays(Term):
    """What all holidays share, or with `names` each one's own, `shift` days after them.

    A day off is off once: two holidays on one day get the average of their effects.
    """

    shift: int = 0
    names: tuple[str, ...] = ()

    component = "holidays"

    def columns(self, rows: Rows) -> Array:
        held, none = rows.holidays(self.shift), np.zeros(len(rows))
        count = sum(held.values(), none)
        divisor = np.maximum(count, 1) if rows.inputs.span == 1 else 1
        return (np.array([held.get(name, none) for name in self.names] or [count]) / divisor).T


@dataclass(frozen=True)
class RegressorTerm(Term):
    """A line in one regressor, or with `knots` the bends that make it a piecewise linear curve.

    It carries on for as far again as the values seen have ranged, and is level from there. So
    nothing explodes far from the data.
    """

    name: str
    column: int
    low: float
    high: float
    usual: tuple[float, float]  # the values between which its effect is reported
    centres: tuple[float, ...] = field(compare=False)  # of the columns
    knots: tuple[float, ...] = ()
    lag: int = 0
    memory: float = 0.0  # of a moving average, in steps
    relative: bool = False  # whether it awaits a series, whose usual value will be its unit

    @classmethod
    def of(cls, name: str, column: int, x: Array) -> list[Self]:
        """The line for these values, and its bends.

        A wild value would set the slope alone. So the line stops short of it, and a second one
        reaches it. The evidence chooses between them.
        """
        low, high = np.sort(x)[[len(x) // 50, -1 - len(x) // 50]]
        tame = np.abs(x - x.clip(low, high)) <= FENCE * (high - low or np.inf)
        whole = [] if tame.all() else cls._over(name, column, x)[:1]
        return cls._over(name, column, x[tame]) + whole

    @classmethod
    def _over(cls, name: str, column: int, x: Array) -> list[Self]:
        """Those that span all these values. Two distinct ones leave no room to bend."""
        low, high = float(x.min()), float(x.max())
        if low == high:
            return []
        if ((x == low) | (x == high)).all():  # a flag is not centred, so products vanish without it
            return [cls(name, column, low, high, (low, high), (low,))]
        quantiles = np.quantile(x, KNOTS, method="nearest").tolist()
        usual = (quantiles[0], quantiles[-2]) if quantiles[0] < quantiles[-2] else (low, high)
        knots = tuple(sorted({*quantiles} - {low, high}))
        centres = tuple(np.abs(x[:, None] - knots).mean(axis=0))
        line = cls(name, column, low, high, usual, (float(x.mean()),))
        return [line, cls(name, column, low, high, usual, centres, knots)] if knots else [line]

    def times(self, unit: float) -> Self:
        """The same line, for values that are so many times as large."""
        low, high, a, b, centre = unit * np.array([self.low, self.high, *self.usual, *self.centres])
        return replace(self, low=low, high=high, usual=(a, b), centres=(centre,), relative=False)

    @property
    def is_flag(self) -> bool:
        """Whether it has had only two values."""
        return not self.knots and self.centres == (self.low,)

    @property
    def component(self) -> str:
        return f"exog {self.name}"

    @property
    def parent(self) -> Term:
        return replace(self, knots=())

    def columns(self, rows: Rows) -> Array:
        return self._at(rows.regressors(self.lag, self.memory)[rows.index, self.column])

    def change(self, rows: Rows) -> Array:
        low, high = self._at(np.array(self.usual))
        return np.tile((high - low) / np.ptp(self.usual), (len(rows), 1))

    def _at(self, x: Array) -> Array:
        x = np.clip(x, 2 * self.low - self.high, 2 * self.high - self.low)[:, None]
        columns = np.abs(x - self.knots) if self.knots else x
        return (columns - self.centres) / (self.high - self.low)


@dataclass(frozen=True)
class WorkingDay(Term):
    """How far each step of the week lies above the same time on the quietest weekday.

    As a factor, it lets a holiday take away the rush hour, and nothing from a Sunday.
    """

    profile: tuple[float, ...]

    @classmethod
    def of(cls, rows: Rows, week: int) -> Self:
        """From the medians of the values."""
        z, steps = rows.values, week // 7
        cell = cls._cell(rows, steps)
        order = np.lexsort((z, cell))
        edges = cell[order].searchsorted(np.arange(week + 1))
        medians = z[order].take((edges[:-1] + edges[1:]) // 2, mode="clip")
        days = np.where(np.diff(edges), medians, np.median(z)).reshape(7, steps)
        above = days - days[days.mean(axis=1).argmin()]
        return cls(tuple(above.ravel() / (np.abs(above).max() or 1)))

    @staticmethod
    def _cell(rows: Rows, steps: int) -> Array:
        day = rows.day if rows.inputs.days_a_step else rows.t // steps
        return (day % 7 * steps + rows.t % steps).astype(int)

    def columns(self, rows: Rows) -> Array:
        return np.array(self.profile)[self._cell(rows, len(self.profile) // 7), None]


@dataclass(frozen=True)
class Interaction(Term):
    """The effect of one term, as it varies with another: each column times each of the other's."""

    term: Term
    factor: Term

    @property
    def cycle(self) -> float:  # type: ignore[override]
        return max(self.term.cycle, self.factor.cycle)

    @property
    def component(self) -> str:
        return self.term.component

    @property
    def cause(self) -> Term:
        return self.term

    def columns(self, rows: Rows) -> Array:
        return _crossed(self.term.columns(rows), self.factor.columns(rows))

    def change(self, rows: Rows) -> Array:
        return _crossed(self.term.change(rows), self.factor.columns(rows))


def _crossed(A: Array, B: Array) -> Array:
    return (A.T[:, None] * B.T).reshape(-1, len(A)).T
