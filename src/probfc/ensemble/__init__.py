"""Uncertainty from small neural networks.

Read `mlp` and `heads` for the network and its losses, `training` for how it learns, and `method`
for the fit that `deep`, `dropout`, `swag` and `laplace` share. `quantile` stands on its own.
"""

from probfc.ensemble.deep import DeepEnsemble
from probfc.ensemble.dropout import MCDropout
from probfc.ensemble.fitted import FittedNetwork
from probfc.ensemble.laplace import LaplaceMLP
from probfc.ensemble.quantile import FittedQuantileMLP, QuantileMLP
from probfc.ensemble.swag import SWAG
from probfc.ensemble.training import TrainingCurve

__all__ = [
    "SWAG",
    "DeepEnsemble",
    "FittedNetwork",
    "FittedQuantileMLP",
    "LaplaceMLP",
    "MCDropout",
    "QuantileMLP",
    "TrainingCurve",
]
