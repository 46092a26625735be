"""The entries for the methods of what the library returns, and the refusals that are right."""

import numpy as np

import probfc as pf
from probfc import conformal, likelihoods
from tests.bad_input.arguments import (
    ARGUMENTS,
    COUNT,
    MU,
    NUMBER,
    OUTCOMES,
    POSITIVE,
    Argument,
    N,
    Y,
)
from tests.bad_input.entries import (
    COUNTS,
    ENTRIES,
    KERNEL,
    LINE,
    MEDIAN,
    NORMAL,
    PATHS,
    POSTERIOR,
    SCORES,
    X,
    entry,
    long_table,
    textbook,
)

__all__ = ["ENTRIES", "HOOKS", "RIGHTLY_REFUSED"]

# What a user's own kernel, solver, likelihood or method overrides. The library calls these with
# input that it has already checked.
HOOKS = {
    *[f"Kernel.{name}" for name in ("evaluate", "with_values", "summand", "slopes")],
    *[f"Likelihood.{name}" for name in ("log_density", "derivatives", "sample", "check")],
    *[f"Likelihood.{name}" for name in ("rough_latent", "level", "guesses", "predictive")],
    *[f"Method.{name}" for name in ("new_state", "window_size", "warmup")],
    *["Regressor.predict", "LatentPosterior.marginalized"],  # which only say what to do instead
    *["Radial.correlation", "Radial.decay", "Solver.prepare", "Solver.solve"],
}

# From the entries that may refuse finite data of the right size, to the cause that they may give.
RIGHTLY_REFUSED = {
    "mase|scaled_pinball": "the naive error on history is 0",
    "weighted_quantile_loss": "y is 0 or missing everywhere",
    "likelihoods": "takes counts|takes two classes",
    "Transformed$": "takes no negative values",
    "StructuralGP": "support=.* does not allow that",
    "^forecasters.Forecast$": r"distribution has shape \(24, 1\)",
    ".": r"(taus|weights) has shape \(\d, 1\)",  # these are settings, which no frame holds
}


def methods(label, owner, names, slow=False, **own):
    """An entry for each of these methods of `owner`."""
    for name in names.split():
        entry(f"{label}.{name}", getattr(owner, name), None, slow, **own)


# Distributions
FORECAST = pf.Naive().fit(Y).forecast(N)
methods("Normal", NORMAL, "interval pit_bounds log_score mean_distance wis")
methods("Paths", PATHS, "crps energy_score first_passage")
methods("Interval", pf.Interval(MU - 2, MU + 5), "covers")
entry("Interval.interval", lambda: pf.Interval(MU - 2, MU + 5).interval(0.1), None)
methods("Forecast", FORECAST, "quantile interval paths sample cdf pit pit_bounds wis outcomes")
methods("Forecast", FORECAST, "to_frame to_dict", taus=None)
entry("Forecast.log_score", pf.Forecast(NORMAL, X).log_score, None)
entry("Support.nearest", COUNTS.nearest, None, x=SCORES)
entry("Paths.map", lambda: PATHS.map(np.ptp), None)
entry(
    "Normal.with_support",
    lambda lower, upper: NORMAL.with_support(lower, upper).support,
    None,
    lower=Argument("number, or infinite", -2.0),
    upper=Argument("number, or infinite", 256.0),
)

