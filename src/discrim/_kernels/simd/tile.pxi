# The register tile of the matrix product, after BLIS (Van Zee and van de Geijn, 2015).
from discrim._kernels.simd.products_table cimport Panel
from discrim._kernels.simd.vector cimport WIDTH, ZERO, load, prefetch, store, vec

cdef enum:
    TILE_VECTORS = 3
    CACHE_LINE = 64


cdef inline int tile_rows() noexcept nogil:
    # AVX-512 has 32 registers, and the others can count on 16.
    return 8 if WIDTH == 8 else 4


cdef inline void tile(Panel* panel, Py_ssize_t column, int rows, int vectors) noexcept nogil:
    """Compute `rows` by `vectors` vectors of c. Both are constants once this is inlined."""
    cdef vec[8][TILE_VECTORS] sums
    cdef vec[TILE_VECTORS] b_row
    cdef double[8] edge
    cdef Py_ssize_t a_stride = panel.a_stride, b_stride = panel.b_stride
    cdef Py_ssize_t c_row = panel.c_row, c_step = panel.c_step
    cdef Py_ssize_t last = panel.columns - column - (vectors - 1) * WIDTH
    cdef const double* a = panel.a
    cdef const double* b = panel.b + column // WIDTH * b_stride
    cdef double* c = panel.c + column // WIDTH * c_step
    cdef const char* ahead = panel.ahead
    cdef Py_ssize_t pace = CACHE_LINE if ahead < panel.ahead_end else 0
    cdef double alpha = panel.alpha
    cdef bint accumulate = panel.accumulate
    cdef Py_ssize_t _k
    cdef int i, v

    for i in range(rows):
        for v in range(vectors):
            sums[i][v] = ZERO
            prefetch(c + i * c_row + v * c_step, 1, 3)
    for _k in range(panel.depth):
        for v in range(vectors):
            b_row[v] = load(b + v * b_stride)
        for i in range(rows):
            for v in range(vectors):
                sums[i][v] += a[i // WIDTH * a_stride + i % WIDTH] * b_row[v]
        for i in range(1 + (rows * vectors > 12)):  # About as fast as memory can deliver.
            prefetch(ahead, 0, 2)
            ahead += pace
        a += WIDTH
        b += WIDTH
    panel.ahead = ahead

    for i in range(rows):
        for v in range(vectors):
            if v == vectors - 1 and last < WIDTH:
                store(edge, sums[i][v])
                write_edge(c + v * c_step, edge, last, alpha, accumulate)
            elif accumulate:
                store(c + v * c_step, load(c + v * c_step) + alpha * sums[i][v])
            else:
                store(c + v * c_step, alpha * sums[i][v])
        c += c_row


cdef void write_edge(
    double* c, const double* sums, Py_ssize_t count, double alpha, bint accumulate
) noexcept nogil:
    cdef int j
    for j in range(WIDTH - 1):
        if j < count:
            c[j] = (c[j] if accumulate else 0.0) + alpha * sums[j]


cdef inline void row_of_tiles(Panel* panel, int rows) noexcept nogil:
    cdef Py_ssize_t column = 0
    while panel.columns - column > 2 * WIDTH:
        tile(panel, column, rows, 3)
        column += 3 * WIDTH
    if panel.columns - column > WIDTH:
        tile(panel, column, rows, 2)
    elif panel.columns > column:
        tile(panel, column, rows, 1)


cdef void multiply(Panel* panel) noexcept nogil:
    if panel.rows == 1:
        row_of_tiles(panel, 1)
    elif panel.rows == 2:
        row_of_tiles(panel, 2)
    elif panel.rows == 3:
        row_of_tiles(panel, 3)
    elif panel.rows == 4 or tile_rows() == 4:
        row_of_tiles(panel, 4)
    elif panel.rows == 5:
        row_of_tiles(panel, 5)
    elif panel.rows == 6:
        row_of_tiles(panel, 6)
    elif panel.rows == 7:
        row_of_tiles(panel, 7)
    else:
        row_of_tiles(panel, 8)
