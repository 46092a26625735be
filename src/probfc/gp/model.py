"""The Gaussian-process model: y = mean(x) + f(x) + ε, with f ~ GP(0, kernel) and ε ~ N(0, σ²).

Any finite set of values of f is jointly normal, with the kernel as its covariance. Fitting learns
what was left out, and then conditions that normal on the data. With a likelihood in place of
the normal noise, `latent.py` takes over.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Columns, as_features, as_number
from probfc.distributions import Normal
from probfc.gp._observations import (
    Function,
    Noise,
    PriorMean,
    as_noise,
    observed_rows,
    prior_mean,
    typical_size,
)
from probfc.gp.heteroscedastic import fit_heteroscedastic
from probfc.gp.latent import fit_latent
from probfc.gp.learning.large import learn
from probfc.gp.learning.outputs import learn_with_levels, normal_search
from probfc.gp.posterior import Posterior, joint_normal
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.kalman.solver import Kalman
from probfc.gp.solvers.solver import Solver
from probfc.kernels import Free, Kernel
from probfc.kernels.parameters import show_given
from probfc.kernels.scales import Scales
from probfc.kernels.starts import with_guesses
from probfc.kernels.state_space import FORMS, NoStateSpace, observation_vector
from probfc.likelihoods import Likelihood
from probfc.regression.estimator import Regressor


@dataclass(frozen=True, eq=False)
class GP(Regressor):
    """Gaussian-process regression.

    Parameters
    ----------
    kernel : Kernel
        The covariance of the function. Parameters that it leaves out are learned.
    noise_std : float, array, function of x, Free or Kernel, optional
        The standard deviation of the noise: for all observations, for each, or as a function.
        Left out, it is learned, with `Coregion` for each output. A kernel learns noise that varies
        (heteroscedastic noise): its logarithm is a second GP, with that kernel.
    mean : float or function of x, optional
        The prior mean. Left out, it is the mean of the training targets, or with `Coregion` a
        level for each output. With a likelihood it is on the latent scale, such as a log rate,
        and left out it is the likelihood's `level`.
    solver : Solver, optional
        Left out, the fastest exact solver for this kernel and data.
    likelihood : Likelihood, optional
        One of `probfc.likelihoods`, for counts, classes or outliers, by the Laplace approximation.
        Left out, the noise is normal.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapters 2 and 5.

    Examples
    --------
    >>> from probfc.kernels import RBF
    >>> gp = GP(RBF(lengthscale=1.0, amplitude=1.0), noise_std=0.5, mean=0.0)
    >>> posterior = gp.fit([0.0], [1.0])
    >>> posterior.latent([0.0]).std.round(3), posterior.predict([0.0]).std.round(3)
    (array([0.447]), array([0.671]))
    """

    kernel: Kernel
    noise_std: Noise | Free | Kernel | None = None
    mean: float | Function | None = None
    solver: Solver | None = None
    likelihood: Likelihood | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(
                f"kernel must be one of probfc.kernels, like RBF(), got {self.kernel!r}"
            )
        if not isinstance(self.solver, Solver | None):
            raise TypeError(f"solver must be one like pf.gp.Cholesky(), got {self.solver!r}")
        if not isinstance(self.noise_std, Free | None):
            object.__setattr__(self, "noise_std", as_noise(self.noise_std))
        if not (self.mean is None or callable(self.mean)):
            object.__setattr__(self, "mean", as_number(self.mean, "mean"))
        if self.likelihood is not None:
            self._check_likelihood()
        if isinstance(self.noise_std, Kernel) and not isinstance(self.solver, Cholesky | None):
            raise ValueError(
                f"solver={self.solver!r} cannot learn noise that varies; leave the solver out. On "
                "many rows, fit some of them so, and pass that fit's noise_std with this solver"
            )

    def _check_likelihood(self) -> None:
        if not isinstance(self.likelihood, Likelihood):
            raise TypeError(
                f"likelihood must be one like pf.likelihoods.Poisson(), got {self.likelihood!r}"
            )
        if self.noise_std is not None:
            raise ValueError(
                f"noise_std is for normal noise, and likelihood={self.likelihood!r} takes its "
                "place; leave it out. StudentT(scale=) sets the size of heavy-tailed noise"
            )
        if not isinstance(self.solver, Cholesky | None):
            raise ValueError(
                f"solver={self.solver!r} needs normal noise, so it cannot take "
                f"likelihood={self.likelihood!r}; leave the solver out, or use Cholesky()"
            )

    def prior(self, x: ArrayLike) -> Normal:
        """The function before any data.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            The inputs.

        Returns
        -------
        Normal
            One for each row. Its draws and `cov` are joint.

        Examples
        --------
        >>> from probfc.kernels import Brownian
        >>> GP(Brownian()).prior([1, 4, 9]).std
        array([1., 2., 3.])
        """
        features = as_features(x).copy()
        mean = PriorMean(self.mean or 0.0, flat=np.ndim(x) < 2)
        variance = self.kernel.diagonal(features)
        return joint_normal(mean(features), variance, partial(self.kernel, features))

    def fit(self, x: ArrayLike, y: ArrayLike, *, progress: bool = True) -> Posterior:
        """Learn what was left out, by the marginal likelihood, and condition on the data.

        Parameters
        ----------
        x : array or table of shape (n,) or (n, features)
            The inputs, as numbers. For dates, wrap the GP in `OnTime`.
        y : array of shape (n,)
            The outcomes. A row with NaN is skipped.
        progress : bool
            Whether a long search shows a progress bar, if tqdm is installed.

        Returns
        -------
        Posterior
            The fitted GP. This one stays as it is.

        Examples
        --------
        >>> from probfc.kernels import Linear
        >>> GP(Linear(), noise_std=0.01).fit([0, 1, 2], [1, 3, 5]).predict([3]).mean.round(2)
        array([7.])
        """
        if self.likelihood is not None:
            return fit_latent(self.kernel, self.likelihood, self.mean, x, y, progress)
        given = self.noise_std
        if isinstance(given, Kernel):
            return fit_heteroscedastic(partial(self._fit_with, x, y, progress), given, progress)
        return self._fit_with(x, y, progress, given)

    def _fit_with(
        self, x: ArrayLike, y: ArrayLike, progress: bool, noise_std: Noise | Free | None
    ) -> Posterior:
        """`fit` under normal noise of this size."""
        columns, flat = Columns.of(x), np.ndim(x) < 2
        data = observed_rows(x, y, 0.0 if isinstance(noise_std, Free | None) else noise_std, flat)
        kernel = self.kernel._for_inputs(data.x)
        mean = prior_mean(self.mean, np.mean, kernel, data, flat)
        size = typical_size(data.y - mean(data.x), data.y)
        data = data._replace(y=data.y - mean(data.x))
        is_fixed = all(isinstance(value, float) for _, value in kernel.parameters())
        if is_fixed and not (isinstance(noise_std, Free | None) or mean.is_by_output):
            return Posterior(kernel, noise_std, data, mean, columns, self._solver_for)

        scales = Scales(data.x, data.y, size, output=kernel._output(data.x))
        kernel = with_guesses(kernel, scales)
        solver = self._solver_for(kernel.with_defaults(), data.x)
        search = normal_search(kernel, noise_std, scales, data, solver, progress)
        if mean.is_by_output:
            search, best, mean = learn_with_levels(search, scales, mean)
        else:
            best = learn(search)
        (kernel, data), noise = search.problem(best), search.noise_std(best)
        return Posterior(kernel, noise, data, mean, columns, self._solver_for, search)

    def _solver_for(self, kernel: Kernel, x: Array) -> Solver:
        """The solver that was named, or the faster exact one: never an approximation unasked."""
        solver = self.solver or (Kalman() if _kalman_is_faster(kernel, x) else Cholesky())
        return solver.prepare(kernel, x)

    def __repr__(self) -> str:
        noise, given = list[str](), {"noise_std": self.noise_std, "mean": self.mean}
        if isinstance(self.noise_std, np.ndarray):
            noise, given["noise_std"] = [f"noise_std=<{len(self.noise_std)} values>"], None
        options = noise + show_given(given | {"solver": self.solver, "likelihood": self.likelihood})
        return f"GP({', '.join([repr(self.kernel), *options])})"


def _kalman_is_faster(kernel: Kernel, x: Array) -> bool:
    n, features = x.shape
    # Rough nanoseconds for one likelihood and its gradient.
    cholesky, kalman = 25 * n**2 + n**3 / 100, 3e6 + 500 * n
    if features > 1 or kalman > cholesky or type(kernel) not in FORMS:
        return False
    try:
        return kalman + 60 * n * len(observation_vector(kernel)) ** 2 < cholesky
    except NoStateSpace:
        return False
