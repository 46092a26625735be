"""The forecasts of a panel, and the joint futures that `copula` draws from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probfc._checks import Array, Seed, as_count, as_generator
from probfc._run import require_memory
from probfc.distributions import Paths
from probfc.distributions.batch import outcomes_for_each
from probfc.forecasters.panel import copula
from probfc.forecasters.panel.paths import JointPaths
from probfc.forecasters.panel.runner import Results
from probfc.forecasters.result import Forecast
from probfc.series import Series
from probfc.series.kinds import Key, PanelLike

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
    id : column name, or list of them, optional
        The columns that the keys came from.

    Examples
    --------
    >>> import probfc as pf
    >>> forecasts = pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, horizon=2, model=pf.Naive())
    >>> forecasts["b"].median
    array([8., 8.])
    """

    histories: dict[Key, Series]
    past_errors: dict[Key, Array | None]
    id: Key | list[Key] | None = None

    def paths(self, n: int, rng: Seed = None) -> JointPaths:
        """Joint futures, in which the series move together as their past errors did.

        Parameters
        ----------
        n : int
            The number of futures.
        rng : int or Generator, optional
            The seed.

        Returns
        -------
        JointPaths
            Member j of every series belongs to one future, so totals across series are right.

        References
        ----------
        Iman and Conover (1982). A distribution-free approach to inducing rank correlation among
        input variables. Communications in Statistics: Simulation and Computation 11.

        Examples
        --------
        >>> import probfc as pf
        >>> forecasts = pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, 2, model=pf.Naive())
        >>> paths = forecasts.paths(100, rng=0)
        >>> (paths["a"] + paths["b"]).draws.shape
        (2, 100)
        """
        n, generator = as_count(n, "n"), as_generator(rng)
        if len(self) == 1:
            paths = {k: each.paths(n, generator) for k, each in self.items()}
        else:
            joint = self._joint_scores(n, generator)
            paths = {k: Paths(copula.reorder(own, z))._at(self[k]._future) for k, own, z in joint}
        return JointPaths(paths, self.failures, self.id)

    def _joint_scores(self, n: int, rng: np.random.Generator) -> Iterator[tuple[Key, Array, Array]]:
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

    def pit(self, y: PanelLike, rng: Seed = None) -> dict[Key, Array]:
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
            For each key of `y` that has a forecast, with NaN where there is no outcome yet.
            Uniform if the forecasts are calibrated.

        Examples
        --------
        >>> import probfc as pf
        >>> forecasts = pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, 1, model=pf.Naive())
        >>> forecasts.pit({"a": [1000], "b": [-1000]})
        {'a': array([1.]), 'b': array([0.])}
        """
        outcomes, generator = outcomes_for_each(self, y), as_generator(rng)
        return {key: each.pit(outcomes[key], generator) for key, each in self.items() if key in y}

    @property
    def late(self) -> list[Key]:
        """The keys of dated series that lack a latest value which the rest have."""
        return [key for key, has_ended in self._behind.items() if not has_ended]

    @property
    def ended(self) -> list[Key]:
        """The keys of dated series last seen over a horizon, or a season, before the rest end."""
        return [key for key, has_ended in self._behind.items() if has_ended]

    @cached_property
    def _behind(self) -> dict[Key, bool]:
        """Whether each series that stops before the rest does so by long."""
        dated = {k: h for k, h in self.histories.items() if k in self and h.dated and h.regular}
        seen = {k: h[: len(h) - int(np.isnan(h.values[::-1]).argmin())] for k, h in dated.items()}
        ends = sorted(history[-1:].ticks[0] for history in seen.values())
        behind = {}
        for key, history in seen.items():
            usual = ends[3 * len(ends) // 4]  # the last may be a stray
            due = history.ahead(max(LATE, round(min([len(self[key]), *history.seasons])))).ticks
            if due[0] <= usual:
                behind[key] = due[-1] < usual
        return behind

    def _require_room(self, n: int) -> None:
        steps = sum(map(len, self.values()))
        require_memory(3 * steps * n, f"drawing n={n:,} paths of {len(self):,} series", "lower n")

    def __repr__(self) -> str:
        lines = [super().__repr__()]
        for keys, what in ((self.late, "late"), (self.ended, "ended long before the rest")):
            if keys:
                named = ", ".join(map(repr, keys[:5])) + ", ..." * (len(keys) > 5)
                lines.append(f"{len(keys):,} {what}: {named}")
        if self._behind and len({each._future.ticks[0] for each in self.values()}) > 1:
            lines.append(
                "Steps count from each one's own last row. Give horizon= as times to line them up, "
                "or use fill=0 if an absent row is a zero."
            )
        return "\n  ".join(lines)
