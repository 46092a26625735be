"""The forecasts of a panel, and the joint futures that `copula` draws from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from probfc._checks import Array, Seed, as_count, as_generator
from probfc._run import require_memory
from probfc.distributions import Paths
from probfc.forecasters.panel import copula
from probfc.forecasters.panel.runner import Results
from probfc.forecasters.result import Forecast
from probfc.series import Series

LATE = 3  # steps by which a series may lag the rest and not be said to have ended


@dataclass(frozen=True, eq=False, repr=False)
class Forecasts(Results[Forecast]):
    """A mapping from each series' key to its `Forecast`, which can also draw joint paths.

    Parameters
    ----------
    results : dict
        The forecast of each series that worked.
    failures : dict
        The error of each series that did not.
    histories : dict
        The series that the forecasts were made from.
    past_errors : dict
        The one-step errors on each history, or None where the forecaster keeps none.

    Examples
    --------
    >>> import probfc as pf
    >>> forecasts = pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, horizon=2, model=pf.Naive())
    >>> forecasts["b"].median
    array([8., 8.])
    """

    histories: dict[Any, Series]
    past_errors: dict[Any, Array | None]

    def paths(self, n: int, rng: Seed = None) -> Results[Paths]:
        """Joint futures, in which the series move together as their past errors did.

        Parameters
        ----------
        n : int
            The number of futures.
        rng : int or Generator, optional
            The seed.

        Returns
        -------
        mapping of Paths
            Member j of every series belongs to one future, so totals across series are right.

        References
        ----------
        Iman and Conover (1982). A distribution-free approach to inducing rank correlation among
        input variables. Communications in Statistics: Simulation and Computation 11.

        Examples
        --------
        >>> import probfc as pf
        >>> forecasts = pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, 2, model=pf.Naive())
        >>> total = pf.Paths(sum(each.draws for each in forecasts.paths(100, rng=0).values()))
        >>> total.draws.shape
        (2, 100)
        """
        n, generator = as_count(n, "n"), as_generator(rng)
        if len(self) == 1:
            return Results({k: each.paths(n, generator) for k, each in self.items()}, self.failures)
        joint = self._joint_scores(n, generator)
        return Results({k: Paths(copula.reorder(own, z)) for k, own, z in joint}, self.failures)

    def _joint_scores(self, n: int, rng: np.random.Generator) -> Iterator[tuple[Any, Array, Array]]:
        """Each series' key, its own draws, and the normal scores z by which to order them."""
        self._require_room(n)
        longest = max(map(len, self._some().values()))
        require_memory(6 * longest**2, f"joining paths of {longest:,} steps", "ask for fewer steps")
        histories = [self.histories[key] for key in self]
        E = copula.error_matrix(histories, [self.past_errors[key] for key in self])
        times = [copula.positions(h, f._future) for f, h in zip(self.values(), histories)]
        for key, shocks in zip(self, copula.shared_shocks(E, times, n, rng)):
            own = self[key].paths(max(n, copula.FEWEST_PATHS), rng).draws
            yield key, own, copula.step_factor(own) @ shocks

    def pit(self, y: Mapping[Any, Any], rng: Seed = None) -> dict[Any, Array]:
        """The probability integral transform of each series' outcomes.

        Parameters
        ----------
        y : dict of series
            The outcomes. Dated ones are matched by time, so they may hold the past too.
        rng : int or Generator, optional
            The seed for the draw within a jump of the CDF.

        Returns
        -------
        dict of arrays
            For each key of `y` that has a forecast. Uniform if the forecasts are calibrated.

        Examples
        --------
        >>> import probfc as pf
        >>> forecasts = pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, 1, model=pf.Naive())
        >>> forecasts.pit({"a": [1000], "b": [-1000]})
        {'a': array([1.]), 'b': array([0.])}
        """
        if not isinstance(y, Mapping) or not any(key in y for key in self):
            raise ValueError("y must be a dict of outcomes, with the keys of the forecasts")
        generator = as_generator(rng)
        return {key: each.pit(y[key], generator) for key, each in self.items() if key in y}

    @cached_property
    def ended(self) -> list[Any]:
        """The keys of dated series last seen over a horizon, or a season, before the rest end."""
        dated = {k: h for k, h in self.histories.items() if k in self and h.dated and h.regular}
        ends = sorted(history[-1:].ticks[0] for history in dated.values())
        ended = []
        for key, history in dated.items():
            seen = history[: len(history) - int(np.isnan(history.values[::-1]).argmin())]
            allowed = max(LATE, round(min([len(self[key]), *history.seasons])))
            if seen.ahead(allowed).ticks[-1] < ends[3 * len(ends) // 4]:  # the last may be a stray
                ended.append(key)
        return ended

    def _require_room(self, n: int) -> None:
        steps = sum(map(len, self.values()))
        require_memory(3 * steps * n, f"drawing n={n:,} paths of {len(self):,} series", "lower n")

    def __repr__(self) -> str:
        if not self.ended:
            return super().__repr__()
        named = ", ".join(map(repr, self.ended[:5])) + ", ..." * (len(self.ended) > 5)
        return (
            f"{super().__repr__()}\n  {len(self.ended):,} ended long before the rest: {named}\n  "
            "Each is forecast from its own last row. If an absent row is a zero, use fill=0."
        )
