"""nuScenes' tables and submissions: how they may be written, and what is refused."""

import io
import json
import math
import shutil
from copy import deepcopy
from itertools import pairwise
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nuscenes_cases import generated, slow_figures, written

import apmeter
from apmeter.formats.nuscenes.splits import SCENE_NUMBERS, official_scenes
from apmeter.formats.nuscenes.tables import Tables
from apmeter.parsing.json import records
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.json.keyed_lists import read_keyed_lists
from apmeter.parsing.json.stream import JsonStream

TABLES, RESULTS = generated(1, samples=3)
EXPECTED = pytest.approx(slow_figures(TABLES, RESULTS), abs=1e-9)
TOKEN = next(token for token in list(RESULTS)[1:] if len(RESULTS[token]) > 2)


def scored(*paths, **options):
    return list(apmeter.evaluate(*paths, "nuscenes", **options).metrics.values())


def refusal(folder, tables=TABLES, results=RESULTS, **options):
    with pytest.raises(apmeter.InputError) as caught:
        scored(*written(folder, tables, results), **options)
    return caught.value


def test_the_official_splits_have_their_sizes():
    scenes = {name: official_scenes(name) for name in SCENE_NUMBERS}
    assert [len(each) for each in scenes.values()] == [150, 2, 150, 700, 8, 350, 350]
    assert len(scenes["train"] | scenes["val"] | scenes["test"]) == 1000


@pytest.mark.parametrize("style", [{"indent": 2}, {"separators": (",", ":")}])
@pytest.mark.parametrize("chunk", [17, 900])
def test_any_spacing_and_any_cut_give_the_same(style, chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "SMALLEST_CHUNK", chunk)
    monkeypatch.setattr(records, "LARGEST_CHUNK", chunk)
    assert scored(*written(tmp_path, TABLES, RESULTS, **style), threads=3) == EXPECTED


@given(
    st.dictionaries(st.text('ab"],{é', max_size=4), st.lists(st.integers(0, 9), max_size=3), max_size=8),
    st.sampled_from([None, 1]),
    st.booleans(),
    st.integers(17, 120),
)
def test_keyed_lists_are_read_as_json_reads_them(lists, indent, is_ascii, chunk):
    content = {key: [{"n": number} for number in numbers] for key, numbers in lists.items()}
    text = json.dumps(content, indent=indent, ensure_ascii=is_ascii) + ', "more": [{"n": 1}]'
    stream = JsonStream(io.BytesIO(text.encode()), "lists", 0)
    with mock.patch.object(records, "LARGEST_CHUNK", chunk):
        columns, keys, starts = read_keyed_lists(stream, [Field("n", FieldKind.NUMBER)], 2)
    numbers = columns.numbers("n").tolist() if columns.count else []
    spans = pairwise([*starts, columns.count])
    assert [(key, numbers[start:stop]) for key, (start, stop) in zip(keys, spans, strict=True)] == list(
        lists.items()
    )
    assert stream.peek() == b","


def test_only_the_rows_that_are_referred_to_are_kept(tmp_path):
    tables = Tables(str(written(tmp_path, TABLES, RESULTS)[0]), 1)
    is_key = Field("is_key_frame", FieldKind.FLAG)
    frames = tables.read("sample_data", ["ego_pose_token", is_key], lambda values: values(is_key.name) == 0)
    poses = tables.read_referred("ego_pose", [])
    assert (
        poses.texts("token")
        == frames.texts("ego_pose_token")
        == [row["token"] for row in TABLES["ego_pose"][2::3]]
    )
    assert poses.where(1).endswith("ego_pose.json, record 6")


