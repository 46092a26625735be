"""The figures hold the right numbers, on labelled axes."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import probfc as pf
from probfc import plot

D = pf.Normal([4, 5, 6], [1, 2, 3])
Y = np.random.default_rng(0).normal(size=120)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def run():
    return pf.Backtest(Y.reshape(60, 2), pf.Normal(np.zeros((60, 2)), [1, 0.3]))


def line(ax, label):
    return next(found for found in ax.lines if found.get_label() == label)


def bands(ax):
    heights = {c.get_label(): c.get_paths()[0].vertices[:, 1] for c in ax.collections}
    return {label: (y.min(), y.max()) for label, y in heights.items()}


def test_each_figure_draws_on_the_axes_given_and_labels_them(run):
    adaptive = run.conformalize(pf.conformal.ACI(alpha=0.2, window=20))
    for draw, arguments in [
        (plot.fan, [D]),
        (plot.fan, [D[0]]),
        (plot.paths, [pf.Paths(D.sample(30, rng=0))]),
        (plot.components, [[D]]),
        (plot.pit_histogram, [Y, pf.Normal(0, 1)]),
        (plot.rank_histogram, [Y, pf.Samples([-1, 0, 1])]),
        (plot.calibration, [{"raw": run, "ACI": adaptive}]),
        (plot.coverage_over_time, [run]),
        (plot.coverage_by_horizon, [run]),
        (plot.alpha_t, [adaptive]),
    ]:
        ax = plt.subplots()[1]
        assert draw(*arguments, ax=ax) is ax and ax.get_xlabel() and ax.get_ylabel()
        ax.figure.draw_without_rendering()


def test_the_fan_follows_the_history():
    ax = plot.fan(D, history=[1, 2, 3, 4], outcomes=[7, 8])
    assert_array_equal(line(ax, "median").get_xydata(), [[4, 4], [5, 5], [6, 6]])
    assert_array_equal(line(ax, "outcomes").get_xydata(), [[4, 7], [5, 8]])
    assert list(bands(ax)) == ["95%", "80%", "50%"]
    assert_allclose(bands(ax)["95%"], D[2].interval(alpha=0.05))


def test_the_end_of_a_bare_history_meets_the_forecast():
    ax = plot.fan(pf.Naive().fit(Y).forecast(3), history=Y[-2:], outcomes=pf.Series([7], [121]))
    assert_array_equal(line(ax, "history").get_xdata(), [118, 119])
    assert_array_equal(line(ax, "outcomes").get_xydata(), [[121, 7]])


def test_the_fan_of_a_regressor_is_sorted_by_x():
    ax = plot.fan(D, ([0.5], [9]), x=[3, 1, 2], outcomes=[7, 8, 9])
    assert_array_equal(line(ax, "median").get_xydata(), [[1, 5], [2, 6], [3, 4]])
    assert_array_equal(line(ax, "outcomes").get_xydata(), [[3, 7], [1, 8], [2, 9]])
    assert_array_equal(line(ax, "data").get_xydata(), [[0.5, 9]])


def test_dates_keep_their_zone_and_names_stay_text():
    hours = pd.date_range("2024-03-01 06:00", periods=5, freq="h", tz="Asia/Tokyo")
    ax = plot.fan(D, pd.Series(Y[:5], hours, name=r"$\oops$"), label="_a $x^$")
    ax.figure.draw_without_rendering()
    assert "08:00" in [tick.get_text() for tick in ax.get_xticklabels()]
    assert line(ax, r" _a \$x^\$ median").get_xdata()[0] == hours[-1] + pd.Timedelta("1h")
    with pytest.raises(ValueError, match="both have dates"):
        plot.fan(pf.Forecast(D, hours[:3]), history=[1, 2])


def test_partial_forms_draw_what_they_have():
    assert bands(plot.fan(pf.Quantiles([[1, 2, 3]] * 2, [0.1, 0.5, 0.9]))) == {"80%": (1, 3)}
    assert_array_equal(plot.fan(pf.Quantiles([[1], [2]], [0.9])).lines[0].get_ydata(), [1, 2])
    assert not plot.fan(pf.Point([1, 2])).collections
    ax = plot.fan(pf.Interval([-np.inf, 0, 99], [1, np.inf, -99]))
    assert bands(ax) == {"90%": ax.get_ylim()} and ax.get_ylim()[1] < 2


def test_components_fit_into_one_panel_or_several():
    parts = {"trend": D, "season": pf.Normal([1, -1, 1], 0.1)}
    panel, axes = plt.subplots()[1], plt.subplots(2)[1]
    assert plot.components(parts, ax=panel) is panel and plot.components(parts, ax=axes) is axes
    for strips in (panel.child_axes, axes):
        assert [(s.get_ylabel(), s.get_xlabel()) for s in strips] == [
            ("trend", ""),
            ("season", "step"),
        ]
        assert_array_equal(strips[1].lines[0].get_ydata(), [1, -1, 1])


def test_histograms_show_counts_and_diagnosis():
    ax = plot.pit_histogram([0.1, 0.2, 0.3, 0.9], bins=2)
    assert [bar.get_height() for bar in ax.containers[0]] == [1.5, 0.5]
    assert plot.pit_histogram(Y, pf.Normal(0, 0.4)).get_title() == "too narrow"
    labels = plot.pit_histogram(Y, pf.Normal(0, 1), by=Y > 0).get_legend_handles_labels()[1]
    assert labels[:2] == ["False: too high", "True: too low"]
    assert_allclose(
        [bar.get_height() for bar in plot.rank_histogram([0, 3, 3], [1, 2]).containers[0]],
        [1, 0, 2],
    )


def test_coverage_figures_show_the_coverage(run):
    inside = np.abs(run.y) <= 1.6448536 * np.array([1, 0.3])
    assert_allclose(line(plot.coverage_by_horizon({"a": run}), "a").get_ydata(), inside.mean(0))
    trailing = line(plot.coverage_over_time(run, window=10, horizon=2), "backtest")
    assert_allclose(trailing.get_ydata(), pd.Series(inside[:, 1]).rolling(10).mean()[9:])
    assert_array_equal(trailing.get_xdata(), run.time[9:, 1])
    curve = line(plot.calibration(run), "backtest").get_xydata()
    assert_allclose(curve[2], [0.9, inside.mean()])
    with pytest.raises(ValueError, match="conformalize"):
        plot.alpha_t(run)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("draw", [plot.fan, plot.paths])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("freq", ["15min", "h", "D", "B", "W", "2W", "MS", "ME", "QS", "YS"])
def test_a_forecast_lands_where_pandas_would_put_it(draw, zone, freq):
    y = pd.Series(Y[:23], pd.date_range("2001", periods=23, freq=freq, tz=zone))
    expected = y.plot(ax=plt.subplots()[1]).lines[0].get_xydata()[:, 0]
    forecast = pf.Forecast(pf.Paths(D.sample(5, rng=0)), y.index[20:])
    ax = draw(forecast, y[:20], outcomes=y, ax=y[:20].plot(ax=plt.subplots()[1]))
    assert_allclose(line(ax, "history").get_xydata()[:, 0], expected[:20])
    assert_allclose(line(ax, "outcomes").get_xydata(), np.c_[expected, y][20:])
    assert_allclose(ax.lines[-1].get_xydata()[:, 0], expected[20:])
    assert ax.get_xlim()[0] <= expected[0] and expected[-1] <= ax.get_xlim()[1]


def test_a_daily_forecast_lies_within_its_month_on_monthly_axes():
    y = pd.Series(Y[:5], pd.date_range("1970", periods=5, freq="MS"))
    forecast = pf.Forecast(D, pd.date_range("1970-06", periods=3))
    ax = plot.fan(forecast, ax=y.plot(ax=plt.subplots()[1]))
    assert_allclose(line(ax, "median").get_xdata(), 5 + np.arange(3) / 30)


@pytest.mark.parametrize("whole", [Y, Y[:102], pd.Series(Y), pd.Series(Y, range(1900, 2020))])
def test_of_a_whole_series_only_the_forecast_steps_are_outcomes(whole):
    ax = plot.fan(pf.Naive().fit(whole[:100]).forecast(3), outcomes=whole)
    assert_array_equal(line(ax, "outcomes").get_ydata(), whole[100:103])


def test_a_panel_is_drawn_by_series_and_checked_as_one():
    data = {"a": Y[:60], "$b": 5 + Y[60:]}
    forecasts = pf.forecast(data, 4, model=pf.Climatology())
    axes = plot.fan(forecasts, data)
    assert [ax.get_title() for ax in axes] == ["a", r"\$b"]
    assert_array_equal(line(axes[1], "history").get_ydata(), data["$b"])
    assert_array_equal(line(axes[1], "median").get_ydata(), forecasts["$b"].median)

    outcomes = {"$b": [5, 5, 5, 99], "a": [0, 0, -99, np.nan]}
    assert_allclose(line(plot.calibration(outcomes, forecasts), "forecast").get_ydata()[0], 5 / 7)
    bars = plot.pit_histogram(outcomes, forecasts, bins=3).containers[0]
    assert_allclose([bar.get_height() for bar in bars], np.array([1, 5, 1]) * 3 / 7)

    runs = pf.backtest(pf.Climatology(), data, horizon=2, origins=20)
    curve = line(plot.calibration(runs), "backtest").get_ydata()
    assert curve[2] == pytest.approx(np.mean([run.covered(0.1) for run in runs.values()]))
    assert plot.pit_histogram(runs).get_title() == "calibrated"


def test_a_rank_histogram_matches_outcomes_by_date():
    forecast = pf.Forecast(pf.Samples([[0, 2], [10, 12]]), ["2025-01-02", "2025-01-03"])
    y = pf.Series([99, 1, 11], ["2025-01-01", "2025-01-02", "2025-01-03"])
    bars = pf.plot.rank_histogram(y, forecast).containers[0]
    assert [bar.get_height() for bar in bars] == [0, 2, 0]


def test_holidays_are_named_on_their_component():
    days = pd.date_range("2024-12-20", periods=14, tz="Europe/Berlin")
    parts = {n: pf.Forecast(pf.Normal(np.zeros(14), 1), days) for n in ("trend", "holidays")}
    named = {"2023-12-25": "Last year", "2024-12-25": "$5 day$", "2025-01-01": "New Year"}
    trend, holidays = pf.plot.components(parts, holidays=named)
    assert [text.get_text() for text in holidays.texts] == [r"\$5 day\$", "New Year"]
    assert [text.get_position()[0] for text in holidays.texts] == list(days[[5, 12]])
    assert not trend.texts


def test_totals_by_month_are_drawn_at_their_dates():
    y = pd.Series(np.arange(31.0), pd.date_range("2024", periods=31))
    months = pf.Naive().fit(y).forecast(60).paths(9).sum(by="month")
    np.testing.assert_array_equal(pf.plot.paths(months, n=1).lines[0].get_xdata(), months.time)
