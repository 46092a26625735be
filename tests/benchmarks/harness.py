"""Time a public call beside its peers: agreement first, then interleaved rounds, best of each."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


def close(rtol=1e-6):
    """The usual test of agreement: equal within `rtol` of the answer's own size."""

    def agree(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=rtol * np.abs(theirs).max())

    return agree


@dataclass
class Race:
    """One job at one size. `agree(ours, theirs)` raises if two answers differ too much.

    `agree` is None only where the peer is a stated baseline that computes something else.
    """

    job: str
    size: str
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    target: float | None = None
    agree: Callable | None = close()
    seconds: float = 0.3  # rounds go on until this much time is spent, and number at least `rounds`
    rounds: int = 3  # after the first calls, which check the answers and trace the memory


def run(race):
    """Our best time, each peer's best time, and our peak memory in bytes."""
    tracemalloc.start()
    start = time.perf_counter()
    answer = race.ours()
    first = time.perf_counter() - start
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    calls, best = {"probfc": race.ours} | race.peers, {"probfc": first}
    for name, peer in race.peers.items():
        start = time.perf_counter()
        theirs = peer()
        best[name] = time.perf_counter() - start
        if race.agree:
            race.agree(answer, theirs)
    deadline, rounds = time.perf_counter() + race.seconds, 0
    while rounds < race.rounds or time.perf_counter() < deadline:
        for name, call in calls.items():
            best[name] = min(best[name], _best_of_burst(call, 0.2 if race.target else 0.01))
        rounds += 1
    return best.pop("probfc"), best, peak


def _best_of_burst(call, seconds):
    # Repeating a short call lets the thread pool of the library before it fall asleep.
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def markdown_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
