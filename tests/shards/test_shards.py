"""Shards, read in turn on this machine."""

import json
import tempfile
from dataclasses import replace

import numpy as np
import pytest
from stream_cases import (
    RULES,
    assert_same,
    coco_records,
    coco_truth,
    codes,
    make_images,
    with_ids,
    write_json,
    write_shards,
)

import apmeter
from apmeter import InputError
from apmeter.cli.main import main
from apmeter.protocols import COCO
from apmeter.protocols.rules import ALL_POINTS, TRAPEZOIDS_TO_FULL_RECALL
from apmeter.shards import driver as sharded
from apmeter.shards import large_class, plan

PREDICTIONS, TARGETS = make_images(count=40)
TRUTH = coco_truth(TARGETS, names=True)
IN_ORDER = coco_records(with_ids(PREDICTIONS, TARGETS))
SCATTERED = [IN_ORDER[row] for row in np.random.default_rng(0).permutation(len(IN_ORDER))]


@pytest.fixture(params=["at once", "in partitions"], autouse=True)
def is_partitioned(request, monkeypatch):
    if request.param == "in partitions":
        monkeypatch.setattr(sharded, "MOST_BYTES_AT_ONCE", -1)
        monkeypatch.setattr(plan, "PARTITION_BYTES", 4000)
        monkeypatch.setattr(plan, "GROUP_ROWS", 40)
    return request.param == "in partitions"


@pytest.mark.parametrize(
    ("rules", "is_scattered"), [*((rules, True) for rules in RULES), ("voc07", False), ("masks", False)]
)
def test_equals_one_file(rules, is_scattered, tmp_path, is_partitioned):
    records = SCATTERED if is_scattered else IN_ORDER
    result = apmeter.evaluate(TRUTH, write_shards(tmp_path / "p", records, 11), **RULES[rules])
    assert_same(result, apmeter.evaluate(TRUTH, records, **RULES[rules]))
    assert (result.table is None) == is_partitioned


@pytest.mark.parametrize("integration", [ALL_POINTS, TRAPEZOIDS_TO_FULL_RECALL], ids=lambda rule: rule.name)
@pytest.mark.parametrize("score_tie", ["image", "file"])
def test_a_large_class_of_equal_scores_is_split_evenly(
    integration, score_tie, tmp_path, monkeypatch, is_partitioned
):
    sizes, joined = [], large_class.joined_records

    def measured(*arguments):
        table = joined(*arguments)
        sizes.append(len(table.score))
        return table

    monkeypatch.setattr(large_class, "joined_records", measured)
    records = [record | {"score": 0.5} for record in SCATTERED]
    rules = replace(COCO, integration=integration, score_tie=score_tie, class_agnostic=True)
    result = apmeter.evaluate(TRUTH, write_shards(tmp_path / "p", records, 3), rules, as_is=True)
    assert_same(result, apmeter.evaluate(TRUTH, records, rules, as_is=True))
    assert sum(sizes) == len(records) * is_partitioned
    assert max(sizes, default=0) < 50 < len(records) / 2


@pytest.mark.parametrize("suffix", ["json", "parquet"])
def test_a_folder_a_pattern_and_a_list(suffix, tmp_path):
    folder = write_shards(tmp_path / "p", SCATTERED, 3, suffix)
    (folder / "_SUCCESS").touch()
    (folder / f"_metadata.{suffix}").write_text("[]")
    expected = apmeter.evaluate(TRUTH, SCATTERED, "voc07")
    files = [folder / f"part-{number}.{suffix}" for number in range(3)]
    for source in (folder, str(folder / "part-*"), files, [files[0], str(folder / "part-?.*")]):
        result = apmeter.evaluate(TRUTH, source, "voc07")
        assert_same(result, expected)
        assert ("shards" in codes(result)) != isinstance(source, list)