# Regressors
LATENT = pf.GP(KERNEL, likelihood=likelihoods.StudentT(4, 2)).fit(X, Y)
AVERAGED = textbook(None).fit(X, Y).marginalized(4)
NETWORK = pf.DeepEnsemble(members=2, hidden=3, steps=20).fit(X, Y)
ESTIMATOR = pf.regression.Estimator(MEDIAN).fit(X, Y)
methods("Kernel", KERNEL, "diagonal")
entry(
    "Kernel.on",
    lambda columns: KERNEL.on(columns)(np.c_[X, X], np.c_[X, Y]),
    None,
    columns=Argument("count", 1),
)
methods("Marginalized", AVERAGED, "latent components")
methods("LatentPosterior", LATENT, "latent predict components")
methods("FittedNetwork", NETWORK, "latent variances features")
DEEP = pf.gp.DeepKernelGP(hidden=3).fit(X, Y)
methods("FittedDeepKernelGP", DEEP, "latent features")
methods("Estimator", ESTIMATOR, "score predict_distribution")
methods("CrossCalibrated", conformal.cross_calibrate(MEDIAN, X, Y, folds=2), "predict")
BY_HALF = {"weight": lambda x: np.ones(len(x)), "group": lambda x: np.arange(len(x)) % 2}
methods("Calibrated", conformal.calibrate(POSTERIOR, X, Y, **BY_HALF), "predict")
entry("Estimator.set_params", lambda: repr(ESTIMATOR.set_params(**ESTIMATOR.get_params())), None)
entry("Marginalized.parameter", AVERAGED.parameter, None, which=Argument("choice", "amplitude"))
entry("Posterior.predict", POSTERIOR.predict, None)
for name, posterior in ("Marginalized", AVERAGED), ("LatentPosterior", LATENT):
    entry(f"{name}.condition", lambda x, y, p=posterior: p.condition(x, y).predict(X), None, True)
entry(
    "State.update",
    lambda score: conformal.ACI().start(MU).update(score) or 0,
    None,
    score=Argument("number, outcomes, or infinite", 2.0),
)

# Series
SERIES = pf.Series(Y)
TABLE = pf.series.as_exog(MU, SERIES)
PANEL = pf.panel(long_table(Y), id="id", time="time", value="value")
methods("Series", SERIES, "ahead")
entry("Series.elapsed", pf.datasets.el_nino().elapsed, None, unit=Argument("choice", "day"))
entry("Series.with_values", lambda values: SERIES.with_values(values).values, values=OUTCOMES)
entry("Series.at", lambda values: pf.Series(values).at(SERIES[:1]), values=OUTCOMES)
entry("Series.on_grid", lambda time: pf.Series(Y, time).on_grid("this"), None, time=ARGUMENTS["x"])
entry("Series.rows_before", lambda lag: SERIES.rows_before(lag, [5]), None, lag=COUNT)
entry("Series.closed_as_of", SERIES.closed_as_of, None, end=COUNT)
entry(
    "Exog.over",
    lambda exog: [
        (table := pf.series.as_exog(exog, SERIES).over(TABLE)).covers(SERIES),
        table.through(SERIES).bridged(SERIES).at(SERIES),
    ],
    None,
)
entry("Panel.totals", lambda by: repr(PANEL.totals(by)), None, by=Argument("choice", "id"))
entry(
    "Panel.regressors",
    lambda exog: PANEL.regressors(long_table(Y) | {"y": exog})["a"].at(PANEL["a"]),
    exog=ARGUMENTS["value"],
)

