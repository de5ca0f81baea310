from fuzz.fuzz_json_lists import fuzz


def test_keyed_lists_and_vocabularies_agree_with_the_standard_library():
    outcomes = fuzz(600)
    assert min(outcomes["lists read"], outcomes["lists refused"]) > 100
