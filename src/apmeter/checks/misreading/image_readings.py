"""Other ways to pair the images: by the other key, with shifted ids, or by position."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from operator import ne
from typing import Any

import numpy as np

from apmeter.checks.misreading.evidence import Fit
from apmeter.data.columns import Images, Key
from apmeter.errors import InputError, Notice
from apmeter.join.file_names import MISSING, all_names
from apmeter.join.images import image_numbers
from apmeter.join.join import Join
from apmeter.join.lists import Listed, Paired
from apmeter.options import IMAGE_ORDERS, JOIN_KEYS
from apmeter.spelling import option


def other_pairings(
    join: Join, predicted: Listed[Images], present: Paired[Images] | None
) -> Iterator[tuple[dict[str, Any], Paired[Images]]]:
    """Each different one that the join accepts, with the options that give it. The likelier come first."""
    seen = [present and identities(present)]
    for options in _options(join, predicted.items):
        changes = {name.replace("join_images_by", "image_key"): value for name, value in options.items()}
        with suppress(InputError):
            paired = join.with_hints(**changes).pair_images(predicted)
            if identities(paired) not in seen:
                seen.append(identities(paired))
                yield options, paired


def identities(paired: Paired[Images]) -> list[Key | None]:
    """The id that each predicted image is taken for."""
    ids = [*paired.items.ids, None]
    return [ids[place] for place in paired.places or ()]


def overhangs(join: Join, images: Images) -> bool:
    """Whether the predicted numbers may reach past either end of the truth's."""
    truth = join.images.index.images
    ours, theirs = image_numbers(truth), image_numbers(images)
    return not (ours and theirs and not truth.names and min(ours) <= min(theirs) and max(theirs) <= max(ours))


def _options(join: Join, images: Images) -> Iterator[dict[str, Any]]:
    hints, truth = join.hints, join.images.index.images
    if hints.image_key or join.images.index.keys_for(images) != ("id",):
        yield from ({"join_images_by": key} for key in JOIN_KEYS)
    if not (numbers := image_numbers(images, hints.image_key == "core")):
        return
    offsets = [0, 1, -1]
    for ours in (image_numbers(truth), image_numbers(Images(all_names(truth))) if truth.names else None):
        offsets += [min(ours) - min(numbers), max(ours) - max(numbers)] if ours else []
    yield from ({"image_offset": offset} for offset in dict.fromkeys(offsets) if offset != hints.image_offset)
    for order, offset in product(IMAGE_ORDERS, (0, -1)):
        if min(numbers) + offset >= 0 and max(numbers) + offset < len(truth):
            yield {"image_order": order} | ({"image_offset": offset} if offset or hints.image_offset else {})


def by_the_boxes(
    join: Join,
    predicted: Listed[Images],
    present: Paired[Images],
    fit_of: Callable[[Paired[Images]], Fit | None],
) -> Paired[Images]:
    """Where the ids fit both the truth's ids and its file names, the pairing that the boxes show."""
    hints = join.hints
    if (
        hints.image_key
        or hints.image_order
        or not join.images.index.stems_disagree(join.images.renumbered(predicted, hints).items)
    ):
        return present
    try:
        other = join.with_hints(image_key="id" if present.key == "name" else "name").pair_images(predicted)
    except InputError:
        return present
    differs = np.array(list(map(ne, identities(present), identities(other))))
    if not differs.any() or not are_rivals(*(paired_count(join, each) for each in (present, other))):
        return present
    both = present, other
    fits = [
        fit_of(each._replace(places=np.where(differs, each.places or [], MISSING).tolist())) for each in both
    ]
    counts = [0 if fit is None or fit.is_luck() else fit.quality * fit.count for fit in fits]
    choice, notices = settled_key([each.key for each in both], counts, hints.as_is)
    return both[choice]._replace(notices=(*both[choice].notices, *notices))


def paired_count(join: Join, paired: Paired[Images]) -> int:
    return len(set(identities(paired)) & set(join.images.index.images.ids))


def are_rivals(most: int, other: int) -> bool:
    """Whether a key that pairs so many images competes with the one that pairs most."""
    return 2 * other >= most


def settled_key(
    keys: Sequence[str], matches: Sequence[float], is_lenient: bool
) -> tuple[int, tuple[Notice, ...]]:
    """Which of two keys the matches speak for. If neither has any, the first gives as low a figure."""
    best = int(matches[1] > matches[0])
    cause = (
        "The predicted image ids fit both the truth's ids and its file names, which pair them differently."
    )
    if matches[best] > 1.2 * matches[1 - best]:
        message = f"{cause} The boxes show that they go by {keys[best]}."
        return best, (Notice("image-ids-fit-names", message, {"join_images_by": keys[best]}),)
    remedy = f"Pass {option('join_images_by', 'id')} or {option('join_images_by', 'name')}."
    if matches[best] and not is_lenient:
        raise InputError(f"{cause} The boxes match about as well either way. {remedy}", "ambiguous-image")
    return 0, (
        Notice("image-ids-fit-names", f"{cause} They were paired by {keys[0]}, on no evidence. {remedy}"),
    )
