import pytest
from fuzz.fuzz_engine import FUZZERS, run

SLOW = ("pairs",)


@pytest.mark.parametrize("name", FUZZERS)
def test_a_short_run_finds_nothing(name):
    outcomes = run(name, 40 if name in SLOW else 200)
    assert min(outcomes[True], outcomes[False]) > 3
