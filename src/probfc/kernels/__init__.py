"""Covariance functions: how alike a function's values are at two inputs.

Kernels add and multiply. A number given to one is fixed, and a parameter left out is learned.

>>> Linear() + Periodic(period=1.0) * Matern32()
Linear() + Periodic(period=1) * Matern32()
"""

from probfc.kernels.coregion import Coregion
from probfc.kernels.formula import Custom
from probfc.kernels.kernel import Kernel
from probfc.kernels.parameters import Free
from probfc.kernels.periodic import Periodic, Seasonal, SpectralMixture
from probfc.kernels.radial import RBF, Matern12, Matern32, Matern52, RationalQuadratic
from probfc.kernels.trend import Brownian, Constant, DampedTrend, Linear

__all__ = [
    "RBF",
    "Brownian",
    "Constant",
    "Coregion",
    "Custom",
    "DampedTrend",
    "Free",
    "Kernel",
    "Linear",
    "Matern12",
    "Matern32",
    "Matern52",
    "Periodic",
    "RationalQuadratic",
    "Seasonal",
    "SpectralMixture",
]
