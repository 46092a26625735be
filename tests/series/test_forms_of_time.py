"""Other libraries' zones, dicts, fiscal years and stated steps give the same as clean input."""

import pickle
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil import parser, tz
from numpy.testing import assert_array_equal

import probfc as pf
from probfc.series import as_exog, merge
from probfc.series.tables import is_panel

DAYS = pd.date_range("2024-03-20", periods=20)


@pytest.mark.parametrize("step", [timedelta(days=1), timedelta(hours=12)])
@pytest.mark.parametrize("kind", [pd.Series, pf.Series])
@pytest.mark.parametrize(
    ("zone", "name"),
    [
        (tz.tzutc(), "UTC"),
        (tz.tzoffset(None, 7200), "Etc/GMT-2"),
        (tz.gettz("Europe/Paris"), "Europe/Paris"),
    ],
)
def test_a_zone_from_dateutil_is_the_zone_of_that_name(zone, name, kind, step):
    def times(zone):
        return [datetime(2024, 3, 25, tzinfo=zone) + i * step for i in range(20)]

    given = kind(np.arange(18.0), pd.Index(times(zone)[:18], dtype=object))
    series = pickle.loads(pickle.dumps(pf.Series(given)))
    assert list(series.future(2)) == times(ZoneInfo(name))[18:]
    assert len(series.to_frame()) == 18


def test_a_zone_that_has_only_a_rule():
    start = datetime(2024, 3, 25, tzinfo=tz.tzstr("CET-1CEST,M3.5.0,M10.5.0/3"))
    times = [start + timedelta(days=i) for i in range(10)]
    assert list(pf.Series(range(5), times[:5]).future(5)) == times[5:]


def test_offsets_parsed_by_dateutil_may_change_in_new_rows():
    hours = pd.date_range("2024-03-30", periods=48, freq="h", tz="Europe/Paris")
    times = [parser.parse(hour.isoformat()) for hour in hours]
    whole = merge(pf.Series(range(20), times[:20]), pf.Series(range(28), times[20:]))
    assert_array_equal(whole.local_time, hours.tz_localize(None))


@pytest.mark.parametrize("keys", [DAYS, DAYS.date, DAYS.strftime("%F"), DAYS.values])
def test_a_dict_from_dates_to_values_is_one_series(keys):
    by_date = dict(list(zip(keys, [None, *range(1, 20)]))[::-1])
    series = pf.Series(by_date)
    assert not is_panel(by_date)
    assert_array_equal(series.time, DAYS)
    assert_array_equal(series.values, [np.nan, *range(1, 20)])
    assert_array_equal(as_exog(by_date, series[1:]).at(series[1:]).ravel(), range(1, 20))


@pytest.mark.parametrize(
    ("data", "many"),
    [
        ({2020: 5, 2021: 6}, False),
        ({"day": DAYS, "sold": range(20)}, False),
        ({"year": [2020, 2021], "sold": [5, 6]}, False),
        ([5, 6], False),
        ({}, True),
        ({2020: [5, 6], 2021: [6, 7]}, True),
        ({"a": list(range(2000, 2010)), "b": list(range(10))}, True),
        ({"a": pd.DataFrame({"day": DAYS, "sold": 1})}, True),
        ({"a": pd.Series(1, DAYS), "b": pf.Series([5, 6])}, True),
        ({"a": dict.fromkeys(DAYS, 1)}, True),
        ({"a": None, "b": [[1], [2, 3]], "c": "2024-01-01", "d": 3}, True),
    ],
)
def test_a_panel_is_told_from_one_series(data, many):
    assert is_panel(data) == many


@pytest.mark.parametrize("years", [range(2000, 2011), range(1995, 2024), range(2010, 2012)])
@pytest.mark.parametrize("form", ["{}-{:02}", "{}/{:02}", "{}–{:02}", "{}{:02}", "{0}-{2}", int])
def test_fiscal_years_are_years(years, form):
    spell = (lambda year, end, _: 100 * year + end) if form is int else form.format
    labels = [spell(year, (year + 1) % 100, year + 1) for year in years]
    for data in (pd.Series(1.0, labels), pl.DataFrame({"year": labels, "sold": 1.0})):
        assert_array_equal(pf.Series(data).time, years)


def test_months_that_look_like_fiscal_years_stay_months():
    assert pf.Series([1], ["2011-12"]).time == np.datetime64("2011-12")
    assert pf.Series([1, 2], ["2010-11", "2010-12"]).step == "1 month"


@pytest.mark.parametrize("rows", [1, 2, 4])
@pytest.mark.parametrize("freq", ["15min", "h", "D", "B", "2W", "MS", "ME", "QE", "QS-FEB", "YE"])
@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_short_index_has_the_step_that_it_states(freq, rows, zone):
    index = pd.date_range("2024-03-29", periods=rows + 8, freq=freq, tz=zone)
    assert list(pf.Series(pd.Series(3, index[:rows])).future(8)) == list(index[rows:])


def test_one_period_is_enough_for_a_count():
    forecast = pf.forecast(pd.Series([3], pd.period_range("2024Q4", periods=1, freq="Q")), 1)
    assert forecast.time == np.datetime64("2025-01-01")
