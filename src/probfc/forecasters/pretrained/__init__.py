"""A small network, trained once on simulated series, that forecasts any series.

Read it in this order.

`prior` simulates series. `smoothing` has the filters, and `cuts` reads them at the origins.
`smoothers` and `seasonal` are the bank of candidate forecasts, and `inputs` is what the network
sees of them. `head` turns its outputs into quantiles, and `training` descends their pinball loss;
`probfc/pretrain.py` joins these.

`questions` lays real series out for the smoothers, `network` answers them, `paths` makes the steps
move together, and `model` is the forecaster. `weighing` averages the network with another one.
"""

from probfc.forecasters.pretrained.model import FittedPretrained, Pretrained

__all__ = ["FittedPretrained", "Pretrained"]
