"""Many forecasts of one form as a single batch, so that they are scored in one call."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from probfc.distributions.base import Distribution, as_distribution
from probfc.distributions.mixture import Mixture


def stack(distributions: Iterable[Distribution]) -> Distribution:
    """One distribution with a new first axis. Samplers are dropped.

    Parameters
    ----------
    distributions : list of Distribution
        Forecasts of one form and shape.

    Returns
    -------
    Distribution
        The batch, with a row for each.

    Examples
    --------
    >>> import probfc as pf
    >>> stack([pf.Normal([0, 1], 1), pf.Normal([2, 3], 1)]).shape
    (2, 2)
    """
    parts = [as_distribution(d, "each of distributions") for d in distributions]
    if not parts:
        raise ValueError("distributions is empty; give at least one")
    if mixtures := [d for d in parts if isinstance(d, Mixture)]:
        components = max(d.mu.shape[-1] for d in mixtures)
        parts = [d._padded(components) if isinstance(d, Mixture) else d for d in parts]
    forms = [d._form() for d in parts]
    for position, form in enumerate(forms):
        if form != forms[0]:
            raise ValueError(
                f"distributions must share one form and shape, but the first is {forms[0]} and "
                f"the one at position {position} is {form}"
            )
    return parts[0]._map(lambda *arrays: np.array(arrays), *parts[1:])


def outcomes_for(forecast: Any, y: Any) -> Any:
    """`y`, matched by date to a Forecast's steps where both have dates."""
    return forecast.outcomes(y) if hasattr(forecast, "outcomes") else y


class NoOutcomes(ValueError):
    """A series holds none of the times of a forecast."""


def outcomes_for_each(forecasts: Mapping[Any, Any], y: object) -> dict[Any, Any]:
    """`outcomes_for` each series of a panel. One whose rows have not come in yet gets NaN."""
    if not isinstance(y, Mapping):
        raise TypeError("y must have an entry for each series: use a dict or pf.panel")
    found = {}
    for key in forecasts.keys() & y.keys():
        with suppress(NoOutcomes):
            found[key] = outcomes_for(forecasts[key], y[key])
    if not found:
        raise ValueError("y holds no outcome of these forecasts; it needs their keys and times")
    return {key: found.get(key, np.full(each.shape, np.nan)) for key, each in forecasts.items()}


def own_entry(value: Any, key: Any, name: str) -> Any:
    """What an argument holds for one series of a panel: its entry, or what all series share."""
    if not isinstance(value, Mapping):
        if name in ("y", "history", "outcomes") and value is not None:
            raise TypeError(f"{name} must have an entry for each series: use a dict or pf.panel")
        return value
    if key not in value:
        raise ValueError(f"{name} has no entry for series {key!r}")
    return value[key]
