"""Our regressors, made to behave like scikit-learn's.

Ours are descriptions: `fit` returns a new object and leaves the description as it was. A Pipeline
or a grid search throws that result away, and expects the model itself to have changed. `Estimator`
is the box that keeps it. Its `predict` gives numbers, as scikit-learn's scores expect.
"""

import dataclasses
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Columns, as_array, as_vector, refuse_where
from probfc.distributions import Distribution, Quantiles
from probfc.regression.options import nested_options, with_options

if TYPE_CHECKING:
    from sklearn.utils import Tags


class Predictor(Protocol):
    """What a regressor's `fit` returns."""

    def predict(self, x: ArrayLike) -> Distribution:
        """The predictive distribution at each row of `x`."""


class Regressor:
    """The base of our regressors. Each has `fit(x, y)`, whose result predicts a Distribution."""

    def predict(self, x: ArrayLike) -> NoReturn:
        """Refuse: only the result of `fit` predicts.

        Parameters
        ----------
        x : array
            The rows that were asked for.
        """
        self.__sklearn_tags__()

    def __sklearn_tags__(self) -> NoReturn:  # what scikit-learn asks before it uses a model
        name = type(self).__name__
        raise TypeError(
            f"this {name} is not fitted: fit returns the fitted model, so write "
            f"model.fit(x, y).predict(x). In a scikit-learn Pipeline or search, use "
            f"pf.regression.Estimator({name}(...))"
        )

    _skl_callbacks = property(__sklearn_tags__)  # and what a Pipeline asks before it fits one


@dataclasses.dataclass(eq=False)
class Estimator:
    """One of our regressors as a scikit-learn estimator, to end a Pipeline or to be searched over.

    Parameters
    ----------
    regressor : Regressor
        Such as a `GP`. A search reaches its options as "regressor__noise_std", theirs as
        "regressor__kernel__lengthscale", and a sum's terms as "regressor__kernel__0__period".

    Attributes
    ----------
    fitted_ : object
        After `fit`, the fitted regressor.
    n_features_in_ : int
        After `fit`, the number of columns.

    Examples
    --------
    >>> import probfc as pf
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> model = make_pipeline(StandardScaler(), Estimator(pf.QuantileRegression([0.5])))
    >>> model.fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(6)
    array([7.])
    """

    regressor: Any  # scikit-learn wants it kept unchecked until `fit`

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Fit the regressor, and keep the result.

        Parameters
        ----------
        x : array or table of shape (n, features)
            The inputs.
        y : array of shape (n,)
            The targets. As everywhere in scikit-learn, none may be NaN.

        Returns
        -------
        Estimator
            Itself.

        Examples
        --------
        >>> import probfc as pf
        >>> model = Estimator(pf.QuantileRegression([0.5])).fit([0, 1, 2], [1, 3, 5])
        >>> model.fitted_.slopes.round(6)
        array([[2.]])
        """
        if isinstance(self.regressor, type) or not hasattr(self.regressor, "fit"):
            raise TypeError(f"regressor must be like pf.GP(...), got {self.regressor!r}")
        if hasattr(x, "toarray"):
            raise TypeError("x is sparse; give x.toarray(), or ask its encoder for dense output")
        x = x if hasattr(x, "shape") else as_array(x, "x")
        targets = as_vector(y, "y", missing=True)
        refuse_where(np.isnan(targets), targets, "y", "leave those rows out for scikit-learn")
        self.fitted_: Predictor = self.regressor.fit(x, targets)
        self.n_features_in_ = Columns.of(x).count
        return self

    def predict(self, x: ArrayLike) -> Array:
        """One number for each row of `x`.

        Parameters
        ----------
        x : array or table of shape (n, features)
            The inputs.

        Returns
        -------
        array of shape (n,)
            The predictive mean. Quantiles have none, and give their level nearest to the median.

        Examples
        --------
        >>> import probfc as pf
        >>> Estimator(pf.QuantileRegression([0.5])).fit([0, 1, 2], [1, 3, 5]).predict([3]).round(6)
        array([7.])
        """
        d = self.predict_distribution(x)
        if isinstance(d, Quantiles):
            return d.quantile(np.clip(0.5, d.taus[0], d.taus[-1]))
        return np.array(d.mean)  # a copy, which scikit-learn may write to

    def predict_distribution(self, x: ArrayLike) -> Distribution:
        """The predictive distribution at each row of `x`.

        A Pipeline or a search does not pass this call on. Use `as_fitted(pipeline).predict(x)`.

        Parameters
        ----------
        x : array or table of shape (n, features)
            The inputs.

        Returns
        -------
        Distribution
            One case for each row.

        Examples
        --------
        >>> import probfc as pf
        >>> model = Estimator(pf.QuantileRegression([0.5])).fit([0, 1, 2], [1, 3, 5])
        >>> model.predict_distribution([3]).median.round(6)
        array([7.])
        """
        if not hasattr(self, "fitted_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("this Estimator is not fitted; call fit(x, y) first")
        return self.fitted_.predict(x)

    def score(self, x: ArrayLike, y: ArrayLike) -> float:
        """Minus the mean CRPS, or WIS for quantiles: scikit-learn takes higher to be better.

        Parameters
        ----------
        x : array or table of shape (n, features)
            The inputs.
        y : array of shape (n,)
            The targets.

        Returns
        -------
        float
            Minus the mean score.

        Examples
        --------
        >>> import probfc as pf
        >>> model = Estimator(pf.QuantileRegression([0.5])).fit([0, 1, 2], [1, 3, 5])
        >>> round(model.score([3], [9]), 6)
        -2.0
        """
        d = self.predict_distribution(x)
        return -float(np.nanmean(d.wis(y) if isinstance(d, Quantiles) else d.crps(y)))

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """The settings, by which scikit-learn copies an estimator.

        Parameters
        ----------
        deep : bool
            Whether to add the regressor's options, and theirs.

        Returns
        -------
        dict
            The settings, by name.

        Examples
        --------
        >>> import probfc as pf
        >>> list(Estimator(pf.QuantileRegression([0.5])).get_params())
        ['regressor', 'regressor__taus']
        """
        return nested_options(self) if deep else {"regressor": self.regressor}

    def set_params(self, **params: object) -> Self:
        """Change the regressor, or some of its options.

        Parameters
        ----------
        **params : dict
            New values, under the names of `get_params`.

        Returns
        -------
        Estimator
            Itself.

        Examples
        --------
        >>> import probfc as pf
        >>> Estimator(pf.QuantileRegression([0.5])).set_params(regressor__taus=[0.9])
        Estimator(regressor=QuantileRegression(taus=(0.9,)))
        """
        self.regressor = with_options(self, params).regressor
        return self

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags(
            "regressor",
            TargetTags(required=True),
            regressor_tags=RegressorTags(poor_score=True),  # `score` is no R², and is never above 0
            no_validation=True,  # the regressor checks x, by rules that allow a vector
        )
