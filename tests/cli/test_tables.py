"""Formats, gates, travelling thresholds and rankings, as typed."""

import csv
import io
import json
from pathlib import Path

import pytest
from analysis_cases import HOSTILE_NAMES, muddled_case, written

import apmeter
from apmeter.cli.main import main


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth, found = muddled_case(1, images=10, names=HOSTILE_NAMES)
    Path("worse.json").write_text(json.dumps(found[::2]))
    return written(tmp_path, truth, found)


COMMANDS = [
    "eval",
    "eval --protocol coco,voc07",
    "eval --ci --resamples 2",
    "explain",
    "thresholds",
    "confusion",
    "errors",
    "detections",
    "objects --score 0.5",
    "reconcile --from coco --to voc07",
    "compare worse.json --resamples 2",
    "compare worse.json worse.json --resamples 2",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_gives_every_format(command, files, capsys):
    parquet = pytest.importorskip("pyarrow.parquet")
    name, *options = command.split()
    printed = {}
    for kind in ("md", "csv", "latex"):
        assert main([name, *files, *options, "--format", kind]) == 0
        printed[kind] = capsys.readouterr().out
        assert "\x1b" not in printed[kind]
    header, *rows = csv.reader(io.StringIO(printed["csv"]))
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert printed["latex"].count("\\\\\n") == len(rows) + 1
    assert "---" in printed["md"] and "<img" not in printed["md"].replace("\\<", "")
    assert main([name, *files, *options, "-o", "table.parquet"]) == 0
    stored = parquet.read_table("table.parquet")
    assert (stored.num_columns, stored.num_rows) == (len(header), len(rows) - (command == "eval"))


def test_notices_reach_standard_error_beside_a_table(files, capsys):
    Path("cuts.json").write_text('{"1": 0.5}')
    assert main(["objects", *files, "--score", "cuts.json", "--format", "csv"]) == 0
    out, err = capsys.readouterr()
    assert "[class-thresholds]" in err and "Notice" not in out


@pytest.mark.parametrize(
    "words",
    [
        "--format parquet",
        "-o table.txt",
        "--table class",
        "--format csv --table nothing",
        "--format csv --json -",
        "--format csv -o predictions.json",
        "-o same.csv --json same.csv",
        "--baseline worse.json",
        "--baseline worse.json --json worse.json",
        "--fail-under 0.1 --fail-under 0.2",
    ],
)
def test_what_is_refused_writes_nothing(words, files, capsys):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["eval", *files, *words.split()]) == 2
    assert not capsys.readouterr().out and {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("protocol", ["coco", "voc07,coco"])
def test_a_gate(protocol, files, capsys):
    assert main(["eval", *files, "--protocol", protocol, "--json", "scores.json"]) == 0
    worse = ["eval", files[0], "worse.json", "--protocol", protocol, "--baseline", "scores.json"]
    assert main([*worse, "--max-drop", "0.9"]) == 0
    assert main([*worse, "--max-drop", "0.9", "--max-class-drop", "0.01"]) == 1
    assert main([*worse, "--iou", "0.6"]) == 2
    capsys.readouterr()
    assert main([*worse, "--max-drop", "0.01", "-o", "gate.md", "--json", "-"]) == 1
    out, err = capsys.readouterr()
    data = json.loads(out)
    assert data.get("protocols", {"coco": data})["coco"]["gate"]["passed"] is False
    assert "coco AP is" in err and "FAILED" in Path("gate.md").read_text(encoding="utf-8")


def test_limits_by_name(files):
    assert main(["eval", *files, "--fail-under", f"AP50=0.01,AP/{HOSTILE_NAMES[0]}=0.01"]) == 0
    assert main(["eval", *files, "--fail-under", "0.01", "--fail-under", "AR1=.99"]) == 1


def test_saved_thresholds_give_the_same_counts(files, capsys):
    assert main(["thresholds", *files, "--precision", "0.5", "--json", "cuts.json"]) == 0
    for command in ("errors", "confusion", "detections", "report"):
        assert main([command, *files, "--score", "cuts.json"]) == 0
    assert main(["thresholds", *files, "--score", "cuts.json", "--json", "again.json"]) == 0
    first, again = (json.loads(Path(name).read_bytes())["per_class"] for name in ("cuts.json", "again.json"))
    assert [(each["tp"], each["fp"]) for each in first.values()] == [
        (each["tp"], each["fp"]) for each in again.values()
    ]


def test_a_ranking_is_pythons(files, capsys):
    names = ["x", "y", "z"]
    assert (
        main(
            ["compare", *files, "worse.json", files[1], "--names", *names, "--resamples", "5", "--json", "-"]
        )
        == 0
    )
    ranking = apmeter.compare(*files, "worse.json", files[1], names=names, resamples=5)
    assert json.loads(capsys.readouterr().out) == ranking.to_dict() | {"objects": ranking.objects().to_dict()}
    assert list(ranking.results) == ["x", "z", "y"]
