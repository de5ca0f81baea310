"""Looks images up in a list, by id or by file name."""

from collections.abc import Sequence
from functools import cached_property
from operator import eq

from apmeter.data.columns import Images, Key
from apmeter.join.file_names import MISSING, NameIndex, all_names, cores, folded, split_name, without_zeros

IMAGE_KEYS = ("id", "name", "id or name")
"""By the last, text that is no id is a name."""


class ImageIndex:
    """One list of images, ready for other lists to be looked up in it."""

    def __init__(self, images: Images, source: str) -> None:
        self.images = images
        self.source = source
        self._by_id = dict(zip(images.ids, range(len(images)), strict=True))

    @cached_property
    def _by_name(self) -> NameIndex:
        return NameIndex(all_names(self.images), self.source)

    def keys_for(self, others: Images) -> tuple[str, ...]:
        """What could pair them, the likelier first. Two files may number the same names differently."""
        if _has_names(others) and _has_names(self.images):
            return ("name", "id") if _ids_are_stems(others) else ("name",)
        return ("id",) if _is_numbered(others) and _is_numbered(self.images) else IMAGE_KEYS

    def pair(self, others: Images, key: str | None = None) -> tuple[list[int], str]:
        """Each of the others' position here, or MISSING, and the one key that pairs most of them."""
        found = []
        for each in [key] if key else self.keys_for(others):
            places = {"name": self._by_names, "core": self._by_cores}.get(each, self._by_ids)(others)
            if each == "id or name" and MISSING in places:
                places = [
                    self._by_name.find(given) if place == MISSING and isinstance(given, str) else place
                    for place, given in zip(places, others.ids, strict=True)
                ]
                places = self.in_their_folders(list(map(str, others.ids)), places)
            found.append((places, each))
            if MISSING not in places:
                break
        return min(found, key=lambda pairing: pairing[0].count(MISSING))

    def stems_disagree(self, others: Images) -> bool:
        """Whether some of these ids are also the file names of other images."""
        names, ids = self.images.names, self.images.ids
        if not names or _has_names(others) or _are_named_after(names, ids):
            return False
        stems = [
            name.replace("\\", "/").rpartition("/")[2].partition(".")[0].lstrip("0") or "0" for name in names
        ]
        wanted = set(map(str, others.ids))
        return any(stem != key and stem in wanted for stem, key in zip(stems, map(str, ids), strict=True))

    def _by_ids(self, others: Images) -> list[int]:
        find = self._by_id.get
        return [find(key, MISSING) for key in others.ids]

    def _by_cores(self, others: Images) -> list[int]:
        """None pair if two images of one side have the same."""
        ours, theirs = cores(self.images), cores(others)
        is_clear = len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs)
        place_of = dict(zip(ours, range(len(ours)), strict=True)) if is_clear else {}
        return [place_of.get(core, MISSING) for core in theirs]

    def _by_names(self, others: Images) -> list[int]:
        # The same id with the same name settles it, even where names repeat.
        names = all_names(others)
        places = [
            place if place != MISSING and self.images.name(place) == name else self._by_name.find(name)
            for place, name in zip(self._by_ids(others), names, strict=True)
        ]
        return self.in_their_folders(names, places)

    def in_their_folders(self, names: list[str], places: list[int]) -> list[int]:
        """The sides may name all folders differently. But where some agree, the rest are other images."""
        agree = [
            _folders_agree(name, self.images.name(place))
            if place != MISSING and ("/" in name or "\\" in name)
            else None
            for name, place in zip(names, places, strict=True)
        ]
        if True in agree:
            return [
                MISSING if agrees is False else place for place, agrees in zip(places, agree, strict=True)
            ]
        return places


def _are_named_after(names: Sequence[str], ids: Sequence[Key]) -> bool:
    """A quick look for the usual case: each name is its id, between the same two texts."""
    stem, dot, extension = names[0].replace("%", "%%").rpartition(".")
    start = stem.rstrip("0123456789")
    if set(map(type, ids)) != {int}:
        return False
    line = f"{start}%0{(len(stem) - len(start)) * stem.startswith('0', len(start))}d{dot}{extension}\n"
    return line * len(ids) % tuple(ids) == "\n".join([*names, ""])


def _has_names(images: Images) -> bool:
    return images.names is not None and any(images.names)


def _is_numbered(images: Images) -> bool:
    return not _has_names(images) and str not in set(map(type, images.ids))


def _ids_are_stems(images: Images) -> bool:
    """Whether the ids merely repeat the names, as in a folder of files, and are no numbering of their own."""
    return all(
        str(key) in (name, stem := split_name(name).stem, without_zeros(stem))
        for key, name in zip(images.ids, all_names(images), strict=True)
    )


def _folders_agree(one: str, other: str) -> bool | None:
    """As far as both go. None if either has no folder."""
    if one == other:
        return True
    ours, theirs = (
        [each for each in split_name(folded(name)).folders[::-1] if each.strip(".")] for name in (one, other)
    )
    return all(map(eq, ours, theirs)) if ours and theirs else None
