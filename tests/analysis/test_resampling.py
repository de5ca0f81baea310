from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import SETTINGS, muddled_case, with_shapes
from box_cases import coco_cases, pycocotools_eval
from hypothesis import given
from hypothesis import strategies as st

import apmeter
from apmeter.analysis import weighted_resampling
from apmeter.analysis.resampling import Resampler, draw, figures_of
from apmeter.analysis.uncertainty import Resampling
from apmeter.analysis.weighted_resampling import WeightedResampler
from apmeter.engine.figures import named_figures
from apmeter.engine.integration import needs_only_hits
from apmeter.protocols.coco import COCO
from apmeter.protocols.rules import INTEGRATIONS


def resampled(truth, results, copies):
    """The data set with its images, in order of id, each repeated under new ids."""
    images, annotations, found = [], [], []
    for image, times in zip(sorted(truth["images"], key=lambda image: image["id"]), copies, strict=True):
        for _ in range(times):
            images.append(image | {"id": len(images) + 1})
            for source, target in ((truth["annotations"], annotations), (results, found)):
                target += [
                    each | {"image_id": len(images)} for each in source if each["image_id"] == image["id"]
                ]
    annotations = [each | {"id": number} for number, each in enumerate(annotations, 1)]
    return truth | {"images": images, "annotations": annotations}, found


def by_image(truth, results):
    return truth, sorted(results, key=lambda each: each["image_id"])


def assert_same_figures(first, second):
    np.testing.assert_array_equal(first.scores.ap, second.scores.ap)
    # The Jaccard index sums over images, in another order.
    np.testing.assert_allclose(list(first.metrics.values()), list(second.metrics.values()), rtol=1e-15)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_resample_equals_a_full_evaluation(setting):
    case = by_image(*with_shapes(*muddled_case(5, decimals=1, images=12)))
    resampler = Resampler(apmeter.evaluate(*case, **SETTINGS[setting]))
    for copies in (draw(12, 0, 0), np.array([7, 0, 1] * 4, np.int32)):
        full = apmeter.evaluate(*resampled(*case, copies), **SETTINGS[setting])
        assert_same_figures(resampler.evaluate(copies), full)


@given(coco_cases(), st.lists(st.integers(0, 6), min_size=3, max_size=3).filter(any))
def test_a_resample_equals_a_full_evaluation_among_ties(case, copies):
    resample = Resampler(apmeter.evaluate(*case, as_is=True)).evaluate(np.array(copies, np.int32))
    assert_same_figures(resample, apmeter.evaluate(*resampled(*case, copies), as_is=True))


def assert_weights_equal_copies(result, copies):
    wanted = list(named_figures(result.protocol)), np.arange(len(result.classes))
    copied = [figures_of(Resampler(result).evaluate(each), *wanted) for each in copies]
    np.testing.assert_allclose(WeightedResampler(result, *wanted).measure(copies), copied, rtol=1e-14)


@pytest.mark.parametrize(
    "options",
    [*SETTINGS.values(), *({"protocol": replace(COCO, integration=rule)} for rule in INTEGRATIONS[:5])],
)
def test_weights_give_the_figures_of_copies(options, monkeypatch):
    monkeypatch.setattr(weighted_resampling, "CLASSES_AT_ONCE", 3)
    result = apmeter.evaluate(*with_shapes(*muddled_case(5, decimals=1, images=12)), **options)
    if not needs_only_hits(result.protocol):
        pytest.skip("It has figures that need every rank.")
    copies = [*(draw(12, 0, number) for number in range(30)), [7, 0, 1] * 4, [0] * 11 + [12]]
    assert_weights_equal_copies(result, np.array(copies, np.int32))


@given(coco_cases(), st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1, max_size=3))
def test_weights_give_the_figures_of_copies_among_ties(case, copies):
    assert_weights_equal_copies(apmeter.evaluate(*case, as_is=True), np.array(copies, np.int32))


@pytest.mark.parametrize("protocol", ["coco", "ultralytics"])
def test_one_figure_has_the_interval_that_it_has_among_all(protocol):
    result = apmeter.evaluate(*muddled_case(7), protocol)
    intervals = result.bootstrap(40).metrics
    for name, interval in intervals.items():
        assert vars(Resampling(40).interval(result, name)) == pytest.approx(
            vars(interval), 1e-14, nan_ok=True
        )


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_limits_leave_out_the_resamples_without_a_figure():
    samples = np.random.default_rng(0).random((20, 30))
    samples[samples < np.linspace(0, 1, 30)] = np.nan
    expected = np.nanquantile(samples, [0.25, 0.75], axis=0).T
    np.testing.assert_array_equal(Resampling(confidence=0.5).limits(samples), expected)


