"""Any regressor as a forecaster: the next value from the last few.

There are two ways to look further than one step.

Direct: fit one model for each step. Each learns its own spread, but none knows the others, so
there are no paths.

Recursive: draw the next value from the one-step model, treat it as observed, and go on. Feeding
back draws, not the mean, is what makes the spread grow. A model that predicts only a point draws
from its own past errors: the residual bootstrap.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from probfc._checks import Array, Seed, as_count, as_generator, as_seed, at_least, check_fields
from probfc._run import with_progress
from probfc.distributions import Distribution, Interval, Paths, Point, Quantiles, stack
from probfc.forecasters.base import Fitted, Forecaster
from probfc.forecasters.simple.lags import as_lags, known_past, lagged_rows, recurse, training_rows
from probfc.regression import fit_regressor
from probfc.series import Exog, Series


@dataclass(frozen=True)
class OnLags(Forecaster):
    """Regress each value on earlier ones, followed by the columns of `exog` at its own time.

    Parameters
    ----------
    regressor : one of probfc's, or a scikit-learn estimator
        What learns the next value from the lags. It may predict any form of distribution.
    lags : int or list of int
        `3` means `[1, 2, 3]`. Lag 1 is the latest value known when the forecast is made.
    horizon : int, optional
        Fit one model for each step up to this. Left out, one model is simulated recursively.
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
    members: int = 999
    rng: Seed = 0
    progress: bool = True

    takes_exog = True

    def __post_init__(self) -> None:
        check_fields(self, lags=as_lags, horizon=as_count, members=at_least(2), rng=as_seed)

    def _fit(self, history: Series, exog: Exog | None) -> "FittedOnLags":
        steps = range(1, (self.horizon or 1) + 1)
        x, _ = training_rows(history, exog, self.lags, steps[-1])  # too short? Say so at once.
        fits = with_progress(steps, "OnLags", self.progress, len(steps))
        regressors = tuple(self._fit_step(history, exog, step) for step in fits)
        if self.horizon:
            return Direct(self, history, exog, regressors, (history, exog))
        form = regressors[0].predict(x[-1:])
        if isinstance(form, Point):
            return Recursive(self, history, exog, regressors, self._held_out_errors(history, exog))
        if isinstance(form, Quantiles | Interval):
            raise ValueError(
                f"the regressor predicts {type(form).__name__}, with no tails to draw paths from; "
                "give OnLags a horizon= to fit one model for each step"
            )
        return Recursive(self, history, exog, regressors, None)

    def _held_out_errors(self, history: Series, exog: Exog | None) -> Array:
        """The errors on the last third of the rows, of a model that has not seen them.

        Those of a tree on the rows that it learned from are far too small.
        """
        x, y = training_rows(history, exog, self.lags)
        cut = len(y) - max(len(y) // 3, 1)
        return y[cut:] - fit_regressor(self.regressor, x[:cut], y[:cut]).predict(x[cut:]).mean

    def _fit_step(self, history: Series, exog: Exog | None, step: int) -> Any:
        return fit_regressor(self.regressor, *training_rows(history, exog, self.lags, step))


@dataclass(frozen=True, eq=False)
class FittedOnLags(Fitted):
    """A fitted `OnLags`. `regressors[h - 1]` looks h steps ahead."""

    regressors: tuple[Any, ...]

    def _update(self, history: Series, exog: Exog | None) -> Self:
        moved = replace(self, history=history, exog=exog)
        regressors = (moved._condition(each, h) for h, each in enumerate(self.regressors, start=1))
        return replace(moved, regressors=tuple(regressors))

    def _condition(self, regressor: Any, step: int) -> Any:
        if not hasattr(regressor, "condition"):
            return regressor
        return regressor.condition(*training_rows(self.history, self.exog, self.model.lags, step))


@dataclass(frozen=True, eq=False)
class Direct(FittedOnLags):
    """One model for each step."""

    _training: tuple[Series, Exog | None] = field(repr=False)
    # Models past the horizon are fitted when first needed, and kept through every update.
    _further: dict[int, Any] = field(default_factory=dict, repr=False)

    def _predict(self, future: Series, exog: Exog | None) -> Distribution:
        if len(future) > self.model.horizon:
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
        models = map(self._regressor_for, steps.tolist())
        return stack(model.predict(row[None]) for model, row in zip(models, x))[:, 0]

    def _regressor_for(self, step: int) -> Any:
        if step <= len(self.regressors):
            return self.regressors[step - 1]
        if step not in self._further:
            self._further[step] = self.model._fit_step(*self._training, step)
        return self._condition(self._further[step], step)


@dataclass(frozen=True, eq=False)
class Recursive(FittedOnLags):
    """One model, fed its own draws."""

    errors: Array | None = field(repr=False)  # of a regressor that has no spread of its own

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
