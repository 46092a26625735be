"""What each folded solution's text says of the numbers that it prints.

An entry holds words that the text must have, and a test of the printed numbers `n`. The test may
also take `lesson`, which is all that the lesson's own cells print.
"""

import inspect
import re

import numpy as np
from pytest import approx

from tests.course.pages import NUMBER


def numbers(text):
    return np.array(NUMBER.findall(text), float)


def shown_in(lesson, value, decimals):
    """Whether the lesson prints this number, to so many decimals."""
    return np.isclose(numbers(lesson).round(decimals), round(value, decimals)).any()


CLAIMS = {
    "expected_shortage": ("serves 99% of demand", lambda n: round(n[0], 2) == 0.99),
    "crps_gaussian": ("", lambda n, lesson: shown_in(lesson, n[0], 3)),
    "fair_crps": ("too high", lambda n: n[1] == approx(n[0], abs=0.02) and n[2] > n[0] + 0.1),
    "gp_average": ("about six times", lambda n: round(n[0] / n[1]) == 6),
    "leave_one_out": ("near 90%", lambda n: n[0] == approx(0.9, abs=0.045)),
    "likelihood_gradient": ("", lambda n: np.abs(n).max() <= 0.01),
    "kalman_likelihood": ("gives the number above", lambda n: n[0] == n[1]),
    "local_quantile": ("", lambda n: n[:4] == approx(n[4:], rel=0.2)),
    "split_conformal": ("a little over 92%", lambda n: n[0] == approx(24 / 26, abs=0.012)),
    "group_conformal": ("All now cover more than 80%", lambda n: n[1::2].min() > 0.8),
    "weighted_conformal": ("half the library's width", lambda n: n[0] == approx(n[1])),
    "jackknife_plus": ("Both give 1 to 14", lambda n: n == approx([1, 14, 1, 14])),
    "delayed_tracking": (
        "The coverage holds, but the intervals are wider",
        lambda n: n[[1, 4]] == approx([90, 90], abs=2) and n[5] > n[2],
    ),
    "stock_out": ("two deliveries runs out more often", lambda n: n[1] > n[0]),
    "variogram_score": ("", lambda n: n[0] < n[1]),
    "step_evidence": (
        "starts in 1899, with a probability of about three in four",
        lambda n: n[0] == 1899 and n[1] == approx(0.75, abs=0.04),
    ),
    "combination_weights": (
        "about 1.2, and equal weights 0.84",
        lambda n: round(n[0], 1) == 1.2 and n[1] == approx(0.84),
    ),
    "reconcile": (
        "what we found by hand",
        lambda n, lesson: all(shown_in(lesson, value, 1) for value in n),
    ),
    "exponential_smoothing": ("the mean of all the values so far", lambda n: n[0] == n[1]),
    "predictive_cdf": (
        "near their five levels, and a single one is off by a few hundredths",
        lambda n: n[:5] == approx([0.05, 0.25, 0.5, 0.75, 0.95], abs=0.03) and 0.01 < n[5] < 0.07,
    ),
}


def hold_to_its_text(solution, printed, lesson):
    """A solution that prints numbers must have a claim, in its own words, that they bear out."""
    n = numbers(re.sub(r"\w+: correct\.", "", printed))
    if not len(n):
        return
    (name,) = re.findall(r"(\w+): correct\.", printed)
    assert name in CLAIMS, f"say in tests/course/claims.py what {name}'s text claims of {n}"
    words, holds = CLAIMS[name]
    assert words in solution, f"{name}'s text no longer says {words!r}"
    wants_lesson = "lesson" in inspect.signature(holds).parameters
    assert holds(n, lesson) if wants_lesson else holds(n), f"{name} says {words!r}, but prints {n}"
