"""The words for which objects and detections a figure covers."""

import pytest
from benchmark_cases import WRITERS, images_for

import apmeter
from apmeter.protocols.descriptions import range_words
from apmeter.protocols.rules import Range


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (Range("height", 25, ends="(]"), "height over 25"),
        (Range("truncated", high=0.3), "truncated at most 0.3"),
        (Range("height", 40, 93.75, "[)"), "height at least 40 and under 93.75"),
        (Range("occluded", 2, 2), "occluded 2"),
        (Range("place", high=10, ends="[)"), "place in the file under 10"),
        (Range("height"), "any height"),
    ],
)
def test_a_range_in_words(limits, words):
    assert range_words(limits) == words


@pytest.mark.parametrize(
    ("protocol", "meaning", "spelled"),
    [
        ("visdrone", "0.95, first 10 per image", "first10(detection place<=10)"),
        ("widerface", "0.5, objects marked easy", "easy(easy=1)"),
        ("citypersons", "height 50 to 75, visible share at least 0.65", "50<=height<=75;0.65<=vis_ratio"),
    ],
)
def test_the_summary_has_words_and_the_signature_keeps_its_spelling(tmp_path, protocol, meaning, spelled):
    sides, options = WRITERS[protocol](tmp_path, images_for(protocol, 0))
    result = apmeter.evaluate(*sides, protocol, as_is=True, **options)
    assert meaning in str(result)
    assert spelled in result.signature
