"""Learning from the user's own data. Start with `model.py`, then `further.py`."""

from probfc.forecasters.wrappers.pooled.model import FittedPooled, Pooled

__all__ = ["FittedPooled", "Pooled"]
