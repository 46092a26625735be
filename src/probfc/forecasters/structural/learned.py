"""What a fit learns, and what a panel may have told it beforehand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc.distributions import Support
from probfc.forecasters.structural.design import Design
from probfc.forecasters.structural.inputs import Rows
from probfc.forecasters.structural.scales import Scale
from probfc.forecasters.structural.terms import Intervention, Term


class Belief(NamedTuple):
    """A normal prior for an effect, relative to the series' level."""

    mean: float = 0.0
    std: float = 0.0
    shut: tuple[float, float] = (0.0, 0.0)  # the chance of a closure if its term is off, and if on


Prior = dict[Term, Belief]


@dataclass(frozen=True, eq=False)
class Learned:
    """The scale, the amplitudes, and the regression, which starts without any terms."""

    design: Design
    support: Support
    prior: Prior
    scale: Scale
    variances: Array  # a² of each kernel
    terms: dict[Term, float] = field(default_factory=dict)  # with the prior log odds of each
    term: Array = field(default_factory=lambda: np.arange(0))  # which of them each β belongs to
    beta: Array = field(default_factory=lambda: np.empty(0))
    covariance: Array = field(default_factory=lambda: np.empty((0, 0)))  # of β

    def columns(self, rows: Rows) -> Array:
        """Φ at these rows."""
        return side_by_side([term.columns(rows) for term in self.terms], len(rows))

    def marks(self, test: Callable[[Term], bool]) -> Array:
        """Whether the term of each coefficient passes the test."""
        return np.array(list(map(test, self.terms)), dtype=bool)[self.term]

    @property
    def coefficients(self) -> dict[Term, Array]:
        """Each term's part of β."""
        return {term: self.beta[self.term == j] for j, term in enumerate(self.terms)}

    @cached_property
    def interventions(self) -> dict[Intervention, float]:
        """The size of each."""
        return {t: beta[0] for t, beta in self.coefficients.items() if isinstance(t, Intervention)}


def side_by_side(columns: list[Array], rows: int) -> Array:
    """One matrix of these, with each column in one piece."""
    return np.vstack([np.empty((0, rows)), *(each.T for each in columns)]).T
