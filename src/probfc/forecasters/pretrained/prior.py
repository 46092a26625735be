"""The network's prior: random series that do what real ones do.

    z = trend + seasons + noise + shocks,    y = z on some scale, as a business would record it

A network that is trained on draws from a prior approximates the posterior predictive under that
prior. So a forecast that is wrong for a kind of series is mended here, by describing that kind.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from probfc._checks import Array


class Step(NamedTuple):
    """A frequency of data."""

    share: float
    periods: tuple[int, int]  # the seasons that the forecaster is told of; 0 is none
    present: tuple[float, float]  # the chance that a series has each
    horizon: int  # how far ahead people usually forecast
    lengths: tuple[int, int]  # of the history
    pace: float  # the steps in which a trend moves by its size in `KINDS`
    memory: float  # about how many steps a swing lasts


STEPS = {
    "years, or no calendar": Step(0.13, (0, 0), (0, 0), 10, (8, 500), 1, 2),
    "quarters": Step(0.08, (4, 0), (0.7, 0), 8, (12, 160), 3, 4),
    "months": Step(0.19, (12, 0), (0.7, 0), 18, (14, 600), 10, 11),
    "weeks": Step(0.14, (52, 0), (0.55, 0), 18, (30, 900), 50, 25),
    "days": Step(0.22, (7, 364), (0.7, 0.45), 45, (14, 1900), 50, 25),
    "business days": Step(0.03, (5, 260), (0.35, 0.3), 25, (40, 1400), 30, 25),
    "hours": Step(0.15, (24, 168), (0.9, 0.55), 96, (80, 1900), 150, 50),
    "half hours": Step(0.02, (48, 336), (0.9, 0.55), 96, (150, 2400), 300, 80),
    "five minutes": Step(0.02, (288, 2016), (0.8, 0.5), 288, (400, 6500), 800, 150),
    "a cycle of its own": Step(0.02, (10, 0), (0.9, 0), 20, (20, 400), 15, 16),
}

# The share of series that have each trait, and the range that holds nine in ten of its sizes.
KINDS = {
    # Trends, seasons and noise are in the units of z.
    "random walk": (0.62, 0.1, 2.7),
    "drift": (0.55, 0.1, 4),
    "local linear trend": (0.4, 0.05, 2.5),
    "autoregression": (0.58, 0.15, 3.5),
    "cycle": (0.22, 0.15, 3),
    "floods": (0.06, 0.5, 8),
    "no trend": (0.22, 0.001, 0.3),  # multiplies the six above
    "steady growth": (0.08, 1, 15),  # a drift that outweighs them
    "season": (1, 0.35, 7),
    "strong daily season": (1, 0.7, 14),  # multiplies a season of a day
    "noise": (1, 0.14, 3.8),
    "little noise": (0.12, 0.005, 0.2),  # multiplies it
    # These are relative to what they change.
    "season drifts": (0.5, 0.04, 0.5),
    "noise by phase": (0.3, 0.1, 0.6),
    "rebound": (0.15, 0.2, 0.8),
    # The scale: one of these, or else z itself.
    "logarithmic": (0.39, 0.06, 1.1),  # the spread of log y
    "counts": (0.25, 0.2, 200),  # their mean
    "rare counts": (0.05, 0.008, 0.4),
    "floored": (0.05, 0.2, 3),  # the median's height above the floor
    "saturating": (0.04, 0.7, 4),  # the spread of logit y
    "far from zero": (0.15, 10, 1000),  # the level that is added to any of these, in spreads of y
    # How it is counted.
    "overdispersed": (0.55, 0.5, 20),  # the negative binomial's shape
    "lumpy": (0.06, 0.08, 0.8),  # the share of steps with a sale
    "shut in some phases": (0.06, 0.1, 0.7),  # the share of the cycle
    "rounded": (0.06, 0.7, 50),  # a typical step, in whole numbers
    "running total": (0.03, 1, 1),
    "blank in some phases": (0.04, 0.1, 0.6),  # the share of the cycle
    "blanks": (0.15, 0.005, 0.3),  # their share of the rows
    "gap": (0.15, 0.01, 0.4),  # its share
}
# The same for the traits that only an eventful series has.
EVENTFUL = 0.68
EVENTS = {
    "changing volatility": (0.65, 0.15, 0.8),
    "new habit": (0.06, 0.2, 1),  # the old season's size, beside the new one's
    # These are in typical steps.
    "level shifts": (0.42, 1.5, 13),
    "slope changes": (0.18, 0.05, 1),
    "spikes": (0.65, 1.5, 12),
    "promotions": (0.1, 1.5, 10),
    "holidays": (0.5, 1.5, 10),
    "lockdown": (0.05, 4, 25),
    # And these spoil the record.
    "outages": (0.12, 1, 10),  # their length
    "late launch": (0.012, 0.05, 0.8),  # the share of the history
    "withdrawn": (0.015, 0.02, 0.5),
    "sticky": (0.02, 0.03, 0.5),  # the share of steps with a change
    "gross errors": (0.06, 15, 500),  # in spreads of y
}
# The periods that the forecaster is told, and the true ones.
YEARS = {52: 52.02, 260: 260.9, 364: 365.25}
GROWN = 2.5  # how much more of its scale a steadily growing series covers
SCALES = ("logarithmic", "counts", "rare counts", "floored", "saturating")


@dataclass(frozen=True, eq=False)
class Draw:
    """The random choices for one series of `n` steps."""

    rng: np.random.Generator
    step: Step
    n: int
    eventful: bool

    def size(self, kind: str) -> float:
        """A lognormal size, with the kind's range."""
        _, low, high = KINDS.get(kind) or EVENTS[kind]
        return self.around((low * high) ** 0.5, np.log(high / low) / 3.29)

    def maybe(self, kind: str) -> float:
        """The size of a trait, or 0 if this series lacks it."""
        share = KINDS[kind][0] if kind in KINDS else EVENTS[kind][0] * self.eventful
        return self.size(kind) if self.rng.random() < share else 0.0

    def around(self, median: float, spread: float = 1.0) -> float:
        return median * np.exp(spread * self.rng.normal())

    def autoregression(self, memory: float, shocks: Array | None = None) -> Array:
        """An AR(1) process with the variance of its shocks. It forgets in about `memory` steps."""
        phi = np.exp(-1 / memory)
        shocks = self.rng.normal(size=self.n) if shocks is None else shocks
        return lfilter([np.sqrt(1 - phi**2)], [1, -phi], shocks, zi=[phi * self.rng.normal()])[0]

    def times(self, each: float) -> Array:
        """The rows of events that come about once in `each` steps."""
        return self.rng.integers(self.n, size=self.rng.poisson(min(self.n / each, self.n / 6)))

    def stretch(self, share: float) -> slice:
        start = self.rng.integers(self.n)
        return slice(start, start + 1 + int(share * self.n))


