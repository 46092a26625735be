"""The gradient, a short training, and the file of weights."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import probfc as pf
from probfc.distributions import Support
from probfc.ensemble.mlp import MLP
from probfc.forecasters.pretrained import network, training
from probfc.forecasters.pretrained.head import Z, count_outputs, head
from probfc.forecasters.pretrained.inputs import Features
from probfc.pretrain import examples, pretrain
from probfc.scoring import pinball


def some_examples(count, seed=1):
    rng = np.random.default_rng(seed)
    parts, outcomes = zip(*(examples(rng) for _ in range(count)))
    return Features.join(parts).stored_as(float), np.concatenate(outcomes)


def test_the_gradient_is_that_of_the_pinball_loss():
    (cases, outcomes), rng = some_examples(1), np.random.default_rng(0)
    cases = cases._replace(terms=rng.normal(size=(len(outcomes), 3)))
    sizes = [cases.x.shape[1], 8, count_outputs(cases.groups, cases.terms)]
    shape = MLP.random(1, sizes, "relu", rng).theta.shape
    mlp, gradient = (MLP(rng.normal(0, 0.1, shape), sizes, "relu") for _ in range(2))

    def quantiles(theta):
        return head(mlp.like(theta)(cases.x)[0], cases.groups, cases.terms).quantiles

    weights = training.case_weights(quantiles(mlp.theta))[:, None] * training.TAIL_WEIGHTS

    def loss(theta):
        each = [pinball(outcomes, q, tau) for q, tau in zip(quantiles(theta).T, training.TAUS)]
        return np.sum(weights * np.transpose(each)) / len(outcomes)

    value = training.backpropagate(mlp, cases, outcomes, training.TAIL_WEIGHTS, gradient)
    assert value == pytest.approx(loss(mlp.theta), rel=1e-5)
    for direction in rng.normal(size=(5, *shape)):
        slope = (loss(mlp.theta + 1e-7 * direction) - loss(mlp.theta - 1e-7 * direction)) / 2e-7
        assert np.sum(gradient.theta * direction) == pytest.approx(slope, rel=1e-3)


def test_any_outputs_give_ordered_quantiles_and_a_median_among_the_candidates():
    cases, _ = some_examples(1)
    out = np.random.default_rng(0).normal(
        0, 20, (len(cases.x), count_outputs(cases.groups, cases.terms))
    )
    quantiles = head(out, cases.groups, 0 * cases.terms).quantiles
    low, high = (sum(f(each, axis=1) for each in cases.groups) for f in (np.min, np.max))
    median = quantiles[:, len(Z) // 2]
    assert (
        (np.diff(quantiles) >= 0).all()
        and (low - 1e-9 <= median).all()
        and (median <= high + 1e-9).all()
    )


def test_a_short_training_learns_and_the_long_one_more():
    cases, outcomes = some_examples(15)
    networks = pretrain(20, 1), pretrain(1000, 200), network.shipped()
    weights = training.case_weights(networks[-1].quantiles(cases))
    untrained, short, shipped = (
        training.pinball(each.quantiles(cases), outcomes, weights, 1)[0].mean() for each in networks
    )
    assert shipped < short < 0.8 * untrained


def test_the_command_writes_the_same_weights_from_the_same_seed(tmp_path):
    file = tmp_path / "mine"
    command = [
        sys.executable,
        "-m",
        "probfc.pretrain",
        file,
        "--series=40",
        "--steps=5",
        "--seed=3",
    ]
    subprocess.run(command, check=True, capture_output=True)
    assert_array_equal(network.load(file).mlp.theta, pretrain(40, 5, 3).mlp.theta.astype("f2"))
    own, shipped = (pf.Pretrained(weights=w).fit(pf.datasets.nile()) for w in (file, None))
    assert 600 < own.forecast(1).median != shipped.forecast(1).median


def test_the_shipped_weights_are_small():
    assert network.SHIPPED.stat().st_size < 250_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a | {"sizes": a["sizes"] + 1}, "inputs and outputs"),
        (lambda a: a | {"probe": a["probe"] * 1.1}, "other smoothers"),
        (lambda a: a | {"theta": a["theta"][:, 1:]}, "lacks finite weights"),
        (lambda a: a | {"theta": a["theta"] * np.nan}, "lacks finite weights"),
        (lambda a: a | {"theta": np.array([print], object)}, "no archive"),
        (lambda a: {"weights": a["theta"]}, "no archive"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(change, cause, tmp_path):
    with np.load(network.SHIPPED) as arrays:
        np.savez(tmp_path / "other.npz", **change(dict(arrays)))
    with pytest.raises(ValueError, match=cause):
        pf.Pretrained(weights=tmp_path / "other.npz")


@pytest.mark.parametrize("content", [b"", b"some text", b"PK\x03\x04 cut short"])
def test_a_file_of_another_kind_is_refused(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValueError, match="no archive"):
        pf.Pretrained(weights=tmp_path / "other")


def test_spread_outcomes_are_gathered_again():
    cases, _ = some_examples(1)
    cases = cases._replace(centre=0 * cases.centre, scale=0 * cases.scale + 1)
    y = np.arange(len(cases.x)) % 3.0
    for counts, support in [(True, Support(0, counts=True)), (False, Support(0))]:
        spread = training.scaled_outcomes(
            cases, y, np.full(len(y), counts), np.random.default_rng(0)
        )
        assert_allclose(support.nearest(spread), y)
