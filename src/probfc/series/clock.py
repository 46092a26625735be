"""Every spelling of time becomes ticks, with a clock that says what the ticks mean.

A date's tick is its count of microseconds since 1970, in UTC if it has a zone. A time given as a
number is its own tick. Everything else in this layer is arithmetic on ticks.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from probfc._checks import Array, as_vector

DAY = 86_400_000_000
TICK = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Clock:
    """What ticks stand for: plain numbers, dates, or dates in a zone."""

    dated: bool = False
    zone: tzinfo | None = None

    def show(self, ticks: Array) -> Array:
        """Ticks as users see them. numpy's dates have no zone, so zoned ones are `datetime`s."""
        if self.zone:
            return np.array([(UTC_EPOCH + t * TICK).astimezone(self.zone) for t in ticks.tolist()])
        return ticks.view("datetime64[us]") if self.dated else ticks

    def index(self, ticks: Array) -> Any:
        """Ticks as a pandas index, without making a `datetime` of each."""
        import pandas as pd

        index = pd.Index(ticks.view("datetime64[us]") if self.dated else ticks, copy=False)
        return index.tz_localize(UTC).tz_convert(self.zone) if self.zone else index

    def label(self, tick: Any) -> str:
        """One tick as text."""
        time = self.show(np.array([tick]))[0]
        return str(time).removesuffix(".000000").removesuffix("T00:00:00").replace("T", " ")

    def to_wall(self, ticks: Array) -> Array:
        """What the local clock reads at these instants."""
        if not self.zone:
            return ticks
        return ticks + np.array([time.utcoffset() // TICK for time in self.show(ticks)], int)

    def from_wall(self, wall: Array) -> Array:
        """The instants at which the local clock reads `wall`."""
        if not self.zone:
            return wall
        local_epoch = EPOCH.replace(tzinfo=self.zone)  # adding to a zoned date moves the wall clock
        return wall - np.array(
            [(local_epoch + t * TICK).utcoffset() // TICK for t in wall.tolist()]
        )

    def adopt(self, ticks: Array, other: "Clock", name: str) -> Array:
        """Another clock's ticks on this one. Dates without a zone are read as local."""
        if other.dated != self.dated or (other.zone and not self.zone):
            raise ValueError(f"{name} is timed by {other}, but the series by {self}; use the same")
        return ticks if other.zone else self.from_wall(ticks)

    def __str__(self) -> str:
        if self.zone:
            return f"dates in {self.zone}"
        return "dates without a zone" if self.dated else "numbers"


def read_times(time: Any, name: str = "time") -> tuple[Array, Clock]:
    """A new array of ticks from dates or numbers in any spelling, and their clock."""
    dtype = getattr(time, "dtype", None)
    if str(dtype).startswith("period"):
        time = time.array.to_timestamp()
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)  # pandas; polars
    array = np.asarray(time, dtype="datetime64[ns]" if hasattr(dtype, "tz") else None)
    if array.size == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column of times, got shape {array.shape}")
    array = array.reshape(-1)
    if array.dtype.kind == "m":
        raise TypeError(f"{name} holds durations; add a start date to them, or give numbers")
    if array.dtype.kind in "iu":
        return array.astype(np.int64), Clock()
    if array.dtype.kind != "M" and not holds_dates(array):
        return as_vector(array, name).copy(), Clock()
    if array.dtype.kind != "M":
        array, zone = _parse(array.tolist(), name)
    if (absent := np.isnat(array)).any():
        raise ValueError(f"{name} is NaT at position {absent.argmax()}; every row needs a date")
    if array.dtype == "datetime64[ns]":
        # Round to the nearest tick, but leave the last instant of a period inside it.
        nudge = np.where(array.view(np.int64) % 10**9 == 10**9 - 1, 0, 500)
        array = array + nudge.astype("timedelta64[ns]")
    return array.astype("datetime64[us]").view(np.int64), Clock(True, _standard(zone))


def holds_dates(column: Any) -> bool:
    """Whether a column holds dates, or text that sets out to be one, judging by its first rows."""
    head = np.asarray(column.head(8) if hasattr(column, "head") else column[:8])
    return head.dtype.kind == "M" or (head.dtype.kind in "OU" and any(map(_is_date, head.flat)))


def _is_date(entry: Any) -> bool:
    if isinstance(entry, str):
        return entry[:1].isdigit()
    return isinstance(entry, date | np.datetime64) or hasattr(entry, "to_timestamp")


def _standard(zone: Any) -> tzinfo | None:
    # polars gives a zone's name, and pandas 2 a pytz zone, which knows only one of its offsets.
    name = zone if isinstance(zone, str) else getattr(zone, "zone", None)
    return UTC if name == "UTC" else ZoneInfo(name) if name else zone


def _parse(entries: list[Any], name: str) -> tuple[Array, tzinfo | None]:
    with suppress(TypeError, ValueError):
        # numpy reads 2024-01-31T12:00 ten times faster, but misreads 20240131 and drops offsets.
        text = "".join(entries)
        if text.count("-") == 2 * len(entries) and "+" not in text and "Z" not in text:
            return np.array(entries, "datetime64[us]"), None
    dates = [_as_datetime(entry, name, row) for row, entry in enumerate(entries)]
    zones = {_standard(zone) for zone in {entry.tzinfo for entry in dates}}
    if len(zones) > 1 and None in zones:
        raise ValueError(f"{name} mixes dates with and without a zone; give all of them one")
    if len(zones) > 1 and len({entry.time() for entry in dates}) == 1:
        # Local midnights written with their changing offsets: these are days, in an unnamed zone.
        dates = [entry.replace(tzinfo=None) for entry in dates]
    zone = max(dates).tzinfo
    ticks = [(entry - (UTC_EPOCH if zone else EPOCH)) // TICK for entry in dates]
    return np.array(ticks).view("datetime64[us]"), zone


def _as_datetime(entry: Any, name: str, row: int) -> datetime:
    if isinstance(entry, str):
        try:  # a year, or a year and month, stands for its first day
            return datetime.fromisoformat(entry + {4: "-01-01", 7: "-01"}.get(len(entry), ""))
        except ValueError:
            raise ValueError(
                f"{name} is {entry!r} at position {row}; write dates as 2024-01-31"
            ) from None
    if hasattr(entry, "to_timestamp"):
        entry = entry.to_timestamp()
    if isinstance(entry, np.datetime64):
        entry = entry.astype("datetime64[us]").item()
    if not isinstance(entry, date) or entry != entry:  # pandas' NaT passes for a date
        raise ValueError(f"{name} is {entry!r} at position {row}; every row needs a date")
    return entry if isinstance(entry, datetime) else datetime(entry.year, entry.month, entry.day)
