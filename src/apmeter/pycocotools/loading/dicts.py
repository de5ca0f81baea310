"""The dicts of a `COCO`, which are built when first touched. Until then, evaluation takes a short cut."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, Self

from apmeter.pycocotools.hooks import is_overridden
from apmeter.pycocotools.loading.annotations import LOOK_UPS
from apmeter.pycocotools.loading.columns import Record, TruthFile
from apmeter.pycocotools.loading.results import Results

INDEXES = ("anns", "imgToAnns", "catToImgs")
DICTS = ("dataset", "imgs", *INDEXES)
_SCALARS = {int, float, str, bytes, bool, type(None)}


def _built_on_first_touch(name: str) -> Any:
    def build(dicts: "Dicts") -> Any:
        dicts._unpack()
        if name in INDEXES:
            dicts._index()
        return vars(dicts)[name]

    return cached_property(build)


class Dicts:
    """They come in two stages: `dataset` and `imgs` from the source, then the indexes of the annotations.

    Each is a plain attribute once it is built or assigned, and building never replaces one.
    """

    dataset: Record = _built_on_first_touch("dataset")
    imgs: dict[Any, Record] = _built_on_first_touch("imgs")
    anns: dict[Any, Record] = _built_on_first_touch("anns")
    imgToAnns: dict[Any, list[Record]] = _built_on_first_touch("imgToAnns")
    catToImgs: dict[Any, list[Any]] = _built_on_first_touch("catToImgs")
    _source: TruthFile | Results | None = None
    _unindexed: Sequence[Record] = ()
    """The annotations as they were listed when the index was asked for."""

    @cached_property
    def cats(self) -> dict[Any, Record]:
        return _by_id(self._categories())

    def _categories(self) -> list[Record]:
        if isinstance(self._source, TruthFile) and "dataset" not in vars(self):
            return self._source.categories
        categories: list[Record] = self.dataset.get("categories", [])
        return categories

    def _unpack(self) -> None:
        dataset: Record = {}
        if self._source is not None:
            dataset = self._source.dataset()
            self._source, self._unindexed = None, list(dataset["annotations"])
        vars(self).setdefault("dataset", dataset)
        vars(self).setdefault("imgs", _by_id(dataset.get("images", ())))
        vars(self).setdefault("cats", _by_id(dataset.get("categories", ())))

    def _index(self) -> None:
        for name, index in _indexes(self._unindexed, "categories" in self.dataset).items():
            vars(self).setdefault(name, index)
        self._unindexed = ()

    def _reindex(self) -> None:
        if untouched_source(self):
            vars(self).pop("cats", None)
            return
        dataset = self.dataset
        self._source, self._unindexed = None, list(dataset.get("annotations", ()))
        self.imgs, self.cats = _by_id(dataset.get("images", ())), _by_id(dataset.get("categories", ()))
        for name in INDEXES:
            vars(self).pop(name, None)
        if not _is_untouched(self, INDEXES):  # a subclass has made properties of them
            for name, index in _indexes(self._unindexed, "categories" in dataset).items():
                setattr(self, name, index)

    def __copy__(self) -> Self:
        self._unpack()
        self._index()  # two shallow copies share their dicts
        copied = type(self).__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copied = memo[id(self)] = type(self).__new__(type(self))
        vars(copied).update(_deep_copy(vars(self), memo))
        return copied


def untouched_source(coco: Any) -> TruthFile | Results | None:
    """What a `COCO` was read from, as long as nobody can have changed what its dicts would say."""
    return coco._source if _is_untouched(coco, DICTS) else None


def unindexed_annotations(coco: Any) -> Sequence[Record]:
    """All of a `COCO`'s annotations, if nobody can have changed its indexes; otherwise none."""
    return coco._unindexed if _is_untouched(coco, INDEXES) else ()


def _is_untouched(coco: Any, names: tuple[str, ...]) -> bool:
    return (
        isinstance(coco, Dicts)
        and vars(coco).keys().isdisjoint(names)
        and all(getattr(type(coco), name) is vars(Dicts)[name] for name in names)
        and not is_overridden(coco, *LOOK_UPS)
    )


def _by_id(records: Sequence[Record]) -> dict[Any, Record]:
    return {record["id"]: record for record in records if "id" in record}


def _indexes(annotations: Sequence[Record], has_categories: bool) -> dict[str, Any]:
    of_image, of_category = defaultdict(list), defaultdict(list)
    for record in annotations:
        of_image[record["image_id"]].append(record)
        if has_categories:
            of_category[record["category_id"]].append(record["image_id"])
    return {"anns": _by_id(annotations), "imgToAnns": of_image, "catToImgs": of_category}


def _deep_copy(value: Any, memo: dict[int, Any]) -> Any:
    """`deepcopy`, without its call for each number of each polygon."""
    copied: Any
    if id(value) in memo or type(value) not in (list, dict):
        return deepcopy(value, memo)
    copied = memo[id(value)] = value.copy()
    if type(value) is dict or not _SCALARS.issuperset(map(type, value)):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            if type(item) not in _SCALARS:
                copied[key] = _deep_copy(item, memo)
    return copied
