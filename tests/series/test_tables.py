"""Values, indexes, regressors and panels, as users hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import probfc as pf
from probfc.series import as_exog, as_series

DAYS = pd.date_range("2024-01-01", periods=8)


@pytest.mark.parametrize(
    "values",
    [
        [3, None, 200],
        np.array([3, np.nan, 200], "float32"),
        np.ma.array([3, 0, 200], mask=[0, 1, 0], dtype="uint8"),
        pd.Series([3, None, 200], dtype="Int64"),
        pd.Series([3, None, 200], dtype="int64[pyarrow]"),
        pd.Series([3, None, 200], index=list("abc")),
        pd.DataFrame({"y": [3, None, 200]}),
        pd.DataFrame({"y": [200, 3], "day": DAYS[[2, 0]]}).set_index("day").asfreq("D"),
        pl.Series([3, None, 200]),
        pl.DataFrame({"y": [200, None, 3], "day": DAYS[[2, 1, 0]].to_numpy()}),
    ],
)
def test_containers(values):
    assert_array_equal(pf.Series(values).values, [3, np.nan, 200], strict=True)


@pytest.mark.parametrize(
    ("index", "time"),
    [
        ([1871, 1872, 1873], [1871, 1872, 1873]),
        ([5, 10, 15], [5, 10, 15]),
        ([2, 0, 1], [0, 1, 2]),
        ([0, 4, 5], [0, 1, 2]),
        ([2, 1, 0], [0, 1, 2]),
        ([7, 7, 7], [0, 1, 2]),
    ],
)
def test_row_numbers_never_move_rows(index, time):
    series = pf.Series(pd.Series([7, 8, 9], index))
    assert (series.values.tolist(), series.time.tolist()) == ([7, 8, 9], time)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "values is empty"),
        ([1, np.inf], {}, "values is inf at position 1"),
        (["a"], {}, "values holds text"),
        (np.ones((3, 2)), {}, "one column"),
        ([1, 2], {"time": DAYS}, "time has 8 rows but values has 2"),
        ([1, 2], {"season": -12}, "season is -12"),
        (pd.Series([1], pd.MultiIndex.from_tuples([("a", 1)])), {}, "pf.panel"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pf.Series(values, **options)


def test_a_series_cannot_be_changed():
    values, time = np.arange(3.0), np.array([0.0, 0.3, 2.0])
    series = pf.Series(values, time)
    values[0] = time[0] = -1
    assert (series[0], series.time[0]) == (0, 0)
    with pytest.raises(ValueError, match="read-only"):
        series[1:].values[0] = 5


def test_slices_keep_the_calendar():
    series = pf.Series(range(8), DAYS, season=4)
    for part in (series[-3:-2], series[series.time == DAYS[5]], pf.Series(series[5:6])):
        assert (list(part), part.season, part.future(1)[0]) == ([5], 4, DAYS[6])
    assert series[::2].step == "2 days"
    assert_array_equal(series[2:].to_frame().index, DAYS[2:])


def test_no_season_differs_from_none_given():
    series = pf.Series(range(8), DAYS)
    assert not series.season_given
    assert as_series(series, 1)[2:].season_given and as_series(series, 1).season is None


TABLE = pd.DataFrame({"a": np.arange(8.0), "b": -np.arange(8.0)}, DAYS.rename("day"))


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE[::-1],
        TABLE.to_period("D"),
        TABLE.reset_index()[::-1],
        TABLE.to_numpy()[2:],
        pl.from_pandas(TABLE.reset_index()),
        TABLE.reset_index(drop=True)[2:],
        TABLE.reset_index().astype({"day": str}).to_dict("list"),
    ],
)
def test_exog_lines_up(table):
    series = pf.Series(range(4), DAYS[2:6])
    exog = as_exog(table, series)
    assert_array_equal(exog.at(series[1:3]), [[3, -3], [4, -4]])
    assert_array_equal(exog.at(series.ahead(2)), [[6, -6], [7, -7]])
    with pytest.raises(ValueError, match="exog has no value for 2024-01-09"):
        exog.at(series.ahead(3))


def test_exog_with_integer_labels():
    table = pd.DataFrame({"y": range(8), "x": range(8)})
    for y, x, first in [
        (table["y"][3:6], table[["x"]], 3),  # the same index
        (table["y"][3:6].to_numpy(), table[["x"]][3:], 3),  # positions
        (pf.Series([0, 1, 2], [1, 2, 3]), table[["x"]], 0),  # 0, 1, 2, ... are not these times
    ]:
        series = as_series(y)
        assert as_exog(x, series).at(series.ahead(1)) == first + 3


@pytest.mark.parametrize("rows", [[3, 2, 1, 0], [0, 1, 2, 4]])
def test_exog_is_not_matched_by_position_to_moved_rows(rows):
    with pytest.raises(ValueError, match="give exog a date column"):
        as_exog(np.arange(9), pf.Series(rows, DAYS[rows]))


def test_exog_may_be_absent_only_where_the_series_is():
    holed = TABLE.drop(DAYS[3])
    series = pf.Series(holed["b"][:5])
    assert as_exog(holed, series).at(series)[:, 0].tolist() == [0, 1, 2, 2, 4, 5]
    with pytest.raises(ValueError, match="2024-01-04 in column 'a'"):
        as_exog(holed, pf.Series(TABLE["b"])).at(pf.Series(TABLE["b"]))


def test_exog_in_another_zone():
    series = pf.Series(TABLE["b"].tz_localize("Asia/Tokyo"))
    for table in (TABLE, TABLE.tz_localize("Asia/Tokyo").tz_convert("UTC")):
        assert_array_equal(as_exog(table, series).at(series), TABLE)
    with pytest.raises(ValueError, match="exog is timed by dates in UTC"):
        as_exog(TABLE.tz_localize("UTC"), pf.Series(TABLE["b"]))


def long_table():
    table = pd.DataFrame({"shop": np.repeat(list("cab"), 8), "day": np.tile(DAYS, 3)})
    return table.assign(sold=range(24), item=1).drop([3, 8]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t,
        lambda t: t.astype({"shop": "category", "day": str}),
        pl.from_pandas,
        lambda t: pl.from_pandas(t.astype({"shop": "category"})),
        lambda t: t.to_dict("list"),
    ],
)
def test_panel_equals_each_series_alone(convert):
    table = long_table()
    panel = pf.panel(convert(table), id="shop", time="day", value="sold")
    assert list(panel) == list(table["shop"].unique())
    for shop, rows in table.groupby("shop"):
        assert panel[shop].to_frame().equals(pf.Series(rows["sold"], rows["day"]).to_frame())
    pairs = pf.panel(convert(table), id=["shop", "item"], time="day", value="sold")
    assert list(pairs) == [(shop, 1) for shop in panel]


@pytest.mark.parametrize("convert", [lambda t: t, pl.from_pandas, lambda t: t.to_dict("list")])
def test_panel_refusals(convert):
    table, names = long_table(), {"id": "shop", "time": "day", "value": "sold"}
    with pytest.raises(ValueError, match="in series 'a'.*2024-01-02 twice"):
        pf.panel(convert(pd.concat([table, table.loc[[9]]])), **names)
    with pytest.raises(ValueError, match="column 'shop' is missing at position"):
        pf.panel(convert(table.replace({"shop": {"a": None}})), **names)
    with pytest.raises(ValueError, match=r"lacks the columns \['sold'\]"):
        pf.panel(convert(table.drop(columns="sold")), **names)


def test_bundled_values():
    loaders = [getattr(pf.datasets, name) for name in pf.datasets.__all__]
    assert [load()[-1] for load in loaders] == [371.5, 22.07, 740, 39.6, 5.6, 2.9, 143093]
    with pytest.raises(ValueError, match="column is 'snow'.*precipitation"):
        pf.datasets.seattle_weather("snow")


def test_a_blank_regressor_is_told_from_an_absent_row():
    y = pf.Series([1, 2, 3])
    with pytest.raises(ValueError, match="that row is blank"):
        pf.series.as_exog([0, np.nan, 1], y).at(y)
    with pytest.raises(ValueError, match="must cover"):
        pf.series.as_exog([0, 1, 1], y).at(y.ahead(1))
