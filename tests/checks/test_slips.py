"""Ordinary slips in one honest scene. Each gives the right figure, or a stop whose remedy gives it."""

import json
import random

import pytest
from format_cases import Row, line, notice_codes, refusal, write

import apmeter

NAMES = ["person", "cat", "traffic light", "bus"]
IMAGES = [f"img_{number:02}" for number in range(24)]


def found_in(truth, seed):
    """In order of score, as a detector writes them."""
    rng = random.Random(seed)
    rows = [Row(*row[:2], *(v + rng.randint(-6, 6) for v in row.xyxy), rng.uniform(0.3, 1)) for row in truth]
    rows += [Row(image, "cat", 5, 500, 90, 590, rng.uniform(0.1, 0.6)) for image in IMAGES]
    return sorted(rows, key=lambda row: (row.image, -row.score))


def _truth():
    rng = random.Random(0)
    for image in IMAGES[:-2]:
        for place in range(3):
            x, y = 300 * place + rng.randrange(10, 150), rng.randrange(10, 350)
            yield Row(image, rng.choice(NAMES), x, y, x + rng.randrange(60, 140), y + rng.randrange(60, 140))


TRUTH = list(_truth())
FOUND = found_in(TRUTH, 1)


def table(rows):
    keys = ("image", "class", "x1", "y1", "x2", "y2", "score")
    return [dict(zip(keys, [*row[:6], *row.scores], strict=False)) for row in rows]


def figure(truth=TRUTH, found=FOUND, **options):
    return apmeter.evaluate(table(truth), table(found), **options).map


RIGHT = pytest.approx(figure())


def stop(truth=TRUTH, found=FOUND, **options):
    return refusal(table(truth), table(found), **options)


def changed(rows, images=IMAGES, **changes):
    return [
        row._replace(**{key: change(getattr(row, key)) for key, change in changes.items()})
        if row.image in images
        else row
        for row in rows
    ]


def renamed(rows, old, new, images=IMAGES):
    return changed(rows, images, name=lambda name: new if name == old else name)


def text_folder(folder, rows, inner=lambda image: ""):
    for image in IMAGES:
        own = (line(row.name, *row.scores, *row.xyxy) for row in rows if row.image == image)
        write(folder / inner(image) / f"{image}.txt", "".join(own))
    return folder


@pytest.mark.parametrize("images", [IMAGES, IMAGES[:4]], ids=["all", "some"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("cat", "Cats"), ("bus", "buses"), ("person", "people"), ("cat", "cat 2"), (NAMES[2], "TrafficLight")],
)
def test_a_class_in_another_form_is_offered_as_the_same(old, new, images):
    found = renamed(FOUND, old, new, images)
    options = stop(found=found).options
    assert options == {"class_map": {new: old}}
    assert figure(found=found, **options) == RIGHT
    assert figure(found=found, as_is=True) != RIGHT


@pytest.mark.parametrize("images", [IMAGES, IMAGES[:4]], ids=["all", "some"])
def test_a_plural_in_the_truth(images):
    truth = renamed(TRUTH, "bus", "buses", images)
    assert figure(truth, **stop(truth).options) == RIGHT


def test_an_offered_class_map_keeps_the_one_that_was_given():
    found = renamed(renamed(FOUND, "cat", "cats", IMAGES[:1]), "bus", "coach")
    assert figure(found=found, **stop(found=found, class_map={"coach": "bus"}).options) == RIGHT


def test_a_plural_matters_only_if_its_class_is_scored():
    found = renamed(FOUND, "cat", "cats", IMAGES[:1])
    assert stop(found=found, only_classes=["cat"]).code == "ambiguous-class"
    assert figure(found=found, only_classes=["bus"]) == figure(only_classes=["bus"])


def test_another_word_for_a_class_that_nothing_is_predicted_for():
    truth, found = ([row for row in rows if row.image in IMAGES[:8]] for rows in (TRUTH, FOUND))
    other = renamed(truth, NAMES[2], "signal")
    assert figure(other, found, **stop(other, found).options) == figure(truth, found)
    numbered = changed(found, name=NAMES.index)
    assert figure(other, numbered, classes=NAMES, **stop(other, numbered, classes=NAMES).options) == figure(
        truth, found
    )


def test_a_class_map_that_may_lack_a_rare_class_is_only_shown():
    truth, found = (
        renamed(rows, "bus", name, IMAGES[:3]) for rows, name in ((TRUTH, "van"), (FOUND, "lorry"))
    )
    error = stop(truth, renamed(found, "person", "walker"))
    assert (error.options, "class_map={'walker': 'person'}" in str(error)) == ({}, True)


