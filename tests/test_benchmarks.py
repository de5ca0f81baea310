"""The benchmark at a tiny scale. No test here looks at a time."""

import json
import math
import sys
from dataclasses import replace
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the benchmark runs on Linux only", allow_module_level=True)

sys.path.append(str(Path(__file__).parent.parent))

from benchmarks import runner, scripts
from benchmarks.__main__ import main
from benchmarks.cases import Tool, discover_suites, select_cases
from benchmarks.runner import Limits, ToolFailed, difference, launch
from benchmarks.suites import standard
from benchmarks.tools import APMETER, PYCOCOTOOLS

SUITES = discover_suites()
TINY = 0.002
JSON_CASES = [
    case
    for case in select_cases(["standard", "untuned"], SUITES)
    # pycocotools fills arrays of gigabytes for 20,000 classes.
    if PYCOCOTOOLS in case.tools and case.name != "many-classes"
]


def generated(case, folder, seed=0):
    case.workload.generate(folder, seed, TINY / 10 if case.name in ("vocabulary", "coco-x10") else TINY)
    return case.job(folder, threads=2)


def run(tmp_path, *arguments):
    return main([f"--data={tmp_path}", f"--scale={TINY}", "--repeats=1", "--pause=0", *arguments])


@pytest.mark.parametrize("case", JSON_CASES, ids=lambda case: case.name)
def test_workloads_score_as_in_pycocotools(case, tmp_path):
    job = generated(case, tmp_path / "files")
    ours = [-1 if math.isnan(figure) else figure for figure in scripts.apmeter(job)]
    assert 0 < ours[0] < 1
    assert ours == pytest.approx(scripts.pycocotools(job), abs=1e-12)


def test_the_seed_decides_the_files(tmp_path):
    jobs = [generated(standard.COCO, tmp_path / name, seed) for name, seed in (("a", 0), ("b", 0), ("c", 1))]
    first, again, other = (Path(job.predictions).read_bytes() for job in jobs)
    assert first == again != other


def test_every_name_means_one_thing():
    names = ["all", *SUITES, *(case.name for cases in SUITES.values() for case in cases)]
    assert len(names) == len(set(names))


def test_the_command_reports_ratios_growth_and_raw_results(tmp_path, capsys):
    saved = tmp_path / "results.json"
    assert (
        run(tmp_path, "coco-x10", "voc", "--tools=apmeter,pycocotools,plain-loader", f"--json={saved}") == 0
    )
    printed = capsys.readouterr().out
    assert "coco-x10 over coco" in printed
    assert "against the best peer" in printed
    tools = json.loads(saved.read_text())["cases"]["coco"]["tools"]
    assert len(tools["apmeter"]["figures"][0]) == 12
    assert tools["pycocotools"]["runs"][0]["megabytes"] > 10


def test_other_figures_fail_the_run_and_a_failing_peer_is_shown(tmp_path, capsys, monkeypatch):
    peers = (Tool("mute", scripts.read_bytes), Tool("lost", scripts.load_voc))
    monkeypatch.setattr(standard, "CASES", [replace(standard.COCO, tools=(APMETER, *peers))])
    assert run(tmp_path, "coco") == 1
    printed = capsys.readouterr()
    assert "apmeter and mute differ" in printed.err
    assert "failed: ValueError" in printed.out


def test_rounds_rotate_the_tools_and_the_seeds_and_give_medians(monkeypatch):
    calls, seconds = [], iter([9, 9, 9, 1, 2, 9])

    def run_once(tool, job, *_):
        calls.append(tool.name + job)
        return runner.Cost(next(seconds), 0, 0), []

    monkeypatch.setattr(runner, "_run_once", run_once)
    first, _ = runner.run_tools([Tool("a", None), Tool("b", None)], "01", runner.Rounds(3, 0), Limits())
    assert calls == ["a0", "b0", "b1", "a1", "a0", "b0"]
    assert first.typical.inside == 2


def test_difference_is_the_largest_gap():
    assert difference([0.5, 0.25, -1], [0.5, 0.5, -1]) == 0.25


def test_peak_memory_is_the_childs_own():
    ballast = b"x" * 200_000_000
    process = launch([sys.executable, "-c", "b'x' * 50_000_000"], 1, Limits())
    assert 50 < process.megabytes < 100 < len(ballast) / 1e6


@pytest.mark.parametrize(
    ("limits", "message"), [(Limits(seconds=0.2), "time limit"), (Limits(megabytes=30), "memory cap")]
)
def test_a_run_past_a_limit_is_stopped(limits, message):
    with pytest.raises(ToolFailed, match=message):
        launch([sys.executable, "-c", "import time; held = b'x' * 50_000_000; time.sleep(30)"], 1, limits)
