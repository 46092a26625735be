import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import probfc as pf

COLUMNS = {"id": ["brand", "item"], "time": "day", "value": "sold"}
LEVELS = [["n", "s"], ["a", "b"], pd.date_range("2024-01-01", "2024-01-31")]
TABLE = pd.MultiIndex.from_product(LEVELS, names=["brand", "item", "day"]).to_frame(index=False)
TABLE["sold"] = np.random.default_rng(0).poisson(2, len(TABLE))
NEW = TABLE.query("brand == 's' and item == 'a'").assign(item="new")


def test_totals_by_brand_and_month_are_those_of_pandas():
    fitted = pf.Climatology().fit(pf.panel(TABLE, **COLUMNS)).update(pf.panel(NEW, **COLUMNS))
    drawn = fitted.forecast(60).paths(50, rng=0)
    paths = drawn | {("s", "new"): 1.1 * drawn["s", "new"]}
    south = drawn["s", "a"].draws + drawn["s", "b"].draws + 1.1 * drawn["s", "new"].draws
    months = pd.DataFrame(south, drawn["s", "a"].time).resample("MS").sum()

    totals = paths.totals(by="brand").sum(by="month")
    assert list(totals) == ["total", "brand=n", "brand=s"]
    assert_allclose(totals["brand=s"].draws, months)
    assert_allclose(totals.to_frame().loc["brand=s", "mean"], months.mean(axis=1))
    assert_allclose(paths.totals().sum()["total"].draws, totals["total"].draws.sum(axis=0))


def test_a_total_does_not_leave_out_a_series_that_failed():
    sales = pf.panel(pd.concat([TABLE, NEW[-1:]]), **COLUMNS)
    totals = pf.forecast(sales, 2, model=pf.Naive(), errors="collect").paths(9).totals("brand")
    assert list(totals) == ["brand=n"] and list(totals.failures) == ["total", "brand=s"]


def test_a_misspelt_key_is_not_taken_for_a_new_series():
    paths = pf.forecast(pf.panel(TABLE, **COLUMNS), 2, model=pf.Naive()).paths(9)
    with pytest.raises(ValueError, match="no paths of series 'n'"):
        paths | {"n": paths["n", "a"]}


def test_reconciled_paths_are_not_counted_twice_or_put_out_of_step():
    sales = pf.panel(TABLE, **COLUMNS)
    paths = pf.forecast(sales, 2, model=pf.Reconciled(pf.Naive(), sales.totals())).paths(9)
    with pytest.raises(TypeError, match="already"):
        paths.totals()
    with pytest.raises(TypeError, match="no longer add up"):
        paths | {("n", "a"): 2 * paths["n", "a"]}
