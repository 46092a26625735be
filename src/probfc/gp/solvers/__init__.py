"""Ways to do a GP's linear algebra."""

from probfc.gp.solvers.choice import choose_solver
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.solver import Solver

__all__ = ["Cholesky", "Solver", "choose_solver"]
