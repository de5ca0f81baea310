"""Exchanges values between the ranks of `torch.distributed`."""

import sys
from typing import Any, TypeVar

Value = TypeVar("Value")


def from_every_rank(value: Value, group: Any = None) -> list[Value]:
    """Each rank's value, in order of rank. Outside a process group, this one alone.

    It is one exchange whatever a rank holds, so an empty rank or a shorter one can't stall the others.
    """
    distributed = sys.modules.get("torch.distributed")  # Whoever has a process group has imported it.
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [value] * distributed.get_world_size(group)
    distributed.all_gather_object(values, value, group)
    return values
