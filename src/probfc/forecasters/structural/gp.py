"""The GP alone, from a history to a forecast in the data's units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probfc._checks import Array
from probfc._linalg import square_root
from probfc._run import one_blas_thread, require_memory
from probfc.distributions import Distribution, Mixture, Normal
from probfc.distributions.quantile_function import LEVELS, QuantileFunction
from probfc.forecasters.seasons import periods_of
from probfc.forecasters.structural.closures import Closures
from probfc.forecasters.structural.design import Design
from probfc.forecasters.structural.holidays import HolidayMap
from probfc.forecasters.structural.inputs import Inputs, Rows
from probfc.forecasters.structural.intermittent import Intermittent
from probfc.forecasters.structural.learned import Learned, Prior
from probfc.forecasters.structural.learning import Learner, learn
from probfc.forecasters.structural.posterior import BlockPosterior
from probfc.forecasters.structural.predictive import Predictive
from probfc.forecasters.structural.sharing import needed_by
from probfc.forecasters.structural.shocks import shocks_at
from probfc.forecasters.structural.spread import MASSES, Spread
from probfc.forecasters.support import SupportLike, read_support
from probfc.series import Exog, Series

FLOATS_A_STEP = 500  # what a forecast and its quantiles need at their peak
STALE = 0.02  # an update learns anew once the history has grown by this share
MISFIT = 4.0  # or once it multiplies σ² by this much
FEW_COUNTS = 10  # over about this many, the spread may fall below Poisson's


@dataclass(frozen=True, eq=False)
class ConditionedGP:
    """What was learned from a history, and all that a forecast needs of its values."""

    posterior: BlockPosterior
    spread: Spread
    closures: Closures
    intermittent: Intermittent | None
    index: Array  # the rows of the history that count
    t: Array  # and their times
    lockdowns: Array  # the times of the rows that were left out, though the series ran
    learned_until: float

    @classmethod
    @one_blas_thread()  # the matrices are small, so threads would only wait for each other
    def of(
        cls,
        history: Series,
        exog: Exog | None,
        stated: SupportLike,
        holidays: HolidayMap | None,
        prior: Prior,
    ) -> Self:
        """Learn from a history."""
        inputs, y = Inputs.of(history, holidays), history.values
        rows, support = inputs.at(history, exog), read_support(y, stated)
        closures = Closures.of(rows, y, periods_of(history, inputs.step, search=False))
        rows = rows[~np.isnan(y) & ~closures.skipped]
        running = history.with_values(np.where(closures.skipped, np.nan, y))
        design = Design.of(inputs, periods_of(running, inputs.step), rows.t)
        learned, lockdowns = learn(design, rows, support, stated != "real", needed_by(prior, rows))
        rows = rows[~np.isin(rows.t, lockdowns)]
        return cls._given(learned, rows, closures, lockdowns, rows.t[-1])

    @classmethod
    def _given(
        cls, learned: Learned, rows: Rows, closures: Closures, lockdowns: Array, until: float
    ) -> Self:
        used, edges = learned.design.blocks(rows.t)
        posterior = BlockPosterior.of(learned, rows[used[edges[-2] :]])

        def one_step(k: int) -> Distribution:
            mean, std = posterior.one_step()
            return learned.scale.restore(Normal(mean[-k:], std[-k:]), learned.support)

        demand = Intermittent.of(rows.values[-learned.design.block :], one_step, learned.support)
        spread, closures = Spread.of(posterior), closures.under(learned.prior, rows)
        return cls(posterior, spread, closures, demand, rows.index, rows.t, lockdowns, until)

    @property
    def learned(self) -> Learned:
        """The scale, the amplitudes and the regression."""
        return self.posterior.learned

    def rows(self, series: Series, exog: Exog | None) -> Rows:
        """The rows for the times of a series."""
        return self.learned.design.inputs.at(series, exog)

    @one_blas_thread()
    def updated(self, history: Series, exog: Exog | None, stated: SupportLike) -> Self | None:
        """The same for a history that has grown a little, or None if all must be learned anew."""
        learned, rows, y = self.learned, self.rows(history, exog), history.values
        added = np.sum(rows.t > self.learned_until)
        if not 0 < added <= min(STALE * len(self.t), learned.design.window / 2):
            return None
        closures = Closures.of(rows, y, periods_of(history, rows.inputs.step, search=False))
        rows = rows[~np.isnan(y) & ~closures.skipped & ~np.isin(rows.t, self.lockdowns)]
        x, old = rows.regressors()[rows.index], rows.t <= self.learned_until
        if old.sum() < len(self.t) / 2 or read_support(y, stated) != learned.support:
            return None
        starts_to_vary = (np.ptp(x[old], axis=0) == 0) & (np.ptp(x, axis=0) > 0)
        off_scale = learned.scale.power < 1 and rows.values.min() <= learned.scale.origin
        if starts_to_vary.any() or off_scale:
            return None
        learner = Learner(learned, rows)
        learner.select(None)
        new = self._given(learner.learned, rows, closures, self.lockdowns, self.learned_until)
        return new if new.posterior.sigma2 < MISFIT * self.posterior.sigma2 else None

    def predictive(self, future: Rows) -> Predictive:
        """The forecast of z."""
        posterior, steps, learned = self.posterior, len(future), self.learned
        floats = steps * (FLOATS_A_STEP + 3 * len(learned.beta))
        require_memory(floats, f"a horizon of {steps:,}", "ask for fewer steps")
        mean, variance, R = posterior.moments(future.t, learned.columns(future))
        variance *= self.spread.variance_factor(future.t, self.t[-1])
        std = np.sqrt(variance + posterior.doubt(R))
        if learned.support.counts:  # a few alike are no proof that they cannot vary
            last = learned.scale.undo(posterior.z[-1]).clip(0)
            poisson = np.sqrt(last) * np.exp(learned.scale.log_slope(last))
            fading = np.exp(-((len(self.t) / FEW_COUNTS) ** 2))
            std = np.maximum(std, fading * poisson / np.median(self.spread.factors))
        loadings = R @ square_root(learned.covariance / posterior.sigma2) if R.size else R
        shocks = shocks_at(posterior, self.t, future.t)
        return Predictive(
            posterior.process, future.t, loadings, mean, std, self.spread.factors, shocks
        )

    def restore(self, predictive: Predictive) -> Distribution:
        """The forecast of y, while the series runs."""
        forecast = self.learned.scale.restore(predictive.mixture(), self.learned.support)
        return self.intermittent.mixed_with(forecast) if self.intermittent else forecast

    def one_step_errors(self, length: int) -> Array:
        """The standardised errors on the latest rows of a history of this length, and else NaN."""
        count, errors = min(len(self.t) - 2, self.learned.design.block), np.full(length, np.nan)
        errors[self.index[-count:]] = self.posterior.one_step_errors[-count:]
        return errors

    @one_blas_thread()
    def backtest(
        self, history: Series, exog: Exog | None, ends: Array, horizon: int
    ) -> QuantileFunction:
        """The forecasts (origins, horizon) from each `history[:end]`, were the series running."""
        learned, block = self.learned, self.learned.design.block
        origins = self.index.searchsorted(ends).clip(1, len(self.t) - 1)
        # A step without a value has no outcome to judge, so the next one's forecast stands in.
        targets = self.index[:-1].searchsorted(ends[:, None] + np.arange(horizon))
        targets, hidden = np.maximum(targets, origins[:, None]), len(self.t) - len(self.posterior.t)
        mean, std = np.empty((2, *targets.shape))
        # The last block has the latest origins. Each earlier stretch of them gets a block.
        stretch = (len(self.t) - origins) // block * (hidden > 0)
        for k in np.unique(stretch):
            own, posterior, first = stretch == k, self.posterior, hidden
            if k:
                first, end = max(origins[own].min() - block, 0), targets[own].max() + 1
                posterior = BlockPosterior.of(
                    learned, self.rows(history, exog)[self.index[first:end]]
                )
            mean[own], std[own] = posterior.backtest(origins[own] - first, targets[own] - first)
        std *= np.sqrt(self.spread.at_phase(self.t[targets]))
        scores = Mixture(0 * MASSES, self.spread.factors, MASSES).quantile(LEVELS)
        values = learned.scale.undo(mean[..., None] + std[..., None] * scores)
        if self.intermittent:
            values = self.intermittent.averaged_with(values, len(self.t) - origins)
        return QuantileFunction(values, learned.support)
