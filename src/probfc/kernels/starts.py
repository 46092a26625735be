"""Where learning starts. Every guess comes from the data's own scales, so units do not matter."""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc.kernels.parameters import Free, Guess, Parameter
from probfc.kernels.periodogram import likely_periods


@dataclass(frozen=True)
class Scales:
    """The training data as a kernel sees it.

    `y` is measured from the prior mean and `size` is its typical size. The kernel is number
    `rank` of `rivals` like terms in a sum. It is `slow` if it multiplies a season.
    """

    x: Array
    y: Array
    size: float
    rank: int = 0
    rivals: int = 1
    slow: bool = False

    def amplitude(self, per: float = 1.0) -> Guess:
        """An amplitude that could explain all of the data, or less for each later rival."""
        size = self.size / per
        return Guess((size / 5**self.rank,), 1e-7 * size, 1e4 * size)

    def lengthscales(self) -> tuple[Guess, ...]:
        """For each feature, starts that run from its whole range down to a few neighbours.

        Rivals share that range out, longest first. A season must outlast its own period.
        """
        features = self.x.shape[1]
        shares = np.linspace(0, 1, 4)
        shares = shares / 2 if self.slow else (self.rank + shares) / self.rivals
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
        times = self.x[:, 0]
        span, gap = _span_and_gap(times)
        free = given if isinstance(given, Free) else Free()
        bounds, count = free.bounds or (0, span / 1.5), max(self.rivals, 2)
        start = given if isinstance(given, float) else free.start
        peaks = [start] if start else likely_periods(times, self.y, gap, bounds, count)
        peaks = np.roll(peaks or [span], -self.rank).tolist()
        # A period that is off by a share period / span loses one whole cycle over the data.
        return Guess(tuple(peaks), gap / 10, span * 1e3, stride=min(peaks[0] / span, 0.5))

    def noise(self) -> Guess:
        """A noise deviation, from how much y differs between neighbours in the first feature."""
        jumps = np.diff(self.y[np.argsort(self.x[:, 0])]) / self.size
        rough = np.sqrt(np.mean(jumps**2) / 2) if len(jumps) else 1.0
        rough = self.size * max(float(rough), 1e-4)
        return Guess((rough / 2,), 1e-4 * rough, 100 * self.size)


def _span_and_gap(column: Array) -> tuple[float, float]:
    """A feature's range, and the typical distance between its neighbouring values."""
    values = np.unique(column)
    if len(values) == 1:
        return (abs(values.item()) or 1.0,) * 2
    return float(values[-1] - values[0]), float(np.median(np.diff(values)))
