"""Which solver runs when none is named: the fastest exact one, and never an approximation."""

from probfc._checks import Array
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.solver import Solver
from probfc.kernels import Kernel


def choose_solver(asked: Solver | None, kernel: Kernel, x: Array) -> Solver:
    """The solver to use, prepared for this kernel and these inputs."""
    return (asked or Cholesky()).prepare(kernel, x)
