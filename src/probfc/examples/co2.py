"""The whole job: learn a GP on the CO₂ record, backtest it, and check its intervals."""

import probfc as pf
from probfc.conformal import ACI, Split
from probfc.forecasters.simple.on_time import FittedOnTime
from probfc.kernels import Brownian, Linear, Matern32, Periodic

HELD_OUT = 12 * 52  # weeks at the end, which the kernel is not learned on
WARM_UP = 2 * 52  # the first of those weeks, whose errors calibrate the conformal methods
HORIZON = 4  # weeks ahead


def main() -> None:
    """Print the learned kernel and a table of scores, and save co2.png."""
    co2 = pf.datasets.co2()
    season = Periodic(period=1.0, harmonics=4) * Matern32()
    model = pf.OnTime(pf.GP(Linear() + Brownian() + season), unit="year")
    past = co2[:-HELD_OUT]

    print(f"Weekly CO2 at Mauna Loa, in ppm: {len(co2):,} weeks, the last {HELD_OUT} held out.")
    print("\n[1/3] Learning a line + a random walk + a slowly changing yearly season + noise")
    print("      (times are in years)\n", flush=True)
    fitted = model.fit(past)
    print(fitted.regressor)

    print(f"\n[2/3] Forecasting 1 to {HORIZON} weeks ahead from each held-out week\n", flush=True)
    origins = HELD_OUT - HORIZON + 1
    run = pf.backtest(model, co2, horizon=HORIZON, origins=origins, refit=None)
    runs = {
        "seasonal naive": pf.backtest(pf.SeasonalNaive(), co2, horizon=HORIZON, origins=origins),
        "GP": run,
        "GP + split conformal": run.conformalize(Split(alpha=0.1, window=WARM_UP)),
        "GP + ACI": run.conformalize(ACI(alpha=0.1, window=WARM_UP)),
    }
    scored = min(len(each.y) for each in runs.values())
    runs = {name: each[-scored:] for name, each in runs.items()}
    report(runs)

    print("\n[3/3] Drawing", flush=True)
    draw(co2, fitted, runs)
    print("Saved co2.png")


def report(runs: dict[str, pf.Backtest]) -> None:
    """One row of scores for each run, and how to read them."""
    print(f"{'90% intervals':22}{'CRPS':>7}{'coverage':>10}{'width':>8}{'interval score':>16}")
    for name, run in runs.items():
        row = run.summary(alpha=0.1)
        crps = "-" if isinstance(run.forecasts, pf.Interval) else f"{row['crps'][0]:.3f}"
        print(
            f"{name:22}{crps:>7}{row['coverage'][0]:10.1%}{row['width'][0]:8.2f}"
            f"{row['interval_score'][0]:16.2f}"
        )
    print(
        "\nCoverage is the share of outcomes inside their interval, and should be near 90%.\n"
        "Width and the two scores are in ppm, and lower is better. The CRPS judges a whole\n"
        "distribution; the interval score is the width plus a penalty for each miss.\n"
        "Seasonal naive repeats last year. Split conformal resizes the GP's intervals once,\n"
        "from its first two years of errors, and ACI keeps resizing them as errors come in."
    )


def draw(co2: pf.Series, fitted: FittedOnTime, runs: dict[str, pf.Backtest]) -> None:
    """The forecast, the parts of the fit, and two checks of the backtest."""
    import matplotlib.pyplot as plt

    figure, ((fan, parts), (pit, coverage)) = plt.subplots(
        2, 2, figsize=(13, 8.5), layout="constrained"
    )
    past = fitted.history
    pf.plot.fan(fitted.forecast(156), past[-208:], outcomes=co2[len(past) :][:156], ax=fan)
    fan.set(title="Three years ahead, from the end of the training data", ylabel="CO₂ (ppm)")

    components = fitted.regressor.components(fitted.features())
    pf.plot.components(dict(zip(["line", "walk", "season"], components)), x=past.time, ax=parts)
    parts.set_title("What the GP found (ppm)")

    pf.plot.pit_histogram(runs["GP"].pit()[:, 0], ax=pit)
    pit.set_title("Where outcomes fell in the GP's one-week forecasts (flat is calibrated)")

    pf.plot.coverage_over_time({k: run for k, run in runs.items() if "GP" in k}, ax=coverage)
    coverage.set_title("Do the 90% intervals hold over time?")
    figure.savefig("co2.png", dpi=110)
    plt.close(figure)
