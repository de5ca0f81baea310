"""hotcoco's quickest ways through Open Images and oriented boxes."""

import json
import os
from collections.abc import Iterator
from typing import Any

from benchmarks import scripts
from benchmarks.job import Figures, Job


def hotcoco_open_images(job: Job) -> Figures:
    from hotcoco import COCO, COCOeval, Hierarchy

    with job.timed():
        dataset = COCO.from_oid(job.truth)
        ids = {category["name"]: category["id"] for category in dataset.load_cats(dataset.get_cat_ids())}
        # Hierarchy.from_file would score the root as a class.
        with open(job.options["hierarchy"]) as file:
            links = [link for top in json.load(file)["Subcategory"] for link in _links(top)]
        parents = {
            ids.setdefault(child, len(ids) + 1): ids.setdefault(parent, len(ids) + 1)
            for child, parent in links
        }
        detections, hierarchy = dataset.load_res_oid(job.predictions), Hierarchy.from_parent_map(parents)
        evaluation = COCOeval(dataset, detections, "bbox", oid_style=True, hierarchy=hierarchy)
        evaluation.run()
    return [evaluation.get_results()["AP"]]


def _links(node: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for child in node.get("Subcategory", ()):
        yield child["LabelName"], node["LabelName"]
        yield from _links(child)


def hotcoco_beside_dota(job: Job) -> Figures:
    """It has neither DOTA's rules nor a reader of its results, so it scores the same boxes from JSON."""
    folder = os.path.dirname(job.truth)
    job.truth, job.predictions = (os.path.join(folder, name) for name in ("truth.json", "predictions.json"))
    return scripts.hotcoco(job)
