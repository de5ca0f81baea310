"""Holds the reader of keyed lists, and fields of any value, to the `json` module, and a vocabulary to a dict.

Run `python tests/fuzz/fuzz_json_lists.py COUNT [SEED]`.
"""

import io
import json
import random
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np

from apmeter.errors import InputError
from apmeter.parsing.json import records
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.keyed_lists import read_keyed_lists
from apmeter.parsing.json.stream import JsonStream
from apmeter.parsing.vocabulary_kernel import Vocabulary

sys.path.append(str(Path(__file__).parents[1]))
from fuzz.fuzz_json import Record, damage
from fuzz.fuzz_json_tree import KEYS, value


def expected_lists(text):
    """Each key with its records' values, or None if the reader should refuse."""
    try:
        lists = json.loads(text, object_pairs_hook=Record)
    except ValueError:
        return None
    if type(lists) is not Record or any(
        type(rows) is not list or any(type(row) is not Record for row in rows) for _, rows in lists
    ):
        return None
    return [(key, [with_dicts(dict(row).get("v")) for row in rows]) for key, rows in lists]


def with_dicts(value):
    """Within a value, the last of a repeated key stands."""
    if type(value) is Record:
        return {key: with_dicts(member) for key, member in value}
    return list(map(with_dicts, value)) if type(value) is list else value


def read_lists(text, threads):
    stream = JsonStream(io.BytesIO(text.encode()), "fuzz.json", 0)
    try:
        columns, keys, starts = read_keyed_lists(stream, [Field("v", FieldKind.ANY)], threads)
        stream.take(b"")
        found = columns.keys("v")
    except InputError:
        return None
    values = (
        [None if code < 0 else found.values[code] for code in found.codes]
        if found
        else [None] * columns.count
    )
    return [
        (key, values[slice(*span)])
        for key, span in zip(keys, pairwise([*starts, columns.count]), strict=True)
    ]


def check_lists(rng):
    lists = {
        key: [{rng.choice("vvvw"): value(rng, 2)} for _ in range(rng.randrange(4))]
        for key in rng.sample([*KEYS, '}],"a":[{'], rng.randrange(6))
    }
    text = json.dumps(lists, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)
    text = damage(rng, text) if rng.random() < 0.6 else text
    with mock.patch.object(records, "LARGEST_CHUNK", rng.choice([17, 60, 150, 2000])):
        found = read_lists(text, 2 if rng.random() < 0.05 else 1)
    assert json.dumps(found) == json.dumps(expected_lists(text)), text
    return "lists refused" if found is None else "lists read"


def check_vocabulary(rng):
    text = bytes(rng.choices(b"aaab\0", k=40)) + rng.randbytes(20)
    padded, vocabulary, known = np.frombuffer(text + bytes(8), np.uint8), Vocabulary(), {}
    for _ in range(4):
        spans = [sorted(rng.choices(range(len(text) + 1), k=2)) for _ in range(rng.choice([0, 5, 100]))]
        may_add, codes = rng.random() < 0.5, np.empty(len(spans), np.int32)
        vocabulary.encode(padded, np.array(spans, np.float64).reshape(-1, 2), codes, may_add)
        tokens = [text[start:stop] for start, stop in spans]
        assert codes.tolist() == [
            known.setdefault(token, len(known)) if may_add else known.get(token, -1) for token in tokens
        ]
    assert vocabulary.tokens() == b",".join(known)
    return "vocabularies"


def fuzz(count, seed=0):
    rng = random.Random(seed)
    return Counter(check(rng) for _ in range(count) for check in (check_lists, check_vocabulary))


if __name__ == "__main__":
    print(dict(fuzz(*map(int, sys.argv[1:]))))
