"""Order a week's stock from simulated futures, and see what adding daily quantiles would order."""

import numpy as np

import probfc as pf

COSTS = {"underage": 9, "overage": 1}  # a lost sale forgoes 9; a unit left over wastes 1


def main() -> None:
    """Print both orders with their costs, and save newsvendor.png."""
    import matplotlib.pyplot as plt

    # Sixteen weeks of simulated daily sales, with busy weekends.
    rates = np.tile([18, 16, 17, 20, 26, 38, 30], 16)
    days = np.datetime64("2024-01-01") + np.arange(len(rates)).astype("timedelta64[D]")
    sales = pf.Series(np.random.default_rng(0).poisson(rates), days)

    forecast = pf.forecast(sales, horizon=7)
    week = forecast.paths(5000, rng=0).sum()
    orders = {
        "quantile of the total": pf.decisions.newsvendor(week, **COSTS),
        "sum of daily quantiles": pf.decisions.newsvendor(forecast, **COSTS).sum(),
    }

    tau = pf.decisions.critical_ratio(**COSTS)
    print(f"A lost sale costs 9 and a leftover 1, so order the {tau:.0%} quantile of demand.")
    print(f"Next week's demand is expected to total {week.mean:.0f}.\n")
    print(f"{'':24}{'order':>6}{'runs out':>10}{'expected cost':>15}")
    for name, order in orders.items():
        risk = pf.decisions.exceedance(week, order)
        cost = pf.decisions.expected_cost(week, order, **COSTS)
        print(f"{name:24}{order:6.0f}{risk:10.1%}{cost:15.1f}")
    print(
        "\nAdding quantiles plans for seven busy days in a row; busy and slow days partly cancel."
    )

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
    pf.plot.fan(forecast, history=sales[-28:], ax=left).set_ylabel("units sold a day")
    grid = np.linspace(week.quantile(0.2), 1.05 * max(orders.values()), 200)
    right.plot(grid, pf.decisions.expected_cost(week, grid, **COSTS), color="black")
    for (name, order), marker in zip(orders.items(), "os"):
        right.plot(order, pf.decisions.expected_cost(week, order, **COSTS), marker, label=name)
    right.set(xlabel="units ordered for the week", ylabel="expected cost")
    right.legend()
    figure.savefig("newsvendor.png", dpi=120)
    plt.close(figure)
    print("Saved newsvendor.png")
