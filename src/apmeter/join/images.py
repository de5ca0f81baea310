"""Pairs one side's images with another's, by id or by file name."""

from functools import cached_property

from apmeter.base.phrases import quoted
from apmeter.data.columns import Images
from apmeter.errors import InputError
from apmeter.join.file_names import MISSING, NameIndex, all_names, split_name, without_zeros


class ImageIndex:
    """One list of images, ready for other lists to be looked up in it."""

    def __init__(self, images: Images, source: str) -> None:
        self.images = images
        self.source = source
        self._by_id = dict(zip(images.ids, range(len(images)), strict=True))

    @cached_property
    def _by_name(self) -> NameIndex:
        return NameIndex(all_names(self.images), self.source)

    def pair(self, others: Images, key: str | None = None) -> tuple[list[int], str]:
        """Each of the others' position here, or MISSING, and the key that paired them: "id" or "name".

        One key serves the whole list. Names go first where both lists have them, since two files
        may number the same images differently.
        """
        key = key or ("name" if _has_names(others) and _has_names(self.images) else None)
        if key == "name":
            places = self._by_names(others)
            if MISSING in places and _ids_are_stems(others):
                return _better(places, "name", self._by_ids(others), "id")
            return places, "name"
        places = self._by_ids(others)
        if key is None and MISSING in places and not (_is_numbered(others) and _is_numbered(self.images)):
            return _better(places, "id", self._by_names(others), "name")
        return places, "id"

    def stems_disagree(self, others: Images, places: list[int]) -> bool:
        """Whether numbers that paired as ids would all pair as file stems too, but with other images."""
        if not (places and self.images.names) or _has_names(others) or MISSING in places:
            return False
        stems = ((split_name(self.images.name(place)).stem, self.images.ids[place]) for place in places[:8])
        if not any(stem.isdigit() and str(key) not in (stem, without_zeros(stem)) for stem, key in stems):
            return False
        try:
            by_name = self._by_names(others)
        except InputError:
            return False
        return MISSING not in by_name and by_name != places

    def _by_ids(self, others: Images) -> list[int]:
        find = self._by_id.get
        return [find(key, MISSING) for key in others.ids]

    def _by_names(self, others: Images) -> list[int]:
        # The same id with the same name settles it, even where names repeat.
        return [
            place if place != MISSING and self.images.name(place) == name else self._by_name.find(name)
            for place, name in zip(self._by_ids(others), all_names(others), strict=True)
        ]


def refuse_shared_places(others: Images, places: list[int], source: str, index: ImageIndex) -> None:
    """Two different images must not both be taken for one."""
    first: dict[int, int] = {}
    for position, place in enumerate(places):
        if place == MISSING or (earlier := first.setdefault(place, position)) == position:
            continue
        one, other = others.name(earlier), others.name(position)
        if one == other or _conflict(one, other):
            raise InputError(
                f"{source} has two images, {quoted(one)} and {quoted(other)}, that could both be "
                f"{quoted(index.images.name(place))} in {index.source}. "
                "Give them different names, or name them on both sides with their folder and extension.",
                "ambiguous-image",
            )


def _has_names(images: Images) -> bool:
    return images.names is not None and any(images.names)


def _is_numbered(images: Images) -> bool:
    return not _has_names(images) and str not in set(map(type, images.ids))


def _ids_are_stems(images: Images) -> bool:
    """Whether the ids merely repeat the names, as in a folder of files, and are no numbering of their own."""
    return all(
        str(key) in (name, without_zeros(split_name(name).stem), split_name(name).stem)
        for key, name in zip(images.ids, all_names(images), strict=True)
    )


def _better(first: list[int], first_key: str, second: list[int], second_key: str) -> tuple[list[int], str]:
    return (second, second_key) if second.count(MISSING) < first.count(MISSING) else (first, first_key)


def _conflict(one: str, other: str) -> bool:
    """Whether two names differ in a part that both have. "a" and "a.jpg" don't."""
    return any(a and b and a != b for a, b in zip(split_name(one), split_name(other), strict=True))
