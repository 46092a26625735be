"""Whole jobs on real data"""

import numpy as np
import pandas as pd
from scipy import optimize, signal, stats
from sklearn.ensemble import HistGradientBoostingRegressor

import probfc as pf
from probfc.scoring import pinball
from tests.benchmarks.harness import markdown_table

SERVICE = 0.95
METHOD = """\
Each job uses the defaults, beside a method that a specialist would reach for.

- **Load:** Victoria's hourly demand, 24 hours ahead on the last 364 days of 2014, relearned weekly,
  with temperature and holidays taken as known. The trees see the calendar, the temperature now and
  smoothed, and the demand one, two and seven days before. They learn from 2012 and 2013.
  A poor score here prompted one change, the year's effect on the day's shape, judged on 2013.
- **Risk:** Brent's daily log return in percent on the last 800 business days to the end of 2021,
  relearned every 100. The baseline is GARCH(1, 1) with Student's t errors, relearned as often.
- **New products:** each of 118 pasta products alone, from five days of January 2018, with one 95%
  order for the next 14. The baseline is the negative binomial of a Poisson rate with Jeffreys'
  prior, widened by the five days' dispersion.
- **Car parts:** every fifth complete series, with one 95% order for the last 12 months. The
  baseline smooths exponentially at 0.1, and puts a negative binomial around that level.
- **Total sales:** the daily sum of the pasta products' paths, in the last 12 fortnights of 2018.
- **Tourism:** 304 series of Australian trips and their totals, over the last 8 quarters. A poor
  total here prompted a look at its weight, which was then chosen on six earlier windows."""


def by_product(data, name):
    table = pd.read_csv(data / "suite" / f"{name}.csv.gz", parse_dates=["time"])
    return table.set_index(["time", "id"])["value"].unstack()


def boosted_trees(hourly, tested):
    clock = hourly.index
    x = hourly[["temperature", "holiday"]].assign(
        hour=clock.hour, weekday=clock.day_of_week, day=clock.day_of_year
    )
    for hours in 3, 12, 48:
        x[f"smoothed {hours}"] = hourly["temperature"].ewm(halflife=hours).mean()
    for hours in 24, 48, 168:
        x[f"lag {hours}"] = hourly["demand"].shift(hours)
    trees = HistGradientBoostingRegressor(max_iter=500, random_state=0)
    return trees.fit(x[:-tested], hourly["demand"][:-tested]).predict(x[-tested:])


def load(data):
    table = pd.read_csv(data / "victoria_electricity.csv.gz")
    table.index = pd.DatetimeIndex(table.pop("time_utc"), tz="UTC")
    hourly = table.tz_convert("Australia/Melbourne").resample("h").mean()
    known = hourly.drop(columns="demand")
    run = pf.backtest(pf.StructuralGP(), hourly["demand"], 24, 364, 24, refit=7, exog=known)
    cases = run.to_frame()
    inside = cases["y"].between(cases["lower"], cases["upper"])
    by_hour = inside.groupby(cases.index.hour).mean()
    hot = hourly["temperature"].to_numpy()[-len(cases) :] > 30
    medians = cases["median"], boosted_trees(hourly, len(cases))
    ours, trees = (np.abs(cases["y"] - median).mean() for median in medians)
    yield "load", "mean absolute error", f"{ours:.0f}", f"boosted trees {trees:.0f}"
    yield "", "90% coverage, by hour", f"{by_hour.min():.0%} to {by_hour.max():.0%}", ""
    yield "", "90% coverage above 30 °C", f"{inside[hot].mean():.0%}", ""
    pooled = pf.Pooled(pf.StructuralGP())
    run = pf.backtest(pooled, hourly["demand"], 24, 364, 24, refit=28, exog=known)
    error = np.abs(run.y - run.forecasts.median).mean()
    yield "", "mean absolute error of `Pooled`, relearned every four weeks", f"{error:.0f}", ""


def garch_scales(returns, omega, alpha, beta, df):
    """The scale of Student's t for each return, from the returns before it."""
    start = returns[:100].var()
    shocks = np.r_[start, omega + alpha * returns[:-1] ** 2]
    return np.sqrt(signal.lfilter([1], [1, -beta], shocks) * (df - 2) / df)


def garch_quantiles(returns, end, tau):
    """The tau-quantile of every return, with the parameters learned from `returns[:end]`."""

    def loss(theta):
        scale = garch_scales(returns[:end], *theta)
        return -stats.t.logpdf(returns[:end], theta[-1], scale=scale).sum()

    bounds = [(1e-4, 10), (0, 1), (0, 0.999), (2.1, 100)]
    theta = optimize.minimize(loss, [0.1, 0.1, 0.85, 6], bounds=bounds).x
    return stats.t.ppf(tau, theta[-1]) * garch_scales(returns, *theta)


