"""Every Python block in the README and the manual runs; the blocks of a page share their names."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    str(page.relative_to(ROOT)): blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("page", PAGES)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for peer in ("gpytorch", "mapie", "scoringrules"):
        if re.search(rf"^(import|from) {peer}\b", "".join(PAGES[page]), re.MULTILINE):
            pytest.importorskip(peer)
    names = {"__name__": "page"}
    for block in PAGES[page]:
        exec(compile(block, page, "exec"), names)
    plt.close("all")
    assert len(names) > 2, "the page's code defined nothing"
