"""Forecasts of parts and of their totals, made to agree.

Each total is forecast in its own right, since it often shows a trend or a season that the noise in
its parts hides. Its paths then differ from the sum of theirs, by a gap d = total − A parts, where
A marks the parts of each total. Weighted least squares closes the gaps, and moves each series the
more, the larger the variance V of its own forecast:

    parts ← parts + V_parts Aᵀ (V_totals + A V_parts Aᵀ)⁻¹ d.

The formula takes the parts' errors for independent, which makes their sum look surer than it is:
a trend that each misses a little, the sum misses in full. A bias that n parts share gives their sum
n times the variance, and the smaller totals share it too. So a total counts n² times, if its latest
value is known, and is not outvoted. One whose history is shorter than its parts' counts for less.
So does one that a part's stock-out has lately lowered: it may be off by all that was not sold.

This is done to every step of every joint path. The parts are then kept to their supports in a way
that leaves each path's totals where they were, and the totals are their sums.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from probfc._checks import Array, Seed, as_count, as_generator, as_seed, check_fields
from probfc.distributions import Paths, Support
from probfc.distributions.quantile_function import QuantileFunction, bounds_of
from probfc.forecasters.base import Forecaster, PanelForecaster
from probfc.forecasters.own import as_forecaster
from probfc.forecasters.panel.copula import rank_scores, reorder
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.fits import FittedPanel, as_windows
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.paths import JointPaths
from probfc.forecasters.panel.runner import Runner, failure
from probfc.forecasters.panel.totals import (
    add_up,
    common_grid,
    lately_stopped,
    launch_of,
    like_for_like,
    run_on,
)
from probfc.forecasters.result import Forecast
from probfc.series import Series, as_exog, merge
from probfc.series.kinds import Horizon, Key, PanelLike, TableLike
from probfc.series.panel import collects

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class NotBegun(ValueError):
    """A backtest's origin lies before a series' first value. It adds nothing to its totals yet."""


@dataclass(frozen=True)
class Reconciled(PanelForecaster):
    """Forecasts of a panel and of its totals, in which every path adds up.

    Parameters
    ----------
    forecaster : forecaster
        Forecasts each part and each total. It must give paths.
    totals : dict
        From each total's name to the keys of its parts. `panel.totals(by=...)` builds one. Totals
        may overlap. A part counts as zero before its first value.
    members : int
        The number of paths.
    rng : int or Generator
        Their seed.

    References
    ----------
    Panagiotelis, Gamakumara, Athanasopoulos and Hyndman (2023). Probabilistic forecast
    reconciliation: properties, evaluation and score optimisation. European Journal of Operational
    Research 306.

    Examples
    --------
    >>> import probfc as pf
    >>> shops = {"north": [4, 6, 5, 7, 6], "south": [20, 26, 23, 21, 24]}
    >>> got = Reconciled(pf.StructuralGP(), {"all": ["north", "south"]}).fit(shops).forecast(2)
    >>> np.array_equal(got["all"].draws, got["north"].draws + got["south"].draws)
    True
    """

    forecaster: Forecaster
    totals: Mapping[Any, Sequence[Key]]
    _: KW_ONLY
    members: int = 999
    rng: Seed = 0

    learns_across = True

    def __post_init__(self) -> None:
        check_fields(self, forecaster=as_forecaster)
        if not isinstance(self.totals, Mapping) or not self.totals:
            raise TypeError(
                f"totals must be a dict like {{'all': ['a', 'b']}}, got {self.totals!r}"
            )
        totals = {}
        for name, keys in self.totals.items():
            totals[name] = keys = () if isinstance(keys, str) or not np.iterable(keys) else (*keys,)
            if not keys or len(set(keys)) < len(keys):
                raise ValueError(f"totals[{name!r}] must be a list of keys, with each key once")
        members = as_count(self.members, "members", 3)
        vars(self).update(totals=totals, members=members, rng=as_seed(self.rng))

    def with_totals(self, panel: PanelLike) -> dict[Key, Series]:
        """The panel with a series for each total, as the outcomes to score forecasts by.

        Parameters
        ----------
        panel : dict of series
            The parts.

        Returns
        -------
        dict of Series
            The parts, run on to one end, and the totals, which are missing where a part is.

        Examples
        --------
        >>> import probfc as pf
        >>> model = Reconciled(pf.Naive(), {"all": ["a", "b"]})
        >>> model.with_totals({"a": [1, 2, 3], "b": [10, 20]})["all"].values
        array([ 1., 12., 23.])
        """
        return self._with_totals(PanelData.read(panel, None, "raise")).histories

    def _fit_panel(self, data: PanelData, runner: Runner) -> "FittedReconciled":
        lenient = replace(runner, errors="collect")
        base = self.forecaster._fit_panel(self._to_forecast(data), lenient)
        return FittedReconciled.of(self, base, replace(runner, executor=None))

    def _forecast_panel(self, data: PanelData, horizon: Horizon, runner: Runner) -> Forecasts:
        data = self._to_forecast(data)
        base = self.forecaster._forecast_panel(data, horizon, replace(runner, errors="collect"))
        return self._reconcile(base, data, runner.errors)

    def _with_totals(self, data: PanelData) -> PanelData:
        """The data with its totals. They share a table of regressors only if all the parts do."""
        for name, keys in self.totals.items():
            if name in data.histories:
                raise ValueError(f"{name!r} is both a total and a series; give only the parts")
            if absent := [k for k in keys if k not in data.histories and k not in data.failures]:
                raise ValueError(f"totals[{name!r}] names {absent[0]!r}, which is not in the panel")
        if not data.histories:
            return data
        grid, rows = common_grid(data.histories)
        parts, totals, tables = {}, {}, dict(data.exogs)
        for key, history in data.histories.items():
            parts[key] = run_on(history, len(grid) - rows[key] - len(history))
        for name, keys in self._begun(data.failures).items():
            if all(key in parts for key in keys):
                totals[name] = add_up([parts[key] for key in keys], grid)
                shared = all(tables[key] is tables[keys[0]] for key in keys)
                covers = len(parts[keys[0]]) == len(totals[name])
                tables[name] = tables[keys[0]] if shared and covers else None
        return replace(data, histories=parts | totals, exogs=tables)

    def _to_forecast(self, data: PanelData) -> PanelData:
        """The data with its totals, freed of the steps that new parts added."""
        data = self._with_totals(data)
        launches = {k: launch_of(y) for k, y in data.histories.items() if k not in self.totals}
        histories, exogs = dict(data.histories), dict(data.exogs)
        for name, keys in self._begun(data.failures).items():
            if name in histories and len(set(ages := [launches[key] for key in keys])) > 1:
                total, parts = histories[name], [histories[key] for key in keys]
                histories[name] = like_for_like(total, parts, ages)
                with suppress(TypeError, ValueError):  # a table without times starts with `total`
                    exogs[name] = None if exogs[name] is None else as_exog(exogs[name], total)
        return replace(data, histories=histories, exogs=exogs)

    def _begun(self, failures: Mapping[Key, Exception]) -> dict[Key, Sequence[Key]]:
        """Each total's parts that have begun, or all of them if none has."""
        later = {key for key, error in failures.items() if isinstance(error, NotBegun)}
        return {n: [k for k in keys if k not in later] or keys for n, keys in self.totals.items()}

    def _failures(self, failures: Mapping[Key, Exception], errors: str) -> dict[Key, Exception]:
        """The parts that failed, and the totals that hold one.

        A total that could not itself be forecast is no failure: it is still the sum of its parts.
        """
        collect = collects(errors)
        failed = {k: failure(e, k, collect) for k, e in failures.items() if k not in self.totals}
        for name, keys in self._begun(failed).items():
            if lost := [key for key in keys if key in failed]:
                failed[name] = ValueError(f"its part {lost[0]!r} failed: {failed[lost[0]]}")
        return failed

    def _reconcile(self, base: Forecasts, data: PanelData, errors: str) -> Forecasts:
        failures, rng = self._failures(base.failures, errors), as_generator(self.rng)
        parts = [key for key in base if key not in self.totals]
        totals = {n: keys for n, keys in self._begun(failures).items() if n not in failures}
        names = list(totals)
        if not parts:
            return Forecasts({}, failures, {}, {})
        seed = rng.integers(2**63)  # first, so that no horizon changes it
        paths = {k: _at_ranks(base[k], z) for k, _, z in base._joint_scores(self.members, rng)}
        draws = np.array([paths.pop(key) for key in parts])
        if direct := [n for n in names if n in base and not _lacks_exog(n, totals[n], data)]:
            own_draws = np.array([paths.pop(name) for name in direct])
            current = np.array([not np.isnan(data.histories[n].values[-1]) for n in direct])
            reach = np.array([_reach(n, totals[n], data) for n in direct])
            A = _summing_matrix([totals[n] for n in direct], parts)
            stopped = np.array([lately_stopped(data.histories[key]) for key in parts])
            unsold = A @ (stopped[:, None] * draws.mean(axis=-1))
            _close_gaps(draws, own_draws, A, current, reach, unsold)
        A = _summing_matrix([*totals.values()], parts)
        supports = [_support(base[key], base.histories[key]) for key in parts]
        _keep_to(Support(*map(np.array, zip(*supports))), draws, A, np.random.default_rng(seed))
        sums = (A @ draws.reshape(len(parts), -1)).reshape(len(names), *draws.shape[1:])
        futures = {key: base[key]._future for key in parts}
        futures |= {name: futures[keys[0]] for name, keys in totals.items()}
        results = {k: Forecast(Paths(own), futures[k]) for k, own in zip(futures, [*draws, *sums])}
        return ReconciledForecasts(results, failures, base.histories, {})


