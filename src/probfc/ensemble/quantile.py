"""Quantile regression with a network: one output z a level, trained on the pinball loss.

    q₁ = z₁,    qₖ = qₖ₋₁ + softplus(zₖ)

    loss = the mean over the levels τ of max(τu, (τ − 1)u),    with u = y − q

The steps are positive, so the network's quantiles cannot cross. Like a learned noise, they hug
the training rows too closely, so calibration shifts each by the τ-quantile of its held-out errors.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from probfc._checks import Array, as_levels, as_training
from probfc.conformal import conformal_rank
from probfc.distributions import Quantiles
from probfc.ensemble.losses import softplus
from probfc.ensemble.mlp import MLP
from probfc.ensemble.network import Network
from probfc.ensemble.training import TrainingCurve, Units
from probfc.ensemble.tuning.folds import CrossValidation
from probfc.ensemble.tuning.outliers import find_outliers

TIED_SHARE = 0.05  # a value that y takes this often, such as a zero in demand, is an atom
REACH = 0.05  # standard deviations of y within which a quantile is taken to mean an atom


class PinballLoss:
    """One output a level: the lowest quantile, then positive steps up from it, so none cross."""

    def __init__(self, taus: Array) -> None:
        self.outputs, self.taus = len(taus), taus.astype(np.float32)
        # Scaled so that outputs of zero give the quantiles of a standard normal.
        z = ndtri(taus)
        self.lowest, self.gaps = float(z[0]), (np.diff(z) / np.log(2)).astype(np.float32)

    def quantiles(self, out: Array) -> Array:
        """The quantiles, in rising order."""
        steps = [self.lowest + out[..., :1], self.gaps * softplus(out[..., 1:])[0]]
        return np.concatenate(steps, axis=-1).cumsum(axis=-1)

    def __call__(self, out: Array, y: Array) -> tuple[Array, Array]:
        u = y[..., None] - self.quantiles(out)
        tilt = (self.taus - (u < 0)) / self.outputs
        # A step lifts its own quantile and every one above it.
        gradient = -tilt[..., ::-1].cumsum(axis=-1)[..., ::-1]
        gradient[..., 1:] *= self.gaps * softplus(out[..., 1:])[1]
        return np.vecdot(tilt, u), gradient


def conformal_shift(errors: Array, tau: float) -> float:
    """The τ-quantile of held-out errors, by the conformal rank, counted towards the nearer tail."""
    if tau < 0.5:
        return -conformal_shift(-errors, 1 - tau)
    return float(np.sort(errors)[min(conformal_rank(len(errors), 1 - tau), len(errors)) - 1])


@dataclass(frozen=True)
class QuantileMLP(Network):
    """One network that predicts the quantiles at the levels `taus`, with no assumed shape.

    Parameters
    ----------
    taus : sequence of float
        The levels, each strictly between 0 and 1.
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
        Whether targets wildly unlike their neighbours' are clipped to the range of the others.
    folds : int, default 8
        The folds of the cross-validation that runs beside training. 0 holds no rows out.
    calibrate : bool, default True
        Whether the folds' held-out errors correct the quantiles.
    rng : int or Generator, default 0
        The seed of the starting weights, the batches and every other draw.
    progress : bool, default True
        Whether a long run shows a progress bar.

    References
    ----------
    Taylor (2000). A quantile regression neural network approach to estimating the conditional
    density of multiperiod returns. Journal of Forecasting.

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
        """Train the network on `x` and `y`.

        Parameters
        ----------
        x : array of shape (n,) or (n, features)
            The inputs, in any units.
        y : array of shape (n,)
            The targets. Rows where it is NaN are left out.

        Returns
        -------
        FittedQuantileMLP
            It has `predict`.

        Examples
        --------
        >>> QuantileMLP([0.1, 0.9], steps=50).fit(range(20), range(20))
        FittedQuantileMLP(taus=(0.1, 0.9), steps=50)
        """
        values, counts = np.unique(as_training(x, y)[1], return_counts=True)
        atoms = values[counts >= max(TIED_SHARE * counts.sum(), 3)]
        floor = 0.0 if values[0] == 0 and 0 in atoms else -np.inf  # demand is never negative
        units, x, y = Units.standardize(x, y, find_outliers if self.robust else None)
        usual = np.delete(y, units.outliers)
        y = y.clip(usual.min(), usual.max())  # an outlier keeps its rank, which quantiles count
        taus = np.array(self.taus)
        loss, shift = PinballLoss(taus), np.zeros(len(taus))
        trainer = self._trainer(x, y, loss, score=lambda out, y: loss(out, y)[0].mean())
        stack = trainer.random_networks(1)  # and one more for each fold
        trainer.train(stack)
        stack = trainer.finished(stack)
        net, fold_nets = map(stack.like, np.split(stack.theta, [1]))
        if isinstance(trainer, CrossValidation) and self.calibrate:
            errors = y[trainer.folds][..., None] - loss.quantiles(fold_nets(x[trainer.folds]))
            shift[:] = [conformal_shift(e.ravel(), tau) for e, tau in zip(errors.T, taus)]
        return FittedQuantileMLP(self, units, net, loss, shift, atoms, floor, trainer.curve)


@dataclass(frozen=True, eq=False, repr=False)
class FittedQuantileMLP:
    """What `QuantileMLP.fit` returns.

    Parameters
    ----------
    model : QuantileMLP
        The description that was fitted.
    units : Units
        The means and scales by which x and y were standardised, and the `outliers`.
    net : MLP
        The trained network.
    loss : PinballLoss
        Turns the network's outputs into quantiles.
    shift : array of shape (levels,)
        What calibration adds to each quantile, in standard units.
    atoms : array
        The values that y often took. A quantile very near one is set to it.
    floor : float
        0 if y was often zero and never negative, and otherwise -inf.
    training_curve : TrainingCurve
        The loss at each step, the held-out loss, and the step that was kept.

    Examples
    --------
    >>> QuantileMLP([0.1, 0.9], steps=50).fit(range(8), [0, 0, 3, 0, 1, 0, 0, 2]).atoms
    array([0.])
    """

    model: QuantileMLP
    units: Units
    net: MLP
    loss: PinballLoss
    shift: Array
    atoms: Array
    floor: float
    training_curve: TrainingCurve

    def predict(self, x: ArrayLike) -> Quantiles:
        """The quantiles of a new measurement at each row of `x`.

        Parameters
        ----------
        x : array of shape (m,) or (m, features)
            The inputs to predict at.

        Returns
        -------
        Quantiles
            Of shape (m,), at the model's levels.

        Examples
        --------
        >>> fitted = QuantileMLP([0.1, 0.5, 0.9], steps=200).fit(range(20), range(20))
        >>> fitted.predict([5, 12]).median.round()
        array([ 5., 12.])
        """
        q = self.loss.quantiles(self.net(self.units.read(x))[0])
        q = np.sort(q + self.shift)  # a shift can exceed a small step
        q = self.units.y_mean + self.units.y_scale * q
        # A lower bound a hair above zero would miss every zero, and no network lands exactly.
        if len(self.atoms):
            nearest = self.atoms[np.searchsorted((self.atoms[1:] + self.atoms[:-1]) / 2, q)]
            q = np.where(np.abs(q - nearest) < REACH * self.units.y_scale, nearest, q)
        return Quantiles(np.maximum(q, self.floor), self.model.taus)

    def __repr__(self) -> str:
        return f"FittedQuantileMLP(taus={self.model.taus!r}, steps={self.training_curve.steps})"
