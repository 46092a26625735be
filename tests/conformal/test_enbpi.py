import pickle

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import probfc as pf
from probfc.conformal import split_conformal
from probfc.forecasters.simple.enbpi import block_bootstrap

AR = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=1200))


@example(11, 3, 20)
@given(st.integers(6, 200), st.integers(1, 5), st.integers(2, 20))
def test_every_row_is_in_some_bag_and_out_of_some_bag(rows, block, members):
    bags = block_bootstrap(rows, block, members, np.random.default_rng(0))
    held = np.array([np.isin(np.arange(rows), bag) for bag in bags])
    assert held.any(axis=0).all() and not held.all(axis=0).any() and held.any(axis=1).all()


def test_intervals_are_those_of_the_slow_definition():
    model = pf.EnbPI(LinearRegression(), [1, 3], alpha=0.2, members=4, window=25)
    fitted = model.fit(AR[:50]).update(AR[:60])

    def predict(t, h):
        ends = []
        for member, bag in zip(fitted.members, fitted.bags):
            path = list(AR[: t - h + 1])
            for _ in range(h):
                path.append(member.model.predict([[path[-1], path[-3]]])[0])
            ends += [path[-1]] * (t not in bag)
        return np.mean(ends)

    for h, (lower, upper) in enumerate(zip(*fitted.forecast(4).interval()), start=1):
        half = split_conformal([abs(AR[t] - predict(t, h)) for t in range(35, 60)], 0.2)
        np.testing.assert_allclose([lower, upper], predict(59 + h, h) + np.array([-half, half]))


def test_widths_are_those_of_the_process():
    fitted = pickle.loads(pickle.dumps(pf.EnbPI(LinearRegression(), 1).fit(AR)))
    expected = 2 * 1.645 * np.sqrt(np.cumsum(0.64 ** np.arange(5)))
    np.testing.assert_allclose(fitted.forecast(5).width, expected, rtol=0.1)
    np.testing.assert_allclose(fitted.forecast(1).upper, fitted.forecast(5).upper[:1])


def test_a_model_that_memorises_its_rows_still_covers():
    model = pf.EnbPI(KNeighborsRegressor(1), 2, members=5, window=200)
    run = pf.backtest(model, AR, horizon=1, origins=100, step=3, refit=None)
    assert run.summary()["coverage"] > 0.82


def test_missing_values_at_the_end_push_the_steps_out():
    fitted = pf.EnbPI(LinearRegression(), 2, members=3, side="upper").fit(AR[:200])
    late = fitted.update(np.r_[AR[:200], np.nan, np.nan]).forecast(2)
    np.testing.assert_allclose(late.upper, fitted.forecast(4).upper[2:])
    assert (late.lower == -np.inf).all()


def test_regressors_are_used():
    x = np.random.default_rng(1).normal(size=103)
    forecast = pf.EnbPI(LinearRegression(), 1, members=3).fit(5 * x[:100], x).forecast(3)
    np.testing.assert_allclose(forecast.interval(), [5 * x[100:]] * 2)


def test_bounds_on_counts_are_counts():
    y = np.random.default_rng(0).poisson(0.5, 400)
    lower, upper = pf.EnbPI(LinearRegression(), lags=1).fit(y).forecast(1).interval()
    assert (lower, upper) == (0, 1)  # these hold 91% of a Poisson(0.5)
