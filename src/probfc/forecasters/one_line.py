"""`forecast`: fit and forecast in one call, for one series or many."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

from probfc.forecasters.base import require_forecaster
from probfc.forecasters.many import map_series
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural import StructuralGP
from probfc.series import as_series


def forecast(
    y: Any,
    horizon: Any,
    *,
    model: Any = None,
    season: Any = None,
    exog: Any = None,
    executor: Executor | None = None,
    errors: str = "raise",
    progress: bool = True,
) -> Any:
    """Forecast a series, or each series of a dict.

    Parameters
    ----------
    y : series, or dict of series
        A `Series`, list, array, or pandas or polars series. `panel` makes a dict from a table.
    horizon : int, or times
        How many steps to forecast, or at which times.
    model : forecaster, optional
        `StructuralGP()` when left out.
    season : number or tuple of numbers, optional
        Periods in steps, in place of those read from the dates.
    exog : table, optional
        Regressors for the history and the future. For a dict, one table or a dict of them.
    executor, errors, progress
        For a dict: any `concurrent.futures.Executor`; "collect" to put the errors of bad series
        in `.failures` and go on; and whether long work shows a progress bar.

    Returns
    -------
    A `Forecast`; for a dict, a mapping of them with `.to_frame()` and `.failures`.

    Examples
    --------
    >>> import probfc as pf
    >>> forecast(pf.datasets.el_nino(), horizon=12).quantile([0.05, 0.95]).shape
    (12, 2)
    >>> forecast([1, 9, 2, 8], horizon=2, model=pf.SeasonalNaive(), season=2).median
    array([2., 8.])
    """
    model = StructuralGP() if model is None else model
    require_forecaster(model, "model")
    task = partial(_forecast_one, model, horizon, season)
    if not isinstance(y, Mapping):
        return task(y, exog)
    return map_series(task, y, exog=exog, executor=executor, errors=errors, progress=progress)


def _forecast_one(model: Any, horizon: Any, season: Any, y: Any, exog: Any) -> Forecast:
    return model.fit(as_series(y, season), exog).forecast(horizon)
