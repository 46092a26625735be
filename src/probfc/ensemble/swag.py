"""SWAG (Maddox et al., 2019): a Gaussian fitted to the weights that the optimiser wanders through.

After training, keep going at a constant rate and record iterates θ₁, …, θ_T. With their mean θ̄,
their variance d, and the deviations from θ̄ of the last K as the rows of D, a member's weights are

    θ ~ N(θ̄, ½ diag(d) + ½ DᵀD / (K − 1))
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from probfc._checks import Array, as_count
from probfc.ensemble.method import Method
from probfc.ensemble.training import Trainer

RATE = 0.2  # of learning_rate, while the iterates are recorded


@dataclass(frozen=True)
class SWAG(Method):
    """One network, whose members are weights drawn from a Gaussian over its late iterates.

    Parameters
    ----------
    members : the number of draws.
    rank : K, the number of iterates in the low-rank part. The mean and diagonal use twice as many.

    The other options are those of `DeepEnsemble`.

    Examples
    --------
    >>> x = np.linspace(0, 3, 40)
    >>> SWAG(steps=200).fit(x, np.sin(x)).predict([0.5, 1.5]).mean.round(1)
    array([0.5, 1. ])
    """

    members: int = 50
    _: KW_ONLY
    rank: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(members=as_count(self.members, "members"), rank=as_count(self.rank, "rank", 2))

    def _extra_floats(self, weights: int, rows: int) -> int:
        return 4 * (self.members + self.rank) * weights

    def _members(self, trainer: Trainer, steps: int) -> Array:
        # A run that was stopped early would overfit if it wandered for long, so the walk is
        # a quarter as long as the run.
        count = 2 * self.rank
        every = max(steps // (4 * count), 1)
        walk = trainer.descend(np.full(count * every, RATE * self.learning_rate))
        theta = trainer.net.theta
        iterates = [theta.copy() for step, _ in enumerate(walk, start=1) if step % every == 0]
        return draw_weights(np.stack(iterates, axis=1), self.rank, self.members, trainer.rng)


def draw_weights(iterates: Array, rank: int, count: int, rng: np.random.Generator) -> Array:
    """`count` draws for each network, from `iterates` of shape (networks, T, weights)."""
    mean, d = iterates.mean(axis=1, keepdims=True), iterates.var(axis=1, keepdims=True)
    D = iterates[:, -rank:] - mean
    diagonal = np.sqrt(d) * rng.standard_normal((len(D), count, D.shape[-1]))
    low_rank = rng.standard_normal((len(D), count, rank)) @ D / np.sqrt(rank - 1)
    return mean + (diagonal + low_rank) / np.sqrt(2)
