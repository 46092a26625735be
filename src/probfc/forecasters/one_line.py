"""`forecast`: fit and forecast in one call, for one series or many."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, overload

from probfc._names import either_name
from probfc.forecasters.hindsight import long_enough
from probfc.forecasters.own import ForecasterLike, as_panel_forecaster
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural import StructuralGP
from probfc.forecasters.support import SupportLike
from probfc.forecasters.wrappers.pooled import Pooled
from probfc.series import as_series
from probfc.series.kinds import Horizon, PanelLike, Season, SeriesLike, TableLike
from probfc.series.tables import is_panel

FEWEST_TO_POOL = 20  # series; fewer seldom show a correction that holds on unseen origins


@overload
def forecast(
    y: PanelLike,
    horizon: Horizon,
    *,
    model: ForecasterLike | None = ...,
    season: Season = ...,
    exog: TableLike | None = ...,
    support: SupportLike = ...,
    holidays: Mapping[Any, str] | None = ...,
    executor: Executor | None = ...,
    errors: str = ...,
    progress: bool = ...,
) -> Forecasts: ...
@overload
def forecast(
    y: SeriesLike,
    horizon: Horizon,
    *,
    model: ForecasterLike | None = ...,
    season: Season = ...,
    exog: TableLike | None = ...,
    support: SupportLike = ...,
    holidays: Mapping[Any, str] | None = ...,
    executor: Executor | None = ...,
    errors: str = ...,
    progress: bool = ...,
) -> Forecast: ...
@either_name("model", "forecaster")
def forecast(
    y: SeriesLike | PanelLike,
    horizon: Horizon,
    *,
    model: ForecasterLike | None = None,
    season: Season = None,
    exog: TableLike | None = None,
    support: SupportLike = None,
    holidays: Mapping[Any, str] | None = None,
    executor: Executor | None = None,
    errors: str = "raise",
    progress: bool = True,
) -> Forecast | Forecasts:
    """Forecast a series, or each series of a dict.

    Parameters
    ----------
    y : series, or dict of series
        A `Series`, list, array, or pandas or polars series. `panel` makes a dict from a table.
    horizon : int, or times
        How many steps to forecast, or at which times.
    model : forecaster, optional
        Left out, it is `StructuralGP()`, or `Pooled(StructuralGP())` for 20 series or more.
        Give `StructuralGP()` to keep the series apart.
    season : number or tuple of numbers, optional
        Periods in steps, in place of those read from the dates.
    exog : table, optional
        Regressors for the history and the future. For a dict: one table for all, a dict of
        tables, or a long frame with the panel's id and time columns.
    support : str or (lower, upper), optional
        The values that the series can take, for the default model. See `StructuralGP`.
    holidays : mapping from date to name, optional
        A calendar such as `holidays.US()`, for the default model.
    executor : Executor or Dask client, optional
        Shares out the series of a dict.
    errors : "raise" or "collect"
        With "collect", the error of a bad series goes to `.failures`, and the rest go on.
    progress : bool
        Whether long work shows a progress bar.

    Returns
    -------
    Forecast or Forecasts
        A distribution for each step. For a dict, a mapping of such forecasts, with `paths`,
        `to_frame` and `failures`.

    Examples
    --------
    >>> import probfc as pf
    >>> forecast(pf.datasets.el_nino(), horizon=12).quantile([0.05, 0.95]).shape
    (12, 2)
    >>> forecast([1, 9, 2, 8], horizon=2, model=pf.SeasonalNaive(), season=2).median
    array([2., 8.])
    """
    given: dict[str, Any] = {"support": support, "holidays": holidays}
    options = {name: value for name, value in given.items() if value is not None}
    if options and model is not None:
        name = next(iter(options))
        raise ValueError(f"{name} is for the default model; write pf.StructuralGP({name}=...)")
    default = StructuralGP(**options)
    chosen = as_panel_forecaster(default if model is None else model, "model")
    if not is_panel(y):
        return chosen.fit(as_series(y, season), exog).forecast(horizon)

    data, runner = PanelData.read(y, exog, errors, season), Runner(executor, errors, progress)
    if model is None and sum(map(long_enough, data.histories.values())) >= FEWEST_TO_POOL:
        chosen = Pooled(default)
    return chosen._forecast_panel(data, horizon, runner)
