"""Each notebook runs from top to bottom, its folded solutions pass, and it is saved clean."""

import json
import re

import nbformat
import pytest

import probfc as pf
from tests.course.refresh import METADATA, NOTEBOOKS, WORKED_SOLUTIONS, execute

CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)
CHECK = re.compile(r'exercises\.check\("(\w+)"')
IDIOMS = re.compile(
    r"dearer|dearest|their keep|its keep|small print|rule of thumb|for good|on end\b|makes? up for"
    r"|all the same|beyond doubt|stands? in for|by any means",
    re.IGNORECASE,
)


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.stem}")


def read(path):
    return nbformat.read(path, as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def text(cells):
    return "\n".join(cell.source for cell in cells)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def printed(notebook):
    streams = [output for output in outputs(execute(notebook)) if output.output_type == "stream"]
    assert not [stream.text for stream in streams if stream.name == "stderr"]
    return "".join(stream.text for stream in streams)


@each(NOTEBOOKS)
def test_runs_with_its_solutions(path):
    notebook = read(path)
    names = CHECK.findall(text(tagged(notebook, "exercise")))
    solutions = CODE.findall(text(tagged(notebook, "solution")))
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    shown = printed(notebook)
    assert "False" not in shown  # the lessons print whether they agree with the library
    assert re.findall(r"(\w+): not written yet", shown) == names
    if path.name not in [worked.name for worked in WORKED_SOLUTIONS]:
        assert re.findall(r"(\w+): correct\.", shown) == names


@each(WORKED_SOLUTIONS)
def test_a_worked_solution_passes_every_check_of_its_notebook(path):
    names = CHECK.findall(text(read(path.parents[1] / path.name).cells))
    assert re.findall(r"(\w+): correct\.", printed(read(path))) == names


@each(NOTEBOOKS)
def test_has_the_parts_of_a_lesson(path):
    notebook = read(path)
    assert "**You need**" in notebook.cells[0].source and "**Time**" in notebook.cells[0].source
    assert notebook.cells[-1].source.startswith("## References")
    assert "## Where it breaks" in text(notebook.cells)
    assert len(tagged(notebook, "exercise")) >= 2 and tagged(notebook, "derivation")
    assert not IDIOMS.search(text(notebook.cells))
    # The handout drops cells by their tag, so an untagged solution would reach the students.
    solutions = [cell for cell in notebook.cells if "<b>Solution" in cell.source]
    assert solutions == tagged(notebook, "solution")


@each(NOTEBOOKS + WORKED_SOLUTIONS)
def test_is_saved_run_and_clean(path):
    notebook = read(path)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert notebook.metadata == METADATA
    assert all(set(cell.metadata) <= {"tags"} for cell in notebook.cells)
    saved = outputs(notebook)
    pictures = [output.data.pop("image/png", None) for output in saved if "data" in output]
    assert sum(map(bool, pictures)) >= 3
    assert not re.search(r'widget-view|"stderr"|"error"|site-packages|\\r', json.dumps(saved))
    assert path.stat().st_size < 1_000_000


@each(NOTEBOOKS + WORKED_SOLUTIONS)
def test_uses_the_public_interface_and_links_to_real_files(path):
    cells = read(path).cells
    assert not re.search(r"[\w)]\._[a-z]|import _", text(cells))
    prose = text(cell for cell in cells if cell.cell_type == "markdown")
    prose = re.sub(r"```.*?```|\$\$.*?\$\$|\$.*?\$", "", prose, flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https://)([^)#]+)", prose):
        assert (path.parent / target).exists(), target


def test_the_course_uses_every_exercise_and_figure():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, 15))
    course = "\n".join(text(read(path).cells) for path in NOTEBOOKS)
    assert set(CHECK.findall(course)) == set(pf.exercises.NAMES)
    assert set(re.findall(r'explore\("(\w+)"', course)) == set(pf.interactive.sliders.DEMOS)
