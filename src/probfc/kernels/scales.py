"""The data's own sizes and distances. Every guess comes from these, so units do not matter."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.kernels.parameters import Free, Guess, Parameter, Role
from probfc.kernels.periodogram import likely_periods


@dataclass(frozen=True)
class Scales:
    """The training data as a kernel sees it.

    `y` is measured from the prior mean and `size` is its typical size. A kernel may be `in_sum`.
    There, terms of one kind would stay alike if they started alike, so it is told that it is number
    `rank` of `terms` such. It is an `envelope` if it multiplies a season. If there are several
    outputs, `output` has each row's.
    """

    x: Array
    y: Array
    size: float
    rank: int = 0
    terms: int = 1
    envelope: bool = False
    in_sum: bool = False
    output: Array | None = None

    def rows(self, index: slice | Array) -> Self:
        """The scales of some rows."""
        y = self.y[index]
        size = float(np.sqrt(np.mean(y**2))) if y.any() else self.size
        return replace(self, x=self.x[index], y=y, size=size, output=None)

    def by_output(self) -> list[Self]:
        """The scales of each output's rows."""
        if self.output is None or not self.output.any():
            return [self]
        return [self.rows(self.output == i) for i in range(self.output.max() + 1)]

    def guess(self, role: Role, given: Parameter) -> Guess | tuple[Guess, ...]:
        """The usual guess for a parameter in this role."""
        if role in Role.SIZE:
            return self.amplitude()
        if role in Role.DISTANCE:
            return self.lengthscales() if role is Role.LENGTHSCALE else self.period(given)
        # Its units are unknown: it may be a pure number, or a size or a distance to some power.
        units = np.array([self.size, *self.lengthscales()[0].starts])
        starts = np.concatenate([[1.0], units, units**2, 1 / units[1:], 1 / units[1:] ** 2])
        low, high = 1e-6 * starts.min(), 1e6 * starts.max()
        return Guess(tuple(starts.tolist()), low, high, role=Role.OTHER)

    def amplitude(self, per: float = 1.0) -> Guess:
        """An amplitude that could explain all of the data, or less for each later term."""
        size = self.size / per
        return Guess((size / 5**self.rank,), 1e-7 * size, 1e4 * size)

    def lengthscales(self) -> tuple[Guess, ...]:
        """For each feature, starts that run from its whole range down to a few neighbours.

        Like terms share that range out, longest first, and in a last start the other way round.
        An envelope must outlast its season.
        """
        features = self.x.shape[1]
        shares = np.linspace(0, 1, 4)
        if self.envelope:
            shares = shares / 2
        elif self.terms > 1:
            shares = np.append(self.rank + shares, self.terms - self.rank - 0.5) / self.terms
        guesses = []
        for column in self.x.T:
            span, gap = _span_and_gap(column)
            # Points lie further apart the more dimensions they have to fill.
            shortest = min(2 * span * (gap / span) ** (1 / features), span / 4)
            starts = (span * features**0.5 / 2) ** (1 - shares) * shortest**shares
            guesses.append(Guess(tuple(starts.tolist()), gap / 100, span * 1e5))
        return tuple(guesses)

    def period(self, given: Parameter) -> Guess:
        """The periodogram's peaks, within the bounds of a `Free`."""
        longest = max(self.by_output(), key=lambda own: len(own.y))  # two outputs' waves may cancel
        times, (span, gap) = longest.x[:, 0], _span_and_gap(self.x[:, 0])
        free = given if isinstance(given, Free) else Free()
        bounds, count = free.bounds or (0, span / 1.5), max(self.terms, 2)
        start = given if isinstance(given, float) else free.start
        peaks = [start] if start else likely_periods(times, longest.y, gap, bounds, count)
        peaks = np.roll(peaks or [span], -self.rank).tolist()
        # A period that is off by a share period / span loses one whole cycle over the data,
        # and a tenth of that already spoils the fit.
        stride = min(peaks[0] / span, 0.5) / 10
        return Guess(tuple(peaks), gap / 10, span * 1e3, stride, Role.PERIOD)

    def noise(self) -> Guess:
        """noise_std, from how much y differs between neighbours in the first feature."""
        order = np.argsort(self.x[:, 0])
        t, y = self.x[order, 0], self.y[order] / self.size
        rough = np.sqrt(np.mean(np.diff(y) ** 2) / 2) if len(y) > 1 else 1.0
        rough = self.size * max(float(rough), 1e-4)
        start = rough / 2
        if self.x.shape[1] == 1 and len(y) > 10:
            start = np.clip(0.8 * self.size * _scatter(t, y), rough / 100, rough)
        return Guess((start,), 1e-4 * rough, 100 * self.size)


def _scatter(t: Array, y: Array) -> float:
    """The noise, from each y's distance to the line through its two neighbours."""
    after, both = t[2:] - t[1:-1], t[2:] - t[:-2]
    w = np.divide(after, both, out=np.full_like(both, 0.5), where=both > 0)
    errors = y[1:-1] - w * y[:-2] - (1 - w) * y[2:]
    return float(np.sqrt(np.mean(errors**2 / (1 + w**2 + (1 - w) ** 2))))


def _span_and_gap(column: Array) -> tuple[float, float]:
    """A feature's range, and the typical distance between its neighbouring values."""
    values = np.unique(column)
    if len(values) == 1:
        return (abs(values.item()) or 1.0,) * 2
    return float(values[-1] - values[0]), float(np.median(np.diff(values)))
