"""Gives classes their names, and pairs the predicted ones with the truth's."""

import re
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from apmeter.base.phrases import counted, examples, quoted
from apmeter.data.columns import Classes, Key, as_key
from apmeter.data.rows import key_order
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING
from apmeter.join.hints import ClassList
from apmeter.join.lists import Listed
from apmeter.spelling import option

PUNCTUATION = " .,;:!?*\"'`\u2018\u2019\u201c\u201d\u3002"
"""What a sentence or Markdown leaves around a name. Not + or #, which end names of their own."""
UNSEEN = r"\x1b\[[\d;]*m|[\0\u200b\ufeff]"
PROMPT = "^((an? |the )?(photo|picture|image) of )?(an? |the )?"
LETTERS = 2
"""Names as short as this may be different classes in upper and lower case."""


def class_names(classes: Classes) -> list[str]:
    return [classes.name(index) for index in range(len(classes))]


def is_numbered(classes: Classes) -> bool:
    """Whether the classes are numbers and nothing else."""
    return not any(classes.names or ()) and all(isinstance(key, int) for key in classes.ids)


def takes_names_from(truth: Classes, listed: ClassList) -> bool:
    """Whether --classes is about the truth too, and not only about the order of the predicted classes."""
    if not truth.names or not any(truth.names):
        return True
    is_index = truth.first_index is not None or list(truth.names) == [str(key) for key in truth.ids]
    return is_index and set(truth.names).isdisjoint(listed.names)


def with_names(side: Listed[Classes], listed: ClassList) -> tuple[Classes, list[int]]:
    """The list's classes and then any others, and the side's places there: by number, code or name."""
    classes, first = side.items, side.items.first_index or 0
    listed_numbers = listed.numbers or range(first, first + len(listed.names))
    ids: list[Key] = list(listed.codes or listed_numbers)
    names = list(listed.names)
    place_of: dict[Key, int] = {}
    for keys in (listed.names, listed.codes or (), listed_numbers):
        place_of.update(zip(keys, range(len(keys)), strict=True))
    places = [place_of.get(key, MISSING) for key in classes.ids]
    if MISSING in places:
        loose = _grouped(Classes(ids, names), plain)
        for index, key in enumerate(classes.ids):
            found = loose.get(plain(key), []) if isinstance(key, str) and len(key) > LETTERS else []
            places[index] = found[0] if places[index] == MISSING and len(found) == 1 else places[index]
    strays = side.unplaced(places)
    if numbers := [key for index in strays if isinstance(key := classes.ids[index], int)]:
        raise InputError(
            f"{side.source} has class numbers ({examples(sorted(numbers))}) that {listed.source} lacks: "
            f"it numbers {counted(len(names), 'class')} from {min(listed_numbers)} to "
            f"{max(listed_numbers)}. Give the right list with {option('classes')}, or shift the predicted "
            f"numbers with {option('class_offset')}.",
            "class-not-listed",
        )
    for index in strays:
        places[index] = len(ids)
        ids.append(classes.ids[index])
        names.append(classes.name(index))
    return Classes(ids, names, first_index=first), places


def shifted(predictions: Listed[Classes], offset: int) -> Listed[Classes]:
    classes = predictions.items
    if not is_numbered(classes):
        raise InputError(
            f"{option('class_offset')} shifts class numbers, but {predictions.source} names its classes "
            f"({examples(class_names(classes))}). Leave the option out.",
            "bad-option",
        )
    return predictions.relisted(replace(classes, ids=[int(key) + offset for key in classes.ids]), None)


