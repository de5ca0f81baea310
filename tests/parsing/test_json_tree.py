import io

import pytest
from fuzz.fuzz_json_tree import fuzz, parsed

from apmeter import InputError
from apmeter.parsing.json.stream import JsonStream
from apmeter.parsing.json.tree import MOST_PATHS, TreeReading


def test_the_tree_parser_agrees_with_the_standard_library():
    assert min(fuzz(1500).values()) > 200


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("[" * 200 + "]" * 200, "too-large"),
        ('{"a": 1, "\\u0061": 2}', "malformed-file"),
        ("[1" + "0" * 5000 + "]", "too-large"),
        (repr({f"a{a}": {f"b{b}": 0 for b in range(MOST_PATHS // 50)} for a in range(51)}), "too-large"),
    ],
    ids=["deep", "repeated key", "long number", "many paths"],
)
def test_limits(text, code):
    with pytest.raises(InputError) as caught:
        parsed(text.replace("'", '"'), 4096)
    assert caught.value.code == code


def test_unwanted_members_are_passed_over():
    reading = TreeReading((), lambda key: key != "mask")
    reading.add(JsonStream(io.BytesIO(b'[{"mask": [{"a": [1, "x"]}], "b": "y"}]'), "x", 0))
    assert reading.tree("x").cells() == [[[{"b": "y"}]]]
