"""A truth whose rows go by name may spell one image in two ways, which would split its objects."""

import unicodedata
from collections.abc import Callable, Iterable

import numpy as np

from apmeter.base.phrases import examples
from apmeter.data.columns import Images, Objects
from apmeter.data.rows import chosen, inverse, moved
from apmeter.errors import InputError
from apmeter.join.file_names import INVISIBLE, MISSING, folded, split_name, tidy
from apmeter.join.lists import Listed
from apmeter.spelling import option

NO_LETTERS = INVISIBLE | dict.fromkeys(map(ord, " \t./\\"))


def with_one_spelling(truth: Objects) -> Objects:
    """Names that can only be one file become one image, under the first of them."""
    groups, sizes = _alike(truth.images, tidy), truth.images.sizes
    if sizes is not None:  # Pictures of different sizes are different files.
        groups = [group for group in groups if not np.ptp(sizes[group], axis=0).max() > 0]
    if not groups:
        return truth
    first = {place: group[0] for group in groups for place in group[1:]}
    order = [place for place in range(len(truth.images)) if place not in first]
    new = inverse(order, len(truth.images))
    places = [new[first.get(place, place)] for place in range(len(truth.images))]
    return moved(truth, chosen(truth.images, order), truth.classes, places)


def refuse_twins(truth: Listed[Images], truth_places: list[int], predicted: Iterable[int]) -> None:
    """a.jpg and A.jpg may be one file or two. Predictions that have each show that they are two."""
    groups = _alike(truth.items, lambda name: repr(split_name(folded(name))[:2]))
    places = set(predicted if groups else ()) - {MISSING}
    for group in groups:
        names = list(map(truth.items.name, group))
        extensions = {split_name(folded(name)).extension for name in names} - {""}
        if len(extensions) < len(group) and len({truth_places[place] in places for place in group}) > 1:
            raise InputError(
                f"{truth.source} has image names that differ only in spelling ({examples(names)}), and the "
                f"predictions don't have each. Spell them alike, or pass {option('as_is', True)} if they are "
                "separate images.",
                "ambiguous-image",
            )


def _alike(images: Images, spell: Callable[[str], str]) -> list[list[int]]:
    # A rough look at all the names as one text clears nearly every truth, far sooner than `spell` would.
    text = unicodedata.normalize("NFKC", "\n".join(map(str, images.ids))).casefold().replace("%20", "")
    text = text.translate(NO_LETTERS) + "\n"
    for extension in {split_name(images.name(place)).extension for place in (0, -1)}:
        text = text.replace(f"{extension}\n", "\n")
    if len(set(text.split("\n"))) == len(images) + 1:
        return []
    groups: dict[str, list[int]] = {}
    for place, key in enumerate(images.ids):
        groups.setdefault(spell(str(key)), []).append(place)
    return [group for group in groups.values() if len(group) > 1]
