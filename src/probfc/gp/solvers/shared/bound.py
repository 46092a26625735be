"""The variational bound (ELBO) on a GP's log likelihood, and its gradient.

With a and v as in `low_rank`, any distribution q(v) = N(μ, S) gives

    log p(y) ≥ Σ [log N(y | aᵀμ, σ²) − (aᵀS a + k(x, x) − aᵀa) / 2σ²] − KL(N(μ, S) ‖ N(0, I))

It is a sum over rows, so they can come a block at a time. The best q is S = (I + Φ)⁻¹ and
μ = S c, with Φ = Σ a aᵀ / σ² and c = Σ a y / σ².
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky

from probfc._checks import Array
from probfc._linalg import column_dots, product, solve_lower, with_jitter
from probfc._run import blocks
from probfc.gp.solvers.shared.low_rank import LIFT, LowRank, whiten
from probfc.gp.solvers.solver import Data
from probfc.kernels import Kernel
from probfc.kernels._gram import both_input_pullbacks, input_pullback
from probfc.kernels.kernel import BLOCK, Pairs


class RowSums(NamedTuple):
    """Φ and c for some rows, and each row's remainder, (k(x, x) − aᵀa) / σ²."""

    Phi: Array
    c: Array
    remainder: Array


def prior_factor(kernel: Kernel, z: Array) -> tuple[Array, float]:
    """L with L Lᵀ = k(z, z), and the jitter that it took. With jitter the bound is still one."""
    K = kernel(z)
    K += LIFT * K.max()
    return with_jitter(lambda jitter: cholesky(K + jitter * np.eye(len(z)), lower=True), K.max)


def sum_rows(kernel: Kernel, z: Array, L: Array, data: Data) -> RowSums:
    """One pass over the rows, in O(n m²) time and O(n + m²) memory."""
    Phi, c = np.zeros((len(z), len(z)), order="F"), np.zeros(len(z))
    remainder = kernel.diagonal(data.x) / data.noise
    for rows in blocks(len(data.y), len(z), least=512):
        sigma = np.sqrt(data.noise[rows])
        A = whiten(L, kernel(data.x[rows], z))
        A /= sigma
        Phi = blas.dsyrk(1.0, A, beta=1.0, c=Phi, lower=True, overwrite_c=True)
        c += np.einsum("ij,j->i", A, data.y[rows] / sigma)
        remainder[rows] -= column_dots(A, A)
    return RowSums(Phi + np.tril(Phi, -1).T, c, remainder)


def bound_gradient(
    kernel: Kernel,
    q: LowRank,
    mu: Array,
    data: Data,
    sums: RowSums,
    weight: float = 1.0,
    inputs: bool = False,
) -> tuple[Array, Array, Array]:
    """∂ bound / ∂ log θ with q(f(z)) held still. Each row counts `weight` times.

    At the best q this is the whole gradient, since moving q gains nothing. The gradients in x and
    in z follow, and are filled in only if `inputs` asks for them.
    """
    z, L = q.z, q.L
    R = q.times_S(q.Phi)  # I − S, without the cancellation
    by_a, by_error = (solve_lower(L, M, transposed=True) for M in (R, mu))
    diagonal = Pairs.diagonal(data.x)
    gradient = -0.5 * np.array(kernel.evaluate(diagonal)[1](1 / data.noise))
    by_x, by_z = np.zeros(data.x.shape if inputs else 0), np.zeros(z.shape)
    if inputs and not kernel.stationary:
        by_x -= np.transpose(kernel.slopes(diagonal) / data.noise)
    g, squares = np.zeros(len(z)), 0.0
    for rows in blocks(len(data.y), len(z), least=512):
        x, y, noise = data.rows(rows)
        runs = list(blocks(len(x), len(z), BLOCK, least=16))
        Ks, pullbacks = zip(*(kernel.evaluate(Pairs.matrix(x[run], z)) for run in runs))
        A = whiten(L, np.concatenate(Ks))
        error = y - np.einsum("ij,i->j", A, mu)
        # ∂ bound / ∂ k(z, x) = L⁻ᵀ (R a + μ error) / σ²
        W = blas.dger(1.0, by_error, error, a=product(A.T, by_a.T).T, overwrite_a=True).T
        W /= noise[:, None]
        gradient += np.sum([back(W[run]) for back, run in zip(pullbacks, runs)], axis=0)
        if inputs:
            at_x, at_z = both_input_pullbacks(kernel, x, z, W)
            by_x[rows] += at_x
            by_z += at_z
        g += np.einsum("ij,j->i", A, error / noise)
        squares += np.sum(error**2 / noise)

    # ∂ bound / ∂ k(z, z) = L⁻ᵀ M L⁻¹. The first line comes from the rows, the second from the KL.
    M = weight * (sums.Phi / 2 - product(R, sums.Phi) - np.outer(mu, g))
    M += (np.outer(mu, mu) - R) / 2
    W = solve_lower(L, solve_lower(L, M, transposed=True).T, transposed=True)
    gradient = weight * gradient + kernel.evaluate(Pairs.matrix(z, z))[1](W)
    if inputs:
        by_z = weight * by_z + input_pullback(kernel, z, z, W + W.T)
    variances = np.trace(q.times_S(sums.Phi)) + sums.remainder.sum()
    return np.append(gradient, weight * (squares + variances - len(data.y))), weight * by_x, by_z
