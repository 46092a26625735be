"""One `fit` for the four methods, which differ only in how they turn networks into members.

1. Train the networks, and beside them a few that each leave out one fold (`training.py`).
2. Turn the networks into members: as they are, under dropout masks, or with drawn weights.
3. Measure the noise on the folds (`noise.py`).
4. Given that noise, add the variance of the random prior and of the Laplace approximation.
5. Measure the noise again, now that ignorance explains some of the folds' errors. The members
   that saw every row inherit the corrections.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_positive
from probfc.ensemble.fitted import FittedNetwork
from probfc.ensemble.heads import LEAST_NOISE, Gaussian, SquaredError
from probfc.ensemble.linear import LinearPosterior
from probfc.ensemble.members import Members, calibrate_on_folds, root_mean_square
from probfc.ensemble.mlp import MLP
from probfc.ensemble.network import Network, Units, require_choice
from probfc.ensemble.noise import Calibration
from probfc.ensemble.prior import roughest_prior
from probfc.ensemble.training import Trainer

HEADS = {"gaussian": Gaussian(), "mse": SquaredError()}


@dataclass(frozen=True, kw_only=True)
class Method(Network):
    """A network that predicts a mean and noise, and a way to get members from it."""

    loss: str = "gaussian"
    prior: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self.loss, "loss", HEADS)
        self._set(prior=as_positive(self.prior, "prior", or_zero=True))

    def fit(self, x: ArrayLike, y: ArrayLike) -> FittedNetwork:
        """Train on `x`, shaped (n,) or (n, features), and `y`. Rows with a NaN `y` are left out."""
        units, x, y = Units.standardize(x, y)
        head, networks = HEADS[self.loss], self._networks()
        textbook = self.loss == "mse" and self.prior == 0
        per_fold = 0 if textbook else min(networks, 2)  # two are enough to measure disagreement
        trainer, curve = self._train(x, y, head, networks, per_fold)
        # Group 0 saw every row, and each later group all but one fold.
        starts = networks + per_fold * np.arange(len(trainer.folds))
        groups = [
            Members(trainer.net.like(np.concatenate(theta, dtype=float)), head)
            for theta in np.split(self._members(trainer, curve.steps), starts)
        ]
        members = self._textbook(groups[0], x, y) if textbook else self._validated(groups, trainer)
        return FittedNetwork(self, units, members, curve)

    def _textbook(self, members: Members, x: Array, y: Array) -> Members:
        """With no rows held out, the training errors have to stand in for the noise."""
        errors = y - members.moments(x)[0].mean(axis=1)
        noise = max(float(root_mean_square(errors)), LEAST_NOISE)
        curvature = self._curvature(members.net, x, y, np.full(len(y), noise))
        return replace(members, curvature=curvature, calibration=Calibration(c=noise))

    def _validated(self, groups: list[Members], trainer: Trainer) -> Members:
        """Steps 3 to 5."""
        x, y, folds = trainer.x, trainer.y, trainer.folds
        typical = x[folds.flat[:200]]  # a random sample of the rows
        groups = [members.leveled(typical) for members in groups]
        first = calibrate_on_folds(groups[1:], x[folds], y[folds])
        noise = root_mean_square(replace(groups[0], calibration=first).moments(x)[1])
        prior = roughest_prior(self.prior, x, noise, trainer.rng) if self.prior else None

        def complete(members: Members, held_out: Array | list[int]) -> Members:
            seen = np.delete(np.arange(len(y)), held_out)
            curvature = self._curvature(members.net, x[seen], y[seen], noise[seen])
            pinned = prior.given(x[seen], noise[seen]) if prior else None
            return replace(members, curvature=curvature, prior=pinned)

        final = calibrate_on_folds(list(map(complete, groups[1:], folds)), x[folds], y[folds])
        return replace(complete(groups[0], []), calibration=final)

    def _networks(self) -> int:
        """How many networks to train on all the data."""
        return 1

    def _members(self, trainer: Trainer, steps: int) -> Array:
        """The weights of each trained network's members, shaped (networks, members, weights)."""
        return trainer.net.theta[:, None]

    def _curvature(self, net: MLP, x: Array, y: Array, noise: Array) -> LinearPosterior | None:
        """A Gaussian over the weights, if the method has one."""
        return None
