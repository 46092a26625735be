"""How to call each public name. An argument's name says what it takes: see `arguments.py`.

To add a name, give `entry` the function itself, or a lambda that goes on to some numbers. What the
results of these calls can be asked in turn is in `methods.py`.
"""

import inspect
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import probfc as pf
from probfc import conformal, decisions, kernels, likelihoods, plot, scoring
from tests.bad_input.arguments import (
    ARGUMENTS,
    ENSEMBLE,
    MU,
    NUMBER,
    OUTCOMES,
    POSITIVE,
    SIZE,
    VALUES,
    Argument,
    N,
    Y,
    data,
)


@dataclass(frozen=True)
class Entry:
    call: object
    arguments: dict
    power: int | None  # the result is in the units of y to this power; None if it has no such rule
    slow: bool  # so it is tried on fewer spellings


ENTRIES = {}

# Names that take no data of their own: base classes, and what other entries return.
NO_INPUT = {
    *["Distribution", "Forecaster", "Kernel", "Likelihood", "Method", "Sampler", "Solver"],
    *["Fitted", "FittedNetwork", "FittedQuantileMLP", "FittedDeepKernelGP", "FittedPanel"],
    *["PanelForecaster", "FittedCombined", "FittedConformalized", "FittedOnTime", "FittedWrapper"],
    *["Posterior", "LatentPosterior", "TrainingCurve", "Warped", "Exog", "Panel", "Picture"],
    *["Backtests", "Diagnosis", "Forecasts", "Results", "Table", "NAMES"],
    *["Calibrated", "CrossCalibrated", "FittedPooled", "FittedPretrained", "JointPaths"],
    *["co2", "el_nino", "nile", "seattle_temperature", "sunspots"],
}


def entry(name, call, /, power=1, slow=False, **own):
    """Drive the arguments of `call` that have a known name, or one in `own` that is not None."""
    known = ARGUMENTS | own
    parameters = inspect.signature(call).parameters
    ENTRIES[name] = Entry(call, {p: known[p] for p in parameters if known.get(p)}, power, slow)


def ask(d, y, alpha):
    """Every answer, in the units of y, that this form gives."""
    answers = [*d.interval(alpha=alpha)]
    if isinstance(d, pf.Interval):
        return [*answers, d.interval_score(y)]
    if isinstance(d, pf.Quantiles):
        return [*answers, d.median, d.wis(y)]
    return [*answers, d.mean, d.std, d.crps(y)]


X, NORMAL = np.arange(N), pf.Normal(MU, 2)
PATHS, LINE = pf.Paths(ENSEMBLE), make_pipeline(StandardScaler(), LinearRegression())
RUN = pf.backtest(pf.Naive(), Y, horizon=2, origins=16)
SHARES = data("values", np.tile([1, 2, 5], (N, 1)), False)
PIT = Argument("outcomes", Y / 256)
SPREADS = data("spreads", ENSEMBLE % 3 + 1)
MIXED = {
    "mu": ARGUMENTS["members"],
    "sigma": SPREADS,
    "weights": Argument("spreads", SHARES.clean / 8),
}

# Scores
for name in [
    "crps_ensemble",
    "crps_gaussian",
    "crps_student_t",
    "interval_score",
    "interval_width",
]:
    entry(f"scoring.{name}", getattr(scoring, name))
for name in ["coverage", "mase", "rank_histogram", "scaled_pinball"]:
    entry(f"scoring.{name}", getattr(scoring, name), power=0)
for name in ["diagnose_histogram", "log_score_gaussian", "log_score_student_t", "uniform_band"]:
    entry(f"scoring.{name}", getattr(scoring, name), power=None)
for name in "diagnose_pit", "pit_histogram":
    entry(f"scoring.{name}", getattr(scoring, name), power=None, upper=None, pit=PIT)
entry(
    "scoring.quantile_coverage",
    scoring.quantile_coverage,
    0,
    q=data("values, or infinite", ENSEMBLE),
)
for name in "kupiec", "christoffersen":
    misses = data("outcomes", Y % 3 == 0, False)
    entry(f"scoring.{name}", getattr(scoring, name), None, misses=misses)
