"""Our regressors inside scikit-learn, and their distributions on the way back out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import probfc as pf
from probfc.kernels import RBF, Custom, Periodic
from probfc.regression import Estimator, as_fitted, fit_regressor

X = np.random.default_rng(0).uniform(0, 10, (60, 1))
Y = np.random.default_rng(1).normal(np.sin(X[:, 0]), 0.1)
GP = pf.GP(RBF(lengthscale=1.0, amplitude=1.0), noise_std=0.1)


@pytest.mark.filterwarnings("ignore:Estimator Estimator does not inherit")
@pytest.mark.parametrize(
    "regressor",
    [GP, pf.QuantileRegression([0.1, 0.5, 0.9])],
    ids=lambda regressor: type(regressor).__name__,
)
def test_scikit_learns_own_checks(regressor):
    results = check_estimator(Estimator(regressor), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


def test_predict_gives_the_mean_or_the_level_nearest_the_median():
    assert_allclose(Estimator(GP).fit(X, Y).predict(X), GP.fit(X, Y).predict(X).mean)
    for taus, tau in ([0.1, 0.9], 0.5), ([0.8, 0.9], 0.8):
        lines = pf.QuantileRegression(taus)
        expected = lines.fit(X, Y).predict(X).quantile(tau)
        assert_allclose(Estimator(lines).fit(X, Y).predict(X), expected)


def test_score_is_minus_the_crps_or_the_wis():
    lines = pf.QuantileRegression([0.3])
    assert Estimator(GP).fit(X, Y).score(X, Y) == -GP.fit(X, Y).predict(X).crps(Y).mean()
    assert Estimator(lines).fit(X, Y).score(X, Y) == -lines.fit(X, Y).predict(X).wis(Y).mean()


@pytest.mark.parametrize("scoring", ["neg_root_mean_squared_error", "r2", None])
def test_a_search_finds_the_lengthscale(scoring):
    grid = {"regressor__kernel__lengthscale": [1000.0, 1.0, 0.001]}
    search = GridSearchCV(Estimator(GP), grid, scoring=scoring, cv=3, error_score="raise")
    assert search.fit(X, Y).best_index_ == 1


def test_nested_options_are_set_at_any_depth():
    cauchy = Custom(lambda a, b, width: 1 / (1 + ((a - b) / width) ** 2), width=1.0)
    model = Estimator(pf.GP(RBF() * Periodic(period=7).on(0) + cauchy, solver=pf.gp.Sparse(20)))
    changes = {
        "regressor__kernel__0__1__0__period": 12.0,
        "regressor__kernel__1__width": 3.0,
        "regressor__noise_std": 0.5,
    }
    changed = clone(model).set_params(**changes)
    assert changed.regressor.kernel[0].period == 12 and model.regressor.kernel[0].period == 7
    assert {name: changed.get_params()[name] for name in changes} == changes
    assert repr(clone(model).set_params(**model.get_params())) == repr(model)
    changed.set_params(regressor__kernel__lengthscale=2.0, regressor__kernel=RBF(amplitude=3.0))
    assert changed.regressor.kernel == RBF(lengthscale=2.0, amplitude=3.0)


@pytest.mark.parametrize(
    ("name", "message"),
    [("regressor__kernel__scale", "no option 'scale'"), ("regressor__noise_std", "noise_std")],
)
def test_a_bad_option_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        Estimator(GP).set_params(**{name: -1.0})


def centred(last):
    return make_pipeline(StandardScaler(with_std=False), last)


WRAPPED = {
    "estimator": Estimator(GP),
    "pipeline": centred(Estimator(GP)),
    "one step": make_pipeline(Estimator(GP)),
    "nested": Pipeline([("skip", "passthrough"), ("inner", centred(Estimator(GP)))]),
    "search": GridSearchCV(centred(Estimator(GP)), {}, cv=2),
    "search last": centred(GridSearchCV(Estimator(GP), {}, cv=2)),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_the_whole_distribution_comes_back_out(name):
    model, direct = WRAPPED[name], GP.fit(X, Y)
    for fitted in fit_regressor(model, X, Y), as_fitted(clone(model).fit(X, Y)):
        assert_allclose(fitted.predict(X).interval(), direct.predict(X).interval())
    calibrated = pf.conformal.calibrate(clone(model).fit(X, Y), X + 0.1, Y)
    assert calibrated.score == "scaled"
    assert calibrated.threshold == pytest.approx(
        pf.conformal.calibrate(direct, X + 0.1, Y).threshold
    )
    ours, bare = (pf.OnLags(each, 2, horizon=1).fit(Y).forecast(1) for each in (model, GP))
    assert_allclose(ours.std, bare.std)


def test_a_model_that_cannot_be_rebuilt_offers_no_options():
    model = Estimator(pf.PerQuantile(lambda tau: pf.QuantileRegression([tau]), [0.1, 0.9]))
    assert list(model.set_params(**model.get_params()).get_params()) == ["regressor"]
    with pytest.raises(ValueError, match="no option 'taus'"):
        model.set_params(regressor__taus=[0.5])
