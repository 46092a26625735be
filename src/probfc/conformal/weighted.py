"""Weighted conformal prediction (Tibshirani et al., 2019), for a known shift in the inputs.

Suppose that new inputs have the density w(x) times that of the calibration inputs, and that y given
x has not changed. Then the n + 1 scores are not equally likely to be the new one: score i is, in
proportion to w(xᵢ). The unknown new score counts as infinite, so the threshold at x is the least
score s with

    Σᵢ w(xᵢ) 1{sᵢ ≤ s}  ≥  (1 - alpha) (Σᵢ w(xᵢ) + w(x)).

Equal weights give the rank rule of `split`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_vector, refuse_where
from probfc.conformal.split import TIE


@dataclass(frozen=True, eq=False, repr=False)
class WeightedScores:
    """Scores in rising order and then infinity, and the weight of the scores up to each."""

    ordered: Array
    cumulative: Array
    unit: float  # the largest weight, which keeps their sum finite

    @classmethod
    def of(cls, scores: Array, weights: Array) -> Self:
        """From one or more observed scores with positive weights."""
        order, unit = np.argsort(scores), weights.max()
        return cls(np.append(scores[order], np.inf), np.cumsum(weights[order] / unit), unit)

    def threshold(self, new_weights: Array, alpha: float) -> Array:
        """The threshold for a new row of each weight.

        >>> scores = WeightedScores.of(np.array([3, 1, 2]), np.array([1, 4, 2]))
        >>> scores.threshold(np.array([0, 1, 9]), alpha=0.2)
        array([ 2.,  3., inf])
        """
        needed = (1 - alpha) * (self.cumulative[-1] + new_weights / self.unit)
        return self.ordered[self.cumulative.searchsorted(needed * (1 - TIE))]


def as_weights(values: ArrayLike, rows: int) -> Array:
    """What `weight(x)` gave, as a finite number, zero or above, for each row."""
    weights = as_vector(values, "weight(x)")
    if len(weights) != rows:
        raise ValueError(f"weight(x) has {len(weights)} value(s) but x has {rows} rows")
    refuse_where(weights < 0, weights, "weight(x)", "give the ratio itself, not its logarithm")
    return weights
