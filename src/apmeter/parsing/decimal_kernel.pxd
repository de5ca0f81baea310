from apmeter.kernel_types cimport BytePointer, F64Pointer, I64Pointer, i64

cdef i64 read_decimal(BytePointer text, i64 at, F64Pointer value) noexcept nogil
cdef i64 read_decimals(BytePointer text, i64 at, F64Pointer values, i64 most, I64Pointer count) noexcept nogil
