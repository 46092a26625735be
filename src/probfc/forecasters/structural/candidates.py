"""Which of the thousands of possible terms are worth a test, and the prior log odds of each.

A column s has the score Q = sᵀα, with α = K⁻¹z. So once α is known, its running sums in the order
of time, or of a calendar's labels, score all interventions and events at once.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from probfc._checks import Array
from probfc.forecasters.structural.calendar import MONTH, RECURRENCES, YEAR
from probfc.forecasters.structural.design import Design
from probfc.forecasters.structural.inputs import LONGEST_STEP, Rows
from probfc.forecasters.structural.robust import SUSPICIOUS, robust_std
from probfc.forecasters.structural.terms import (
    Event,
    Harmonics,
    Holidays,
    Interaction,
    Intervention,
    RegressorTerm,
    Term,
    WorkingDay,
)

Candidates = Iterator[tuple[Term, float]]

# Prior log odds. Those of a regressor are shared among all the regressors given.
OUTLIER, LEVEL_SHIFT, TEMPORARY_CHANGE, EVENT = -6.5, -7.0, -8.0, -6.0
GIVEN, REFINEMENT = 1.0, -2.5
SEASON = 3.0  # of a year or a week, once it has been seen twice
RECURS = 1.3  # the occasions that make an event more than one-off
SUSPECTS = 10  # how many of each sort are tested at a time
HARMONICS, WEEKLY_HARMONICS = 15, 63  # a year by the fortnight; a week with nine to a day
DAILY_HARMONICS = 4  # in an effect that differs with the time of day
HOLIDAY_REACH = 3  # how many days before and after a holiday can feel it
LAGS = 14  # the most steps by which a regressor acts later, unless the season is longer


def interventions(design: Design, rows: Rows, e: Array, alpha: Array, std: Array) -> Candidates:
    """The outliers, level shifts and temporary changes that the errors e and scores α point to."""
    t, n, sums = rows.t, len(rows), np.append(0, np.cumsum(alpha))
    spans = [(row, row + 1) for row in _largest(_standardised(alpha * std), 3 * SUSPECTS)]
    for row in _largest(np.abs(e), SUSPECTS):
        # A change is two steps in opposite directions, of which this may be either.
        towards = np.sign(e[row]) * sums
        earliest = max(row - design.window, 0)
        start = earliest + towards[earliest : row + 1].argmax()
        end = row + 1 + towards[row + 1 : row + design.window].argmax()
        spans += [(row, row + 1), (row, n), (row, end), (min(start, row - 1), row)]
    spans = list(dict.fromkeys(spans))
    for first, end in spans:
        longer = LEVEL_SHIFT if end == n else TEMPORARY_CHANGE - np.log(max(end - first, 1)) / 2
        odds = OUTLIER if end == first + 1 else longer
        # What reaches the present has not been seen to stop.
        yield Intervention(t[first], t[end - 1] if end < n else np.inf), odds
    for period in design.seasons if spans else ():
        yield from _in_every_cycle(rows, period, np.array(spans), alpha)


def _in_every_cycle(rows: Rows, period: float, spans: Array, alpha: Array) -> Candidates:
    """The spans' places in a season, where that explains several surprises for the price of one."""
    days = rows.inputs.days_a_step
    kind = "weekday" if period == period * days == 7 else "phase"
    if abs(period * days - YEAR) < MONTH:
        kind = "month" if days > LONGEST_STEP else "date"
    label, (start, end) = rows.label(kind, period), spans.T
    first, last, length = label[start], label[end - 1], rows.t[end - 1] - rows.t[start] + 1

    def in_every_cycle(weights: Array | None) -> Array:
        sums = np.append(0, np.cumsum(np.bincount(label, weights)))
        return sums[last + 1] - sums[first] + sums[-1] * (last < first)

    once, times = np.append(0, np.cumsum(alpha)), in_every_cycle(None) / (end - start).clip(1)
    rivals = in_every_cycle(alpha) ** 2 > times * (once[end] - once[start]) ** 2 / 3
    for j in np.flatnonzero(rivals & (times > RECURS) & (length > 0) & (length <= period / 2)):
        yield Event(kind, first[j], last[j], period), EVENT - np.log(abs(last[j] - first[j]) + 1)


def events(rows: Rows, alpha: Array) -> Candidates:
    """The ranges of calendar labels whose score is the largest, next to that of others as long."""
    days, span = rows.inputs.days_a_step, rows.inputs.span
    for rank, (kind, (_, _, cycle, longest)) in enumerate(RECURRENCES.items()):
        # A row of a week stands for seven dates, and has no weekday to tell it from others.
        searched = 0 < days <= LONGEST_STEP and longest > (span > 1)
        if not searched or (rows.t[-1] - rows.t.min()) * days < cycle:
            continue
        label = rows.label(kind).clip(-1) + 1
        lengths = np.arange(span, max(longest, span) + 1, span)
        sums, counts = np.cumsum(np.bincount(label, alpha)), np.cumsum(np.bincount(label))
        ends = np.minimum(np.arange(len(sums))[:, None] + lengths, len(sums) - 1)
        times = (counts[ends] - counts[:, None]) * days / lengths
        recurs = times > RECURS
        size = recurs * np.abs(sums[ends] - sums[:, None]) / np.sqrt(np.maximum(times, 1))
        size *= recurs.sum(axis=0) / (size.sum(axis=0) * np.sqrt(np.pi / 2) + 1e-300)
        for first in _largest(size.max(axis=1), SUSPECTS):
            last = ends[first, size[first].argmax()] - 1
            # There are more long ranges than short ones to choose from.
            odds = EVENT - 0.15 * rank - np.log(last - first + 1)
            yield Event(kind, first, last, cycle / days), odds


