"""The joint futures of a panel, and their totals across series and over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, overload

import numpy as np

from probfc.distributions import Paths, Samples
from probfc.forecasters.panel.runner import Results
from probfc.forecasters.result import Forecast
from probfc.series.kinds import Key
from probfc.series.panel import totals_by


@dataclass(frozen=True, eq=False, repr=False)
class JointPaths(Results[Paths]):
    """A mapping from each series' key to its `Paths`. Member j of every series is one future.

    `paths | {key: 1.1 * paths[key]}` is the same mapping with one series changed.

    Parameters
    ----------
    results : dict
        The paths of each series that worked.
    failures : dict
        The error of each series that did not.
    id : column name, or list of them, optional
        The columns that the keys came from.

    Examples
    --------
    >>> import probfc as pf
    >>> pf.forecast({"a": [1, 3, 2], "b": [7, 9, 8]}, 2, model=pf.Naive()).paths(9, rng=0)
    JointPaths(2 series, 0 failed)
    """

    id: Key | list[Key] | None = None

    def __or__(self, changed: Mapping[Any, Paths]) -> Self:
        for key, paths in changed.items():
            if key not in self:
                raise ValueError(f"there are no paths of series {key!r} to change")
            if not isinstance(paths, Paths):
                raise TypeError(f"series {key!r} needs Paths, got {type(paths).__name__}")
        return replace(self, results={**self, **changed})

    def totals(self, by: Key | Sequence[Key | list[Key]] = ()) -> Self:
        """The sums across series, future by future.

        Parameters
        ----------
        by : column name, or list of them
            The id columns of `pf.panel` that give a total for each label, as in `Panel.totals`.

        Returns
        -------
        JointPaths
            The grand total, as "total", and the others, as "brand=north". One that would lack a
            series that failed is in `failures`.

        Examples
        --------
        >>> JointPaths({"a": Paths([[1, 2]]), "b": Paths([[3, 5]])}, {}).totals()["total"].draws
        array([[4., 7.]])
        """
        results: dict[Key, Paths] = {}
        failures: dict[Key, Exception] = {}
        id = [] if self.id is None else self.id
        for name, keys in totals_by(by, id, [*self, *self.failures]).items():
            if failed := [key for key in keys if key in self.failures]:
                cause = self.failures[failed[0]]
                failures[name] = ValueError(f"its part {failed[0]!r} failed: {cause}")
            else:
                results[name] = sum((self[key] for key in keys[1:]), self[keys[0]])
        return replace(self, results=results, failures=failures, id=None)

    @overload
    def sum(self, by: None = None) -> Results[Samples]: ...
    @overload
    def sum(self, by: str) -> Self: ...
    def sum(self, by: str | None = None) -> Results[Samples] | Self:
        """Each series' total over the horizon, or in each period.

        Parameters
        ----------
        by : {"day", "week", "month", "quarter", "year"}, optional
            As in `Paths.sum`, which leaves out a period that is covered only in part.

        Returns
        -------
        mapping of Samples, or with `by` of Paths
            One member for each future.

        Examples
        --------
        >>> JointPaths({"a": Paths([[1, 2], [3, 5]])}, {}).sum()["a"].draws
        array([4., 7.])
        """
        totals: dict[Key, Any] = {key: paths.sum(by) for key, paths in self.items()}
        return Results(totals, self.failures) if by is None else replace(self, results=totals)

    def _framed(self) -> dict[Key, Forecast]:
        paths = self._some()
        return {k: Forecast(p, p._future or np.arange(p.shape[0])) for k, p in paths.items()}