def simulate(step: Step, n: int, rng: np.random.Generator) -> tuple[Array, bool]:
    """A random series, and whether it is one of counts."""
    draw = Draw(rng, step, n, eventful=rng.random() < EVENTFUL)
    shocks, season = innovations(draw), seasons(draw)
    z = trend(draw, shocks) + noise(draw, shocks, season)
    z += season + np.abs(np.diff(z)).mean() * interventions(draw)
    if growth := draw.maybe("steady growth"):
        z += growth * np.sign(rng.normal(1)) * np.arange(n) / step.pace
    y, counts = on_a_scale(draw, (z - np.median(z)) / z.std() * (GROWN if growth else 1))
    y = y + draw.maybe("far from zero") * y.std()
    if y.min() >= 0:
        y = not_always_selling(draw, y, season)
    if counts:
        shape = draw.maybe("overdispersed")
        y = rng.poisson(y * rng.gamma(shape, 1 / shape, n) if shape else y).astype(float)
    elif (size := draw.maybe("rounded")) and y.min() > 0:
        y, counts = np.rint(y * size / (np.abs(np.diff(y)).mean() or 1)), True
    return as_recorded(draw, y, counts), counts


def innovations(draw: Draw) -> Array:
    """Three rows of shocks, which may have heavy tails, and calm and wild times in common."""
    rng = draw.rng
    shocks = rng.standard_t((3, 5, 10, 100)[rng.integers(4) if draw.eventful else -1], (3, draw.n))
    if size := draw.maybe("changing volatility"):
        shocks *= np.exp(size * draw.autoregression(draw.around(30, 1.2)))
    return shocks


