"""Conformal prediction: intervals around any model, sized by the ranks of its past errors.

Read `split` first, then `bands` and `calibration`, with its variants `mondrian`, `weighted` and
`cross`. For time series, read `online` for the loop that all methods share, and then `aci`.
`horizons` runs one of them for each step ahead.
"""

from probfc.conformal.aci import ACI, Rolling, Split, adaptive_conformal
from probfc.conformal.calibration import Calibrated, calibrate
from probfc.conformal.cross import CrossCalibrated, cross_calibrate
from probfc.conformal.dtaci import DtACI
from probfc.conformal.online import Method
from probfc.conformal.pid import PID
from probfc.conformal.split import conformal_rank, split_conformal

__all__ = [
    "ACI",
    "PID",
    "Calibrated",
    "CrossCalibrated",
    "DtACI",
    "Method",
    "Rolling",
    "Split",
    "adaptive_conformal",
    "calibrate",
    "conformal_rank",
    "cross_calibrate",
    "split_conformal",
]
