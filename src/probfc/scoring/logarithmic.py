"""The log score: minus the log of the forecast's density at the outcome. Lower is better.

It looks at the outcome alone, so it punishes a thin tail far harder than the CRPS does. Where the
forecast puts an atom (sigma = 0) the density is infinite or zero, and the score is -inf or inf.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, poch

from probfc._checks import Array, as_array, refuse_where
from probfc.scoring._cases import as_components, as_outcomes, as_rows, as_spread, elementwise


def log_score_gaussian(y: ArrayLike, *, mu: ArrayLike, sigma: ArrayLike) -> Array:
    """Log score of N(mu, sigma²): ½ z² + log σ + ½ log 2π.

    >>> print(log_score_gaussian(0, mu=0, sigma=1).round(6))
    0.918939
    """
    mu, sigma = as_array(mu, "mu"), as_spread(sigma, "sigma")
    return elementwise(_gaussian, y=as_outcomes(y), mu=mu, sigma=sigma)


def log_score_mixture(
    y: ArrayLike, *, mu: ArrayLike, sigma: ArrayLike, weights: ArrayLike | None = None
) -> Array:
    """Log score of a mixture of normals, with components on the last axis.

    >>> print(log_score_mixture(0, mu=[-2, 2], sigma=1).round(6))
    2.918939
    """
    mu, sigma, weights = as_components(mu, sigma, weights)
    y, rows = as_rows(y, mu, "mu")
    if rows.ndim < mu.ndim:
        sigma, weights = sigma[..., 0, :], weights[..., 0, :]
    return -logsumexp(-_gaussian(y[..., None], rows, sigma), b=weights, axis=-1)


def log_score_student_t(
    y: ArrayLike, *, df: ArrayLike, mu: ArrayLike = 0.0, sigma: ArrayLike = 1.0
) -> Array:
    """Log score of mu + sigma T, where T has `df` degrees of freedom.

    >>> print(log_score_student_t(0, df=1).round(6))  # log π
    1.14473
    """

    def score(y: Array, df: Array, mu: Array, sigma: Array) -> Array:
        peak = poch(df / 2, 0.5) / np.sqrt(math.pi * df)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            value = (df + 1) / 2 * np.log1p(((y - mu) / sigma) ** 2 / df) + np.log(sigma / peak)
        return _with_atoms(value, y, mu, sigma)

    mu, sigma = as_array(mu, "mu"), as_spread(sigma, "sigma")
    return elementwise(score, y=as_outcomes(y), df=as_freedom(df), mu=mu, sigma=sigma)


def as_freedom(df: ArrayLike) -> Array:
    """Degrees of freedom."""
    df = as_array(df, "df")
    refuse_where(df <= 0, df, "df", "it must be positive")
    return df


def _gaussian(y: Array, mu: Array, sigma: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        value = ((y - mu) / sigma) ** 2 / 2 + np.log(math.sqrt(2 * math.pi) * sigma)
    return _with_atoms(value, y, mu, sigma)


def _with_atoms(value: Array, y: Array, mu: Array, sigma: Array) -> Array:
    if sigma.all():
        return value
    return np.where((sigma == 0) & ~np.isnan(y), np.where(y == mu, -np.inf, np.inf), value)
