"""Cross-validation that runs alongside training, for early stopping and held-out errors.

Behind the networks that will predict, which see every row, the stack holds a few more that each
leave out one fold. They all take the same steps. So the folds' held-out loss says when the
networks that saw everything should stop, and the folds' errors say how large new ones will be.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc.ensemble.mlp import MLP
from probfc.ensemble.training import Masks, Trainer, TrainingCurve

ENOUGH_ROWS, LARGEST_FOLD = 300, 2000  # held-out rows beyond these add more cost than precision
MOST_PER_FOLD = 2  # networks, which are enough to measure their disagreement
CHECKS = 40  # times in a run that the held-out rows are scored, more often near its start
PATIENCE = 500  # steps

Score = Callable[[Array, Array], float]  # of held-out outputs and targets; lower is better


def choose_folds(n: int, count: int, rng: np.random.Generator) -> Array:
    """The rows to hold out, shaped (folds, rows a fold). Large data need fewer than `count`."""
    size = min(math.ceil(n / count), LARGEST_FOLD)
    folds = math.ceil(min(n, ENOUGH_ROWS) / size)
    return np.resize(rng.permutation(n), (folds, size))  # the last fold wraps round to fill up


@dataclass(kw_only=True)
class CrossValidation(Trainer):
    """A trainer whose stacks end with `per_fold` more networks for each fold, which skip it."""

    folds: Array
    score: Score
    early_stopping: bool

    def random_networks(self, count: int, copies: int = 0) -> MLP:
        self.on_all_rows, self.per_fold = count, min(count, MOST_PER_FOLD)
        return super().random_networks(count + self.per_fold * len(self.folds), copies)

    def row_weights(self, networks: int) -> Array:
        weight, held_out = super().row_weights(networks), self.folds.repeat(self.per_fold, axis=0)
        np.put_along_axis(weight[-len(held_out) :], held_out, 0, axis=1)
        return weight

    @np.errstate(all="ignore")
    def train(self, net: MLP, masks: Masks | None = None) -> None:
        """Train the stack in place. Early stopping keeps the weights that the folds score best."""
        checks = {round(len(self.rates) * (k / CHECKS) ** 2) for k in range(CHECKS + 1)}
        losses, scores, best = [], {}, 0
        for step, loss in enumerate(self.descend(net, self.rates, masks), start=1):
            losses.append(loss)
            if step not in checks:
                continue
            scores[step] = self._held_out_loss(net)
            if best == 0 or not self.early_stopping or scores[step] < scores[best]:
                best, kept = step, net.theta.copy()
            elif step > 2 * best + PATIENCE:
                break
        net.theta[:] = kept
        checked, held_out_loss = np.array(list(scores)), np.array(list(scores.values()))
        self.curve = TrainingCurve(np.array(losses), checked, held_out_loss, best)

    def split(self, members: MLP) -> list[MLP]:
        """Cut members by the network they came from: those that saw every row, then each fold's."""
        ends = self.on_all_rows + self.per_fold * np.arange(len(self.folds) + 1)
        each = len(members.theta) // ends[-1]
        return [members.like(theta.copy()) for theta in np.split(members.theta, each * ends[:-1])]

    def _held_out_loss(self, net: MLP) -> float:
        rows = self.folds.repeat(self.per_fold, axis=0)
        out = net.like(net.theta[-len(rows) :])(self.x[rows].astype(np.float32))
        out = out.reshape(len(self.folds), self.per_fold, *out.shape[1:]).mean(axis=1, dtype=float)
        return self.score(out, self.y[self.folds])
