import pytest
from fuzz.fuzz_geometry import FUZZERS, run


@pytest.mark.parametrize("name", FUZZERS)
def test_a_short_run_finds_nothing(name):
    outcomes = run(name, 3000)
    assert outcomes[True] > 300
    assert outcomes[False] > 100 or name == "bitmaps"
