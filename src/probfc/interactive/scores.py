"""Figures of the pinball loss, of calibration and of the CRPS."""

import numpy as np

from probfc import plot, scoring
from probfc._checks import as_level, as_number, as_positive
from probfc.distributions import Normal, Samples
from probfc.interactive.picture import BLUE, GREEN, RED, Picture, legend, new_figure
from probfc.interactive.sliders import Slider, controls, preset
from probfc.plot._style import GREY, INK

# With 39 values, 39 τ is never whole at the slider's levels, so the minimum is a single corner.
VALUES = np.random.default_rng(4).gamma(4, 2, 39).round(1)


@controls(
    {"jump to the minimum": lambda now: {"q": float(Samples(VALUES).quantile(now["tau"]))}},
    tau=Slider("τ", 0.05, 0.95, 0.05),
    q=Slider("q", 0, 20, 0.1),
)
def pinball(tau: float = 0.8, q: float = 6.0) -> Picture:
    """The loss of one outcome, and the mean loss of the forecast `q` over 39 outcomes.

    Parameters
    ----------
    tau : float
        The quantile level, between 0 and 1.
    q : float
        The forecast.

    Returns
    -------
    Picture
        The mean loss against `q`, with its slope there and its minimum at the sample quantile.

    Examples
    --------
    >>> pinball(tau=0.5, q=0).readout["slope"]
    -0.5
    """
    tau, q = as_level(tau, "tau"), as_number(q, "q")
    grid, best = np.linspace(0, 20, 201), float(Samples(VALUES).quantile(tau))
    loss, least = (float(scoring.pinball(VALUES, at, tau).mean()) for at in (q, best))
    below = float(Samples(VALUES).cdf(q))

    figure, left, right = new_figure("ABB")
    left.plot(grid, scoring.pinball(grid, q, tau), color=BLUE)
    left.axvline(q, color=RED, linewidth=1, label="forecast q")
    left.set(xlabel="one outcome y", ylabel="its loss", ylim=(0, 10))
    right.plot(grid, [scoring.pinball(VALUES, at, tau).mean() for at in grid], color=BLUE)
    right.plot(VALUES, np.zeros_like(VALUES), "|", color=INK, label="outcomes")
    run = np.array([-2, 2])
    right.plot(q + run, loss + (below - tau) * run, "--", color=RED, label="slope")
    right.plot(best, least, "*", color=GREEN, markersize=14, label="minimum")
    right.plot(q, loss, "o", color=RED, label="q")
    right.set(xlabel="forecast q", ylabel="mean loss")
    legend(left)
    legend(right)
    readout = {"mean loss": loss, "share at or below q": below, "slope": below - tau}
    return Picture(figure, {**readout, "sample quantile": best})


@controls(
    {
        "right": preset(spread=1.0, bias=0.0, signal=1.0),
        "too narrow": preset(spread=0.5, bias=0.0, signal=1.0),
        "too wide": preset(spread=2.0, bias=0.0, signal=1.0),
        "biased": preset(spread=1.0, bias=1.0, signal=1.0),
        "climatology": preset(spread=2.25, bias=0.0, signal=0.0),  # √5, as for all outcomes
    },
    spread=Slider("spread", 0.2, 3, 0.05),
    bias=Slider("bias", -2, 2, 0.1),
    signal=Slider("signal", 0, 1, 0.1),
)
def calibration(spread: float = 0.5, bias: float = 0.0, signal: float = 1.0) -> Picture:
    """300 outcomes, each a known m plus unit noise, forecast as N(signal × m + bias, spread²).

    Parameters
    ----------
    spread : float
        The forecast's standard deviation. With the whole signal, 1 is right.
    bias : float
        What is added to the forecast's mean.
    signal : float
        The share of m that the forecast uses. At 0 it is the same for every case.

    Returns
    -------
    Picture
        The 80% intervals and the PIT histogram, with coverage, width and mean CRPS.

    Examples
    --------
    >>> calibration(spread=2).readout["PIT says"]
    'too wide'
    """
    case = np.arange(300)
    known, noise = np.random.default_rng(2).normal(size=(2, len(case)))
    y = 2 * known + noise
    centre = as_number(signal, "signal") * 2 * known + as_number(bias, "bias")
    forecast = Normal(centre, as_positive(spread, "spread"))
    lower, upper = forecast.interval(alpha=0.2)

    figure, left, right = new_figure("AAB")
    shown, missed = case < 60, (y < lower) | (y > upper)
    band = {"color": BLUE, "alpha": 0.35, "linewidth": 4, "label": "80% interval"}
    left.vlines(case[shown], lower[shown], upper[shown], **band)
    left.plot(case[shown & ~missed], y[shown & ~missed], ".", color=INK, label="covered")
    left.plot(case[shown & missed], y[shown & missed], "x", color=RED, label="missed")
    left.set(xlabel="the first 60 cases", ylabel="outcome", ylim=(-7, 7))
    legend(left)
    plot.pit_histogram(y, forecast, ax=right)
    readout = {
        "coverage": float(scoring.coverage(y, lower, upper)),
        "width": float(scoring.sharpness(lower, upper)),
        "mean CRPS": float(forecast.crps(y).mean()),
    }
    return Picture(figure, {**readout, "PIT says": str(scoring.diagnose_pit(forecast.pit(y)))})


