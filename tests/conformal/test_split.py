import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from probfc.conformal import conformal_rank, split_conformal
from probfc.conformal.split import fewest_scores

SCORES = [0.4, 1.1, 0.7, 2.3, 0.2, 1.6, 0.9, 3.0, 1.3]


@pytest.mark.parametrize(
    "n, alpha, rank",
    [
        (9, 0.2, 8),
        (19, 0.1, 18),
        (99, 0.1, 90),
        (149, 0.18, 123),
        (9, 1 - 0.9, 9),
        (99, 1 - 0.93, 93),
        (99, np.float32(0.01), 99),
        (0, 0.5, 1),
    ],
)
def test_known_ranks(n, alpha, rank):
    assert conformal_rank(n, alpha) == rank


@given(st.integers(1, 10**4), st.integers(1, 999))
def test_rank_is_that_of_the_decimal_meant(thousands, permille):
    for n in (thousands, 1000 * thousands - 1):
        exact = math.ceil((n + 1) * (1 - Fraction(permille, 1000)))
        assert conformal_rank(n, permille / 1000) == exact
        assert conformal_rank(n, 1 - (1000 - permille) / 1000) == exact


@given(st.integers(1, 499))
def test_fewest_scores_is_where_the_threshold_turns_finite(permille):
    alpha = permille / 1000
    n = fewest_scores(alpha)
    assert conformal_rank(n, alpha) <= n
    assert conformal_rank(n - 1, alpha) > n - 1


def test_known_thresholds():
    assert split_conformal(SCORES, 0.2) == 2.3
    assert split_conformal([np.nan, *SCORES, None], 0.2) == 2.3
    assert split_conformal(SCORES, 0.05) == math.inf


@pytest.mark.parametrize("n, alpha", [(9, 0.2), (30, 0.1), (12, 0.5)])
def test_coverage_over_all_ranks_is_exact_and_ties_raise_it(n, alpha):
    def covered(scores):
        return sum(s <= split_conformal(np.delete(scores, i), alpha) for i, s in enumerate(scores))

    assert covered(np.arange(n + 1)) == conformal_rank(n, alpha)
    assert covered(np.arange(n + 1) // 4) >= conformal_rank(n, alpha)


def test_coverage_given_the_calibration_set_is_beta():
    sets = np.random.default_rng(0).uniform(size=(2000, 19))
    coverage = [split_conformal(scores, 0.1) for scores in sets]  # a uniform's CDF is the identity
    assert stats.kstest(coverage, stats.beta(18, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "scores, alpha, message", [(SCORES, 90, "alpha"), ([], 0.1, "empty"), (np.eye(3), 0.1, "shape")]
)
def test_refusals(scores, alpha, message):
    with pytest.raises(ValueError, match=message):
        split_conformal(scores, alpha)
