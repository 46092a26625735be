"""`forecast`: fit and forecast in one call, for one series or many."""

from collections.abc import Hashable, Sequence
from concurrent.futures import Executor
from typing import overload

from probfc._names import either_name
from probfc.forecasters.hindsight import long_enough
from probfc.forecasters.own import ForecasterLike, as_panel_forecaster
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.joint import Forecasts
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.result import Forecast
from probfc.forecasters.structural import StructuralGP
from probfc.forecasters.structural.holidays import HolidayMap
from probfc.forecasters.support import SupportLike
from probfc.forecasters.wrappers.pooled import Pooled
from probfc.series import as_series
from probfc.series.kinds import Horizon, PanelLike, Season, SeriesLike, TableLike
from probfc.series.tables import is_panel

# A smaller panel teaches the network too little for the time that it takes.
FEWEST_SERIES, FEWEST_ROWS = 20, 50_000


@overload
def forecast(
    y: PanelLike,
    horizon: Horizon,
    *,
    model: ForecasterLike | None = ...,
    season: Season = ...,
    exog: TableLike | None = ...,
    support: SupportLike = ...,
    holidays: HolidayMap | None = ...,
    past_only: Sequence[Hashable] | None = ...,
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
    holidays: HolidayMap | None = ...,
    past_only: Sequence[Hashable] | None = ...,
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
    holidays: HolidayMap | None = None,
    past_only: Sequence[Hashable] | None = None,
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
        Left out, it is `StructuralGP()`, or `Pooled(StructuralGP())` where there are regressors,
        and for a panel with holidays, 20 series or 50,000 rows. Give `StructuralGP()` to keep the
        series apart.
    season : number or tuple of numbers, optional
        Periods in steps, in place of those read from the dates.
    exog : table, optional
        Regressors for the history and the future. For a dict: one table for all, a dict of
        tables, or a long frame with the panel's id and time columns.
    support : str or (lower, upper), optional
        The values that the series can take, for the default model. See `StructuralGP`.
    holidays : mapping from date to name, optional
        A calendar such as `holidays.US()`, for the default model.
    past_only : list of names, optional
        Regressors whose future is unknown, for the default model. See `Pooled`.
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
    given = {"support": support, "holidays": holidays, "past_only": past_only}
    if model is not None and (names := [name for name in given if given[name] is not None]):
        owner = "pf.Pooled(model, " if names[0] == "past_only" else "pf.StructuralGP("
        raise ValueError(f"{names[0]} is for the default model; write {owner}{names[0]}=...)")
    apart = StructuralGP(support, holidays)
    pooled = Pooled(apart, past_only=() if past_only is None else past_only)
    default = apart if exog is None and not pooled.past_only else pooled
    chosen = as_panel_forecaster(default if model is None else model, "model")
    if not is_panel(y):
        return chosen.fit(as_series(y, season), exog).forecast(horizon)

    data, runner = PanelData.read(y, exog, errors, season), Runner(executor, errors, progress)
    lengths = [len(history) for history in data.histories.values() if long_enough(history)]
    enough = len(lengths) >= FEWEST_SERIES or sum(lengths) >= FEWEST_ROWS
    if model is None and (enough or holidays is not None):
        chosen = pooled
    return chosen._forecast_panel(data, horizon, runner)
