"""Weighted, Mondrian and CV+ against their definitions, their guarantees, and other libraries."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import probfc as pf
from probfc.conformal import calibrate, cross_calibrate


class Zero:
    def predict(self, x):
        return np.zeros(len(x))


def itself(x):
    return x


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    return x, rng.normal(x.sum(axis=1), np.exp(x[:, 0] / 2))


@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(0, 4)), min_size=1, max_size=12),
    st.integers(0, 6),
    st.sampled_from(["0.1", "0.2", "0.25", "0.5", "0.7"]),
    st.sampled_from([1, 0.1, 1e-300, 1e307]),
)
def test_the_weighted_threshold_is_its_definition_in_exact_fractions(pairs, new, alpha, unit):
    scores, weights = zip((3, 1), *pairs)
    needed = (1 - Fraction(alpha)) * (sum(weights) + new)
    reached = [s for s in scores if sum(w for t, w in zip(scores, weights) if t <= s) >= needed]
    fitted = calibrate(Zero(), weights, scores, float(alpha), weight=lambda x: unit * x)
    assert fitted.predict([new]).upper == min(reached, default=np.inf)


@pytest.mark.parametrize(("n", "alpha"), [(8, 0.1), (9, 1 - 0.9), (99, 0.1), (149, 0.18)])
def test_equal_weights_and_one_group_are_split_conformal(n, alpha):
    x, y = rows(n)
    plain = calibrate(Zero(), x, y, alpha).predict(x).upper
    for option in "weight", "group":
        same = {option: lambda x: np.full(len(x), 0.3)}
        assert_array_equal(calibrate(Zero(), x, y, alpha, **same).predict(x).upper, plain)


def test_weights_keep_the_coverage_under_a_shift():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        x, new = rng.normal(size=300), rng.normal(1, 1, 100)
        y, y_new = rng.normal(0, np.exp(x / 2)), rng.normal(0, np.exp(new / 2))
        both = calibrate(Zero(), x, y), calibrate(Zero(), x, y, weight=np.exp)
        covered.append([each.predict(new).covers(y_new).mean() for each in both])
    plain, weighted = np.mean(covered, axis=0)
    assert plain < 0.8 and 0.895 < weighted < 0.925


def test_each_group_has_the_coverage_of_its_own_rank():
    rng, spread = np.random.default_rng(0), np.repeat([1, 10, 100], [9, 14, 39])
    new, covered = np.repeat([1, 10, 100], 50), []
    for _ in range(600):
        fitted = calibrate(Zero(), spread, rng.normal(0, spread), 0.1, group=itself)
        covered.append(fitted.predict(new).covers(rng.normal(0, new)).reshape(3, -1).mean(axis=1))
    assert_allclose(np.mean(covered, axis=0), [9 / 10, 14 / 15, 36 / 40], atol=0.012)


def test_groups_agree_with_crepes():
    crepes = pytest.importorskip("crepes")
    (x, y), (new, _) = rows(500), rows(50, seed=1)
    line = LinearRegression().fit(*rows(50, seed=2))

    def group(x):
        return np.digitize(x[:, 0], [-1, 0, 1])

    # At a level that floats hold exactly: crepes takes one rank more where 1 - 0.9 rounds down.
    theirs = crepes.ConformalRegressor().fit(y - line.predict(x), bins=group(x))
    bounds = theirs.predict_int(line.predict(new), bins=group(new), confidence=7 / 8)
    assert_allclose(calibrate(line, x, y, 1 / 8, group=group).predict(new).interval(), bounds.T)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_small_unobserved_or_unseen_group_is_unbounded(table):
    x, y = table({"shop": list("aaabc")}), [1, 3, 2, 1, np.nan]
    fitted = calibrate(Zero(), x, y, 0.25, group=lambda x: x["shop"])
    lower, upper = fitted.predict(table({"shop": list("dcba")})).interval()
    assert upper.tolist() == (-lower).tolist() == [np.inf, np.inf, np.inf, 3]


def test_weights_act_within_each_group():
    x, y = rows(200)
    options = {"alpha": 0.2, "weight": lambda x: np.exp(x[:, 1]) * (x[:, 0] < 1)}
    both = calibrate(Zero(), x, y, group=lambda x: np.floor(x[:, 0]), **options).predict(x)
    own = np.floor(x[:, 0]) == 0
    assert_array_equal(
        both.upper[own], calibrate(Zero(), x[own], y[own], **options).predict(x[own]).upper
    )
    assert np.isinf(both.upper[x[:, 0] >= 1]).all()  # groups that have no weight


@pytest.mark.parametrize(
    ("option", "function", "message"),
    [
        ("weight", lambda x: x - 2, "is -1 at position 0"),
        ("weight", lambda x: x * np.nan, "NaN"),
        ("weight", lambda x: x * np.inf, "finite"),
        ("weight", lambda x: 0 * x, "0 at every"),
        ("weight", lambda x: 1.0, "3 rows"),
        ("weight", [1, 1, 1], "function"),
        ("group", lambda x: "a", "one label for each row"),
        ("group", lambda x: ["a", None, "b"], "missing at position 1"),
        ("group", lambda x: x * np.nan, "missing at position 0"),
        ("group", list("abc"), "function"),
    ],
)
def test_bad_weights_and_labels_are_refused(option, function, message):
    with pytest.raises((ValueError, TypeError), match=f"{option}.*{message}"):
        calibrate(Zero(), [1, 2, 3], [1, 2, 3], **{option: function})


@pytest.mark.parametrize("model", [LinearRegression(), KNeighborsRegressor(2)], ids=repr)
@pytest.mark.parametrize(("n", "folds"), [(30, 30), (203, 10), (64, 2)])
def test_cv_plus_agrees_with_mapie(model, n, folds):
    mapie = pytest.importorskip("mapie.regression")
    (x, y), (new, _) = rows(n), rows(40, seed=1)
    ours = cross_calibrate(model, x, y, 0.1, folds)
    theirs = mapie.CrossConformalRegressor(model, 0.9, cv=PredefinedSplit(ours.fold))
    bounds = theirs.fit_conformalize(x, y).predict_interval(new)[1][..., 0]
    assert_allclose(ours.predict(new).interval(), bounds.T)


@pytest.mark.parametrize("side", ["both", "upper", "lower"])
@pytest.mark.parametrize("score", ["absolute", "scaled", "cqr"])
def test_cv_plus_is_its_definition_for_every_score(score, side):
    (x, y), (new, _) = rows(90), rows(20, seed=1)
    model = pf.GP(pf.kernels.RBF(lengthscale=1.0, amplitude=2.0), noise_std=0.5)
    fitted = cross_calibrate(model, x, y, 0.2, 3, score=score, side=side)
    lowers, uppers = [], []
    for i, fold in enumerate(fitted.fold):
        d = model.fit(x[fitted.fold != fold], y[fitted.fold != fold]).predict([x[i], *new])
        low, high = (
            d.interval(alpha=0.2 if side == "both" else 0.4) if score == "cqr" else [d.mean] * 2
        )
        scale = d.std if score == "scaled" else np.ones(21)
        misses = {"lower": low[0] - y[i], "upper": y[i] - high[0]}
        s = misses.get(side, max(misses.values())) / scale[0]
        lowers.append((low - s * scale)[1:])
        uppers.append((high + s * scale)[1:])
    k, (lower, upper) = math.ceil(91 * 0.8), fitted.predict(new).interval()
    assert_allclose(lower, -np.inf if side == "upper" else np.sort(lowers, axis=0)[-k])
    assert_allclose(upper, np.inf if side == "lower" else np.sort(uppers, axis=0)[k - 1])


class LeastSquares:
    def fit(self, x, y):
        self.slopes = np.linalg.lstsq(x, y)[0]

    def predict(self, x):
        return x @ self.slopes


@pytest.mark.parametrize(("features", "folds"), [(2, 5), (19, 20)])  # the second is unstable
def test_cv_plus_covers(features, folds):
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        x = rng.normal(size=(120, features))
        y = rng.normal(x.sum(axis=1))
        fitted = cross_calibrate(LeastSquares(), x[:20], y[:20], 0.1, folds)
        covered.append(fitted.predict(x[20:]).covers(y[20:]).mean())
    assert 0.88 < np.mean(covered) < 0.97


def test_cv_plus_on_too_few_rows_is_unbounded_and_on_ties_covers():
    assert cross_calibrate(DummyRegressor(), range(8), range(8)).predict([0]).width == np.inf
    constant = pf.GP(pf.kernels.RBF(lengthscale=1.0, amplitude=0.0), noise_std=1e-30)
    for model in DummyRegressor(), constant:
        assert cross_calibrate(model, range(30), [0.1] * 30).predict([3]).covers(0.1) == 1


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_cv_plus_hands_tables_to_a_pipeline_and_skips_unobserved_rows(table):
    x, y = table({"shop": list("ab" * 15)}), np.r_[np.nan, np.arange(1, 30) % 2 * 10]
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"])), LinearRegression())
    fitted = pickle.loads(pickle.dumps(cross_calibrate(model, x, y)))
    assert len(fitted.scores) == 29
    assert_allclose(fitted.predict(x[:2]).interval(), [[0, 10]] * 2, atol=1e-9)


def test_cv_plus_bounds_counts_by_whole_numbers():
    x = np.linspace(0, 3, 30)
    kernel, y = pf.kernels.RBF(lengthscale=1.0, amplitude=1.0), np.random.default_rng(0).poisson(x)
    model = pf.GP(kernel, likelihood=pf.likelihoods.Poisson())
    bounds = np.array(cross_calibrate(model, x, y, folds=3).predict(x).interval())
    assert bounds.min() == 0 and not (bounds % 1).any()


@pytest.mark.parametrize("kind", ["missing", "text", "sparse"])
def test_a_matrix_reaches_the_estimator_as_it_is(kind):
    y = np.arange(40.0) % 2
    x, first = {
        "missing": (np.where(y, np.nan, 0)[:, None], SimpleImputer(add_indicator=True)),
        "text": (np.where(y, "a", "b")[:, None], OneHotEncoder()),
        "sparse": (sparse.csr_matrix(y[:, None]), "passthrough"),
    }[kind]
    model = make_pipeline(first, LinearRegression())
    for fitted in cross_calibrate(model, x, y), calibrate(model.fit(x, y), x, y):
        assert_allclose(fitted.predict(x[:2]).interval(), [[0, 1], [0, 1]], atol=1e-6)


def test_folds_of_a_vector_are_vectors():
    x = np.arange(20.0)
    kernel = pf.kernels.RBF(lengthscale=1, amplitude=1)
    gp = pf.GP(kernel, noise_std=1, mean=lambda x: x + np.ones(len(x)))
    assert_allclose(cross_calibrate(gp, x, x + 1).predict([30]).interval(), 31)
