"""Regressors whose future is unknown: hidden from the forecaster, and not asked for again."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from probfc.forecasters.wrappers.pooled.regressors import names_of
from probfc.series import Exog


def as_names(given: object) -> tuple[Hashable, ...]:
    """The `past_only` argument as a tuple. One name may stand alone."""
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if given is not None and not all(isinstance(name, str | int | np.integer) for name in names):
        raise TypeError(f"past_only must list the names of regressors, got {given!r}")
    return () if given is None else names


def without(exog: Exog | None, names: Sequence[Hashable]) -> Exog | None:
    """The table less these columns, which it must have; None if no column is left."""
    if not names:
        return exog
    own = list(names_of(exog)) if exog else []
    if exog is None or not set(names) <= set(own):
        raise ValueError(f"past_only is {list(names)}, but exog has the columns {own}")
    kept = [i for i, name in enumerate(own) if name not in names]
    columns = exog.columns and tuple(own[i] for i in kept)
    levels = tuple(exog.levels[i] for i in kept)
    return Exog(exog.values[:, kept], exog.ticks, columns, levels) if kept else None


def with_blanks(new: Exog, fitted: Exog, names: Sequence[Hashable]) -> Exog:
    """A new table, with those of these columns that it lacks: as fitted, or else blank."""
    absent = [name for name in names if new.columns and name not in new.columns]
    if not (absent and new.columns and fitted.columns):
        return new
    which = [fitted.columns.index(name) for name in absent]
    added = np.full((len(new.values), len(absent)), np.nan)
    _, here, there = np.intersect1d(new.ticks, fitted.ticks, return_indices=True)
    added[here] = fitted.values[there][:, which]
    levels = (*new.levels, *(fitted.levels[i] for i in which))
    return replace(
        new, values=np.hstack([new.values, added]), columns=(*new.columns, *absent), levels=levels
    )
