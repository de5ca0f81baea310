"""Every table in every format: whole, and with users' text still text."""

import csv
import io
import re
from html import escape

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import apmeter
from apmeter.analysis.verdicts import Coded, RowNumbers
from apmeter.present.blocks import TextTable, printable
from apmeter.present.export.column_rows import ColumnRows
from apmeter.present.export.markup import csv_text, latex, markdown

TEXT = st.lists(
    st.sampled_from([*"\\`*_[]()<>|~&$#!@-+=:.%{}^\n\t \"',a1猫", "www.", "http://", "&amp;", "<b>"]),
    max_size=8,
).map("".join)


def scored(names, **options):
    truth = [{"image_id": at, "category_id": name, "bbox": [0, 0, 10, 10]} for at, name in enumerate(names)]
    found = [each | {"bbox": [0, 0, 10, 7], "score": 1 / 3} for each in truth]
    return apmeter.evaluate({"annotations": truth}, found, **options)


def rendered(text):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return re.sub("</?code>", "", parser.render(text))


def as_html(text):
    return escape(text.strip(), quote=False).replace('"', "&quot;")


@given(TEXT)
@example("`@a`")
@example("1. a")
def test_markdown_shows_the_text_as_it_is(text):
    shown = printable(text)
    cells = re.findall("<td[^>]*>(.*)</td>", rendered(markdown([TextTable(("A", "B"), [(text, 1)])])))
    assert cells == [as_html(shown), "1"]
    if shown.strip():
        line = as_html(shown)
        assert rendered(markdown([f"{shown}\n{shown}"])) == f"<p>{line}<br />\n{line}</p>\n"


@pytest.mark.parametrize("word", ["@octocat", "#12", "https://a.b/c", "www.a.b", ":cat:", "a@b.c"])
def test_github_links_nothing(word):
    assert markdown([f"AR@1 {word}"]) == f"AR@1 `{word}`\n"


@given(TEXT)
def test_latex_has_no_command_of_the_users(text):
    row = latex(TextTable(("A", "B"), [(text, 1)])).splitlines()[4].removesuffix(r" & 1 \\")
    harmless = r"\\[&%$#_{}]|\\text(backslash|asciitilde|asciicircum|less|greater|bar)\{\}|\{[\[*`]?\}"
    assert not re.search(r"[\\&%$#_{}~^\[*]", re.sub(harmless, "", row))


@given(TEXT)
def test_csv_holds_the_text_and_no_formula(text):
    header, row = csv.reader(io.StringIO(csv_text(TextTable((text, "B"), [(text, -0.1)])), newline=""))
    assert header[0] == row[0] and row[1] == "-0.1"
    assert row[0] in (text, "'" + text) and not row[0].lstrip().startswith(tuple("=+-@"))


@given(TEXT, st.floats(allow_infinity=False), st.booleans())
def test_columns_make_the_csv_that_their_rows_make(text, number, for_terminal):
    places = np.array([0, -1, 1])
    columns = {"a": Coded(places, [text, ""]), "b": RowNumbers(places), "c": places, "d": np.full(3, number)}
    tables = (TextTable(list(columns), rows) for rows in (ColumnRows(columns), list(ColumnRows(columns))))
    ours, plain = (csv_text(table, for_terminal=for_terminal) for table in tables)
    assert ours == plain


ANALYSES = [
    "detections",
    "objects",
    "explain",
    "thresholds",
    "confusion",
    "errors",
    "worst_images",
    "missing_labels",
    "bootstrap",
]


@pytest.mark.parametrize("analysis", [None, *ANALYSES])
def test_every_table_has_the_same_rows_in_each_format(analysis, tmp_path):
    pandas = pytest.importorskip("pandas")
    result = scored(["=cat", "dog|猫", "half \ud800"])
    shown = result if analysis is None else getattr(result, analysis)(*[5] * (analysis == "bootstrap"))
    assert shown.to_markdown()
    for name in shown.table_names:
        frame = shown.to_pandas(name)
        shown.to_parquet(tmp_path / "table.parquet", table=name)
        stored = pandas.read_parquet(tmp_path / "table.parquet")
        pandas.testing.assert_frame_equal(stored, frame, check_dtype=False)
        shown.to_csv(tmp_path / "table.csv", table=name)
        count = len(frame) + (analysis is None and name == "class")
        assert len(pandas.read_csv(tmp_path / "table.csv")) == count
        assert shown.to_latex(table=name).count("\\\\\n") == count + 1
        assert shown.to_markdown(table=name).count("\n") == (count + 2 if count else 1)


def test_an_exported_table_is_never_cut():
    pytest.importorskip("pandas")
    result = scored([f"class {number}" for number in range(230)])
    assert result.to_pandas()["AP"].tolist() == [each.ap for each in result.per_class.values()]
    assert len(result.bootstrap(2).to_pandas()) == len(result.errors().to_pandas("class")) == 230


def test_a_wrong_name_lists_the_tables():
    with pytest.raises(apmeter.InputError, match="'class', 'figure'"):
        scored(["cat"]).to_csv(table="figures")
