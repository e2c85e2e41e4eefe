# Turn float64 strips of small whole numbers into integer strips.
from discrim._kernels.simd.ints cimport half, low_halves
from discrim._kernels.simd.vector cimport WIDTH, ZERO, bits, load, magnitude, select, splat, vec


cdef inline vec larger(vec a, vec b) noexcept nogil:
    return select(<bits>(a > b), a, b)


cdef inline vec stack_rows(const double* rows, int count, int stacked, half* target) noexcept nogil:
    """Put `count` vectors, then zeros, into one of stacked lanes. Return their largest sizes.

    The lane is built in float64, as digits in base 2^16 or 2^8. Each digit is first raised by half
    the base, so that a negative one borrows nothing from the next; flipping its top bit undoes
    that. Adding 2^52 leaves the whole number in the low bits of the double.
    """
    cdef unsigned int top_bits = 0x80008000U if stacked == 2 else 0x80808080U
    cdef vec lane = splat(4503599627370496.0 + top_bits), largest = ZERO, value
    cdef int i
    for i in range(stacked):
        if i < count:
            value = load(rows + i * WIDTH)
            lane += value * <double>(1 << (32 // stacked * i))
            largest = larger(largest, magnitude(value)) if i else magnitude(value)
    target[0] = low_halves(<bits>lane) ^ <int>top_bits
    return largest


cdef inline double narrow(
    const double* strips, Py_ssize_t strip_stride, Py_ssize_t rows, Py_ssize_t columns,
    double* packed, Py_ssize_t packed_stride, Py_ssize_t first_column, int stacked,
) noexcept nogil:
    """Each float64 strip fills one half of an integer strip."""
    cdef Py_ssize_t first = first_column // WIDTH, whole = rows // stacked, s, k
    cdef Py_ssize_t stop = first + (columns + WIDTH - 1) // WIDTH
    cdef vec even = ZERO, odd = ZERO, sizes
    cdef double largest = 0
    cdef half* target = NULL
    for s in range(first, stop):
        target = <half*>(packed + s // 2 * packed_stride) + s % 2
        for k in range(whole):
            sizes = stack_rows(strips + k * stacked * WIDTH, stacked, stacked, target + 2 * k)
            even, odd = odd, larger(even, sizes)
        if rows % stacked:
            sizes = stack_rows(
                strips + whole * stacked * WIDTH, rows % stacked, stacked, target + 2 * whole
            )
            even = larger(even, sizes)
        strips += strip_stride
    if stop % 2:  # Until more columns fill it, the other half lies past the edge.
        for k in range((rows + stacked - 1) // stacked):
            target[2 * k + 1] = low_halves(<bits>ZERO)
    sizes = larger(even, odd)
    for k in range(WIDTH):
        largest = max(largest, (<double*>&sizes)[k])
    return largest


cdef double narrow_to_words(
    const double* strips, Py_ssize_t strip_stride, Py_ssize_t rows, Py_ssize_t columns,
    double* packed, Py_ssize_t packed_stride, Py_ssize_t first_column,
) noexcept nogil:
    return narrow(strips, strip_stride, rows, columns, packed, packed_stride, first_column, 2)


cdef double narrow_to_bytes(
    const double* strips, Py_ssize_t strip_stride, Py_ssize_t rows, Py_ssize_t columns,
    double* packed, Py_ssize_t packed_stride, Py_ssize_t first_column,
) noexcept nogil:
    return narrow(strips, strip_stride, rows, columns, packed, packed_stride, first_column, 4)
