"""The backtests of many series, read together."""

from collections.abc import Hashable, Iterable

import numpy as np

from probfc._checks import Array, Seed, as_generator
from probfc.backtesting.cases import Groups, encode
from probfc.backtesting.reports import Grouping, Reports
from probfc.backtesting.run import Backtest
from probfc.conformal import Method
from probfc.conformal.horizons import require_method
from probfc.forecasters.panel.runner import Results, Runner, sort_out
from probfc.series.kinds import Key


class Backtests(Results[Backtest], Reports):
    """A mapping from each series' key to its `Backtest`. Its tables pool the cases of them all.

    Parameters
    ----------
    results : dict
        The `Backtest` of each series that worked.
    failures : dict
        The error of each series that did not.

    Examples
    --------
    >>> import probfc as pf
    >>> runs = pf.backtest(pf.Naive(), {"a": range(20), "b": range(0, 60, 3)}, 1, origins=5)
    >>> runs.summary(by="series")["mase"]
    array([1., 1.])
    """

    def pit(self, rng: Seed = 0) -> dict[Key, Array]:
        """Where each outcome fell in its forecast.

        Parameters
        ----------
        rng : int or Generator, optional
            Draws the value where the CDF jumps, as it does for counts.

        Returns
        -------
        dict of arrays
            `Backtest.pit` of each series.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.backtest(pf.Naive(), {"a": range(20)}, horizon=2, origins=5).pit()["a"].shape
        (5, 2)
        """
        generator = as_generator(rng)
        return {key: run.pit(generator) for key, run in self.items()}

    def only(self, keys: Iterable[Key]) -> "Backtests":
        """The backtests of some series, such as a hierarchy's parts without its totals.

        Parameters
        ----------
        keys : list or dict
            The keys of the series to keep. A panel will do.

        Returns
        -------
        Backtests
            Those series' runs and failures.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.backtest(pf.Naive(), {"a": range(9), "b": range(9)}, 1, origins=2).only(["b"])
        Backtests(1 series, 0 failed)
        """
        if isinstance(keys, str) or not isinstance(keys, Iterable) or not (keys := list(keys)):
            raise TypeError(f"keys must be a list of one or more series' keys, got {keys!r}")
        every = self.results | self.failures
        if absent := [key for key in keys if not isinstance(key, Hashable) or key not in every]:
            raise ValueError(f"keys holds {absent[0]!r}, which is not a series of this backtest")
        kept = sort_out({key: every[key] for key in keys})
        return Backtests(kept.results, kept.failures)

    def total(self) -> "Backtests":
        """The backtests of each series' totals over the horizon, such as demand in a lead time.

        Returns
        -------
        Backtests
            `Backtest.total` of each series.

        Examples
        --------
        >>> import probfc as pf
        >>> pf.backtest(pf.Naive(), {"a": range(9)}, horizon=2, origins=1, paths=50).total()["a"].y
        array([[15.]])
        """
        return Backtests({key: run.total() for key, run in self.items()}, self.failures)

    def conformalize(self, method: Method, *, errors: str = "raise") -> "Backtests":
        """Each series conformalized on its own scores.

        Parameters
        ----------
        method : conformal method
            Such as ``pf.conformal.ACI(alpha=0.1)``.
        errors : {"raise", "collect"}
            "collect" puts the series that fail in `.failures`, and goes on.

        Returns
        -------
        Backtests
            `Backtest.conformalize` of each series.

        Examples
        --------
        >>> import probfc as pf
        >>> runs = pf.backtest(pf.Naive(), {"a": range(50)}, horizon=1, origins=40)
        >>> runs.conformalize(pf.conformal.ACI(alpha=0.2)).summary()["coverage"]
        array([1.])
        """
        require_method(method)
        jobs = {key: (run, method) for key, run in self._some().items()}
        done = Runner(errors=errors).map(Backtest.conformalize, jobs, "calibrate")
        return Backtests(done.results, self.failures | done.failures)

    def _runs(self) -> list[Backtest]:
        return list(self._some().values())

    def _groups(self, by: Grouping) -> Groups:
        if by is None:
            return Groups()
        if isinstance(by, str) and by == "series":
            row = np.arange(len(self)).repeat([run.y.size for run in self._runs()])
            return Groups(by, np.fromiter(self, object), row)
        each = [run._groups(by) for run in self._runs()]
        # Each series numbered its own labels; give them numbers that all share.
        labels, number = encode(label for own in each for label in own.labels)
        firsts = np.cumsum([0, *(len(own.labels) for own in each)])
        row = np.concatenate([number[first + own.row] for first, own in zip(firsts, each)])
        return Groups(each[0].name, labels, row)
