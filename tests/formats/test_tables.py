"""Tables with named columns."""

import format_cases as cases
import pytest
from format_cases import CLASSES, PREDICTIONS, SIZES, TRUTH, line, write
from joined_scene import load_side

import apmeter


def read(tmp_path, text, **options):
    return load_side(write(tmp_path / "table.csv", text), "truth", "bbox", options, 1)


def centre(row):
    x, y, w, h = row.xywh
    return x + w / 2, y + h / 2, w, h


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Image,Class,X,Y,W,H,Score", lambda r: (r.image, r.name, *r.xywh)),
        ("file name,category,x_center,y_center,width,height,conf", lambda r: (r.image, r.name, *centre(r))),
        ("image_id,label,x0,y0,x1,y1,score", lambda r: (r.image, r.name, *r.xyxy)),
        ("path,label,left,top,width,height,score", lambda r: (f"/x/{r.image}.jpg", r.name, *r.xywh)),
        (
            "image,class,name,x1,y1,x2,y2,confidence",
            lambda r: (r.image, 7 - CLASSES.index(r.name), r.name, *r.xyxy),
        ),
        ("image,label,bbox,score", lambda r: (r.image, r.name, f'"{r.xyxy}"')),
        (",image,label,cx,cy,w,h,score", lambda r: (0, r.image, f'"{r.name}"', *r.yolo)),
    ],
)
def test_column_names(header, cells, tmp_path, is_right):
    text = line(header) + "".join(line(*cells(row), row.score, gap=",") for row in PREDICTIONS)
    is_right(cases.coco_value(TRUTH), write(tmp_path / "p.csv", text))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(".", ",").replace(",jpg", ".jpg").replace(",v2", ".v2"),
        lambda text: "sep=,\nMy results, run 3\n\n" + text,
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("\n", ",,\n") + ",,,,,,,,\n",
        lambda text: "".join('"' + row.replace(",", '","') + '"\n' for row in text.splitlines()),
        lambda text: text.replace("c.jpg", text.partition("\n")[0] + "\nc.jpg", 1),
    ],
)
def test_tables_from_spreadsheets(change, tmp_path, is_right):
    path = cases.csv(tmp_path, PREDICTIONS)
    is_right(cases.coco_value(TRUTH), write(path, change(path.read_text(encoding="utf-8"))))


@pytest.mark.parametrize(
    ("cells", "box"),
    [
        ('"0,5","1,250",3,4', [0.5, 1.25, 3, 4]),
        ("0.5,1.250,3,4", [0.5, 1.25, 3, 4]),
        ("\N{MINUS SIGN}1,+2,3e1,1000", [-1, 2, 30, 1000]),
    ],
)
def test_spellings_of_numbers(cells, box, tmp_path):
    assert read(tmp_path, f"image,class,x1,y1,x2,y2\na,cat,{cells}\n").boxes.tolist() == [box]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ('a,cat,1,2,"1,250",4', "thousands"),
        ('a,cat,0.5,2,"1,250",4', "thousands"),
        ('a,cat,"0,5",1.250,3,4', "thousands"),
        ('a,cat,"0,5",2,"1.250,5",4', "thousands"),
        ("a,cat,1,2,x,4", "'x' in the column 'x2'"),
        ("a,cat,1,2,,4", "box is missing"),
        ("a,,1,2,3,4", "class is missing"),
        (",cat,1,2,3,4", "image is missing"),
        ("a,cat,1,5,2,3,4", "7 fields"),
    ],
)
def test_a_bad_row_is_named(row, words, tmp_path):
    with pytest.raises(apmeter.InputError, match=f"table.csv, line 4: .*{words}"):
        read(tmp_path, f"image,class,x1,y1,x2,y2\na,cat,1,2,3,4\n\n{row}\n")


def test_a_table_in_many_chunks(tmp_path, is_right, monkeypatch):
    monkeypatch.setattr("apmeter.formats.table.regular.CHUNK_SIZE", 100)
    monkeypatch.setattr("apmeter.formats.table.csv._read_cells", None)
    is_right(cases.csv(tmp_path / "t", TRUTH), cases.csv(tmp_path, PREDICTIONS), threads=3)


def test_missing_columns_are_named(tmp_path):
    with pytest.raises(apmeter.InputError, match="It has 'image', 'class', 'x1', 'y1'"):
        read(tmp_path, "image,class,x1,y1\na,cat,1,2\n")


def test_ids_flags_and_empty_images(tmp_path):
    truth = read(
        tmp_path,
        "image,class,x,y,w,h,iscrowd,difficult\n007,1.0,1,2,3,4,TRUE,\n7,1,1,2,3,4,0,yes\nb,,,,,,,\n",
    )
    assert (truth.images.ids, truth.classes.ids) == (["007", 7, "b"], [1])
    assert (truth.crowd.tolist(), truth.difficult.tolist()) == ([True, False], [False, True])


def test_width_and_height_beside_corners(tmp_path):
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    assert read(tmp_path, header + "a,640,480,cat,10,10,40,50\n").images.sizes.tolist() == [[640, 480]]
    assert read(tmp_path, header + "a,30,40,cat,10,10,40,50\n").images.sizes is None


def test_fractions_named_x_y_w_h_need_a_layout(tmp_path):
    text = "image,class,x,y,w,h\na,cat,0.5,0.5,0.1,0.1\n"
    with pytest.raises(apmeter.InputError, match="box_format="):
        read(tmp_path, text)
    assert read(tmp_path, text, box_format="cxcywh").normalised


def test_open_images_groups(tmp_path):
    header = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n"
    truth = read(
        tmp_path, header + "000026e7ee790996,x,/m/01,1,0.1,0.2,0.3,0.4,1\n12e4,x,/m/01,1,0,1,0,1,-1\n"
    )
    assert (truth.boxes[0].tolist(), truth.crowd.tolist()) == ([0.1, 0.3, 0.2, 0.4], [True, False])
    assert truth.score is None and truth.normalised and truth.images.ids == ["000026e7ee790996", "12e4"]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow", None])
def test_a_column_of_lists(library, is_right):
    columns = {
        "image_id": [list(SIZES).index(row.image) + 1 for row in PREDICTIONS],
        "category_id": [CLASSES.index(row.name) + 1 for row in PREDICTIONS],
        "bbox": [list(map(float, row.xywh)) for row in PREDICTIONS],
        "score": [row.score for row in PREDICTIONS],
    }
    module = library and pytest.importorskip(library)
    table = (
        module.table(columns) if library == "pyarrow" else module.DataFrame(columns) if library else columns
    )
    is_right(cases.coco_value(TRUTH), table)


def test_a_slice_of_an_arrow_table(tmp_path, is_right):
    is_right(cases.coco_value(TRUTH), cases.arrow(tmp_path, PREDICTIONS[-3:] + PREDICTIONS).slice(3))


def test_a_pandas_index_and_categories(tmp_path, is_right):
    frame = cases.pandas(tmp_path, PREDICTIONS).astype({"label": "category"}).set_index("filename")
    is_right(cases.coco_value(TRUTH), frame)
