"""Gaussian-process regression: one model, and solvers that change only what it costs."""

from probfc.gp.model import GP
from probfc.gp.posterior import Posterior
from probfc.gp.solvers import KISS, Cholesky, ConjugateGradient, Kalman, Minibatch, Solver, Sparse

__all__ = [
    "GP",
    "KISS",
    "Cholesky",
    "ConjugateGradient",
    "Kalman",
    "Minibatch",
    "Posterior",
    "Solver",
    "Sparse",
]
