"""Each notebook runs from top to bottom, its folded solutions pass, and it is saved clean."""

import ast
import json
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell

import probfc as pf
from tests.course.claims import hold_to_its_text
from tests.course.refresh import FOLDER, METADATA, NOTEBOOKS, WORKED_SOLUTIONS, execute

CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)
CHECK = re.compile(r'exercises\.check\("(\w+)"')
SWAPS = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
TRY = "try:\n    pf.exercises.check('{0}', {0})\nexcept AssertionError:\n    pass"
# At a tie, both outcomes minimise the loss; and the task says that y equals no quantile.
RIGHT_EITHER_WAY = {"local_quantile", "head_gradient"}
IDIOMS = re.compile(
    r"dearer|dearest|their keep|its keep|small print|rule of thumb|for good|on end\b|makes? up for"
    r"|all the same|beyond doubt|stands? in for|by any means",
    re.IGNORECASE,
)


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.stem}")


def read(path):
    return nbformat.read(path, as_version=4)


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", [])]


def text(cells):
    return "\n".join(cell.source for cell in cells)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def printed(cells):
    streams = [each for each in outputs(cells) if each.output_type == "stream"]
    assert not [stream.text for stream in streams if stream.name == "stderr"]
    return "".join(stream.text for stream in streams)


def near_misses(solution):
    """Code that checks the solution with each < swapped for ≤ in turn, and the other way round."""
    tree, names = ast.parse(solution), CHECK.findall(solution)
    for function in (node for node in tree.body if getattr(node, "name", None) in names):
        for node in ast.walk(function):
            if isinstance(node, ast.Compare) and (swap := SWAPS.get(type(node.ops[0]))):
                kept, node.ops[0] = node.ops[0], swap()
                yield f"{ast.unparse(function)}\n{TRY.format(function.name)}"
                node.ops[0] = kept


@each(NOTEBOOKS)
def test_runs_and_its_solutions_do_what_their_text_says(path):
    notebook = read(path)
    lesson, names = list(notebook.cells), CHECK.findall(text(tagged(notebook, "exercise")))
    folded = [cell.source for cell in tagged(notebook, "solution") if CODE.search(cell.source)]
    solutions = [new_code_cell("".join(CODE.findall(source))) for source in folded]
    misses = [new_code_cell(code) for cell in solutions for code in near_misses(cell.source)]
    notebook.cells += solutions + misses
    execute(notebook, path.parent)  # which fills in those same cells
    shown = printed([*lesson, *solutions])
    assert "False" not in shown  # the lessons print whether they agree with the library
    assert re.findall(r"(\w+): not written yet", shown) == names
    if path.name not in [worked.name for worked in WORKED_SOLUTIONS]:
        assert re.findall(r"(\w+): correct\.", shown) == names
    assert set(re.findall(r"(\w+): correct\.", printed(misses))) <= RIGHT_EITHER_WAY
    for source, cell in zip(folded, solutions):
        hold_to_its_text(source, printed([cell]), printed(lesson))


@each(WORKED_SOLUTIONS)
def test_a_worked_solution_passes_every_check_of_its_notebook(path):
    names = CHECK.findall(text(read(path.parents[1] / path.name).cells))
    assert re.findall(r"(\w+): correct\.", printed(execute(read(path), path.parent).cells)) == names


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
    saved = outputs(notebook.cells)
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


def test_worked_solutions_have_the_lessons_style():
    # matplotlib looks only in the folder where a notebook starts.
    styles = {(path / "matplotlibrc").read_text() for path in (FOLDER, FOLDER / "solutions")}
    assert len(styles) == 1


def test_the_course_uses_every_exercise_and_figure():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(1, 15))
    course = "\n".join(text(read(path).cells) for path in NOTEBOOKS)
    assert set(CHECK.findall(course)) == set(pf.exercises.NAMES)
    assert set(re.findall(r'explore\("(\w+)"', course)) == set(pf.interactive.sliders.DEMOS)