def test_a_class_list_may_spell_the_truths_names_in_another_way():
    truth = renamed(TRUTH, NAMES[2], "Traffic_Light")
    assert figure(truth, changed(FOUND, name=NAMES.index), classes=NAMES) == RIGHT


def test_no_one_name_is_offered_for_a_class_that_many_lie_on():
    assert stop(changed(TRUTH, name=lambda _: "thing")).options == {}


@pytest.mark.parametrize(
    ("own", "other"), [("dog", "dogsled"), ("sign 1", "sign 12"), ("K", "k"), ("A", "A-")]
)
def test_a_class_that_the_truth_lacks_takes_no_part(own, other):
    found = [*renamed(FOUND, "cat", own), Row(IMAGES[0], other, 900, 500, 990, 590, 1.0)]
    assert figure(renamed(TRUTH, "cat", own), found) == RIGHT


def test_a_run_that_was_begun_again():
    assert stop(found=FOUND[:24] + FOUND).code == "repeated-predictions"
    assert stop(TRUTH[:18] + TRUTH).code == "repeated-truth"
    padded = apmeter.evaluate(table(TRUTH), table(FOUND + FOUND[:8]))
    assert "repeated-predictions" in notice_codes(padded)


@pytest.mark.parametrize("step", [1, -1], ids=["best first", "best last"])
def test_a_second_run_appended_to_each_file(step, tmp_path):
    second = found_in(TRUTH, 2)
    appended = text_folder(tmp_path / "a", FOUND[::step] + second[::step])
    assert refusal(table(TRUTH), appended).code == "different-runs"
    # A model without suppression finds each object twice too.
    both = sorted(FOUND + second, key=lambda row: -row.score)[::step]
    assert apmeter.evaluate(table(TRUTH), text_folder(tmp_path / "b", both)).map == figure(found=both)


def test_a_second_run_that_spells_its_images_in_another_way():
    second = found_in(TRUTH, 2)
    assert stop(found=FOUND + changed(second, image="{}.jpg".format)).code == "different-runs"
    assert stop(found=FOUND + changed(second[:4], image="flipped/{}".format)).code == "ambiguous-image"
    both = [Row(f"{IMAGES[0]}.{extension}", *FOUND[0][1:]) for extension in ("jpg", "png")]
    assert stop(found=FOUND + both).code == "ambiguous-image"


def test_a_second_run_appended_in_a_few_images():
    truth, *runs = (
        [row for row in rows if row.image in IMAGES[:5]] for rows in (TRUTH, FOUND, found_in(TRUTH, 2))
    )
    assert stop(truth, runs[0] + runs[1]).code == "different-runs"


def test_percentages_among_fractions():
    assert stop(found=changed(FOUND, IMAGES[:8], score=lambda score: 100 * score)).code == "mixed-scores"
    for scaled in (lambda s: 100 * s, lambda s: 100 * s**6, lambda s: 30 * s - 15):
        assert figure(found=changed(FOUND, score=scaled)) == RIGHT


@pytest.mark.parametrize("images", [IMAGES[:-2], IMAGES[:2]], ids=["all", "some"])
@pytest.mark.parametrize("form", ["{} (1).jpg", "{} - Copy.jpg", "{}_jpg.rf.0a1b2c.jpg"])
def test_images_under_the_names_of_copies(form, images):
    truth = changed(TRUTH, images, image=form.format)
    assert figure(truth, **stop(truth).options) == RIGHT
    assert figure(truth, unknown_images="empty") != RIGHT


def test_a_copys_name_beside_the_original_is_another_image():
    assert figure(found=changed(FOUND, IMAGES[-1:], image=lambda _: f"{IMAGES[0]} (1)")) == RIGHT


def test_names_alike_with_different_sizes_are_two_images():
    sized = [("a.jpg", 100), ("a.JPG", 200)]
    rows = [
        {**table([Row(name, "cat", 5, 5, 50, 50)])[0], "width": side, "height": side} for name, side in sized
    ]
    found = [Row("a.jpg", "cat", 5, 5, 50, 50, 0.9), Row("a.JPG", "cat", 60, 60, 90, 90, 0.8)]
    assert apmeter.evaluate(rows, table([found[0], *found])).map == pytest.approx(51 / 101)


