"""The Laplace approximation (MacKay, 1992): a Gaussian over the weights, from the loss's curvature.

Near its trained weights θ̂, the network is linear in them: f(x) + J(x)(θ − θ̂), with J = ∂f/∂θ.
That makes it Bayesian linear regression of ỹ = y − f + Jθ̂ on the features J. With rows divided by
their noise and the prior θ ~ N(0, I/λ),

    θ | data ≈ N(θ̂, H⁻¹),    H = JᵀJ + λI,  the Gauss-Newton curvature.

If JᵀJ = V diag(e) Vᵀ and b = VᵀJᵀỹ, the log evidence is, up to a constant,

    ½ Σ [ b² / (e + λ) − log(1 + e/λ) ]

and λ is the value that maximises it.
"""

from dataclasses import dataclass

import numpy as np

from probfc._checks import Array
from probfc._run import blocks
from probfc.ensemble.linear import LinearPosterior, spectrum
from probfc.ensemble.method import Method
from probfc.ensemble.mlp import MLP

PRECISIONS = np.logspace(-4, 6, 401)


@dataclass(frozen=True, kw_only=True)
class LaplaceMLP(Method):
    """One network, with a Gaussian over all its weights from their Gauss-Newton curvature.

    The options are those of `DeepEnsemble`. The default network is narrower, because the cost
    grows with the cube of the number of weights or of rows, whichever is fewer.

    Examples
    --------
    >>> x = np.linspace(0, 3, 40)
    >>> LaplaceMLP(steps=200).fit(x, np.sin(x)).predict([0.5, 1.5]).mean.round(1)
    array([0.5, 1. ])
    """

    hidden: tuple[int, ...] = (32, 32)

    def _extra_floats(self, weights: int, rows: int) -> int:
        return 3 * weights * min(weights, rows)

    def _curvature(self, net: MLP, x: Array, y: Array, noise: Array) -> LinearPosterior:
        return laplace(net, x, y, noise)


@dataclass(frozen=True)
class Jacobian:
    """The gradient of one network's mean with respect to its weights, a row for each input."""

    net: MLP

    def __call__(self, x: Array) -> Array:
        # Backpropagation sums over a batch, so each row poses as a network with a batch of one.
        h = [layer.reshape(len(x), 1, -1) for layer in self.net.forward(x)]
        delta = np.zeros_like(h[-1])
        delta[..., 0] = 1
        J = self.net.like(np.empty((len(x), self.net.theta.size)))
        self.net.backward(h, delta, J)
        return J.theta


def laplace(net: MLP, x: Array, y: Array, noise: Array) -> LinearPosterior:
    """The posterior of J(x)(θ − θ̂), for one network and the noise deviation of each row."""
    jacobian, theta = Jacobian(net), net.theta[0]
    e, V = spectrum(jacobian, x, noise)
    b = np.zeros(len(e))
    for rows in blocks(len(x), theta.size, least=64):
        J = jacobian(x[rows])
        target = y[rows] - net(x[rows])[0, :, 0] + J @ theta
        b += target / noise[rows] ** 2 @ J @ V
    lam = PRECISIONS[:, None]
    evidence = np.sum(b**2 / (e + lam) - np.log1p(e / lam), axis=1) / 2
    return LinearPosterior(jacobian, e, V, float(PRECISIONS[evidence.argmax()]))
