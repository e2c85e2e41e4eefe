from libc.stdint cimport int32_t

cdef struct Storage:
    # Numbers of one type, evenly spaced along a line.
    const char* data
    const char* end     # One past the highest byte that may be read.
    Py_ssize_t step     # In bytes.
    int kind            # NumPy's type number.
    int size
    bint swapped
    bint aligned

cdef enum Layout:
    BY_ROWS
    BY_COLUMNS
    SEPARATE_COLUMNS
    SPARSE_ROWS

cdef struct View:
    # A matrix whose entry (i, j) reads as
    #     (stored[row i, j] - centres[codes[i], j]) * scales[j] * weights[i].
    # Stored row i is first_row + i, or picks[i]. Any pointer after `storage` may be NULL.
    Py_ssize_t rows
    Py_ssize_t columns
    Layout layout
    Py_ssize_t line_stride        # Bytes from one row (or column) to the next.
    Py_ssize_t first_row
    Storage storage
    const Storage* column_storage
    const Py_ssize_t* row_starts  # Compressed sparse rows, with sorted indices.
    const Py_ssize_t* indices
    const Py_ssize_t* picks
    const int32_t* codes
    const double* centres
    Py_ssize_t classes
    Py_ssize_t centre_stride
    const double* scales
    const double* weights

cdef struct Block:
    Py_ssize_t row
    Py_ssize_t rows
    Py_ssize_t column
    Py_ssize_t columns


cdef class DataMatrix:
    cdef View view
    cdef object owners

    cdef DataMatrix alias(self, object owner)
    cdef DataMatrix with_own_centres(self)


cdef DataMatrix as_matrix(object source)
cdef object class_totals(const View* view)
cdef View view_doubles(
    const double* data, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t row_step,
    Py_ssize_t column_step,
) noexcept nogil


cdef inline Py_ssize_t stored_row(const View* view, Py_ssize_t row) noexcept nogil:
    return view.first_row + row if view.picks == NULL else view.picks[row]


cdef inline double scale_of(const View* view, Py_ssize_t column) noexcept nogil:
    return 1.0 if view.scales == NULL else view.scales[column]


cdef inline double root_weight(const View* view, Py_ssize_t row) noexcept nogil:
    """The factor of a row. In a scatter, that is the square root of its weight."""
    return 1.0 if view.weights == NULL else view.weights[row]
