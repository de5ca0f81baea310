"""PaddleDetection's lists: a picture and its VOC XML file a line."""

import os
from dataclasses import replace

from apmeter.base.phrases import quoted
from apmeter.data.columns import Objects
from apmeter.data.rows import moved
from apmeter.errors import InputError
from apmeter.formats.lists.class_lists import read_class_list
from apmeter.formats.locate.folders import Listing
from apmeter.formats.request import Request
from apmeter.formats.rows.passages import PATH_FIRST, numbered_lines
from apmeter.formats.voc import voc_objects
from apmeter.join.classes import with_names
from apmeter.join.lists import Lists
from apmeter.parsing.files import as_path, is_file, read_bytes
from apmeter.parsing.text.fields import Passage
from apmeter.parsing.text.rows import plain_lines
from apmeter.parsing.yaml import relocate


def read_paddle_list(source: object, request: Request) -> Objects:
    """Its predictions number the images by their lines, and the classes by label_list.txt, both from 0."""
    path = as_path(source, "PaddleDetection's list")
    home, listing = os.path.dirname(path), Listing(path, {})
    for number, line in numbered_lines(Passage(path, 1, plain_lines(read_bytes(path), path))):
        found = PATH_FIRST.match(line)
        assert found is not None
        picture, written = (found[1] or found[2]).decode(), line[found.end() :].strip(b' \t,;"').decode()
        where = f"{path}, line {number}: {quoted(line.decode())}"
        if not written.lower().endswith(".xml") or picture in listing.labels:
            raise InputError(f"{where}: a line must be `picture annotation.xml`, once a picture.", "bad-row")
        # The list may lie in a folder of the data set, such as ImageSets.
        tried = (relocate(base, written, is_file) for base in (home, os.path.join(home, os.pardir)))
        if not (file := next(filter(None, tried), None)):
            raise InputError(f"{where}: the XML file doesn't exist. Correct its path.", "missing-file")
        listing.labels[picture] = file
    objects = voc_objects(path, listing, request)
    objects = replace(objects, images=replace(objects.images, ids=list(range(len(listing.labels)))))
    if not is_file(names := os.path.join(home, "label_list.txt")) or request.given("classes") is not None:
        return objects
    classes, places = with_names(Lists.of(objects).classes, read_class_list(names, is_yolos=True))
    return moved(objects, objects.images, classes, None, places)
