from discrim._kernels.data.matrix cimport Block, View
from discrim._kernels.simd.integers_table cimport IntegerTile

cdef enum Lanes:
    # Which side of a block becomes the lanes of its strips. The other side is their depth.
    ROW_LANES
    COLUMN_LANES

cdef enum:
    MAX_LINES = 1024  # The most rows of a block, when its class centres are subtracted.

cdef Py_ssize_t strip_stride(Py_ssize_t depth) noexcept nogil
cdef Py_ssize_t packed_size(Py_ssize_t lanes, Py_ssize_t depth) noexcept nogil
cdef Py_ssize_t buffer_size(Py_ssize_t rows, Py_ssize_t columns) noexcept nogil
cdef void pack(
    const View* view, Block block, Lanes lanes, double* packed, double* buffer, double* sums
) noexcept nogil
cdef void read_row(const View* view, Py_ssize_t row, double* target) noexcept nogil
cdef (const char*, const char*) memory_of(const View* view, Block block) noexcept nogil

cdef Py_ssize_t integer_stride(const IntegerTile* tile, Py_ssize_t rows) noexcept nogil
cdef Py_ssize_t integer_buffer_size(const View* view, Py_ssize_t columns) noexcept nogil
cdef double pack_integers(
    const View* view, Block block, const IntegerTile* tile, double* packed, double* buffer,
    double* sums,
) noexcept nogil
