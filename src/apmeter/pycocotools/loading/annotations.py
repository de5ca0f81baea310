"""Finds annotations among a `COCO`'s dicts, however their ids are spelled or repeated."""

from collections.abc import Iterable, Mapping
from typing import Any

from apmeter import rle
from apmeter.data.columns import Key
from apmeter.data.masks.column import LONGEST_SIDE
from apmeter.pycocotools import mask
from apmeter.pycocotools.hooks import is_overridden
from apmeter.pycocotools.loading.columns import Record
from apmeter.pycocotools.params import keys_of

LOOK_UPS = ("getAnnIds", "loadAnns")


def look_up(index: Mapping[Any, Any], key: Key) -> Any:
    """The entry for an id, be it written 1 or "1"; None if there is none."""
    return index.get(key) or index.get(str(key))


def of_images(coco: Any, image_ids: list[Any], category_ids: list[Any]) -> list[Record]:
    """The annotations of these images. Those of other categories may be among them."""
    if is_overridden(coco, *LOOK_UPS):
        ids = coco.getAnnIds(imgIds=image_ids, **({"catIds": category_ids} if category_ids else {}))
        if len(set(ids)) == len(ids):
            return list(coco.loadAnns(ids))
    index, by_id = coco.imgToAnns, coco.anns
    listed = [
        record
        for key in keys_of(image_ids)
        for spelling in {key: 0, str(key): 0}
        for record in index.get(spelling, ())
    ]
    if all(by_id.get(record.get("id")) is record for record in listed):
        return listed
    return _reconciled(listed, coco)


def indexed(coco: Any) -> list[Record]:
    """Every annotation, as `anns` has them unless ids are missing or repeated, which would lose some."""
    listed = coco.dataset.get("annotations", [])
    ids = {record["id"] for record in listed if "id" in record}
    return list(coco.anns.values()) if len(ids) == len(listed) else _reconciled(listed, coco)


def _reconciled(listed: list[Record], coco: Any) -> list[Record]:
    """`anns` and `imgToAnns` disagree. An edit of `anns` counts; an id that two annotations share doesn't."""
    by_id, records = coco.anns, []
    indexed: set[int] | None = None
    members: dict[Any, set[int]] = {}
    for record in listed:
        other = by_id.get(record.get("id"))
        if other is None:
            indexed = set(map(id, by_id.values())) if indexed is None else indexed
            if id(record) in indexed or record.get("id") is None:  # renumbered, and not deleted
                records.append(record)
            continue
        if (image := other.get("image_id")) not in members:
            members[image] = set(map(id, coco.imgToAnns.get(image, ())))
        records.append(record if id(other) in members[image] else other)
    return records


def category_keys(records: Iterable[Record]) -> list[Key]:
    return keys_of(record.get("category_id") for record in records)


def without_categories(records: Iterable[Record], unwanted: set[Key]) -> list[Record]:
    # Callers evaluate each category in turn, so plain ids are sifted before any other is spelled out.
    kept = [one for one in records if type(key := one.get("category_id")) is not int or key not in unwanted]
    return [one for one, key in zip(kept, category_keys(kept), strict=True) if key not in unwanted]


def to_rle(record: Record, images: Mapping[Any, Record]) -> Record:
    """An annotation's mask, with compressed counts."""
    shape = record["segmentation"]
    if isinstance(shape, dict):
        return shape if isinstance(shape["counts"], str | bytes) else rle.compress(shape)
    if getattr(shape, "ndim", 0) == 2:
        encoded: Record = rle.encode(shape)
        return encoded
    image = images.get(record["image_id"]) or look_up(images, keys_of([record["image_id"]])[0]) or {}
    height, width = image.get("height") or LONGEST_SIDE, image.get("width") or LONGEST_SIDE
    parts = shape if not len(shape) or hasattr(shape[0], "__len__") else [shape]
    if len(parts) == 1 and len(parts[0]) == 4 and list(parts[0]) == list(record.get("bbox", ())):
        return mask.merge(mask.frPyObjects(parts, height, width))
    return rle.from_polygons(parts, height, width)
