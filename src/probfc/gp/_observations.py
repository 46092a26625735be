"""Reading the rows, the prior mean and the noise as users give them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import Array, as_features, as_positive, as_training, as_vector, refuse_where
from probfc.gp.solvers.solver import Data
from probfc.kernels import Kernel
from probfc.kernels.parameters import show

Function = Callable[[Array], ArrayLike]  # of x, with one value for each row
Noise = float | Array | Function  # a standard deviation: for all rows, for each, or as a function


@dataclass(frozen=True)
class ByOutput:
    """A number for each output, as a function of x. `kernel` tells which output a row is of."""

    values: tuple[float, ...]
    kernel: Kernel

    def __call__(self, x: ArrayLike) -> Array:
        return np.take(self.values, self.kernel._output(as_features(x)))

    def __array__(self, dtype: type | None = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype)

    def __repr__(self) -> str:
        return f"{show(self.values)} by output"


@dataclass(frozen=True)
class PriorMean:
    """A number or a function of x. The function gets a vector if `flat`, as x was given."""

    value: float | Function
    flat: bool
    estimated: bool = False

    @property
    def is_by_output(self) -> bool:
        """Whether it is an estimated level for each of several outputs."""
        return self.estimated and callable(self.value)

    def __call__(self, x: Array) -> Array:
        if not callable(self.value):
            return np.broadcast_to(self.value, len(x))
        return _called(self.value, x, self.flat, "mean(x)")


def prior_mean(
    given: float | Function | None,
    level: Callable[[Array], float],
    kernel: Kernel,
    data: Data,
    flat: bool,
) -> PriorMean:
    """The mean that was given, or else the `level` of y, or of each output if there are several."""
    if given is not None:
        return PriorMean(given, flat)
    output = kernel._output(data.x)
    levels = tuple(float(level(data.y[output == i])) for i in range(output.max() + 1))
    return PriorMean(ByOutput(levels, kernel) if output.any() else levels[0], flat, estimated=True)


def as_noise(noise_std: ArrayLike | Function) -> Noise:
    """One standard deviation, one for each row, or a function. An unobserved row may have NaN."""
    if isinstance(noise_std, type):
        raise TypeError(f"noise_std is the class {noise_std.__name__}; add () to make a kernel")
    if callable(noise_std):
        return noise_std
    if np.ndim(noise_std) == 0:
        return as_positive(noise_std, "noise_std", or_zero=True)
    values = as_vector(noise_std, "noise_std", missing=True).copy()
    refuse_where(values < 0, values, "noise_std", "it must be zero or positive")
    return values


def noise_variances(noise_std: Noise, x: Array, flat: bool, needed: Array | None = None) -> Array:
    """The noise variance of each row of x. If only some were `needed`, x holds just those."""
    if callable(noise_std):
        values = _called(noise_std, x, flat, "noise_std(x)")
        refuse_where(values < 0, values, "noise_std(x)", "it must be zero or positive")
        return values**2
    if np.ndim(noise_std) == 0:
        return np.broadcast_to(noise_std**2, len(x))
    needed = np.ones(len(x), bool) if needed is None else needed
    values = _for_each_row(noise_std, len(needed), "noise_std")
    refuse_where(np.isnan(values) & needed, values, "noise_std", "only outcomes may be missing")
    return values[needed] ** 2


def observed_rows(x: ArrayLike, y: ArrayLike, noise_std: Noise = 0.0, flat: bool = False) -> Data:
    """The rows at which y is not NaN."""
    features, targets = as_training(x, y)
    seen = ~np.isnan(as_vector(y, "y", missing=True))
    return Data(features, targets, noise_variances(noise_std, features, flat, seen))


def typical_size(residuals: Array, y: Array) -> float:
    """How far y lies from the mean. Constant data has only its level to give a scale."""
    level = float(np.abs(y).max())
    if level and not 1e-100 < level < 1e100:
        raise ValueError(f"y reaches {level:g}, too extreme a size to be squared; rescale it")
    size = float(np.sqrt(np.mean(residuals**2)))
    return size if size > 1e-14 * level else level or 1.0


def _called(function: Function, x: Array, flat: bool, name: str) -> Array:
    values = as_vector(function((x[:, 0] if flat else x).copy()), name)
    return _for_each_row(values.item() if len(values) == 1 else values, len(x), name)


def _for_each_row(values: float | Array, rows: int, name: str) -> Array:
    if np.shape(values) not in ((), (rows,)):
        raise ValueError(f"{name} has {np.size(values)} values but x has {rows} rows")
    return np.broadcast_to(values, rows)
