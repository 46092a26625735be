"""The noise triples. A static conformal interval stops covering; ACI and PID recover."""

import numpy as np

import probfc as pf
from probfc.conformal import ACI, PID, Split

STEPS, JUMP, WINDOW = 1500, 700, 200


def main() -> None:
    """Print each method's coverage before and after the jump, and save shift.png."""
    time = np.arange(STEPS)
    signal = 3 * np.sin(2 * np.pi * time / 250)
    y = signal + np.where(time < JUMP, 1, 3) * np.random.default_rng(0).normal(size=STEPS)
    run = pf.Backtest(y, pf.Point(signal))  # a perfect forecast of the signal, with no spread
    methods = {"static": Split, "ACI": ACI, "PID": PID}
    runs = {
        name: run.conformalize(kind(alpha=0.1, window=WINDOW)) for name, kind in methods.items()
    }

    print(f"The noise triples at step {JUMP}. Each method aims to cover 90% of the outcomes.")
    for label, origins in ("Before", slice(JUMP - WINDOW)), ("After", slice(JUMP - WINDOW, None)):
        print(f"\n{label} the jump")
        print(f"{'':8}{'coverage':>10}{'width':>8}{'interval score':>16}{'infinite':>10}")
        for name, repaired in runs.items():
            row = repaired[origins].summary()
            print(
                f"{name:8}{row['coverage'][0]:10.1%}{row['width'][0]:8.1f}"
                f"{row['interval_score'][0]:16.1f}{row['infinite'][0]:10.1%}"
            )
    print("\nThe interval score adds a penalty for each miss to the width, so lower is better.")
    print("In theory a static interval covers 41.7% after the jump. The others widen with misses.")
    draw(runs, signal[WINDOW:])
    print("Saved shift.png")


def draw(runs: dict[str, pf.Backtest], signal: np.ndarray) -> None:
    """The intervals around the errors, their running coverage, and ACI's level."""
    import matplotlib.pyplot as plt

    figure, (top, middle, bottom) = plt.subplots(
        3, sharex=True, figsize=(9, 8), height_ratios=[2, 1, 1], layout="constrained"
    )
    time, y = runs["ACI"].time[:, 0], runs["ACI"].y[:, 0]
    top.plot(time, y - signal, ".", color="0.6", markersize=3)
    for i, (name, run) in enumerate(runs.items()):
        lower, upper = run.forecasts[:, 0].interval()
        top.plot(time, upper - signal, ["-", "--", "-."][i], color=f"C{i}", label=name)
        top.plot(time, lower - signal, ["-", "--", "-."][i], color=f"C{i}")
    top.set(title="90% intervals as the noise triples", ylabel="forecast error")
    top.legend(loc="upper left", ncols=3)
    pf.plot.coverage_over_time(runs, window=50, ax=middle)
    pf.plot.alpha_t({name: runs[name] for name in ("static", "ACI")}, ax=bottom)
    figure.savefig("shift.png", dpi=120)
    plt.close(figure)
