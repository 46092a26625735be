"""Other libraries' models, made to behave like ours.

A regressor here is a description: `fit` returns a new object, whose `predict` gives a Distribution.
A scikit-learn estimator changes itself when fitted and predicts an array. So a copy is fitted, and
its predictions become a `Point`, or `Quantiles` when there is one estimator for each level.
A table or a matrix reaches the estimator as it is, with its column names, text and missing values.
A Pipeline or a search that ends in an `Estimator` keeps its whole distribution.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, Columns, as_features, as_training, as_vector, column_names
from probfc.distributions import Distribution, Point, Quantiles
from probfc.regression.estimator import Estimator, Predictor, Regressor
from probfc.regression.linear import as_rising_taus


def fit_regressor(regressor: Any, x: ArrayLike, y: ArrayLike) -> Predictor:
    """Fit any regressor, leaving it as it was. The result's `predict` gives a Distribution.

    Parameters
    ----------
    regressor : regressor
        One of ours, or a scikit-learn estimator or Pipeline.
    x : array or table of shape (n, features)
        The inputs.
    y : array of shape (n,)
        The targets. Rows with NaN are skipped.

    Returns
    -------
    fitted model
        One whose `predict` gives a Distribution.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> fit_regressor(LinearRegression(), [0, 1, 2], [1, 3, 5]).predict([3]).mean.round(6)
    array([7.])
    """
    _require_method(regressor, "fit", "regressor")
    if isinstance(regressor, Estimator):
        return fit_regressor(regressor.regressor, x, y)
    if _is_ours(regressor):
        return regressor.fit(x, y)
    if hasattr(regressor, "__sklearn_clone__"):
        model = regressor.__sklearn_clone__()  # forgets any earlier fit, which may know the future
    else:
        model = copy.deepcopy(regressor)
    if hasattr(model, "named_steps") and isinstance(model[-1], Regressor):  # a Pipeline
        model.steps[-1] = (model.steps[-1][0], Estimator(model[-1]))
    if (names := _table_names(x)) or is_matrix(x):
        columns = Columns(np.shape(x)[1], names)
        x, y = observed_as_given(x, y)
    else:
        columns = Columns.of(x)
        x, y = as_training(x, y)
    fitted = model.fit(x, y)
    return as_fitted(model if fitted is None else fitted, columns)


def _table_names(x: Any) -> tuple[Any, ...]:
    """The columns of a table that scikit-learn would take: it refuses names of mixed types."""
    names = tuple(column_names(x) or ()) if hasattr(x, "columns") else ()
    return names if len({isinstance(name, str) for name in names}) == 1 else ()


def is_matrix(x: Any) -> bool:
    """Whether x is a plain or a sparse matrix, whose entries are for the model to judge."""
    return (type(x) is np.ndarray or hasattr(x, "toarray")) and x.ndim == 2


def observed_as_given(x: Any, y: ArrayLike, minimum: int = 1) -> tuple[Any, Array]:
    """`as_training`, but x keeps its form."""
    rows, y = as_training(np.arange(x.shape[0]), y, minimum)
    return take_rows(x, rows[:, 0].astype(int)), y


def take_rows(x: Any, rows: Array) -> Any:
    """These rows of an array, or of a pandas, Arrow or polars table."""
    return x.take(rows) if hasattr(x, "columns") and hasattr(x, "take") else x[rows]


def as_fitted(model: Any, columns: Columns | None = None) -> Predictor:
    """Any fitted model, as one whose `predict` gives a Distribution.

    Parameters
    ----------
    model : fitted model
        Anything with a `predict` method. An `Estimator`, or a Pipeline or search that ends in one,
        gives its whole distribution.
    columns : Columns, optional
        The columns that it was fitted on, against which later inputs are read.

    Returns
    -------
    fitted model
        `model` itself, if it is ours.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> as_fitted(LinearRegression().fit([[0], [1]], [1, 3])).predict([3]).mean.round(6)
    array([7.])
    """
    _require_method(model, "predict", "a fitted model")
    if isinstance(model, Regressor):
        raise TypeError(f"the model must be fitted: pass {type(model).__name__}(...).fit(x, y)")
    if isinstance(model, Estimator):
        return Adapted(model, columns)
    return model if _is_ours(model) or hasattr(model, "condition") else Adapted(model, columns)


def _is_ours(model: object) -> bool:
    return type(model).__module__.startswith("probfc.")


def _require_method(model: object, method: str, name: str) -> None:
    if isinstance(model, type):
        raise TypeError(f"{name} must be an instance: write {model.__name__}(...)")
    if not hasattr(model, method):
        raise TypeError(f"{name} must have a {method} method, got {type(model).__name__}")


@dataclass(frozen=True)
class Adapted:
    """A fitted `model` from another library."""

    model: Any
    columns: Columns | None = field(default=None, repr=False)

    def predict(self, x: ArrayLike) -> Distribution:
        """The model's prediction at each row of `x`."""
        x, (transformers, last) = self._as_when_fitted(x), _steps(self.model)
        if isinstance(last, Estimator):
            for transformer in transformers:
                x = transformer.transform(x)
            return last.predict_distribution(x)
        prediction = self.model.predict(x)
        if isinstance(prediction, Distribution):
            return prediction
        return Point(as_vector(prediction, "the model's prediction"))

    def _as_when_fitted(self, x: Any) -> Any:
        """A table with the training columns in their order, or else an array."""
        if self.columns is None:  # it was fitted elsewhere
            return x if hasattr(x, "columns") or is_matrix(x) else as_features(x)
        if is_matrix(x) and x.shape[1] == self.columns.count:
            return x
        is_table = self.columns.names and _table_names(x)
        return self.columns.select(x) if is_table else self.columns.read(x)


