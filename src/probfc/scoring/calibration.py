"""Is a forecast calibrated? Look at where the outcomes fall within it.

If y is drawn from the forecast F, its probability integral transform, PIT = F(y), is uniform, and
so is its rank among an ensemble's members. The histogram's shape names the fault:

    a U: too narrow      a hump: too wide      falling: too high      rising: too low

A vector of cases is taken to be independent. PIT values shaped (origins, horizon) are not, since
forecasts that overlap share their surprises, so they count for as many as `effective_share` says.
A mapping of PIT values, one entry for each series of a panel, is pooled.
"""

import bisect
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtri

from probfc._checks import (
    Array,
    Seed,
    as_array,
    as_count,
    as_generator,
    as_level,
    as_vector,
    refuse_where,
)
from probfc._run import require_memory
from probfc.scoring._cases import as_rows, as_spread, paired, paired_shapes
from probfc.scoring.shares import count_observed

Pit = ArrayLike | Mapping[Any, ArrayLike]  # of one run, or of each series under its key


def pit_histogram(
    pit: Pit, upper: Pit | None = None, *, bins: int = 10, by: ArrayLike | None = None
) -> Array | dict[Hashable, Array]:
    """Counts of the PIT values in equal bins, or a dict of them for each label in `by`.

    Where the CDF jumps, as for counts, pass both ends of the jump, `*forecast.pit_bounds(y)`. Each
    case is then spread evenly over its jump: the non-randomised PIT.

    Parameters
    ----------
    pit : array or mapping
        PIT values, from `forecast.pit(y)`, or those of each series of a panel.
    upper : array or mapping, optional
        The upper ends of the jumps, whose lower ends are then `pit`.
    bins : int
        The number of equal bins.
    by : array, optional
        A group label for each case.

    Returns
    -------
    array of shape (bins,), or dict
        The counts, which may be fractions.

    References
    ----------
    Gneiting, Balabdaoui and Raftery (2007), "Probabilistic forecasts, calibration and sharpness".

    Czado, Gneiting and Held (2009), "Predictive model assessment for count data".

    Examples
    --------
    >>> pit_histogram([0.1, 0.2, 0.9], bins=2)
    array([2., 1.])
    >>> pit_histogram([0, 0.5], [0.5, 1], bins=4)
    array([0.5, 0.5, 0.5, 0.5])
    """
    bins, low = as_count(bins, "bins"), _as_pit(pit, "pit")
    require_memory(4 * bins, f"bins={bins:,}", "use fewer")
    low, high = np.broadcast_arrays(
        *paired(pit=low, upper=low if upper is None else _as_pit(upper, "upper"))
    )
    refuse_where(high < low, high, "upper", "it cannot be below pit")
    seen = ~np.isnan(low + high)
    count_observed(low + high, "pit")
    if by is None:
        return _spread_over_bins(low[seen], high[seen], bins)
    labels = np.asarray(by)
    shapes = paired_shapes(by=labels.shape, pit=low.shape)
    labels = np.broadcast_to(labels.reshape(shapes[0]), shapes[1]).reshape(low.shape)[seen]
    # NaN differs from itself, and pandas' NA answers with NA.
    if any(label is None or (label != label) is not False for label in set(labels.tolist())):
        raise ValueError("by has a missing label; give every case a group")
    names, group = np.unique(labels, return_inverse=True)
    members = np.split(np.argsort(group), np.bincount(group).cumsum()[:-1])
    low, high = low[seen], high[seen]
    return {n: _spread_over_bins(low[i], high[i], bins) for n, i in zip(names.tolist(), members)}


def pooled(values: Mapping[Any, ArrayLike], name: str) -> Array:
    """The values of all series of a panel, as rows of steps ahead."""
    rows = [np.atleast_2d(as_array(each, name, missing=True)) for each in values.values()]
    if len({each.shape[1:] for each in rows}) != 1:
        raise ValueError(f"{name} must hold one or more series, all with the same horizon")
    return np.concatenate(rows)


def _as_pit(values: Pit, name: str) -> Array:
    values = pooled(values, name) if isinstance(values, Mapping) else values
    pit = np.atleast_1d(as_array(values, name, missing=True))
    refuse_where((pit < 0) | (pit > 1), pit, name, "PIT values lie in [0, 1]; use forecast.pit(y)")
    return pit


def _spread_over_bins(low: Array, high: Array, bins: int) -> Array:
    first, last = (np.minimum(end * bins, bins - 1).astype(np.intp) for end in (low, high))
    split = first < last
    counts = np.bincount(first[~split], minlength=bins).astype(float)
    if split.any():
        low, jump = low[split], (high - low)[split]
        below = [((edge - low) / jump).clip(0, 1).sum() for edge in np.linspace(0, 1, bins + 1)]
        counts += np.diff(below)
    return counts


def rank_histogram(y: ArrayLike, members: ArrayLike, rng: Seed = None) -> Array:
    """How often the outcome has 0, 1, ..., m members below it. Ties are broken at random.

    Parameters
    ----------
    y : array
        The outcomes. NaN is unobserved.
    members : array of shape (..., m)
        The ensemble for each outcome.
    rng : int or Generator, optional
        The source of randomness.

    Returns
    -------
    array of shape (m + 1,)
        The count of each rank.

    References
    ----------
    Hamill (2001), "Interpretation of rank histograms for verifying ensemble forecasts".

    Examples
    --------
    >>> rank_histogram([0, 3, 3.5], members=[1, 2, 4])
    array([1, 0, 2, 0])
    """
    y, members = as_rows(y, as_array(members, "members"), "members")
    count_observed(y)
    # einsum counts along short rows several times faster than sum does.
    below, at_most = (
        np.einsum("...m->...", compare(members, y[..., None]), dtype=np.int32)[~np.isnan(y)]
        for compare in (np.less, np.less_equal)
    )
    ranks = as_generator(rng).integers(below, at_most, endpoint=True)
    return np.bincount(ranks, minlength=members.shape[-1] + 1)


