"""The shape of the source tree. docs/architecture.md draws the same order."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "apmeter"
ORDER = [
    *(
        "version",
        "kernel_types",
        "options",
        "spelling",
        "errors",
        "base",
        "protocols",
        "data",
        "rle",
        "join",
        "parsing",
    ),
    *(
        "formats",
        "engine",
        "checks",
        "pipeline",
        "attribute_sources",
        "picture_sources",
        "batches",
        "shards",
        "analysis",
        "present",
        "stored",
    ),
    *("result", "api", "evaluator", "integrations", "patching", "pycocotools", "__init__"),
    *("viewer", "cli", "__main__"),
]
"""Each part imports only those before it, whether at its top or inside a function."""
INDEPENDENT = {
    "formats": {"protocols"},
    "engine": {"join", "parsing", "formats"},
    "checks": {"parsing", "formats"},
    "analysis": {"parsing", "formats"},
    "present": {"parsing", "formats"},
}
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}


def part_of(path):
    return Path(path.relative_to(SOURCE).parts[0]).stem


def imported_parts(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            package, _, rest = name.removeprefix("cython.cimports.").partition(".")
            if package == "apmeter":
                yield rest.partition(".")[0] or "__init__"


def test_every_part_has_its_place():
    assert {*map(part_of, TREES), "kernel_types"} == set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_imports_run_one_way(part):
    allowed = set(ORDER[: ORDER.index(part) + 1]) - INDEPENDENT.get(part, set())
    found = {
        (path.name, name) for path in TREES if part_of(path) == part for name in imported_parts(TREES[path])
    }
    assert {(file, name) for file, name in found if name not in allowed} == set()


def test_no_folder_is_crowded():
    assert [path.parent for path in TREES if len(list(path.parent.glob("*.py"))) > 20] == []


def test_no_type_name_has_two_meanings():
    places = defaultdict(list)
    for path, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                places[node.name].append(path.name)
            elif isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias":
                places[node.target.id].append(path.name)
    assert {name: files for name, files in places.items() if len(files) > 1} == {}
