"""pycocotools' `COCO`: a data set or a set of results, and look-ups in it."""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

import numpy as np

from apmeter.base.arrays import Bytes
from apmeter.base.output import write_whole
from apmeter.errors import InputError
from apmeter.pycocotools import mask as maskUtils
from apmeter.pycocotools.hooks import hook, is_overridden, say
from apmeter.pycocotools.loading.annotations import indexed, to_rle
from apmeter.pycocotools.loading.columns import Record, TruthFile, TruthHeader, parsed
from apmeter.pycocotools.loading.dicts import Dicts, untouched_source
from apmeter.pycocotools.loading.kept_file import KeptFile
from apmeter.pycocotools.loading.results import Results, ResultsError
from apmeter.pycocotools.params import keys_of, plain

__all__ = ["COCO", "maskUtils"]


def _isArrayLike(obj: object) -> bool:
    return hasattr(obj, "__iter__") and hasattr(obj, "__len__") and getattr(obj, "ndim", 1) > 0


def _listed(ids: Any) -> Any:
    if ids is None:
        return []
    return ids if _isArrayLike(ids) and not isinstance(ids, str) else [ids]


class COCO(Dicts):
    """Annotations in COCO's format, from a file or a dict; with neither, an empty set to fill.

    A file is read into columns. Its dicts are built when one is first touched, and from then on they are
    what counts.
    """

    print_function: Callable[[str], object] = staticmethod(say)

    def __init__(
        self,
        annotation_file: Any = None,
        use_deepcopy: bool = False,
        print_function: Callable[[str], object] | None = None,
    ) -> None:
        if print_function is not None:
            self.print_function = print_function
        if annotation_file is None:
            return
        self.print_function("loading annotations into memory...")
        start = time.time()
        if isinstance(annotation_file, Mapping):
            self.dataset = dict(deepcopy(annotation_file) if use_deepcopy else annotation_file)
        else:
            with KeptFile.reading(os.fspath(annotation_file)) as file:
                self._read(file)
        self.print_function(f"Done (t={time.time() - start:0.2f}s)")
        self.createIndex()

    def _read(self, file: KeptFile) -> None:
        with suppress(InputError):
            self._source = TruthFile(file)
            return
        self.dataset = parsed(file)  # captions, say, or images without annotations
        if not isinstance(self.dataset, dict):
            raise ResultsError(f"{file.name} isn't a data set. Read results with loadRes.", "malformed-file")

    def createIndex(self) -> None:
        """Build `anns`, `imgs`, `cats`, `imgToAnns` and `catToImgs` afresh from `dataset`."""
        self.print_function("creating index...")
        self._reindex()
        self.print_function("index created!")

    def info(self) -> None:
        for key, value in self.dataset.get("info", {}).items():
            self.print_function(f"{key}: {value}")

    @hook
    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        """The ids of the annotations that pass every given filter. `areaRng` excludes both its ends."""
        found = _annotations_of(self, imgIds, catIds)
        if len(_listed(areaRng)):
            found = [record for record in found if areaRng[0] < record["area"] < areaRng[1]]
        if iscrowd is not None:
            found = [record for record in found if record.get("iscrowd", 0) == iscrowd]
        return [record["id"] for record in found]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of the categories that pass every given filter."""
        found = self._categories()
        for key, wanted in (("name", catNms), ("supercategory", supNms), ("id", catIds)):
            if values := plain(_listed(wanted)):
                found = [category for category in found if category.get(key) in values]
        return [category["id"] for category in found]

    @hook
    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of those of the images, or of all, that hold every one of the categories."""
        images, categories = _listed(imgIds), _listed(catIds)
        if not len(images) and not len(categories):
            source = untouched_source(self)
            return list(source.image_ids if isinstance(source, TruthFile) else self.imgs)
        found = set(images if len(images) else self.catToImgs.get(next(iter(categories)), ()))
        for category in list(categories)[0 if len(images) else 1 :]:
            found &= set(self.catToImgs.get(category, ()))
        return list(found)

    @hook
    def loadAnns(self, ids: Any = ()) -> list[Record]:
        return [self.anns[key] for key in _listed(ids)]

    def loadCats(self, ids: Any = ()) -> list[Record]:
        return [self.cats[key] for key in _listed(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        return [self.imgs[key] for key in _listed(ids)]

    def loadRes(self, resFile: Any, min_score: float = 0.0) -> "COCO":
        """Results for these images: a file, a list of dicts, or an array as `loadNumpyAnnotations` takes."""
        tell = getattr(self, "print_function", say)  # callers pass other libraries' objects as `self`
        tell("Loading and preparing results...")
        start = time.time()
        if isinstance(resFile, str | os.PathLike):
            with KeptFile.reading(resFile) as file:
                results = _results_for(self, file, min_score)
        else:
            records = self.loadNumpyAnnotations(resFile) if isinstance(resFile, np.ndarray) else resFile
            results = _results_for(self, list(records), min_score)
        tell(f"DONE (t={time.time() - start:0.2f}s)")
        loaded = COCO(print_function=vars(self).get("print_function"))
        loaded._source = results
        loaded.createIndex()
        return loaded

    def loadNumpyAnnotations(self, data: Any) -> list[Record]:
        """Results from an array whose rows are image id, x, y, width, height, score and category id."""
        self.print_function("Converting ndarray to lists...")
        if np.shape(data)[1:] != (7,):
            raise ResultsError(f"An array of results needs 7 columns, and its shape is {np.shape(data)}.")
        return [
            {"image_id": int(image), "bbox": box, "score": score, "category_id": int(category)}
            for image, *box, score, category in data.tolist()
        ]

    @hook
    def annToRLE(self, ann: Record) -> Record:
        """An annotation's polygons or RLE, as a compressed RLE."""
        return to_rle(ann, self.imgs)

    def annToMask(self, ann: Record) -> Bytes:
        """An annotation's polygons or RLE, as a (height, width) bitmap."""
        return maskUtils.decode(self.annToRLE(ann))

    def showAnns(self, anns: list[Record], draw_bbox: bool = False) -> int | None:
        """Draw annotations on matplotlib's current axes, or print captions."""
        if not len(anns):
            return 0
        if "caption" in anns[0]:
            print(*(record["caption"] for record in anns), sep="\n")
        else:
            from apmeter.pycocotools.drawing import draw

            draw(self, anns, draw_bbox)
        return None

    def download(self, tarDir: Any = None, imgIds: Any = ()) -> int | None:
        """Fetch the images, or all, from their "coco_url" into a folder, unless they are there."""
        if tarDir is None:
            self.print_function("Please specify target directory")
            return -1
        from apmeter.pycocotools.downloading import download

        download(self.loadImgs(imgIds) or list(self.imgs.values()), tarDir, self.print_function)
        return None

    # faster-coco-eval's names

    @staticmethod
    def load_json(json_file: Any, use_deepcopy: bool = False) -> Any:
        """What a JSON file holds, or a copy of a dict or list."""
        if not isinstance(json_file, str | os.PathLike):
            return deepcopy(json_file) if use_deepcopy else copy(json_file)
        with KeptFile.reading(json_file) as file:
            return parsed(file)

    def to_dict(self) -> Record:
        """The data set, with copies of its annotations and categories as the indexes now have them."""
        return {
            "info": {},
            **self.dataset,
            "images": list(self.imgs.values()),
            "annotations": [dict(record) for record in indexed(self)],
            "categories": [dict(category) for category in self.cats.values()],
        }

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """So that `dict(coco)` is `to_dict()`."""
        return iter(self.to_dict().items())

    def dump(self, output_file: str | os.PathLike[str]) -> None:
        """Write `to_dict()` as JSON."""
        write_whole(output_file, json.dumps(self.to_dict(), default=_as_json).encode())

    def getAnns(self, imgIds: Any = (), catIds: Any = ()) -> list[Record]:
        return _annotations_of(self, imgIds, catIds)

    def get_ann_ids(
        self, img_ids: Any = (), cat_ids: Any = (), area_rng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        return self.getAnnIds(img_ids, cat_ids, area_rng, iscrowd)

    def get_cat_ids(self, cat_names: Any = (), sup_names: Any = (), cat_ids: Any = ()) -> list[Any]:
        return self.getCatIds(cat_names, sup_names, cat_ids)

    def get_img_ids(self, img_ids: Any = (), cat_ids: Any = ()) -> list[Any]:
        return self.getImgIds(img_ids, cat_ids)

    def load_anns(self, ids: Any) -> list[Record]:
        return self.loadAnns(ids)

    def load_cats(self, ids: Any) -> list[Record]:
        return self.loadCats(ids)

    def load_imgs(self, ids: Any) -> list[Record]:
        return self.loadImgs(ids)

    @property
    def img_ann_map(self) -> dict[Any, list[Record]]:
        return self.imgToAnns

    @img_ann_map.setter
    def img_ann_map(self, index: dict[Any, list[Record]]) -> None:
        self.imgToAnns = index

    @property
    def cat_img_map(self) -> dict[Any, list[Any]]:
        return self.catToImgs

    @cat_img_map.setter
    def cat_img_map(self, index: dict[Any, list[Any]]) -> None:
        self.catToImgs = index


def _annotations_of(coco: COCO, image_ids: Any, category_ids: Any) -> list[Record]:
    images, categories = _listed(image_ids), set(plain(_listed(category_ids)))
    if len(images):
        found = [record for image in images for record in coco.imgToAnns.get(image, ())]
    else:
        found = list(coco.dataset.get("annotations", []))
    return [record for record in found if record["category_id"] in categories] if categories else found


def _as_json(value: Any) -> Any:
    """An RLE's counts, and the arrays and NumPy numbers that `loadRes` adds."""
    return value.decode() if isinstance(value, bytes) else value.tolist()


def _results_for(coco: COCO, given: KeptFile | list[Record], min_score: float) -> Results:
    source = untouched_source(coco)
    results = Results(given, source if isinstance(source, TruthFile) else TruthHeader.of(coco.dataset))
    if min_score:
        results = Results(
            [one for one in results.records() if one.get("score", 1) >= min_score], results.truth
        )
    named = results.image_ids()
    known = set(coco.getImgIds()) if source or is_overridden(coco, "getImgIds") else coco.imgs.keys()
    if not named <= known and not set(keys_of(named)) <= set(keys_of(known)):
        results.pair_by_name(named)
    return results
