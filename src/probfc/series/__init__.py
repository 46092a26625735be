"""Values on a calendar: the only layer that knows about dates and data frames."""

from probfc.series.core import Series, as_series
from probfc.series.exog import Exog, as_exog
from probfc.series.panel import panel
from probfc.series.tables import long_frame, stack_frames, to_frame

__all__ = [
    "Exog",
    "Series",
    "as_exog",
    "as_series",
    "long_frame",
    "panel",
    "stack_frames",
    "to_frame",
]
