# Loops over plain arrays.
from discrim._kernels.simd.vector cimport WIDTH, ZERO, load, store, total, vec

cdef enum:
    CHAINS = 4  # Independent sums, to cover the latency of an addition.


cdef double dot(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    cdef vec[CHAINS] sums
    cdef Py_ssize_t j = 0
    cdef double rest = 0
    cdef int v
    for v in range(CHAINS):
        sums[v] = ZERO
    while j + CHAINS * WIDTH <= n:
        for v in range(CHAINS):
            sums[v] += load(x + j + v * WIDTH) * load(y + j + v * WIDTH)
        j += CHAINS * WIDTH
    while j + WIDTH <= n:
        sums[0] += load(x + j) * load(y + j)
        j += WIDTH
    while j < n:
        rest += x[j] * y[j]
        j += 1
    return total((sums[0] + sums[1]) + (sums[2] + sums[3])) + rest


cdef inline void combine_vectors(
    double* y, Py_ssize_t j, const double* factors, const double** lines, Py_ssize_t count,
    int vectors,
) noexcept nogil:
    cdef vec[CHAINS] sums
    cdef Py_ssize_t i
    cdef int v
    for v in range(vectors):
        sums[v] = load(y + j + v * WIDTH)
    for i in range(count):
        for v in range(vectors):
            sums[v] += factors[i] * load(lines[i] + j + v * WIDTH)
    for v in range(vectors):
        store(y + j + v * WIDTH, sums[v])


cdef void combine(
    double* y, Py_ssize_t n, const double* factors, const double** lines, Py_ssize_t count
) noexcept nogil:
    """y += the sum of factors[i] * lines[i]."""
    cdef Py_ssize_t i, j = 0
    cdef double rest
    while j + CHAINS * WIDTH <= n:
        combine_vectors(y, j, factors, lines, count, CHAINS)
        j += CHAINS * WIDTH
    while j + WIDTH <= n:
        combine_vectors(y, j, factors, lines, count, 1)
        j += WIDTH
    while j < n:
        rest = y[j]
        for i in range(count):
            rest += factors[i] * lines[i][j]
        y[j] = rest
        j += 1
