"""The option `columns`, and what a table says when it lacks one."""

import io
import json

import pytest
from format_cases import refusal, write

import apmeter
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


def scored(tmp_path, truth, predictions, suffix=".csv", **options):
    paths = [tmp_path / f"{side}{suffix}" for side in "tp"]
    for path, text in zip(paths, (truth, predictions), strict=True):
        path.write_text(text)
    return apmeter.evaluate(*paths, **options)


def refused(*arguments, **options):
    with pytest.raises(InputError) as caught:
        scored(*arguments, **options)
    return caught.value


TRUTH = "image,class,x1,y1,x2,y2\na,cat,10,10,50,50\na,dog,60,60,90,90\n"
ROWS = "\na,cat,10,10,50,50,0.9\na,dog,60,60,90,90,0.8\n"


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_every_column_named(tmp_path, suffix, delimiter):
    predictions = ("A title\nFoto,Art,l,o,r,u,p" + ROWS).replace(",", delimiter)
    columns = "image=Foto,class=art,x1=l,y1=o,x2=r,y2=u,score=p"
    assert scored(tmp_path, TRUTH, predictions, suffix, pred_columns=columns).map == pytest.approx(1)


def test_a_named_column_displaces_those_with_the_roles_names(tmp_path):
    predictions = (
        "image,kind,l,t,r,b,p,class,class_id,score,x,y,w,h" + ROWS.replace("\n", ",x,1,0,1,1,2,2\n")[14:]
    )
    columns = {"class": "kind", "score": "p", "x1": "l", "y1": "t", "x2": "r", "y2": "b"}
    assert scored(tmp_path, TRUTH, predictions, pred_columns=columns).map == pytest.approx(1)


def test_an_option_for_both_sides_must_fit_both_but_for_the_score(tmp_path):
    predictions = "image,species,x1,y1,x2,y2,p" + ROWS
    assert "pred_columns" in str(refused(tmp_path, TRUTH, predictions, columns="class=species,score=p"))
    assert scored(tmp_path, TRUTH, predictions, columns="score=p").map == pytest.approx(1)


def test_columns_that_plainly_fit_are_offered(tmp_path):
    predictions = "src_image,pred_cls,pred_x1,pred_y1,pred_x2,pred_y2,detConfidence" + ROWS
    error = refused(tmp_path, TRUTH, predictions)
    assert (error.code, "'detConfidence'" in str(error)) == ("missing-column", True)
    assert scored(tmp_path, TRUTH, predictions, **error.options).map == pytest.approx(1)


@pytest.mark.parametrize("names", ["obj_conf,cls_conf", "p,q", "max_conf,z"])
def test_a_possible_score_is_neither_dropped_nor_guessed(tmp_path, names):
    predictions = f"image,class,x1,y1,x2,y2,{names}" + ROWS.replace(",0.", ",0.5,0.")
    error = refused(tmp_path, TRUTH, predictions)
    assert (error.code, error.options) == ("missing-column", {})
    assert "F1" in scored(tmp_path, TRUTH, predictions, pred_columns="score=-").metrics


def test_flat_json_and_data_frames(tmp_path):
    records = [
        {"image_id": "a", "category_id": label, "bbox": box, "det": {"p": 0.9}, "q": 0.5}
        for label, box in (("cat", [10, 10, 40, 40]), ("dog", [60, 60, 30, 30]))
    ]
    (tmp_path / "t.csv").write_text(TRUTH)
    (tmp_path / "p.json").write_text(json.dumps(records))
    columns = {key: [each[key] for each in records] for key in ("image_id", "category_id", "bbox", "q")}
    for predictions, name in ((records, "det.p"), (tmp_path / "p.json", "det.p"), (columns, "q")):
        result = apmeter.evaluate(
            tmp_path / "t.csv", predictions, pred_columns=f"score={name}", box_format="xywh"
        )
        assert result.map == pytest.approx(1)


def test_a_format_without_columns_refuses_its_own_option(tmp_path):
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    with pytest.raises(InputError, match="truth_columns"):
        apmeter.evaluate(tmp_path / "labels", tmp_path / "labels", truth_columns="class=kind")


@pytest.mark.parametrize("by", [["class"], ["image"], ["image", "class"], ["kind"]], ids="-".join)
@pytest.mark.parametrize("rows", [1, 2])
def test_hive_partitions(tmp_path, by, rows):
    pandas = pytest.importorskip("pandas")
    truth = pandas.read_csv(io.StringIO(TRUTH))[:rows]
    predictions = truth.assign(score=0.5).rename(columns={"class": "kind"} if "kind" in by else {})
    predictions.to_parquet(tmp_path / "p", partition_cols=by)
    result = apmeter.evaluate(truth, tmp_path / "p", pred_columns="class=kind" if "kind" in by else None)
    assert result.map == pytest.approx(1)


def test_messages_name_the_option_for_a_second_class_or_an_unknown_image_key(tmp_path):
    truth = [
        {"image": "a", "class_id": 1, "label": name, "x": 9, "y": 9, "w": 30, "h": 40}
        for name in ("cat", "dog")
    ]
    found = write(tmp_path / "found.jsonl", '{"idx": "a", "predicted_box": [9, 9, 30, 40]}\n')
    assert "class=NAME" in str(refusal(truth, found))
    assert "image=NAME" in str(refusal(truth, found, truth_columns="class=label", box_format="xywh"))
