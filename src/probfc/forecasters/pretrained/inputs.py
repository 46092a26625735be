"""What the network sees of one forecast: the smoothers' candidates and errors, and a few facts.

All are measured from a centre in units of a scale, so series in any units look alike.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc.forecasters.pretrained.cuts import Cuts
from probfc.forecasters.pretrained.seasonal import seasonal
from probfc.forecasters.pretrained.smoothers import Bank, level_and_trend
from probfc.forecasters.pretrained.smoothing import lag, smooth

FARTHEST = 100  # scales from the centre, beyond which no candidate lies
LONGEST = 400  # a longer history or season is described as this long


class Features(NamedTuple):
    """Forecasts to be made, one in each row."""

    x: Array  # the network's inputs
    levels: Array  # the candidates for each term of the median, in scales
    trends: Array
    seasons: Array
    terms: Array  # what the median may add any multiple of: a constant, and any regressors
    centre: Array
    scale: Array

    @property
    def groups(self) -> tuple[Array, Array, Array]:
        return self.levels, self.trends, self.seasons

    def take(self, rows: Array | slice) -> "Features":
        return Features(*(each[rows] for each in self))

    def stored_as(self, dtype: type) -> "Features":
        """At another precision, but for the centre and scale, which have the data's units."""
        return Features._make([*(each.astype(dtype, copy=False) for each in self[:5]), *self[5:]])

    @staticmethod
    def join(parts: Iterable["Features"]) -> "Features":
        return Features(*map(np.concatenate, zip(*parts)))


def cases_of(
    y: Array, counts: Array, periods: tuple[int, int], rows: Array, leads: Array
) -> Features:
    """The cases for `leads` (series, origins, leads) after the observed `rows` (series, origins).

    `y` is (series, time), `counts` says which series are counts, and a period of 0 is none.
    """
    at, counts = Cuts(~np.isnan(y), rows[..., None], leads), counts[:, None, None]
    short, adjusted = _season(y, periods[0], 1, at)
    long, _ = _season(y, periods[1], periods[0] or 1, at)
    plain = level_and_trend(np.array([y, adjusted]), at)
    bank = Bank(*(a + b + c for a, b, c in zip(plain, short, long)))

    centre, scale = _centre_and_scale(y, counts, periods[0], at)
    levels, trends, seasons = _candidates(y, bank, centre, scale, at)
    errors = [each / scale for each in bank.errors]
    # Candidates differ by about the noise, the least of the long-run errors, and not by the scale.
    noise = np.fmin(np.fmin.reduce(errors[1]), 1) + 0.01
    x = [
        *_contrasts(levels, levels[2], noise),  # with a quick level
        *_contrasts(trends, trends[-1], noise),  # with none
        *_contrasts(seasons, seasons[2], noise),  # with the medium rate's
        *_log_ratios(errors),
        *_kind_of_values(y, counts / (1 + scale), at),
        *_lengths(y, periods, at),
        *(np.isnan(each[:1]) for each in (*short.seasons, short.errors[0], long.errors[0])),
    ]
    parts = x, [levels], [trends], [seasons], [np.ones((1, 1, 1, 1))]
    tables = [as_table(each, leads.shape) for each in parts]
    return Features(*tables, *(np.repeat(each, leads.shape[-1]) for each in (centre, scale)))


def _candidates(y: Array, bank: Bank, centre: Array, scale: Array, at: Cuts) -> list[Array]:
    """The bank's levels, trends and seasons in scales. Each may be zero, and a level an extreme."""
    latest, zero = at(y, at.recent), np.zeros((1, *centre.shape))
    extremes = np.array([np.fmin.reduce(latest, -1), np.fmax.reduce(latest, -1)])
    levels = stacked([*bank.levels, extremes, zero], centre.shape) - centre
    others = [stacked([*part, zero], at.leads.shape) for part in (bank.trends, bank.seasons)]
    return [np.clip(each / scale, -FARTHEST, FARTHEST) for each in (levels, *others)]


def stacked(parts: list[Array], shape: tuple[int, ...], dtype: type = float) -> Array:
    """The parts end to end on their first axis, each broadcast to `shape` on the others."""
    whole: Array = np.empty((sum(map(len, parts)), *shape), dtype)
    start = 0
    for part in parts:
        whole[start : start + len(part)] = part
        start += len(part)
    return whole


