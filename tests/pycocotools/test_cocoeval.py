"""COCOeval against pycocotools, on both routes."""

import copy
import pickle
import re

import numpy as np
import pytest
from box_cases import coco_cases
from cocoapi_cases import (
    IOU_TYPES,
    OURS,
    REFERENCE,
    assert_same,
    assert_same_curves,
    by_steps,
    case,
    compare,
    evaluator,
    finish,
    saved,
)
from hypothesis import given
from hypothesis import strategies as st

from apmeter import InputError

ROUTES = pytest.mark.parametrize("route", [lambda library: None, by_steps], ids=["quick", "steps"])


def assert_same_entries(ours, reference):
    assert len(ours) == len(reference)
    for entry, expected in zip(ours, reference, strict=True):
        assert (entry is None) == (expected is None)
        if expected is not None:
            assert list(entry) == list(expected)
            for key, value in expected.items():
                np.testing.assert_array_equal(entry[key], value, err_msg=key)
                assert isinstance(entry[key], np.ndarray) == isinstance(value, np.ndarray)


@ROUTES
@pytest.mark.parametrize("from_files", [True, False])
@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_everything_that_an_evaluation_leaves_behind(iou_type, from_files, route, tmp_path):
    truth, results = case(iou_type)
    if from_files:
        truth, results = saved(tmp_path, truth=truth, results=results)
    ours, reference = compare(lambda lib: finish(evaluator(lib, truth, results, iou_type, route(lib))))
    assert ours.eval["precision"].flags.c_contiguous
    assert ours.eval.keys() == reference.eval.keys()
    assert_same_entries(ours.evalImgs, reference.evalImgs)
    assert list(ours.ious) == list(reference.ious)
    for key, table in reference.ious.items():
        np.testing.assert_allclose(
            ours.ious[key], table, rtol=1e-13 if iou_type == "keypoints" else 0, atol=1e-300
        )
    for name in ("_gts", "_dts"):
        ids = [
            {key: [one["id"] for one in group] for key, group in getattr(side, name).items() if group}
            for side in (ours, reference)
        ]
        assert ids[0] == ids[1]
    ours.accumulate()  # now from the dicts
    assert_same(ours, reference)


@pytest.mark.filterwarnings("ignore:apmeter")
@given(
    coco_cases(),
    st.sampled_from(["quick", "steps", "entries"]),
    st.fixed_dictionaries(
        {"iouThrs": st.sampled_from([np.array([0.0, 0.5, 1.0]), np.array([0.75, 0.25])])},
        optional={
            "useCats": st.sampled_from([0, 1]),
            "maxDets": st.sampled_from([[3, 1], [2, 2, 100], [1]]),
            "catIds": st.sampled_from([[7, 2], [2], [2, 7, 8]]),
            "imgIds": st.sampled_from([[9, 3, 3], [5, 100]]),
            "recThrs": st.just(np.linspace(0, 1, 11)),
            "areaRng": st.sampled_from([[[0, 64], [64, 1e10]], [[low, 5000] for low in range(0, 1800, 100)]]),
        },
    ),
)
def test_any_params_on_data_full_of_ties(data, route, params):
    ours = evaluator(OURS, *data, kind=by_steps(OURS) if route == "steps" else None, **params)
    reference = evaluator(REFERENCE, *data, **params)
    for evaluation in (ours, reference):
        evaluation.evaluate()
        if route == "entries":
            evaluation.evalImgs = pickle.loads(pickle.dumps(evaluation.evalImgs))
        evaluation.accumulate()
    assert_same_curves(ours, reference)
    assert_same_entries(ours.evalImgs, reference.evalImgs)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_prints_what_pycocotools_prints(iou_type, tmp_path, capsys):
    truth, results = case(iou_type)
    paths, printed = saved(tmp_path, truth=truth, results=results), []
    for library in (OURS, REFERENCE):
        finish(evaluator(library, *paths, iou_type))
        printed.append(re.sub(r"t=[\d.]+s", "", capsys.readouterr().out))
    assert printed[0] == printed[1]


