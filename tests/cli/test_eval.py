"""`apmeter eval`, as users run it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import apmeter
from apmeter.cli import progress_bar
from apmeter.cli.main import COMMANDS, main
from apmeter.present.blocks import TextTable
from apmeter.present.export.markup import csv_text

EXAMPLES = Path(__file__).parents[2] / "examples"
EVAL = ["eval", "truth.json", "predictions.json"]


@pytest.fixture(autouse=True)
def in_examples(tmp_path, monkeypatch):
    for name in EVAL[1:]:
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_summary_names_the_protocol_and_the_classes(capsys):
    assert main([*EVAL, "--protocol", "VOC07"]) == 0
    output, result = capsys.readouterr().out, apmeter.evaluate(*EVAL[1:], "voc07")
    assert output == f"{result}\n"
    for words in (
        "Protocol voc07",
        f"{result.map:.4f}",
        f"{result.per_class['bird'].ap:.4f}",
        result.signature,
    ):
        assert words in output


def test_json_on_standard_output_is_alone(capsys):
    main([*EVAL, "--json", "-", "--iou", "0.5:0.1:0.7", "--size-bands", "tiny=0:4,rest=4:"])
    data = json.loads(capsys.readouterr().out)
    assert data.keys() >= {"map", "metrics", "per_class", "notices", "signature", "format_version"}
    assert data["map"] == apmeter.evaluate(*EVAL[1:], iou=[0.5, 0.6, 0.7]).map == data["metrics"]["AP_rest"]
    assert data["metrics"]["AP75"] is data["metrics"]["AP_tiny"] is None
    assert data["per_class"]["cat"]["ap"] > 0


def test_the_gate():
    assert main([*EVAL, "--fail-under", "0.1"]) == 0
    assert main([*EVAL, "--fail-under", "0.99", "--json", "out.json"]) == 1
    assert json.loads(Path("out.json").read_text())["map"] < 0.99


def test_an_undefined_figure_fails_the_gate():
    Path("truth.json").write_text('{"images": [{"id": 1}], "annotations": []}')
    Path("predictions.json").write_text("[]")
    assert main([*EVAL, "--fail-under", "0"]) == 1


def test_bad_input_has_no_traceback():
    Path("predictions.json").write_text(Path("predictions.json").read_text()[:500])
    done = subprocess.run([sys.executable, "-m", "apmeter", *EVAL], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "predictions.json" in done.stderr
    assert "truncated" in done.stderr


def test_an_output_that_names_an_input_is_refused(capsys):
    before = Path("truth.json").read_bytes()
    os.link("truth.json", "same.json")
    assert main([*EVAL, "--json", "./truth.json"]) == main([*EVAL, "--json", "same.json"]) == 2
    assert Path("truth.json").read_bytes() == before
    assert "would overwrite" in capsys.readouterr().err


def test_a_folder_named_like_the_protocol_is_no_input():
    Path("coco").mkdir()
    Path("coco/scores.json").write_text("old")
    assert main([*EVAL, "--protocol", "coco", "--json", "coco/scores.json"]) == 0
    assert "map" in json.loads(Path("coco/scores.json").read_text())


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_write_that_runs_out_of_room_leaves_the_old_file():
    import resource

    Path("out.json").write_text("old")
    done = subprocess.run(
        [sys.executable, "-m", "apmeter", *EVAL, "--json", "out.json"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
    )
    assert (done.returncode, Path("out.json").read_text()) == (2, "old")
    assert sorted(os.listdir()) == ["out.json", "predictions.json", "truth.json"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_ctrl_c_stops_a_run_that_waits_on_a_pipe():
    os.mkfifo("slow")
    command = [sys.executable, "-m", "apmeter", "eval", "truth.json", "slow", "--threads", "4"]
    record = '{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5},'
    with (
        subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open("slow", "w") as pipe,
    ):
        pipe.write("[" + record * 150_000)
        pipe.flush()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert process.stderr.read() == "apmeter: interrupted\n"


def test_a_progress_bar_shows_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress_bar, "PATIENCE", 0)
    main(EVAL)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    main(EVAL)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: apmeter {command}" in capsys.readouterr().out


def test_class_names_stay_text(capsys):
    truth = json.loads(Path("truth.json").read_text())
    for category, name in zip(truth["categories"], ["\x1b[31m猫", "<script>", "=1+1"], strict=True):
        category["name"] = name
    result = apmeter.evaluate(truth, "predictions.json")
    assert "\\x1b[31m猫" in str(result)
    assert "\x1b" not in str(result)
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_()


def test_tables_align_wide_characters_and_disarm_formulas():
    table = TextTable(["Class", "AP"], [["猫猫猫", 0.5], ["=a", float("nan")]])
    assert table.text().splitlines()[2:] == ["猫猫猫  0.5000", "=a         n/a"]
    assert csv_text(table).splitlines() == ["Class,AP", "猫猫猫,0.5", "'=a,"]


def test_scoring_loads_no_heavy_library():
    script = (
        "import sys, apmeter; apmeter.evaluate('truth.json', 'predictions.json').map; print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not modules & {"torch", "matplotlib", "pyarrow", "yaml", "rich", "dask", "PIL", "scipy", "Cython"}
