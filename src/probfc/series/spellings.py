"""Dates written as text or as whole numbers. What can be read in two ways is refused.

Python reads ISO 8601 text and pandas reads the rest. This file only decides whether to trust them.
"""

import importlib.util
import re
import warnings
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from probfc._checks import Array

FIRST_YEAR, LAST_YEAR = 1500, 2200  # whole numbers in this range may be years
YEAR = r"(1[5-9]|2[01])\d\d"
MONTH = (
    r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(r?uary|ch|il|e|y|ust|t|t?ember|ober)?(?![a-z])"
)
DATE_PATTERNS = (
    r"\d+[-/.]\d+[-/.]\d+",  # 31/01/2024
    rf"^{YEAR}(\d\d|\d{{4}})?($|[-–/ tqmw])",  # 2024, 202401, 2024-01, 2024Q1
    rf"^q?\d\d?[-/. ]+{YEAR}$",  # 01/2024, Q1 2024
    rf"{MONTH}[-/., ]+\d|\d[-/. ]*{MONTH}",  # Jan 2024, 31-Jan-24
)
DATE = re.compile("|".join(DATE_PATTERNS), re.IGNORECASE)
TWO_YEARS = re.compile(r"(\d{4}) ?[-–/]? ?(\d\d|\d{4})(\.0)?")  # 2019-20, 2019/2020, 201920


def looks_like_a_date(text: str) -> bool:
    """Whether text sets out to be a date, as opposed to a label such as "store 12"."""
    return bool(DATE.search(text.strip()))


def dates_from_text(texts: list[str], name: str) -> list[Any]:
    """A `datetime` for each text, all read in the same way.

    >>> [str(day.date()) for day in dates_from_text(["12/01/2024", "13/01/2024"], "time")]
    ['2024-01-12', '2024-01-13']
    """
    texts = [text.strip() for text in texts]
    with suppress(ValueError):
        return [_from_iso(text) for text in texts]
    advice = "convert the dates with their format, or write them as 2024-01-31"
    if not importlib.util.find_spec("pandas"):
        raise ValueError(f"{name} holds text such as {texts[0]!r}, which needs pandas; {advice}")
    if short := [text for text in texts if not re.search(r"\d{4}", text)]:
        raise ValueError(f"{name} holds {short[0]!r}, which has no four-digit year; {advice}")
    dates, *others = _readings(texts, name)
    for row, text in enumerate(texts):
        if str(dates[row].year) not in text:  # the four digits were something else
            raise ValueError(f"{name} holds {text!r}, which has no four-digit year; {advice}")
        if others and others[0][row] != dates[row]:
            raise ValueError(
                f"{name} holds dates such as {text!r}, which read both day first and month first; "
                + advice
            )
    return dates


def _from_iso(text: str) -> datetime:
    """A year, or a year and month, stands for its first day."""
    if match := re.fullmatch(r"(\d{4})-?(\d\d)?", text):
        return datetime(int(match[1]), int(match[2] or 1), 1)
    return datetime.fromisoformat(text)


def _readings(texts: list[str], name: str) -> list[list[Any]]:
    """What pandas makes of the texts, month first and day first, as far as each way works."""
    import pandas as pd

    year_first = texts[0][:4].isdigit()  # nobody writes year, day, month
    readings = []
    for form in (None, "mixed"):  # the first row's format for all, or else row by row
        for day_first in (False,) if year_first else (False, True):
            try:
                with warnings.catch_warnings(action="ignore"):
                    readings.append(list(pd.to_datetime(texts, format=form, dayfirst=day_first)))
            except ValueError as error:
                cause = str(error).splitlines()[0]
        if readings:
            return readings
    raise ValueError(f"{name} holds text that is not a date ({cause}); write dates as 2024-01-31")


def fiscal_years(labels: Array) -> Array | None:
    """The year in which each begins, if every label names a year and the next.

    A lone 2011-12 is December. Two such labels would be 13 months apart, so they are years.

    >>> fiscal_years(np.array(["2010-11", "2011-12"])), fiscal_years(np.array(["2011-12"]))
    (array([2010, 2011]), None)
    """
    years = []
    for label in labels:
        match = TWO_YEARS.fullmatch(str(label).strip())
        if not match or not str(int(match[1]) + 1).endswith(match[2]):
            return None
        years.append(int(match[1]))
    is_a_month = len(set(years)) == 1 and 2000 <= years[0] <= 2011 and len(str(labels[0])) <= 8
    return np.array(years) if are_years(np.array(years)) and not is_a_month else None


def are_years(numbers: Array) -> bool:
    """Whether all of these numbers could be years."""
    in_range = numbers.min() >= FIRST_YEAR and numbers.max() <= LAST_YEAR
    return bool(in_range and (numbers % 1 == 0).all())


def dates_from_numbers(numbers: Array) -> Array | None:
    """The dates, if all numbers are valid as yyyymm or all as yyyymmdd.

    >>> dates_from_numbers(np.array([202412, 202501])), dates_from_numbers(np.array([202413]))
    (array(['2024-12-01', '2025-01-01'], dtype='datetime64[D]'), None)
    """
    if not 100 * FIRST_YEAR < numbers[0] < 10_000 * (LAST_YEAR + 1) or (numbers % 1).any():
        return None
    digits = numbers.astype(np.int64)
    digits = digits if digits[0] > 10_000 * FIRST_YEAR else 100 * digits + 1
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    if not are_years(year) or month.min() < 1 or month.max() > 12:
        return None
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    dates = months + (day - 1).astype("timedelta64[D]")
    return dates if (dates.astype("datetime64[M]") == months).all() else None
