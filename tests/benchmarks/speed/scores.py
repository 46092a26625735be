"""Scores, distributions, decisions and figures."""

from functools import partial

import numpy as np
import properscoring
import scoringrules as sr
from scipy import stats

import probfc as pf
from probfc import decisions, scoring
from probfc.distributions import Blend, StudentT, stack, warp
from tests.benchmarks.harness import Race, close

TAUS = np.arange(1, 20) / 20
COSTS = {"underage": 9, "overage": 1}


def races(data):
    rng = np.random.default_rng(0)
    for group, small, large in [
        (closed_forms, 100, 2_000_000),
        (families, 20, 5_000),
        (ensembles, 100, 200_000),
        (quantiles, 100, 300_000),
        (calibration, 100, 300_000),
        (paths, 10, 1_000),
    ]:
        for n in (small, large):
            for job, size, ours, peers, options in group(rng, n):
                target = options.pop("target", None) if n == large else None
                options |= {"target": target, "seconds": 0.5 if target else 0}
                yield Race(job, size, ours, peers, rounds=3 if target else 2, **options)
    yield from figures(rng)


def row(job, size, ours, peers, **options):
    return job, size, ours, peers, options


def backends(score, *arguments, **options):
    return {
        f"scoringrules ({name})": lambda name=name: score(*arguments, backend=name, **options)
        for name in ("numba", "numpy")
    }


def closed_forms(rng, n):
    y, mu, sigma = rng.normal(size=n), rng.normal(size=n), rng.uniform(0.5, 2, n)
    d, size = pf.Normal(mu, sigma), f"{n:,}"
    peers = {
        "properscoring": lambda: properscoring.crps_gaussian(y, mu, sigma),
        "scoringrules": lambda: sr.crps_normal(y, mu, sigma),
    }
    yield row(
        "crps_gaussian", size, lambda: scoring.crps_gaussian(y, mu=mu, sigma=sigma), peers, target=1
    )
    yield row("Normal.crps", size, lambda: d.crps(y), peers, target=1)
    yield from other_closed_forms(*(array[:100_000] for array in (y, mu, sigma)))


def other_closed_forms(y, mu, sigma):
    d, t, size, positive = pf.Normal(mu, sigma), StudentT(5, mu, sigma), f"{len(y):,}", np.exp(y)
    for job, ours, peer in [
        ("Normal.log_score", lambda: d.log_score(y), lambda: sr.logs_normal(y, mu, sigma)),
        ("StudentT.crps", lambda: t.crps(y), lambda: sr.crps_t(y, 5, mu, sigma)),
        ("StudentT.log_score", lambda: t.log_score(y), lambda: sr.logs_t(y, 5, mu, sigma)),
        (
            "log-normal CRPS",
            lambda: warp(d, "exp").crps(positive),
            lambda: sr.crps_lognormal(positive, mu, sigma),
        ),
    ]:
        yield row(job, size, ours, {"scoringrules": peer})
    for job, ours, peer in [
        (
            "Normal(...).interval",
            lambda: pf.Normal(mu, sigma).interval(),
            lambda: stats.norm.interval(0.9, mu, sigma),
        ),
        ("StudentT.quantile", lambda: t.quantile(0.9), lambda: stats.t.ppf(0.9, 5, mu, sigma)),
        ("Normal.cdf", lambda: d.cdf(y), lambda: stats.norm.cdf(y, mu, sigma)),
        ("Normal.pit", lambda: d.pit(y), lambda: stats.norm.cdf(y, mu, sigma)),
        (
            "newsvendor",
            lambda: decisions.newsvendor(d, **COSTS),
            lambda: stats.norm.ppf(0.9, mu, sigma),
        ),
        (
            "expected_cost",
            lambda: decisions.expected_cost(d, **COSTS),
            lambda: 10 * sigma * stats.norm.pdf(stats.norm.ppf(0.9, 0 * mu)),
        ),
        ("exceedance", lambda: decisions.exceedance(d, 1), lambda: stats.norm.sf(1, mu, sigma)),
        (
            "p_value",
            lambda: decisions.p_value(y, d),
            lambda: 2 * stats.norm.sf(abs(y - mu), 0, sigma),
        ),
        (
            "alarm",
            lambda: 1 * decisions.alarm(y, d),
            lambda: 1 * (abs(stats.norm.cdf(y, mu, sigma) - 0.5) > 0.45),
        ),
    ]:
        yield row(job, size, ours, {"scipy.stats": peer})


