"""Fifteen sectors as one job: one network that learns from them all, and a total that adds up."""

import numpy as np

import probfc as pf

SECTORS = [
    "mining_and_logging",
    "construction",
    "durable_goods",
    "nondurable_goods",
    "wholesale_trade",
    "retail_trade",
    "transportation_and_warehousing",
    "utilities",
    "information",
    "financial_activities",
    "professional_and_business_services",
    "education_and_health_services",
    "leisure_and_hospitality",
    "other_services",
    "government",
]
HORIZON = 12  # months
ENDS = range(84, 109, 12)  # the months seen at each origin of the backtest: 2012-12 to 2014-12
DECILES = np.arange(1, 10) / 10


def main() -> None:
    """Print a backtest with and without pooling, and a reconciled total, and save panel.png."""
    jobs = {name: pf.datasets.us_employment(name) for name in SECTORS}
    print(f"US jobs in {len(jobs)} sectors, a year ahead from {len(ENDS)} origins.\n", flush=True)
    print(f"{'scaled quantile loss':22}{'apart':>8}{'pooled':>8}")
    for model in (pf.Naive(), pf.StructuralGP()):
        apart, pooled = loss(model, jobs), loss(pf.Pooled(model), jobs)
        print(f"{type(model).__name__:22}{apart:8.2f}{pooled:8.2f}", flush=True)
    print(
        "\nLower is better. Pooling averages a forecaster with a network that has learned from\n"
        "all the sectors. That supplies the trend that Naive leaves out. StructuralGP has a trend\n"
        "and a network already, and a few series that move together add little to those."
    )

    reconciled = pf.Reconciled(pf.Pooled(pf.StructuralGP()), totals={"all": SECTORS})
    past = {name: y[:-HORIZON] for name, y in jobs.items()}
    forecasts, total = reconciled.fit(past).forecast(HORIZON), reconciled.with_totals(jobs)["all"]
    lower, upper = forecasts["all"].interval(alpha=0.1)
    print("\nAll jobs in December 2015, in thousands, forecast a year before:")
    print(f"  90% interval {lower[-1]:,.0f} to {upper[-1]:,.0f}; the outcome was {total[-1]:,.0f}")
    paths = forecasts.paths(1000, rng=0)
    gap = paths["all"].draws - sum(paths[name].draws for name in SECTORS)
    print(f"  in 1,000 futures, the total is at most {np.abs(gap).max():.0f} from its sectors' sum")

    draw(forecasts, jobs | {"all": total})
    print("\nSaved panel.png")


def loss(model: pf.forecasters.Forecaster, jobs: dict[str, pf.Series]) -> float:
    """The quantile loss in a backtest, in units of each sector's mean monthly change."""
    losses = []
    for end in ENDS:
        past = {name: y[:end] for name, y in jobs.items()}
        for name, forecast in pf.forecast(past, HORIZON, model=model).items():
            change = np.abs(np.diff(past[name].values)).mean()
            losses.append(forecast.wis(jobs[name], DECILES) / change)
    return float(np.mean(losses))


def draw(forecasts: pf.forecasters.Forecasts, jobs: dict[str, pf.Series]) -> None:
    """The fans of two sectors and of the total, with what then happened."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 3, figsize=(14, 4.2), layout="constrained")
    for ax, name in zip(axes, ["construction", "government", "all"]):
        pf.plot.fan(
            forecasts[name], history=jobs[name][-48:-HORIZON], outcomes=jobs[name][-HORIZON:], ax=ax
        )
        ax.set(title=name, ylabel="jobs (thousands)")
    figure.savefig("panel.png", dpi=110)
    plt.close(figure)
