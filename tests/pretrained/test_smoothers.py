"""The filters against their definitions, and the inputs against a history that was cut."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from probfc.forecasters.pretrained import smoothers, smoothing
from probfc.forecasters.pretrained.inputs import cases_of
from probfc.forecasters.pretrained.prior import EVENTS, KINDS, STEPS, simulate

seeds = st.integers(0, 10**6)


def with_blanks(seed, shape, share=0.3):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < share, np.nan, rng.normal(size=shape))


@given(seeds, st.floats(0.01, 1), st.integers(1, 9))
def test_smoothing_is_the_recursion_within_each_phase(seed, rate, period):
    x = with_blanks(seed, (3, 40))
    expected = np.full(x.shape, np.nan)
    for row, phase in np.ndindex(3, period):
        estimate, seen = np.nan, 0
        for t in range(phase, 40, period):
            if not np.isnan(value := x[row, t]):
                seen += 1
                estimate = (
                    value if seen == 1 else estimate + max(rate, 1 / seen) * (value - estimate)
                )
            expected[row, t] = estimate
    assert_allclose(smoothing.smooth(x, [0.5, rate], period)[1], expected, atol=1e-12)


@given(seeds, st.integers(1, 50))
def test_moving_averages_and_medians_agree_with_pandas(seed, width):
    x = pd.Series(with_blanks(seed, 40))
    expected = x.rolling(width, min_periods=1).mean()
    assert_allclose(smoothing.moving_average(x.to_numpy(), width), expected, atol=1e-12)
    assert_allclose(smoothing.moving_median(x.to_numpy()), x.rolling(3).median())
    assert smoothing.median(x.to_numpy()) == pytest.approx(x.median())


def test_the_lines_meet_a_line_whatever_its_blanks():
    x = 3 + 0.5 * np.arange(80) + 0 * with_blanks(0, 80)
    heights, slopes = smoothers.lines(x)
    assert_allclose(slopes[:, -1], 0.5, rtol=1e-3)
    assert_allclose(heights[:, -1], 3 + 0.5 * 79, rtol=1e-3)


@given(seeds, st.sampled_from([(0, 0), (4, 0), (12, 0), (7, 28), (3, 90), (52, 0)]))
def test_no_input_sees_the_future(seed, periods):
    """One pass over a stack gives, at every origin, what that series cut there gives alone."""
    rng = np.random.default_rng(seed)
    drawn = [simulate(STEPS["months"], 70, rng) for _ in range(2)]
    y, counts = map(np.array, zip(*drawn))
    edges = [0, 1, *(period + k for period in periods for k in (-2, -1, 0) if 1 < period < 70)]
    last_seen = np.maximum.accumulate(np.arange(70) * ~np.isnan(y), axis=1)
    rows = last_seen[:, [*edges, *rng.integers(70, size=2)]]
    leads = rng.integers(1, 30, (*rows.shape, 2))
    together = cases_of(y, counts, periods, rows, leads)
    for k, row in enumerate(rows[1]):
        alone = cases_of(y[1:, : row + 1], counts[1:], periods, row[None, None], leads[1:, [k]])
        first = 2 * (rows.shape[1] + k)
        for whole, cut in zip(together.take(slice(first, first + 2)), alone):
            assert_allclose(whole, cut, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_the_prior_gives_series_that_the_smoothers_can_read(step):
    rng = np.random.default_rng(0)
    y, counts = map(np.array, zip(*(simulate(step, 150, rng) for _ in range(40))))
    assert not np.isinf(y).any() and not np.isnan(y[:, 0]).any()
    assert not np.nansum(y[counts] % 1) and not (y[counts] < 0).any()
    rows = (np.arange(150) * ~np.isnan(y)).max(axis=1, keepdims=True)
    cases = cases_of(y, counts, step.periods, rows, np.full((40, 1, 1), 9))
    assert all(np.isfinite(each).all() for each in cases) and np.abs(cases.x).max() < 20


def test_the_priors_tables_hold_shares_and_ranges():
    assert sum(step.share for step in STEPS.values()) == pytest.approx(1)
    assert all(0 < share <= 1 and 0 < low <= high for share, low, high in (KINDS | EVENTS).values())
