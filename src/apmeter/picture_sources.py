"""Finds the picture files of a finished evaluation: in a given folder, or where the data set keeps them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from apmeter.base.phrases import examples
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.formats.locate.folders import annotations_folder, is_picture
from apmeter.formats.locate.picture_folders import PictureList, usual_places
from apmeter.formats.locate.source import locate
from apmeter.formats.request import Request
from apmeter.formats.yolo.data_set import find_data_set
from apmeter.join.file_names import MISSING, NameIndex, all_names
from apmeter.options import PathLike
from apmeter.parsing.files import Binary, Folders, as_path, exists, opened
from apmeter.spelling import option

NO_PICTURES = "none"
"""In the place of a folder, for a file that will be passed around."""


class PictureFiles:
    """Names are looked up in lists of files, so a label file can't point at anything else.

    Attributes:
        where: The first folder that has a picture of an image, or "".
    """

    def __init__(self, evaluation: Evaluation, folder: PathLike | None = None) -> None:
        origin = evaluation.origin
        self._request: Request = replace(origin.request, folders=Folders()) if origin else Request()
        self._names = all_names(evaluation.matches.images)
        self._images = NameIndex(self._names, "the truth")
        places, is_given = [], folder not in (None, NO_PICTURES)
        with self._request.reading():
            if is_given:
                root = as_path(folder, option("pictures"))
                places = [PictureList(root, list(filter(is_picture, self._request.folders.walk(root))))]
            elif folder is None:
                with suppress(InputError):  # What has moved since, or can't be listed, has no pictures.
                    places.extend(self._stated_places(evaluation))
        self._places = [(place, NameIndex(place.files, place.folder)) for place in places]
        first = next(filter(None, map(self._find, range(len(self._names)))), None) if places else None
        self.where = first[0] if first else ""
        if is_given and not first:
            raise InputError(
                f"{places[0].folder} has no picture of any image. The images are {examples(self._names)}, "
                f"and the folder's pictures {examples(places[0].files)}. Check {option('pictures')}.",
                "no-pictures",
            )

    def path(self, image: int) -> str | None:
        found = self._find(image)
        return found and os.path.join(*found)

    @contextmanager
    def opened(self, path: str) -> Iterator[Binary]:
        with self._request.reading(), opened(path) as file:
            yield file

    def _find(self, image: int) -> tuple[str, str] | None:
        """No picture is better than another image's, so a file must lead back to this image alone."""
        name = self._names[image]
        for place, index in self._places:
            try:
                if (found := index.find(name)) == MISSING:
                    continue
                file = place.files[found]
                if file == name or self._images.find(os.path.join(place.folder, file)) in (image, MISSING):
                    return place.folder, file
            except InputError:
                return None
        return None

    def _stated_places(self, evaluation: Evaluation) -> Iterator[PictureList]:
        scene, request = evaluation.scene, self._request
        if scene is None or evaluation.protocol.shape.is_cuboid:  # 3D boxes are drawn from above.
            return
        if paths := [*scene.truth.picture_paths, *scene.predictions.picture_paths]:
            yield _in_one_folder(paths)
        # A pickled result knows only the name that its truth was given by.
        given = evaluation.origin.given if evaluation.origin else scene.truth.source
        if isinstance(root := getattr(given, "root", None), str | os.PathLike):  # torchvision's data sets
            yield from usual_places(os.fspath(root), None, self._names, request.folders)
        is_path = isinstance(
            given[0] if isinstance(given, list | tuple) and given else given, str | os.PathLike
        )
        if not is_path or not (evaluation.origin or exists(str(given))):
            return
        part = locate(given, request).parts[0]
        labels = str(part.source)
        if part.name == "yolo" and (listed := find_data_set(labels, request).listing.pictures):
            yield _in_one_folder(list(listed.values()))
        else:
            labels = annotations_folder(labels, request)
            yield from usual_places(labels, request.options.get("split"), self._names, request.folders)


def _in_one_folder(paths: list[str]) -> PictureList:
    whole = list(dict.fromkeys(map(os.path.abspath, paths)))
    folder = os.path.commonpath(list(set(map(os.path.dirname, whole))))
    start = len(os.path.join(folder, ""))
    return PictureList(folder, [path[start:].replace(os.sep, "/") for path in whole])
