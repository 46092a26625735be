"""Train the network of `Pretrained` on draws from its prior: `python -m probfc.pretrain [FILE]`."""

import argparse
from collections import deque
from pathlib import Path

import numpy as np

from probfc._checks import Array
from probfc._run import one_blas_thread, with_progress
from probfc.ensemble.mlp import MLP
from probfc.forecasters.pretrained.head import count_outputs
from probfc.forecasters.pretrained.inputs import Features, cases_of
from probfc.forecasters.pretrained.network import PriorFittedNetwork
from probfc.forecasters.pretrained.prior import STEPS, simulate
from probfc.forecasters.pretrained.training import descend, scaled_outcomes, teachable

SERIES, TRAINING_STEPS, RATE = 220_000, 100_000, 2e-3
HIDDEN = (144, 144, 144)
TOGETHER = 20  # series of one frequency and length, which the smoothers take in one call
LEADS = 2  # at each origin
FAR, FARTHER = 0.12, 6  # the share of series that are forecast that many times as far as usual
EARLY = 0.1  # the share of origins that may come as early as the first value
NEAR = 0.35  # the share of leads that are uniform in their logarithm


def examples(rng: np.random.Generator) -> tuple[Features, Array]:
    """Cases from a few simulated series, at random origins and leads, and their outcomes."""
    steps = list(STEPS.values())
    step = steps[rng.choice(len(steps), p=[each.share for each in steps])]
    horizon = step.horizon * (FARTHER if rng.random() < FAR else 1)
    n = int(np.exp(rng.uniform(*np.log(step.lengths))))
    y, counts = map(np.array, zip(*(simulate(step, n + horizon, rng) for _ in range(TOGETHER))))

    rows, leads = origins_and_leads(y, n, horizon, rng)
    cases = cases_of(y, counts, step.periods, rows, leads)
    after = np.take_along_axis(y, (rows[..., None] + leads).reshape(TOGETHER, -1), axis=1).ravel()
    outcomes = scaled_outcomes(cases, after, counts.repeat(leads[0].size), rng)
    kept = teachable(cases, after)
    return cases.take(kept).stored_as(np.float16), outcomes[kept]


def origins_and_leads(
    y: Array, n: int, horizon: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Observed rows among each series' first `n`, and leads after them, of which many are short."""
    shape = (len(y), int(0.5 + 0.7 * n**0.4))  # a long series has more to teach
    early = rng.random(shape) < EARLY
    rows = np.where(early, n ** rng.random(shape) - 1, rng.uniform(n / 4, n, shape))
    last_seen = np.maximum.accumulate(np.arange(y.shape[1]) * ~np.isnan(y), axis=1)
    u, kind = rng.random((2, *shape, LEADS))
    leads = np.where(kind < NEAR, (horizon + 1) ** u, 1 + horizon * u)
    return np.take_along_axis(last_seen, rows.astype(int), axis=1), leads.astype(int)


@one_blas_thread()
def pretrain(
    series: int = SERIES, steps: int = TRAINING_STEPS, seed: int = 0
) -> PriorFittedNetwork:
    """A network trained for `steps` batches on that many simulated series."""
    rng, count = np.random.default_rng(seed), -(-series // TOGETHER)
    draws = with_progress(range(count), "simulate", total=count)
    parts, outcomes = zip(*(examples(rng) for _ in draws))
    cases = Features.join(parts)
    del parts  # half the memory
    sizes = [cases.x.shape[1], *HIDDEN, count_outputs(cases.groups, cases.terms)]
    mlp = MLP.random(1, sizes, "relu", rng)
    losses = descend(mlp, cases, np.concatenate(outcomes), steps, RATE, rng)
    deque(with_progress(losses, "train", total=steps), maxlen=0)
    return PriorFittedNetwork(mlp)


def main() -> None:
    parser = argparse.ArgumentParser("python -m probfc.pretrain", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path("weights.npz"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--series", type=int, default=SERIES, help="how many to simulate")
    parser.add_argument("--steps", type=int, default=TRAINING_STEPS, help="of gradient descent")
    given = parser.parse_args()
    if min(given.series, given.steps) < 1 or not given.file.parent.is_dir():
        parser.error("--series and --steps must be at least 1, and the file's folder must exist")
    pretrain(given.series, given.steps, given.seed).save(given.file)
    print(f"wrote {given.file}; use it with pf.Pretrained(weights={str(given.file)!r})")


if __name__ == "__main__":
    main()