entry("scoring.sharpness", scoring.sharpness)
entry("scoring.weighted_interval_score", scoring.weighted_interval_score)
entry("scoring.weighted_quantile_loss", scoring.weighted_quantile_loss, power=0)
entry("scoring.pinball", scoring.pinball, q=VALUES)
entry("scoring.energy_score", scoring.energy_score, paths=ARGUMENTS["members"])
entry("scoring.crps_lognormal", scoring.crps_lognormal, None, mu=data("values", Y % 3))
entry("scoring.crps_mixture", scoring.crps_mixture, **MIXED)
entry("scoring.log_score_mixture", scoring.log_score_mixture, None, **MIXED)
GAMMA = stats.gamma(9)
entry(
    "scoring.crps_integral",
    lambda y: scoring.crps_integral(y, cdf=GAMMA.cdf, quantile=GAMMA.ppf),
    None,
)

# Distributions and decisions
entry("distributions.Point", lambda value, y, alpha: ask(pf.Point(value), y, alpha))
entry("distributions.Normal", lambda mu, sigma, y, alpha: ask(pf.Normal(mu, sigma), y, alpha))
entry("distributions.StudentT", lambda df, mu, sigma, y: ask(pf.StudentT(df, mu, sigma), y, 0.2))
entry(
    "distributions.Mixture",
    lambda mu, sigma, weights, y: ask(pf.Mixture(mu, sigma, weights), y, 0.2),
    **MIXED,
)
entry("distributions.Samples", lambda draws, y, alpha: ask(pf.Samples(draws), y, alpha))
entry("distributions.Paths", lambda draws, y: ask(pf.Paths(draws).cumsum(), y, 0.2))
entry("distributions.Quantiles", lambda values, taus, y: ask(pf.Quantiles(values, taus), y, 0.5))
entry(
    "distributions.Interval",
    lambda lower, upper, alpha, y: ask(pf.Interval(lower, upper, alpha), y, alpha),
)
entry(
    "distributions.Parametric",
    lambda y, alpha: ask(pf.Parametric(stats.poisson(MU)), y, alpha),
    None,
)
entry(
    "distributions.warp",
    lambda mu, sigma, y: ask(pf.distributions.warp(pf.Normal(mu, sigma), "clip"), y, 0.2),
)
entry(
    "distributions.Blend",
    lambda weights, y: ask(pf.distributions.Blend([NORMAL, PATHS, NORMAL], weights), y, 0.2),
    None,
    weights=Argument("spreads", SHARES.clean[0] / 8),
)
entry(
    "distributions.PoissonLogNormal",
    lambda mu, sigma, y: ask(pf.distributions.PoissonLogNormal(mu, sigma), y, 0.2),
    None,
    slow=True,
    mu=data("values", Y % 3),
    sigma=data("spreads", (1 + Y % 4) / 8),
)
entry(
    "distributions.NegativeBinomialLogNormal",
    lambda mu, sigma, dispersion, y: ask(
        pf.distributions.NegativeBinomialLogNormal(mu, sigma, dispersion), y, 0.2
    ),
    None,
    slow=True,
    mu=data("values", Y % 3),
    sigma=data("spreads", (1 + Y % 4) / 8),
    dispersion=POSITIVE,
)
COUNTS, SCORES = pf.distributions.Support(0, 20, True), data("outcomes, or infinite", Y)
entry("distributions.Support", COUNTS.excludes, None, y=SCORES)
entry("distributions.stack", lambda mu: pf.distributions.stack([pf.Normal(mu, 0)] * 2))
for form in NORMAL, PATHS:
    entry(
        f"distributions.{type(form).__name__}.sample",
        lambda y, tau, n, rng, d=form: (d.cdf(y), d.pit(y, rng), d.quantile(tau), d.sample(n, rng)),
        None,
    )