class ReconciledForecasts(Forecasts):
    """Forecasts that are already joint paths, so a draw takes the same members of each."""

    def paths(self, n: int, rng: Seed = None) -> JointPaths:
        """`n` of the futures, each of which adds up. See `Forecasts.paths`."""
        self._require_room(as_count(n, "n"))
        seed = as_seed(rng)
        paths = {key: each.paths(n, seed) for key, each in self._some().items()}
        return ReconciledPaths(paths, self.failures)


class ReconciledPaths(JointPaths):
    """Joint paths that hold their totals too, which a further sum would count twice."""

    def __or__(self, changed: Mapping[Any, Paths]) -> Self:
        raise TypeError("the totals would no longer add up; add the parts' paths yourself")

    def totals(self, by: Key | Sequence[Key | list[Key]] = ()) -> Self:
        """Refuse, since the totals are already among these paths."""
        raise TypeError("these paths hold their totals already; name any others in Reconciled")


@dataclass(frozen=True, eq=False, repr=False)
class FittedReconciled(FittedPanel):
    """A fitted `Reconciled`: the fits of the parts and the totals, which `base` holds too."""

    base: FittedPanel
    reconciled: Reconciled

    @classmethod
    def of(cls, model: Reconciled, base: FittedPanel, runner: Runner) -> Self:
        """Wrap the fits of the parts and totals."""
        failures = model._failures(base.failures, runner.errors)
        results = {key: fitted for key, fitted in base.items() if key not in failures}
        return cls(results, failures, base.model, base.data, runner, base, model)

    def forecast(
        self,
        horizon: Horizon | Mapping[Any, Horizon],
        exog: TableLike | None = None,
        *,
        executor: Executor | None = None,
    ) -> Forecasts:
        """Reconciled forecasts of the parts and the totals. See `FittedPanel.forecast`."""
        tables = self._split(exog, [key for key in self.base if key not in self.reconciled.totals])
        data = replace(self.data, exogs=dict(self.data.exogs))
        for name, keys in self.reconciled.totals.items():
            # A what-if for only some of its parts is one that a total cannot foresee.
            if any(tables.get(key) is not tables.get(keys[0]) for key in keys):
                data.exogs[name] = None
            tables[name] = None if data.exogs.get(name) is None else tables.get(keys[0])
        given = {key: tables[key] for key in self.base}
        base = self.base.forecast(horizon, given or None, executor=executor)
        return self.reconciled._reconcile(base, data, self.runner.errors)

    def _advance(self, new: PanelData, executor: Executor | None, keep: bool) -> Self:
        new = self._merged(new) if keep else new
        data = as_windows(self.reconciled._to_forecast(new))
        data = replace(data, exogs=data.exogs | self._without_exog())
        return self.of(self.reconciled, self.base._advance(data, executor, keep=False), self.runner)

    def _merged(self, new: PanelData) -> PanelData:
        """The parts' whole histories, from which the totals are added up again."""
        old = self._parts()
        jobs = {key: (old[key], rows) for key, rows in new.histories.items() if key in old}
        merged = self.runner.map(merge, jobs, "merge")
        parts = {key: old.get(key, y) for key, y in (old | new.histories).items()} | merged.results
        known = parts | self.data.histories
        unread = {key: error for key, error in self.base.failures.items() if key not in known}
        exogs = {key: new.exogs.get(key) for key in parts}
        failures = unread | new.failures | merged.failures
        return replace(new, histories=parts, exogs=exogs, failures=failures)

    def _parts(self) -> dict[Key, Series]:
        return {k: y for k, y in self.data.histories.items() if k not in self.reconciled.totals}

    def _without_exog(self) -> dict[Key, None]:
        return {name: None for name in self.reconciled.totals if self.data.exogs.get(name) is None}


