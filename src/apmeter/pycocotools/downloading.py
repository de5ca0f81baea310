"""`COCO.download`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from apmeter.base.output import write_whole
from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.pycocotools.loading.columns import Record

TIMEOUT_SECONDS = 60


def download(images: list[Record], folder: Any, say: Callable[[str], object]) -> None:
    root = Path(folder).resolve()
    for number, image in enumerate(images, 1):
        # The names and addresses come from the annotation file, which may be a stranger's.
        target, address = (root / image["file_name"]).resolve(), image["coco_url"]
        if not target.is_relative_to(root) or not address.startswith(("http://", "https://")):
            raise InputError(
                f"Image {quoted(image['id'])} needs an http(s) coco_url and a file_name inside {folder}.",
                "bad-input",
            )
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with urlopen(address, timeout=TIMEOUT_SECONDS) as response:
                write_whole(target, response.read())
        say(f"downloaded {number}/{len(images)} images")
