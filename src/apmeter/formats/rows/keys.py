"""The images and classes of rows without a header."""

from dataclasses import replace

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.data.columns import Classes, Images, Key
from apmeter.data.rows import chosen_classes, inverse
from apmeter.formats.locate.folders import Listing
from apmeter.formats.request import Request
from apmeter.formats.rows.layouts import RowLayout
from apmeter.formats.rows.passages import below_titles
from apmeter.formats.table.unstated import only_class
from apmeter.parsing.keys import Keys, factorise
from apmeter.parsing.text.fields import FieldRows


def images_of(rows: FieldRows, listing: Listing, layout: RowLayout) -> tuple[Images, Indices]:
    """By a field of the rows, or else by the file or the heading that they come under."""
    if "image" in rows.words or "image_id" in rows.words:
        ids, names, image = _keys(rows, "image")
        hidden = np.array([str(key).startswith("#") for key in ids], bool)
        fault = "# may begin a comment or an image's name. Remove the line, or rename the image"
        rows.refuse(hidden[image], fault, "ambiguous-image")
        images = Images(ids, names, complete=layout.lists_every_image)
        if layout.has_sequences or (len(listing.labels) > 1 and set(map(type, ids)) == {int}):
            images, image = _in_sequences(rows, images, image, layout)
    elif layout.cut is below_titles:
        images = listing.images()
        place_of = {name: place for place, name in enumerate(listing.labels)}
        image = np.array([place_of[passage.name] for passage in rows.passages], np.int32)[rows.passage]
    else:
        ids, by_passage = factorise(passage.name for passage in rows.passages)
        images, image = Images(ids, complete=layout.lists_every_image), by_passage[rows.passage]
    if "image_width" in rows.numbers and "image_height" in rows.numbers:
        sizes = np.full((len(images), 2), np.nan)
        sizes[image] = given = np.column_stack([rows.numbers["image_width"], rows.numbers["image_height"]])
        rows.refuse((sizes[image] != given).any(axis=1), "a later line gives this image another size")
        images = replace(images, sizes=np.where(sizes > 0, sizes, np.nan))
    return images, image


def _in_sequences(
    rows: FieldRows, frames: Images, frame: Indices, layout: RowLayout
) -> tuple[Images, Indices]:
    """Where the numbers begin again in each file, an image is SEQUENCE/000001."""
    is_word = np.array([not isinstance(key, int) for key in frames.ids], bool)
    rows.refuse(is_word[frame], "the first field must be a frame's number")
    sequences, by_passage = factorise(passage.name for passage in rows.passages)
    pairs, image = factorise(by_passage[rows.passage].astype(np.int64) * len(frames) + frame)
    if len(pairs) == len(frames) and not layout.has_sequences:
        return frames, frame
    places = (divmod(int(pair), len(frames)) for pair in pairs)
    names = [f"{sequences[own]}/{frames.ids[place]:06}" for own, place in places]
    return Images(names, complete=False), image


def classes_of(rows: FieldRows, layout: RowLayout, request: Request) -> tuple[Classes, Indices]:
    if "class" not in rows.words and "class_id" not in rows.words:
        return only_class(request, layout.only_class), np.zeros(len(rows), np.int32)
    ids, names, label = _keys(rows, "class", layout.after_class)
    is_numbered = not names and all(isinstance(key, int) for key in ids if key != "")
    classes = Classes(ids, names, first_index=layout.first_index if is_numbered else None)
    if "" not in ids:
        return classes, label
    rows.refuse((label == ids.index("")) & ~rows.is_heading, "the class is missing")
    order = [place for place, key in enumerate(ids) if key != ""]
    return chosen_classes(classes, order), np.array(inverse(order, len(ids)), np.int32)[label]


def _keys(rows: FieldRows, role: str, ending: str = "") -> tuple[list[Key], list[str] | None, Indices]:
    """The ids, the names if the rows have both, and each row's position."""
    keys = rows.words.get(f"{role}_id") or rows.words[role]
    ids, position = factorise(Keys([text.removesuffix(ending) for text in keys.values], keys.codes))
    if (named := rows.words.get(role, keys)) is keys:
        return ids, None, position
    codes = np.zeros(len(ids), np.int32)
    codes[position] = named.codes
    rows.refuse(codes[position] != named.codes, f"a later line gives this {role}'s id another name")
    return ids, [named.values[code] for code in codes.tolist()], position
