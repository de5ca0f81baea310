"""The two forms of the option `columns`."""

import pytest

from apmeter import InputError
from apmeter.formats.request import Request


@pytest.mark.parametrize(
    "given",
    [
        "class=Tree, kind,score=det.confidence",
        " Label = Tree, kind ; conf=det.confidence,",
        {"class": "Tree, kind", "score": "det.confidence"},
        ["class=Tree, kind", "score=det.confidence"],
    ],
)
def test_by_name(given):
    chosen = Request(options={"columns": given}).columns
    assert (chosen.by_name, chosen.in_order) == ({"class": "Tree, kind", "score": "det.confidence"}, ())


@pytest.mark.parametrize("given", ["image,-,x1,w,-", "image - xmin width -", ["Image", "-", "x1", "w", "-"]])
def test_in_order(given):
    chosen = Request(options={"columns": given}).columns
    assert (chosen.by_name, chosen.in_order) == ({}, ("image", "-", "left", "width", "-"))


def test_a_sides_own_option_comes_first():
    options = {"columns": "class=a", "pred_columns": "class=b"}
    assert Request("truth", options=options).columns.by_name == {"class": "a"}
    assert Request("predictions", options=options).columns.by_name == {"class": "b"}
    assert Request().columns is None


@pytest.mark.parametrize(
    "given", ["", "species=class", "image,class=a", "class=", "x1,xmin", "image,,x1", 3, {}]
)
def test_refused(given):
    with pytest.raises(InputError, match="columns") as caught:
        _ = Request(options={"columns": given}).columns
    assert caught.value.code == "bad-option"
