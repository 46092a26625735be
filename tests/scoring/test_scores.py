"""Each score against its known value, its slow definition, and awkward input."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from probfc import scoring as s
from probfc.examples import scores

TAUS = [0.1, 0.25, 0.5, 0.75, 0.9]
numbers = st.floats(-100, 100)
levels = st.floats(0.01, 0.99)


def integral_form(cdf, y):
    below = integrate.quad(lambda x: cdf(x) ** 2, -np.inf, y)[0]
    return below + integrate.quad(lambda x: (1 - cdf(x)) ** 2, y, np.inf)[0]


def kernel_form(y, paths, fair):
    m = paths.shape[-1]
    pairs = np.linalg.norm(paths[..., None] - paths[..., None, :], axis=-3).sum(axis=(-1, -2))
    return np.linalg.norm(paths - y[..., None], axis=-2).mean(-1) - pairs / (2 * m * (m - fair))


@pytest.mark.parametrize(
    "score, expected",
    [
        (lambda: [s.pinball([2, 4, 5, 7, 12], q, 0.7).mean() for q in (5, 7, 12)], [1.5, 1.3, 1.8]),
        (lambda: s.crps_gaussian(1, mu=0.3, sigma=1.5), 0.478549),
        (lambda: s.crps_gaussian([10, 0], mu=[10, 0], sigma=[2, 1]), [0.467390, 0.233695]),
        (lambda: s.crps_gaussian([7, 3, 1], mu=[5, 1, 1], sigma=0), [2, 2, 0]),
        (lambda: s.crps_mixture(0.5, mu=[-1, 2], sigma=[0.5, 1], weights=[0.3, 0.7]), 0.608777),
        (lambda: s.crps_lognormal(3, mu=1, sigma=0.5), 0.350803),
        (lambda: s.crps_lognormal([1, 3, 0], mu=0, sigma=0), [0, 2, 1]),
        (lambda: s.crps_student_t(1, df=5), 0.603831),
        (lambda: s.crps_student_t([1, 3], df=5, mu=1, sigma=0), [0, 2]),
        (lambda: s.crps_student_t(0, df=1e12), 0.233695),
        (lambda: s.crps_ensemble(3, [1, 2, 4, 7]), 0.75),
        (lambda: s.crps_ensemble(3, [7, 2, 4, 1], fair=True), 1 / 3),
        (lambda: s.weighted_interval_score(11, [2, 4, 5, 7, 10], TAUS), 3.82),
        (lambda: s.weighted_interval_score(13, [12, 10, 8], [0.1, 0.5, 0.9]), 61 / 15),
        (lambda: s.energy_score([3, 0], [[0, 3, 6], [0, 4, 0]]), 14 / 9),
        (lambda: s.mase([5, 8], [6, 6], history=[1, 9, 3, 13], season=2), 0.5),
        (lambda: s.mase([5, np.nan], [6, 6], history=[1, np.nan, 3, 7]), 0.25),
        (lambda: s.mase([[5, 8], [1, 1]], 6, history=[[1, 3], [0, 10]]), [0.75, 0.5]),
        (lambda: s.scaled_pinball([5], [[4, 8]], [0.1, 0.9], history=[0, 2]), 0.1),
        (lambda: s.weighted_quantile_loss([-10, 30, np.nan], [[-8], [24], [0]], [0.5]), 0.2),
        (lambda: s.quantile_coverage([1, 2, 3, np.nan], [1, 2.5], [0.3, 0.7]), [1 / 3, 2 / 3]),
    ],
)
def test_known_values(score, expected):
    assert_allclose(score(), expected, atol=6e-7)


@pytest.mark.parametrize("y", [-3.0, 0.0, 0.7, 9.0])
def test_closed_forms_equal_the_integral(y):
    def mixed(x):
        return stats.norm.cdf(x, [-1, 2, 3], [0.5, 1, 2]) @ [0.2, 0.5, 0.3]

    for score, cdf in [
        (s.crps_gaussian(y, mu=0.3, sigma=1.5), stats.norm(0.3, 1.5).cdf),
        (s.crps_lognormal(y, mu=0.5, sigma=0.8), stats.lognorm(0.8, scale=np.exp(0.5)).cdf),
        (s.crps_student_t(y, df=2.5, mu=1, sigma=2), stats.t(2.5, 1, 2).cdf),
        (s.crps_mixture(y, mu=[-1, 2, 3], sigma=[0.5, 1, 2], weights=[0.2, 0.5, 0.3]), mixed),
    ]:
        assert score == pytest.approx(integral_form(cdf, y), rel=1e-6)


def test_the_forms_of_the_crps_agree():
    d, taus = stats.norm(0.3, 1.5), (np.arange(20_000) + 0.5) / 20_000
    integral = s.crps_integral(1, cdf=d.cdf, quantile=d.ppf)
    forms = [
        integral,
        s.crps_ensemble(1, d.ppf(taus)),
        s.weighted_interval_score(1, d.ppf(taus), taus),
    ]
    assert_allclose(forms, 0.478549, atol=1e-6)


def test_log_scores_equal_scipy():
    y = np.array([-60, 0.2, 3, np.nan])
    assert_allclose(s.log_score_gaussian(y, mu=1, sigma=2), -stats.norm.logpdf(y, 1, 2))
    assert_allclose(s.log_score_student_t(y, df=3, mu=1, sigma=2), -stats.t.logpdf(y, 3, 1, 2))
    terms = np.log([0.3, 0.7]) + stats.norm.logpdf(y[:3, None], [0, 2], [1, 0.5])
    mixed = s.log_score_mixture(y, mu=[0, 2], sigma=[1, 0.5], weights=[0.3, 0.7])
    assert_allclose(mixed, [*-np.logaddexp(*terms.T), np.nan])
    assert_array_equal(s.log_score_gaussian([1, 2], mu=1, sigma=0), [-np.inf, np.inf])
    assert_array_equal(s.log_score_mixture([1, 2], mu=[1, 3], sigma=0), [-np.inf, np.inf])


@pytest.mark.parametrize("fair", [False, True])
@pytest.mark.parametrize("shape", [(3, 2), (4000, 3, 7), (2, 3, 4, 10), (2, 300)])
def test_sample_scores_equal_all_pairs(shape, fair):
    rng = np.random.default_rng(0)
    y, paths = 1e6 + rng.normal(size=shape[:-1]), 1e6 + rng.normal(size=shape).round(1)
    assert_allclose(s.energy_score(y, paths, fair=fair), kernel_form(y, paths, fair), atol=1e-12)
    one_step = y[..., None], paths[..., None, :]
    assert_allclose(s.crps_ensemble(y, paths, fair=fair), kernel_form(*one_step, fair), atol=1e-12)
    assert_allclose(s.energy_score(*one_step), s.crps_ensemble(y, paths), atol=1e-12)


def test_blocks_do_not_change_the_quantile_scores():
    rng = np.random.default_rng(1)
    y, q = rng.normal(size=(90, 200)), rng.normal(size=(90, 200, 5))
    slow = (y[..., None] - q) * (np.array(TAUS) - (y[..., None] < q))
    assert_allclose(s.pinball(y, q, TAUS), slow)
    assert_allclose(s.weighted_interval_score(y, q, TAUS), 2 * slow.mean(axis=-1))


@given(numbers, numbers, numbers, levels)
def test_pinball_identities(y, a, b, alpha):
    lower, upper = sorted([a, b])
    assert 2 * s.pinball(y, a, 0.5) == pytest.approx(abs(y - a))
    both = s.pinball(y, lower, alpha / 2) + s.pinball(y, upper, 1 - alpha / 2)
    assert s.interval_score(y, lower, upper, alpha=alpha) == pytest.approx(2 / alpha * both)


@given(numbers, st.lists(numbers, min_size=5, max_size=5))
def test_sorting_never_raises_the_loss(y, q):
    assert s.pinball(y, sorted(q), TAUS).sum() <= s.pinball(y, q, TAUS).sum() + 1e-9


@pytest.mark.parametrize("score", [s.crps_gaussian, s.log_score_gaussian])
def test_the_truth_scores_best(score):
    y = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    means = [score(y, mu=m, sigma=v).mean() for m, v in [(0, 1), (0.1, 1), (0, 0.9), (0, 1.1)]]
    assert np.argmin(means) == 0


def test_unbounded_and_empty_intervals():
    lower, upper = [-np.inf, -np.inf, 6, np.inf, np.inf, 5], [np.inf, 4, 4, -np.inf, np.inf, 5]
    assert_array_equal(s.interval_width(lower, upper), [np.inf, np.inf, 0, 0, 0, 0])
    scores = s.interval_score(5, lower, upper, alpha=0.2)
    assert_array_equal(scores, [np.inf, np.inf, 20, np.inf, np.inf, 0])
    assert s.coverage(5, lower, upper) == 2 / 6
    assert s.sharpness([0, 6], [3, 4]) == 1.5


SCORES = {
    "pinball": lambda y, x: s.pinball(y, x[:, 0], 0.3),
    "levels": lambda y, x: s.pinball(y, x, TAUS)[:, 1],
    "wis": lambda y, x: s.weighted_interval_score(y, x, TAUS),
    "interval": lambda y, x: s.interval_score(y, x[:, 0], x[:, 4], alpha=0.2),
    "ensemble": lambda y, x: s.crps_ensemble(y, x),
    "gaussian": lambda y, x: s.crps_gaussian(y, mu=x[:, 0], sigma=x[:, 1]),
    "student": lambda y, x: s.crps_student_t(y, df=4, mu=x[:, 0], sigma=x[:, 1]),
    "mixture": lambda y, x: s.crps_mixture(y, mu=x, sigma=x),
}
Y, X = np.array([3.0, 200, 9]), np.arange(1.0, 16).reshape(3, 5)


@pytest.mark.parametrize("score", SCORES.values(), ids=SCORES)
def test_input_as_users_hold_it(score):
    clean, x = score(Y, X), X.copy()
    assert clean.shape == (3,)
    for y in [
        list(Y),
        Y.astype("uint8"),
        Y.astype("f4"),
        Y[:, None],
        pd.DataFrame(Y),
        pl.Series(Y),
    ]:
        assert_allclose(score(y, x), clean, strict=True)
    assert_array_equal(x, X)
    assert_allclose(score(Y, X.astype("uint8")), clean)
    for unit in (1e-9, 1e9):
        assert_allclose(score(Y * unit, X * unit), clean * unit)
    gap = [3, None, 9]
    nullable = [pd.Series(gap, dtype=dtype) for dtype in ("Int64", "double[pyarrow]")]
    for y in [gap, np.ma.array(Y, mask=[0, 1, 0]), pl.Series(gap), *nullable]:
        assert_allclose(score(y, X), clean * [1, np.nan, 1])


@pytest.mark.parametrize("score", SCORES.values(), ids=SCORES)
def test_bad_input_is_refused(score):
    for y, x, message in [
        ([1, np.inf, 2], X, "y is inf at position 1"),
        ([1, np.nan, 2], np.where(X == 6, np.nan, X), r"is NaN at position \(?1"),
        ([], X, "y is empty"),
        ([1, 2], X, "do not pair up"),
        (["1", "2", "3"], X, "y holds text"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            score(y, x)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: s.pinball(1, 1, 95), "tau is 95"),
        (lambda: s.pinball(np.ones((3, 1)), np.ones(4), 0.5), "do not pair up"),
        (lambda: s.interval_score(1, 0, 2, alpha=90), "alpha is 90"),
        (lambda: s.crps_gaussian(1, mu=0, sigma=-1), "sigma is -1"),
        (lambda: s.crps_ensemble(1, [2], fair=True), "two members"),
        (lambda: s.crps_ensemble(1, [2, np.inf]), "members is inf"),
        (lambda: s.crps_mixture(1, mu=[0, 1], sigma=1, weights=[1, 1]), "sum of weights is 2"),
        (lambda: s.crps_mixture(1, mu=[[0], [1]], sigma=[1, 2]), "last axis"),
        (lambda: s.crps_student_t(1, df=1), "df is 1"),
        (lambda: s.weighted_interval_score(1, [1, 2], TAUS), "one quantile for each level"),
        (lambda: s.weighted_quantile_loss([0, 0], [[1], [1]], [0.5]), "y is 0"),
        (lambda: s.mase([1], [2], history=[0.1] * 30), "never changes"),
        (lambda: s.mase([1], [2], history=[1, 2], season=2), "needs 3"),
        (lambda: s.coverage([np.nan], 0, 1), "missing everywhere"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_memory_stays_near_the_size_of_the_input():
    x = np.random.default_rng(0).normal(size=(400, 2000))
    tracemalloc.start()
    s.crps_ensemble(x[:, 0], x)
    s.energy_score(x[:2, 0], x[:2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


def test_example(capsys):
    scores.main()
    output = capsys.readouterr().out
    assert output.count("0.478549") == 4
    assert all(text in output for text in ["= 1.3", "8: the forecast +/- 2.3", "+/- inf"])
