"""The compiled JSON reader, held to the standard `json` module."""

import gzip
import io
import json
import os
import random
import threading

import numpy as np
import pytest
from box_cases import random_case
from fuzz.fuzz_json import fuzz, number_text
from hypothesis import given
from hypothesis import strategies as st

import apmeter
from apmeter.parsing.json import records as json_records
from apmeter.parsing.json import stream as json_stream
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.stream import JsonStream


def stream_of(text):
    return JsonStream(io.BytesIO(text.encode()), "test.json", len(text))


def read_numbers(texts):
    text = "[" + ",".join(f'{{"x":{number}}}' for number in texts) + "]"
    return json_records.read_records(stream_of(text), [Field("x", FieldKind.NUMBER)], 2).numbers("x").tolist()


def test_numbers_round_as_float_does():
    rng = random.Random(0)
    texts = [number_text(rng) for _ in range(60_000)]
    texts += [
        f"{rng.randrange(10**18) / 10 ** rng.randrange(25):.{rng.randrange(1, 24)}f}" for _ in range(60_000)
    ]
    for power in range(-70, 70):  # the spacing of doubles changes at each power of two
        for value in np.nextafter(2.0**power, [0, 2.0**power, np.inf]).tolist():
            texts += [repr(value), f"{value:.17g}", f"{value:.18g}", f"{value:.40f}"]
    texts += [
        "0",
        "-0.0",
        "0e999999999999999999999",
        "5e-324",
        "2.4703282292062327e-324",
        "1.7976931348623157e308",
    ]
    texts += ["9007199254740993", "9007199254740993.0000000000000000000001", "0." + "0" * 400 + "1"]
    assert read_numbers(texts) == list(map(float, texts))


def test_numbers_of_every_length_before_and_after_the_point():
    rng = random.Random(0)
    texts = [
        f"{rng.randrange(10**whole // 10, 10**whole)}.{''.join(rng.choices(digits, k=places))}".rstrip(".")
        for whole in range(11)
        for places in range(26)
        for digits in ["0123456789"] * 40 + ["0", "9", "0001"]
    ]
    texts += [f"{text}e-2" for text in texts[::7]]
    assert read_numbers(texts) == list(map(float, texts))


def test_a_field_that_only_some_records_have():
    text = '[{"a":1},{"a":2,"b":null},{"b":[3,4]},{"a":5,"b":[6,7],"b":null},{"a":8}]'
    fields = [Field("a", FieldKind.NUMBER), Field("b", FieldKind.VECTOR, 2), Field("c", FieldKind.NUMBER)]
    columns = json_records.read_records(stream_of(text), fields, 1)
    assert np.nan_to_num(columns.numbers("a")).tolist() == [1, 2, 0, 5, 8]
    assert np.nan_to_num(columns.vectors("b")).tolist() == [[0, 0], [0, 0], [3, 4], [0, 0], [0, 0]]
    assert columns.numbers("c") is None


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_float_survives(values):
    assert read_numbers(map(repr, values)) == values


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@given(JSON, st.sampled_from([None, 0, 3]), st.booleans())
def test_any_value_is_skipped_whole(value, indent, ensure_ascii):
    text = json.dumps(value, indent=indent, ensure_ascii=ensure_ascii)
    assert stream_of(f" {text} , 1").raw_value() == text.encode()


def test_a_short_fuzzing_run_finds_nothing():
    read, refused = fuzz(4000)
    assert min(read, refused) > 500


@pytest.fixture
def case(tmp_path):
    truth, results = random_case(1, images=12)
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    return tmp_path / "truth.json", results, apmeter.evaluate(truth, results).metrics


def with_traps(record):
    """What a reader that guesses where records begin might take for one."""
    return {
        "note": '}, {"image_id": 1}',
        **record,
        "parts": [{"score": 9}, {"image_id": 3, "category_id": 1}],
    }


