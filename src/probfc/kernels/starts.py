"""Where learning starts. Every guess comes from the data's own scales, so units do not matter."""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc.kernels.pairs import find_grid
from probfc.kernels.parameters import Free, Guess, Parameter


@dataclass(frozen=True)
class Scales:
    """The training data as a kernel sees it.

    `y` is measured from the prior mean and `size` is its typical size. `rank` counts the identical
    kernels that come earlier in a sum, so that each can start somewhere else.
    """

    x: Array
    y: Array
    size: float
    rank: int = 0

    def amplitude(self, per: float = 1.0) -> Guess:
        """An amplitude with which one term could explain all of the data."""
        size = self.size / per
        return Guess((size,), 1e-7 * size, 1e4 * size)

    def lengthscales(self) -> tuple[Guess, ...]:
        """For each feature, starts that run from its whole range down to a few neighbours."""
        features = self.x.shape[1]
        guesses = []
        for column in self.x.T:
            span, gap = _span_and_gap(column)
            # Points lie further apart the more dimensions they have to fill.
            shortest = min(2 * span * (gap / span) ** (1 / features), span / 4)
            starts = np.geomspace(span * features**0.5 / 2, shortest, 4)
            starts = np.roll(starts, -2 * self.rank) / 1.1**self.rank
            guesses.append(Guess(tuple(starts.tolist()), gap / 100, span * 1e5))
        return tuple(guesses)

    def period(self, given: Parameter) -> Guess:
        """The periodogram's peaks, within the bounds of a `Free`."""
        times = self.x[:, 0]
        span, gap = _span_and_gap(times)
        free = given if isinstance(given, Free) else Free()
        peaks = [free.start] if free.start else _peak_periods(times, self.y, free.bounds)
        peaks = np.roll(peaks or [span], -self.rank).tolist()
        # A period that is off by a share period / span loses one whole cycle over the data.
        return Guess(tuple(peaks), gap / 10, span * 1e3, stride=min(peaks[0] / span, 1.0))

    def noise(self) -> Guess:
        """A noise deviation, from how much y differs between neighbours in the first feature."""
        jumps = np.diff(self.y[np.argsort(self.x[:, 0], kind="stable")]) / self.size
        rough = np.sqrt(np.mean(jumps**2) / 2) if len(jumps) else 1.0
        rough = self.size * max(float(rough), 1e-4)
        return Guess((rough / 2, rough / 10), 1e-4 * rough, 100 * self.size)


def _span_and_gap(column: Array) -> tuple[float, float]:
    """A feature's range, and the typical distance between its neighbouring values."""
    values = np.unique(column)
    if len(values) == 1:
        return (abs(values.item()) or 1.0,) * 2
    return float(values[-1] - values[0]), float(np.median(np.diff(values)))


def _peak_periods(times: Array, y: Array, bounds: tuple[float, float] | None) -> list[float]:
    """The periods at which the periodogram, |Σ y exp(−2πi t / period)|², is highest."""
    span, gap = _span_and_gap(times)
    if len(np.unique(times)) < 4:
        return []
    elapsed = times - times.min()
    y = y - np.polynomial.Polynomial.fit(elapsed, y, 1)(elapsed)
    # Rounding the times to fine bins makes that sum an FFT, and padding it sharpens the peaks.
    grid = find_grid(times)
    shortest, longest = bounds or (0, span / 1.5)
    width = grid[0] if grid else min(gap / 8, shortest / 8 or np.inf)
    width = max(width, span / max(2**19, 2 * len(times)))
    bins = np.bincount(np.rint(elapsed / width).astype(np.intp), weights=y)
    size = 2 ** int(np.log2(16 * len(bins)))
    power = np.abs(np.fft.rfft(bins, size)[1:]) ** 2
    periods = size * width / np.arange(1, len(power) + 1)
    is_peak = (power > np.roll(power, 1)) & (power >= np.append(power[1:], 0))
    is_peak &= (periods >= (shortest or (2 if grid else 4) * width)) & (periods <= longest)
    periods, power = periods[is_peak], power[is_peak]
    # A wandering trend has power in proportion to period², which would bury a short season.
    highest, above_trend = np.argsort(-power)[:4], np.argsort(-power / periods**1.5)[:2]
    peaks = [*periods[highest], *periods[above_trend]]
    # The strongest wave of a spiky season may be its second or third harmonic.
    peaks += [k * peak for peak in peaks[:1] for k in (2, 3) if k * peak <= longest]
    return list(dict.fromkeys(map(float, peaks)))
