import shutil
from pathlib import Path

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
