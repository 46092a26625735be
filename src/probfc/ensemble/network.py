"""The options of the network methods, and the tuned `fit` that four of them share.

That is the plain fit of `deep`, with the parts of `tuning` around its steps, each under its own
option. The methods differ only in how they get members from training, which is `_members` in each
one's file.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Seed, as_count, as_generator, as_positive, as_seed
from probfc.ensemble.fitted import Calibration, FittedNetwork, Members
from probfc.ensemble.linear import LinearPosterior
from probfc.ensemble.losses import GaussianLoss, Loss, MeanAndNoise, SquaredError
from probfc.ensemble.mlp import ACTIVATIONS, MLP
from probfc.ensemble.training import Trainer, Units, cosine_schedule
from probfc.ensemble.tuning.calibration import HeldOut, LinearParts, held_out_loss
from probfc.ensemble.tuning.folds import CrossValidation, Score, choose_folds
from probfc.ensemble.tuning.outliers import find_outliers
from probfc.ensemble.tuning.prior import roughest_prior
from probfc.regression.estimator import Regressor

LOSSES: dict[str, MeanAndNoise] = {"gaussian": GaussianLoss(), "mse": SquaredError()}
SCHEDULES = {"cosine": cosine_schedule, "constant": lambda rate, steps: np.full(steps, rate)}
MOST_STEPS = 2000
BATCHES, SMALLEST_BATCH, LARGEST_BATCH = 32, 64, 512  # by default, an epoch is about 32 batches


@dataclass(frozen=True, kw_only=True)
class Network(Regressor):
    """The options of a network and its training. `DeepEnsemble` describes each."""

    hidden: tuple[int, ...] = (64, 64)
    activation: str = "tanh"
    steps: int | None = None
    learning_rate: float = 0.01
    schedule: str = "cosine"
    weight_decay: float = 0.02
    batch_size: int | None = None
    robust: bool = True
    folds: int = 8
    calibrate: bool = True
    rng: Seed = 0
    progress: bool = True

    def __post_init__(self) -> None:
        widths = self.hidden if np.iterable(self.hidden) else [self.hidden]
        self._set(hidden=tuple(as_count(width, "hidden") for width in widths))
        self._set(learning_rate=as_positive(self.learning_rate, "learning_rate"))
        self._set(weight_decay=as_positive(self.weight_decay, "weight_decay", or_zero=True))
        self._set(folds=as_count(self.folds, "folds", minimum=0), rng=as_seed(self.rng))
        for name in ("steps", "batch_size"):
            if getattr(self, name) is not None:
                self._set(**{name: as_count(getattr(self, name), name)})
        _require_choice(self.activation, "activation", list(ACTIVATIONS))
        _require_choice(self.schedule, "schedule", list(SCHEDULES))
        _require_choice(self.robust, "robust", [True, False])
        _require_choice(self.calibrate, "calibrate", [True, False])
        if self.folds == 1:
            raise ValueError("folds is 1, which leaves no rows to train on; give 0, or 2 or more")

    def _set(self, **checked: object) -> None:
        vars(self).update(checked)  # the way round `frozen`, for __post_init__ alone

    def _trainer(self, x: Array, y: Array, loss: Loss, score: Score | None = None) -> Trainer:
        """A run with these options. It has folds only if there is a `score` to judge them by."""
        rng, n = as_generator(self.rng), len(y)
        rates = SCHEDULES[self.schedule](self.learning_rate, self.steps or MOST_STEPS)
        batch = self.batch_size or min(max(n // BATCHES, SMALLEST_BATCH), LARGEST_BATCH)
        kind: Callable[..., Trainer] = Trainer
        if self.folds and score:
            folds = choose_folds(n, self.folds, rng)
            kind = partial(CrossValidation, folds=folds, score=score, early_stopping=not self.steps)
        options = self.activation, self.weight_decay, self.progress
        return kind(x, y, loss, self.hidden, rates, batch, rng, *options)


@dataclass(frozen=True, kw_only=True)
class MixtureNetwork(Network):
    """A network that predicts a mean and noise, and a way to get members from it."""

    loss: str = "gaussian"
    prior: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_choice(self.loss, "loss", list(LOSSES))
        self._set(prior=as_positive(self.prior, "prior", or_zero=True))

    def fit(self, x: ArrayLike, y: ArrayLike) -> FittedNetwork:
        """Train the networks on `x` and `y`.

        Parameters
        ----------
        x : array of shape (n,) or (n, features)
            The inputs, in any units.
        y : array of shape (n,)
            The targets. Rows where it is NaN are left out.

        Returns
        -------
        FittedNetwork
            It has `predict`, `latent` and `variances`.

        Examples
        --------
        >>> import probfc as pf
        >>> x = np.linspace(0, 3, 40)
        >>> pf.DeepEnsemble(steps=200).fit(x, np.sin(x)).predict([0.5, 1.5]).mean.round(1)
        array([0.5, 1. ])
        """
        units, x, y = Units.standardize(x, y, find_outliers if self.robust else None)
        x, y = np.delete(x, units.outliers, axis=0), np.delete(y, units.outliers)
        loss, held_out = LOSSES[self.loss], None
        trainer = self._trainer(x, y, loss, partial(held_out_loss, loss))
        with np.errstate(all="ignore"):  # `finished` refuses a run that overflowed
            net = trainer.finished(self._members(trainer))
        if isinstance(trainer, CrossValidation):
            net, *_ = nets = trainer.split(net)
            held_out = HeldOut(nets, loss, trainer, len(units.outliers)) if self.calibrate else None
        members = self._complete(Members(net, loss), held_out, trainer)
        return FittedNetwork(self, units, members, trainer.curve)

    def _members(self, trainer: Trainer) -> MLP:
        """Train, and return the members. Those that come from one trained network are adjacent."""
        raise NotImplementedError

    def _complete(self, members: Members, held_out: HeldOut | None, trainer: Trainer) -> Members:
        """Size the members' noise, and add the functions that are linear in Gaussian weights."""
        x, y = trainer.x, trainer.y
        mu, s = members.moments(x)
        fix = Calibration(c=members.loss.noise_scale(y - mu.mean(axis=1)))
        fix = held_out.calibration() if held_out else fix
        noise = fix.c * np.sqrt(np.mean(s ** (2 * fix.gamma), axis=1))
        # Training errors can vanish, and a prior pinned that tightly is pinned across gaps too.
        slack = noise if held_out else np.maximum(noise, 1 / len(y))
        prior = roughest_prior(self.prior, x, slack, trainer.rng) if self.prior else None

        def linear(net: MLP, rows: Array) -> LinearParts:
            curvature = self._curvature(net, x[rows], y[rows], noise[rows])
            return curvature, prior.given(x[rows], slack[rows]) if prior else None

        if held_out:  # again, now that the linear functions explain some of the errors
            fix = held_out.calibration(linear)
        return Members(members.net, members.loss, *linear(members.net, np.arange(len(y))), fix)

    def _curvature(self, net: MLP, x: Array, y: Array, noise: Array) -> LinearPosterior | None:
        """A Gaussian over the weights, if the method has one."""
        return None


def _require_choice(value: object, name: str, choices: list) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {choices}, got {value!r}")