@controls(
    {
        "sharp and right": preset(mu=0.0, sigma=0.3, outcome=0.0),
        "sharp and wrong": preset(mu=0.0, sigma=0.3, outcome=2.0),
        "vague": preset(mu=0.0, sigma=2.4, outcome=2.0),
        "almost a point": preset(mu=0.0, sigma=0.05, outcome=2.0),
    },
    mu=Slider("μ", -3, 3, 0.1),
    sigma=Slider("σ", 0.05, 3, 0.05),
    outcome=Slider("outcome", -4, 4, 0.1),
)
def crps(mu: float = 0.3, sigma: float = 1.5, outcome: float = 1.0) -> Picture:
    """The CDF of N(mu, sigma²) against the outcome's step, and their squared gap as an area.

    Parameters
    ----------
    mu : float
        The forecast's mean.
    sigma : float
        Its standard deviation.
    outcome : float
        The value that was observed.

    Returns
    -------
    Picture
        The two curves and the area, with the CRPS computed in four ways.

    Examples
    --------
    >>> crps(mu=0.3, sigma=1.5, outcome=1)
    closed form: 0.4785   area: 0.4785   2 × mean pinball: 0.4785   from 5,000 members: 0.4785
    """
    forecast = Normal(as_number(mu, "mu"), as_positive(sigma, "sigma"))
    y = as_number(outcome, "outcome")
    taus = (np.arange(5000) + 0.5) / 5000
    members = forecast.quantile(taus)
    # The outcome is on the grid twice, once for each side of its step.
    below = np.linspace(min(-8, members[0], y), y, 2000)
    above = np.linspace(y, max(8, members[-1], y), 2000)
    x, step = np.append(below, above), np.repeat([0, 1], 2000)
    cdf = forecast.cdf(x)

    figure, left, right = new_figure("AB")
    left.plot(x, cdf, color=BLUE, label="forecast CDF")
    left.plot(x, step, "--", color=RED, label="the outcome's step")
    left.fill_between(x, cdf, step, color=GREY, alpha=0.3, linewidth=0, label="gap")
    left.set(xlabel="x", ylabel="probability", xlim=(-6, 6))
    right.fill_between(x, (cdf - step) ** 2, color=GREEN, alpha=0.6, label="its area is the CRPS")
    right.set(xlabel="x", ylabel="squared gap", xlim=(-6, 6), ylim=(0, 1.05))
    legend(left)
    legend(right)
    scores = {
        "closed form": forecast.crps(y),
        "area": np.trapezoid((cdf - step) ** 2, x),
        "2 × mean pinball": scoring.weighted_interval_score(y, members, taus),
        "from 5,000 members": scoring.crps_ensemble(y, members),
    }
    return Picture(figure, {label: float(score) for label, score in scores.items()})
