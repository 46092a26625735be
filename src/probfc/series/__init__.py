"""Values on a calendar: the only layer that knows about dates and data frames.

Start with `core`. `clock` turns times into numbers, `grid` finds which of the `calendars` they
follow, and `layout` puts each row in its place. `exog`, `panel` and `tables` read data frames.
"""

from probfc.series.core import Series, as_series
from probfc.series.exog import Exog, as_exog
from probfc.series.panel import panel

__all__ = ["Exog", "Series", "as_exog", "as_series", "panel"]
