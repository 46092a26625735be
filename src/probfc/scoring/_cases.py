"""Pairing each outcome with its forecast, and walking over the pairs in blocks."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_array, as_floats, as_levels, refuse_where

Shape = tuple[int, ...]

BLOCK = 2**15  # floats in a block: a few such arrays stay in the processor's cache


def paired_shapes(**shapes: Shape) -> list[Shape]:
    """The shapes as they should be read, so that they broadcast to the largest of them.

    Plain broadcasting would pair every row of a column (n, 1) with every entry of (n,).
    """
    given = list(shapes.values())
    if len(set(given) - {()}) <= 1:
        return given
    for reading in (given, [shape[:-1] if shape[-1:] == (1,) else shape for shape in given]):
        try:
            if np.broadcast_shapes(*reading) in reading:
                return reading
        except ValueError:
            continue
    listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
    raise ValueError(f"the cases do not pair up, with shapes {listed}; give one entry per case")


def paired(**arrays: Array) -> list[Array]:
    """The arrays, read by `paired_shapes`."""
    shapes = paired_shapes(**{name: array.shape for name, array in arrays.items()})
    return [array.reshape(shape) for array, shape in zip(arrays.values(), shapes)]


def as_outcomes(y: ArrayLike) -> Array:
    """Outcomes, where NaN means unobserved."""
    return as_array(y, "y", missing=True)


def as_spread(values: ArrayLike, name: str) -> Array:
    """Values that cannot be negative, such as standard deviations."""
    spread = as_array(values, name)
    if spread.min() < 0:
        refuse_where(spread < 0, spread, name, "it cannot be negative")
    return spread


def as_taus(taus: ArrayLike, q: Array, name: str) -> Array:
    """The levels of the quantiles on the last axis of `q`."""
    levels = np.atleast_1d(as_levels(taus, "taus"))
    if levels.shape != q.shape[-1:]:
        raise ValueError(
            f"{name} has shape {q.shape} but taus has shape {levels.shape}; "
            f"the last axis of {name} must hold one quantile for each level"
        )
    return levels


def as_components(
    mu: ArrayLike, sigma: ArrayLike, weights: ArrayLike | None
) -> tuple[Array, Array, Array]:
    """The means, deviations and weights of a mixture, in one shape, with components last."""
    mu, sigma = np.atleast_1d(as_array(mu, "mu")), as_spread(sigma, "sigma")
    shares = np.ones(()) if weights is None else as_spread(weights, "weights")
    mu, sigma, shares = np.broadcast_arrays(*paired(mu=mu, sigma=sigma, weights=shares))
    total = shares.sum(axis=-1, keepdims=True)
    if weights is not None:
        sums = total[..., 0]
        refuse_where(abs(sums - 1) > 1e-5, sums, "the sum of weights", "it must be 1")
    return mu, sigma, shares / total


def as_rows(y: ArrayLike, values: ArrayLike, name: str) -> tuple[Array, Array]:
    """Outcomes (...) and forecasts (..., k) over the same cases. The forecasts are not scanned."""
    y, values = as_outcomes(y), as_floats(values, name)
    if values.size == 0 or values.ndim == 0:
        raise ValueError(f"{name} has shape {values.shape}; it needs values along a last axis")
    cases = {"y": y.shape, f"{name} (less its last axis)": values.shape[:-1]}
    y_shape, shape = paired_shapes(**cases)
    y, values = y.reshape(y_shape), values.reshape(*shape, -1)
    if y_shape == shape:
        return y, values
    shape = np.broadcast_shapes(y_shape, shape)
    return np.broadcast_to(y, shape), np.broadcast_to(values, (*shape, values.shape[-1]))


def blocks(cases: int, floats_per_case: int) -> Iterator[slice]:
    """Slices that cut the cases into cache-sized blocks."""
    size = max(1, BLOCK // floats_per_case)
    return (slice(start, start + size) for start in range(0, cases, size))


def in_blocks(score: Callable[..., Array], shape: Shape, *arrays: Array) -> Array:
    """`score(*arrays)` for cases of that `shape`, without temporaries the size of the input."""
    cases = math.prod(shape)
    rows = [array.reshape(cases, *array.shape[len(shape) :]) for array in arrays]
    result = np.empty(cases)
    for block in blocks(cases, max(array[0].size for array in rows)):
        result[block] = score(*(array[block] for array in rows))
    return result.reshape(shape)[()]


def elementwise(score: Callable[..., Array], **arrays: Array) -> Array:
    """`score` of arrays that hold one number for each case."""
    cases = paired(**arrays)
    if max(array.size for array in cases) <= BLOCK:
        return score(*cases)[()]
    cases = list(np.broadcast_arrays(*cases))
    return in_blocks(score, cases[0].shape, *cases)


def by_row(score: Callable[..., Array], y: Array, values: Array, name: str) -> Array:
    """`score` of the outcomes and forecasts from `as_rows`, which must be finite."""
    with np.errstate(invalid="ignore"):
        result = in_blocks(score, y.shape, y, values)
    # A bad forecast spoils its score, so the large array is searched only if the small one says so.
    if not np.isfinite(result).all():
        as_array(values, name)
    return result