def trend(draw: Draw, shocks: Array) -> Array:
    """What moves the level: for good, for a while, or to and fro."""
    rng, pace, memory = draw.rng, draw.step.pace, draw.step.memory
    z = draw.maybe("random walk") * shocks[0].cumsum() / np.sqrt(pace)
    z += draw.maybe("drift") * rng.normal(0.7) * np.arange(draw.n) / pace
    if size := draw.maybe("local linear trend"):  # its slope is damped
        z += size * draw.autoregression(draw.around(2 * memory, 1.3), shocks[0]).cumsum() / pace
    if size := draw.maybe("autoregression"):
        z += size * draw.autoregression(draw.around(memory / 3, 1.3), shocks[1])
    if size := draw.maybe("cycle"):  # an AR(2) process with complex roots
        period = 3 + draw.around(2 * memory)
        root = np.exp(-1 / draw.around(period / 3))
        cycle = lfilter([1], [1, -2 * root * np.cos(2 * np.pi / period), root**2], shocks[1])
        z += size * cycle / cycle.std()
    if size := draw.maybe("floods"):  # they rise at once and ebb slowly, as rivers and fads do
        rain = rng.exponential(size=draw.n) * (rng.random(draw.n) < draw.around(0.06))
        z = z / 3 + size * lfilter([1, rng.random()], [1, -np.exp(-1 / draw.around(8, 0.7))], rain)
    return z * (draw.maybe("no trend") or 1)


def seasons(draw: Draw) -> Array:
    """The seasons that the series has, each with a shape and size that may change."""
    rng, (short, long), z = draw.rng, draw.step.periods, np.zeros(draw.n)
    for period, present in zip(draw.step.periods, draw.step.present):
        if rng.random() >= present:
            continue
        exact = YEARS.get(period, period)
        is_week = period == 7 * short
        season = weekend(draw, short, z) if is_week and rng.random() < 0.8 else shape(draw, exact)
        if size := draw.maybe("season drifts"):
            grows, turns = (draw.autoregression(draw.around(k * period, 1.2)) for k in (3, 6))
            season = season * (1 + size * grows) + size * turns * shape(draw, exact)
        if size := draw.maybe("new habit"):
            season = np.where(
                np.arange(draw.n) < rng.integers(draw.n), size * shape(draw, exact), season
            )
        if period == short and long == 7 * short:
            season *= draw.size("strong daily season")
        z += season if is_week and z.any() else season * draw.size("season")
    return z


