"""NumPy arrays, lists and torch tensors as NumPy arrays. torch is never imported here."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")  # Whoever has a tensor has imported it.
    return torch is not None and isinstance(value, torch.Tensor)


def is_bfloat16(value: object) -> bool:
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype.kind == "V" and dtype.name == "bfloat16"
    return str(dtype).endswith("bfloat16")


def as_array(value: Any) -> NDArray[Any]:
    """The same numbers on the host. The array may share memory with `value`."""
    if is_tensor(value):
        if value.element_size() < 4 and value.is_floating_point():
            value = value.detach().float()  # NumPy has no bfloat16 or float8.
        array: NDArray[Any] = value.numpy(force=True)
        return array
    if isinstance(value, list | tuple) and value and _holds_tensors(value):
        value = [as_array(part) for part in value]
    array = np.asarray(value)
    return array.astype(np.float32) if is_bfloat16(array) else array


def end_to_end(values: Sequence[Any]) -> NDArray[Any] | None:
    """A new array of all the rows, with one copy from the device. None unless the values are alike."""
    try:
        if type(values[0]) is np.ndarray:
            return np.concatenate(values, casting="no")
        # torch would round whole numbers to join them to 16-bit floats.
        if is_tensor(values[0]) and len({value.dtype for value in values}) == 1:
            return as_array(sys.modules["torch"].cat(values))
    except (TypeError, ValueError, RuntimeError, AttributeError):
        pass
    return None


def _holds_tensors(values: Sequence[Any]) -> bool:
    first = values[0]
    return is_tensor(first) or (isinstance(first, list | tuple) and bool(first) and is_tensor(first[0]))