def families(rng, n):
    y, rate = rng.poisson(20, n).astype(float), rng.uniform(10, 30, n)
    for name, frozen, peer in [
        ("Poisson", stats.poisson(rate), lambda: sr.crps_poisson(y, rate)),
        ("gamma", stats.gamma(rate), lambda: sr.crps_gamma(y, rate, 1.0)),
        ("negative binomial", stats.nbinom(rate, 0.5), lambda: sr.crps_negbinom(y, rate, 0.5)),
        ("logistic", stats.logistic(rate), lambda: sr.crps_logistic(y, rate, 1.0)),
        ("Gumbel, by integration", stats.gumbel_r(rate), lambda: sr.crps_gev(y, 0.0, rate, 1.0)),
    ]:
        d = pf.Parametric(frozen)
        yield row(
            f"Parametric.crps, {name}",
            f"{n:,}",
            lambda d=d: d.crps(y),
            {"scoringrules (closed form)": peer},
        )
    few, skewed = y[:5], pf.Parametric(stats.weibull_min(2, scale=20))
    peer = {
        "properscoring": lambda: properscoring.crps_quadrature(
            few, stats.weibull_min(2, scale=20), 0, 200, 1e-4
        )
    }
    if n < 100:
        yield row(
            "Parametric.crps, Weibull", "5", lambda: skewed.crps(few), peer, agree=close(1e-4)
        )

    mu, sigma = rng.normal(20, 3, (n, 10)), rng.uniform(1, 4, (n, 10))
    mixture, size = pf.Mixture(mu, sigma), f"{n:,} × 10"
    yield row(
        "Mixture.crps",
        size,
        lambda: mixture.crps(y),
        {"scoringrules": lambda: sr.crps_mixnorm(y, mu, sigma)},
    )
    yield row(
        "Mixture.log_score",
        size,
        lambda: mixture.log_score(y),
        {"scoringrules": lambda: sr.logs_mixnorm(y, mu, sigma)},
    )

    counts = warp(warp(StudentT(6, np.sqrt(rate), 0.5), "square"), "round")[:1000]
    peer = {"2,000 draws": lambda: scoring.crps_ensemble(y[:1000], counts.sample(2000, 0))}
    yield row(
        "Warped.crps, counts",
        f"{len(counts):,}",
        lambda: counts.crps(y[:1000]),
        peer,
        agree=close(0.1),
    )

    def root():
        from scipy.optimize.elementwise import find_root

        def gap(x, i):
            return stats.norm.cdf(x[:, None], mu[i], sigma[i]).mean(axis=1) - 0.9

        return find_root(gap, (-50.0, 90.0), args=(np.arange(n),)).x

    yield row("Mixture.quantile", size, lambda: mixture.quantile(0.9), {"scipy find_root": root})

    blend = Blend(pf.Normal(mu[:, k], sigma[:, k]) for k in range(10))
    yield row("Blend.quantile", size, lambda: blend.quantile(0.9), {"scipy find_root": root})

    returns = StudentT(4, 0, sigma[:, 0])

    def shortfall():
        q = stats.t.ppf(0.01, 4)
        return -stats.t.pdf(q, 4, 0, 1) * (4 + q**2) / 3 / 0.01 * sigma[:, 0]

    yield row(
        "expected_shortfall, Student-t",
        f"{n:,}",
        lambda: decisions.expected_shortfall(returns, 0.01),
        {"its own formula in scipy": shortfall},
    )

    newer = pf.Parametric(stats.Logistic() + rate)
    peer = {"scoringrules (closed form)": lambda: sr.crps_logistic(y, rate, 1.0)}
    yield row("Parametric.crps, a shifted variable", f"{n:,}", lambda: newer.crps(y), peer)


def ensembles(rng, n):
    y, members = rng.normal(size=n), rng.normal(size=(n, 50))
    d, size = pf.Samples(members), f"{n:,} × 50"
    peers = {
        "properscoring (numba)": lambda: properscoring.crps_ensemble(y, members),
        "scoringrules (numba)": lambda: sr.crps_ensemble(
            y, members, estimator="qd", backend="numba"
        ),
    }
    yield row("crps_ensemble", size, lambda: scoring.crps_ensemble(y, members), peers, target=1.5)
    yield row("Samples.crps", size, lambda: d.crps(y), peers, target=1.5)
    peer = {"numpy": lambda: np.quantile(members, [0.05, 0.95], axis=1, method="inverted_cdf")}
    yield row("Samples.interval", size, d.interval, peer)
    peer = {"numpy, one index for all cases": lambda: members[:, rng.integers(50, size=10)]}
    yield row("Samples.sample", size, lambda: d.sample(10, rng), peer, agree=None)
    peer = {"numpy, no ties": lambda: np.bincount((members < y[:, None]).sum(axis=1), minlength=51)}
    yield row("rank_histogram", size, lambda: scoring.rank_histogram(y, members), peer)