def _summing_matrix(totals: list[Sequence[Key]], parts: list[Key]) -> "csr_array":
    """The sparse A, with a row for each total and a 1 for each of its parts."""
    from scipy.sparse import csr_array

    column = {key: i for i, key in enumerate(parts)}
    columns = [column[key] for keys in totals for key in keys]
    starts = np.cumsum([0, *map(len, totals)])
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(totals), len(parts)))


def _at_ranks(forecast: Forecast, z: Array) -> Array:
    """Evenly spaced quantiles of each step, in the order of z. They vary less than draws would."""
    table = QuantileFunction.of(forecast.distribution, unrounded=True)
    return table.bounds.nearest(table.at_score(rank_scores(z)))


def _lacks_exog(name: Key, keys: Sequence[Key], data: PanelData) -> bool:
    """Whether only a total's parts have regressors. Its gap is then no error of theirs."""
    return data.exogs[name] is None and any(data.exogs[key] is not None for key in keys)


def _reach(name: Key, keys: Sequence[Key], data: PanelData) -> float:
    """The length of a total's history, as a share of its longest part's."""
    return len(data.histories[name]) / max(len(data.histories[key]) for key in keys)


def _close_gaps(
    parts: Array, totals: Array, A: "csr_array", current: Array, reach: Array, unsold: Array
) -> None:
    """Move the `parts` (series, steps, members) towards the `totals`, in place."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    for step in range(parts.shape[1]):
        own, total = parts[:, step], totals[:, step]
        V, sums = _variance(own), A @ own
        spread, of_sum = diags_array(V) @ A.T, A @ V
        V_total = _variance(total) / (np.where(current, _effective_parts(A, V), 1) * reach) ** 2
        V_total += unsold[:, step] ** 2
        # The floor keeps it solvable where a total and its parts are all certain.
        V_total = np.maximum(V_total, np.where(of_sum > 0, 1e-9 * of_sum, 1))
        # A total and its parts' sum are one quantity, so their draws are paired by rank. Paired any
        # less closely, their average would be narrower than either.
        gaps = reorder(total, sums) - sums
        own += spread @ splu((A @ spread + diags_array(V_total)).tocsc()).solve(gaps)


def _effective_parts(A: "csr_array", V: Array) -> Array:
    """How many parts of equal variance each total is worth: (Σ V)² / Σ V², and at least 1."""
    V = V / (V.max() or 1)
    return np.maximum((A @ V) ** 2 / (A @ V**2).clip(np.finfo(float).tiny), 1)


def _variance(draws: Array) -> Array:
    """In proportion to each row's variance, but not swayed by one far draw from a heavy tail."""
    return np.abs(draws - draws.mean(axis=1, keepdims=True)).mean(axis=1) ** 2


