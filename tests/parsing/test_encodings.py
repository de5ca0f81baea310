"""Text in the encoding that the user names, or that XML declares."""

import gzip

import format_cases as cases
import pytest
from format_cases import CLASSES, PREDICTIONS, SIZES, TRUTH, refusal

import apmeter

each = pytest.mark.parametrize
RECORDS = cases.records(PREDICTIONS)
OPTIONS = {"image_sizes": SIZES, "box_format": "xyxy"}
EXPECTED = pytest.approx(apmeter.evaluate(cases.records(TRUTH), RECORDS).map, abs=1e-9)


def saved_as(folder, encoding, start=""):
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        text = file.read_text("utf-8").replace(r"\u884c\u4eba", CLASSES[2])
        file.write_bytes((start + text).encode(encoding))


@each("encoding", ["gbk", "utf-16-le"])
@each("writer", [each for each in cases.FILE_WRITERS if each not in (cases.yolo, cases.open_images)])
def test_every_format(writer, encoding, tmp_path):
    predictions = writer(tmp_path, PREDICTIONS)
    saved_as(tmp_path, encoding)
    assert apmeter.evaluate(cases.records(TRUTH), predictions, encoding=encoding, **OPTIONS).map == EXPECTED


@each("writer", [each for each in cases.FILE_WRITERS if each not in (cases.yolo, cases.open_images)])
def test_the_message_names_the_option(writer, tmp_path):
    predictions = writer(tmp_path, PREDICTIONS)
    saved_as(tmp_path, "gbk")
    error = refusal(cases.records(TRUTH), predictions, **OPTIONS)
    assert error.code == "bad-encoding" and "encoding=" in str(error)


def test_lists_and_packed_files(tmp_path):
    names = tmp_path / "names.txt.gz"
    names.write_bytes(gzip.compress("\n".join(CLASSES).encode("gbk")))
    truth = cases.yolo(tmp_path / "t", TRUTH)
    saved_as(tmp_path / "t", "gbk")
    assert apmeter.evaluate(truth, RECORDS, truth_classes=names, encoding="gbk", **OPTIONS).map == EXPECTED


@each("marked", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_goes_before_the_option(marked, tmp_path):
    truth = cases.csv(tmp_path, TRUTH)
    saved_as(tmp_path, marked)
    assert apmeter.evaluate(truth, RECORDS, encoding="gbk").map == EXPECTED


@each(
    ("declared", "saved"),
    [
        ("GBK", "gbk"),
        ("gb2312", "gbk"),
        ("Shift_JIS", "shift_jis"),
        ("utf8", "utf-8"),
        ("utf-16", "utf-8"),
        ("gbk", "utf-16"),
    ],
)
@each("writer", [cases.voc, cases.cvat])
def test_xml_declares_its_own(writer, declared, saved, tmp_path):
    truth = writer(tmp_path, TRUTH)
    saved_as(tmp_path, saved, f"<?xml version='1.0' encoding='{declared}'?>\n")
    for encoding in (None, "cp1252"):
        assert apmeter.evaluate(truth, RECORDS, encoding=encoding).map == EXPECTED


@each(("declared", "cause"), [("utf-8", "Correct the declaration"), ("klingon", "klingon"), ("hex", "hex")])
def test_a_wrong_declaration(declared, cause, tmp_path):
    truth = cases.voc(tmp_path, TRUTH)
    saved_as(tmp_path, "gbk", f'<?xml version="1.0" encoding="{declared}"?>')
    assert cause in str(refusal(truth, RECORDS))


@each("name", ["klingon", "zlib", "", 8])
def test_a_name_that_is_no_encoding(name, tmp_path):
    assert refusal(cases.csv(tmp_path, TRUTH), RECORDS, encoding=name).code == "bad-option"
