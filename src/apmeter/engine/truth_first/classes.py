"""Which classes such rules score, which stand beside them, and which mark regions."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from apmeter.base.arrays import Indices
from apmeter.base.phrases import examples
from apmeter.data.columns import Classes, Scene
from apmeter.errors import InputError
from apmeter.protocols.rules import Protocol
from apmeter.spelling import option

NOT_SCORED = -1
REGION = "dontcare"


class ClassRoles(NamedTuple):
    """For each label, a position in the protocol's `class_thresholds`, or NOT_SCORED."""

    own: Indices
    served: Indices
    """The same, or that of the class whose neighbour it is."""

    @classmethod
    def of(cls, classes: Classes, protocol: Protocol) -> Self:
        scored = [name for name, *_ in protocol.class_thresholds]
        names = _names(classes)
        if names and all(map(str.isdecimal, names)):
            raise InputError(
                f"The {protocol.name} rules score {examples(scored)} by name, and the classes are numbers "
                f"({examples(classes.ids)}). Give their names in order with {option('classes')}.",
                "need-class-names",
            )
        own = {_letters(name): place for place, name in enumerate(scored)}
        beside = {_letters(name): own.get(_letters(of), NOT_SCORED) for name, of in protocol.neighbours}
        return cls(
            *(
                np.array([places.get(name, NOT_SCORED) for name in names], np.int32)
                for places in (own, beside | own)
            )
        )


def with_regions(scene: Scene) -> Scene:
    """DontCare is a class to any reader but KITTI's own."""
    truth = scene.truth
    region = np.array([name == REGION for name in _names(truth.classes)], np.bool_)[truth.label]
    return replace(
        scene, truth=replace(truth, region=region if truth.region is None else region | truth.region)
    )


def _names(classes: Classes) -> list[str]:
    return [_letters(classes.name(label)) for label in range(len(classes))]


def _letters(name: str) -> str:
    """Person_sitting is also "person sitting"."""
    return "".join(filter(str.isalnum, name.casefold()))
