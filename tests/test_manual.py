"""The manual is whole: each module has its page, and each cited work is in the bibliography."""

import json
from pathlib import Path
from types import ModuleType

import probfc
from docs.citations import KEYS, citations

ROOT = Path(__file__).parent.parent


def texts():
    for path in [*ROOT.glob("src/**/*.py"), *ROOT.glob("docs/**/*.md")]:
        yield path, path.read_text(encoding="utf-8")
    for path in ROOT.glob("notebooks/*.ipynb"):
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        yield path, "\n".join("".join(cell["source"]) for cell in cells)


def test_every_cited_work_is_in_the_bibliography():
    missing, cited = set(), set()
    for path, text in texts():
        text = " ".join(text.split())
        for start, end, key in citations(text):
            cited.add(key)
            if not key:
                missing.add((path.name, text[start:end]))
    assert not missing
    assert cited == set(KEYS.values())


def test_every_public_module_is_in_the_reference():
    modules = {name for name in probfc.__all__ if isinstance(getattr(probfc, name), ModuleType)}
    assert modules == {page.stem for page in ROOT.glob("docs/api/*.md")}