WRITERS = {
    "compact": lambda records: json.dumps(records, separators=(",", ":")).encode(),
    "indented, CRLF": lambda records: json.dumps(records, indent=4).replace("\n", "\r\n").encode(),
    "byte-order mark": lambda records: json.dumps(records).encode("utf-8-sig"),
    "UTF-16": lambda records: json.dumps(records).encode("utf-16"),
    "traps": lambda records: json.dumps(list(map(with_traps, records))).encode(),
    "key orders": lambda records: json.dumps(
        [dict(sorted(r.items(), key=lambda _: random.random())) for r in records]
    ).encode(),
    "quoted numbers": lambda records: (
        json.dumps(records).replace('"score": 0.5,', '"score": "0.5",').encode()
    ),
    "float and text ids": lambda records: json.dumps(
        [{**r, "image_id": float(r["image_id"]), "category_id": str(r["category_id"])} for r in records]
    ).encode(),
    "wrapped": lambda records: json.dumps(
        {"info": {"a": [1]}, "annotations": records, "z": [{}, {}]}
    ).encode(),
}


@pytest.mark.parametrize("chunk", [64, 700, 1 << 20])
@pytest.mark.parametrize("style", WRITERS)
def test_every_way_of_writing_gives_one_result(case, tmp_path, monkeypatch, style, chunk):
    truth, results, expected = case
    monkeypatch.setattr(json_records, "SMALLEST_CHUNK", chunk)
    monkeypatch.setattr(json_records, "LARGEST_CHUNK", chunk)
    (tmp_path / "results.json").write_bytes(WRITERS[style](results))
    assert apmeter.evaluate(truth, tmp_path / "results.json", threads=3).metrics == expected


def test_gzip_and_json_lines(case, tmp_path):
    truth, results, expected = case
    (tmp_path / "results.JSON.gz").write_bytes(gzip.compress(json.dumps(results).encode()))
    (tmp_path / "results.jsonl").write_text("\n\n".join(map(json.dumps, results)))
    assert apmeter.evaluate(truth, tmp_path / "results.JSON.gz").metrics == expected
    assert apmeter.evaluate(truth, tmp_path / "results.jsonl").metrics == expected


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe(case, tmp_path):
    truth, results, expected = case
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[json.dumps(results)], daemon=True).start()
    assert apmeter.evaluate(truth, pipe).metrics == expected


def test_numpy_values_in_memory(case):
    truth, results, expected = case
    converted = [
        {
            **r,
            "image_id": np.int64(r["image_id"]),
            "bbox": np.array(r["bbox"]),
            "score": np.float64(r["score"]),
        }
        for r in results
    ]
    assert apmeter.evaluate(truth, converted).metrics == expected
    assert apmeter.evaluate(truth, [{**r, "bbox": tuple(r["bbox"])} for r in results]).metrics == expected


GOOD = '{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}'
BAD_RECORDS = [
    (GOOD.replace("0.5", "NaN"), "not-finite", "score"),
    (GOOD.replace("3,", "-Infinity,"), "not-finite", "the box"),
    (GOOD.replace("3,", "1e999,"), "not-finite", "the box"),
    (GOOD.replace(", 4]", "]"), "malformed-file", "list of 4 numbers"),
    (GOOD.replace("0.5", '"high"'), "malformed-file", "a number"),
    (GOOD.replace('"category_id": 1, ', ""), "missing-field", "category_id"),
    (GOOD.replace('"image_id": 1, ', ""), "missing-field", "image_id"),
    (GOOD.replace(', "score": 0.5', ""), "not-finite", "score is missing"),
    (GOOD.replace('"image_id": 1', '"image_id": 99'), "unknown-images", "99"),
    ("[1, 2]", "malformed-file", "isn't"),
]


