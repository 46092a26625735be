"""The five models as users call them."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import probfc as pf
from probfc.ensemble.network import MixtureNetwork
from probfc.examples import ensemble as example

METHODS = [pf.DeepEnsemble, pf.MCDropout, pf.SWAG, pf.LaplaceMLP]
MODELS = [*METHODS, pf.QuantileMLP]
TAUS = [0.05, 0.5, 0.95]
PLAIN = {"loss": "mse", "prior": 0, "folds": 0, "robust": False}


def build(cls, **options):
    return cls(TAUS, **options) if cls is pf.QuantileMLP else cls(**options)


def quick(cls, **options):
    return build(cls, **{"hidden": (8,), "steps": 40} | options)


def wave(n, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, n)
    return x, np.sin(3 * x) + noise * rng.normal(size=n)


def coverage(fitted, x, y):
    return pf.scoring.coverage(y, *fitted.predict(x).interval(alpha=0.1))


@pytest.fixture(scope="module", params=METHODS)
def heavy_tailed(request):
    x, y = wave(300, noise=0)
    y += 0.1 * np.random.default_rng(1).standard_t(2, 300)
    return request.param(hidden=(16,), steps=200).fit(x, 50 + 10 * y)


def test_variance_splits_into_epistemic_and_aleatoric(heavy_tailed):
    x = [-0.5, 0.2, 3.0]
    epistemic, aleatoric = heavy_tailed.variances(x)
    assert len(heavy_tailed.members.calibration.widths) == 2
    np.testing.assert_allclose(epistemic, heavy_tailed.latent(x).std ** 2)
    np.testing.assert_allclose(epistemic + aleatoric, heavy_tailed.predict(x).std ** 2)
    assert (epistemic > aleatoric).tolist() == [False, False, True]


@pytest.mark.parametrize("kind", ["predict", "latent"])
def test_paths_have_the_marginals_and_share_one_function(heavy_tailed, kind):
    d = getattr(heavy_tailed, kind)([0.2, 0.2, 3.0, 3.001])
    draws = d.paths(10_000, rng=0).draws
    for tau in (0.02, 0.3, 0.9):
        below = np.mean(draws <= d.quantile(tau)[:, None], axis=1)
        np.testing.assert_allclose(below, tau, atol=0.015)
    correlation = np.corrcoef(draws)
    assert correlation[2, 3] > 0.9
    epistemic = heavy_tailed.variances([0.2])[0][0]
    assert correlation[0, 1] == pytest.approx(epistemic / d.std[0] ** 2, abs=0.04)


def test_a_row_gets_the_same_answer_alone_and_among_many(heavy_tailed):
    x = np.linspace(-2, 2, 2500)
    np.testing.assert_allclose(heavy_tailed.predict(x).std[-1], heavy_tailed.predict(2.0).std)


def test_a_mixtures_variance_is_within_plus_between_its_members():
    x, y = wave(40)
    fitted = pf.DeepEnsemble(4, hidden=(8,), steps=30, **PLAIN).fit(x, y)
    members = y.mean() + y.std() * fitted.members.net(((x - x.mean()) / x.std())[:, None])[..., 0]
    noise = np.mean((y - members.mean(axis=0)) ** 2)
    np.testing.assert_allclose(fitted.predict(x).mean, members.mean(axis=0))
    np.testing.assert_allclose(fitted.predict(x).std ** 2, noise + members.var(axis=0))


def test_the_plain_ensemble_enters_at_most_eight_files():
    root, entered, (x, y) = Path(pf.__file__).parent, set(), wave(20)
    sys.setprofile(lambda frame, *_: entered.add(Path(frame.f_code.co_filename)))
    try:
        pf.DeepEnsemble(3, steps=5, **PLAIN).fit(x, y).predict(x).interval(alpha=0.1)
    finally:
        sys.setprofile(None)
    ours = [path.relative_to(root) for path in entered if path.is_relative_to(root)]
    files = {path.as_posix() for path in ours if all(part[0] != "_" for part in path.parts)}
    assert "ensemble/deep.py" in files and len(files) <= 8, files
    assert not any("tuning" in name for name in files)


@pytest.mark.parametrize("cls", METHODS)
@pytest.mark.parametrize("options", [{}, {"loss": "mse"}, {"loss": "mse", "folds": 0}])
def test_the_prior_adds_its_variance_and_changes_nothing_else(cls, options):
    none, faint, full = (
        quick(cls, prior=prior, **options).fit(*wave(40)).predict([0.3, 9])
        for prior in (0, 1e-9, 3)
    )
    np.testing.assert_allclose([faint.mean, faint.std], [none.mean, none.std], rtol=1e-6)
    np.testing.assert_allclose(full.mean, none.mean)
    assert full.std[1] > 1.5 * wave(40)[1].std()


@pytest.mark.parametrize("cls", MODELS)
def test_calibration_changes_the_spread_and_not_the_networks(cls):
    on, off = (quick(cls, calibrate=flag).fit(*wave(40)) for flag in (True, False))
    networks = [getattr(fitted, "members", fitted).net.theta for fitted in (on, off)]
    np.testing.assert_array_equal(*networks)
    assert on.predict(0.3).quantile(0.95) != off.predict(0.3).quantile(0.95)


@pytest.mark.parametrize("cls", MODELS)
def test_without_folds_nothing_is_held_out_and_the_fit_is_as_good(cls):
    with_folds, without = (quick(cls, steps=300, folds=k).fit(*wave(60)) for k in (4, 0))
    assert len(without.training_curve.checks) == 0 < len(with_folds.training_curve.checks)
    x, truth = wave(50, noise=0, seed=1)
    for fitted in (with_folds, without):
        assert np.abs(fitted.predict(x).median - truth).mean() < 0.15 * np.abs(truth).mean()


@pytest.mark.parametrize("cls", MODELS)
def test_intervals_follow_noise_that_changes(cls):
    rng = np.random.default_rng(0)
    x, new = rng.uniform(0, 1, 1500), np.array([0.2, 0.8])
    fitted = build(cls, hidden=(16,), steps=400).fit(x, 2 * x + (0.05 + x) * rng.normal(size=1500))
    lower, upper = fitted.predict(new).interval(alpha=0.1)
    np.testing.assert_allclose((upper - lower) / 2, 1.645 * (0.05 + new), rtol=0.25)
    np.testing.assert_allclose((upper + lower) / 2, 2 * new, atol=0.15)


@pytest.mark.parametrize("cls", MODELS)
def test_pure_noise_in_many_columns_is_not_learned(cls):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1060, 30)), rng.normal(size=1060)
    fitted = build(cls, hidden=(16,)).fit(x[:60], y[:60])
    assert fitted.training_curve.steps < 50 < len(fitted.training_curve.loss) < 2000
    assert fitted.predict(x[60:]).median.std() < 0.45
    assert 0.82 < coverage(fitted, x[60:], y[60:]) < 0.98


@pytest.mark.parametrize("cls", [pf.DeepEnsemble, pf.QuantileMLP])
def test_intervals_hold_when_the_network_has_memorised_its_rows(cls):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1064, 10)), rng.normal(size=1064)
    fitted = build(cls, hidden=(32,), steps=400).fit(x[:64], y[:64])
    assert np.abs(fitted.predict(x[:64]).median - y[:64]).mean() < 0.4
    assert 0.82 < coverage(fitted, x[64:], y[64:]) < 0.98


@pytest.mark.parametrize("seed", range(3))
def test_quantile_intervals_include_the_zeros_of_intermittent_demand(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=1200)
    y = rng.exponential(size=1200) * (rng.uniform(size=1200) < 0.4 * x)
    fitted = pf.QuantileMLP(TAUS, hidden=(16,), steps=400).fit(x[:200], y[:200])
    assert np.mean(fitted.predict(x[200:]).quantile(0.05) == 0) > 0.9
    assert coverage(fitted, x[200:], y[200:]) > 0.88


@pytest.mark.parametrize("seed", range(10))
def test_the_band_covers_the_gap_for_each_seed(seed):
    t = np.concatenate([np.linspace(0, 1.2, 9), np.linspace(2.3, 3, 6)])
    y = example.truth(t) + 0.05 * np.random.default_rng(seed).normal(size=15)
    gap = np.linspace(1.21, 2.29, 50)
    band = pf.DeepEnsemble(rng=seed).fit(t, y).latent(gap).interval(alpha=0.1)
    assert pf.scoring.coverage(example.truth(gap), *band) >= 0.75


def test_the_prior_widens_a_gap_also_when_the_networks_interpolate():
    t = np.concatenate([np.linspace(0, 1.2, 9), np.linspace(2.3, 3, 6)])
    fitted = pf.DeepEnsemble(2, hidden=(32, 32), loss="mse", folds=0).fit(t, example.truth(t))
    at_data, in_gap = fitted.latent([0.6, 1.75]).std
    assert at_data < 0.05 and in_gap > 0.5


def test_far_from_the_data_the_prior_has_the_size_that_was_asked_for():
    x, y = wave(15, noise=0.01)
    latent = quick(pf.DeepEnsemble, prior=5).fit(x, y).latent(np.linspace(100, 200, 50))
    assert latent.std.mean() == pytest.approx(5 * y.std(), rel=0.1)


def test_swag_draws_differ_about_as_much_as_they_err_on_few_rows():
    x, truth = wave(100, noise=0, seed=1)
    latents = [pf.SWAG(prior=0).fit(*wave(40, seed=seed)).latent(x) for seed in range(4)]
    assert 0.5 < np.mean([d.std.mean() / np.abs(d.mean - truth).mean() for d in latents]) < 3


def test_the_kept_weights_are_those_with_the_best_held_out_loss():
    curve = pf.DeepEnsemble(2, hidden=(16,)).fit(*wave(30, noise=0.5)).training_curve
    assert curve.steps == curve.checks[curve.held_out_loss.argmin()] < len(curve.loss)
    assert curve.loss[-1] < curve.loss[0]


@pytest.mark.parametrize("cls", MODELS)
def test_units_and_containers_change_nothing(cls):
    x, y = wave(40)
    expected = quick(cls).fit(np.column_stack([x, x**2]), y).predict([[0.5, 0.25]]).quantile(TAUS)
    frame = pd.DataFrame({"time": 1.7e9 + 1e7 * np.append(x, 0), "size": np.append(x**2, 0) / 1e9})
    fitted = quick(cls).fit(frame, pd.Series([*(1e-9 * y), None], dtype="Float64"))
    query = pd.DataFrame({"size": [0.25e-9], "time": [1.705e9]})
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_allclose(1e9 * restored.predict(query).quantile(TAUS), expected, rtol=1e-4)
    assert "steps=40" in repr(fitted)


@pytest.mark.parametrize("cls", MODELS)
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_constant_target_is_predicted_as_that_constant(cls, value):
    x = np.column_stack([np.arange(30), np.full(30, 0.1)])
    d = quick(cls).fit(x, [value] * 30).predict([[3.5, 0.1], [40, 0.1]])
    np.testing.assert_allclose(d.quantile(TAUS), value, atol=1e-5)


@pytest.mark.parametrize("cls", MODELS)
def test_three_rows_at_one_input_and_a_far_query_stay_finite(cls):
    fitted = quick(cls).fit([2, 2, 2], [1.0, 2.0, 4.0])
    lower, upper = fitted.predict([2, 1e100]).interval(alpha=0.1)
    assert np.isfinite([lower, upper]).all() and lower[0] < 2 < upper[0]


def test_a_model_given_a_generator_fits_the_same_way_twice():
    model = quick(pf.DeepEnsemble, rng=np.random.default_rng(3))
    assert model.fit(*wave(30)).predict([0.3]).mean == model.fit(*wave(30)).predict([0.3]).mean


def test_a_fit_repeats_and_keeps_no_alias():
    x, y = wave(30)
    first, second, other = (quick(pf.SWAG, rng=seed).fit(x, y) for seed in (0, 0, 1))
    x[:], y[:] = 0, 0
    assert first.predict([0.3]).mean == second.predict([0.3]).mean != other.predict([0.3]).mean


@pytest.mark.parametrize("cls", MODELS)
@pytest.mark.parametrize(("rate", "activation"), [(30, "tanh"), (1e12, "relu")])
def test_a_run_that_diverges_says_so(cls, rate, activation):
    with pytest.raises(ValueError, match="diverged.*learning_rate"):
        build(cls, steps=30, learning_rate=rate, activation=activation).fit(*wave(30))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pf.DeepEnsemble(members=0), "members"),
        (lambda: pf.DeepEnsemble(hidden=(8, 0)), "hidden"),
        (lambda: pf.DeepEnsemble(activation="gelu"), "activation.*tanh.*gelu"),
        (lambda: pf.DeepEnsemble(loss="nll"), "loss.*gaussian.*nll"),
        (lambda: pf.DeepEnsemble(prior=-1), "prior"),
        (lambda: pf.DeepEnsemble(steps=0), "steps"),
        (lambda: pf.DeepEnsemble(learning_rate=0), "learning_rate"),
        (lambda: pf.DeepEnsemble(schedule="linear"), "schedule.*cosine.*linear"),
        (lambda: pf.DeepEnsemble(weight_decay=-1), "weight_decay"),
        (lambda: pf.DeepEnsemble(folds=1), "folds is 1"),
        (lambda: pf.DeepEnsemble(calibrate="no"), "calibrate"),
        (lambda: pf.DeepEnsemble(robust=3), "robust"),
        (lambda: pf.MCDropout(dropout=10), "dropout"),
        (lambda: pf.MCDropout(hidden=()), "hidden"),
        (lambda: pf.SWAG(rank=1), "rank"),
        (lambda: pf.QuantileMLP([5, 95]), "taus"),
        (lambda: pf.LaplaceMLP().fit([1], [1]), "1 observed.*at least 3"),
        (lambda: pf.SWAG().fit([1, np.nan, 3], [1, 2, 3]), "x is NaN at position 1"),
        (lambda: quick(pf.SWAG).fit(*wave(9)).predict(np.ones((3, 2))), "2 column"),
    ],
)
def test_refusals_name_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "model",
    [
        pf.DeepEnsemble(10**8),
        pf.SWAG(10**9),
        pf.MCDropout(10**9),
        pf.LaplaceMLP(hidden=[10**6] * 2),
    ],
)
def test_networks_too_large_for_memory_are_refused(model):
    with pytest.raises(MemoryError, match="GB"):
        model.fit(*wave(30))


@pytest.mark.parametrize("cls", MODELS)
def test_works_in_forecasters_backtests_and_calibration(cls):
    model, rng = quick(cls, steps=100), np.random.default_rng(0)
    y = 10 + 3 * np.sin(np.arange(240) / 2) + 0.3 * rng.normal(size=240)
    on_lags = pf.OnLags(model, lags=4, horizon=2 if cls is pf.QuantileMLP else None, members=99)
    table = pf.backtest(on_lags, y, horizon=2, origins=60, refit=60).summary(alpha=0.1)
    assert table["coverage"][0] > 0.8 and table["width"][0] < 3
    forecast = pf.OnTime(model).fit(np.arange(100) + rng.normal(size=100)).forecast(2)
    np.testing.assert_allclose(forecast.median, 100, atol=10)
    calibrated = pf.conformal.calibrate(model.fit(*wave(60)), *wave(500, seed=1), alpha=0.1)
    assert coverage(calibrated, *wave(2000, seed=2)) == pytest.approx(0.9, abs=0.04)


def test_the_example_shows_the_textbook_failing_and_the_defaults_holding(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    example.main()
    rows = [line.rsplit(maxsplit=3) for line in capsys.readouterr().out.splitlines()[4:10]]
    covered = {name: float(share[:-1]) for name, share, *_ in rows}
    assert covered.pop("textbook ensemble") < 25
    assert len(covered) == 5 and min(covered.values()) >= 75
    assert float(rows[2][2]) > 5 * float(rows[2][3])
    assert (tmp_path / "ensemble.png").stat().st_size > 10_000


@pytest.mark.parametrize("loss", ["mse", "gaussian"])
def test_the_plain_fit_is_the_tuned_one_with_everything_off(loss):
    (x, y), model = wave(100), pf.DeepEnsemble.plain(3, 50, loss=loss)
    assert model == pf.DeepEnsemble(3, steps=50, **PLAIN | {"loss": loss})
    plain, tuned = model.fit(x, y).predict(x), MixtureNetwork.fit(model, x, y).predict(x)
    np.testing.assert_allclose([plain.mean, plain.std], [tuned.mean, tuned.std], rtol=1e-10)
