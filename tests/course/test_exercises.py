"""`check` accepts right solutions however they are written, and names the error in wrong ones."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import integrate, linalg, stats
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

import probfc as pf
from probfc.exercises import NAMES, check

norm = stats.norm


def crps(mu, sigma, y, inside=1, front=1):
    z = (y - mu) / sigma**inside
    return sigma**front * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - math.pi**-0.5)


def crps_by_quadrature(mu, sigma, y):
    below = integrate.quad(lambda x: norm.cdf(x, mu, sigma) ** 2, mu - 12 * sigma, y)[0]
    return below + integrate.quad(lambda x: norm.sf(x, mu, sigma) ** 2, y, mu + 12 * sigma)[0]


def gp(x, y, x_new, kernel, noise_std, noise=np.square, after=lambda variance, s: variance):
    factor = linalg.cho_factor(kernel(x, x) + (noise(noise_std) + 1e-8) * np.eye(len(x)))
    k = kernel(x, x_new)
    variance = np.diag(kernel(x_new, x_new) - k.T @ linalg.cho_solve(factor, k))
    return k.T @ linalg.cho_solve(factor, y), after(variance, noise_std)


def gp_by_library(x, y, x_new, kernel, noise_std):
    latent = pf.GP(kernel, noise_std, mean=0).fit(x, y).latent(x_new)
    return latent.mean[:, None], latent.std[:, None] ** 2


def split(scores, alpha, extra=1, index=-1):
    scores.sort()
    k = math.ceil((len(scores) + extra) * (1 - alpha))
    return scores[k + index] if k <= len(scores) else math.inf


def split_by_quantile(scores, alpha, method="inverted_cdf"):
    level = math.ceil((len(scores) + 1) * (1 - alpha)) / len(scores)
    return np.quantile(scores, level, method=method) if level <= 1 else np.inf


def ranked(window, level):
    return -math.inf if level >= 1 else split(list(window), level)


def aci(scores, alpha, gamma, sign=1, limits=(-9, 9), read=ranked, ahead=0, miss=np.greater):
    level, thresholds = alpha, []
    for t in range(100, len(scores)):
        thresholds.append(read(scores[t - 100 + ahead : t + ahead], level))
        level = np.clip(level + sign * gamma * (alpha - miss(scores[t], thresholds[-1])), *limits)
    return thresholds


def hist(tau, **options):
    return HistGradientBoostingRegressor(loss="quantile", quantile=tau, **options)


def boost(x, y, x_test, make=hist, taus=(0.1, 0.5, 0.9)):
    return [make(tau).fit(x, y).predict(x_test) for tau in taus]


def classic(tau, **options):
    return GradientBoostingRegressor(loss="quantile", alpha=tau, random_state=0, **options)


RIGHT = [
    ("pinball", pf.scoring.pinball),
    ("pinball", lambda y, q, tau: (y - q) * (tau - (y < q))),
    ("pinball", lambda y, q, tau: [tau * u if u > 0 else (tau - 1) * u for u in y - q]),
    ("crps_gaussian", crps),
    ("crps_gaussian", crps_by_quadrature),
    ("gp_posterior", gp),
    ("gp_posterior", gp_by_library),
    ("split_conformal", split),
    ("split_conformal", split_by_quantile),
    ("split_conformal", pf.conformal.split_conformal),
    ("adaptive_conformal", aci),
    ("adaptive_conformal", pf.conformal.adaptive_conformal),
    ("quantile_boosting", boost),
    ("quantile_boosting", lambda *data: np.column_stack(boost(*data, make=classic))),
    ("quantile_boosting", partial(boost, make=partial(classic, n_estimators=30, max_depth=2))),
]

WRONG = [
    ("pinball", lambda y, q, tau: (q - y) * (tau - (q < y)), "swapped"),
    ("pinball", lambda y, q, tau: 2 * (y - q) * (tau - (y < q)), "twice"),
    ("pinball", lambda y, q, tau: np.mean((y - q) * (tau - (y < q))), "mean loss"),
    ("pinball", lambda y, q, tau: np.where(y > q, tau, 1 - tau) * (y - q), "below q must cost"),
    ("pinball", lambda y, q, tau: max(tau * (y - q), (tau - 1) * (y - q)), "np.maximum"),
    ("pinball", lambda y, q, tau: (y - q) * (0.7 - (y < q)), r"tau=0.1\n.*expected 1.35, got 0.45"),
    ("pinball", lambda y, q, tau: None, "return"),
    ("pinball", lambda y, q, tau: "loss", "got a str"),
    ("pinball", lambda y, q, tau: y * np.nan, "got nan"),
    ("crps_gaussian", partial(crps, inside=2, front=2), "variance is used where"),
    ("crps_gaussian", partial(crps, inside=2), "variance is used in z"),
    ("crps_gaussian", partial(crps, front=2), "variance is used as the factor"),
    ("crps_gaussian", partial(crps, front=0), "in front is missing"),
    ("crps_gaussian", lambda y, mu, sigma: crps(mu, sigma, y), "another order"),
    ("gp_posterior", partial(gp, noise=lambda s: 0), "noise is left out"),
    ("gp_posterior", partial(gp, noise=lambda s: s), "noise's variance"),
    ("gp_posterior", partial(gp, after=lambda v, s: v + s**2), "new measurement"),
    ("gp_posterior", partial(gp, after=lambda v, s: v**0.5), "standard deviation"),
    ("gp_posterior", partial(gp, after=lambda v, s: np.diag(v)), "one entry for each"),
    ("split_conformal", lambda s, alpha: np.quantile(s, 1 - alpha), "np.quantile interpolates"),
    ("split_conformal", partial(split_by_quantile, method="linear"), "np.quantile interpolates"),
    ("split_conformal", partial(split_by_quantile, method="higher"), "one too high"),
    ("split_conformal", partial(split, index=0), "one too high"),
    ("split_conformal", partial(split, extra=0), "one too low"),
    ("split_conformal", lambda s, alpha: split(s, 1 - alpha), "read as the coverage"),
    ("split_conformal", lambda s, alpha: min(split(s, alpha), s.max()), "return np.inf"),
    ("split_conformal", lambda s, alpha: split(np.abs(s), alpha), "negative"),
    ("adaptive_conformal", partial(aci, sign=-1), "sign is reversed"),
    ("adaptive_conformal", partial(aci, sign=0), "never moves"),
    ("adaptive_conformal", partial(aci, limits=(0, 1)), "clipped.*below 0"),
    ("adaptive_conformal", partial(aci, limits=(0.001, 0.999)), "clipped.*below 0"),
    ("adaptive_conformal", partial(aci, limits=(-9, 1)), "clipped.*above 1"),
    ("adaptive_conformal", partial(aci, read=lambda s, a: np.quantile(s, 1 - a)), "np.quantile"),
    ("adaptive_conformal", partial(aci, ahead=1), "about to judge"),
    ("adaptive_conformal", partial(aci, miss=np.greater_equal), "equal to its threshold"),
    ("quantile_boosting", partial(boost, make=lambda _: HistGradientBoostingRegressor()), "same"),
    ("quantile_boosting", partial(boost, taus=(0.9, 0.5, 0.1)), "swapped"),
    ("quantile_boosting", partial(boost, make=classic, taus=(0.05, 0.5, 0.95)), "too wide"),
    ("quantile_boosting", partial(boost, make=classic, taus=(0.2, 0.5, 0.8)), "too narrow"),
    ("quantile_boosting", partial(boost, make=partial(hist, max_iter=1)), "ignore the lags"),
    ("quantile_boosting", lambda x, y, x_test: np.zeros((len(x), 3)), "predictions on x_test"),
]


@pytest.mark.parametrize(("name", "solution"), RIGHT)
def test_right_solutions_pass(name, solution, capsys):
    check(name, solution)
    assert capsys.readouterr().out == f"{name}: correct.\n"


@pytest.mark.parametrize(("name", "solution", "error"), WRONG)
def test_wrong_solutions_are_told_their_error(name, solution, error):
    with pytest.raises(AssertionError, match=error):
        check(name, solution)


@pytest.mark.parametrize("name", NAMES)
def test_a_stub_is_not_called_correct(name, capsys):
    def stub(*inputs):
        raise NotImplementedError

    check(name, stub)
    assert "not written yet" in capsys.readouterr().out


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="choose one of.*pinball"):
        check("pinbal", print)
    with pytest.raises(TypeError, match="without calling it"):
        check("pinball", 1.5)
