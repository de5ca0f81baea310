"""Gives a tree's values their roles. The image may be a member, a map's key, the file, or a position."""

import re

import numpy as np

from apmeter.base.phrases import examples, quoted
from apmeter.errors import InputError
from apmeter.formats.locate.splits import split_called
from apmeter.formats.locate.strays import VIDEO_SUFFIXES
from apmeter.formats.nested.leaves import (
    CLASS_ROLES,
    HIDDEN,
    IMAGE_ROLES,
    TreeLeaf,
    leaves_of,
    list_role,
    numbering,
    spelling_of,
)
from apmeter.formats.nested.sites import Site, levels_to, lone_key_holder, next_map
from apmeter.formats.nested.tools import KnownTool
from apmeter.formats.request import Request
from apmeter.formats.table.lacking import MOST_LISTED, refuse_unknown_names, with_columns
from apmeter.formats.table.meanings import Meaning, meaning_of
from apmeter.formats.table.roles import (
    FLAG_ROLES,
    KEPT,
    OTHER,
    UNUSED,
    find_roles,
    other_roles,
    places_named,
    respelled,
    role_spelled,
)
from apmeter.join.classes import class_names
from apmeter.join.file_names import split_name
from apmeter.parsing.json.fields import ValueKind
from apmeter.parsing.json.tree import Branch, NeedsMaps
from apmeter.spelling import option, passing

SAMPLED = 200


def _first_texts(branch: Branch) -> list[str]:
    places = branch.values[:SAMPLED][branch.kinds[:SAMPLED] == ValueKind.TEXT]
    return [str(branch.texts[int(place)]) for place in dict.fromkeys(places.tolist())]


def names_pictures(branch: Branch) -> bool:
    return bool(names := _first_texts(branch)) and all(split_name(name).extension for name in names)


def _are_splits(branch: Branch) -> bool:
    return all(split_called(name.lower()) for name in _first_texts(branch))


