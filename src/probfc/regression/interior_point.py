"""The Frisch-Newton interior-point method for quantile regression (Portnoy and Koenker, 1997).

Minimising the pinball loss of y - X b is a linear program. Split each residual into its positive
and negative parts, y - X b = u - v, and give each row a dual weight a in [0, 1], with s = 1 - a.
The optimum is where

    X'a = (1 - tau) X'1,    a v = 0,    s u = 0:

rows above the fit have a = 1, and rows below it a = 0. Newton's method solves these equations with
mu in place of each 0, and shrinks mu as it goes. Each step is one weighted least squares.
"""

import numpy as np

from probfc._checks import Array

MAX_STEPS = 500
TOLERANCE = 1e-12  # on the duality gap per row, for a y whose typical size is 1


def minimise_pinball(X: Array, y: Array, tau: float) -> Array:
    """The b that minimises the pinball loss of y - X b. The columns of X are orthonormal."""
    n = len(y)
    b = X.T @ y  # least squares
    residual = y - X @ b
    slack = np.abs(residual).mean() + TOLERANCE
    u, v = np.maximum(residual, 0) + slack, np.maximum(-residual, 0) + slack
    a, s = np.full(n, 1 - tau), np.full(n, tau)
    for _ in range(MAX_STEPS):
        gap = a @ v + s @ u  # the loss is at most this far above its minimum
        if gap <= TOLERANCE * n:
            return b
        da, db, du, dv = _direction(X, a, s, u, v, gap)
        primal, dual = _step_lengths(a, s, u, v, da, du, dv)
        a, s = a + primal * da, s - primal * da
        b, u, v = b + dual * db, u + dual * du, v + dual * dv
    raise RuntimeError(f"quantile regression at tau={tau} did not converge: the gap is {gap:.3g}")


def _direction(X: Array, a: Array, s: Array, u: Array, v: Array, gap: float) -> tuple[Array, ...]:
    """Mehrotra's direction: a trial step towards mu = 0 chooses mu, and corrects the real step."""
    v_a, u_s = v / a, u / s
    w = 1 / (v_a + u_s)
    # Where the optimum is not unique the matrix becomes singular, and any solution will do.
    inverse = np.linalg.pinv((X.T * w) @ X, hermitian=True)

    def newton(change_v: Array, change_u: Array) -> tuple[Array, ...]:
        """The step that changes a v by a * change_v and s u by s * change_u, to first order."""
        target = change_v - change_u
        db = inverse @ (X.T @ (w * target))
        da = w * (target - X @ db)
        return da, db, change_u + u_s * da, change_v - v_a * da

    da, _, du, dv = newton(-v, -u)
    primal, dual = _step_lengths(a, s, u, v, da, du, dv)
    trial_gap = (a + primal * da) @ (v + dual * dv) + (s - primal * da) @ (u + dual * du)
    mu = (trial_gap / gap) ** 3 * gap / (2 * len(a))
    return newton((mu - da * dv) / a - v, (mu + da * du) / s - u)


def _step_lengths(
    a: Array, s: Array, u: Array, v: Array, da: Array, du: Array, dv: Array
) -> tuple[float, float]:
    """The longest steps, up to 1, that keep a and s, and u and v, just inside their bounds."""
    primal = max(-(da / a).min(), (da / s).max())
    dual = max(-(du / u).min(), -(dv / v).min())
    return 1 / max(1, primal / 0.9995), 1 / max(1, dual / 0.9995)
