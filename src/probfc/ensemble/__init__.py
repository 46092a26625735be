"""Uncertainty from small neural networks.

Read `mlp`, `losses` and `training` for a network and how it learns, `fitted` for how several
networks make one distribution, and `deep` for the plain ensemble. `network` has the options, and
wraps what the papers lack, which is in `tuning`, around that. Then `dropout`, `swag` and `laplace`
each hold one method, and `quantile` a network that predicts quantiles.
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
