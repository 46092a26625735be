"""Gradient descent on the pinball loss, whose minimum is the true quantile.

loss = Σ_τ w_τ ρ_τ(outcome − q_τ) / width^0.8,    ρ_τ(u) = u (τ − 1{u < 0})

The tails count for more than their small losses, and so do easy cases. Neither weight depends on
the outcome, so the best quantiles are still the true ones.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from probfc._checks import Array
from probfc._optimize.adam import Adam
from probfc.ensemble.mlp import MLP
from probfc.forecasters.pretrained.head import Z, head, head_gradient
from probfc.forecasters.pretrained.inputs import FARTHEST, Features

TAUS, TAIL_WEIGHTS = ndtr(Z).astype(np.float32), np.exp(Z**2 / 2.7).astype(np.float32)
LOW, HIGH = Z.searchsorted([-1.28, 1.28])  # the width is that of the 80% interval
NARROWEST, EVENNESS, ZERO_SPREAD = 0.1, 0.8, 1.5
BATCH, WEIGHT_DECAY, WARM_UP = 512, 0.1, 0.04


def teachable(cases: Features, y: Array) -> Array:
    """Which cases to learn from. A history that never moved has no scale to learn in."""
    return ~np.isnan(y) & (cases.scale > 2e-6 * np.abs(cases.centre) + 1e-300)


def scaled_outcomes(cases: Features, y: Array, counts: Array, rng: np.random.Generator) -> Array:
    """The outcomes in each case's scale.

    Quantiles cannot show how much mass lies on one value. So a count is spread over ± ½, and a
    zero far below its edge and thinly near it, where a small error in a quantile would cross over.
    Rounding and the floor gather them again.
    """
    u = rng.random(len(y))
    below = ZERO_SPREAD * np.sqrt(u) * np.where(counts, 1, cases.scale)
    y = np.where(y == 0, counts / 2 - below, y + counts * (u - 0.5))
    limit = FARTHEST * cases.scale
    return (np.clip(y - cases.centre, -limit, limit) / cases.scale).astype(np.float32)


def case_weights(quantiles: Array) -> Array:
    """How much each case counts. The gradient treats this as fixed."""
    return (quantiles[:, HIGH] - quantiles[:, LOW] + NARROWEST) ** -EVENNESS


def pinball(quantiles: Array, outcomes: Array, weights: Array, tails: Array) -> tuple[Array, Array]:
    """The loss of each case, and its gradient with respect to the quantiles."""
    miss = outcomes[:, None] - quantiles
    slope = ((miss < 0) - TAUS) * tails * weights[:, None]
    return -np.einsum("ij,ij->i", slope, miss), slope


def backpropagate(mlp: MLP, cases: Features, outcomes: Array, tails: Array, gradient: MLP) -> float:
    """The mean loss. Its gradient is written to `gradient`."""
    layers = mlp.forward(cases.x)
    state = head(layers[-1][0], cases.groups, cases.terms)
    loss, slope = pinball(state.quantiles, outcomes, case_weights(state.quantiles), tails)
    delta = head_gradient(slope / len(loss), state, cases.groups, cases.terms)
    mlp.backward(layers, delta[None], gradient)
    return float(loss.mean())


def descend(
    mlp: MLP,
    cases: Features,
    outcomes: Array,
    steps: int,
    rate: float | Array,
    rng: np.random.Generator,
    tails: Array = TAIL_WEIGHTS,
) -> Iterator[float]:
    """Train `mlp` in place by Adam with weight decay, and yield each batch's loss."""
    adam, gradient = Adam(mlp.theta), mlp.like(np.zeros_like(mlp.theta))
    for step in range(steps):
        rows = rng.integers(len(outcomes), size=BATCH)
        batch = cases.take(rows).stored_as(np.float32)
        loss = backpropagate(mlp, batch, outcomes[rows], tails, gradient)
        gradient.theta /= max(np.linalg.norm(gradient.theta), 1)  # one wild case moves it no more
        now = rate * min((step + 1) / (WARM_UP * steps), 1) * (1 - step / steps)
        adam.step(gradient.theta, now)
        mlp.theta *= 1 - WEIGHT_DECAY * now
        yield loss
