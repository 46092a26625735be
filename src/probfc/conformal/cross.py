"""CV+ and the jackknife+ (Barber et al., 2021): conformal intervals with no rows set aside.

Cut the rows into folds, and fit one model without each. Row i gets its score sᵢ from the model μᵢ
that did not see it. At a new x, each row then proposes the interval μᵢ(x) ± sᵢ, and

    upper = the k-th smallest of μᵢ(x) + sᵢ,    lower = the k-th largest of μᵢ(x) - sᵢ,

with the conformal rank k. With one fold for each row, this is the jackknife+. For the other scores
of `bands`, a row proposes [low - sᵢ scale, high + sᵢ scale].
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Seed, as_array, as_count, as_generator, as_level
from probfc._run import blocks, require_memory, with_progress
from probfc.conformal.bands import Band, check_options, usual_score
from probfc.conformal.split import TIE, rank
from probfc.distributions import Interval
from probfc.regression.adapters import fit_regressor, is_matrix, observed_as_given, take_rows
from probfc.regression.estimator import Predictor


@dataclass(frozen=True, eq=False)
class CrossCalibrated:
    """What `cross_calibrate` returns.

    Parameters
    ----------
    models : tuple of fitted models
        The one fitted without each fold.
    fold : array of shape (n,)
        The fold of each observed row.
    scores : array of shape (n,)
        Each row's score, under the model that did not see it.
    alpha : float
        The share of outcomes that may fall outside.
    score : str
        "absolute", "scaled" or "cqr".
    side : str
        "both", "upper" or "lower".
    clip : bool
        Whether bounds keep to the support of the predictions.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> cross_calibrate(DummyRegressor(), [0, 1, 2], [0, 2, 4]).scores
    array([3., 0., 3.])
    """

    models: tuple[Predictor, ...] = field(repr=False)
    fold: Array = field(repr=False)
    scores: Array = field(repr=False)
    alpha: float
    score: str
    side: str
    clip: bool

    def predict(self, x: ArrayLike) -> Interval:
        """The CV+ interval at each row of `x`.

        Parameters
        ----------
        x : array or table of shape (m, features)
            The inputs.

        Returns
        -------
        Interval
            One case for each row.

        Examples
        --------
        >>> from sklearn.dummy import DummyRegressor
        >>> fitted = cross_calibrate(DummyRegressor(), [0, 1, 2], [0, 2, 4], alpha=0.25)
        >>> fitted.predict([1]).width.round(6)
        array([8.])
        """
        first = self._band(self.models[0], x)
        shape = (len(first.low), len(self.models))
        work = f"predicting {shape[0]:,} rows with {shape[1]:,} models"
        require_memory(8 * shape[0] * shape[1], work, "predict fewer rows at a time")
        low, high, scale = np.empty((3, *shape))
        for j, model in enumerate(self.models):
            band = self._band(model, x) if j else first
            low[:, j], high[:, j], scale[:, j] = band.low, band.high, band.scale
        # The k-th largest of low - s is minus the k-th smallest of -low + s.
        lower, upper = -self._kth_proposal(-low, scale), self._kth_proposal(high, scale)
        band = replace(first, low=lower, high=upper)
        return (band if self.clip else band.unclipped(True)).interval(0)

    def _band(self, model: Predictor, x: ArrayLike) -> Band:
        return Band.of(model.predict(x), self.alpha, self.score, self.side)

    def _kth_proposal(self, edge: Array, scale: Array) -> Array:
        """The k-th smallest of edge + sᵢ scale. Both have a column for each fold."""
        k, bound = rank(len(self.scores), self.alpha), np.full(len(edge), np.inf)
        if k > len(self.scores):
            return bound
        order = np.argsort(self.scores)
        scores, fold = self.scores[order], self.fold[order]
        scores = scores * (1 + np.copysign(TIE, scores))  # an outcome that ties must lie inside
        scale = np.maximum(scale, np.finfo(float).tiny)  # an infinite score times 0 is infinite
        first, end = _in_doubt(edge, scale, scores, k)
        for rows in blocks(len(edge), int(np.max(end - first)), floats=2**16):
            near = slice(first[rows].min(), end[rows].max())
            proposals = edge[rows][:, fold[near]] + scores[near] * scale[rows][:, fold[near]]
            bound[rows] = np.partition(proposals, k - 1 - near.start)[:, k - 1 - near.start]
        return bound


def _in_doubt(edge: Array, scale: Array, ordered: Array, k: int) -> tuple[Array, Array]:
    """For each x, the range of sorted scores that could give the k-th smallest proposal.

    If the models agreed, it would be the k-th score's. A score further from that one than they
    disagree stays on its own side, so it need only be counted.
    """
    kth = ordered[k - 1]
    if np.isinf(kth):
        return np.zeros(len(edge), int), np.full(len(edge), len(ordered))
    with np.errstate(over="ignore"):
        reach = np.ptp(edge + kth * scale, axis=1) / scale.min(axis=1)
    return ordered.searchsorted(kth - reach), ordered.searchsorted(kth + reach, "right")


def cross_calibrate(
    regressor: object,
    x: ArrayLike,
    y: ArrayLike,
    alpha: float = 0.1,
    folds: int = 10,
    *,
    score: str | None = None,
    side: str = "both",
    rng: Seed = 0,
    progress: bool = True,
) -> CrossCalibrated:
    """Fit a regressor and give it conformal intervals, both on the same rows, by CV+.

    On exchangeable rows the coverage is usually close to 1 - alpha. What is proved, for any model,
    is 1 - 2 alpha for the jackknife+, and at most √(2 / n) less with fewer folds.

    Parameters
    ----------
    regressor : regressor
        One of ours, or a scikit-learn estimator or Pipeline. It is fitted once for each fold.
    x : array or table of shape (n, features)
        The inputs.
    y : array of shape (n,)
        The targets. Rows with NaN are skipped.
    alpha : float
        The share of outcomes that may fall outside.
    folds : int
        How many folds. As many as there are rows, or more, gives the jackknife+.
    score : str, optional
        "absolute", "scaled" or "cqr", chosen as by `calibrate` if it is left out.
    side : str
        "both", or "upper" or "lower" for a single bound that takes all of `alpha`.
    rng : int or Generator
        The seed that deals the rows into folds.
    progress : bool
        Whether a long fit shows a progress bar.

    Returns
    -------
    CrossCalibrated
        A model whose `predict` gives an `Interval`. With under 1 / alpha - 1 rows it is infinite.

    References
    ----------
    Barber, Candès, Ramdas and Tibshirani (2021), "Predictive inference with the jackknife+".

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> fitted = cross_calibrate(LinearRegression(), range(6), [0, 2, 1, 4, 3, 5], alpha=0.2)
    >>> np.round(fitted.predict([2.5]).interval(), 1).ravel()
    array([1., 4.])
    """
    alpha, folds = as_level(alpha, "alpha"), as_count(folds, "folds", minimum=2)
    check_options(score, side)
    x = x if hasattr(x, "columns") or is_matrix(x) else np.atleast_1d(as_array(x, "x"))
    inputs, y = observed_as_given(x, y, minimum=2)
    folds = min(folds, len(y))
    fold = as_generator(rng).permutation(len(y)) % folds
    models, scores, clip = [], np.empty(len(y)), True
    for j in with_progress(range(folds), "folds", progress, folds):
        rest, held_out = np.flatnonzero(fold != j), np.flatnonzero(fold == j)
        models.append(fit_regressor(regressor, take_rows(inputs, rest), y[rest]))
        predictions = models[j].predict(take_rows(inputs, held_out))
        score = score or usual_score(predictions)
        band = Band.of(predictions, alpha, score, side)
        scores[held_out] = band.scores(y[held_out])
        clip = clip and not band.support.excludes(y[held_out]).any()
    return CrossCalibrated(tuple(models), fold, scores, alpha, str(score), side, clip)
