"""The GP conditioned on the last block of a series.

With e = L⁻¹ (z − Φβ) and V = L⁻¹ K*, new values have (Rasmussen and Williams, equations 2.41
and 2.42)

    mean = Φ*β + Vᵀe,    covariance = σ² (K** − VᵀV) + R A⁻¹ Rᵀ,    R = Φ* − Vᵀ L⁻¹ Φ,

where z and Φ are counted from their first row.

L also holds a backtest. Each value is a sum of innovations, zₜ = Σⱼ Lₜⱼ eⱼ, and a forecast made
before row o misses exactly those from o on. So its error is Σ Lₜⱼ eⱼ and its variance σ² Σ Lₜⱼ²,
over j = o, …, t.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc._linalg import column_dots, inner, solve_lower
from probfc._run import blocks
from probfc.forecasters.structural.blocks import factor, whiten
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.kernels import Kernels
from probfc.forecasters.structural.learned import Learned


@dataclass(frozen=True, eq=False)
class Process:
    """The GP with these variances, seen at the times t. It holds no values, and no matrix."""

    kernels: Kernels
    variances: Array
    t: Array

    @property
    def L(self) -> Array:
        """The Cholesky factor of K."""
        return factor(self.kernels, self.variances, self.t)

    def projection(self, t: Array, component: str | None = None) -> tuple[Array, Array]:
        """V and the diagonal of K** − VᵀV, for new measurements at times t or for one component."""
        gamma, noise = self.kernels.variogram, self.variances[-1]
        own = np.array([*(component in (None, p.component) for p in self.kernels.parts), False])
        K_star = gamma(own * self.variances, self.t, t)
        since, K_star = K_star[0], K_star[0] - K_star
        if component in (None, "trend"):  # it carries the level, so it counts from the first row
            K_star += gamma(self.variances, self.t, self.t[:1]) + noise
            prior = 2 * since + (2 * noise if component is None else self._variance(~own))
        else:
            prior = self._variance(own)
        K_star[0] = 0
        V = solve_lower(self.L, K_star)
        return V, np.maximum(prior - column_dots(V, V), 0)

    def covariance(self, t: Array) -> Array:
        """K** − VᵀV for new measurements."""
        V = self.projection(t)[0]
        prior = self.kernels.covariance(self.variances, np.append(self.t[0], t))[1:, 1:]
        return prior - inner(V, V)

    def _variance(self, own: Array) -> float:
        """The prior variance of these stationary parts, each of whose kernels has its own."""
        each = [part.kernel.diagonal([0.0])[0] for part in self.kernels.parts]
        return float(own * self.variances @ [*each, 1])


@dataclass(frozen=True, eq=False)
class BlockPosterior:
    """What was learned, given the values z at rows with the times t and the columns Φ."""

    learned: Learned
    t: Array
    Phi: Array
    z: Array

    @classmethod
    def of(cls, learned: Learned, rows: Rows) -> Self:
        """Given these rows of a history."""
        z = learned.scale.apply(rows.values)
        return cls(learned, rows.t, learned.columns(rows), z)

    @property
    def process(self) -> Process:
        """The GP on time."""
        return Process(self.learned.design.kernels, self.learned.variances, self.t)

    @cached_property
    def errors(self) -> Array:
        """e."""
        return whiten(self.process.L, self.z - self.Phi @ self.learned.beta)

    @cached_property
    def sigma2(self) -> float:
        """The mean of e², in which recent rows count the most."""
        weights = self.learned.design.recency(len(self.z))
        return float(weights @ self.errors**2 / weights.sum()) + 1e-30

    @cached_property
    def usual_error(self) -> float:
        """The standard deviation of a forecast one step ahead."""
        return float(np.sqrt(self.sigma2) * np.median(self.process.L.diagonal()[-9:]))

    def moments(
        self, t: Array, Phi: Array, component: str | None = None
    ) -> tuple[Array, Array, Array]:
        """At times t: the mean of Φβ plus the GP or one component, the GP's variance, and R."""
        process, beta, level = self.process, self.learned.beta, component in (None, "trend")
        X, each = whiten(process.L, self.Phi) if len(beta) else self.Phi, []
        for steps in blocks(len(t), len(self.t), 2**19):  # a few at once, to bound the memory
            V, variance = process.projection(t[steps], component)
            each.append((self.errors @ V, variance, V.T @ X))
        mean, variance, explained = map(np.concatenate, zip(*each))
        Phi = Phi - level * self.Phi[0]
        return level * self.z[0] + Phi @ beta + mean, self.sigma2 * variance, Phi - explained

    def doubt(self, R: Array) -> Array:
        """The diagonal of R A⁻¹ Rᵀ."""
        return np.maximum(np.vecdot(R @ self.learned.covariance, R), 0)

    @property
    def interventions(self) -> tuple[Array, Array]:
        """What each intervention adds to each row, and the row at which it starts."""
        sizes = self.learned.interventions
        first, last = np.reshape([(each.first, each.last) for each in sizes], (-1, 2)).T
        inside = (first <= self.t[:, None]) & (self.t[:, None] <= last)
        return inside * np.array(list(sizes.values())), self.t.searchsorted(np.asarray(first))

    @cached_property
    def shocks(self) -> Array:
        """The jump at each row that no forecast could have known of."""
        effects, starts = self.interventions
        return np.sum(effects * (starts == np.arange(len(self.t))[:, None]), axis=1)

    @cached_property
    def one_step_errors(self) -> Array:
        """e with the shocks, in standard deviations."""
        return (self.errors + self.shocks / self.process.L.diagonal()) / np.sqrt(self.sigma2)

    def one_step(self) -> tuple[Array, Array]:
        """The mean and standard deviation of each z, as of the row before."""
        std = self.process.L.diagonal()
        return self.z - std * self.errors - self.shocks, np.sqrt(self.sigma2) * std

    def backtest(self, origins: Array, targets: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of z at the rows `targets[i]`, as of row `origins[i]`.

        The amplitudes and effects come from the whole history, but a later intervention is missed.
        """
        L, (effects, starts), moments = self.process.L, self.interventions, []
        for origin, rows in zip(origins, targets):
            missed = L[rows, origin : rows.max() + 1]
            errors = missed @ self.errors[origin : rows.max() + 1]
            errors += effects[rows] @ (starts >= origin)
            variances = self.sigma2 * np.vecdot(missed, missed)
            moments.append((self.z[rows] - errors, np.sqrt(variances)))
        mean, std = np.stack(moments, axis=1)
        return mean, std
