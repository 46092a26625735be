"""A GP after it has seen data: what it believes about the function, and about new measurements.

The solver gives the mean and covariance of f. Here the prior mean and the noise are added.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Columns, Seed, as_count, as_generator
from probfc._linalg import product, square_root
from probfc._run import require_memory
from probfc.distributions import Normal
from probfc.gp._observations import Noise, PriorMean, as_noise, noise_variances, observed_rows
from probfc.gp.learning.hmc import draw
from probfc.gp.learning.search import Search
from probfc.gp.marginalized import Marginalized
from probfc.gp.solvers.solver import Data, Solver
from probfc.kernels import Kernel
from probfc.kernels.parameters import show


class Posterior:
    """A GP conditioned on data. `GP.fit` makes it.

    Parameters
    ----------
    kernel : Kernel
        The covariance of the function, with its learned values.
    noise_std : float, array or function
        The standard deviation of the noise, learned or as given. It is a function of x if it
        varies, or if each output has its own.
    data : Data
        The observed rows, less the prior mean.
    mean : PriorMean
        The prior mean.
    columns : Columns
        The columns of the training inputs, against which later ones are read.
    choose_solver : function
        Gives the solver for a kernel and inputs.
    search : Search, optional
        What was learned, if anything.

    Attributes
    ----------
    kernel : Kernel
        As above.
    noise_std : float, array or function
        As above.
    solver : Solver
        The solver that was used. Its `likelihood` says whether `log_marginal_likelihood` is
        "exact", a "bound" or an "estimate".

    Examples
    --------
    >>> import probfc as pf
    >>> kernel = pf.kernels.RBF(lengthscale=1, amplitude=1)
    >>> posterior = pf.GP(kernel, noise_std=0.5, mean=0).fit([0], [1])
    >>> posterior.latent([0, 100]).mean.round(3), round(posterior.log_marginal_likelihood, 3)
    (array([0.8, 0. ]), -1.431)
    """

    def __init__(
        self,
        kernel: Kernel,
        noise_std: Noise,
        data: Data,
        mean: PriorMean,
        columns: Columns,
        choose_solver: Callable[[Kernel, Array], Solver],
        search: Search | None = None,
    ) -> None:
        self.kernel, self.noise_std, self._data, self._mean = kernel, noise_std, data, mean
        self._columns, self._choose_solver, self._search = columns, choose_solver, search
        self.solver = choose_solver(kernel, data.x)
        self._solution = self.solver.solve(kernel, data)

    def latent(self, x: ArrayLike) -> Normal:
        """The function at x, without noise.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            New inputs.

        Returns
        -------
        Normal
            One for each row. Its draws and `cov` are joint.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> posterior.latent([0, 9]).std.round(2)
        array([0.43, 1.  ])
        """
        features = self._columns.read(x)
        return self._normal(features, None, self._mean(features))

    def predict(self, x: ArrayLike, noise_std: ArrayLike | None = None) -> Normal:
        """New measurements at x: the function plus noise.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            New inputs.
        noise_std : float or array of shape (m,), optional
            The standard deviation of their noise. Left out, it is the fit's.

        Returns
        -------
        Normal
            One for each row. Its draws and `cov` are joint.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> posterior.predict([0, 9]).std.round(2)
        array([0.66, 1.12])
        """
        features = self._columns.read(x)
        noise = noise_variances(self._new_noise(noise_std), features, self._mean.flat)
        return self._normal(features, None, self._mean(features), noise)

    def components(self, x: ArrayLike) -> list[Normal]:
        """The function taken apart, by the summands of the kernel.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            New inputs.

        Returns
        -------
        list of Normal
            One for each summand. Their means and the prior mean add up to `latent`'s.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> [part.mean.round(2) for part in posterior.components([0, 1])]
        [array([-0.61,  0.61])]
        """
        features = self._columns.read(x)
        return [self._normal(features, part, 0.0) for part in range(len(self.kernel.summands))]

    @property
    def log_marginal_likelihood(self) -> float:
        """log p(y | x) under the learned hyperparameters.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> round(posterior.log_marginal_likelihood, 2)
        -3.48
        """
        return float(self._solution.log_likelihood)

    @property
    def jitter(self) -> float:
        """The variance that had to be added for the factorisation to succeed; usually 0.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> posterior.jitter
        0.0
        """
        return self._solution.jitter

    @property
    def diagnostics(self) -> dict[str, float]:
        """What an approximate solver reports of its own accuracy, such as its residual.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> posterior.diagnostics
        {}
        """
        return dict(self._solution.diagnostics)

    def gradient(self) -> Array:
        """The slope of the log marginal likelihood.

        Returns
        -------
        array
            ∂ log p(y | x) / ∂ log θ, for each of `kernel.parameters()` and then for noise_std,
            or for the parameters of a likelihood.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> posterior.gradient().round(2)
        array([ 0.42, -1.16,  0.68])
        """
        return self._solution.gradient()

    def leave_one_out(self) -> Normal:
        """Each observed y as all the others predict it, without n fits.

        Returns
        -------
        Normal
            One for each row whose y was not NaN.

        References
        ----------
        Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, equation 5.12.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> posterior.leave_one_out().mean.round(2)
        array([2.49, 1.51])
        """
        alpha, precision = self._solution.precision()
        y = self._data.y + self._mean(self._data.x)
        return Normal(y - alpha / precision, precision**-0.5)

    def condition(self, x: ArrayLike, y: ArrayLike, noise_std: ArrayLike | None = None) -> Self:
        """The posterior given this data in place of the old, with nothing learned again.

        Parameters
        ----------
        x : array of shape (n,) or (n, features)
            All inputs, old and new. When the old ones come first, only the new ones cost time.
        y : array of shape (n,)
            Their outcomes. NaN marks one that was not observed.
        noise_std : float or array of shape (n,), optional
            The standard deviation of their noise. Left out, it is the fit's.

        Returns
        -------
        Posterior
            A new one, with the same kernel and prior mean.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> posterior.condition([0, 1, 2], [1, 3, 5]).predict([2]).mean.round(2)
        array([4.39])
        """
        new = copy.copy(self)
        new.noise_std = self._new_noise(noise_std)
        if self._search and noise_std is not None:
            new._search = Search(self._search.kernel, (new.noise_std,), self._data, self.solver)
        data = observed_rows(self._columns.read(x), y, new.noise_std, self._mean.flat)
        new._data = data = data._replace(y=data.y - self._mean(data.x))
        new.solver = self._choose_solver(self.kernel, data.x)
        known = len(self._data.y)
        extends = (
            type(new.solver) is type(self.solver)
            and len(data.y) > known
            and all(map(np.array_equal, data.rows(slice(known)), self._data))
        )
        short_cut = self._solution.extended(data, known) if extends else None
        new._solution = short_cut or new.solver.solve(self.kernel, data)
        return new

    def marginalized(self, members: int = 48, rng: Seed = 0) -> Marginalized:
        """A posterior that averages over all that was learned, and does not trust the best fit.

        Parameters
        ----------
        members : int
            The number of draws of the hyperparameters, made by Hamiltonian Monte Carlo.
        rng : int or Generator
            The source of those draws.

        Returns
        -------
        Marginalized
            It predicts as this posterior does, with mixtures in place of normals.

        Examples
        --------
        >>> import probfc as pf
        >>> posterior = pf.GP(pf.kernels.RBF(amplitude=1, lengthscale=1), 0.5).fit([0, 1], [1, 3])
        >>> len(posterior.marginalized(members=4).members)
        4
        """
        count = as_count(members, "members")
        floats = count * (self._solution.floats + 3 * len(self._data.y))
        require_memory(floats, f"keeping {count:,} posteriors", "lower members")
        fixed = Search(self.kernel, (self.noise_std,), self._data, self.solver)
        search = replace(self._search or fixed, data=self._data, solver=self.solver)
        values = [*fixed.values[:-1], *np.ravel(fixed.values[-1])]  # each output may have a noise
        best = np.log([values[i] for i in search.free])
        with_level = self._mean.estimated and not self._mean.is_by_output
        draws = draw(search, best, with_level, count, as_generator(rng))
        return Marginalized(tuple(self._at(search, point, shift) for point, shift in draws))

    def _at(self, search: Search, point: Array, shift: float) -> "Posterior":
        """The posterior at another point of the search, with the prior mean moved by `shift`."""
        level = self._mean.value
        mean = self._mean if callable(level) else replace(self._mean, value=level + shift)
        (kernel, data), noise_std = search.problem(point), search.noise_std(point)
        data = data._replace(y=self._data.y - shift)
        return Posterior(kernel, noise_std, data, mean, self._columns, self._choose_solver, search)

    def _normal(
        self, x: Array, part: int | None, prior_mean: Array | float, noise: Array | float = 0.0
    ) -> Normal:
        mean, variance = self._solution.moments(x, part)
        covariance = partial(self._solution.covariance, x.copy(), part)
        return joint_normal(prior_mean + mean, variance, covariance, noise)

    def _new_noise(self, noise_std: ArrayLike | None) -> Noise:
        if noise_std is not None:
            return as_noise(noise_std)
        if isinstance(self.noise_std, np.ndarray):
            raise ValueError(
                "noise_std was given for each training row, so that of new rows is unknown; "
                "pass noise_std=, or use latent(x) for the function alone"
            )
        return self.noise_std

    def _describe_noise(self) -> str:
        per_row = isinstance(self.noise_std, np.ndarray)
        return f"noise_std: {'one for each row' if per_row else show(self.noise_std)}"

    def __repr__(self) -> str:
        likelihood = f"{self.log_marginal_likelihood:.3f} ({self.solver.likelihood})"
        lines = [
            f"Posterior of a GP on {len(self._data.y):,} rows, by {self.solver!r}",
            "kernel: " + "\n        + ".join(map(repr, self.kernel.summands)),
            self._describe_noise() + (f" (jitter {self.jitter:.2g})" if self.jitter else ""),
            f"mean: {show(self._mean.value)}",
            f"log marginal likelihood: {likelihood}",
            *(f"{name}: {show(value)}" for name, value in self.diagnostics.items()),
        ]
        return "\n  ".join(lines)


def joint_normal(
    mean: Array, variance: Array, covariance: Callable[[], Array], noise: Array | float = 0.0
) -> Normal:
    """The function's values, plus independent noise, as a Normal whose draws are joint."""
    # Rounding can leave a variance that should be zero just below it.
    std = np.sqrt(np.maximum(variance, 0) + noise)
    return Normal(mean, std, NormalDraws(mean, std, covariance))


@dataclass(frozen=True, eq=False)
class NormalDraws:
    """Joint draws, mean + R z: z is standard normal, and R Rᵀ the covariance, built on demand."""

    mean: Array
    std: Array
    latent_covariance: Callable[[], Array]

    def cov(self) -> Array:
        """The covariance matrix, noise included."""
        size = len(self.mean)
        require_memory(5 * size**2, f"the covariance of {size:,} points", "ask for fewer points")
        covariance = self.latent_covariance()
        np.fill_diagonal(covariance, self.std**2)
        return covariance

    def __call__(self, n: int, rng: np.random.Generator) -> Array:
        z = rng.standard_normal((len(self.mean), n))
        return self.mean[:, None] + product(square_root(self.cov()), z)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A pickle holds the covariance of a few points, in place of the whole posterior."""
        is_small = len(self.mean) <= 200
        covariance = self.latent_covariance().copy if is_small else self.latent_covariance
        return NormalDraws, (self.mean, self.std, covariance)