entry("distributions.Paths.paths", PATHS.paths, None)
entry("decisions.critical_ratio", decisions.critical_ratio, None)
for name in "newsvendor", "expected_cost", "exceedance", "value_at_risk", "expected_shortfall":
    entry(f"decisions.{name}", partial(getattr(decisions, name), NORMAL), None)
entry("decisions.p_value", partial(decisions.p_value, forecast=NORMAL), None)
entry("decisions.alarm", partial(decisions.alarm, forecast=NORMAL), None)


# Kernels, solvers and networks. Any that is exported is found here without being listed.
def exported(layer, base):
    things = {name: getattr(layer, name) for name in layer.__all__}
    return {
        n: c
        for n, c in things.items()
        if isinstance(c, type) and issubclass(c, base) and c is not base
    }


def configured(name, kind, use, power=1, slow=False, fixed=None, **own):
    """An entry for `use(kind(**settings), ...)`, which also drives the settings."""
    settings = inspect.signature(kind).parameters
    _, *inputs = inspect.signature(use).parameters

    def call(**given):
        model = kind(**(fixed or {}), **{k: v for k, v in given.items() if k not in inputs})
        return use(model, *(given[k] for k in inputs))

    known = ARGUMENTS | own
    arguments = {p: known[p] for p in [*settings, *inputs] if known.get(p)}
    ENTRIES[name] = Entry(call, arguments, power, slow)


def regress(model, x, y):
    return model.fit(x, y).predict(x)


def solve(solver, x, y):
    return regress(pf.GP(kernels.Matern32(), solver=solver), x, y)


for name, kernel in exported(kernels, kernels.Kernel).items():
    if name == "Coregion":  # its inputs are the numbers of outputs
        continue
    fixed = {"components": 1} if name == "SpectralMixture" else {}
    configured(f"kernels.{name}", kernel, lambda k, x1, x2: k(x1, x2), 2, fixed=fixed)
entry(
    "kernels.Coregion",
    lambda rank, amplitude: kernels.Coregion(rank, amplitude)([0, 1]),
    None,
    rank=Argument("count", 1),
    amplitude=POSITIVE,
)
entry(
    "kernels.Custom",
    lambda amplitude, x1, x2: kernels.Custom(
        lambda a, b, amplitude: amplitude**2 * np.exp(-abs(a - b)), amplitude=amplitude
    )(x1, x2),
    power=2,
    amplitude=Argument("number", 2.0, in_units=True),
)
entry(
    "kernels.Periodic.harmonics",
    lambda harmonics: kernels.Periodic(harmonics=harmonics)(X, X),
    None,
    harmonics=SIZE,
)
entry(
    "kernels.SpectralMixture.components",
    lambda components: kernels.SpectralMixture(components=components)(X, X),
    None,
    components=SIZE,
)
entry(
    "kernels.Free",
    lambda start: regress(pf.GP(kernels.RBF(lengthscale=pf.Free(start))), X, Y),
    None,
    start=POSITIVE,
)
for name, solver in exported(pf.gp, pf.gp.Solver).items():
    configured(f"gp.{name}", solver, solve, slow=True, grid=Argument("size", 32))


def textbook(amplitude=2.0, noise_std=2.0):
    return pf.GP(kernels.RBF(amplitude=amplitude, lengthscale=2.0), noise_std)


