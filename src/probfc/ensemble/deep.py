"""Deep ensembles (Lakshminarayanan et al., 2017): train several networks and mix them.

1. Standardise x and y.
2. Draw the starting weights of M networks at random.
3. Train each on all the data, in its own order of minibatches.
4. Size the noise σ: by the training errors, unless the networks have learned it.
5. Predict with their equal mixture,  p(y | x) = (1/M) Σₘ N(μₘ(x), σₘ²(x)).

The networks agree where there are data. The hope is that they disagree elsewhere, but small ones
mostly cross a gap by the same smooth curve. `tuning/prior.py` supplies what they lack.
"""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from probfc._checks import as_count
from probfc.ensemble.fitted import Calibration, FittedNetwork, Members
from probfc.ensemble.mlp import MLP
from probfc.ensemble.network import LOSSES, MixtureNetwork
from probfc.ensemble.training import Trainer, Units


def fit_plain(model: "DeepEnsemble", x: ArrayLike, y: ArrayLike) -> FittedNetwork:
    """The five steps, and nothing else."""
    units, x, y = Units.standardize(x, y)  # step 1
    loss = LOSSES[model.loss]
    trainer = model._trainer(x, y, loss)
    net = trainer.random_networks(model.members)  # step 2
    trainer.train(net)  # step 3
    net = trainer.finished(net)
    mu, _ = loss.moments(net(x))  # shaped (members, rows)
    noise = Calibration(c=loss.noise_scale(y - mu.mean(axis=0)))  # step 4
    members = Members(net, loss, calibration=noise)
    return FittedNetwork(model, units, members, trainer.curve)  # step 5 is its `predict`


@dataclass(frozen=True)
class DeepEnsemble(MixtureNetwork):
    """Several networks, trained at once from different starts.

    The defaults add four things to the textbook's method, and `DeepEnsemble.plain()` has none.

    Parameters
    ----------
    members : int, default 10
        The number of networks, M.
    hidden : tuple of int, default (64, 64)
        The widths of the hidden layers.
    activation : {"tanh", "relu"}, default "tanh"
        The function that each hidden unit applies.
    steps : int, optional
        Adam steps. Left out, there are 2,000, less what early stopping on the folds saves.
    learning_rate : float, default 0.01
        Adam's rate at the first step.
    schedule : {"cosine", "constant"}, default "cosine"
        Whether the rate falls to zero along half a cosine, or stays.
    weight_decay : float, default 0.02
        Each step shrinks the weights by this times the rate.
    batch_size : int, optional
        Rows a step. Left out, it is between 64 and 512, by the size of the data.
    robust : bool, default True
        Whether targets wildly unlike their neighbours' are left out.
    folds : int, default 8
        The folds of the cross-validation that runs beside training. 0 holds no rows out.
    calibrate : bool, default True
        Whether the folds' held-out errors correct the noise.
    rng : int or Generator, default 0
        The seed of the starting weights, the batches and every other draw.
    progress : bool, default True
        Whether a long run shows a progress bar.
    loss : {"gaussian", "mse"}, default "gaussian"
        "gaussian" learns noise that changes with x; "mse" takes it as the same everywhere.
    prior : float, default 3
        The random prior's standard deviation far from the data, over that of y. 0 drops it.

    References
    ----------
    Lakshminarayanan, Pritzel and Blundell (2017). Simple and scalable predictive uncertainty
    estimation using deep ensembles. NeurIPS.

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

    @classmethod
    def plain(cls, members: int = 5, steps: int = 800, **options: Any) -> Self:
        """The textbook ensemble, which is overconfident in a gap.

        It has `loss="mse", prior=0, folds=0, robust=False`: every row is trained on by squared
        error, and the training errors stand in for the noise.

        Parameters
        ----------
        members : int
            The number of networks.
        steps : int
            Adam steps.
        **options : dict
            Any other options of `DeepEnsemble`, such as `loss="gaussian"` for the paper's loss.

        Returns
        -------
        DeepEnsemble
            An ensemble, yet to be fitted.

        Examples
        --------
        >>> DeepEnsemble.plain().fit(range(20), range(20)).predict([5, 12]).mean.round()
        array([ 5., 12.])
        """
        untuned: dict[str, Any] = {"loss": "mse", "prior": 0, "folds": 0, "robust": False}
        return cls(members, steps=steps, **untuned | options)

    def fit(self, x: ArrayLike, y: ArrayLike) -> FittedNetwork:
        is_tuned = self.robust or self.folds or self.prior
        return super().fit(x, y) if is_tuned else fit_plain(self, x, y)

    def _members(self, trainer: Trainer) -> MLP:
        net = trainer.random_networks(self.members)
        trainer.train(net)
        return net
