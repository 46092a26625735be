"""Ways to do a GP's linear algebra."""

from probfc.gp.solvers.choice import choose_solver
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.kalman import Kalman
from probfc.gp.solvers.solver import Solver

__all__ = ["Cholesky", "Kalman", "Solver", "choose_solver"]
