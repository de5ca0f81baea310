"""Tells nested boxes from a flat table, COCO and Label Studio, by the start of the source."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from itertools import islice, product

from apmeter.errors import InputError
from apmeter.formats.coco.sections import is_plainly_coco
from apmeter.formats.locate.glance import Glance
from apmeter.formats.nested.documents import as_json, stream_of, with_maps_found
from apmeter.formats.nested.image_names import names_pictures
from apmeter.formats.nested.sites import Site, Sureness, last_key, levels_to, possible_sites
from apmeter.formats.request import Request
from apmeter.formats.table.roles import UNUSED, role_spelled
from apmeter.parsing.files import streamed
from apmeter.parsing.json.stream import JsonStream
from apmeter.parsing.json.tree import Branch, JsonPath, TreeReading

LABEL_STUDIO = re.compile(
    rb'"(from_name|original_width|rectanglelabels|polygonlabels|completed_by)"'
    rb'|\A(?=.*"annotations")(?=.*"data"\s*:\s*\{)',
    re.DOTALL,
)
COCO_SECTIONS = frozenset({"info", "licenses", "images", "annotations", "categories"})
ITEMS_SAMPLED = 20
HEAD_SIZES = (1 << 13, 1 << 22)
"""The second is for a file that begins with a long list of something else."""


class Verdict(Enum):
    OTHER = auto()
    UNKNOWN = auto()
    NO_BOXES_YET = auto()
    NESTED = auto()


def is_nested(glance: Glance) -> bool:
    is_empty = False
    with suppress(InputError):  # The reader of the likeliest format says what is wrong.
        for verdict in _verdicts(glance):
            if verdict in (Verdict.OTHER, Verdict.NESTED):
                return verdict is Verdict.NESTED
            is_empty |= verdict is Verdict.NO_BOXES_YET
        return is_empty
    return glance.has(b'"relative_coordinates"')  # Darknet doesn't escape the backslashes of Windows' paths.


def _verdicts(glance: Glance) -> Iterator[Verdict]:
    source, is_folder = glance.source, len(glance.files) > 1
    if isinstance(source, Mapping):
        yield _of_text(as_json(dict(islice(source.items(), ITEMS_SAMPLED)), ""), False)
    elif isinstance(source, list | tuple):
        yield _of_text(as_json(source[:ITEMS_SAMPLED], ""), False)
    elif glance.suffix == ".parquet":
        from apmeter.formats.nested.arrow import read_parquet_tree

        root = read_parquet_tree(glance.files[0], lambda key: True, ITEMS_SAMPLED)
        yield (
            _of_tree(root, False)
            if any(branch.members for branch in root.walk() if branch is not root.item)
            or any(site.rows is not root.item for site in possible_sites(root))
            else Verdict.OTHER
        )
    else:
        for path, size in product(glance.files, HEAD_SIZES[: 1 if is_folder else 2]):
            with streamed(path) as (file, _):
                head = memoryview(bytearray(size))
                count = JsonStream(file, path, 0).read_into(head)
            yield _of_text(head[:count].tobytes().decode(errors="replace").lstrip().encode(), is_folder)
            if count < size and not is_folder:
                return


def _of_text(head: bytes, is_folder: bool) -> Verdict:
    def tree(maps: set[JsonPath]) -> Branch:
        reading = TreeReading(maps, lambda key: True)
        reading.add(stream_of(head, ""), is_whole=False)
        return reading.tree("")

    start = head[: HEAD_SIZES[0]]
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
    if site is None or (site.sureness is Sureness.OTHER_NAME and sections.keys() & COCO_SECTIONS):
        return Verdict.UNKNOWN
    if site.sureness is Sureness.NO_BOXES:
        is_section = (
            not is_folder and site.rows.parent in sections.values() and last_key(site.rows) in COCO_SECTIONS
        )
        return Verdict.OTHER if is_section else Verdict.NO_BOXES_YET
    return Verdict.OTHER if _is_flat(site, is_folder) else Verdict.NESTED


def _is_flat(site: Site, is_folder: bool) -> bool:
    """Whether each record has its image, class, score and box among its own keys."""
    rows = site.rows
    if (
        any(rows.path)
        or any(level.parent and level.parent.keys for level in levels_to(rows))
        or len(rows.path) > 2
    ):
        return False
    roles = {role_spelled(name): member for name, member in rows.members.items() if not member.members}
    inner = {role_spelled(name) for member in rows.members.values() for name in member.members}
    has_name = "name" in roles and (not is_folder or names_pictures(roles["name"]))
    has_image = has_name or bool(roles.keys() & {"image", "image_id"})
    has_box = site.holder is rows or site.holder is roles.get("box")
    is_coco = "category_id" in rows.members and not is_folder
    return has_box and (is_coco or (has_image and not (inner - roles.keys()) & {"score", "class"}))


def format_with_names(name: str | None, glance: Glance, request: Request) -> str | None:
    """The format that takes the names in `columns`. An option for both sides passes over one that has none."""
    names = [column for column in request.named_columns.values() if column != UNUSED]
    is_own = request.given("columns") is not None
    are_there = bool(names) and all(column.rpartition(".")[2].encode() in glance.head for column in names)
    is_data_set = (
        name == "coco"
        and is_plainly_coco(glance.source, glance.head)
        and (
            (glance.head.startswith(b"{") and glance.suffix == ".json") or isinstance(glance.source, Mapping)
        )
    )
    if (
        name == "coco"
        and not is_data_set
        and (is_own or are_there or not is_plainly_coco(glance.source, glance.head))
    ):
        return "json"
    is_structured = glance.suffix in (".json", ".jsonl", ".ndjson") or isinstance(glance.source, list | tuple)
    if name == "table" and is_structured and any("." in column for column in names):
        return "json"
    if glance.suffix in (".txt", ".csv", ".tsv") and are_there and name != "openimages":
        return "table"
    if is_own and name not in ("table", "openimages", "json", "json-folder"):
        raise InputError(
            f"{request.flag('columns')} names the columns of a table or of nested JSON, and the "
            f"{request.side} side is read as {name or 'neither'}. Leave the option out, or pass "
            f"{request.flag('format')}.",
            "bad-option",
        )
    return name
