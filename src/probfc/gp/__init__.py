"""Gaussian-process regression: one model, and solvers that change only what it costs."""

from probfc.gp.model import GP
from probfc.gp.posterior import Posterior
from probfc.gp.solvers import Cholesky, Kalman, Solver

__all__ = ["GP", "Cholesky", "Kalman", "Posterior", "Solver"]
