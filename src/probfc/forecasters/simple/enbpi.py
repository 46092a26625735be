"""Ensemble batch prediction intervals (Xu and Xie, 2021): calibration without a held-out set.

Fit the regressor on several bootstrap bags of the lag table. The members whose bag lacks a row
predict it out of sample, so every training row gives an honest residual. The interval is the
ensemble's forecast plus or minus a quantile of the latest residuals. New observations, which no
member has seen, join the residuals, and nothing is refitted.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from probfc._checks import (
    Array,
    Seed,
    as_count,
    as_generator,
    as_level,
    as_seed,
    at_least,
    check_fields,
)
from probfc._run import require_memory, with_progress
from probfc.conformal import split_conformal
from probfc.conformal.bands import Band
from probfc.distributions import Interval, Point
from probfc.distributions.support import support_shown_by
from probfc.forecasters.base import Fitted, Forecaster
from probfc.forecasters.simple.lags import (
    as_lags,
    known_past,
    lag_table,
    lagged_rows,
    training_rows,
)
from probfc.regression import fit_regressor
from probfc.regression.estimator import Predictor
from probfc.scoring._cases import as_side
from probfc.series import Exog, Series


@dataclass(frozen=True)
class EnbPI(Forecaster[Fitted]):
    """A bagged lag model with intervals from its out-of-bag errors.

    Coverage is approximate: it nears 1 - alpha on long series if the errors are stationary and
    soon forget their past, and the model is consistent. There is no finite-sample bound, and no
    feedback from misses. The paper treats one step ahead; beyond that, each member feeds on its
    own medians, and each step is calibrated on the errors made that many steps ahead.

    Parameters
    ----------
    regressor : one of probfc's, or a scikit-learn estimator
        What learns the next value from the lags.
    lags : int or list of int
        `3` means `[1, 2, 3]`.
    alpha : float
        The share of misses allowed.
    members : int
        The number of bootstrap bags.
    block : int, optional
        The length of the runs of rows drawn into a bag. Left out, the square root of their number.
    window : int
        How many of the latest residuals set the width.
    side : "both", "upper" or "lower"
        A single bound takes all of `alpha`.
    rng : int or Generator
        The seed of the bootstrap.
    progress : bool
        Whether a long fit shows a progress bar.

    References
    ----------
    Xu and Xie (2021), Conformal prediction interval for dynamic time-series, ICML.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> noise = np.random.default_rng(0).normal(size=1000)
    >>> EnbPI(LinearRegression(), lags=2).fit(noise).forecast(2).width.round(1)
    array([3.1, 3.1])
    """

    regressor: Any
    lags: Any
    alpha: float = 0.1
    _: KW_ONLY
    members: int = 20
    block: int | None = None
    window: int = 1000
    side: str = "both"
    rng: Seed = 0
    progress: bool = True

    takes_exog = True

    def __post_init__(self) -> None:
        as_side(self.side)
        check_fields(self, lags=as_lags, alpha=as_level, members=at_least(2))
        check_fields(self, block=as_count, window=as_count, rng=as_seed)

    def _fit(self, history: Series, exog: Exog | None) -> "FittedEnbPI":
        x, y = training_rows(history, exog, self.lags)
        _, complete = lag_table(history, self.lags)
        block = self.block or int(len(y) ** 0.5)
        bags = block_bootstrap(len(y), block, self.members, as_generator(self.rng))
        fits = with_progress(bags, "EnbPI", self.progress, len(bags))
        members = tuple(fit_regressor(self.regressor, x[bag], y[bag]) for bag in fits)
        ticks = history.ticks[complete]
        return FittedEnbPI(self, history, exog, members, tuple(ticks[bag] for bag in bags))


def block_bootstrap(rows: int, block: int, members: int, rng: np.random.Generator) -> list[Array]:
    """The rows of each bag. Every row is in some bag and out of some bag."""
    if block >= rows:
        raise ValueError(f"block is {block}, but there are only {rows} rows; use a shorter one")
    require_memory(3 * rows * members, f"drawing {members:,} bags", "lower members")
    block_of = np.arange(rows) // block  # the last block may be short
    blocks, bags = np.arange(block_of[-1] + 1), []
    for member in range(members):
        # Each block is barred from one bag and promised to the next. The rest is left to chance.
        allowed, promised = blocks % members != member, (blocks + 1) % members == member
        draws = rng.multinomial(len(blocks), allowed / allowed.sum())
        bags.append(np.arange(rows).repeat(np.maximum(draws, promised)[block_of]))
    return bags


@dataclass(frozen=True, eq=False)
class FittedEnbPI(Fitted[EnbPI]):
    """A fitted `EnbPI`. `bags[m]` holds the times on which `members[m]` was trained."""

    members: tuple[Predictor, ...] = field(repr=False)
    bags: tuple[Array, ...] = field(repr=False)

    def _update(self, history: Series, exog: Exog | None) -> Self:
        return replace(self, history=history, exog=exog)

    def _predict(self, future: Series, exog: Exog | None) -> Interval:
        model, past = self.model, known_past(self.history, self.model.lags)
        steps = len(self.history) - len(past) + len(future)  # counted from the last observation
        start = max(0, len(past) - model.window - max(model.lags) - steps + 1)
        recent, past = self.history[start:], past[start:]
        ensemble = self._out_of_bag(past, recent, future, exog)
        centre = ensemble[:, len(past) :].diagonal()
        errors = recent.values[: len(past)] - ensemble[:, : len(past)]

        band = Band.of(Point(0), model.alpha, "absolute", model.side)
        scores = band.scores(errors[:, -model.window :])
        threshold = [split_conformal(each, model.alpha) for each in scores]
        band = replace(band, low=centre, high=centre, support=support_shown_by(self.history.values))
        return band.interval(threshold)[-len(future) :]

    def _out_of_bag(self, past: Array, recent: Series, future: Series, exog: Exog | None) -> Array:
        """`_from_every_origin`, averaged at each row over the members that never saw that row."""
        rows = len(recent) + len(future)
        steps = rows - len(past)
        require_memory(4 * steps * rows, f"a horizon of {len(future):,}", "ask for fewer steps")
        ticks = np.r_[recent.ticks, future.ticks]
        extra = np.empty((rows, 0)) if exog is None else np.r_[exog.at(recent), exog.at(future)]
        sources = lagged_rows(recent, np.arange(rows), self.model.lags)
        total, voters = np.zeros((steps, rows)), np.zeros(rows)
        for member, bag in zip(self.members, self.bags):
            unseen = ~np.isin(ticks, bag)
            total += unseen * _from_every_origin(member, past, sources, extra)
            voters += unseen
        return total / voters


def _from_every_origin(member: Predictor, past: Array, sources: Array, extra: Array) -> Array:
    """Entry (h, t) is the member's forecast of row t made h + 1 steps before it, or NaN.

    The lags of row t are the rows `sources[t]`, and its other inputs are `extra[t]`.
    """
    rows = len(sources)
    back, has_lags = np.arange(rows)[:, None] - sources, (sources >= 0).all(axis=1)
    # made[0] is the data, and made[h] their h-step forecasts. A lag reads whichever is known.
    made = np.full((rows - len(past) + 1, rows), np.nan)
    made[0, : len(past)] = past
    for h in range(1, len(made)):
        x = np.hstack([made[np.maximum(h - back, 0), sources.clip(0)], extra])
        known = has_lags & ~np.isnan(x).any(axis=1)
        made[h, known] = member.predict(x[known]).median
    return made[1:]
