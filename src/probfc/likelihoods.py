"""Likelihoods p(y | f) for a GP whose outcomes are not the function plus normal noise.

Each outcome depends on the latent function f at its own input alone. The Laplace approximation,
in `gp/laplace.py`, needs only log p(y | f) and its first three derivatives in f.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from scipy.special import betaln, expit, log_expit, logit, ndtr, softmax

from probfc._checks import Array, as_positive, refuse_where
from probfc.distributions import Distribution, Mixture, Normal, Parametric, Samples
from probfc.distributions.negative_binomial_lognormal import (
    NegativeBinomialLogNormal,
    log_negative_binomial,
    negative_binomial_draws,
)
from probfc.distributions.poisson_lognormal import PoissonLogNormal, log_poisson, poisson_draws
from probfc.kernels.parameters import Free, Guess, Parameter, show_given
from probfc.kernels.scales import Scales

__all__ = ["Bernoulli", "Likelihood", "NegativeBinomial", "Poisson", "StudentT"]

DRAWS = 2000  # that stand for a predictive distribution without a formula
FAR = 6  # typical distances from the median, beyond which a value may be an outlier


class Default(float):
    """A number that nobody chose, and that a fit may therefore change."""


class Likelihood(ABC):
    """The distribution of an outcome y, given the latent function's value f.

    For one of your own, write `log_density`, `derivatives` and `sample`, and also `rough_latent`
    unless f has the units of y. To have positive parameters learned, make it a dataclass and name
    those fields in `learnable`.

    Examples
    --------
    Waiting times, exponential with mean exp(f):

    >>> import probfc as pf
    >>> class Exponential(Likelihood):
    ...     def log_density(self, y, f):
    ...         return -f - y * np.exp(-f)
    ...
    ...     def derivatives(self, y, f):
    ...         ratio = y * np.exp(-f)
    ...         return ratio - 1, -ratio, ratio
    ...
    ...     def sample(self, f, rng):
    ...         return rng.exponential(np.exp(f))
    ...
    ...     def rough_latent(self, y):
    ...         return np.log(y)
    >>> x = np.linspace(0, 4, 100)
    >>> y = np.random.default_rng(0).exponential(np.exp(x))
    >>> pf.GP(pf.kernels.RBF(), likelihood=Exponential()).fit(x, y).latent([1, 3]).mean.round()
    array([1., 3.])
    """

    learnable: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def log_density(self, y: Array, f: Array) -> Array:
        """The log of the density of each outcome, or of its probability.

        Parameters
        ----------
        y : array of shape (n,)
            The outcomes.
        f : array of shape (n,)
            The latent function at their inputs.

        Returns
        -------
        array of shape (n,)
            log p(y | f).

        Examples
        --------
        >>> np.exp(Bernoulli().log_density(np.array([0, 1]), f=np.log([3, 3])))
        array([0.25, 0.75])
        """

    @abstractmethod
    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        """The derivatives of `log_density` in f.

        Parameters
        ----------
        y : array of shape (n,)
            The outcomes.
        f : array of shape (n,)
            The latent function at their inputs.

        Returns
        -------
        tuple of three arrays of shape (n,)
            The first, the second and the third.

        Examples
        --------
        >>> Poisson().derivatives(np.array([3.0]), f=np.zeros(1))
        (array([2.]), array([-1.]), array([-1.]))
        """

    @abstractmethod
    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        """Draw outcomes.

        Parameters
        ----------
        f : array
            Values of the latent function.
        rng : Generator
            The source of randomness.

        Returns
        -------
        array
            One independent outcome for each.

        Examples
        --------
        >>> Bernoulli().sample(np.array([-50, 50]), np.random.default_rng(0))
        array([False,  True])
        """

    def check(self, y: Array) -> None:
        """Raise a ValueError at the first impossible outcome. By default all are possible.

        Parameters
        ----------
        y : array of shape (n,)
            The outcomes. NaN is unobserved.

        Examples
        --------
        >>> Poisson().check(np.array([0, 3, np.nan]))

        """
        return None

    def rough_latent(self, y: Array) -> Array:
        """The outcomes on the scale of f, from which learning takes its starts.

        Parameters
        ----------
        y : array of shape (n,)
            The outcomes.

        Returns
        -------
        array of shape (n,)
            A finite value for each. By default, y itself.

        Examples
        --------
        >>> Poisson().rough_latent(np.array([0, 100])).round(1)
        array([-0.7,  4.6])
        """
        return y

    def level(self, y: Array) -> float:
        """The prior mean of f, for a GP that was given none.

        Parameters
        ----------
        y : array of shape (n,)
            The outcomes.

        Returns
        -------
        float
            By default, the median of `rough_latent`.

        Examples
        --------
        >>> StudentT().level(np.array([1, 2, 999]))
        2.0
        """
        return float(np.median(self.rough_latent(y)))

    def guesses(self, scales: Scales) -> tuple[Guess, ...]:
        """Where to search for the parameters.

        Parameters
        ----------
        scales : Scales
            The training data, on the scale of f.

        Returns
        -------
        tuple of Guess
            One for each name in `learnable`. By default each starts at 1.

        Examples
        --------
        >>> scales = Scales(x=np.array([[0.0], [1.0]]), y=np.array([-1.0, 1.0]), size=1.0)
        >>> StudentT().guesses(scales)[0].starts
        (4.0,)
        """
        return (Guess((1.0,), 1e-6, 1e6),) * len(self.learnable)

    def predictive(self, mu: Array, sigma: Array) -> Distribution:
        """The distribution of an outcome whose f is uncertain: ∫ p(y | f) N(f; mu, sigma²) df.

        Parameters
        ----------
        mu : array of shape (m,)
            The means of f.
        sigma : array of shape (m,)
            Its standard deviations.

        Returns
        -------
        Distribution
            One for each. By default, 2,000 draws stand for it.

        Examples
        --------
        >>> Bernoulli().predictive(mu=np.array([2, 2]), sigma=np.array([0, 3])).mean.round(2)
        array([0.88, 0.72])
        """
        return Samples(self._draws(Normal(mu, sigma), DRAWS, np.random.default_rng(0)))

    def _readings(self, y: Array) -> list[Array]:
        """The rough values of f to learn from: more than one set, if the outcomes leave it open."""
        return [self.rough_latent(y)]

    def _revised(self, y: Array, f: Array) -> "Likelihood":
        """The likelihood to learn again with, if the fit f shows that this one will not do."""
        return self

    def _for_outputs(self, output: Array) -> "Likelihood":
        """The likelihood of rows that are of these outputs, which by default share it."""
        return self

    def _outcomes(self, latent: Normal) -> Distribution:
        """`predictive`, with paths: draw a whole function, and then each outcome given it."""
        outcomes = self.predictive(latent.mu, latent.sigma)
        outcomes.sampler = partial(self._draws, latent) if latent.sampler else None
        return outcomes

    def _draws(self, latent: Normal, n: int, rng: np.random.Generator) -> Array:
        return np.asarray(self.sample(latent.sample(n, rng), rng), float)

    def _parameters(self) -> dict[str, Parameter]:
        return {name: getattr(self, name) for name in self.learnable}

    def _with_values(self, values: Iterable[float]) -> Self:
        changes = dict(zip(self.learnable, values))
        return replace(self, **changes) if changes else self  # type: ignore[type-var]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(show_given(self._parameters()))})"


@dataclass(frozen=True, repr=False)
class StudentT(Likelihood):
    """Noise with heavy tails, for data with outliers: y = f + scale T, with T Student's t.

    The pull of an outcome on f fades as it gets further away, so a wild value is all but ignored.

    Parameters
    ----------
    df : float, Free or None
        The degrees of freedom. Fewer than 1 / (df + 1) of the outcomes may be wild. By default it
        is 4, and is lowered, as far as 1, if more than a tenth are wild. With None, it is learned.
    scale : float or Free, optional
        The scale of the noise, in the units of y. Left out, it is learned, with `Coregion` for each
        output.

    References
    ----------
    Vanhatalo, Jylänki and Vehtari (2009), "Gaussian process regression with Student-t likelihood".

    Examples
    --------
    >>> import probfc as pf
    >>> x = np.linspace(0, 5, 100)
    >>> y = np.sin(2 * x) + np.random.default_rng(0).normal(0, 0.1, 100)
    >>> y[50] = 999
    >>> posterior = pf.GP(pf.kernels.RBF(), likelihood=StudentT()).fit(x, y)
    >>> print(np.abs(posterior.predict(x).mean - np.sin(2 * x)).mean() < 0.05)
    True
    """

    df: Parameter = Default(4)
    scale: Parameter = None

    learnable = ("df", "scale")

    def __post_init__(self) -> None:
        _check_parameters(self)

    def log_density(self, y: Array, f: Array) -> Array:
        df, z = self.df, (y - f) / self.scale
        log_peak = -betaln(df / 2, 1 / 2) - np.log(np.sqrt(df) * self.scale)
        return log_peak - (df + 1) / 2 * np.log1p(z**2 / df)

    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        df, z = self.df, (y - f) / self.scale
        weight = (df + 1) / (df + z**2)  # of the outcome, where normal noise would give it 1
        far = z**2 / (df + z**2)  # from 0 to 1. Beyond ½ the log density is convex
        first = weight * z / self.scale
        second = weight * (2 * far - 1) / self.scale**2
        third = 2 * weight * z / (df + z**2) * (4 * far - 3) / self.scale**3
        return first, second, third

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        return f + (self.scale * rng.standard_t(self.df, f.shape).T).T  # a scale may be by row

    def _for_outputs(self, output: Array) -> Likelihood:
        rows = np.bincount(output)
        if self.scale is None and len(rows) > 1 and rows.min() >= 3:  # fewer show no noise
            return StudentTByOutput(self.df, scales=(None,) * len(rows), output=output)
        return self

    def _tamed(self, values: Array) -> Array:
        """The values, with those that are far from their median drawn in."""
        median = np.median(values)
        distances = np.abs(values - median)[values != median]
        reach = FAR * np.median(distances) if len(distances) else 0
        return np.clip(values, median - reach, median + reach)

    def _readings(self, y: Array) -> list[Array]:
        tamed = self._tamed(y)
        return [y] if np.array_equal(tamed, y) else [tamed, y]

    def _revised(self, y: Array, f: Array) -> Likelihood:
        # The scale breaks down when 1 / (df + 1) of the outcomes are wild. Keep to half of that.
        wild = float(np.mean(self._tamed(y - f) != y - f))
        may_change = isinstance(self.df, Default) and not isinstance(self.scale, float)
        if may_change and wild > 1 / (2 * (self.df + 1)):
            return replace(self, df=max(1 / (2 * wild) - 1, 1.0))
        return self

    def guesses(self, scales: Scales) -> tuple[Guess, ...]:
        return Guess((4.0,), 1, 100), scales.noise()

    def predictive(self, mu: Array, sigma: Array) -> Mixture:
        # T is a normal whose precision λ is Gamma(df / 2, rate df / 2). Given λ, the outcome is
        # normal too, so a grid of log λ makes a mixture. The grid reaches far into the tail.
        shape, t = self.df / 2, np.linspace(-4, 1.4, 64)
        log_precision = 3 * np.sinh(t) / np.sqrt(max(shape, 1))
        weights = softmax(shape * (log_precision - np.exp(log_precision)) + np.log(np.cosh(t)))
        noise_std = np.multiply.outer(self.scale, np.exp(-log_precision / 2))
        return Mixture(mu[:, None], np.hypot(sigma[:, None], noise_std), weights)


@dataclass(frozen=True, repr=False)
class StudentTByOutput(StudentT):
    """`scales` for outputs whose units may differ. `scale` has that of each row in `output`."""

    scale: Parameter = field(default=None, compare=False)
    scales: tuple[Parameter, ...] = ()
    output: Array = field(kw_only=True, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", np.take(self.scales, self.output))

    def guesses(self, scales: Scales) -> tuple[Guess, ...]:
        return super().guesses(scales)[0], *(own.noise() for own in scales.by_output())

    def _for_outputs(self, output: Array) -> Self:
        return replace(self, output=output)

    def _tamed(self, values: Array) -> Array:
        tamed = values.copy()
        for i in np.unique(self.output):
            tamed[self.output == i] = super()._tamed(values[self.output == i])
        return tamed

    def _parameters(self) -> dict[str, Parameter]:
        return {"df": self.df} | {f"scales[{i}]": scale for i, scale in enumerate(self.scales)}

    def _with_values(self, values: Iterable[float]) -> Self:
        df, *scales = values
        return replace(self, df=df, scales=tuple(scales))


class Poisson(Likelihood):
    """Counts, with a log link: y ~ Poisson(exp f).

    References
    ----------
    Diggle, Tawn and Moyeed (1998), "Model-based geostatistics".

    Examples
    --------
    >>> import probfc as pf
    >>> gp = pf.GP(pf.kernels.RBF(), likelihood=Poisson())
    >>> gp.fit(range(10), [0, 1, 0, 2, 3, 5, 4, 9, 12, 11]).predict([0, 9]).median
    array([ 1., 12.])
    """

    def log_density(self, y: Array, f: Array) -> Array:
        return log_poisson(y, f)

    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        rate = np.exp(f)
        return y - rate, -rate, -rate

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        return poisson_draws(f, rng)

    def check(self, y: Array) -> None:
        refuse_where((y < 0) | (y % 1 > 0), y, "y", f"{self!r} takes counts: 0, 1, 2, ...")

    def rough_latent(self, y: Array) -> Array:
        return np.log(y + min(_mean_count(y), 1) / 2)

    def level(self, y: Array) -> float:
        # If f ~ N(m, s²), then E y = exp(m + s²/2) and Var y = E y + (E y)² (exp(s²) − 1).
        mean = _mean_count(y)
        variance_of_f = np.log1p(max(y.var() - mean, 0) / mean**2)
        return float(np.log(mean) - variance_of_f / 2)

    def predictive(self, mu: Array, sigma: Array) -> Distribution:
        return PoissonLogNormal(mu, sigma)


@dataclass(frozen=True, repr=False)
class NegativeBinomial(Poisson):
    """Counts that vary more than Poisson's: with the mean m = exp f, Var y = m + dispersion m².

    Each count is Poisson, at a rate that is m times a gamma variable of its own, with mean 1.

    Parameters
    ----------
    dispersion : float or Free, optional
        The variance of that gamma variable. Near 0 the counts are Poisson. Left out, it is learned.

    References
    ----------
    Lawless (1987), "Negative binomial and mixed Poisson regression".

    Examples
    --------
    >>> import probfc as pf
    >>> y = np.random.default_rng(0).negative_binomial(2, 0.1, 300)
    >>> posterior = pf.GP(pf.kernels.RBF(), likelihood=NegativeBinomial()).fit(range(300), y)
    >>> round(posterior.likelihood.dispersion, 1)
    0.5
    """

    dispersion: Parameter = None

    learnable = ("dispersion",)

    def __post_init__(self) -> None:
        _check_parameters(self)

    def log_density(self, y: Array, f: Array) -> Array:
        return log_negative_binomial(y, f, 1 / self.dispersion)

    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        r = 1 / self.dispersion
        p, q = expit(f - np.log(r)), expit(np.log(r) - f)
        return y * q - r * p, -(y + r) * p * q, -(y + r) * p * q * (q - p)

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        return negative_binomial_draws(f, 1 / self.dispersion, rng)

    def level(self, y: Array) -> float:
        return float(np.log(_mean_count(y)))

    def guesses(self, scales: Scales) -> tuple[Guess, ...]:
        # It is about the variance of the log counts around the curve.
        return (Guess((max(scales.noise().starts[0] ** 2, 1e-4),), 1e-6, 1e3),)

    def predictive(self, mu: Array, sigma: Array) -> Distribution:
        return NegativeBinomialLogNormal(mu, sigma, self.dispersion)


class Bernoulli(Likelihood):
    """Two classes, 0 and 1, with a logit link: P(y = 1) = 1 / (1 + exp(−f)).

    The `mean` of a prediction is the probability of class 1.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 3.4.

    Examples
    --------
    >>> import probfc as pf
    >>> x = np.linspace(-3, 3, 40)
    >>> posterior = pf.GP(pf.kernels.RBF(), likelihood=Bernoulli()).fit(x, x > 0)
    >>> posterior.predict([-1, 0, 1]).mean.round(1)
    array([0. , 0.5, 1. ])
    """

    def log_density(self, y: Array, f: Array) -> Array:
        return log_expit((2 * y - 1) * f)

    def derivatives(self, y: Array, f: Array) -> tuple[Array, Array, Array]:
        p, q = expit(f), expit(-f)
        return y * q - (1 - y) * p, -p * q, -p * q * (q - p)

    def sample(self, f: Array, rng: np.random.Generator) -> Array:
        return rng.random(f.shape) < expit(f)

    def check(self, y: Array) -> None:
        rule = "Bernoulli() takes two classes, as 0 and 1 or as False and True"
        refuse_where(~np.isin(y, (0, 1)) & ~np.isnan(y), y, "y", rule)

    def rough_latent(self, y: Array) -> Array:
        return 4 * y - 2  # by the tangent of the logit at ½

    def level(self, y: Array) -> float:
        return float(logit((y.sum() + 1 / 2) / (len(y) + 1)))  # finite even for a single class

    def predictive(self, mu: Array, sigma: Array) -> Parametric:
        from scipy.stats import bernoulli

        # P(y = 1) = P(f + ε > 0) for a logistic ε. A grid over the narrower of the two sees a
        # smooth function of the other, and then the trapezoid rule is exact to many digits.
        t, mu, sigma = np.linspace(-36, 36, 145), mu[:, None], sigma[:, None]
        over_f = np.vecdot(expit(mu + sigma * t), softmax(-(t**2) / 2))
        over_noise = np.vecdot(ndtr((mu + t) / np.maximum(sigma, 1)), expit(t) * expit(-t) / 2)
        return Parametric(bernoulli(np.minimum(np.where(sigma[:, 0] < 1, over_f, over_noise), 1)))


def _check_parameters(likelihood: Likelihood) -> None:
    for name, value in likelihood._parameters().items():
        if not isinstance(value, Free | Default | None):
            object.__setattr__(likelihood, name, as_positive(value, name))


def _mean_count(y: Array) -> float:
    """The mean, with half a count added so that zeros alone have a logarithm too."""
    return float(y.sum() + 1 / 2) / len(y)
