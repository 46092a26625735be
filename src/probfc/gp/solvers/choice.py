"""Which solver runs when none is named: the faster exact one, and never an approximation."""

from probfc._checks import Array
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.kalman import Kalman
from probfc.gp.solvers.solver import Solver
from probfc.kernels import Kernel
from probfc.kernels.state_space import NoStateSpace, reading


def choose_solver(asked: Solver | None, kernel: Kernel, x: Array) -> Solver:
    """The solver to use, prepared for this kernel and these inputs."""
    return (asked or (Kalman() if _kalman_is_faster(kernel, x) else Cholesky())).prepare(kernel, x)


def _kalman_is_faster(kernel: Kernel, x: Array) -> bool:
    n, features = x.shape
    # Rough nanoseconds for one likelihood and its gradient.
    cholesky, kalman = 25 * n**2 + n**3 / 100, 3e6 + 500 * n
    if features > 1 or kalman > cholesky:
        return False
    try:
        return kalman + 60 * n * len(reading(kernel)) ** 2 < cholesky
    except NoStateSpace:
        return False
