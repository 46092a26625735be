"""Quantile regression, and the adapter that lets a scikit-learn estimator stand in as a model."""

from probfc.regression.adapters import PerQuantile, as_fitted, fit_regressor
from probfc.regression.linear import QuantileRegression

__all__ = ["PerQuantile", "QuantileRegression", "as_fitted", "fit_regressor"]
