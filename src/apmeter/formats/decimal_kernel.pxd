from apmeter.kernel_types cimport BytePointer, F64Pointer, i64

cdef i64 read_decimal(BytePointer text, i64 at, F64Pointer value) noexcept nogil
