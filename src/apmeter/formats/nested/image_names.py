"""Settles which of a tree's values names the image: a member, a map's key, the file, or a position."""

from collections.abc import Sequence

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.errors import InputError
from apmeter.formats.locate.splits import split_called
from apmeter.formats.locate.strays import VIDEO_SUFFIXES
from apmeter.formats.nested.leaves import CLASS_ROLES, HIDDEN, IMAGE_ROLES, Leaf
from apmeter.formats.request import Request
from apmeter.formats.table.lacking import with_columns
from apmeter.formats.table.meanings import plain
from apmeter.formats.table.roles import role_spelled
from apmeter.join.classes import class_names
from apmeter.join.file_names import split_name
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch
from apmeter.spelling import option, passing

FILE, POSITION = "file", "position"
SAMPLED = 200


def first_values(branch: Branch) -> list[str]:
    """Some of its texts, each once."""
    places = branch.values[:SAMPLED][branch.kinds[:SAMPLED] == ValueKind.TEXT]
    return [str(branch.texts[int(place)]) for place in dict.fromkeys(places.tolist())]


def names_pictures(branch: Branch) -> bool:
    return bool(names := first_values(branch)) and all(split_name(name).extension for name in names)


def _are_splits(branch: Branch) -> bool:
    return all(split_called(name.lower()) for name in first_values(branch))


def settle_image(
    leaves: Sequence[Leaf],
    spellings: list[str],
    chosen: set[int],
    levels: Sequence[Branch],
    source: str,
    request: Request,
) -> int | None:
    """Changes `spellings` so that one level names the image, and returns its depth.

    `chosen` are the places of the leaves that the user has named.
    """
    row_depth = len(levels) - 1
    naming = [
        place
        for place, (leaf, spelling) in enumerate(zip(leaves, spellings, strict=True))
        if (leaf.keys or place in chosen) and _may_name_an_image(leaf, spelling, row_depth)
    ]
    keys = [
        place
        for place, leaf in enumerate(leaves)
        if leaf.name.startswith("key")
        and not leaf.keys
        and place not in chosen
        and spellings[place] != HIDDEN
    ]
    best = _best(leaves, [place for place in naming if place in chosen] or naming, keys, levels, request)
    depth = None if best is None else leaves[best].depth
    for place, leaf in enumerate(leaves):
        if place in chosen:
            continue
        if place == best:
            is_plain = role_spelled(spellings[place]) in IMAGE_ROLES and leaf.keys
            spellings[place] = spellings[place] if is_plain else "image"
        elif place in naming and depth is not None and leaf.depth != depth:
            spellings[place] = "video" if leaf.depth < depth and len(leaf.branch) > 1 else HIDDEN
        elif place in keys:
            spellings[place] = _other_key(leaf, depth, source, request)
        elif not leaf.keys or (place in naming and role_spelled(spellings[place]) == "name"):
            spellings[place] = HIDDEN
        elif plain(spellings[place]) == "id" and leaf.depth == depth != row_depth:
            is_taken = "image_id" in map(role_spelled, spellings) or "image" in request.named_columns
            spellings[place] = HIDDEN if is_taken else "image_id"
        elif role_spelled(spellings[place]) in CLASS_ROLES and leaf.depth < row_depth:
            inner = (
                spelling
                for other, spelling in zip(leaves, spellings, strict=True)
                if other.depth > leaf.depth
            )
            if leaf.depth < row_depth - 1 or {"name", *CLASS_ROLES} & set(map(role_spelled, inner)):
                spellings[place] = HIDDEN
    return depth


def _may_name_an_image(leaf: Leaf, spelling: str, row_depth: int) -> bool:
    role = role_spelled(spelling)
    return role in IMAGE_ROLES or (role == "name" and (leaf.depth < row_depth or names_pictures(leaf.branch)))


def _best(
    leaves: Sequence[Leaf], naming: list[int], keys: list[int], levels: Sequence[Branch], request: Request
) -> int | None:
    if naming and request.named_columns.keys() & set(IMAGE_ROLES):
        return naming[0]
    candidates = sorted([*naming, *keys], key=lambda place: (leaves[place].depth, place in keys))
    pictures = [place for place in candidates if names_pictures(leaves[place].branch)]
    if pictures:  # An inner level may repeat the name, and it has no value where an image has no boxes.
        return next((place for place in pictures if len(leaves[place].branch) > 1), pictures[-1])
    file = next(place for place, leaf in enumerate(leaves) if leaf.depth == 0 and leaf.name != POSITION)
    keys = [place for place in reversed(keys) if not _are_splits(leaves[place].branch)]
    # A name that the whole file has is its model's or its data set's, if the images are keys.
    naming = [place for place in naming if not keys or len(leaves[place].branch) > len(levels[0])]
    is_folder = len(levels[0]) > 1
    if naming or (keys and not is_folder):
        return (naming or keys)[0]
    ids = [
        place for place, leaf in enumerate(leaves) if leaf.keys == ("id",) and leaf.depth == len(levels) - 2
    ]
    if len(levels[-2]) > len(levels[0]) and not keys:  # A file has several lists of boxes.
        is_counted = not request.is_truth and request.options.get("image_order")
        positions = [place for place, leaf in enumerate(leaves) if leaf.name == POSITION and is_counted]
        return next(iter(positions or ids), None)
    return file


def _other_key(leaf: Leaf, image_depth: int | None, source: str, request: Request) -> str:
    """Boxes under different keys of one image may be of different classes, or of different models."""
    values = first_values(leaf.branch)
    if image_depth is None or leaf.depth == image_depth or len(np.unique(leaf.branch.values)) < 2:
        return HIDDEN
    if leaf.depth < image_depth and _are_splits(leaf.branch):
        return "split"
    if leaf.depth < image_depth and all(value.lower().endswith(VIDEO_SUFFIXES) for value in values):
        return "video"
    if leaf.depth > image_depth and all(map(str.isdigit, values)):
        return leaf.name if leaf.branch.parent and ValueKind.LIST in _entries(leaf) else HIDDEN
    are_classes = request.truth is not None and set(values) <= set(class_names(request.truth.classes))
    as_classes = with_columns({"class": leaf.name}, request)
    raise InputError(
        f"{source} groups its boxes under keys such as {examples(values)}. If those are classes, pass "
        f"{passing(as_classes)}. That option also takes video={leaf.name}, image={leaf.name}, or box=NAME "
        f"with a path through one key, such as {quoted(values[0])}.",
        "unused-column",
        as_classes if are_classes else None,
    )


def _entries(leaf: Leaf) -> set[int]:
    entries = leaf.branch.parent and leaf.branch.parent.item
    return entries.present if entries else set()


def no_image(source: str, names: Sequence[str], request: Request) -> InputError:
    by_order = f" If they are in the truth's order, pass {option('image_order', 'listed')}."
    return InputError(
        f"{source} has several lists of boxes, and no name or id of an image for each. It has "
        f"{examples(names, 30)}. Say which is the image with {request.flag('columns', 'image=NAME')}."
        + by_order
        * (not request.is_truth),
        "missing-column",
    )
