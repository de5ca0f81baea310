"""Known tools whose files don't say what the four numbers are. Other tools' keys speak for themselves."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from apmeter.formats.table.roles import places_named


class KnownTool(NamedTuple):
    """Paths are dotted, and may be given by their ends."""

    name: str
    box: str
    """The list of four numbers, or the object that holds them."""
    signs: tuple[str, ...] = ()
    """Other paths that its files have."""
    layout: str = ""
    scale: float | None = None
    """What the coordinates run to across an image. None leaves pixels and fractions to be told apart."""
    layout_column: str = ""
    """A column that gives each box's layout, as in `BOX_MODES`."""
    harmless: tuple[str, ...] = ()
    class_holder: str = ""
    """An object whose only member, whatever its name, is the class."""
    unit_is_unsure: bool = False


VIA_SHAPE = "shape_attributes"
TOOLS = (
    KnownTool("Darknet", "relative_coordinates", layout="cxcywh", scale=1),
    # Its C++ interface writes the top left corner as center_x and center_y.
    KnownTool("Darknet", "objects.absolute_coordinates", ("frame_id", "center_x"), "xywh"),
    KnownTool("CreateML", "annotations.coordinates", ("coordinates.x", "label"), "cxcywh"),
    KnownTool("CreateML", "annotation.coordinates", ("coordinates.x", "label"), "cxcywh"),
    KnownTool("Detectron2", "bbox", ("bbox_mode",), layout_column="bbox_mode"),
    KnownTool("MegaDetector", "detections.bbox", ("file", "conf", "detection_categories"), "xywh", 1),
    KnownTool("VIA", VIA_SHAPE, layout="xywh", harmless=("size",), class_holder="region_attributes"),
    KnownTool("Roboflow", "predictions", ("x", "confidence", "image.width"), "cxcywh"),
    KnownTool("Roboflow", "", ("x", "confidence", "detection_id"), "cxcywh"),
    KnownTool("Qwen-VL", "bbox_2d", layout="xyxy", unit_is_unsure=True),
    KnownTool("Gemini", "box_2d", layout="yxyx", scale=1000),
)
BOX_MODES: Mapping[str, str] = MappingProxyType(
    {"0": "xyxy", "1": "xywh", "2": "xyxy", "3": "xywh"}
    | {f"{layout.upper()}_{unit}": layout for layout in ("xyxy", "xywh") for unit in ("ABS", "REL")}
)
"""Detectron2's BoxMode, by number and by name."""


def tool_of(box: str, paths: Sequence[str]) -> KnownTool:
    def fits(tool: KnownTool) -> bool:
        is_its_box = not tool.box or f".{box}".endswith(f".{tool.box}")
        return is_its_box and all(places_named(sign, paths) for sign in tool.signs)

    return next(filter(fits, TOOLS), KnownTool("", box, layout="xyxy" * ("xyxy" in box.lower())))
