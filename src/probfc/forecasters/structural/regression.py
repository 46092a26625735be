"""Bayesian linear regression z = Φβ + f, where f is the GP on time, and the choice of its terms.

Whitening turns f into independent noise, with the standard deviation σₜ at row t. With
X = L⁻¹ Φ / σ, y = L⁻¹ z / σ and the prior β ~ N(0, V),

    A = XᵀX + V⁻¹,    β ~ N(A⁻¹ Xᵀy, A⁻¹).

This is a GP with explicit basis functions: Rasmussen and Williams (2006), section 2.7.

A term has to earn its place. Given those that are in, let its d columns have the scores Q = Xᵀe
against the errors e, whose variances by chance are S. At the best prior variance, its log Bayes
factor is about

    d (r − 1 − log r) / 2,    r = Σ Q² / Σ S.

Forward selection adds the term with the best posterior odds, and goes on while any is likely. One
that is only just likely gets only a small variance, so nothing hangs on a tie.
"""

import numpy as np
from scipy.special import expit

from probfc._checks import Array
from probfc._linalg import cho_inverse, jittered_cholesky
from probfc.forecasters.structural.terms import Term

TEMPERING = 0.6  # of a term's log odds, since σ is only estimated
UNLIKELY = 0.15  # a term that is less likely than this is left out
DEPENDENT = 1e-4  # a term with less than this share of its own is a sum of those that are in
FIXED_POINT_STEPS = 5


def covariance_of(gram: Array, variances: Array) -> Array:
    """A⁻¹, from XᵀX and the diagonal of V."""
    if not len(variances):
        return gram
    A = gram + np.diag(1 / variances)
    units = np.outer(*2 * [A.diagonal() ** -0.5])  # so that any jitter is fair to all columns
    return cho_inverse(jittered_cholesky(A * units)) * units


def forward_selection(
    gram: Array, Q: Array, term: Array, offered: dict[Term, float], known: Array, most: int
) -> Array:
    """Each term's prior variance, or 0 if it stays out. `term` numbers the columns, in order.

    Each term is `offered` with its prior log odds. Those with a `known` variance have at least that
    from the start, and at `most` so many others join them.
    """
    log_odds, place = np.array(list(offered.values())), {each: j for j, each in enumerate(offered)}
    # An unlikely refinement lets its main effect go first.
    parent = [j if log_odds[j] > 0 else place.get(each.parent, j) for each, j in place.items()]
    edges, S = term.searchsorted(np.arange(len(log_odds) + 1)), gram.diagonal().copy()
    own = [slice(*edges[j : j + 2]) for j in range(len(log_odds))]
    at_first = np.bincount(term, S)
    # Columns that move together count as fewer than they are (Satterthwaite).
    d = (at_first**2 + 1e-300) / [np.sum(gram[j, j] ** 2) + 1e-300 for j in own]
    variances, waiting = np.zeros(len(own)), np.flatnonzero(known).tolist()
    # Each choice is a step of a Cholesky factorisation of A, which has these rows so far.
    steps, done = np.empty(gram.shape), 0
    for _ in range(len(waiting) + most):
        left = np.maximum(np.bincount(term, S), DEPENDENT * at_first) + 1e-300
        r = np.maximum(np.bincount(term, Q**2) / left, 1)
        # What is all but a sum of the terms that are in would magnify noise, so it pays for that.
        evidence = d * (r - 1 - np.log(r)) / 2 + log_odds + np.log(left / (at_first + 1e-300))
        evidence[(variances > 0) | (r == 1) | (left < 2 * DEPENDENT * at_first)] = -np.inf
        chances = (expit(TEMPERING * evidence) - UNLIKELY) / (1 - UNLIKELY)
        j = waiting.pop() if waiting else int(evidence.argmax())
        j = parent[j] if chances[parent[j]] > 0 else j
        if (chance := chances[j]) <= 0 and not known[j] * (variances[j] == 0):
            break
        rows = gram[own[j]] - steps[:done, own[j]].T @ steps[:done]
        # Along the axes of its own Gram matrix, a term's columns are independent.
        sizes, axes = np.linalg.eigh(rows[:, own[j]])
        sizes, scores = np.maximum(sizes, 1e-9 * sizes[-1] + 1e-100), Q[own[j]] @ axes
        variances[j] = max(
            known[j], doubted(best_variance(sizes, scores), max(chance, 0), sizes.mean())
        )
        roots = np.sqrt(sizes + 1 / variances[j])
        new = steps[done : done + len(roots)] = (axes / roots).T @ rows
        Q, S, done = Q - scores / roots @ new, S - np.sum(new**2, axis=0), done + len(new)
    return variances


def best_variance(S: Array, Q: Array) -> float:
    """The prior variance under which independent scores are likeliest, by MacKay's fixed point."""
    v = max(Q @ Q - S.sum(), 1e-9 * S.sum()) / (S @ S)  # exact for one column
    for _ in range(FIXED_POINT_STEPS if len(Q) > 1 else 0):
        v = np.sum((Q / (S + 1 / v)) ** 2) / np.sum(S / (S + 1 / v))
    return float(v)


def doubted(v: Array | float, chance: Array | float, S: Array | float) -> Array:
    """The variance that keeps `chance` times what v keeps of an estimate, vS / (1 + vS)."""
    return np.divide(v * chance, 1 + (1 - chance) * v * S)
