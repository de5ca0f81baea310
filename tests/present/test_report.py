import base64
import io
import re
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import HOSTILE_NAMES, SETTINGS, muddled_case, result_under, scene, with_shapes
from PIL import Image

import apmeter
from apmeter import rle

BOX = [0, 0, 100, 100]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, path):
    """The report in a browser. It may log no error and ask for nothing."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector(".chosen")
    yield page
    page.close()
    assert faults == []


def column(page, number):
    return page.locator(f"#classes tbody tr:visible td:nth-child({number})").all_text_contents()


def counts_shown(page):
    return [int(page.text_content(f"#{name}").replace(",", "")) for name in ("tp", "fp", "fn")]


def assert_slider_is_exact(page, result, name, iou):
    for share in (0, 0.3, 1):
        page.fill("#cut", str(round(share * int(page.get_attribute("#cut", "max")))))
        point = result.thresholds(score=float(page.text_content("#threshold")), iou=iou).per_class[name]
        assert counts_shown(page) == [point.tp, point.fp, point.fn]


def test_a_reader_drives_the_report(browser, tmp_path):
    truth, results = muddled_case(1, names=HOSTILE_NAMES)
    (tmp_path / "pictures").mkdir()
    for image in truth["images"]:
        image["file_name"] = f"街道 {image['id']}&amp;'.png"
        Image.new("RGB", (64, 48), "teal").save(tmp_path / "pictures" / image["file_name"])
    result = apmeter.evaluate(truth, results)
    result = replace(result, notices=(apmeter.Notice("code", "<b>bold</b>"),))
    result.report(tmp_path / "report.html", pictures=tmp_path / "pictures", title=HOSTILE_NAMES[1])

    with opened(browser, tmp_path / "report.html") as page:
        assert page.text_content("h1") == HOSTILE_NAMES[1]
        assert page.text_content(".figure strong") == f"{result.map:.4f}"
        assert "<b>bold</b>" in page.text_content(".notice")
        assert column(page, 1)[:3] == HOSTILE_NAMES[:3]

        by_ap = sorted(f"{each.ap:.4f}" for each in result.per_class.values())
        page.click("#classes th:nth-child(4)")
        assert column(page, 4) == by_ap[::-1]
        page.click("#classes th:nth-child(4)")
        assert column(page, 4) == by_ap

        name = HOSTILE_NAMES[0]
        page.fill("#filter", "信号")
        assert column(page, 1) == [name]
        page.click("#classes tbody tr:visible")
        best = result.thresholds().per_class[name]
        assert page.text_content("#f1") == f"{best.f1:.4f}"
        page.select_option("#iou", label="0.75")
        for rule, ap in result.explain(name, iou=0.75).ap.items():
            page.select_option("#rule", label=rule.replace("-", " "))
            assert page.text_content("#ap") == f"{ap:.4f}"
        heights = page.evaluate("document.getElementById('curve').data[2].y")
        assert heights == pytest.approx(result.explain(name, iou=0.75).readings[2].samples)
        assert_slider_is_exact(page, result, name, 0.75)
        assert page.locator("#errors .bars .point").count() == 12

        worst = result.worst_images().images[0]
        first = page.locator("#gallery figure").first
        assert first.locator("figcaption b").text_content() == worst.image
        drawn = [first.locator(f"g.{verdict}").count() for verdict in ("true", "found", "false", "missed")]
        assert drawn == [worst.tp, worst.tp, worst.fp, worst.fn]
        assert page.locator("#gallery image").count() == 12
        page.uncheck("#worst input[value=false]")
        assert page.locator("#gallery g.false:visible").count() == 0
        assert page.evaluate("[window.attacked, document.images.length]") == [None, 0]


def test_1200_classes_fit_and_stay_exact(browser, tmp_path):
    rng = np.random.default_rng(0)
    count, copies = 90_000, 3
    corners = rng.uniform(0, 500, (count, 2))
    truth = {
        "boxes": np.hstack([corners, corners + 60]),
        "labels": np.arange(count) % 1200,
        "image_id": rng.integers(0, 3000, count),
    }
    found = {name: values.repeat(copies, axis=0) for name, values in truth.items()}
    found["boxes"] += rng.normal(0, 6, found["boxes"].shape)
    result = apmeter.evaluate(truth, found | {"scores": rng.random(count * copies)})
    (tmp_path / "pictures").mkdir()
    noise = Image.fromarray(rng.integers(0, 255, (600, 600, 3), np.uint8))
    for image in result.worst_images(12).images:
        noise.save(tmp_path / "pictures" / f"{image.id}.bmp")
    result.report(tmp_path / "report.html", pictures=tmp_path / "pictures")
    assert (tmp_path / "report.html").stat().st_size < 10_000_000

    with opened(browser, tmp_path / "report.html") as page:
        assert page.locator("#classes tbody tr").count() == 1200
        page.select_option("#class", label="1111")
        assert page.is_visible("#thinned")
        assert page.text_content("#ap") == f"{result.per_class['1111'].metrics['AP50']:.4f}"
        assert_slider_is_exact(page, result, "1111", 0.5)


EDGE_CASES = {
    "no detections": lambda: scene([(1, BOX)], []),
    "no objects": lambda: scene([], [(1, 0.5, BOX)]),
    "no shapes": lambda: replace(result_under("ultralytics-8.3"), scene=None),
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_cases_open(case, browser, tmp_path):
    result = EDGE_CASES[case]()
    result.report(tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        point = result.thresholds(score=float(page.text_content("#threshold").replace("n/a", "0")))
        chosen = point.per_class[page.text_content(".chosen td")]
        assert counts_shown(page) == [chosen.tp, chosen.fp, chosen.fn]


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_protocol_and_geometry_is_drawn(setting, tmp_path):
    result = result_under(setting)
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count('<g class="false">') == sum(image.fp for image in result.worst_images(12).images)
    assert ('<path class="filling"' in page) == (setting in ("segm", "boundary", "keypoints"))


def test_a_run_length_mask_is_drawn_where_it_is(tmp_path):
    truth, results = with_shapes(*muddled_case(1, images=1))
    bitmap = np.zeros((480, 640), np.uint8)
    bitmap[64:96, 320:322] = 1
    results = [{"image_id": 1, "category_id": 1, "score": 1, "segmentation": rle.encode(bitmap)}]
    apmeter.evaluate(truth, results, iou_type="segm", as_is=True).report(tmp_path / "report.html")
    assert 'd="M500 100H502V150H500ZM502 100H503V150H502Z"' in (tmp_path / "report.html").read_text("utf-8")


def test_pictures(tmp_path):
    truth, results = muddled_case(1, images=4)
    names = ["turned.jpg", "deep.png", "broken.jpg", "../secret.png"]
    for image, name in zip(truth["images"], names, strict=True):
        image["file_name"] = name
    result, folder = apmeter.evaluate(truth, results), tmp_path / "pictures"
    folder.mkdir()
    with pytest.raises(apmeter.InputError, match="no picture of any image"):
        result.report(tmp_path / "report.html", pictures=folder)

    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (480, 640)).save(folder / "turned.jpg", exif=exif, comment="at home")
    Image.fromarray(np.linspace(0, 60_000, 640 * 480).reshape(480, 640).astype(np.uint16)).save(
        folder / "deep.png"
    )
    (folder / "broken.jpg").write_text("no picture")
    Image.new("RGB", (640, 480)).save(tmp_path / "secret.png")
    result.report(tmp_path / "report.html", pictures=folder)
    page = (tmp_path / "report.html").read_text("utf-8")
    copies = [
        base64.b64decode(text) for text in re.findall(r'<image href="data:image/jpeg;base64,(.*?)"', page)
    ]
    pictures = [Image.open(io.BytesIO(copy)) for copy in copies]
    assert [picture.size for picture in pictures] == [(640, 480)] * 2
    assert sorted(round(np.mean(picture) / 255, 1) for picture in pictures) == [0, 0.5]
    assert not any(b"at home" in copy for copy in copies)
    assert page.count("no readable picture") == 2
    assert str(tmp_path) not in page
