"""Predictions that allow for not knowing the hyperparameters θ.

A fit plugs in the best θ as if it were true, which on a short series makes intervals too narrow.
The Bayesian answer averages: p(y* | y) = ∫ p(y* | y, θ) p(θ | y) dθ. Here the integral is a mean
over draws of θ, so each prediction is a mixture of normals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc.distributions import Mixture, Samples
from probfc.gp.averaging import mix


@dataclass(frozen=True)
class Marginalized:
    """What `Posterior.marginalized` returns: one posterior for each draw of θ.

    Parameters
    ----------
    members : tuple of Posterior
        The posteriors, which have equal weights.

    Examples
    --------
    >>> import probfc as pf
    >>> t = np.random.default_rng(0).uniform(0, 30, 40)
    >>> y = np.sin(2 * np.pi * t / 4) + np.random.default_rng(1).normal(0, 0.2, 40)
    >>> averaged = pf.GP(pf.kernels.Periodic()).fit(t, y).marginalized()
    >>> lower, upper = averaged.parameter("period").interval(alpha=0.1)
    >>> print(3.9 < lower < upper < 4.1)
    True
    """

    members: tuple[Any, ...]

    def parameter(self, which: str | Callable[[Any], float]) -> Samples:
        """The draws of a hyperparameter.

        Parameters
        ----------
        which : str or function
            A name, such as "period" or "noise_std", or a function of a member.

        Returns
        -------
        Samples
            One draw for each member.

        Examples
        --------
        >>> import probfc as pf
        >>> averaged = pf.GP(pf.kernels.Linear()).fit([0, 1, 2], [1, 3, 4]).marginalized(4)
        >>> averaged.parameter("noise_std").draws.shape
        (4,)
        """
        if callable(which):
            values = [which(member) for member in self.members]
        else:
            owners = [m if which == "noise_std" else m.kernel for m in self.members]
            if not (isinstance(which, str) and hasattr(owners[0], which)):
                raise ValueError(
                    f"which is {which!r}; give 'noise_std', a parameter of {owners[0]!r}, or a "
                    "function of a posterior"
                )
            values = [getattr(owner, which) for owner in owners]
        return Samples(np.transpose(values))

    def latent(self, x: ArrayLike) -> Mixture:
        """The function at x, without noise.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            New inputs.

        Returns
        -------
        Mixture
            One for each row. Its draws are joint.

        Examples
        --------
        >>> import probfc as pf
        >>> averaged = pf.GP(pf.kernels.Linear()).fit([0, 1, 2], [1, 3, 4]).marginalized(4)
        >>> averaged.latent([3]).mu.shape
        (1, 4)
        """
        return mix([member.latent(x) for member in self.members])

    def predict(self, x: ArrayLike, noise_std: ArrayLike | None = None) -> Mixture:
        """New measurements at x.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            New inputs.
        noise_std : float or array, optional
            The standard deviation of their noise. Left out, it is each member's own.

        Returns
        -------
        Mixture
            One for each row. Its draws are joint.

        Examples
        --------
        >>> import probfc as pf
        >>> averaged = pf.GP(pf.kernels.Linear()).fit([0, 1, 2], [1, 3, 4]).marginalized(4)
        >>> averaged.predict([3, 4]).paths(10, rng=0).draws.shape
        (2, 10)
        """
        return mix([member.predict(x, noise_std) for member in self.members])

    def components(self, x: ArrayLike) -> list[Mixture]:
        """Each summand of the kernel at x.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            New inputs.

        Returns
        -------
        list of Mixture
            One for each summand.

        Examples
        --------
        >>> import probfc as pf
        >>> averaged = pf.GP(pf.kernels.Linear()).fit([0, 1, 2], [1, 3, 4]).marginalized(4)
        >>> len(averaged.components([3]))
        1
        """
        return [mix(part) for part in zip(*(member.components(x) for member in self.members))]

    def condition(
        self, x: ArrayLike, y: ArrayLike, noise_std: ArrayLike | None = None
    ) -> "Marginalized":
        """The same draws of θ, given this data in place of the old.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            All inputs, old and new.
        y : array of shape (m,)
            Their outcomes.
        noise_std : float or array, optional
            The standard deviation of their noise. Left out, it is each member's own.

        Returns
        -------
        Marginalized
            A new one.

        Examples
        --------
        >>> import probfc as pf
        >>> averaged = pf.GP(pf.kernels.Linear()).fit([0, 1, 2], [1, 3, 4]).marginalized(4)
        >>> len(averaged.condition([0, 1, 2, 3], [1, 3, 4, 6]).members)
        4
        """
        return Marginalized(tuple(member.condition(x, y, noise_std) for member in self.members))

    def __repr__(self) -> str:
        kernels = [member.kernel.parameters() for member in self.members]
        draws = [(named[0][0], [value for _, value in named]) for named in zip(*kernels)]
        if isinstance(self.members[0].noise_std, float):
            draws.append(("noise_std", [member.noise_std for member in self.members]))
        lines = [
            "{}: {:.4g} ({:.4g} to {:.4g})".format(name, *np.quantile(values, [0.5, 0.05, 0.95]))
            for name, values in draws
            if np.ptp(values)
        ]
        title = f"GP averaged over {len(self.members)} draws; median (5% to 95%) of each parameter"
        return "\n  ".join([title, *lines])
