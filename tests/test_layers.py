"""Imports run one way. docs/architecture.md draws the same order."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "apmeter"
BASE = {"arrays", "errors", "kernel_types", "options", "output", "parallel", "progress", "version"}
ENGINE = {"data", "protocols", "engine"}
MAY_IMPORT = {
    **{name: set() for name in BASE},
    "data": set(),
    "protocols": set(),
    "formats": {"data"},
    "engine": ENGINE,
    "analysis": ENGINE,
    "present": ENGINE | {"analysis"},
}
"""Beside itself and the base. Anything not listed is a front door, which may import all of these."""


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            package, _, rest = name.removeprefix("cython.cimports.").partition(".")
            if package == "apmeter":
                yield rest.partition(".")[0]


@pytest.mark.parametrize("part", sorted(MAY_IMPORT.keys() - {"kernel_types"}))
def test_imports_run_one_way(part):
    files = [*SOURCE.glob(f"{part}.py"), *SOURCE.glob(f"{part}/**/*.py")]
    assert files
    allowed = {part} | BASE | MAY_IMPORT[part]
    assert {
        (path.name, name) for path in files for name in imported_parts(path) if name not in allowed
    } == set()


def test_only_the_entry_point_imports_the_command_line():
    importers = [
        path for path in SOURCE.rglob("*.py") if path.parent.name != "cli" and "cli" in imported_parts(path)
    ]
    assert [path.name for path in importers] == ["__main__.py"]
