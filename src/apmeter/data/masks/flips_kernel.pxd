# What other kernels see of flips_kernel.py.
cimport cython

from apmeter.kernel_types cimport BytePointer, F64s, I64s, MutI64s, MutU8s, f64, i64


@cython.final
cdef class FlipStack:
    cdef MutI64s flips
    cdef MutU8s text
    cdef i64 end, height, width, left, top, right, bottom, area, crossings

    cdef i64 clear(self, i64 height, i64 width) noexcept nogil
    cdef i64 reserve(self, i64 count) except -1 nogil
    cdef i64 grow(self, i64 count) except -1 nogil
    cdef i64 close(self, i64 end, i64 filled) except -1 nogil

    cdef i64 push_text(self, BytePointer text, i64 length) except -1 nogil
    cdef i64 push_runs(self, F64s runs, i64 start, i64 stop) except -1 nogil
    cdef bytes as_text(self)

    cdef i64 check_polygons(self, F64s points, I64s offsets, i64 first, i64 stop) except -1 nogil
    cdef i64 push_polygons(self, F64s points, I64s offsets, i64 first, i64 stop) except -1 nogil
    cdef i64 push_polygon(self, F64s points, i64 start, i64 stop) except -1 nogil
    cdef i64 start_tracing(self) noexcept nogil
    cdef i64 trace(self, F64s points, i64 start, i64 stop) except -1 nogil
    cdef i64 plan_columns(self, F64s points, i64 start, i64 stop) except -1 nogil
    cdef i64 draw_edge(self, i64 x, i64 y, i64 to_x, i64 to_y, i64 places) except -1 nogil
    cdef i64 gather_columns(self, i64 places) except -1 nogil
    cdef i64 sort(self, i64 start, i64 stop) except -1 nogil

    cdef i64 count_pixels(self, i64 start, i64 stop) except -1 nogil
    cdef i64 bound(self, i64 start, i64 stop) except -1 nogil
    cdef i64 intersection(self, i64 one, i64 one_stop, i64 other, i64 other_stop) except -1 nogil
    cdef i64 join(self, i64 first, i64 second, bint intersect) except -1 nogil


cdef FlipStack borrow_stack()
cdef void return_stack(FlipStack stack) except *
cdef f64 overlap_ratio(f64 shared, f64 predicted_area, f64 truth_area, i64 is_region) noexcept nogil
