# What other kernels see of erosion_kernel.py.
from apmeter.data.masks.flips_kernel cimport FlipStack
from apmeter.kernel_types cimport f64, i64


cdef i64 push_boundary(FlipStack stack, i64 start, f64 ratio) except -1 nogil