def uniform_band(n: int, bins: int, *, alpha: float = 0.05) -> tuple[int, int]:
    """The range that holds all the counts of a uniform histogram, with probability ≥ 1 - alpha.

    Parameters
    ----------
    n : int
        The number of independent cases.
    bins : int
        The number of equal bins.
    alpha : float
        The chance that some count falls outside.

    Returns
    -------
    tuple of int
        The lowest and the highest count.

    Examples
    --------
    >>> uniform_band(1000, bins=10)
    (74, 128)
    """
    n, bins = as_count(n, "n"), as_count(bins, "bins")
    tail = as_level(alpha, "alpha") / (2 * bins)  # each count is binomial, and can leave either way

    def quantile(tau: float) -> int:
        return bisect.bisect_left(range(n), tau, key=lambda k: bdtr(k, n, 1 / bins))

    return quantile(tail), quantile(1 - tail)


def diagnose_histogram(counts: ArrayLike, *, alpha: float = 0.01) -> str:
    """The main fault that a PIT or rank histogram shows, in words.

    The forecast is "too high", "too low", "too narrow" or "too wide"; "misshapen" if it is none of
    these yet the histogram is not flat; or else "calibrated", which means that no fault was found.
    A calibrated forecast is given a fault with probability about `alpha`.

    Parameters
    ----------
    counts : array of shape (bins,)
        The histogram.
    alpha : float
        How often a calibrated forecast may be given a fault.

    Returns
    -------
    str
        The verdict.

    Examples
    --------
    >>> diagnose_histogram([40, 10, 10, 40])
    'too narrow'
    """
    counts, alpha = as_spread(as_vector(counts, "counts"), "counts"), as_level(alpha, "alpha")
    n, bins = round(counts.sum()), len(counts)
    if n == 0 or bins < 2:
        raise ValueError(f"counts needs at least one case and two bins, got {n} and {bins}")
    centre = (2 * np.arange(bins) + 1) / bins - 1  # of each bin, from -1 to 1
    edge = 2 * (np.abs(centre) - np.abs(centre).mean())
    # `tilt` measures the histogram's slope, and `dip` how far the ends exceed the middle.
    # Both are 0 if it is flat. A shift alone also fills one end, by tilt², which we deduct.
    tilt = counts @ centre / n
    dip = counts @ edge / n - tilt**2
    noise = -ndtri(alpha / 6) / np.sqrt(n)  # three two-sided tests share alpha
    tilted, dipped = abs(tilt) > noise * centre.std(), bins > 2 and abs(dip) > noise * edge.std()
    if tilted and (not dipped or abs(tilt) >= abs(dip)):
        return "too low" if tilt > 0 else "too high"
    if dipped:
        return "too narrow" if dip > 0 else "too wide"
    lowest, highest = uniform_band(n, bins, alpha=alpha / 3)
    return "calibrated" if lowest <= counts.min() and counts.max() <= highest else "misshapen"


def diagnose_pit(
    pit: Pit, upper: Pit | None = None, *, by: ArrayLike | None = None, alpha: float = 0.01
) -> str | dict[Hashable, str]:
    """`diagnose_histogram` of the `pit_histogram`, or a dict of verdicts for each label in `by`.

    Parameters
    ----------
    pit : array or mapping
        PIT values, from `forecast.pit(y)`, or those of each series of a panel.
    upper : array or mapping, optional
        The upper ends of the jumps, whose lower ends are then `pit`.
    by : array, optional
        A group label for each case.
    alpha : float
        How often a calibrated forecast may be given a fault.

    Returns
    -------
    str or dict
        The verdict, or one for each group.

    Examples
    --------
    >>> diagnose_pit(np.linspace(0, 0.6, 100))
    'too high'
    """
    counts = independent_counts(pit, upper, by=by)
    if by is None:
        return diagnose_histogram(counts, alpha=alpha)
    return {label: diagnose_histogram(each, alpha=alpha) for label, each in counts.items()}


def independent_counts(pit: Pit, upper: Pit | None = None, **options: Any) -> Any:
    """`pit_histogram`, scaled down to the number of independent cases that it is worth."""
    counts = pit_histogram(pit, upper, **options)
    low, high = paired(pit=_as_pit(pit, "pit"), upper=_as_pit(pit if upper is None else upper, ""))
    share = effective_share((low + high) / 2)

    def scaled(each: Array) -> Array:
        return each * max(share, 1 / each.sum())

    return {k: scaled(v) for k, v in counts.items()} if isinstance(counts, dict) else scaled(counts)


def effective_share(pit: Array) -> float:
    """The effective sample size of these PIT values, as a share of their number.

    It is the variance that their sum would have if they were independent, over the variance that
    it has: that of the rows' totals, with the covariances of origins less than a horizon apart.
    """
    if pit.ndim != 2 or min(pit.shape) < 2:
        return 1.0
    (origins, horizon), centred = pit.shape, np.nan_to_num(pit - np.nanmean(pit))
    totals, lags = centred.sum(axis=1), min(horizon, 1 + origins // 4)
    products = [np.sum(totals[lag:] * totals[: origins - lag]) for lag in range(lags)]
    variance, if_independent = 2 * np.cumsum(products).max() - products[0], np.sum(centred**2)
    return float(if_independent / variance) if variance > if_independent else 1.0
