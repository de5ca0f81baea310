"""The process: its streams, its signals, and what its exit status means."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from analysis_cases import EXAMPLES

from apmeter.cli.main import main
from apmeter.shards.runner import local_runner

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and a shell")

SIDES = [str(EXAMPLES / "truth.json"), str(EXAMPLES / "predictions.json")]
PROGRAM = "from apmeter.cli.main import program; sys.exit(program())"


def python(script, *words, **options):
    def as_from_a_terminal():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    return subprocess.run(
        [sys.executable, "-c", f"import os, signal, sys\n{script}", *words],
        preexec_fn=as_from_a_terminal,
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize(("more", "status"), [([], 0), (["--fail-under=1"], 1), (["--threads=0"], 2)])
def test_a_closed_stream_leaves_the_status_alone(closing, more, status):
    command = [sys.executable, "-m", "apmeter", "eval", *SIDES, *more]
    done = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *command], capture_output=True, text=True)
    assert done.returncode == status
    assert "Traceback" not in done.stderr
    assert "apmeter: " not in done.stdout


@pytest.mark.parametrize(
    ("stream", "more", "status"),
    [
        ("stdout", [], 141),
        ("stderr", [], 0),
        ("stderr", ["--fail-under=1"], 1),
        ("stderr", ["--threads=0"], 2),
        ("stderr", ["--unheard-of"], 2),
    ],
)
def test_a_pipe_without_a_reader(stream, more, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = python(PROGRAM, "eval", *SIDES, *more, **{stream: writer})
    os.close(writer)
    assert (done.returncode, done.stderr or "") == (status, "")


def test_a_crash_is_no_failed_gate():
    script = f"import apmeter.cli.commands.eval as command; command.run = None; {PROGRAM}"
    done = python(script, "eval", *SIDES)
    assert done.returncode == 70
    assert "TypeError" in done.stderr


@pytest.mark.parametrize("module", ["argparse", "apmeter.errors", "numpy", "apmeter.pipeline"])
def test_ctrl_c_during_start_up(module):
    hook = f"event == 'import' and words[0] == '{module}' and signal.raise_signal(signal.SIGINT)"
    done = python(f"sys.addaudithook(lambda event, words: {hook}); {PROGRAM}", "eval", *SIDES)
    assert (done.returncode, done.stderr) == (130, "apmeter: interrupted\n")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("door", [PROGRAM, "import apmeter; apmeter.evaluate(sys.argv[2], sys.argv[3:])"])
def test_a_signal_leaves_no_shard_folder(name, door, tmp_path):
    results = json.loads((EXAMPLES / "predictions.json").read_text())
    shards = [tmp_path / f"part-{number}.json" for number in range(2)]
    for number, path in enumerate(shards):
        path.write_text(json.dumps([each for each in results if each["image_id"] % 2 == number]))
    (tmp_path / "work").mkdir()
    script = (
        "from apmeter.shards.runner import LocalRunner\n"
        "def fetch(self, handle):\n"
        "    print(os.path.exists(handle), flush=True)\n"
        f"    signal.raise_signal(signal.{name})\n"
        f"LocalRunner.fetch = fetch\n{door}"
    )
    done = python(script, "eval", SIDES[0], *shards, env=os.environ | {"TMPDIR": str(tmp_path / "work")})
    assert (done.returncode, done.stdout, done.stderr) == (-getattr(signal, name), "True\n", "")
    assert os.listdir(tmp_path / "work") == []


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_a_programs_handler_stays_its_own(handler):
    def during_a_run():
        with local_runner():
            return signal.getsignal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, handler)
    try:
        assert (during_a_run() == handler) == (handler != signal.SIG_DFL)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(during_a_run).result() == handler == signal.getsignal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("eval --threads", 0),
        ("eval --ci --resamples 5 --threads", 0),
        ("eval --ci --resamples 5 --seed", 0),
        ("eval --ci --resamples", 2),
        ("eval --max-dets", 2),
        ("eval --iou", 2),
        ("explain --top", 0),
        ("explain --at-iou", 2),
        ("thresholds --top", 0),
        ("thresholds --score", 0),
        ("errors --top", 0),
        ("errors --background", 2),
    ],
)
def test_a_number_of_thirty_digits(words, status):
    command, *more = words.split()
    assert main([command, *SIDES, *more, "9" * 30]) == status
