"""A run of some areas rewrites those areas' figures, each in one place, and keeps the rest."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.benchmarks.pages import DOCS, HEADLINES, PAGES, SECTION, SLOT, publish


@pytest.fixture
def docs(tmp_path):
    for page in [*DOCS.glob("performance*.md"), *DOCS.glob("accuracy*.md")]:
        shutil.copy(page, tmp_path)
    return tmp_path


def test_areas_written_at_once_keep_each_other_and_the_rest(docs):
    short, long = docs / "performance.md", docs / "performance-tables.md"
    headline, other = "| crps_ensemble | 200,000 × 50 | new |", "| crps_ensemble | 5 × 5 | new |"
    new = {
        "scores": f"| job | size | time |\n| --- | --- | --- |\n{headline}\n{other}",
        "startup": "A new start.",
        "series": "New series.",
    }
    before = short.read_text(encoding="utf-8"), long.read_text(encoding="utf-8")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda area: publish("speed", area, new[area], docs), new))
    after = short.read_text(encoding="utf-8"), long.read_text(encoding="utf-8")

    assert [page.count(headline) for page in after] == [1, 0]
    assert [page.count(other) for page in after] == [0, 1]
    assert after[0].count("crps_ensemble") == 1 and after[0].count("\n") == before[0].count("\n")
    old, now = (SECTION.split(page)[1:] for page in (before[1], after[1]))
    assert old[::2] == now[::2]
    assert {area for area, a, b in zip(old[::2], old[1::2], now[1::2]) if a != b} == set(new)


@pytest.mark.parametrize("kind", PAGES)
def test_every_headline_has_one_slot(kind):
    page = (DOCS / f"{PAGES[kind]}.md").read_text(encoding="utf-8")
    slotted = [area for slot in SLOT.finditer(page) for area in slot[2].split()]
    assert sorted(slotted) == sorted(HEADLINES[kind])
