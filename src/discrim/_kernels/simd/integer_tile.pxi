# The register tile of an integer product. Its sums are exact: they run in 32 bits for as long as
# they cannot overflow, and are then added to c, whose float64 holds whole numbers up to 2^53.
from discrim._kernels.simd.ints cimport (
    NO_INTS, dot_words, half, ints, to_doubles, vnni_bytes, vnni_words
)
from discrim._kernels.simd.products_table cimport Panel
from discrim._kernels.simd.vector cimport WIDTH, ZERO, load, prefetch, store, vec

cdef enum Method:
    WORDS
    VNNI_WORDS
    VNNI_BYTES

cdef enum:
    MOST_VECTORS = 3


cdef inline void add_products(
    const Panel* panel, const double* a, const double* b, Py_ssize_t depth, ints* result,
    Method method, int vectors,
) noexcept nogil:
    """Sum a whole tile, even at an edge. `method` and `vectors` are constants once inlined."""
    cdef int rows = 8 if WIDTH == 8 else 4, i, v  # As in the float64 tile.
    cdef Py_ssize_t b_stride = panel.b_stride, _k
    cdef ints[8][MOST_VECTORS] sums
    cdef ints[MOST_VECTORS] b_row
    cdef ints a_lane, total
    for i in range(rows):
        for v in range(vectors):
            sums[i][v] = NO_INTS
    for _k in range(depth):
        for v in range(vectors):
            b_row[v] = (<const ints*>(b + v * b_stride))[0]
            if method == VNNI_BYTES:
                b_row[v] = b_row[v] ^ <int>0x80808080U  # Adds 128: this side must be unsigned.
        for i in range(rows):
            a_lane = NO_INTS + (<const int*>a)[i]
            for v in range(vectors):
                total = sums[i][v]
                if method == VNNI_BYTES:
                    vnni_bytes(total, b_row[v], a_lane)
                elif method == VNNI_WORDS:
                    vnni_words(total, b_row[v], a_lane)
                else:
                    total += dot_words(a_lane, b_row[v])
                sums[i][v] = total
        a += WIDTH
        b += WIDTH
    for i in range(rows):
        for v in range(vectors):
            result[i * MOST_VECTORS + v] = sums[i][v]


cdef inline void write_sums(
    const Panel* panel, const ints* sums, double* c, Py_ssize_t columns, bint accumulate
) noexcept nogil:
    cdef Py_ssize_t rows = panel.rows, c_row = panel.c_row, whole = columns // WIDTH, _i, j
    cdef vec before
    for _i in range(rows):
        for j in range(whole):
            before = load(c + j * WIDTH) if accumulate else ZERO
            store(c + j * WIDTH, before + to_doubles((<const half*>sums)[j]))
        for j in range(whole * WIDTH, columns):
            c[j] = (c[j] if accumulate else 0.0) + (<const int*>sums)[j]
        sums += MOST_VECTORS
        c += c_row


cdef inline void tile(
    const Panel* panel, Py_ssize_t column, Py_ssize_t run, Method method, int vectors
) noexcept nogil:
    cdef Py_ssize_t columns = min(panel.columns - column, 2 * WIDTH * vectors), k = 0, i, j
    cdef const double* b = panel.b + column // (2 * WIDTH) * panel.b_stride
    cdef ints[8 * MOST_VECTORS] sums
    for i in range(panel.rows):
        for j in range(2 * WIDTH * vectors // 8):
            prefetch(panel.c + i * panel.c_row + column + 8 * j, 1, 3)
    while k < panel.depth:
        add_products(
            panel, panel.a + k * WIDTH, b + k * WIDTH, min(run, panel.depth - k), sums, method,
            vectors,
        )
        write_sums(panel, sums, panel.c + column, columns, panel.accumulate or k > 0)
        k += run


cdef inline void row_of_tiles(const Panel* panel, double largest, Method method) noexcept nogil:
    cdef Py_ssize_t lanes = 2 * WIDTH, column = 0
    cdef double stacked = 4 if method == VNNI_BYTES else 2
    cdef Py_ssize_t run = <Py_ssize_t>(2147483647.0 / (stacked * max(largest, 1.0)))
    if WIDTH == 8:  # With only 16 registers, a third vector would push some sums into memory.
        while panel.columns - column > 2 * lanes:
            tile(panel, column, run, method, 3)
            column += 3 * lanes
    while panel.columns - column > lanes:
        tile(panel, column, run, method, 2)
        column += 2 * lanes
    if panel.columns > column:
        tile(panel, column, run, method, 1)


cdef void multiply_words(Panel* panel, double largest) noexcept nogil:
    row_of_tiles(panel, largest, WORDS)


cdef void multiply_vnni_words(Panel* panel, double largest) noexcept nogil:
    row_of_tiles(panel, largest, VNNI_WORDS)


cdef void multiply_vnni_bytes(Panel* panel, double largest) noexcept nogil:
    row_of_tiles(panel, largest, VNNI_BYTES)
