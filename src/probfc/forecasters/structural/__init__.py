"""The automatic forecaster: a GP on time plus a regression, weighed against a network.

`model.py` is what the user calls, and `gp.py` holds the steps of a fit and of a forecast.

The five steps
    1. `scales` is the Box-Cox transform.
    2. `kernels` is the table of kernels, and `blocks` whitens by their Cholesky factor.
    3. `amplitudes` learns the size of each.
    4. `terms` are the regression's columns, `candidates` proposes some, and `regression` chooses.
       `learning` goes round these unknowns, with the help of `robust`, and `learned` is its result.
    5. `posterior` conditions the GP. `spread` and `shocks` give `predictive` its width and tails.
Before them
    `inputs`, `calendar` and `holidays` read the rows, `closures` skips those at which the series
    was not running, and `design` fixes what is not learned.
Beside them
    `intermittent` and `hurdle` are a second model, for sparse sales. `known` hands the series to
    the network, and `sharing` takes a prior from a panel.
For the user
    `fitted`, with `components` and `effects`.
"""

from probfc.forecasters.structural.fitted import FittedStructuralGP
from probfc.forecasters.structural.model import StructuralGP

__all__ = ["FittedStructuralGP", "StructuralGP"]
