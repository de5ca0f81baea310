"""Tells nested boxes from a flat table, COCO and Label Studio, by the start of the source."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from itertools import islice

from apmeter.errors import InputError
from apmeter.formats.coco.sections import is_plainly_coco
from apmeter.formats.locate.glance import Glance
from apmeter.formats.locate.strays import HEAD_SIZE, head_of
from apmeter.formats.nested.documents import as_json, stream_of, with_maps_found
from apmeter.formats.nested.naming import names_pictures
from apmeter.formats.nested.sites import Site, Sureness, last_key, levels_to, possible_sites
from apmeter.formats.request import Request
from apmeter.formats.table.roles import UNUSED, role_spelled
from apmeter.parsing.json.stream import open_json
from apmeter.parsing.json.tree import Branch, JsonPath, TreeReading

LABEL_STUDIO = re.compile(
    rb'"(from_name|original_width|rectanglelabels|polygonlabels|completed_by)"'
    rb'|\A\[(?=.*"annotations")(?=.*"data"\s*:\s*\{)',
    re.DOTALL,
)
COCO_SECTIONS = frozenset({"info", "licenses", "images", "annotations", "categories"})
ITEMS_SAMPLED = 20
LONG_HEAD_SIZE = 1 << 22
"""For a file that begins with a long list of something else."""


class Verdict(Enum):
    OTHER = auto()
    UNKNOWN = auto()
    NO_BOXES_YET = auto()
    """But it is no COCO file."""
    NESTED = auto()


def is_nested(glance: Glance) -> bool:
    is_empty = False
    with suppress(InputError):  # The reader of the likeliest format says what is wrong.
        for verdict in _verdicts(glance):
            if verdict in (Verdict.OTHER, Verdict.NESTED):
                return verdict is Verdict.NESTED
            is_empty |= verdict is Verdict.NO_BOXES_YET
        return is_empty
    # Darknet's file is invalid on Windows, since it doesn't escape the backslashes of paths.
    return glance.has(b'"relative_coordinates"')


def _verdicts(glance: Glance) -> Iterator[Verdict]:
    source = glance.source
    if isinstance(source, Mapping):
        yield _of_text(as_json(dict(islice(source.items(), ITEMS_SAMPLED)), ""), False)
    elif isinstance(source, list | tuple):
        yield _of_text(as_json(source[:ITEMS_SAMPLED], ""), False)
    elif glance.suffix == ".parquet":
        from apmeter.formats.nested.arrow import has_nested_columns, read_parquet_tree

        if has_nested_columns(glance.files[0]):
            yield _of_tree(read_parquet_tree(glance.files[0], lambda key: True, only_start=True), False)
    elif len(glance.files) > 1:
        yield from (_of_text(head_of(path), True) for path in glance.files)
    elif glance.files:
        yield _of_text(glance.head, False)
        if len(glance.head) > HEAD_SIZE // 4:
            with open_json(glance.files[0]) as stream:
                room = memoryview(bytearray(LONG_HEAD_SIZE))
                head = room[: stream.read_into(room)].tobytes()
            yield _of_text(head.decode(errors="replace").encode(), False)


def _of_text(head: bytes, is_folder: bool) -> Verdict:
    def tree(maps: set[JsonPath]) -> Branch:
        reading = TreeReading(maps, lambda key: True)
        reading.add(stream_of(head, ""), is_whole=False)
        return reading.tree("")

    start = head[:HEAD_SIZE]
    if (b'"' in start and is_plainly_coco(None, start)) or LABEL_STUDIO.search(start):
        return Verdict.OTHER
    return _of_tree(with_maps_found(tree, ""), is_folder)


def _of_tree(root: Branch, is_folder: bool) -> Verdict:
    site = min(possible_sites(root), key=lambda site: site.sureness, default=None)
    sections = root.item.members if root.item is not None and len(root.item) == 1 else {}
    keys = {name: section.item.members.keys() for name, section in sections.items() if section.item}
    # COCO's own lists of four are colours, skeletons and classes.
    is_faint = site is None or site.sureness >= Sureness.OTHER_NAME
    if "image_id" in keys.get("annotations", ()) or (is_faint and "id" in keys.get("images", ())):
        return Verdict.OTHER
    if site is None and _has_other_records(root):
        return Verdict.NO_BOXES_YET
    if site is None or (site.sureness is Sureness.OTHER_NAME and sections.keys() & COCO_SECTIONS):
        return Verdict.UNKNOWN
    if site.sureness is Sureness.NO_BOXES:
        is_section = site.rows.parent in sections.values() and last_key(site.rows) in COCO_SECTIONS
        return Verdict.OTHER if is_section and not is_folder else Verdict.NO_BOXES_YET
    return Verdict.OTHER if _is_flat(site, is_folder) else Verdict.NESTED


def _has_other_records(root: Branch) -> bool:
    """Then the message should list its keys, and not COCO's."""
    records = [branch for branch in root.walk() if branch.members and branch.path[1:] != ()]
    keys = {key for branch in root.walk() for key in branch.members}
    return bool(records) and not keys & {*COCO_SECTIONS, "category_id", "segmentation", "keypoints"}


def _is_flat(site: Site, is_folder: bool) -> bool:
    """Whether each record has its image, class, score and box among its own keys."""
    rows = site.rows
    is_keyed = any(level.parent and level.parent.keys for level in levels_to(rows))
    if is_keyed or rows.path not in ((None,), (None, None)):
        return False
    roles = {role_spelled(name): member for name, member in rows.members.items() if not member.members}
    inner = {role_spelled(name) for member in rows.members.values() for name in member.members}
    has_name = "name" in roles and (not is_folder or names_pictures(roles["name"]))
    has_image = has_name or bool(roles.keys() & {"image", "image_id"})
    has_box = site.holder is rows or site.holder is roles.get("box")
    is_coco = "category_id" in rows.members and not is_folder
    return has_box and (is_coco or (has_image and not (inner - roles.keys()) & {"score", "class"}))


def format_with_names(name: str | None, glance: Glance, request: Request) -> str | None:
    """The format that takes the names in `columns`. An option for both sides passes over any other."""
    names = [column for column in request.named_columns.values() if column != UNUSED]
    is_own = request.given("columns") is not None
    words = (rb"(?i)(?<!\w)%s(?!\w)" % re.escape(column.rpartition(".")[2].encode()) for column in names)
    are_there = bool(names) and all(re.search(word, glance.head) for word in words)
    if name == "coco":
        is_object = isinstance(glance.source, Mapping) or (glance.suffix, glance.head[:1]) == (".json", b"{")
        if not is_plainly_coco(glance.source, glance.head):
            return "json" if is_own or are_there or not glance.has(b'"images"') else name
        if (is_own or are_there) and not is_object:
            return "json"
    is_json = glance.head.startswith((b"{", b"[")) or isinstance(glance.source, list | tuple)
    if name == "table" and is_json and any("." in column for column in names):
        return "json"
    is_delimited = glance.suffix in (".csv", ".tsv") or (glance.suffix == ".txt" and not glance.is_folder)
    if is_delimited and (are_there or is_own) and name != "openimages":
        return "table"
    if is_own and name not in ("table", "openimages", "json", "odgt"):
        raise InputError(
            f"{request.flag('columns')} names the columns of a table or of nested JSON, but this side's "
            f"format is {name or 'unknown'}. Leave the option out, or pass {request.flag('format')}.",
            "bad-option",
        )
    return name
