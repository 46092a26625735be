"""Measures that no few rows can decide: the size of the errors, and whether an effect repeats."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from probfc._checks import Array
from probfc.forecasters.structural.inputs import Rows

SUSPICIOUS = 3.2  # standard deviations from which an error or a score is worth a test
NEIGHBOURS = 25  # the fewest errors around a row that give its local standard deviation
CYCLES = 20  # from this many on, each hour or weekday has a standard deviation of its own


def robust_std(size: Array, level: float = 0.7) -> Array:
    """The standard deviation of normal errors with these sizes, from one of their quantiles.

    From few errors it is itself uncertain, and so is raised, as by Student's t.
    """
    n = size.shape[-1]
    quantile = np.sort(size)[..., int(level * n)] if n else np.zeros(())
    return (1 + 5 / max(n, 1)) * quantile / ndtri((1 + level) / 2)


def local_std(e: Array, rows: Rows, period: float) -> Array:
    """That of each error: the largest of overall, nearby, and at its phase of the period."""
    size = np.abs(e)
    # Where a value mostly repeats, as a slow seller's zero does, a jump is no outlier.
    std = np.full(len(e), robust_std(size[1:][np.diff(rows.values) != 0]) + 1e-12 * size.max())
    # Three cycles, so that one odd day cannot pass for a wild spell.
    stride = max(round(3 * period / NEIGHBOURS), 1)
    width = NEIGHBOURS * stride
    if len(e) >= width:
        around = robust_std(sliding_window_view(size, width)[::stride], 0.5)
        std = np.maximum(std, around.take((np.arange(len(e)) - width // 2) // stride, mode="clip"))
    if len(e) < CYCLES * period or period == 1:
        return std
    phase, by_phase = rows.label("phase", period), std
    for _ in range(3):  # a winsorised mean, each time capped by the last estimate
        sums = np.bincount(phase, np.minimum(size, SUSPICIOUS * by_phase))
        by_phase = sums[phase] / np.bincount(phase)[phase] * np.sqrt(np.pi / 2)
    return np.maximum(std, by_phase)


def repeated(t: Array, cycle: float, evidence: Array, exposure: Array) -> float:
    """From 0 to 1: the evidence outside the best half cycle, next to the rows that lie there.

    What was seen once is no season.
    """
    ends, sums = t.searchsorted(t + cycle / 2), np.append(0, np.cumsum(evidence))
    first = np.argmax(sums[ends] - sums[:-1])
    best = slice(first, ends[first])
    outside = 1 - evidence[best].sum() / (evidence.sum() + 1e-300)
    expected = 1 - exposure[best].sum() / (exposure.sum() + 1e-300)
    return float(np.clip(6 * outside / max(expected, 0.25) - 0.5, 0, 1))
