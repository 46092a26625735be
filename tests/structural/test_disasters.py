"""A quick count of the forecasts that go badly wrong, on bundled series with faults put in."""

import numpy as np
import pytest

import probfc as pf
from tests.benchmarks.accuracy.disasters import DISASTER, MODELS, trials


def cases(rng):
    data = pf.datasets
    monthly = data.el_nino(), data.us_employment(), data.us_employment("construction")
    for series in (*monthly, data.seattle_weather(), data.seattle_weather("wind")):
        y = series.to_frame()["value"]
        for end in rng.integers(60, len(y) - 12, 3):
            yield y.iloc[max(end - 250, 0) : end], y.to_numpy()[end : end + 12], None


@pytest.mark.parametrize("name", MODELS)
def test_there_are_next_to_no_disasters(name):
    ratios = trials(MODELS[name], cases(np.random.default_rng(0)))["ratio"]
    assert len(ratios) == 45 and (ratios > DISASTER).sum() <= 1 and ratios.max() < 10
