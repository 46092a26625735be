"""The check of boosted quantiles. No two right solutions agree, so it tests what they achieve."""

import numpy as np

from probfc._checks import Array
from probfc.exercises.marking import Function, fail, run
from probfc.scoring import pinball, quantile_coverage

TAUS = np.array([0.1, 0.5, 0.9])
TRAINING, TESTING = 2000, 3000


def check_quantile_boosting(function: Function) -> None:
    x, y = _lag_table()
    inputs = {"x_train": x[:TRAINING], "y_train": y[:TRAINING], "x_test": x[TRAINING:]}
    hint = "Fit a model for each of tau = 0.1, 0.5 and 0.9, and return its predictions on x_test."
    q = run(function, inputs, hint)
    q = q.T if q.shape == (3, TESTING) else q  # three arrays are as good as three columns
    if q.shape != (TESTING, 3):
        fail(hint, inputs, f"expected shape {(TESTING, 3)}, got {q.shape}")
    if not np.isfinite(q).all():
        fail(hint, inputs, "some predictions are not finite")
    shares = quantile_coverage(y[TRAINING:], q, TAUS)
    blind = np.broadcast_to(np.quantile(y[:TRAINING], TAUS), q.shape)
    loss = pinball(y[TRAINING:], q, TAUS).mean() / pinball(y[TRAINING:], blind, TAUS).mean()
    if fault := _fault(q, shares, loss):
        below = ", ".join(f"{share:.0%}" for share in shares)
        outcome = f"{below} of new outcomes lie below the three columns; 10%, 50%, 90% should"
        fail(fault, inputs, outcome)


def _lag_table() -> tuple[Array, Array]:
    """Two lags of a series whose noise is skewed, and much larger after a high value."""
    y = np.zeros(TRAINING + TESTING + 2)
    for t, shock in enumerate(np.random.default_rng(0).exponential(size=len(y) - 2) - 1, start=2):
        y[t] = 0.8 * y[t - 1] + (1.5 if y[t - 1] > 0 else 0.5) * shock
    return np.column_stack([y[1:-1], y[:-2]]), y[2:]


def _fault(q: Array, shares: Array, loss: float) -> str | None:
    """What is wrong, given the loss as a share of that of quantiles which ignore the lags."""
    width = q[:, 2] - q[:, 0]
    if np.ptp(shares) < 0.1:
        return (
            "All three models learn the same thing. Pass loss='quantile' and each model's own "
            "level: alpha=tau to GradientBoostingRegressor, quantile=tau to the Hist version."
        )
    if shares[0] > shares[2]:
        return "tau and 1 - tau are swapped. The columns run from the 0.1 quantile to the 0.9."
    if loss > 0.9:
        return "These are hardly better than quantiles that ignore the lags. Boost for longer."
    if width.std() < 0.05 * width.mean():
        return "The band has one width, but the noise varies. Fit each level by the quantile loss."
    if abs(shares[1] - 0.5) > 0.07:
        return "The middle column is not the median. Squared error would give the mean."
    if shares[2] - shares[0] > 0.85:
        return "The band is too wide. An 80% interval runs from tau = 0.1 to 0.9."
    if np.abs(shares - TAUS).max() > 0.09:
        return "The band is too narrow. Check the levels, or use fewer or smaller trees."
    return None
