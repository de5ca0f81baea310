"""The formats by name, and how each is recognised. A reader is imported only when it is needed."""

import re
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import NamedTuple, TypeAlias

from apmeter.data.columns import Objects
from apmeter.errors import InputError
from apmeter.formats.coco.sections import is_plainly_coco
from apmeter.formats.locate.glance import Glance
from apmeter.formats.request import Request, one_of
from apmeter.join.file_names import split_name

Reader: TypeAlias = Callable[..., Objects]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DOTA_LINE = rb"(?i)imagesource:|gsd:|([-+.\de]+(,\d+)?[ \t,;]+){8}[^-+.,;\d\s]"
KITTI_LINE = (
    rb"(?i)[a-z][a-z_ /-]*\d*([ \t,;]+[-+]?([.\d]++(,\d++(?=[ \t;]|$))?(e[-+]?\d+)?|nan|inf)){14,15}[ \t,;]*"
)
ROW_SUFFIXES = (".txt", ".csv", ".tsv", ".log", ".out")
YOLO_LINE = rb"\d+(\.0*)?\s+0?\.\d"
SCORE_LAST = rb"([\s,;]+[1-9][\d.]*+){2}[\s,;]+0?\.\d+[\s,;]*$"
ROW_OF_NUMBERS = rb"\d[ \t,;|]++(-?[\d.]++[ \t,;|]++){2}-?\d"
PADDLE_LINE = rb'(?i)\.[a-z]{3,4}"?[ \t,;]+\S.*\.xml\W*$'
USUAL_KEYS = frozenset({"id", "image_id", "file_name", "category_id", "bbox", "score", "area", "iscrowd"})
COCO_SHAPES = (b'"bbox"', b'"segmentation"', b'"keypoints"')


class Format(NamedTuple):
    reader: str
    """The module in this package and its function, which takes the source and a `Request`."""
    claims: Callable[[Glance], object]
    """Whether a source is in this format. The first format to claim it reads it."""
    one_file: bool = True
    """Whether it keeps every image in one file. A folder that holds only that file then stands for it."""
    arguments: tuple[str, ...] = ()
    """Any more that the reader takes."""


def _is_table(glance: Glance) -> bool:
    if glance.suffix in JSON_SUFFIXES:
        is_data_set = glance.suffix == ".json" and not glance.head.startswith(b"[")
        if is_data_set or (glance.has(b'"image_id"', b'"category_id"') and any(map(glance.has, COCO_SHAPES))):
            return False
    elif glance.suffix != ".txt" or glance.is_folder:
        return glance.suffix in (".csv", ".tsv", ".parquet", "table")
    return _has_header(glance)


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


def _is_nested(glance: Glance) -> bool:
    if glance.suffix not in (*JSON_SUFFIXES, ".parquet", ""):
        return False
    if len(glance.files) < 2 and is_plainly_coco(glance.source, glance.head):
        return False
    from apmeter.formats.nested.recognition import is_nested

    return is_nested(glance)


def _is_labelme(glance: Glance) -> bool:
    # With sorted keys, the embedded picture comes before the shapes.
    has_key = glance.has(b'"shapes":') or glance.has(b'"imageData":')
    return glance.suffix == ".json" and has_key and not glance.has(b'"images":')


def _is_label_studio(glance: Glance) -> bool:
    keys = (b'"from_name"', b'"original_width"', b'"annotations"', b'"rectanglelabels"', b'"polygonlabels"')
    is_list = glance.head.startswith(b"[")
    return glance.suffix == ".json" and any(map(glance.has, keys if is_list else keys[:1]))


def _may_be_rows(glance: Glance) -> bool:
    """Not YOLO's labels, nor a table with a header, so that those import no more than they need."""
    if glance.suffix not in ROW_SUFFIXES or re.match(YOLO_LINE, glance.first_line):
        return False
    return glance.suffix == ".txt" or not _has_header(glance)


def _has_header(glance: Glance) -> bool:
    return _names_a_box(glance.head, is_json=glance.suffix in JSON_SUFFIXES)


@lru_cache(1)
def _names_a_box(head: bytes, is_json: bool) -> bool:
    from apmeter.formats.table.roles import names_a_box

    # The words in a row, such as img/a.jpg and the class box, are no columns' names.
    lines = (line for line in head.splitlines() if not re.search(ROW_OF_NUMBERS, line))
    return names_a_box(head if is_json else b"\n".join(lines))


def _rows_of(tool: str, one_file: bool = True) -> Format:
    def claims(glance: Glance) -> bool:
        if not _may_be_rows(glance):
            return False
        from apmeter.formats.rows.recognition import has_layout

        return has_layout(glance, tool)

    return Format("rows.reader.read_bare_rows", claims, one_file, (tool,))


def _is_imagenet(glance: Glance) -> bool:
    """A lone text file that is empty, or has an image, a whole number and five more numbers a line."""
    line = rb"[^\s,;]+[\s,;]+\d+([.,]0*(e\+\d+)?)?([\s,;]+[-+.\d][-+.\deE]*+(,\d+)?){5}[\s,;]*|"
    if glance.suffix != ".txt" or glance.is_folder or not re.fullmatch(line, glance.first_line):
        return False
    # Between commas alone, 196,263 is two fields and no decimal.
    is_longer = re.fullmatch(rb"([^\s,;]+,){7,}[^\s,;]+", glance.first_line)
    return not (is_longer or re.search(SCORE_LAST, glance.first_line))