POSTERIOR = textbook().fit(X, Y)
entry("gp.GP", lambda amplitude, noise_std, x, y: regress(textbook(amplitude, noise_std), x, y))
entry("gp.GP.prior", textbook().prior, None)
entry(
    "gp.GP.predict",
    lambda x: (POSTERIOR.predict(x), POSTERIOR.latent(x), POSTERIOR.components(x)),
    None,
)
entry("gp.GP.condition", lambda x, y: POSTERIOR.condition(x, y).leave_one_out(), None)
entry("gp.GP.paths", POSTERIOR.predict(X).paths, None)
entry(
    "gp.GP.marginalized",
    lambda members, rng: textbook(None).fit(X, Y).marginalized(members, rng).predict(X),
    None,
    slow=True,
    members=SIZE,
)
KERNEL = kernels.RBF(amplitude=1.0, lengthscale=2.0)
entry(
    "likelihoods.StudentT",
    lambda df, scale, x, y: regress(
        pf.GP(KERNEL, likelihood=likelihoods.StudentT(df, scale)), x, y
    ),
    None,
    slow=True,
    scale=POSITIVE,
)
entry(
    "gp.GP.varying_noise",
    lambda x, y: regress(pf.GP(KERNEL, noise_std=kernels.RBF()), x, y),
    None,
    slow=True,
)
for name, outcomes in ("Poisson", Y), ("NegativeBinomial", Y), ("Bernoulli", Y % 2):
    model = pf.GP(KERNEL, likelihood=getattr(likelihoods, name)())
    entry(f"likelihoods.{name}", partial(regress, model), None, True, y=data("outcomes", outcomes))
configured(
    "gp.DeepKernelGP",
    pf.gp.DeepKernelGP,
    regress,
    slow=True,
    hidden=SIZE,
    features=SIZE,
    rng=None,
)
for name in "DeepEnsemble", "MCDropout", "SWAG", "LaplaceMLP", "QuantileMLP":
    own = {"members": SIZE, "hidden": SIZE, "steps": Argument("count", 20), "rng": None}
    configured(f"ensemble.{name}", getattr(pf, name), regress, slow=True, **own)

# Regression and conformal prediction
configured("regression.QuantileRegression", pf.QuantileRegression, regress)
configured(
    "regression.PerQuantile", pf.PerQuantile, regress, fixed={"make": lambda tau: LINE}, slow=True
)
entry(
    "regression.fit_regressor", lambda x, y: pf.regression.fit_regressor(LINE, x, y).predict([30])
)
MEDIAN = pf.QuantileRegression([0.5])
# Its y is left alone: scikit-learn's checks require that NaN be refused there.
entry("regression.Estimator", lambda x: regress(pf.regression.Estimator(MEDIAN), x, Y), None, True)
FITTED_LINE = LinearRegression().fit(X[:, None], Y)
entry("regression.as_fitted", lambda x: pf.regression.as_fitted(FITTED_LINE).predict(x), None)
entry("conformal.conformal_rank", conformal.conformal_rank, None)
entry("conformal.split_conformal", conformal.split_conformal, scores=SCORES)
entry(
    "conformal.adaptive_conformal",
    lambda scores, alpha, gamma, window, delay: (
        conformal.adaptive_conformal(scores, alpha, gamma, window=window, delay=delay).threshold
    ),
    scores=SCORES,
)
entry(
    "conformal.calibrate",
    lambda x_cal, y_cal, alpha: conformal.calibrate(POSTERIOR, x_cal, y_cal, alpha).predict(X),
    None,
)
entry(
    "conformal.cross_calibrate",
    lambda x, y, alpha, folds: conformal.cross_calibrate(LINE, x, y, alpha, folds).predict(x),
    slow=True,
    folds=Argument("count", 2),
)


def run_online(method, scores, delay):
    state = method.start(scores, delay)
    return [(state.update(0), state.threshold)[1] for _ in range(5)]


for name, method in exported(conformal, conformal.Method).items():
    configured(f"conformal.{name}", method, run_online, scores=SCORES)


# Series and forecasters
def fit_and_update(model, series, horizon):
    return model.fit(series).update(series).forecast(horizon)


def with_exog(model, series, exog, horizon):
    return model.fit(series, exog).update(series).forecast(horizon)


def long_table(value):
    n = len(value)
    return {"id": ["a"] * n, "time": X[:n], "value": value, "y": MU[:n]}


