"""From the MLP's outputs to quantiles: it weighs the candidates, and spreads gaps around them.

    median = softmax(a)·levels + softmax(b)·trends + softmax(c)·seasons + d·terms
    quantile = median ± a running sum of exp(gaps)

The MLP gives a, b, c, d and the gaps. A softmax only averages, so the median cannot run far from
what some smoother would say; and the gaps are positive, so the quantiles cannot cross.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probfc._checks import Array

# The quantiles are at the levels Φ(z), for these z.
UPPER = np.array([0.42, 0.84, 1.28, 1.65, 2.1, 2.6, 3.1])
Z = np.concatenate([-UPPER[::-1], [0], UPPER])
# Row i marks the quantiles that lie beyond gap i, with the side of the median that it is on.
BEYOND = np.array([np.sign(z) * (Z / z >= 1) for z in Z if z], dtype=np.float32)
GAP, TERM = 0.3, 0.1  # what an output of 0 or 1 means, in scales
LOG_GAPS = (-12, 6)


class Head(NamedTuple):
    """The quantiles, and what backpropagation needs of the way to them."""

    quantiles: Array
    weights: list[Array]
    averages: list[Array]
    gaps: Array


def count_outputs(groups: Sequence[Array], terms: Array) -> int:
    """How many outputs the head reads."""
    return sum(each.shape[1] for each in (*groups, terms)) + 1 + len(BEYOND)


def head(out: Array, groups: Sequence[Array], terms: Array) -> Head:
    """The quantiles from the MLP's outputs, for these groups of candidates and linear terms."""
    *logits, width, shape, slopes = _split(out, groups)
    weights = [_softmax(each) for each in logits]
    averages = [np.einsum("ij,ij->i", w, candidates) for w, candidates in zip(weights, groups)]
    median = sum(averages) + TERM * np.einsum("ij,ij->i", slopes, terms)
    gaps = GAP * np.exp(np.clip(width + shape / 2, *LOG_GAPS))
    return Head(median[:, None] + gaps @ BEYOND, weights, averages, gaps)


def head_gradient(delta: Array, state: Head, groups: Sequence[Array], terms: Array) -> Array:
    """∂L/∂outputs from `delta`, which is ∂L/∂quantiles."""
    median = delta.sum(axis=1, keepdims=True)
    parts = zip(state.weights, groups, state.averages)
    logits = [median * w * (candidates - average[:, None]) for w, candidates, average in parts]
    gaps = state.gaps * (delta @ BEYOND.T)
    return np.hstack([*logits, gaps.sum(axis=1, keepdims=True), gaps / 2, TERM * median * terms])


def _split(out: Array, groups: Sequence[Array]) -> list[Array]:
    return np.split(out, np.cumsum([*(each.shape[1] for each in groups), 1, len(BEYOND)]), axis=1)


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
