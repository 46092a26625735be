"""Monte Carlo dropout (Gal and Ghahramani, 2016): one network, with hidden units switched off.

Training multiplies each hidden unit, on each row, by a mask that is 0 with probability p and
1 / (1 − p) otherwise. A member is the trained network under one mask, kept for every x. Since

    (h ∘ mask) W = h (diag(mask) W)

a member is an ordinary network whose weights have some rows of zeros.
"""

from dataclasses import KW_ONLY, dataclass

from probfc._checks import Array, as_count, as_level
from probfc.ensemble.method import Method
from probfc.ensemble.training import Trainer, dropout_masks


@dataclass(frozen=True)
class MCDropout(Method):
    """One network trained with dropout, whose members are dropout masks.

    Parameters
    ----------
    members : the number of masks.
    dropout : the probability p that a hidden unit is switched off.

    The other options are those of `DeepEnsemble`.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(0, 3, 40)
    >>> MCDropout(steps=300).fit(x, np.sin(x)).predict([0.5, 1.5]).mean.round(1)
    array([0.5, 1. ])
    """

    members: int = 50
    _: KW_ONLY
    dropout: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(members=as_count(self.members, "members"))
        self._set(dropout=as_level(self.dropout, "dropout"))
        if not self.hidden:
            raise ValueError("hidden is empty, so there are no units to drop; give a layer's width")

    def _extra_floats(self, weights: int, rows: int) -> int:
        return 2 * self.members * weights

    def _dropout(self) -> float:
        return self.dropout

    def _members(self, trainer: Trainer, steps: int) -> Array:
        net = trainer.net
        masked = net.like(net.theta.repeat(self.members, axis=0))
        for W, mask in zip(masked.W[1:], dropout_masks(masked, 1, self.dropout, trainer.rng)):
            W *= mask.mT
        return masked.theta.reshape(len(net.theta), self.members, -1)