# Forecasters, on one series and on a panel
DAILY = pf.Series(Y, np.datetime64("2024-01-01") + X)
PAIR = {"a": Y, "b": MU}
FITTED = pf.Naive().fit(PAIR)
FORECASTS = FITTED.forecast(N)
methods("FittedOnTime", pf.OnTime(LINE).fit(Y), "features")
methods("FittedPanel", FITTED, "forecast", exog=None)
methods("Forecasts", FORECASTS, "paths")
methods(
    "ReconciledForecasts",
    pf.Reconciled(pf.Naive(), {"all": list(PAIR)}).fit(PAIR).forecast(2),
    "paths",
)
entry("Forecasts.pit", lambda y, rng: FORECASTS.pit({"a": y}, rng), None)
entry("Forecasts.to_frame", lambda alpha: FORECASTS.to_frame(alpha=alpha), None)
entry(
    "FittedPanel.update", lambda series: FITTED.update({"a": series, "c": series}).forecast(2), None
)
entry("FittedPanel.restart", lambda series: FITTED.restart({"a": series}).forecast(2))
entry(
    "forecast.panel",
    lambda y, horizon, errors: pf.forecast({"a": y, "b": y}, horizon, errors=errors),
    None,
    slow=True,
)
entry(
    "Reconciled.with_totals",
    lambda y: pf.Reconciled(pf.Naive(), {"all": ["a"]}).with_totals({"a": y})["all"].values,
)
entry(
    "Pooled.panel",
    lambda y, horizon: pf.Pooled(pf.Naive(), horizon).fit({"a": y, "b": MU, "c": Y}).forecast(2),
    None,
    slow=True,
)
STRUCTURAL = pf.StructuralGP().fit(Y, exog=ARGUMENTS["exog"].clean)
methods("FittedStructuralGP", STRUCTURAL, "effects components", exog=None)
ROOT = pf.Transformed(pf.StructuralGP(), "sqrt").fit(Y, exog=ARGUMENTS["exog"].clean)
methods("FittedTransformed", ROOT, "effects components", exog=None)
entry(
    "Paths.sum",
    lambda by: pf.Naive().fit(DAILY).forecast(20).paths(9, rng=0).sum(by),
    None,
    by=Argument("choice", "week"),
)
DATED = {"id": ["a"] * N, "time": DAILY.time, "value": Y}
JOINT = (
    pf.Naive().fit(pf.panel(DATED, id="id", time="time", value="value")).forecast(20).paths(9, 0)
)
entry("JointPaths.sum", lambda by: JOINT.sum(by)["a"], None, by=Argument("choice", "week"))
entry("JointPaths.totals", lambda by: JOINT.totals(by)["total"], None, by=Argument("choice", "id"))
entry(
    "Pooled.past_only",
    lambda past_only: pf.Pooled(pf.Naive(), past_only=past_only).fit(Y, {"a": MU}).forecast(2),
    None,
    slow=True,
    past_only=Argument("choice", "a"),
)
entry("Forecast.scaled", lambda factor: (FORECAST * factor + 5).median, None, factor=POSITIVE)
entry("Paths.shifted", lambda amount: (PATHS + amount).median, None, amount=NUMBER)
entry(
    "StructuralGP.holidays",
    lambda holidays: pf.StructuralGP(holidays={str(holidays): "feast"}).fit(DAILY).forecast(3),
    None,
    holidays=Argument("choice", "2024-01-05"),
)

# Backtests
RUNS = pf.backtest(pf.Naive(), PAIR, horizon=2, origins=16, paths=20)
for label, run in ("Backtest", RUNS["a"]), ("Backtests", RUNS):
    methods(
        label, run, "summary coverage_tests service_level pit", side=Argument("choice", "upper")
    )
    methods(label, run.total(), "shortfall_test", side=Argument("choice", "upper"))
methods("Backtest", RUNS["a"], "covered to_frame")
entry(
    "Backtests.only", lambda keys: RUNS.only([keys]).summary(), None, keys=Argument("choice", "a")
)
ISSUED = [pf.Naive().fit(DAILY[:end]).forecast(2) for end in (10, 12, 14)]
entry(
    "Backtest.issued",
    lambda values: pf.Backtest(DAILY.with_values(values), ISSUED).summary()["crps"],
    None,
    values=OUTCOMES,
)
entry("Backtest.to_dict", lambda alpha: RUNS["a"].to_dict(alpha)["lower"], None)
entry(
    "Backtests.conformalize",
    lambda errors: RUNS.conformalize(conformal.ACI(alpha=0.3), errors=errors).summary(),
    None,
)
entry(
    "backtest.panel",
    lambda y, horizon, origins, paths: (
        pf.backtest(pf.Naive(), {"a": y, "b": MU}, horizon, origins, paths=paths).total().summary()
    ),
    None,
    slow=True,
    paths=ARGUMENTS["n"],
)
HOURLY = pf.datasets.seattle_temperature()[:200]
entry(
    "backtest.at",
    lambda at, origins: pf.backtest(pf.Naive(), HOURLY, "next day", origins, at=at).y,
    None,
    at=Argument("choice", "12:00"),
)
