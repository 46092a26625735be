"""A module imports only from the layers above its own, and only numpy and scipy at import."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import probfc

LAYERS = [
    {"_checks", "_linalg", "_names", "_optimize", "_run"},
    {"series"},
    {"scoring"},
    {"distributions"},
    {"kernels", "decisions", "origins"},
    {"likelihoods"},
    {"regression"},
    {"conformal"},
    {"ensemble"},
    {"gp"},
    {"forecasters"},
    {"backtesting"},
    {"datasets", "plot", "pretrain"},
    {"exercises", "examples", "interactive"},
]
ROW = {name: row for row, names in enumerate(LAYERS) for name in names}
ROOT = Path(probfc.__file__).parent


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.py")), ids=lambda p: str(p.relative_to(ROOT)))
def test_imports_come_from_above(path):
    own = path.relative_to(ROOT).parts[0].removesuffix(".py")
    for module in imported_modules(path):
        package, other, *_ = [*module.split("."), "__init__"]
        if package == "probfc" and own not in (other, "__init__"):
            # The plumbing shares `_checks`, and the last layer uses the package as users do.
            above = ROW.get(other, len(LAYERS) - 2) < ROW[own]
            assert above or other == "_checks", module


def test_import_is_light():
    heavy = {"matplotlib", "pandas", "polars", "sklearn", "scipy.stats", "scipy.signal", "tqdm"}
    code = "import sys, probfc; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not heavy & set(loaded)
