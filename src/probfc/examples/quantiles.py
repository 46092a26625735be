"""Tomorrow's wind in Seattle: quantile regression on lags, CQR, and coverage by season."""

from typing import Any

import numpy as np

import probfc as pf
from probfc.conformal import ACI, Split

SEASONS = ["Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov"]
YEAR = 365


def main() -> None:
    """Print each interval's coverage and width by season, and save quantiles.png."""
    wind = pf.datasets.seattle_weather("wind")
    angle = 2 * np.pi * wind.elapsed("year")
    calendar = np.column_stack([np.sin(angle), np.cos(angle)])
    lines = pf.OnLags(pf.QuantileRegression([0.05, 0.5, 0.95]), lags=3, horizon=1)
    # Learn from 2012, calibrate on 2013, and test on 2014 and 2015.
    run = pf.backtest(lines, wind, horizon=1, origins=3 * YEAR, refit=None, exog=calendar)
    runs = {
        "fixed width": run.conformalize(Split(alpha=0.1, window=YEAR, score="absolute")),
        "quantile lines": run[YEAR:],
        "CQR": run.conformalize(Split(alpha=0.1, window=YEAR)),
        "CQR with ACI": run.conformalize(ACI(alpha=0.1, window=YEAR)),
    }

    print("90% intervals for tomorrow's wind in Seattle (m/s), from three days' wind and the date.")
    print("  fixed width     the median line, plus or minus one width that covers 90% of 2013")
    print("  quantile lines  the 5% and 95% lines, as fitted to 2012")
    print("  CQR             those lines, moved in or out until they cover 90% of 2013")
    print("  CQR with ACI    the same, moved again after each day's hit or miss")
    print("\nCoverage (and mean width) in 2014 and 2015")
    print(f"{'':16}" + "".join(f"{season:>13}" for season in [*SEASONS, "all year"]))
    for name, each in runs.items():
        tables = each.summary(by=season_of), each.summary()
        cells = [f"{c:.0%} ({w:.1f})" for t in tables for c, w in zip(t["coverage"], t["width"])]
        print(f"{name:16}" + "".join(f"{cell:>13}" for cell in cells))
    print(
        "\nOne width is too narrow for winter and too wide for summer; the lines follow the wind."
    )
    print("CQR covers too much here, because 2013 was harder to forecast than the years after it.")
    print("ACI restores the yearly average. No conformal method promises 90% in every season.\n")
    print(pf.compare(runs, baseline="fixed width"))
    draw(runs)
    print("\nA lower interval score is better. Saved quantiles.png")


def season_of(time: Any) -> int:
    """The position of a date's season in SEASONS."""
    return time.month % 12 // 3


def draw(runs: dict[str, pf.Backtest]) -> None:
    """The last year's CQR band, and each method's coverage by season."""
    import matplotlib.pyplot as plt

    figure, (top, bottom) = plt.subplots(2, figsize=(9, 7), layout="constrained")
    last = runs["CQR with ACI"][-YEAR:]
    time, y, missed = last.time[:, 0], last.y[:, 0], last.covered()[:, 0] == 0
    top.fill_between(
        time, *last.forecasts[:, 0].interval(), color="C0", alpha=0.2, label="90% band"
    )
    top.plot(time, y, ".", color="0.3", markersize=4, label="outcome")
    top.plot(time[missed], y[missed], "x", color="black", label="miss")
    top.set(title="Tomorrow's wind in Seattle, by CQR with ACI", ylabel="m/s")
    top.legend(ncols=3)
    for (name, run), style in zip(runs.items(), ["o-", "s--", "^-.", "D:"]):
        bottom.plot(SEASONS, run.summary(by=season_of)["coverage"], style, label=name)
    bottom.axhline(0.9, color="black", linestyle=":")
    bottom.set(ylabel="coverage in 2014 and 2015")
    bottom.legend()
    figure.savefig("quantiles.png", dpi=120)
    plt.close(figure)
