"""One line gives a forecast; a backtest against seasonal naive shows whether to trust it."""

import probfc as pf

HORIZON = 12  # months
ORIGINS = 120  # the backtest forecasts from each of this many past months


def main() -> None:
    """Print a forecast, what the model found and its backtest, and save forecast.png."""
    sea = pf.datasets.el_nino()
    print("Monthly temperature of the Pacific off Peru, in °C. The next half year:\n")
    forecast = pf.forecast(sea, horizon=HORIZON)
    lower, upper = forecast.interval(alpha=0.1)
    for month, median, low, high in zip(forecast.time[:6], forecast.median, lower, upper):
        print(f"  {str(month)[:7]}  {median:.1f}   (90% interval {low:.1f} to {high:.1f})")

    fitted = pf.StructuralGP().fit(sea)  # the model behind pf.forecast
    print(f"\nWhat the model found:\n\n{fitted}")

    print(f"\nForecasting {HORIZON} months ahead from each of {ORIGINS} past months:\n", flush=True)
    models = {"StructuralGP": pf.StructuralGP(), "seasonal naive": pf.SeasonalNaive()}
    print(f"{'90% intervals':16}{'CRPS':>6}{'coverage':>10}{'width':>7}")
    for name, model in models.items():
        run = pf.backtest(model, sea, horizon=HORIZON, origins=ORIGINS, refit=24)
        row = run.summary(alpha=0.1)
        print(f"{name:16}{row['crps'][0]:6.2f}{row['coverage'][0]:10.1%}{row['width'][0]:7.2f}")
    print(
        "\nSeasonal naive repeats last year. The CRPS is a forecast's typical error in °C, so\n"
        "lower is better. Coverage is the share of outcomes inside their interval, and should\n"
        "be near 90%; of two intervals that cover, the narrower is the better."
    )

    parts = fitted.components(sea.time[-240:])
    del parts["network"]  # it moves only the future
    draw(sea, forecast, parts)
    print("\nSaved forecast.png")


def draw(sea: pf.Series, forecast: pf.Forecast, components: dict[str, pf.Forecast]) -> None:
    """The fan, and the parts that the last twenty years are the sum of."""
    import matplotlib.pyplot as plt

    figure, (fan, parts) = plt.subplots(1, 2, figsize=(13, 4.8), layout="constrained")
    pf.plot.fan(forecast, history=sea[-60:], ax=fan)
    fan.set(title="The next year", ylabel="sea surface temperature (°C)")
    pf.plot.components(components, ax=parts)
    parts.set_title("What the model found (°C)")
    figure.savefig("forecast.png", dpi=110)
    plt.close(figure)
