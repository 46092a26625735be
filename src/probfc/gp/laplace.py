"""The Laplace approximation, from matrices: Rasmussen and Williams' Algorithms 3.1, 3.2 and 5.1.

The latent function is m + f at the n inputs, with f ~ N(0, K), and the outcomes follow a likelihood
that is not normal. The posterior of f is replaced by the normal that has its mode and curvature:

    Ψ(f) = log p(y | m + f) − ½ fᵀ K⁻¹ f          f̂ = argmax Ψ
    W = −∇∇ log p(y | m + f̂), a diagonal          q(f) = N(f̂, (K⁻¹ + W)⁻¹)
    log q(y) = Ψ(f̂) − ½ log |B|                   B = I + W^½ K W^½

That q is the posterior of an exact GP which has seen the pseudo-observations z = f̂ + W⁻¹ ∇ log p,
with noise variances W⁻¹. So `exact.py` does the linear algebra. It factors K + W⁻¹ where the book
factors B, which is the same matrix with its rows and columns rescaled. Algorithm 3.2, prediction,
is then Algorithm 2.1 on z. As in the book, a = K⁻¹ f is carried along, and K is never inverted.

Student's t is not log-concave: W is negative at an outlier, where the book needs it positive.
Newton's steps then use |W|, which always leads uphill, and q gives such an outcome no weight.
Ψ then has several modes, and `graduated_start` leads towards the one that follows most outcomes.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import blas, lu_factor, lu_solve
from scipy.special import roots_hermitenorm

from probfc._checks import Array
from probfc._linalg import cho_inverse, diagonal, dot
from probfc.gp.exact import ExactGP, condition
from probfc.kernels.kernel import STEP
from probfc.likelihoods import Likelihood, StudentT

NEWTON_STEPS, HALVINGS = 200, 40
TOLERANCE = 1e-10  # in nats, on what a further Newton step would gain
NARROWING = 3  # of the scale, in each step of `graduated_start`
QUADRATURE = 20  # Gauss-Hermite nodes
NO_WEIGHT = 1e-10  # stands for W = 0, relative to the prior's precision, so that W⁻¹ is finite


def find_mode(
    K: Array, m: Array, y: Array, likelihood: Likelihood, start: Array | None = None
) -> "LaplaceGP":
    """Algorithm 3.1: Newton's method for the mode f̂, from a = 0, or from `start` if that is better.

    Only the lower triangle of K is read.

    >>> from probfc.likelihoods import Poisson
    >>> q = find_mode(K=np.eye(1), m=np.zeros(1), y=np.array([3.0]), likelihood=Poisson())
    >>> q.f.round(4), (3 - np.exp(q.f)).round(4)  # the prior's pull equals the count's
    (array([0.7921]), array([0.7921]))
    """

    def objective(a: Array, f: Array) -> float:
        return float(likelihood.log_density(y, m + f).sum()) - dot(a, f) / 2

    least = NO_WEIGHT / (K.diagonal().max() or 1.0)
    a, f = np.zeros(len(y)), np.zeros(len(y))  # line 2
    if start is not None and objective(start, _times(K, start)) > objective(a, f):
        a, f = start, _times(K, start)
    psi = objective(a, f)
    for _ in range(NEWTON_STEPS):
        slope, curvature, _ = likelihood.derivatives(y, m + f)
        W = np.maximum(np.abs(curvature), least)  # line 4
        gp = regression(K, W, (slope - a) / W)  # lines 5 to 7, for the change in a
        step_a, step_f = gp.alpha, _times(K, gp.alpha)  # line 8
        if dot(slope - a, step_f) / 2 < TOLERANCE:
            break
        for length in 0.5 ** np.arange(HALVINGS):  # far from the mode, a whole step may overshoot
            if (higher := objective(a + length * step_a, f + length * step_f)) > psi:
                a, f, psi = a + length * step_a, f + length * step_f, higher
                break
        else:
            break  # nothing is left to gain but rounding
    final = np.maximum(-likelihood.derivatives(y, m + f)[1], least)
    z = f + a / final  # at the mode, ∇ log p = a
    gp = ExactGP(gp.L, z) if np.array_equal(final, W) else regression(K, final, z)
    return LaplaceGP(K, m, y, likelihood, f, a, final, psi, gp)


def graduated_start(K: Array, y: Array, t: StudentT, a: Array | None = None) -> Array | None:
    """A start for `find_mode` under Student's t, with y measured from m. If none is needed, `a`.

    Seen from the prior mean, nearly every outcome is an outlier, and Newton's method may settle
    on a curve through a few of them. So we widen the scale to the typical residual, and narrow it
    by steps, with a weighted regression at each.
    """
    z = y / t.scale
    width = np.median(np.abs(z))
    while width > NARROWING:
        a = regression(K, (t.df + 1) / (t.df * width**2 + z**2) / t.scale**2, y).alpha
        z, width = (y - _times(K, a)) / t.scale, width / NARROWING
    return a


def _times(K: Array, v: Array) -> Array:
    """K v, from the lower triangle of a symmetric K."""
    return blas.dsymv(1.0, K, v, lower=True)


def regression(K: Array, W: Array, z: Array) -> ExactGP:
    """The exact GP that has seen z, with noise variances W⁻¹."""
    noisy = K.copy(order="F")
    diagonal(noisy)[:] += 1 / W
    return condition(noisy, z, overwrite=True)


@dataclass(frozen=True, eq=False)
class LaplaceGP:
    """The normal approximation at the mode f = K a, where Ψ is `psi`.

    `gp` is the exact GP on the pseudo-observations. Its `predict` is lines 4 to 6 of Algorithm 3.2,
    and the likelihood's `predictive` is line 7.
    """

    K: Array
    m: Array
    y: Array
    likelihood: Likelihood
    f: Array
    a: Array
    W: Array
    psi: float
    gp: ExactGP

    @property
    def log_marginal_likelihood(self) -> float:
        """log q(y), equation 3.32."""
        half_log_det_B = np.log(self.gp.L.diagonal() * np.sqrt(self.W)).sum()
        return self.psi - half_log_det_B  # Alg. 3.1, line 10

    @property
    def log_concave(self) -> bool:
        """Whether log p(y | f) is concave at the mode, for every outcome."""
        return bool((self.likelihood.derivatives(self.y, self.m + self.f)[1] <= 0).all())

    def lower_bound(self) -> float:
        """The evidence lower bound of q, E_q log p(y | f) − KL(q ‖ prior), which checks it.

        It is log q(y), but for how far log p(y | f) is from its parabola over the spread of q.
        """
        std = np.sqrt(self._variance(cho_inverse(self.gp.L)))
        nodes, weights = roots_hermitenorm(QUADRATURE)
        log_p = partial(self.likelihood.log_density, self.y)
        expected = np.average([log_p(self.m + self.f + z * std) for z in nodes], 0, weights)
        parabola = log_p(self.m + self.f) - self.W * std**2 / 2
        return self.log_marginal_likelihood + float(np.sum(expected - parabola))

    def _variance(self, R: Array) -> Array:
        """The diagonal of (K⁻¹ + W)⁻¹ = W⁻¹ − W⁻¹ R W⁻¹, where R = (K + W⁻¹)⁻¹."""
        return np.maximum(1 - R.diagonal() / self.W, 0) / self.W

    def gradients(self) -> tuple[Array, list[float]]:
        """Algorithm 5.1: ∂ log q(y) / ∂K, and ∂ log q(y) / ∂ log θ for the likelihood's own θ.

        A parameter acts explicitly, and also implicitly: it moves the mode, and with it W. The
        book does lines 11 to 15 for each ∂K/∂θ. Here, as in `exact.py`, one matrix serves them all.
        """
        K, a, W = self.K, self.a, self.W
        _, curvature, third = self.likelihood.derivatives(self.y, self.m + self.f)
        R = cho_inverse(self.gp.L)  # line 7: (K + W⁻¹)⁻¹
        # ∂ log q / ∂W = −½ diag (K⁻¹ + W)⁻¹, but for the outcomes whose weight is held at zero
        by_W = np.where(-curvature == W, -self._variance(R) / 2, 0)
        s2 = -by_W * third  # line 9: ∂ log q / ∂f̂, with ∂W/∂f = −∇³ log p
        # The mode moves by (I + K W)⁻¹ ∂K a (equation 5.24), which changes log q by uᵀ ∂K a.
        if self.log_concave:
            u = _times(R, s2 / W)
        else:  # the mode feels the negative W too
            whole_K = np.tril(K) + np.tril(K, -1).T
            u = lu_solve(lu_factor(np.eye(len(K)) - curvature[:, None] * whole_K), s2)
        # ½ (a aᵀ − R) is explicit (line 12), ½ (u aᵀ + a uᵀ) implicit (lines 13 to 15).
        left, right = np.array([a + u, a]), np.array([a, u])
        # (left.T @ right - R) / 2, written over R
        by_K = blas.dgemm(alpha=1 / 2, a=left.T, b=right, beta=-1 / 2, c=R, overwrite_c=True)
        return by_K, self._likelihood_gradient(by_W, _times(K, u))

    def _likelihood_gradient(self, by_W: Array, by_slope: Array) -> list[float]:
        """The chain rule through log p, W and ∇ log p, with central differences in log θ."""

        def linearised(values: Array) -> float:
            likelihood, latent = self.likelihood._with_values(values), self.m + self.f
            slope, curvature, _ = likelihood.derivatives(self.y, latent)
            log_p = likelihood.log_density(self.y, latent)
            return float(np.sum(log_p - by_W * curvature + by_slope * slope))

        values = np.array(list(self.likelihood._parameters().values()))
        factors = np.exp(STEP * np.eye(len(values)))
        return [(linearised(values * h) - linearised(values / h)) / (2 * STEP) for h in factors]
