import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import probfc as pf
from tests.backtesting.test_backtest import Spy

MONTHS = pd.date_range("2015", periods=70, freq="MS")


def ragged_panel(count=12):
    rng = np.random.default_rng(0)
    values = 100 + rng.normal(size=(count, 70)).cumsum(axis=1)
    return {i: pd.Series(y, MONTHS)[i % 4 : 70 - 3 * (i % 2)] for i, y in enumerate(values)}


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(
    "model, refit",
    [
        (pf.Combined([pf.Naive(), pf.Climatology()], horizon=2), 1),
        (pf.Pooled(pf.Climatology(), horizon=2), None),
    ],
)
def test_no_series_sees_anothers_future(model, refit, dated):
    def forecasts(changed):
        """Those of series 1, which ends early, when the others' last rows change."""
        panel = ragged_panel()
        for key, y in panel.items():
            if key != 1:
                future = y.index >= MONTHS[67 - changed] if dated else y.index >= y.index[-changed]
                panel[key] = y.mask(future, 300)
        panel = panel if dated else {key: y.to_numpy() for key, y in panel.items()}
        return pf.backtest(model, panel, 2, origins=2, step=2, refit=refit)[1].forecasts.quantile(
            0.8
        )

    # Its two origins are 4 and 2 rows before its end.
    late, early, before = forecasts(1), forecasts(4), forecasts(25)
    np.testing.assert_array_equal(late[0], early[0])
    np.testing.assert_array_equal(late, forecasts(2))
    assert (late[0] != before[0]).any()  # it does learn from the others


@pytest.mark.parametrize("options", [{}, {"refit": 3, "window": 9}, {"refit": None}])
def test_each_series_keeps_its_own_origins_window_and_refits(options):
    panel = ragged_panel(4)
    together = pf.backtest(Spy(), panel, 3, origins=5, step=2, paths=1, **options)
    for key, y in panel.items():
        alone = pf.backtest(Spy(), y, 3, origins=5, step=2, **options)
        np.testing.assert_array_equal(together[key].forecasts.mean, alone.forecasts.mean)
        np.testing.assert_array_equal(together[key].time, alone.time)


@pytest.mark.parametrize("shared, expected", [(0, 4), (1, 16)])
def test_paths_move_together_as_far_as_the_series_do(shared, expected):
    rng = np.random.default_rng(0)
    steps = (1 - shared) * rng.normal(size=(16, 300)) + shared * rng.normal(size=300)
    runs = pf.backtest(pf.Naive(), dict(enumerate(steps.cumsum(axis=1))), 2, origins=2, paths=500)
    total = sum(run.forecasts.draws for run in runs.values())
    assert total[:, 0].std(axis=-1) == pytest.approx([expected] * 2, rel=0.25)


@pytest.mark.parametrize("options", [{}, {"paths": 50, "refit": None, "gap": 1}])
def test_reconciled_totals_are_backtested_and_add_up(options):
    panel = {key: y for key, y in ragged_panel(6).items() if key % 2 == 0}
    model = pf.Reconciled(pf.Naive(), {"all": list(panel)})
    runs = pf.backtest(model, panel, 2, origins=3, **options)
    for ask in (lambda run: run.y, lambda run: run.forecasts.draws):
        np.testing.assert_allclose(ask(runs["all"]), sum(ask(runs[key]) for key in panel))
    assert runs.total().service_level(0.9, by="series")["count"].tolist() == [3] * 4


@pytest.mark.parametrize("options", [{}, {"paths": 1, "window": 20, "refit": 2}])
@pytest.mark.parametrize("as_it_stood", [False, True])
def test_regressors_in_a_long_frame(options, as_it_stood):
    table = pd.DataFrame({"shop": np.repeat(["a", "b"], 70), "month": np.tile(MONTHS, 2)})
    table["offer"] = np.random.default_rng(0).choice(["none", "half price"], 140)
    table["sold"] = np.where(table["offer"] == "none", 50, 150) * np.repeat([1, 2], 70)
    panel = pf.panel(table, id="shop", time="month", value="sold")
    exog = (lambda t: table[table["month"] < t + np.timedelta64(70, "D")]) if as_it_stood else table
    model = pf.OnTime(LinearRegression(), unit="year")
    for run in pf.backtest(model, panel, 2, origins=4, exog=exog, **options).values():
        np.testing.assert_allclose(run.forecasts.mean, run.y)


def test_a_bad_series_fails_alone_or_is_named():
    panel = ragged_panel(3) | {"new": pd.Series([1.0, 2, 3, 4], MONTHS[-4:]), "text": ["a"]}
    model = pf.Combined([pf.Naive(), pf.Drift()])
    runs = pf.backtest(model, panel, 2, origins=2, errors="collect")
    assert list(runs) == [0, 1, 2] and set(runs.failures) == {"new", "text"}
    del panel["text"]
    with pytest.raises(ValueError, match="in series 'new'"):
        pf.backtest(model, panel, 2, origins=2)


@pytest.mark.parametrize("refit", [1, None])
@pytest.mark.parametrize("padded", [False, True])
def test_a_total_is_forecast_before_one_of_its_parts_began(refit, padded):
    panel = {key: y for key, y in ragged_panel(6).items() if key % 2 == 0}
    new = panel[4][-8:]
    panel[4] = new.reindex(MONTHS) if padded else new
    model = pf.Reconciled(pf.Naive(), {"all": [4, 2, 0]})
    runs = pf.backtest(model, panel, 2, origins=4, step=5, refit=refit, errors="collect")
    assert list(runs.failures) == [4]
    extra = runs["all"].forecasts.mean - runs[0].forecasts.mean - runs[2].forecasts.mean
    np.testing.assert_allclose(extra[:2], 0, atol=1e-9)
    np.testing.assert_allclose(extra[3], new.iloc[-3], rtol=0.1)


def test_a_conformalized_model_still_learns_across_the_panel():
    noise = np.random.default_rng(0).normal(size=(40, 40))
    rising = dict(enumerate(np.cumsum(1 + noise, axis=1)))
    pooled, method = pf.Pooled(pf.Naive(), horizon=3), pf.conformal.Rolling(alpha=0.2)
    fitted = pf.Conformalized(pooled, method, 3, origins=10, refit=None).fit(rising)
    first = pooled.fit({key: y[:28] for key, y in rising.items()})  # as at the first origin
    expected = first.update(rising).forecast(3)[0].median
    np.testing.assert_allclose(fitted[0].inner.forecast(3).median, expected)
    assert expected[-1] > rising[0][-1] + 0.3  # alone, it would stay at the last value


def test_only_keeps_some_series_and_their_failures():
    y = {"a": range(9), "b": range(0, 18, 2), "c": [1]}
    runs = pf.backtest(pf.Naive(), y, 1, origins=2, errors="collect")
    some = runs.only(["b", "c"])
    assert (list(some), list(some.failures)) == (["b"], ["c"])
    assert some.summary()["crps"] == runs["b"].summary()["crps"]
    with pytest.raises(ValueError, match="keys holds 'd'"):
        runs.only(["d"])
