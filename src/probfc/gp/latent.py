"""A latent GP: one that is seen through a likelihood, as counts, classes or values with outliers.

`laplace.py` has the method, which gives a normal posterior for the latent function. To predict an
outcome, the likelihood is averaged over that normal.
"""

from functools import reduce
from operator import add
from typing import NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Columns, Seed, as_vector
from probfc.distributions import Distribution
from probfc.gp._observations import Function, PriorMean, observed_rows, prior_mean
from probfc.gp.learning.latent import learn_latent
from probfc.gp.learning.outputs import with_levels
from probfc.gp.posterior import Posterior
from probfc.gp.solvers.laplace import Laplace, LaplaceSolution
from probfc.gp.solvers.solver import Data
from probfc.kernels import Kernel
from probfc.likelihoods import Likelihood


def fit_latent(
    kernel: Kernel,
    likelihood: Likelihood,
    given_mean: float | Function | None,
    x: ArrayLike,
    y: ArrayLike,
    progress: bool,
) -> "LatentPosterior":
    """`GP.fit` under a likelihood: learn by the approximate marginal likelihood, and condition."""
    columns, data = Columns.of(x), _possible_rows(x, y, likelihood)
    kernel = kernel._for_inputs(data.x)
    likelihood = likelihood._for_outputs(kernel._output(data.x))
    mean = prior_mean(given_mean, likelihood.level, kernel, data, np.ndim(x) < 2)
    solver = Laplace(likelihood, mean).prepare(kernel, data.x)
    solution = learn_latent(kernel, solver, data, progress)
    if mean.is_by_output:  # the kernel ends in their levels, which now move into the mean
        mean = with_levels(mean, solution, data.x)
        kernel = reduce(add, solution.kernel.summands[:-1])
        solution = Laplace(solution.q.likelihood, mean).solve(kernel, data)
    return LatentPosterior(solution, data, mean, columns)


def _possible_rows(x: ArrayLike, y: ArrayLike, likelihood: Likelihood) -> Data:
    likelihood.check(as_vector(y, "y", missing=True))  # before rows are dropped, for the position
    return observed_rows(x, y)


class LatentPosterior(Posterior):
    """A GP with a likelihood, conditioned on data. `GP.fit` makes it.

    `latent` and `components` describe f, such as a log rate. `predict` describes outcomes.

    Parameters
    ----------
    solution : LaplaceSolution
        The Laplace approximation.
    data : Data
        The observed rows.
    mean : PriorMean
        The prior mean of the latent function.
    columns : Columns
        The columns of the training inputs, against which later ones are read.

    Attributes
    ----------
    kernel : Kernel
        The covariance of the latent function, with its learned values.
    likelihood : Likelihood
        The distribution of an outcome given that function, with its learned values.

    Examples
    --------
    >>> import probfc as pf
    >>> kernel = pf.kernels.RBF(lengthscale=1, amplitude=1)
    >>> posterior = pf.GP(kernel, mean=0, likelihood=pf.likelihoods.Poisson()).fit([0], [3])
    >>> posterior.latent([0]).mean.round(3), posterior.predict([0]).interval(alpha=0.1)
    (array([0.792]), (array([0.]), array([7.])))
    """

    _solution: LaplaceSolution

    def __init__(
        self, solution: LaplaceSolution, data: Data, mean: PriorMean, columns: Columns
    ) -> None:
        self.kernel, self.likelihood = solution.kernel, solution.q.likelihood
        self._solution, self._data, self._mean, self._columns = solution, data, mean, columns
        self.solver: Laplace = Laplace(self.likelihood, mean)

    def predict(self, x: ArrayLike) -> Distribution:  # type: ignore[override]
        """New outcomes at x: the likelihood, averaged over the latent function.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            New inputs.

        Returns
        -------
        Distribution
            One for each row. Its draws are joint.

        Examples
        --------
        >>> import probfc as pf
        >>> gp = pf.GP(pf.kernels.Linear(), likelihood=pf.likelihoods.Poisson())
        >>> posterior = gp.fit([0, 1, 2, 3], [10, 20, 40, 80])
        >>> posterior.predict([1.5]).median
        array([31.])
        """
        features = self._columns.read(x)
        latent = self._normal(features, None, self._mean(features), self._solution.nugget)
        return self.likelihood._for_outputs(self.kernel._output(features))._outcomes(latent)

    def leave_one_out(self) -> Distribution:  # type: ignore[override]
        """Each observed y as the others' pseudo-observations predict it, without n fits.

        Returns
        -------
        Distribution
            One for each row whose y was not NaN.

        References
        ----------
        Vehtari, Mononen, Tolvanen, Sivula and Winther (2016), "Bayesian leave-one-out
        cross-validation approximations for Gaussian latent variable models".

        Examples
        --------
        >>> import probfc as pf
        >>> gp = pf.GP(pf.kernels.Linear(), likelihood=pf.likelihoods.Poisson())
        >>> posterior = gp.fit([0, 1, 2, 3], [10, 20, 40, 80])
        >>> posterior.leave_one_out().mean.round(-1)
        array([10., 20., 40., 90.])
        """
        q, (_, precision) = self._solution.q, self._solution.precision()
        variance = np.maximum(1 / precision - 1 / q.W, 0)
        return self.likelihood.predictive(q.m + q.f - variance * q.a, np.sqrt(variance))

    def condition(self, x: ArrayLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """The posterior given this data in place of the old, with nothing learned again.

        Parameters
        ----------
        x : array of shape (n,) or (n, features)
            All inputs, old and new.
        y : array of shape (n,)
            Their outcomes. NaN marks one that was not observed.

        Returns
        -------
        LatentPosterior
            A new one, with the same kernel, likelihood and prior mean.

        Examples
        --------
        >>> import probfc as pf
        >>> gp = pf.GP(pf.kernels.Linear(), likelihood=pf.likelihoods.Poisson())
        >>> posterior = gp.fit([0, 1, 2, 3], [10, 20, 40, 80])
        >>> posterior.condition([0, 1], [10, 10]).predict([0.5]).mean.round()
        array([13.])
        """
        data = _possible_rows(self._columns.read(x), y, self.likelihood)
        solution = self.solver.prepare(self.kernel, data.x).solve(self.kernel, data)
        return type(self)(solution, data, self._mean, self._columns)

    def marginalized(self, members: int = 48, rng: Seed = 0) -> NoReturn:
        """Refuse: only a GP with normal noise is averaged over its hyperparameters.

        Parameters
        ----------
        members : int
            Not used.
        rng : int or Generator
            Not used.
        """
        raise ValueError(
            f"marginalized() needs normal noise: with {self.likelihood!r}, the marginal likelihood "
            "that it would sample from is only approximate. Use this posterior as it is, or "
            "widen its intervals by a conformal method"
        )

    def _describe_noise(self) -> str:
        return f"likelihood: {self.likelihood!r}"
