"""Run notebooks in place and clean them: `python -m tests.course.refresh [NOTEBOOK ...]`."""

import os
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
WORKED_SOLUTIONS = sorted(FOLDER.glob("solutions/*.ipynb"))
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def execute(notebook, folder):
    """Run every cell in `folder`, and keep only what reads well without a kernel."""
    environment = os.environ | {"MPLBACKEND": "inline"}
    client = NotebookClient(notebook, timeout=600, record_timing=False, coalesce_streams=True)
    client.execute(cwd=folder, env=environment)
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if cell.cell_type == "code":
            cell.outputs = list(without_widgets(cell.outputs))
    return notebook


def without_widgets(outputs):
    """Sliders leave their still behind, and a progress bar leaves nothing."""
    for output in outputs:
        data = output.get("data", {})
        if "image/png" in data:
            data.pop("text/html", None)  # the still again, with the style that hides it
        if output.output_type != "display_data" or data.get("text/plain") != "":
            yield output


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS + WORKED_SOLUTIONS):
        start = time.perf_counter()
        nbformat.write(execute(nbformat.read(path, as_version=4), path.parent), path)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s, {path.stat().st_size // 1000} kB")
