"""Joint paths: the futures of many series, moving together as their past errors did.

Let E hold the one-step errors of N series at T past times, each row scaled to length 1. Their
correlation is EEᵀ, an N × N matrix that is never formed: for w ~ N(0, I) of length T,

    ε = E w

has that correlation, and costs N × T. Each future time gets its own w. A series turns its shocks ε
into normal scores z = L ε, where LLᵀ is the correlation between its own steps. Its own draws at
each step are then put in the order of z. This is a Gaussian copula (Iman and Conover, 1982): it
moves draws between paths, and leaves every marginal distribution as it was.

Series share slow drifts more than they share one step's noise, and forecasts of many steps miss by
those drifts. So the errors are first summed over windows of T^⅓ steps, which makes EEᵀ the long-run
correlation, as Bartlett's kernel estimates it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from probfc._checks import Array
from probfc.series import Series

MEMORY = 250  # the number of past times whose errors are compared
PRIOR_ERRORS = 2  # the correlations are shrunk as if this many more errors had shown none
FEWEST_PATHS = 500  # from which the correlation between a series' steps is estimated


def positions(history: Series, future: Series | None = None) -> Array:
    """The times of a history, or of its future, on one axis. Series without times end together."""
    ticks = (future or history).ticks
    return (
        ticks if history.has_times else np.rint((ticks - history.ticks[-1]) / history.calendar.step)
    )


def autoregression_errors(history: Series) -> Array:
    """One-step errors for a forecaster that keeps none: those of least squares on a few lags."""
    y = history.values[-2 * MEMORY :]
    lags = [1]
    for period in history.seasons:
        if 3 * period <= len(y):
            lags += [round(period), round(period) + 1]
    rows = np.arange(max(lags), len(y))
    x = np.column_stack([y[rows - lag] for lag in lags])
    whole = ~np.isnan(x).any(axis=1) & ~np.isnan(y[rows])
    errors = np.full(len(y), np.nan)
    if whole.sum() > 2 * (len(lags) + 1):
        x, target = x[whole] - x[whole].mean(axis=0), y[rows[whole]] - y[rows[whole]].mean()
        errors[rows[whole]] = target - x @ np.linalg.lstsq(x, target)[0]
    return errors


def error_matrix(histories: Sequence[Series], errors: Sequence[Array | None]) -> Array:
    """E, at the times that the most series share. Its rows are a little shorter than 1."""
    recent = []
    for history, own in zip(histories, errors):
        own = (autoregression_errors(history) if own is None else own)[-MEMORY:]
        known = ~np.isnan(own)
        recent.append((positions(history[-len(own) :])[known], own[known]))
    times, counts = np.unique(np.concatenate([at for at, _ in recent]), return_counts=True)
    times = np.sort(times[np.argsort(counts, kind="stable")[-MEMORY:]])
    E = np.zeros((len(recent), len(times)))
    for row, (at, own) in zip(E, recent):
        if (shared := np.isin(at, times)).any():
            row[times.searchsorted(at[shared])] = rank_scores(own[shared])
    count, width = np.count_nonzero(E, axis=1), max(round(len(times) ** (1 / 3)), 1)
    E = sliding_window_view(np.pad(E, [(0, 0), (width - 1, width)]), width, axis=1).sum(axis=-1)
    share = count / (count + PRIOR_ERRORS)
    return E * np.sqrt(share / np.where(count, np.vecdot(E, E), 1))[:, None]


def shared_shocks(
    E: Array, times: Sequence[Array], n: int, rng: np.random.Generator
) -> list[Array]:
    """ε for each series, shaped (steps, n), given the times of its steps."""
    lengths = [len(own) for own in times]
    owner = np.arange(len(times)).repeat(lengths)
    alone = np.sqrt(1 - np.vecdot(E, E))  # the part of its shocks that a series shares with none
    shocks = np.empty((len(owner), n))
    order = np.argsort(every := np.concatenate(times), kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(every[order])) + 1):
        shocks[rows] = E[owner[rows]] @ rng.standard_normal((E.shape[1], n))
        shocks[rows] += alone[owner[rows], None] * rng.standard_normal((len(rows), n))
    return np.split(shocks, np.cumsum(lengths)[:-1])


def reorder(draws: Array, z: Array) -> Array:
    """The first of a series' own `draws` (steps, members), in the order of its scores z."""
    paths = np.empty_like(z)
    np.put_along_axis(paths, z.argsort(), np.sort(draws[:, : z.shape[1]]), axis=1)
    return paths


def step_factor(draws: Array) -> Array:
    """L, for the correlation of normal scores that gives the dependence between these steps."""
    scores = rank_scores(draws)
    covariance = scores @ scores.T / draws.shape[1]
    # Ties, such as the zeros of counts, keep only a share v of the scores' variance. To first
    # order they shrink the covariance of two steps by the product of their shares.
    untied = np.mean(rank_scores(np.arange(draws.shape[1])) ** 2)
    v = np.maximum(covariance.diagonal() / untied, 0.01)
    correlation = np.clip(covariance / untied / np.outer(v, v), -1, 1)
    np.fill_diagonal(correlation, 1)
    eigenvalues, vectors = np.linalg.eigh(correlation)
    return np.linalg.cholesky((vectors * np.maximum(eigenvalues, 1e-9)) @ vectors.T)


def rank_scores(x: Array) -> Array:
    """The normal scores of the ranks along the last axis. Equal values share their mean score."""
    n, order = x.shape[-1], x.argsort()
    ranked = np.take_along_axis(x, order, axis=-1)
    tie = np.cumsum(np.diff(ranked, prepend=np.nan) != 0) - 1  # numbers each run of equal values
    each = np.resize(ndtri((np.arange(n) + 0.5) / n), x.size)
    mean = (np.bincount(tie, each) / np.bincount(tie)).round(12)
    scores = np.empty(x.shape)
    np.put_along_axis(scores, order, mean[tie].reshape(x.shape), axis=-1)
    return scores
