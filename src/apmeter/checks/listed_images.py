"""Predictions that must name every image, even one in which they found nothing."""

from apmeter.base.phrases import counted, examples
from apmeter.data.columns import Objects
from apmeter.errors import InputError
from apmeter.join.join import Pairing
from apmeter.spelling import option


def require_every_image(pairing: Pairing, predictions: Objects) -> None:
    """A table has no row for such an image, and so isn't held to it."""
    images, listed = pairing.images.items, set(pairing.images.places or ())
    lacking = [place for place in range(len(images)) if place not in listed]
    if lacking and predictions.images.complete:
        raise InputError(
            f"{predictions.source} lacks {len(lacking):,} of the {counted(len(images), 'image')} to score "
            f"({examples(map(images.name, lacking))}). Give each an entry, even an empty one, and check "
            f"{option('split')}. Or pass {option('unpredicted_images', 'skip')} to score the others, or "
            f"{option('unpredicted_images', 'missed')} if the model found nothing there.",
            "images-without-predictions",
        )
