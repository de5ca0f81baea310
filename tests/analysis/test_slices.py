import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, scene, with_shapes, written
from box_cases import coco_cases, random_case
from cuboid_results import cuboid_result
from hypothesis import given, settings
from hypothesis import strategies as st

import apmeter
from apmeter.analysis.slices.shares import Shares
from apmeter.cli.main import main
from apmeter.protocols.rules import Figure

BOX = [0, 0, 100, 100]
VALUES = st.sampled_from(["day", "night", 3, None])


def same(ours, theirs):
    """In the figures that ours has."""
    expected = {name: theirs.metrics[name] for name in ours.metrics}
    return ours.metrics == pytest.approx(expected, abs=1e-12, nan_ok=True)


def only_images(truth, results, keep):
    ids = {image["id"] for image in truth["images"] if keep(image)}
    part = {"images": [image for image in truth["images"] if image["id"] in ids]}
    part["annotations"] = [each for each in truth["annotations"] if each["image_id"] in ids]
    return truth | part, [each for each in results if each["image_id"] in ids]


def ignoring_others(result, truth, results, keep, **options):
    edited = truth | {
        "annotations": [each | {"ignore": int(not keep(each))} for each in truth["annotations"]]
    }
    rules = replace(result.protocol, ignore_flag=result.protocol.out_of_band or "ignored")
    return apmeter.evaluate(edited, results, rules, as_is=True, **options)


def with_fields(truth, results, values=20):
    for image in truth["images"]:
        image["camera"] = "abc"[image["id"] % 3]
    for each in truth["annotations"]:
        each["attributes"] = {"occluded": each["id"] % 2 == 0, "track": each["id"] % values}
    return truth, results