class Naming:
    """`file_names` are the names that the root's values would give to images."""

    def __init__(
        self, site: Site, tool: KnownTool, file_names: list[str], source: str, request: Request
    ) -> None:
        self._source, self._request, self._levels = source, request, levels_to(site.rows)
        self._row_depth = len(self._levels) - 1
        leaves = leaves_of(site)
        self.header = list(dict.fromkeys(leaf.name for leaf in leaves))
        self._keys = [leaf for leaf in leaves if not leaf.keys]
        self._file, self._position = numbering(self._levels, file_names, self.header)
        self._leaves = [*leaves, self._file, self._position]
        names = [leaf.name for leaf in self._leaves]
        lacks_keys = any(
            re.fullmatch(r"key\d*", name) and not self.leaf(name) for name in request.named_columns.values()
        )
        if lacks_keys and (holder := next_map(site.rows)) is not None:
            raise NeedsMaps(holder.path)
        refuse_unknown_names(names, source, request, settled=("box",))
        by_name = {role: name for role, name in request.named_columns.items() if role != "box"}
        spellings = [spelling_of(leaf, site, tool, self._row_depth) for leaf in self._leaves]
        self._spelling: dict[TreeLeaf, str] = dict(
            zip(self._leaves, respelled(names, by_name, spellings), strict=True)
        )
        self._chosen = {self.leaf(name) for name in by_name.values()}

        image = self._image()
        self.image_depth = image.depth
        self._spelling |= {
            leaf: self._beside(image, leaf) for leaf in self._leaves if leaf not in self._chosen
        }
        self.leaf_of = self._roles()
        """By role."""
        self._refuse_uneven_lists()
        if image not in self._chosen and self._may_hold_several_images(image):
            raise self._no_image()

    def leaf(self, name: str) -> TreeLeaf | None:
        places = places_named(name, [leaf.name for leaf in self._leaves]) if name != UNUSED else []
        return self._leaves[places[0]] if places else None

    def _names_an_image(self, leaf: TreeLeaf) -> bool:
        role = role_spelled(self._spelling[leaf])
        if role == "name":  # Beside a box it is more often the class.
            return leaf.depth < self._row_depth or names_pictures(leaf.branch)
        return role in IMAGE_ROLES

    def _image(self) -> TreeLeaf:
        named = list(filter(self._names_an_image, self._leaves))
        if chosen := [leaf for leaf in named if leaf in self._chosen]:
            return chosen[0]
        keys = [leaf for leaf in reversed(self._keys) if leaf not in self._chosen]
        outermost_first = sorted([*named, *keys], key=lambda leaf: leaf.depth)
        # An inner level may repeat the name, but it has no value where an image has no boxes.
        if pictures := [leaf for leaf in outermost_first if names_pictures(leaf.branch)]:
            return next((leaf for leaf in pictures if len(leaf.branch) > 1), pictures[-1])
        keys, file_count = [leaf for leaf in keys if not _are_splits(leaf.branch)], len(self._levels[0])
        # Above keys, a name that the whole file has is its model's or its data set's.
        named = [leaf for leaf in named if not keys or len(leaf.branch) > file_count]
        if named or (keys and file_count == 1):
            return (named or keys)[0]
        if file_count == 1 and (holder := lone_key_holder(self._levels[-1])) is not None:
            raise NeedsMaps(holder.path)
        if keys or len(self._levels[-2]) <= file_count:
            return self._file
        if not self._request.is_truth and self._request.options.get("image_order"):
            return self._position
        ids = (leaf for leaf in self._leaves if self._spelling[leaf] == "id" and leaf.depth < self._row_depth)
        return next(ids, self._file)

    def _beside(self, image: TreeLeaf, leaf: TreeLeaf) -> str:
        """A leaf's spelling, now that the image is known."""
        spelling = self._spelling[leaf]
        role = role_spelled(spelling)
        if leaf is image:
            return spelling if role == "image_id" else "filename"
        if leaf in self._keys:
            return self._other_key(leaf, image)
        if self._names_an_image(leaf) and leaf.depth < image.depth:
            return "video" if len(leaf.branch) > 1 else HIDDEN
        if self._names_an_image(leaf) and leaf.depth > image.depth:  # The table sees whether they agree.
            return spelling if role == "image" else "image"
        if spelling == "id" and leaf.depth == image.depth < self._row_depth and image not in self._chosen:
            return HIDDEN if "image_id" in map(role_spelled, self._spelling.values()) else "image_id"
        if role in ("name", *CLASS_ROLES) and leaf.depth < self._row_depth:
            inner = {role_spelled(name) for other, name in self._spelling.items() if other.depth > leaf.depth}
            is_class = role != "name" and leaf.depth >= image.depth and not inner & {"name", *CLASS_ROLES}
            return spelling if is_class else HIDDEN
        return spelling

    def _other_key(self, leaf: TreeLeaf, image: TreeLeaf) -> str:
        """Boxes under different keys may be of different classes, frames or models."""
        keys, request = _first_texts(leaf.branch), self._request
        if leaf.depth < image.depth and _are_splits(leaf.branch):
            return "split"
        if leaf.depth < image.depth and all(key.lower().endswith(VIDEO_SUFFIXES) for key in keys):
            return "video"
        numbers_the_boxes = leaf.depth == self._row_depth and all(map(str.isdigit, keys))
        if leaf.depth == image.depth or numbers_the_boxes or np.ptp(leaf.branch.values) == 0:
            return HIDDEN
        are_classes = request.truth is not None and set(keys) <= set(class_names(request.truth.classes))
        as_classes = with_columns({"class": leaf.name}, request)
        raise InputError(
            f"{self._source} groups its boxes under keys such as {examples(keys)}. If those are classes, "
            f"pass {passing(as_classes)}. That option also takes video={leaf.name}, image={leaf.name}, or "
            "box=PATH with one of the keys in the path.",
            "unused-column",
            as_classes if are_classes and not any(map(str.isdigit, keys)) else None,
        )

    def _roles(self) -> dict[str, TreeLeaf]:
        spelled: dict[str, TreeLeaf] = {}
        for leaf, spelling in self._spelling.items():
            # As in a CSV, a name that repeats stays a column of its own.
            while spelling in spelled and spelling != HIDDEN:
                spelling += " "
            spelled[spelling] = leaf
        roles = find_roles(spelled)
        kept = {KEPT + name: found for name in self._request.attributes if (found := self.leaf(name))}
        return {role: spelled[name] for role, name in (roles | other_roles(spelled, roles)).items()} | kept

    def _refuse_uneven_lists(self) -> None:
        """Lists that lie beside the boxes have become columns, so those that are left differ in length."""
        held = {role.removesuffix("_id") for role in (*self.leaf_of, *self._request.named_columns)}
        for leaf in self._leaves if len(self._levels[-1]) else ():
            role = list_role(leaf).removesuffix("_id")
            is_needed = role in ("score", "class", *FLAG_ROLES) and role not in held
            if is_needed or (leaf in self._chosen and leaf.branch.item is not None):
                raise InputError(
                    f"{self._source} doesn't have one value in {quoted(leaf.name)} for each box. Make the "
                    "lists equally long. If it is something else, pass "
                    f"{self._request.flag('columns', (role or 'ROLE') + '=' + UNUSED)}.",
                    "bad-record",
                )

    def _may_hold_several_images(self, image: TreeLeaf) -> bool:
        """Whether something within what was taken for one image could tell images apart."""
        classes = (self.leaf_of.get(role) for role in CLASS_ROLES)
        explained = {leaf.depth for leaf in (*self._keys, *self._chosen, *classes) if leaf}
        for depth in set(range(image.depth + 1, self._row_depth)) - explained:
            if np.bincount(self._levels[depth].places_in(self._levels[depth - 1]), minlength=1).max() > 1:
                return True
        if len(image.branch) > 1 or names_pictures(image.branch) or image.depth == self._row_depth:
            return False
        others = (leaf for role, leaf in self.leaf_of.items() if role.startswith(OTHER))
        return any(meaning_of(self._spelling[leaf]) is Meaning.UNKNOWN and _varies(leaf) for leaf in others)

    def _no_image(self) -> InputError:
        request = self._request
        by_order = f" If its lists are in the truth's order, pass {option('image_order', 'listed')}."
        return InputError(
            f"{self._source} seems to hold several images, and has no known name for them. It has "
            f"{examples(self.header, MOST_LISTED)}. Say which is the image with "
            f"{request.flag('columns', 'image=NAME')}, or image={self._file.name} if a file is one image."
            f"{'' if request.is_truth else by_order}",
            "missing-column",
        )


def _varies(leaf: TreeLeaf) -> bool:
    """As names or ids do, and measurements don't."""
    values = leaf.branch.values[~np.isnan(leaf.branch.values)]
    return len(np.unique(values)) > 1 and bool((np.floor(values) == values).all())
