"""A series as a sum of Gaussian processes, with nothing for the user to choose.

    g(y) = trend + swings + seasons + regressors + noise

Fitting learns the scale g and how large each part is. Forecasting is ordinary GP prediction,
averaged over the sizes that the data leaves plausible.
"""

from dataclasses import dataclass

import numpy as np

from probfc.forecasters.base import Forecaster, require_observed
from probfc.forecasters.structural.design import Design
from probfc.forecasters.structural.fitted import FittedStructuralGP, Structure
from probfc.forecasters.structural.inputs import Inputs, recent_and_sparse
from probfc.forecasters.structural.intermittent import is_intermittent
from probfc.forecasters.structural.learning import best_scale, draws_around
from probfc.forecasters.structural.scales import SCALES, SUPPORTS, read_support
from probfc.forecasters.structural.seasons import seasons_of
from probfc.gp.batch import Newton
from probfc.series import Exog, Series


@dataclass(frozen=True)
class StructuralGP(Forecaster):
    """The automatic forecaster behind `pf.forecast`. It takes any series of three values or more.

    Parameters
    ----------
    support : "real", "positive" or "counts", optional
        The values that the series can take; "positive" includes zero. Left out, it is the
        narrowest that holds the history.

    Examples
    --------
    >>> fitted = StructuralGP().fit([50, 40, 30, 20])
    >>> fitted.forecast(3).median
    array([10.,  0.,  0.])
    >>> StructuralGP(support="real").fit([50, 40, 30, 20]).forecast(3).median.round()
    array([ 10.,   0., -10.])
    """

    support: str | None = None

    needs_grid = False
    takes_exog = True

    def __post_init__(self) -> None:
        if self.support not in (None, *SUPPORTS):
            raise ValueError(f"support must be one of {SUPPORTS} or None, got {self.support!r}")

    def _fit(self, history: Series, exog: Exog | None) -> FittedStructuralGP:
        require_observed(history, 3, self)
        support, inputs = read_support(history.values, self.support), Inputs.of(history, exog)
        x, y = inputs.observed(history, exog)
        design = Design.of(x, y, seasons_of(history, inputs.step), inputs.names)
        rows = recent_and_sparse(x, design.rows_to_learn)
        recent = history.values[-design.rows_to_forecast :]
        intermittent = support != "real" and is_intermittent(recent, design.seasons)
        scales = SCALES[:1] if support == "real" or intermittent or design.straight else SCALES
        newton = Newton(design.terms, x[rows], design.centre, design.spread)
        # In intermittent demand the jumps are the data, so none is taken for a shock.
        scale = best_scale(newton, y[rows], scales, robust=not intermittent)
        variances = np.exp(2 * draws_around(newton))
        structure = Structure(inputs, design, support, intermittent, scale, variances)
        return FittedStructuralGP.conditioned(self, history, exog, structure)
