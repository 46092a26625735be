"""Measure speed or accuracy, print the results, and regenerate the manual's pages on them."""

import argparse
import importlib
from pathlib import Path

from tests.benchmarks.harness import markdown_table, run
from tests.benchmarks.pages import publish, titles

HEADER = ["job", "size", "probfc", "peak memory", "peers", "ratio", "target"]


def duration(seconds):
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def speed_row(race):
    ours, peers, peak = run(race)
    ratio = min(peers.values()) / ours if peers else None
    return [
        race.job,
        race.size,
        duration(ours),
        f"{peak / 1e6:,.1f} MB",
        ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers.items()),
        f"{ratio:,.2f}×" if ratio else "",
        f"{race.target:g}× {'met' if ratio >= race.target else 'MISSED'}" if race.target else "",
    ]


def speed_section(module, options):
    rows = []
    for race in module.races(options.data):
        if options.match in f"{race.job} {race.size}":
            rows.append(speed_row(race))
            print(" | ".join(rows[-1]), flush=True)
    return markdown_table(HEADER, rows)


def accuracy_section(module, options):
    text = module.report(options.data)
    print(text, flush=True)
    return text


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help="only these modules, and their sections")
    parser.add_argument("--accuracy", action="store_true", help="measure accuracy, not speed")
    parser.add_argument("--data", type=Path, help="the published data of docs/accuracy-tables.md")
    parser.add_argument("--match", default="", help="only the speed rows with this text; no page")
    options = parser.parse_args()
    kind, section = ("accuracy", accuracy_section) if options.accuracy else ("speed", speed_section)
    areas = titles(kind)
    if unknown := set(options.areas) - set(areas):
        parser.error(f"no area is called {unknown.pop()}; choose from {', '.join(areas)}")
    for area in options.areas or areas:
        text = section(importlib.import_module(f"tests.benchmarks.{kind}.{area}"), options)
        if not options.match:
            publish(kind, area, text)


if __name__ == "__main__":
    main()
