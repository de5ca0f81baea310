"""What the names of a table's columns mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from apmeter.data.columns import BoxFormat
from apmeter.formats.table.meanings import Meaning, meaning_of, plain

COCO_KEYS = frozenset({"image_id", "category_id"})

ROLES = {
    "image_id": "imageid imgid",
    "image": "filename imagename imagepath filepath imagefile imagefilename imgname imgpath "
    "image img file path stem frame frameid frameidx frameindex framenumber",
    "class_id": "categoryid classid labelid catid classindex classidx clsid",
    "class": "classname categoryname labelname class label category cls "
    "labels classes predclass predlabel predictedclass predictedlabel objectclass",
    "name": "name",
    "score": "score confidence conf probability prob scores",
    "box": "bbox box",
    "area": "area",
    "crowd": "iscrowd crowd isgroupof",
    "difficult": "difficult isdifficult",
    "ignore": "ignore",
    "image_width": "imagewidth imgwidth imgw",
    "image_height": "imageheight imgheight imgh",
    "width": "bboxwidth boxwidth bboxw boxw w width",
    "height": "bboxheight boxheight bboxh boxh h height",
    "left": "xmin x1 left xtl minx bboxleft bbleft bboxxmin bboxx1 x0",
    "top": "ymin y1 top ytl miny bboxtop bbtop bboxymin bboxy1 y0",
    "right": "xmax x2 right xbr maxx bboxright bboxxmax bboxx2",
    "bottom": "ymax y2 bottom ybr maxy bboxbottom bboxymax bboxy2",
    **{role: role for role in ("x3", "y3", "x4", "y4")},
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
    "x": "x bboxx boxx",
    "y": "y bboxy boxy",
    "segmentation": "segmentation",
    "keypoints": "keypoints",
}
"""Each role's spellings, the surest first, in lower case and without punctuation."""

UNUSED = "-"
KEPT = "kept "
OTHER = "other "
MOST_OTHERS = 1000
"""A table with more holds features."""
KEY_ROLES = ("image_id", "image", "class_id", "class")
COORDINATE_ROLES = ("left", "top", "right", "bottom", "centre_x", "centre_y", "x", "y", "width", "height")
FLAG_ROLES = ("crowd", "difficult", "ignore")
LIST_ROLES = ("box", "segmentation", "keypoints")


class BoxColumns(NamedTuple):
    roles: tuple[str, ...]
    layout: BoxFormat | None
    """None where the names leave it open."""


CORNERS = BoxColumns(("left", "top", "right", "bottom", "x3", "y3", "x4", "y4"), "xyxy")
"""x1, y1 ... x4, y4: an oriented box."""
BOXES = (
    CORNERS,
    BoxColumns(("left", "top", "right", "bottom"), "xyxy"),
    BoxColumns(("x", "y", "right", "bottom"), "xyxy"),
    BoxColumns(("centre_x", "centre_y", "width", "height"), "cxcywh"),
    BoxColumns(("left", "top", "width", "height"), "xywh"),
    BoxColumns(("x", "y", "width", "height"), None),
    BoxColumns(("box",), None),
)
BOX_ROLES = frozenset(role for box in BOXES for role in box.roles)


_ROLE_SPELLED = {spelling: role for role, spellings in ROLES.items() for spelling in spellings.split()}


def role_spelled(name: object) -> str | None:
    """The role that such a column has if no other takes it."""
    return _ROLE_SPELLED.get(plain(name))


def is_key(role: str) -> bool:
    """Whether its cells are read as they are, and not as numbers."""
    return role in KEY_ROLES or role.startswith(OTHER)