def quantiles(rng, n):
    y, q = rng.normal(size=n), np.sort(rng.normal(size=(n, 19)))
    d, size = pf.Quantiles(q, TAUS), f"{n:,} × 19"
    peers = backends(sr.crps_quantile, y, q, TAUS)
    yield row(
        "weighted_interval_score",
        size,
        lambda: scoring.weighted_interval_score(y, q, TAUS),
        peers,
        target=1,
    )
    yield row("Quantiles.wis", size, lambda: d.wis(y), peers, target=1)
    peer = {"numpy sort": lambda: np.sort(q)}
    yield row("Quantiles(...)", size, lambda: pf.Quantiles(q, TAUS).values, peer)
    peer = {"scoringrules": lambda: sr.quantile_score(y[:, None], q, TAUS)}
    yield row("pinball", size, lambda: scoring.pinball(y, q, TAUS), peer)
    peer = {
        "scoringrules (numba)": lambda: (
            sr.crps_quantile(y, q, TAUS, backend="numba").sum() / np.abs(y).sum()
        )
    }
    yield row(
        "weighted_quantile_loss", size, lambda: scoring.weighted_quantile_loss(y, q, TAUS), peer
    )
    peer = {"numpy": lambda: (y[:, None] <= q).mean(axis=0)}
    yield row("quantile_coverage", size, lambda: scoring.quantile_coverage(y, q, TAUS), peer)
    peer = {
        "scoringrules (numba)": lambda: (
            sr.crps_quantile(y, q, TAUS, backend="numba").mean() / 2 / np.abs(np.diff(y)).mean()
        )
    }
    yield row("scaled_pinball", size, lambda: scoring.scaled_pinball(y, q, TAUS, history=y), peer)


def calibration(rng, n):
    y, lower, pit, size = rng.normal(size=n), rng.normal(-1.6, 0.1, n), rng.random(n), f"{n:,}"
    upper = -lower
    peers = backends(sr.interval_score, y, lower, upper, 0.1)
    yield row(
        "interval_score", size, lambda: scoring.interval_score(y, lower, upper, alpha=0.1), peers
    )
    for job, ours, peer in [
        (
            "coverage",
            lambda: scoring.coverage(y, lower, upper),
            lambda: np.mean((lower <= y) & (y <= upper)),
        ),
        ("sharpness", lambda: scoring.sharpness(lower, upper), lambda: np.mean(upper - lower)),
        (
            "mase",
            lambda: scoring.mase(y, lower, history=pit),
            lambda: np.abs(y - lower).mean() / np.abs(np.diff(pit)).mean(),
        ),
        (
            "pit_histogram",
            lambda: scoring.pit_histogram(pit),
            lambda: np.histogram(pit, 10, (0, 1))[0],
        ),
    ]:
        yield row(job, size, ours, {"numpy, unchecked": peer})
    peer = {"scipy kstest": lambda: stats.kstest(pit, "uniform")}
    yield row("diagnose_pit", size, lambda: scoring.diagnose_pit(pit), peer, agree=None)


def paths(rng, n):
    y, draws = rng.normal(size=(n, 12)), rng.normal(size=(n, 12, 60))
    d, by_member, size = pf.Paths(draws), draws.swapaxes(1, 2).copy(), f"{n:,} × 12 steps × 60"
    peers = backends(sr.es_ensemble, y, by_member)
    yield row("energy_score", size, lambda: scoring.energy_score(y, draws), peers, target=2)
    yield row("Paths.energy_score", size, lambda: d.energy_score(y), peers, target=2)
    rows = list(d)
    for job, ours, peer in [
        ("Paths.sum", d.sum, lambda: draws.sum(axis=1)),
        ("Paths.max", d.max, lambda: draws.max(axis=1)),
        ("Paths.map", lambda: d.map(sum), lambda: np.apply_along_axis(sum, 1, draws)),
        ("Paths.cumsum", d.cumsum, lambda: draws.cumsum(axis=1)),
        (
            "Paths.first_passage",
            lambda: d.first_passage(-1),
            lambda: (draws >= -1).argmax(axis=1) + 1,
        ),
        ("stack", lambda: stack(rows), lambda: np.stack(list(draws))),
    ]:
        yield row(job, size, lambda ours=ours: ours().draws, {"numpy, unchecked": peer})


def figures(rng):
    from matplotlib.figure import Figure

    def drawn(draw):
        figure = Figure()
        draw(ax=figure.subplots())
        figure.draw_without_rendering()

    for n in (40, 10_000):
        y, d = rng.normal(size=n), pf.Normal(rng.normal(size=n), 1)
        futures, run = pf.Paths(d.sample(20, rng)), pf.Backtest(y[:, None], d[:, None])
        adaptive = run.conformalize(pf.conformal.ACI(alpha=0.2, window=20))
        peer = {"matplotlib, one line": partial(drawn, lambda ax, y=y: ax.plot(y))}
        for name, arguments in {
            "fan": [d],
            "paths": [futures],
            "components": [[d]],
            "pit_histogram": [y, d],
            "rank_histogram": [y, futures],
            "calibration": [run],
            "coverage_over_time": [run],
            "coverage_by_horizon": [run],
            "alpha_t": [adaptive],
        }.items():
            ours = partial(drawn, partial(getattr(pf.plot, name), *arguments))
            yield Race(f"plot.{name}", f"{n:,}", ours, peer, agree=None, seconds=0, rounds=1)
