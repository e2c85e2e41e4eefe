# Convert adjacent numbers to float64.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from discrim._kernels.simd.ints cimport half_at, to_doubles
from discrim._kernels.simd.vector cimport WIDTH, ZERO, bits, select, splat, store, vec

ctypedef fused short_integer:
    int8_t
    uint8_t
    int16_t
    uint16_t

ctypedef fused long_number:
    int32_t
    uint32_t
    int64_t
    uint64_t
    float


cdef inline void widen_long(const long_number* source, double* target, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        target[j] = source[j]


cdef inline void widen_vector(
    const short_integer* source, double* target, bint flags
) noexcept nogil:
    cdef vec value = to_doubles(half_at(source))
    store(target, select(<bits>(value == ZERO), ZERO, splat(1.0)) if flags else value)


cdef inline void widen_short(
    const short_integer* source, double* target, Py_ssize_t n, bint flags
) noexcept nogil:
    """A compiler's own vector loop would leave up to 63 of these to a scalar one."""
    cdef Py_ssize_t j
    if n < WIDTH:
        for j in range(n):
            target[j] = source[j] != 0 if flags else source[j]
        return
    for j in range((n - 1) // WIDTH):
        widen_vector(source + j * WIDTH, target + j * WIDTH, flags)
    widen_vector(source + n - WIDTH, target + n - WIDTH, flags)  # May overlap the one before.


cdef void widen(const float* source, double* target, Py_ssize_t n) noexcept nogil:
    widen_long(source, target, n)


cdef void widen_flags(const uint8_t* source, double* target, Py_ssize_t n) noexcept nogil:
    """NumPy takes any byte but zero for True."""
    widen_short(source, target, n, True)


cdef void widen_integers(
    const void* source, int size, bint has_sign, double* target, Py_ssize_t n
) noexcept nogil:
    if size == 1 and has_sign:
        widen_short(<const int8_t*>source, target, n, False)
    elif size == 1:
        widen_short(<const uint8_t*>source, target, n, False)
    elif size == 2 and has_sign:
        widen_short(<const int16_t*>source, target, n, False)
    elif size == 2:
        widen_short(<const uint16_t*>source, target, n, False)
    elif size == 4 and has_sign:
        widen_long(<const int32_t*>source, target, n)
    elif size == 4:
        widen_long(<const uint32_t*>source, target, n)
    elif has_sign:
        widen_long(<const int64_t*>source, target, n)
    else:
        widen_long(<const uint64_t*>source, target, n)
