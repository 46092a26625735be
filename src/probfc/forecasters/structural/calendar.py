"""The ways in which a day can recur. Each gives a date a label, such as its day of the month."""

import datetime
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from probfc._checks import Array

YEAR = 365.25  # days
MONTH = YEAR / 12
MARCH = datetime.date(2023, 3, 1)  # years are counted from here, so that 29 February comes last
MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
WEEKS = "first second third fourth last"


class Dates:
    """The calendar fields of some days since 1970, each counted from 0."""

    def __init__(self, day: Array) -> None:
        self.date = day.view("M8[D]")
        month = self.date.astype("M8[M]").view(np.int64)
        self.first, self.next_first = (m.view("M8[M]").astype("M8[D]") for m in (month, month + 1))
        self.month, self.weekday = month % 12, (day + 3) % 7
        self.of_month = day - self.first.view(np.int64)
        self.to_month_end = self.next_first.view(np.int64) - day - 1
        # From March on, the months' lengths repeat every 5 months, which have 153 days.
        self.of_year = (153 * ((self.month + 10) % 12) + 2) // 5 + self.of_month
        # 7 times the week of the month, plus the weekday. Week 4 stands for the last seven days.
        self.nth_weekday = np.where(self.of_month < 28, self.of_month // 7 * 7 + self.weekday, -1)
        self.last_weekday = np.where(self.to_month_end < 7, 28 + self.weekday, -1)

    def business_day(self, from_end: bool) -> Array:
        """Business days since the month's first, or until its last; −1 at weekends."""
        ends = (self.date, self.next_first) if from_end else (self.first, self.date)
        return np.where(self.weekday < 5, np.busday_count(*ends) - from_end, -1)

    def day_after(self) -> Array:
        """Yesterday's weekday of the year: Black Friday is not always the fourth Friday."""
        yesterday = Dates(self.date.view(np.int64) - 1)
        return 12 * yesterday.nth_weekday + yesterday.month


class Recurrence(NamedTuple):
    """One way to recur."""

    label: Callable[[Dates], Array]  # negative where it does not apply
    name: Callable[[int], str]
    days: float  # after which a label returns
    longest: int = 1  # the longest range of labels to search for; 0 for no search


def _date(label: int) -> str:
    date = MARCH + datetime.timedelta(int(label))
    return f"{date.day} {MONTHS.split()[date.month - 1]}"


def _weekday(label: int, month: str = "the month") -> str:
    return f"{WEEKS.split()[label // 7]} {WEEKDAYS.split()[label % 7]} of {month}"


def _yearly(label: int) -> str:
    return _weekday(label // 12, MONTHS.split()[label % 12])


def _counted(words: str) -> Callable[[int], str]:
    return lambda label: words.format(label + 1)


# From the most usual to the least, which breaks ties.
RECURRENCES = {
    "date": Recurrence(lambda d: d.of_year, _date, YEAR, 31),
    "month start": Recurrence(lambda d: d.of_month, _counted("day {} of the month"), MONTH, 3),
    "month end": Recurrence(lambda d: d.to_month_end, _counted("day {} from month end"), MONTH, 3),
    "business start": Recurrence(
        lambda d: d.business_day(False), _counted("business day {} of the month"), MONTH
    ),
    "business end": Recurrence(
        lambda d: d.business_day(True), _counted("business day {} from month end"), MONTH
    ),
    "nth weekday": Recurrence(lambda d: d.nth_weekday, _weekday, MONTH),
    "last weekday": Recurrence(lambda d: d.last_weekday, _weekday, MONTH),
    "nth yearly": Recurrence(lambda d: 12 * d.nth_weekday + d.month, _yearly, YEAR),
    "last yearly": Recurrence(lambda d: 12 * d.last_weekday + d.month, _yearly, YEAR),
    "day after": Recurrence(Dates.day_after, lambda k: f"day after the {_yearly(k)}", YEAR),
    # These two are parts of a season, and are proposed only by a large error.
    "weekday": Recurrence(lambda d: d.weekday, lambda k: WEEKDAYS.split()[k], 7, 0),
    "month": Recurrence(lambda d: d.month, lambda k: MONTHS.split()[k], YEAR, 0),
}
