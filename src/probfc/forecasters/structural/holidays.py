"""Holidays, from any mapping of dates to names."""

import datetime
import re
from collections.abc import Mapping

import numpy as np

from probfc._checks import Array

HolidayMap = Mapping[datetime.date, object] | Mapping[str, object]
EPOCH = datetime.date(1970, 1, 1)
MARGIN = 400  # days; a row of a year, or the step after it, may hold a holiday that far away
REMARK = re.compile(r"\s*\([^()]*\)$|\s+observed$", re.IGNORECASE)


def read_holidays(holidays: HolidayMap) -> tuple[Array, Array]:
    """The days since 1970 and the names of the holidays listed, in order.

    A day on which a holiday is observed belongs to that holiday.

    >>> read_holidays({"1970-01-05": ["Audit", "Fair (observed)"], EPOCH: "Fair"})
    (array([0, 4, 4]), array(['Fair', 'Audit', 'Fair'], dtype='<U5'))
    """
    if not isinstance(holidays, Mapping):
        raise TypeError(
            f"holidays must map dates to names, got {type(holidays).__name__}; for a list of "
            "dates, use dict.fromkeys(dates, 'holiday')"
        )
    listed = []
    for key, names in holidays.items():
        try:
            date = datetime.date.fromisoformat(str(key)[:10])
        except ValueError:
            raise ValueError(f"holidays has the key {key!r}; give dates, or 'yyyy-mm-dd'") from None
        # The holidays package joins the names of two that fall on one day.
        several = isinstance(names, list | tuple | set | frozenset | np.ndarray)
        each = names if several else str(names).split("; ")
        listed += [((date - EPOCH).days, str(name)) for name in each]  # type: ignore[attr-defined]
    given = {name for _, name in listed}
    own = {name: plain for name in given if (plain := REMARK.sub("", name)) in given}
    listed = sorted({(day, own.get(name, name)) for day, name in listed})
    return np.array([day for day, _ in listed], int), np.array([name for _, name in listed], str)


def holidays_around(holidays: HolidayMap, day: Array) -> tuple[Array, Array]:
    """The same for those within a year or so of these days."""
    first, last = day.min() - MARGIN, day.max() + MARGIN
    years = np.array([first, last]).view("M8[D]").astype("M8[Y]").view(np.int64) + 1970
    for year in range(years[0], years[1] + 1):
        _ = datetime.date(year, 1, 1) in holidays  # the holidays package fills a year in when asked
    days, names = read_holidays(holidays)
    near = (first <= days) & (days <= last)
    return days[near], names[near]
