"""Blanks in a past-only regressor, as when its feed runs late: multiple imputation.

The network has learned to be sharp where such a value leads the series, and would stay as sharp
without it. So the blanks are drawn several times, and it answers for each. By Rubin's rule,

    variance = the variance within an answer + the variance between the answers' medians.
"""

import numpy as np

from probfc._checks import Array
from probfc.distributions.quantile_function import SCORES

IMPUTATIONS = 16


def imputed(z: Array, imputation: int) -> Array:
    """Standardised regressors (columns, rows), with the blanks of each drawn from its own AR(1)."""
    noise = np.random.default_rng(0).normal(size=(IMPUTATIONS, *z.shape))
    noise = (noise - noise.mean(axis=0)) / noise.std(axis=0)  # so that few imputations are enough
    filled = z.copy()
    for x, shocks in zip(filled, noise[imputation]):
        blank = np.isnan(x)
        mean, spread = (x[~blank].mean(), x[~blank].std()) if np.sum(~blank) > 1 else (0, 1)
        d = np.nan_to_num(x - mean)
        rho = d[1:] @ d[:-1] / (d @ d or 1)
        for t in np.flatnonzero(blank):
            d[t] = (rho * d[t - 1] if t else 0) + spread * np.sqrt(1 - rho**2) * shocks[t]
        x[blank] = mean + d[blank]
    return filled


def by_rubins_rule(answers: Array) -> Array:
    """One table of quantiles from those of all the imputations, which lie on the first axis."""
    medians = answers[..., len(SCORES) // 2, None]
    within, between = (answers - medians).mean(axis=0), SCORES * medians.std(axis=0)
    return medians.mean(axis=0) + np.sign(SCORES) * np.hypot(within, between)
