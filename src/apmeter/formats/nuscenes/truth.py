"""The truth of one split. Rows of other scenes are passed over as they are read."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apmeter.base.arrays import Flags, Floats, Indices
from apmeter.base.phrases import counted, examples
from apmeter.data.attributes import records
from apmeter.data.columns import Classes, Images, Objects, as_key
from apmeter.data.validate import not_finite
from apmeter.errors import InputError, Notice
from apmeter.formats.nuscenes.boxes import BOX_FIELDS, cuboids_of, places_among, refuse, require_cuboids
from apmeter.formats.nuscenes.names import CLASS_OF_CATEGORY, CLASSES, RACK, SAMPLE_ATTRIBUTES, STATES
from apmeter.formats.nuscenes.splits import choose_split, choose_version
from apmeter.formats.nuscenes.tables import NO_ROW, Table, Tables
from apmeter.formats.request import Request
from apmeter.parsing.json.fields import Field, FieldKind
from apmeter.parsing.keys import Keys

LIDAR = "LIDAR_TOP"
LONGEST_GAP = 1.5
"""In seconds, to each neighbour. Annotations that are further apart give no velocity."""
POINT_FIELDS = ("num_lidar_pts", "num_radar_pts")
ANNOTATION_FIELDS: list[str | Field] = [
    *("token", "sample_token", "instance_token", "prev", "next"),
    *BOX_FIELDS,
    *(Field(name, FieldKind.NUMBER, required=True) for name in POINT_FIELDS),
    Field("attribute_tokens", FieldKind.ANY, required=True),
    Field("visibility_token", FieldKind.KEY),
]


def read_tables(path: str, request: Request) -> Objects:
    if not request.is_truth:
        raise InputError(
            f"{path} holds nuScenes' tables, which are the truth. Give the truth first.", "swapped"
        )
    require_cuboids(path, request)
    tables = Tables(choose_version(path, request), request.threads)
    samples = _Samples(tables, request)
    annotations = _Annotations(tables, samples)
    table, categories = annotations.table, annotations.categories
    if not table.columns.passed:
        raise InputError(
            f"{table.path} is empty: the test split's labels aren't published. Score the val split.",
            "need-split",
        )
    labels = [CLASSES.index(CLASS_OF_CATEGORY.get(name, CLASSES[0])) for name in categories.values]
    is_class, is_rack = (
        np.array([name in names for name in categories.values], np.bool_)[categories.codes]
        for names in (CLASS_OF_CATEGORY, (RACK,))
    )
    rows = np.flatnonzero(is_class | is_rack)
    translation, size, rotation = (table.vectors(field.name, field.width)[rows] for field in BOX_FIELDS)
    truth = Objects(
        tables.folder,
        samples.images(),
        Classes(list(CLASSES)),
        samples.image[annotations.sample[rows]],
        np.array(labels, np.int32)[categories.codes[rows]],
        cuboids=cuboids_of(translation, size, rotation, lambda row: table.where(rows[row])),
        rotation=rotation,
        region=is_rack[rows],
        velocity=annotations.velocity()[rows],
        state=annotations.state(is_class)[rows],
        point_count=sum(table.numbers(name)[rows] for name in POINT_FIELDS) + np.zeros(len(rows)),
        input_row=table.places[rows].astype(np.int32),
        notices=(*samples.split.notices, *_other_categories(categories, ~(is_class | is_rack))),
    )
    kept = records(request.attributes, len(rows), lambda name: annotations.attribute(name, truth, rows))
    return replace(truth, attributes=kept)


class _Samples:
    """Every sample of the tables. Those of the split are the images."""

    def __init__(self, tables: Tables, request: Request) -> None:
        self._tables, self._request = tables, request
        texts = (Field(name, FieldKind.KEY) for name in ("description", "log_token"))
        self._scenes = tables.read("scene", ["token", "name", *texts])
        names = self._scenes.texts("name")
        self.split = choose_split(tables.folder, names, request)
        self.table = tables.read(
            "sample", ["token", "scene_token", Field("timestamp", FieldKind.NUMBER, required=True)]
        )
        scene = self.table.follow("scene_token", self._scenes)
        self._is_chosen = np.array([name in self.split.scenes for name in names], np.bool_)[scene]
        self._scene = scene[self._is_chosen]
        self.image = np.where(self._is_chosen, self._is_chosen.cumsum() - 1, NO_ROW).astype(np.int32)
        self.table.rows_with(scene[:0])  # No token repeats, so a sample's code is its row.
        self._is_wanted = np.append(self._is_chosen, True)

    def have(self, values: Callable[[str], NDArray[Any]]) -> Flags:
        """Which records are of the split. Those of an unknown sample are kept too, and refused later."""
        is_wanted: Flags = self._is_wanted[np.minimum(values("sample_token"), len(self.table))]
        return is_wanted

    def images(self) -> Images:
        tokens = np.array(self.table.texts("token"), object)
        others = [Images(list(map(as_key, tokens[~self._is_chosen])))] if self.split.is_custom else []
        return Images(
            list(map(as_key, tokens[self._is_chosen])),
            attributes=records(self._request.attributes, len(self._scene), self._attribute),
            other_splits=others,
            viewpoints=self._viewpoints(),
        )

    def _viewpoints(self) -> Floats:
        """Where the car was at each sample's key frame of the lidar."""
        tables = self._tables
        sensors = tables.read("sensor", ["token", "channel"])
        mounts = tables.read("calibrated_sensor", ["token", "sensor_token"])
        is_lidar = np.array([channel == LIDAR for channel in sensors.texts("channel")], np.bool_)
        lidars = mounts.columns.codes("token")[is_lidar[mounts.follow("sensor_token", sensors)]]
        is_lidar_code = np.zeros(len(mounts) + 1, np.bool_)
        is_lidar_code[lidars] = True
        is_key = Field("is_key_frame", FieldKind.FLAG, required=True)
        frames = tables.read(
            "sample_data",
            ["sample_token", "ego_pose_token", "calibrated_sensor_token", is_key],
            lambda values: (
                (values(is_key.name) != 0)
                & is_lidar_code[values("calibrated_sensor_token")]
                & self.have(values)
            ),
        )
        poses = tables.read_referred("ego_pose", BOX_FIELDS[:1])
        translation = poses.vectors("translation", 3)
        refuse(not_finite(translation), poses.where, "its translation is NaN or infinite", "not-finite")
        viewpoints = np.full((len(self.table), 2), np.nan)
        viewpoints[frames.follow("sample_token", self.table)] = translation[
            frames.follow("ego_pose_token", poses), :2
        ]
        fault = f"{frames.path} has no {LIDAR} key frame for this sample, so the car's place is unknown"
        refuse(np.isnan(viewpoints[:, 0]) & self._is_chosen, self.table.where, fault)
        return viewpoints[self._is_chosen]

    def _attribute(self, name: str) -> Iterable[Any] | None:
        if name == "scene":
            values = self._scenes.texts("name")
        elif name == "location":
            logs = self._tables.read("log", ["token", "location"])
            values = list(np.array(logs.texts("location"), object)[self._scenes.follow("log_token", logs)])
        elif name in SAMPLE_ATTRIBUTES:
            values = [name in str(text).lower() for text in self._scenes.texts("description")]
        else:
            return None
        return np.array(values, object)[self._scene]


