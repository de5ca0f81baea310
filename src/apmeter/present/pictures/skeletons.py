"""Which of a pose's points are joined."""

from apmeter.data.columns import Objects

PERSON_POINTS = 17
_FACE = ((0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6))
_TRUNK = ((5, 6), (5, 11), (6, 12), (11, 12))
_LIMBS = tuple((joint, joint + 2) for joint in (5, 6, 7, 8, 11, 12, 13, 14))
PERSON_BONES = (*_FACE, *_TRUNK, *_LIMBS)
"""COCO's."""


def bones_of(truth: Objects, label: int, count: int) -> list[tuple[int, int]]:
    """The class's own; or the data set's only ones, since classes can be renamed; or a person's."""
    stated = {name: bones for name, each in (truth.skeletons or {}).items() if (bones := _bones(each, count))}
    distinct = set(stated.values())
    usual = distinct.pop() if len(distinct) == 1 else PERSON_BONES if count == PERSON_POINTS else ()
    return list(stated.get(truth.classes.name(label), usual))


def _bones(stated: object, count: int) -> tuple[tuple[int, int], ...]:
    """COCO counts the points from 1, and some tools from 0. What is no list of such pairs has no bones."""
    if not isinstance(stated, list | tuple) or not all(
        isinstance(bone, list | tuple) and len(bone) == 2 and all(type(end) is int for end in bone)
        for bone in stated
    ):
        return ()
    first = 0 if any(0 in bone for bone in stated) else 1
    bones = ((start - first, end - first) for start, end in stated)
    return tuple(bone for bone in bones if min(bone) >= 0 and max(bone) < count)
