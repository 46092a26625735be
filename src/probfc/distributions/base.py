"""What every forecast is: a batch of predictive distributions, one for each case.

The public methods here check their input and shape their output. Each form supplies the few
formulas that it knows (`_quantile`, `_cdf`, ...), and refuses the other questions.

A model that knows how its cases move together attaches a `sampler`: a picklable `sampler(n, rng)`
that returns joint draws of shape `d.shape + (n,)`. If that has a method `cov()`, `d` has `.cov`.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from probfc import scoring
from probfc._checks import Array, Seed, as_count, as_generator, as_level, as_levels, as_number
from probfc._names import not_a_coverage
from probfc._run import require_memory
from probfc.distributions._indexing import Indexed, describe
from probfc.distributions.support import Support
from probfc.scoring.integral import LADDER, integrate_gap

if TYPE_CHECKING:
    from probfc.distributions.paths import Paths


class Distribution(Indexed):
    """A batch of predictive distributions, indexed like an array.

    Examples
    --------
    >>> import probfc as pf
    >>> d = pf.Normal(mu=[10, 20], sigma=2)
    >>> d.shape
    (2,)
    >>> d.quantile([0.1, 0.9]).round(2)
    array([[ 7.44, 12.56],
           [17.44, 22.56]])
    >>> print(d[0].crps(10).round(4))
    0.4674
    """

    _instead: ClassVar[str] = "use quantile, cdf or crps"
    _counts = False  # whether it lives on whole numbers
    _stated: Support | None = None  # set by `with_support`

    @property
    def mean(self) -> Array:
        """The expected value of each case."""
        # E[Y] = c + ∫ (1{x ≥ c} - F(x)) dx, for any c. Most forms have a formula instead.
        median = self.median
        return median + self._integrate(lambda gap, _: gap, median)

    @property
    def std(self) -> Array:
        """The standard deviation of each case."""
        # Var Y = ∫ 2 (x - m) (1{x ≥ m} - F(x)) dx, where m is the mean.
        return np.sqrt(self._integrate(lambda gap, offset: 2 * offset * gap, self.mean))

    @property
    def median(self) -> Array:
        """The 0.5-quantile of each case."""
        return self._quantile(np.array([0.5]))[..., 0][()]

    @property
    def cov(self) -> Array:
        """The covariance between the cases, if the model knows it, as a GP does."""
        if not hasattr(self.sampler, "cov"):
            self._refuse("cov", "use std, or estimate it from paths(n).draws if there are paths")
        return self.sampler.cov()  # type: ignore[union-attr]

    @property
    def support(self) -> Support:
        """The values that an outcome can take: as stated, or else as the form knows them."""
        return self._stated or self._support()

    def with_support(
        self, lower: float | None = None, upper: float | None = None, *, counts: bool = False
    ) -> Self:
        """The same forecasts, stating which values an outcome can take.

        No probability moves. Conformal intervals around the result keep to these values.

        Parameters
        ----------
        lower : float, optional
            The smallest possible value.
        upper : float, optional
            The largest possible value.
        counts : bool
            Whether only whole numbers are possible.

        Returns
        -------
        Distribution
            A copy with that `support`.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal(90, 5).with_support(0, 100).support
        Support(lower=0.0, upper=100.0, counts=False)
        """
        lower, upper = _as_bound(lower, "lower", -math.inf), _as_bound(upper, "upper", math.inf)
        if counts:
            lower, upper = float(np.ceil(lower)), float(np.floor(upper))
        if lower > upper:
            raise ValueError(f"lower is {lower:g} and upper is {upper:g}; no value lies between")
        new = copy.copy(self)
        new._stated = Support(lower, upper, bool(counts))
        return new

    def quantile(self, tau: ArrayLike) -> Array:
        """The smallest x with F(x) ≥ tau. Several levels add a last axis.

        Parameters
        ----------
        tau : float or array
            The quantile level, or several, between 0 and 1.

        Returns
        -------
        array
            A value for each case, with a last axis if there are several levels.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).quantile(0.9).round(2)
        array([12.56, 22.56])
        """
        tau = as_levels(tau, "tau")
        if tau.ndim > 1:
            raise ValueError(f"tau must be one level or a list of them, got shape {tau.shape}")
        require_memory(2 * tau.size * math.prod(self.shape), "these quantiles", "give fewer tau")
        return self._quantile(tau.ravel()).reshape(self.shape + tau.shape)[()]

    @not_a_coverage
    def interval(self, alpha: float = 0.1) -> tuple[Array, Array]:
        """The (lower, upper) ends of the central interval that holds 1 - alpha.

        Parameters
        ----------
        alpha : float, optional
            The share of outcomes that may fall outside. Left out, 0.1, or an `Interval`'s own.

        Returns
        -------
        tuple of array
            The lower and the upper ends.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).interval(alpha=0.05)[1].round(2)
        array([13.92, 23.92])
        """
        alpha = as_level(alpha, "alpha")
        ends = self._quantile(np.array([alpha / 2, 1 - alpha / 2]))
        return ends[..., 0][()], ends[..., 1][()]

    def cdf(self, y: ArrayLike) -> Array:
        """The probability of a value at or below `y`.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.

        Returns
        -------
        array
            The probability for each case.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).cdf([10, 22]).round(3)
        array([0.5  , 0.841])
        """
        d, y = self._against(y)
        return np.where(np.isnan(y), np.nan, d._cdf(y))[()]

    def pit(self, y: ArrayLike, rng: Seed = None) -> Array:
        """F(y), drawn uniformly over the jump where F has one. Uniform if calibrated.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        array
            A value from 0 to 1 for each case.

        References
        ----------
        Czado, Gneiting and Held (2009), "Predictive model assessment for count data".

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).pit([10, 22]).round(3)
        array([0.5  , 0.841])
        """
        (below, at), generator = self.pit_bounds(y), as_generator(rng)
        return below + generator.random(np.shape(at)) * (at - below)

    def pit_bounds(self, y: ArrayLike) -> tuple[Array, Array]:
        """P(Y < y) and P(Y ≤ y): the jump that `pit` draws from, for `scoring.pit_histogram`.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.

        Returns
        -------
        tuple of array
            P(Y < y) and P(Y ≤ y).

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Samples([1, 2, 2, 3]).pit_bounds([2])
        (array([0.25]), array([0.75]))
        """
        d, y = self._against(y)
        below, at = (np.where(np.isnan(y), np.nan, bound)[()] for bound in d._jump(y))
        return below, at

    def crps(self, y: ArrayLike) -> Array:
        """The continuous ranked probability score of each case.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.

        Returns
        -------
        array
            The score of each case. Lower is better.

        References
        ----------
        Gneiting and Raftery (2007), "Strictly proper scoring rules, prediction, and estimation".

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).crps([10, 25]).round(3)
        array([0.467, 3.88 ])
        """
        return self._integrate(lambda gap, _: gap**2, y)

    def log_score(self, y: ArrayLike) -> Array:
        """Minus the log of the density at `y`, or of the probability for counts.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.

        Returns
        -------
        array
            The score of each case. Lower is better.

        References
        ----------
        Good (1952), "Rational decisions".

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).log_score([10, 25]).round(3)
        array([1.612, 4.737])
        """
        self._refuse("density, and so no log_score")

    def mean_distance(self, y: ArrayLike) -> Array:
        """E|Y - y|: how far the outcome is expected to fall from `y`.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.

        Returns
        -------
        array
            The expected distance for each case.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Samples([1, 2, 6]).mean_distance([2, 3]).round(3)
        array([1.667, 2.   ])
        """
        d, y = self._against(y)
        return d._distance(y)[()]

    def wis(self, y: ArrayLike, taus: ArrayLike | None = None) -> Array:
        """The weighted interval score of the quantiles at `taus`.

        Parameters
        ----------
        y : array
            The outcomes. NaN is unobserved.
        taus : array, optional
            The quantile levels. Only `Quantiles`, which have their own, need none.

        Returns
        -------
        array
            The score of each case. Lower is better.

        References
        ----------
        Bracher, Ray, Gneiting and Reich (2021), "Evaluating epidemic forecasts in an interval
        format".

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).wis([10, 25], taus=[0.1, 0.5, 0.9]).round(3)
        array([0.342, 3.633])
        """
        if taus is None:
            raise TypeError("taus is missing; give the levels to score, such as [0.1, 0.5, 0.9]")
        taus = as_levels(taus, "taus").ravel()
        return scoring.weighted_interval_score(y, self.quantile(taus), taus)

    def sample(self, n: int, rng: Seed = None) -> Array:
        """`n` draws on a new last axis: joint if the model knows how, else case by case.

        Parameters
        ----------
        n : int
            How many to draw.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        array
            The draws, on a last axis of length `n`.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Normal([10, 20], 2).sample(100, rng=0).shape
        (2, 100)
        """
        n = as_count(n, "n")
        require_memory(2 * n * math.prod(self.shape), f"drawing n={n:,} values", "lower n")
        return (self.sampler or self._sample)(n, as_generator(rng))

    def paths(self, n: int, rng: Seed = None) -> Paths:
        """`n` whole futures, along the last axis of the batch.

        Parameters
        ----------
        n : int
            How many to draw.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        Paths
            Futures whose steps move together as the model says.

        Examples
        --------
        >>> import probfc as pf
        >>> forecast = pf.Naive().fit(pf.datasets.nile()).forecast(3)
        >>> forecast.paths(100, rng=0).sum().draws.shape
        (100,)
        """
        from probfc.distributions.paths import Paths

        if not self._joint:
            self._refuse(
                "paths",
                "marginals do not say how steps depend on each other. "
                "If they are independent, use pf.Paths(d.sample(n))",
            )
        return Paths(self.sample(n, rng))

    def marginals(self) -> Self:
        """The same distributions without the sampler, and so without the model behind it.

        Returns
        -------
        Distribution
            The same form, which keeps no model alive.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.Naive().fit([1, 3, 2, 5]).forecast(2).marginals().shape
        (2,)
        """
        return self._map(lambda array: array)

    # What a form supplies. Arguments are checked arrays, and y broadcasts against the batch.

    def _quantile(self, taus: Array) -> Array:
        """F⁻¹ at each of the levels, on a new last axis."""
        self._refuse("quantiles")

    def _cdf(self, y: Array) -> Array:
        """P(Y ≤ y)."""
        self._refuse("CDF")

    def _survival(self, y: Array) -> Array:
        """P(Y > y). A form with a formula for it keeps the digits of a far tail."""
        return 1 - self._cdf(y)

    def _jump(self, y: Array) -> tuple[Array, Array]:
        """P(Y < y) and P(Y ≤ y), which differ where y is an atom."""
        at = self._cdf(y)
        return (self._cdf(np.ceil(y) - 1) if self._counts else at), at

    def _distance(self, y: Array) -> Array:
        """E|Y - y| = E[Y] - y + 2 E[max(y - Y, 0)], and the last is the integral of F up to y."""
        # A long upper tail, which quadrature would cut short, is then all in the mean.
        return self.mean - y + 2 * self._integrate(lambda gap, _: np.maximum(-gap, 0), y)

    def _support(self) -> Support:
        return Support(counts=self._counts)

    def _knots(self) -> Array:
        """The points at which an integral of F is cut into panels."""
        return self._quantile(LADDER)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        """`n` draws on a new last axis, for a form that has no sampler."""
        self._refuse("draws")

    @property
    def _joint(self) -> bool:
        """Whether the draws of different cases belong together, and so make paths."""
        return self.sampler is not None

    # What the forms share.

    def _refuse(self, what: str, instead: str | None = None) -> NoReturn:
        raise TypeError(f"this {type(self).__name__} has no {what}; {instead or self._instead}")

    def _form(self) -> tuple[object, ...]:
        """What two batches must have in common to be stacked."""
        shape = getattr(self, self._arrays[0]).shape if self._arrays else ()
        settings = [np.asarray(getattr(self, name)).tolist() for name in self._settings]
        return (type(self).__name__, shape, self._stated, *settings)

    def _integrate(self, integrand: Callable[[Array, Array], Array], y: ArrayLike) -> Array:
        """∫ integrand(1{x ≥ y} - F(x), x - y) dx for each case."""
        d, y = self._against(y)
        cases = math.prod(d.shape)
        flat = d._map(lambda array: array.reshape(cases, *array.shape[len(d.shape) :]))
        y, owner = np.broadcast_arrays(y, np.arange(len(flat)).reshape(d.shape))
        owner = owner.ravel()
        knots = flat._knots().clip(-1e150, 1e150)[owner]  # squares must stay finite

        def cdf(case: Array, x: Array) -> Array:
            return flat[owner[case]]._cdf(x)

        return integrate_gap(integrand, y.ravel(), cdf, knots, d._counts).reshape(y.shape)[()]


class HasDistribution(Protocol):
    """A `Forecast`, as the layers below the forecasters see it."""

    @property
    def distribution(self) -> Distribution: ...


ForecastLike = Distribution | HasDistribution


def as_distribution(forecast: object, name: str = "forecast") -> Distribution:
    """A Distribution, or the one inside a Forecast."""
    d = getattr(forecast, "distribution", forecast)
    if not isinstance(d, Distribution):
        raise TypeError(
            f"{name} must be a Forecast or a Distribution, got {type(forecast).__name__}; wrap "
            "draws in pf.Samples, or a scipy distribution in pf.Parametric"
        )
    return d


def _as_bound(value: Any, name: str, unbounded: float) -> float:
    return unbounded if value is None or np.all(value == unbounded) else as_number(value, name)


def summarize(d: Distribution) -> str:
    """The medians and 90% intervals on one line, for a form whose own arrays would say little."""
    lower, median, upper = np.moveaxis(d._quantile(np.array([0.05, 0.5, 0.95])), -1, 0)
    return describe({"median": median, "q0.05": lower, "q0.95": upper})