def long_seasons(design: Design, rows: Rows) -> Candidates:
    """Bands of ever finer harmonics. Their odds grow from nothing during the second cycle."""
    for period in design.seasons:
        if period not in design.kernels.seasons:
            odds = SEASON + 2 * np.log(np.clip(np.ptp(rows.t) / period - 1, 1e-9, 1))
            first, most = 1, HARMONICS if period > 8 * design.seasons[0] else WEEKLY_HARMONICS
            while first <= most:
                yield Harmonics(first, min(2 * first - 1, most), period), odds - 2 * np.log(first)
                first *= 2


def regressors(rows: Rows) -> Candidates:
    """Each regressor's line and its bends."""
    x = rows.regressors()[rows.index]
    for j, name in enumerate(regressor_names(rows)):
        for term in RegressorTerm.of(name, j, x[:, j]):
            yield term, GIVEN + REFINEMENT * bool(term.knots) - np.log(x.shape[1])


def regressor_names(rows: Rows) -> list[str]:
    """The regressors' names, or else their numbers."""
    return list(map(str, rows.exog and rows.exog.names or range(rows.regressors().shape[1])))


def lags(design: Design, rows: Rows, given: dict[Term, float], alpha: Array) -> Candidates:
    """Each regressor at the two lags with the largest scores."""
    lines = [term for term in given if isinstance(term, RegressorTerm) and not term.knots]
    if not lines:
        return
    x, alpha = rows.regressors(), np.bincount(rows.index, alpha, len(rows.series))
    x, most = x - x.mean(axis=0), min(max(LAGS, int(design.kernels.cycle)), len(x) // 4)
    scores = np.abs([alpha[lag:] @ x[:-lag] for lag in range(1, most + 2)])
    for line in lines:
        for lag in 1 + np.argsort(-scores[:, line.column])[:2]:
            yield replace(line, lag=int(lag)), given[line] + 2 * REFINEMENT - np.log(lag)


def holidays(design: Design, rows: Rows) -> Candidates:
    """All holidays together and each by name, on the day and around it."""
    span, names = rows.inputs.span, tuple(rows.holidays())
    if not names:
        return
    shifts = {0: GIVEN}
    if span == 1:
        shifts |= {day: REFINEMENT for day in range(-HOLIDAY_REACH, HOLIDAY_REACH + 1) if day}
    elif span <= LONGEST_STEP:  # a week may be dated by its last day, and the past shows if it is
        shifts |= {span - 1: GIVEN} | dict.fromkeys([-span, span, 2 * span - 1], REFINEMENT)
    for shift, odds in shifts.items():
        yield Holidays(shift), odds
        yield from ((Holidays(shift, (name,)), odds + REFINEMENT) for name in names)
        if odds > 0:
            yield Holidays(shift, names), odds
    if span == 1 and (working_day := _working_day(design, rows)):
        yield Interaction(Holidays(), working_day), 2 * GIVEN


def refinements(
    design: Design, rows: Rows, chosen: Iterable[Term], given: dict[Term, float]
) -> Candidates:
    """How the effects that are in may build up slowly, or vary with the weekday and the hour."""
    cycle, first, causes = design.kernels.cycle, min(design.seasons, default=0), list[Term]()
    # A flag, a holiday or the time of year may change the shape of a day, and not its total.
    shaping = [t for t in given if first > 7 and (t.is_flag or isinstance(t, Harmonics))]
    for term in dict.fromkeys([*chosen, *shaping]):
        if isinstance(term, RegressorTerm) and term in given:
            # A building takes hours to warm up, and the appeal of a campaign wears off.
            for memory in max(cycle / 6, 1), max(cycle, 4):
                slowly = replace(term, memory=memory)
                yield Interaction(term, slowly) if term.is_flag else slowly, REFINEMENT
        if isinstance(term, Holidays) and not term.shift:
            causes.append(term if len(term.names) == 1 else Holidays())
        year = isinstance(term, Harmonics) and term.first <= 2 and term.cycle > 8 * first
        whole_days = isinstance(term, Event) and term.component == "events" and first > 7
        if year or whole_days or isinstance(term, RegressorTerm):
            causes.append(term)
    if not (causes and first and design.kernels.brief):
        return
    working_day = _working_day(design, rows)
    for cause in causes:
        harmonics = 2 if isinstance(cause, RegressorTerm) and cause.knots else DAILY_HARMONICS
        for factor in filter(None, [working_day, Harmonics(1, harmonics, first)]):
            yield Interaction(cause, factor), REFINEMENT


def _working_day(design: Design, rows: Rows) -> WorkingDay | None:
    """The series' own working week, if it has a week of seven days."""
    first = min(design.seasons, default=0)
    week = 7 if first == 7 else 7 * first
    return WorkingDay.of(rows, int(week)) if week in design.seasons and week % 7 == 0 else None


def _standardised(scores: Array) -> Array:
    size = np.abs(scores)
    return size / (robust_std(size) + 1e-3 * size.max() + 1e-300)


def _largest(scores: Array, most: int) -> Array:
    """The positions of the largest scores that are suspicious."""
    above = np.flatnonzero(scores > SUSPICIOUS)
    return above[np.argsort(-scores[above])[:most]]
