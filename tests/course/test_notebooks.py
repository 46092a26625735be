"""Each notebook runs from top to bottom, its folded solutions pass, and it is saved clean."""

import json
import re

import nbformat
import pytest

import probfc as pf
from tests.course.refresh import METADATA, NOTEBOOKS, execute

SOLUTION = re.compile(r"<b>Solution</b>.*?```python\n(.*?)```", re.DOTALL)
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def text(notebook):
    return "\n".join(cell.source for cell in notebook.cells)


@each_notebook
def test_runs_with_its_solutions(path):
    notebook = read(path)
    solutions = SOLUTION.findall(text(notebook))
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    streams = [output for output in outputs(execute(notebook)) if output.output_type == "stream"]
    assert not [stream.text for stream in streams if stream.name == "stderr"]
    printed = "".join(stream.text for stream in streams)
    assert printed.count(": correct.") == printed.count(": not written yet") == len(solutions)


@each_notebook
def test_is_saved_run_and_clean(path):
    notebook = read(path)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert notebook.metadata == METADATA
    assert not any(cell.metadata for cell in notebook.cells)
    saved = outputs(notebook)
    pictures = [output.data.pop("image/png", None) for output in saved if "data" in output]
    assert sum(map(bool, pictures)) >= 3
    assert not re.search(r'widget-view|"stderr"|"error"|site-packages|\\r', json.dumps(saved))
    assert path.stat().st_size < 800_000


@each_notebook
def test_uses_the_public_interface_and_links_to_real_files(path):
    source = text(read(path))
    assert not re.search(r"[\w)]\._[a-z]|import _", source)
    for target in re.findall(r"\]\(([^)#]+)", source):
        assert (path.parent / target).exists(), target


def test_the_course_uses_every_exercise_and_figure():
    assert len(NOTEBOOKS) == 10
    course = "\n".join(text(read(path)) for path in NOTEBOOKS)
    assert set(re.findall(r'exercises\.check\("(\w+)"', course)) == set(pf.exercises.NAMES)
    assert set(re.findall(r'explore\("(\w+)"', course)) == set(pf.interactive.sliders.PANELS)
