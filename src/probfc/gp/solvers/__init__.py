"""Ways to do a GP's linear algebra."""

from probfc.gp.solvers.choice import choose_solver
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.conjugate_gradient import ConjugateGradient
from probfc.gp.solvers.kalman import Kalman
from probfc.gp.solvers.kiss import KISS
from probfc.gp.solvers.minibatch import Minibatch
from probfc.gp.solvers.solver import Solver
from probfc.gp.solvers.sparse import Sparse

__all__ = [
    "KISS",
    "Cholesky",
    "ConjugateGradient",
    "Kalman",
    "Minibatch",
    "Solver",
    "Sparse",
    "choose_solver",
]
