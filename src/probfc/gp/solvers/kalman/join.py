"""The parallel scan, which joins stretches filtered apart (Särkkä and García-Fernández, 2021).

Whatever state s a stretch starts from, its effect is summed up by five small arrays:

    it ends in N(A s + b, C),    and its data have likelihood ∝ exp(ηᵀ s − ½ sᵀ J s).

Two summaries join into one of the same form, in any grouping. So they are joined in pairs, up a
binary tree. Coming down it again gives each stretch its past, and its future, in log₂(stretches)
rounds. A summary is stored as [A | C | J | b | η].
"""

import itertools

import numpy as np

from probfc._checks import Array
from probfc._linalg.stacks import order_for, pick, times


def pack(A: Array, C: Array, J: Array, b: Array, eta: Array) -> Array:
    """A stack of summaries. b and η are columns."""
    count, d = A.shape[:2]
    packed = np.empty((count, d, 3 * d + 2), order=order_for(d))
    return np.concatenate([A, C, J, b, eta], axis=2, out=packed)


def unpack(summary: Array) -> tuple[Array, Array, Array, Array, Array]:
    """A, C, J, b and η."""
    d = summary.shape[1]
    A, C, J = summary[..., :d], summary[..., d : 2 * d], summary[..., 2 * d : 3 * d]
    return A, C, J, summary[..., -2:-1], summary[..., -1:]


def known_state(m: Array, P: Array) -> Array:
    """The summary of a past that ends in N(m, P), whatever came before it."""
    return pack(0 * P, P, 0 * P, m, 0 * m)


def solve_update(C: Array, J: Array, *columns: Array) -> list[Array]:
    """(I + C J)⁻¹ times each of `columns`: the update of a covariance C by the information J."""
    # With little noise C J is huge, and multiplying by an inverse would lose the answer. Dividing
    # each row by its state's standard deviation frees the pivots from the states' units.
    unit = np.sqrt(np.abs(np.einsum("nii->ni", C)[..., None]) + 1e-280)
    matrix = np.eye(C.shape[1]) + times(C, J)
    solved = np.linalg.solve(matrix / unit, np.concatenate(columns, axis=2) / unit)
    solved = np.asarray(solved, order=order_for(C.shape[1]))
    ends = itertools.accumulate(part.shape[2] for part in columns)
    return [solved[..., end - part.shape[2] : end] for part, end in zip(columns, ends)]


def join(first: Array, second: Array) -> Array:
    """The summary of one stretch followed by another."""
    (A1, C1, J1, b1, eta1), (A2, C2, J2, b2, eta2) = unpack(first), unpack(second)
    # The state between the two, given the second's data as well, is N(A s + b, C).
    innovation = eta2 - times(J2, b1)
    A, C, shift = solve_update(C1, J2, A1, C1, times(C1, innovation))
    C = times(times(A2, C), A2.mT) + C2
    J = times(times(A.mT, J2), A1) + J1
    b = times(A2, b1 + shift) + b2
    eta = times(A.mT, innovation) + eta1
    return pack(times(A2, A), (C + C.mT) / 2, (J + J.mT) / 2, b, eta)


def tree(summaries: Array) -> list[Array]:
    """The summaries, those of their pairs, and so on up to one. An odd one out just moves up."""
    levels = [summaries]
    while len(level := levels[-1]) > 1:
        pairs = join(level[:-1:2], level[1::2])
        levels.append(_append(pairs, level[-1:]) if len(level) % 2 else pairs)
    return levels


def past(levels: list[Array]) -> tuple[Array, Array]:
    """m and P at the end of each stretch, given all up to there. The first is a `known_state`."""
    _, P_end, _, m_end, _ = unpack(levels[-1])
    m, P = 0 * m_end, 0 * P_end  # before each stretch of a level
    for level in reversed(levels[:-1]):
        # The first of a pair starts where the pair does, and the second where the first ends.
        m, P = (_twice(stack, len(level)) for stack in (m, P))
        A, C, J, b, eta = unpack(level[:-1:2])
        m0, P0 = m[1::2], P[1::2]
        given, shift = solve_update(P0, J, P0, times(P0, eta - times(J, m0)))
        moved = times(times(A, given), A.mT) + C
        m[1::2], P[1::2] = times(A, m0 + shift) + b, (moved + moved.mT) / 2
    return _append(m[1:], m_end), _append(P[1:], P_end)


def future(levels: list[Array]) -> tuple[Array, Array]:
    """η and J of all that follows each stretch."""
    _, _, J, _, eta = unpack(0 * levels[-1])
    for level in reversed(levels[:-1]):
        # The second of a pair has the pair's future, and the first has the second as well.
        eta, J = (_twice(stack, len(level)) for stack in (eta, J))
        A, C, J_own, b, eta_own = unpack(level[1::2])
        (given,) = solve_update(C, J[1::2], A)
        moved = times(times(given.mT, J[1::2]), A) + J_own
        eta[:-1:2] = times(given.mT, eta[1::2] - times(J[1::2], b)) + eta_own
        J[:-1:2] = (moved + moved.mT) / 2
    return eta, J


def _twice(stack: Array, count: int) -> Array:
    return pick(stack, np.arange(count) // 2)


def _append(stack: Array, last: Array) -> Array:
    return np.asarray(np.concatenate([stack, last]), order=order_for(stack.shape[1]))


def smoother_state(m: Array, P: Array, eta: Array, J: Array) -> list[Array]:
    """The smoother's r and N for a state N(m, P), from the η and J of what follows it."""
    return solve_update(J, P, eta - times(J, m), J)
