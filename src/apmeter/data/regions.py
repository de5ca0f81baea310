"""Ignore regions that a converter has made into a class."""

from dataclasses import replace

import numpy as np

from apmeter.base.phrases import counted, quoted
from apmeter.data.columns import Objects
from apmeter.errors import Notice

REGION_NAMES = frozenset(
    first + space + last
    for first in ("ignore", "ignored")
    for space in (" ", "_", "-")
    for last in ("region", "regions")
)


def with_named_regions(truth: Objects) -> Objects:
    """The rows of a class such as "ignored regions" belong to no class."""
    classes = truth.classes
    labels = [
        label for label, name in enumerate(classes.names or classes.ids) if str(name).lower() in REGION_NAMES
    ]
    if not labels or not (region := np.isin(truth.label, labels)).any():
        return truth
    message = (
        f"{truth.source} has {counted(int(region.sum()), 'box')} of the class "
        f"{quoted(classes.name(labels[0]))}. They are taken as ignore regions, and not as objects to find. "
        "To score them, rename the class in the file."
    )
    return replace(
        truth,
        region=region if truth.region is None else region | truth.region,
        notices=(*truth.notices, Notice("ignore-regions", message)),
    )
