import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import probfc as pf
from probfc.regression import as_fitted, fit_regressor

X, Y = np.arange(7.0), np.array([1, 3, 2, 5, 4, 9, 7.0])


def loss(u, tau):
    return np.maximum(tau * u, (tau - 1) * u).sum()


def least_loss(x, y, tau):
    n, p = x.shape
    cost = np.r_[np.zeros(p + 1), np.full(n, tau), np.full(n, 1 - tau)]
    equalities = np.c_[np.ones(n), x, np.eye(n), -np.eye(n)]
    bounds = [(None, None)] * (p + 1) + [(0, None)] * (2 * n)
    return linprog(cost, A_eq=equalities, b_eq=y, bounds=bounds).fun


@pytest.mark.parametrize("kind", ["normal", "heavy", "ties", "collinear", "mostly zero"])
@given(st.integers(1, 80), st.integers(1, 5), st.sampled_from([0.001, 0.1, 0.5, 0.75, 0.99]))
def test_reaches_the_optimum_of_the_linear_program(kind, n, p, tau):
    rng = np.random.default_rng(n * p)
    x = rng.normal(size=(n, p))
    y = x.sum(axis=1) + (rng.standard_cauchy(n) if kind == "heavy" else rng.normal(size=n))
    if kind == "ties":
        x, y = x.round(), y.round()
    if kind == "collinear":
        x = np.c_[x, np.full(n, 0.1), x[:, 0] * 3, x[:, 0] > 0, x[:, 0] <= 0]
    if kind == "mostly zero":
        y = np.maximum(y - 1, 0)
    q = pf.QuantileRegression([tau]).fit(x, y).predict(x).quantile(tau)
    assert loss(y - q, tau) == pytest.approx(least_loss(x, y, tau), rel=1e-7, abs=1e-8)


@pytest.mark.parametrize("unit, shift", [(1, 0), (1e9, 0), (1e-9, 1.7e9)])
def test_known_line_in_any_units(unit, shift):
    line = pf.QuantileRegression([0.75]).fit(X + shift, Y * unit)
    np.testing.assert_allclose(line.slopes, [[1.5 * unit]])
    np.testing.assert_allclose(line.predict([shift]).quantile(0.75), [1.5 * unit], rtol=1e-6)


def test_an_intercept_alone_is_the_sample_quantile():
    line = pf.QuantileRegression([0.7]).fit(np.full(5, 0.1), [2, 4, 5, 7, 12])
    assert line.intercept == pytest.approx([7]) and line.slopes == 0


def test_how_far_an_outlier_lies_does_not_matter():
    near, far = (pf.QuantileRegression([0.75]).fit(X, np.where(X == 5, y, Y)) for y in (99, 1e12))
    np.testing.assert_allclose(far.slopes, near.slopes, rtol=1e-4)


@pytest.mark.parametrize("y", [np.full(7, 0.1), np.zeros(7), 2 * X - 1])
def test_exact_data_are_reproduced(y):
    values = pf.QuantileRegression([0.1, 0.9]).fit(X, y).predict(X).quantile([0.1, 0.9])
    np.testing.assert_allclose(values, np.c_[y, y], atol=1e-9)


def test_crossed_lines_are_sorted():
    x = np.linspace(0, 1, 200)
    lines = pf.QuantileRegression([0.9, 0.1]).fit(x, x * np.random.default_rng(0).normal(size=200))
    beyond = lines.predict([-5])
    assert beyond.crossed and beyond.quantile(0.1) < beyond.quantile(0.9)


@pytest.mark.parametrize("model", [pf.QuantileRegression([0.5]), LinearRegression()])
def test_tables_are_read_by_name_and_unobserved_rows_skipped(model):
    table = pd.DataFrame({"a": X, "b": Y})
    fitted = fit_regressor(model, table, np.where(X == 3, np.nan, X - 2 * Y))
    np.testing.assert_allclose(fitted.predict(table[["b", "a"]]).median, X - 2 * Y)
    assert not hasattr(model, "coef_")
    assert as_fitted(fitted) is fitted


def test_boosting_per_quantile_finds_the_spread():
    rng = np.random.default_rng(0)
    x, x_new = rng.uniform(0.2, 2, (2, 3000))
    model = pf.PerQuantile(
        lambda tau: HistGradientBoostingRegressor(
            loss="quantile", quantile=tau, max_iter=40, max_depth=2
        ),
        [0.9, 0.1],
    )
    fitted = pickle.loads(pickle.dumps(model)).fit(x, x * rng.normal(size=3000))
    lower, upper = pickle.loads(pickle.dumps(fitted)).predict(x_new).interval(alpha=0.2)
    assert np.abs(upper - 1.2816 * x_new).mean() < 0.15
    assert np.abs(lower + 1.2816 * x_new).mean() < 0.15


@pytest.mark.parametrize("taus", [[95], [0.5, 0.5], []])
def test_bad_levels_are_refused(taus):
    with pytest.raises(ValueError, match="taus"):
        pf.QuantileRegression(taus)


@pytest.mark.parametrize("model, message", [(LinearRegression, "instance"), ("line", "fit method")])
def test_what_is_no_regressor_is_refused(model, message):
    with pytest.raises(TypeError, match=message):
        fit_regressor(model, X, Y)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("last", [LinearRegression(), pf.QuantileRegression([0.5])])
def test_a_pipeline_gets_names_and_text(table, last):
    x = table({"size": X, "shop": list("abababa")})
    y = 2 * X + 10 * (X % 2)
    encode = make_column_transformer((OneHotEncoder(), ["shop"]), ("passthrough", ["size"]))
    fitted = fit_regressor(make_pipeline(encode, last), x, np.where(X == 2, np.nan, y))
    np.testing.assert_allclose(fitted.predict(x[["shop", "size"]]).median, y, atol=1e-6)
    with pytest.raises(ValueError, match="lacks the columns"):
        fitted.predict(x[["size"]])


def test_a_bare_regressor_in_a_pipeline_says_how_to_wrap_it():
    model = make_pipeline(StandardScaler(), pf.QuantileRegression([0.5]))
    with pytest.raises(TypeError, match="Estimator"):
        model.fit(X[:, None], Y).predict(X[:, None])


@pytest.mark.parametrize("x", [pa.table({"a": X, "b": Y}), pd.DataFrame({"a": X, 0: Y})])
def test_arrow_tables_and_mixed_names_are_read(x):
    fitted = fit_regressor(LinearRegression(), x, np.where(X == 3, np.nan, X - 2 * Y))
    np.testing.assert_allclose(fitted.predict(x).median, X - 2 * Y)


@pytest.mark.parametrize("fitted_on", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("asked_on", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name_in_any_kind_of_table(fitted_on, asked_on):
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    lines = pf.QuantileRegression([0.5]).fit(fitted_on({"a": a, "b": b}), 2 * a - b)
    assert lines.predict(asked_on({"b": [1.0], "a": [5.0]})).median == pytest.approx([9])
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        lines.predict(asked_on({"c": [1.0], "a": [5.0]}))
