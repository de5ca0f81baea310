# Mirrors src/apmeter/kernel_types.pxd.
from typing import Any, NamedTuple, Protocol, Self, TypeVar, overload

_Item = TypeVar("_Item", covariant=True)

class _View(Protocol[_Item]):
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, index: Any, /) -> _Item: ...

class _MutableView(_View[_Item], Protocol):
    def __setitem__(self, index: Any, value: Any, /) -> None: ...

class _Pointer(Protocol[_Item]):
    @overload
    def __getitem__(self, index: int, /) -> _Item: ...
    @overload
    def __getitem__(self, index: slice, /) -> bytes: ...
    def __setitem__(self, index: int, value: Any, /) -> None: ...
    def __add__(self, count: int, /) -> Self: ...
    def __sub__(self, other: Self, /) -> int: ...

u8 = int
u16 = int
u32 = int
u64 = int
i32 = int
i64 = int
f64 = float

U8s = _View[int]
U16s = _View[int]
U32s = _View[int]
U64s = _View[int]
I32s = _View[int]
I64s = _View[int]
F64s = _View[float]
I32Rows = _View[int]
I64Rows = _View[int]
U64Rows = _View[int]
F64Rows = _View[float]

MutU8s = _MutableView[int]
MutU16s = _MutableView[int]
MutU32s = _MutableView[int]
MutU64s = _MutableView[int]
MutI32s = _MutableView[int]
MutI64s = _MutableView[int]
MutF64s = _MutableView[float]
MutI32Rows = _MutableView[int]
MutI64Rows = _MutableView[int]
MutU64Rows = _MutableView[int]
MutF64Rows = _MutableView[float]

class Tally:
    of: _Pointer[int]

SingleTally = Tally
WideTally = Tally

class WideFractions:
    of: _Pointer[float]

BytePointer = _Pointer[int]
MutBytePointer = _Pointer[int]
I32Pointer = _Pointer[int]
U32Pointer = _Pointer[int]
I64Pointer = _Pointer[int]
U64Pointer = _Pointer[int]
F64Pointer = _Pointer[float]

class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    area: float

class Lead:
    words: U64Pointer
    masks: U64Pointer
    text: BytePointer
    length: int
    field: int
    kind: int
    cell_count: int
    cells: F64Pointer

class LeadPointer(Lead):
    def __add__(self, count: int, /) -> Self: ...

def trailing_zeros(bits: int) -> int: ...
def prefetch(address: object) -> None: ...