def _are_unknown_rows(glance: Glance) -> bool:
    """A CSV without a header, or any lone text file but one image's labels or a list of pictures."""
    if glance.suffix in (".csv", ".tsv") and _may_be_rows(glance):
        from apmeter.formats.rows.samples import has_no_header

        return has_no_header(glance.head)
    if glance.suffix != ".txt" or glance.is_folder or _has_header(glance):
        return False
    fields = glance.first_line.replace(b";", b" ").split()
    is_list = bool(fields) and split_name(fields[-1].decode(errors="replace")).extension != ""
    is_known = _is_imagenet(glance) or FORMATS["voc-results"].claims(glance)
    return not (is_list or is_known or len(fields) in (5, 6))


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
    "nuscenes": Format("nuscenes.truth.read_tables", lambda s: s.suffix == "nuscenes", False),
    "nuscenes-results": Format(
        "nuscenes.submission.read_submission",
        lambda s: (
            s.suffix == "nuscenes-results"
            or (s.has(b'"results"') and (s.has(b'"detection_name"') or s.has(b'"use_lidar"')))
        ),
    ),
    "labelme": Format("labelme.read_labelme", _is_labelme, False),
    "json-folder": Format("nested.reader.read_nested", lambda s: False, False),  # See `format_of`.
    "json": Format("nested.reader.read_nested", _is_nested),
    "label-studio": Format("label_studio.read_label_studio", _is_label_studio),
    "cvat": Format("cvat.read_cvat", lambda s: s.suffix == ".xml" and s.has(b"<annotations")),
    "voc": Format("voc.read_voc", lambda s: s.suffix == ".xml", False),
    "kitti": Format(
        "driving.kitti.read_kitti",
        lambda s: s.suffix == ".txt" and re.fullmatch(KITTI_LINE, s.first_line),
        False,
    ),
    "dota-results": Format("dota.read_dota_results", lambda s: s.is_named(r"task[12]_.+\.txt"), False),
    "dota": Format(
        "dota.read_dota_labels", lambda s: s.suffix == ".txt" and re.match(DOTA_LINE, s.head), False
    ),
    "openimages": Format("table.reader.read_table", lambda s: s.has(b"ImageID", b"LabelName", b"XMin")),
    **{tool: _rows_of(tool) for tool in ("keras-yolo3", "kaggle", "darknet-results", "retinanet")},
    **{tool: _rows_of(tool, one_file=False) for tool in ("mot", "visdrone", "widerface")},
    "paddle": Format(
        "rows.paddle.read_paddle_list", lambda s: s.suffix == ".txt" and re.search(PADDLE_LINE, s.first_line)
    ),
    "rows": Format("rows.reader.read_bare_rows", _are_unknown_rows, False),
    "table": Format("table.reader.read_table", _is_table),
    "coco": Format("coco.reader.read_coco", lambda s: s.suffix in (*JSON_SUFFIXES, "")),
    "voc-results": Format(
        "voc_results.read_voc_results", lambda s: s.is_named(r"(.*_)?det_[^_]+_.+\.txt"), False
    ),
    "yolo": Format("yolo.reader.read_yolo", lambda s: s.suffix in (".yaml", ".yml", ".data"), False),
    "imagenet": Format("imagenet.read_imagenet_results", _is_imagenet),
    "text": Format("text_folder.read_text_folder", lambda s: s.suffix == ".txt", False),
}

CUBOID_TABLE = "driving.tables.read_cuboid_table"
TABLE_FORMATS = ("table", "openimages")
OTHER_NAMES = {
    **dict.fromkeys(("csv", "tsv", "jsonl", "parquet"), "table"),
    "ultralytics": "coco",
    "darknet": "yolo",
    "keras-retinanet": "retinanet",
    "wider-face": "widerface",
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
        has_cuboids = self.name == "table" and request.wants("cuboids")
        module, function = (CUBOID_TABLE if has_cuboids else FORMATS[self.name].reader).rsplit(".", 1)
        reader: Reader = getattr(import_module(f"apmeter.formats.{module}"), function)
        return reader(self.shard or self.source, request, *FORMATS[self.name].arguments)


def format_of(glance: Glance, request: Request) -> str:
    """The forced or the recognised format."""
    given = request.forced_format and request.forced_format.lower()
    forced = one_of(given and OTHER_NAMES.get(given, given), tuple(FORMATS), request.flag("format"))
    name = forced or next((name for name, known in FORMATS.items() if known.claims(glance)), None)
    if not forced and name in ("json", "coco", "rows") and request.wants("cuboids"):
        from apmeter.formats.driving.tables import are_cuboid_records

        name = "table" if are_cuboid_records(glance) else name
    if not forced and _takes_order(glance, name, request):
        return "rows"
    if name in ("rows", "text") and not (forced or glance.is_folder):
        from apmeter.formats.rows.samples import has_a_header

        name = "table" if has_a_header(glance.head) else name
    if request.named_columns and not forced:
        from apmeter.formats.nested.recognition import format_with_names

        name = format_with_names(name, glance, request)
    if name == "json" and glance.is_folder and glance.suffix == ".json":
        return "json-folder"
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


def _takes_order(glance: Glance, name: str | None, request: Request) -> bool:
    """Whether `columns` gives the order of these rows. One for both sides passes over a known format."""
    chosen = request.columns
    if not (chosen and chosen.in_order and glance.suffix in ROW_SUFFIXES):
        return False
    from apmeter.formats.rows.recognition import has_their_width, keeps_boxes_together

    if keeps_boxes_together(name):
        return False
    if request.given("columns") is not None:
        return True
    is_open = name in (None, "rows", "imagenet", "table", "text") and _may_be_rows(glance)
    return (is_open or has_their_width(glance, chosen)) and not _has_header(glance)