@pytest.mark.parametrize(
    ("kinds", "iou_type"),
    [
        (["bbox"], "segm"),
        (["segm"], "bbox"),
        (["keypoints"], "bbox"),
        *((["bbox", "segm", "keypoints"], iou_type) for iou_type in IOU_TYPES),
        *((["segm", "keypoints"], iou_type) for iou_type in IOU_TYPES),
    ],
)
@pytest.mark.parametrize("from_files", [True, False])
def test_results_of_one_kind_scored_as_another(kinds, iou_type, from_files, tmp_path):
    truth = case()[0]
    results = [
        {key: value for part in parts for key, value in part.items()}
        for parts in zip(*(case(kind)[1] for kind in kinds), strict=True)
    ]
    if from_files:
        truth, results = saved(tmp_path, truth=truth, results=results)
    compare(lambda library: finish(evaluator(library, truth, results, iou_type)))


@pytest.mark.parametrize(("iou_type", "published"), [("bbox", 0.504581), ("segm", 0.319545)])
def test_real_coco_results(iou_type, published, reference_data):
    folder = reference_data("coco-val2014-100")
    paths = [str(folder / f"instances_val2014_{name}.json") for name in ("100", f"fake{iou_type}100_results")]
    ours, _ = compare(lambda library: finish(evaluator(library, *paths, iou_type)))
    assert ours.stats[0] == pytest.approx(published, abs=1e-6)


def test_a_replaced_print_silences_everything(monkeypatch, capsys):
    monkeypatch.setattr("builtins.print", lambda *words: None)
    finish(evaluator(OURS, *case()))
    assert capsys.readouterr().out == ""


def test_a_subclass_may_bring_its_own_kind_of_overlap():
    class Rotated(OURS.COCOeval):
        def computeIoU(self, imgId, catId):
            assert self.params.iouType == "rotated"
            return super().computeIoU(imgId, catId)

    assert_same(
        finish(evaluator(OURS, *case(), kind=Rotated, iouType="rotated")),
        finish(evaluator(REFERENCE, *case())),
    )


def test_use_segm_and_sigmas_count():
    compare(lambda library: finish(evaluator(library, *case("segm"), "bbox", useSegm=1)))
    sigmas = np.full(17, 0.2)
    compare(
        lambda library: finish(evaluator(library, *case("keypoints"), "keypoints", kpt_oks_sigmas=sigmas))
    )


def test_edits_to_entries_count():
    def calls(library):
        evaluation = evaluator(library, *case())
        evaluation.evaluate()
        first, second, third = [at for at, entry in enumerate(evaluation.evalImgs) if entry is not None][:3]
        evaluation.evalImgs[first]["dtMatches"][:] = 0
        evaluation.evalImgs[second].update(dtScores=[2.0] * len(evaluation.evalImgs[second]["dtIds"]))
        evaluation.evalImgs[third] = None
        evaluation.evalImgs = copy.deepcopy(evaluation.evalImgs)
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    assert compare(calls)[0].stats[0] != finish(evaluator(OURS, *case())).stats[0]


@pytest.mark.parametrize(
    "use",
    [
        dict,
        lambda entry: {**entry},
        lambda entry: {} | entry,
        copy.copy,
        lambda entry: entry.copy(),
        lambda entry: type(entry)(entry.items()),
    ],
)
def test_an_unused_entry_behaves_as_a_dict(use):
    entry = finish(evaluator(OURS, *case())).evalImgs[0]
    assert isinstance(entry, dict)
    assert_same_entries([use(entry)], finish(evaluator(REFERENCE, *case())).evalImgs[:1])


def test_edits_to_ious_and_groups_count():
    def calls(library):
        evaluation = finish(evaluator(library, *case()))
        params = evaluation.params
        for table in evaluation.ious.values():
            table[:1] = 0.6 if len(table) else []
        evaluation._gts[1, 1][0]["ignore"] = 1
        evaluation._dts[2, 1][0]["area"] = 5
        evaluation.evalImgs = [
            evaluation.evaluateImg(image, category, band, 100)
            for category in params.catIds
            for band in params.areaRng
            for image in params.imgIds
        ]
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    compare(calls)


def test_edits_to_eval_count():
    def calls(library):
        evaluation = finish(evaluator(library, *case()))
        evaluation.eval["precision"][:, :, 0] = -1
        evaluation.summarize()
        return evaluation

    compare(calls)


