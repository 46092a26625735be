"""Do the intervals hold? Forecast the past, score it, compare models, and repair what fails.

`rolling` makes a `Backtest` (in `run`) from the origins that it is given, and `lockstep` does so
for a panel that moves as one. `reports` turns runs into tables, `comparison` sets them side by
side, and `diagnosis` checks one.
"""

from probfc.backtesting.comparison import compare
from probfc.backtesting.diagnosis import Diagnosis, diagnose
from probfc.backtesting.frames import from_frame
from probfc.backtesting.many import Backtests
from probfc.backtesting.rolling import backtest
from probfc.backtesting.run import Backtest
from probfc.forecasters import Conformalized
from probfc.series.result_table import Table

__all__ = [
    "Backtest",
    "Backtests",
    "Conformalized",
    "Diagnosis",
    "Table",
    "backtest",
    "compare",
    "diagnose",
    "from_frame",
]
