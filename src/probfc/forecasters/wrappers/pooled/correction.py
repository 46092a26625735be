"""A small network that learns how a forecaster errs, from many of its past forecasts.

An outcome's normal score u = Φ⁻¹(F(y)) is standard normal if its forecast F is calibrated. The
network predicts how the quantiles of u depart from that, by a shift and a scale for each side:

    z = Φ⁻¹(τ)   becomes   z′ = shift + scale × z.

It is trained by the pinball loss. The corrected τ-quantile is then the forecast's own quantile at
the level Φ(z′), so it keeps the forecast's support, and whatever the forecaster knew of the future.

The cases are cut into folds, and a network is trained without each. Their average is used at the
strength, from 0 to 1, at which they helped on the cases that they never saw.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from probfc._checks import Array
from probfc.ensemble.mlp import MLP
from probfc.ensemble.training import Trainer, cosine_schedule

TAUS = np.array([0.025, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.975], np.float32)
Z = ndtri(TAUS)
LIMITS = np.array([4, 1.5, 1.5], np.float32)  # of the shift, and of the logarithm of each scale
FOLDS = 6
FEWEST_CASES = 100
HIDDEN, RATE, BATCH, WEIGHT_DECAY = (64, 64), 0.01, 256, 0.1
EPOCHS, FEWEST_STEPS, MOST_STEPS = 10, 60, 500  # longer training learns a small panel's noise
# The strengths of the shift and of the scales to choose from. A few origins judge them poorly, so
# they are drawn towards those that suit most panels, at this cost in relative loss.
STRENGTHS = np.array(list(product(np.linspace(0, 1, 11), np.linspace(0, 1, 6))))
USUAL_STRENGTH, COST = np.array([0.35, 0.2]), 0.06
JUDGED = 5000  # the most cases on which each strength is tried


class Cases(NamedTuple):
    """Steps of past forecasts, one a row."""

    x: Array  # features
    u: Array  # the outcome's normal score
    weight: Array
    origin: Array  # numbers where it was forecast from
    outcome: Array  # numbers what it forecast


def corrected_scores(out: Array, z: Array, strength: Any = (1, 1)) -> Array:
    """z′ for each z, given the shift and the logarithms of the two scales on `out`'s last axis."""
    shift, scales = strength[0] * out[..., :1], np.exp(strength[1] * out[..., 1:])
    return shift + z * np.where(z < 0, scales[..., :1], scales[..., 1:])


def _limited(out: Array) -> Array:
    return LIMITS * np.tanh(out / LIMITS)


class ScoreLoss:
    """The pinball loss of z′ at the score y[..., 0]. Network k counts a row by y[..., 1 + k]."""

    outputs = 3

    def __call__(self, out: Array, y: Array) -> tuple[Array, Array]:
        y = np.broadcast_to(y, (*out.shape[:2], y.shape[-1]))
        counted = np.diagonal(y[..., 1:], axis1=0, axis2=2).T
        out = _limited(out)
        z = corrected_scores(out, Z)
        miss = y[..., :1] - z
        slope = ((miss < 0) - TAUS) * counted[..., None]  # ∂loss/∂z′
        by_scale = slope * (z - out[..., :1])
        half = len(Z) // 2
        parts = [slope, by_scale[..., :half], by_scale[..., half:]]
        gradient = np.stack([part.sum(axis=-1) for part in parts], axis=-1)
        return -np.vecdot(slope, miss), gradient * (1 - (out / LIMITS) ** 2)


@dataclass(frozen=True, eq=False)
class Correction:
    """Trained networks, the range of the features that they saw, and the strength to use."""

    net: MLP
    mean: Array
    std: Array
    lowest: Array
    highest: Array
    strength: tuple[float, float]

    @classmethod
    def learn(cls, parts: list[Cases], rng: np.random.Generator) -> Self | None:
        """Learn from the cases of many series. None says that no correction helped."""
        if sum(len(part.u) for part in parts) < FEWEST_CASES:
            return None
        x, u, weight, origin, outcome = map(np.concatenate, zip(*parts))
        fold, may_see = _folds(origin, outcome)
        if may_see.sum(axis=0).min() < FEWEST_CASES:
            return None
        mean, std = x.mean(axis=0), x.std(axis=0) + 0.1
        steps = int(np.clip(EPOCHS * len(x) / BATCH, FEWEST_STEPS, MOST_STEPS))
        standard, rates = (x - mean) / std, cosine_schedule(RATE, steps)
        y = np.column_stack([u, may_see * weight[:, None] / weight.mean()])
        trainer = Trainer(standard, y, ScoreLoss(), HIDDEN, rates, BATCH, rng, "relu", WEIGHT_DECAY)
        net = trainer.random_networks(FOLDS)
        trainer.train(net)
        rows = rng.permutation(len(x))[:JUDGED]
        unseen = _limited(net(standard[rows])[fold[rows], np.arange(len(rows))])
        strength = _best_strength(unseen, u[rows], weight[rows])
        return cls(net, mean, std, x.min(0), x.max(0), strength) if any(strength) else None

    def __call__(self, x: Array, z: Array) -> Array:
        """z′ for each row of features and each z."""
        standard = (x.clip(self.lowest, self.highest) - self.mean) / self.std
        return corrected_scores(_limited(self.net(standard)).mean(axis=0), z, self.strength)


def _folds(origin: Array, outcome: Array) -> tuple[Array, Array]:
    """Each case's fold, a block of origins, and which folds' networks may train on it."""
    rank = np.searchsorted(np.sort(origin), origin)
    fold = rank * FOLDS // len(origin)
    # Origins that are close forecast the same outcomes, so those must be kept out too.
    may_see = np.column_stack([~np.isin(outcome, outcome[fold == k]) for k in range(FOLDS)])
    return fold, may_see


def _best_strength(out: Array, u: Array, weight: Array) -> tuple[float, float]:
    """The best of the strengths that lower the loss, or (0, 0) if none does."""
    losses = np.empty(len(STRENGTHS))
    for i, strength in enumerate(STRENGTHS):
        miss = u[:, None] - corrected_scores(out, Z, strength)
        losses[i] = weight @ np.vecdot(miss, TAUS - (miss < 0))
    cost = losses / losses[0] + COST * np.sum((STRENGTHS - USUAL_STRENGTH) ** 2, axis=1)
    shift, scale = STRENGTHS[np.where(losses < losses[0], cost, np.inf).argmin()].round(2).tolist()
    return shift, scale
