"""The likelihood of a long, evenly spaced series, once the filter's gain has settled.

P does not depend on y, and with equal steps it usually converges. From then on K and S are
constant, and the filter is one linear recursion:

    v = y − H F m,    m ← Φ m + K y,    with Φ = F − K H F.

Unrolled over blocks of rows, that is three matrix products.
"""

import numpy as np

from probfc._checks import Array
from probfc.gp.solvers.kalman.chain import Chain
from probfc.gp.solvers.kalman.steps import filter_step
from probfc.kernels import Kernel
from probfc.kernels.state_space import state_space

HEAD = 1024  # rows in which the gain must settle
BLOCK = 32


def steady_log_likelihood(kernel: Kernel, t: Array, y: Array, noise: Array) -> float | None:
    """The log likelihood, for even steps and equal noise, or None if the gain does not settle."""
    if len(t) < 64 * HEAD:
        return None
    split = HEAD + len(t) % BLOCK
    head = Chain(kernel, t[:split], y[:split], noise[:split])
    (_, m, P), halfway = head.end, head.past[1][len(head.ends) // 2]
    deviation = np.sqrt(np.abs(np.diag(P[0])))
    if (abs(P - halfway) > 1e-11 * np.outer(deviation, deviation)).any():
        return None
    H, F, Q, *_ = state_space(kernel, t[:1], np.array([(t[-1] - t[0]) / (len(t) - 1)]))
    step = filter_step(m, P, F, Q, H, y[:1, None], noise[:1])
    v, S = _errors(y[split:], m[0, :, 0], F[0], H, step.K[0]), step.S[0]
    return (
        head.log_likelihood() - (np.einsum("ij,ij", v, v) / S + v.size * np.log(2 * np.pi * S)) / 2
    )


def _errors(y: Array, m: Array, F: Array, H: Array, K: Array) -> Array:
    """The one-step errors v, in blocks, starting from the mean m."""
    Phi, Y = F - np.outer(K, H @ F), y.reshape(-1, BLOCK)
    powers = np.array([np.linalg.matrix_power(Phi, j) for j in range(BLOCK + 1)])
    # A block starts at Φᴮ × the start before it + what that block's y added. Sum by doubling.
    starts, carry, reach = np.vstack([m, Y[:-1] @ (powers[-2::-1] @ K)]), powers[-1], 1
    while reach < len(starts) and carry.any():
        starts[reach:] += starts[:-reach] @ carry.T
        carry, reach = carry @ carry, 2 * reach
    # Within a block, the start reaches row j through H F Φʲ, and row i through H F Φʲ⁻ⁱ⁻¹ K.
    from_start = H @ F @ powers[:-1]
    response, j = np.append(1, -from_start @ K), np.arange(BLOCK)
    return np.hstack([Y, starts]) @ np.vstack([np.triu(response[j - j[:, None]]), -from_start.T])
