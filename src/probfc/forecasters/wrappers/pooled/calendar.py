"""The calendar as inputs: where a forecast's target and its origin lie in each cycle."""

from collections.abc import Sequence

import numpy as np

from probfc._checks import Array
from probfc.series import Series
from probfc.series.calendars import UNITS

HARMONICS = {"day": 4, "week": 3, "month": 2, "year": 4}
FEWEST = 2.2  # steps in a cycle, and cycles in a history; what was seen once is no season


def cycles_of(histories: Sequence[Series]) -> tuple[str, ...]:
    """The calendar's cycles that these series can show."""
    if not all(each.dated for each in histories):
        return ()
    longest = max(histories, key=len)
    span = longest.elapsed("microsecond")[-1]
    return tuple(c for c in HARMONICS if FEWEST * span / len(longest) < UNITS[c] < span / FEWEST)


def calendar_inputs(
    cycles: tuple[str, ...], times: Series, origins: Array, targets: Array
) -> Array:
    """Sines and cosines at the rows `targets` and `origins` of `times`, a row for each case."""
    if not times.dated:
        return np.zeros((targets.size, sum(2 * HARMONICS[cycle] + 2 for cycle in cycles)))
    angles = [np.zeros((targets.size, 0))]
    local = times.local_time[np.array([targets, origins + 0 * targets]).reshape(2, -1, 1)]
    for cycle in cycles:
        target, origin = 2 * np.pi * _phase(local, cycle)
        angles += [target * np.arange(1, HARMONICS[cycle] + 1), origin]
    return np.hstack([wave(np.hstack(angles, dtype=np.float32)) for wave in (np.sin, np.cos)])


def _phase(local: Array, cycle: str) -> Array:
    start = local.astype(f"datetime64[{cycle[0].upper()}]")
    return (local - start) / ((start + 1).astype(local.dtype) - start)
