import json
import random
from dataclasses import replace

import pytest

import apmeter
from apmeter import InputError
from apmeter.formats.lists.hierarchy import read_hierarchy
from apmeter.protocols import OPENIMAGES

LEFT, RIGHT, WHOLE = (0, 0.25, 0, 0.25), (0.75, 1, 0, 0.25), (0, 1, 0, 1)  # xmin, xmax, ymin, ymax
PARENTS = {"animal": [], "pet": [], "car": [], "dog": ["animal", "pet"], "wolf": ["animal"], "pug": ["dog"]}


def node(name, *children):
    return {"LabelName": name, "Subcategory": list(children)}


DOG = node("dog", node("pug"))
TREE = node(
    "entity", node("animal", DOG, node("wolf")), node("pet", DOG), node("car") | {"Part": [node("dog")]}
)


def csv(header, rows):
    cells = ([*row[:2], *(row[2] if len(row) > 3 else row[2:]), *row[3:]] for row in rows)
    return "".join(",".join(map(str, line)) + "\n" for line in [[header], *cells])


@pytest.fixture
def write(tmp_path):
    """Rows are (image, class, box, is group), (image, class, box, score) and (image, class, present)."""

    def write(objects, detections, labels=(), tree=None):
        labels = [*labels, *((image, name, 1) for image, name, *_ in objects)]
        texts = {
            "boxes.csv": csv("ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf", objects),
            "found.csv": csv("ImageID,LabelName,XMin,XMax,YMin,YMax,Score", detections),
            "labels.csv": csv("ImageID,LabelName,Confidence", labels),
            "tree.json": json.dumps(tree),
        }
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        return {
            "truth": tmp_path / "boxes.csv",
            "predictions": tmp_path / "found.csv",
            "protocol": "openimages",
            "image_labels": tmp_path / "labels.csv",
            "hierarchy": tmp_path / "tree.json" if tree else "none",
            "as_is": True,
        }

    return write


def class_ap(**arguments):
    return {
        name: found.ap for name, found in apmeter.evaluate(**arguments).per_class.items() if found.truth_count
    }


WORKED = {
    "a group counts once, and later detections in it don't count": (
        [("a", "dog", WHOLE, 1), ("b", "dog", LEFT, 0)],
        [("a", "dog", LEFT, 0.9), ("a", "dog", RIGHT, 0.8), ("b", "dog", LEFT, 0.7)],
        1,
    ),
    "a group that nothing lies in is missed": (
        [("a", "dog", RIGHT, 1), ("a", "dog", LEFT, 0)],
        [("a", "dog", LEFT, 0.9)],
        1 / 2,
    ),
    "half inside a group is enough": ([("a", "dog", LEFT, 1)], [("a", "dog", (0, 0.5, 0, 0.25), 0.9)], 1),
    "a single object goes before a group": (
        [("a", "dog", WHOLE, 1), ("a", "dog", (0, 0.25, 0, 0.2), 0)],
        [("a", "dog", LEFT, 0.9), ("a", "dog", RIGHT, 0.8)],
        1,
    ),
    "a duplicate falls into the group": (
        [("a", "dog", WHOLE, 1), ("a", "dog", LEFT, 0)],
        [("a", "dog", LEFT, 0.9), ("a", "dog", LEFT, 0.8)],
        1,
    ),
    "the first of two groups takes every detection in both": (
        [("a", "dog", WHOLE, 1), ("a", "dog", LEFT, 1)],
        [("a", "dog", LEFT, 0.9), ("a", "dog", LEFT, 0.8)],
        1 / 2,
    ),
    "there is no second choice": (
        [("a", "dog", LEFT, 0), ("a", "dog", (0, 0.25, 0, 0.2), 0)],
        [("a", "dog", LEFT, 0.9), ("a", "dog", LEFT, 0.8)],
        1 / 2,
    ),
    "flat and inverted detections are left out": (
        [("a", "dog", LEFT, 0)],
        [("a", "dog", (0.5, 0.5, 0, 1), 0.9), ("a", "dog", (1, 0.5, 1, 0.5), 0.8), ("a", "dog", LEFT, 0.7)],
        1,
    ),
    "a flat object must still be found": (
        [("a", "dog", LEFT, 0), ("a", "dog", (0.5, 0.5, 0, 1), 0)],
        [("a", "dog", LEFT, 0.7)],
        1 / 2,
    ),
}


@pytest.mark.parametrize(("objects", "detections", "expected"), WORKED.values(), ids=WORKED)
def test_worked_case(write, objects, detections, expected):
    assert class_ap(**write(objects, detections)) == pytest.approx({"dog": expected})


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (("b", "car", 1), 1),
        (("b", "dog", 0), 1 / 2),
        (("b", "dog", 1), 1 / 2),
        (("b", "animal", 0), 1 / 2),
        (("b", "animal", 1), 1),
        (("b", "pug", 1), 1 / 2),
        (("b", "pug", 0), 1),
    ],
)
def test_a_stray_detection_counts_only_where_its_class_is_verified(write, label, expected):
    files = write([("a", "dog", LEFT, 0)], [("b", "dog", LEFT, 0.9), ("a", "dog", LEFT, 0.8)], [label], TREE)
    assert class_ap(**files)["dog"] == pytest.approx(expected)


