"""Every spelling of time becomes ticks, with a clock that says what the ticks mean.

A date's tick is its count of microseconds since 1970, in UTC if it has a zone. A time given as a
number is its own tick. Everything else in this layer is arithmetic on ticks.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from probfc._checks import Array, as_vector
from probfc.series.spellings import (
    are_years,
    dates_from_numbers,
    dates_from_text,
    fiscal_years,
    looks_like_a_date,
)

HOUR = 3_600_000_000
DAY = 24 * HOUR
WEEK = 7 * DAY
TICK = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Clock:
    """What ticks stand for: plain numbers, dates, or dates in a zone.

    Text such as 2024-03-31T03:00+02:00 names no zone, only an offset from UTC. The zone is then
    the latest offset, and `earlier` lists the others as pairs (until which tick, offset).
    """

    dated: bool = False
    zone: tzinfo | None = field(default=None, hash=False)  # dateutil's cannot be hashed
    earlier: tuple[tuple[int, int], ...] = ()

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
        offsets = _offsets(lambda since: (UTC_EPOCH + since).astimezone(self.zone), ticks)
        for until, offset in reversed(self.earlier):
            offsets[ticks < until] = offset
        return ticks + offsets

    def from_wall(self, wall: Array, fold: int = 0) -> Array:
        """The instants at which the local clock reads `wall`; with `fold`, for the second time."""
        if not self.zone:
            return wall
        local_epoch = EPOCH.replace(tzinfo=self.zone)  # adding to a zoned date moves the wall clock
        offsets = _offsets(lambda since: (local_epoch + since).replace(fold=fold), wall)
        for until, offset in reversed(self.earlier):
            offsets[wall - offset < until] = offset
        return wall - offsets

    def adopt(self, ticks: Array, other: "Clock", name: str) -> Array:
        """Another clock's ticks on this one. Dates without a zone are read as local."""
        if other.dated != self.dated or (other.zone and not self.zone):
            raise ValueError(f"{name} is timed by {other}, but the series by {self}; use the same")
        return ticks if other.zone else self.from_wall(ticks)

    @classmethod
    def of_offsets(cls, ticks: Array, offsets: Array) -> "Clock":
        """The clock that was `offsets` ahead of UTC at these rising `ticks`."""
        changes = np.flatnonzero(np.diff(offsets))
        halfway = (ticks[changes] + ticks[changes + 1]) // 2
        earlier = tuple(zip(halfway.tolist(), offsets[changes].tolist()))
        return cls(True, timezone(int(offsets[-1]) * TICK), earlier)

    def __str__(self) -> str:
        if self.zone:
            return f"dates in {self.zone}"
        return "dates without a zone" if self.dated else "numbers"