def _steps(model: Any) -> tuple[list[Any], object]:
    """The transformers that x goes through in Pipelines and searches, and the model at the end."""
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if not hasattr(model, "named_steps"):
        return [], model
    *steps, final = (step for _, step in model.steps)
    transformers, last = _steps(final)
    return [step for step in steps if step not in (None, "passthrough")] + transformers, last


@dataclass(frozen=True, init=False)
class PerQuantile(Regressor):
    """One model for each quantile level, from `make(tau)`. Predictions that cross are sorted.

    `make` is called at once and only the models are kept, so a lambda does not stop pickling.

    Parameters
    ----------
    make : callable
        A function from a level to an unfitted model.
    taus : array of shape (levels,)
        The quantile levels, between 0 and 1.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> model = PerQuantile(lambda t: DummyRegressor(strategy="quantile", quantile=t), [0.1, 0.9])
    >>> model.fit(range(11), range(11)).predict([5]).interval(alpha=0.2)
    (array([1.]), array([9.]))
    """

    taus: Sequence[float]
    models: Sequence[object]

    def __init__(self, make: Callable[[float], object], taus: ArrayLike) -> None:
        if not callable(make):
            raise TypeError(f"make must be a function from tau to a model, got {make!r}")
        object.__setattr__(self, "taus", as_rising_taus(taus))
        object.__setattr__(self, "models", tuple(copy.deepcopy(make(tau)) for tau in self.taus))

    def fit(self, x: ArrayLike, y: ArrayLike) -> "FittedPerQuantile":
        """Fit a copy of each model. Rows whose `y` is NaN are skipped.

        Parameters
        ----------
        x : array or table of shape (n, features)
            The inputs.
        y : array of shape (n,)
            The targets.

        Returns
        -------
        FittedPerQuantile
            The models, whose `predict` gives `Quantiles`.

        Examples
        --------
        >>> import probfc as pf
        >>> model = PerQuantile(lambda tau: pf.QuantileRegression([tau]), [0.5])
        >>> model.fit([0, 1, 2], [1, 3, 5]).predict([3]).median.round(6)
        array([7.])
        """
        return FittedPerQuantile(self.taus, tuple(fit_regressor(m, x, y) for m in self.models))


@dataclass(frozen=True)
class FittedPerQuantile:
    """A fitted `PerQuantile`."""

    taus: Sequence[float]
    models: Sequence[Predictor]

    def predict(self, x: ArrayLike) -> Quantiles:
        """The quantiles at each row of `x`."""
        columns = [model.predict(x).quantile(tau) for model, tau in zip(self.models, self.taus)]
        return Quantiles(np.stack(columns, axis=-1), self.taus)