class _Annotations:
    def __init__(self, tables: Tables, samples: _Samples) -> None:
        self._tables, self._samples = tables, samples
        self.table: Table = tables.read("sample_annotation", ANNOTATION_FIELDS, samples.have)
        self.sample = self.table.follow("sample_token", samples.table)

    @cached_property
    def categories(self) -> Keys:
        instances = self._tables.read_referred("instance", ["category_token"])
        categories = self._tables.read("category", ["token", "name"])
        category = instances.follow("category_token", categories)
        return Keys(categories.texts("name"), category[self.table.follow("instance_token", instances)])

    def velocity(self) -> Floats:
        """From the object's annotations before and after. This one stands in for either if missing."""
        table = self.table
        before, after = (table.follow(field, table, may_be_empty=True) for field in ("prev", "next"))
        neighbours = np.add(before != NO_ROW, after != NO_ROW, dtype=np.int64)
        before, after = (np.where(rows == NO_ROW, np.arange(len(table)), rows) for rows in (before, after))
        # Scaled before they are subtracted, as in the devkit: the rounding shows in the seventh digit.
        seconds = (1e-6 * self._samples.table.numbers("timestamp"))[self.sample]
        gap, place = seconds[after] - seconds[before], table.vectors("translation", 3)[:, :2]
        gap[(gap == 0) | (gap > LONGEST_GAP * neighbours)] = np.nan
        velocity: Floats = (place[after] - place[before]) / gap[:, None]
        return velocity

    def state(self, is_class: Flags) -> Indices:
        known = self._tables.read("attribute", ["token", "name"])
        name_of = dict(zip(known.texts("token"), known.texts("name"), strict=True))
        lists, codes = self.table.keys("attribute_tokens")
        is_sound = np.array([isinstance(each, list) and len(each) < 2 for each in lists], np.bool_)
        refuse(~is_sound[codes] & is_class, self.table.where, "its attribute_tokens must list one or none")
        names = [
            name_of.get(str(each[0]), each[0]) if is_read and each else ""
            for each, is_read in zip(lists, is_sound, strict=True)
        ]
        named = Keys([*names, ""], np.where(is_class, codes, len(names)))
        return places_among(STATES, named, "attribute", self.table.where, "bad-record")

    def attribute(self, name: str, truth: Objects, rows: NDArray[Any]) -> Iterable[Any] | None:
        assert truth.state is not None and truth.velocity is not None and truth.point_count is not None
        if name == "category":
            return (self.categories.values[code] for code in self.categories.codes[rows].tolist())
        if name == "attribute":
            return (STATES[state] or None for state in truth.state.tolist())
        if name == "visibility":
            tokens = np.array(self.table.texts("visibility_token"), object)[rows]
            return (as_key(token) if token else None for token in tokens)
        if name == "speed":
            return (None if speed != speed else speed for speed in np.hypot(*truth.velocity.T).tolist())
        return map(int, truth.point_count.tolist()) if name == "points" else None


def _other_categories(categories: Keys, is_other: Flags) -> tuple[Notice, ...]:
    names = [categories.values[code] for code in np.flatnonzero(np.bincount(categories.codes[is_other]))]
    message = (
        f"Left out {counted(int(is_other.sum()), 'annotation')} whose categories are no part of the "
        f"detection task ({examples(names)})."
    )
    return (Notice("other-categories", message),) * bool(names)