def test_the_version_follows_the_split_and_may_be_in_an_archive(tmp_path):
    version, submission = written(root := tmp_path / "nuscenes", TABLES, RESULTS)
    assert scored(shutil.make_archive(tmp_path / "tables", "zip", root, version.name), submission) == EXPECTED
    shutil.copytree(version, root / "v1.0-trainval")
    assert scored(root, submission, split="mini_val") == EXPECTED
    result = apmeter.evaluate(root, submission, "nuscenes")
    assert {"split-chosen", "split-incomplete"} <= {notice.code for notice in result.notices}
    assert (
        apmeter.evaluate(root, submission, "nuscenes", split="all", unpredicted_images="missed").image_count
        == 9
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"translation": [1, math.nan, 0]}, "translation is missing, NaN"),
        ({"size": [math.nan, 1, 1]}, "size is missing, NaN"),
        ({"size": [1, 0, 1]}, "a side of zero or less"),
        ({"rotation": [0, 0, 0, 0]}, "gives no heading"),
        ({"rotation": [0, 0, 1]}, "a list of 4 numbers"),
        ({"velocity": [0, 0, 1]}, "two numbers"),
        ({"velocity": None}, 'has no "velocity"'),
        ({"detection_score": math.nan}, "detection_score is missing, NaN"),
        ({"detection_name": "Van"}, "'Van' is no class"),
        ({"attribute_name": "parked"}, "'parked' is no attribute"),
        ({"sample_token": next(iter(RESULTS))}, "another sample"),
    ],
)
def test_a_bad_box_is_named(change, words, tmp_path):
    results = deepcopy(RESULTS)
    results[TOKEN][2] |= change
    message = str(refusal(tmp_path, results=results))
    assert f"results.json, record 3 of '{TOKEN}'" in message
    assert words in message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size": [1, -1, 1]}, "a side of zero or less"),
        ({"attribute_tokens": ["is vehicle.moving", "is vehicle.parked"]}, "one or none"),
        ({"attribute_tokens": ["lost"]}, "'lost' is no attribute"),
        ({"instance_token": "lost"}, "its instance_token is 'lost'"),
        ({"sample_token": "lost"}, "its sample_token is 'lost'"),
        ({"prev": "lost"}, "its prev is 'lost'"),
    ],
)
def test_a_bad_annotation_is_named(change, words, tmp_path):
    tables = deepcopy(TABLES)
    cars = {row["token"] for row in tables["instance"] if row["category_token"] == "a vehicle.car"}
    rows = tables["sample_annotation"]
    place = max(
        n for n, row in enumerate(rows) if row["instance_token"] in cars and row["sample_token"] in RESULTS
    )
    rows[place] |= change
    message = str(refusal(tmp_path, tables))
    assert f"sample_annotation.json, record {place + 1}:" in message
    assert words in message


def test_samples_must_be_those_of_the_split(tmp_path):
    fewer = refusal(tmp_path, results={token: boxes for token, boxes in RESULTS.items() if token != TOKEN})
    assert (fewer.code, TOKEN in str(fewer)) == ("images-without-predictions", True)
    other = next(row["token"] for row in TABLES["sample"] if row["token"] not in RESULTS)
    more = refusal(tmp_path, results=RESULTS | {other: [RESULTS[TOKEN][0] | {"sample_token": other}]})
    assert (more.code, other in str(more)) == ("unknown-images", True)
    assert "'mini_val'" in str(refusal(tmp_path, split="val"))


def test_other_faults_are_refused(tmp_path):
    assert (
        refusal(tmp_path, results=RESULTS | {TOKEN: RESULTS[TOKEN][:1] * 501}, as_is=True).code
        == "too-many-detections"
    )
    local = {
        token: [box | {"translation": [box["translation"][0] - 600, 0, 0]} for box in boxes]
        for token, boxes in RESULTS.items()
    }
    assert "into the global one" in str(refusal(tmp_path, results=local))
    assert "key frame" in str(refusal(tmp_path, TABLES | {"sample_data": TABLES["sample_data"][1:]}))
    assert "same token" in str(
        refusal(tmp_path, TABLES | {"sample": TABLES["sample"][:1] + TABLES["sample"]})
    )
    assert "aren't published" in str(refusal(tmp_path, TABLES | {"sample_annotation": []}))
    version, submission = written(tmp_path, TABLES, RESULTS)
    text = submission.read_text()
    for damaged, code in (
        (text[:-200], "truncated-file"),
        (f'{text[:-2]}, "{TOKEN}": []}}}}', "ambiguous-image"),
    ):
        submission.write_text(damaged)
        with pytest.raises(apmeter.InputError) as caught:
            scored(version, submission)
        assert caught.value.code == code
    with pytest.raises(apmeter.InputError, match="Give the truth first"):
        scored(submission, version)
