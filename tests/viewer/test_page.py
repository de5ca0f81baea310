"""The page in Chromium, as the report and as the viewer."""

import csv
import io
import json
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import kitti_cases
import pytest
from analysis_cases import HOSTILE_NAMES, result_under, scene
from browsing import LONG_NAMES, colour_of, data_set, facts, number, opened, press, settled, viewer
from cuboid_results import cuboid_result
from PIL import Image

import apmeter

BOX = [0, 0, 100, 100]
both_forms = pytest.mark.parametrize("form", ["report", "view"])


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Gives the `address` and the `result` of a form and a geometry, each made once."""
    pytest.importorskip("flask")
    folder, made = tmp_path_factory.mktemp("site"), {}
    paths = data_set(folder)

    def make(form, iou_type="bbox"):
        if (form, iou_type) not in made:
            protocol = "dota" if iou_type == "obb" else "coco"
            result = apmeter.evaluate(*paths, protocol, iou_type, as_is=True)
            if form == "view":
                rules = ("--protocol", protocol, "--iou-type", iou_type, "--as-is", "--by", "camera")
                address = servers.enter_context(viewer(*paths, *rules)).address
            else:
                result.report(path := folder / f"{iou_type}.html", by="camera", title=HOSTILE_NAMES[1])
                address = path.as_uri()
            made[form, iou_type] = SimpleNamespace(address=address, result=result, paths=paths)
        return made[form, iou_type]

    with ExitStack() as servers:
        yield make


def counts_shown(page):
    return [number(text) for text in page.locator("#counts dd").all_text_contents()[3:]]


def type_score(page, score):
    page.fill("#score [type=text]", score)
    page.keyboard.press("Enter")
    settled(page)


@both_forms
@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", "obb"])
def test_from_a_number_to_its_picture(form, iou_type, site, browser):
    shown = site(form, iou_type)
    score = shown.result.thresholds().overall.threshold
    rows = shown.result.detections(score=score).to_dict()["detections"]
    wrong = [row for row in rows if row["verdict"] == "FP"]
    worst = max(wrong, key=lambda row: row["score"])

    with opened(browser, shown.address) as page:
        press(page, page.locator("#counts dd").nth(4).locator("button"))
        assert number(page.text_content("#total")) == len(wrong)
        press(page, ".tile")
        told = facts(page)
        assert (told["Verdict"], number(told["Row"]), told["Error"]) == ("FP", worst["row"], worst["error"])
        assert page.text_content("#picture-name") == worst["image"]
        in_image = [row for row in wrong if row["image"] == worst["image"]]
        assert page.locator("#canvas .shape.FP").count() == len(in_image)

        record = json.loads(Path(shown.paths[1]).read_bytes())[worst["row"]]
        stroke = {"segm": ".filled", "keypoints": ".points:not(.halo)"}.get(iou_type, ".stroke")
        path = page.locator(f"#canvas .shape.focus.FP {stroke}").first.get_attribute("d")
        drawn = [float(word) for word in path.translate(str.maketrans("MZ", "  ")).replace("h0", " ").split()]
        x, y, width, height = record["bbox"]
        expected = {
            "bbox": [x, y, x + width, y, x + width, y + height, x, y + height],
            "keypoints": [value for place, value in enumerate(record["keypoints"]) if place % 3 < 2],
        }.get(iou_type, record["poly"])
        assert sorted(drawn) == pytest.approx(sorted(expected), abs=0.011)

        page.wait_for_load_state("networkidle")
        pixels = Image.open(io.BytesIO(page.locator("#canvas").screenshot())).convert("RGB")
        _, commonest = max(pixels.getcolors(10**6))
        assert commonest == pytest.approx(colour_of(worst["image_id"]), abs=4)


@both_forms
def test_every_count_leads_to_as_many_examples(form, site, browser):
    shown = site(form)
    with opened(browser, shown.address) as page:
        for part in ("#classes", "#stretches", "#class-errors", "#errors", ".matrix", "#slices"):
            links = page.locator(f"{part} td button.link")
            assert links.count()
            for link in links.all()[:: links.count() // 4 + 1]:
                count = number(link.text_content())
                link.dispatch_event("click")
                settled(page)
                tiles = page.locator(".tile").count()
                # The report has no list of its own for a stretch's TP or FP, and says so.
                is_gathered = "Only those" in page.text_content("#gallery")
                assert number(page.text_content("#total")) == (tiles if is_gathered else count), part
                assert 0 < tiles <= count
        assert page.locator("#slices tbody th").all_text_contents() == ["<b>front</b>", "=back"]

        suspect = shown.result.missing_labels().detections[0]
        press(page, "#missing-labels tbody button")
        assert (facts(page)["Score"], page.text_content("#picture-name")) == (
            f"{suspect.score:.4f}",
            suspect.image,
        )
        press(page, "#close")
        mistake = shown.result.confusion().mistakes[0]
        press(page, "#confusion > div:not(.matrix) tbody button")
        assert number(page.text_content("#total")) == mistake.times


@both_forms
def test_the_score_acts_on_the_counts_and_the_pictures(form, site, browser):
    shown = site(form)
    with opened(browser, shown.address, "kind=FP") as page:
        for score in ("0,123", "0.9"):
            type_score(page, score)
            point = shown.result.thresholds(score=float(score.replace(",", "."))).overall
            assert counts_shown(page) == [point.tp, point.fp, point.fn]
        assert "score ≥ 0.9 and IoU 0.5" in page.text_content("#counts h3")
        scores = [float(text.split()[-1]) for text in page.locator(".tile b").all_text_contents()]
        assert len(scores) == point.fp and min(scores) >= 0.9
        type_score(page, "high")
        assert page.get_attribute("#score [type=text]", "aria-invalid") == "true"

        press(page, "#worst-images tbody button")
        name = page.text_content("#picture-name")
        for score in (0.05, 0.5, 0.95):
            page.fill("#picture-score [type=range]", str(score))
            tables = shown.result.detections(score=score), shown.result.objects(score=score)
            rows = [row for table in tables for row in table if row["image"] == name]
            for verdict in ("TP", "FP", "FN"):
                wanted = sum(row["verdict"] == verdict for row in rows)
                assert settled(page).locator(f"#canvas .shape.{verdict}").count() == wanted
        page.uncheck("#details [value=FN]")
        assert settled(page).locator("#canvas .shape.FN").count() == 0


@both_forms
def test_the_address_holds_the_state_and_keys_work(form, site, browser):
    with opened(browser, site(form).address) as page:

        def look():
            values = [page.input_value(control) for control in ("#score [type=text]", "#iou", "#kind")]
            return values, counts_shown(settled(page)), page.text_content("#total")

        page.wait_for_function("() => document.querySelector('#score input').value")
        first = look()
        page.select_option("#kind", "FN")
        page.select_option("#iou", "0.75")
        type_score(page, "0.3")
        changed = look()
        assert changed[0] == ["0.3", "0.75", "FN"] and changed[1] != first[1]
        page.reload()
        settled(page)
        assert look() == changed
        for _ in range(3):
            page.go_back()
        page.wait_for_function(
            "(score) => document.querySelector('#score input').value == score", arg=first[0][0]
        )
        assert look() == first

        page.focus(".tile")
        page.keyboard.press("Enter")
        before, whole = facts(page), page.get_attribute("#canvas", "viewBox")
        page.keyboard.press("+")
        assert page.get_attribute("#canvas", "viewBox") != whole
        page.keyboard.press("0")
        assert page.get_attribute("#canvas", "viewBox") == whole
        page.keyboard.press("ArrowRight")
        page.wait_for_function("() => document.querySelector('#facts dd').textContent == 'missed'")
        assert before["Verdict"] == "FP"
        page.keyboard.press("Escape")
        page.wait_for_function("() => !location.hash.includes('image')")
        assert page.evaluate("[...document.querySelectorAll('.tile')].indexOf(document.activeElement)") == 1
        page.go_back()
        assert facts(page)["Verdict"] == "missed"


@both_forms
def test_a_learner_chooses_k_and_sees_both_sums(form, site, browser):
    shown = site(form)
    explained = shown.result.explain(HOSTILE_NAMES[0], iou=0.75)
    with opened(browser, shown.address, "iou=0.75") as page:
        page.select_option("#curve-class", label=HOSTILE_NAMES[0])
        for k in (1, 7, len(explained.recall)):
            settled(page).fill("#k", str(k))
            page.keyboard.press("Enter")
            told = page.text_content("#at-k")
            assert f"{explained.precision[k - 1]:.4f}, and Recall@{k}" in told
            assert told.endswith(f"{explained.recall[k - 1]:.4f}.")
        eleven, every = page.locator(".sums > div").all()
        assert eleven.bounding_box()["y"] == every.bounding_box()["y"]
        assert eleven.locator("td").all_text_contents() == [f"{h:.4f}" for h in explained.readings[0].samples]
        areas = map(float, every.locator("td:last-child").all_text_contents())
        assert sum(areas) == pytest.approx(explained.ap["all-points"], abs=1e-3)
        assert page.locator("#rules b").all_text_contents() == [f"{ap:.4f}" for ap in explained.ap.values()]
        press(page, ".chart .stretch")
        assert "scores" in page.text_content(".chips")


def test_the_mouse_zooms_drags_and_chooses_a_shape(site, browser):
    with opened(browser, site("report").address) as page:
        press(page, ".tile")
        facts(page)

        def view():
            return list(map(float, page.get_attribute("#canvas", "viewBox").split()))

        left, _, width, _ = view()
        page.hover("#canvas")
        page.mouse.down()
        page.mouse.move(300, 400, steps=3)
        page.mouse.up()
        assert view()[0] > left and view()[2] == width
        page.mouse.wheel(0, -100)
        page.wait_for_function("(width) => canvas.viewBox.baseVal.width < width", arg=width)
        press(page, "#zoom-whole")
        smallest = page.locator("#canvas .shape").last
        chosen = smallest.get_attribute("data-id")
        press(page, smallest)
        assert f"focus={chosen}" in page.url and facts(page)


def test_the_class_table_sorts_and_finds(site, browser):
    shown = site("report")
    with opened(browser, shown.address) as page:
        assert page.text_content("h1") == HOSTILE_NAMES[1]
        assert page.text_content(".lead strong") == f"{shown.result.map:.4f}"
        by_ap = sorted(f"{each.ap:.4f}" for each in shown.result.per_class.values())
        for order in (by_ap[::-1], by_ap):
            press(page, "#classes th:nth-child(4) button")
            assert page.locator("#classes td.bar").all_text_contents() == order
        page.fill("#find", "信号")
        assert settled(page).locator("#classes tbody th").all_text_contents() == HOSTILE_NAMES[:1]


LOW_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, place) => sum + value * [0.2126, 0.7152, 0.0722][place], 0.05);
  const behind = (e) => getComputedStyle(e).backgroundColor.startsWith("rgb(")
    ? getComputedStyle(e).backgroundColor : behind(e.parentElement);
  const hasText = (e) => e.offsetWidth && [...e.childNodes].some((n) => n.nodeType == 3 && n.data.trim());
  return [...document.body.querySelectorAll("*")].filter(hasText).filter((e) => {
    const ratio = light(getComputedStyle(e).color) / light(behind(e));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((e) => e.outerHTML);
}"""
CLIPPED = """[document.documentElement, ...document.querySelectorAll(".scrolls:not(.matrix), th, td")]
  .filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.textContent.slice(0, 80))"""


