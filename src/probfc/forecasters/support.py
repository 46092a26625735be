"""The values that a series can take: as the user states them, or as far as its history shows."""

import numpy as np

from probfc._checks import Array, as_number, refuse_where
from probfc.distributions import Support

NAMED = {"real": Support(), "positive": Support(0.0), "counts": Support(0.0, counts=True)}
SupportLike = str | Support | tuple[float | None, float | None] | None


def stated_support(given: SupportLike) -> Support | None:
    """The `support` argument as bounds."""
    if given is None:
        return None
    if isinstance(given, str) and given in NAMED:
        return NAMED[given]
    if isinstance(given, Support):
        bounds = stated_support((given.lower, given.upper)) or Support()
        return bounds._replace(counts=bool(given.counts))
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ValueError(
            f"support must be one of {tuple(NAMED)}, (low, high), a Support or None, got {given!r}"
        )
    low = -np.inf if given[0] in (None, -np.inf) else as_number(given[0], "support's low bound")
    high = np.inf if given[1] in (None, np.inf) else as_number(given[1], "support's high bound")
    if not low < high:
        raise ValueError(f"support must have its low bound below its high one, got {given!r}")
    return Support(low, high)


def read_support(values: Array, given: SupportLike) -> Support:
    """The support given, which must hold `values`, or else the one that they show.

    Whole numbers that are never negative are counts, and repeated zeros show a floor.
    """
    # From 2⁵³ on every float is whole, which says nothing about the data.
    whole = not ((values < 0) | (values % 1 > 0) | (values >= 2**53)).any()
    if stated := stated_support(given):
        refused = stated.excludes(values) & ~np.isnan(values)
        refuse_where(refused, values, "series", f"support={given!r} does not allow that")
        # A pair of bounds says nothing against counts, so the values may still show them.
        pair = not isinstance(given, str | Support)
        if pair and whole and stated.lower == 0 and stated.upper == np.floor(stated.upper):
            return stated._replace(counts=True)
        return stated
    if whole:
        return NAMED["counts"]
    if (values < 0).any():
        return NAMED["real"]
    return NAMED["positive" if np.count_nonzero(values == 0) > 1 else "real"]
