"""Which classes such rules score, which stand beside them, and which mark regions."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.base.phrases import examples
from apmeter.data.columns import Classes, Scene
from apmeter.errors import InputError
from apmeter.join.classes import class_names, is_numbered, plain
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

NOT_SCORED = -1
REGION_NAMES = ("dontcare", "dont care")


class ClassRoles(NamedTuple):
    """For each label, a position in the protocol's `class_thresholds`, or NOT_SCORED."""

    own: Indices
    served: Indices
    """The same, or that of the class whose neighbour it is."""

    @classmethod
    def of(cls, classes: Classes, protocol: Protocol) -> Self:
        scored = [name for name, *_ in protocol.class_thresholds]
        if len(classes) and is_numbered(classes):
            raise InputError(
                f"The {protocol.name} rules score {examples(scored)} by name, and the classes are numbers "
                f"({examples(classes.ids)}). Give their names in order with {option('classes')}.",
                "need-class-names",
            )
        own = {plain(name): place for place, name in enumerate(scored)}
        beside = {plain(name): own.get(plain(of), NOT_SCORED) for name, of in protocol.neighbours}
        names = list(map(plain, class_names(classes)))
        return cls(
            *(
                np.array([places.get(name, NOT_SCORED) for name in names], np.int32)
                for places in (own, beside | own)
            )
        )


def with_regions(scene: Scene) -> Scene:
    """DontCare is a class to any reader but KITTI's own."""
    truth = scene.truth
    region = np.array([plain(name) in REGION_NAMES for name in class_names(truth.classes)], np.bool_)[
        truth.label
    ]
    return replace(
        scene, truth=replace(truth, region=region if truth.region is None else region | truth.region)
    )
