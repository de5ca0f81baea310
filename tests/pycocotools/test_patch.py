"""`patch_pycocotools` and `apmeter run`."""

import importlib.metadata
import importlib.util
import multiprocessing
import os
import subprocess
import sys
from importlib import import_module

import pytest
from cocoapi_cases import OURS, REFERENCE

import apmeter
from apmeter.patching import MODULES

OUR_MODULE = "apmeter.pycocotools.coco"


def imported_coco():
    from pycocotools.coco import COCO

    return COCO


def test_patch_and_undo():
    with apmeter.patch_pycocotools():
        with apmeter.patch_pycocotools():
            assert imported_coco() is OURS.COCO
        import faster_coco_eval
        import pycocotools.mask as mask
        from faster_coco_eval.core import mask as faster_mask
        from pycocotools import cocoeval

        assert mask is faster_mask is faster_coco_eval.core.mask is cocoeval.maskUtils is OURS.mask
        assert faster_coco_eval.COCO is imported_coco() is OURS.COCO
        assert issubclass(faster_coco_eval.COCOeval_faster, cocoeval.COCOeval)
        assert importlib.util.find_spec("pycocotools")
        with pytest.raises(ModuleNotFoundError, match="apmeter stands in"):
            import_module("faster_coco_eval.extra")
    assert imported_coco() is REFERENCE.COCO

    apmeter.patch_pycocotools()
    apmeter.unpatch_pycocotools()
    assert imported_coco() is REFERENCE.COCO


def test_every_name_imports_with_neither_package_installed(monkeypatch):
    names = [name for name in MODULES if not name.endswith("pytorch")]
    with apmeter.patch_pycocotools():
        monkeypatch.setattr(sys, "path", [folder for folder in sys.path if "-packages" not in folder])
        assert [import_module(name).__name__ for name in names] == [MODULES[name] for name in names]
        assert importlib.metadata.version("faster-coco-eval") == "1.8.1"
        assert importlib.metadata.version("pycocotools") == "2.0.11"
    with pytest.raises(importlib.metadata.PackageNotFoundError):
        importlib.metadata.version("pycocotools")


def apmeter_run(folder, *words, **environment):
    command = [sys.executable, "-m", "apmeter", "run", *words]
    return subprocess.run(
        command, cwd=folder, env={**os.environ, **environment}, capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize("start", [["train.py"], ["-m", "train"]])
def test_the_script_gets_its_own_arguments_status_and_start_up(start, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("print('the usual start-up')")
    (tmp_path / "pycocotools").mkdir()
    (tmp_path / "pycocotools" / "__init__.py").write_text("raise SystemExit('a copy beside the script')")
    (tmp_path / "train.py").write_text(
        "import sys\n"
        "print(__name__, sys.argv[1:], 'numpy' in sys.modules)\n"
        "from pycocotools.coco import COCO\n"
        "print(COCO.__module__)\n"
        "sys.exit(7)\n"
    )
    arguments = ["--help", "-m", "two words", "--", "-x"]
    path = os.pathsep.join([str(tmp_path / "site"), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = apmeter_run(tmp_path, *start, *arguments, PYTHONPATH=path)
    assert done.stdout.splitlines()[-3:] == ["the usual start-up", f"__main__ {arguments} False", OUR_MODULE]
    assert (done.returncode, done.stderr) == (7, "")


WORKERS = """
import multiprocessing, subprocess, sys

def report():
    from pycocotools.coco import COCO
    print(COCO.__module__, flush=True)

if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        worker = multiprocessing.get_context(method).Process(target=report)
        worker.start()
        worker.join()
    subprocess.run([sys.executable, "-c", "import train; train.report()"], check=True)
    subprocess.run([sys.executable, "-m", "apmeter", "run", "report.py"], check=True)
"""


def test_workers_are_patched_however_they_start(tmp_path):
    (tmp_path / "train.py").write_text(WORKERS)
    (tmp_path / "report.py").write_text("import train; train.report()")
    done = apmeter_run(tmp_path, "train.py")
    assert done.stdout.split() == [OUR_MODULE] * (len(multiprocessing.get_all_start_methods()) + 2), (
        done.stderr
    )


@pytest.mark.parametrize("words", [[], ["absent.py"], ["-m"]])
def test_a_missing_script_is_bad_usage(words, tmp_path):
    done = apmeter_run(tmp_path, *words)
    assert done.returncode == 2
    assert "script" in done.stderr
    assert "Traceback" not in done.stderr
