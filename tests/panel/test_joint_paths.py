import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import probfc as pf
from probfc.forecasters.panel import copula

DAYS = pd.date_range("2024", periods=200)


def correlation(paths, a, b, steps=(0, 0)):
    return np.corrcoef(paths[a].draws[steps[0]], paths[b].draws[steps[1]])[0, 1]


@pytest.mark.parametrize("model", [pf.StructuralGP(), pf.Climatology()], ids=repr)
@pytest.mark.parametrize("shared", [0, 2])
def test_the_total_has_the_spread_that_the_shared_shocks_give(model, shared):
    rng = np.random.default_rng(0)
    values = 50 + shared * rng.normal(size=100) + rng.normal(size=(12, 100))
    paths = pf.forecast(dict(enumerate(values)), 3, model=model).paths(2000, rng=0)
    total = sum(each.draws for each in paths.values())
    one = np.mean([each.draws.std(axis=1) for each in paths.values()], axis=0)
    assert_allclose(one, np.hypot(1, shared), rtol=0.35)
    assert_allclose(
        total.std(axis=1) / one, np.hypot(12**0.5, 12 * shared) / np.hypot(1, shared), 0.15
    )


def test_series_are_matched_by_date_and_not_by_row():
    shock = np.random.default_rng(1).normal(size=200)
    panel = {
        "a": pd.Series(shock, DAYS),
        "behind": pd.Series(shock, DAYS)[:-1],
        "opposite": pd.Series(-shock, DAYS)[50:],
        "years ago": pd.Series(shock, DAYS - pd.Timedelta(days=1000)),
    }
    paths = pf.forecast(panel, 2, model=pf.Climatology()).paths(2000, rng=0)
    assert correlation(paths, "a", "behind", (0, 1)) > 0.9
    assert abs(correlation(paths, "a", "behind")) < 0.25
    assert correlation(paths, "a", "opposite") < -0.75
    assert abs(correlation(paths, "a", "years ago")) < 0.1


def test_undated_series_are_aligned_at_their_ends():
    shock = np.random.default_rng(2).normal(size=80)
    forecasts = pf.forecast({"long": shock, "short": shock[13:]}, 1, model=pf.Climatology())
    assert correlation(forecasts.paths(1000, rng=0), "long", "short") > 0.8


@pytest.mark.parametrize("kind", ["walk", "sparse counts"])
def test_each_series_keeps_the_dependence_between_its_steps(kind):
    rng = np.random.default_rng(3)
    if kind == "walk":
        draws = rng.normal(size=(12, 4000)).cumsum(axis=0)
    else:
        draws = rng.poisson(rng.gamma(2, 0.15, 4000), (12, 4000)).astype(float)
    again = copula.reorder(draws, copula.step_factor(draws) @ rng.normal(size=draws.shape))
    assert_allclose(again.sum(axis=0).std(), draws.sum(axis=0).std(), rtol=0.07)


@given(st.integers(1, 6), st.integers(1, 40), st.integers(1, 5), st.integers(0, 99))
def test_reordering_leaves_every_marginal_as_it_was(steps, n, distinct, seed):
    rng = np.random.default_rng(seed)
    draws = rng.integers(distinct, size=(steps, 40)).astype(float)
    again = copula.reorder(draws, copula.step_factor(draws) @ rng.normal(size=(steps, n)))
    assert_array_equal(np.sort(again), np.sort(draws[:, :n]))


def test_paths_repeat_with_a_seed_and_too_many_are_refused():
    forecasts = pf.forecast({"a": [1, 3, 2, 4], "b": [7, 7, 7]}, 2, model=pf.Naive())
    assert_array_equal(forecasts.paths(5, rng=1)["a"].draws, forecasts.paths(5, rng=1)["a"].draws)
    assert_array_equal(forecasts.paths(5)["b"].draws, 7)
    with pytest.raises(MemoryError, match="lower n"):
        forecasts.paths(10**13)


def test_a_shock_that_reaches_one_series_a_step_later_widens_their_total():
    shocks = np.random.default_rng(0).normal(size=251)
    histories = [pf.Series(np.zeros(250))] * 2
    E = copula.error_matrix(histories, [shocks[1:], shocks[:-1]])
    # Windows of six steps have five of their shocks in common.
    assert E[0] @ E[1] == pytest.approx(5 / 6, abs=0.05)
