"""Exact GP conditioning for a batch of hyperparameter draws, by one Cholesky factor each.

With K = L Lᵀ and the rows in time order, e = L⁻¹ y holds the errors of forecasting each value from
those before it, each divided by its own deviation, which is on the diagonal of L. At new inputs,

    V = L⁻¹ K(x, x*),    mean = Vᵀ e,    covariance = K(x*, x*) − Vᵀ V.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probfc._checks import Array
from probfc._linalg import grown, inner, solve_lower
from probfc._run import blocks
from probfc.gp.batch.factors import factor, solve_columns
from probfc.gp.batch.terms import Terms

STRIDE = 512  # new inputs predicted at a time, which bounds the memory


@dataclass(frozen=True, eq=False)
class Batch:
    """One GP for each row of `variances`, all measured at `x`.

    >>> from probfc.kernels import RBF
    >>> x = np.zeros((1, 1))
    >>> batch = Batch(Terms([RBF()], [], x), np.array([[1, 0.25], [1, 1]]), x)
    >>> batch.moments(batch.errors(np.ones(1)), x)[0].round(3)
    array([[0.8],
           [0.5]])
    """

    terms: Terms
    variances: Array
    x: Array

    @cached_property
    def factors(self) -> list[Array]:
        """Each draw's L. A copy made by `dataclasses.replace` is light: it leaves these behind."""
        return [factor(K) for K in self.terms.training(self.variances, self.x)]

    def errors(self, y: Array) -> Array:
        """e for each draw, shaped (draws, n)."""
        return np.array([solve_lower(L, y) for L in self.factors])

    def extended(self, x: Array) -> "Batch":
        """This batch with further rows x. Each factor gains rows too, and is not made anew."""
        if not len(x):
            return self
        parts = zip(self.factors, self._whitened(x), self.terms.training(self.variances, x))
        factors = [grown(L, V, factor(K - inner(V, V), K.max())) for L, V, K in parts]
        batch = replace(self, x=np.vstack([self.x, x]))
        vars(batch)["factors"] = factors
        return batch

    def moments(self, errors: Array, x: Array, only: Array | float = 1.0) -> tuple[Array, Array]:
        """Means and variances at x, shaped (draws, len(x)). `only` marks the terms to include."""
        mean = np.empty((len(errors), len(x)))
        variance = self.terms.diagonal(self.variances * only, x)
        for rows in blocks(len(x), 1, STRIDE):
            V = np.array(self._whitened(x[rows], only))
            mean[:, rows] = np.einsum("snm,sn->sm", V, errors)
            variance[:, rows] -= np.einsum("snm,snm->sm", V, V)
        return mean, np.maximum(variance, 0)

    def covariances(self, x: Array) -> Iterator[Array]:
        """For each draw in turn, the covariance of new measurements at x."""
        for variances, V in zip(self.variances, self._whitened(x)):
            yield self.terms.training(variances[None], x)[0] - inner(V, V)

    def _whitened(self, x: Array, only: Array | float = 1.0) -> list[Array]:
        """V for each draw."""
        cross = self.terms.between(self.variances * only, x, self.x)
        return [solve_columns(L, K.T) for L, K in zip(self.factors, cross)]
