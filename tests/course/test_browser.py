"""Sliders, progress bars, links and formulas in Chromium. JupyterLab runs on loopback."""

import io
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

from probfc import interactive
from tests.course.refresh import METADATA, NOTEBOOKS

ROOT = Path(__file__).parents[2]

# For each figure: the slider to move one step up, and the setting that this gives.
MOVES = {
    "pinball": ("τ", {"tau": 0.85}),
    "calibration": ("spread", {"spread": 0.55}),
    "crps": ("σ", {"sigma": 1.55}),
    "gp": ("lengthscale", {"lengthscale": 0.4}),
    "split_conformal": ("n", {"n": 61}),
    "aci": ("γ", {"gamma": 0.01}),
}
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 60  # seconds
SOURCE_LINK = re.compile(r"\]\((\.\./src/.+?)\)")
CUT_LABELS = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)"
OVERFLOW = "e => e.scrollWidth - e.clientWidth"
LESSON_WITH_TABLES = "notebooks/08-conformal-prediction.ipynb"
MANUAL = [
    *["index.md", "course.md", "bibliography.md", "methods/crps.md", "api/scoring.md"],
    *[f"notebooks/{path.name}" for path in NOTEBOOKS[:2]],
    LESSON_WITH_TABLES,
]
LONG_WORK = """
import itertools, os, time
from probfc._run import with_progress

until_seen = itertools.takewhile(lambda _: not os.path.exists("seen"), itertools.count())
for _ in with_progress(until_seen, "waiting"):
    time.sleep(0.1)
print("finished")
"""


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("the sliders are tested in a browser, and there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(viewport={"width": 1300, "height": 4000})  # all cells in view
        page.set_default_timeout(1000 * PATIENCE)
        expect.set_options(timeout=1000 * PATIENCE)
        yield page
        browser.close()


@pytest.fixture
def clone(tmp_path):
    """A copy of the repository's notebooks and source."""
    for folder in "notebooks", "src":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


@pytest.fixture
def address(clone):
    """That of the notebook "{}", on a server started in the clone with the README's arguments."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    arguments = re.search(r"bin/jupyter lab(.*)", readme)[1].split()
    token = secrets.token_hex(16)
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        f"--IdentityProvider.token={token}",
        # These three would each ask the internet.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(folders, str(clone / "jupyter"))
    command = [sys.executable, "-m", "jupyterlab", *arguments, *options]
    with subprocess.Popen(command, cwd=clone, env=environment) as server:
        try:
            port = wait_for_port(server, clone)
            yield f"http://127.0.0.1:{port}/lab/tree/notebooks/{{}}?token={token}"
        finally:
            server.terminate()


def wait_for_port(server, folder):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        for file in folder.glob("jupyter/jpserver-*.json"):
            if text := file.read_text():
                return json.loads(text)["port"]
        time.sleep(0.1)
    pytest.fail("JupyterLab did not start; see its captured output")


def open_notebook(page, address, name):
    page.goto(address.format(name))
    page.get_by_text("| Idle").wait_for()


def run_all(page, address, clone, sources):
    """Open a new notebook with these code cells and run it. Gives the cells."""
    cells = list(map(nbformat.v4.new_code_cell, sources))
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=METADATA)
    nbformat.write(notebook, clone / "notebooks" / "new.ipynb")
    open_notebook(page, address, "new.ipynb")
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    return [page.locator(".jp-CodeCell").nth(i) for i in range(len(cells))]


def save(page):
    with page.expect_response(lambda r: r.request.method == "PUT" and "new.ipynb" in r.url):
        page.keyboard.press("Control+s")


def expect_change(cell, act, picture):
    """After `act`, the cell shows the library's readout for the new settings, and a new figure."""
    image = cell.locator(".jp-OutputArea img:visible")
    before = image.get_attribute("src")
    expect(cell).not_to_contain_text(repr(picture))
    act()
    expect(cell).to_contain_text(repr(picture))
    expect(image).not_to_have_attribute("src", before)
    expect(image).to_have_count(1)


def move(cell, label, key):
    slider = cell.locator(".widget-slider", has=cell.page.get_by_text(label, exact=True))
    return lambda: slider.get_by_role("slider").press(key)


def test_controls_change_the_readout_and_the_figure_also_after_a_reload(page, address, clone):
    sources = [f"import probfc as pf\npf.interactive.explore({name!r})" for name in MOVES]
    cells = dict(zip(MOVES, run_all(page, address, clone, sources)))
    for name, (label, settings) in MOVES.items():
        draw, cell = getattr(interactive, name), cells[name]
        expect(cell).to_contain_text(repr(draw()))
        expect_change(cell, move(cell, label, "ArrowRight"), draw(**settings))
    assert page.locator(".widget-label, .widget-button").evaluate_all(CUT_LABELS) == []

    save(page)
    page.reload()
    for name, (label, settings) in MOVES.items():
        draw, cell = getattr(interactive, name), cells[name]
        expect(cell).to_contain_text(repr(draw(**settings)))
        expect_change(cell, move(cell, label, "ArrowLeft"), draw())

    cell = cells["calibration"]
    button = cell.get_by_role("button", name="too wide")
    expect_change(cell, button.click, interactive.calibration(spread=2))
    expect(cell.locator(".widget-readout").first).to_have_text("2.00")

    cell, rough = cells["gp"], interactive.gp("Matern12")
    expect_change(cell, lambda: cell.locator("select").select_option("Matern12"), rough)


def test_without_its_kernel_a_figure_is_a_still_picture(page, address, clone):
    (cell,) = run_all(page, address, clone, ["import probfc as pf\npf.interactive.explore('crps')"])
    expect(cell.get_by_role("slider").first).to_be_visible()
    still = cell.get_by_alt_text("Run this cell")
    expect(still).to_be_attached()  # it follows the sliders, and must be there to be saved
    expect(still).to_be_hidden()
    save(page)
    page.get_by_role("menuitem", name="Kernel", exact=True).click()
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        page.get_by_text("Shut Down Kernel", exact=True).click()
    page.reload()
    error = cell.get_by_text("Error displaying widget")
    error.wait_for(state="attached")
    expect(error).to_be_hidden()
    expect(still).to_be_visible()
    expect(still).not_to_have_js_property("naturalWidth", 0)


def test_a_progress_bar_shows_and_leaves_nothing_behind_also_after_a_reload(page, address, clone):
    (cell,) = run_all(page, address, clone, [LONG_WORK])
    expect(cell.get_by_text("waiting:").first).to_be_visible()
    (clone / "notebooks" / "seen").touch()
    output = cell.locator(".jp-OutputArea")
    expect(output).to_have_text("finished", use_inner_text=True)
    expect(cell.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    save(page)
    assert "widget" not in (clone / "notebooks" / "new.ipynb").read_text(encoding="utf-8")
    page.reload()
    expect(output).to_have_text("finished", use_inner_text=True)


def test_source_links_open_the_source(page, address, clone):
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, as_version=4).cells]
    links = sorted({link for cell in cells for link in SOURCE_LINK.findall(cell.source)})
    assert len(links) >= len(NOTEBOOKS)
    text = nbformat.v4.new_markdown_cell(", ".join(f"[{link}]({link})" for link in links))
    notebook = nbformat.v4.new_notebook(cells=[text], metadata=METADATA)
    nbformat.write(notebook, clone / "notebooks" / "links.ipynb")
    open_notebook(page, address, "links.ipynb")

    for link in links:
        anchor = page.get_by_role("link", name=link, exact=True)
        expect(anchor).to_have_attribute("href", re.compile("/files/"))
        assert page.request.get(anchor.evaluate("a => a.href")).ok, link
    anchor.click()
    first_line = (clone / "notebooks" / link).read_text(encoding="utf-8").splitlines()[0]
    expect(page.locator(".jp-FileEditor")).to_contain_text(first_line)


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The folder of a small manual: a few pages, built with the real settings."""
    pytest.importorskip("myst_nb", reason="the manual needs the docs extra")
    root = tmp_path_factory.mktemp("manual")
    built = shutil.ignore_patterns("_build", "jupyter_execute")
    for folder in "docs", "notebooks", "src":
        shutil.copytree(ROOT / folder, root / folder, ignore=built)
    docs = root / "docs"
    (docs / "index.md").write_text("# Manual\n")
    only = f"include_patterns={','.join(MANUAL)}"
    command = [sys.executable, "-m", "sphinx", "-D", only, docs, docs / "_build"]
    subprocess.run(command, check=True, capture_output=True)
    return docs / "_build"


def visit(page, manual, name):
    page.context.set_offline(True)
    page.goto((manual / name).with_suffix(".html").as_uri())
    page.evaluate("window.MathJax?.startup?.promise")


def test_the_manual_shows_formulas_figures_and_source_without_a_network(page, manual):
    visit(page, manual, "course.md")
    page.get_by_role("link", name="Quantiles and decisions").last.click()
    expect(page.locator("div.math mjx-container").first).to_be_visible()
    expect(page.locator("mjx-merror")).to_have_count(0)
    expect(page.locator(".cell_output img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator(".cell_output img").first).to_have_attribute(
        "alt", re.compile("^Figure 1: ")
    )
    page.get_by_role("link", name="scoring/quantile.py").click()
    expect(page.locator("article")).to_contain_text("def pinball(")


def test_on_a_phone_wide_things_scroll_by_themselves_and_show_it(page, manual):
    page.set_viewport_size({"width": 390, "height": 800})
    for name in MANUAL:
        visit(page, manual, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
    visit(page, manual, LESSON_WITH_TABLES)
    cell = page.locator(".cell_output td").last
    expect(cell).to_have_css("text-align", "right")
    expect(cell).not_to_have_css("padding-left", re.compile("^[01]px"))
    for name, kind in (LESSON_WITH_TABLES, ".text_html"), ("methods/crps.md", ".math-wrapper"):
        visit(page, manual, name)
        wide = [e for e in page.locator(kind).all() if e.evaluate(OVERFLOW) > 40]
        assert is_shaded_on_the_right(wide[0])
        wide[0].evaluate("e => e.scrollLeft = e.scrollWidth")
        assert not is_shaded_on_the_right(wide[0])


def is_shaded_on_the_right(element):
    element.evaluate("e => e.firstElementChild.style.opacity = 0")
    pixels = imread(io.BytesIO(element.screenshot()))
    return pixels[len(pixels) // 2, -3, :3].mean() < 0.9


@pytest.mark.parametrize(
    ("name", "author"), [(LESSON_WITH_TABLES, "Romano"), ("api/scoring.md", "Gneiting")]
)
def test_a_citation_leads_to_its_entry(page, manual, name, author):
    visit(page, manual, name)
    page.get_by_role("link", name=author).first.click()
    expect(page).to_have_url(re.compile("bibliography.html#"))
    expect(page.locator(":target")).to_contain_text(author)


def test_search_puts_the_method_and_the_lesson_before_the_reference(page, manual):
    page.goto((manual / "search.html").as_uri() + "?q=CRPS")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    found = page.locator("ul.search > li > a").evaluate_all("all => all.map(a => a.href)")
    assert {Path(address).stem for address in found[:2]} == {"crps", NOTEBOOKS[1].stem}
    assert "api/scoring" in found[-1]