def test_the_interval_is_made_of_pycocotools_figures():
    case = muddled_case(6, decimals=1, images=8)
    intervals = apmeter.evaluate(*case).bootstrap(5, seed=3, confidence=0.8)
    stats = np.array([pycocotools_eval(*resampled(*case, draw(8, 3, number))).stats for number in range(5)])
    assert intervals.samples == pytest.approx(stats[:, 0], abs=1e-12)
    for name, column in (("AP", 0), ("AP75", 2), ("AR1", 6)):
        interval = intervals.metrics[name]
        assert [interval.low, interval.high] == pytest.approx(np.quantile(stats[:, column], [0.1, 0.9]))


def test_the_seed_decides_and_the_threads_dont():
    result = apmeter.evaluate(*muddled_case(7))
    one, three = (replace(result, threads=threads).bootstrap(30) for threads in (1, 3))
    assert one.to_dict() == three.to_dict() != result.bootstrap(30, seed=1).to_dict()
    assert all(each.low < each.value < each.high for each in [one.map, *one.per_class.values()])


def test_a_comparison_is_paired():
    truth, results = muddled_case(8)
    worse = [each for each in results if each["category_id"] != 2 or each["score"] > 0.7]
    comparison = apmeter.compare(truth, results, worse, resamples=40)
    a, b = (apmeter.evaluate(truth, each).bootstrap(40) for each in (results, worse))
    assert comparison.samples.tolist() == (b.samples - a.samples).tolist()
    assert comparison.map.difference == b.map.value - a.map.value
    assert [gap.better for gap in comparison.per_class.values()] == [None, "A", None, None]
    assert (comparison.per_class["class 1"].low, comparison.per_class["class 1"].high) == (0, 0)
    assert "A is better" in str(comparison)


def test_models_may_know_of_different_empty_images():
    truth, results = muddled_case(9, images=6)
    extra = [*results, {"image_id": 0, "category_id": 1, "bbox": [0, 0, 5, 5], "score": 2.0}]
    loosely = apmeter.compare(truth, results, extra, resamples=30, unknown_images="empty")
    assert loosely.samples.max() == 0 > loosely.samples.min()


def test_what_cant_be_compared():
    truth, results = muddled_case(9)
    result = apmeter.evaluate(truth, results)
    for other in (apmeter.evaluate(truth, results, "voc12"), result.subset(range(1, 20))):
        with pytest.raises(apmeter.InputError) as refusal:
            result.compare(other)
        assert refusal.value.code == "not-comparable"
    for plan in ({"resamples": 0}, {"resamples": 10**12}, {"seed": -1}, {"confidence": 95}):
        with pytest.raises(apmeter.InputError):
            result.bootstrap(**plan)
    with pytest.raises(apmeter.InputError, match="2 or more"):
        result.subset([1]).bootstrap()


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_subset_equals_a_full_evaluation(setting):
    case, images = with_shapes(*muddled_case(10, decimals=1)), [29, 2, 3, 5, 7, 11, 13, 17, 19, 23, 2]
    subset = apmeter.evaluate(*case, **SETTINGS[setting]).subset(images)
    full = apmeter.evaluate(*case, images=sorted(set(images)), **SETTINGS[setting])
    assert subset.image_count == 10
    assert_same_figures(subset, full)
    assert subset.errors().overall == full.errors().overall
    assert str(subset.explain()) == str(full.explain())


def test_a_subset_by_name(tmp_path):
    truth, results = muddled_case(11)
    for image in truth["images"]:
        image["file_name"] = f"val/shot{image['id']}.jpg"
    result = apmeter.evaluate(truth, results)
    (tmp_path / "night.txt").write_bytes(b"\xef\xbb\xbfshot4\r\n\r\nshot9.jpg\r\n")
    assert_same_figures(result.subset(tmp_path / "night.txt"), result.subset([4, 9]))
    with pytest.raises(apmeter.InputError, match="1 image that the evaluation lacks: 'shot99'"):
        result.subset(["shot4", "shot99"])
