"""The sliders work in a real browser, against a JupyterLab that this test starts on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from probfc import interactive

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
def address(tmp_path):
    """That of a notebook with the six figures, on a server that keeps its files in `tmp_path`."""
    sources = [f"import probfc as pf\npf.interactive.explore({name!r})" for name in MOVES]
    cells = list(map(nbformat.v4.new_code_cell, sources))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "all.ipynb")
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
    environment = os.environ | dict.fromkeys(folders, str(tmp_path / "jupyter"))
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            port = wait_for_port(server, tmp_path)
            yield f"http://127.0.0.1:{port}/lab/tree/all.ipynb?token={token}"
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


def expect_change(cell, act, picture):
    """After `act`, the cell shows the library's readout for the new settings, and a new figure."""
    image = cell.locator(".jp-OutputArea img")
    before = image.get_attribute("src")
    expect(cell).not_to_contain_text(repr(picture))
    act()
    expect(cell).to_contain_text(repr(picture))
    expect(image).not_to_have_attribute("src", before)
    expect(image).to_have_count(1)


def test_controls_change_the_readout_and_the_figure(page, address):
    page.goto(address)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    cells = {name: page.locator(".jp-CodeCell").nth(i) for i, name in enumerate(MOVES)}

    for name, (label, settings) in MOVES.items():
        draw, cell = getattr(interactive, name), cells[name]
        expect(cell).to_contain_text(repr(draw()))
        slider = cell.locator(".widget-slider", has=page.get_by_text(label, exact=True))
        handle = slider.get_by_role("slider")
        expect_change(cell, lambda handle=handle: handle.press("ArrowRight"), draw(**settings))

    cell = cells["calibration"]
    button = cell.get_by_role("button", name="too wide")
    expect_change(cell, button.click, interactive.calibration(spread=2))
    expect(cell.locator(".widget-readout").first).to_have_text("2.00")

    cell = cells["gp"]
    rough = interactive.gp("Matern12", lengthscale=0.4)
    expect_change(cell, lambda: cell.locator("select").select_option("Matern12"), rough)
