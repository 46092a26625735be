"""The Gaussian-process model: y = mean(x) + f(x) + ε, with f ~ GP(0, kernel) and ε ~ N(0, σ²).

Any finite set of values of f is jointly normal, with the kernel as its covariance. Fitting learns
what was left out, and then conditions that normal on the data.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Columns, as_features, as_number
from probfc.distributions import Normal
from probfc.gp.draws import joint_normal
from probfc.gp.learning import Search
from probfc.gp.observations import Mean, as_noise, observed_rows
from probfc.gp.posterior import Posterior
from probfc.gp.solvers import Solver, choose_solver
from probfc.kernels import Free, Kernel
from probfc.kernels.parameters import show_given
from probfc.kernels.starts import Scales


@dataclass(frozen=True, eq=False)
class GP:
    """Gaussian-process regression.

    Parameters
    ----------
    kernel : Kernel
        The covariance of the function. Parameters that it leaves out are learned.
    noise_std : float, array or Free, optional
        The deviation of the noise, for all observations or for each. Left out, it is learned.
    mean : float or function of x, optional
        The prior mean. Left out, it is the mean of the training targets.
    solver : Solver, optional
        Left out, the fastest exact solver for this kernel and data.

    Examples
    --------
    >>> from probfc.kernels import RBF
    >>> gp = GP(RBF(lengthscale=1.0, amplitude=1.0), noise_std=0.5, mean=0.0)
    >>> posterior = gp.fit([0.0], [1.0])
    >>> posterior.latent([0.0]).std.round(3), posterior.predict([0.0]).std.round(3)
    (array([0.447]), array([0.671]))
    """

    kernel: Kernel
    noise_std: Any = None
    mean: float | Callable[[Any], ArrayLike] | None = None
    solver: Solver | None = None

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

    def prior(self, x: ArrayLike) -> Normal:
        """The function at x before any data. Its draws are joint."""
        features = as_features(x).copy()
        mean = Mean(self.mean or 0.0, flat=np.ndim(x) < 2)
        variance = self.kernel.diagonal(features)
        return joint_normal(mean(features), variance, partial(self.kernel, features))

    def fit(self, x: ArrayLike, y: ArrayLike, *, progress: bool = True) -> Posterior:
        """Learn what was left out, and condition on the rows at which y is not NaN."""
        columns = Columns.of(x)
        learns_noise = isinstance(self.noise_std, Free | None)
        data = observed_rows(x, y, 0.0 if learns_noise else self.noise_std)
        mean = Mean(float(data.y.mean()) if self.mean is None else self.mean, np.ndim(x) < 2)
        level, data = np.abs(data.y).max(), data._replace(y=data.y - mean(data.x))

        scales = Scales(data.x, data.y, _size(data.y, level))
        kernel = self.kernel.with_guesses(scales)
        noise_std = scales.noise().steered(self.noise_std) if learns_noise else self.noise_std
        solver = choose_solver(self.solver, kernel.with_defaults(), data.x)
        search = Search(kernel, noise_std, data, solver, progress)
        return Posterior(self, columns, mean, search, search.learn())

    def __repr__(self) -> str:
        per_row = isinstance(self.noise_std, np.ndarray)
        noise = [f"noise_std=<{len(self.noise_std)} values>"] if per_row else []
        given = {"noise_std": None if per_row else self.noise_std, "mean": self.mean}
        options = noise + show_given(given | {"solver": self.solver})
        return f"GP({', '.join([repr(self.kernel), *options])})"


def _size(residuals: Array, level: float) -> float:
    """How far the data lie from the mean. Constant data has only its level to give a scale."""
    if level and not 1e-100 < level < 1e100:
        raise ValueError(f"y reaches {level:g}, too extreme a size to be squared; rescale it")
    size = float(np.sqrt(np.mean(residuals**2)))
    return size if size > 1e-14 * level else float(level) or 1.0
