"""One way to say each thing: the rules of docs/architecture.md, on every public signature."""

import inspect
import pkgutil
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

import probfc as pf
from probfc.distributions import Support
from tests.test_docstrings import public_paths

CALLS = {path: pkgutil.resolve_name(path) for path in public_paths()}
SIGNATURES = {
    path: {name: p for name, p in inspect.signature(call).parameters.items() if name != "self"}
    for path, call in CALLS.items()
    if callable(call) and not issubclass(call if inspect.isclass(call) else object, dict)
}
Y = pf.datasets.nile()[:30]


def with_argument(name):
    return {path: own[name] for path, own in SIGNATURES.items() if name in own}


@pytest.mark.parametrize(
    "name, others",
    [
        ("alpha", {"coverage", "confidence", "confidence_level", "miscoverage"}),
        ("rng", {"seed", "random_state", "generator"}),
        ("taus", {"quantiles", "quantile_levels"}),
        ("season", {"seasonality", "season_length", "seasonal_periods"}),
        ("horizon", {"h", "n_steps", "prediction_length"}),
        ("exog", {"covariates", "regressors", "xreg"}),
        ("progress", {"verbose", "show_progress"}),
    ],
)
def test_a_thing_has_one_name(name, others):
    assert with_argument(name)
    assert not [path for path, own in SIGNATURES.items() if others & set(own)]


def test_alpha_is_never_a_coverage_and_may_be_given_by_position_where_it_comes_first():
    for path, alpha in with_argument("alpha").items():
        assert not isinstance(alpha.default, float) or alpha.default < 0.5, path
        assert next(iter(SIGNATURES[path])) != "alpha" or alpha.kind != alpha.KEYWORD_ONLY, path


def test_rng_takes_a_generator():
    annotations = {path: str(rng.annotation) for path, rng in with_argument("rng").items()}
    sliders = "probfc.interactive"  # whose arguments are those of a widget
    wrong = [p for p, a in annotations.items() if "Seed" not in a and "Generator" not in a]
    assert not [path for path in wrong if not path.startswith(sliders)]
    one, other = (
        pf.backtest(pf.Naive(), Y, 2, 2, paths=9, rng=np.random.default_rng(1)) for _ in range(2)
    )
    np.testing.assert_array_equal(one.forecasts.draws, other.forecasts.draws)


@pytest.mark.parametrize("name, default", [("errors", "raise"), ("progress", True), ("side", None)])
def test_switches_are_keywords_with_one_default(name, default):
    for path, switch in with_argument(name).items():
        if switch.default is not switch.empty:  # it is an option, and no field of a result
            assert switch.kind == switch.KEYWORD_ONLY and default in (None, switch.default), path


def test_two_options_come_in_one_order_within_a_family():
    families = {"forecasters": "series", "backtesting": "series"}
    orders = defaultdict(list)
    for path, own in SIGNATURES.items():
        options = [
            n for n, p in own.items() if p.default is not p.empty and p.kind != p.KEYWORD_ONLY
        ]
        package = path.split(".")[1]
        for pair in combinations(options, 2):
            orders[families.get(package, package), pair].append(path)
    assert not {key: paths for key, paths in orders.items() if (key[0], key[1][::-1]) in orders}


def test_the_forecaster_has_either_name():
    naive = pf.Naive()
    assert pf.forecast(Y, 1, forecaster=naive).median == pf.forecast(Y, 1, model=naive).median
    assert len(pf.backtest(model=naive, y=Y, origins=2)) == 2
    with pytest.raises(TypeError, match="multiple values"):
        pf.forecast(Y, 1, model=naive, forecaster=naive)
    for wrapper in (pf.Conformalized, pf.Pooled, pf.Reconciled, pf.Transformed):
        assert next(iter(inspect.signature(wrapper).parameters)) == "forecaster"


def test_every_call_that_first_reads_a_series_takes_its_season():
    y, model = [1, 9, 2, 8, 3, 7], pf.SeasonalNaive()
    assert model.fit(y, season=2).forecast(1).median == [3]
    assert model.fit({"a": y}, season=2).forecast(1)["a"].median == [3]
    assert pf.forecast(y, 1, model=model, season=2).median == [3]
    assert pf.backtest(model, y, 1, 1, season=2).forecasts.median == [[8]]


@pytest.mark.parametrize("kind", [pf.StructuralGP, pf.Pretrained])
def test_support_takes_our_own(kind):
    got = kind(support=Support(0, 45)).fit([40.5, 30.5, 20.5, 10.5]).forecast(9)
    assert got.quantile(0.01).min() >= 0 and got.quantile(0.99).max() <= 45
