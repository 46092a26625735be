"""Many fits asked for their forecasts at once, so that a model can answer in one array call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from probfc._checks import Array
from probfc.distributions import Distribution
from probfc.forecasters.result import Forecast
from probfc.series import Exog, Series
from probfc.series.kinds import Horizon, TableLike

if TYPE_CHECKING:
    from probfc.forecasters.base import Fitted

Result = TypeVar("Result")


def forecast_many(
    fits: Sequence[Fitted], horizons: Sequence[Horizon], exogs: Sequence[TableLike | None]
) -> list[Forecast]:
    """`fitted.forecast(horizon, exog)` for each."""
    futures = [fit.history.ahead(horizon) for fit, horizon in zip(fits, horizons)]
    tables = [fit._read_exog(x, fit.history, at) for fit, x, at in zip(fits, exogs, futures)]
    return list(map(Forecast, predict_many(fits, futures, tables), futures))


def predict_many(
    fits: Sequence[Fitted], futures: Sequence[Series], exogs: Sequence[Exog | None]
) -> list[Distribution]:
    """`_predict_many` for fits of any classes, at any times."""
    # A model that counts in steps forecasts all of them, and the wanted ones are picked out.
    wanted = list(map(_steps_wanted, fits, futures))
    asked = [
        future if steps is None else fit.history.ahead(steps.max())
        for fit, future, steps in zip(fits, futures, wanted)
    ]
    answers = in_groups(map(type, fits), _predict_alike, fits, asked, exogs)
    return [d if steps is None else d[steps - 1] for d, steps in zip(answers, wanted)]


def in_groups(
    labels: Iterable[Hashable], task: Callable[..., Iterable[Result]], *columns: Sequence[Any]
) -> list[Result]:
    """`task(*columns)`, called once for the rows of each label. The results keep their order."""
    groups = defaultdict(list)
    for row, label in enumerate(labels):
        groups[label].append(row)
    if len(groups) == 1:
        return list(task(*columns))
    results: dict[int, Result] = {}
    for rows in groups.values():
        results.update(zip(rows, task(*([column[row] for row in rows] for column in columns))))
    return [results[row] for row in sorted(results)]


def _predict_alike(
    fits: Sequence[Fitted], futures: Sequence[Series], exogs: Sequence[Exog | None]
) -> list[Distribution]:
    return fits[0]._predict_many(fits, futures, exogs)


def _steps_wanted(fitted: Fitted, future: Series) -> Array | None:
    """The step of each future time, or None if the model can take the future as it is."""
    if future.regular or not fitted.model.needs_grid:
        return None
    steps = future.elapsed("step", since=fitted.history[-1:])
    if (off := (steps < 1) | (steps % 1 != 0)).any():
        raise ValueError(
            f"{type(fitted.model).__name__} forecasts whole steps after the history, and "
            f"{future.time[off.argmax()]} is not one; pf.OnTime forecasts at any time"
        )
    return steps.astype(int)
