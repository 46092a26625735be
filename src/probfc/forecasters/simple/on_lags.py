"""Any regressor as a forecaster: the next value from the last few.

There are two ways to look further than one step.

Direct: fit one model for each step. Each learns its own spread, but none knows the others, so
there are no paths.

Recursive: draw the next value from the one-step model, treat it as observed, and go on. Feeding
back draws, not the mean, is what makes the spread grow. A model that predicts only a point draws
from its own past errors: the residual bootstrap.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from probfc._checks import (
    Array,
    Seed,
    as_count,
    as_flag,
    as_generator,
    as_seed,
    at_least,
    check_fields,
)
from probfc._run import require_memory, with_progress
from probfc.distributions import Distribution, Interval, Paths, Point, Quantiles, stack
from probfc.forecasters.base import Fitted, Forecaster, Learned
from probfc.forecasters.batches import in_groups
from probfc.forecasters.panel.data import PanelData
from probfc.forecasters.panel.runner import Runner
from probfc.forecasters.simple.lags import (
    as_lags,
    known_past,
    lag_table,
    lagged_rows,
    recurse,
    training_rows,
)
from probfc.forecasters.simple.shared_lags import SharedLags
from probfc.regression import fit_regressor
from probfc.regression.estimator import Predictor
from probfc.series import Exog, Series

Training = Sequence[tuple[Series, Exog | None]]  # one series, or all those of a panel
FEWEST_ERRORS = 10  # a series with fewer of its own draws from those of the panel


@dataclass(frozen=True)
class OnLags(Forecaster[Fitted]):
    """Regress each value on earlier ones, followed by the columns of `exog` at its own time.

    Parameters
    ----------
    regressor : one of probfc's, or a scikit-learn estimator
        What learns the next value from the lags. It may predict any form of distribution.
    lags : int or list of int
        `3` means `[1, 2, 3]`. Lag 1 is the latest value known when the forecast is made.
    horizon : int, optional
        Fit one model for each step up to this. Left out, one model is simulated recursively.
    shared : bool
        Train one regressor on all the series of a panel, each divided by its mean size.
    members : int
        The number of simulated paths.
    rng : int or Generator
        The seed of the simulation.
    progress : bool
        Whether a long fit shows a progress bar.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> OnLags(LinearRegression(), lags=2).fit([1, 1, 2, 3, 5, 8]).forecast(3).mean.round(6)
    array([13., 21., 34.])
    """

    regressor: Any
    lags: Any
    horizon: int | None = None
    _: KW_ONLY
    shared: bool = False
    members: int = 999
    rng: Seed = 0
    progress: bool = True

    takes_exog = True

    def __post_init__(self) -> None:
        check_fields(self, lags=as_lags, horizon=as_count, members=at_least(2), rng=as_seed)
        check_fields(self, shared=as_flag)

    @property
    def learns_across(self) -> bool:
        """Whether a series' forecast depends on the others in its panel."""
        return self.shared

    def _learn(self, data: PanelData, runner: Runner) -> Learned:
        # If no series is long enough to train on, each will say so when it is fitted alone.
        shared = SharedLags.learn(self, data) if self.shared else None
        return shared or replace(self, shared=False), {}

    def _fit(self, history: Series, exog: Exog | None) -> Fitted:
        return self._fit_as_panel(history, exog) if self.shared else self._train([(history, exog)])

    def _train(self, training: Training) -> "FittedOnLags":
        """The regressors that these series teach, as a fit to the first."""
        steps, first = range(1, (self.horizon or 1) + 1), training[0]
        x, _ = training_rows(*first, self.lags, steps[-1])  # too short? Say so at once.
        rows = sum(len(history) for history, _ in training)
        require_memory(3 * rows * x.shape[1], "the table of lags", "use fewer lags or series")
        fits = with_progress(steps, "OnLags", self.progress, len(steps))
        regressors = tuple(self._fit_step(training, step) for step in fits)
        if self.horizon:
            return Direct(self, *first, regressors, Further(training))
        form = regressors[0].predict(x[-1:])
        if isinstance(form, Quantiles | Interval):
            raise ValueError(
                f"the regressor predicts {type(form).__name__}, with no tails to draw paths from; "
                "give OnLags a horizon= to fit one model for each step"
            )
        if not isinstance(form, Point):
            return Recursive(self, *first, regressors, None, None)
        # A tree's errors on the rows that it learned from are far too small, so hold some out.
        early, late = zip(*(_held_out(*training_rows(*each, self.lags)) for each in training))
        judge, (x, y) = fit_regressor(self.regressor, *_stacked(early)), _stacked(late)
        errors = y - judge.predict(x).mean
        return Recursive(self, *first, regressors, errors, judge if self.shared else None)

    def _fit_step(self, training: Training, step: int) -> Predictor:
        tables = [training_rows(*each, self.lags, step) for each in training]
        return fit_regressor(self.regressor, *_stacked(tables))