@both_forms
@pytest.mark.parametrize(("width", "theme"), [(390, "dark"), (1280, "light")])
def test_nothing_is_cut_and_all_is_legible(form, width, theme, site, browser):
    with opened(browser, site(form).address, width=width, color_scheme=theme) as page:
        assert page.evaluate(CLIPPED) == page.evaluate(LOW_CONTRAST) == []
        assert all(page.locator("#classes").get_by_text(name).is_visible() for name in LONG_NAMES)
        page.locator(".chart").hover()
        top = page.evaluate("scrollY")
        page.mouse.wheel(0, 200)
        page.wait_for_function("(top) => scrollY > top", arg=top)

        press(page, "#errors td button")
        tile = page.locator(".tile").first.bounding_box()
        assert 0 < tile["y"] < 400
        press(page, ".tile")
        assert page.locator("#canvas").bounding_box()["width"] > 1.9 * tile["width"]


def test_printing_has_every_class_and_a_whole_curve(browser, tmp_path):
    pdfium = pytest.importorskip("pypdfium2")
    names = [f"class{letter}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    result = apmeter.evaluate(*data_set(tmp_path, names, images=25), as_is=True, iou=0.5)
    result.report(tmp_path / "report.html")
    with opened(browser, (tmp_path / "report.html").as_uri(), "theme=dark") as page:
        assert page.locator("#classes tbody tr:visible").count() == 12
        sheets = pdfium.PdfDocument(page.pdf(format="A4"))
    texts = [sheet.get_textpage().get_text_range() for sheet in sheets]
    table = "".join(texts).partition("One class's curve")[0]
    assert all(name in table for name, each in result.per_class.items() if each.truth_count)
    assert any("The AP of" in text and "Envelope" in text for text in texts)
    assert min(sheets[0].render(0.2).to_pil().convert("L").resize((1, 1)).tobytes()) > 200


def test_two_models_and_marks(site, browser, tmp_path):
    truth, first = site("report").paths
    records = json.loads(Path(first).read_bytes())
    (second := tmp_path / "second.json").write_text(json.dumps(records[::2]))
    a, b = (apmeter.evaluate(truth, path, as_is=True) for path in (first, second))
    lost = [row for row in apmeter.rank({"a": a, "b": b}, 2).objects() if row["lost_by"] == "b"]

    with viewer(truth, first, second, "--as-is") as server, opened(browser, server.address) as page:
        with page.expect_event("load"):
            page.click("#rivals tbody tr:nth-child(2) td:last-child button")
        assert settled(page).text_content(".lead strong") == f"{b.map:.4f}"
        assert number(page.text_content("#total")) == len(lost)
        press(page, ".tile")
        told = facts(page)
        assert "foundpredictions.json: matched" in told["Models"] and "missedsecond.json" in told["Models"]
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.fill("#mark [type=text]", '=1+1, "猫"')
        page.reload()
        assert facts(page) == told and page.is_checked("#mark [type=checkbox]")
        press(page, "#close")
        with page.expect_download() as download:
            page.click("#save-marks")
        (mark,) = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert (mark["note"], mark["model"], mark["verdict"]) == ('\'=1+1, "猫"', "second.json", "FN")
    assert int(mark["row"]) == number(told["Row"]) and int(mark["row"]) in [row["row"] for row in lost]
    assert server.complained == ""


CUBOID = [0, 10, 0, 4, 2, 1.5, 0]
EDGE_CASES = {
    "no detections": lambda: scene([(1, BOX)], []),
    "no objects": lambda: scene([], [(1, 0.5, BOX)]),
    "no shapes": lambda: replace(result_under("ultralytics-8.3"), scene=None),
    "a miss rate": lambda: result_under("citypersons"),
    "logits": lambda: scene([(1, BOX)], [(1, 37.5, BOX), (1, -4, BOX)]),
    "3D boxes": lambda: cuboid_result([CUBOID], [[9, *CUBOID[1:]]], "3d"),
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_cases_open(case, browser, tmp_path):
    result = EDGE_CASES[case]()
    result.report(tmp_path / "report.html")
    with opened(browser, (tmp_path / "report.html").as_uri(), "score=0.25") as page:
        point = result.thresholds(score=0.25).overall
        assert counts_shown(page) == [point.tp, point.fp, point.fn]
        if point.tp + point.fn:
            assert page.text_content(".lead b") == next(iter(result.metrics))
        if result.scene is not None:
            press(page, "#worst-images tbody button" if point.fp + point.fn else "#counts button")
            assert page.locator(".shape").count()


@both_forms
def test_kitti_has_its_table_and_examples_and_says_what_it_lacks(form, browser, tmp_path):
    paths = kitti_cases.write(tmp_path, *kitti_cases.scene(0))
    result = apmeter.evaluate(*paths, "kitti", as_is=True)
    point, path = result.thresholds().overall, tmp_path / "report.html"
    with ExitStack() as stack:
        if form == "view":
            address = stack.enter_context(viewer(*paths, "--protocol", "kitti", "--as-is")).address
        else:
            result.report(path)
            address = path.as_uri()
        page = stack.enter_context(opened(browser, address))
        assert "Moderate" in page.text_content("#summary thead")
        assert "match afresh" in page.text_content("#confusion")
        assert counts_shown(page) == [point.tp, point.fp, point.fn]
        assert number(page.text_content("#total")) == point.fp + point.fn
        row = page.locator("#worst-images tbody tr").first
        wanted = list(map(number, row.locator("td").all_text_contents()[1:]))
        press(page, row.locator("button"))
        assert [page.locator(f"#canvas .shape.{verdict}").count() for verdict in ("FP", "FN")] == wanted