def as_table(parts: list[Array], shape: tuple[int, ...]) -> Array:
    """The parts as the columns of one table, with a row for each case, and 0 for the unknown."""
    whole = stacked(parts, shape, np.float32)
    whole[np.isnan(whole)] = 0
    return whole.reshape(len(whole), math.prod(shape)).T


def _season(y: Array, period: int, shorter: int, at: Cuts) -> tuple[Bank, Array]:
    if 0 < period <= y.shape[-1]:
        return seasonal(y, period, shorter, at)
    return _no_season(), np.full_like(y, np.nan)


@cache
def _no_season() -> Bank:
    """A bank that is all blank, as that of a single value is."""
    one = np.ones((1, 1, 1), dtype=int)
    return seasonal(np.ones((1, 1)), 2, 1, Cuts(one[0] > 0, 0 * one, one))[0]


def _centre_and_scale(y: Array, counts: Array, period: int, at: Cuts) -> tuple[Array, Array]:
    """A recent level, and how far the values usually stray from their last and from that level."""
    levels = smooth(y, [1, 1 / max(period, 6)])
    # Averaging square roots keeps one gross outlier from setting the scale.
    roots = np.sqrt(np.abs(y - lag(levels, 1)))
    recent, distant = np.fmax(at(smooth(roots, [1 / max(2 * period, 16), 0.003])), 0) ** 2
    centre, n = at(levels[1]), at.count
    scale = 0.6 * recent.sum(axis=0) + 0.01 * distant[1]
    # Between zeros, the natural unit is the size of a sale.
    zeros, sale = at(
        smooth(np.array([(y == 0) + 0 * y, np.where(y, np.abs(y), np.nan)]), [0.03])[0]
    )
    scale += zeros * np.fmax(sale, 0) / 2
    # A few equal values are no proof of a constant, and least of all among counts.
    scale += np.abs(centre) * (1e-10 + 0.05 * 0.4**n)
    scale += counts * (0.1 + np.sqrt(np.abs(centre)) / (n + 1))
    return centre, np.where(scale > 0, scale, np.finfo(float).tiny)


def _contrasts(candidates: Array, reference: Array, noise: Array) -> list[Array]:
    """One candidate, and how far each lies from it. The network need not subtract like numbers."""
    reference = np.where(np.isnan(reference), 0, reference)
    apart = np.arcsinh((candidates - reference) / noise, dtype=np.float32) / 2
    return [np.arcsinh(reference)[None], apart]


def _log_ratios(errors: list[Array]) -> list[Array]:
    """The log of each group's first error, and of the others over that one."""
    logs = [np.log(each + 0.003, dtype=np.float32) for each in errors]
    return [part for each in logs for part in (each[:1] / 2, np.arcsinh(3 * (each[1:] - each[0])))]


def _kind_of_values(y: Array, graininess: Array, at: Cuts) -> list[Array]:
    """How often the series is zero, negative, still, rising or blank, now and of late."""
    step = y - lag(smooth(y, [1])[0], 1)
    flags = np.array([y == 0, y < 0, step == 0, step >= 0]) + 0 * y
    blank = at(smooth(1.0 * ~at.seen, [0.05]))
    return [at(flags), *at(smooth(flags, [0.2, 0.025])), blank, graininess[None]]


def _lengths(y: Array, periods: tuple[int, int], at: Cuts) -> list[Array]:
    """The history, the lead and the seasons, each against the others; and the phase's zeros."""
    n, h, short = np.minimum(at.count, LONGEST), at.leads, periods[0]
    facts = [np.array([np.log(n) - 4, 2 / n]), np.array([np.log(h) - 2, 2 / h, np.log(h / n) / 2])]
    for period in np.where(periods, periods, np.nan):
        facts += [np.log(h / period)[None] / 2, np.log((at.count / period).clip(0.5, 30))[None]]
    zeros = smooth((y == 0) + 0 * y, [0.2], min(short or 1, y.shape[-1] + 1))
    kind = [np.log(np.clip(short, 1, LONGEST)) - 2, short in (5, 7), short in (4, 12, 52)]
    return [*facts, at(zeros, at.in_phase(short or 1)), np.reshape(kind, (-1, 1, 1, 1))]