@pytest.mark.parametrize("rules", ["coco", "lvis", "masks"])
def test_sharded_truth(rules, tmp_path):
    truths = [write_json(tmp_path / f"t{i}.json", coco_truth(TARGETS[i::3], names=True)) for i in range(3)]
    result = apmeter.evaluate(truths, write_shards(tmp_path / "p", SCATTERED, 4), **RULES[rules])
    assert_same(result, apmeter.evaluate(TRUTH, SCATTERED, **RULES[rules]))


def test_truth_as_tables_whose_cuts_fall_inside_images(tmp_path):
    truth = write_shards(tmp_path / "t", TRUTH["annotations"], 7, "parquet")
    result = apmeter.evaluate(truth, write_shards(tmp_path / "p", SCATTERED, 4))
    assert_same(result, apmeter.evaluate(TRUTH["annotations"], SCATTERED))
    assert "images-without-labels" in codes(result)


def test_empty_shards_and_columns_that_only_some_have(tmp_path):
    plain = [
        {key: value for key, value in record.items() if key not in ("area", "iscrowd")}
        for record in TRUTH["annotations"]
    ]
    parts = [plain[:30], [], TRUTH["annotations"][30:]]
    truths = [write_json(tmp_path / f"t{i}.json", part) for i, part in enumerate(parts)]
    shards = [write_json(tmp_path / f"p{i}.json", part) for i, part in enumerate([[], SCATTERED, []])]
    assert_same(apmeter.evaluate(truths, shards), apmeter.evaluate(parts[0] + parts[2], SCATTERED))
    assert apmeter.evaluate(truths, shards[::2]).map == 0


@pytest.mark.parametrize(
    "options",
    [
        {"images": [item["image_id"] for item in TARGETS[5:25]]},
        {"class_offset": -1, "as_is": True},
        {"size_bands": {"tiny": (0, 600)}},
    ],
    ids=str,
)
def test_options(options, tmp_path):
    result = apmeter.evaluate(TRUTH, write_shards(tmp_path / "p", SCATTERED, 4), **options)
    assert_same(result, apmeter.evaluate(TRUTH, SCATTERED, **options))


def test_normalised_predictions_and_exclusions(tmp_path):
    records = [{**record, "bbox": [value / 64 for value in record["bbox"]]} for record in SCATTERED]
    (tmp_path / "exclude.txt").write_text("".join(f"{item['image_id']} 3\n" for item in TARGETS[::2]))
    options = {
        "pred_coordinates": "normalised",
        "image_sizes": {f"photo{item['image_id']}": (64, 64) for item in TARGETS},
        "exclude": tmp_path / "exclude.txt",
    }
    result = apmeter.evaluate(TRUTH, write_shards(tmp_path / "p", records, 4), "imagenet", **options)
    assert_same(result, apmeter.evaluate(TRUTH, SCATTERED, "imagenet", exclude=options["exclude"]))


def test_shards_that_each_number_their_own_images_pair_by_name(tmp_path):
    paths = []
    for shard in range(3):
        numbers = {item["image_id"]: number for number, item in enumerate(TARGETS[shard::3])}
        data_set = {
            "images": [{"id": number, "file_name": f"photo{key}.jpg"} for key, number in numbers.items()],
            "annotations": [
                {**r, "image_id": numbers[r["image_id"]]} for r in IN_ORDER if r["image_id"] in numbers
            ],
        }
        paths.append(write_json(tmp_path / f"p{shard}.json", data_set))
    assert_same(apmeter.evaluate(TRUTH, paths), apmeter.evaluate(TRUTH, IN_ORDER))
    with pytest.raises(InputError, match="same id in every shard"):
        apmeter.evaluate(paths, IN_ORDER)


@pytest.mark.parametrize(
    "names",
    [("cats", "dogs"), ("found2014", "found2017"), ("epoch_0", "epoch_1"), ("v1/part-0", "v2/part-0")],
    ids=str,
)
def test_the_files_of_different_runs_are_no_shards(names, tmp_path):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_json(tmp_path / f"{name}.json", IN_ORDER)
    with pytest.raises(InputError, match="Give one file"):
        apmeter.evaluate(TRUTH, tmp_path)