@pytest.mark.parametrize("place", ["object", "class", "mask module", "coco subclass"])
def test_a_replaced_hook_is_called_wherever_it_is_put(place, monkeypatch):
    def calls(library):
        evaluation = evaluator(library, *case())
        compute, iou = library.COCOeval.computeIoU, library.mask.iou
        if place == "object":
            evaluation.computeIoU = lambda *key: np.sqrt(compute(evaluation, *key))
        elif place == "class":
            monkeypatch.setattr(library.COCOeval, "computeIoU", lambda *key: np.sqrt(compute(*key)))
        elif place == "mask module":
            monkeypatch.setattr(library.mask, "iou", lambda *shapes: np.sqrt(iou(*shapes)))
        else:

            class EveryOther(library.COCO):
                def getAnnIds(self, **filters):
                    return super().getAnnIds(**filters)[::2]

            evaluation.cocoDt.__class__ = EveryOther
        return finish(evaluation)

    plain = finish(evaluator(OURS, *case()))
    assert compare(calls)[0].stats[0] != plain.stats[0]


def test_takes_pycocotools_own_objects_and_gives_it_ours():
    truth, results = case("segm")
    expected = finish(evaluator(REFERENCE, truth, results, "segm"))
    for coco, kind in ((REFERENCE, OURS.COCOeval), (OURS, REFERENCE.COCOeval)):
        assert_same(finish(evaluator(coco, truth, results, "segm", kind)), expected)


@pytest.mark.parametrize(
    "part",
    [
        {"imgIds": [2, 5, 7]},
        {"catIds": [3]},
        {"maxDets": [2, 50]},
        {"areaRng": [[32**2, 96**2]]},
        {"iouThrs": [0.75]},
    ],
)
def test_accumulating_a_part_is_as_evaluating_it(part):
    ours, reference = finish(evaluator(OURS, *case())), evaluator(REFERENCE, *case(), **part)
    asked = copy.deepcopy(ours.params)
    vars(asked).update(part)
    ours.accumulate(asked)
    reference.evaluate()
    reference.accumulate()
    assert_same_curves(ours, reference)


def test_accumulating_more_than_was_evaluated_is_said():
    evaluation = finish(evaluator(OURS, *case(), catIds=[1]))
    expected = evaluation.eval["recall"][:, 0]
    evaluation.params.catIds = [2, 1]
    with pytest.warns(UserWarning, match="catIds has 2"):
        evaluation.accumulate()
    assert (evaluation.eval["recall"][:, 0] == -1).all()
    np.testing.assert_array_equal(evaluation.eval["recall"][:, 1], expected)


def test_evaluating_again_without_categories_gives_the_same():
    evaluation = finish(evaluator(OURS, *case(), useCats=0))
    first = evaluation.stats
    np.testing.assert_array_equal(finish(evaluation).stats, first)


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({"iouThrs": [50]}, "iouThrs"),
        ({"recThrs": [1, 0]}, "recThrs"),
        ({"maxDets": [-1]}, "maxDets"),
        ({"iouType": "box"}, "iouType"),
    ],
)
def test_impossible_params_are_named(params, named):
    with pytest.raises(InputError, match=named):
        evaluator(OURS, *case(), **params).evaluate()


def test_calls_out_of_order_are_named():
    evaluation = evaluator(OURS, *case())
    with pytest.raises(InputError, match="evaluate"):
        evaluation.accumulate()
    evaluation.evaluate()
    with pytest.raises(InputError, match="accumulate"):
        evaluation.summarize()
    evaluation.evalImgs = evaluation.evalImgs[1:]
    with pytest.raises(InputError, match="_paramsEval"):
        evaluation.accumulate()


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_default_params(iou_type):
    ours, reference = vars(OURS.Params(iou_type)), vars(REFERENCE.Params(iou_type))
    assert ours.keys() == reference.keys()
    for name, value in reference.items():
        np.testing.assert_array_equal(ours[name], value)


@pytest.mark.parametrize("name", ["COCO", "COCOeval", "Params", "mask"])
def test_every_public_name_is_there(name):
    public = {one for one in dir(getattr(REFERENCE, name)) if not one.startswith("_")}
    assert public <= set(dir(getattr(OURS, name)))
