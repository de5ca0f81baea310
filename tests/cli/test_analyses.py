import json
import runpy
from pathlib import Path

import pytest
from analysis_cases import EXAMPLES, HOSTILE_NAMES, muddled_case, written

import apmeter
from apmeter.cli.main import main
from apmeter.present.blocks import width


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return written(tmp_path, *muddled_case(1, names=HOSTILE_NAMES))


def printed(capsys, *words):
    assert main(words) == 0
    return capsys.readouterr().out


COMMANDS = {
    "explain --class 2 --top 5 --at-iou 0.75": lambda result: result.explain(2, top=5, iou=0.75),
    "thresholds --recall 0.5": lambda result: result.thresholds(recall=0.5),
    "confusion --score 0.3": lambda result: result.confusion(score=0.3),
    "errors --background 0.2": lambda result: result.errors(background=0.2),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_gives_what_python_does(command, files, capsys):
    name, *options = command.split()
    expected = COMMANDS[command](apmeter.evaluate(*files))
    data = json.loads(printed(capsys, name, *files, *options, "--json", "-"))
    assert data.items() >= expected.to_dict().items()
    assert str(expected) in printed(capsys, name, *files, *options, "--plot", "plot.svg")
    assert Path("plot.svg").exists()


def test_intervals_comparisons_and_subsets(files, capsys):
    result, plan = apmeter.evaluate(*files), ("--resamples", "20", "--seed", "4", "--json", "-")
    assert (
        json.loads(printed(capsys, "eval", *files, "--ci", *plan))["ci"]
        == result.bootstrap(20, seed=4).to_dict()
    )
    comparison = json.loads(printed(capsys, "compare", *files, files[1], *plan))
    assert comparison["map"] == {
        "a": result.map,
        "b": result.map,
        "difference": 0,
        "low": 0,
        "high": 0,
        "better": None,
    }
    Path("night.txt").write_text("1\n2\n3\n")
    subsets = json.loads(printed(capsys, "subsets", *files, "--subset", "night.txt", "--json", "-"))
    assert subsets["subsets"]["night"]["map"] == result.subset([1, 2, 3]).map
    assert "night" in printed(capsys, "subsets", *files, "--subset", "night.txt")


def test_the_report_command(files, capsys):
    assert "Wrote report.html" in printed(capsys, "report", *files)
    assert "<h1>predictions.json</h1>" in Path("report.html").read_text("utf-8")
    assert json.loads(printed(capsys, "report", *files, "--json", "-")) == apmeter.evaluate(*files).to_dict()


def test_a_plot_that_cant_be_written_is_refused_before_any_work(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["compare", "absent", "absent", "absent", "--plot", "plot.txt"])
    assert ".png, .svg or .pdf" in capsys.readouterr().err


def test_no_output_replaces_an_input(files):
    before = Path(files[1]).read_bytes()
    assert main(["report", *files, "-o", files[1]]) == main(["explain", *files, "--csv", files[1]]) == 2
    result = apmeter.evaluate(*files)
    for write in (result.report, result.explain().to_csv):
        with pytest.raises(apmeter.InputError, match="overwrite"):
            write(files[1])
    assert Path(files[1]).read_bytes() == before


def test_names_line_up_and_stay_text(tmp_path, capsys):
    truth, results = muddled_case(1, names=HOSTILE_NAMES)
    for image in truth["images"]:
        image["file_name"] = f"=图{image['id']}\x1b[2J.jpg"
    files = written(tmp_path, truth, results)
    table = printed(capsys, "thresholds", *files).split("\n\n")[1]
    assert len({width(line) for line in table.splitlines()}) == 1
    rows = printed(capsys, "explain", *files, "--csv", "-").splitlines()[1:]
    assert all(",'=图" in row and "\x1b" not in row for row in rows)
    assert rows


def test_the_guides_tables_are_the_products():
    script = runpy.run_path(str(EXAMPLES / "guide" / "make.py"))
    for path, language in script["PAGES"].items():
        page = path.read_text("utf-8")
        assert script["filled"](page, language) == page
        assert page.count("<!-- table:") == len(script["tables"]())
