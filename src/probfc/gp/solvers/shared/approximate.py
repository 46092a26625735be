"""What the approximate solvers share: when an approximation is good enough, and how it learns.

Inducing points and grids miss a part of the function. Its variance at the data, as a share of the
posterior variance there, is the *excess*: at 0.01, error bars on f are off by about half a percent.
Left to themselves, the solvers grow until the excess is small, and refuse if they cannot.
"""

import itertools
from abc import abstractmethod
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np

from probfc._checks import Array
from probfc._optimize.lbfgs import maximize
from probfc._run import with_progress
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.shared.pilot import pilot_estimate
from probfc.gp.solvers.solver import Data, Solution, Solver
from probfc.kernels import Kernel

if TYPE_CHECKING:
    from probfc.gp.learning import Search

WORST_EXCESS = 0.1
ROUNDS = 5


class Approximation(Solution):
    """A solution, the solver that would repeat it on the same points or grid, and its excess."""

    settled: "Approximate"
    excess: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Approximate(Solver):
    """A solver that fits its approximation to the kernel."""

    @abstractmethod
    def solve(self, kernel: Kernel, data: Data) -> Approximation:
        """Settle what was left out, and condition on data."""

    def learn(self, search: "Search") -> Array:
        # The objective is smooth only while the points or the grid stay put. So climb with them
        # fixed, and settle them anew if they no longer suit the kernel that the climb has found.
        point = pilot_estimate(search, self.pilot())
        tolerance = min(1e-6 * len(search.data.y), 0.05)  # nats: steps on many rows are dear
        for _ in range(ROUNDS):
            before = self.solve(*search.problem(point))
            fixed = replace(search, solver=before.settled)
            # The last digits of an estimate are not worth climbing.
            error = before.diagnostics.get("likelihood error", 0.0)
            point = self.climb(fixed, point, tolerance + error / 4)
            if before.settled is self:
                break
            if before.settled.solve(*search.problem(point)).excess <= 2 * before.excess + 1e-3:
                break
        return point

    def pilot(self) -> Solver:
        """The solver for the first estimate."""
        return Cholesky()

    def climb(self, search: "Search", start: Array, tolerance: float) -> Array:
        """The peak near `start`, by L-BFGS."""
        steps = with_progress(itertools.count(), "learning the kernel", search.progress)
        # Every row pins the noise down, but only every wiggle the kernel. Even the axes out.
        is_noise = np.equal(search.free, len(search.values) - 1)
        unit = np.where(is_noise, min((2 * len(search.data.y)) ** -0.5, 0.2), 0.2)

        def objective(move: Array) -> tuple[float, Array]:
            value, slope = search.objective(start + unit * move)
            return value, unit * slope

        bounds = (search.bounds - start[:, None]) / unit[:, None]
        move, _ = maximize(objective, 0 * start, bounds, tolerance, on_step=steps.__next__)
        return start + unit * move

    def __repr__(self) -> str:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        given = (
            f"{field.name}={f'<{len(value)} points>' if isinstance(value, np.ndarray) else value}"
            for field, value in values
            if isinstance(value, np.ndarray) or value != field.default
        )
        return f"{type(self).__name__}({', '.join(given)})"


def good_enough(excess: float, size: int, largest: int) -> bool:
    """Whether to stop growing. Precision that is cheap at a small size is dear at a large one."""
    return excess <= WORST_EXCESS * size / largest


def too_coarse(
    what: str, kernel: Kernel, excess: float, option: str, other: str = ""
) -> ValueError:
    """The refusal of a default that has grown as far as it may."""
    return ValueError(
        f"{what} are too few for {kernel!r} on these data: what they miss is {excess:.2g} times "
        f"the posterior variance. Use {other}ConjugateGradient() or, on one column, Kalman() with "
        f"a Matérn kernel; or choose {option} yourself, and accept the approximation that it gives"
    )


def require_noise(solver: Solver, data: Data) -> None:
    """Refuse rows without noise, since every approximation weighs a row by 1 / σ²."""
    if not data.noise.all():
        raise ValueError(
            f"{type(solver).__name__} needs noise_std above 0 for every row; "
            "use Cholesky() for data without noise"
        )
