"""Reads the options that say how the two sides join, and the lists that they name."""

from importlib import import_module
from typing import Any

from apmeter.formats.request import one_of
from apmeter.join.hints import Hints
from apmeter.options import (
    CLASS_ORDERS,
    IMAGE_JOIN_KEYS,
    IMAGE_ORDERS,
    JOIN_KEYS,
    UNKNOWN_IMAGES,
    UNPREDICTED_IMAGES,
    Options,
)
from apmeter.parsing.files import Folders
from apmeter.spelling import option

LISTS = {
    "images": ("images", "image_lists", "read_image_list"),
    "image_sizes": ("sizes", "image_lists", "read_image_sizes"),
    "exclude": ("exclude", "image_lists", "read_exclusions"),
    "classes": ("classes", "class_lists", "read_class_list"),
    "truth_classes": ("truth_classes", "class_lists", "read_class_list"),
    "pred_classes": ("pred_classes", "class_lists", "read_class_list"),
}
"""The options that name a list: the hint that each becomes, and the module and function that read it."""


def read_hints(options: Options) -> Hints:
    """What the options say about the join, with their files read."""
    given: dict[str, Any] = dict(options)
    lists = {}
    with Folders().reading(options.get("encoding")):
        for name, (hint, module, function) in LISTS.items():
            if given.get(name) is not None:
                reader = getattr(import_module(f"apmeter.formats.lists.{module}"), function)
                more = {"split": options.get("split")} if name == "image_sizes" else {}
                lists[hint] = reader(given[name], option(name), **more)

    def choice(name: str, choices: tuple[str, ...]) -> str | None:
        return one_of(given.get(name), choices, option(name))

    return Hints(
        **lists,
        unknown_images=choice("unknown_images", UNKNOWN_IMAGES),
        class_offset=options.get("class_offset") or 0,
        class_order=None if (order := choice("class_order", CLASS_ORDERS)) == "none" else order,
        image_offset=options.get("image_offset") or 0,
        image_order=choice("image_order", IMAGE_ORDERS),
        unpredicted_images=choice("unpredicted_images", UNPREDICTED_IMAGES),
        image_key=choice("join_images_by", IMAGE_JOIN_KEYS),
        class_key=choice("join_classes_by", JOIN_KEYS),
        as_is=options.get("as_is", False),
        class_agnostic=options.get("class_agnostic", False),
    )