def test_truth_inherits_and_detections_do_not(write):
    files = write([("a", "pug", LEFT, 0)], [("a", "pug", LEFT, 0.9), ("a", "pet", LEFT, 0.9)], tree=TREE)
    assert class_ap(**files) == {"pug": 1, "dog": 0, "animal": 0, "pet": 1}


def ancestors(name):
    return {above for parent in PARENTS[name] for above in (parent, *ancestors(parent))}


def expanded(objects):
    return [
        (image, kind, *rest) for image, name, *rest in objects for kind in (name, *sorted(ancestors(name)))
    ]


def overlap(found, box, is_group):
    width, height = (max(0, min(found[at + 1], box[at + 1]) - max(found[at], box[at])) for at in (0, 2))
    areas = [(each[1] - each[0]) * (each[3] - each[2]) for each in (found, box)]
    return width * height / (areas[0] if is_group else sum(areas) - width * height)


def slow_ap(objects, detections, labels):
    """The challenge's rules, a detection at a time."""
    objects = expanded(objects)
    verified = {row[:2] for row in [*objects, *labels]}
    for image, name, present in labels:
        implied = ancestors(name) if present else [other for other in PARENTS if name in ancestors(other)]
        verified |= {(image, other) for other in implied}
    taken, verdicts = set(), {name: [] for _, name, *_ in objects}
    for image, name, box, _ in sorted(detections, key=lambda row: -row[3]):
        if (image, name) not in verified or name not in verdicts or box[0] >= box[1] or box[2] >= box[3]:
            continue
        for group in (0, 1):
            rows = [at for at, row in enumerate(objects) if (*row[:2], row[3]) == (image, name, group)]
            best = max(rows, key=lambda at: overlap(box, objects[at][2], group), default=None)
            if (
                best is not None
                and overlap(box, objects[best][2], group) >= 0.5
                and (group or best not in taken)
            ):
                verdicts[name] += [True] * (best not in taken)
                taken.add(best)
                break
        else:
            verdicts[name].append(False)
    ap = {}
    for name, hits in verdicts.items():
        precision = [sum(hits[:count]) / count for count in range(1, len(hits) + 1)]
        area = sum(max(precision[at:]) for at, hit in enumerate(hits) if hit)
        ap[name] = area / sum(row[1] == name for row in objects)
    return ap


