"""Deep ensembles (Lakshminarayanan et al., 2017): train several networks and mix them.

    p(y | x) = (1/M) Σₘ N(μₘ(x), σₘ²(x))

Networks that start from different weights agree where there are data. The hope is that they
disagree elsewhere, but small ones mostly cross a gap by the same smooth curve. The random prior
of `prior.py` supplies the disagreement that they lack.
"""

from dataclasses import dataclass

from probfc._checks import as_count
from probfc.ensemble.method import Method


@dataclass(frozen=True)
class DeepEnsemble(Method):
    """Several networks, trained at once from different starts.

    Parameters
    ----------
    members : the number of networks.
    hidden : the widths of the hidden layers.
    activation : "tanh" or "relu".
    loss : "gaussian" learns noise that changes with x; "mse" takes it as the same everywhere.
    prior : the deviation of the random prior far from the data, in deviations of y. 0 drops it.
    steps : Adam steps. Left out, cross-validation picks the number, up to 2,000.
    learning_rate : Adam's rate at the start. It falls to zero along half a cosine.
    batch_size : rows a step. Left out, it is between 64 and 512, by the size of the data.
    rng : the seed of the starting weights, folds and batches.
    progress : whether a long run shows a progress bar.

    Notes
    -----
    `loss="mse", prior=0` is the plain textbook method, which is overconfident: Adam at a constant
    rate with no weight decay, batches of up to 512 rows, no rows held out, and the training
    errors taken for the noise.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(0, 3, 40)
    >>> fitted = DeepEnsemble(steps=200).fit(x, np.sin(x))
    >>> fitted.predict([0.5, 1.5]).mean.round(1)
    array([0.5, 1. ])
    """

    members: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(members=as_count(self.members, "members"))

    def _networks(self) -> int:
        return self.members
