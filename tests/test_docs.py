"""Runs the docs' examples: each page's `python` blocks, and the `$ apmeter` lines of its `console` blocks."""

import argparse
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
from apmeter.base.geometries import GEOMETRIES
from apmeter.cli.main import COMMANDS, main
from apmeter.formats.registry import FORMATS
from apmeter.protocols import PROTOCOLS

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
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


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def missing(names, *texts):
    """The names that no span of code has as a whole word: `--iou-type` doesn't stand for `--iou`."""
    spans = " ".join(re.findall(r"`([^`\n]+)`", "\n".join(texts)))
    return sorted(set(names) - set(re.findall(r"[\w.-]+", spans)))


def flags_of(command):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"apmeter.cli.commands.{command.replace('-', '_')}").add_arguments(parser)
    return [flag for action in parser._actions for flag in action.option_strings if flag.startswith("--")]


def test_only_a_whole_word_names_an_option():
    assert missing(["--iou", "--iou-type", "lvis", "run"], "`--iou-type T`, `lvis-fixed`, run") == [
        "--iou",
        "lvis",
        "run",
    ]


def test_the_reference_pages_name_everything():
    assert missing([*flags_of("eval"), *COMMANDS, *PROTOCOLS, *GEOMETRIES], text_of("cli.md")) == []
    assert missing(PROTOCOLS, text_of("protocols.md")) == []
    assert missing(FORMATS, text_of("formats.md"), text_of("formats-rows.md")) == []
    assert missing(apmeter.__all__, text_of("api.md")) == []
    assert [name for name in apmeter.__all__ if not hasattr(apmeter, name)] == []
    assert set(apmeter.__all__) <= set(re.findall(r"^::: apmeter\.(\w+)$", text_of("reference.md"), re.M))


@pytest.mark.parametrize("command", COMMANDS)
def test_some_page_names_each_option(command):
    assert missing(flags_of(command), *(text_of(page.name) for page in MANUAL)) == []


@pytest.mark.parametrize("name", ["understanding-map.md", "understanding-map.zh-CN.md"])
def test_the_guide_gives_the_twelve_figures_of_its_scene(name):
    scene = ROOT / "examples" / "guide"
    figures = apmeter.evaluate(scene / "truth.csv", scene / "predictions.csv").metrics
    shown = re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", text_of(name), re.MULTILINE)
    assert shown == [(figure, f"{value:.4f}") for figure, value in figures.items()]
