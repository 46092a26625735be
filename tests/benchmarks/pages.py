"""Write an area's results to the manual: headline rows on a short page, and the rest beside it."""

import ast
import os
import platform
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"
PAGES = {"speed": "performance", "accuracy": "accuracy"}

# How each area's headline rows begin. They are chosen by their job, and never by their result.
HEADLINES = {
    "speed": {
        "automatic": r"pf\.forecast and its deciles \|.*(met|MISSED) \|",
        "pretrained": r"(Pretrained|\w+( default)? on a panel,) and its deciles.*(met|MISSED) \|",
        "exact_gp": r"whole fit, RBF \+ periodic, irregular times",
        "kalman": r"whole fit(, Matérn-3/2, irregular times \| n = 3,000| of trend.* n = 10,000) ",
        "conformal": r"`adaptive_conformal` \| 2,000 steps",
        "networks": r"5 networks .* n = 256 ",
        "scores": r"crps_ensemble \| 200,000 × 50 ",
    },
    "accuracy": {
        "suite": r"geometric mean",
        "automatic": r"M3 \w+ \| \*\*",
        "disasters": r"all \|",
    },
}
SECTION = re.compile(r"^<!-- (\w+) -->\n", re.MULTILINE)
SLOT = re.compile(r"^(<!-- headline rows of (.*) -->\n)((?:.*\n)*?)(<!-- end -->)", re.MULTILINE)
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def titles(kind):
    """Each area's title, read without importing its peers."""
    paths = sorted((HERE / kind).glob("[!_]*.py"))
    docstrings = {p.stem: ast.get_docstring(ast.parse(p.read_bytes())) for p in paths}
    return {area: text.splitlines()[0].rstrip(".") for area, text in docstrings.items()}


def publish(kind, area, text, docs=DOCS):
    """Replace one area's results. Several processes may do so at once."""
    short, long = docs / f"{PAGES[kind]}.md", docs / f"{PAGES[kind]}-tables.md"
    headline, rest = split(text + "\n", HEADLINES[kind].get(area), short.name)
    if area in HEADLINES[kind] and not headline:
        print(f"No row of {area} matches its headline in {__file__}")
    with FileLock(Path(tempfile.gettempdir()) / "probfc-benchmarks.lock"):
        edit(short, lambda page: with_headline(page, HEADLINES[kind], area, headline))
        edit(long, lambda page: with_section(page, titles(kind), area, rest))


def edit(path, change):
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy"))
    machine = (
        f"Measured on {os.cpu_count()} {platform.machine()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, {libraries}."
    )
    page = change(path.read_text(encoding="utf-8"))
    path.write_text(re.sub(r"(?m)^Measured on .*", machine, page, count=1), encoding="utf-8")


def matching(lines, pattern):
    return [line for line in lines if pattern and re.match(rf"\| (?:{pattern})", line)]


def split(text, pattern, page):
    """The lines of a table of the headline rows, and the text without those rows."""
    for table in TABLE.findall(text):
        lines = table.splitlines()
        if chosen := matching(lines[2:], pattern):
            rest = [line for line in lines if line not in chosen]
            kept = "\n".join([*rest, "", ""]) if rest[2:] else ""
            pointer = f"The headline rows are on [the short page]({page}).\n"
            return lines[:2] + chosen, text.replace(table, kept + pointer)
    return [], text


def with_headline(page, patterns, area, table):
    """The short page with one area's rows replaced, in the slot that names it."""

    def refill(slot):
        opening, areas, old, closing = (
            slot[1],
            slot[2].split(),
            slot[3].strip().splitlines(),
            slot[4],
        )
        if area not in areas:
            return slot[0]
        sources = dict.fromkeys(areas, old) | {area: table}
        rows = [row for name in areas for row in matching(sources[name][2:], patterns[name])]
        return "\n".join([opening, *(table or old)[:2], *rows, "", closing])

    return SLOT.sub(refill, page)


def with_section(page, titles, area, text):
    """The long page with one area's section replaced, among those that are there already."""
    introduction, *pieces = SECTION.split(page)
    sections = dict(zip(pieces[::2], pieces[1::2])) | {area: f"## {titles[area]}\n\n{text}"}
    parts = [f"<!-- {name} -->\n\n{sections[name].strip()}" for name in titles if name in sections]
    return "\n\n".join([introduction.strip(), *parts]) + "\n"
