"""A data set with pictures on disk, and the page in a browser, for the viewer's and the report's tests."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

from analysis_cases import HOSTILE_NAMES, muddled_case, with_shapes, written
from PIL import Image

LONG_NAMES = [f"a very long name of a class that differs from its twin only at the end {n}" for n in (1, 2)]
NAMES = [*HOSTILE_NAMES, *LONG_NAMES]


def colour_of(image_id):
    return (image_id * 20 % 256, 90, 200 - image_id * 7)


def data_set(folder, names=NAMES, images=12):
    """Each picture has a colour of its own. The paths of the truth and the predictions."""
    truth, results = with_shapes(*muddled_case(1, images=images, labels=len(names), names=names))
    (folder / "images").mkdir()
    for image in truth["images"]:
        image["file_name"] = f"街道 {image['id']}&amp;'<img src=x onerror=window.attacked=1>.png"
        image["camera"] = ["<b>front</b>", "=back"][image["id"] % 2]
        Image.new("RGB", (64, 48), colour_of(image["id"])).save(folder / "images" / image["file_name"])
    for result in results:
        result["segmentation"] = [result["poly"]]
    return written(folder, truth, results)


@contextmanager
def viewer(*arguments):
    """`apmeter view` in a process of its own, which has an `address`; and afterwards what it `complained`."""
    command = [sys.executable, "-m", "apmeter", "view", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            lines = (re.match(r"Open (\S+)", line) for line in process.stdout)
            found = next(filter(None, lines), None)
            assert found, process.stderr.read()
            process.address = found[1]
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.complained = process.communicate()[1]
            assert "Traceback" not in process.complained, process.complained


@contextmanager
def opened(browser, address, words="", width=1280, **settings):
    """The page may log no error, run no user's text, and ask for nothing from elsewhere."""
    page, faults = browser.new_page(viewport={"width": width, "height": 800}, **settings), []
    page.set_default_timeout(30_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda asked: asked.url.startswith((address, "data:")) or faults.append(asked.url))
    try:
        page.goto(f"{address}#{words}")
        yield settled(page)
        assert page.evaluate("[window.attacked, document.images.length]") == [None, 0]
    finally:
        page.close()
        assert faults == [], faults


def settled(page):
    page.wait_for_function("() => !document.querySelector('[aria-busy]')", polling=10)
    return page


def press(page, target):
    (page.locator(target) if isinstance(target, str) else target).first.click()
    settled(page)


def number(text):
    return int(text.split()[0].replace(",", ""))


def facts(page):
    page.wait_for_selector("#facts")
    names, values = (settled(page).locator(f"#facts {tag}").all_text_contents() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))
