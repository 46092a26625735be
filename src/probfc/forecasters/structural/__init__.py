"""The automatic forecaster: a series as a sum of trend, swings, seasons, regressors and noise.

Read `model.py` first. It calls the rest in this order:

- `inputs.py`: the time axis, and which rows of a long history to use
- `seasons.py`: which periods to allow for
- `parts.py` and `design.py`: the kernels of the sum, and a prior for the amplitude of each
- `scales.py`: the scale on which the parts add up, and the way back to the data's support
- `learning.py`: the most probable amplitudes, and draws around them
- `shocks.py`: outliers and level shifts
- `fitted.py`: forecasts, components and updates
- `average.py` and `calibration.py`: one forecast from all the draws, with a spread that holds
- `intermittent.py`: its shape when demand is often zero
"""

from probfc.forecasters.structural.model import StructuralGP

__all__ = ["StructuralGP"]
