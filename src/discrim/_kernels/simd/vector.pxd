# Vector primitives. Cython believes that `vec` is a double, so arithmetic passes through to C,
# which applies it to every lane. A cast between `vec` and `bits` keeps the bit pattern, and
# `<bits>(a < b)` is all ones in the lanes where the comparison holds.

cdef extern from "vector.h" nogil:
    ctypedef double vec
    ctypedef long long bits
    enum:
        WIDTH
        LOW_LANES
        HIGH_LANES
    const vec ZERO
    vec shuffle(vec a, vec b, int lanes)
    void prefetch "__builtin_prefetch" (const void* address, int write, int locality)


cdef inline vec load(const double* source) noexcept nogil:
    return (<const vec*>source)[0]


cdef inline void store(double* target, vec value) noexcept nogil:
    (<vec*>target)[0] = value


cdef inline vec splat(double value) noexcept nogil:
    return value - ZERO


cdef inline vec select(bits mask, vec chosen, vec otherwise) noexcept nogil:
    return <vec>((mask & <bits>chosen) | (~mask & <bits>otherwise))


cdef inline vec magnitude(vec x) noexcept nogil:
    return <vec>(<bits>x & ~<bits>(-ZERO))


cdef inline bits first_lanes(Py_ssize_t count) noexcept nogil:
    cdef double[8] lane = [0, 1, 2, 3, 4, 5, 6, 7]
    return <bits>(load(lane) < splat(count))


cdef inline double total(vec value) noexcept nogil:
    """Add the lanes pairwise."""
    cdef int _step
    for _step in range(1 + (WIDTH > 2) + (WIDTH > 4)):
        value = shuffle(value, value, LOW_LANES) + shuffle(value, value, HIGH_LANES)
    return (<double*>&value)[0]


cdef inline void transpose(vec* square) noexcept nogil:
    """Transpose WIDTH vectors in place, by log2(WIDTH) perfect shuffles."""
    cdef vec[8] mixed
    cdef int _step, i
    for _step in range(1 + (WIDTH > 2) + (WIDTH > 4)):
        for i in range(WIDTH // 2):
            mixed[2 * i] = shuffle(square[i], square[i + WIDTH // 2], LOW_LANES)
            mixed[2 * i + 1] = shuffle(square[i], square[i + WIDTH // 2], HIGH_LANES)
        for i in range(WIDTH):
            square[i] = mixed[i]
