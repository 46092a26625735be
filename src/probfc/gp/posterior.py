"""A GP after it has seen data: what it believes about the function, and about new measurements."""

import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Columns, Seed, as_count, as_generator
from probfc._run import require_memory
from probfc.distributions import Normal
from probfc.gp.draws import joint_normal
from probfc.gp.learning import Search
from probfc.gp.observations import Mean, as_noise, noise_variances, observed_rows
from probfc.gp.sampling import draw
from probfc.gp.solvers import choose_solver
from probfc.kernels.parameters import show

if TYPE_CHECKING:
    from probfc.gp.marginalized import Marginalized
    from probfc.gp.model import GP


class Posterior:
    """What `GP.fit` returns.

    Attributes
    ----------
    kernel, noise_std
        With their learned values.
    solver
        The solver that was used. Its `likelihood` says whether `log_marginal_likelihood` is
        "exact", a "bound" or an "estimate".
    """

    def __init__(
        self, gp: "GP", columns: Columns, mean: Mean, search: Search, point: Array
    ) -> None:
        self.gp, self._columns, self._mean = gp, columns, mean
        self._search, self._point = search, point
        self.kernel, self.noise_std, self._data = search.settle(point)
        self.solver = search.solver
        self._solution = self.solver.solve(self.kernel, self._data)

    @property
    def log_marginal_likelihood(self) -> float:
        """log p(y | x) under the learned hyperparameters."""
        return float(self._solution.log_likelihood)

    @property
    def jitter(self) -> float:
        """The variance that had to be added for the factorisation to succeed; usually 0."""
        return self._solution.jitter

    @property
    def diagnostics(self) -> dict[str, float]:
        """What an approximate solver reports of its own accuracy, such as its residual."""
        return dict(self._solution.diagnostics)

    def gradient(self) -> Array:
        """∂ log_marginal_likelihood / ∂ log θ, for `kernel.parameters()` and then noise_std."""
        return self._solution.gradient()

    def latent(self, x: ArrayLike) -> Normal:
        """The function at x, without noise."""
        features = self._columns.read(x)
        return self._normal(features, None, self._mean(features))

    def predict(self, x: ArrayLike, noise_std: ArrayLike | None = None) -> Normal:
        """New measurements at x: the function plus noise, of the fit's size unless given."""
        features = self._columns.read(x)
        noise = noise_variances(self._new_noise(noise_std), np.ones(len(features), bool))
        return self._normal(features, None, self._mean(features), noise)

    def components(self, x: ArrayLike) -> list[Normal]:
        """Each summand of the kernel at x. Their means and the prior mean add up to `latent`'s."""
        features = self._columns.read(x)
        return [self._normal(features, part, 0.0) for part in range(len(self.kernel.summands))]

    def leave_one_out(self) -> Normal:
        """Each observed y as all the others predict it. Rows whose y was NaN are left out.

        Equation 5.12 of Rasmussen and Williams gives this without n fits.
        """
        alpha, precision = self._solution.precision()
        y = self._data.y + self._mean(self._data.x)
        return Normal(y - alpha / precision, precision**-0.5)

    def condition(
        self, x: ArrayLike, y: ArrayLike, noise_std: ArrayLike | None = None
    ) -> "Posterior":
        """The posterior given this data in place of the old, with nothing learned again.

        Pass all rows, old and new. When the old ones come first, only the new ones cost time.
        """
        new = copy.copy(self)
        new.noise_std = self._new_noise(noise_std)
        data = observed_rows(self._columns.read(x), y, new.noise_std)
        new._data = data = data._replace(y=data.y - self._mean(data.x))
        new.solver = choose_solver(self.gp.solver, self.kernel, data.x)
        noise = self._search.noise_std if noise_std is None else new.noise_std
        new._search = replace(self._search, noise_std=noise, data=data, solver=new.solver)
        new._point = self._point[: len(new._search.free)]
        known = len(self._data.y)
        extends = (
            type(new.solver) is type(self.solver)
            and len(data.y) > known
            and all(map(np.array_equal, data.rows(slice(known)), self._data))
        )
        short_cut = self._solution.extended(data, known) if extends else None
        new._solution = short_cut or new.solver.solve(self.kernel, data)
        return new

    def marginalized(self, members: int = 48, rng: Seed = 0) -> "Marginalized":
        """A posterior that averages over all that was learned, and does not trust the best fit."""
        from probfc.gp.marginalized import Marginalized

        count, search = as_count(members, "members"), self._search
        held = sum(a.size for a in vars(self._solution).values() if isinstance(a, np.ndarray))
        require_memory(count * held, f"keeping {count:,} posteriors", "lower members")
        draws = draw(search, self._point, self.gp.mean is None, count, as_generator(rng))
        return Marginalized(tuple(self._at(point, shift) for point, shift in draws))

    def _at(self, point: Array, shift: float) -> "Posterior":
        """The posterior at another point of the search, with the prior mean moved by `shift`."""
        mean = replace(self._mean, value=self._mean.value + shift) if shift else self._mean
        search = replace(self._search, data=self._data._replace(y=self._data.y - shift))
        return Posterior(self.gp, self._columns, mean, search, point)

    def _normal(
        self, x: Array, part: int | None, prior_mean: Array | float, noise: Array | float = 0.0
    ) -> Normal:
        mean, variance = self._solution.moments(x, part)
        covariance = partial(self._solution.covariance, x.copy(), part)
        return joint_normal(prior_mean + mean, variance, covariance, noise)

    def _new_noise(self, noise_std: ArrayLike | None) -> float | Array:
        if noise_std is not None:
            return as_noise(noise_std)
        if np.ndim(self.noise_std):
            raise ValueError(
                "noise_std was given for each training row, so that of new rows is unknown; "
                "pass noise_std=, or use latent(x) for the function alone"
            )
        return self.noise_std

    def __repr__(self) -> str:
        noise = "one for each row" if np.ndim(self.noise_std) else show(self.noise_std)
        likelihood = f"{self.log_marginal_likelihood:.3f} ({self.solver.likelihood})"
        lines = [
            f"Posterior of a GP on {len(self._data.y):,} rows, by {self.solver!r}",
            "kernel: " + "\n        + ".join(map(repr, self.kernel.summands)),
            f"noise_std: {noise}" + (f" (jitter {self.jitter:.2g})" if self.jitter else ""),
            f"mean: {show(self._mean.value)}",
            f"log marginal likelihood: {likelihood}",
            *(f"{name}: {show(value)}" for name, value in self.diagnostics.items()),
        ]
        return "\n  ".join(lines)
