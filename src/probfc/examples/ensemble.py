"""Do networks know what they have not seen? A GP and five network methods on data with a gap."""

from typing import Any

import numpy as np

import probfc as pf
from probfc.kernels import RBF

GAP = (1.2, 2.3)


def truth(t: Any) -> Any:
    """The function behind the data."""
    return np.sin(2 * np.pi * t) + 0.3 * t


def main() -> None:
    """Print how much of the true curve each band covers in the gap, and save ensemble.png."""
    t = np.concatenate([np.linspace(0, GAP[0], 9), np.linspace(GAP[1], 3, 6)])
    y = truth(t) + 0.05 * np.random.default_rng(0).normal(size=15)
    grid = np.linspace(-0.2, 3.6, 200)
    gap = grid[(GAP[0] < grid) & (grid < GAP[1])]
    models: dict[str, Any] = {
        "GP": pf.GP(RBF()),
        "textbook ensemble": pf.DeepEnsemble.plain(members=5, steps=800),
        "DeepEnsemble": pf.DeepEnsemble(),
        "MCDropout": pf.MCDropout(),
        "SWAG": pf.SWAG(),
        "LaplaceMLP": pf.LaplaceMLP(),
    }
    fits = {name: model.fit(t, y) for name, model in models.items()}

    print(f"Fifteen noisy points on a rising sine, and none between t = {GAP[0]} and {GAP[1]}.")
    print("Each model gives a 90% band for the curve itself, without the noise.\n")
    print(f"{'':18}{'covered in the gap':>20}{'width in the gap':>18}{'width at the data':>19}")
    covered = {}
    for name, fitted in fits.items():
        lower, upper = fitted.latent(gap).interval(alpha=0.1)
        covered[name] = pf.scoring.coverage(truth(gap), lower, upper)
        at_data = np.diff(fitted.latent(t).interval(alpha=0.1), axis=0).mean()
        print(f"{name:18}{covered[name]:20.0%}{np.mean(upper - lower):18.2f}{at_data:19.2f}")
    print(
        "\nThe textbook's five networks all cross the gap the same way: they agree, and are wrong."
    )
    print("The defaults add a random function that the data pin to zero and the gap leaves free.")
    draw(fits, covered, (t, y), grid)
    print("Saved ensemble.png")


def draw(fits: dict[str, Any], covered: dict[str, float], data: tuple, grid: Any) -> None:
    """One panel for each model's band."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(2, 3, figsize=(13, 7), sharey=True, layout="constrained")
    for ax, (name, fitted) in zip(axes.flat, fits.items()):
        pf.plot.fan(fitted.latent(grid), history=data, x=grid, alpha=0.1, ax=ax)
        ax.plot(grid, truth(grid), "--", color="black", linewidth=1, label="true curve")
        ax.axvspan(*GAP, color="0.93", zorder=0)
        ax.set(title=f"{name}: covers {covered[name]:.0%} of the gap", xlabel="t", ylim=(-3, 6))
        ax.get_legend().remove()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig("ensemble.png", dpi=120)
    plt.close(figure)
