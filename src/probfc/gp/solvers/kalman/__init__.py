"""The exact GP on one column in O(n), as a Kalman filter and smoother.

Read `steps.py` for the textbook recursions, `chain.py` and `join.py` for how many stretches of the
series run through them side by side, and `solver.py` for how they answer a GP's questions.
"""

from probfc.gp.solvers.kalman.solver import Kalman

__all__ = ["Kalman"]
