"""Tells nested boxes from a flat table, COCO and Label Studio, by the start of the source."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from apmeter.errors import InputError
from apmeter.formats.coco.sections import begins_as_coco
from apmeter.formats.locate.glance import Glance
from apmeter.formats.locate.strays import head_of
from apmeter.formats.nested.documents import as_json, stream_of, with_maps_found
from apmeter.formats.nested.image_names import names_pictures
from apmeter.formats.nested.sites import Site, Sureness, dotted, levels_to, possible_sites
from apmeter.formats.table.roles import role_spelled
from apmeter.parsing.json.tree import Branch, JsonPath, TreeReading

LABEL_STUDIO = re.compile(
    rb'"(from_name|original_width|rectanglelabels|polygonlabels|completed_by)"'
    rb'|\A(?=.*"annotations")(?=.*"data"\s*:\s*\{)',
    re.DOTALL,
)
COCO_SECTIONS = frozenset({"info", "licenses", "images", "annotations", "categories"})
ITEMS_SAMPLED = 20


def is_nested(glance: Glance) -> bool:
    if glance.suffix == ".parquet":
        from apmeter.formats.nested.arrow import read_parquet_tree

        with suppress(InputError):
            root = read_parquet_tree(glance.files[0], lambda key: True, ITEMS_SAMPLED)
            return _holds_nested_boxes(root, False) is True and _has_inner_rows(root)
        return False
    source = glance.source
    if isinstance(source, list | tuple | Mapping):
        sample = dict(islice(source.items(), ITEMS_SAMPLED)) if isinstance(source, Mapping) else source[:ITEMS_SAMPLED]
        with suppress(InputError):
            return bool(sample) and _begins_nested(as_json(sample, ""), False) is not False
    if not isinstance(source, str | os.PathLike) or not glance.head:
        return False
    # The first images may have no boxes.
    verdicts = (_begins_nested(head, len(glance.files) > 1) for head in filter(None, map(head_of, glance.files)))
    return next((verdict for verdict in verdicts if verdict is not None), glance.head != b"[]" or len(glance.files) > 1)


def _has_inner_rows(root: Branch) -> bool:
    return any(site.holder.members or site.rows is not root.item for site in possible_sites(root) if site.holder is not root.item)


def _begins_nested(head: bytes, is_folder: bool) -> bool | None:
    """None if it is of the right shape, but has no boxes yet."""

    def tree(maps: set[JsonPath]) -> Branch:
        reading = TreeReading(maps, lambda key: True)
        reading.add(stream_of(head, ""), is_whole=False)
        return reading.tree("")

    if begins_as_coco(head) or LABEL_STUDIO.search(head):
        return False
    try:
        return _holds_nested_boxes(with_maps_found(tree, ""), is_folder)
    except InputError:  # The reader of the likeliest format says what is wrong.
        return b'"relative_coordinates"' in head


def _holds_nested_boxes(root: Branch, is_folder: bool) -> bool | None:
    assert root.item is not None
    site = min(possible_sites(root), key=lambda site: site.sureness, default=None)
    if site is None:
        return False
    sections = root.item.members
    if len(root.item) == 1 and sections.keys() & COCO_SECTIONS:
        records = [section.item.members for section in sections.values() if section.item]
        is_coco = any("image_id" in keys for keys in records) and "annotations" in sections
        if is_coco or site.sureness is Sureness.OTHER_NAME or dotted(site.holder) in ("annotations", "images") and not len(site.rows):
            return is_folder and not is_coco and None
    if site.sureness is Sureness.NO_BOXES:
        return None
    return not _is_flat(site, is_folder)


def _is_flat(site: Site, is_folder: bool) -> bool:
    """Whether each record has its image, class, score and box among its own keys."""
    rows = site.rows
    if any(rows.path) or any(level.parent and level.parent.keys for level in levels_to(rows)) or len(rows.path) > 2:
        return False
    roles = {role_spelled(name): member for name, member in rows.members.items() if not member.members}
    inner = {role_spelled(name) for member in rows.members.values() for name in member.members}
    has_name = "name" in roles and (not is_folder or names_pictures(roles["name"]))
    has_image = has_name or bool(roles.keys() & {"image", "image_id"})
    has_box = site.holder is rows or site.holder is roles.get("box")
    is_coco = "category_id" in rows.members and not is_folder
    return has_box and (is_coco or (has_image and not (inner - roles.keys()) & {"score", "class"}))
