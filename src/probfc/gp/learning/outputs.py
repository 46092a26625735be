"""Several outputs in one GP. `Coregion` joins their wiggles; here each gets a level and a noise.

One level for all would call the distance between two outputs a negative correlation. Nor will each
output's own mean do, when they were observed at different inputs. So the levels are estimated
together with the function, as one more term of the kernel, and then moved into the prior mean.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from probfc._checks import Array
from probfc.gp._observations import ByOutput, Noise, PriorMean
from probfc.gp.learning.large import learn
from probfc.gp.learning.search import Search
from probfc.gp.solvers.cholesky import Cholesky, CholeskySolution
from probfc.gp.solvers.solver import Data, Solution, Solver
from probfc.kernels import Coregion, Free, Kernel
from probfc.kernels.scales import Scales

VAGUE = 3.0  # the prior standard deviation of a level, over that of its output


class OutputSearch(Search):
    """A search with a noise_std for each output, which takes the Cholesky solver."""

    def noise_std(self, point: Array) -> ByOutput:
        kernel, values = self.at(point)
        return ByOutput(values, kernel)

    def problem(self, point: Array) -> tuple[Kernel, Data]:
        kernel, values = self.at(point)
        return kernel, self.data._replace(noise=np.square(values)[self.output])

    def gradient(self, solution: CholeskySolution) -> Array:  # type: ignore[override]
        by_kernel, by_row = solution.pullback(solution.gp.covariance_gradient())
        return np.append(by_kernel, np.bincount(self.output, by_row, len(self.noise)))

    @cached_property
    def output(self) -> Array:
        """Which output each row is of."""
        return self.kernel._output(self.data.x)


def normal_search(
    kernel: Kernel,
    noise_std: Noise | Free | None,
    scales: Scales,
    data: Data,
    solver: Solver,
    progress: bool,
) -> Search:
    """The search under normal noise. Noise that is left out is learned for each output."""
    if noise_std is not None or len(each := scales.by_output()) == 1:
        return Search(kernel, (scales.noise().steered(noise_std),), data, solver, progress)
    if (fewest := min(len(own.y) for own in each)) < 3:
        raise ValueError(
            f"an output has only {fewest} observed row(s), which its level and amplitude would fit "
            "exactly, leaving no noise; give noise_std, or pf.Free() if the outputs share one"
        )
    if not isinstance(solver, Cholesky):
        raise ValueError(
            f"solver={solver!r} cannot learn a noise for each output. If they share one, pass "
            "noise_std=pf.Free(); or fit some rows without the solver, and pass that noise_std"
        )
    return OutputSearch(kernel, tuple(own.noise() for own in each), data, solver, progress)


def unknown_levels(kernel: Kernel, scales: Scales) -> Kernel:
    """The covariance of an independent, vague level for each of the kernel's outputs."""
    sizes = tuple(VAGUE * own.size for own in scales.by_output())
    return Coregion(amplitude=sizes).on(kernel._output)


def with_levels(mean: PriorMean, solution: Solution, x: Array) -> PriorMean:
    """The mean plus the posterior mean of `unknown_levels`, the solution's last summand."""
    _, first_rows = np.unique(solution.kernel._output(x), return_index=True)
    levels = mean(x[first_rows]) + solution.moments(x[first_rows], part=-1)[0]
    return replace(mean, value=ByOutput(tuple(levels.tolist()), solution.kernel))


def learn_with_levels(
    search: Search, scales: Scales, mean: PriorMean
) -> tuple[Search, Array, PriorMean]:
    """The search around a better mean, its best point, and that mean."""
    wider = replace(search, kernel=search.kernel + unknown_levels(search.kernel, scales))
    best, (x, y, _) = learn(wider), search.data
    better = with_levels(mean, wider.solve(best), x)
    return replace(search, data=search.data._replace(y=y + mean(x) - better(x))), best, better
