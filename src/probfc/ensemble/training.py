"""Training: standardise the data, then take Adam steps on minibatches.

Each step draws a batch of rows, runs the networks forward, carries the loss's gradient back, and
moves the weights:

    θ ← (1 − rate · weight decay) θ − rate · Adam(∂L/∂θ)

The networks of a stack share nothing but the loop. Each has its own weights and its own batches.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Columns, as_training, scale_of
from probfc._optimize.adam import Adam
from probfc._run import require_memory, with_progress
from probfc.ensemble.losses import Loss
from probfc.ensemble.mlp import MLP, count_weights

Masks = Callable[[MLP, int], Sequence[Array]]  # dropout's masks, for a stack and so many rows
DIVERGED = 2.0  # on standardised data, every loss is below 1 for a network that ignores x


@dataclass(frozen=True)
class Units:
    """The map between the data's units and the standardised ones in which networks work."""

    columns: Columns
    x_mean: Array
    x_scale: Array
    y_mean: float
    y_scale: float
    outliers: Array  # the positions, among the observed rows, of targets that set no units

    @classmethod
    def standardize(
        cls, x: ArrayLike, y: ArrayLike, find_outliers: Callable | None = None
    ) -> tuple[Self, Array, Array]:
        """The units of training data, and its observed rows in standard form, outliers and all."""
        features, targets = as_training(x, y, minimum=3)
        x_mean, x_scale = features.mean(axis=0), np.array([scale_of(c) for c in features.T])
        features = (features - x_mean) / x_scale
        outliers = find_outliers(features, targets) if find_outliers else np.empty(0, int)
        usual = np.delete(targets, outliers)
        y_mean, y_scale = float(usual.mean()), scale_of(usual)
        if np.ptp(usual) < 1e-12 * y_scale:  # a constant's spread is far below its own size
            y_scale *= 1e-7
        units = cls(Columns.of(x), x_mean, x_scale, y_mean, y_scale, outliers)
        return units, features, (targets - y_mean) / y_scale

    def read(self, x: ArrayLike) -> Array:
        """New inputs in standard form."""
        return (self.columns.read(x) - self.x_mean) / self.x_scale


def cosine_schedule(learning_rate: float, steps: int) -> Array:
    """Rates that fall from `learning_rate` to zero along half a cosine."""
    return learning_rate * (1 + np.cos(np.pi * np.arange(steps) / steps)) / 2


@dataclass(frozen=True)
class TrainingCurve:
    """The record of a run. Losses are on the standardised data.

    Parameters
    ----------
    loss : array
        The training loss at each step, averaged over the networks.
    checks : array
        The steps at which held-out rows were scored. It is empty if there were none.
    held_out_loss : array
        The score at each of those steps.
    steps : int
        The step whose weights were kept.

    Examples
    --------
    >>> import probfc as pf
    >>> curve = pf.DeepEnsemble(steps=50).fit(range(20), range(20)).training_curve
    >>> curve.steps, bool(curve.loss[-1] < curve.loss[0])
    (50, True)
    """

    loss: Array
    checks: Array
    held_out_loss: Array
    steps: int

    def __repr__(self) -> str:
        fall = f"{self.loss[0]:.3g} to {self.loss[-1]:.3g} in {len(self.loss)} steps"
        return f"TrainingCurve(loss from {fall}, kept step {self.steps})"


@dataclass
class Trainer:
    """Data, a loss and the settings of a run, with one Adam step for each of `rates`."""

    x: Array
    y: Array
    loss: Loss
    hidden: tuple[int, ...]
    rates: Array
    batch_size: int
    rng: np.random.Generator
    activation: str = "tanh"
    weight_decay: float = 0.0
    progress: bool = False
    curve: TrainingCurve = field(init=False)  # the record of the last `train`

    def random_networks(self, count: int, copies: int = 0) -> MLP:
        """A stack of `count` untrained networks, if there is room for `copies` more of each."""
        sizes, n = (self.x.shape[1], *self.hidden, self.loss.outputs), len(self.y)
        weights, activations = count_weights(sizes), min(self.batch_size, n) * sum(sizes)
        require_memory(
            count * ((6 + copies) * weights + 3 * activations + 4 * n),
            f"training {count:,} networks of widths {sizes} on {n:,} rows",
            "use fewer members, narrower hidden layers or a smaller batch_size",
        )
        return MLP.random(count, sizes, self.activation, self.rng)

    @np.errstate(all="ignore")  # an overflow ends as a loss of NaN, which `finished` refuses
    def train(self, net: MLP, masks: Masks | None = None) -> None:
        """Train the stack in place, from the first of `rates` to the last."""
        losses = np.fromiter(self.descend(net, self.rates, masks), float)
        self.curve = TrainingCurve(losses, np.empty(0, int), np.empty(0), len(losses))

    def finished(self, net: MLP) -> MLP:
        """The trained networks in double precision, or a refusal if their run diverged."""
        curve = self.curve.loss
        if not np.isfinite(curve).all() or np.median(curve) > DIVERGED:
            raise ValueError(
                f"training diverged: the loss went from {curve[0]:.3g} to {np.median(curve):.3g}; "
                f"lower learning_rate, which is {self.rates[0]:g}"
            )
        return net.like(net.theta.astype(float))

    def descend(self, net: MLP, rates: Array, masks: Masks | None = None) -> Iterator[float]:
        """Take one Adam step at each rate, and yield the networks' mean loss on their batches."""
        adam, gradient = Adam(net.theta), net.like(np.empty_like(net.theta))
        steps = with_progress(rates.tolist(), "training", self.progress, len(rates))
        for rate, (x, y, weight) in zip(steps, self.batches(len(net.theta))):
            dropped = masks(net, weight.shape[1]) if masks else ()
            h = net.forward(x, dropped)
            loss, delta = self.loss(h[-1], y)
            net.backward(h, delta * weight[..., None], gradient, dropped)
            net.theta *= 1 - rate * self.weight_decay
            adam.step(gradient.theta, rate)
            yield float(np.vdot(loss, weight)) / len(net.theta)

    def batches(self, networks: int) -> Iterator[tuple[Array, Array, Array]]:
        """Endless batches of x and y, with the weights that turn a sum over rows into a mean."""
        n = len(self.y)
        size = min(self.batch_size, n)
        x, y = self.x.astype(np.float32), self.y.astype(np.float32)
        weight = self.row_weights(networks)
        weight /= size * weight.mean(axis=1, keepdims=True)
        while size == n:
            yield x, y, weight
        while True:  # one epoch, in another order for each network
            order = self.rng.permuted(np.tile(np.arange(n), (networks, 1)), axis=1)
            weights = np.take_along_axis(weight, order, axis=1)
            for end in range(size, n + 1, size):
                rows = order[:, end - size : end]
                yield x.take(rows, axis=0), y.take(rows, axis=0), weights[:, end - size : end]

    def row_weights(self, networks: int) -> Array:
        """How much each row counts for each network: all the same."""
        return np.ones((networks, len(self.y)), np.float32)
