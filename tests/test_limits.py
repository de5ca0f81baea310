"""Past a limit, a refusal; below it, the right result. Both within a cap on memory."""

import json
import os
import subprocess
import sys

import format_cases as cases
import pytest
from limit_cases import CASES

resource = pytest.importorskip("resource")

MEMORY_CAP = 2 << 30
HUNG = 120


def run_capped(*arguments):
    def cap():
        # AddressSanitizer reserves terabytes of addresses, and macOS doesn't take this limit.
        if sys.platform == "linux" and "asan" not in os.environ.get("LD_PRELOAD", ""):
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    command = [sys.executable, "-m", "apmeter", "eval", *arguments, "--json", "-", "--threads", "2"]
    return subprocess.run(command, capture_output=True, text=True, timeout=HUNG, preexec_fn=cap, check=False)


@pytest.mark.parametrize("name", CASES)
def test_limits(name, tmp_path):
    writer, outcome = CASES[name]
    done = run_capped(*writer(tmp_path))
    if isinstance(outcome, str):
        assert done.returncode == 2 and done.stderr.startswith(f"apmeter: error [{outcome}]"), done.stderr
        assert len(done.stderr) < 1000
    else:
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["map"] == pytest.approx(outcome)


@pytest.mark.parametrize("writer", [cases.coco, cases.voc, cases.yolo, cases.labelme])
def test_read_only_inputs_are_enough_and_stay_as_they_are(writer, tmp_path):
    def state():
        return {
            path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [tmp_path, *tmp_path.rglob("*")]
        }

    sides = writer(tmp_path / "truth", cases.TRUTH), writer(tmp_path / "found", cases.PREDICTIONS)
    before = state()
    for path in before:
        path.chmod(0o555)
    done = run_capped(*sides)
    for path in before:
        path.chmod(0o755)
    assert done.returncode == 0, done.stderr
    assert state() == before
