"""Runs the docs' examples: each page's `python` blocks, and the `$ apmeter` lines of its `console` blocks."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import apmeter
from apmeter.cli.main import COMMANDS, main
from apmeter.options import Options

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = ("torch", "torchmetrics", "dask", "distributed", "pandas", "polars")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples(page, in_a_copy):
    script = "\n".join(blocks(page, "python"))
    for name in OPTIONAL:
        if re.search(rf"^\s*(import|from) (apmeter\.integrations\.)?{name}\b", script, re.MULTILINE):
            pytest.importorskip(name)
    Path("example.py").write_text(script, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "example.py"], capture_output=True, env={**os.environ, "PYTHONUTF8": "1"}
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", pages_with("console"))
def test_commands_print_what_the_page_shows(page, in_a_copy, capsys):
    for block in blocks(page, "console"):
        for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            words = shlex.split(command, comments=True)
            assert words[0] == "apmeter", f"can't run {command}"
            assert main(words[1:]) == (2 if "error [" in shown else 0), command
            printed = " ".join("".join(capsys.readouterr()).split())
            for piece in re.split(r"\n|\.\.\.", shown):
                assert " ".join(piece.split()) in printed, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@np.printoptions(formatter=None, linewidth=75)  # Ultralytics changes them when it is imported.
def test_docstring_examples():
    source = ROOT / "src"
    files = [path for path in source.rglob("*.py") if ">>> " in path.read_text(encoding="utf-8")]
    outcomes = [
        doctest.testmod(import_module(".".join(path.relative_to(source).with_suffix("").parts)))
        for path in files
    ]
    assert sum(outcome.attempted for outcome in outcomes) > 5
    assert sum(outcome.failed for outcome in outcomes) == 0


def test_the_reference_pages_name_everything():
    cli, api = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("cli.md", "api.md"))
    flags = ["--" + name.replace("_", "-") for name in Options.__annotations__ if name != "keep_attributes"]
    assert [name for name in [*flags, *COMMANDS, *apmeter.protocols.PROTOCOLS] if f"`{name}" not in cli] == []
    assert [name for name in apmeter.__all__ if f"`{name}`" not in api or not hasattr(apmeter, name)] == []
