"""Quantile regression with a network: one output a level, trained on the pinball loss.

    q₁ = z₁,    qₖ = qₖ₋₁ + softplus(zₖ)

The steps are positive, so the network's quantiles cannot cross. Like a learned noise, they hug
the training rows too closely, so each is then shifted by the τ-quantile of its held-out errors.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_levels, as_training
from probfc.distributions import Quantiles
from probfc.ensemble.heads import Pinball
from probfc.ensemble.linear import for_each_block
from probfc.ensemble.mlp import MLP
from probfc.ensemble.network import Network, Units
from probfc.ensemble.training import TrainingCurve

TIED_SHARE = 0.05  # a value that y takes this often, such as a zero in demand, is an atom
REACH = 0.05  # deviations of y within which a quantile is taken to mean an atom


@dataclass(frozen=True)
class QuantileMLP(Network):
    """One network that predicts the quantiles at the levels `taus`, with no assumed shape.

    The other options are those of `DeepEnsemble`, less `members`, `loss` and `prior`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 1, 1000)
    >>> fitted = QuantileMLP([0.1, 0.5, 0.9], steps=200).fit(x, rng.uniform(0, 10 * x))
    >>> fitted.predict([0.8]).values.round()  # the truth is 0.8, 4 and 7.2
    array([[1., 4., 7.]])
    """

    taus: ArrayLike

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(taus=tuple(np.unique(as_levels(self.taus, "taus")).tolist()))

    def fit(self, x: ArrayLike, y: ArrayLike) -> "FittedQuantileMLP":
        """Train on `x`, shaped (n,) or (n, features), and `y`. Rows with a NaN `y` are left out."""
        values, counts = np.unique(as_training(x, y)[1], return_counts=True)
        atoms = values[counts >= max(TIED_SHARE * counts.sum(), 3)]
        floor = 0.0 if values[0] == 0 and 0 in atoms else -np.inf  # demand is never negative
        units, x, y = Units.standardize(x, y)
        taus = np.array(self.taus)
        head = Pinball(taus)
        trainer, curve = self._train(x, y, head, networks=1, per_fold=1)
        net, rehearsal = map(trainer.net.like, np.split(trainer.net.theta.astype(float), [1]))
        errors = y[trainer.folds][..., None] - head.quantiles(rehearsal(x[trainer.folds]))
        shift = [np.quantile(errors[..., k], tau, method="weibull") for k, tau in enumerate(taus)]
        return FittedQuantileMLP(self, units, net, head, np.array(shift), atoms, floor, curve)


@dataclass(frozen=True, eq=False, repr=False)
class FittedQuantileMLP:
    """What `QuantileMLP.fit` returns. `training_curve` is the record of its run."""

    model: QuantileMLP
    units: Units
    net: MLP
    head: Pinball
    shift: Array
    atoms: Array
    floor: float
    training_curve: TrainingCurve

    def predict(self, x: ArrayLike) -> Quantiles:
        """The quantiles of a new measurement at each row of `x`."""
        x = self.units.read(x)
        out = np.concatenate(list(for_each_block(self.net, x, max(self.net.sizes))), axis=1)[0]
        q = np.sort(self.head.quantiles(out) + self.shift)  # a shift can exceed a small step
        q = self.units.y_mean + self.units.y_scale * q
        # A lower bound a hair above zero would miss every zero, and no network lands exactly.
        if len(self.atoms):
            nearest = self.atoms[np.searchsorted((self.atoms[1:] + self.atoms[:-1]) / 2, q)]
            q = np.where(np.abs(q - nearest) < REACH * self.units.y_scale, nearest, q)
        return Quantiles(np.maximum(q, self.floor), self.model.taus)

    def __repr__(self) -> str:
        return f"FittedQuantileMLP(taus={self.model.taus!r}, steps={self.training_curve.steps})"
