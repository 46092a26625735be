"""What the network sees of one forecast: the smoothers' candidates and errors, and a few facts.

All are measured from a centre in units of a scale, so series in any units look alike.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc.forecasters.pretrained.smoothers import Bank, Origins, level_and_trend, seasonal
from probfc.forecasters.pretrained.smoothing import lag, smooth

FARTHEST = 100  # scales from the centre, beyond which no candidate lies
LONGEST = 400  # a longer history or season is described as this long


class Cases(NamedTuple):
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

    def take(self, rows: Array | slice) -> "Cases":
        return Cases(*(each[rows] for each in self))

    @staticmethod
    def join(parts: Iterable["Cases"]) -> "Cases":
        return Cases(*map(np.concatenate, zip(*parts)))


def cases_of(y: Array, counts: Array, periods: tuple[int, int], rows: Array, leads: Array) -> Cases:
    """The cases for `leads` (series, origins, leads) after the observed `rows` (series, origins).

    `y` is (series, time), `counts` says which series are counts, and a period of 0 is none.
    """
    at, counts = Origins(~np.isnan(y), rows[..., None], leads), counts[:, None, None]
    short, adjusted = _season(y, periods[0], 1, at)
    long, _ = _season(y, periods[1], periods[0] or 1, at)
    plain = level_and_trend(np.array([y, adjusted]), at)
    bank = Bank(*(a + b + c for a, b, c in zip(plain, short, long)))

    centre, scale = _centre_and_scale(y, counts, periods[0], at)
    latest = at.read(y, at.recent)
    ends = np.array([0 * centre, np.fmin.reduce(latest, -1), np.fmax.reduce(latest, -1)])
    levels = [(each - centre) / scale for each in [*bank.levels, ends]]
    trends, seasons = ([each / scale for each in [*part, ends[:1]]] for part in bank[1:3])
    errors = [each / scale for each in bank.errors]

    # Candidates differ by about the noise, which may be far less than the scale.
    noise = np.fmin(np.fmin.reduce(errors[1]), 1) + 0.01
    x = [np.arcsinh(each / noise, dtype=np.float32) / 2 for each in trends]
    x += [*_contrasts(levels, noise), *_contrasts(seasons, noise), *_log_ratios(errors)]
    x += _facts(y, adjusted, counts, periods, at, scale)
    x += [np.isnan(each[:1]) for each in (*short.seasons, *short.errors[:1], *long.errors[:1])]
    candidates = (
        _table(each, leads.shape).clip(-FARTHEST, FARTHEST) for each in (levels, trends, seasons)
    )
    centre, scale = (np.broadcast_to(each, leads.shape).ravel() for each in (centre, scale))
    return Cases(
        _table(x, leads.shape), *candidates, np.ones((len(scale), 1), np.float32), centre, scale
    )


def _season(y: Array, period: int, shorter: int, at: Origins) -> tuple[Bank, Array]:
    """The bank of a season, which is all blank if there is none or no cycle is whole."""
    if 0 < period <= y.shape[-1]:
        return seasonal(y, period, shorter, at)
    nowhere = Origins(at.seen[:, :1], 0 * at.rows, at.leads[..., :1])
    return seasonal(y[:, :1], 2, 1, nowhere)[0], np.full_like(y, np.nan)


def _centre_and_scale(y: Array, counts: Array, period: int, at: Origins) -> tuple[Array, Array]:
    """A recent level, and how far the values usually stray from their last and from that level."""
    last, level = smooth(y, [1, 1 / max(period, 6)])
    # Averaging square roots keeps one gross outlier from setting the scale.
    roots = np.sqrt(np.abs(y - lag(np.array([last, level]), 1)))
    recent, distant = np.nan_to_num(at.read(smooth(roots, [1 / max(2 * period, 16), 0.003]))) ** 2
    centre, n = at.read(level), at.read(at.seen.cumsum(axis=-1))
    scale = 0.6 * recent.sum(axis=0) + 0.01 * distant[1]
    # A few equal values are no proof of a constant, and least of all among counts.
    scale += np.abs(centre) * (1e-6 + 0.05 * 0.4**n) + counts * (
        0.1 + np.sqrt(np.abs(centre)) / (n + 1)
    )
    return centre, np.where(scale > 0, scale, np.finfo(float).tiny)


def _contrasts(candidates: list[Array], noise: Array) -> list[Array]:
    """One candidate, and how far each lies from it. The network need not subtract like numbers."""
    reference = np.nan_to_num(candidates[0][2])
    apart = [np.arcsinh((each - reference) / noise, dtype=np.float32) / 2 for each in candidates]
    return [np.arcsinh(reference)[None], *apart]


def _log_ratios(errors: list[Array]) -> list[Array]:
    """The log of each group's first error, and of the others over that one."""
    logs = [np.log(each + 0.003, dtype=np.float32) for each in errors]
    return [part for each in logs for part in (each[:1] / 2, np.arcsinh(3 * (each[1:] - each[0])))]


def _facts(
    y: Array, adjusted: Array, counts: Array, periods: tuple[int, int], at: Origins, scale: Array
) -> list[Array]:
    """The kind of values, the length of the history, and the lead."""
    step = y - lag(smooth(y, [1])[0], 1)
    flags = np.array([y == 0, y < 0, step == 0, step >= 0, step * lag(step, 1) > 0])
    flags = np.where(at.seen, flags, np.nan)
    facts = [*at.read(smooth(flags, [1, 0.2, 0.03]))]
    n, h = at.read(at.seen.cumsum(axis=-1)), at.leads
    blank = at.read(smooth(1.0 * ~at.seen, [0.05]))[0]
    facts.append(np.array([counts / (1 + scale), 2 / n, blank]))
    facts.append(np.log(np.minimum(n, LONGEST))[None] - 4)
    facts.append(np.array([np.log(h) - 2, 2 / h, np.log(h / np.minimum(n, LONGEST)) / 2]))
    for period in periods:
        rows, has = at.in_phase(period or 1), period > 0
        zeros = at.read(smooth(flags[0], [0.2], min(period or 1, y.shape[-1] + 1))[0], rows)
        cycles = np.log(np.clip(n / (period or 1), 0.5, 30))
        facts += [has * np.array([zeros, np.log(h / (period or 1)) / 2]), has * cycles[None]]
    length = np.log(np.clip(periods[0], 1, LONGEST)) - 2
    kind = [length, periods[0] in (5, 7), periods[0] in (4, 12, 52), periods[1] > 7 * periods[0]]
    return [*facts, np.reshape(kind, (-1, 1, 1, 1))]


def _table(parts: list[Array], shape: tuple[int, ...]) -> Array:
    """The parts as the columns of one table, with a row for each case, and 0 for the unknown."""
    filled = [
        np.broadcast_to(np.where(np.isnan(part), 0, part), (len(part), *shape)) for part in parts
    ]
    return np.concatenate(filled, dtype=np.float32).reshape(-1, np.prod(shape)).T
