"""The types of what users hand in. A pandas, polars or Arrow table counts as `ArrayLike`."""

from collections.abc import Hashable, Mapping, Sequence
from datetime import date
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from probfc.series.core import Series
from probfc.series.exog import Exog

Key: TypeAlias = Hashable  # names a series in a panel
SeriesLike: TypeAlias = Series | ArrayLike
PanelLike: TypeAlias = Mapping[Any, SeriesLike]
TableLike: TypeAlias = Exog | Series | ArrayLike | Mapping[Any, Any]
Horizon: TypeAlias = int | str | date | Sequence[date] | ArrayLike
Season: TypeAlias = float | Sequence[float] | None