def _support(forecast: Forecast, history: Series) -> Support:
    """The values that a part can take: the forecast's own, or counts if it has only been those."""
    support = bounds_of([forecast.distribution])
    unknown = forecast.distribution._stated is None and support == Support()
    counts = Support(0, np.inf, True)
    return counts if unknown and not counts.excludes(history.values).any() else support


def _keep_to(support: Support, parts: Array, A: "csr_array", rng: np.random.Generator) -> None:
    """Move the `parts` (series, steps, members) into their supports, in place.

    What clipping adds at a floor is taken back from the other parts of that path, in proportion to
    their height, or else many parts near zero would inflate and blur their total.
    """
    lower, upper = support.lower[:, None], support.upper[:, None]
    floored, groups = np.isfinite(lower), np.split(A.indices, A.indptr[1:-1])
    for own in parts.swapaxes(0, 1):
        if (own < lower).any():
            wanted = np.subtract(own, lower, out=np.zeros_like(own), where=floored)
            height = wanted.clip(0)
            for rows in sorted(groups, key=len):  # the largest total has the last word
                has = height[rows].sum(axis=0)
                height[rows] *= wanted[rows].sum(axis=0).clip(0) / np.where(has > 0, has, 1)
            own += height - wanted
        # Systematic rounding: 2.3 becomes 3 with the chance 0.3, and a sum moves by under 1.
        running = np.floor(own[support.counts].cumsum(axis=0) + rng.random(own.shape[1]))
        own[support.counts] = np.diff(running, axis=0, prepend=0)
        own.clip(lower, upper, out=own)
