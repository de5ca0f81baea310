"""3D boxes: overlap from above and by volume, and the distance between centres."""

from dataclasses import replace

import numpy as np
import pytest

from apmeter.data.columns import Classes, Images, Objects, Scene
from apmeter.engine.evaluation import Evaluation
from apmeter.engine.match_scene import SceneMatcher, match
from apmeter.engine.overlap.by_type import geometry_of
from apmeter.errors import InputError
from apmeter.protocols.choose import choose_protocol


def scene_of(truth, predictions):
    images, classes = Images([0]), Classes(["car"])

    def side(name, cuboids, **columns):
        zeros = np.zeros(len(cuboids), np.int32)
        return Objects(name, images, classes, zeros, zeros, cuboids=np.array(cuboids, float), **columns)

    return Scene(side("truth", truth), side("found", predictions, score=np.linspace(1, 0, len(predictions))))


def generated(count, seed, spread=2.0):
    rng = np.random.default_rng(seed)
    place, sides = rng.uniform(-spread, spread, (count, 3)), rng.uniform(0.3, 5, (count, 3))
    return np.column_stack([place, sides, rng.uniform(-7, 7, count)])


def row_by_row(truth, predictions, iou_type):
    geometry = geometry_of(scene_of(truth, predictions), choose_protocol("voc12", iou_type, {}), 1)
    rows = np.arange(len(truth), dtype=np.int32)
    return geometry.measure(rows, rows, np.zeros(len(rows), bool), 0.0)


@pytest.mark.parametrize("iou_type", ["bev", "3d"])
@pytest.mark.parametrize("spread", [2.0, 5000.0])
def test_identical_boxes_overlap_by_one_at_any_heading(iou_type, spread):
    boxes = generated(2000, 1, spread)
    boxes[:17, 6] = np.arange(-8, 9) * np.pi / 4
    assert (row_by_row(boxes, boxes, iou_type) == 1).all()
    turned = boxes + np.eye(7)[6] * np.pi
    assert row_by_row(boxes, turned, iou_type) == pytest.approx(1, abs=1e-9)


def test_overlap_agrees_with_shapely():
    shapely = pytest.importorskip("shapely")
    from shapely.affinity import rotate

    def footprint(x, y, z, length, width, height, heading):
        upright = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
        return rotate(upright, heading, use_radians=True)

    ones, others, flat, solid = generated(500, 2), generated(500, 3), [], []
    for one, other in zip(ones, others, strict=True):
        area = footprint(*one).intersection(footprint(*other)).area
        top = min(one[2] + one[5] / 2, other[2] + other[5] / 2)
        volume = area * max(0, top - max(one[2] - one[5] / 2, other[2] - other[5] / 2))
        flat.append(area / (one[3:5].prod() + other[3:5].prod() - area))
        solid.append(volume / (one[3:6].prod() + other[3:6].prod() - volume))
    assert np.count_nonzero(solid) > 200
    assert row_by_row(ones, others, "bev") == pytest.approx(flat, abs=1e-12)
    assert row_by_row(ones, others, "3d") == pytest.approx(solid, abs=1e-12)


def test_every_pair_within_the_distance_is_found():
    truth, found = generated(300, 4, 40), generated(300, 5, 40)
    truth[:, 3:6] /= 100
    found[:, 3:6] /= 100
    links = match(
        scene_of(truth, found), choose_protocol("coco", "distance", {"max_dets": []}), 1, keep_links=True
    ).links
    distances = np.linalg.norm(found[:, None, :2] - truth[:, :2], axis=2)
    assert sorted(zip(links.detection, links.truth, strict=True)) == list(
        zip(*np.nonzero(distances <= 4), strict=True)
    )
    assert (-links.overlap == distances[links.detection, links.truth]).all()


def test_the_nearer_object_is_taken_however_slightly():
    box = [0, 0, 0, 1, 1, 1, 0]
    truth = [[1e-20, *box[1:]], [np.nextafter(1e-20, 0), *box[1:]]]
    links = (
        SceneMatcher(scene_of(truth, [box]), choose_protocol("voc12", "distance", {}), 1).table(True).links
    )
    assert links.truth[links.won[:, 0] != 0].tolist() == [1]


def test_distances_are_thresholds_in_metres():
    scene = scene_of([[0, 0, 0, 1, 1, 1, 0]], [[2, 0, 9, 1, 1, 1, 0]])
    rules = choose_protocol("coco", "distance", {})
    assert Evaluation.of_scene(scene, rules, 1).metrics == pytest.approx(
        {"AP": 0.5, "AR1": 0.5, "AR10": 0.5, "AR100": 0.5}
    )
    assert Evaluation.of_scene(scene, replace(rules, strict_threshold=True), 1).map == pytest.approx(0.25)


@pytest.mark.parametrize(("place", "value"), [(0, np.nan), (6, np.inf), (4, 0), (5, -1)])
@pytest.mark.parametrize("iou_type", ["bev", "3d", "distance"])
def test_a_bad_box_is_named(place, value, iou_type):
    found = generated(3, 6)
    found[1, place] = value
    with pytest.raises(InputError, match="found, record 2"):
        Evaluation.of_scene(scene_of(generated(3, 7), found), choose_protocol("voc12", iou_type, {}), 1)