def shape(draw: Draw, period: float) -> Array:
    """A repeating shape of about unit size: smooth or jagged, with plateaus or with peaks."""
    rng, phases = draw.rng, int(np.ceil(period))
    j = np.arange(1, min((2, 6, 26)[rng.integers(3)], phases // 2) + 1)
    spectrum = j ** -rng.uniform(0, 2) * (rng.normal(size=len(j)) + 1j * rng.normal(size=len(j)))
    s = np.fft.irfft(np.append(0, spectrum), phases)
    s /= s.std()
    s = [s, s, s, 1.3 * np.tanh(2 * s), 0.7 * np.maximum(s, 0) ** 2][rng.integers(5)]
    return np.interp(
        np.arange(draw.n) % period * phases / period, np.arange(phases + 1), [*s, s[0]]
    )


def weekend(draw: Draw, day: int, daily: Array) -> Array:
    """Two days in seven have a level of their own, and a weaker or different daily shape."""
    rng, size = draw.rng, daily.std() or 1.0
    days = (np.arange(draw.n) + rng.integers(7 * day)) // day % 7
    off = np.array([0, 0, 0, 0, rng.uniform(0, 0.15), rng.uniform(0.6, 1), 1])[days]
    other = size * (rng.normal() + rng.random() * shape(draw, day)) - rng.random() * (
        daily - daily.min()
    )
    return off * other * draw.around(0.5, 0.7)


def noise(draw: Draw, shocks: Array, season: Array) -> Array:
    """What is forgotten by the next step, or is made up for in it."""
    e = shocks[2] - draw.maybe("rebound") * np.roll(shocks[2], 1)
    if season.any():
        e *= np.exp(np.clip(draw.maybe("noise by phase") * season / (season.std() or 1), -2, 2))
    return e * draw.size("noise") * (draw.maybe("little noise") or 1)


def interventions(draw: Draw) -> Array:
    """Events that last for good or for a while, and ones that come back each year."""
    rng, z, t = draw.rng, np.zeros(draw.n), np.arange(draw.n)
    if size := draw.maybe("level shifts"):
        for row in draw.times(draw.around(12 * draw.n**0.5)):
            z[row:] += size * rng.normal()
    if size := draw.maybe("slope changes"):
        for row in draw.times(draw.n / 2):
            z += size * rng.normal() * np.maximum(t - row, 0) / draw.step.pace**0.3
    if size := draw.maybe("spikes"):
        lean = rng.choice([0, 0, 2, -2])
        for row in draw.times(draw.around(25 * draw.n**0.3)):
            z[row : row + rng.geometric(0.7)] += size * rng.normal(lean) * 0.7
    if size := draw.maybe("promotions"):
        length = draw.around(3, 0.9)
        for row in draw.times(length * draw.around(10, 0.6)):
            z[row : row + 1 + rng.poisson(length)] += draw.around(size, 0.4)
    if (size := draw.maybe("holidays")) and (year := max(draw.step.periods)) in YEARS:
        for _ in range(rng.integers(1, 4 + year // 60)):
            since = (t + rng.integers(year)) % YEARS[year]
            z += size * rng.normal(-0.5) * (since < rng.geometric(0.6))
    if size := draw.maybe("lockdown"):
        z[draw.stretch(draw.around(0.05, 0.7))] -= size
    return z


def on_a_scale(draw: Draw, z: Array) -> tuple[Array, bool]:
    """Values, or the rate of counts, from a standardised `z`."""
    shares = np.cumsum([KINDS[kind][0] for kind in SCALES])
    match (*SCALES, "real")[shares.searchsorted(draw.rng.random())]:
        case "logarithmic":
            return np.exp(np.clip(z * min(draw.size("logarithmic"), 2), -8, 8)), False
        case "counts" | "rare counts" as kind:
            spread = min(1.2 * draw.size("logarithmic"), 1.5)
            return draw.size(kind) * np.exp(np.clip(z * spread, -6, 5)), True
        case "floored":
            return np.maximum(z + draw.size("floored") - 0.5, 0) ** draw.rng.choice([1, 2]), False
        case "saturating":
            return 1 + np.tanh((z + draw.rng.normal()) * draw.size("saturating") / 2), False
    return z + draw.rng.choice([0, 4, 20]) * draw.around(1, 0.5), False


def not_always_selling(draw: Draw, y: Array, season: Array) -> Array:
    """Zeros: by chance, by the clock, by accident, and before and after a product's life."""
    rng, n, period = draw.rng, draw.n, draw.step.periods[0]
    if share := draw.maybe("lumpy"):
        y = y * (rng.random(n) < share) * rng.lognormal(0, rng.random(), n)
    if (share := draw.maybe("shut in some phases")) and season.any():
        cycle = season[: 7 * period if draw.step.periods[1] == 7 * period else period]
        y = y * np.resize(cycle > np.quantile(cycle, min(share, 0.85)), n)
    if length := draw.maybe("outages"):
        for row in draw.times(draw.around(100 * length)):
            y[row : row + rng.geometric(min(1 / length, 1))] = 0
    y[: int(n * min(draw.maybe("late launch"), 0.9))] = 0
    y[n - int(n * min(draw.maybe("withdrawn"), 0.9)) :] = 0
    return y


def as_recorded(draw: Draw, y: Array, counts: bool) -> Array:
    """The series as it reaches the forecaster: summed, held, mistyped, or with rows missing."""
    rng, n = draw.rng, draw.n
    if draw.maybe("running total") and y.min() >= 0:
        y = y.cumsum()
    if share := draw.maybe("sticky"):
        y = y[np.maximum.accumulate(np.arange(n) * (rng.random(n) < share))]
    if size := draw.maybe("gross errors"):
        wrong = np.median(y) + size * y.std() * (1 if counts else rng.choice([-1, 1]))
        y[draw.times(draw.around(n / 2))] = np.rint(wrong) if counts else wrong
    first = y[0]
    y[rng.random(n) < min(draw.maybe("blanks"), 0.7)] = np.nan
    if (share := draw.maybe("blank in some phases")) and (period := draw.step.periods[0]):
        y[(np.arange(n) + rng.integers(period)) % period < period * min(share, 0.7)] = np.nan
    if share := draw.maybe("gap"):
        y[draw.stretch(min(share, 0.7))] = np.nan
    y[0] = first
    return y
