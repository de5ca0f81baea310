# C types that Python's syntax can't name. stubs/cython/cimports mirrors them for mypy.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef uint8_t u8
ctypedef uint16_t u16
ctypedef uint32_t u32
ctypedef uint64_t u64
ctypedef int32_t i32
ctypedef int64_t i64
ctypedef double f64

# Contiguous arrays that a kernel reads.
ctypedef const uint8_t[::1] U8s
ctypedef const uint16_t[::1] U16s
ctypedef const uint32_t[::1] U32s
ctypedef const uint64_t[::1] U64s
ctypedef const int32_t[::1] I32s
ctypedef const int64_t[::1] I64s
ctypedef const double[::1] F64s
ctypedef const int32_t[:, ::1] I32Rows
ctypedef const int64_t[:, ::1] I64Rows
ctypedef const uint64_t[:, ::1] U64Rows
ctypedef const double[:, ::1] F64Rows

# Contiguous arrays that a kernel writes.
ctypedef uint8_t[::1] MutU8s
ctypedef uint16_t[::1] MutU16s
ctypedef uint32_t[::1] MutU32s
ctypedef uint64_t[::1] MutU64s
ctypedef int32_t[::1] MutI32s
ctypedef int64_t[::1] MutI64s
ctypedef double[::1] MutF64s
ctypedef int32_t[:, ::1] MutI32Rows
ctypedef int64_t[:, ::1] MutI64Rows
ctypedef uint64_t[:, ::1] MutU64Rows
ctypedef double[:, ::1] MutF64Rows

# A count in one data set, or in each of many resamples of it. Cython compiles a function that takes a
# Tally once for each, so its loops over the resamples have a fixed length: they vanish, or become vectors.
ctypedef struct SingleTally:
    int32_t of[1]

ctypedef struct WideTally:
    int32_t of[32]

ctypedef fused Tally:
    SingleTally
    WideTally

ctypedef struct WideFractions:
    double of[32]

# Pointers escape the bounds-checked build: only the ASan build sees their faults.
ctypedef const uint8_t* BytePointer
ctypedef uint8_t* MutBytePointer
ctypedef int32_t* I32Pointer
ctypedef uint32_t* U32Pointer
ctypedef int64_t* I64Pointer
ctypedef uint64_t* U64Pointer
ctypedef double* F64Pointer

ctypedef struct Rect:
    double left
    double top
    double right
    double bottom
    double area

# The text that led up to a value of a JSON record, and where such values go.
ctypedef struct Lead:
    uint64_t words[3]
    uint64_t masks[3]
    BytePointer text
    int64_t length
    int64_t field
    int64_t kind
    int64_t cell_count
    F64Pointer cells
ctypedef Lead* LeadPointer

# One instruction each. setup.py says what each compiler calls them.
cdef extern from *:
    uint32_t trailing_zeros "APMETER_TRAILING_ZEROS"(uint64_t bits) noexcept nogil  # `bits` must not be 0
    void prefetch "APMETER_PREFETCH"(const void* address) noexcept nogil
