"""A forecast is a distribution with a time for each of its steps."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from probfc._checks import Array, as_levels
from probfc.distributions import Distribution, Point
from probfc.series import Series, as_series
from probfc.series.tables import has_dates, to_frame

# The distribution's methods whose first argument is the outcome.
SCORES = {"cdf", "covers", "crps", "energy_score", "interval_score", "log_score", "pit", "wis"}
UNKNOWN = (TypeError, ValueError)  # how a form refuses a question, or a level, that it lacks


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Forecast:
    """A distribution of shape (horizon,) and its times. It answers all that the distribution does.

    >>> from probfc.distributions import Normal
    >>> forecast = Forecast(Normal([10, 12], [1, 2]), time=[2025, 2026])
    >>> forecast.mean, forecast.time
    (array([10., 12.]), array([2025, 2026]))
    """

    distribution: Distribution
    _future: Series

    def __init__(self, distribution: Distribution, time: Any) -> None:
        future = time if isinstance(time, Series) else Series.blank(time)
        if distribution.shape != (len(future),):
            raise ValueError(
                f"distribution has shape {distribution.shape} but time has {len(future)} entries"
            )
        vars(self).update(distribution=distribution, _future=future)

    @property
    def time(self) -> Array:
        """The time of each step."""
        return self._future.time

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "distribution":  # pickle asks before any field is set
            raise AttributeError(name)
        if name in ("sum", "max", "cumsum", "map") and not hasattr(self.distribution, name):
            raise AttributeError(f"{name} is a question about paths: use paths(n).{name}")
        answer = getattr(self.distribution, name)
        if name in SCORES:
            return lambda y, *args, **options: answer(self.outcomes(y), *args, **options)
        return answer

    def outcomes(self, y: Any) -> Any:
        """`y` step by step: if both have dates, its values at these times, NaN where it has none.

        The scores call this, so `y` may be the whole series, lack rows, or be in any order.

        >>> from probfc.distributions import Normal
        >>> forecast = Forecast(Normal([10, 12], 1), ["2025-01-01", "2025-01-02"])
        >>> forecast.outcomes(Series([11, 9], ["2025-01-02", "2024-12-31"]))
        array([nan, 11.])
        """
        dated = y.dated if isinstance(y, Series) else has_dates(y)
        if not (dated and self._future.dated):
            return y
        series = as_series(y)
        if np.isnan(series.with_values(np.zeros(len(series))).at(self._future)).all():
            raise ValueError(f"y is {series}, which has none of the times of {self}")
        return series.at(self._future)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *dir(self.distribution)]

    def __len__(self) -> int:
        return len(self._future)

    def __getitem__(self, key: Any) -> Any:
        """Some steps as a Forecast, or one step as a Distribution."""
        part = self.distribution[key]
        return Forecast(part, self.time[key]) if part.shape else part

    def to_frame(self, *, alpha: float | None = None, taus: Any = None) -> Any:
        """A pandas frame indexed by time, with the columns of `to_dict`."""
        return to_frame(self.to_dict(alpha=alpha, taus=taus), "time")

    def to_dict(self, *, alpha: float | None = None, taus: Any = None) -> dict[str, Array]:
        """The time, mean, median, interval and quantiles, as far as the form has them.

        `alpha` is 0.1 when left out, or an `Interval`'s own. Each of `taus` adds a column, and
        `Quantiles` show their own.

        >>> from probfc.distributions import Normal
        >>> list(Forecast(Normal([10], [1]), [2025]).to_dict(taus=[0.99]))
        ['time', 'mean', 'median', 'lower', 'upper', 'q0.99']
        """
        columns = {"time": self.time}
        for name in ("mean", "median"):
            with suppress(*UNKNOWN):
                columns[name] = getattr(self, name)
        if isinstance(self.distribution, Point):  # a width of 0 would pass for certainty
            return columns
        # A level that was asked for must be given; the default is left out if the form lacks it.
        with suppress(*UNKNOWN if alpha is None else ()):
            level = getattr(self, "alpha", 0.1) if alpha is None else alpha
            columns["lower"], columns["upper"] = self.interval(alpha=level)
        taus = getattr(self, "taus", ()) if taus is None else taus
        for tau in as_levels(taus, "taus").flat if np.size(taus) else ():
            columns[f"q{tau:g}"] = self.quantile(tau)
        return columns

    def __repr__(self) -> str:
        first, last = map(self._future.calendar.clock.label, self._future.ticks[[0, -1]])
        return f"Forecast({len(self)} steps, {first} to {last}, {self.distribution!r})"