entry(
    "series.Series",
    lambda values, time, season, fill: pf.Series(values, time, season=season, fill=fill).values,
    values=OUTCOMES,
    time=ARGUMENTS["x"],
)
entry("series.Series.future", pf.Series(Y).future, None)
entry("series.as_series", lambda data: pf.series.as_series(data).values, data=OUTCOMES)
entry("series.as_exog", lambda exog: pf.series.as_exog(exog, pf.Series(Y)).at(pf.Series(Y)), None)
entry("series.merge", lambda y: pf.series.merge(pf.Series(Y[:1]), pf.Series(y)).values, y=OUTCOMES)
entry(
    "series.panel",
    lambda value, fill: (
        pf.panel(long_table(value), id="id", time="time", value="value", fill=fill)["a"].values
    ),
    value=OUTCOMES,
)
for name in "Naive", "SeasonalNaive", "Drift", "Climatology":
    configured(f"forecasters.{name}", getattr(pf, name), fit_and_update, members=SIZE)
BASE = {"forecaster": pf.Naive()}
configured(
    "forecasters.Transformed", pf.Transformed, fit_and_update, fixed=BASE | {"transform": "sqrt"}
)
configured("forecasters.OnTime", pf.OnTime, with_exog, fixed={"regressor": LINE})
configured(
    "forecasters.OnLags", pf.OnLags, with_exog, fixed={"regressor": LINE}, members=SIZE, slow=True
)
# Bounds on counts are whole numbers, which no change of units keeps, so the series goes below zero.
configured(
    "forecasters.EnbPI",
    pf.EnbPI,
    with_exog,
    fixed={"regressor": LINE},
    members=SIZE,
    series=data("outcomes", Y - 4),
    slow=True,
)
configured(
    "forecasters.Combined",
    pf.Combined,
    fit_and_update,
    fixed={"forecasters": [pf.Naive(), pf.Drift()]},
    weights=data("spreads", [1, 3], False),
)
configured(
    "forecasters.Combined.learned",
    pf.Combined,
    fit_and_update,
    fixed={"forecasters": [pf.Naive(), pf.Drift()]},
    slow=True,
)
SIGNED = {"series": data("outcomes", Y - 4), "slow": True}  # counts have no other units
configured("forecasters.Pretrained", pf.Pretrained, fit_and_update, **SIGNED)
configured("forecasters.Pooled", pf.Pooled, fit_and_update, fixed=BASE, **SIGNED)
configured(
    "forecasters.External",
    pf.External,
    fit_and_update,
    fixed={"function": lambda y, horizon, taus: np.tile(np.quantile(y, taus), (horizon, 1))},
)
configured(
    "forecasters.External.frames",
    pf.External,
    with_exog,
    fixed={
        "function": lambda past, future, taus: [past["value"].quantile(taus)] * len(future),
        "frames": True,
    },
)
configured(
    "forecasters.OnLags.shared",
    pf.OnLags,
    with_exog,
    fixed={"regressor": LINE, "shared": True},
    members=SIZE,
    slow=True,
)
configured(
    "forecasters.Transformed.diff",
    pf.Transformed,
    fit_and_update,
    fixed=BASE | {"transform": "diff"},
)
configured(
    "forecasters.Reconciled",
    pf.Reconciled,
    lambda model, series, horizon: fit_and_update(model, {"a": series, "b": MU}, horizon),
    None,
    fixed=BASE | {"totals": {"all": ["a", "b"]}},
    members=SIZE,
    slow=True,
)
configured(
    "forecasters.StructuralGP", pf.StructuralGP, with_exog, fixed={"support": "positive"}, slow=True
)
entry(
    "forecasters.StructuralGP.support",
    lambda low, high, y: pf.StructuralGP(support=(low, high)).fit(y).forecast(3),
    slow=True,
    low=Argument("number, or infinite", -2.0, in_units=True),
    high=Argument("number, or infinite", 256.0, in_units=True),
)
entry(
    "forecasters.forecast", lambda y, horizon, season: pf.forecast(y, horizon, season=season), None
)
entry(
    "forecasters.Forecast",
    lambda value, time, y: pf.Forecast(pf.Point(value), time).crps(y),
    time=ARGUMENTS["x"],
)

