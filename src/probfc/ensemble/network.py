"""What every network method shares: its options, standardised data and one training run."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import (
    Array,
    Columns,
    Seed,
    as_count,
    as_generator,
    as_positive,
    as_seed,
    as_training,
    scale_of,
)
from probfc._run import require_memory
from probfc.ensemble.heads import Head
from probfc.ensemble.mlp import ACTIVATIONS, MLP, count_weights
from probfc.ensemble.training import Trainer, TrainingCurve, choose_folds

MOST_STEPS = 2000
WEIGHT_DECAY = 0.02


@dataclass(frozen=True)
class Units:
    """The map between the data's units and the standardised ones in which networks work."""

    columns: Columns
    x_mean: Array
    x_scale: Array
    y_mean: float
    y_scale: float

    @classmethod
    def standardize(cls, x: ArrayLike, y: ArrayLike) -> tuple[Self, Array, Array]:
        """The units of training data, and its observed rows in standard form."""
        features, targets = as_training(x, y, minimum=3)
        x_mean, x_scale = features.mean(axis=0), np.array([scale_of(c) for c in features.T])
        y_scale = scale_of(targets)
        if np.ptp(targets) < 1e-12 * y_scale:  # a constant leaves no room for doubt of its own size
            y_scale *= 1e-7
        units = cls(Columns.of(x), x_mean, x_scale, float(targets.mean()), y_scale)
        return units, (features - x_mean) / x_scale, (targets - units.y_mean) / units.y_scale

    def read(self, x: ArrayLike) -> Array:
        """New inputs in standard form."""
        return (self.columns.read(x) - self.x_mean) / self.x_scale


@dataclass(frozen=True, kw_only=True)
class Network:
    """The options of the network and its training. `DeepEnsemble` describes each."""

    hidden: tuple[int, ...] = (64, 64)
    activation: str = "tanh"
    steps: int | None = None
    learning_rate: float = 0.01
    batch_size: int | None = None
    rng: Seed = 0
    progress: bool = True

    def __post_init__(self) -> None:
        widths = self.hidden if np.iterable(self.hidden) else [self.hidden]
        self._set(hidden=tuple(as_count(width, "hidden") for width in widths))
        self._set(learning_rate=as_positive(self.learning_rate, "learning_rate"))
        for name in ("steps", "batch_size"):
            if getattr(self, name) is not None:
                self._set(**{name: as_count(getattr(self, name), name)})
        require_choice(self.activation, "activation", ACTIVATIONS)
        self._set(rng=as_seed(self.rng))

    def _set(self, **checked: object) -> None:
        vars(self).update(checked)  # the way round `frozen`, for __post_init__ alone

    def _dropout(self) -> float:
        """The share of hidden units that each training row does without."""
        return 0.0

    def _extra_floats(self, weights: int, rows: int) -> int:
        """The memory that the method needs for each network, beyond training it."""
        return 0

    def _train(
        self, x: Array, y: Array, head: Head, networks: int, per_fold: int
    ) -> tuple[Trainer, TrainingCurve]:
        """Train `networks` on every row and `per_fold` without each fold, all in one stack."""
        rng, n, steps = as_generator(self.rng), len(y), self.steps or MOST_STEPS
        if per_fold:
            folds, decay, batch = choose_folds(n, rng), WEIGHT_DECAY, min(max(n // 32, 64), 512)
            rates = self.learning_rate * (1 + np.cos(np.pi * np.arange(steps) / steps)) / 2
        else:  # the textbook's way: plain Adam at one rate, on all the rows if they are few
            folds, decay, batch = np.empty((0, 0), int), 0.0, 512
            rates = np.full(steps, self.learning_rate)
        count, batch = networks + per_fold * len(folds), min(self.batch_size or batch, n)
        sizes = (x.shape[1], *self.hidden, head.outputs)
        weights = count_weights(sizes)
        require_memory(
            count * (6 * weights + 3 * batch * sum(sizes) + 4 * n + self._extra_floats(weights, n)),
            f"{type(self).__name__} with {count:,} networks of widths {sizes} on {n:,} rows",
            "use fewer members, narrower hidden layers or a smaller batch_size",
        )
        net = MLP.random(count, sizes, self.activation, rng)
        trainer = Trainer(net, head, x, y, folds, per_fold, batch, decay, self._dropout(), rng)
        with np.errstate(all="ignore"):  # an overflow ends as a loss of NaN, which is refused
            curve = trainer.train(rates, per_fold > 0 and self.steps is None, self.progress)
        self._refuse_divergence(curve.loss)
        return trainer, curve

    def _refuse_divergence(self, loss: Array) -> None:
        # On standardised data, every head's loss is below 1 for a network that ignores x.
        if not np.isfinite(loss).all() or np.median(loss) > 2:
            raise ValueError(
                f"training diverged: the loss went from {loss[0]:.3g} to {np.median(loss):.3g}; "
                f"lower learning_rate, which is {self.learning_rate:g}"
            )


def require_choice(value: object, name: str, choices: dict) -> None:
    """Refuse a `value` that is not a key of `choices`."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {list(choices)}, got {value!r}")
