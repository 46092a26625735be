"""Split conformal prediction around any fitted regressor.

Score the model on rows that it was not fitted on, take the score of conformal rank, and widen every
later prediction by that threshold. With `mondrian` each group has a threshold of its own, and with
`weighted` each new row has.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_level, as_vector
from probfc.conformal.bands import Band, check_options, usual_score
from probfc.conformal.mondrian import rows_by_group
from probfc.conformal.split import threshold_at
from probfc.conformal.weighted import WeightedScores, as_weights
from probfc.distributions import Interval
from probfc.regression import as_fitted
from probfc.regression.estimator import Predictor

OfRows = Callable[[Any], ArrayLike]  # from an array or a table, to one value for each row
Threshold = float | WeightedScores
EVERY_ROW = slice(None)


@dataclass(frozen=True)
class Calibrated:
    """What `calibrate` returns.

    Parameters
    ----------
    model : fitted model
        The one that was calibrated.
    threshold : float, or dict of them
        The score of conformal rank; with `group`, that of each label. With `weight` it depends on
        the new row, and the weighted scores stand in its place.
    alpha : float
        The share of outcomes that may fall outside.
    score : str
        "absolute", "scaled" or "cqr".
    side : str
        "both", "upper" or "lower".
    clip : bool
        Whether bounds keep to the support of the predictions.
    weight : function or None
        As given to `calibrate`.
    group : function or None
        As given to `calibrate`.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> zero = DummyRegressor().fit([[0]], [0])
    >>> calibrate(zero, [1, 2, 3], [1, 2, 9], alpha=0.5, group=lambda x: x > 2).threshold
    {False: 2.0, True: 9.0}
    """

    model: Predictor
    threshold: Threshold | dict[Hashable, Threshold]
    alpha: float
    score: str
    side: str
    clip: bool = True
    weight: OfRows | None = None
    group: OfRows | None = None

    def predict(self, x: ArrayLike) -> Interval:
        """The conformal interval at each row of `x`.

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
        >>> zero = DummyRegressor().fit([[0]], [0])
        >>> calibrate(zero, [1, 2, 3], [1, 2, 9], alpha=0.5).predict([4]).upper
        array([2.])
        """
        band = Band.of(self.model.predict(x), self.alpha, self.score, self.side)
        band = band if self.clip else band.unclipped(True)
        if isinstance(self.threshold, float):
            return band.interval(self.threshold)
        weights, groups = _weights_and_groups(self.weight, self.group, x, len(band.low))
        known = self.threshold if isinstance(self.threshold, dict) else {None: self.threshold}
        thresholds = np.empty(len(band.low))
        for label, rows in groups.items():
            own = known.get(label, np.inf)
            if isinstance(own, WeightedScores):
                thresholds[rows] = own.threshold(weights[rows], self.alpha)
            else:
                thresholds[rows] = own
        return band.interval(thresholds)


def _weights_and_groups(
    weight: OfRows | None, group: OfRows | None, x: ArrayLike, rows: int
) -> tuple[Array, dict]:
    """Each row's weight, and the rows of each group. Left out, they are 1 and one group."""
    x = x if hasattr(x, "shape") else np.asarray(x)
    weights = np.ones(rows) if weight is None else as_weights(weight(x), rows)
    return weights, {None: EVERY_ROW} if group is None else rows_by_group(group(x), rows)


def calibrate(
    fitted: object,
    x_cal: ArrayLike,
    y_cal: ArrayLike,
    alpha: float = 0.1,
    *,
    score: str | None = None,
    side: str = "both",
    weight: OfRows | None = None,
    group: OfRows | None = None,
) -> Calibrated:
    """Give a fitted regressor intervals that cover with probability at least 1 - alpha.

    That holds for any model, on average over cases, if the calibration rows were not used to fit
    it and are exchangeable with the new ones. It does not hold at each `x`, nor under drift. With
    fewer than 1 / alpha - 1 rows the intervals are infinite.

    Parameters
    ----------
    fitted : fitted model
        One of our fitted regressors, or a fitted scikit-learn estimator.
    x_cal : array or table of shape (n, features)
        The calibration inputs.
    y_cal : array of shape (n,)
        Their outcomes. Rows with NaN are skipped.
    alpha : float
        The share of outcomes that may fall outside.
    score : str, optional
        "absolute", "scaled" or "cqr". Left out, it is CQR for `Quantiles` and an `Interval`,
        absolute if a prediction has no spread, and otherwise the error over its standard deviation.
    side : str
        "both", or "upper" or "lower" for a single bound that takes all of `alpha`.
    weight : function, optional
        For weighted conformal prediction. `weight(x)` gives each row's likelihood ratio: the
        density of new inputs over that of the calibration inputs, up to a constant factor.
    group : function, optional
        For Mondrian conformal prediction. `group(x)` gives each row a label, and the coverage then
        holds in each group. One with too few rows, or none, gets infinite intervals.

    Returns
    -------
    Calibrated
        A model whose `predict` gives an `Interval`, inside the predictions' support unless `y_cal`
        leaves it.

    References
    ----------
    Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018), "Distribution-free predictive inference
    for regression".

    Romano, Patterson and Candès (2019), "Conformalized quantile regression".

    Tibshirani, Barber, Candès and Ramdas (2019), "Conformal prediction under covariate shift".

    Vovk (2013), "Conditional validity of inductive conformal predictors".

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> line = LinearRegression().fit([[0], [1]], [0, 1])
    >>> interval = calibrate(line, [1, 2, 3], [2, 1, 5], alpha=0.25).predict([10])
    >>> interval.lower.round(6), interval.upper.round(6)
    (array([8.]), array([12.]))
    """
    alpha, model = as_level(alpha, "alpha"), as_fitted(fitted)
    check_options(score, side)
    for name, function in {"weight": weight, "group": group}.items():
        if not (function is None or callable(function)):
            raise TypeError(f"{name} must be a function of x, since new rows need theirs too")
    y, predictions = as_vector(y_cal, "y_cal", missing=True), model.predict(x_cal)
    if predictions.shape != y.shape:
        raise ValueError(
            f"x_cal has {predictions.shape[0]} rows but y_cal has {len(y)}; they must match"
        )
    if np.isnan(y).all():
        raise ValueError("y_cal has no observed value; give outcomes to calibrate on")
    score = score or usual_score(predictions)
    band = Band.of(predictions, alpha, score, side)
    clip = not band.support.excludes(y).any()  # a support that the outcomes leave is wrong
    scores, (weights, groups) = band.scores(y), _weights_and_groups(weight, group, x_cal, len(y))
    if not (counted := ~np.isnan(y) & (weights > 0)).any():
        raise ValueError("weight(x) is 0 at every calibration row; some must be like the new ones")

    def threshold_of(rows: Array | slice) -> Threshold:
        own = scores[rows][counted[rows]]
        if weight is None or not len(own):
            return threshold_at(np.sort(own), alpha)
        return WeightedScores.of(own, weights[rows][counted[rows]])

    thresholds = {label: threshold_of(rows) for label, rows in groups.items()}
    threshold = thresholds[None] if group is None else thresholds
    return Calibrated(model, threshold, alpha, score, side, clip, weight, group)
