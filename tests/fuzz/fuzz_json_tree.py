"""Holds the tree parser to the `json` module, on valid and damaged text that is cut into small pieces.

Run `python tests/fuzz/fuzz_json_tree.py COUNT [SEED]`.
"""

import io
import json
import random
import sys
from collections import Counter
from unittest import mock

from apmeter.errors import InputError
from apmeter.parsing.json import tree
from apmeter.parsing.json.stream import JsonStream

KEYS = ["a", "b", "box", "é", 'q"', "", "7", "x.jpg"]
SCALARS = [0, -3, 1.5, 1e-7, 2**60 + 1, -1e300, True, False, None, float("inf"), "", "a\\", "é\n", "x" * 70]
PIECES = [*'{}[],:"\\ \n-+.e019\0', "null", "true", "NaN", "},{", "\\u00", "[]", "{}"]


def value(chance, depth=0):
    kind, count = chance.random() + depth / 5, chance.randrange(5)
    if kind < 0.45:
        return [value(chance, depth + 1) for _ in range(count)]
    if kind < 0.9:
        return {key: value(chance, depth + 1) for key in chance.sample(KEYS, count)}
    return chance.choice(SCALARS)


def distinct(pairs):
    if len(dict(pairs)) < len(pairs):
        raise KeyError
    return dict(pairs)


def documents(text):
    decoder, found = json.JSONDecoder(object_pairs_hook=distinct), []
    while text := text.lstrip(" \t\r\n"):
        document, end = decoder.raw_decode(text)
        if text[:end] in ("0", "-0") and text[end : end + 1].isdigit():
            raise ValueError("a leading zero, and not two documents")
        found.append(document)
        text = text[end:]
    return found


def parsed(text, piece_size):
    with mock.patch.object(tree, "PIECE_SIZE", piece_size):
        reading = tree.TreeReading((), lambda key: True)
    reading.add(JsonStream(io.BytesIO(text.encode()), "x", len(text)))
    return reading.tree("x").cells()[0]


def comparable(content):
    """Whatever the order of the keys, and the type of a whole number."""
    text = json.dumps(content, sort_keys=True)
    return json.loads(text, parse_constant=str, parse_float=float)


def fuzz(count, seed=0):
    chance, outcomes = random.Random(seed), Counter()
    for _ in range(count):
        options = {"indent": chance.choice([None, 1]), "ensure_ascii": chance.random() < 0.5}
        text = "\n".join(json.dumps(value(chance), **options) for _ in range(chance.randrange(4)))
        for _ in range(chance.choice([0, 0, 1, 2])):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(["", *PIECES]) + text[at + chance.randrange(2) :]
        try:
            expected = comparable(documents(text))
        except KeyError:  # A map may repeat a key.
            continue
        except ValueError:
            expected = None
        try:
            found = comparable(parsed(text, chance.choice([24, 41, 4096])))
        except InputError:
            found = None
        assert found == expected, text
        outcomes["refused" if found is None else "read"] += 1
    return outcomes


if __name__ == "__main__":
    print(fuzz(*map(int, sys.argv[1:])))
