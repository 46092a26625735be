"""Reading a filter's output at the origins of forecasts, in a whole stack of series at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probfc._checks import Array

RECENT = 48  # values, over which medians and extremes are taken


@dataclass(frozen=True, eq=False)
class Cuts:
    """Where forecasts start and how far they reach, in a stack of shape (series, time)."""

    seen: Array  # which rows are not blank
    rows: Array  # (series, origins, 1): the last row that each forecast may read
    leads: Array  # (series, origins, leads): how many steps later its targets lie

    def __call__(self, x: Array, rows: Array | None = None) -> Array:
        """`x`, of shape (..., series, time), at the origins or at these rows. Before row 0, NaN."""
        flat = x.reshape(*x.shape[:-2], -1)
        if rows is None:
            return flat.take(self._starts + self.rows, axis=-1)
        starts = self._starts.reshape(-1, *[1] * (rows.ndim - 1))
        return np.where(rows < 0, np.nan, flat.take(starts + rows, axis=-1, mode="clip"))

    def in_phase(self, period: int, later: int = 0) -> Array:
        """The last row up to each origin in the phase of its target, or of a `later` row."""
        return self.rows - -(self.leads + later) % period

    @cached_property
    def count(self) -> Array:
        """How many values each origin has seen."""
        return self(self.seen.cumsum(axis=-1))

    @cached_property
    def recent(self) -> Array:
        """The rows of the latest values, newest first, on a new last axis. Blanks are skipped."""
        rank = self.count[..., None] - 1 - np.arange(RECENT)
        return np.where(rank < 0, -1, self(np.argsort(~self.seen, stable=True), rank)).astype(int)

    @cached_property
    def _starts(self) -> Array:
        return np.arange(0, self.seen.size, self.seen.shape[1])[:, None, None]
