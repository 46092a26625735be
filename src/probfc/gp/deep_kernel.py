"""Deep kernel learning (Wilson et al., 2016): a GP on features that a network learns.

    k_deep(x, x′) = k(g(x), g(x′)),    with g a multilayer perceptron

The weights w of g are hyperparameters like any other, so the marginal likelihood learns them. The
solver gives its gradient with respect to the features z = g(x), and backpropagation does the rest:

    ∂ log p(y) / ∂w = Σᵢ (∂ log p(y) / ∂zᵢ) (∂zᵢ / ∂w)

With so many hyperparameters the marginal likelihood overfits (Ober et al., 2021): rows move to
wherever their own noise is explained. So some rows are held out at first, to stop learning early
and to size the noise. They join in for a few last steps, during which the noise stays as it is.
A network may also map a gap onto the data's features, so the networks' random prior is added.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from probfc._checks import (
    Array,
    Seed,
    as_count,
    as_generator,
    as_nonnegative,
    as_seed,
    check_fields,
)
from probfc._optimize.adam import Adam
from probfc._run import require_memory, with_progress
from probfc.distributions import Normal
from probfc.ensemble.linear import LinearPosterior
from probfc.ensemble.mlp import MLP, count_weights
from probfc.ensemble.training import Units, cosine_schedule
from probfc.ensemble.tuning.calibration import covering_factor
from probfc.ensemble.tuning.outliers import find_outliers
from probfc.ensemble.tuning.prior import roughest_prior
from probfc.gp.learning.search import Search
from probfc.gp.model import GP
from probfc.gp.posterior import Posterior, joint_normal
from probfc.gp.solvers.cholesky import Cholesky
from probfc.gp.solvers.solver import Data
from probfc.gp.solvers.sparse import Sparse
from probfc.kernels import RBF, Constant, Kernel
from probfc.kernels.parameters import Guess
from probfc.kernels.scales import Scales
from probfc.kernels.starts import with_guesses
from probfc.regression.estimator import Regressor

EXACT_ROWS, INDUCING = 400, 128  # the default solver is exact up to so many rows, then sparse
EXACT_BATCH, EXACT_STEPS = 96, 250  # the noise of batches slows overfitting (Ober et al., 2021)
SPARSE_BATCH, INDUCING_A_FEATURE = 256, 16  # rows and inducing points in one sparse step
SPARSE_STEPS, MOST_STEPS, ROWS_A_STEP = 300, 3000, 25  # more rows earn more steps
NETWORK_RATE, KERNEL_RATE = 0.02, 0.15  # Adam's first steps, in a weight and in log θ
WEIGHT_DECAY, FEW_ROWS = 100.0, 200  # beyond few rows it falls as 1 / n, as a prior's pull does
HELD_OUT, MOST_HELD_OUT = 0.2, 2000  # the share of the rows, and their number
CHECKS, CHECK_ROWS = 8, 2000  # looks at the held-out rows in a run, and the rows they condition on
FINAL_STEPS, FINAL_SHARE = 10, 0.1  # on all the rows, at that share of the rates


def likelihood_gradient(net: MLP, search: Search, point: Array) -> tuple[Array, Array]:
    """The gradient of log p(y) in w, and in log θ at `point`. `search.data.x` is the input of g."""
    kernel, data = search.problem(point)
    h = net.forward(data.x)
    z = h[-1][0]
    if isinstance(search.solver, Sparse):
        # The inducing points are the features of the first rows, so they move with the network.
        inducing = z[: INDUCING_A_FEATURE * z.shape[1]]
        bound = Sparse(inducing).solve(kernel, data._replace(x=z))
        by_theta, by_z, by_inducing = bound.gradient_with_inputs()
        by_z[: len(inducing)] += by_inducing
    else:
        by_theta, by_z = Cholesky().solve(kernel, data._replace(x=z)).gradient_with_inputs()
    by_w = net.like(np.empty_like(net.theta))
    net.backward(h, by_z[None], by_w)
    return by_w.theta, search.slope(point, by_theta)


def held_out_errors(net: MLP, search: Search, point: Array, held_out: Data) -> tuple[Array, Array]:
    """The errors at the held-out rows, and the variance of the function there."""
    kernel, data = search.problem(point)
    solution = search.solver.solve(kernel, data._replace(x=net(data.x)[0]))
    mean, variance = solution.moments(net(held_out.x)[0], None)
    return held_out.y - mean, variance


def ascend(
    net: MLP, search: Search, point: Array, shares: Array, size: int, rng: np.random.Generator
) -> Iterator[int]:
    """Adam up the marginal likelihood of batches of `size` rows, at these shares of its rates."""
    for_network, for_kernel, n = Adam(net.theta), Adam(point), len(search.data.y)
    for step, share in enumerate(with_progress(shares, "learning", search.progress, len(shares))):
        batch = replace(search, data=search.data.rows(rng.choice(n, min(size, n), replace=False)))
        by_w, by_theta = likelihood_gradient(net, batch, point)
        net.theta *= 1 - share * NETWORK_RATE * WEIGHT_DECAY / max(n, FEW_ROWS)
        for_network.step(-by_w, share * NETWORK_RATE)
        for_kernel.step(-by_theta, share * KERNEL_RATE)
        np.clip(point, *search.bounds.T, out=point)
        yield step + 1


def learn(net: MLP, search: Search, held_out: Data, rng: np.random.Generator) -> tuple[MLP, Array]:
    """Early stopping: the network and log θ from the step that predicts `held_out` best."""
    point = np.log([guess.starts[0] for guess in search.guesses])
    steps, size = EXACT_STEPS, EXACT_BATCH
    if isinstance(search.solver, Sparse):
        steps = min(max(len(search.data.y) // ROWS_A_STEP, SPARSE_STEPS), MOST_STEPS)
        size = SPARSE_BATCH
    check = replace(search, data=search.data.rows(slice(CHECK_ROWS)))
    checks = {round(steps * (k / CHECKS) ** 1.5) for k in range(1, CHECKS + 1)}  # mostly early
    least, kept = math.inf, (net, point)
    for step in ascend(net, search, point, cosine_schedule(1.0, steps), size, rng):
        if step in checks:
            if isinstance(search.solver, Sparse):  # rows at random are good enough to compare steps
                check = replace(check, solver=Sparse(net(check.data.x[:INDUCING])[0]))
            error = np.abs(held_out_errors(net, check, point, held_out)[0]).mean()
            if error < least:
                least, kept = error, (net.like(net.theta.copy()), point.copy())
    return kept


def calibrated_noise(net: MLP, search: Search, point: Array, held_out: Data, missed: int) -> float:
    """The learned noise_std, raised until 90% intervals cover 90% of `held_out` and `missed`."""
    noise_std = learned = math.exp(point[-1])
    for _ in range(2):  # more noise makes a smoother fit, whose errors are smaller
        raised = np.append(point[:-1], math.log(noise_std))
        errors, variance = held_out_errors(net, search, raised, held_out)
        # No row is spare: the fit goes on to see these rows too, which makes it more accurate.
        needed = covering_factor(errors, np.ones(len(errors)), variance, missed, spare=0)
        noise_std = math.sqrt(max(needed, learned**2))
    return noise_std


def random_network(sizes: tuple[int, ...], rng: np.random.Generator) -> MLP:
    """An untrained network whose outputs differ between rows. Equal ones would have no gradient."""
    require_memory(8 * count_weights(sizes), f"a network of widths {sizes}", "narrow `hidden`")
    # ReLU features keep moving beyond the data, so the variance grows there. Tanh ones level off.
    net = MLP.random(1, sizes, "relu", rng)
    bound = 1 / math.sqrt(sizes[-2])
    net.W[-1][:] = rng.uniform(-bound, bound, net.W[-1].shape)
    return net.like(net.theta.astype(float))


@dataclass(frozen=True, eq=False)
class DeepKernelGP(Regressor):
    """A GP on the features of a network, both learned together by the marginal likelihood.

    Parameters
    ----------
    kernel : Kernel, optional
        The covariance of the standardised y, over the features. Parameters that it leaves out are
        learned. Left out, it is `RBF()`.
    hidden : tuple of int, default (32, 32)
        The widths of the network's hidden layers.
    features : int, default 2
        The number of the network's outputs, which are the kernel's inputs.
    solver : Cholesky or Sparse, optional
        Left out, `Cholesky()` for up to 400 rows, and `Sparse(128)` for more.
    rng : int or Generator, default 0
        The seed of the starting weights, the held-out rows and the batches.
    prior : float, default 3
        The random prior's standard deviation far from the data, over that of y. 0 drops it.

    References
    ----------
    Wilson, Hu, Salakhutdinov and Xing (2016). Deep kernel learning. AISTATS.

    Ober, Rasmussen and van der Wilk (2021). The promises and pitfalls of deep kernel learning. UAI.

    Examples
    --------
    >>> x = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> fitted = DeepKernelGP().fit(x, x[:, 0] > x[:, 1])  # a step along the diagonal
    >>> abs(fitted.predict([[0.1, -0.1], [-0.1, 0.1]]).mean).round(1)
    array([1., 0.])
    """

    kernel: Kernel | None = None
    hidden: tuple[int, ...] = (32, 32)
    features: int = 2
    solver: Cholesky | Sparse | None = None
    rng: Seed = 0
    prior: float = 3.0

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel | None):
            raise TypeError(
                f"kernel must be one of probfc.kernels, like RBF(), got {self.kernel!r}"
            )
        if not isinstance(self.solver, Cholesky | Sparse | None):
            raise TypeError(f"solver must be pf.gp.Cholesky() or Sparse(), got {self.solver!r}")
        if isinstance(self.solver, Sparse) and np.iterable(self.solver.inducing):
            raise ValueError("solver has fixed inducing points, but features move; give a number")
        widths = self.hidden if np.iterable(self.hidden) else [self.hidden]
        object.__setattr__(self, "hidden", tuple(as_count(width, "hidden") for width in widths))
        check_fields(self, features=as_count, rng=as_seed, prior=as_nonnegative)

    def fit(self, x: ArrayLike, y: ArrayLike, *, progress: bool = True) -> "FittedDeepKernelGP":
        """Learn the network and the kernel, and condition on the data.

        Parameters
        ----------
        x : array of shape (n,) or (n, columns)
            The inputs, in any units.
        y : array of shape (n,)
            The targets. Rows where it is NaN, or wildly unlike its neighbours', are left out.
        progress : bool, default True
            Whether a long run shows a progress bar, if tqdm is installed.

        Returns
        -------
        FittedDeepKernelGP
            It has `predict`, `latent` and `features`.

        Examples
        --------
        >>> x = np.linspace(0, 3, 40)
        >>> DeepKernelGP().fit(x, np.sin(x)).predict([0.5, 1.5]).mean.round(1)
        array([0.5, 1. ])
        """
        rng = as_generator(self.rng)
        units, x, y = Units.standardize(x, y, find_outliers)
        rows = rng.permutation(np.delete(np.arange(len(y)), units.outliers))
        # Learning magnifies the last digits, in which other units differ, so they are rounded off.
        x, y = (values[rows].astype(np.float32).astype(float) for values in (x, y))
        data = Data(x, y, np.zeros(len(y)))
        count = min(math.ceil(HELD_OUT * len(rows)), MOST_HELD_OUT)
        held_out, training = data.rows(slice(count)), data.rows(slice(count, None))

        net = random_network((x.shape[1], *self.hidden, self.features), rng)
        z = net(x)[0]
        scales = Scales(z[count:], training.y, size=1.0)
        kernel = with_guesses((self.kernel or RBF())._for_inputs(scales.x), scales)
        solver = self.solver or (Cholesky() if len(rows) <= EXACT_ROWS else Sparse(INDUCING))
        search = Search(kernel, (scales.noise(),), training, solver.prepare(kernel, z), progress)
        net, point = learn(net, search, held_out, rng)

        missed = len(units.outliers) * count // len(rows)
        noise_std = calibrated_noise(net, search, point, held_out, missed)
        search = replace(search, noise=(Guess((noise_std,), noise_std, noise_std),), data=data)
        point[-1] = math.log(noise_std)
        size = SPARSE_BATCH if isinstance(solver, Sparse) else len(y)
        list(ascend(net, search, point, cosine_schedule(FINAL_SHARE, FINAL_STEPS), size, rng))

        level, scale = units.y_mean, units.y_scale
        gp = GP(search.at(point)[0] * Constant(amplitude=scale), scale * noise_std, level, solver)
        noise = np.full(len(y), noise_std)
        prior = roughest_prior(self.prior, x, noise, rng).given(x, noise) if self.prior else None
        return FittedDeepKernelGP(units, net, gp.fit(net(x)[0], level + scale * y), prior)


@dataclass(frozen=True, eq=False)
class FittedDeepKernelGP:
    """What `DeepKernelGP.fit` returns.

    Parameters
    ----------
    units : Units
        The means and scales by which x was standardised, and the `outliers` that were left out.
    net : MLP
        The learned network, g.
    posterior : Posterior
        The GP on the features, in y's units, with the learned `kernel` and calibrated `noise_std`.
    prior : LinearPosterior or None
        The random function that adds to it, in standard units. It is near zero at the data.

    Examples
    --------
    >>> x = np.linspace(0, 3, 40)
    >>> DeepKernelGP().fit(x, np.sin(x)).posterior.solver
    Cholesky()
    """

    units: Units = field(repr=False)
    net: MLP = field(repr=False)
    posterior: Posterior
    prior: LinearPosterior | None = field(repr=False)

    def features(self, x: ArrayLike) -> Array:
        """The learned features g(x), on which the kernel acts.

        Parameters
        ----------
        x : array of shape (m,) or (m, columns)
            The inputs to map.

        Returns
        -------
        array of shape (m, features)
            The network's outputs.

        Examples
        --------
        >>> x = np.linspace(0, 3, 40)
        >>> DeepKernelGP(features=3).fit(x, np.sin(x)).features([0.5, 1.5]).shape
        (2, 3)
        """
        return self.net(self.units.read(x))[0]

    def predict(self, x: ArrayLike) -> Normal:
        """The distribution of a new measurement at each row of `x`, noise included.

        Parameters
        ----------
        x : array of shape (m,) or (m, columns)
            The inputs to predict at.

        Returns
        -------
        Normal
            Of shape (m,). Its `paths` and `cov` are joint.

        Examples
        --------
        >>> x = np.linspace(0, 3, 40)
        >>> DeepKernelGP().fit(x, np.sin(x)).predict([0.5, 1.5]).mean.round(1)
        array([0.5, 1. ])
        """
        return self._with_prior(self.posterior.predict(self.features(x)), x)

    def latent(self, x: ArrayLike) -> Normal:
        """The distribution of the function at each row of `x`, without the noise.

        Parameters
        ----------
        x : array of shape (m,) or (m, columns)
            The inputs to predict at.

        Returns
        -------
        Normal
            Of shape (m,). Each of its `paths` is one whole function.

        Examples
        --------
        >>> x = np.linspace(0, 3, 40)
        >>> DeepKernelGP().fit(x, np.sin(x)).latent([0.5, 1.5]).paths(100, rng=0).draws.shape
        (2, 100)
        """
        return self._with_prior(self.posterior.latent(self.features(x)), x)

    def _with_prior(self, gp: Normal, x: ArrayLike) -> Normal:
        """The GP's answer plus the random prior, which is independent of it."""
        if self.prior is None:
            return gp
        x, unit = self.units.read(x), self.units.y_scale**2
        covariance = partial(_joint_covariance, gp, self.prior, x, unit)
        return joint_normal(gp.mean, gp.std**2 + unit * self.prior.variance(x), covariance)


def _joint_covariance(gp: Normal, prior: LinearPosterior, x: Array, unit: float) -> Array:
    return gp.cov + unit * prior.covariance(x)
