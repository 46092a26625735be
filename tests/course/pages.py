"""Pages that show what their code prints: `python -m tests.course.pages check|refresh PAGE ...`.

A `text` block after a `python` block is its output, and an image after that is its figure. This
file imports no test tools, so that it also runs where only a page's own install command has run.
"""

import contextlib
import io
import math
import re
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

BLOCK = re.compile(
    r"```python\n(?P<code>.*?)```"
    r"(?:\n\n```text\n(?P<shown>.*?)```)?"
    r"(?:\n\n!\[[^\]]*\]\((?P<figure>[^)]*)\))?",
    re.DOTALL,
)
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")
TOLERANCE = 0.03  # another platform may round a last digit the other way


def run(code, names):
    with (
        tempfile.TemporaryDirectory() as folder,  # for any file that the code saves
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        exec(code, names)
    return printed.getvalue()


def agree(printed, shown):
    """Whether the words are the same, and the numbers in their places nearly so."""
    if NUMBER.sub(" # ", printed).split() != NUMBER.sub(" # ", shown).split():
        return False
    pairs = zip(NUMBER.findall(printed), NUMBER.findall(shown))
    return all(math.isclose(float(a), float(b), rel_tol=TOLERANCE, abs_tol=0.002) for a, b in pairs)


def check(page):
    names = {}
    blocks = list(BLOCK.finditer(page.read_text(encoding="utf-8")))
    assert any(block["shown"] for block in blocks), f"{page} shows no output"
    for block in blocks:
        printed, shown = run(block["code"], names), block["shown"] or ""
        assert agree(printed, shown), f"{page} shows\n{shown}\nbut its code prints\n{printed}"
    plt.close("all")


def refresh(page):
    names = {}

    def with_new_output(block):
        printed = run(block["code"], names)
        if block["figure"]:
            plt.savefig(page.parent / block["figure"], dpi=100)
        if block["shown"] is None:
            return block[0]
        start, end = block.span("shown")
        return block.string[block.start() : start] + printed + block.string[end : block.end()]

    page.write_text(BLOCK.sub(with_new_output, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    command = {"check": check, "refresh": refresh}[sys.argv[1]]
    for name in sys.argv[2:]:
        command(Path(name))