def _held_out(x: Array, y: Array) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """The first two thirds of the rows, and the last third."""
    cut = len(y) - max(len(y) // 3, 1)
    return (x[:cut], y[:cut]), (x[cut:], y[cut:])


def _stacked(tables: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.vstack([x for x, _ in tables]), np.concatenate([y for _, y in tables])


@dataclass(frozen=True, eq=False)
class FittedOnLags(Fitted[OnLags]):
    """A fitted `OnLags`. `regressors[h - 1]` looks h steps ahead."""

    regressors: tuple[Predictor, ...]

    def _for(self, history: Series, exog: Exog | None) -> Self:
        """The same regressors, to forecast another series."""
        return replace(self, history=history, exog=exog)

    def _update(self, history: Series, exog: Exog | None) -> Self:
        moved = replace(self, history=history, exog=exog)
        regressors = (moved._condition(each, h) for h, each in enumerate(self.regressors, start=1))
        return replace(moved, regressors=tuple(regressors))

    def _condition(self, regressor: Predictor, step: int) -> Predictor:
        if self.model.shared or not hasattr(regressor, "condition"):
            return regressor
        return regressor.condition(*training_rows(self.history, self.exog, self.model.lags, step))


@dataclass(frozen=True, eq=False)
class Further:
    """Models past the horizon, fitted when first needed, and kept through every update."""

    training: Training
    regressors: dict[int, Predictor] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Direct(FittedOnLags):
    """One model for each step."""

    _further: Further = field(repr=False)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        return self._predict_many([self], [future], [exog])[0]

    @classmethod
    def _predict_many(
        cls, fits: Sequence[Self], futures: Sequence[Series], exogs: Sequence[Exog | None]
    ) -> list[Distribution]:
        """Each regressor is called once, on the rows of all the series that share it."""
        asked = list(map(cls._rows_ahead, fits, futures, exogs))
        cases = [(fit, h, row) for fit, (x, steps) in zip(fits, asked) for h, row in zip(steps, x)]
        shares = ((fit._further if fit.model.shared else fit, h) for fit, h, _ in cases)
        made = iter(in_groups(shares, _predict_rows, *zip(*cases)))
        return [stack(islice(made, len(future))) for future in futures]

    def _rows_ahead(self, future: Series, exog: Exog | None) -> tuple[Array, list[int]]:
        """The inputs for each future time, and how many steps ahead it is."""
        if len(future) > len(self.regressors):
            raise ValueError(
                f"horizon is {len(future)}, but OnLags was fitted for horizon={self.model.horizon}"
            )
        past = known_past(self.history, self.model.lags)
        rows = len(self.history) + np.arange(len(future))
        # Steps count from the last observation, so missing values at the end push them all out.
        steps = rows - len(past) + 1
        x = past[lagged_rows(self.history, rows, self.model.lags, steps[:, None]).clip(0)]
        if exog is not None:
            x = np.hstack([x, exog.at(future)])
        return x, steps.tolist()

    def _regressor_for(self, step: int) -> Predictor:
        if step <= len(self.regressors):
            return self.regressors[step - 1]
        further = self._further
        if step not in further.regressors:
            further.regressors[step] = self.model._fit_step(further.training, step)
        return self._condition(further.regressors[step], step)


def _predict_rows(fits: Sequence[Direct], steps: Sequence[int], x: Sequence[Array]) -> Distribution:
    return fits[0]._regressor_for(steps[0]).predict(np.array(x)).marginals()


@dataclass(frozen=True, eq=False)
class Recursive(FittedOnLags):
    """One model, fed its own draws."""

    errors: Array | None = field(repr=False)  # of a regressor that has no spread of its own
    # A shared regressor that has not seen the latest rows.
    _judge: Predictor | None = field(repr=False)

    def _for(self, history: Series, exog: Exog | None) -> Self:
        moved = super()._for(history, exog)
        if self._judge is None or lag_table(history, self.model.lags)[1].sum() < 3 * FEWEST_ERRORS:
            return moved
        _, (x, y) = _held_out(*training_rows(history, exog, self.model.lags))
        return replace(moved, errors=y - self._judge.predict(x).mean)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        rng = as_generator(self.model.rng)

        def draw(x: Array) -> Array:
            predicted = self.regressors[0].predict(x)
            if self.errors is None:
                # Rows are separate futures, so their draws must not be joint.
                return predicted.marginals().sample(1, rng)[:, 0]
            # Each error also counts upside down, which centres the paths on the model.
            errors = rng.choice(self.errors, len(x) // 2)
            return predicted.mean + np.concatenate([errors, -errors, np.zeros(len(x) % 2)])

        return Paths(recurse(draw, self.history, future, exog, self.model.lags, self.model.members))
