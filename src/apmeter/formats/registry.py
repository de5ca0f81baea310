"""The formats by name, and how each is recognised. A reader is imported only when it is needed."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

from apmeter.data.columns import Objects
from apmeter.errors import InputError
from apmeter.formats.locate.glance import Glance
from apmeter.formats.request import Request, one_of
from apmeter.join.file_names import split_name

Reader: TypeAlias = Callable[[Any, Request], Objects]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DOTA_LINE = rb"(?i)imagesource:|gsd:|([-+.\de]+(,\d+)?[ \t,;]+){8}[^-+.,;\d\s]"
USUAL_KEYS = frozenset({"id", "image_id", "file_name", "category_id", "bbox", "score", "area", "iscrowd"})
COCO_SHAPES = (b'"bbox"', b'"segmentation"', b'"keypoints"')


class Format(NamedTuple):
    reader: str
    """The module in this package and its function, which takes the source and a `Request`."""
    claims: Callable[[Glance], object]
    """Whether a source is in this format. The first format to claim it reads it."""
    one_file: bool = True
    """Whether it keeps every image in one file. A folder that holds only that file then stands for it."""


def _is_table(glance: Glance) -> bool:
    if glance.suffix in JSON_SUFFIXES:
        is_data_set = glance.suffix == ".json" and not glance.head.startswith(b"[")
        if is_data_set or (glance.has(b'"image_id"', b'"category_id"') and any(map(glance.has, COCO_SHAPES))):
            return False
    elif glance.suffix != ".txt" or glance.is_folder:
        return glance.suffix in (".csv", ".tsv", ".parquet", "table")
    from apmeter.formats.table.roles import names_a_box

    return names_a_box(glance.head)


def _are_proposals(glance: Glance) -> bool:
    """COCO's results without a `category_id`."""
    if isinstance(glance.source, list | tuple):
        return {"image_id", "bbox"} <= set(glance.source[0])
    return glance.suffix in JSON_SUFFIXES and glance.has(b'"image_id"', b'"bbox"')


def _has_telling_keys(glance: Glance) -> bool:
    """Whether COCO's results also give a video, model, split or angle, which only a table can account for."""
    if isinstance(glance.source, list | tuple) and glance.source and isinstance(glance.source[0], dict):
        keys = set(glance.source[0])
    elif glance.head.startswith(b"[") or glance.suffix in (".jsonl", ".ndjson"):
        keys = {key.decode() for key in re.findall(rb'"(\w+)"\s*:', glance.head[:1024])}
    else:
        return False
    if (
        not keys >= {"image_id", "category_id", "bbox"}
        or keys <= USUAL_KEYS
        or keys & {"segmentation", "keypoints", "poly"}
    ):
        return False
    from apmeter.formats.table.meanings import Meaning, meaning_of

    telling = {Meaning.PLACE, Meaning.RUN, Meaning.SPLIT, Meaning.ANGLE}
    return not telling.isdisjoint(map(meaning_of, keys - USUAL_KEYS))


def _is_labelme(glance: Glance) -> bool:
    # With sorted keys, the embedded picture comes before the shapes.
    has_key = glance.has(b'"shapes":') or glance.has(b'"imageData":')
    return glance.suffix == ".json" and has_key and not glance.has(b'"images":')


def _is_label_studio(glance: Glance) -> bool:
    keys = (b'"from_name"', b'"original_width"', b'"annotations"', b'"rectanglelabels"', b'"polygonlabels"')
    is_list = glance.head.startswith(b"[")
    return glance.suffix == ".json" and any(map(glance.has, keys if is_list else keys[:1]))


def _is_imagenet(glance: Glance) -> bool:
    """Any lone text file but one image's labels, which have five or six fields, or a list of pictures."""
    fields = glance.first_line.replace(b";", b" ").split()
    is_list = bool(fields) and split_name(fields[-1].decode(errors="replace")).extension != ""
    return glance.suffix == ".txt" and not (glance.is_folder or is_list or len(fields) in (5, 6))


FORMATS = {
    "arrays": Format("arrays.reader.read_arrays", lambda s: s.suffix == "arrays"),
    "yolo-ndjson": Format(
        "yolo.ndjson.read_ndjson",
        lambda s: s.suffix in JSON_SUFFIXES[1:] and re.match(rb'\{[^\n]*"type"\s*:\s*"dataset"', s.head),
    ),
    "matlab": Format("people.matlab.read_matlab", lambda s: s.suffix == ".mat", False),
    "odgt": Format(
        "people.odgt.read_odgt", lambda s: s.suffix == ".odgt" or s.has(b'"gtboxes"') or s.has(b'"dtboxes"')
    ),
    "labelme": Format("labelme.read_labelme", _is_labelme, False),
    "label-studio": Format("label_studio.read_label_studio", _is_label_studio),
    "cvat": Format("cvat.read_cvat", lambda s: s.suffix == ".xml" and s.has(b"<annotations")),
    "voc": Format("voc.read_voc", lambda s: s.suffix == ".xml", False),
    "dota-results": Format("dota.read_dota_results", lambda s: s.is_named(r"task[12]_.+\.txt"), False),
    "dota": Format(
        "dota.read_dota_labels", lambda s: s.suffix == ".txt" and re.match(DOTA_LINE, s.head), False
    ),
    "openimages": Format("table.reader.read_table", lambda s: s.has(b"ImageID", b"LabelName", b"XMin")),
    "table": Format("table.reader.read_table", _is_table),
    "coco": Format("coco.reader.read_coco", lambda s: s.suffix in (*JSON_SUFFIXES, "")),
    "voc-results": Format(
        "voc_results.read_voc_results", lambda s: s.is_named(r"(.*_)?det_[^_]+_.+\.txt"), False
    ),
    "yolo": Format("yolo.reader.read_yolo", lambda s: s.suffix in (".yaml", ".yml", ".data"), False),
    "imagenet": Format("imagenet.read_imagenet_results", _is_imagenet),
    "text": Format("text_folder.read_text_folder", lambda s: s.suffix == ".txt", False),
}

TABLE_FORMATS = ("table", "openimages")
OTHER_NAMES = {
    **dict.fromkeys(("csv", "tsv", "jsonl", "parquet"), "table"),
    "ultralytics": "coco",
    "darknet": "yolo",
    "labelstudio": "label-studio",
    "open-images": "openimages",
}


class Found(NamedTuple):
    """A format's name, and what its reader is given."""

    name: str
    source: object
    shard: object = None
    """For one of a table's several files: what is given in place of its path."""

    def read(self, request: Request) -> Objects:
        module, function = FORMATS[self.name].reader.rsplit(".", 1)
        reader: Reader = getattr(import_module(f"apmeter.formats.{module}"), function)
        return reader(self.shard or self.source, request)


def format_of(glance: Glance, request: Request) -> str:
    """The forced or the recognised format."""
    given = request.forced_format and request.forced_format.lower()
    forced = one_of(given and OTHER_NAMES.get(given, given), tuple(FORMATS), request.flag("format"))
    name = forced or next((name for name, known in FORMATS.items() if known.claims(glance)), None)
    if name == "table" and not forced and request.options.get("class_agnostic") and _are_proposals(glance):
        return "table" if request.box_format else "coco"
    if name == "coco" and not forced and _has_telling_keys(glance):
        return "table"
    if name is None:
        raise InputError(
            f"The format of {glance.source} isn't recognised. Name it with {request.flag('format')}: "
            f"{', '.join(FORMATS)}.",
            "unknown-format",
        )
    return name
