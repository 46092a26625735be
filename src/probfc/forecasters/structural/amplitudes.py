"""The most probable amplitudes of K = σ² Σ aⱼ² Kⱼ, by Newton's method in θⱼ = log aⱼ.

The prior decides where the series is short. It is hierarchical: θ = centre + A u, with one u for
each kernel and one for each season, whose kernels can so fade together. With σ² at its best value,
α = K⁻¹ z and vⱼ = aⱼ² Kⱼ α, the log likelihood has the gradient and curvature

    gⱼ = αᵀ vⱼ − aⱼ² tr(K⁻¹ Kⱼ),    Hᵢⱼ = 2 vᵢᵀ K⁻¹ vⱼ.

H is the "average information" of Gilmour, Thompson and Cullis (1995): it needs no product of two
matrices, and is never indefinite.
"""

from collections import defaultdict

import numpy as np

from probfc._checks import Array
from probfc._linalg import (
    cho_inverse,
    column_dots,
    inner,
    jittered_cholesky,
    product,
    solve_lower,
)
from probfc.forecasters.structural.blocks import balanced, whiten
from probfc.forecasters.structural.kernels import BRIEF, Kernels, of_changes, season_name
from probfc.kernels import DampedTrend

# Each u has a Student-t prior, whose tails let a kernel vanish or rule.
PRIOR_SCALE, DEGREES = 0.9, 3
NOISE, SEASON = 2.0, 1.5  # their u count for more, since series differ most in these
REACH = 7.0  # how far u may go; further on, K is singular in floats
ENOUGH = 3e-3  # a step that promises less log probability than this for each row is the last
CURVED = 0.7  # H misses about this share of |g|, where a kernel is all or nothing of K
DECISIVE = 8.0  # the log probability that a leap has to promise
MOST_STEPS = 12
WINDOWS, PATTERNS = 8, 2  # the most windows to learn from, and the most with different gaps


class Newton:
    """The search for the most probable θ, on the latest windows of `size` rows at times t.

    The windows are taken as independent, each with its own σ². Those without gaps share one K.
    """

    def __init__(self, kernels: Kernels, t: Array, size: int) -> None:
        self.centre, self.A = np.log(kernels.prior) / 2, hierarchy(kernels)
        self.u = np.zeros(self.A.shape[1])
        # At short steps the prior's slope is too small to have a gradient, so it starts out large.
        for j, part in enumerate(kernels.parts):
            if kernels.brief and isinstance(part.kernel, DampedTrend):
                self.u[j] = -np.log(BRIEF)
        size, span = min(size, len(t)), min(len(t), WINDOWS * size)
        count = -(-span // size)
        self.enough = ENOUGH * size * min(size / 100, 1)  # few rows are quick, and need more care
        self.weight = span / (count * size)  # windows may overlap, but each row counts once
        by_gaps = defaultdict(list)
        for start in np.linspace(len(t) - size, len(t) - span, count).astype(int):
            by_gaps[(t[start : start + size] - t[start]).tobytes()].append(start)
        self.groups = []  # for each pattern of gaps, the matrices Kⱼ and the rows of its windows
        for starts in list(by_gaps.values())[:PATTERNS]:
            rows = np.arange(size)[:, None] + starts
            times = t[rows[:, 0]]
            self.groups.append((kernels.variogram(-np.eye(len(self.centre)), times, times), rows))

    @property
    def theta(self) -> Array:
        """The present θ."""
        return self.centre + self.A @ self.u

    def maximize(self, z: Array) -> Array:
        """Step towards the peak for the values z, and return the variances a² there."""
        for _ in range(MOST_STEPS):
            each = [derivatives(stack, self.theta, z[rows]) for stack, rows in self.groups]
            g, H = (self.weight * np.sum(parts, axis=0) for parts in zip(*each))
            precision = (DEGREES + 1) / (DEGREES * PRIOR_SCALE**2 + self.u**2)
            gradient = g @ self.A - precision * self.u
            curvature = self.A.T @ (H + np.diag(CURVED * np.abs(g))) @ self.A + np.diag(precision)
            before = self.u
            self.u = np.clip(before + np.linalg.solve(curvature, gradient), -REACH, REACH)
            if gradient @ (self.u - before) / 2 < self.enough and not self._leap(g, H.diagonal()):
                break
        return np.exp(2 * self.theta)

    def _leap(self, g: Array, H: Array) -> bool:
        """Raise a kernel that the data calls for but is too small to move, and say if any is.

        It has next to no gradient in θ. In its variance, though, Newton's method would multiply it
        by 1 + 2g / H and gain g² / 2H, however small it is. This is the score test.
        """
        g, H = g[:-1].clip(0), H[:-1].clip(1e-100)
        u = self.u[: len(g)]
        new = np.minimum(u + np.log1p(2 * g / H) / 2, REACH)
        gains = (g**2 / (2 * H) + log_prior(new) - log_prior(u)) * (new > u + 1) * (u < 1)
        j = gains.argmax()
        if gains[j] > DECISIVE:
            self.u[j] = new[j]
        return gains[j] > DECISIVE


def log_prior(u: Array) -> Array:
    """Student's t, up to a constant."""
    return -(DEGREES + 1) / 2 * np.log1p((u / PRIOR_SCALE) ** 2 / DEGREES)


def hierarchy(kernels: Kernels) -> Array:
    """A, with a column for each kernel, one for the noise, and one for each season."""
    names = [*(part.component for part in kernels.parts), "noise"]
    own = np.diag([NOISE if name == "noise" else 1.0 for name in names])
    shared = [SEASON * np.equal(names, season_name(period)) for period in kernels.seasons]
    return np.vstack([own, *shared]).T


def derivatives(stack: Array, theta: Array, Z: Array) -> tuple[Array, Array]:
    """g and H, summed over the columns of Z. `stack` holds each −γⱼ(s − t), and 0 for the noise.

    Between weights that sum to zero, as those of changes do, −γⱼ acts as Kⱼ.
    """
    Z = (Z - Z[0])[:, np.ptp(Z, axis=0) > 0]  # constant values say nothing about the amplitudes
    if not Z.size:
        return 0 * theta, np.diag(0 * theta)
    n, variances, flat = len(Z), np.exp(2 * theta), stack.reshape(len(stack), -1)
    L = jittered_cholesky(of_changes(inner(flat, variances).reshape(n, n), variances[-1]).T)
    e = solve_lower(L, Z / np.ptp(Z, axis=0))
    e /= np.sqrt(column_dots(e, e) / (n - 1))  # the first row only tells the level
    alpha = balanced(solve_lower(L, e, transposed=True))
    inverse = balanced(balanced(cho_inverse(L)).T)
    V = product(stack.reshape(-1, n), alpha).reshape(-1, *Z.shape)
    traces = product(flat, inverse.ravel())
    V[-1], traces[-1] = alpha, inverse.trace()
    V *= variances[:, None, None]
    fits = np.einsum("nc,jnc->cj", alpha, V)
    whitened = whiten(L, V.transpose(1, 2, 0).reshape(n, -1)).reshape(Z.size, -1)
    # A change that σ can undo has no curvature, which the second term takes away.
    curvature = 2 * (inner(whitened, whitened) - fits.T @ fits / (n - 1))
    return fits.sum(axis=0) - Z.shape[1] * variances * traces, curvature
