"""Learning across series. Start with `model.py`, then `correction.py`."""

from probfc.forecasters.wrappers.pooled.model import Pooled

__all__ = ["Pooled"]
