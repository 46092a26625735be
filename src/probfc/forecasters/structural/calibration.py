"""Checking the model's spread against its own errors, since no model is quite right.

A backtest comes free with the Cholesky factor L. Each value is a sum of one-step errors,
zₜ = Σⱼ Lₜⱼ eⱼ, and a forecast made h steps earlier misses exactly the last h of them:

    error = Σ Lₜⱼ eⱼ,    claimed variance = Σ Lₜⱼ²,    over j = t − h + 1, …, t.
"""

import numpy as np

from probfc._checks import Array

# Five points and weights that stand in for a standard normal variable.
NODES, MASSES = np.polynomial.hermite_e.hermegauss(5)
MASSES = MASSES / MASSES.sum()
TRUST = 10  # the model's own spread counts as this many independent errors
LATEST = 500  # how many values are checked


def widening_by_lead(L: Array, e: Array, leads: int) -> Array:
    """For 1, …, `leads` steps ahead, how much larger than claimed errors were, next to one step."""
    # The first two values went into finding the level and the slope.
    t = np.arange(max(leads + 1, len(e) - LATEST), len(e))[:, None]
    j = t - np.arange(leads)
    ratios = np.cumsum(L[t, j] * e[j], axis=1) ** 2 / np.cumsum(L[t, j] ** 2, axis=1)
    observed = ratios.mean(axis=0) + 1e-30
    independent = len(t) / np.arange(1, leads + 1)  # errors less than h apart overlap
    return np.sqrt((independent * observed / observed[0] + TRUST) / (independent + TRUST))


def scale_factors(sizes: Array, weights: Array) -> Array:
    """Five factors, with the chances MASSES, by which the next errors' scale may differ from σ.

    σ comes from few errors, and calm and wild spells alternate. Both fatten the tails. `sizes` are
    the past errors' |e| / σ, and the latest of their `weights` is 1.
    """
    # For normal errors the mean size is √(2/π). If log σ has variance s², it is exp(−s²/2) of that.
    ratio = np.average(sizes, weights=weights) * np.sqrt(np.pi / 2)
    spells = -2 * np.log(np.clip(ratio, 0.8, 1))
    # From m errors, log σ is on average too low by 1/2m, and has that variance too.
    doubt = 0.5 / weights.sum()
    # Taking s² off keeps the variance that the spells add from being counted twice.
    return np.exp(doubt - spells + np.sqrt(doubt + spells) * NODES)