def pair_classes(truth: Listed[Classes], others: Classes, key: str | None = None) -> tuple[list[int], str]:
    """Each of the others' position among the truth's classes, or MISSING, and the key: "id" or "name"."""
    classes = truth.items
    by_id = dict(zip(classes.ids, range(len(classes)), strict=True))
    id_places = [by_id.get(other, MISSING) for other in others.ids]
    by_number = is_numbered(others) or (is_numbered(classes) and classes.first_index is None)
    # Names can be numbers too, as teeth's are.
    are_names = MISSING in id_places and set(class_names(others)) <= set(classes.names or ())
    if key == "id" or (key is None and by_number and not are_names):
        return id_places, "id"

    exact, loose = _grouped(classes, str), _grouped(classes, plain)
    place_of: dict[str, int] = {}
    places, predicted = [], set(class_names(others))
    for same_id, other, name in zip(id_places, others.ids, class_names(others), strict=True):
        found = exact.get(name) or loose.get(plain(name)) or loose.get(_unprompted(name))
        if found and name not in exact and len(name) <= LETTERS and classes.name(found[0]) in predicted:
            found = None  # A model that has both K and k, or A and A-, tells them apart.
        if not found:
            # A text id, such as a WordNet id, means the same on both sides. A number need not.
            places.append(same_id if isinstance(other, str) else MISSING)
        elif _holds(found, same_id):
            places.append(same_id)
        else:
            if name not in place_of:
                place_of[name] = found[0] if len(found) == 1 else _the_one(truth, found, name)
            places.append(place_of[name])
    return places, "name"


def counted_in_order(truth: Classes, as_listed: Sequence[int], others: Classes, order: str) -> list[int]:
    """Positions for numbers that count the truth's classes from 0: by id, by name or as listed."""
    keys = truth.ids if order == "contiguous" else [name.casefold() for name in class_names(truth)]
    place_of: dict[Key, int] = dict(enumerate(as_listed if order == "listed" else key_order(keys)))
    return [place_of.get(key, MISSING) for key in others.ids]


def with_more(classes: Classes, others: Classes, positions: Sequence[int]) -> Classes:
    """With some of the others at the end. Their own numbers stay only if they are all they have."""
    names = [others.name(position) for position in positions]
    return replace(
        classes,
        ids=[*classes.ids, *map(as_key, names)],
        names=classes.names and [*classes.names, *names],
        frequency=classes.frequency and [*classes.frequency, *[""] * len(names)],
    )


def told_apart(classes: Classes, truth: Listed[Classes]) -> Classes:
    """With the id after each name that repeats. The only one of them with objects keeps the plain name."""
    names = class_names(classes)
    if len(set(names)) == len(names):
        return classes
    has_objects = truth.relisted(classes, None).rows.tolist()
    repeats = Counter(names)
    owners = Counter(name for name, owns in zip(names, has_objects, strict=True) if owns)
    distinct = [
        name if repeats[name] == 1 or (owns and owners[name] == 1) else f"{name} (id {key})"
        for name, key, owns in zip(names, classes.ids, has_objects, strict=True)
    ]
    return replace(classes, names=distinct)


def spelled_twice(classes: Classes) -> list[list[str]]:
    """Where names are all that classes have, those that differ only as "Cat" and "cat" do."""
    if classes.names or is_numbered(classes):
        return []
    groups = _grouped(classes, plain).values()
    return [[classes.name(place) for place in group] for group in groups if len(group) > 1]


def plain(name: str) -> str:
    """Without the differences that are only spelling: "Traffic_light." is "traffic light"."""
    name = name if name.isprintable() else re.sub(UNSEEN, "", name)
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split()
    return " ".join(words).strip(PUNCTUATION) or " ".join(words)


def _unprompted(name: str) -> str:
    """A model that is asked for "a photo of a cat" answers in the same words."""
    return re.sub(PROMPT, "", plain(name))


def _grouped(classes: Classes, spell: Callable[[str], str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for place, name in enumerate(class_names(classes)):
        groups.setdefault(spell(name), []).append(place)
    return groups


def _holds(ascending: list[int], place: int) -> bool:
    return ascending[bisect(ascending, place) - 1] == place


def _the_one(truth: Listed[Classes], found: list[int], name: str) -> int:
    # Roboflow repeats a class's name for an empty parent class.
    found = [place for place in found if truth.rows[place]] or found[:1]
    if len(found) > 1:
        raise InputError(
            f"The class {quoted(name)} could be any of {len(found)} in {truth.source}, with the ids "
            f"{examples(truth.items.ids[place] for place in found)}. Give them different names, or pass "
            f"{option('join_classes_by', 'id')} if both sides use the same ids.",
            "ambiguous-class",
        )
    return found[0]