@settings(max_examples=settings().max_examples // 3)
@given(coco_cases(), st.data())
def test_a_slice_of_images_is_their_evaluation(case, data):
    truth, results = case
    for image in truth["images"]:
        image["light"] = data.draw(VALUES)
    truth["images"][0]["light"] = "dusk"
    slices = apmeter.evaluate(truth, results, as_is=True).by("light")
    assert set(slices) == {image["light"] for image in truth["images"]}
    for value, part in slices.items():
        edited = only_images(truth, results, lambda image: image["light"] == value)  # noqa: B023
        assert same(part, apmeter.evaluate(*edited, as_is=True))


@settings(max_examples=settings().max_examples // 3)
@given(coco_cases(), st.data(), st.booleans())
def test_a_slice_of_objects_ignores_the_others(case, data, is_agnostic):
    truth, results = case
    for each in truth["annotations"]:
        each["kind"] = data.draw(VALUES)
    truth["annotations"][0]["kind"] = "odd"
    result = apmeter.evaluate(truth, results, as_is=True, class_agnostic=is_agnostic)
    for value, part in result.by_object("kind").items():
        assert same(part, ignoring_others(result, truth, results, lambda each: each["kind"] == value))  # noqa: B023


@settings(max_examples=settings().max_examples // 3)
@given(coco_cases(), st.sampled_from(["bbox", "segm"]))
def test_slices_by_area_are_the_size_bands(case, iou_type):
    result = apmeter.evaluate(*with_shapes(*case), iou_type=iou_type, as_is=True)
    named, cut = result.by_object("area"), result.by_object("area", bins=[0, 32**2, 96**2, np.inf])
    for band, name in (("small", "[0, 1024]"), ("medium", "[1024, 9216]"), ("large", ">= 9216")):
        ours = [slices[key].map if key in slices else np.nan for slices, key in ((named, band), (cut, name))]
        assert ours == pytest.approx([result.metrics[f"AP{band[0]}"]] * 2, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_protocol_and_geometry(setting):
    truth, results = with_fields(*with_shapes(*muddled_case(1, decimals=1, images=12)))
    options = SETTINGS[setting]
    if setting == "visdrone":  # Its crowds stay among the objects to find, whatever `ignore` says.
        truth["annotations"] = [each for each in truth["annotations"] if not each["iscrowd"]]
    result = apmeter.evaluate(truth, results, as_is=True, **options)
    edited = only_images(truth, results, lambda image: image["camera"] == "b")
    part, by_hand = result.by("camera")["b"], apmeter.evaluate(*edited, as_is=True, **options)
    assert same(part, by_hand) and part.lrp().olrp == by_hand.lrp().olrp
    options = {name: options[name] for name in ("image_labels", "hierarchy") if name in options}
    tracks = result.by_object("track")
    for track in (0, 6, 19):  # In the first word of lanes, across two, and in a second matching.
        keep = lambda each: each["attributes"]["track"] == track  # noqa: B023, E731
        assert same(tracks[track], ignoring_others(result, truth, results, keep, **options))
        assert same(tracks[track].subset(result.matches.images.ids), tracks[track])


def test_detections_of_another_height_are_excused():
    truth, results = random_case(2)
    for each in (*truth["annotations"], *results):
        each["bbox"][2] = each["bbox"][3]
        each["area"] = each["bbox"][3] ** 2
    result = apmeter.evaluate(truth, results, size_bands={"mid": (40.005**2, 90.005**2)})
    assert (
        result.by_object("height", bins=[40.005, 90.005])["[40.005, 90.005)"].map == result.metrics["AP_mid"]
    )


def test_measured_attributes():
    objects = [(1, BOX), (2, [0, 0, 100, 60]), (1, [300, 0, 20, 80]), (1, [290, 0, 40, 80], {"iscrowd": 1})]
    result = scene(objects, [(1, 0.9, BOX)], images=(1, 2))

    def counts(slices):
        return {value: int(part.scores.truth_counts[:, 0].sum()) for value, part in slices.items()}

    assert counts(result.by_object("crowding")) == {"< 0.1": 1, ">= 0.5": 2}
    assert counts(result.by_object("aspect", bins=[0.5, 1])) == {"< 0.5": 1, "[0.5, 1)": 0, ">= 1": 2}
    assert counts(result.by("crowding", bins=[1])) == {"< 1": 0, ">= 1": 3}
    assert counts(result.by("height", bins=[480])) == {">= 480": 3}


@given(
    st.lists(st.none() | st.floats(-1e9, 1e9) | st.just(np.inf), min_size=20, max_size=20), st.integers(2, 9)
)
def test_bins_hold_every_image_once(values, bins):
    slices = scene([(1, BOX)], [(1, 0.9, BOX)], images=range(20)).by(
        "x", bins=bins, attributes=dict(enumerate(values))
    )
    assert sorted(key for part in slices.values() for key in part.matches.images.ids) == list(range(20))
    assert (slices[None].image_count if None in slices else 0) == values.count(None)


def test_3d_boxes_go_by_their_own_sides():
    car, lorry = [0, 0, 0, 4, 2, 1.5, 0.7], [20, 0, 0, 9, 2.5, 3.5, 0]
    result = cuboid_result([car, lorry], [car], "3d")
    for name, cut in (("height", 2), ("width", 2.2), ("area", 9)):
        assert [part.map for part in result.by_object(name, bins=[cut]).values()] == [1, 0]


def test_many_fractions_are_binned_and_tags_overlap():
    result = scene([(1, BOX)], [(1, 0.9, BOX)], images=range(40))
    speeds = result.by("speed", attributes={image: image / 2 for image in range(40)})
    assert {name: part.image_count for name, part in speeds.items()} == dict.fromkeys(
        ["< 5", "[5, 10)", "[10, 15)", ">= 15"], 10
    )
    tags = result.by("tags", attributes={0: ["rain", "night"], 1: ["rain"], 2: []})
    assert {name: part.image_count for name, part in tags.items()} == {"night": 1, "rain": 2, None: 38}


@pytest.mark.parametrize("bins", [0, 1, [], [3, 2], "4", 2.5, [np.nan], ["a"]])
def test_bad_bins_are_refused(bins):
    with pytest.raises(apmeter.InputError, match="number of bins"):
        scene([(1, BOX)], [(1, 0.9, BOX)]).by_object("height", bins=bins)


def as_csv(truth):
    cameras = {image["id"]: image["camera"] for image in truth["images"]}
    return "image_id,category_id,left,top,w,h,iscrowd,lens,occluded\n" + "".join(
        f"{each['image_id']},{each['category_id']},{','.join(map(str, each['bbox']))},{each['iscrowd']},"
        f"{cameras[each['image_id']]},{int(each['attributes']['occluded'])}\n"
        for each in truth["annotations"]
    )


def test_files_are_read_again_for_the_same_rows(tmp_path, monkeypatch):
    truth, results = with_fields(*muddled_case(3, images=9))
    in_memory = apmeter.evaluate(truth, results, class_agnostic=True).subset([2, 3, 5, 7])
    written(tmp_path, truth, results)
    (tmp_path / "truth.csv").write_text(as_csv(truth))
    for half in range(2):
        (tmp_path / f"part-{half}.json").write_text(
            json.dumps([r for r in results if r["image_id"] % 2 == half])
        )
    for sides, name in (
        (("truth.json", "predictions.json"), "camera"),
        (("truth.json", "part-*.json"), "camera"),
        (("truth.csv", "predictions.json"), "lens"),
    ):
        monkeypatch.chdir(tmp_path)
        result = apmeter.evaluate(*sides, class_agnostic=True).subset([2, 3, 5, 7])
        monkeypatch.chdir(tmp_path.parent)
        assert same(result.by(name)["c"], in_memory.by("camera")["c"])
        assert same(result.by_object("occluded")[True], in_memory.by_object("occluded")[True])


def test_a_truth_that_has_changed_is_noticed(tmp_path):
    truth, results = with_fields(*muddled_case(3))
    from_file, in_memory = (
        apmeter.evaluate(*written(tmp_path, truth, results)),
        apmeter.evaluate(truth, results),
    )
    truth["images"][0]["camera"] = "moved"
    written(tmp_path, truth, results)
    truth["annotations"].reverse()
    for result in (from_file, in_memory):
        with pytest.raises(apmeter.InputError, match="has changed"):
            result.by("camera")


def test_a_pickle_has_only_what_was_kept():
    case = with_fields(*muddled_case(3))
    result = apmeter.evaluate(*case, keep_attributes=["camera"])
    again = pickle.loads(pickle.dumps(result))
    assert same(again.by("camera")["a"], result.by("camera")["a"])
    with pytest.raises(apmeter.InputError, match="keep_attributes"):
        again.by_object("occluded")


def test_a_wrong_name_gets_the_right_ones():
    result = apmeter.evaluate(*with_fields(*muddled_case(3)))
    with pytest.raises(apmeter.InputError, match="'camera', 'occluded', 'track', 'height'"):
        result.by("camra")
    with pytest.raises(apmeter.InputError, match="by_object='occluded'"):
        result.by("occluded")


def simulated(seed, images=150, found=0.7, weakness=None):
    """Images differ in difficulty and classes in size, and no field has to do with either."""
    rng = np.random.default_rng(seed)
    truth, results = {"images": [], "annotations": []}, []
    for image in range(images):
        camera = f"cam{rng.integers(6)}"
        truth["images"].append({"id": image, "camera": camera, "hour": int(rng.integers(24))})
        ease, has_glare = rng.beta(4 * found, 4 * (1 - found)), weakness == "glare" and camera == "cam0"
        for place in range(rng.integers(1, 8)):
            label, occluded = int(rng.geometric(0.4)), bool(rng.random() < 0.2)
            box = [200 * place, 0, *rng.uniform(20, 150, 2).tolist()]
            where = {"image_id": image, "category_id": label}
            truth["annotations"].append(where | {"bbox": box, "occluded": occluded})
            is_weak = {"camera": camera == "cam0", "occluded": occluded}.get(weakness, False)
            if rng.random() < ease * (0.4 if is_weak else 1):
                near = [*box[:3], box[3] * rng.uniform(0.6, 1)]
                results.append(where | {"bbox": near, "score": rng.beta(4, 2)})
            for _ in range(rng.poisson(3 if has_glare else 0.5)):
                results.append(where | {"bbox": [0, 300, 50, 50], "score": rng.beta(2, 2)})
    return apmeter.evaluate(truth, results, as_is=True)


@pytest.mark.parametrize(
    ("weakness", "expected"), [("camera", "cam0"), ("glare", "cam0"), ("occluded", True)]
)
def test_a_planted_weakness_is_found(weakness, expected):
    result = simulated(0, images=300, weakness=weakness)
    (weak,) = result.worst_slices(resamples=40).slices
    slices = (result.by if weak.level == "images" else result.by_object)(weak.attribute)
    assert weak.value == expected and weak.p < 0.05
    assert weak.figure.low < weak.figure.value == slices[expected].map < weak.figure.high


def test_a_higher_miss_rate_is_worse():
    objects = [(1, BOX, {"image_id": image}) for image in range(300)]
    cameras = {image: "bad" if image < 40 else "worse" if image < 80 else "good" for image in range(300)}
    found = [
        (1, 0.9, BOX, {"image_id": image})
        for image in range(300)
        if image >= 80 or image % 40 < 15 - image // 4
    ]
    rules = replace(apmeter.protocols.PROTOCOLS["voc12"], figures=(Figure("MR", "miss-rate"),))
    search = scene(objects, found, images=range(300), protocol=rules).worst_slices(
        attributes=cameras, resamples=2
    )
    assert [weak.value for weak in search.slices] == ["worse", "bad"]


def test_chance_seldom_raises_an_alarm():
    searches = [simulated(seed).worst_slices(resamples=2) for seed in range(20)]
    assert min(sum(search.tried.values()) for search in searches) > 25
    assert sum(bool(search.slices) for search in searches) <= 2


def test_a_hard_class_is_no_weak_slice():
    objects = [(1 + image % 2, BOX, {"image_id": image}) for image in range(80)]
    found = [(1 + image % 2, 0.9, BOX, {"image_id": image}) for image in range(80) if image % 2 or image < 9]
    search = scene(objects, found, images=range(80)).worst_slices(attributes={i: i % 2 for i in range(80)})
    assert search.tried["images", "value"] == 2 and not search.slices


def test_the_commands_give_what_python_does(tmp_path, capsys):
    truth, results = with_fields(*muddled_case(3))
    paths = written(tmp_path, truth, results)
    result = apmeter.evaluate(truth, results)
    expected = [result.by("camera").to_dict(), result.by_object("occluded").to_dict()]
    for command in ("eval", "subsets"):
        assert main([command, *paths, "--by", "camera", "--by-object", "occluded", "--json", "-"]) == 0
        printed = json.loads(capsys.readouterr().out)["by"]
        assert [each["slices"] for each in printed] == [each["slices"] for each in expected]
    assert main(["subsets", *paths, "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out)["tried"] == result.worst_slices().to_dict()["tried"]
    assert main(["eval", *paths, "--bins", "4"]) == 2


VOC_OBJECT = """<object><name>cat</name><truncated>{0}</truncated>
<attributes><attribute><name>coat</name><value>{1}</value></attribute></attributes>
<bndbox><xmin>{2}</xmin><ymin>0</ymin><xmax>{3}</xmax><ymax>50</ymax></bndbox></object>"""
CVAT_BOX = """<box label="cat" occluded="{0}" xtl="{2}" ytl="0" xbr="{3}" ybr="50">
<attribute name="coat">{1}</attribute></box>"""


@pytest.mark.parametrize(
    ("frame", "record", "flag"),
    [
        ("<annotation>{}</annotation>", VOC_OBJECT, "truncated"),
        ('<annotations><image id="0" name="a.jpg">{}</image></annotations>', CVAT_BOX, "occluded"),
    ],
)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_fields_of_xml(tmp_path, frame, record, flag, is_zipped):
    (folder := tmp_path / "labels").mkdir()
    (folder / "a.xml").write_text(
        frame.format(record.format(0, "grey", 0, 50) + record.format(1, "red", 60, 90))
    )
    truth = shutil.make_archive(folder, "zip", folder) if is_zipped else folder
    found = [{"image_id": "a", "category_id": "cat", "bbox": [0, 0, 50, 50], "score": 0.9}]
    result = apmeter.evaluate(truth, found)
    assert {value: round(part.map) for value, part in result.by_object(flag).items()} == {0: 1, 1: 0}
    assert {value: round(part.map) for value, part in result.by_object("coat").items()} == {
        "grey": 1,
        "red": 0,
    }
    assert {("objects", flag), ("objects", "coat")} <= result.worst_slices().tried.keys()


@given(coco_cases())
def test_an_images_share_is_what_its_rows_add_to_the_sums_of_precision(case):
    result = apmeter.evaluate(*case, as_is=True)
    table, expected = result.matches, np.zeros(result.image_count)
    for threshold, label in np.ndindex(len(table.protocol.thresholds), len(table.classes)):
        right, wrong = table.verdicts(threshold)
        rows = [row for row in result.ranking[label] if right[row] or wrong[row]]
        objects = table.truth_image[(table.truth_label == label) & (table.truth_ignored & 1 == 0)]
        for rank, row in enumerate(rows, 1):
            if right[row]:
                precision = right[rows[:rank]].mean()
                expected[table.image[row]] += precision
                np.add.at(expected, table.image[rows[:rank]], (right[rows[:rank]] - precision) / rank)
                np.add.at(expected, objects, -precision / len(objects))
    assert Shares.of(result).of_images == pytest.approx(expected, abs=1e-9)