def find_roles(names: Iterable[Any], kept: Sequence[str] = ()) -> dict[str, Any]:
    """The name of the column that has each role. One that is `kept` as it is has the role "kept name"."""
    by_spelling = {plain(name): name for name in reversed(list(names))}
    roles = {}
    for role, spellings in ROLES.items():
        if found := [by_spelling[spelling] for spelling in spellings.split() if spelling in by_spelling]:
            roles[role] = found[0]
    for spellings in ("x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3", "x0 y0 x1 y1"):
        corners = spellings.split()
        if set(corners) <= by_spelling.keys() and (len(corners) > 4 or "right" not in roles):
            roles.update(zip(CORNERS.roles, map(by_spelling.get, corners), strict=False))
            break
    # Beside a box's own w and h, width and height are the image's.
    for side in ("width", "height"):
        if side in by_spelling and roles[side] != by_spelling[side]:
            roles.setdefault(f"image_{side}", by_spelling[side])
    if "name" in roles:
        name = roles.pop("name")
        if "image" not in roles and "image_id" not in roles:
            roles["image"] = name
        elif "class" not in roles:
            roles["class"] = name
        elif "class_id" not in roles and plain(roles["class"]) in ("class", "cls"):
            roles["class_id"], roles["class"] = roles["class"], name  # As Ultralytics' data frames have them.
    if (
        "species" in by_spelling
        and not roles.keys() & {"class", "class_id"}
        and "species" not in map(plain, kept)
    ):
        roles["class"] = by_spelling["species"]
    return roles | {KEPT + name: by_spelling[plain(name)] for name in kept if plain(name) in by_spelling}


def other_roles(names: Iterable[Any], roles: dict[str, Any]) -> dict[str, Any]:
    """The columns that have no role and aren't known to be harmless, as "other name"."""
    used = {name for role, name in roles.items() if not role.startswith(KEPT)}
    others = list(islice((name for name in dict.fromkeys(names) if name not in used), MOST_OTHERS))
    return {OTHER + str(name): name for name in others if meaning_of(name) is not Meaning.HARMLESS}


def find_box(roles: dict[str, Any]) -> BoxColumns | None:
    return next((box for box in BOXES if all(role in roles for role in box.roles)), None)


def size_roles(roles: Iterable[str]) -> tuple[str, str] | None:
    pairs = (("image_width", "image_height"), ("width", "height"))
    return next((pair for pair in pairs if set(pair) <= set(roles)), None)


def is_table(names: Iterable[Any]) -> bool:
    roles = find_roles(names)
    return find_box(roles) is not None and ("image" in roles or "image_id" in roles)


def names_a_box(head: bytes) -> bool:
    """Whether the words at the start of a file include those of a table's columns."""
    return is_table(re.findall(r"[A-Za-z]\w*", head.decode(errors="replace")))


def places_named(name: str, header: Sequence[Any]) -> list[int]:
    """As written, or else in another spelling, or else as the end of a dotted path."""
    texts = list(map(str, header))
    return (
        [place for place, text in enumerate(texts) if text == name]
        or [place for place, text in enumerate(texts) if text.endswith(f".{name}")]
        or [place for place, text in enumerate(texts) if plain(text) == plain(name)]
    )


def respelled(header: Sequence[Any], by_name: Mapping[str, str], spellings: Sequence[Any] = ()) -> list[Any]:
    """The header, or its `spellings`, with the user's columns in their roles and their rivals harmless."""
    names = list(spellings or header)
    if not by_name:
        return names
    displaced = set(by_name) | {f"{role}_id" for role in by_name} | {r.removesuffix("_id") for r in by_name}
    if box_roles := BOX_ROLES & {role for role, name in by_name.items() if name != UNUSED}:
        available = box_roles | find_roles(names).keys()
        box = next((box.roles for box in BOXES if box_roles <= set(box.roles) <= available), ())
        displaced |= BOX_ROLES - set(box)
    taken = {name for role, name in find_roles(names).items() if role in displaced}
    for place, name in enumerate(names):
        # Beside a box's own sides, these two are the image's.
        is_size = plain(name) in ("width", "height")
        if (role_spelled(name) in displaced or name in taken) and not is_size:
            names[place] = f"unnamed {place}"
    for role, name in by_name.items():
        if name != UNUSED and len(places := places_named(name, header)) == 1:
            names[places[0]] = ROLES.get(role, role).split()[0]
    return names