def _offsets(local_time: Callable[[timedelta], Any], ticks: Array) -> Array:
    """The offset from UTC at each tick. Only in a week when it changes is every tick looked up."""

    def look_up(some: Array) -> Array:
        return np.array([local_time(t * TICK).utcoffset() // TICK for t in some.tolist()], np.int64)

    weeks, week_of = np.unique(ticks // WEEK, return_inverse=True)
    at_start, at_end = look_up(weeks * WEEK), look_up((weeks + 1) * WEEK)
    offsets, changing = at_start[week_of], (at_start != at_end)[week_of]
    offsets[changing] = look_up(ticks[changing])
    return offsets


def read_times(time: Any, name: str = "time", like: Clock | None = None) -> tuple[Array, Clock]:
    """A new array of ticks from dates or numbers in any spelling, and their clock.

    Numbers such as 20240131 are dates, unless they are to go with a clock `like` that has none.
    """
    dtype = getattr(time, "dtype", getattr(time, "type", None))  # Arrow calls it `type`
    if str(dtype).startswith("period"):
        time = time.array.to_timestamp()
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)  # pandas; polars
    array = np.asarray(time, dtype="datetime64[ns]" if hasattr(dtype, "tz") else None)
    if array.size == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column of times, got shape {array.shape}")
    array = array.reshape(-1)
    if array.dtype.kind == "m":
        raise TypeError(f"{name} holds durations; add a start date to them, or give numbers")
    if array.dtype.kind == "M":
        return _ticks_of_dates(array, name), Clock(True, _standard(zone))
    if (years := fiscal_years(array)) is not None:
        return years, Clock()
    if array.dtype.kind in "OU" and (isinstance(array[0], str) or holds_dates(array)):
        return _read_objects(array.tolist(), name)
    numbers = array.astype(np.int64) if array.dtype.kind in "iu" else as_vector(array, name).copy()
    if are_years(numbers):  # an empty row makes pandas read them as floats
        return numbers.astype(np.int64), Clock()
    dates = dates_from_numbers(numbers) if like is None or like.dated else None
    return (numbers, Clock()) if dates is None else (_ticks_of_dates(dates, name), Clock(True))


def holds_dates(column: Any) -> bool:
    """Whether a column holds dates, or text that sets out to be one, judging by its first rows."""
    head = np.asarray(column.head(8) if hasattr(column, "head") else column[:8])
    return head.dtype.kind == "M" or (head.dtype.kind in "OU" and any(map(_is_date, head.flat)))


def _is_date(entry: Any) -> bool:
    if isinstance(entry, str):
        return looks_like_a_date(entry)
    return isinstance(entry, date | np.datetime64) or hasattr(entry, "to_timestamp")


def _standard(zone: Any) -> tzinfo | None:
    """The standard library's form of a zone, where it has one."""
    # polars gives a zone's name. A pytz zone knows only one of its offsets, and dateutil's puts a
    # skipped midnight on the day before, so those go by their names too.
    name = zone if isinstance(zone, str) else getattr(zone, "zone", None)
    name = name or getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    if name and name[0] in "+-":
        return datetime.strptime(name, "%z").tzinfo
    if name:
        return UTC if name == "UTC" else ZoneInfo(name)
    if zone is None or isinstance(zone, ZoneInfo) or (offset := zone.utcoffset(None)) is None:
        return zone
    return timezone(offset)


def _ticks_of_dates(dates: Array, name: str) -> Array:
    if (absent := np.isnat(dates)).any():
        raise ValueError(f"{name} is NaT at position {absent.argmax()}; every row needs a date")
    if dates.dtype == "datetime64[ns]":
        # Round to the nearest tick, but leave the last instant of a period inside it.
        nudge = np.where(dates.view(np.int64) % 10**9 == 10**9 - 1, 0, 500)
        dates = dates + nudge.astype("timedelta64[ns]")
    return dates.astype("datetime64[us]").view(np.int64)


def _read_objects(entries: list[Any], name: str) -> tuple[Array, Clock]:
    """Ticks from text and date objects. A long table repeats its dates, so each is read once."""
    with suppress(TypeError, ValueError):
        # numpy reads 2024-01-31T12:00 ten times faster, but takes 01-02-24 too, and drops offsets.
        text = "".join(entries)
        if text.count("-") == 2 * len(entries) and "+" not in text and "Z" not in text:
            plain = np.array(entries, "datetime64[us]")
            if plain.min() >= np.datetime64("1000"):
                return plain.view(np.int64), Clock(True)
    texts = list(dict.fromkeys(entry for entry in entries if isinstance(entry, str)))
    parsed = dict(zip(texts, dates_from_text(texts, name)))
    # Two zoned dates in the repeated hour of autumn compare equal, so `fold` tells them apart.
    seen: dict[Any, int] = {}
    which = [seen.setdefault((entry, getattr(entry, "fold", 0)), len(seen)) for entry in entries]
    dates = [_as_datetime(parsed.get(entry, entry)) for entry, _ in seen]
    if None in dates:
        row = which.index(dates.index(None))
        raise ValueError(f"{name} is {entries[row]!r} at position {row}; every row needs a date")
    ticks, clock = _read_datetimes(dates, name)
    return ticks[which], clock


def _as_datetime(entry: Any) -> Any:
    if hasattr(entry, "to_timestamp"):
        entry = entry.to_timestamp()
    if isinstance(entry, np.datetime64):
        entry = entry.astype("datetime64[us]").item()
    if not isinstance(entry, date) or entry != entry:  # pandas' NaT passes for a date
        return None
    return entry if isinstance(entry, datetime) else datetime(entry.year, entry.month, entry.day)


def _read_datetimes(dates: list[Any], name: str) -> tuple[Array, Clock]:
    zones = []
    for zone in map(_standard, {id(entry.tzinfo): entry.tzinfo for entry in dates}.values()):
        if zone not in zones:
            zones.append(zone)
    if len(zones) > 1 and None in zones:
        raise ValueError(f"{name} mixes dates with and without a zone; give all of them one")
    if len(zones) > 1 and len({entry.time() for entry in dates}) == 1:
        # Local midnights written with their changing offsets: these are days, in an unnamed zone.
        dates, zones = [entry.replace(tzinfo=None) for entry in dates], [None]
    epoch = EPOCH if None in zones else UTC_EPOCH
    ticks = np.array([(entry - epoch) // TICK for entry in dates])
    if len(zones) == 1:
        return ticks, Clock(True, zones.pop())
    offsets, order = np.array([entry.utcoffset() // TICK for entry in dates]), ticks.argsort()
    return ticks, Clock.of_offsets(ticks[order], offsets[order])
