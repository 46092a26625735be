"""Closures that something known foretells: a flag such as "open", a holiday, or a date each year.

`running.py` finds the hours and weekdays that are shut. The same test serves for any set of rows
that have all been zero, on occasions too many for chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc.forecasters.running import FEWEST, Stoppages, chance_of_stoppage, find_stoppages
from probfc.forecasters.structural.calendar import MONTH
from probfc.forecasters.structural.candidates import HOLIDAY_REACH, regressors
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.learned import Prior
from probfc.forecasters.structural.terms import Event, Holidays, RegressorTerm, Term

Sign = tuple[Term, bool]  # the rows at which a term's column is on, or those at which it is off


@dataclass(frozen=True, eq=False)
class Closures:
    """All the rows at which a series was not running, and what foretells more."""

    skipped: Array
    stoppages: Stoppages
    chances: dict[Sign, float]

    @classmethod
    def of(cls, rows: Rows, values: Array, periods: tuple[float, ...]) -> Self:
        """Those of a whole history."""
        seen, zero = ~np.isnan(values), values == 0
        if zero.sum() < 2 or np.sum(seen & ~zero) < FEWEST:
            stoppages = find_stoppages(values, periods, rows.t)
            return cls(stoppages.skipped, stoppages, {})
        # A flag comes first, since it also knows when a closure will end.
        flags = [
            term for term, _ in regressors(rows) if isinstance(term, RegressorTerm) and term.is_flag
        ]
        chances = _foretelling(
            [(flag, on) for flag in flags for on in (True, False)], rows, zero, seen
        )
        skipped = seen & (_chance(chances, rows) > 0)
        stoppages = find_stoppages(np.where(skipped, np.nan, values), periods, rows.t)
        skipped |= stoppages.skipped
        if 0 < rows.inputs.days_a_step <= 1:
            tested = seen & ~skipped
            for first, last, _ in stoppages.runs:  # a long run says nothing about any one date
                if (last - first) * rows.inputs.days_a_step < MONTH:
                    tested |= seen & (first <= rows.t) & (rows.t <= last)
            chances |= _foretelling(list(_days(rows, tested & zero, tested)), rows, zero, tested)
            if (Holidays(), True) in chances:  # Laplace's rule: a new name may be an exception
                names = sum(bool((held & tested).any()) for held in rows.holidays().values())
                chances[Holidays(), True] *= (names + 1) / (names + 2)
        return cls(skipped | zero & (_chance(chances, rows) > 0), stoppages, chances)

    def under(self, prior: Prior, running: Rows) -> Self:
        """With those that a panel foretells, unless the series has sold in spite of them."""
        told = {
            (term, on): belief.shut[on]
            for term, belief in prior.items()
            for on in (False, True)
            if belief.shut[on] and not sells((term, on), running)
        }
        return replace(self, chances=told | self.chances)

    def ahead(self, rows: Rows) -> tuple[Array, Array]:
        """The chance that the series is not running at these later rows, and its value if so."""
        foretold, (chance, value) = _chance(self.chances, rows), self.stoppages.ahead(rows.t)
        return np.maximum(foretold, chance), np.where(foretold > chance, 0.0, value)


def _days(rows: Rows, zero: Array, tested: Array) -> Iterator[Sign]:
    """The holidays, the days around them, and the other dates that may always be shut."""
    yield Holidays(), True
    for shift in range(-HOLIDAY_REACH, HOLIDAY_REACH + 1):
        for name, held in rows.holidays(shift).items():
            if (held & zero).any():
                yield Holidays(shift, (name,)), True
    label, ordinary = rows.label("date"), _holds((Holidays(), False), rows)
    for date in np.setdiff1d(label[zero & ordinary], label[tested & ~zero]):
        yield Event("date", date, date), True


def _foretelling(signs: list[Sign], rows: Rows, zero: Array, tested: Array) -> dict[Sign, float]:
    """Those of the signs under which the `tested` rows were shut, with the chance that it is so."""
    chances, zero = {}, zero[tested]
    for sign in signs:
        own = _holds(sign, rows)[tested]
        occasions = len(np.unique((rows.day if rows.inputs.days_a_step else rows.t)[tested][own]))
        if occasions > 1 and zero[own].all():
            chances[sign] = float(chance_of_stoppage(occasions, zero[~own].sum(), np.sum(~own)))
    return {sign: chance for sign, chance in chances.items() if chance > 0.5}


def sells(sign: Sign, rows: Rows) -> bool:
    """Whether any of these rows is under the sign, and yet not zero."""
    return bool(rows.values[_holds(sign, rows)].any())


def _holds(sign: Sign, rows: Rows) -> Array:
    term, on = sign
    return (term.columns(rows)[:, 0] > 0) == on


def _chance(chances: dict[Sign, float], rows: Rows) -> Array:
    each = [chance * _holds(sign, rows) for sign, chance in chances.items()]
    return np.max([np.zeros(len(rows)), *each], axis=0)
