import contextlib
import io
import os
import shutil
import tempfile
from pathlib import Path

import format_cases as cases
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile("quick")

# The frameworks must download and install nothing, and leave the user's settings alone.
FRAMEWORK_SETTINGS = tempfile.TemporaryDirectory()
os.environ.update(
    YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=FRAMEWORK_SETTINGS.name, HF_HUB_OFFLINE="1"
)

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def reference_data(tmp_path_factory):
    """`reference_data(name)` is a path in the public reference data, unpacked if it is an archive."""
    unpacked = {}

    def find(name):
        path = REFERENCE_DATA / name
        if not path.exists():
            pytest.skip(f"the reference data ../shared/data/{name} is absent")
        if not (path / "files.tar.xz").exists():
            return path
        if name not in unpacked:
            unpacked[name] = tmp_path_factory.mktemp(name)
            shutil.unpack_archive(path / "files.tar.xz", unpacked[name], filter="data")
            for file in path.glob("*.json"):
                shutil.copy(file, unpacked[name])
        return unpacked[name]

    return find


@pytest.fixture(scope="session")
def expected():
    """pycocotools' twelve figures for the scene of format_cases."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = cases.coco_value(cases.TRUTH) | {"info": {}}
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(cases.results_value()), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    assert 0.2 < evaluation.stats[0] < 0.8
    return [float("nan") if value == -1 else value for value in evaluation.stats]


@pytest.fixture
def is_right(expected):
    """Asserts that two sources give the scene's twelve figures, and returns the result."""
    import apmeter

    def check(truth, predictions, **options):
        result = apmeter.evaluate(truth, predictions, **options)
        assert list(result.metrics.values()) == pytest.approx(expected, abs=1e-12, nan_ok=True)
        return result

    return check
