# What simd/rows.pyx exports for each instruction set: the loops of LSQR and the SVD. They work
# on the rows of a matrix where they lie, for products too thin to repay packing.

cdef struct Rows:
    double* first
    Py_ssize_t count
    Py_ssize_t stride

cdef struct RowLoops:
    Py_ssize_t width

    # These two take a length that is a whole number of vectors.
    # products[k, i] = y[k] . x[i]
    void (*inner)(
        const Rows* x, const Rows* y, Py_ssize_t length, double* products, Py_ssize_t stride
    ) noexcept nogil
    # y[k] += the sum of factors[k, i] * x[i]. Fetches the rows that follow x meanwhile.
    void (*gather)(
        const Rows* x, const Rows* y, Py_ssize_t length, const double* factors, Py_ssize_t stride
    ) noexcept nogil

    # y = a x + b y. Returns y . y.
    double (*mix)(double a, const double* x, double b, double* y, Py_ssize_t n) noexcept nogil


cdef inline double* row(Rows rows, Py_ssize_t i) noexcept nogil:
    return rows.first + i * rows.stride


cdef inline Rows some(Rows rows, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """At most `count` rows, from `start` on."""
    return Rows(row(rows, start), min(count, rows.count - start), rows.stride)