@pytest.mark.parametrize(("name", "number"), [("background", 0), ("cat", 0), ("cat", -1)])
def test_a_blank_box_stands_for_an_empty_image(name, number):
    blanks = [Row(image, name, *[number] * 4) for image in IMAGES[-2:]]
    result = apmeter.evaluate(table(TRUTH + blanks), table(FOUND))
    assert (result.map, "blank-boxes" in notice_codes(result)) == (RIGHT, True)
    rest = [row for row in FOUND if row.image != IMAGES[-1]]
    assert figure(found=[*rest, blanks[-1]._replace(score=1)]) == figure(found=rest)
    assert figure([*TRUTH, *blanks, blanks[0]._replace(image=IMAGES[0])]) != RIGHT


def test_an_annotation_with_no_box_and_no_area_stands_for_an_empty_image(tmp_path):
    def truth(image=IMAGES[-1], **blank):
        records = [
            {"image_id": row.image, "category_id": row.name, "bbox": row.xywh, "area": 5000} for row in TRUTH
        ]
        records.append({"image_id": image, "category_id": "cat", "bbox": [], "area": 0} | blank)
        lists = {"images": [{"id": each} for each in IMAGES], "categories": [{"id": each} for each in NAMES]}
        return write(tmp_path / "truth.json", json.dumps(lists | {"annotations": records}))

    assert apmeter.evaluate(truth(), table(FOUND)).map == RIGHT
    keys = ("image_id", "category_id", "bbox", "score")
    rest = [row for row in FOUND if row.image != IMAGES[-1]]
    results = [(*row[:2], row.xywh, row.score) for row in rest] + [(IMAGES[-1], "cat", [], 1)]
    found = write(
        tmp_path / "found.json", json.dumps([dict(zip(keys, each, strict=True)) for each in results])
    )
    assert apmeter.evaluate(truth(), found).map == figure(found=rest)
    assert refusal(table(TRUTH), found).code == "not-finite"
    assert refusal(truth(area=30), table(FOUND)).code == "not-finite"
    assert refusal(truth(IMAGES[0]), table(FOUND)).code == "not-finite"
    assert apmeter.evaluate(truth(bbox=[0, 0, 0, 0]), table(FOUND)).map != RIGHT  # As in pycocotools.


def test_pandas_numbers_for_a_header(tmp_path):
    rows = "".join(line(f"{row.image}.jpg", *row.xyxy, row.name, gap=",") for row in TRUTH)
    truth = write(tmp_path / "t.csv", "0,1,2,3,4,5\n" + rows)
    assert apmeter.evaluate(truth, table(FOUND), unknown_images="empty").map == RIGHT


def test_label_files_beside_a_folder_with_a_splits_name(tmp_path):
    folder = text_folder(tmp_path, FOUND, lambda image: "val" * (image in IMAGES[:4]))
    assert refusal(table(TRUTH), folder).code == "need-split"
    (folder / "val").rename(folder / "more")
    assert apmeter.evaluate(table(TRUTH), folder).map == RIGHT


def nested(record):
    return {image: [record(row) for row in FOUND if row.image == image] for image in IMAGES}


@pytest.mark.parametrize("key", ["failure", "error"])
def test_an_image_that_the_model_failed_on(key):
    def found(failed):
        by_image = nested(lambda row: {"label": row.name, "score": row.score, "xyxy": row.xyxy})
        return [
            {"file": image, key: "timeout"} if image == failed else {"file": image, key: None, "out": own}
            for image, own in by_image.items()
        ]

    truth, rest = table(TRUTH), [row for row in FOUND if row.image != IMAGES[0]]
    assert refusal(truth, found(IMAGES[0])).code == "images-without-predictions"
    assert apmeter.evaluate(truth, found(IMAGES[0]), unpredicted_images="missed").map == figure(found=rest)
    assert apmeter.evaluate(truth, found(IMAGES[0]), unpredicted_images="skip").map == figure(TRUTH[3:], rest)
    assert "failed-images" in notice_codes(apmeter.evaluate(truth, found(IMAGES[-1])))


def test_a_tracks_number_isnt_taken_for_a_class():
    truth = changed(TRUTH, name=lambda _: 1)
    tracks = nested(lambda row: [*row.xyxy, row.score, FOUND.index(row) % 4])
    assert refusal(table(truth), tracks).code == "missing-column"
    right = figure(truth, changed(FOUND, name=lambda _: 1))
    assert apmeter.evaluate(table(truth), tracks, pred_columns="x1,y1,x2,y2,score,-").map == right
    assert apmeter.evaluate(table(truth), nested(lambda row: [*row.xyxy, row.score, 1])).map == right
