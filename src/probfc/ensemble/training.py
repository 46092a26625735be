"""Training by Adam, with cross-validation running alongside.

The stack holds the networks that will predict, which see every row, and a few more that each
leave out one fold. They all take the same steps, so the folds' held-out loss says when the
networks that saw everything should stop, and the folds' errors say how large new ones will be.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc._optimize.adam import Adam
from probfc._run import with_progress
from probfc.ensemble.heads import Head
from probfc.ensemble.mlp import MLP

FOLDS = 8
ENOUGH_ROWS, LARGEST_FOLD = 300, 2000  # held-out rows beyond these add more cost than precision
CHECKS = 40  # times in a run that the held-out rows are scored, more often near its start
PATIENCE = 500  # steps


def choose_folds(n: int, rng: np.random.Generator) -> Array:
    """The rows to hold out, shaped (folds, rows a fold). Large data need fewer folds."""
    size = min(math.ceil(n / FOLDS), LARGEST_FOLD)
    folds = math.ceil(min(n, ENOUGH_ROWS) / size)
    return np.resize(rng.permutation(n), (folds, size))  # the last fold wraps round to fill up


def dropout_masks(net: MLP, rows: int, rate: float, rng: np.random.Generator) -> list[Array]:
    """For each hidden layer, 0 with probability `rate` and otherwise what keeps the mean at 1."""
    shapes = [(len(net.theta), rows, width) for width in net.sizes[1:-1] if rate > 0]
    return [(rng.random(shape, np.float32) >= rate) / np.float32(1 - rate) for shape in shapes]


@dataclass(frozen=True)
class TrainingCurve:
    """The record of a run. Losses are on the standardised data.

    Attributes
    ----------
    loss : the training loss at each step, averaged over the networks.
    checks, held_out_loss : the steps at which held-out rows were scored, and their scores.
    steps : the step whose weights were kept.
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
    """A stack of networks and their data. The last ones, `per_fold` to a fold, leave it out."""

    net: MLP
    head: Head
    x: Array
    y: Array
    folds: Array
    per_fold: int
    batch_size: int
    weight_decay: float
    dropout: float
    rng: np.random.Generator

    def train(self, rates: Array, stop_early: bool, progress: bool) -> TrainingCurve:
        """Train the stack in place. With `stop_early`, end on the best weights for the folds."""
        losses, scores, best = [], {}, 0
        checks = {round(len(rates) * (k / CHECKS) ** 2) for k in range(CHECKS + 1)}
        steps = with_progress(self.descend(rates), "training", progress, len(rates))
        for step, loss in enumerate(steps, start=1):
            losses.append(loss)
            if self.per_fold and step in checks:
                scores[step] = self._held_out_loss()
                if best == 0 or scores[step] < scores[best]:
                    best, kept = step, self.net.theta.copy()
                elif stop_early and step > 2 * best + PATIENCE:
                    break
        if stop_early:
            self.net.theta[:] = kept
        return TrainingCurve(
            np.mean(losses, axis=1, dtype=float),
            np.array(list(scores)),
            np.array(list(scores.values())),
            best if stop_early else len(rates),
        )

    def descend(self, rates: Array) -> Iterator[Array]:
        """Take one Adam step at each rate, and yield each network's loss on its batch."""
        net, adam = self.net, Adam(self.net.theta)
        gradient = net.like(np.empty_like(net.theta))
        for rate, (x, y, weight) in zip(rates.tolist(), self._batches()):
            masks = dropout_masks(net, self.batch_size, self.dropout, self.rng)
            h = net.forward(x, masks)
            loss, delta = self.head.loss(h[-1], y)
            net.backward(h, delta * weight[..., None], gradient, masks)
            net.theta *= 1 - rate * self.weight_decay
            adam.step(gradient.theta, rate)
            yield np.vecdot(loss, weight)

    def _batches(self) -> Iterator[tuple[Array, Array, Array]]:
        """Endless batches, with weights that average over the rows a network may see."""
        networks, n, size = len(self.net.theta), len(self.y), self.batch_size
        x, y = self.x.astype(np.float32), self.y.astype(np.float32)
        weight = np.ones((networks, n), np.float32)
        held_out = self.folds.repeat(self.per_fold, axis=0)
        np.put_along_axis(weight[networks - len(held_out) :], held_out, 0, axis=1)
        weight /= size * weight.mean(axis=1, keepdims=True)
        while size == n:
            yield x, y, weight
        while True:
            order = self.rng.permuted(np.tile(np.arange(n), (networks, 1)), axis=1)
            weights = np.take_along_axis(weight, order, axis=1)
            for end in range(size, n + 1, size):
                rows = order[:, end - size : end]
                yield x.take(rows, axis=0), y.take(rows), weights[:, end - size : end]

    def _held_out_loss(self) -> float:
        rows = self.folds.repeat(self.per_fold, axis=0)
        out = self.net.like(self.net.theta[-len(rows) :])(self.x[rows].astype(np.float32))
        out = out.reshape(len(self.folds), self.per_fold, *out.shape[1:]).mean(axis=1, dtype=float)
        return self.head.held_out_loss(out, self.y[self.folds])