@pytest.mark.parametrize(("record", "code", "words"), BAD_RECORDS)
@pytest.mark.parametrize("in_memory", [False, True])
def test_a_bad_record_is_named(case, tmp_path, record, code, words, in_memory):
    text = f"[{GOOD}, {GOOD}, {record}, {GOOD}]"
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(apmeter.InputError, match="record 3") as raised:
        apmeter.evaluate(case[0], json.loads(text) if in_memory else tmp_path / "bad.json")
    assert raised.value.code == code
    assert in_memory or (words in str(raised.value) and "bad.json" in str(raised.value))


def test_a_file_cut_anywhere_is_called_truncated(case, tmp_path):
    text = (
        f'{{"info": {{"a": "text", "b": true}}, "annotations": [{GOOD}, {GOOD}], "licenses": [1.5e3, null]}}'
    )
    for length in range(len(text)):
        (tmp_path / "cut.json").write_text(text[:length])
        with pytest.raises(apmeter.InputError) as raised:
            apmeter.evaluate(case[0], tmp_path / "cut.json", pred_format="coco")
        assert raised.value.code == "truncated-file", text[:length]


@pytest.mark.parametrize(
    "text", [f"[{GOOD},]", f"[{GOOD} {GOOD}]", f"[{GOOD}][{GOOD}]", f"[{GOOD}]".replace('"', "'")]
)
def test_damaged_syntax(case, tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(apmeter.InputError, match="isn't valid JSON at byte"):
        apmeter.evaluate(case[0], tmp_path / "bad.json")


def test_limits(case, tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "LARGEST_VALUE", 1 << 18)
    monkeypatch.setattr(json_stream, "LARGEST_VALUE", 1 << 18)
    for value in ("[" * 200_000, '"' + "x" * 1_500_000 + '"'):
        for text in (f'[{GOOD[:-1]}, "extra": {value}}}]', f'{{"info": {value}, "annotations": []}}'):
            (tmp_path / "big.json").write_text(text)
            with pytest.raises(apmeter.InputError) as raised:
                apmeter.evaluate(case[0], tmp_path / "big.json")
            assert raised.value.code == "too-large"


def test_huge_ids_stay_distinct():
    ids = [2**70, 2**70 + 1, 2**53 + 1]
    text = json.dumps([{"id": key} for key in ids * 2])
    keys = json_records.read_records(stream_of(text), [Field("id", FieldKind.KEY)], 1).keys("id")
    assert (keys.values, keys.codes.tolist()) == (ids, [0, 1, 2, 0, 1, 2])


def test_many_text_ids():
    names = [f"{'long-name-' * (number % 3)}{number}" for number in range(5000)]
    chosen = random.Random(0).choices(names, k=20_000)
    text = json.dumps([{"id": name} for name in chosen])
    keys = json_records.read_records(stream_of(text), [Field("id", FieldKind.KEY)], 2).keys("id")
    assert [keys.values[code] for code in keys.codes] == chosen
    assert len(keys.values) == len(set(chosen))


@pytest.mark.parametrize("chunk", range(17, 90, 4))
def test_a_chunk_may_end_inside_a_polygon_or_a_long_number(monkeypatch, chunk):
    monkeypatch.setattr(json_records, "SMALLEST_CHUNK", chunk)
    monkeypatch.setattr(json_records, "LARGEST_CHUNK", chunk)
    long_number = "49898000970165289091819.7904142094057"
    polygon = f'{{"note": [{{}},{{}}], "mask": [[1, 2, {long_number}, 4]]}}'
    text = f'[{{"mask": [[5, 6]]}},{{"mask": [[7, 8]], "note": [{{}},{{}}]}},{polygon},{polygon}]'
    masks = json_records.read_records(stream_of(text), [Field("mask", FieldKind.MASK)], 1).masks("mask")
    assert masks.numbers.tolist() == [5, 6, 7, 8, *[1, 2, float(long_number), 4] * 2]
    assert masks.part_offsets.tolist() == [0, 2, 4, 8, 12]
