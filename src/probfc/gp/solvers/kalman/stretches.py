"""A series as a row of stretches: what is known at the edges between them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probfc._checks import Array
from probfc._linalg.stacks import order_for, times
from probfc.gp.solvers.kalman import join
from probfc.kernels import Kernel
from probfc.kernels.state_space import state_space


class FilterState(NamedTuple):
    """The state's distribution at a time, given the data up to it. m and P are stacks of one."""

    t: float
    m: Array
    P: Array


class Stretches(ABC):
    """Sorted rows, after the prior or a `start`. Edge 0 is the start; edge j ends stretch j."""

    def __init__(self, kernel: Kernel, t: Array, start: FilterState | None = None) -> None:
        self.prior = state_space(kernel, np.array([start.t if start else t[0]]), np.zeros(1))
        self.H, self.t_end = self.prior.H, t[-1]
        self.start = start or FilterState(t[0], np.zeros((1, len(self.H), 1)), self.prior.P)

    @abstractmethod
    def summarize(self) -> Iterator[Array]:
        """Stacks of summaries, one for each stretch in turn."""

    @abstractmethod
    def log_likelihood(self) -> float:
        """log p(y)."""

    @abstractmethod
    def log_likelihood_and_gradient(self) -> tuple[float, Array]:
        """The gradient is in the kernel's parameters, and then in noise_std."""

    @cached_property
    def summaries(self) -> Array:
        """The summary of the start, and then of each stretch."""
        start = join.known_state(self.start.m, self.start.P)
        return np.asarray(np.concatenate([start, *self.summarize()]), order=order_for(len(self.H)))

    @cached_property
    def tree(self) -> list[Array]:
        """The summaries, joined in pairs up to one."""
        return join.tree(self.summaries)

    @cached_property
    def past(self) -> tuple[Array, Array]:
        """m and P at each edge, given what comes before it."""
        return join.past(self.tree)

    @cached_property
    def future(self) -> tuple[Array, Array]:
        """η and J of all that follows each edge."""
        return join.future(self.tree)

    def smoothed(self, edges: Array | slice) -> tuple[Array, Array]:
        """m and P at some edges, given all rows: N(m, P) times exp(ηᵀ s − ½ sᵀ J s)."""
        (m, P), (eta, J) = ([a[edges] for a in side] for side in (self.past, self.future))
        # As P r, the shift's rounding falls only where P says that the state is unknown.
        return m + times(P, join.smoother_state(m, P, eta, J)[0]), join.solve_update(P, J, P)[0]

    @property
    def end(self) -> FilterState:
        """The state after the last row."""
        _, P, _, m, _ = join.unpack(self.tree[-1])
        return FilterState(self.t_end, m, P)

    def prior_gradient(self) -> list[float]:
        """The part of the gradient that comes through the first state's covariance."""
        r, N = join.smoother_state(*(side[:1] for side in (*self.past, *self.future)))
        dP = (r @ r.mT - N) / 2
        return self.prior.pullback(0 * dP, 0 * dP, dP)
