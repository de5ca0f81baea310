"""What the names of a table's columns mean."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from apmeter.data.columns import BoxFormat

COCO_KEYS = frozenset({"image_id", "category_id"})

ROLES = {
    "image_id": "imageid imgid",
    "video": "video videoid videoname sequence sequenceid seq clip",
    "image": "filename imagename imagepath filepath imagefile imgname imgpath "
    "image img file path stem frame frameid frameidx frameindex framenumber",
    "class_id": "categoryid classid labelid catid classindex classidx clsid",
    "class": "classname categoryname labelname class label category cls",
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

KEPT = "kept "
KEY_ROLES = ("video", "image_id", "image", "class_id", "class")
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
    BoxColumns(("centre_x", "centre_y", "width", "height"), "cxcywh"),
    BoxColumns(("left", "top", "width", "height"), "xywh"),
    BoxColumns(("x", "y", "width", "height"), None),
    BoxColumns(("box",), None),
)


def plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).lower()))


def find_roles(names: Iterable[Any], kept: Sequence[str] = ()) -> dict[str, Any]:
    """The name of the column that has each role. One that is `kept` as it is has the role "kept name"."""
    by_spelling = {plain(name): name for name in reversed(list(names))}
    roles = {}
    for role, spellings in ROLES.items():
        if found := [by_spelling[spelling] for spelling in spellings.split() if spelling in by_spelling]:
            roles[role] = found[0]
    if {"x0", "y0", "x1", "y1"} <= by_spelling.keys() and "right" not in roles:
        corners = (by_spelling[spelling] for spelling in ("x0", "y0", "x1", "y1"))
        roles.update(zip(CORNERS.roles[:4], corners, strict=True))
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
    # Frames are numbered within their video. Any other image has a name of its own.
    if "image_id" in roles or not plain(roles.get("image")).startswith("frame"):
        roles.pop("video", None)
    return roles | {KEPT + name: by_spelling[plain(name)] for name in kept if plain(name) in by_spelling}


def find_box(roles: dict[str, Any]) -> BoxColumns | None:
    return next((box for box in BOXES if all(role in roles for role in box.roles)), None)


def size_roles(roles: Iterable[str]) -> tuple[str, str] | None:
    pairs = (("image_width", "image_height"), ("width", "height"))
    return next((pair for pair in pairs if set(pair) <= set(roles)), None)


def is_angle(name: object) -> bool:
    return plain(name) in ("angle", "theta", "rotation")


def is_table(names: Iterable[Any]) -> bool:
    roles = find_roles(names)
    return find_box(roles) is not None and ("image" in roles or "image_id" in roles)


def names_a_box(head: bytes) -> bool:
    """Whether the words at the start of a file include those of a table's columns."""
    return is_table(re.findall(r"[A-Za-z]\w*", head.decode(errors="replace")))
