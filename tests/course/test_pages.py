"""The pages that show what their code prints are true."""

from pathlib import Path

import pytest

from tests.course.pages import check, refresh

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    "name", ["getting-started.md", "mistakes.md", "methods/groups-and-shift.md"]
)
def test_the_output_is_as_shown(name):
    check(DOCS / name)


@pytest.mark.parametrize("stale", ["covers 0.7", "misses 0.9", "covers -0.9", "covers"])
def test_a_stale_output_is_caught_and_rewritten(stale, tmp_path):
    page = tmp_path / "page.md"
    text = "Before\n\n```python\nprint('covers', 0.9)\n```\n\n```text\n{}\n```\n\nAfter\n"
    page.write_text(text.format(stale))
    with pytest.raises(AssertionError, match="its code prints"):
        check(page)
    refresh(page)
    assert page.read_text() == text.format("covers 0.9")