def generated(seed, grid=8):
    """On a coarse grid, overlaps tie and land on the threshold."""
    rng = random.Random(seed)

    def row(shortest):
        left, top = rng.randrange(grid // 2), rng.randrange(grid // 2)
        box = (left, left + rng.randint(shortest, grid // 2), top, top + rng.randint(shortest, grid // 2))
        return f"image{rng.randrange(5)}", rng.choice(list(PARENTS)), tuple(side / grid for side in box)

    objects = [(*row(grid // 4), int(rng.random() < 0.25)) for _ in range(20)]
    detections = [(*row(0 if grid == 8 else grid // 8), rng.random()) for _ in range(150)]
    labels = [(f"image{image}", rng.choice(list(PARENTS)), rng.randrange(2)) for image in range(5)]
    return objects, detections, labels


@pytest.mark.parametrize("seed", range(40))
def test_equals_the_slow_rules(write, seed):
    case = generated(seed)
    assert class_ap(**write(*case, TREE)) == pytest.approx(slow_ap(*case), abs=1e-12)


def test_files_that_are_expanded_already_give_the_same(write):
    objects, detections, labels = generated(0)
    again = class_ap(**write(expanded(objects), detections, labels, TREE))
    assert again == pytest.approx(slow_ap(objects, detections, labels))


@pytest.mark.filterwarnings("ignore:hotcoco")
@pytest.mark.parametrize("seed", range(10))
def test_equals_hotcoco_once_its_departures_are_allowed_for(write, seed):
    """It reads no image-level labels, gives a second choice, and keeps only one parent of a class."""
    hotcoco = pytest.importorskip("hotcoco")
    objects, detections, _ = generated(seed, grid=1024)
    objects = expanded(objects)
    images, names = ({row[column] for row in objects} for column in (0, 1))
    files = write(objects, [row for row in detections if row[0] in images and row[1] in names])
    truth = hotcoco.COCO.from_oid(str(files["truth"]))
    theirs = hotcoco.COCOeval(truth, truth.load_res_oid(str(files["predictions"])), "bbox", oid_style=True)
    theirs.run()
    expected = {name: theirs.get_results(per_class=True)[f"AP/{name}"] for name in names}
    changes = {"protocol": replace(OPENIMAGES, second_choice=True), "image_labels": "all"}
    assert class_ap(**files | changes) == pytest.approx(expected, abs=1e-12)


def test_the_published_hierarchy(reference_data, write):
    path = reference_data("truth-only") / "bbox_labels_600_hierarchy.json"
    dog, carnivore, mammal, animal = "/m/0bt9lr", "/m/01lrl", "/m/04rky", "/m/0jbk"
    assert read_hierarchy(str(path))[dog] == {carnivore, mammal, animal}
    files = write([("a", dog, LEFT, 0)], [("a", mammal, LEFT, 0.9)]) | {"hierarchy": path}
    assert class_ap(**files) == {dog: 0, carnivore: 0, mammal: 1, animal: 0}
    assert len(apmeter.evaluate(**files).classes) == 601


def test_display_names_reach_inherited_classes(write, tmp_path):
    files = write(
        [("a", "/m/02", LEFT, 0)],
        [("a", "/m/01", LEFT, 0.9)],
        tree=node("/m/00", node("/m/01", node("/m/02"))),
    )
    (tmp_path / "names.csv").write_text("/m/01,Animal\n/m/02,Dog\n")
    assert class_ap(**files, classes=tmp_path / "names.csv") == {"Animal": 1, "Dog": 0}


@pytest.fixture
def one_pug(write):
    return write([("a", "pug", LEFT, 0)], [("a", "pug", LEFT, 0.9)], tree=TREE)


@pytest.mark.parametrize("change", [{"protocol": "coco"}, {"class_agnostic": True}])
def test_rules_without_a_hierarchy_score_each_object_once_and_say_so(one_pug, change):
    result = apmeter.evaluate(**one_pug | change)
    assert result.map == pytest.approx(1)
    assert "hierarchy-unused" in [notice.code for notice in result.notices]


def test_reconcile_shows_the_classes_that_the_hierarchy_adds(one_pug):
    walk = apmeter.reconcile(from_protocol="coco", to_protocol=one_pug.pop("protocol"), **one_pug)
    (step,) = [step for step in walk.steps if step.rule == "Class hierarchy"]
    assert (step.change, set(step.classes_added)) == (pytest.approx(-0.75), {"dog", "pet", "animal"})
    assert "Brings into the mean: animal, dog, pet." in repr(walk)


def test_a_class_outside_the_hierarchy_is_named(write):
    result = apmeter.evaluate(**write([("a", "car", LEFT, 0), ("a", "tram", LEFT, 0)], [], tree=TREE))
    assert "'tram'" in {notice.code: notice.message for notice in result.notices}["not-in-hierarchy"]


def test_labels_as_a_spreadsheet_saves_them(write):
    files = write([("a", "dog", LEFT, 0)], [("b", "dog", LEFT, 0.9), ("a", "dog", LEFT, 0.8)])
    text = "\ufeffLabels\r\nimageid;Source;LABELNAME;Confidence\r\na;human;dog;1,0\r\n\r\nb;human;dog;0\r\n"
    files["image_labels"].write_text(text, encoding="utf-8", newline="")
    assert class_ap(**files) == {"dog": 0.5}


def nested(depth):
    return node(f"level{depth}", *[nested(depth - 1)] if depth else [])


@pytest.mark.parametrize(
    ("option", "content", "code", "words"),
    [
        ("image_labels", None, "need-image-labels", "image_labels="),
        ("hierarchy", None, "need-hierarchy", "hierarchy='none'"),
        ("hierarchy", node("root", node("pug", node("dog", node("pug")))), "bad-hierarchy", "cycle"),
        ("hierarchy", node("root", node("a", node("b")), node("b", node("a"))), "bad-hierarchy", "cycle"),
        ("hierarchy", node("root", node("pug", node("pug"))), "bad-hierarchy", "'pug' is a kind of itself"),
        (
            "hierarchy",
            node("root", node("dog", {"Name": "pug"})),
            "bad-hierarchy",
            "under 'dog' has no LabelName",
        ),
        ("hierarchy", {"LabelName": "root", "Subcategory": "pug"}, "bad-hierarchy", "not a list"),
        ("hierarchy", [1, 2], "bad-hierarchy", "one object"),
        ("hierarchy", nested(40), "bad-hierarchy", "32 levels"),
        ("hierarchy", node("root", node("tram")), "unknown-classes", "'pug'"),
        ("image_labels", "ImageID,LabelName,Confidence\na,pug,0.7\n", "bad-row", "line 2"),
        ("image_labels", "ImageID,LabelName\na,pug\n", "missing-column", "Confidence"),
        ("image_labels", "ImageID,LabelName,Confidence\nz,pug,1\n", "unknown-images", "same split"),
        ("image_labels", "ImageID,LabelName,Confidence\na,/m/01,1\n", "unknown-classes", "/m/01"),
    ],
)
def test_bad_files(one_pug, option, content, code, words):
    if content is None:
        del one_pug[option]
    else:
        one_pug[option].write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=words) as raised:
        apmeter.evaluate(**one_pug)
    assert raised.value.code == code
