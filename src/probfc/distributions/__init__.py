"""What every model returns: a batch of predictive distributions, in one of a few forms.

A form answers only what it knows, and otherwise says what to use instead. Start with `base.py`.
"""

from probfc.distributions._indexing import Sampler
from probfc.distributions.base import Distribution
from probfc.distributions.batch import stack
from probfc.distributions.blend import Blend
from probfc.distributions.mixture import Mixture
from probfc.distributions.negative_binomial_lognormal import NegativeBinomialLogNormal
from probfc.distributions.normal import Normal, StudentT
from probfc.distributions.parametric import Parametric
from probfc.distributions.paths import Paths
from probfc.distributions.poisson_lognormal import PoissonLogNormal
from probfc.distributions.quantiles import Interval, Quantiles
from probfc.distributions.samples import Point, Samples
from probfc.distributions.support import Support
from probfc.distributions.warped import Warped, warp

__all__ = [
    "Blend",
    "Distribution",
    "Interval",
    "Mixture",
    "NegativeBinomialLogNormal",
    "Normal",
    "Parametric",
    "Paths",
    "Point",
    "PoissonLogNormal",
    "Quantiles",
    "Sampler",
    "Samples",
    "StudentT",
    "Support",
    "Warped",
    "stack",
    "warp",
]
