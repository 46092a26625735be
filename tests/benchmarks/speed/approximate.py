"""Approximate GP solvers, beside GPyTorch at equal accuracy."""

from contextlib import ExitStack
from functools import partial

import gpytorch
import numpy as np
import torch
from gpytorch import settings
from gpytorch.kernels import GridInterpolationKernel, InducingPointKernel, ScaleKernel

import probfc as pf
from probfc.gp import KISS, ConjugateGradient, Minibatch, Sparse
from probfc.kernels import RBF, Matern52
from tests.benchmarks.harness import Race, close

RNG = np.random.default_rng(11)
NOISE_STD, LENGTHSCALE, QUERIES = 0.2, 0.6, 100


def rows(n, columns):
    x = RNG.uniform(0, 10 / columns, (n, columns))
    return x, np.sin(2 * x).prod(axis=1) + RNG.normal(0, NOISE_STD, n)


def peer_kernel(kind):
    base = gpytorch.kernels.RBFKernel() if kind is RBF else gpytorch.kernels.MaternKernel(2.5)
    kernel = ScaleKernel(base).double()
    kernel.outputscale, base.lengthscale = 1.0, LENGTHSCALE
    return kernel


def peer_likelihood():
    likelihood = gpytorch.likelihoods.GaussianLikelihood().double()
    likelihood.noise = NOISE_STD**2
    return likelihood


class Exact(gpytorch.models.ExactGP):
    def __init__(self, x, y, kind, wrap):
        super().__init__(torch.tensor(x), torch.tensor(y), peer_likelihood())
        self.covar_module = wrap(peer_kernel(kind), self.likelihood).double()

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(0 * x[:, 0], self.covar_module(x))


def peer_answer(x, y, new, kind, wrap, options):
    """One likelihood with its gradient, then the latent mean and deviation at `new`."""
    torch.manual_seed(0)
    with ExitStack() as stack:
        for option in options:
            stack.enter_context(option)
        model = Exact(x, y, kind, wrap)
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        likelihood(model(*model.train_inputs), model.train_targets).backward()
        with torch.no_grad():
            latent = model.eval()(torch.tensor(new))
            return latent.mean.numpy(), latent.stddev.numpy()


def our_answer(x, y, new, kind, solver):
    gp = pf.GP(kind(lengthscale=LENGTHSCALE, amplitude=1.0), NOISE_STD, mean=0.0, solver=solver)
    posterior = gp.fit(x, y)
    posterior.gradient()
    latent = posterior.latent(new)
    return latent.mean, latent.std


def within_a_percent(ours, theirs):
    np.testing.assert_allclose(ours[0], theirs[0], atol=0.01)
    np.testing.assert_allclose(ours[1], theirs[1], rtol=0.01)


def race(solver, n, columns, kind, wrap, options):
    (x, y), new = rows(n, columns), rows(QUERIES, columns)[0]
    return Race(
        f"`{type(solver).__name__}`: likelihood, gradient and {QUERIES} predictions",
        f"{n:,} × {columns}, {kind.__name__}",
        partial(our_answer, x, y, new, kind, solver),
        {"GPyTorch": partial(peer_answer, x, y, new, kind, wrap, options)},
        target=2,
        agree=within_a_percent,
        rounds=1,
    )


def sparse(n, columns, kind, m):
    axis = np.linspace(0, 10 / columns, round(m ** (1 / columns)))
    z = np.reshape(np.meshgrid(*[axis] * columns), (columns, -1)).T

    def wrap(kernel, likelihood):
        return InducingPointKernel(kernel, torch.tensor(z), likelihood)

    return race(Sparse(z), n, columns, kind, wrap, [settings.sgpr_diagonal_correction(False)])


def iterative(solver, n, columns, kind, rank, lanczos=100, tolerance=0.01):
    def wrap(kernel, _):
        if not isinstance(solver, KISS):
            return kernel
        nodes = round(solver.grid ** (1 / columns))
        return GridInterpolationKernel(
            kernel, nodes, grid_bounds=[(-0.5, 0.5 + 10 / columns)] * columns
        )

    # The cheapest of GPyTorch's settings that were tried and came within 1% of the exact answer.
    options = [
        settings.eval_cg_tolerance(tolerance),
        settings.max_preconditioner_size(rank),
        settings.min_preconditioning_size(0),
        settings.fast_pred_var(),
        settings.max_root_decomposition_size(lanczos),
    ]
    return race(solver, n, columns, kind, wrap, options)


class Variational(gpytorch.models.ApproximateGP):
    def __init__(self, z):
        belief = gpytorch.variational.NaturalVariationalDistribution(len(z))
        super().__init__(gpytorch.variational.VariationalStrategy(self, z, belief, False))
        self.covar_module = peer_kernel(RBF)

    forward = Exact.forward


def minibatch(n, steps):
    (x, y), new, z = rows(n, 1), rows(QUERIES, 1)[0], np.linspace(0, 10, 32)[:, None]

    def ours():
        gp = pf.GP(RBF(), mean=0.0, solver=Minibatch(z, steps=steps))
        predicted = gp.fit(x, y, progress=False).predict(new)
        return predicted.mean, predicted.std

    def theirs():
        torch.manual_seed(0)
        model, likelihood = Variational(torch.tensor(z)).double(), peer_likelihood()
        bound = gpytorch.mlls.VariationalELBO(likelihood, model, n)
        optimisers = [
            gpytorch.optim.NGD(model.variational_parameters(), n, lr=0.1),
            torch.optim.Adam([*model.hyperparameters(), *likelihood.parameters()], lr=0.01),
        ]
        inputs, targets = torch.tensor(x), torch.tensor(y)
        for batch in torch.randint(n, (steps, 1024)):
            bound.zero_grad()
            (-bound(model(inputs[batch]), targets[batch])).backward()
            for optimiser in optimisers:
                optimiser.step()
        with torch.no_grad():
            predicted = likelihood(model.eval()(torch.tensor(new)))
            return predicted.mean.numpy(), predicted.stddev.numpy()

    job, size = f"`Minibatch`: learning in {steps} steps, then predictions", f"{n:,} × 1, RBF"
    return Race(job, size, ours, {"GPyTorch": theirs}, 2, close(0.05), rounds=1)


def races(data):
    yield sparse(1000, 1, Matern52, 160)
    yield sparse(20_000, 2, RBF, 400)
    yield iterative(ConjugateGradient(), 1500, 1, Matern52, rank=100)
    yield iterative(ConjugateGradient(), 3000, 2, RBF, rank=100, lanczos=200)
    yield iterative(KISS(512), 3000, 1, RBF, rank=15, tolerance=1e-3)
    yield iterative(KISS(512), 30_000, 1, RBF, rank=15, tolerance=1e-3)
    yield iterative(KISS(1600), 3000, 2, RBF, rank=15, lanczos=250, tolerance=1e-3)
    yield minibatch(10_000, 200)
    yield minibatch(300_000, 300)
