# The pass over the matrix that each step of tridiagonalisation makes.
from discrim._kernels.simd.spectral_table cimport Reduction
from discrim._kernels.simd.vector cimport WIDTH, ZERO, first_lanes, load, select, store, total, vec


cdef inline int band_rows() noexcept nogil:
    # A band's diagonal must lie within one vector.
    return 4 if WIDTH >= 4 else 2


cdef inline void reduce_band(const Reduction* step, Py_ssize_t top, double* y) noexcept nogil:
    """Each entry serves twice: along its row in `sums`, and down its column in `y`."""
    cdef Py_ssize_t stride = step.stride, size = step.size, j = top - top % WIDTH
    cdef double* a = step.a + top * stride
    cdef const double* v = step.v
    cdef const double* w = step.w
    cdef const double* u = step.u
    cdef double[4] v_row, w_row, u_row
    cdef vec[4] sums, entries
    cdef vec entry, v_j = load(v + j), w_j = load(w + j), u_j = load(u + j), y_j = load(y + j)
    cdef int i

    # The vector that holds the diagonal, which counts once. Lanes left of it become zero.
    for i in range(band_rows()):
        v_row[i], w_row[i], u_row[i] = v[top + i], w[top + i], u[top + i]
        entry = load(a + i * stride + j) - v_row[i] * w_j - w_row[i] * v_j
        entry = select(first_lanes(top + i - j), ZERO, entry)
        store(a + i * stride + j, entry)
        sums[i] = entry * u_j
        y_j += u_row[i] * select(first_lanes(top + i - j + 1), ZERO, entry)
    store(y + j, y_j)
    j += WIDTH

    while j < size:
        v_j, w_j, u_j, y_j = load(v + j), load(w + j), load(u + j), load(y + j)
        for i in range(band_rows()):
            entries[i] = load(a + i * stride + j) - v_row[i] * w_j - w_row[i] * v_j
        for i in range(band_rows()):
            store(a + i * stride + j, entries[i])
            sums[i] += entries[i] * u_j
            y_j += u_row[i] * entries[i]
        store(y + j, y_j)
        j += WIDTH
    for i in range(band_rows()):
        step.across[top + i] = total(sums[i])


cdef void update_and_multiply(
    const Reduction* step, Py_ssize_t first, Py_ssize_t last, double* y
) noexcept nogil:
    cdef Py_ssize_t band, rows = band_rows()
    for band in range((last - first) // rows):
        reduce_band(step, last - (band + 1) * rows if step.upwards else first + band * rows, y)
