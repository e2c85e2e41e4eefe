# What simd/products.pyx exports for each instruction set.
#
# The packed form of a matrix is a series of *strips*. A strip holds `width` lanes (rows or
# columns of the matrix) to some depth: entry (lane l, depth k) is at
#     packed[(l // width) * stride + k * width + l % width].
# Lanes past the matrix's edge are zero. Both factors of a product have this one form.
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    MAX_WIDTH = 8  # Packing may read this many doubles past the end of a line.

cdef struct Lines:
    # Lines of float64 to be packed as ((x - shift - centre) * scale) * weight.
    const double** starts
    Py_ssize_t count
    Py_ssize_t length
    Py_ssize_t step           # From one vector of a line to the next.
    Py_ssize_t ahead          # From each vector to one that is worth fetching now.
    const double* shifts      # One per line, or NULL.
    const double* centres     # One line per class, or NULL.
    const int32_t* codes      # The class of each line; class 0 if NULL.
    Py_ssize_t centre_stride
    const double* scales      # One per position, or NULL.
    const double* weights     # One per line, or NULL.
    double* sums              # Laid out as `centres`: gains weight * packed line. Or NULL.

cdef struct Panel:
    # c = (c if accumulate else 0) + alpha * a' b, for at most `tile_rows` lanes of a.
    Py_ssize_t rows
    Py_ssize_t columns
    Py_ssize_t depth
    const double* a
    Py_ssize_t a_stride
    const double* b
    Py_ssize_t b_stride
    double* c
    Py_ssize_t c_row          # From one row of c to the next.
    Py_ssize_t c_step         # From one vector of a row to the next.
    double alpha
    bint accumulate
    const char* ahead         # Memory to fetch while computing, which hides its latency.
    const char* ahead_end

cdef struct Products:
    Py_ssize_t width          # Lanes of a vector.
    Py_ssize_t tile_rows      # MR, a multiple of the width.

    void (*multiply)(Panel* panel) noexcept nogil
    void (*one_row)(
        const double* row, Py_ssize_t depth, Py_ssize_t run, const double* strips,
        Py_ssize_t count, Py_ssize_t stride, double* products,
    ) noexcept nogil
    # The lanes are positions along the lines, or the lines themselves.
    void (*pack_along)(const Lines* lines, double* packed, Py_ssize_t stride) noexcept nogil
    void (*pack_across)(const Lines* lines, double* packed, Py_ssize_t stride) noexcept nogil

    # On plain arrays.
    void (*widen)(const float* source, double* target, Py_ssize_t n) noexcept nogil
    void (*widen_integers)(
        const void* source, int size, bint has_sign, double* target, Py_ssize_t n
    ) noexcept nogil
    void (*widen_flags)(const uint8_t* source, double* target, Py_ssize_t n) noexcept nogil
    double (*dot)(const double* x, const double* y, Py_ssize_t n) noexcept nogil
    void (*combine)(
        double* y, Py_ssize_t n, const double* factors, const double** lines, Py_ssize_t count
    ) noexcept nogil

    # On one strip, whose lanes are observations and whose depth runs over classes or axes.
    void (*add_squares)(
        const double* strip, Py_ssize_t depth, const double* shifts, double* totals
    ) noexcept nogil
    bint (*rescale)(
        double* strip, Py_ssize_t depth, double factor, const double* offsets
    ) noexcept nogil
    void (*argmax)(
        const double* strip, Py_ssize_t depth, double* winners, double* margins
    ) noexcept nogil
    bint (*pick_labels)(
        double* strips, Py_ssize_t count, Py_ssize_t stride, Py_ssize_t depth, double factor,
        const double* offsets, const int64_t* labels, int64_t* picked,
    ) noexcept nogil
    void (*softmax)(double* strip, Py_ssize_t depth, bint logarithm) noexcept nogil
    void (*unpack)(
        const double* strip, Py_ssize_t depth, Py_ssize_t lanes, double* rows, const double* end
    ) noexcept nogil
