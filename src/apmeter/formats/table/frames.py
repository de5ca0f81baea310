"""The columns of pandas, polars and Arrow, without importing any of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apmeter.formats.table.roles import OTHER, is_key
from apmeter.parsing.keys import Keys

ARROW_NUMBERS = {"double": "float64", "float": "float32"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def column_values(column: Any, role: str) -> Any:
    """pandas, polars and Arrow find a column's distinct ids far faster than Python can."""
    if (
        is_key(role)
        and hasattr(column, "factorize")
        and column.dtype != object
        and not _is_measure(column, role)
    ):
        codes, distinct = column.factorize()
        return Keys(list(distinct), codes)
    if hasattr(column, "replace_strict"):
        return _from_polars(column, role)
    if is_key(role) and hasattr(column, "chunks") and str(column.type) in ("string", "large_string"):
        encoded = column.combine_chunks().dictionary_encode()
        return Keys(
            encoded.dictionary.to_pylist(),
            from_arrow(encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices),
        )
    if hasattr(column, "value_lengths") or (
        hasattr(column, "chunks") and hasattr(column.type, "value_field")
    ):
        # Arrow's lists of equal length are one block of numbers.
        lists = column.combine_chunks() if hasattr(column, "chunks") else column
        lengths = from_arrow(lists.value_lengths())
        if len(lists) and (lengths == lengths[0]).all() and not hasattr(lists.type.value_type, "value_field"):
            return from_arrow(lists.flatten()).reshape(len(lists), -1)
        return lists.to_pylist()
    if hasattr(column, "chunks"):
        return from_arrow(column.combine_chunks())
    return column if isinstance(column, Sequence) else np.asarray(column)


def _is_measure(column: Any, role: str) -> bool:
    return role.startswith(OTHER) and (str(column.dtype).startswith("float") or "<" in str(column.dtype))


def _from_polars(column: Any, role: str) -> Any:
    kind = str(column.dtype)
    if len(column) and not column.null_count():
        if is_key(role) and kind.startswith(("String", "Categorical", "Enum")):
            texts = column.cast(str)
            distinct = texts.unique(maintain_order=True)
            codes = texts.replace_strict(distinct, np.arange(len(distinct), dtype=np.int32))
            return Keys(distinct.to_list(), np.asarray(codes))
        if (
            kind.startswith(("List(Float", "List(Int"))
            and column.list.len().n_unique() == 1
            and len(column[0])
        ):
            return np.asarray(column.list.to_array(len(column[0])))
    return np.asarray(column)


def from_arrow(array: Any) -> NDArray[Any]:
    """Arrow's own conversion imports pandas, which takes longer than reading most tables."""
    if str(array.type) == "bool":  # Its values are bits.
        array = array.cast("uint8")
    dtype = ARROW_NUMBERS.get(str(array.type))
    if dtype is None or array.null_count or not len(array):
        return np.asarray(array)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
