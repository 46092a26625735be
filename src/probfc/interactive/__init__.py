"""Six figures to play with. Each is a plain function of its controls, and `explore` adds sliders.

They need matplotlib, and `explore` needs ipywidgets; the `notebooks` extra installs both.
"""

from probfc.interactive.conformal import aci, split_conformal
from probfc.interactive.gaussian_process import gp
from probfc.interactive.picture import Picture
from probfc.interactive.scores import calibration, crps, pinball
from probfc.interactive.sliders import explore

__all__ = ["Picture", "aci", "calibration", "crps", "explore", "gp", "pinball", "split_conformal"]