def risk(data):
    price = pd.read_csv(data / "brent_daily.csv", index_col="date", parse_dates=True)["price"]
    returns = 100 * np.log(price).diff().loc["2016":"2021"]
    run = pf.backtest(pf.StructuralGP(), returns, horizon=1, origins=800, refit=100)
    seen = ~np.isnan(run.y[:, 0])
    ends = returns.index.searchsorted(run.time[:, 0])  # the baseline skips days without a price
    garch = [garch_quantiles(returns.to_numpy(), b[0], 0.01)[b] for b in np.split(ends, 8)]
    y = run.y[seen, 0]
    bounds = run.forecasts.quantile(0.01)[seen, 0], np.concatenate(garch)[seen]
    ours, theirs = (f"{pinball(y, bound, 0.01).mean():.3f}" for bound in bounds)
    yield "risk", "pinball loss of the 1% value-at-risk", ours, f"GARCH {theirs}"
    ours, theirs = (f"{np.mean(y < bound):.1%}" for bound in bounds)
    yield "", "days beyond it", ours, theirs


def order_rows(job, past, later, mean, dispersion):
    """Our orders beside those of a negative binomial with this mean, and variance over mean."""
    demand = later.sum().to_numpy()
    totals = (pf.forecast(past[key], len(later)).paths(2000, rng=0).sum() for key in past)
    ours = np.array([total.quantile(SERVICE) for total in totals])
    theirs = stats.nbinom.ppf(SERVICE, mean / (dispersion - 1), 1 / dispersion)
    stock, service, loss = zip(
        *(
            (
                f"{order.sum() / demand.sum():.2f}",
                f"{np.mean(order >= demand):.1%}",
                f"{pinball(demand, order, SERVICE).mean():.3f}",
            )
            for order in (ours, theirs)
        )
    )
    yield job, "order over demand", stock[0], f"negative binomial {stock[1]}"
    yield "", "service", *service
    yield "", "pinball loss", *loss


def variance_over_mean(past, least):
    return (past.var(ddof=0) / past.mean()).fillna(least).clip(lower=least)


def new_products(data):
    sales = by_product(data, "pasta_daily").loc["2018-01-08":]
    past, later = sales.iloc[:5], sales.iloc[5:19]
    growth = len(later) / len(past)
    dispersion = variance_over_mean(past, 1) * (1 + growth)
    return order_rows("new products", past, later, growth * (past.sum() + 0.5), dispersion)


def car_parts(data):
    sales = by_product(data, "car_parts").dropna(axis="columns").iloc[:, ::5]
    past, later = sales.iloc[:-12], sales.iloc[-12:]
    level = past.iloc[:12].mean()
    for _, month in past.iterrows():
        level += 0.1 * (month - level)
    # Smoothing at 0.1 is worth a mean of 19 months. No part is certain never to sell again.
    dispersion = variance_over_mean(past, 1.05) * (1 + len(later) / 19)
    return order_rows("car parts", past, later, len(later) * (level + 0.03), dispersion)


def total_sales(data):
    sales, covered = by_product(data, "pasta_daily").loc["2017":], []
    for end in len(sales) - 14 * np.arange(1, 13):
        forecasts = pf.forecast(dict(sales.iloc[:end]), 14, progress=False)
        joint = [paths.draws for paths in forecasts.paths(500, rng=0).values()]
        apart = [each.paths(500, rng=i).draws for i, each in enumerate(forecasts.values())]
        outcome = sales.iloc[end : end + 14].sum(axis="columns", min_count=1).to_numpy()
        totals = (pf.Samples(sum(parts)) for parts in (joint, apart))
        covered.append([pf.Interval(*each.interval(alpha=0.1)).covers(outcome) for each in totals])
    ours, independent = np.nanmean(covered, axis=(0, 2))
    yield "total sales", "90% coverage", f"{ours:.0%}", f"independent paths {independent:.0%}"


def tourism(data):
    table, groupings = pd.read_csv(data / "tourism_regions.csv.gz"), ["state", "region", "purpose"]
    trips = pf.panel(table, id=groupings, time="quarter", value="trips", season=4)
    model = pf.Reconciled(pf.StructuralGP(), trips.totals(by=groupings))
    reconciled = pf.forecast({key: y[:-8] for key, y in trips.items()}, 8, model=model)
    rows = []
    for key, y in model.with_totals(trips).items():
        level = "series" if key in trips else key.partition("=")[0]
        forecasts = reconciled[key], pf.forecast(y[:-8], 8)
        rows.append([level, *(each.crps(y.values[-8:]).sum() for each in forecasts)])
    sums = pd.DataFrame(rows, columns=["level", "ours", "base"]).groupby("level", sort=False).sum()
    ratios = sums["ours"] / sums["base"]
    yield "tourism", "reconciled CRPS over the base's: mean", f"{ratios.mean():.3f}", ""
    yield from (("", level, f"{ratio:.3f}", "") for level, ratio in ratios.items())


def report(data):
    if not data:
        return "This section needs the published data."
    jobs = load, risk, new_products, car_parts, total_sales, tourism
    rows = [row for job in jobs for row in job(data)]
    return f"{METHOD}\n\n{markdown_table(['job', 'measure', 'probfc', 'baseline'], rows)}"