# Backtests
entry(
    "backtesting.backtest",
    lambda y, horizon, origins, step, window, refit, paths, gap, rng: pf.backtest(
        pf.Naive(), y, horizon, origins, step, window, refit, paths=paths, gap=gap, rng=rng
    ).summary()["crps"],
    paths=SIZE,
)
entry(
    "backtesting.Backtest",
    lambda y, forecasts, alpha: (
        pf.Backtest(y, forecasts).conformalize(conformal.ACI(alpha=alpha)).forecasts
    ),
    forecasts=VALUES,
)
entry(
    "backtesting.compare",
    lambda y, alpha: pf.compare(
        {"a": pf.Backtest(y, MU), "b": pf.Backtest(y, NORMAL)}, alpha=alpha
    )["crps"],
    None,
)
entry(
    "backtesting.diagnose",
    lambda y, alpha: repr(pf.diagnose(pf.Backtest(y, NORMAL), alpha=alpha)),
    None,
)
entry(
    "backtesting.from_frame",
    lambda value: (
        pf.backtesting.from_frame(
            long_table(value), time="time", observed="y", predicted="value"
        ).forecasts
    ),
)
entry(
    "backtesting.Conformalized",
    lambda series, horizon, origins, step, refit: fit_and_update(
        pf.Conformalized(pf.Naive(), conformal.ACI(alpha=0.3), horizon, origins, step, refit=refit),
        series,
        1,
    ),
)
ENTRIES["forecasters.Conformalized"] = ENTRIES["backtesting.Conformalized"]
for name in "seattle_weather", "us_employment":
    column = Argument(
        "choice", inspect.signature(getattr(pf.datasets, name)).parameters["column"].default
    )
    entry(f"datasets.{name}", getattr(pf.datasets, name), None, column=column)

# Figures
FIGURE = {"power": None, "slow": True}
entry(
    "plot.fan",
    lambda history, outcomes, alpha: plot.fan(NORMAL, history, outcomes=outcomes, alpha=alpha),
    **FIGURE,
    outcomes=OUTCOMES,
)
entry("plot.paths", lambda history, n: plot.paths(PATHS, history, n=n), **FIGURE)
entry("plot.components", lambda x, alpha: plot.components([NORMAL], x=x, alpha=alpha), **FIGURE)
entry("plot.pit_histogram", lambda y, bins: plot.pit_histogram(y, NORMAL, bins=bins), **FIGURE)
entry("plot.rank_histogram", plot.rank_histogram, **FIGURE)
entry("plot.calibration", lambda y: plot.calibration(y, NORMAL), **FIGURE)
entry("plot.coverage_by_horizon", partial(plot.coverage_by_horizon, RUN), **FIGURE)
entry(
    "plot.coverage_over_time",
    partial(plot.coverage_over_time, RUN),
    **FIGURE,
    horizon=Argument("count", 1),
)
entry("plot.diagnosis", lambda alpha: plot.diagnosis(RUN, RUN, alpha=alpha), **FIGURE)
REPAIRED = RUN.conformalize(conformal.ACI(alpha=0.3))
entry("plot.alpha_t", partial(plot.alpha_t, REPAIRED), **FIGURE, horizon=Argument("count", 1))

# Lessons
entry(
    "exercises.check",
    lambda name: repr(pf.exercises.check(name, lambda y, q, tau: (y - q) * (tau - (y < q)))),
    None,
    name=Argument("choice", "pinball"),
)
entry(
    "interactive.explore",
    lambda name: type(pf.interactive.explore(name)).__name__,
    None,
    name=Argument("choice", "crps"),
)
SLIDERS = {
    **dict.fromkeys(["q", "bias", "signal", "mu", "outcome"], NUMBER),
    **dict.fromkeys(["spread", "sigma", "noise_std", "gap"], POSITIVE),
    "gamma": Argument("positive", 0.125),
    "kernel": Argument("choice", "RBF"),
    "noise": Argument("choice", "steady"),
    "scenario": Argument("choice", "steady"),
}
for name in "pinball", "calibration", "crps", "gp", "split_conformal", "aci":
    entry(f"interactive.{name}", getattr(pf.interactive, name), **FIGURE, **SLIDERS)
