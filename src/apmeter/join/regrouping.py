"""Renames and merges classes, and chooses some of them, as the options ask."""

from collections.abc import Collection, Sequence

from apmeter.base.phrases import examples
from apmeter.data.columns import Classes, Key, as_key
from apmeter.data.rows import chosen_classes, inverse
from apmeter.errors import Notice
from apmeter.join.classes import class_names, plain
from apmeter.join.file_names import MISSING
from apmeter.join.hints import Hints
from apmeter.join.lists import Paired
from apmeter.spelling import option


def places_of(classes: Classes, wanted: Collection[str]) -> dict[str, list[int]]:
    """The classes that each word stands for: by name, by name in another spelling, or else by id."""
    names = class_names(classes)
    indexes: list[dict[str, list[int]]] = [{}, {}, {}]
    for index, words in zip(indexes, (names, map(plain, names), map(str, classes.ids)), strict=True):
        for place, word in enumerate(words):
            index.setdefault(word, []).append(place)
    return {
        word: indexes[0].get(word) or indexes[1].get(plain(word)) or indexes[2].get(word, [])
        for word in wanted
    }


def new_names(classes: Classes, hints: Hints) -> list[str]:
    names, renamed = class_names(classes), dict(hints.class_map)
    for old, places in places_of(classes, renamed).items():
        for place in places:
            names[place] = renamed[old]
    return names


def merged(classes: Classes, hints: Hints) -> tuple[Classes, list[int]]:
    """Under their new names, and each one's new place. A name that the user gave twice is one class."""
    old, new = class_names(classes), new_names(classes, hints)
    spelling = {plain(name): name for _, name in hints.class_map}
    groups: dict[str | int, list[int]] = {}
    for place, name in enumerate(new):
        is_given = plain(name) in spelling or hints.truth_classes is not None
        groups.setdefault(spelling.get(plain(name), name) if is_given else place, []).append(place)
    ids: list[Key] = []
    names, places = [], [MISSING] * len(classes)
    for key, members in groups.items():
        names.append(key if isinstance(key, str) else new[key])
        ids.append(
            next((classes.ids[place] for place in members if old[place] == names[-1]), as_key(names[-1]))
        )
        for place in members:
            places[place] = len(ids) - 1
    frequency = chosen_classes(classes, [members[0] for members in groups.values()]).frequency
    return Classes(ids, classes.names and names, frequency, classes.first_index), places


def unused_names(hints: Hints, *sides: Classes) -> tuple[Notice, ...]:
    found = [places_of(classes, dict(hints.class_map)) for classes in sides]
    if not (unused := [old for old, _ in hints.class_map if not any(each[old] for each in found)]):
        return ()
    message = f"{option('class_map')} renames {examples(unused)}, which neither side has. Check the spelling."
    return (Notice("class-not-found", message),)


def only_chosen(classes: Classes, hints: Hints) -> tuple[Classes, list[int], tuple[Notice, ...]]:
    """The classes to score, each class's place among them, and a notice of any that isn't there."""
    found = places_of(classes, hints.only_classes)
    order = sorted({place for places in found.values() for place in places})
    message = (
        f"{option('only_classes')} names {examples(name for name in found if not found[name])}, which "
        f"neither side has. The classes are {examples(class_names(classes), 20)}."
    )
    notices = () if all(found.values()) else (Notice("class-not-found", message),)
    return chosen_classes(classes, order), inverse(order, len(classes)), notices


def through(places: Sequence[int] | None, onward: list[int]) -> list[int]:
    """Two moves as one. None is no move."""
    return onward if places is None else [MISSING if place == MISSING else onward[place] for place in places]


def of_chosen_classes(classes: Paired[Classes], hints: Hints, *, keeps_list: bool = False) -> Paired[Classes]:
    """The pairing in which only the chosen classes have a place."""
    if not hints.only_classes:
        return classes
    items, onward, unknown = only_chosen(classes.items, hints)
    if keeps_list:
        items, onward = classes.items, [MISSING if new == MISSING else old for old, new in enumerate(onward)]
    notices = (*(notice for notice in classes.notices if notice.code != "unknown-classes"), *unknown)
    return Paired(
        items, through(classes.truth_places, onward), through(classes.places, onward), classes.key, notices
    )