@pytest.mark.parametrize(
    ("change", "iou_type", "message"),
    [
        ({"score": None}, "bbox", r"part-2.jsonl, record 3 \(.*score is missing"),
        ({"segmentation": {"size": [48, 48], "counts": [5]}}, "segm", r"part-2.jsonl, record 3 \("),
        ({"image_id": 99999}, "bbox", "part-.*no such image.*99999"),
    ],
)
def test_an_error_names_its_shard_and_leaves_no_files(change, iou_type, message, tmp_path, monkeypatch):
    records = SCATTERED[:120]
    records[82] = records[82] | change
    folder = write_shards(tmp_path / "p", records, 3)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError, match=message):
        apmeter.evaluate(TRUTH, folder, iou_type=iou_type)
    assert list(tmp_path.iterdir()) == [folder]


def test_a_misreading_is_refused_as_in_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "PARTITION_BYTES", 10**6)
    truth = coco_truth(make_images(count=100)[1])
    records = [
        {**record, "score": 0.5, "category_id": record["category_id"] + 1} for record in truth["annotations"]
    ]
    with pytest.raises(InputError, match="class_offset=-1"):
        apmeter.evaluate(truth, write_shards(tmp_path / "p", records, 3))


def test_a_pattern_that_matches_nothing(tmp_path):
    with pytest.raises(InputError, match="No file matches"):
        apmeter.evaluate(TRUTH, tmp_path / "*.jsonl")


def test_command_line(tmp_path, capsys):
    shards = sorted(map(str, write_shards(tmp_path / "p", SCATTERED, 3).iterdir()))
    assert main(["eval", str(write_json(tmp_path / "truth.json", TRUTH)), *shards, "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out)["map"] == apmeter.evaluate(TRUTH, SCATTERED).map


def test_other_commands_read_shards_as_one_file(tmp_path):
    folder = write_shards(tmp_path / "p", SCATTERED, 3)
    findings = apmeter.check(TRUTH, folder)
    assert (findings.counts, codes(findings)[0]) == (apmeter.check(TRUTH, SCATTERED).counts, "shards")
    (folder / "part-3.jsonl").write_text(json.dumps(SCATTERED[0] | {"score": None}))
    assert "part-3.jsonl, record 1" in apmeter.check(TRUTH, folder).errors[0].message


def test_open_images_labels_and_hierarchy(tmp_path):
    def named(records):
        return [record | {"category_id": f"/m/{record['category_id']}"} for record in records]

    leaves = [{"LabelName": "/m/3"}, {"LabelName": "/m/4"}]
    branches = [{"LabelName": "/m/1", "Subcategory": leaves}, *({"LabelName": f"/m/{k}"} for k in (2, 7, 9))]
    labels = tmp_path / "labels.csv"
    labels.write_text(
        "ImageID,LabelName,Confidence\n" + "".join(f"{t['image_id']},/m/7,0\n" for t in TARGETS)
    )
    options = {
        "protocol": "openimages",
        "image_labels": labels,
        "hierarchy": write_json(tmp_path / "tree.json", {"LabelName": "/m/0", "Subcategory": branches}),
    }
    truth, records = named(TRUTH["annotations"]), named(SCATTERED)
    folders = write_shards(tmp_path / "t", truth, 3), write_shards(tmp_path / "p", records, 3)
    assert_same(apmeter.evaluate(*folders, **options), apmeter.evaluate(truth, records, **options))

    found = [
        item | {"labels": [f"/m/{k}" for k in item["labels"]]} for item in with_ids(PREDICTIONS, TARGETS)
    ]
    evaluator = apmeter.Evaluator(truth=truth, **options)
    for item in found:
        evaluator.update([item])
    assert_same(evaluator.compute(), apmeter.evaluate(truth, named(IN_ORDER), **options))
