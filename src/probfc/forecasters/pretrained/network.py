"""A trained network: it answers questions, and is kept in a file of plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from probfc._checks import Array
from probfc._run import one_blas_thread, require_memory
from probfc.distributions.quantile_function import SCORES, interpolate
from probfc.ensemble.mlp import MLP, count_weights
from probfc.forecasters.batches import in_groups
from probfc.forecasters.pretrained.head import Z, count_outputs, head
from probfc.forecasters.pretrained.inputs import Features, cases_of
from probfc.forecasters.pretrained.questions import Question, stacks_of

SHIPPED = Path(__file__).with_name("weights.npz")
FLOATS_A_CASE = 1500


@dataclass(frozen=True, eq=False)
class PriorFittedNetwork:
    """An MLP that turns the smoothers' inputs into quantiles."""

    mlp: MLP

    @one_blas_thread()  # the filters use scipy's BLAS and the layers numpy's, whose threads fight
    def answer(self, questions: Sequence[Question]) -> list[Array]:
        """For each question its quantiles, of shape (origins, leads, `LEVELS`), unrounded."""
        most = max((question.targets.size for question in questions), default=0)
        require_memory(FLOATS_A_CASE * most, f"a forecast of {most:,} steps", "ask for fewer")
        tables: dict[int, Array] = {}
        for chosen, cases in stacks_of(questions):
            cases = self.extended(cases, [questions[i] for i in chosen])
            table = interpolate(SCORES, Z, self.quantiles(cases))
            table = cases.centre[:, None] + cases.scale[:, None] * table
            shape = len(chosen), *questions[chosen[0]].targets.shape, len(SCORES)
            tables.update(zip(chosen, table.reshape(shape)))
        return [tables[i] for i in range(len(questions))]

    def quantiles(self, cases: Features) -> Array:
        """The quantiles at the levels Φ(Z), in each case's scale."""
        return head(self.mlp(cases.x)[0], cases.groups, cases.terms).quantiles

    def extended(self, cases: Features, questions: Sequence[Question]) -> Features:
        """The cases with any further inputs that this network was trained on."""
        return cases

    def save(self, file: Path) -> None:
        """Write the weights at half precision, with the inputs that they were trained to expect."""
        with open(file, "wb") as opened:
            theta = self.mlp.theta.astype(np.float16)
            np.savez_compressed(opened, theta=theta, sizes=self.mlp.sizes, probe=_probe().x)

    def __reduce__(self) -> tuple:
        # Every fit holds the network, and the shipped one need not travel with each.
        return (shipped, ()) if self is shipped() else (type(self), tuple(vars(self).values()))


def answers(networks: Sequence[PriorFittedNetwork], questions: Sequence[Question]) -> list[Array]:
    """Each network's answer to its own question, in one call for each distinct network."""
    return in_groups(networks, lambda alike, asked: alike[0].answer(asked), networks, questions)


@cache
def shipped() -> PriorFittedNetwork:
    """The network that comes with the library."""
    return load(SHIPPED)


def load(file: Path) -> PriorFittedNetwork:
    """The network in a file, or a refusal that says why it does not fit this code."""
    again = "; make one with python -m probfc.pretrain FILE"
    try:
        with np.load(file) as arrays:
            theta, sizes, probe = arrays["theta"], arrays["sizes"].tolist(), arrays["probe"]
    except (ValueError, TypeError, KeyError, EOFError, BadZipFile):
        raise ValueError(f"weights {file} is no archive of theta, sizes and probe{again}") from None
    own = _probe()
    ends = [own.x.shape[1], count_outputs(own.groups, own.terms)]
    if (has := [sizes[0], sizes[-1]]) != ends:
        raise ValueError(f"weights {file} has {has} inputs and outputs, and the code {ends}{again}")
    if probe.shape != own.x.shape or not np.allclose(probe, own.x, atol=1e-3):
        raise ValueError(f"weights {file} was trained on other smoothers than this code's{again}")
    if theta.shape != (1, count_weights(sizes)) or not np.isfinite(theta).all():
        raise ValueError(f"weights {file} lacks finite weights for the layers {sizes}{again}")
    return PriorFittedNetwork(MLP(theta.astype(float), sizes, "relu"))


def _probe() -> Features:
    """One fixed case. Its inputs change whenever the smoothers do."""
    t = np.arange(60.0)
    y = 5 + t / 20 + np.sin(t * np.pi / 2) + np.cos(t * t)
    return cases_of(y[None], np.array([False]), (4, 12), np.array([[59]]), np.array([[[5]]]))
